"""The daily job, and reading its store."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError, Language, Message, or_raise, use_language
from orecast.runner.arguments import public
from orecast.runner.places import is_toml, start_renderer_for, write_overview, write_results
from orecast.runner.targets import jobs

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.result import Result
    from orecast.backtest.walk import Progress
    from orecast.config.study import Study
    from orecast.io.sources import Sources
    from orecast.live.briefing import Briefing
    from orecast.live.ingest import Arrivals
    from orecast.live.replay import Replay
    from orecast.live.update import UpdateResult
    from orecast.runner.deals import DealNumbers, Sheets, TypedDeals
    from orecast.runner.studies import Accept, Data
    from orecast.store.journal import Words

Place = str | PathLike[str]
Quote = float | str
Stocks = Quote | Mapping[str, Quote] | None
Removals = str | date | Mapping[str, str | date] | Sequence[str | date | tuple[str, str | date]]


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
    from orecast.runner.deals import deal_entries
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, sources = open_study(file, data, target)
        _check_target(file, spec, target)
        arrivals = _arrivals(spec, sources, files, quote, on, remove, accept)
        arrivals = replace(arrivals, stocks=_stocks(spec, stock, sale_stock), views=as_views(view, reason))
        day = _day(spec, on) if on else None
        entries, left_out = deal_entries(spec, spec.target, day, bought, sold, deals, remove_deal, accept_deal, held)
        arrivals = replace(arrivals, deals=entries, left_out=left_out, withdrawn_views=withdraw_view)
        return or_raise(_update(file, spec, {spec.target: out}, arrivals, progress)[spec.target])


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
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, _ = open_study(file, target=target)
        _check_target(file, spec, target)
        return or_raise(_update(file, spec, {spec.target: out}, None, progress)[spec.target])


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
    from orecast.runner.deals import deal_entries
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, sources = open_study(file, data, jobs([file])[0].target)
        arrivals = _arrivals(spec, sources, files, quote, on, remove, accept, named=len(spec.targets) > 1)
        arrivals = replace(arrivals, stocks=_stocks(spec, stock, sale_stock, named=len(spec.targets) > 1))
        usual = None if len(spec.targets) > 1 else spec.target
        day = _day(spec, on) if on else None
        entries, left_out = deal_entries(spec, usual, day, bought, sold, deals, remove_deal, accept_deal)
        arrivals = replace(arrivals, deals=entries, left_out=left_out)
        return _update_all(file, spec, out, arrivals, progress)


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
    from orecast.runner.studies import open_study

    with use_language(lang):
        file = study_file(study)
        spec, _ = open_study(file, target=jobs([file])[0].target)
        return _update_all(file, spec, out, None, progress)


def _update_all(
    file: Path, study: "Study", out: Place | None, arrivals: "Arrivals | None", progress: "Progress | None"
) -> "dict[str, UpdateResult | InputError]":
    """Update every target, each in its own folder within `out`, and sum them up there."""
    from orecast.report.overview import refused_row, updated_row
    from orecast.report.summary import write_yard_summary

    todo = {job.target or study.target: job for job in jobs([file])}
    folders = {target: None if out is None else Path(out) / job.place for target, job in todo.items()}
    found = _update(file, study, folders, arrivals, progress)
    if out is not None and study.targets:
        rows = [
            refused_row(job.label, today)
            if isinstance(today := found[target], InputError)
            else updated_row(job.label, job.place, today)
            for target, job in todo.items()
        ]
        write_overview(Path(out), rows)
        write_yard_summary(Path(out), found)
    return found


def _stocks(study: "Study", stock: Stocks, sale_stock: Stocks, named: bool = False) -> dict[str, dict[str, float]]:
    """Check today's stocks, and key them by target and plan. Unless it must be `named`, a bare one is the target's."""
    from orecast.config.decisions import typed_number
    from orecast.config.study import by_plan, for_target, with_today
    from orecast.config.text import nearest, resolve_name

    counts: dict[str, list[float | None]] = {}
    for place, given in enumerate((stock, sale_stock)):
        for name, typed in ({} if given is None else given if isinstance(given, Mapping) else {"": given}).items():
            if named and not name:
                raise InputError("yard.whose_stock", example=study.target)
            offered = study.targets or (study.target,)
            if (target := resolve_name(name or study.target, offered)) is None:
                raise InputError("desk.unknown_target", name=name, nearest=nearest(name, offered))
            if (pair := counts.setdefault(target, [None, None]))[place] is not None:
                raise InputError("yard.stock_twice", name=target)
            pair[place] = typed_number(typed, "yard.bad_stock")
    for target, (bought, for_sale) in counts.items():
        # This refuses a stock that no yard can have.
        with_today(for_target(study, target), bought, for_sale)
    return {target: by_plan(study, *pair) for target, pair in counts.items()}


def _update(
    file: Path,
    study: "Study",
    folders: Mapping[str, Place | None],
    arrivals: "Arrivals | None",
    progress: "Progress | None",
) -> "dict[str, UpdateResult | InputError]":
    """Store an update of the targets in `folders`, or with no arrivals an undo; then tell of each."""
    from orecast.config.study import for_target
    from orecast.live.update import update_targets
    from orecast.runner.studies import existing_store, former_stores, store_of
    from orecast.store.database import locked, move_store

    studies = {name: for_target(study, name) for name in study.targets or (study.target,)}
    stores = {name: store_of(file, each) for name, each in studies.items()}
    with ExitStack() as locks:
        for path in sorted(stores.values()):
            locks.enter_context(locked(path))
        notes = {}
        for name, path in stores.items():
            if not (former := existing_store(file, studies[name])):
                notes[name] = [Message("daily.store_begun", file=path.name)]
            elif former != path:
                move_store(former, path)
                notes[name] = [Message("daily.store_moved", file=path.name, former=former.name)]
        if arrivals:
            arrivals = replace(arrivals, former_stores=former_stores(file, study))
        found = update_targets(study, stores, arrivals, list(folders), _worded, progress)
        done = {name: today for name, today in found.items() if not isinstance(today, InputError)}
        for name, today in done.items():
            today.notes.extend(notes.get(name, ()))
            today.edits.extend(arrivals.left_out if arrivals else ())
        _send({stores[name]: today for name, today in done.items()})
        for name, today in done.items():
            try:
                _write(today, folders[name])
            except InputError as error:
                found[name] = error
    return found


def _worded(result: "Result") -> "tuple[Result, Words, Words]":
    """Put a result's summary and advice into each language."""
    from orecast.report import decisions, update_words
    from orecast.report.notebook import ShownResult
    from orecast.store.journal import in_each_language

    shown = ShownResult.of(result)
    words = in_each_language(lambda: "\n".join(update_words.call_lines(shown)))
    return shown, words, in_each_language(lambda: " ".join(decisions.actions(shown)))


