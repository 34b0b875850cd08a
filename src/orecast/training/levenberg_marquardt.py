"""Least squares by Levenberg-Marquardt: full batch, in float64.

Each epoch solves `(J'J/N + mu I) d = -J'r/N`. A step that lowers the mean squared error is taken, and mu shrinks.
Otherwise mu grows, and the step is tried again with the same J.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import dposv

from orecast.study.keys import Keys

# From [p] weights to their [N] residuals, and a way to get the [N, p] Jacobian there. A rejected step never asks for
# it, and an accepted one can reuse the work behind its residuals.
Problem = Callable[[np.ndarray], tuple[np.ndarray, Callable[[], np.ndarray]]]
Stop = Literal["goal", "epochs", "validation", "gradient", "mu"]

# Hundreds of good steps in a row would take mu to 0, from which no factor raises it.
SMALLEST_MU = 1e-20


class Rules(Keys):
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
        point, mu = _point(problem, np.asarray(start, dtype=float), decay), rules.mu
        record: list[tuple[float, float, float]] = []
        best, kept, stop = 0, point.weights, None
        while not stop:
            epoch = len(record)
            record.append((point.loss, validation(point.weights) if validation else np.nan, mu))
            if not validation or record[epoch][1] < record[best][1]:
                best, kept = epoch, point.weights
            stop = _finished(rules, point.loss, epoch, best)
            if not stop:
                point, mu, stop = _step(problem, point, mu, rules, decay)
    return Solution(kept, best, stop, *np.array(record).T)


def _finished(rules: Rules, loss: float, epoch: int, best: int) -> Stop | None:
    if loss < rules.goal:
        return "goal"
    if epoch - best >= rules.validation_failures:
        return "validation"
    return "epochs" if epoch >= rules.epochs else None


def _point(problem: Problem, weights: np.ndarray, decay: float) -> _Point:
    residuals, jacobian = problem(weights)
    return _Point(weights, residuals, jacobian, residuals @ residuals / len(residuals) + decay * (weights @ weights))


def _step(problem: Problem, point: _Point, mu: float, rules: Rules, decay: float) -> tuple[_Point, float, Stop | None]:
    """The next point and its mu, or the reason why there is none. Both sides of the equation are multiplied by N."""
    jacobian, count = point.jacobian(), len(point.residuals)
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
