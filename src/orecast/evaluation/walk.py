"""The walk: fit on the past, forecast until the next refit, and go on to the latest origin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from orecast.evaluation.cache import Cache, Entry, key, prefix_digests
from orecast.evaluation.schedule import Segment
from orecast.features.graph import Graph
from orecast.features.inputs import Inputs
from orecast.features.window import Window, scaled_moves
from orecast.messages import InputError, Message
from orecast.models.base import Fitted, Model

# Told the folds done and their total. It may raise, to stop the walk.
Progress = Callable[[int, int], None]

# In `Inputs.units`. No forecast of a price is this many typical moves away unless its model has diverged.
DIVERGED = 1e4


@dataclass(frozen=True)
class History:
    """All that the walk cuts its training windows from."""

    inputs: Inputs
    outcome: np.ndarray
    steps: int
    graph: Graph | None = None

    @cached_property
    def moves(self) -> np.ndarray:
        """[n, steps]: what came to pass, for scoring. Models see only `window`."""
        return scaled_moves(self.inputs, self.outcome, self.steps)

    def window(self, refit: int, usable: tuple[int, ...]) -> Window:
        inputs = self.inputs[: refit + 1]
        return Window(inputs, scaled_moves(inputs, self.outcome[: refit + 1], self.steps), usable, self.graph)


@dataclass(frozen=True)
class Fold:
    """One model over one segment. If it failed, `moves` is NaN and `failure` says why."""

    segment: Segment
    fitted: Fitted | None
    moves: np.ndarray
    failure: Message | None = None


def walk(
    models: Mapping[str, Model],
    history: History,
    segments: Sequence[Segment],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> dict[str, list[Fold]]:
    """Each model's folds, in order. Work found in `cache` is not redone, and each finished fold is put there."""
    shelf = _Shelf({} if cache is None else cache, history, segments, seed)
    folds = {(name, segment): shelf.fold(model, segment) for segment in segments for name, model in models.items()}
    todo = [place for place, fold in folds.items() if fold is None]
    # Models share a segment's window, so that its screen is run once.
    windows = {segment: history.window(segment.refit, segment.usable) for segment in {s for _, s in todo}}
    jobs = [
        delayed(_run)(name, models[name], shelf.fit(models[name], s), windows[s], history.inputs[: s.stop], s, seed)
        for name, s in todo
    ]
    # One thread for each fit keeps both cores busy, and gives the same sums however many fits run at once.
    with threadpool_limits(1):
        finished = Parallel(n_jobs=-1, prefer="threads", return_as="generator_unordered", batch_size=1)(jobs)
        for done, (name, fold) in enumerate(finished, 1):
            folds[name, fold.segment] = fold
            shelf.keep(fold)
            if progress:
                progress(done, len(todo))
    return {name: [fold for segment in segments if (fold := folds[name, segment])] for name in models}


def joined(folds: Sequence[Fold]) -> np.ndarray:
    """[n, steps]: the folds' forecasts on the panel's rows. Before the walk begins they are no-change's."""
    before = np.zeros((folds[0].segment.first, folds[0].moves.shape[1]))
    return np.concatenate([before, *(fold.moves for fold in folds)])


def _run(
    name: str, model: Model, fitted: Fitted | None, window: Window, inputs: Inputs, segment: Segment, seed: int
) -> tuple[str, Fold]:
    unknown = np.full((segment.stop - segment.first, window.steps), np.nan)
    try:
        fitted = fitted or model.fit(window, seed)
        moves = np.asarray(fitted.predict(inputs, segment.first), dtype=float)
    except InputError as error:
        return name, Fold(segment, None, unknown, error.message)
    except Exception as error:  # Whatever goes wrong in one model must not cost the user the others.
        return name, Fold(segment, None, unknown, Message("evaluation.raised", error=repr(error)))
    if moves.shape != unknown.shape:
        return name, Fold(segment, None, unknown, Message("evaluation.shape", found=moves.shape, wanted=unknown.shape))
    sound = (np.abs(moves) < DIVERGED).all(axis=1, keepdims=True)
    failure = None if sound.all() else Message("evaluation.diverged")
    return name, Fold(segment, fitted, np.where(sound, moves, np.nan), failure)


class _Shelf:
    """The cache, in terms of fits and folds. A key holds everything that its entry was computed from."""

    def __init__(self, cache: Cache, history: History, segments: Sequence[Segment], seed: int) -> None:
        inputs = history.inputs
        self.cache = cache
        self.common = key(version("orecast"), seed, inputs.step, history.steps, history.graph)
        self.digests = prefix_digests(
            [*inputs.arrays.values(), history.outcome],
            [stop for segment in segments for stop in (segment.refit + 1, segment.stop)],
        )
        self.series = [(column.name, column.market, column.categorical) for column in inputs.columns]

    def _fit_key(self, model: Model, segment: Segment) -> str:
        return key(self.common, self.series, type(model), model, segment.usable, self.digests[segment.refit + 1])

    def _fold_key(self, model: Model, segment: Segment) -> str:
        return key(self._fit_key(model, segment), segment.first, self.digests[segment.stop])

    def fit(self, model: Model, segment: Segment) -> Fitted | None:
        entry = self.cache.get(self._fit_key(model, segment))
        return unpack(model, entry) if entry else None

    def fold(self, model: Model, segment: Segment) -> Fold | None:
        entry = self.cache.get(self._fold_key(model, segment))
        fitted = self.fit(model, segment) if entry else None
        return Fold(segment, fitted, entry[0]["moves"]) if entry and fitted else None

    def keep(self, fold: Fold) -> None:
        if fold.fitted and not fold.failure and is_storable(fold.fitted):
            self.cache[self._fit_key(fold.fitted.model, fold.segment)] = pack(fold.fitted)
            self.cache[self._fold_key(fold.fitted.model, fold.segment)] = {"moves": fold.moves}, {}


def is_storable(fitted: Fitted) -> bool:
    """Tell whether a fit holds only numbers. Nothing else is stored, since nothing is ever pickled."""
    return all(np.asarray(array).dtype.kind in "biuf" for array in fitted.arrays.values())


def pack(fitted: Fitted) -> Entry:
    arrays = {**fitted.arrays, "_drivers": np.array(fitted.drivers, dtype=np.int64)}
    return {name: np.array(array, order="C") for name, array in arrays.items()}, fitted.notes


def is_fit(entry: Entry) -> bool:
    return "_drivers" in entry[0]


def unpack(model: Model, entry: Entry) -> Fitted:
    arrays = dict(entry[0])
    return Fitted(model, tuple(arrays.pop("_drivers").tolist()), arrays, entry[1])
