"""How much of some drivers' moves the target follows, and how soon: a distributed-lag regression.

The target's move over one step is regressed on the drivers' moves in that step and those before it. The response is
linear, so it is in proportion to the move at any size. The lags' coefficients have the diagonal/correlated prior of
Chen, Ohlsson and Ljung (2012), whose decay, smoothness and size are chosen by marginal likelihood. So is whether the
target follows the drivers in money or in percent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.messages import InputError
from orecast.stats.online_regression import safe_divide
from orecast.stats.significance import enough
from orecast.stats.windows import delay_matrix

HALF_LIFE_YEARS = 4
# Lags reach back a year, or this many steps if that is less. With many drivers they are cut to keep the fit quick.
MOST_LAGS = 60
FEWEST_LAGS = 6
MOST_COEFFICIENTS = 240
# Moves that each driver must have made.
FEWEST_MOVES = 12
# The priors tried: the lags over which a coefficient's variance halves, and the correlation of neighbouring lags.
DECAYS = (0.25, 0.7, 1.5, 3, 6, 12)
CORRELATIONS = (0.0, 0.9, 0.998)
PENALTIES = np.geomspace(1e-3, 1e5, 33)[:, None]
BACKTEST_REFITS = 8


@dataclass(frozen=True)
class LagFit:
    """The response of the target's one-step move to k drivers' moves, by lag."""

    # [k, lags], and their posterior covariance, [k * lags, k * lags].
    coefficients: np.ndarray
    covariance: np.ndarray
    # [n, k]: what turns a driver's move at each origin into its regressor.
    conversion: np.ndarray

    def respond(self, moves: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Compute the target's [r, steps] moves for the drivers' [r, steps, k] moves after these r origins."""
        steps = moves.shape[1]
        kernels = np.pad(self.coefficients, [(0, 0), (0, steps)])[:, :steps]
        converted = moves * self.conversion[rows, None]
        return np.sum([converted[..., d] @ delay_matrix(kernel) for d, kernel in enumerate(kernels)], axis=0)

    def standard_error(self, moves: np.ndarray) -> np.ndarray:
        """Compute the [steps] standard error of the total response to [steps, k] moves after the latest origin."""
        design = _lagged(moves * self.conversion[-1], self.coefficients.shape[1]).cumsum(axis=0)
        return np.sqrt(np.sum(design @ self.covariance * design, axis=1).clip(0))


