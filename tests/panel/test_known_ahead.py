"""Series known ahead, on a simulated market with planted stoppages."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markets import days
from scipy.signal import lfilter

import orecast
from orecast import InputError
from orecast.features.known_ahead import _forward_selection
from orecast.panel.build import build_timeline
from orecast.panel.known_ahead import PAST_STEPS
from orecast.pipeline import read_series
from orecast.runner.studies import open_study

COUNT = 900
STUDY = {"target": "price", "horizons": [1, 5], "calendar": "weekdays"}


def stopped_market(response=lambda stopped: 50 * stopped, seed=0):
    """Stoppages last one to six days. One begins three days after the last price, and lasts four."""
    random = np.random.default_rng(seed)
    stopped = np.zeros(COUNT + 10)
    for start in np.arange(10, COUNT - 40, 30) + random.integers(0, 20, 29):
        stopped[start : start + random.integers(1, 7)] = 1
    stopped[COUNT + 2 : COUNT + 6] = 1
    price = 20000 + random.normal(0, 10, len(stopped)).cumsum() + response(stopped)
    price[COUNT:] = np.nan
    return pd.DataFrame({"price": price, "stoppage": stopped}, days(len(stopped)))


def run(market, models="ridge", **keys):
    series = {"price": {}, "stoppage": {"known_ahead": True}}
    return orecast.run(STUDY | {"series": series} | keys, data=market, models=models)


def expected_moves(result):
    rows = result.forecast.query("model == 'ensemble'")
    return (rows.forecast - rows["last"]).tolist()


@pytest.mark.parametrize(
    ("response", "move"),
    [(lambda stopped: 50 * stopped, 50), (lambda stopped: -15 * stopped.cumsum(), -45)],
    ids=["jump", "drift"],
)
def test_a_planted_stoppage_is_used(response, move):
    result = run(stopped_market(response), None)
    assert expected_moves(result) == pytest.approx([0, move], abs=12)
    assert result.verdicts.verdict.tolist() == ["skill", "skill"]
    assert result.explanation.set_index(["series", "horizon"]).share["stoppage", 5] == pytest.approx(move, abs=12)
    assert result.quality.empty


def test_an_idle_schedule_earns_no_skill():
    result = run(stopped_market(lambda stopped: 0))
    assert expected_moves(result) == pytest.approx([0, 0], abs=4)
    assert "skill" not in result.verdicts.verdict.tolist()


def test_an_origin_sees_only_the_releases_before_it(tmp_path):
    dates = days(60)
    plans = [(day, 0, dates[0]) for day in dates] + [(dates[44], 1, dates[41]), (dates[44], 2, dates[43])]
    pd.DataFrame(plans, columns=["date", "stoppage", "announced"]).to_csv(tmp_path / "plans.csv", index=False)
    keys = {"file": str(tmp_path / "plans.csv"), "column": "stoppage", "date_column": "date", "known_ahead": True}
    series = {"price": {}, "stoppage": keys | {"release_date": "announced"}}
    study, sources = open_study(STUDY | {"series": series}, stopped_market()[["price"]][:50])
    panel = build_timeline(study, read_series(study, sources)).panel
    assert [panel.known_ahead[row, 0, PAST_STEPS - 1 + 44 - row] for row in range(39, 46)] == [0, 0, 1, 1, 2, 2, 2]
    assert panel.quoted[42:46, 1].tolist() == [0, 0, 2, 0]


def test_a_monthly_step_takes_the_mean_of_its_days():
    prices = pd.Series(np.arange(40.0) % 7 + 100, pd.date_range("2019-01-01", periods=40, freq="MS"))
    stoppage = pd.Series(0.0, pd.date_range("2019-01-01", "2022-12-31"))
    stoppage["2022-06-16":"2022-06-30"] = 1
    keys = {"target": "price", "horizons": [3], "series": {"price": {}, "stoppage": {"known_ahead": True}}}
    study, sources = open_study(keys, {"price": prices, "stoppage": stoppage})
    panel = build_timeline(study, read_series(study, sources)).panel
    assert panel.known_ahead[-1, 0, PAST_STEPS:].tolist() == [0, 0.5, 0]


def test_one_that_ends_too_soon_is_named():
    found = run(stopped_market()[: COUNT + 2]).quality
    assert found.kind.tolist() == ["ends_too_soon"]
    assert "only 2 of the steps" in found.finding[0]


def test_a_list_of_only_the_stopped_days_is_named():
    market = stopped_market()
    found = run(market.assign(stoppage=market.stoppage.replace(0, np.nan))).quality
    assert "never_changes" in found.kind.tolist()


def test_the_target_cannot_be_known_ahead():
    with pytest.raises(InputError, match="cannot be known_ahead"):
        run(stopped_market(), series={"price": {"known_ahead": True}})


@pytest.mark.slow
def test_an_update_takes_future_rows_and_a_stoppage_as_they_are(tmp_path):
    market = stopped_market().round(1)
    market.index = pd.bdate_range(end=pd.Timestamp.now().normalize() + pd.offsets.BDay(8), periods=len(market))
    market["stoppage"] = 9000 * (1 - market.stoppage)
    market.to_csv(tmp_path / "market.csv", index_label="date")
    tables = [f'[series.{name}]\nfile = "market.csv"\ncolumn = "{name}"' for name in market]
    lines = ['target = "price"\nhorizons = [5]\nmembers = ["ridge"]', *tables, "known_ahead = true"]
    (study := tmp_path / "study.toml").write_text("\n".join(lines))
    today = orecast.update(study)
    assert not today.held
    assert expected_moves(today.result) == pytest.approx([50], abs=15)
    assert orecast.values(study, series="stoppage").status.tolist() == ["accepted"] * len(market)
    assert orecast.update(study).briefing.entry.id == 1
    called_off = orecast.update(study, quote={"stoppage": 9000}, on=market.index[COUNT + 4].date())
    assert expected_moves(called_off.result) == pytest.approx([0], abs=15)


@pytest.mark.slow
def test_mla_reads_what_is_known_ahead_in_its_decoder():
    model = orecast.Mla(epochs=2, starts=1, window=3, units=4, validation=0)
    evaluation = run(stopped_market(), {"mla": model}, backtest={"refit_every": 0}).evaluation
    features = evaluation.dataset.features
    without = replace(features, known_ahead=np.zeros_like(features.known_ahead))
    one, other = (model.forecast(evaluation.fits["mla"], each, len(features) - 1)[0] for each in (features, without))
    assert one[1] == other[1]
    assert one[2] != other[2]


def test_schedules_that_mean_nothing_get_no_effect_from_a_price_that_trends():
    admitted = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        moves = lfilter([1], [1, -0.6], rng.normal(size=1500))
        stopped = (rng.random(50) < 0.3).repeat(30).astype(float)
        admitted += _forward_selection(stopped[:, None], moves, 21).any()
    assert admitted <= 2
