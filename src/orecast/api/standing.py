"""A study at a glance, without running anything: what its store says, and the words of its last update."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orecast.api.daily import latest
from orecast.api.places import results_folder
from orecast.api.workspace import Workspace, is_study
from orecast.daily.briefing import Briefing
from orecast.messages import InputError, language
from orecast.report.glance import GLANCE_FILE, Glance, Words, kept_glance
from orecast.study.study import Study


@dataclass(frozen=True)
class Standing:
    key: str
    path: Path
    study: Study | None = None
    briefing: Briefing | None = None
    glance: Glance | None = None
    # Why the study or its store cannot be opened.
    trouble: str | None = None

    @property
    def title(self) -> str:
        return (self.study.title or self.study.target) if self.study else self.path.name

    @property
    def words(self) -> Words | None:
        return self.glance.words.get(language()) if self.glance else None

    @property
    def warnings(self) -> list[str]:
        """The newest first."""
        alerts = self.briefing.warnings if self.briefing else []
        return [str(alert) for alert in sorted(alerts, key=lambda alert: -alert.update)]


def standing(workspace: Workspace, path: Path) -> Standing:
    try:
        study, briefing = workspace.load(path), latest(path)
        glance = kept_glance(workspace.inside(results_folder(path) / GLANCE_FILE), briefing) if briefing else None
        return Standing(workspace.key(path), path, study, briefing, glance)
    except InputError as error:
        return Standing(workspace.key(path), path, trouble=str(error))


def standings(workspace: Workspace) -> list[Standing]:
    """A broken study is listed with its fault."""
    found = []
    for path in workspace.study_files().values():
        with suppress(InputError):
            found += [standing(workspace, path)] if is_study(path) else []
    return found
