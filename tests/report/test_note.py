"""The weekly note, on simulated markets."""

import re
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
from desks import Desk
from lxml import html
from markets import led_market, random_walks, study_of
from notes import FIGURE, Audit, Raw, agree, backtest_call, row_of, sections, text_of
from PIL import Image
from typer.testing import CliRunner

import orecast
from orecast.cli import app
from orecast.report.note.groups import Market
from orecast.report.note.history import History
from orecast.report.note.seasons import seasonal_rows

FRIDAY = date(2024, 11, 15)
SERIES = {
    "scrap": {"unit": "CNY/t"},
    "rebar_spot": {"unit": "元/吨"},
    "rebar_futures": {"unit": "CNY/t", "contract": "contract", "column": "close"},
    "scrap_stocks": {"unit": "万吨"},
    "scrap_arrivals": {},
    "mill_margin": {"unit": "CNY/t"},
    "furnace_rate": {"unit": "%"},
    "ore_port_stocks": {},
    "car_output": {"lag_days": 18},
    "rebar_volume": {},
}
STUDY = {
    "target": "scrap",
    "horizons": [1, 5],
    "timezone": "Asia/Shanghai",
    "members": ["ridge"],
    "backtest": {"start": date(2023, 6, 1), "refit_every": 250},
    "series": {name: {"lag_days": 0, **keys} for name, keys in SERIES.items()},
}


def steel_market():
    """Scrap follows rebar, and falls after its stocks rise. Rebar futures jump by 150 at each roll."""
    days = pd.bdate_range("2019-06-03", "2024-12-20", name="date")
    walks = random_walks(len(days), SERIES, seed=3).set_axis(days) / 1000
    follows = (walks.rebar_spot**0.5 / walks.scrap_stocks**0.5).shift(1).bfill()
    legs = (days.year - 2019) * 4 + days.quarter
    close = (3800 * walks.rebar_spot * walks.rebar_futures**0.1).round() + 150 * (legs % 2)
    fridays = days[days.day_of_week == 4]
    return {
        "scrap": (2500 * follows * walks.scrap**0.3).round(),
        "rebar_spot": (3900 * walks.rebar_spot).round(),
        "rebar_futures": pd.DataFrame({"close": close, "contract": [f"leg{leg}" for leg in legs]}),
        "scrap_stocks": (400 * walks.scrap_stocks).round(1),
        "scrap_arrivals": (50 * walks.scrap_arrivals["2022-06-01":]).round(2),
        "mill_margin": (900 * (walks.mill_margin - walks.mill_margin.iloc[-1]) - 200).round(1),
        "furnace_rate": (80 * walks.furnace_rate[fridays] ** 0.2).round(2),
        "ore_port_stocks": (12000 * walks.ore_port_stocks[fridays[fridays < "2024-03-01"]]).round(),
        "car_output": (250 * walks.car_output.resample("ME").last()[:-1]).round(1),
        "rebar_volume": (3e6 * walks.rebar_volume).round(),
    }


def raw_of(values, until, lag=0, **keys):
    return Raw({day.date(): value for day, value in values.items() if day.date() + timedelta(lag) <= until}, **keys)


def raw_future(table, until):
    """With one contract on each day, the day of a roll is no move."""
    rolls = table.index[table.contract != table.contract.shift()]
    return raw_of(table.close, until, roll_moves={day.date(): 0 for day in rolls})


@pytest.fixture(scope="module")
def market():
    return steel_market()


@pytest.fixture(scope="module")
def english(market):
    return orecast.note(STUDY, data=market, as_of=FRIDAY, lang="en")


def test_every_figure_agrees_with_the_rows_that_had_been_released(market, english):
    keys = {
        "mill_margin": {"percent": False},
        "furnace_rate": {"percent": False, "step": 7},
        "ore_port_stocks": {"step": 7, "stale": True},
        "car_output": {"step": 30, "lag": 18},
    }
    raws = {
        name.replace("_", " "): raw_future(rows, FRIDAY)
        if name == "rebar_futures"
        else raw_of(rows, FRIDAY, **keys.get(name, {}))
        for name, rows in market.items()
    }
    result = orecast.run(STUDY, data=market, as_of=FRIDAY)
    audit = Audit(english, raws, result, backtest_call(result, raws["scrap"], 5, FRIDAY - timedelta(7)))
    assert audit.count > 140
    # October's figure is dated before the note, and came out after it.
    assert row_of(english, "car output")[1].endswith("09-30")
    assert set(audit.pushes()) == {"rebar spot", "scrap stocks"}
    assert re.match("Supply and demand lean (tight|loose).*scrap stocks", english.points[2])
    assert "not issued at the time" in sections(english)["How the last call went"][0][-1]


