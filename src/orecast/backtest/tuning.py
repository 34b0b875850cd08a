"""Choosing a model's settings by cross-validation in time order, on rows before the backtest only."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from orecast.backtest.splits import FEWEST_TRAINING_ROWS, Split, known_drivers
from orecast.backtest.walk import Cache, Dataset, Fold, Progress, walk
from orecast.forecasters.base import Model

MOST_CANDIDATES = 12
FOLDS = 3
FEWEST_FOLD_ROWS = 10


@dataclass(frozen=True)
class Tuned:
    """The model that tuning chose, and how each candidate did."""

    model: Model
    # One row for each candidate, the given model first: its value of each setting in `Model.space`, `score` and
    # `chosen`. The score is the RMSE of scaled moves over no-change's, at all steps together. It is NaN if a fit
    # failed, or if there was nothing to compare or too few rows to do it on; the given model then stands.
    table: pd.DataFrame


def tune(
    model: Model, dataset: Dataset, before: int, seed: int, cache: Cache | None = None, progress: Progress | None = None
) -> Tuned:
    """Choose the best of `model` and its variants. Nothing from panel row `before` on is seen, even as an outcome."""
    past = replace(dataset, features=dataset.features[:before], outcome=dataset.outcome[:before])
    models = candidates(model, seed)
    splits = gapped_folds(past)
    scores = np.full(len(models), np.nan)
    if splits and len(models) > 1:
        folds = walk({str(place): each for place, each in enumerate(models)}, past, splits, seed, cache, progress)
        scores = np.array([_score(each, past) for each in folds.values()])
    best = int(np.nan_to_num(scores, nan=np.inf).argmin())
    settings = pd.DataFrame([{name: getattr(each, name) for name in model.space} for each in models])
    return Tuned(models[best], settings.assign(score=scores, chosen=np.arange(len(models)) == best))


def candidates(model: Model, seed: int) -> list[Model]:
    """List the model itself, then its whole space if that is small, and otherwise a seeded sample of it."""
    given = model.model_dump()
    grid = [dict(zip(model.space, values, strict=True)) for values in product(*model.space.values())]
    others = [settings for settings in grid if {**given, **settings} != given]
    drawn = np.random.default_rng(seed).permutation(len(others))[: MOST_CANDIDATES - 1]
    return [model, *(model.model_validate({**given, **others[place]}) for place in sorted(drawn))]


def gapped_folds(dataset: Dataset) -> list[Split]:
    """Split the later half of the origins into equal parts, each forecast by a fit that ends a horizon earlier."""
    gap = dataset.steps
    stop = len(dataset.features) - dataset.steps
    begin = max(stop // 2, FEWEST_TRAINING_ROWS + dataset.steps + gap)
    if stop - begin < FOLDS * FEWEST_FOLD_ROWS:
        return []
    edges = np.linspace(begin, stop, FOLDS + 1, dtype=int).tolist()
    level = dataset.features.level
    return [Split(first - gap, first, last, known_drivers(level, first - gap)) for first, last in pairwise(edges)]


def _score(folds: list[Fold], dataset: Dataset) -> float:
    """Compute the RMSE of scaled moves over no-change's, at all steps together."""
    forecast = np.concatenate([fold.moves for fold in folds])
    actual = dataset.moves[folds[0].split.first : folds[-1].split.stop]
    known = np.isfinite(actual)
    naive = np.sum(actual[known] ** 2)
    return float(np.sqrt(np.sum((forecast - actual)[known] ** 2) / naive)) if naive else np.nan
