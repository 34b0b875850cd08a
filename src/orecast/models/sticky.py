"""A quoted price in two parts: whether it is cut, held or raised, and then by how much.

    move = P(raise) * size of a raise - P(cut) * size of a cut

Both parts read the pressure on the price, which is ridge's forecast, and how readily the price has moved of late. A
price that seldom holds has no such parts, and gets ridge's forecast.
"""

import numpy as np
from pydantic import Field
from scipy.special import softmax

from orecast.features.inputs import Inputs
from orecast.features.sample import take_sample
from orecast.features.sequences import every_step, spaced_steps
from orecast.features.window import Window
from orecast.models.base import Fitted
from orecast.models.ridge import Ridge, linear_moves, regress

# Of cuts, and of raises.
FEWEST_CHANGES = 10


class Sticky(Ridge):
    # The share of origins on which the price must have held.
    least_held: float = Field(default=0.15, ge=0, le=1)

    def prior_votes(self, step: int) -> float:
        """Count as any other model, since much of its forecast is ridge's."""
        return 1.0

    def fit(self, window: Window, seed: int) -> Fitted:
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        ahead, centre = spaced_steps(window.steps, self.outputs), sample.inputs.state.mean(axis=0)
        linear = Fitted(self, sample.series[1:], regress(sample, ahead))
        arrays = {**linear.arrays, "centre": centre}
        for step, pressure in zip(ahead, linear_moves(linear, sample.inputs), strict=True):
            rows = sample.known(step)
            moves, weights = sample.moves[rows, step - 1].round(9), sample.weights[rows]
            held = np.average(moves == 0, weights=weights)
            if held > self.least_held and min(np.sum(moves < 0), np.sum(moves > 0)) >= FEWEST_CHANGES:
                x = _features(sample.inputs, pressure, centre)[rows]
                arrays[f"odds_{step}"] = _odds(x, moves, weights / step)
                arrays[f"sizes_{step}"] = np.array([_size(x, sign * moves, weights / step) for sign in (-1, 1)])
        return Fitted(self, linear.drivers, arrays)

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        arrays, inputs = fitted.arrays, inputs[first:]
        moves = linear_moves(fitted, inputs)
        for output, step in enumerate(arrays["ahead"]):
            if f"odds_{step}" in arrays:
                x = _features(inputs, moves[output], arrays["centre"])
                cut, _, rise = softmax(arrays[f"odds_{step}"] @ x.T, axis=0)
                down, up = (arrays[f"sizes_{step}"] @ x.T).clip(0)
                moves[output] = rise * up - cut * down
        return every_step(moves, arrays["ahead"])


def _features(inputs: Inputs, pressure: np.ndarray, centre: np.ndarray) -> np.ndarray:
    state = inputs.state - centre
    own = inputs.signals[:, 0, :2]
    return np.column_stack([np.ones(len(inputs)), pressure, np.abs(pressure), state, state * pressure[:, None], own])


def _odds(x: np.ndarray, moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[3, features]: a multinomial logit of cut, hold and raise."""
    from sklearn.linear_model import LogisticRegression

    logit = LogisticRegression(solver="newton-cholesky").fit(x[:, 1:], np.sign(moves), weights)
    return np.column_stack([logit.intercept_, logit.coef_])


def _size(x: np.ndarray, moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A ridge regression of the positive moves, with a free intercept."""
    weighted = x.T * weights * (moves > 0)
    return np.linalg.solve(weighted @ x + np.diag(np.r_[1e-9, np.full(x.shape[1] - 1, 3.0)]), weighted @ moves)
