"""A study made ready for an experiment: it fits models on it, and gives their forecasts as one long table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.evaluation.members import configured
from orecast.evaluation.schedule import Segment, make_schedule
from orecast.evaluation.tuning import known_drivers
from orecast.evaluation.walk import Fold, History, Progress, walk
from orecast.experiments.result import Experiment
from orecast.messages import InputError, Message
from orecast.models.base import Model
from orecast.study.study import Study
from orecast.timeline.panel import Panel

FEWEST_TEST_ORIGINS = 10
# Networks often differ from each other by less than one network does from seed to seed.
SEEDS = 5


@dataclass(frozen=True)
class Run:
    folds: dict[str, list[Fold]]
    # `model`, `seed`, `origin`, `horizon`, `date`, `last`, `forecast`, `actual` and the `unit` of volatility, wherever
    # both the forecast and the actual are known.
    forecasts: pd.DataFrame
    failures: tuple[Message, ...]


@dataclass(frozen=True)
class Trial:
    study: Study
    panel: Panel
    history: History
    progress: Progress | None = None

    def one_step(self) -> "Trial":
        return replace(self, history=replace(self.history, steps=1))

    @property
    def backtest(self) -> range:
        """The origins that a run would score, as far as their next outcome is known."""
        scored = make_schedule(self.panel, self.study.backtest, self.history.steps).scored
        return range(scored.start, min(scored.stop, int(np.isfinite(self.panel.outcome).sum()) - 1))

    def enough(self, test: range) -> range:
        needed = FEWEST_TEST_ORIGINS + self.history.steps - 1
        if len(test) < needed:
            raise InputError("experiment.too_short", name=self.study.target, count=len(test), needed=needed)
        return test

    def span(self, rows: range) -> dict[str, object]:
        """The values with which a sentence describes these origins."""
        return {"count": len(rows), "first": self.panel.origins[rows[0]], "last": self.panel.origins[rows[-1]]}

    def models(self, *names: str) -> dict[str, Model]:
        """With the settings that the study gives them."""
        return {name: configured(name, self.study) for name in names}

    def segment(self, refit: int, rows: range) -> Segment:
        return Segment(refit, rows.start, rows.stop, known_drivers(self.history, refit))

    def run(self, models: Mapping[str, Model], segments: Sequence[Segment], seeds: int = 1) -> Run:
        """Once for each of `seeds` seeds from the study's on. The folds that are kept are the first seed's."""
        walks = {
            seed: walk(models, self.history, segments, seed, progress=self.progress)
            for seed in range(self.study.seed, self.study.seed + seeds)
        }
        each = [(name, seed, folds) for seed, walked in walks.items() for name, folds in walked.items()]
        failed = {name: fold.failure for name, _, folds in each for fold in folds if fold.failure}
        failures = tuple(Message("experiment.failed", name=name, why=why) for name, why in failed.items())
        return Run(walks[self.study.seed], pd.concat([self._table(*one) for one in each], ignore_index=True), failures)

    def first_seed(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        return forecasts[forecasts.seed == self.study.seed].reset_index(drop=True)

    def result(self, name: str, notes: Sequence[Message], tables: Mapping[str, pd.DataFrame]) -> Experiment:
        unit = self.panel.columns[0].unit
        return Experiment(name, self.study, unit, tuple(notes), {k: v for k, v in tables.items() if len(v)})

    def _table(self, name: str, seed: int, folds: Sequence[Fold]) -> pd.DataFrame:
        first, moves = folds[0].segment.first, np.concatenate([fold.moves for fold in folds])
        place, step = np.nonzero(np.isfinite(moves + self.history.moves[first : first + len(moves)]))
        row, origins = first + place, self.panel.origins
        last, unit = self.panel.quoted[row, 0], self.history.inputs.quoted_units(self.history.steps)[row, step]
        when = {"origin": origins[row], "horizon": step + 1, "date": origins[row + step + 1]}
        forecast, actual = (last + unit * scaled for scaled in (moves[place, step], self.history.moves[row, step]))
        return pd.DataFrame(
            {"model": name, "seed": seed, **when, "last": last, "forecast": forecast, "actual": actual, "unit": unit}
        )


def varied(model: Model, **settings: object) -> Model:
    return model.model_copy(update=settings)


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The tables one below another, with their names in a first column."""
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True) if tables else pd.DataFrame()
