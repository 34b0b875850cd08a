"""One Chinese study with awkward names, written once and read in every format."""

import csv
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from datetime import datetime
from xml.etree import ElementTree

import altair as alt
import numpy as np
import openpyxl
import pandas as pd
import pytest
import vl_convert
from reports import first_screen, in_tens, run, sections, text_of

from orecast.messages import use_language
from orecast.report import drawing, picture
from orecast.report.text import has_chinese, width_of, wrapped

FORMULA, MARKUP, TITLE = "=1+1", "<b>x</b>", "江阴重废 <i>&"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report") / "废钢 预测"


@pytest.fixture(scope="module")
def result(folder):
    market = in_tens().rename(columns={"leader": FORMULA, "noise": MARKUP})
    market.loc[market.index[-60:], MARKUP] = np.nan
    series = {"price": {"unit": "元/吨"}, FORMULA: {}, MARKUP: {}}
    return run(market, lang="zh", out=folder, title=TITLE, simulated=True, series=series)


@pytest.fixture(scope="module")
def page(result, folder):
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def book(result, folder):
    return openpyxl.load_workbook(folder / "report.xlsx")


def test_chinese_is_real_text_and_nothing_is_loaded(page):
    assert TITLE in first_screen(page)
    assert "元/吨" in first_screen(page)
    assert ">实际值</text>" in page
    assert not re.search(r"<script|<img|<iframe|@import|@font-face|\bsrc=|url\((?!#)", page)
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'href="([^"]*)"', page))


def test_names_stay_text_in_the_page(page):
    assert MARKUP not in page
    assert "<i>&" not in page
    assert MARKUP in text_of(page)
    assert FORMULA in text_of(page)


def test_names_stay_text_in_the_workbook_and_in_csv(book, folder):
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {FORMULA, MARKUP} <= {cell.value for cell in cells}
    assert not any(cell.data_type == "f" for cell in cells)
    with (folder / "quality.csv").open(encoding="utf-8-sig", newline="") as file:
        assert MARKUP in [row["series"] for row in csv.DictReader(file)]


def test_names_stay_text_in_charts(result):
    chart = drawing.marks(pd.DataFrame({"name": [MARKUP, FORMULA]}), "point", {"y": drawing.categories("name")})
    with use_language("zh"):
        pictures = drawing.svg(chart), picture.picture_svg(result, drawing.direction_colours())
    assert {MARKUP, FORMULA} <= set(ElementTree.fromstring(pictures[0]).itertext())
    assert ElementTree.fromstring(pictures[1]).find(".//{*}i") is None


def test_the_first_screen_quotes_the_forecast_in_the_market_s_tens(result, page):
    assert result.tick == 10
    for row in result.forecast.query("model == 'ensemble'").itertuples():
        low, price, high = (f"{round(value, -1):,.0f}" for value in (row.q10, row.forecast, row.q90))
        assert f"{price} {row.date:%Y-%m-%d} 80% 区间 {low} 至 {high}" in first_screen(page)


def test_a_stale_driver_is_named_on_the_first_screen_with_its_age(page):
    assert f"{MARKUP}（已 84 天未更新）" in first_screen(page)


def test_the_last_call_is_the_latest_resolved_and_says_that_it_is_from_the_backtest(result, page):
    origin, last = result.timeline.panel.origins[-1], result.forecast["last"].iloc[0]
    assert re.search(rf"预测 {origin} 为 .*?实际为 {last:,.0f}，.*?来自回测", first_screen(page))


def test_scores_stand_beside_no_change_s(result, page):
    ours, naive = (result.scores.query("model == @name and horizon == 1").iloc[0] for name in ("ensemble", "no-change"))
    assert f"准确率 {ours.accuracy:.2%} {naive.accuracy:.2%}" in text_of(page)
    assert sections(page) == ["backtest", "calibration", "drivers", "models", "data", "repeat"]


def test_the_workbook_holds_real_numbers_and_dates_in_columns_of_set_width(result, book):
    sheet, expected = book["回测"], result.backtest.query("model == 'ensemble'")
    heads, *rows = sheet.iter_rows(min_row=3, values_only=True)
    table = pd.DataFrame(rows, columns=heads)
    assert isinstance(rows[0][0], datetime)
    assert table["预测起点"].tolist() == expected.origin.tolist()
    np.testing.assert_allclose(table["预测值"], expected.forecast)
    assert all(sheet.column_dimensions["A"].width >= 12 for sheet in book)


def test_simulated_data_is_labelled_wherever_it_shows(result, folder, page, book):
    with use_language("zh"):
        assert re.search("模拟数据|Simulated", picture.picture_svg(result, drawing.direction_colours()))
    assert "模拟数据" in first_screen(page)
    assert all("模拟数据" in sheet["A1"].value for sheet in book)
    assert "模拟数据" in (folder / "summary.txt").read_text(encoding="utf-8")
    assert json.loads((folder / "summary.json").read_text(encoding="utf-8"))["simulated"]
    assert "模拟数据" in result.charts["fan"].title


def test_a_chat_gets_a_few_lines_and_one_picture(result, folder):
    assert len((folder / "summary.txt").read_text(encoding="utf-8").splitlines()) <= 6
    signature, width = struct.unpack(">8s8xI", (folder / "forecast.png").read_bytes()[:20])
    assert (signature, width) == (b"\x89PNG\r\n\x1a\n", 1140)


def test_without_a_chinese_font_the_picture_has_no_chinese_and_keeps_its_unit(result, monkeypatch):
    monkeypatch.setattr(picture, "can_draw_chinese", lambda: False)
    monkeypatch.setattr(vl_convert, "svg_to_png", lambda drawn, scale: drawn)
    with use_language("zh"):
        drawn = picture.picture_bytes(result)
    assert not has_chinese(drawn)
    assert "CNY/t" in drawn


@pytest.mark.skipif(sys.platform != "linux", reason="fonts are hidden through fontconfig")
def test_a_machine_with_no_fonts_is_recognised(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    code = "from orecast.report.text import can_draw_chinese; assert not can_draw_chinese()"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}, check=True
    )


@pytest.mark.parametrize("text", ["回测截至 2023-12-29，距本次预测已有 340 天。" * 3, "plain words " * 9, "x" * 99])
def test_wrapping_loses_nothing_and_keeps_to_its_width(text):
    lines = wrapped(text, 20)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(width_of, lines)) <= 20


def test_a_result_shows_itself_in_its_own_language_and_its_charts_can_be_changed(result):
    assert TITLE in repr(result)
    assert "可信程度" in result._repr_html_()
    assert 'srcdoc="&lt;!doctype html&gt;' in result._repr_html_()
    charts = result.charts
    assert {"fan", "levels_1", "changes_3", "quantile_reliability", "chance_reliability_1"} <= set(charts)
    for chart in charts.values():
        chart.to_dict(validate=True)
    budget = alt.Chart().mark_rule().encode(y=alt.datum(3000))
    assert "Budget" in vl_convert.vegalite_to_svg((charts["fan"] + budget).properties(title="Budget").to_dict())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_on_a_phone_without_scripts_the_page_fits_and_a_rise_is_red(page, folder):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, requests = browser.new_page(viewport={"width": 375, "height": 700}, java_script_enabled=False), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((folder / "report.html").as_uri())
        assert len(requests) == 1
        assert tab.evaluate("document.documentElement.scrollWidth") == 375
        assert tab.locator(".chart text").first.bounding_box()["height"] >= 11
        colour = tab.locator(".rise").first.evaluate("element => getComputedStyle(element).color")
    red, green, _ = map(int, re.findall(r"\d+", colour))
    assert red > 2 * green
