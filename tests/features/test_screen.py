import numpy as np
import pytest
from markets import dataset_of, led_market, random_walks
from statsmodels.tsa.stattools import grangercausalitytests

from orecast.features.screen import LAGS, granger_p_values


@pytest.mark.parametrize("strength", [0.0, 0.15])
def test_the_granger_test_matches_statsmodels(strength):
    own, other = np.random.default_rng(0).normal(size=(2, 300))
    own[2:] += strength * other[:-2]
    expected = grangercausalitytests(np.column_stack([own, other]), [LAGS])[LAGS][0]["ssr_ftest"][1]
    rows = np.arange(299)[:, None] >= LAGS - 1
    assert granger_p_values(own[1:], own[:-1], other[:-1, None], rows) == pytest.approx([expected])


def test_the_true_driver_is_kept_and_each_exclusion_has_its_reason():
    market = led_market().drop(columns="noise").join(random_walks(600, [f"walk{i}" for i in range(33)], seed=1))
    market["constant"], market["twin"] = 7.0, 2 * market.leader
    market["gaps"] = market.pop("walk30").mask(np.arange(600) % 7 < 2)
    market["stopped"], market["new"] = market.pop("walk31").iloc[:400], market.pop("walk32").iloc[-10:]
    history = dataset_of(market)
    usable = tuple(np.flatnonzero(np.isfinite(history.features.level[-1]))[1:])

    screen = history.window(599, usable).screen

    reasons = {market.columns[result.driver]: result.reason for result in screen.results}
    assert {reasons.pop("leader"), reasons.pop("twin")} == {"kept", "duplicate"}
    assert [reasons.pop(name) for name in ("constant", "stopped", "new")] == ["constant", "stale", "too-short"]
    assert len(reasons) == 31
    assert set(reasons.values()) == {"no-evidence"}
