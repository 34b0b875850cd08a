"""Least squares by Levenberg-Marquardt: full batch, in float64.

Each epoch solves `(J'J/N + mu I) d = -J'r/N`. A step that lowers the mean squared error is taken, and mu shrinks.
Otherwise mu grows, and the step is tried again with the same J.

One hidden layer of log-sigmoid units and a linear output: `y = v . logsig(W x + b) + c`.

For d inputs and h units the weights are one vector: [W b] row by row, then v, then c. Inputs are held as
[d + 1, rows], ending in a row of ones, so that every long loop runs over adjacent numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import dposv

from orecast.config.base import Config

# From [p] weights to their [N] residuals, and a way to get the [N, p] Jacobian there. A rejected step never asks for
# it, and an accepted one can reuse the work behind its residuals.
Problem = Callable[[np.ndarray], tuple[np.ndarray, Callable[[], np.ndarray]]]
Stop = Literal["goal", "epochs", "validation", "gradient", "mu"]

# Hundreds of good steps in a row would take mu to 0, from which no factor raises it.
SMALLEST_MU = 1e-20


class Rules(Config):
    """The damping and the five reasons to stop, as published."""

    mu: float = Field(default=1e-3, gt=0)
    mu_decrease: float = Field(default=0.1, gt=0, lt=1)
    mu_increase: float = Field(default=10.0, ge=1.1)
    goal: float = Field(default=1e-3, ge=0)
    epochs: int = Field(default=1000, ge=1)
    validation_failures: int = Field(default=6, ge=1)
    min_gradient: float = Field(default=1e-7, ge=0)
    max_mu: float = Field(default=1e10, gt=0)


@dataclass(frozen=True)
class Solution:
    """The weights that were found, and the record of the search."""

    # Those of epoch `best`: the one with the least validation error, or else the last.
    weights: np.ndarray
    best: int
    stop: Stop
    # [epochs + 1] each, from the start on. `loss` includes the decay; `validation` is NaN if there was none.
    loss: np.ndarray
    validation: np.ndarray
    mu: np.ndarray


@dataclass(frozen=True)
class _Point:
    """Weights, with their residuals and loss."""

    weights: np.ndarray
    residuals: np.ndarray
    jacobian: Callable[[], np.ndarray]
    loss: float


def solve(
    problem: Problem,
    start: np.ndarray,
    rules: Rules,
    validation: Callable[[np.ndarray], float] | None = None,
    decay: float = 0.0,
) -> Solution:
    """Minimise the mean squared residual, plus `decay` times the sum of the squared weights."""
    # A wild trial step may overflow. Its loss is then not lower, which is all that matters.
    with np.errstate(all="ignore"):
        point = _point(problem, np.asarray(start, dtype=float), decay)
        mu = rules.mu
        record: list[tuple[float, float, float]] = []
        best = 0
        kept = point.weights
        stop = None
        while not stop:
            epoch = len(record)
            record.append((point.loss, validation(point.weights) if validation else np.nan, mu))
            if not validation or record[epoch][1] < record[best][1]:
                best = epoch
                kept = point.weights
            stop = _finished(rules, point.loss, epoch, best)
            if not stop:
                point, mu, stop = _step(problem, point, mu, rules, decay)
    return Solution(kept, best, stop, *np.array(record).T)


def _finished(rules: Rules, loss: float, epoch: int, best: int) -> Stop | None:
    """Say which rule ends the search at this epoch, if any."""
    if loss < rules.goal:
        return "goal"
    if epoch - best >= rules.validation_failures:
        return "validation"
    return "epochs" if epoch >= rules.epochs else None


def _point(problem: Problem, weights: np.ndarray, decay: float) -> _Point:
    """Evaluate the problem at these weights."""
    residuals, jacobian = problem(weights)
    return _Point(weights, residuals, jacobian, residuals @ residuals / len(residuals) + decay * (weights @ weights))


def _step(problem: Problem, point: _Point, mu: float, rules: Rules, decay: float) -> tuple[_Point, float, Stop | None]:
    """Take one damped step, raising mu until the loss falls. Return the point, its mu, and any reason to stop."""
    jacobian = point.jacobian()
    count = len(point.residuals)
    slope = point.residuals @ jacobian + count * decay * point.weights
    if 2 * np.sqrt(slope @ slope) / count < rules.min_gradient:
        return point, mu, "gradient"
    curvature = jacobian.T @ jacobian
    while mu <= rules.max_mu:
        damped = curvature.copy()
        damped.ravel()[:: len(damped) + 1] += count * (mu + decay)
        # The matrix is symmetric, and its transpose is in the order that LAPACK can work on in place.
        _, step, singular = dposv(damped.T, slope, lower=True, overwrite_a=True)
        if not singular and (trial := _point(problem, point.weights - step, decay)).loss < point.loss:
            return trial, max(mu * rules.mu_decrease, SMALLEST_MU), None
        mu *= rules.mu_increase
    return point, mu, "mu"


def with_ones(inputs: np.ndarray) -> np.ndarray:
    """Turn [rows, d] inputs into the [d + 1, rows] that the functions here take."""
    return np.ascontiguousarray(np.vstack([inputs.T, np.ones(len(inputs))]))


def nguyen_widrow(inputs: np.ndarray, units: int, random: np.random.Generator) -> np.ndarray:
    """Draw starting weights that spread the units' steep parts over the inputs' range (Nguyen and Widrow, 1990)."""
    low = inputs[:-1].min(axis=1)
    high = inputs[:-1].max(axis=1)
    # Their 0.7 is for tanh, which is twice as steep as the log-sigmoid.
    length = 2 * 0.7 * units ** (1 / len(low))
    directions = random.normal(size=(units, len(low)))
    slopes = length * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    slopes *= 2 / np.where(high > low, high - low, 2)
    biases = random.uniform(-length, length, units) - slopes @ (low + high) / 2
    output = random.uniform(-0.5, 0.5, units)
    return np.concatenate([np.column_stack([slopes, biases]).ravel(), output, [-output.sum() / 2]])


def _layers(weights: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the [h, rows] activations and the [rows] outputs."""
    units = len(weights) // (len(inputs) + 1)
    # NumPy's exp is several times faster than SciPy's expit, or tanh.
    hidden = -weights[: -units - 1].reshape(units, -1) @ inputs
    np.exp(hidden, out=hidden)
    hidden += 1
    np.reciprocal(hidden, out=hidden)
    return hidden, weights[-units - 1 : -1] @ hidden + weights[-1]


def perceptron_outputs(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Compute the network's output for each row."""
    # An exp that overflows gives the right activation, 0.
    with np.errstate(over="ignore"):
        return _layers(weights, inputs)[1]


def least_squares(inputs: np.ndarray, targets: np.ndarray) -> Problem:
    """Pose the problem of fitting `targets`, with the Jacobian that back-propagation gives."""

    def problem(weights: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        hidden, fitted = _layers(weights, inputs)
        return fitted - targets, lambda: _jacobian(weights, inputs, hidden)

    return problem


def _jacobian(weights: np.ndarray, inputs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Compute the derivative of each row's output by each weight."""
    units, rows = hidden.shape
    by_weight = np.empty((len(weights), rows))
    passed_back = weights[-units - 1 : -1, None] * hidden * (1 - hidden)
    np.multiply(passed_back[:, None], inputs, out=by_weight[: -units - 1].reshape(units, -1, rows))
    by_weight[-units - 1 : -1] = hidden
    by_weight[-1] = 1
    return by_weight.T
