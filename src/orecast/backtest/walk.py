"""The walk: fit on the past, forecast until the next refit, go on to the latest origin, and cache each step."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Protocol

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from orecast.backtest.splits import Split
from orecast.features.graph import Graph
from orecast.features.signals import Features
from orecast.features.window import Window, scaled_moves
from orecast.forecasters.base import Arrays, Fitted, Model
from orecast.messages import InputError, Message

# Arrays, and notes about them.
CacheEntry = tuple[Arrays, dict[str, str]]


class Cache(Protocol):
    """A `dict` will do. Only the thread that called the walk uses it."""

    def get(self, key: str, /) -> CacheEntry | None:
        """Look up an entry; None if there is none."""

    def __setitem__(self, key: str, entry: CacheEntry, /) -> None:
        """Keep an entry."""


def cache_key(*parts: object) -> str:
    """Hash these parts into a cache key."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def prefix_digests(arrays: Iterable[np.ndarray], stops: Iterable[int]) -> dict[int, str]:
    """Hash the arrays' rows before each stop, in one pass over them."""
    running = [(array, hashlib.sha256()) for array in arrays]
    digests = {}
    done = 0
    for stop in sorted(set(stops)):
        for array, digest in running:
            digest.update(array[done:stop].tobytes())
        digests[stop] = cache_key(*(digest.digest() for _, digest in running))
        done = stop
    return digests


# Told the folds done and their total. It may raise, to stop the walk.
Progress = Callable[[int, int], None]

# In `Features.sigma`. No forecast of a price is this many typical moves away unless its model has diverged.
DIVERGED = 1e4


@dataclass(frozen=True)
class Dataset:
    """All that the walk cuts its training windows from."""

    features: Features
    outcome: np.ndarray
    steps: int
    graph: Graph | None = None

    @cached_property
    def moves(self) -> np.ndarray:
        """[n, steps]: what came to pass, for scoring. Models see only `window`."""
        return scaled_moves(self.features, self.outcome, self.steps)

    def window(self, refit: int, usable: tuple[int, ...]) -> Window:
        """Cut the training window that ends at this row."""
        features = self.features[: refit + 1]
        return Window(features, scaled_moves(features, self.outcome[: refit + 1], self.steps), usable, self.graph)


@dataclass(frozen=True)
class Fold:
    """One model over one segment. If it failed, `moves` is NaN and `failure` says why."""

    split: Split
    fitted: Fitted | None
    moves: np.ndarray
    failure: Message | None = None


