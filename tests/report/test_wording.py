"""What readers are told: units, the names of days, and the short message for a chat."""

import io
import re

import numpy as np
import pytest
from desks import Desk
from markets import led_market
from openpyxl import load_workbook
from yards import GRADES, write_yard

import orecast
from orecast.messages import Message, use_language
from orecast.messages.units import Units
from orecast.panel.calendars import Calendar
from orecast.report import chat, words
from orecast.report.decisions import actions
from orecast.report.files import run_files


@pytest.mark.parametrize(
    ("stated", "language", "price", "quantity", "money"),
    [
        ("CNY/t", "zh", "元/吨", "1,500 吨", "735 万元"),
        ("元/吨", "en", "CNY/t", "1,500 t", "7,350,000 CNY"),
        ("元/湿吨（含税）", "zh", "元/湿吨（含税）", "1,500 湿吨", "735 万元"),
        ("Dollars per Barrel", "zh", "美元/桶", "1,500 桶", "735 万美元"),
        ("美分/蒲式耳", "en", "US cents/bu", "1,500 bu", "73,500 USD"),
        ("万元/吨", "zh", "万元/吨", "1,500 吨", "7,350,000 万元"),
        ("BRL/60 kg", "en", "BRL/60 kg", "1,500 × 60 kg", "7,350,000 BRL"),
        ("ZAR/flask", "zh", "ZAR/flask", "1,500 flask", "7,350,000 ZAR"),
        *((other, "zh", other, "1,500", "7,350,000") for other in ("", "%", "kg/t", "USD/CNY", "CNY/t/d", "元/")),
    ],
)
def test_quantities_and_money_follow_from_the_price_s_unit(stated, language, price, quantity, money):
    units = Units(stated)
    with use_language(language):
        assert (units.of_price, units.quantity(1500), units.money(7_350_000)) == (price, quantity, money)


def test_chinese_sums_read_back_as_their_value():
    sizes = {"元": 1, "万元": 1e4, "亿元": 1e8}
    rng = np.random.default_rng(0)
    for value in (9_999.6, 99_999_999, *(rng.choice([-1, 1], 200) * 10 ** rng.uniform(0, 11, 200))):
        with use_language("zh"):
            text, unit = Units("CNY/t").money(value).split()
        shown = float(text.replace(",", "").replace("−", "-"))
        assert shown * sizes[unit] == pytest.approx(value, rel=0.005)
        assert abs(shown) < 10_000


def test_a_unit_in_a_message_is_worded_when_the_message_is():
    message = Message("daily.undone_stock", stock=Units("CNY/t").counted(7200.0))
    with use_language("zh"):
        assert "7,200 吨" in str(message)
    assert "7,200 t" in str(message)


@pytest.mark.parametrize(
    ("calendar", "kind"),
    [("china-workdays", "working"), ("china-exchange", "trading"), ("six-day", "quoting"), ("every-day", "every")],
)
def test_a_day_that_may_be_a_weekend_is_no_trading_day(calendar, kind):
    assert Calendar(calendar).kind_of_day == kind


@pytest.fixture(scope="module")
def result():
    market = led_market(280)
    study = {
        "target": "price",
        "horizons": [1, 5, 20],
        "simulated": True,
        "calendar": "china-workdays",
        "members": ["ridge"],
        "series": {"price": {"unit": "CNY/t"}, "leader": {"lag_days": 0}},
        "call": {},
        "buying": {"use": 1000, "max_purchase": 3000, "stock": 4000, "min_stock": 5000, "max_stock": 20000},
        "hedge": {"side": "buy", "quantity": 20000, "horizon": 5, "futures": {"leader": {"lot": 10, "margin": 0.1}}},
        "outlook": {"months": 3, "budget": 2400, "quantity": 20000},
        "trading": {"fee": 1, "slippage": 1},
    }
    return orecast.run(study, data={name: market[name] for name in study["series"]})


def test_every_decision_has_its_units_on_the_page_and_in_the_workbook(result):
    with use_language("zh"):
        files = run_files(result)
    page = files["report.html"].decode()
    for text in (
        "现有库存 4,000 吨",
        "拟采购 20,000 吨",
        "下单量（吨）",
        "预测价（元/吨）",
        "年均盈亏（元/吨）",
        "下一工作日",
    ):
        assert text in page
    assert re.search(r"预计支出 [\d.,]+ [万亿]元", page)
    assert re.search(r"<td[^>]*>[\d.,]+ 万元</td>", page)
    assert not re.search("交易日|CNY/t", page.partition('id="repeat"')[0])
    rows = list(load_workbook(io.BytesIO(files["report.xlsx"]))["采购计划"].rows)
    cells = {heading.value: cell for heading, cell in zip(rows[2], rows[3], strict=True)}
    assert cells["下单量"].value == result.decisions.buying.today.now
    assert "吨" in cells["下单量"].number_format
    assert "元/吨" in cells["预测价"].number_format


@pytest.mark.parametrize("language", ["en", "zh"])
def test_rmse_is_explained_once_and_too_few_says_what_is_needed(result, language):
    assert result.verdicts.verdict.iloc[[0, -1]].tolist() == ["skill", "too few"]
    with use_language(language):
        text = "\n".join(words.headline(result))
    assert text.count("RMSE") == 1
    assert " 160" in text


def test_a_summary_leads_with_what_to_do(result):
    lines = chat.target_lines(chat.digest(result))
    assert lines[0].startswith("Simulated data")
    assert lines[1:4] == actions(result, ["call", "buying", "hedge"])
    assert lines[2].startswith("Buy now")
    assert [line.partition(" (")[0] for line in lines[4:]] == [f.when for f in words.first_screen_forecasts(result)]


def test_an_update_s_warnings_come_between_its_call_and_its_forecasts(tmp_path):
    desk = Desk(tmp_path, keys="call = {}\nwarnings.above = 1")
    desk.update(out=tmp_path / "out")
    lines = (tmp_path / "out/summary.txt").read_text(encoding="utf-8").splitlines()
    assert "likely" in lines[1]
    assert any(line.startswith("Warning: The price") for line in lines[2:-2])
    assert lines[-2].startswith("Next trading day")


def test_a_yard_sends_one_short_message(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr("orecast.live.notify.webhooks", lambda: ["mock"])
    monkeypatch.setattr("orecast.live.notify.send", lambda lines: sent.append(lines) or [])
    study = write_yard(tmp_path)
    for _ in range(2):
        orecast.update_all(study, lang="zh")
    (lines,) = sent
    assert [line.partition("：")[0] for line in (*lines[1:4], *lines[-3:])] == GRADES * 2
    assert "建议合计采购" in lines[4]
    # WeCom's limit for one message.
    assert len("\n".join(lines).encode()) <= 2048
