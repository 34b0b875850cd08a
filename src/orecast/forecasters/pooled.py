"""Hierarchical ridge regression over all of a study's targets, on features that mean the same for every price.

    a target's coefficients = the shipped prior + the study's deviation + the target's own deviation

The study's deviation is a ridge regression of what the prior leaves, over all targets. A target's own is a stiffer
one of what that leaves. With no rows at all the forecast is the prior's, so a price needs no history to start from.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import prod
from typing import ClassVar

import numpy as np
from pydantic import Field

from orecast.features.composites import FAST_MOMENTUM
from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import LARGEST_MOVE, MOST_ROWS, SETTLING_ROWS, Window
from orecast.forecasters.base import Fitted, JointModel
from orecast.io.frequencies import SPECS, Frequency
from orecast.stats.online_regression import ewma, safe_divide, zero_unless_finite

# One price's time of year says nothing of another's, so the prior leaves them at 0.
HARMONICS = 4
# The last columns of the design, after the harmonics: the liquid markets' bars and the target's. The prior has none.
BAR_COLUMNS = 7

# These were tuned on steel quotes of 2016 to 2021, US gasoline, and monthly prices outside the scored ones.
# Targets share their shocks, so m of them hold the evidence of m ** (1 - this) separate ones.
REDUNDANCY = 0.7
# Errors are judged in money, so a row counts by this power of its volatility against the usual, up to a limit.
VOLATILITY_POWER = 1.5
HEAVIEST_ROW = 5.0
CONSTANT_SCALE = 0.5
# The markets' bars have no prior, so their coefficients are shrunk less than the others.
BAR_SCALE = 3.0
# The fewest origins in which a row's weight halves, whatever `half_life_years` says.
SHORTEST_HALF_LIFE = 300
# Explanations name at most this many drivers. The small share of the others goes to the target's own.
MOST_NAMED_DRIVERS = 20


class Pooled(JointModel):
    """The default model: one regression for all prices, adjusted to the study and then to each target."""

    has_prior: ClassVar[bool] = True
    lookback: ClassVar[int] = 0

    # How many separate outcomes it takes to move a coefficient halfway from the prior's, and from the study's.
    study_penalty: float = Field(default=600.0, gt=0)
    target_penalty: float = Field(default=2000.0, gt=0)
    # The age at which a row counts half.
    half_life_years: float = Field(default=12.0, gt=0)
    # Steps ahead with a regression of their own. Those between them are interpolated.
    outputs: int = Field(default=6, ge=2, le=1000)

    def prior_votes(self) -> float:
        """Count for three times as much as ridge, since it has learned from many prices."""
        return 9.0

    def fit_jointly(self, windows: Sequence[Window], seed: int) -> list[Fitted]:
        """Fit one set of coefficients for each window. All have the same frequency and number of steps."""
        first = windows[0]
        ahead = spaced_steps(first.steps, self.outputs)
        prior = prior_coefficients(first.features.step, ahead)
        half_life = max(self.half_life_years * first.features.per_year, SHORTEST_HALF_LIFE)
        equations = [normal_equations(window, ahead, prior, half_life) for window in windows]
        redundancy = max(sum(len(window.features) > 0 for window in windows), 1) ** REDUNDANCY
        shared = solve_ridge(
            sum(each.xtx for each in equations) / redundancy,
            sum(each.xty for each in equations) / redundancy,
            self.study_penalty * ahead,
        )
        fits = []
        for window, each in zip(windows, equations, strict=True):
            own = solve_ridge(each.xtx, each.xty - each.xtx @ shared, self.target_penalty * ahead)
            fits.append(Fitted(self, _named_drivers(window), {"coefficients": prior + shared + own, "ahead": ahead}))
        return fits

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Forecast the scaled moves from row `first` on, as [origins, steps]."""
        moves = design_matrix(features[first:]) @ fitted.arrays["coefficients"]
        return every_step(moves.T, fitted.arrays["ahead"])


@dataclass(frozen=True)
class NormalEquations:
    """X'WX as [features, features], and X'Wy as [features, outputs]."""

    xtx: np.ndarray
    xty: np.ndarray


