"""A quoted price in two parts: whether it is cut, held or raised, and then by how much.

    move = P(raise) * size of a raise - P(cut) * size of a cut

Both parts read the pressure on the price, which is ridge's forecast, and how readily the price has moved of late. A
price that seldom holds has no such parts, and gets ridge's forecast.
"""

import numpy as np
from pydantic import Field
from scipy.special import softmax

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import Window, take_sample
from orecast.forecasters.base import Fitted
from orecast.forecasters.ridge import Ridge, linear_moves, regress

# Of cuts, and of raises.
FEWEST_CHANGES = 10


class Sticky(Ridge):
    """A model for quoted prices: the chances of a cut and a raise, times their sizes."""

    # The share of origins on which the price must have held.
    least_held: float = Field(default=0.15, ge=0, le=1)

    def prior_votes(self) -> float:
        """Count as any other model, since much of its forecast is ridge's."""
        return 1.0

    def fit(self, window: Window, seed: int) -> Fitted:
        """Fit ridge, and then the odds and sizes of changes wherever the price often holds."""
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        ahead = spaced_steps(window.steps, self.outputs)
        centre = sample.features.state.mean(axis=0)
        linear = Fitted(self, sample.series[1:], regress(sample, ahead))
        arrays = {**linear.arrays, "centre": centre}
        for step, pressure in zip(ahead, linear_moves(linear, sample.features), strict=True):
            rows = sample.known(step)
            moves = sample.moves[rows, step - 1].round(9)
            weights = sample.weights[rows]
            held = np.average(moves == 0, weights=weights)
            if held > self.least_held and min(np.sum(moves < 0), np.sum(moves > 0)) >= FEWEST_CHANGES:
                x = _regressors(sample.features, pressure, centre)[rows]
                arrays[f"odds_{step}"] = _odds(x, moves, weights / step)
                arrays[f"sizes_{step}"] = np.array([_size(x, sign * moves, weights / step) for sign in (-1, 1)])
        return Fitted(self, linear.drivers, arrays)

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Combine the chances and sizes of a raise and a cut, or else give ridge's forecast."""
        arrays = fitted.arrays
        features = features[first:]
        moves = linear_moves(fitted, features)
        for output, step in enumerate(arrays["ahead"]):
            if f"odds_{step}" in arrays:
                x = _regressors(features, moves[output], arrays["centre"])
                cut, _, rise = softmax(arrays[f"odds_{step}"] @ x.T, axis=0)
                down, up = (arrays[f"sizes_{step}"] @ x.T).clip(0)
                moves[output] = rise * up - cut * down
        return every_step(moves, arrays["ahead"])


def _regressors(features: Features, pressure: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Build the regressors of the odds and sizes from ridge's forecast and the price's recent activity."""
    state = features.state - centre
    own = features.signals[:, 0, :2]
    return np.column_stack([np.ones(len(features)), pressure, np.abs(pressure), state, state * pressure[:, None], own])


def _odds(x: np.ndarray, moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit a multinomial logit of cut, hold and raise, and return its [3, features] coefficients."""
    from sklearn.linear_model import LogisticRegression

    logit = LogisticRegression(solver="newton-cholesky").fit(x[:, 1:], np.sign(moves), weights)
    return np.column_stack([logit.intercept_, logit.coef_])


def _size(x: np.ndarray, moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit a ridge regression of the positive moves, with a free intercept."""
    weighted = x.T * weights * (moves > 0)
    return np.linalg.solve(weighted @ x + np.diag(np.r_[1e-9, np.full(x.shape[1] - 1, 3.0)]), weighted @ moves)
