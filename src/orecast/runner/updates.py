"""An update of a study file: gathering what it is given, storing it under the locks, and publishing the results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.decisions import typed_number
from orecast.config.study import Study, by_plan, for_target, with_today
from orecast.config.text import nearest, resolve_name
from orecast.io.output import replace_results
from orecast.io.sources import Sources
from orecast.live import notify
from orecast.live.gate import local_now
from orecast.live.ingest import Arrivals
from orecast.live.update import UpdateResult, update_targets
from orecast.messages import InputError, Language, Message, language, or_raise, use_language
from orecast.report import decisions, update_words
from orecast.report.notebook import ShownResult
from orecast.report.overview import refused_row, updated_row
from orecast.report.summary import write_summary, write_yard_summary
from orecast.report.update import update_files
from orecast.runner.arguments import Place, Quote, Removals, Stocks
from orecast.runner.places import on_first_screens, write_overview
from orecast.runner.studies import (
    Accept,
    accepted_series,
    as_date,
    existing_store,
    former_stores,
    source_named,
    store_of,
)
from orecast.runner.targets import jobs, shared_out
from orecast.store.database import locked, move_store
from orecast.store.journal import Words, in_each_language

# By target: its update, or the error that stopped it alone.
Outcomes = dict[str, UpdateResult | InputError]


def checked_stocks(study: Study, stock: Stocks, sale_stock: Stocks, named: bool = False) -> dict[str, dict[str, float]]:
    """Check today's stocks, and key them by target and plan. Unless it must be `named`, a bare one is the target's."""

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


def gather_arrivals(
    study: Study,
    sources: Sources,
    files: Sequence[Place],
    quote: Quote | Mapping[str, Quote] | None,
    on: str | date | None,
    remove: Removals,
    accept: Accept,
    named: bool = False,
) -> Arrivals:
    """Gather what an update is given. Unless it must be `named`, a quote or removal with no series is the target's."""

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
        quotes={(source(name), day_named(study, on)): value for name, value in quotes.items() if on},
        removals=[(source(name), day_named(study, day)) for name, day in removals],
        accept=True if accept is True else accepted_series(study, accept),
    )


def day_named(study: Study, given: str | date) -> date:
    """Read a date, or the word for today."""

    return local_now(study, study.target).date() if given in ("today", "今天") else as_date(given) or date.min


def update_target(
    file: Path, study: Study, out: Place | None, arrivals: Arrivals | None, progress: Progress | None
) -> UpdateResult | InputError:
    """Update the study's `target`, or with no arrivals undo its last update, and write its results in `out`."""
    folders = {} if out is None else {study.target: Path(out)}
    return _update(file, study, [study.target], folders, None, arrivals, progress)[study.target]


def update_every_target(
    file: Path, study: Study, out: Place | None, arrivals: Arrivals | None, progress: Progress | None
) -> Outcomes:
    """Update every target, each in its own folder within `out`, and sum them up there."""
    todo = {job.target or study.target: job for job in jobs([file])}
    folders = {} if out is None else {target: Path(out) / job.place for target, job in todo.items()}
    yard = Path(out) if out is not None and study.targets else None
    found = _update(file, study, list(todo), folders, yard, arrivals, progress)
    if yard:
        rows = [
            refused_row(job.label, today)
            if isinstance(today := found[target], InputError)
            else updated_row(job.label, job.place, today)
            for target, job in todo.items()
        ]
        write_overview(yard, rows)
    return found


def _update(
    file: Path,
    study: Study,
    asked: Sequence[str],
    folders: Mapping[str, Path],
    yard: Path | None,
    arrivals: Arrivals | None,
    progress: Progress | None,
) -> Outcomes:
    """Store an update of these targets. Then show it, send it and report it, the quickest first."""
    stores = {name: store_of(file, for_target(study, name)) for name in study.targets or (study.target,)}
    with ExitStack() as locks:
        for path in sorted(stores.values()):
            locks.enter_context(locked(path))
        notes = {name: _adopt_store(file, for_target(study, name), path) for name, path in stores.items()}
        if arrivals:
            arrivals = replace(arrivals, former_stores=former_stores(file, study))
        found = update_targets(study, stores, arrivals, asked, _worded, progress)
        done = _done(found)
        for name, today in done.items():
            today.notes.extend(notes[name])
            today.edits.extend(arrivals.left_out if arrivals else ())
        _show(found, folders, yard)

        told = _told(found)
        _send({stores[name]: today for name, today in done.items()})
        _report(found, folders)
        if _told(found) != told:
            _show(found, folders, yard)
    return found


def _adopt_store(file: Path, study: Study, path: Path) -> list[Message]:
    """Give a target the store that it had under another name, and say so, or that it has none yet."""
    if not (former := existing_store(file, study)):
        return [Message("daily.store_begun", file=path.name)]
    if former == path:
        return []
    move_store(former, path)
    return [Message("daily.store_moved", file=path.name, former=former.name)]


def _done(found: Outcomes) -> dict[str, UpdateResult]:
    """Select the targets that were updated."""
    return {name: today for name, today in found.items() if isinstance(today, UpdateResult)}


def _told(found: Outcomes) -> dict[str, int]:
    """Count the notes of each target that was updated. Sending and writing may add some."""
    return {name: len(today.notes) for name, today in _done(found).items()}


def _worded(result: Result) -> tuple[Result, Words, Words]:
    """Put a result's summary and advice into each language."""
    shown = ShownResult.of(result)
    words = in_each_language(lambda: "\n".join(update_words.call_lines(shown)))
    return shown, words, in_each_language(lambda: " ".join(decisions.actions(shown)))


def _show(found: Outcomes, folders: Mapping[str, Path], yard: Path | None) -> None:
    """Write the first screens that the app reads: each target's, and the yard's."""
    for name in _done(found).keys() & folders:
        with _as_outcome(found, name) as today:
            write_summary(folders[name], today)
    if yard:
        # Writing the overview meets the same error, once the chat has had its message.
        with suppress(InputError):
            write_yard_summary(yard, found)
    if folders and (done := _done(found)).keys() == found.keys():
        on_first_screens.get()(done)


def _send(updates: Mapping[Path, UpdateResult]) -> None:
    """Send one message for the updates of these stores. What goes wrong joins the notes of each."""
    try:
        failures = notify.deliver(updates, lambda owed: update_words.chat_lines(owed, list(updates.values())))
    except InputError as error:
        # The forecasts are stored, so a store that cannot record the delivery must not cost them their reports.
        failures = [error.message]
    for today in updates.values():
        today.notes.extend(failures)


def _report(found: Outcomes, folders: Mapping[str, Path]) -> None:
    """Draw and write each update's report. A file that cannot be replaced joins its notes."""
    tasks = [partial(_drawn, name, today, language()) for name, today in _done(found).items() if name in folders]
    for name, files in shared_out(tasks, [1] * len(tasks)):
        with _as_outcome(found, name) as today:
            today.notes.extend(replace_results(folders[name], or_raise(files)))


def _drawn(name: str, today: UpdateResult, lang: Language) -> tuple[str, dict[str, bytes | None] | InputError]:
    """Build one update's files, in whichever process."""
    with use_language(lang):
        try:
            return name, update_files(today)
        except InputError as error:
            return name, error


@contextmanager
def _as_outcome(found: Outcomes, name: str) -> Iterator[UpdateResult]:
    """Give a target's update. A refusal within the block, such as of its folder, becomes its outcome."""
    today = or_raise(found[name])
    try:
        yield today
    except InputError as error:
        found[name] = error
