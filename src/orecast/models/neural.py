"""What the networks trained by Adam share: their settings, their two forms, and the way from a window to a forecast.

JAX is imported by the first fit or forecast, so that reading a model's settings stays quick.
"""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from orecast.features.inputs import Inputs
from orecast.features.scaling import MinMax
from orecast.features.sequences import EMPTY, channels, every_step, placed, spaced_steps, with_lead_in
from orecast.features.window import Window
from orecast.models.base import Arrays, Fitted, Model

if TYPE_CHECKING:
    from orecast.training.adam import Plan
    from orecast.training.network import Network
    from orecast.training.restarts import Trained

# In `Inputs.units`. One jump must not outweigh a year of ordinary moves.
LARGEST_MOVE = 4.0
# Rows that a network may read. Explanations forecast from the latest 300, and attention over time adds up to 40.
LONGEST_WINDOW = 256


class Neural(Model):
    # "signals" and "changes" read those parts of `Inputs` and forecast moves; "levels" reads and forecasts min-max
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
    def network(self, inputs: Inputs, outputs: int) -> "Network":
        """Its shape may follow from the study's columns, and never from their values."""

    def choose(self, window: Window, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The series in each of the network's places, the target first, and its closeness to the target."""
        series = placed([0, *self.screened(window)], self.max_drivers + 1)
        return series, np.ones(len(series))

    def screened(self, window: Window) -> tuple[int, ...]:
        """The drivers to read, the strongest first."""
        return window.screen.kept if self.screen else window.screen.tested

    def encode(self, inputs: Inputs, arrays: Arrays) -> np.ndarray:
        """[channels, n]"""
        return channels(self.values(inputs, arrays), arrays["series"])

    def values(self, inputs: Inputs, arrays: Arrays) -> np.ndarray:
        """[n, k, features]"""
        if self.form == "levels":
            return _scaler(arrays).scaled(inputs.level)[..., None]
        return inputs.signals if self.form == "signals" else inputs.changes[..., None]

    def features(self, inputs: Inputs) -> int:
        return inputs.signals.shape[2] if self.form == "signals" else 1

    def prior_votes(self, step: int) -> float:
        """Give a forecast of levels, which can be far out, only the weight that it earns."""
        return float(self.form != "levels")

    def fit(self, window: Window, seed: int) -> Fitted:
        from orecast.training.restarts import Task, train_starts

        series, closeness = self.choose(window, seed)
        ahead, recent = spaced_steps(window.steps, self.outputs), window.inputs[-self.history :]
        scaler, prior = MinMax.of(recent.level), np.where(series == EMPTY, -1.0, closeness)
        arrays = {"series": series, "prior": prior, "ahead": ahead, "low": scaler.low, "span": scaler.span}
        network, moves = self.network(recent, len(ahead)), window.moves[-self.history :]
        y = scaler.levels_after(moves, recent) if self.form == "levels" else moves.clip(-LARGEST_MOVE, LARGEST_MOVE)
        # Overlapping moves hold less news, so later steps count for less.
        shares = np.ones(len(ahead)) if self.form == "levels" else 1 / np.sqrt(ahead)
        x = self._stretch(window.inputs, arrays, len(recent), network)
        task = Task(x, prior, y[:, ahead - 1].T, ahead, shares / shares.sum())
        # Starts that compete must be judged on the same rows.
        folds = np.arange(self.starts) if self.combine == "mean" else np.zeros(self.starts, int)
        trained = train_starts(network, task, self.plan(), folds, self.validation, seed)
        drivers = tuple(result.driver for result in window.screen.results if result.driver in series)
        notes = {"epoch": str(trained.epoch), "dead_starts": str(np.sum(~trained.alive))}
        return Fitted(self, drivers, arrays | self._kept(trained), notes)

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        arrays = fitted.arrays
        outputs = every_step(self.respond(fitted, inputs, first)[0] * arrays["trust"][:, None], arrays["ahead"])
        return _scaler(arrays).moves_to(outputs, inputs[first:]) if self.form == "levels" else outputs

    def respond(self, fitted: Fitted, inputs: Inputs, first: int) -> tuple[np.ndarray, Arrays]:
        """The network's outputs and attention from row `first` on, as the mean over the starts that were kept."""
        from orecast.training.adam import apply

        arrays = fitted.arrays
        network, kept = self.network(inputs, len(arrays["ahead"])), arrays["kept"]
        x = self._stretch(inputs, arrays, len(inputs) - first, network)
        each = np.broadcast_to(x, (self.starts, *x.shape))
        outputs, attention = apply(network, arrays["weights"], each, arrays["prior"])
        return outputs[kept].mean(axis=0), {level: weights[kept].mean(axis=0) for level, weights in attention.items()}

    def plan(self) -> "Plan":
        from orecast.training.adam import Plan

        batches = self.batches or math.ceil(self.history / self.batch_size)
        rates = self.learning_rate, self.weight_decay, self.dropout
        return Plan(self.epochs, self.batch_size, batches, self.history, *rates)

    def _stretch(self, inputs: Inputs, arrays: Arrays, origins: int, network: "Network") -> np.ndarray:
        return with_lead_in(self.encode(inputs[-origins - network.window :], arrays), origins, network.window)

    def _kept(self, trained: "Trained") -> Arrays:
        kept = np.flatnonzero(trained.alive) if trained.alive.any() else np.arange(self.starts)
        if self.combine == "best":
            kept = kept[np.argsort(trained.errors[kept])[:1]]
        trust = trained.trust if self.validation and self.form != "levels" else np.ones_like(trained.trust)
        return {"weights": trained.weights, "kept": kept, "trust": trust, "loss": trained.loss[:, kept].mean(axis=1)}


def _scaler(arrays: Arrays) -> MinMax:
    return MinMax(arrays["low"], arrays["span"])


def published(model: Neural, **settings: object) -> Neural:
    """The same network as the studies trained theirs: plain Adam on scaled levels, and the best start kept."""
    plain = {
        "form": "levels",
        "history": 1000,
        "epochs": 60,
        "batches": 0,
        "learning_rate": 0.001,
        "weight_decay": 0,
        "combine": "best",
        "validation": 0,
    }
    return model.model_validate(model.model_dump() | plain | settings)
