import numpy as np
import pandas as pd
import pytest
from markets import led_market, study_of
from typer.testing import CliRunner

import orecast
from orecast.cli import app

MARKET = led_market(400).rename(columns={"noise": "=<b>x</b>"})
LATE = {"start": MARKET.index[340].date()}
LIGHT = {"pca-bp-published": {"hidden": [2, 3]}}


def outcomes(table):
    return table.set_index(["model", "against", "measure"]).outcome.to_dict()


def ore(market, **keys):
    return orecast.experiment("ore", study_of(market, backtest=LATE, models=LIGHT), data=market, **keys)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ore")
    return ore(MARKET, out=folder, lang="zh"), folder


def test_the_ore_experiment_finds_a_planted_signal(written):
    assert outcomes(written[0].tables["claims"])["pca-bp (dynamic)", "no-change", "rmse"] == "better"


def test_no_change_is_scored_on_the_prices_themselves(written):
    moves, scores = MARKET.price.diff()[341:], written[0].tables["scores"].set_index("model")
    assert scores.mae["no-change"] == pytest.approx(moves.abs().mean())
    assert scores.mape["no-change"] == pytest.approx((moves / MARKET.price[341:]).abs().mean())


def test_static_and_dynamic_share_their_first_forecast_only(written):
    forecasts = written[0].tables["forecasts"].pivot(index="origin", columns="model", values="forecast")
    apart = (forecasts["pca-bp (static)"] - forecasts["pca-bp (dynamic)"]).abs()
    assert apart.iloc[0] < 1e-9 < apart.iloc[1:].min()


def test_explained_variance_is_that_of_the_training_windows_correlations(written):
    expected = np.linalg.eigvalsh(MARKET[:341].corr())[::-1] / 3
    np.testing.assert_allclose(written[0].tables["variance"].explained, expected)


def test_later_prices_change_no_earlier_forecast(written):
    changed = MARKET.copy()
    changed.iloc[371:] *= 1.05
    early = [
        result.tables["forecasts"].query("origin <= @MARKET.index[370]").forecast
        for result in (written[0], ore(changed))
    ]
    np.testing.assert_allclose(*early, rtol=1e-9)


def test_every_table_is_written_and_a_series_name_stays_text(written):
    result, folder = written
    assert {file.name for file in folder.glob("[!.]*")} == {
        "experiment.html",
        *(f"{name}.csv" for name in result.tables),
    }
    page = (folder / "experiment.html").read_text(encoding="utf-8")
    assert "主成分载荷" in page
    assert "=&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page
    assert "<script" not in page
    assert "'=<b>x</b>" in pd.read_csv(folder / "loadings.csv").series.tolist()


def test_a_short_backtest_is_refused_with_its_length():
    with pytest.raises(orecast.InputError, match="leaves 4 origins"):
        ore(MARKET[:345])


def test_an_unknown_name_exits_with_the_choices(tmp_path):
    found = CliRunner().invoke(app, ["experiment", "steel", str(tmp_path / "study.toml")])
    assert found.exit_code == 2
    assert "scrap, ore, soybean" in found.output


@pytest.mark.slow
def test_the_scrap_experiment_keeps_the_leader_and_splits_85_to_15(tmp_path):
    quick = {f"{name}-published": {"epochs": 3} for name in ("tcn", "lstm", "gru")}
    tables = orecast.experiment("scrap", study_of(MARKET, models=quick), data=MARKET, out=tmp_path).tables
    assert tables["granger"].query("reason == 'kept'").series.tolist() == ["leader"]
    assert tables["forecasts"].origin.min() == MARKET.index[round(0.85 * 399)]
    assert outcomes(tables["claims"])["tcn", "no-change", "rmse"] == "better"
    assert tables["tuning"].groupby("model").chosen.sum().tolist() == [1] * 4
    assert tables["graphs"].model.tolist() == ["no-change", "tcn", "tcn-attention (graph = none)"]
    assert "Loss curve" in (tmp_path / "experiment.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_soybean_experiment_scores_every_step_of_a_study_with_no_markets(tmp_path):
    tables = orecast.experiment("soybean", study_of(MARKET, backtest=LATE), data=MARKET, out=tmp_path).tables
    assert tables["steps"].groupby("horizon").model.nunique().to_dict() == {1: 11, 2: 11, 3: 11}
    assert tables["steps"].query("model == 'mla' and horizon == 1").ratio.item() < 0.8
    assert len(tables["ablation_claims"]) == 8
    np.testing.assert_allclose(tables["attention_variable"].groupby(["model", "lag"]).weight.sum(), 1, atol=1e-4)
    assert "Attention by time" in (tmp_path / "experiment.html").read_text(encoding="utf-8")


def test_a_roll_is_no_move_and_does_not_carry_the_published_form_away():
    random = np.random.default_rng(0)
    # Each contract climbs for ten days, and the next one starts where that one did.
    quotes = 500 + 5 * (np.arange(400) % 10) + random.normal(size=400)
    market = pd.DataFrame({"price": quotes, "code": [f"c{2000 + row // 10}" for row in range(400)]}, MARKET.index)
    study = study_of(market, series={"price": {"contract": "code"}}, backtest=LATE, models=LIGHT)
    forecasts = orecast.experiment("ore", study, data=market).tables["forecasts"]
    assert (forecasts.actual - forecasts["last"]).min() > -10
    assert forecasts.forecast.between(480, 570).all()
