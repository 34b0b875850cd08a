"""The walk: fit on the past, forecast until the next refit, go on to the latest origin, and cache each step."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from typing import Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from orecast.backtest.splits import Split
from orecast.features.graph import Graph
from orecast.features.known_ahead import fit_effect, without_effect
from orecast.features.signals import Features
from orecast.features.window import Window, scaled_moves
from orecast.forecasters.base import Arrays, Fitted, JointModel, Model
from orecast.messages import InputError, Message

T = TypeVar("T")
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

    def digests(self, stops: Iterable[int]) -> dict[int, str]:
        """Hash all that a model can see of the rows before each stop."""
        features = self.features
        series = [(column.name, column.market, column.categorical) for column in features.columns]
        common = cache_key(features.step, self.steps, self.graph, series)
        rows = prefix_digests([*features.arrays.values(), self.outcome], stops)
        return {stop: cache_key(common, digest) for stop, digest in rows.items()}


@dataclass(frozen=True)
class Fold:
    """One model over one split. If it failed, `moves` is NaN and `failure` says why."""

    split: Split
    fitted: Fitted | None
    moves: np.ndarray
    failure: Message | None = None


@dataclass(frozen=True)
class Refit:
    """One fit of one member: on one target, or for a `JointModel` on many at once."""

    name: str
    model: Model
    # By the target's position among the walk's datasets.
    splits: Mapping[int, Split]

    @property
    def served(self) -> dict[int, Split]:
        """The splits that hold rows to forecast."""
        return {target: split for target, split in self.splits.items() if split.first < split.stop}


def walk(
    models: Mapping[str, Model],
    dataset: Dataset,
    splits: Sequence[Split],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> dict[str, list[Fold]]:
    """Fit and forecast each model over each split of one target."""
    refits = [Refit(name, model, {0: split}) for split in splits for name, model in models.items()]
    return walk_targets(refits, [dataset], seed, cache, progress)[0]


def walk_targets(
    refits: Sequence[Refit],
    datasets: Sequence[Dataset],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> list[dict[str, list[Fold]]]:
    """Make each refit and its forecasts, in parallel. Work found in `cache` is not done again.

    Returns:
        For each target, each member's folds in the order of `refits`.
    """
    fit_cache = None if cache is None else FitCache(cache, datasets, refits, seed)
    results = [fit_cache.folds(refit) if fit_cache else {} for refit in refits]
    todo = {place: refit for place, refit in enumerate(refits) if not results[place]}
    # Models share a split's window, so that its screen is run once.
    needed = {each for refit in todo.values() for each in refit.splits.items()}
    windows = {(target, split): datasets[target].window(split.refit, split.usable) for target, split in needed}
    fits = {place: fit_cache.fits(refit) if fit_cache else {} for place, refit in todo.items()}
    jobs = [
        partial(
            _run,
            place,
            refit,
            fits[place],
            [windows[each] for each in refit.splits.items()],
            {target: datasets[target].features[: split.stop] for target, split in refit.served.items()},
            seed,
        )
        for place, refit in todo.items()
    ]
    # One thread for each fit keeps both cores busy, and gives the same sums however many fits run at once.
    with threadpool_limits(1):
        # On most days nothing is fitted, and the forecasts take less time than joblib does to load.
        finished = (job() for job in jobs) if all(fits.values()) else _in_parallel(jobs)
        for done, (place, folds) in enumerate(finished, 1):
            results[place] = folds
            if fit_cache:
                fit_cache.keep(refits[place], folds)
            if progress:
                progress(done, len(todo))
    by_target: list[dict[str, list[Fold]]] = [{} for _ in datasets]
    for refit, folds in zip(refits, results, strict=True):
        for target, fold in folds.items():
            by_target[target].setdefault(refit.name, []).append(fold)
    return by_target


def _in_parallel(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Do the jobs in threads, or on the cluster in use, and yield each result as it comes."""
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator_unordered", batch_size=1)
    return parallel(delayed(job)() for job in jobs)


def stack_folds(folds: Sequence[Fold]) -> np.ndarray:
    """Stack the folds' forecasts on the panel's rows, as [n, steps]. Before the walk they are no-change's."""
    before = np.zeros((folds[0].split.first, folds[0].moves.shape[1]))
    return np.concatenate([before, *(fold.moves for fold in folds)])


