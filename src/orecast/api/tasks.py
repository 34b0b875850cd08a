"""The long work that can be handed to another process. Each task looks at its study afresh when its turn comes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from orecast.api import daily, forecasting
from orecast.api.places import results_folder
from orecast.api.workspace import Workspace, unused
from orecast.demos import write_demo
from orecast.evaluation.ticks import decimals
from orecast.evaluation.walk import Progress
from orecast.messages import InputError
from orecast.report.what_if import advice, what_if_table
from orecast.store.journal import Words, in_each_language


@dataclass(frozen=True)
class Answer:
    """To a what-if."""

    words: Words
    # `date`, `forecast`, `what_if`, `change`.
    forecast: pd.DataFrame
    # The same as the market quotes it, to so many decimal places.
    shown: pd.DataFrame
    places: int


@dataclass(frozen=True)
class Update:
    """The first one is the study's first run."""

    study: Path
    files: Sequence[Path] = ()
    quotes: Mapping[str, str] = field(default_factory=dict)
    on: str | None = None
    stocks: Mapping[str, float] = field(default_factory=dict)
    removals: Sequence[tuple[str, str]] = ()
    accept: Sequence[str] = ()

    def run(self, workspace: Workspace, progress: Progress) -> None:
        workspace.load(self.study)
        daily.update(
            self.study,
            files=self.files,
            quote=self.quotes or None,
            on=self.on,
            remove=self.removals,
            accept=self.accept,
            stock=self.stocks.get("buying"),
            sale_stock=self.stocks.get("selling"),
            out=results_folder(self.study),
            progress=progress,
        )


@dataclass(frozen=True)
class Undo:
    """Takes back the data of the study's last update."""

    study: Path

    def run(self, workspace: Workspace, progress: Progress) -> None:
        workspace.load(self.study)
        daily.undo(self.study, out=results_folder(self.study), progress=progress)


@dataclass(frozen=True)
class WhatIf:
    """It issues nothing, and leaves the report as it is."""

    study: Path
    changes: Mapping[str, float | str]

    def run(self, workspace: Workspace, progress: Progress) -> Answer:
        workspace.load(self.study)
        result = forecasting.run(self.study, what_if=self.changes, progress=progress)
        if not (scenario := result.decisions.what_if):
            why = result.decisions.skipped[-1]
            raise InputError(why.key, **why.values)
        return Answer(
            in_each_language(lambda: "\n".join(advice(result, scenario))),
            scenario.forecast,
            what_if_table(result, scenario),
            decimals(result.tick),
        )


Task = Update | Undo | WhatIf


def new_demo(workspace: Workspace, name: str) -> Path:
    return write_demo(name, unused(workspace.root, f"{name}-demo"))
