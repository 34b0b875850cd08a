"""What a job can do. Each task is sent to the worker process, and runs there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from orecast.api import daily, forecasting
from orecast.backtest.walk import Progress
from orecast.messages import InputError, or_raise
from orecast.report.what_if import advice, figures
from orecast.runner.places import results_folder
from orecast.store.journal import Words, in_each_language
from orecast.web.editing import edit_study
from orecast.web.note import WriteNote
from orecast.web.workspace import Workspace


@dataclass(frozen=True)
class Answer:
    """What a what-if found."""

    words: Words
    # `date`, `forecast`, `what_if`, `change`.
    forecast: pd.DataFrame
    # Its chart and tables, as HTML.
    figures: Words


@dataclass(frozen=True)
class Update:
    """An update, with what was typed and dropped. The first one is the study's first run."""

    study: Path
    files: Sequence[Path] = ()
    quotes: Mapping[str, str] = field(default_factory=dict)
    on: str | None = None
    # By plan, and then by target.
    stocks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    removals: Sequence[tuple[str, str]] = ()
    accept: Sequence[str] = ()
    # Prices by horizon.
    views: Mapping[str, str] = field(default_factory=dict)
    reason: str | None = None
    withdrawn_views: Sequence[int] = ()
    # The one of the study's `targets` from whose page it comes. All of them are updated.
    target: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Update the study, and write its reports."""
        study = workspace.load(self.study)
        folder = results_folder(self.study)
        given: dict[str, Any] = {
            "files": self.files,
            "quote": self.quotes or None,
            "on": self.on,
            "remove": self.removals,
            "accept": self.accept,
            "stock": self.stocks.get("buying"),
            "sale_stock": self.stocks.get("selling"),
        }
        views: dict[str, Any] = {"view": self.views, "reason": self.reason, "withdraw_view": self.withdrawn_views}
        if not study.targets:
            daily.update(self.study, out=folder, progress=progress, **given, **views)
            return
        if self.views or self.withdrawn_views:
            # Only an update of one target takes views. They go in with their data, so that one undo takes back both.
            daily.update(self.study, target=self.target, progress=progress, **given, **views)
            given = {}
        raise_first(daily.update_all(self.study, out=folder, progress=progress, **given))


def raise_first(outcomes: Mapping[str, object]) -> None:
    """Fail a task if any target was refused. What the others took in stays."""
    for outcome in outcomes.values():
        or_raise(outcome)


@dataclass(frozen=True)
class Undo:
    """Taking back the data of the study's last update."""

    study: Path
    target: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Undo the last update's data, and write the reports."""
        workspace.load(self.study)
        raise_first(daily.undo_all(self.study, out=results_folder(self.study), progress=progress))


@dataclass(frozen=True)
class WhatIf:
    """A what-if. It issues nothing, and leaves the report as it is."""

    study: Path
    changes: Mapping[str, float | str]
    target: str | None = None
    # The scenario under which the changes are saved, once they have given an answer.
    name: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> Answer:
        """Run the study with the changes, and word the answer in both languages."""
        study = workspace.load(self.study)
        result = forecasting.run(self.study, target=self.target, what_if=self.changes, progress=progress)
        if not (scenario := result.decisions.what_if):
            why = result.decisions.skipped[-1]
            raise InputError(why.key, **why.values)
        if self.name:
            former = dict.fromkeys((study.scenarios or {}).get(self.name, ()))
            edit_study(workspace, self.study, {"scenarios": {self.name: {**former, **self.changes}}})
        return Answer(
            in_each_language(lambda: "\n".join(advice(result, scenario))),
            scenario.forecast,
            in_each_language(lambda: figures(result, scenario)),
        )


@dataclass(frozen=True)
class RecordDeals(Update):
    """An update that is given deals or lots held, as the arguments of `orecast.update`."""

    arguments: Mapping[str, Any] = field(default_factory=dict)

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Update the study, and write its reports. A deal of one target may change the orders of all."""
        study = workspace.load(self.study)
        folder = results_folder(self.study)
        arguments = self.arguments
        if not study.targets:
            daily.update(self.study, out=folder, progress=progress, **arguments)
            return
        if "held" in arguments:
            # Only an update of one target takes lots.
            daily.update(self.study, target=self.target, progress=progress, **arguments)
            arguments = {}
        raise_first(daily.update_all(self.study, out=folder, progress=progress, **arguments))


Task = Update | Undo | WhatIf | WriteNote
