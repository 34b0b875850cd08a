import numpy as np
import pytest
from arch.covariance.kernel import Bartlett
from scipy import stats
from scipy.signal import lfilter

from orecast.stats.significance import direction_p_value, ewc_t_test, margin_of_error, newey_west_t, verdict


def overlapping(rng, count, horizon):
    return np.convolve(rng.normal(size=count + horizon - 1), np.ones(horizon), "valid")


def judge(forecast, actual, horizon=1):
    return verdict(forecast, actual, np.ones(len(actual)), horizon)


def test_the_p_value_matches_the_published_formula():
    values = overlapping(np.random.default_rng(0), 400, 5) + 0.3
    cosines, t = int(0.4 * 400 ** (2 / 3)), np.arange(1, 401)
    projections = [np.sqrt(2 / 400) * values @ np.cos(np.pi * j * (t - 0.5) / 400) for j in range(1, cosines + 1)]
    statistic = np.sqrt(400) * values.mean() / np.sqrt(np.mean(np.square(projections)))
    assert ewc_t_test(values, 5) == pytest.approx(stats.t.sf(statistic, cosines))


@pytest.mark.parametrize("horizon", [1, 20])
def test_useless_forecasts_pass_the_tests_about_one_time_in_twenty(horizon):
    rng = np.random.default_rng(horizon)
    pairs = [(0.1 * overlapping(rng, 500, 30), overlapping(rng, 500, horizon)) for _ in range(1000)]
    assert 0.025 < np.mean([judge(*pair, horizon)[1] < 0.05 for pair in pairs]) < 0.08
    assert 0.025 < np.mean([direction_p_value(*pair, horizon) < 0.05 for pair in pairs]) < 0.08


def test_a_forecast_that_leans_the_right_way_but_overshoots_is_never_skill():
    signal, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert judge(signal, signal + noise)[0] == "skill"
    assert judge(3 * signal, signal + noise) == ("worse", pytest.approx(0, abs=1e-6))


def test_forecasts_identical_to_no_change_give_no_evidence_and_no_nan():
    actual = np.random.default_rng(0).normal(size=100)
    assert judge(np.zeros(100), actual) == ("no evidence", 1.0)
    assert direction_p_value(np.zeros(100), actual, 1) == 1.0


@pytest.mark.parametrize(("count", "horizon"), [(0, 1), (8, 1), (100, 20)])
def test_few_separate_outcomes_are_too_few(count, horizon):
    assert judge(np.ones(count), np.ones(count), horizon)[0] == "too few"


def test_always_calling_the_common_direction_is_no_skill_in_direction():
    actual = np.random.default_rng(0).normal(1, 1, 500)
    assert direction_p_value(np.ones(500), actual, 1) == 1.0
    assert direction_p_value(actual, actual, 1) < 1e-6


def test_the_newey_west_statistic_is_that_of_arch_s_bartlett_kernel():
    terms = np.random.default_rng(0).normal(0.1, 1, 300)
    variance = Bartlett(terms, bandwidth=2 * 5 - 2, center=False).cov.long_run.item()
    assert newey_west_t(terms, 5) == pytest.approx(terms.mean() / np.sqrt(variance / len(terms)))


def test_the_interval_for_a_mean_of_correlated_gains_holds_it_95_times_in_100():
    gains = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(1000, 500)))
    assert np.mean([abs(each.mean()) < margin_of_error(each) for each in gains]) == pytest.approx(0.95, abs=0.02)