def _run(
    place: int,
    refit: Refit,
    fits: Mapping[int, Fitted],
    windows: Sequence[Window],
    features: Mapping[int, Features],
    seed: int,
) -> tuple[int, dict[int, Fold]]:
    """Make one refit, unless its fits are given, and forecast. A failure becomes folds that say why."""
    model = refit.model
    steps = windows[0].steps
    try:
        if not fits:
            fits = dict(zip(refit.splits, _fit(model, windows, seed), strict=True))
        return place, {t: _forecast(fits[t], features[t], split, steps) for t, split in refit.served.items()}
    except InputError as error:
        failure = error.message
    except Exception as error:  # Whatever goes wrong in one model must not cost the user the others.
        failure = Message("evaluation.raised", error=repr(error))
    return place, {
        target: Fold(split, None, np.full((split.stop - split.first, steps), np.nan), failure)
        for target, split in refit.served.items()
    }


def _fit(model: Model, windows: Sequence[Window], seed: int) -> list[Fitted]:
    """Fit a model on the moves that series known ahead leave unexplained, and keep their effect with each fit."""
    effects = [fit_effect(window) for window in windows]
    left = [without_effect(window, arrays) for window, arrays in zip(windows, effects, strict=True)]
    fits = model.fit_jointly(left, seed) if isinstance(model, JointModel) else [model.fit(left[0], seed)]
    return [
        replace(fitted, arrays=fitted.arrays | arrays) if arrays else fitted
        for fitted, arrays in zip(fits, effects, strict=True)
    ]


def _forecast(fitted: Fitted, features: Features, split: Split, steps: int) -> Fold:
    """Forecast a split's rows, which are the last of `features`, and drop any forecast that has diverged."""
    moves = np.asarray(fitted.predict(features, split.first), dtype=float)
    if moves.shape != (wanted := (split.stop - split.first, steps)):
        raise InputError("evaluation.shape", found=moves.shape, wanted=wanted)
    sound = (np.abs(moves) < DIVERGED).all(axis=1, keepdims=True)
    failure = None if sound.all() else Message("evaluation.diverged")
    return Fold(split, fitted, np.where(sound, moves, np.nan), failure)


class FitCache:
    """The cache, in terms of fits and folds. A key holds everything that its entry was computed from."""

    def __init__(self, cache: Cache, datasets: Sequence[Dataset], refits: Sequence[Refit], seed: int) -> None:
        self.cache = cache
        self.common = cache_key(version("orecast"), seed)
        stops: list[set[int]] = [set() for _ in datasets]
        for refit in refits:
            for target, split in refit.splits.items():
                stops[target] |= {split.refit + 1, split.stop}
        self.digests = [dataset.digests(rows) for dataset, rows in zip(datasets, stops, strict=True)]

    def _keys(self, refit: Refit) -> dict[int, tuple[str, str]]:
        """Hash, for each target served, what its fit depends on, and what its forecasts do."""
        windows = [(split.usable, self.digests[target][split.refit + 1]) for target, split in refit.splits.items()]
        pool = cache_key(self.common, type(refit.model), refit.model, windows)
        fits = {target: cache_key(pool, place) for place, target in enumerate(refit.splits)}
        return {
            target: (fits[target], cache_key(fits[target], split.first, self.digests[target][split.stop]))
            for target, split in refit.served.items()
        }

    def fits(self, refit: Refit) -> dict[int, Fitted]:
        """Look up a refit's fits, by target: all of them, or none."""
        keys = self._keys(refit)
        found = {t: unpack(refit.model, entry) for t, (key, _) in keys.items() if (entry := self.cache.get(key))}
        return found if len(found) == len(keys) else {}

    def folds(self, refit: Refit) -> dict[int, Fold]:
        """Look up a refit's fits and forecasts, by target: all of them, or none."""
        keys = self._keys(refit)
        moves = {target: entry[0]["moves"] for target, (_, key) in keys.items() if (entry := self.cache.get(key))}
        fits = self.fits(refit) if len(moves) == len(keys) else {}
        return {target: Fold(refit.splits[target], fitted, moves[target]) for target, fitted in fits.items()}

    def keep(self, refit: Refit, folds: Mapping[int, Fold]) -> None:
        """Store each finished fold and its fit, if it is sound and holds only numbers."""
        for target, (fit_key, fold_key) in self._keys(refit).items():
            fold = folds[target]
            if fold.fitted and not fold.failure and is_storable(fold.fitted):
                self.cache[fit_key] = pack(fold.fitted)
                self.cache[fold_key] = {"moves": fold.moves}, {}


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