def design_matrix(features: Features) -> np.ndarray:
    """Build the [n, features] design, whose width depends only on the frequency, in the signals' single precision."""
    weights = features.composite_weights.astype(np.float32)
    paths = np.concatenate([features.signals[:, :1], weights @ features.signals], axis=1)
    momentum = paths[..., FAST_MOMENTUM]
    constant = np.full((len(features), 1), CONSTANT_SCALE)
    # The signed square lets a large move pass through more fully than a small one.
    parts = [paths, weights @ features.gaps, momentum * np.abs(momentum) / 2, constant]
    signals = np.hstack([part.reshape(len(features), prod(part.shape[1:])) for part in parts], dtype=np.float32)
    traits = np.hstack([np.ones((len(features), 1)), features.traits], dtype=np.float32)
    products = np.einsum("nt,ns->nts", traits, signals).reshape(len(features), traits.shape[1] * signals.shape[1])
    # The target's own next open is left out: it is a later price of the very thing that is forecast.
    bars = [BAR_SCALE * (weights[:, :1] @ features.bars)[:, 0], features.bars[:, 0, :-1]]
    return np.hstack([products, features.seasonal_moves, features.calendar[:, :HARMONICS], *bars], dtype=np.float32)


def normal_equations(window: Window, ahead: np.ndarray, prior: np.ndarray | None, half_life: float) -> NormalEquations:
    """Sum the weighted regression of what `prior` leaves of the window's moves.

    A move that is not yet known counts as one that the prior foresaw, so that all outputs share one X'WX.

    Args:
        window: The rows to learn from. It may be empty.
        ahead: The step of each output.
        prior: [features, outputs] coefficients, or None for zeros.
        half_life: The age, in origins, at which a row counts half.
    """
    rows = slice(max(SETTLING_ROWS, len(window.features) - MOST_ROWS), None)
    volatility = window.features.scale / window.features.size
    weights = (safe_divide(volatility, ewma(volatility, 1000))[rows] ** VOLATILITY_POWER).clip(max=HEAVIEST_ROW)
    roots = np.sqrt(weights * 0.5 ** (np.arange(len(weights))[::-1] / half_life))[:, None]
    x = design_matrix(window.features[rows])
    x *= roots.astype(np.float32)
    y = window.moves[rows, ahead - 1].clip(-LARGEST_MOVE, LARGEST_MOVE) * roots
    residuals = y if prior is None else y - x @ prior.astype(np.float32)
    return NormalEquations(x.T @ x, x.T @ zero_unless_finite(residuals).astype(np.float32))


def solve_ridge(xtx: np.ndarray, xty: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Solve for [features, outputs] coefficients, each output with its own penalty.

    Callers make the penalty grow with the step, since moves over h origins overlap and hold 1 / h of the evidence.
    Such penalties leave the equations well conditioned, so conjugate gradients need few steps for all outputs at once.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    shares = (1 / penalties).astype(xtx.dtype)

    def left_side(flat: np.ndarray) -> np.ndarray:
        return (xtx @ flat.reshape(xty.shape) * shares).ravel() + flat

    equations = LinearOperator((xty.size, xty.size), left_side, dtype=xtx.dtype)
    solution, _ = cg(equations, (xty.astype(xtx.dtype) * shares).ravel(), rtol=10 * np.finfo(xtx.dtype).eps)
    return solution.reshape(xty.shape)


def prior_coefficients(step: Frequency, ahead: np.ndarray) -> np.ndarray:
    """Interpolate the shipped prior at the steps in `ahead`. Past its last step, no further move is expected."""
    steps, coefficients = _shipped_prior(_prior_frequency(step))
    shares = np.array([np.interp(ahead, steps, one) for one in np.eye(len(steps))])
    return coefficients.T @ shares * np.sqrt(np.minimum(steps[-1] / ahead, 1))


def _prior_frequency(step: Frequency) -> Frequency:
    """Pick the nearest of the three frequencies that have a prior."""
    if step == "daily":
        return step
    return "monthly" if SPECS[step].months else "weekly"


@cache
def _shipped_prior(step: Frequency) -> tuple[np.ndarray, np.ndarray]:
    """Read the prior's steps, and its [steps, features] coefficients."""
    prior = json.loads(files("orecast.forecasters").joinpath("prior.json").read_text(encoding="utf-8"))[step]
    return np.array(prior["steps"]), np.pad(prior["coefficients"], ((0, 0), (0, BAR_COLUMNS)))


def _named_drivers(window: Window) -> tuple[int, ...]:
    """List the usable drivers, the heaviest in the composites first."""
    weights = np.abs(window.features.composite_weights[-1:]).sum(axis=(0, 1))
    numeric = [driver for driver in window.usable if not window.features.columns[driver].categorical]
    return tuple(sorted(numeric, key=lambda driver: -weights[driver])[:MOST_NAMED_DRIVERS])
