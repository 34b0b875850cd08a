"""Each study's settings and latest update, as the pages show them. Nothing is run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from orecast.api.daily import latest
from orecast.config.study import Study, file_name, for_target
from orecast.live.briefing import Briefing
from orecast.live.gate import local_now
from orecast.live.update import last_change
from orecast.messages import InputError, language, use_app_wording
from orecast.messages.units import Units
from orecast.report.summary import (
    SUMMARY_FILE,
    YARD_SUMMARY_FILE,
    Summary,
    SummaryText,
    YardText,
    read_summary,
    read_yard_summary,
)
from orecast.report.words import labelled
from orecast.runner.places import results_folder
from orecast.runner.studies import existing_store
from orecast.store import vintages
from orecast.store.database import opened
from orecast.web.workspace import Workspace, is_study, revision, target_folder


@dataclass(frozen=True)
class StudyStatus:
    """A study's settings and latest update, or why they cannot be read."""

    key: str
    path: Path
    study: Study | None = None
    briefing: Briefing | None = None
    summary: Summary | None = None
    # Why the study or its store cannot be opened.
    trouble: str | None = None
    # The series whose sources wait for the user's consent.
    unagreed: Sequence[str] = ()
    # The one of the study's `targets` that this describes.
    target: str | None = None
    # A whole study with `targets` has no briefing or summary. It has each one's status, and their totals.
    targets: Sequence["StudyStatus"] = ()
    yard: YardText | None = None

    @property
    def study_key(self) -> str:
        """The key of the whole study."""
        return self.key.partition("-")[0]

    @property
    def target_keys(self) -> dict[str, str]:
        """The key of each of the study's `targets`."""
        return {name: f"{self.study_key}-{file_name(name)}" for name in (self.study.targets if self.study else ())}

    @property
    def folder(self) -> Path:
        """Where its results are written."""
        return target_folder(self.path, self.target)

    @property
    def revision(self) -> str:
        """What its file says, as a hash."""
        return revision(self.path)

    @property
    def can_undo(self) -> bool:
        """Whether any update since the first has changed the data of any of its targets."""
        if not (study := self.study):
            return False
        stores = (existing_store(self.path, for_target(study, name)) for name in study.targets or (study.target,))
        return any(last_change(store) for store in stores if store)

    @property
    def has_run(self) -> bool:
        """Whether any forecast has been issued."""
        return any(each.briefing for each in self.targets or [self])

    @property
    def outdated(self) -> bool:
        """Whether the study's settings were saved after the update that is shown."""
        if self.targets or not self.briefing:
            return any(each.outdated for each in self.targets)
        # An update that changes nothing writes its summary anew, but nothing in the store, which keeps whole seconds.
        summary = self.folder / SUMMARY_FILE
        updated = summary.stat().st_mtime if self.summary else self.updated_at.timestamp() + 1
        return self.path.stat().st_mtime > updated

    @cached_property
    def units(self) -> Units:
        """The units of its price: as the study states them, or else as the stored file did."""
        if self.targets:
            return self.targets[0].units if len({each.units for each in self.targets}) == 1 else Units()
        if not self.study:
            return Units()
        target = self.study.target
        if (stated := self.study.series[target].unit) or not (store := existing_store(self.path, self.study)):
            return Units(stated or "")
        with opened(store) as database:
            stored = {about.name: about.unit for about in vintages.descriptions(database).values()}
        return Units(stored.get(target) or "")

    @property
    def updated_at(self) -> datetime:
        """When an update last changed anything. Only for a study that has run."""
        return max(datetime.fromisoformat(each.entry.at) for each in self._briefings)

    @property
    def updated_today(self) -> bool:
        """Whether that was today, by this computer's clock. Only for a study that has run."""
        return self.updated_at.astimezone().date() == date.today()

    @property
    def today(self) -> date:
        """The date in the study's time zone."""
        return local_now(self.study, self.study.target).date() if self.study else date.today()

    @property
    def days_old(self) -> int:
        """The age of the oldest of its targets' last prices. Only for a study that has run."""
        return max(0, *((self.today - each.issue.origin).days for each in self._briefings))

    @property
    def overdue(self) -> bool:
        """Whether a date that one of its forecasts was for has passed."""
        return any(each.forecast.date.min().date() < self.today for each in self._briefings)

    @property
    def _briefings(self) -> list[Briefing]:
        """The latest update of each target that has had one."""
        return [each.briefing for each in self.targets or [self] if each.briefing]

    @property
    def title(self) -> str:
        """The study's title, or else its target or its file's name."""
        if not self.study:
            return self.path.name
        return (self.study.title or self.path.stem) if self.targets else self.study.heading

    @property
    def words(self) -> SummaryText | None:
        """The last update's first screen, in the language in use."""
        return self.summary.words.get(language()) if self.summary else None

    @property
    def warnings(self) -> list[str]:
        """The newest first. Of many targets, each is given once, with the target's name if it alone has it."""
        if self.targets:
            owners: dict[str, list[str]] = {}
            for each in self.targets:
                for text in each.warnings:
                    owners.setdefault(text, []).append(str(each.target))
            return [text if names[1:] else labelled(names[0], text) for text, names in owners.items()]
        alerts = self.briefing.warnings if self.briefing else []
        return [str(alert) for alert in sorted(alerts, key=lambda alert: -alert.update)]


def study_status(workspace: Workspace, path: Path, target: str | None = None) -> StudyStatus:
    """Read the settings and latest update of a study, or of one of its `targets`."""
    try:
        study = workspace.load(path)
        if target or not study.targets:
            return _target_status(workspace, path, study, target)
        targets = {name: _target_status(workspace, path, study, name) for name in study.targets}
        briefings = {name: each.briefing for name, each in targets.items()}
        totals = read_yard_summary(workspace.inside(results_folder(path) / YARD_SUMMARY_FILE), briefings)
        return StudyStatus(
            workspace.key(path),
            path,
            study,
            unagreed=workspace.unagreed(path, study),
            targets=list(targets.values()),
            yard=totals.words.get(language()) if totals else None,
        )
    except InputError as error:
        # No form can open it, so it is mended in its file, whose keys the user then needs.
        with use_app_wording(False):
            return StudyStatus(workspace.key(path), path, trouble=str(error))


def _target_status(workspace: Workspace, path: Path, study: Study, target: str | None) -> StudyStatus:
    """Read one target's latest update. A study with no `targets` names none."""
    briefing = latest(path, target=target)
    file = workspace.inside(target_folder(path, target) / SUMMARY_FILE)
    return StudyStatus(
        workspace.key(path, target),
        path,
        for_target(study, target) if target else study,
        briefing,
        read_summary(file, briefing) if briefing else None,
        unagreed=workspace.unagreed(path, study),
        target=target,
    )


def study_statuses(workspace: Workspace) -> list[StudyStatus]:
    """Read every study in the folder. A broken one is listed with its fault."""
    found = []
    for path in workspace.study_files().values():
        with suppress(InputError):
            found += [study_status(workspace, path)] if is_study(path) else []
    return found


def opened_study(workspace: Workspace, path: Path, target: str | None = None) -> StudyStatus:
    """Read a study's status, or refuse one that cannot be opened."""
    if (found := study_status(workspace, path, target)).trouble:
        raise InputError("web.unopened", why=found.trouble)
    return found
