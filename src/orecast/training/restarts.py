"""A fit of several starts: when to stop, which starts to keep, and how far to trust them.

Each start holds out its own block of the window. So the starts together learn from every row, and the blocks together
give far more evidence than one validation set would.
"""

from dataclasses import dataclass

import numpy as np

from orecast.evaluation.significance import robust_t
from orecast.training.adam import Examples, Plan, apply, train
from orecast.training.network import Network

# An output that varies less than this over a block has died.
CONSTANT = 1e-6
# Forecasts count for nothing until the square of their t statistic on held-out rows passes this.
DOUBT = 2.0
# Where training may be cut short, as shares of its epochs.
STOPS = (1, 1 / 2, 1 / 4)


@dataclass(frozen=True)
class Task:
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


def train_starts(network: Network, task: Task, plan: Plan, folds: np.ndarray, validation: float, seed: int) -> Trained:
    """One start for each of `folds`, which numbers its block from the latest.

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
    """[starts, size]: each start's block of consecutive origins. Fold 0 has the latest."""
    size = max(int(origins * share), 1)
    ends = origins - size * (folds % (origins // size))
    return ends[:, None] - size + np.arange(size)


def clear_of(blocks: np.ndarray, task: Task) -> np.ndarray:
    """[starts, outputs, origins]: true where an origin's move shares no step with a move of the start's block."""
    rows, ahead = np.arange(task.y.shape[1]), task.ahead[:, None]
    return (rows <= blocks[:, :1, None] - ahead) | (rows >= blocks[:, -1:, None] + ahead)


def trust(forecasts: np.ndarray, moves: np.ndarray, ahead: int) -> float:
    """The slope of held-out moves on their forecasts, shrunk to zero as the evidence for it weakens."""
    t = robust_t(forecasts * moves, ahead) if len(moves) else 0.0
    if t <= np.sqrt(DOUBT):
        return 0.0
    return min(float(forecasts @ moves / (forecasts @ forecasts)) * (1 - DOUBT / t**2), 1.0)


def _judge(
    network: Network, task: Task, blocks: np.ndarray, weights: np.ndarray, loss: np.ndarray, epoch: int
) -> Trained:
    x = np.stack([task.x[:, block[0] : block[-1] + network.window] for block in blocks])
    outputs, y = apply(network, weights, x, task.prior)[0].astype(float), task.y[:, blocks].swapaxes(0, 1)
    alive = np.isfinite(outputs).all(axis=(1, 2)) & (np.ptp(np.nan_to_num(outputs), axis=-1).max(axis=1) > CONSTANT)
    errors = np.where(np.isfinite(y), (outputs - y) ** 2, 0).mean(axis=-1) @ task.shares
    # A block that several starts hold out is evidence only once.
    _, distinct = np.unique(blocks[alive, 0], return_index=True)
    pairs = zip(outputs[alive][distinct].swapaxes(0, 1), y[alive][distinct].swapaxes(0, 1), task.ahead, strict=True)
    trusts = [trust(f[np.isfinite(moves)], moves[np.isfinite(moves)], ahead) for f, moves, ahead in pairs]
    return Trained(weights, alive, errors, np.array(trusts), loss, epoch)
