"""The one Adam loop: every epoch of every start in a single compiled program.

A batch is a stretch of consecutive origins, so that their windows share their rows and a convolution runs over each
row once. The starts see the same batches, and differ in their first weights, dropout masks and held-out rows.

A fit of several starts: when to stop, which starts to keep, and how far to trust them.

Each start holds out its own block of the window. So the starts together learn from every row, and the blocks together
give far more evidence than one validation set would.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from orecast.forecasters.nn.compiler import run
from orecast.forecasters.nn.layers import Network
from orecast.stats.significance import newey_west_t

# Drawing random numbers inside the loop would cost more than the network does.
DROPOUT_MASKS = 32


@dataclass(frozen=True)
class TrainingSettings:
    """The settings of one training run."""

    epochs: int
    batch_size: int
    # The most batches in an epoch, and the most origins in a fit. They fix the compiled shape.
    batches: int
    capacity: int
    learning_rate: float
    weight_decay: float
    dropout: float


class Examples(NamedTuple):
    """The arrays that a network is trained on."""

    # [channels, window - 1 + origins]
    x: np.ndarray
    prior: np.ndarray
    # [outputs, origins]
    y: np.ndarray
    # [starts, outputs, origins]: how much each error counts in each start's loss.
    importance: np.ndarray


class _Draws(NamedTuple):
    """Every random number of a training run, drawn before it."""

    # [starts, weights]
    first: np.ndarray
    # [masks, starts, ...]
    keep: np.ndarray
    # [epochs, batches, 2]: each batch's first origin, and its mask. An epoch uses its first `per_epoch`.
    batches: np.ndarray
    per_epoch: np.ndarray


def train(network: Network, examples: Examples, plan: TrainingSettings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Train every start with Adam. Return the [epochs, starts, weights] path, and the [epochs, starts] mean loss."""
    starts, _, origins = examples.importance.shape
    spare = max(plan.capacity, plan.batch_size) - origins
    x, y, importance = (_padded(array, spare) for array in (examples.x, examples.y, examples.importance))
    padded = Examples(x, examples.prior.astype(np.float32), y, importance)
    rates = np.array([plan.learning_rate, plan.weight_decay], np.float32)
    return run(_fit, (network, plan.batch_size), padded, _draw(network, plan, starts, origins, seed), rates)


def _padded(array: np.ndarray, spare: int) -> np.ndarray:
    """Pad the last axis with zeros to the compiled shape, in single precision."""
    return np.concatenate([array, np.zeros((*array.shape[:-1], spare))], axis=-1, dtype=np.float32)


def _draw(network: Network, plan: TrainingSettings, starts: int, origins: int, seed: int) -> _Draws:
    """Draw the first weights, the dropout masks and the order of the batches."""
    random = np.random.default_rng(seed)
    first = np.stack([network.start(random) for _ in range(starts)])
    chances = random.random((DROPOUT_MASKS, starts, *network.dropout_shape(plan.batch_size)), np.float32)
    keep = (chances >= plan.dropout) / np.float32(1 - plan.dropout)
    count = min(plan.batches, math.ceil(origins / plan.batch_size))
    batches = random.integers(DROPOUT_MASKS, size=(plan.epochs, plan.batches, 2), dtype=np.int32)
    batches[:, :count, 0] = _offsets(random, origins, plan.batch_size, plan.epochs * count).reshape(-1, count)
    return _Draws(first, keep, batches, np.array(count, np.int32))


def _offsets(random: np.random.Generator, origins: int, size: int, total: int) -> np.ndarray:
    """Draw the batches' first origins: passes over all origins, each cut at other places and shuffled."""
    tiles = np.arange(0, origins, size)
    shifts = random.integers(len(tiles) * size - origins + 1, size=(math.ceil(total / len(tiles)), 1))
    return random.permuted(tiles - shifts, axis=1).clip(0, max(origins - size, 0)).ravel()[:total]


def _fit(fixed: tuple[Network, int], examples: Examples, draws: _Draws, rates: Array) -> tuple[Array, Array]:
    """Run all epochs of all starts. This is the one program that is compiled."""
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


# An output that varies less than this over a block has died.
CONSTANT = 1e-6
# Forecasts count for nothing until the square of their t statistic on held-out rows passes this.
DOUBT = 2.0
# Where training may be cut short, as shares of its epochs.
STOPS = (1, 1 / 2, 1 / 4)


