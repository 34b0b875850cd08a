"""The one Adam loop: every epoch of every start in a single compiled program.

A batch is a stretch of consecutive origins, so that their windows share their rows and a convolution runs over each
row once. The starts see the same batches, and differ in their first weights, dropout masks and held-out rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from orecast.training.compiler import run
from orecast.training.network import Attention, Network

# Drawing random numbers inside the loop would cost more than the network does.
DROPOUT_MASKS = 32
# Origins forecast by one call of the compiled program.
CHUNK = 128


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    # The most batches in an epoch, and the most origins in a fit. They fix the compiled shape.
    batches: int
    capacity: int
    learning_rate: float
    weight_decay: float
    dropout: float


class Examples(NamedTuple):
    # [channels, window - 1 + origins]
    x: np.ndarray
    prior: np.ndarray
    # [outputs, origins]
    y: np.ndarray
    # [starts, outputs, origins]: how much each error counts in each start's loss.
    importance: np.ndarray


class _Draws(NamedTuple):
    # [starts, weights]
    first: np.ndarray
    # [masks, starts, ...]
    keep: np.ndarray
    # [epochs, batches, 2]: each batch's first origin, and its mask. An epoch uses its first `per_epoch`.
    batches: np.ndarray
    per_epoch: np.ndarray


def train(network: Network, examples: Examples, plan: Plan, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights after each epoch, [epochs, starts, weights], and the mean loss during it, [epochs, starts]."""
    starts, _, origins = examples.importance.shape
    spare = max(plan.capacity, plan.batch_size) - origins
    x, y, importance = (_padded(array, spare) for array in (examples.x, examples.y, examples.importance))
    padded = Examples(x, examples.prior.astype(np.float32), y, importance)
    rates = np.array([plan.learning_rate, plan.weight_decay], np.float32)
    return run(_fit, (network, plan.batch_size), padded, _draw(network, plan, starts, origins, seed), rates)


def apply(network: Network, weights: np.ndarray, x: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, dict]:
    """Each start's outputs and attention, [starts, ..., origins], on its own x: [starts, channels, rows]."""
    origins, length = x.shape[-1] - network.window + 1, CHUNK + network.window - 1
    chunks = []
    for first in range(0, origins, CHUNK):
        part = x[..., first : first + length]
        chunks.append(run(_apply, network, weights, _padded(part, length - part.shape[-1]), prior.astype(np.float32)))
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1)[..., :origins], *chunks)


def _padded(array: np.ndarray, spare: int) -> np.ndarray:
    return np.concatenate([array, np.zeros((*array.shape[:-1], spare))], axis=-1, dtype=np.float32)


def _draw(network: Network, plan: Plan, starts: int, origins: int, seed: int) -> _Draws:
    random = np.random.default_rng(seed)
    first = np.stack([network.start(random) for _ in range(starts)])
    chances = random.random((DROPOUT_MASKS, starts, *network.dropout_shape(plan.batch_size)), np.float32)
    keep = (chances >= plan.dropout) / np.float32(1 - plan.dropout)
    count = min(plan.batches, math.ceil(origins / plan.batch_size))
    batches = random.integers(DROPOUT_MASKS, size=(plan.epochs, plan.batches, 2), dtype=np.int32)
    batches[:, :count, 0] = _offsets(random, origins, plan.batch_size, plan.epochs * count).reshape(-1, count)
    return _Draws(first, keep, batches, np.array(count, np.int32))


def _offsets(random: np.random.Generator, origins: int, size: int, total: int) -> np.ndarray:
    """Passes over all origins, each cut into batches at other places and taken in another order."""
    tiles = np.arange(0, origins, size)
    shifts = random.integers(len(tiles) * size - origins + 1, size=(math.ceil(total / len(tiles)), 1))
    return random.permuted(tiles - shifts, axis=1).clip(0, max(origins - size, 0)).ravel()[:total]


def _fit(fixed: tuple[Network, int], examples: Examples, draws: _Draws, rates: Array) -> tuple[Array, Array]:
    network, size = fixed
    adam = optax.adamw(rates[0], weight_decay=rates[1])

    def loss(flat: Array, keep: Array, importance: Array, x: Array, y: Array) -> Array:
        outputs, _ = network(network.unpack(flat), x, jnp.asarray(examples.prior), keep)
        return jnp.sum(importance * (outputs - y) ** 2) / size

    def update(state: tuple, first: Array, mask: Array) -> tuple:
        weights, moments, total = state
        x = lax.dynamic_slice_in_dim(examples.x, first, size + network.window - 1, -1)
        y, importance = (lax.dynamic_slice_in_dim(a, first, size, -1) for a in (examples.y, examples.importance))
        each_start = jax.vmap(jax.value_and_grad(loss), (0, 0, 0, None, None))
        losses, gradients = each_start(weights, draws.keep[mask], importance, x, y)
        change, moments = adam.update(gradients, moments, weights)
        return weights + change, moments, total + losses

    def epoch(state: tuple, batches: np.ndarray) -> tuple[tuple, tuple[Array, Array]]:
        begun = (*state, jnp.zeros(len(draws.first), np.float32))
        weights, moments, total = lax.fori_loop(0, draws.per_epoch, lambda i, now: update(now, *batches[i]), begun)
        return (weights, moments), (weights, total / draws.per_epoch)

    return lax.scan(epoch, (draws.first, adam.init(draws.first)), draws.batches)[1]


def _apply(network: Network, weights: Array, x: Array, prior: Array) -> tuple[Array, Attention]:
    keep = jnp.ones(network.dropout_shape(CHUNK), np.float32)
    return jax.vmap(lambda flat, own: network(network.unpack(flat), own, prior, keep))(weights, x)