def walk(
    models: Mapping[str, Model],
    dataset: Dataset,
    splits: Sequence[Split],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> dict[str, list[Fold]]:
    """Fit and forecast each model over each split, in parallel. Work found in `cache` is not done again."""
    fit_cache = FitCache({} if cache is None else cache, dataset, splits, seed)
    folds = {(name, split): fit_cache.fold(model, split) for split in splits for name, model in models.items()}
    todo = [place for place, fold in folds.items() if fold is None]
    # Models share a segment's window, so that its screen is run once.
    windows = {split: dataset.window(split.refit, split.usable) for split in {s for _, s in todo}}
    jobs = [
        delayed(_run)(
            name, models[name], fit_cache.fit(models[name], s), windows[s], dataset.features[: s.stop], s, seed
        )
        for name, s in todo
    ]
    # One thread for each fit keeps both cores busy, and gives the same sums however many fits run at once.
    with threadpool_limits(1):
        finished = Parallel(n_jobs=-1, prefer="threads", return_as="generator_unordered", batch_size=1)(jobs)
        for done, (name, fold) in enumerate(finished, 1):
            folds[name, fold.split] = fold
            fit_cache.keep(fold)
            if progress:
                progress(done, len(todo))
    return {name: [fold for split in splits if (fold := folds[name, split])] for name in models}


def stack_folds(folds: Sequence[Fold]) -> np.ndarray:
    """Stack the folds' forecasts on the panel's rows, as [n, steps]. Before the walk they are no-change's."""
    before = np.zeros((folds[0].split.first, folds[0].moves.shape[1]))
    return np.concatenate([before, *(fold.moves for fold in folds)])


def _run(
    name: str, model: Model, fitted: Fitted | None, window: Window, features: Features, split: Split, seed: int
) -> tuple[str, Fold]:
    """Fit one model on one split, unless its fit is given, and forecast. A failure becomes a fold that says why."""
    unknown = np.full((split.stop - split.first, window.steps), np.nan)
    try:
        fitted = fitted or model.fit(window, seed)
        moves = np.asarray(fitted.predict(features, split.first), dtype=float)
    except InputError as error:
        return name, Fold(split, None, unknown, error.message)
    except Exception as error:  # Whatever goes wrong in one model must not cost the user the others.
        return name, Fold(split, None, unknown, Message("evaluation.raised", error=repr(error)))
    if moves.shape != unknown.shape:
        return name, Fold(split, None, unknown, Message("evaluation.shape", found=moves.shape, wanted=unknown.shape))
    sound = (np.abs(moves) < DIVERGED).all(axis=1, keepdims=True)
    failure = None if sound.all() else Message("evaluation.diverged")
    return name, Fold(split, fitted, np.where(sound, moves, np.nan), failure)


class FitCache:
    """The cache, in terms of fits and folds. A key holds everything that its entry was computed from."""

    def __init__(self, cache: Cache, dataset: Dataset, splits: Sequence[Split], seed: int) -> None:
        features = dataset.features
        self.cache = cache
        self.common = cache_key(version("orecast"), seed, features.step, dataset.steps, dataset.graph)
        self.digests = prefix_digests(
            [*features.arrays.values(), dataset.outcome],
            [stop for split in splits for stop in (split.refit + 1, split.stop)],
        )
        self.series = [(column.name, column.market, column.categorical) for column in features.columns]

    def _fit_key(self, model: Model, split: Split) -> str:
        """Hash everything that a fit depends on."""
        return cache_key(self.common, self.series, type(model), model, split.usable, self.digests[split.refit + 1])

    def _fold_key(self, model: Model, split: Split) -> str:
        """Hash everything that a split's forecasts depend on."""
        return cache_key(self._fit_key(model, split), split.first, self.digests[split.stop])

    def fit(self, model: Model, split: Split) -> Fitted | None:
        """Look up a model's fit for a split."""
        entry = self.cache.get(self._fit_key(model, split))
        return unpack(model, entry) if entry else None

    def fold(self, model: Model, split: Split) -> Fold | None:
        """Look up a model's fit and forecasts for a split."""
        entry = self.cache.get(self._fold_key(model, split))
        fitted = self.fit(model, split) if entry else None
        return Fold(split, fitted, entry[0]["moves"]) if entry and fitted else None

    def keep(self, fold: Fold) -> None:
        """Store a finished fold and its fit, if it is sound and holds only numbers."""
        if fold.fitted and not fold.failure and is_storable(fold.fitted):
            self.cache[self._fit_key(fold.fitted.model, fold.split)] = pack(fold.fitted)
            self.cache[self._fold_key(fold.fitted.model, fold.split)] = {"moves": fold.moves}, {}


def is_storable(fitted: Fitted) -> bool:
    """Tell whether a fit holds only numbers. Nothing else is stored, since nothing is ever pickled."""
    return all(np.asarray(array).dtype.kind in "biuf" for array in fitted.arrays.values())


def pack(fitted: Fitted) -> CacheEntry:
    """Turn a fit into a cache entry."""
    arrays = {**fitted.arrays, "_drivers": np.array(fitted.drivers, dtype=np.int64)}
    return {name: np.array(array, order="C") for name, array in arrays.items()}, fitted.notes


def is_fit(entry: CacheEntry) -> bool:
    """Tell whether a cache entry holds a fit, and not forecasts."""
    return "_drivers" in entry[0]


def unpack(model: Model, entry: CacheEntry) -> Fitted:
    """Turn a cache entry back into a fit."""
    arrays = dict(entry[0])
    return Fitted(model, tuple(arrays.pop("_drivers").tolist()), arrays, entry[1])
