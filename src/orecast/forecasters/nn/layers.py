"""What the Adam loop asks of a network, and the layers that several networks share.

The weights are one flat vector, so that an update is a single operation. Features come before origins, so that a gate
or a lag is a contiguous slice.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Weights = dict[str, Array]
# By level, such as "time": [choices, moments, origins], adding up to 1 over the choices.
Attention = dict[str, Array]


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
        """Split a flat vector into the named weights."""
        tensors = self.tensors()
        parts = jnp.split(flat, np.cumsum([math.prod(tensor.shape) for tensor in tensors.values()])[:-1])
        return {name: part.reshape(tensor.shape) for (name, tensor), part in zip(tensors.items(), parts, strict=True)}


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
    return jnp.stack([x[..., row : row + origins] for row in range(length)])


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
    return jnp.sum(w[f"{name}.v"] * jnp.tanh(keys), axis=-2)


def preference(w: Weights, name: str) -> Array:
    """Give each choice's learned preference, without which two series or lags that look alike would tie."""
    return PREFERENCE_GAIN * w[f"{name}.preference"]


def attend(scores: Array, prior: Array) -> Array:
    """Take the softmax over the places that hold a series."""
    return jax.nn.softmax(jnp.where(prior[:, None] >= 0, scores, -1e9), axis=0)
