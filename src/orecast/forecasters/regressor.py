"""Any scikit-learn regressor as a model, on the same signals, rows and weights as ridge."""

from typing import Any

import numpy as np
from pydantic import Field, field_serializer

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import Window, take_sample
from orecast.forecasters.base import Fitted, Model
from orecast.forecasters.ridge import design_matrix


class Regressor(Model):
    """Fits a clone of `estimator` for each of a few steps ahead, to the move in units of volatility."""

    estimator: Any
    # The age at which a row counts half, if the estimator takes sample weights.
    half_life_years: float = Field(default=6.0, gt=0)
    max_drivers: int = Field(default=8, ge=0, le=500)
    # Steps ahead with a fit of their own. Those between them are interpolated.
    outputs: int = Field(default=4, ge=2, le=1000)

    @field_serializer("estimator", when_used="json")
    def _as_text(self, estimator: Any) -> str:
        """Write the estimator on one line, for the report."""
        return " ".join(repr(estimator).split())

    def fit(self, window: Window, seed: int) -> Fitted:
        """Fit the clones. Any `random_state` that the estimator leaves open is the study's seed."""
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        sample = take_sample(window, self.half_life_years, self.max_drivers)
        x = design_matrix(sample.features, sample.series[1:])
        ahead = spaced_steps(window.steps, self.outputs)
        settings = self.estimator.get_params()
        seeds = {name: seed for name, value in settings.items() if name.endswith("random_state") and value is None}
        weighted = has_fit_parameter(self.estimator, "sample_weight")
        estimators = np.empty(len(ahead), object)
        for place, step in enumerate(ahead):
            rows = sample.known(step)
            weights = {"sample_weight": sample.weights[rows]} if weighted else {}
            estimators[place] = clone(self.estimator).set_params(**seeds)
            estimators[place].fit(x[rows], sample.moves[rows, step - 1], **weights)
        return Fitted(self, sample.series[1:], {"ahead": ahead, "estimators": estimators})

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Predict with each clone, and interpolate between their steps."""
        x = design_matrix(features[first:], fitted.drivers)
        moves = [np.ravel(estimator.predict(x)) for estimator in fitted.arrays["estimators"]]
        return every_step(np.array(moves), fitted.arrays["ahead"])
