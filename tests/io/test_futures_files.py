"""Files of futures as people keep them, from `init` to the rolls and timings of the study that it writes."""

import numpy as np
import pandas as pd
import pytest

import orecast
from orecast.config.study import load_study
from orecast.io.futures import last_trading_month
from orecast.io.sources import Sources
from orecast.messages import InputError, use_language
from orecast.panel.build import build_timeline
from orecast.panel.calendars import Calendar, calendar_named
from orecast.pipeline import read_series
from orecast.report.words import headline


def open_days(calendar, start="2022-01-01", end="2024-01-01"):
    days = np.arange(np.datetime64(start), np.datetime64(end))
    return pd.DatetimeIndex(days[Calendar(calendar).is_open(days)], name="date")


DAYS = open_days("weekdays")


def walk(days=DAYS, seed=0):
    return pd.Series(3000 + np.random.default_rng(seed).normal(0, 10, len(days)).cumsum(), days).round()


def set_up(folder, target, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv")
    path = orecast.init(*(folder / f"{name}.csv" for name in frames), target=target, out=folder / "study.toml")
    study = load_study(path)
    return study, build_timeline(study, read_series(study, Sources()))


def largest_move(timeline):
    return np.abs(np.diff(timeline.panel.level[:, 0])).max()


def listed_contracts(code, days=DAYS):
    """Each May's contract trades for the year before it, 300 above the one before, and is most held until March."""
    frames = []
    for year in range(days[0].year, days[-1].year + 2):
        close = (walk(days) + 300 * (year - days[0].year))[f"{year - 1}-02" : f"{year}-04"]
        interest = np.where(close.index >= f"{year}-03", 10, np.where(close.index < f"{year - 1}-03", 20, 900))
        frames.append(pd.DataFrame({"symbol": code(year), "close": close, "open_interest": interest}))
    return pd.concat(frames).sort_index(kind="stable")


def test_open_interest_beside_a_close_marks_its_rolls(tmp_path):
    leg = np.arange(len(DAYS)) // 100
    interest = 100_000 - 600 * (np.arange(len(DAYS)) % 100)
    frame = pd.DataFrame({"收盘价": walk() + 600 * (leg % 2), "成交量": walk(seed=1), "持仓量": interest})
    study, timeline = set_up(tmp_path, "收盘", 豆粕=frame)
    assert [name for name, spec in study.series.items() if spec.open_interest] == ["豆粕"]
    assert len(timeline.rolls) == leg.max()
    assert largest_move(timeline) < 50
    assert any("only some" in str(said) for said in timeline.assumptions)


def test_a_young_contract_s_jumps_in_open_interest_are_no_rolls(tmp_path):
    interest = np.r_[2 ** np.arange(10), 1000 + np.random.default_rng(0).integers(100, 300, len(DAYS) - 10).cumsum()]
    _, timeline = set_up(tmp_path, "close", CLZ24=pd.DataFrame({"close": walk(), "open_interest": interest}))
    assert timeline.rolls.empty
    assert not timeline.findings


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_future_whose_rolls_cannot_be_marked_says_so(tmp_path, language):
    with use_language(language):
        set_up(tmp_path, "close", meal=pd.DataFrame({"close": walk(), "settle": walk() + 1}))
        lines = headline(orecast.run(tmp_path / "study.toml", models="ridge"))
    assert sum("roll_dates" in line for line in lines) == 1
    assert "roll_dates" in (tmp_path / "study.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", [lambda year: f"SR{year % 10}05", lambda year: f"ZSK{year % 10}"])
def test_tickers_mark_rolls_under_any_header_and_may_come_back_after_ten_years(tmp_path, code):
    days = open_days("weekdays", "2013-01-01", "2026-08-01")
    _, timeline = set_up(tmp_path, "close", sugar=listed_contracts(code, days))
    assert timeline.panel.origins[-1] == days[-1]
    assert len(timeline.panel.origins) == len(days)
    assert timeline.rolls.query("series == 'sugar'")["to"].tolist() == [code(year) for year in range(2014, 2028)]
    assert largest_move(timeline) < 50


def test_one_contract_of_a_table_can_still_be_the_target(tmp_path):
    _, timeline = set_up(tmp_path, "close [symbol=rb2305]", rebar=listed_contracts(lambda year: f"rb{year % 100}05"))
    assert str(timeline.panel.origins[-1]) == "2023-04-28"
    assert timeline.panel.names[0] not in set(timeline.rolls["series"])


def test_the_contracts_of_two_products_are_not_joined(tmp_path):
    sugar = listed_contracts(lambda year: f"SR{year % 10}05")
    both = pd.concat([sugar, sugar.replace("SR", "CF", regex=True)]).rename(columns={"symbol": "contract"})
    with pytest.raises(InputError, match="SR305"):
        set_up(tmp_path, "close [contract=SR", zhengzhou=both)
    study, _ = set_up(tmp_path, "close SR305", zhengzhou=both)
    assert study.target == "close [contract=SR305]"


def test_grades_that_look_like_tickers_stay_apart(tmp_path):
    prices = walk(open_days("weekdays", "2024-01-01", "2026-06-01"))
    frame = pd.concat(pd.DataFrame({"grade": grade, "price": prices}) for grade in ("SS201", "SS304"))
    study, _ = set_up(tmp_path, "SS304", steel=frame)
    assert [spec.contract for spec in study.series.values()] == [None, None]


@pytest.mark.parametrize(
    ("headers", "months"),
    [
        (["收盘价(1月交割):铁矿石", "收盘价(5月交割):铁矿石", "收盘价(9月交割):铁矿石"], [1, 5, 9]),
        (["RB01", "RB05", "RB10"], [1, 5, 10]),
        (["1月", "5月", "9月"], [1, 5, 9]),
        (["March close", "July close", "November close"], [3, 7, 11]),
    ],
)
def test_columns_of_delivery_months_become_one_rolled_series(tmp_path, headers, months):
    frame = pd.DataFrame({header: walk() + 200 * place for place, header in enumerate(headers)})
    study, timeline = set_up(tmp_path, headers[1], ore=frame)
    assert [spec.delivery_months for spec in study.series.values()] == [dict(zip(months, headers, strict=True))]
    assert len(timeline.rolls) == 6
    assert largest_move(timeline) < 50


@pytest.mark.parametrize(
    "headers", [["Shibor 1月", "Shibor 3月"], ["期货01", "期货02"], ["Jan 24 close", "May 24 close"]]
)
def test_tenors_nearby_contracts_and_dated_ones_stay_apart(tmp_path, headers):
    study, _ = set_up(tmp_path, headers[0], rates=pd.DataFrame({headers[0]: walk(), headers[1]: walk(seed=1)}))
    assert list(study.series) == headers


@pytest.mark.parametrize(
    ("code", "month"),
    [
        ("CLG27", "2027-01"),
        ("NYMEX:NGG2027", "2027-01"),
        ("RBG7 Comdty", "2027-01"),
        ("sc2702", "2027-01"),
        ("FU2702.SHF", "2027-01"),
        ("BZH27", "2027-01"),
        ("rb2702", "2027-02"),
        ("ZSH27", "2027-03"),
        ("2027-02", "2027-02"),
    ],
)
def test_energy_stops_trading_before_its_delivery_month(code, month):
    assert np.datetime64(last_trading_month(code, np.datetime64("2026-12-01")), "M") == np.datetime64(month)


def test_exchanges_are_known_by_their_usual_names():
    assert calendar_named("CME") == calendar_named("CBOT")
    assert calendar_named("ZCE") == calendar_named("CFFEX") == calendar_named("DCE")
    christmas_and_july_fourth = np.array(["2024-12-25", "2024-07-04"], "datetime64[D]")
    assert calendar_named("ICE").is_open(christmas_and_july_fourth).tolist() == [False, True]


@pytest.mark.parametrize(("target", "zone"), [("dalian", "Asia/Shanghai"), ("chicago", "America/New_York")])
def test_proposed_hours_show_the_same_day_of_another_market_and_never_the_next(tmp_path, target, zone):
    markets = {"dalian": walk(open_days("china-exchange")), "chicago": walk(open_days("us-exchange"), 1)}
    study, timeline = set_up(tmp_path, target, **{name: prices.rename("close") for name, prices in markets.items()})
    assert study.timezone == zone
    assert study.series["dalian"].released.hour == 15
    assert not any(spec.states("released", "timezone") for spec in study.series.values())
    dated = pd.DataFrame(timeline.panel.dated, timeline.panel.origins)["2023-03-06":"2023-03-09"]
    assert dated[0].tolist() == dated[1].tolist()


def test_no_hours_are_proposed_unless_the_target_s_market_shows(tmp_path):
    study, _ = set_up(
        tmp_path, "tin", tin=walk().rename("close"), ore=walk(open_days("china-exchange")).rename("close")
    )
    assert not any(spec.proposed for spec in study.series.values())


def test_data_that_ended_long_ago_says_so():
    prices = walk().rename("tin")
    assert any("has passed" in line for line in headline(orecast.run(prices, models="ridge")))
    assert not any("has passed" in line for line in headline(orecast.run(prices, models="ridge", as_of="2024-01-02")))
