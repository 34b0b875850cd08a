"""What the Adam loop asks of a network, and the layers that several networks share.

The equations are written once, against the namespace of the arrays that they are given. So a network trains in JAX,
and forecasts in NumPy without importing JAX.

The weights are one flat vector, so that an update is a single operation. Features come before origins, so that a gate
or a lag is a contiguous slice.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import scipy.special

# A NumPy or a JAX array.
Array = Any
Weights = dict[str, Array]
# By level, such as "time": [choices, moments, origins], adding up to 1 over the choices.
Attention = dict[str, Array]
Carried = TypeVar("Carried")

# Origins forecast at once, which bounds the memory that their windows take.
CHUNK = 512


def namespace(x: Array) -> ModuleType:
    """Give the module whose functions suit this array: `numpy` or `jax.numpy`."""
    return x.__array_namespace__()


def scan(
    step: Callable[[Carried, Array], tuple[Carried, dict[str, Array]]], carried: Carried, rows: Array
) -> tuple[Carried, dict[str, Array]]:
    """Carry a state through the rows, and stack what each step gives by name. In JAX the step is compiled once."""
    if namespace(rows) is not np:
        from jax import lax

        return lax.scan(step, carried, rows)
    steps = []
    for row in rows:
        carried, given = step(carried, row)
        steps.append(given)
    return carried, {name: np.stack([given[name] for given in steps]) for name in steps[0]}


def softmax(scores: Array) -> Array:
    """Take the softmax over the first axis."""
    if namespace(scores) is not np:
        from jax import nn

        return nn.softmax(scores, axis=0)
    return scipy.special.softmax(scores, axis=0)


def relu(x: Array) -> Array:
    """Set negative values to zero. Unlike `maximum`, this has no slope at zero."""
    return x * (x > 0)


@dataclass(frozen=True)
class Tensor:
    """One array of weights, and how it starts: as `centre`, plus noise with a standard deviation of `spread`."""

    shape: tuple[int, ...]
    spread: float = 0.0
    uniform: bool = False
    centre: float | tuple[float, ...] = 0.0

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Draw its starting values, flattened."""
        size = math.prod(self.shape)
        noise = random.uniform(-math.sqrt(3), math.sqrt(3), size) if self.uniform else random.standard_normal(size)
        return np.asarray(self.centre) + self.spread * noise


def he_normal(outputs: int, inputs: int) -> Tensor:
    """Describe a matrix with He's normal start."""
    return Tensor((outputs, inputs), math.sqrt(2 / inputs))


def glorot_uniform(outputs: int, inputs: int) -> Tensor:
    """Describe a matrix with Glorot's uniform start."""
    return Tensor((outputs, inputs), math.sqrt(2 / (inputs + outputs)), uniform=True)


def zeros(outputs: int) -> Tensor:
    """Describe a column that starts at zero."""
    return Tensor((outputs, 1))


class Network(ABC):
    """A frozen dataclass of sizes: equal networks share one compilation. Time is the last axis of every array."""

    @property
    @abstractmethod
    def window(self) -> int:
        """The rows that one forecast reads, its origin included."""

    @abstractmethod
    def tensors(self) -> dict[str, Tensor]:
        """Describe the weights by name, in their order in the flat vector."""

    @abstractmethod
    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        """Give the shape of the dropout mask for so many origins."""

    @abstractmethod
    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Compute [outputs, origins] and attention from x, [channels, window - 1 + origins] consecutive rows.

        `prior` holds each input series' closeness to the target, from 0 to 1, and -1 for an empty place. `keep` is
        the dropout mask.
        """

    def start(self, random: np.random.Generator) -> np.ndarray:
        """Draw a flat vector of starting weights."""
        return np.concatenate([tensor.draw(random) for tensor in self.tensors().values()], dtype=np.float32)

    def unpack(self, flat: Array) -> Weights:
        """Split [..., weights] flat vectors into the named weights."""
        tensors = self.tensors()
        ends = np.cumsum([math.prod(tensor.shape) for tensor in tensors.values()])
        parts = zip(tensors.items(), namespace(flat).split(flat, ends[:-1], axis=-1), strict=True)
        return {name: part.reshape(flat.shape[:-1] + tensor.shape) for (name, tensor), part in parts}

    def apply(self, weights: np.ndarray, x: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, Attention]:
        """Run the starts in NumPy with no dropout. Return outputs and attention as [starts, ..., origins].

        `x` is [channels, rows], or [starts, channels, rows] where each start has its own.
        """
        w = self.unpack(weights.astype(float))
        chunks = []
        for first in range(0, x.shape[-1] - self.window + 1, CHUNK):
            part = x[..., first : first + CHUNK + self.window - 1].astype(float, order="C")
            keep = np.ones(self.dropout_shape(part.shape[-1] - self.window + 1))
            # A start that has diverged is found by its outputs.
            with np.errstate(over="ignore", invalid="ignore"):
                chunks.append(self.each_start(w, np.broadcast_to(part, (len(weights), *part.shape[-2:])), prior, keep))
        return _joined(chunks, lambda parts: np.concatenate(parts, axis=-1))

    def each_start(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Call the network for each start in turn. Its weights and x have the starts as their first axis."""
        each = [self({name: w[name][start] for name in w}, own, prior, keep) for start, own in enumerate(x)]
        return _joined(each, np.stack)


def _joined(results: list[tuple[Array, Attention]], join: Callable[[list[Array]], Array]) -> tuple[Array, Attention]:
    """Join several calls' outputs, and their attention level by level."""
    attention = {level: join([seen[level] for _, seen in results]) for level in results[0][1]}
    return join([outputs for outputs, _ in results]), attention


# Adam moves every weight at about the same pace. A preference is one number, and has further to go than a weight.
PREFERENCE_GAIN = 4.0


def linear_tensors(name: str, matrix: Tensor) -> dict[str, Tensor]:
    """Describe the weights of a linear layer."""
    return {name: matrix, f"{name}.bias": zeros(matrix.shape[0])}


def linear(w: Weights, name: str, x: Array) -> Array:
    """Apply the linear layer of this name."""
    return w[name] @ x + w[f"{name}.bias"]


def windows(x: Array, length: int) -> Array:
    """Stack each origin's rows, the oldest first: [length, ..., origins] from [..., length - 1 + origins]."""
    origins = x.shape[-1] - length + 1
    return namespace(x).stack([x[..., row : row + origins] for row in range(length)])


def scorer_tensors(name: str, inputs: int, size: int, preferred: tuple[float, ...]) -> dict[str, Tensor]:
    """Describe the weights of an attention scorer."""
    return {
        **linear_tensors(name, glorot_uniform(size, inputs)),
        f"{name}.v": zeros(size),
        f"{name}.preference": Tensor((len(preferred), 1), centre=preferred),
    }


def recency(rows: int) -> tuple[float, ...]:
    """Give starting preferences among rows, in favour of the later ones."""
    return tuple(-0.1 * lag for lag in reversed(range(rows)))


def score(w: Weights, name: str, keys: Array) -> Array:
    """Compute v . tanh(keys): [choices, origins] from [choices, size, origins]."""
    return (w[f"{name}.v"] * namespace(keys).tanh(keys)).sum(axis=-2)


def preference(w: Weights, name: str) -> Array:
    """Give each choice's learned preference, without which two series or lags that look alike would tie."""
    return PREFERENCE_GAIN * w[f"{name}.preference"]


def attend(scores: Array, prior: Array) -> Array:
    """Take the softmax over the places that hold a series."""
    return softmax(namespace(scores).where(prior[:, None] >= 0, scores, -1e9))
