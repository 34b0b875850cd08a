"""Targets that are fitted together, on simulated markets."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import orecast
from orecast.config import study as study_file
from orecast.config.study import for_target
from orecast.forecasters import pooled
from orecast.forecasters.pooled import Pooled, solve_ridge
from orecast.forecasters.registry import choose_members
from orecast.pipeline import forecast_targets, read_series
from orecast.report.first_screen import cards
from orecast.runner.studies import open_study

DAYS = pd.bdate_range("2020-01-01", periods=200)
# The row at which `c` begins.
LATE = 90


def desk(seed: int) -> pd.DataFrame:
    """Simulate a market and three quotes that follow it: one whole, one with gaps, and one that starts late."""
    rng = np.random.default_rng(seed)
    market = pd.Series(rng.normal(0, 0.01, len(DAYS)).cumsum(), DAYS)
    quotes = {name: market.ewm(halflife=2).mean() + rng.normal(0, 0.001, len(DAYS)).cumsum() for name in "abc"}
    prices = 1000 * np.exp(pd.DataFrame({**quotes, "market": market}))
    return prices.assign(b=prices.b.mask(np.arange(len(DAYS)) % 11 == 5), c=prices.c[DAYS[LATE] :])


def run(prices: pd.DataFrame, targets: str = "abc", timed: bool = True, options: dict | None = None, **keys) -> dict:
    """Forecast the targets. If they are `timed`, `b` is published three days late."""
    series = {name: {"file": "prices.csv", "column": name} for name in prices}
    for name in prices if timed else ():
        series[name] |= {"released": "15:00", "lag_days": 3 * (name == "b")}
    keys = {"targets": list(targets), "horizons": [1, 3], "series": series, **keys}
    study, sources = open_study(keys, {"prices.csv": prices}, targets[0])
    studies = [for_target(study, name) for name in targets]
    return forecast_targets(studies, read_series(study, sources), **options or {})


@pytest.fixture(scope="module")
def whole():
    return run(desk(0), backtest={"refit_every": 10})


@pytest.mark.parametrize(("changed", "row"), [("a", 150), ("b", 160), ("c", 139), ("c", LATE + 14)])
@pytest.mark.parametrize("later", ["different", "absent"])
def test_no_targets_later_rows_change_any_targets_earlier_forecast(whole, changed, row, later):
    prices = desk(0)
    cut = DAYS[row]
    prices[changed] = prices[changed].mask(prices.index > cut, desk(1)[changed] if later == "different" else np.nan)
    starts = {"a": whole["a"].evaluation.schedule.usual_start}
    after = run(prices, options={"usual_starts": starts}, backtest={"refit_every": 10})
    panel = whole[changed].timeline.panel
    first_release = panel.cutoffs[panel.origins > cut][0]
    for target in whole.keys() - {changed} if row < LATE + 20 else whole:
        known = np.sum(whole[target].timeline.panel.cutoffs < first_release)
        one, two = (each[target].evaluation for each in (whole, after))
        assert one.blend[:known].any()
        np.testing.assert_allclose(one.blend[:known], two.blend[:known], rtol=1e-9)
        scored = known - one.schedule.scored.start
        np.testing.assert_allclose(one.ensemble.quantiles[:scored], two.ensemble.quantiles[:scored], rtol=1e-9)


def test_a_target_learns_from_the_others(whole):
    alone = run(desk(0), "c", backtest={"refit_every": 10})
    one, two = (each["c"].evaluation.fits["pooled"].arrays["coefficients"] for each in (whole, alone))
    assert not np.allclose(one, two, atol=1e-4)


def test_cached_fits_give_the_same_forecast_and_all_fits_count_as_progress():
    told = []
    options = {"cache": {}, "progress": lambda done, total: told.append((done, total))}
    first = run(desk(0), options=options, members=["pooled"])
    count = len(first["a"].evaluation.folds["pooled"])
    pd.testing.assert_frame_equal(first["b"].backtest, run(desk(0), options=options, members=["pooled"])["b"].backtest)
    assert told == [(done + 1, count) for done in range(count)]


class Broken(Pooled):
    def fit_jointly(self, windows, seed):
        raise ArithmeticError("no")


class Damped(Pooled):
    space = {"study_penalty": (1.0, 1e6)}  # noqa: RUF012


def test_own_joint_models_are_tuned_once_and_may_fail():
    models = {"broken": Broken(), "damped": Damped(study_penalty=1e-3), "ridge": orecast.Ridge()}
    results = run(
        desk(0).drop(columns="c"), "ab", options={"own_models": models}, tune=True, backtest={"start": DAYS[170].date()}
    )
    for result in results.values():
        assert "ArithmeticError" in str(*result.failures)
        assert result.forecast.query("model == 'ensemble'").forecast.notna().all()
    chosen = {result.evaluation.fits["damped"].model.study_penalty for result in results.values()}
    assert chosen in ({1.0}, {1e6})


def test_twenty_values_give_a_forecast_with_a_range_and_no_claim():
    price = desk(0).market[:20].rename("price")
    result = orecast.run(price)
    rows = result.forecast.query("model == 'ensemble'")
    assert ((rows.q10 < rows.forecast) & (rows.forecast < rows.q90)).all()
    assert (rows.q90 - rows.q10).is_monotonic_increasing
    assert set(result.verdicts.verdict) == {"too few"}
    with pytest.raises(orecast.InputError, match="at least 20"):
        orecast.run(price[:19])


def test_the_first_screen_names_drivers_only_with_a_proven_edge():
    results = run(desk(0)[["a", "market"]].rename(columns={"market": "m"}), "am")
    named = {name: {card.topic: card.lines for card in cards(each)}["drivers"] for name, each in results.items()}
    assert results["a"].verdicts.verdict[0] == "skill"
    assert "m (" in " ".join(named["a"])
    assert named["m"] == []


def test_a_quick_target_that_leads_a_slow_one_is_no_leak():
    prices = desk(0)[["a", "b", "market"]].rename(columns={"market": "m"})
    for result in run(prices, "abm", timed=False, members=["ridge"]).values():
        assert not result.quality.kind.str.contains("leak").any()


def test_a_target_reads_a_bounded_number_of_the_others_and_every_shared_driver(monkeypatch):
    monkeypatch.setattr(study_file, "MOST_NEIGHBOURS", 1)
    results = run(desk(0), members=["pooled"])
    assert {name: result.timeline.panel.names for name, result in results.items()} == {
        "a": ("a", "b", "market"),
        "b": ("b", "a", "market"),
        "c": ("c", "b", "market"),
    }


def test_the_priors_script_writes_the_shipped_shape_and_sees_nothing_after_2015(tmp_path, monkeypatch):
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts/learn_prior.py"))["main"].__globals__
    monkeypatch.setitem(script, "SIMULATED_MARKETS", 1)
    (tmp_path / "study.toml").write_text('target = "a"\n[series.a]\nfile = "prices.csv"\ncolumn = "a"')
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "study.toml"), "--out", str(tmp_path / "prior.json")])
    learned = []
    for seed in (0, 1):
        prices = pd.concat([desk(0).a[:150], desk(seed).a[150:]])
        prices.set_axis(pd.bdate_range(end="2015-12-31", periods=150).append(DAYS[:50])).rename_axis("date").to_csv(
            tmp_path / "prices.csv"
        )
        script["main"]()
        learned.append(json.loads((tmp_path / "prior.json").read_text()))
    assert learned[0] == learned[1]
    shipped = json.loads(Path(pooled.__file__).with_name("prior.json").read_text())
    for step, prior in shipped.items():
        assert np.shape(learned[0][step]["coefficients"]) == np.shape(prior["coefficients"])


def test_a_series_of_categories_brings_in_a_member_that_reads_it():
    series = {"a": {}, "weather": {"kind": "category"}}
    assert list(choose_members(orecast.Study(target="a", series=series))) == ["pooled", "ridge", "trees"]


def test_ridge_agrees_with_least_squares_on_augmented_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 4))
    y = rng.normal(size=(30, 1))
    expected = np.linalg.lstsq(np.vstack([x, 3 * np.eye(4)]), np.vstack([y, np.zeros((4, 1))]))[0]
    np.testing.assert_allclose(solve_ridge(x.T @ x, x.T @ y, np.array([9.0])), expected)
