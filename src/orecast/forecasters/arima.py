"""ARIMA(p, 1, q) of the target alone, with no constant: the scrap study's baseline, at (3, 1, 1).

statsmodels estimates it. The forecast from the last `MEMORY` changes is a fixed weighted sum of them, the very one
that a Kalman filter over those changes gives. So `weights` [MEMORY, steps] is found once, and serves every origin.

The published form models the price's differences. The default form models them over their volatility, and shrinks
its forecasts towards no change by as much as the fit could be chance.
"""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from orecast.features.screen import lagged
from orecast.features.signals import Features
from orecast.features.window import Window
from orecast.forecasters.base import Fitted, Model

if TYPE_CHECKING:
    from statsmodels.tsa.arima.model import ARIMA

MEMORY = 250


class Arima(Model):
    """ARIMA(p, 1, q) of the target alone."""

    space: ClassVar[dict[str, tuple]] = {"ar": (1, 2, 3, 5), "ma": (0, 1, 2)}

    form: Literal["changes", "levels"] = "changes"
    ar: int = Field(default=3, ge=1, le=12)
    ma: int = Field(default=1, ge=0, le=12)
    # The latest rows that it is estimated on.
    history: int = Field(default=2000, ge=40)

    def prior_votes(self) -> float:
        """Give a forecast of levels, which can be far out, only the weight that it earns."""
        return float(self.form != "levels")

    def fit(self, window: Window, seed: int) -> Fitted:
        """Estimate the coefficients, and turn them into weights on past changes."""
        changes = self._changes(window.features)[1:][-self.history :]
        coefficients, trust = self._estimate(changes) if changes.any() else (np.zeros(self.ar + self.ma), 0.0)
        weights = _weights(coefficients[: self.ar], coefficients[self.ar :], window.steps)
        return Fitted(self, (), {"coefficients": coefficients, "weights": trust * weights})

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Apply the weights to each origin's past changes."""
        weights = fitted.arrays["weights"]
        moves = np.nan_to_num(lagged(self._changes(features), MEMORY)[first:]) @ weights
        sigma = features[first:].sigma(weights.shape[1])
        return moves / sigma if self.form == "levels" else moves * sigma[:, :1] / sigma

    def _changes(self, features: Features) -> np.ndarray:
        """Give the target's differences: plain in the published form, and otherwise over their volatility."""
        if self.form == "levels":
            return np.nan_to_num(np.diff(features.level[:, 0], prepend=np.nan))
        return features.changes[:, 0]

    def _estimate(self, changes: np.ndarray) -> tuple[np.ndarray, float]:
        """Estimate the AR and then the MA coefficients, and the factor by which to shrink the forecasts."""
        from statsmodels.tsa.arima.model import ARIMA

        size = np.sqrt(np.mean(changes**2))
        model = ARIMA(changes / size, order=(self.ar, 0, self.ma), trend="n", concentrate_scale=True)
        # White noise is always a valid start, which statsmodels' own guess is not.
        noise = np.zeros(self.ar + self.ma)
        # The search may try coefficients whose likelihood is not a number, and then steps back.
        with np.errstate(all="ignore"):
            found = model.fit(noise, return_params=True, method_kwargs={"warn_convergence": False})
            return found, 1.0 if self.form == "levels" else _trust(model, found)


def _trust(model: "ARIMA", coefficients: np.ndarray) -> float:
    """Compute a shrinkage factor: 0 where Akaike's criterion prefers white noise, and near 1 on strong evidence."""
    evidence = 2 * (model.loglike(coefficients) - model.loglike(np.zeros_like(coefficients)))
    chance = 2 * len(coefficients)
    return 1 - chance / evidence if evidence > chance else 0.0


def _weights(ar: np.ndarray, ma: np.ndarray, steps: int) -> np.ndarray:
    """Find the weights on past changes, oldest first, that best forecast the sum of the next 1 to `steps`."""
    from scipy.linalg import solve_toeplitz
    from statsmodels.tsa.arima_process import arma_acovf

    covariance = arma_acovf(np.append(1, -ar), np.append(1, ma), MEMORY + steps)
    with_future = covariance[np.arange(MEMORY)[::-1, None] + np.arange(1, steps + 1)]
    return solve_toeplitz(covariance[:MEMORY], with_future.cumsum(axis=1))
