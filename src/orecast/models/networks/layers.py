"""Pieces that several networks use. Features come before origins, so that a gate or a lag is a contiguous slice."""

import jax
import jax.numpy as jnp
from jax import Array

from orecast.training.network import Tensor, Weights, glorot_uniform, zeros

# Adam moves every weight at about the same pace. A preference is one number, and has further to go than a weight.
PREFERENCE_GAIN = 4.0


def linear_tensors(name: str, matrix: Tensor) -> dict[str, Tensor]:
    return {name: matrix, f"{name}.bias": zeros(matrix.shape[0])}


def linear(w: Weights, name: str, x: Array) -> Array:
    return w[name] @ x + w[f"{name}.bias"]


def windows(x: Array, length: int) -> Array:
    """[length, ..., origins] from [..., length - 1 + origins]: each origin's rows, the oldest first."""
    origins = x.shape[-1] - length + 1
    return jnp.stack([x[..., row : row + origins] for row in range(length)])


def scorer_tensors(name: str, inputs: int, size: int, preferred: tuple[float, ...]) -> dict[str, Tensor]:
    return {
        **linear_tensors(name, glorot_uniform(size, inputs)),
        f"{name}.v": zeros(size),
        f"{name}.preference": Tensor((len(preferred), 1), centre=preferred),
    }


def recency(rows: int) -> tuple[float, ...]:
    """A first preference among rows, for the later ones."""
    return tuple(-0.1 * lag for lag in reversed(range(rows)))


def score(w: Weights, name: str, keys: Array) -> Array:
    """v . tanh(keys): [choices, origins] from [choices, size, origins]."""
    return jnp.sum(w[f"{name}.v"] * jnp.tanh(keys), axis=-2)


def preference(w: Weights, name: str) -> Array:
    """[choices, 1]. A score of content alone could not tell apart two series, or two lags, that look alike."""
    return PREFERENCE_GAIN * w[f"{name}.preference"]


def attend(scores: Array, prior: Array) -> Array:
    """A softmax over the places that hold a series."""
    return jax.nn.softmax(jnp.where(prior[:, None] >= 0, scores, -1e9), axis=0)