def test_series_are_grouped_and_spreads_found(english):
    found = sections(english)
    names = [row[0] for title in ("Prices", "Supply, demand and stocks") for row in found[title][1]]
    expected = [
        "scrap",
        "Related prices",
        "rebar futures",
        "rebar spot",
        "Basis and spreads",
        "Basis: rebar spot − rebar futures",
        "Spread: rebar spot − scrap",
        "Supply",
        "scrap arrivals",
        "Demand",
        "furnace rate",
        "car output",
        "Stocks",
        "scrap stocks",
        "ore port stocks",
        "Costs and margins",
        "mill margin",
        "Trading",
        "rebar volume",
    ]
    assert [name[: len(start)] for name, start in zip(names, expected, strict=True)] == expected
    assert [cell.count("†") for cell in row_of(english, "rebar futures")[2:5]] == [0, 0, 1]
    assert row_of(english, "Basis")[4] == "–"
    assert row_of(english, "furnace rate")[2].endswith("points")


@pytest.mark.slow
def test_what_came_later_changes_nothing(market, english):
    known = {name: rows[: "2024-09-30" if name == "car_output" else str(FRIDAY)] for name, rows in market.items()}
    assert sections(orecast.note(STUDY, data=known, as_of=FRIDAY, lang="en")) == sections(english)


def test_chinese_has_the_same_figures_and_word_the_same_text(market, english):
    chinese = orecast.note(STUDY, data=market, as_of=FRIDAY, lang="zh")

    def figures(note):
        texts = [text for lines, rows in sections(note).values() for text in (*lines, *map(" ".join, rows))]
        spaced = (re.sub(r"[^\x00-\x7f−]", " ", text) for text in texts if "rebar volume" not in text)
        return [sorted(FIGURE.findall(re.sub("×10|80%", "", text.replace(" 10 ", " ")))) for text in spaced]

    assert figures(chinese) == figures(english)
    assert "元/吨" in chinese.points[0]
    assert "同比" in chinese.points[0]
    assert re.fullmatch(r"[\d.]+万 11-15", row_of(chinese, "rebar volume")[1])
    assert chinese.html.count("按春节对齐</figcaption>") == 6

    word = docx.Document(BytesIO(chinese.docx))
    tables = [table for table in word.tables if len(table.columns) > 2]
    cells = [row.cells[:1] if row.cells[0].grid_span > 1 else row.cells for table in tables for row in table.rows[1:]]
    page = sections(chinese)
    assert [[" ".join(cell.text.split()) for cell in row] for row in cells] == [
        row for _, rows in page.values() for row in rows
    ]
    assert {line for lines, _ in page.values() for line in lines} <= {each.text for each in word.paragraphs}
    assert len(word.inline_shapes) == 7
    assert word.styles["Normal"].element.xpath("w:rPr/w:rFonts/@w:eastAsia") == ["Microsoft YaHei"]
    moves = [cell.paragraphs[0].runs[0] for row in cells for cell in row[2:5] if len(row) == 6]
    assert {str(run.font.color.rgb) for run in moves if run.text.startswith("+")} == {"C62F2F"}
    assert not re.search(r"<script|(src|href)=\"(?!data:)", chinese.html)


def test_years_are_aligned_on_the_spring_festival():
    festivals = pd.to_datetime(["2021-02-12", "2022-02-01", "2023-01-22", "2024-02-10", "2025-01-29"])
    days = pd.date_range("2019-01-01", "2025-03-01")
    values = pd.Series(days.isin(festivals).astype(float), days)
    rows = seasonal_rows(History("x", "", "daily", values, 0 * values), lunar=True)
    assert rows[rows.value == 1][["year", "position"]].values.tolist() == [[year, 0] for year in range(2021, 2026)]
    assert rows.iloc[-1].position == pytest.approx(31 / 7)


