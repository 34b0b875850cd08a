"""The trees' forecasts in NumPy, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest

from orecast.forecasters.trees import read_forest


@pytest.mark.parametrize(("rows", "leaves", "rounds"), [(25, 6, 3), (90, 6, 20), (600, 2, 1), (600, 31, 60)])
def test_a_forest_read_from_text_forecasts_as_lightgbm_does(rows, leaves, rounds):
    random = np.random.default_rng(rows)
    x, later = random.normal(size=(rows, 4)).round(1), random.normal(size=(900, 4)).round(1)
    y = x[:, 0] * x[:, 1] + np.abs(x[:, 2]) + random.normal(size=rows)
    # Only two columns have gaps in training, and all have them later.
    x[:, :2][random.random((rows, 2)) < 0.2] = np.nan
    later[random.random(later.shape) < 0.2] = np.nan
    settings = {"num_leaves": leaves, "extra_trees": True, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, y), rounds)
    forest = read_forest(booster.model_to_string().encode())
    np.testing.assert_allclose(forest.predict(later), booster.predict(later, num_threads=1), atol=1e-12)