class PassThrough:
    """The pass-through of some drivers to the target. Every move is in its series' latest unit."""

    def __init__(self, evaluation: Evaluation, names: Sequence[str]) -> None:
        self.evaluation = evaluation
        panel = evaluation.timeline.panel
        drivers = [panel.names.index(name) for name in names]
        level = panel.level * panel.factor[-1]
        moves = np.diff(level, axis=0, prepend=np.nan)
        self._driver_moves = moves[:, drivers]
        # Where the target is an average, the last step ends at the period's mean and the others at its last value.
        to_outcome = panel.outcome * panel.factor[-1, 0] - np.r_[np.nan, level[:-1, 0]]
        averaged = panel.step != panel.columns[0].frequency
        self._target_moves = [moves[:, 0], to_outcome] if averaged else [moves[:, 0]]
        self._prices = panel.restated[:, [0, *drivers]]
        per_year = evaluation.dataset.features.per_year
        self._lags = max(FEWEST_LAGS, min(MOST_LAGS, per_year, MOST_COEFFICIENTS // len(drivers)))
        if few := [
            name for name, count in zip(names, self._moves_made(len(level)), strict=True) if count < FEWEST_MOVES
        ]:
            raise InputError("what_if.too_few_moves", names=few)
        self._latest = self._fit(len(level))

    def response(self, paths: np.ndarray) -> np.ndarray:
        """Compute the target's [steps] change, for the drivers' [steps, k] changes since the latest origin."""
        return _total(self._latest, np.diff(paths, axis=0, prepend=0)[None], np.array([-1]))[0]

    def standard_error(self, paths: np.ndarray) -> np.ndarray:
        """Compute the [steps] standard error of `response`."""
        return self._latest[0].standard_error(np.diff(paths, axis=0, prepend=0))

    def backtest(self) -> pd.DataFrame:
        """Score the backtest's forecasts with and without the drivers' real paths, each fit using earlier rows only.

        Returns, for every `horizon` with enough outcomes: their `count`, the root mean squared `error` of the forecast,
        the `error_given` the paths, and the share of the error that they `removed`.
        """
        distribution = self.evaluation.ensemble
        factor = self.evaluation.timeline.panel.factor[:, 0]
        steps = self.evaluation.dataset.steps
        scored = np.array(self.evaluation.schedule.scored, int)
        padded = np.pad(self._driver_moves, [(0, steps), (0, 0)], constant_values=np.nan)
        responses = np.full((len(scored), steps), np.nan)
        for block in np.array_split(np.arange(len(scored)), BACKTEST_REFITS):
            rows = scored[block]
            if len(rows) and self._moves_made(rows[0] + 1).min() >= FEWEST_MOVES:
                came = padded[rows[:, None] + np.arange(1, steps + 1)]
                responses[block] = _total(self._fit(rows[0] + 1), np.nan_to_num(came), rows)
        errors = (distribution.actual - distribution.forecast)[scored - distribution.first]
        errors = errors * (factor[-1] / factor[scored, None]) + 0 * responses
        plain = pd.DataFrame(errors**2)
        given = pd.DataFrame((errors - responses) ** 2)
        scores = {"count": plain.count(), "error": plain.mean() ** 0.5, "error_given": given.mean() ** 0.5}
        table = pd.DataFrame({"horizon": np.arange(1, steps + 1), **scores})
        table = table.assign(removed=1 - table["error_given"] / table["error"])
        judged = [enough(count, step) for count, step in zip(table["count"], table["horizon"], strict=True)]
        return table[np.array(judged) & (table["error"] > 0)].reset_index(drop=True)

    def _moves_made(self, stop: int) -> np.ndarray:
        """Count each driver's moves in the first `stop` rows."""
        return np.count_nonzero(np.nan_to_num(self._driver_moves[:stop]), axis=0)

    def _fit(self, stop: int) -> list[LagFit]:
        """Fit each kind of the target's moves on the first `stop` rows."""
        features = self.evaluation.dataset.features
        volatility = np.r_[np.nan, features.scale[: stop - 1]]
        # Rows are weighed by 1 / volatility, not its square: scenarios are about wild spells. Calm ones gain nothing.
        volatility = np.fmax(volatility, np.nanmedian(volatility))
        age = 0.5 ** (np.arange(stop)[::-1] / (HALF_LIFE_YEARS * features.per_year))
        conversions = [np.ones_like(self._driver_moves)]
        if not (self._prices[:stop] <= 0).any():
            conversions.append(safe_divide(self._prices[:, :1], self._prices[:, 1:]).clip(0))
        fits = []
        for moves in self._target_moves:
            weights = age * (np.isfinite(moves[:stop]) & np.isfinite(self._driver_moves[:stop]).all(axis=1))
            candidates = [self._regress(moves[:stop], each, weights, volatility) for each in conversions]
            fits.append(max(candidates, key=lambda candidate: candidate[0])[1])
        return fits

    def _regress(
        self, moves: np.ndarray, conversion: np.ndarray, weights: np.ndarray, volatility: np.ndarray
    ) -> tuple[float, LagFit]:
        """Regress the target's moves on the drivers' lagged ones, and give the log marginal likelihood with the fit."""
        # A move is converted at the prices from which it started.
        drivers = np.nan_to_num(self._driver_moves[: len(moves)] * np.roll(conversion, 1, axis=0)[: len(moves)])
        root = np.sqrt(weights / volatility)
        x = _lagged(drivers, self._lags) * root[:, None]
        y = np.nan_to_num(moves) * root
        sizes = safe_divide(np.sqrt(y @ y), np.linalg.norm(x[:, :: self._lags], axis=0))
        evidence, mean, covariance = _empirical_bayes(x, y, weights.sum(), sizes)
        return evidence, LagFit(mean.reshape(len(sizes), -1), covariance, conversion)


def _total(fits: Sequence[LagFit], moves: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Add up the [r, steps] response of what is forecast: whole steps, and then the last one up to its outcome."""
    whole = fits[0].respond(moves, rows)
    return whole.cumsum(axis=1) - whole + fits[-1].respond(moves, rows)


def _lagged(moves: np.ndarray, lags: int) -> np.ndarray:
    """Lay [n, k] moves out as [n, k * lags]: each driver's move in that row, in the row before, and so on."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(moves, [(lags - 1, 0), (0, 0)]), lags, axis=0)
    return windows[..., ::-1].reshape(len(moves), -1)


def _empirical_bayes(
    x: np.ndarray, y: np.ndarray, count: float, sizes: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Choose the prior with the highest marginal likelihood, and give that with the posterior mean and covariance.

    `count` is the rows' total weight, and `sizes` the coefficient at which each driver would explain all of `y`.
    """
    xtx = x.T @ x
    xty = x.T @ y
    lags = np.arange(x.shape[1] // len(sizes))
    found = []
    for decay, correlation in product(DECAYS, CORRELATIONS):
        kernel_root = 0.5 ** (lags[:, None] / (2 * decay)) * np.linalg.cholesky(
            correlation ** np.abs(lags - lags[:, None])
        )
        root = np.kron(np.diag(sizes), kernel_root)
        strengths, axes = np.linalg.eigh(root.T @ xtx @ root)
        strengths = strengths.clip(0)
        basis = root @ axes
        projected = xty @ basis
        solutions = projected / (strengths + PENALTIES)
        unexplained = np.maximum(y @ y - solutions @ projected, 1e-12)
        evidence = -(count * np.log(unexplained) + np.log1p(strengths / PENALTIES).sum(axis=1)) / 2
        best = evidence.argmax()
        covariance = basis / (strengths + PENALTIES[best]) @ basis.T * unexplained[best] / max(count, 1)
        found.append((float(evidence[best]), basis @ solutions[best], covariance))
    return max(found, key=lambda candidate: candidate[0])