def _send(updates: "Mapping[Path, UpdateResult]") -> None:
    """Send one message for the updates of these stores. What goes wrong joins the notes of each."""
    from orecast.live import notify
    from orecast.report.update_words import chat_lines

    try:
        failures = notify.deliver(updates, lambda owed: chat_lines(owed, list(updates.values())))
    except InputError as error:
        # The forecasts are stored, so a store that cannot record the delivery must not cost them their reports.
        failures = [error.message]
    for today in updates.values():
        today.notes.extend(failures)


def _write(today: "UpdateResult", out: Place | None) -> None:
    """Write an update's report. What goes wrong joins its notes."""
    if out is not None:
        from orecast.io.output import replace_results
        from orecast.report.summary import write_summary
        from orecast.report.update import update_files

        today.notes.extend(replace_results(Path(out), update_files(today)))
        write_summary(Path(out), today)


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


def _arrivals(
    study: "Study",
    sources: "Sources",
    files: Sequence[Place],
    quote: Quote | Mapping[str, Quote] | None,
    on: str | date | None,
    remove: Removals,
    accept: "Accept",
    named: bool = False,
) -> "Arrivals":
    """Gather what an update is given. Unless it must be `named`, a quote or removal with no series is the target's."""
    from orecast.live.ingest import Arrivals
    from orecast.runner.studies import accepted_series, source_named

    def source(name: str) -> str:
        if named and not name:
            raise InputError("desk.whose_value", example=study.target)
        return source_named(study, name)

    quotes = {} if quote is None else quote if isinstance(quote, Mapping) else {"": quote}
    # In the morning a quote may be yesterday's or today's, and a wrong guess would overwrite a good value.
    if quote is not None and not on:
        raise InputError("daily.quote_needs_date")
    given = [remove] if isinstance(remove, str | date) else remove.items() if isinstance(remove, Mapping) else remove
    removals = [each if isinstance(each, tuple) else ("", each) for each in given]
    return Arrivals(
        sources=sources,
        refreshes=True,
        files=[Path(files)] if isinstance(files, str | PathLike) else [Path(each) for each in files],
        quotes={(source(name), _day(study, on)): value for name, value in quotes.items() if on},
        removals=[(source(name), _day(study, day)) for name, day in removals],
        accept=True if accept is True else accepted_series(study, accept),
    )


def _day(study: "Study", given: str | date) -> date:
    """Read a date, or the word for today."""
    from orecast.live.gate import local_now
    from orecast.runner.studies import as_date

    return local_now(study, study.target).date() if given in ("today", "今天") else as_date(given) or date.min
