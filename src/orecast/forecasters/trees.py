"""Small boosted trees (LightGBM) on the closest drivers' signals, for thresholds and uneven pass-through.

LightGBM grows the trees, and a fit keeps them in its text format. Forecasts read that text in NumPy, since importing
LightGBM, which imports scikit-learn, takes longer than the rest of a day's forecast.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from types import ModuleType
from typing import ClassVar

import numpy as np
from pydantic import Field

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import Window, take_sample
from orecast.forecasters.base import Fitted, Model
from orecast.forecasters.ridge import design_matrix
from orecast.messages import InputError

# In a split's `decision_type`: a missing value goes left; and missing values were seen, or else count as zero.
DEFAULT_LEFT = 2
MISSING_IS_NAN = 8
# The most values of nodes, over all trees and rows, that a forecast holds at once.
MOST_CELLS = 1_000_000


class Trees(Model):
    """Small boosted trees on the closest drivers' signals."""

    space: ClassVar[dict[str, tuple]] = {"rounds": (50, 100, 200), "leaves": (4, 6, 12), "max_drivers": (2, 4, 8)}

    rounds: int = Field(default=100, ge=1, le=10_000)
    leaves: int = Field(default=6, ge=2, le=256)
    learning_rate: float = Field(default=0.04, gt=0, le=1)
    half_life_years: float = Field(default=4.0, gt=0)
    max_drivers: int = Field(default=4, ge=0, le=500)
    outputs: int = Field(default=4, ge=2, le=1000)

    def fit(self, window: Window, seed: int) -> Fitted:
        """Train LightGBM for each of a few steps, and keep its trees as text."""
        lightgbm = _lightgbm()
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        categories = tuple(driver for driver in window.usable if window.features.columns[driver].categorical)
        drivers = (*sample.series[1:], *categories)
        ahead = spaced_steps(window.steps, self.outputs)
        x = _regressors(sample.features, drivers)
        arrays = {"ahead": ahead}
        for step in ahead:
            rows = sample.known(step)
            data = lightgbm.Dataset(x[rows], sample.moves[rows, step - 1], weight=sample.weights[rows])
            text = lightgbm.train(self._parameters(step, seed), data, self.rounds).model_to_string()
            arrays[f"trees_{step}"] = np.frombuffer(text.encode(), np.uint8)
        return Fitted(self, drivers, arrays)

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Predict with each step's trees, and interpolate between the steps."""
        x = _regressors(features[first:], fitted.drivers)
        ahead = fitted.arrays["ahead"]
        moves = [read_forest(fitted.arrays[f"trees_{step}"].tobytes()).predict(x) for step in ahead]
        return every_step(np.array(moves), ahead)

    def _parameters(self, step: int, seed: int) -> dict[str, object]:
        """Give LightGBM's settings for one step, regularised for the overlap of its moves."""
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            # Moves over `step` origins overlap, so a leaf needs more of them.
            "min_data_in_leaf": int(20 * step**0.5),
            "lambda_l2": 10.0 * step**2,
            "feature_fraction": 0.4,
            "extra_trees": True,
            "max_bin": 31,
            # Start from no-change, not from the window's drift.
            "boost_from_average": False,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }


def _regressors(features: Features, drivers: tuple[int, ...]) -> np.ndarray:
    """Build the trees' inputs: ridge's design, the target's state and any categories."""
    categories = [driver for driver in drivers if features.columns[driver].categorical]
    return np.column_stack([design_matrix(features, drivers), features.state, features.level[:, categories]])


@dataclass(frozen=True)
class Forest:
    """Trees as [splits, trees] arrays. A split's children come after it, and a negative child is a leaf."""

    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    # [leaves, trees], the last leaf first, so that a negative child is its index from the end.
    leaves: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Add up the leaves that each row of x reaches."""
        parts = max(math.ceil(2 * self.leaves.size * len(x) / MOST_CELLS), 1)
        return np.concatenate([self._roots(part.T).sum(axis=0) for part in np.array_split(x, parts)])

    def _roots(self, columns: np.ndarray) -> np.ndarray:
        """Find each tree's value at each row, as [trees, rows], by passing the leaves' values up to the roots."""
        splits, trees = self.feature.shape
        values = np.empty((splits + len(self.leaves), trees, columns.shape[1]))
        values[splits:] = self.leaves[..., None]
        tree = np.arange(trees)
        for split in reversed(range(splits)):
            tested = columns[self.feature[split]]
            goes_left = tested <= self.threshold[split, :, None]
            goes_left |= np.isnan(tested) & self.missing_left[split, :, None]
            values[split] = np.where(goes_left, values[self.left[split], tree], values[self.right[split], tree])
        return values[0]


@lru_cache(maxsize=256)
def read_forest(text: bytes) -> Forest:
    """Read LightGBM's text of regression trees with numeric splits, once, since that costs more than a forecast."""

    def table(key: bytes, filler: bytes) -> np.ndarray:
        trees = [line.split() for line in re.findall(rb"\n%s=(.*)" % key, text)]
        return np.array(list(zip_longest(*trees, fillvalue=filler)) or [[filler] * len(trees)], float)

    threshold = table(b"threshold", b"0")
    kind = table(b"decision_type", b"0").astype(int)
    missing_left = np.where(kind & MISSING_IS_NAN, kind & DEFAULT_LEFT > 0, threshold >= 0)
    # A tree with fewer splits is filled up with ones that lead to its first leaf.
    left, right = (table(key, b"-1").astype(int) for key in (b"left_child", b"right_child"))
    feature = table(b"split_feature", b"0").astype(int)
    return Forest(feature, threshold, missing_left, left, right, table(b"leaf_value", b"0")[::-1])


def _lightgbm() -> ModuleType:
    """Import LightGBM, whose wheels leave the OpenMP library to the system."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError("evaluation.no_openmp", why=str(error)[:200]) from error
    return lightgbm
