"""What the report says of studies that are out of the ordinary."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markets import random_walks
from reports import first_screen, in_tens, run, sections, text_of

from orecast.forecasters.registry import MODELS
from orecast.report import drawing, words
from orecast.report.files import render_html, report_parts, run_files
from orecast.report.parts import Card, Part


@pytest.fixture(autouse=True, params=["words", pytest.param("charts", marks=pytest.mark.slow)])
def drawn(monkeypatch, request):
    """Drawing takes most of the time, so only the slow tier draws these studies' charts."""
    if request.param == "words":
        monkeypatch.setattr(drawing, "svg", lambda chart: "")


@pytest.fixture(scope="module")
def led():
    return run(in_tens())


def page_of(result, extra=()):
    page = render_html(result, report_parts(result, extra))
    assert not {"nan", "nan%", "None", "NaT", "inf"} & set(text_of(page).split())
    return page


def monthly():
    return random_walks(150, ["price", "other"]).set_axis(pd.date_range("2008-01-31", periods=150, freq="ME"))


ODD = {
    "no drivers": lambda: run(in_tens()[["price"]]),
    "no backtest": lambda: run(in_tens(), backtest={"start": "2030-01-01"}),
    "one origin": lambda: run(in_tens(), backtest={"start": str(in_tens().index[-2].date())}),
    "no models": lambda: run(in_tens(), models="no-change"),
    "crossing zero": lambda: run(in_tens() - in_tens().price.iloc[-1]),
    "monthly": lambda: run(monthly(), horizons=[1, 2, 3, 6, 12]),
    "many drivers": lambda: run(random_walks(300, [f"series {n}" for n in range(151)])),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_studies_get_every_file(case):
    result = ODD[case]()
    files = run_files(result)
    assert "80% range" in first_screen(page_of(result))
    assert b"80% range" in files["summary.txt"].splitlines()[-1]
    assert len(files["report.html"]) < 500_000


@pytest.mark.parametrize(
    ("case", "absent"),
    [("no drivers", {"drivers"}), ("no backtest", {"backtest", "calibration"}), ("no models", {"models"})],
)
def test_sections_with_nothing_to_say_do_not_appear(led, case, absent):
    assert set(sections(page_of(led))) - set(sections(page_of(ODD[case]()))) == absent


def test_percentage_errors_are_left_out_where_the_price_crosses_zero(led):
    assert "MAPE 0." in text_of(page_of(led))
    assert "Accuracy" not in text_of(page_of(ODD["crossing zero"]())).replace("“Accuracy”", "")


def test_a_direction_is_announced_only_with_skill(led):
    assert "expected" in words.lead(led)
    assert "no reliable direction" in words.lead(run(random_walks(420, ["price", "other"])))


def test_a_backtest_that_ended_long_ago_is_flagged_on_the_first_screen(led):
    old = run(in_tens(), backtest={"start": "2019-06-03", "end": "2019-10-31"})
    assert "The backtest ended on 2019-10-31" in first_screen(page_of(old))
    assert "The backtest ended" not in page_of(led)


def test_skill_that_came_from_a_driver_now_stale_is_flagged(led):
    market = in_tens()
    market.loc[market.index[-40:], "leader"] = np.nan
    assert "data that has since stopped: leader." in words.workbook_opening(run(market))[2]
    assert not words.cautions(led)


def test_a_newest_value_that_was_left_out_is_explained_before_the_forecast():
    market = in_tens()
    market.iloc[-1, 0] *= 10
    screen = first_screen(page_of(run(market)))
    assert screen.index("Held back") < screen.index("80% range")


def test_an_open_month_gets_its_own_forecast():
    screen = first_screen(page_of(run(in_tens(2000), average="month", as_of="2026-06-10")))
    assert "This month, average" in screen
    assert "8 of this period's 22 days are known" in screen


def test_the_contract_is_named_and_dates_past_the_calendar_are_marked():
    market = in_tens()[["price"]].set_axis(pd.bdate_range("2040-01-02", periods=420, name="date"))
    market["code"] = ["rb4105"] * 300 + ["rb4110"] * 120
    result = run(market, series={"price": {"contract": "code"}}, calendar="china-exchange", simulated=True)
    assert "contract rb4110" in first_screen(page_of(result))
    assert "* Provisional date" in first_screen(page_of(result))
    assert "provisional" in words.workbook_opening(result)[1]


def test_a_live_record_takes_the_place_of_the_backtest_s_last_call(led):
    screen = first_screen(page_of(led, [Part(cards=[Card("last_call", ["Issued on Monday."])])]))
    assert "Issued on Monday." in screen
    assert "not issued at the time" not in screen


def test_chronos_comes_with_a_note_on_its_training_data(led, monkeypatch):
    monkeypatch.setitem(MODELS, "chronos", MODELS["ridge"])
    weights, folds = ({"chronos": table["ridge"]} for table in (led.evaluation.weights, led.evaluation.folds))
    assert "may overlap" in page_of(replace(led, evaluation=replace(led.evaluation, weights=weights, folds=folds)))
    assert "may overlap" not in page_of(led)


def test_no_folder_of_the_author_s_is_named(tmp_path):
    in_tens().to_csv(tmp_path / "prices.csv")
    series = {name: {"file": str(tmp_path / "prices.csv"), "column": name} for name in ("price", "leader")}
    page = page_of(run(in_tens()[["noise"]], target="price", series=series))
    assert "prices.csv" in page
    assert tmp_path.name not in page


def test_the_graph_and_attention_maps_are_shown_and_not_called_causes():
    market = in_tens().set_axis(["scrap price", "rebar price", "iron ore price"], axis=1)
    page = page_of(run(market, models="tcn-attention", backtest={"refit_every": 0}))
    assert "rebar price is demand for scrap price" in text_of(page)
    assert "do not show causes" in text_of(page)
    assert "tcn-attention: Training loss" in text_of(page)
