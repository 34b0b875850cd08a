"""The daily job, and reading its store."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError, Language, Message, use_language
from orecast.runner.arguments import public
from orecast.runner.places import is_toml, write_results

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.walk import Progress
    from orecast.config.study import Study
    from orecast.live.briefing import Briefing
    from orecast.live.ingest import Arrivals
    from orecast.live.replay import Replay
    from orecast.live.update import UpdateResult
    from orecast.runner.studies import Accept, Data

Place = str | PathLike[str]
Quote = float | str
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
    stock: float | None = None,
    sale_stock: float | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "UpdateResult":
    """Take in what is new, score the forecasts that have come due, refit if that is due, and issue the forecast.

    Args:
        study: A study file. Its store lies beside it.
        target: One of the study's `targets`, each of which has a store of its own.
        data: Tables that stand in for files, by the name of the series or of the file.
        files: Exports under any name. Each is matched to the study's series by its columns and its stored rows.
        quote: A value of the target, or values by series.
        on: The date of `quote`, or "today" in the study's time zone.
        remove: Values to withdraw, with the forecasts issued from them: dates of the target, or dates by series.
        accept: Take in what would be held back as implausible, of the series named. True takes the `quote` and
            `files` that come with it or, with neither, what was held back last.
        stock: Today's stock, as for `run`. It holds until another is entered.
        sale_stock: Today's stock for the selling plan, likewise.
        out: A folder for the report and tables. Without it only the store is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        today = orecast.update("scrap-demo.toml")
        print(*today.briefing.lines, *today.held, sep="\\n")
    """
    from orecast.config.study import by_plan, with_today
    from orecast.live.ingest import Arrivals
    from orecast.runner.studies import accepted_series, open_study

    with use_language(lang):
        file = _study_file(study)
        spec, sources = open_study(file, data, target)
        # This refuses a stock that no yard can have.
        with_today(spec, stock, sale_stock)
        arrivals = Arrivals(
            sources=sources,
            files=[Path(files)] if isinstance(files, str | PathLike) else [Path(each) for each in files],
            quotes=_quotes(spec, quote, on),
            removals=_removals(spec, remove),
            accept=True if accept is True else accepted_series(spec, accept),
            stocks=by_plan(spec, stock, sale_stock),
        )
        return _update(file, spec, target, arrivals, out, progress)


@public
def undo(
    study: Place,
    *,
    target: str | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "UpdateResult":
    """Take back the values and stocks of the last update that changed any, and issue the forecast without them.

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
        file = _study_file(study)
        return _update(file, open_study(file, target=target)[0], target, None, out, progress)


def _update(
    file: Path,
    study: "Study",
    target: str | None,
    arrivals: "Arrivals | None",
    out: Place | None,
    progress: "Progress | None",
) -> "UpdateResult":
    """Store an update, or with no arrivals an undo; then send its summary and write its report."""
    from dataclasses import replace

    from orecast.live import notify
    from orecast.live.update import computed_update
    from orecast.report import decisions, update_words
    from orecast.report.notebook import ShownResult
    from orecast.runner.studies import existing_store
    from orecast.store.database import locked, move_store
    from orecast.store.journal import in_each_language

    path = _store_for(file, study, target)
    with locked(path):
        former = existing_store(file, study)
        if former and former != path:
            move_store(former, path)
        with computed_update(path, study, arrivals, progress) as pending:
            result = ShownResult.of(pending.result)
            words = in_each_language(lambda: "\n".join(update_words.call_lines(result)))
            advice = in_each_language(lambda: " ".join(decisions.actions(result)))
            today = replace(pending, result=result).commit(words, advice)
        if not former:
            today.notes.append(Message("daily.store_begun", file=path.name))
        elif former != path:
            today.notes.append(Message("daily.store_moved", file=path.name, former=former.name))
        today.notes.extend(notify.deliver(path, today, update_words.chat_lines))
        if out is not None:
            from orecast.io.output import replace_results
            from orecast.report.summary import write_summary
            from orecast.report.update import update_files

            today.notes.extend(replace_results(Path(out), update_files(today)))
            write_summary(Path(out), today)
    return today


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
        return Briefing.read(database, entry) if entry else None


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
    from orecast.runner.studies import as_date

    with use_language(lang):
        wanted = (as_date(which) or date.min) if isinstance(which, str | date) else int(which)
        replay = replay_issue(_store(study, target), wanted, progress)
        if out is not None:
            write_results(out, replay_files(replay))
    return replay


def _study_file(study: Place) -> Path:
    """Refuse anything but a study file that exists."""
    if not isinstance(study, str | PathLike):
        raise InputError("api.needs_file")
    if not is_toml(path := Path(study)):
        raise InputError("daily.needs_study", file=path)
    if not path.exists():
        raise InputError("study.no_file", file=str(path))
    return path


def _store_for(file: Path, study: "Study", target: str | None) -> Path:
    """Name the store of a study's target, and refuse a `target` where the study has no `targets`."""
    from orecast.runner.studies import store_of

    if target and not study.targets:
        raise InputError("desk.no_targets", file=file.name)
    return store_of(file, study)


def _store(study: Place, target: str | None) -> Path:
    """Find the store to read for a study file."""
    from orecast.runner.studies import existing_store, open_study
    from orecast.store.database import store_path

    file = _study_file(study)
    # A ledger can be read while its study file is broken.
    if not target and store_path(file).exists():
        return store_path(file)
    spec = open_study(file, target=target)[0]
    path = _store_for(file, spec, target)
    return existing_store(file, spec) or path


def _quotes(
    study: "Study", quote: Quote | Mapping[str, Quote] | None, on: str | date | None
) -> dict[tuple[str, date], Quote]:
    """Key the typed quotes by series and date."""
    from orecast.runner.studies import source_named

    if quote is None:
        return {}
    # In the morning a quote may be yesterday's or today's, and a wrong guess would overwrite a good value.
    if not on:
        raise InputError("daily.quote_needs_date")
    quotes = quote if isinstance(quote, Mapping) else {"": quote}
    return {(source_named(study, name), _day(study, on)): value for name, value in quotes.items()}


def _removals(study: "Study", remove: Removals) -> list[tuple[str, date]]:
    """List the series and date of each value to be removed."""
    from orecast.runner.studies import source_named

    given = [remove] if isinstance(remove, str | date) else remove.items() if isinstance(remove, Mapping) else remove
    pairs = [each if isinstance(each, tuple) else ("", each) for each in given]
    return [(source_named(study, name), _day(study, day)) for name, day in pairs]


def _day(study: "Study", given: str | date) -> date:
    """Read a date, or the word for today."""
    from orecast.live.gate import local_now
    from orecast.runner.studies import as_date

    return local_now(study, study.target).date() if given in ("today", "今天") else as_date(given) or date.min
