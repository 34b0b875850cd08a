"""One hidden layer of log-sigmoid units and a linear output: `y = v . logsig(W x + b) + c`.

For d inputs and h units the weights are one vector: [W b] row by row, then v, then c. Inputs are held as
[d + 1, rows], ending in a row of ones, so that every long loop runs over adjacent numbers.
"""

from collections.abc import Callable

import numpy as np

from orecast.training.levenberg_marquardt import Problem


def with_ones(inputs: np.ndarray) -> np.ndarray:
    """[rows, d] inputs, as the [d + 1, rows] that the functions here take."""
    return np.ascontiguousarray(np.vstack([inputs.T, np.ones(len(inputs))]))


def nguyen_widrow(inputs: np.ndarray, units: int, random: np.random.Generator) -> np.ndarray:
    """Starting weights that spread the units' steep parts over the inputs' range (Nguyen and Widrow, 1990)."""
    low, high = inputs[:-1].min(axis=1), inputs[:-1].max(axis=1)
    # Their 0.7 is for tanh, which is twice as steep as the log-sigmoid.
    length = 2 * 0.7 * units ** (1 / len(low))
    directions = random.normal(size=(units, len(low)))
    slopes = length * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    slopes *= 2 / np.where(high > low, high - low, 2)
    biases = random.uniform(-length, length, units) - slopes @ (low + high) / 2
    output = random.uniform(-0.5, 0.5, units)
    return np.concatenate([np.column_stack([slopes, biases]).ravel(), output, [-output.sum() / 2]])


def _layers(weights: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The [h, rows] activations and the [rows] outputs."""
    units = len(weights) // (len(inputs) + 1)
    # NumPy's exp is several times faster than SciPy's expit, or tanh.
    hidden = -weights[: -units - 1].reshape(units, -1) @ inputs
    np.exp(hidden, out=hidden)
    hidden += 1
    np.reciprocal(hidden, out=hidden)
    return hidden, weights[-units - 1 : -1] @ hidden + weights[-1]


def outputs(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    # An exp that overflows gives the right activation, 0.
    with np.errstate(over="ignore"):
        return _layers(weights, inputs)[1]


def least_squares(inputs: np.ndarray, targets: np.ndarray) -> Problem:
    """The problem of fitting `targets`, with the Jacobian that back-propagation gives."""

    def problem(weights: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        hidden, fitted = _layers(weights, inputs)
        return fitted - targets, lambda: _jacobian(weights, inputs, hidden)

    return problem


def _jacobian(weights: np.ndarray, inputs: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    units, rows = hidden.shape
    by_weight = np.empty((len(weights), rows))
    passed_back = weights[-units - 1 : -1, None] * hidden * (1 - hidden)
    np.multiply(passed_back[:, None], inputs, out=by_weight[: -units - 1].reshape(units, -1, rows))
    by_weight[-units - 1 : -1] = hidden
    by_weight[-1] = 1
    return by_weight.T