def test_a_weekly_average_of_a_future_that_rolled_last_week(market):
    keys = {"contract": "contract", "column": "close"}
    study = {"target": "future", "average": "week", "horizons": [1, 2], "series": {"future": keys}}
    options = {"data": {"future": market["rebar_futures"]}, "as_of": date(2024, 10, 4), "models": "ridge"}
    note = orecast.note(study, **options)
    result = orecast.run(study, **options)
    raw = raw_future(market["rebar_futures"], date(2024, 10, 4))
    Audit(note, {"future": raw}, result, backtest_call(result, raw, 1, date(2024, 9, 27)))
    assert "†" in row_of(note, "future")[2]
    assert "quotes averaged" not in note.html
    assert "contract or the definition that was forecast" in note.html


@pytest.mark.parametrize(("rule", "step", "rows"), [("W-FRI", 7, 40), ("ME", 30, 90)])
def test_slow_and_short_targets_with_no_graph(rule, step, rows):
    days = pd.date_range(end="2024-05-31", periods=rows, freq=rule, name="date")
    market = random_walks(rows, ["cocoa", "warehouse stocks", "grindings"]).set_axis(days).round()
    study = study_of(market, members=["ridge"], horizons=[1], simulated=True)
    note = orecast.note(study, data=market)
    result = orecast.run(study, data=market)
    raws = {name: raw_of(market[name], date.max, step=step) for name in market}
    Audit(note, raws, result, backtest_call(result, raws["cocoa"], 1, days[-2].date()))
    assert [row[0] for row in sections(note)["Supply, demand and stocks"][1]][::2] == ["Stocks", "Other"]
    assert "no proven signal" in note.points[2]
    assert ("Seasonality" in sections(note)) == (step == 30)
    assert "Spring Festival" not in note.html


def test_a_morning_cutoff_shows_nothing_from_after_the_date_asked_for():
    market = led_market(200).round(1)
    daily = market.leader.asfreq("D").interpolate().round(1) + np.random.default_rng(0).integers(-9, 9, 280)
    series = {name: {"released": "15:00", "lag_days": 0} for name in ("price", "rain")}
    study = {"target": "price", "cutoff": "08:00", "members": ["ridge"], "horizons": [1], "series": series}
    note = orecast.note(study, data={"price": market.price, "rain": daily}, as_of="2019-09-27")
    assert row_of(note, "rain")[1].endswith("09-27")


def test_a_margin_that_is_negative_has_no_percentages():
    market = random_walks(300, ["meal", "beans"]).round()
    study = study_of(market, members=["ridge"], target="crush")
    study["series"]["crush"] = {"sum": {"meal": 1, "beans": -1}, "constant": -400}
    note = orecast.note(study, data=market)
    raw = raw_of(market.meal - market.beans - 400, date.max, percent=False)
    assert raw.latest < 0
    for cell, change in zip(row_of(note, "crush")[2:5], raw.changes(), strict=True):
        agree(cell, change)


def test_a_later_revision_a_break_and_a_category():
    market = random_walks(300, ["price", "stocks", "survey"]).round()
    days = market.index
    market.loc[days[-10] :, "stocks"] += 500
    first = pd.DataFrame({"date": days, "survey": market.survey.to_numpy(), "released": days})
    revised = first.iloc[[-8]].assign(survey=lambda rows: rows.survey + 30, released=days[-1])
    data = {
        "price": market.price,
        "stocks": market.stocks,
        "survey": pd.concat([first, revised]).reset_index(drop=True),
        "weather": pd.Series(["dry", "wet", "snow"] * 100, days),
    }
    study = study_of(market, members=["ridge"])
    study["series"]["stocks"]["breaks"] = [days[-10].date()]
    study["series"] |= {
        "survey": {"column": "survey", "release_date": "released"},
        "weather": {"kind": "category", "lag_days": 0},
    }
    note = orecast.note(study, data=data, as_of=days[-3])
    agree(row_of(note, "survey")[2], raw_of(market.survey, days[-3].date()).changes()[0])
    stocks = raw_of(market.stocks, days[-3].date(), roll_moves={days[-10].date(): 0})
    agree(row_of(note, "stocks")[3], stocks.changes()[1])
    assert row_of(note, "stocks")[5] == "–"
    assert row_of(note, "weather")[1].startswith("dry ")


