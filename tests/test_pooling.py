"""Targets that are fitted together, on simulated markets."""

import numpy as np
import pandas as pd
import pytest

from orecast.config.study import for_target
from orecast.forecasters.pooled import solve_ridge
from orecast.pipeline import forecast_targets, read_series
from orecast.runner.studies import open_study

DAYS = pd.bdate_range("2020-01-01", periods=420)
CUT = DAYS[300]
FIGURES = ["forecast", "q10", "q90"]


def desk(seed: int) -> pd.DataFrame:
    """Simulate a market and three quotes that follow it: one whole, one with gaps, and one that starts late."""
    rng = np.random.default_rng(seed)
    market = pd.Series(rng.normal(0, 0.01, len(DAYS)).cumsum(), DAYS)
    quotes = {name: market.ewm(halflife=2).mean() + rng.normal(0, 0.001, len(DAYS)).cumsum() for name in "abc"}
    prices = 1000 * np.exp(pd.DataFrame({**quotes, "market": market}))
    return prices.assign(b=prices.b.mask(rng.random(len(DAYS)) < 0.1), c=prices.c[DAYS[170] :])


def run(prices: pd.DataFrame, targets: str = "abc", cache: dict | None = None, **keys: object) -> dict:
    """Forecast the targets, of which `b` is published three days late."""
    series = {name: {"file": "prices.csv", "column": name, "released": "15:00"} for name in prices}
    series["b"]["lag_days"] = 3
    keys = {"targets": list(targets), "horizons": [1, 5], "series": series, **keys}
    study, sources = open_study(keys, {"prices.csv": prices}, targets[0])
    return forecast_targets([for_target(study, name) for name in targets], read_series(study, sources), cache=cache)


@pytest.mark.parametrize("changed", ["a", "b", "c"])
def test_no_targets_later_rows_change_any_targets_earlier_forecast(changed):
    prices = desk(0)
    other = prices.assign(**{changed: prices[changed].mask(DAYS > CUT, 2 * desk(1)[changed])})
    backtest = {"start": DAYS[250].date(), "refit_every": 2}
    before, after = (run(table[: DAYS[320]], backtest=backtest) for table in (prices, other))
    for target, result in before.items():
        panel = result.timeline.panel
        unseen = before[changed].timeline.panel
        last = panel.origins[panel.cutoffs < unseen.cutoffs[unseen.origins > CUT][0]][-1]
        # A late target's cutoff can fall between another's release and that one's own cutoff.
        last = min(last, np.datetime64(CUT.date()) - 4 * (target == "b" != changed))
        one, two = (each.backtest.loc[lambda rows, last=last: rows.origin <= last] for each in (result, after[target]))
        assert len(one) > 200
        np.testing.assert_allclose(one[FIGURES], two[FIGURES], rtol=1e-9)


def test_a_target_learns_from_the_others():
    together, alone = (run(desk(0), targets)["c"].evaluation.fits["pooled"] for targets in ("abc", "c"))
    assert not np.allclose(together.arrays["coefficients"], alone.arrays["coefficients"], atol=1e-4)


def test_cached_fits_give_the_same_forecast():
    cache: dict = {}
    first = run(desk(0), cache=cache)["b"]
    entries = len(cache)
    pd.testing.assert_frame_equal(first.forecast, run(desk(0), cache=cache)["b"].forecast)
    assert len(cache) == entries


def test_twenty_values_give_a_forecast_and_no_claim():
    result = run(desk(0)[: DAYS[189]])["c"]
    rows = result.forecast.query("model == 'ensemble'")
    assert ((rows.q10 < rows.forecast) & (rows.forecast < rows.q90)).all()
    assert set(result.verdicts.verdict) == {"too few"}
    assert not result.explanation.empty


def test_ridge_agrees_with_least_squares_on_augmented_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 4))
    y = rng.normal(size=(30, 1))
    expected = np.linalg.lstsq(np.vstack([x, 3 * np.eye(4)]), np.vstack([y, np.zeros((4, 1))]))[0]
    np.testing.assert_allclose(solve_ridge(x.T @ x, x.T @ y, np.array([9.0])), expected)
