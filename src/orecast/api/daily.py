"""The daily job, and reading its store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError, Language, or_raise, use_language
from orecast.runner.arguments import Place, Quote, Removals, Stocks, public
from orecast.runner.places import is_toml, start_renderer_for, write_results
from orecast.runner.targets import jobs

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.walk import Progress
    from orecast.config.study import Study
    from orecast.live.briefing import Briefing
    from orecast.live.replay import Replay
    from orecast.live.update import UpdateResult
    from orecast.runner.deals import DealNumbers, Sheets, TypedDeals
    from orecast.runner.studies import Accept, Data


@public
def update(
    study: Place,
    *,
    target: str | None = None,
    data: "Data | None" = None,
    files: Sequence[Place] = (),
    quote: Quote | Mapping[str, Quote] | None = None,
    on: str | date | None = None,
    remove: Removals = (),
    accept: "Accept" = False,
    stock: Stocks = None,
    sale_stock: Stocks = None,
    view: Mapping[int, Quote] | Mapping[str, Quote] | None = None,
    reason: str | None = None,
    withdraw_view: Sequence[int] = (),
    bought: "TypedDeals" = (),
    sold: "TypedDeals" = (),
    deals: "Sheets" = (),
    remove_deal: "DealNumbers" = (),
    accept_deal: "DealNumbers" = (),
    held: Mapping[str, int | str] | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "UpdateResult":
    """Take in what is new, score the forecasts that have come due, refit if that is due, and issue the forecast.

    Args:
        study: A study file. Its store lies beside it.
        target: One of the study's `targets`, each of which has a store of its own. The others take in what is new
            too, since it is forecast from them, but issue nothing.
        data: Tables that stand in for files, by the name of the series or of the file.
        files: Exports under any name. Each is matched to the study's series by its columns and its stored rows.
        quote: A value of the target, or values by series.
        on: The date of `quote`, `bought` and `sold`, or "today" in the study's time zone.
        remove: Values to withdraw, with the forecasts issued from them: dates of the target, or dates by series.
        accept: Take in what would be held back as implausible, of the series named. True takes the quotes,
            files, deals and lots that come with it or, with none, what was held back last.
        stock: Today's stock, as for `run`, or stocks by target. It holds until another is entered.
        sale_stock: Today's stock for the selling plan, likewise.
        view: Your own forecast: prices by horizon, such as {20: 2300}. It is stored and scored beside the ensemble's.
        reason: Why you hold that view.
        withdraw_view: The horizons whose views you no longer hold. They leave the advice, and are still scored.
        bought: Real purchases: (quantity, price), (target, quantity, price), "500@2450", or a list of them. Once any
            is recorded, the stock rolls forward from its last count.
        sold: Real sales, likewise.
        deals: Your own spreadsheets or DataFrames of deals. Reading one again takes in only what has changed.
        remove_deal: Deals to remove, by their numbers in `orecast.deals`, or as "TARGET=NUMBER".
        accept_deal: Deals that were held back or removed, and are to count, likewise.
        held: The lots held of each of the hedge's futures, negative if short.
        out: A folder for the report and tables. Without it only the store is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        today = orecast.update("scrap-demo.toml")
        print(*today.briefing.lines, *today.held, sep="\\n")
    """
    start_renderer_for(out)
    from orecast.config.decisions import as_views
    from orecast.runner import updates
    from orecast.runner.deals import deal_entries
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, sources = open_study(file, data, target)
        _check_target(file, spec, target)
        arrivals = updates.gather_arrivals(spec, sources, files, quote, on, remove, accept)
        stocks = updates.checked_stocks(spec, stock, sale_stock)
        arrivals = replace(arrivals, stocks=stocks, views=as_views(view, reason))
        day = updates.day_named(spec, on) if on else None
        entries, left_out = deal_entries(spec, spec.target, day, bought, sold, deals, remove_deal, accept_deal, held)
        arrivals = replace(arrivals, deals=entries, left_out=left_out, withdrawn_views=withdraw_view)
        return or_raise(updates.update_target(file, spec, out, arrivals, progress))


@public
def undo(
    study: Place,
    *,
    target: str | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "UpdateResult":
    """Take back the values, stocks, deals and views of the last update that changed any, and forecast without them.

    Each call goes one update further back. No file is read, and nothing is deleted from the store.

    Args:
        study: A study file. Its store lies beside it.
        target: One of the study's `targets`.
        out: A folder for the report and tables. Without it only the store is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        orecast.update("scrap-demo.toml", stock=7200)
        orecast.undo("scrap-demo.toml")
    """
    start_renderer_for(out)
    from orecast.runner import updates
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, _ = open_study(file, target=target)
        _check_target(file, spec, target)
        return or_raise(updates.update_target(file, spec, out, None, progress))


@public
def update_all(
    study: Place,
    *,
    data: "Data | None" = None,
    files: Sequence[Place] = (),
    quote: Mapping[str, Quote] | None = None,
    on: str | date | None = None,
    remove: Removals = (),
    accept: "Accept" = False,
    stock: Mapping[str, Quote] | None = None,
    sale_stock: Mapping[str, Quote] | None = None,
    bought: "TypedDeals" = (),
    sold: "TypedDeals" = (),
    deals: "Sheets" = (),
    remove_deal: "DealNumbers" = (),
    accept_deal: "DealNumbers" = (),
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "dict[str, UpdateResult | InputError]":
    """Update every target of a study, fitting it once. Gives each one's update, or the error that stopped it alone.

    Args:
        study: A study file. Its targets' stores lie beside it.
        data: As for `update`.
        files: As for `update`.
        quote: Values by series.
        on: As for `update`.
        remove: Values to withdraw, as dates by series.
        accept: As for `update`.
        stock: Today's stocks by target, for the buying plan, or the selling plan if there is no other.
        sale_stock: Today's stocks by target, for the selling plan.
        bought: As for `update`, each with its target.
        sold: Likewise.
        deals: As for `update`. A column of grades, or each sheet's name, gives the target.
        remove_deal: Deals to remove, as "TARGET=NUMBER".
        accept_deal: Deals that are to count, likewise.
        out: A folder for the overview and `plan.csv`, within which each of the study's `targets` has one.
            Without it only the stores are written.
        lang: The reports' language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        for target, today in orecast.update_all("scrap-demo.toml").items():
            print(target, today if isinstance(today, orecast.InputError) else today.briefing.lines)
    """
    start_renderer_for(out)
    from orecast.runner import updates
    from orecast.runner.deals import deal_entries
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, sources = open_study(file, data, jobs([file])[0].target)
        named = len(spec.targets) > 1
        arrivals = updates.gather_arrivals(spec, sources, files, quote, on, remove, accept, named)
        arrivals = replace(arrivals, stocks=updates.checked_stocks(spec, stock, sale_stock, named))
        usual = None if named else spec.target
        day = updates.day_named(spec, on) if on else None
        entries, left_out = deal_entries(spec, usual, day, bought, sold, deals, remove_deal, accept_deal)
        arrivals = replace(arrivals, deals=entries, left_out=left_out)
        return updates.update_every_target(file, spec, out, arrivals, progress)


@public
def undo_all(
    study: Place, *, out: Place | None = None, lang: Language | None = None, progress: "Progress | None" = None
) -> "dict[str, UpdateResult | InputError]":
    """Take back the last update that changed any target's data, and issue every target's forecast without it.

    Args:
        study: A study file. Its targets' stores lie beside it.
        out: As for `update_all`.
        lang: The reports' language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        orecast.update("scrap-demo.toml", stock=7300)
        orecast.undo_all("scrap-demo.toml")
    """
    start_renderer_for(out)
    from orecast.runner import updates
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, _ = open_study(file, target=jobs([file])[0].target)
        return updates.update_every_target(file, spec, out, None, progress)


@public
def values(study: Place, *, series: str | None = None, target: str | None = None) -> "pd.DataFrame":
    """List the stored values, the newest of each series first, with where each came from and whether it is used.

    Args:
        study: A study file.
        series: The one series to list. The default is all.
        target: One of the study's `targets`.

    Example:
        print(orecast.values("scrap-demo.toml").head())
    """
    from orecast.live.briefing import value_table
    from orecast.store.database import opened

    with opened(_store(study, target)) as database:
        return value_table(database, series)


@public
def latest(study: Place, *, target: str | None = None) -> "Briefing | None":
    """Read the forecast and warnings in force, without running anything. None before the first update.

    Args:
        study: A study file.
        target: One of the study's `targets`.

    Example:
        print(orecast.latest("scrap-demo.toml").forecast)
    """
    from orecast.live.briefing import Briefing
    from orecast.store import journal
    from orecast.store.database import opened

    with opened(_store(study, target)) as database:
        entry = journal.entry(database)
        return Briefing.read(database, entry) if entry and entry.issue else None


@public
def ledger(study: Place, *, target: str | None = None, everything: bool = False) -> "pd.DataFrame":
    """List the standing forecast of each origin, with what came of it.

    Args:
        study: A study file.
        target: One of the study's `targets`.
        everything: Also list those that were superseded, withdrawn or of earlier targets.

    Example:
        print(orecast.ledger("scrap-demo.toml"))
    """
    from orecast.store import ledger
    from orecast.store.database import opened

    with opened(_store(study, target)) as database:
        if everything:
            return ledger.forecasts(database)[[*ledger.COLUMNS, "issue", "target", "superseded", "withdrawn"]]
        issue = ledger.issue_in_force(database)
        return ledger.standing(database, issue.subject if issue else "")[ledger.COLUMNS]


@public
def show(
    study: Place,
    which: str | date | int,
    *,
    target: str | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "Replay":
    """Compute an issued forecast again, from the data and settings behind it.

    Args:
        study: A study file.
        which: Its origin, or its `issue` number in the ledger.
        target: One of the study's `targets`.
        out: A folder for the report and tables. Without it nothing is written.
        lang: The report's language, "en" or "zh". The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        print(orecast.show("scrap-demo.toml", 1).reproduced)
    """
    from orecast.live.replay import replay_issue
    from orecast.report.update import replay_files
    from orecast.runner.studies import as_date, store_that_forecast

    with use_language(lang):
        wanted = (as_date(which) or date.min) if isinstance(which, str | date) else int(which)
        replay = replay_issue(_store(study, target), wanted, partial(store_that_forecast, Path(study)), progress)
        if out is not None:
            write_results(out, replay_files(replay))
    return replay


def study_file(study: Place) -> Path:
    """Refuse anything but a study file that exists."""
    if not isinstance(study, str | PathLike):
        raise InputError("api.needs_file")
    if not is_toml(path := Path(study)):
        raise InputError("daily.needs_study", file=path)
    if not path.exists():
        raise InputError("study.no_file", file=str(path))
    return path


def _check_target(file: Path, study: "Study", target: str | None) -> None:
    """Refuse a `target` where the study has no `targets`."""
    if target and not study.targets:
        raise InputError("desk.no_targets", file=file.name)


def _store(study: Place, target: str | None) -> Path:
    """Find the store to read for a study file."""
    from orecast.runner.studies import existing_store, open_study, store_of
    from orecast.store.database import store_path

    file = study_file(study)
    # A ledger can be read while its study file is broken.
    if not target and store_path(file).exists():
        return store_path(file)
    spec = open_study(file, target=target)[0]
    _check_target(file, spec, target)
    return existing_store(file, spec) or store_of(file, spec)
