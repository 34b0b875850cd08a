"""Updating studies while the app runs: at a set time on open days, and when an export lands in a watched folder.

It compares the clock with what has been done, and never counts on a timer. So it catches up after sleep or a restart.
"""

import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from threading import Event, Thread

import numpy as np

from orecast.api import daily
from orecast.config.study import Study, for_target
from orecast.io.frequencies import frequency_of
from orecast.io.timestamps import zone_named
from orecast.live import notify
from orecast.live.gate import is_another_series
from orecast.live.stored_series import SeriesCatalogue, series_in_file
from orecast.messages import InputError, translate, use_language
from orecast.panel.calendars import Calendar, calendar_named, inferred_calendar
from orecast.panel.periods import days
from orecast.runner.studies import existing_store, store_of
from orecast.store import journal
from orecast.store.database import opened
from orecast.web.jobs import Job, Jobs
from orecast.web.preferences import Preferences
from orecast.web.tasks import Update
from orecast.web.workspace import Workspace

TICK_SECONDS = 20
# The waits before an update is tried again. A machine that has just woken often has no network yet.
RETRY_AFTER = (timedelta(minutes=2), timedelta(minutes=15), timedelta(minutes=60))
# Longer than any market's holiday.
LOOK_DAYS = 21
EXPORT_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm", ".parquet", ".feather")
PASSED_OVER_KEPT = 5
_CHINESE_EXCHANGES = ("china-exchange", "XSHG", "XSHE", "SSE", "SZSE")

Stamps = dict[str, tuple[int, int]]

log = logging.getLogger(__name__)


def study_zone(study: Study) -> tzinfo | None:
    """Give the zone that a study states. None is the machine's."""
    return zone_named(study.timezone) if "timezone" in study.model_fields_set else None


def working_calendar(path: Path, study: Study) -> Calendar:
    """Find the days on which a study is updated: its market's, and in China the make-up workdays too."""
    zone = study.series[study.target_sources[0]].timezone or study.timezone
    calendar = Calendar("china-workdays" if zone == "Asia/Shanghai" else "weekdays")
    target = study.target if study.targets else None
    if study.calendar:
        calendar = calendar_named(study.calendar)
    elif (latest := daily.latest(path, target=target)) and study.target_sources[0] in latest.entry.series:
        dates = np.unique(days(daily.values(path, series=study.target_sources[0], target=target).date))
        calendar = inferred_calendar(dates, zone) if frequency_of(dates) == "daily" else calendar
    return Calendar("china-workdays", calendar.sure) if calendar.name in _CHINESE_EXCHANGES else calendar


def update_days(calendar: Calendar, dates: list[date]) -> list[date]:
    """Select the open days, and those that the calendar cannot vouch for: a needless update does no harm."""
    given = np.array(dates, "datetime64[D]")
    return given[calendar.is_open(given) | calendar.provisional(given)].tolist() if dates else []


def times_between(study: Study, preferences: Preferences, after: datetime, until: datetime) -> list[datetime]:
    """List the instants at which the set time comes within a span, as far as `LOOK_DAYS` before its end."""
    if not preferences.at:
        return []
    zone = study_zone(study)
    dates = [until.astimezone(zone).date() - timedelta(days=back) for back in range(LOOK_DAYS, -1, -1)]
    times = [datetime.combine(day, preferences.at, zone).astimezone(zone) for day in dates]
    return [each for each in times if after < each <= until]


def next_update(path: Path, study: Study, preferences: Preferences, now: datetime) -> datetime | None:
    """Find when a study is next updated by the clock."""
    times = times_between(study, preferences, now, now + timedelta(days=LOOK_DAYS))
    open_days = update_days(working_calendar(path, study), [each.date() for each in times]) if times else []
    return next((each for each in times if each.date() in open_days), None)


def export_stamps(folder: Path | None) -> Stamps:
    """List the size and time of each data file in a folder. One that cannot be read, as when unplugged, has none."""
    stamps = {}
    try:
        for file in folder.iterdir() if folder else ():
            if file.suffix.lower() in EXPORT_SUFFIXES and file.name[0] not in ".~" and file.is_file():
                status = file.stat()
                stamps[file.name] = (status.st_size, status.st_mtime_ns)
    except OSError:
        return {}
    return stamps


@dataclass
class _Attempt:
    """An unattended update, until it has gone well or has been tried often enough."""

    job: Job
    began: datetime
    files: Stamps
    tries: int = 1


