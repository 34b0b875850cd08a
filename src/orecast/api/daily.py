"""The daily job, and reading its store."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.decisions import with_today
from orecast.api.places import is_toml, write_results
from orecast.messages import InputError, Language, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Data
    from orecast.daily.briefing import Briefing
    from orecast.daily.job import Day
    from orecast.daily.recall import Recalled
    from orecast.evaluation.walk import Progress
    from orecast.study.study import Study

Place = str | PathLike[str]
Quote = float | str


def update(
    study: Place,
    *,
    target: str | None = None,
    data: "Data | None" = None,
    files: Sequence[Place] = (),
    quote: Quote | Mapping[str, Quote] | None = None,
    on: str | date | None = None,
    stock: float | None = None,
    sale_stock: float | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "Day":
    """Take in what is new, score the forecasts that have come due, refit if that is due, and issue the forecast.

    Args:
        study: A study file. Its store lies beside it.
        target: One of the study's `targets`, each of which has a store of its own.
        data: Pandas objects that stand in for files, by the name of the series or of the file.
        files: Exports under any name. Each is matched to the study's series by its columns and its stored rows.
        quote: A value of the target, or values by series.
        on: The date of `quote`, or "today" in the study's time zone.
        stock: Today's stock, as for `run`.
        sale_stock: Today's stock for the selling plan, as for `run`.
        out: A folder for the report and tables. Without it only the store is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.
    """
    from orecast.api.studies import open_study
    from orecast.daily import job, notify
    from orecast.daily.intake import Arrivals
    from orecast.report import daily_words
    from orecast.report.notebook import ShownResult
    from orecast.store.database import locked

    with speaking(lang):
        file = _study_file(study)
        spec, sources = open_study(file, data, target)
        path = _store_for(file, spec, target)
        paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(each) for each in files]
        arrivals = Arrivals(sources, paths, _quotes(spec, quote, on))
        telling = job.Telling(ShownResult.of, daily_words.call_lines)
        with locked(path):
            today = job.update(path, with_today(spec, stock, sale_stock), arrivals, telling, progress)
            today.notes.extend(notify.deliver(path, today, daily_words.chat_lines))
            if out is not None:
                from orecast.report.daily import day_files
                from orecast.report.folder import replace_results
                from orecast.report.glance import keep_glance

                today.notes.extend(replace_results(Path(out), day_files(today)))
                keep_glance(Path(out), today)
    return today


def latest(study: Place, *, target: str | None = None) -> "Briefing | None":
    """The forecast and warnings in force, as the last update left them; None before the first. Nothing is run."""
    from orecast.daily.briefing import Briefing
    from orecast.store import journal, ledger
    from orecast.store.database import opened

    with opened(_store(study, target)) as database:
        issue, entry = ledger.latest_issue(database), journal.entry(database)
        return Briefing.read(database, entry, issue) if entry and issue else None


def ledger(study: Place, *, target: str | None = None, everything: bool = False) -> "pd.DataFrame":
    """The standing forecast of each origin. `everything` adds those superseded, and those of earlier targets."""
    from orecast.store import ledger
    from orecast.store.database import opened

    with opened(_store(study, target)) as database:
        if everything:
            return ledger.forecasts(database)[[*ledger.COLUMNS, "issue", "target", "superseded"]]
        issue = ledger.latest_issue(database)
        return ledger.standing(database, issue.subject if issue else "")[ledger.COLUMNS]


def show(
    study: Place,
    which: str | date | int,
    *,
    target: str | None = None,
    out: Place | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "Recalled":
    """An issued forecast, by its origin or its `issue` number, with the data, settings and versions behind it."""
    from orecast.api.studies import as_date
    from orecast.daily.recall import recall
    from orecast.report.daily import recalled_files

    with speaking(lang):
        wanted = (as_date(which) or date.min) if isinstance(which, str | date) else int(which)
        recalled = recall(_store(study, target), wanted, progress)
        if out is not None:
            write_results(out, recalled_files(recalled))
    return recalled


def _study_file(study: Place) -> Path:
    if not is_toml(path := Path(study)):
        raise InputError("daily.needs_study", file=path)
    if not path.exists():
        raise InputError("study.no_file", file=str(path))
    return path


def _store_for(file: Path, study: "Study", target: str | None) -> Path:
    from orecast.api.studies import store_of

    if target and not study.targets:
        raise InputError("desk.no_targets", file=file.name)
    return store_of(file, study)


def _store(study: Place, target: str | None) -> Path:
    from orecast.api.studies import open_study
    from orecast.store.database import store_path

    file = _study_file(study)
    # A ledger can be read while its study file is broken.
    if not target and store_path(file).exists():
        return store_path(file)
    return _store_for(file, open_study(file, target=target)[0], target)


def _quotes(
    study: "Study", quote: Quote | Mapping[str, Quote] | None, on: str | date | None
) -> dict[tuple[str, date], Quote]:
    from orecast.api.studies import as_date
    from orecast.reading.times import zone_named
    from orecast.study.names import meant

    if quote is None:
        return {}
    # In the morning a quote may be yesterday's or today's, and a wrong guess would overwrite a good value.
    if not (day := datetime.now(zone_named(study.timezone)).date() if on in ("today", "今天") else as_date(on)):
        raise InputError("daily.quote_needs_date")
    quotes = quote if isinstance(quote, Mapping) else {"": quote}
    return {(meant(name or study.target, study.series) or name, day): value for name, value in quotes.items()}