def test_plans_are_left_out_of_a_note_for_outsiders(tmp_path):
    desk = Desk(
        tmp_path,
        rows=120,
        keys="[call]\n[buying]\nuse = 10\nmax_purchase = 30\nstock = 4321\nmin_stock = 50\nmax_stock = 5000",
    )
    own, public = (sections(orecast.note(desk.study, plans=plans))["What to do"][0] for plans in (True, False))
    assert "4,321" in own[1]
    assert public == own[:1]


def test_the_last_call_is_the_ledgers_and_the_store_alone_can_feed_the_note(tmp_path):
    desk = Desk(tmp_path)
    origin = desk.today
    desk.update()
    issued = desk.ledger().set_index("horizon").loc[3]
    desk.rows += 5
    desk.export()
    before = desk.store.read_bytes()
    fresh = sections(orecast.note(desk.study))
    assert desk.store.read_bytes() == before
    told, source = fresh["How the last call went"][0]
    forecast = issued["last"] + round(issued.forecast - issued["last"], 1)
    actual = desk.market.price[issued.date]
    agree(told.replace("80%", ""), [origin, issued["last"], forecast, issued.date, issued.q10, issued.q90, actual])
    assert "ledger" in source
    # On that date it had not been issued, since the test issued it today.
    assert "would have forecast" in orecast.note(desk.study, as_of=desk.today).html

    desk.update()
    for name in ("price", "leader"):
        (tmp_path / f"{name}.csv").unlink()
        desk.edit(f'file = "{name}.csv"\ncolumn = "{name}"\n', "")
    assert sections(orecast.note(desk.study)) == fresh


def test_many_targets_share_one_table_and_a_bad_one_stops_no_other(monkeypatch):
    # As in a large desk, where a target's forecast does not read the furthest of the others.
    monkeypatch.setattr("orecast.config.study.MOST_NEIGHBOURS", 0)
    market = led_market(300).round(1).assign(flat=5.0)
    study = study_of(market, members=["ridge"], targets=["price", "noise", "flat"], horizons=[1, 5, 8])
    note = orecast.note(study, data=market)
    found = sections(note)
    for name, outlook, review in zip(
        ("price", "noise"), found["Outlook"][1], found["How the last call went"][1], strict=True
    ):
        result = orecast.run(study, data=market, target=name)
        row = result.forecast.query("model == 'ensemble' and horizon == 5").iloc[0]
        move = round((row.forecast - row["last"]) / result.tick) * result.tick
        agree(" ".join(outlook), [row.date, row["last"] + move, move, row.q10, row.q90])
        raw = raw_of(market[name], date.max)
        origin, day, _, forecast, low, high, actual = backtest_call(result, raw, 5, raw.date - timedelta(7))
        agree(" ".join(review), [origin, forecast, low, high, actual, day])
        agree(row_of(note, name)[2], raw.changes()[0])
    assert "usable data: flat" in note.html
    assert note.notices[0].startswith("flat: ")


def test_the_graph_says_on_which_side_of_the_market_output_stands(tmp_path):
    names = ["铁矿石价格", "螺纹钢价格", "铁水产量", "螺纹钢表观消费", "焦炭成本"]
    days = pd.bdate_range("2024-01-01", periods=5)
    histories = {name: History(name, "", "daily", pd.Series(1.0, days), pd.Series(0.0, days)) for name in [*names, "x"]}

    def groups(target, **keys):
        study = orecast.Study(target=target, series={name: {} for name in histories}, **keys)
        return list(Market(study, histories, {}).groups.values())

    assert groups("铁矿石价格") == ["price", "price", "demand", "demand", "margin", "other"]
    assert groups("螺纹钢价格") == ["price", "price", "supply", "demand", "margin", "other"]
    own = tmp_path / "graph.toml"
    own.write_text('edges = [{source = "x", kind = "stock of", target = "铁矿石价格", sign = "-"}]', encoding="utf-8")
    assert groups("铁矿石价格", graph=own)[-1] == "stocks"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path, rows=120)


