"""Running means and windows, against pandas and against slow, obvious loops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orecast.stats import online_regression, windows
from orecast.stats.online_regression import STRIDE, ewma, fading_sum

seeded = settings(max_examples=40, deadline=None, derandomize=True)
HALF_LIVES = st.sampled_from([0.4, 1, 4, 60, 2000])


@st.composite
def tables(draw):
    """Values of any size, some of them missing, and often longer than one run of a fading sum."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    values = rng.normal(size=(draw(st.sampled_from([1, 7, 600, 4500])), 3)) * 10.0 ** draw(st.integers(-9, 9))
    return np.where(rng.random(values.shape) < draw(st.sampled_from([0, 0.3, 0.99])), np.nan, values)


@seeded
@given(tables(), HALF_LIVES)
def test_the_mean_and_the_sum_are_those_of_pandas(values, half_life):
    slack = 1e-10 * np.nanmax(np.abs(values), initial=0)
    expected = pd.DataFrame(values).ewm(halflife=half_life, ignore_na=True).mean()
    np.testing.assert_allclose(ewma(values, half_life), expected, atol=slack)
    filled = np.nan_to_num(values)
    expected = pd.DataFrame(filled).ewm(halflife=half_life).sum()
    np.testing.assert_allclose(fading_sum(filled, half_life), expected, atol=slack)


@seeded
@given(tables(), HALF_LIVES, st.floats(0, 1))
def test_later_rows_change_no_bit_of_an_earlier_mean(values, half_life, share):
    """Cached fits are found by the bytes of their features."""
    count = 1 + int(share * (len(values) - 1))
    values[-1] = np.nan
    np.testing.assert_array_equal(ewma(values[:count], half_life), ewma(values, half_life)[:count])


@seeded
@given(tables(), st.integers(1, 70), st.integers(1, 70))
def test_windows_are_those_of_pandas(values, rows, fewest):
    fewest = min(fewest, rows)
    rolling = pd.DataFrame(values).rolling(rows, min_periods=fewest)
    np.testing.assert_array_equal(windows.trailing_max(values, rows, fewest), rolling.max())
    slack = 1e-10 * np.nanmax(np.abs(values), initial=0)
    np.testing.assert_allclose(windows.trailing_mean(values, rows, fewest), rolling.mean(), atol=slack)


@pytest.mark.parametrize("horizon", [1, 7])
def test_moments_hold_just_the_outcomes_known_at_each_renewal(horizon):
    rng = np.random.default_rng(horizon)
    x = rng.normal(size=(42, 3))
    y = np.where(rng.random(42) < 0.2, np.nan, rng.normal(size=42))
    xtx, xty = online_regression.moments(x, y, 2.0, horizon, np.inf)
    for renewal in range(len(xtx)):
        known = (np.arange(42) + horizon <= renewal * STRIDE) & np.isfinite(y)
        np.testing.assert_allclose(xtx[renewal], 2 / horizon * x[known].T @ x[known], atol=1e-12)
        np.testing.assert_allclose(xty[renewal], 2 / horizon * x[known].T @ y[known], atol=1e-12)
