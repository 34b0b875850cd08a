"""What the Adam loop asks of a network. Its weights are one flat vector, so that an update is a single operation."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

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
        size = math.prod(self.shape)
        noise = random.uniform(-math.sqrt(3), math.sqrt(3), size) if self.uniform else random.standard_normal(size)
        return np.asarray(self.centre) + self.spread * noise


def he_normal(outputs: int, inputs: int) -> Tensor:
    return Tensor((outputs, inputs), math.sqrt(2 / inputs))


def glorot_uniform(outputs: int, inputs: int) -> Tensor:
    return Tensor((outputs, inputs), math.sqrt(2 / (inputs + outputs)), uniform=True)


def zeros(outputs: int) -> Tensor:
    return Tensor((outputs, 1))


class Network(ABC):
    """A frozen dataclass of sizes: equal networks share one compilation. Time is the last axis of every array."""

    @property
    @abstractmethod
    def window(self) -> int:
        """The rows that one forecast reads, its origin included."""

    @abstractmethod
    def tensors(self) -> dict[str, Tensor]: ...

    @abstractmethod
    def dropout_shape(self, origins: int) -> tuple[int, ...]: ...

    @abstractmethod
    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """[outputs, origins] from x [channels, window - 1 + origins], a stretch of consecutive rows.

        `prior` holds each input series' closeness to the target, from 0 to 1, and -1 for an empty place. `keep` is
        the dropout mask.
        """

    def start(self, random: np.random.Generator) -> np.ndarray:
        return np.concatenate([tensor.draw(random) for tensor in self.tensors().values()], dtype=np.float32)

    def unpack(self, flat: Array) -> Weights:
        tensors = self.tensors()
        parts = jnp.split(flat, np.cumsum([math.prod(tensor.shape) for tensor in tensors.values()])[:-1])
        return {name: part.reshape(tensor.shape) for (name, tensor), part in zip(tensors.items(), parts, strict=True)}
