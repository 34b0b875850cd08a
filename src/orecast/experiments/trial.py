"""What the experiments share: a study made ready for them, their result, and paired comparisons of models."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from orecast.backtest.splits import Split, known_drivers, make_schedule
from orecast.backtest.walk import Dataset, Fold, Progress, walk
from orecast.config.study import Study
from orecast.forecasters.base import Model
from orecast.forecasters.registry import configured
from orecast.messages import InputError, Message
from orecast.panel.panel import Panel
from orecast.stats.metrics import called_right, direction_recall, mae, percentage_errors, relative_rmse, rmse
from orecast.stats.significance import SIGNIFICANCE, enough, ewc_t_test


@dataclass(frozen=True)
class Experiment:
    """The notes and tables of one experiment."""

    name: str
    study: Study
    unit: str | None
    # How it was run on this study, and any model that failed.
    notes: tuple[Message, ...]
    # By name, in the report's order. Each is also written as NAME.csv.
    tables: dict[str, pd.DataFrame]

    @property
    def title(self) -> str:
        """The study's title, or else its target."""
        return self.study.heading


FEWEST_TEST_ORIGINS = 10
# Networks often differ from each other by less than one network does from seed to seed.
SEEDS = 5


@dataclass(frozen=True)
class Run:
    """Some models' folds over an experiment's splits, with their forecasts."""

    folds: dict[str, list[Fold]]
    # `model`, `seed`, `origin`, `horizon`, `date`, `last`, `forecast`, `actual` and the `unit` of volatility, wherever
    # both the forecast and the actual are known.
    forecasts: pd.DataFrame
    failures: tuple[Message, ...]


