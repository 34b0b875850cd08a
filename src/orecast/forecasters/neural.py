"""What the networks trained by Adam share: their settings, their two forms, and the way from a window to a forecast.

JAX is imported by the first fit. Forecasts need only NumPy.
"""

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from orecast.features.encoding import EMPTY, MinMax, channels, every_step, placed, spaced_steps, with_lead_in
from orecast.features.graph import Graph
from orecast.features.signals import Features
from orecast.features.window import Window
from orecast.forecasters.base import Arrays, Fitted, JointModel
from orecast.forecasters.nn.layers import Network

if TYPE_CHECKING:
    from orecast.forecasters.nn.training import Trained, TrainingSettings

# In `Features.sigma`. One jump must not outweigh a year of ordinary moves.
LARGEST_MOVE = 4.0
# Rows that a network may read. Explanations forecast from the latest 300, and attention over time adds up to 40.
LONGEST_WINDOW = 256
# A pool's rows are laid out period by period, so that a held-out block is one span of time for all its targets.
PERIODS = 8
# Targets share their shocks, so a pool's epoch has at most so many times the batches of one target's. Not tuned.
MOST_BATCH_MULTIPLE = 4


class Neural(JointModel):
    """A network trained by Adam, once for all of a study's targets. A subclass supplies only its equations."""

    # "signals" and "changes" read those parts of `Features` and forecast moves; "levels" reads and forecasts min-max
    # scaled levels.
    form: Literal["signals", "changes", "levels"] = "signals"
    screen: bool = True
    max_drivers: int = Field(default=5, ge=0, le=500)
    # The latest origins that a fit learns from.
    history: int = Field(default=3000, ge=20, le=100_000)
    # Steps ahead with an output of their own. Those between them are interpolated.
    outputs: int = Field(default=5, ge=2, le=1000)
    epochs: int = Field(default=30, ge=1, le=10_000)
    batch_size: int = Field(default=32, ge=1, le=4096)
    # The most batches in an epoch; 0 is no limit.
    batches: int = Field(default=40, ge=0, le=10_000)
    learning_rate: float = Field(default=0.005, gt=0, le=1)
    weight_decay: float = Field(default=0.5, ge=0, le=10)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    starts: int = Field(default=8, ge=1, le=64)
    combine: Literal["mean", "best"] = "mean"
    # The share of the window that each start holds out, to stop early and to shrink moves towards no-change.
    validation: float = Field(default=0.125, ge=0, le=0.5)

    @abstractmethod
    def network(self, features: Features, outputs: int) -> Network:
        """Build the network. Its shape may follow from the study's columns, and never from their values."""

    def choose(self, window: Window, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Choose the series for each of the network's places, the target first, with its closeness to the target."""
        series = placed([0, *self.screened(window)], self.max_drivers + 1)
        return series, np.ones(len(series))

    def screened(self, window: Window) -> tuple[int, ...]:
        """List the drivers to read, the strongest first."""
        return window.screen.kept if self.screen else window.screen.tested

    def encode(self, features: Features, arrays: Arrays) -> np.ndarray:
        """Lay the chosen series out as the network's [channels, n] input."""
        return channels(self.values(features, arrays), arrays["series"])

    def values(self, features: Features, arrays: Arrays) -> np.ndarray:
        """Select the [n, k, f] values that this form reads: signals, changes or scaled levels."""
        if self.form == "levels":
            return _scaler(arrays).scaled(features.level)[..., None]
        return features.signals if self.form == "signals" else features.changes[..., None]

    def values_per_series(self, features: Features) -> int:
        """Count the values that this form reads of each series."""
        return features.signals.shape[2] if self.form == "signals" else 1

    def prior_votes(self) -> float:
        """Give a forecast of levels, which can be far out, only the weight that it earns."""
        return float(self.form != "levels")

    def fit_jointly(self, windows: Sequence[Window], seed: int) -> list[Fitted]:
        """Train one network on all the targets that can share it. Each still reads its own choice of series."""
        layouts = [self._layout(window, seed) for window in windows]
        groups: dict[Hashable, list[int]] = {}
        for target, (window, arrays) in enumerate(zip(windows, layouts, strict=True)):
            # Each target's levels have a scale of their own, and only moves mean the same for all.
            key = target if self.form == "levels" else self.shape(window.features, arrays)
            groups.setdefault(key, []).append(target)
        fits = {}
        for targets in groups.values():
            trained = self._train([windows[t] for t in targets], [layouts[t] for t in targets], seed)
            notes = {"epoch": str(trained.epoch), "dead_starts": str(np.sum(~trained.alive))}
            for target in targets:
                arrays = layouts[target] | self._kept(trained)
                drivers = tuple(r.driver for r in windows[target].screen.results if r.driver in arrays["series"])
                fits[target] = Fitted(self, drivers, arrays, notes)
        return [fits[target] for target in range(len(windows))]

    def shape(self, features: Features, arrays: Arrays) -> Hashable:
        """Give all that must be the same for two targets to share their weights."""
        return self.network(features, len(arrays["ahead"]))

    def _layout(self, window: Window, seed: int) -> Arrays:
        """Choose a target's series, outputs and scaler."""
        series, closeness = self.choose(window, seed)
        ahead = spaced_steps(window.steps, self.outputs)
        scaler = MinMax.of(window.features.level[-self.history :])
        prior = np.where(series == EMPTY, -1.0, closeness)
        return {"series": series, "prior": prior, "ahead": ahead, "low": scaler.low, "span": scaler.span}

    def _train(self, windows: Sequence[Window], layouts: Sequence[Arrays], seed: int) -> "Trained":
        """Train several starts on the windows' latest rows."""
        from orecast.forecasters.nn.training import TrainingSet, train_starts

        ahead = layouts[0]["ahead"]
        network = self.network(windows[0].features, len(ahead))
        examples = [self._examples(window, arrays, network) for window, arrays in zip(windows, layouts, strict=True)]
        x, y = examples[0] if len(windows) == 1 else interleaved(examples, PERIODS)
        # Overlapping moves hold less news, so later steps count for less.
        shares = np.ones(len(ahead)) if self.form == "levels" else 1 / np.sqrt(ahead)
        task = TrainingSet(x, layouts[0]["prior"], y, ahead, shares / shares.sum())
        # Starts that compete must be judged on the same rows.
        folds = np.arange(self.starts) if self.combine == "mean" else np.zeros(self.starts, int)
        return train_starts(network, task, self.plan(y.shape[1]), folds, self.validation, seed)

    def _examples(self, window: Window, arrays: Arrays, network: Network) -> tuple[np.ndarray, np.ndarray]:
        """Lay out one target's latest rows as [channels, lead-in + origins] inputs and [outputs, origins] outcomes."""
        recent = window.features[-self.history :]
        moves = window.moves[-self.history :]
        levels = self.form == "levels"
        y = _scaler(arrays).levels_after(moves, recent) if levels else moves.clip(-LARGEST_MOVE, LARGEST_MOVE)
        return self._stretch(window.features, arrays, len(recent), network), y[:, arrays["ahead"] - 1].T

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Run the network, shrink its outputs as validation showed, and interpolate between their steps."""
        arrays = fitted.arrays
        outputs = every_step(self.respond(fitted, features, first)[0] * arrays["trust"][:, None], arrays["ahead"])
        return _scaler(arrays).moves_to(outputs, features[first:]) if self.form == "levels" else outputs

    def respond(self, fitted: Fitted, features: Features, first: int) -> tuple[np.ndarray, Arrays]:
        """Compute the network's outputs and attention from row `first` on, as the mean over the kept starts."""
        arrays = fitted.arrays
        network = self.network(features, len(arrays["ahead"]))
        x = self._stretch(features, arrays, len(features) - first, network)
        outputs, attention = network.apply(arrays["weights"][arrays["kept"]], x, arrays["prior"])
        return outputs.mean(axis=0), {level: weights.mean(axis=0) for level, weights in attention.items()}

    def plan(self, origins: int) -> "TrainingSettings":
        """Gather the settings of the Adam loop. It doubles to fit a pool, so that it is seldom compiled again."""
        from orecast.forecasters.nn.training import TrainingSettings

        multiple = 2 ** max(math.ceil(math.log2(origins / self.history)), 0)
        capacity = self.history * multiple
        batches = self.batches * min(multiple, MOST_BATCH_MULTIPLE) or math.ceil(capacity / self.batch_size)
        rates = self.learning_rate, self.weight_decay, self.dropout
        return TrainingSettings(self.epochs, self.batch_size, batches, capacity, *rates)

    def _stretch(self, features: Features, arrays: Arrays, origins: int, network: Network) -> np.ndarray:
        """Encode just the rows that the last `origins` origins read."""
        return with_lead_in(self.encode(features[-origins - network.window :], arrays), origins, network.window)

    def _kept(self, trained: "Trained") -> Arrays:
        """Choose the starts to keep, and pack what a forecast needs of them."""
        kept = np.flatnonzero(trained.alive) if trained.alive.any() else np.arange(self.starts)
        if self.combine == "best":
            kept = kept[np.argsort(trained.errors[kept])[:1]]
        trust = trained.trust if self.validation and self.form != "levels" else np.ones_like(trained.trust)
        return {"weights": trained.weights, "kept": kept, "trust": trust, "loss": trained.loss[:, kept].mean(axis=1)}


def interleaved(examples: Sequence[tuple[np.ndarray, np.ndarray]], periods: int) -> tuple[np.ndarray, np.ndarray]:
    """Join several targets' inputs and outcomes into one stretch: all targets' first period, then their second.

    The examples end together. Each piece keeps its lead-in, whose outcomes are NaN, so no origin reads another target.
    """
    length = math.ceil(max(y.shape[1] for _, y in examples) / periods)
    lead_in = examples[0][0].shape[1] - examples[0][1].shape[1]
    inputs = []
    outcomes = []
    for back in reversed(range(periods)):
        for x, y in examples:
            if (stop := y.shape[1] - back * length) > 0:
                start = max(stop - length, 0)
                inputs.append(x[:, start : stop + lead_in])
                outcomes += [np.full((len(y), lead_in), np.nan), y[:, start:stop]]
    return np.hstack(inputs), np.hstack(outcomes)[:, lead_in:]


def _scaler(arrays: Arrays) -> MinMax:
    """Rebuild the min-max scaler that a fit stored."""
    return MinMax(arrays["low"], arrays["span"])


def published(model: Neural, **settings: object) -> Neural:
    """Make the preset that trains a network as the studies did: plain Adam on scaled levels, and the best start."""
    plain = {
        "form": "levels",
        "history": 1000,
        "epochs": 60,
        "batch_size": 32,
        "batches": 0,
        "learning_rate": 0.001,
        "weight_decay": 0,
        "combine": "best",
        "validation": 0,
    }
    return model.model_validate(model.model_dump() | plain | settings)


class Attentive(Neural):
    """A network with attention, whose prior comes from the driver graph."""

    # "none" and "shuffled" are controls for the study's graph.
    graph: Literal["given", "none", "shuffled"] = "given"

    @abstractmethod
    def labels(self, fitted: Fitted, features: Features) -> dict[str, list[str | None]]:
        """Name each choice of the "variable" and "market" levels; None for an empty place."""

    def shape(self, features: Features, arrays: Arrays) -> Hashable:
        """Add the prior of the attention, which training holds fixed."""
        return super().shape(features, arrays), arrays["prior"].tobytes()

    def graph_for(self, window: Window, seed: int) -> Graph | None:
        """Choose the graph that the `graph` setting asks for: the study's, a shuffled one or none."""
        if window.graph is None or self.graph == "none":
            return None
        return window.graph.shuffled(seed) if self.graph == "shuffled" else window.graph

    def closeness(self, window: Window, seed: int) -> np.ndarray:
        """Look up each series' closeness to the target. Without a graph they are all alike."""
        graph = self.graph_for(window, seed)
        return np.array([graph.place(column.name).closeness if graph else 1.0 for column in window.features.columns])

    def attention(self, fitted: Fitted, features: Features, first: int) -> dict[str, pd.DataFrame]:
        """Average the attention weights over the origins from row `first`, by level. Columns add up to 1.

        "variable" and "market" have a row for each series or market, and a column for each lag. "time" has a row for
        each lag, and a column for each step ahead that has its own attention. Lag 0 is the origin.
        """
        labels = self.labels(fitted, features)
        tables = {}
        for level, weights in self.respond(fitted, features, first)[1].items():
            mean = weights.mean(axis=-1, dtype=float)
            if level == "time":
                steps = fitted.arrays["ahead"][: mean.shape[1]]
                tables[level] = pd.DataFrame(mean[::-1], columns=steps).rename_axis(index="lag", columns="step")
            else:
                table = pd.DataFrame(mean[:, ::-1], labels[level]).rename_axis(index=level, columns="lag")
                tables[level] = table[table.index.notna()]
        return tables


def series_names(features: Features, series: np.ndarray) -> list[str | None]:
    """Name the series in each place; None for an empty one."""
    return [features.columns[place].name if place >= 0 else None for place in series]