class Scheduler:
    """Starts the updates that are due, through the app's own queue of jobs."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        self._workspace = workspace
        self._jobs = jobs
        self._attempts: dict[Path, _Attempt] = {}
        self._last_look: dict[Path, Stamps] = {}
        self._troubles: dict[Path, str] = {}
        self._stopped = Event()
        self._thread = Thread(target=self._run, daemon=True)

    def start(self) -> None:
        """Begin to watch the clock and the folders."""
        self._thread.start()

    def stop(self) -> None:
        """Stop watching. What is under way is not marked as done, so the next start takes it up."""
        self._stopped.set()
        self._thread.join()

    def tick(self, now: datetime) -> None:
        """Look at each study that has a time or a folder. One that is broken stops no other."""
        wanted = {key: each for key, each in self._workspace.preferences.all().items() if each.at or each.folder}
        for key, path in self._workspace.study_files().items() if wanted else ():
            try:
                if key in wanted:
                    with use_language(wanted[key].language):
                        self._look_at(path, wanted[key], now)
            except Exception as error:
                if self._troubles.get(path) != str(error):
                    log.error("%s: %s", path.name, error)
                self._troubles[path] = str(error)

    def _run(self) -> None:
        """Tick until stopped."""
        while not self._stopped.wait(TICK_SECONDS):
            try:
                self.tick(datetime.now(UTC))
            except (OSError, InputError) as error:
                log.error("The schedule could not be read: %s", error)

    def _look_at(self, path: Path, preferences: Preferences, now: datetime) -> None:
        """Follow up a study's attempt, or start one if its time has come or an export has arrived."""
        attempt = self._attempts.get(path)
        if attempt and attempt.job.active:
            return
        if attempt and (attempt.tries > len(RETRY_AFTER) or not self._went_wrong(path, attempt.job)):
            self._finish(path, attempt)
            return
        study = self._workspace.load(path)
        files = self._new_exports(path, study, preferences)
        if attempt:
            due = files != attempt.files or now >= attempt.began + RETRY_AFTER[attempt.tries - 1]
        else:
            due = bool(files) or self._time_has_come(path, study, preferences, now)
        if due:
            oldest_first = sorted(files, key=lambda name: files[name][1])
            job = self._jobs.submit(Update(path, [Path(preferences.folder or "", name) for name in oldest_first]))
            self._attempts[path] = _Attempt(job, now, files, attempt.tries + 1 if attempt else 1)

    def _time_has_come(self, path: Path, study: Study, preferences: Preferences, now: datetime) -> bool:
        """Tell whether the set time has passed on an open day since the last update. Many missed days make one."""
        if not (times := times_between(study, preferences, preferences.done_until or now, now)):
            return False
        if update_days(working_calendar(path, study), [each.date() for each in times]):
            return True
        with self._workspace.preferences.changed(self._workspace.key(path)) as saved:
            saved.done_until = now
        return False

    def _new_exports(self, path: Path, study: Study, preferences: Preferences) -> Stamps:
        """Find the new files that hold any of a study's series, and that have not grown since the last look."""
        stamps = export_stamps(preferences.folder)
        before = self._last_look.get(path, {})
        self._last_look[path] = stamps
        new = {name: stamp for name, stamp in stamps.items() if before.get(name) == stamp != preferences.seen.get(name)}
        tried = self._attempts[path].files if path in self._attempts else {}
        untried = [Path(preferences.folder or "", name) for name in new if tried.get(name) != new[name]]
        if others := {file.name: new[file.name] for file in untried if not _holds_series(file, path, study)}:
            with self._workspace.preferences.changed(self._workspace.key(path)) as saved:
                saved.seen |= others
                saved.passed_over = list(dict.fromkeys([*others, *saved.passed_over]))[:PASSED_OVER_KEPT]
        return {name: stamp for name, stamp in new.items() if name not in others}

    def _went_wrong(self, path: Path, job: Job) -> bool:
        """Tell whether an update failed, or went on without a series that is fetched."""
        if job.state != "done":
            return job.state == "failed"
        study = self._workspace.load(path)
        briefings = [daily.latest(path, target=target) for target in study.targets or (None,)]
        warnings = [alert for briefing in briefings if briefing for alert in briefing.warnings]
        return any(alert.kind == "unreadable" and alert.about in study.remotes for alert in warnings)

    def _finish(self, path: Path, attempt: _Attempt) -> None:
        """Mark an attempt's time and files as dealt with, and tell the group chat if it failed to the last."""
        with self._workspace.preferences.changed(self._workspace.key(path)) as saved:
            saved.done_until = max(attempt.began, saved.done_until or attempt.began)
            saved.seen |= attempt.files
        del self._attempts[path]
        if attempt.job.failure:
            notify.send([translate("daily.failed", file=path.name), str(attempt.job.failure)])


def _holds_series(file: Path, path: Path, study: Study) -> bool:
    """Tell whether a file plainly has any of a study's series, by its header and its values.

    No one has handed it in, and a folder of downloads holds much else.
    """
    narrowed = (for_target(study, name).with_targets(()) for name in study.targets or (study.target,))
    return any(_holds_own_series(file, existing_store(path, own) or store_of(path, own), own) for own in narrowed)


def _holds_own_series(file: Path, store: Path, study: Study) -> bool:
    """Tell whether a file has any of the series that one target's store keeps."""
    with opened(store) as database:
        stored = SeriesCatalogue(database, study, journal.undone_updates(database)).series
    try:
        found = series_in_file(file, study, stored, [study.target])
    except InputError:
        return False
    for name, series in found.items():
        named = study.series[name].column or (name in stored and series.column == stored[name].description.column)
        if named and not (name in stored and is_another_series(stored[name], series.rows)):
            return True
    return False