@dataclass(frozen=True)
class Trial:
    """A study's panel and dataset, on which an experiment fits its models."""

    study: Study
    panel: Panel
    dataset: Dataset
    progress: Progress | None = None

    def one_step(self) -> "Trial":
        """Restrict the trial to forecasts one step ahead."""
        return replace(self, dataset=replace(self.dataset, steps=1))

    @property
    def backtest(self) -> range:
        """The origins that a run would score, as far as their next outcome is known."""
        scored = make_schedule(self.panel, self.study.backtest, self.dataset.steps).scored
        return range(scored.start, min(scored.stop, int(np.isfinite(self.panel.outcome).sum()) - 1))

    def enough(self, test: range) -> range:
        """Return these test origins, or refuse them as too few."""
        needed = FEWEST_TEST_ORIGINS + self.dataset.steps - 1
        if len(test) < needed:
            raise InputError("experiment.too_short", name=self.study.target, count=len(test), needed=needed)
        return test

    def span(self, rows: range) -> dict[str, object]:
        """Give the count and the first and last dates of these origins, for a sentence."""
        return {"count": len(rows), "first": self.panel.origins[rows[0]], "last": self.panel.origins[rows[-1]]}

    def models(self, *names: str) -> dict[str, Model]:
        """Build these models, with the settings that the study gives them."""
        return {name: configured(name, self.study) for name in names}

    def split(self, refit: int, rows: range) -> Split:
        """Make the split that forecasts these rows from a fit at `refit`."""
        return Split(refit, rows.start, rows.stop, known_drivers(self.panel.level, refit))

    def run(self, models: Mapping[str, Model], splits: Sequence[Split], seeds: int = 1) -> Run:
        """Walk the models once for each of `seeds` seeds from the study's on. The first seed's folds are kept."""
        walks = {
            seed: walk(models, self.dataset, splits, seed, progress=self.progress)
            for seed in range(self.study.seed, self.study.seed + seeds)
        }
        each = [(name, seed, folds) for seed, walked in walks.items() for name, folds in walked.items()]
        failed = {name: fold.failure for name, _, folds in each for fold in folds if fold.failure}
        failures = tuple(Message("experiment.failed", name=name, why=why) for name, why in failed.items())
        return Run(walks[self.study.seed], pd.concat([self._table(*one) for one in each], ignore_index=True), failures)

    def first_seed(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """Select the forecasts of the study's own seed."""
        return forecasts[forecasts.seed == self.study.seed].reset_index(drop=True)

    def result(self, name: str, notes: Sequence[Message], tables: Mapping[str, pd.DataFrame]) -> Experiment:
        """Assemble the experiment's result, without its empty tables."""
        unit = self.panel.columns[0].unit
        return Experiment(name, self.study, unit, tuple(notes), {k: v for k, v in tables.items() if len(v)})

    def _table(self, name: str, seed: int, folds: Sequence[Fold]) -> pd.DataFrame:
        """Turn one model's folds into rows of prices."""
        first = folds[0].split.first
        moves = np.concatenate([fold.moves for fold in folds])
        place, step = np.nonzero(np.isfinite(moves + self.dataset.moves[first : first + len(moves)]))
        row = first + place
        origins = self.panel.origins
        last = self.panel.quoted[row, 0]
        unit = self.dataset.features.quoted_sigma(self.dataset.steps)[row, step]
        when = {"origin": origins[row], "horizon": step + 1, "date": origins[row + step + 1]}
        forecast, actual = (last + unit * scaled for scaled in (moves[place, step], self.dataset.moves[row, step]))
        return pd.DataFrame(
            {"model": name, "seed": seed, **when, "last": last, "forecast": forecast, "actual": actual, "unit": unit}
        )


def varied(model: Model, **settings: object) -> Model:
    """Copy a model with other settings."""
    return model.model_copy(update=settings)


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack tables, with their names in a first column."""
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True) if tables else pd.DataFrame()


Measure = Literal["rmse", "direction"]
COMPARISON = ["model", "against", "measure", "value", "other", "p_value", "seeds_won", "outcome"]


def measured(table: pd.DataFrame, keys: Sequence[str], measures: Callable[[pd.DataFrame], dict]) -> pd.DataFrame:
    """Apply `measures` to each group of rows, giving a row for each."""
    groups = table.groupby(list(keys), sort=False)
    return pd.DataFrame([{**dict(zip(keys, key, strict=True)), **measures(rows)} for key, rows in groups])


def errors(rows: pd.DataFrame) -> dict[str, float]:
    """Compute the errors that the published studies report."""
    return {"mae": mae(rows), "rmse": rmse(rows), "mape": percentage_errors(rows).mean(), "ratio": relative_rmse(rows)}


def over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Summarise each model's RMSE over no-change's across the seeds: its mean, best and worst."""
    ratios = measured(table, ["model", "seed"], lambda rows: {"ratio": relative_rmse(rows)})
    return ratios.groupby("model", sort=False).ratio.agg(ratio="mean", best="min", worst="max").reset_index()


def comparisons(table: pd.DataFrame, pairs: Iterable[tuple[str, str]], measure: Measure = "rmse") -> pd.DataFrame:
    """Test whether the first model of each pair is better than the second, on the forecasts that both made."""
    rows = []
    for pair in pairs:
        ours, theirs = (table[table.model == name].set_index(["seed", "origin", "horizon"]) for name in pair)
        ours, theirs = ours.align(theirs, join="inner", axis=0)
        if len(ours):
            rows.append((*pair, measure, *(_by_error if measure == "rmse" else _by_direction)(ours, theirs)))
    return pd.DataFrame(rows, columns=COMPARISON)


def _by_error(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, float, str]:
    """Compare two models by their squared errors."""
    gain = (theirs.forecast - theirs.actual) ** 2 - (ours.forecast - ours.actual) ** 2
    return rmse(ours), rmse(theirs), *_judged(gain, ours.unit**2)


def _by_direction(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, float, str]:
    """Compare two models by the moves that they called right."""
    return direction_recall(ours), direction_recall(theirs), *_judged(called_right(ours) - called_right(theirs), 1.0)


def _judged(gain: pd.Series, variance: pd.Series | float) -> tuple[float, float, str]:
    """Run Diebold and Mariano's two-sided test on the gain over its volatility, so that no wild month decides.

    The test takes the fits as given, so a difference counts only if the plain gain has the same sign for every seed.
    Gives the p-value, the share of seeds with a gain, and the outcome.
    """
    by_origin = (gain / variance).groupby("origin").mean().to_numpy()
    by_seed = gain.groupby("seed").mean()
    horizon = gain.index.get_level_values("horizon").max()
    won = (by_seed > 0).mean()
    if not enough(len(by_origin), horizon):
        return np.nan, won, "too few"
    sign = np.sign(by_origin.mean())
    p_value = min(2 * ewc_t_test(sign * by_origin, horizon), 1.0)
    if p_value >= SIGNIFICANCE or (sign * by_seed <= 0).any():
        return p_value, won, "tie"
    return p_value, won, "better" if sign > 0 else "worse"