def test_what_the_sender_types_stays_text(desk, tmp_path):
    typed = '<script>alert(1)</script> {x} & "q"'
    Image.new("RGB", (3000, 1000), "navy").save(tmp_path / "logo.jpg")
    (tmp_path / "comment.txt").write_bytes(f"{typed}\r\n\r\n本周废钢价格上涨\x07".encode("gbk"))
    options = ["--firm", typed, "--disclaimer", typed, "--logo", tmp_path / "logo.jpg", "--out", tmp_path / "out"]
    options += ["--comment-file", tmp_path / "comment.txt"]
    done = CliRunner().invoke(app, ["note", str(desk.study), *map(str, options)])
    assert done.exit_code == 0, done.output
    page = html.fromstring((tmp_path / "out/note.html").read_text(encoding="utf-8"))
    assert not page.xpath("//script")
    assert text_of(page.body).count(typed) == 3
    word = docx.Document(tmp_path / "out/note.docx")
    assert [each.text.strip() for each in word.paragraphs].count(typed) == 3
    assert "本周废钢价格上涨" in [each.text for each in word.paragraphs]
    with ZipFile(tmp_path / "out/note.docx") as parts:
        assert Image.open(parts.open("word/media/image1.png")).size == (540, 180)


def picture(size, form="PNG"):
    content = BytesIO()
    Image.new("1", size).save(content, form)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>', "Save it as PNG"),
        (lambda: b"", "Save it as PNG"),
        (lambda: picture((900, 900), "JPEG")[:700], "damaged"),
        (lambda: picture((6000, 6000)), "too large"),
        (lambda: bytes(5_000_001), "5 MB"),
    ],
    ids=["svg", "empty", "cut short", "many pixels", "many bytes"],
)
def test_a_bad_logo_is_refused_by_name(desk, tmp_path, content, cause):
    (tmp_path / "mark.png").write_bytes(content())
    with pytest.raises(orecast.InputError, match=rf"mark\.png.*{cause}"):
        orecast.note(desk.study, logo=tmp_path / "mark.png", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_other_file_is_touched_and_an_open_or_edited_note_is_kept(desk, tmp_path, monkeypatch):
    out = tmp_path / "out"

    def files():
        return {path.name: path.read_bytes() for path in out.glob("[!.]*")}

    orecast.run(desk.study, out=out)
    run = files()
    orecast.note(desk.study, out=out)
    first = files()
    assert first == run | {name: first[name] for name in ("note.html", "note.docx")}

    def replace_unless_open(self, target, replace=Path.replace):
        if target.name == "note.docx":
            raise PermissionError(13, "The process cannot access the file")
        return replace(self, target)

    with monkeypatch.context() as windows, pytest.raises(orecast.InputError, match=r"note\.docx is open in Word"):
        windows.setattr(Path, "replace", replace_unless_open)
        orecast.note(desk.study, out=out, comment="new")
    assert files() == first

    (out / "note.docx").write_bytes(b"my own edits")
    with pytest.warns(UserWarning, match=r"note\.orecast\.docx"):
        orecast.note(desk.study, out=out, comment="new")
    assert files()["note.docx"] == b"my own edits"
    assert files()["note.html"] != first["note.html"]


def test_many_targets_look_a_week_of_steps_ahead_over_a_holiday():
    market = led_market(300).round(1)
    market.index = pd.bdate_range(end="2023-12-29", periods=len(market))
    study = study_of(market, members=["ridge"], targets=["price", "noise"], horizons=[1, 5], calendar="XNYS")
    assert "Horizon: in 5 " in orecast.note(study, data=market).html


def test_the_sender_is_told_that_the_forecast_has_stopped_working():
    market = led_market(600)
    moves = market.price.diff().fillna(0)
    moves.iloc[-60:] *= -1
    market = market.assign(price=market.price.iloc[0] + moves.cumsum()).round(1)
    note = orecast.note(study_of(market, members=["ridge"], horizons=[1]), data=market)
    assert any("forecast has stopped working" in notice for notice in note.notices)
