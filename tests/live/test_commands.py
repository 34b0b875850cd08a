"""`update`, `ledger` and `show`, with the files that they write."""

import io
import json
from pathlib import Path

import pandas as pd
from desks import Desk
from typer.testing import CliRunner

from orecast.cli import app


def orecast(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_one_study_s_failure_stops_no_other_nor_does_a_workbook_open_in_excel(desk, tmp_path, monkeypatch):
    broken = Desk(tmp_path / "broken")
    (broken.folder / "price.csv").write_text("Your login has expired.")
    desk.configure("warnings.above = 1")
    replace = Path.replace

    def held_by_excel(staged, file):
        if file.suffix == ".xlsx":
            raise PermissionError
        return replace(staged, file)

    monkeypatch.setattr(Path, "replace", held_by_excel)
    desk.rows += 1
    desk.export()
    done = orecast("update", broken.study, desk.study, "--out", tmp_path / "out")
    assert done.exit_code == 2
    assert "price.csv" in done.stderr
    assert "Close it in Excel" in done.stdout
    out = tmp_path / "out" / "desk-study"
    ledger, backtest = (pd.read_csv(out / f"{name}.csv") for name in ("ledger", "backtest"))
    assert list(ledger) == [
        *backtest,
        "issued_at",
        "error",
        "hit",
        "corrected",
        "advice",
        "view",
        "view_error",
        "reason",
    ]
    assert ledger.actual.notna().tolist() == [True, False, False, False]
    (warning,) = [w for w in json.loads((out / "update.json").read_bytes())["warnings"] if w["kind"] == "level"]
    first_screen = (out / "report.html").read_text(encoding="utf-8").split("<section")[0]
    assert warning["text"] in done.stdout
    assert warning["text"] in first_screen
    assert "Issued on 2019-12-02" in first_screen


def test_a_typed_quote_is_issued_listed_and_shown_again_in_chinese(desk, tmp_path):
    done = orecast(
        "update", desk.study, "--quote", "1003.5", "--quote", "leader＝950", "--on", "2019/12/3", "--lang", "zh"
    )
    assert done.exit_code == 0
    assert "实际为 1,003.5" in done.stdout
    assert (desk.folder / "study-forecast" / "ledger.csv").exists()
    listed = pd.read_csv(io.BytesIO(orecast("ledger", desk.study, "--all").stdout_bytes))
    assert listed.issue.tolist() == [1, 1, 2, 2]
    shown = orecast("show", desk.study, 2, "--out", tmp_path / "shown")
    assert "comes out the same" in shown.stdout
    assert pd.read_csv(tmp_path / "shown" / "data.csv").groupby("series").value.last().tolist() == [950, 1003.5]
    assert json.loads((tmp_path / "shown" / "issued.json").read_bytes())["study"]["horizons"] == [1, 3]


def test_a_quote_finds_a_series_whose_name_has_full_width_brackets(desk):
    desk.edit("[series.leader]", '[series."螺纹（上海）"]')
    for name, value in (("螺纹（上海）", 950), ("螺纹(上海)", 951)):
        done = orecast("update", desk.study, "--quote", f"{name}={value}", "--on", desk.today.date())
        assert done.exit_code == 0, done.output