@dataclass(frozen=True)
class TrainingSet:
    """A network's inputs and outputs over a training window."""

    # [channels, window - 1 + origins]
    x: np.ndarray
    prior: np.ndarray
    # [outputs, origins], NaN where not yet known.
    y: np.ndarray
    # [outputs]: each one's steps ahead, and its share of the loss.
    ahead: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Trained:
    """The starts after training, and how they did on their held-out blocks."""

    # [starts, weights]
    weights: np.ndarray
    # [starts]: whether each still responds to its inputs, and its error on its block.
    alive: np.ndarray
    errors: np.ndarray
    # [outputs]: the factor, from 0 to 1, that held-out rows support for each forecast of a move.
    trust: np.ndarray
    # [epochs, starts]
    loss: np.ndarray
    epoch: int


def train_starts(
    network: Network, task: TrainingSet, plan: TrainingSettings, folds: np.ndarray, validation: float, seed: int
) -> Trained:
    """Train one start for each of `folds`, which numbers its held-out block, and stop at the best epoch.

    With no validation, every start runs to the last epoch and is judged on its training rows.
    """
    blocks = held_out(task.y.shape[1], folds, validation or 1.0)
    counted = np.isfinite(task.y) & (clear_of(blocks, task) if validation else np.ones((len(folds), 1, 1), bool))
    importance = counted * task.shares[:, None] / np.maximum(counted.mean(axis=-1, keepdims=True), 0.1)
    path, loss = train(network, Examples(task.x, task.prior, np.nan_to_num(task.y), importance), plan, seed)
    # The mean of the later epochs' weights is free of the noise that the last few batches leave.
    epochs = sorted({max(round(share * plan.epochs), 1) for share in STOPS})
    stops = {e: path[e // 2 : e].mean(axis=0) for e in epochs} if validation else {plan.epochs: path[-1]}
    judged = [_judge(network, task, blocks, weights, loss, epoch) for epoch, weights in stops.items()]
    return min(judged, key=lambda trained: np.nan_to_num(trained.errors, nan=np.inf).mean())


def held_out(origins: int, folds: np.ndarray, share: float) -> np.ndarray:
    """Choose each start's block of consecutive origins, as [starts, size]. Fold 0 has the latest."""
    size = max(int(origins * share), 1)
    ends = origins - size * (folds % (origins // size))
    return ends[:, None] - size + np.arange(size)


def clear_of(blocks: np.ndarray, task: TrainingSet) -> np.ndarray:
    """Mark, as [starts, outputs, origins], the moves that share no step with a move of the start's block."""
    rows = np.arange(task.y.shape[1])
    ahead = task.ahead[:, None]
    return (rows <= blocks[:, :1, None] - ahead) | (rows >= blocks[:, -1:, None] + ahead)


def shrinkage_factor(forecasts: np.ndarray, moves: np.ndarray, ahead: int) -> float:
    """Estimate the slope of held-out moves on their forecasts, shrunk to zero as the evidence for it weakens."""
    t = newey_west_t(forecasts * moves, ahead) if len(moves) else 0.0
    if t <= np.sqrt(DOUBT):
        return 0.0
    return min(float(forecasts @ moves / (forecasts @ forecasts)) * (1 - DOUBT / t**2), 1.0)


def _judge(
    network: Network, task: TrainingSet, blocks: np.ndarray, weights: np.ndarray, loss: np.ndarray, epoch: int
) -> Trained:
    """Score each start on its block, find the dead ones, and set how far to shrink each output."""
    x = np.stack([task.x[:, block[0] : block[-1] + network.window] for block in blocks])
    outputs = network.apply(weights, x, task.prior)[0]
    y = task.y[:, blocks].swapaxes(0, 1)
    alive = np.isfinite(outputs).all(axis=(1, 2)) & (np.ptp(np.nan_to_num(outputs), axis=-1).max(axis=1) > CONSTANT)
    errors = np.where(np.isfinite(y), (outputs - y) ** 2, 0).mean(axis=-1) @ task.shares
    # A block that several starts hold out is evidence only once.
    _, distinct = np.unique(blocks[alive, 0], return_index=True)
    pairs = zip(outputs[alive][distinct].swapaxes(0, 1), y[alive][distinct].swapaxes(0, 1), task.ahead, strict=True)
    trusts = [shrinkage_factor(f[np.isfinite(moves)], moves[np.isfinite(moves)], ahead) for f, moves, ahead in pairs]
    return Trained(weights, alive, errors, np.array(trusts), loss, epoch)
