import json
import subprocess
import sys

import pandas as pd
import pytest
from markets import led_market
from typer.testing import CliRunner

from orecast.cli import app

STUDY = """target = "price"
members = ["ridge"]
[series.price]
file = "prices.csv"
column = "price"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    led_market(300).round(1).to_csv("prices.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path


def orecast(*arguments):
    return CliRunner().invoke(app, list(arguments))


def test_a_two_column_file_needs_no_study(folder):
    prices = led_market(300).price.round(1)
    prices.to_csv("two.csv")
    done = orecast("run", "two.csv", "--models", "ridge")
    assert (done.exit_code, done.stderr) == (0, "")
    rows = pd.read_csv("two-forecast/forecast.csv", parse_dates=["date"]).query("model == 'ensemble'")
    assert (rows.date > prices.index[-1]).all()
    assert (rows["last"] == prices.iloc[-1]).all()
    assert ((rows.q10 < prices.iloc[-1]) & (prices.iloc[-1] < rows.q90)).all()
    summary = json.loads((folder / "two-forecast/summary.json").read_text(encoding="utf-8"))
    assert {"seed", "versions", "data_hash"} <= set(summary)
    assert [row["horizon"] for row in summary["horizons"]] == rows.horizon.tolist()


@pytest.mark.parametrize(
    ("study", "named"),
    [
        (STUDY.replace("prices.csv", "gone.csv"), "gone.csv"),
        (STUDY.replace('column = "price"', 'column = "prise"'), "prise"),
        ("horizon = [1]\n" + STUDY, "horizons"),
        (STUDY.replace("ridge", "rigde"), "ridge"),
        (STUDY + "[models.ridge]\nhalf_life = 3", "half_life_years"),
        (STUDY.replace("prices.csv", "short.csv"), "observations"),
        (STUDY.replace("prices.csv", "flat.csv"), "price"),
        (STUDY + "[backtest]\nstart = 2019-01-10", "backtest.start"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_last_output_whole(folder, study, named):
    led_market(12).to_csv("short.csv")
    led_market(300).assign(price=5.0).to_csv("flat.csv")
    (folder / "out").mkdir()
    (folder / "out/forecast.csv").write_text("yesterday")
    (folder / "study.toml").write_text(study)
    done = orecast("run", "study.toml", "--out", "out")
    assert done.exit_code == 2
    assert named in done.stderr
    assert len(done.stderr.strip().splitlines()) == 1
    assert [(file.name, file.read_text()) for file in (folder / "out").iterdir()] == [("forecast.csv", "yesterday")]


def test_an_output_folder_that_cannot_be_written_is_named():
    done = orecast("run", "study.toml", "--out", "prices.csv/out", "--lang", "zh")
    assert done.exit_code == 2
    assert "无法写入" in done.stderr


def test_init_writes_a_study_that_runs_and_never_overwrites_one():
    assert orecast("init", "prices.csv", "--target", "PRICE").exit_code == 2
    assert orecast("init", "prices.csv", "--target", "PRICE", "--out", "new.toml").exit_code == 0
    assert orecast("run", "new.toml", "--models", "ridge").exit_code == 0


def test_inspect_lists_the_series_without_importing_jax():
    code = "import sys; from orecast.cli import app; app(['inspect', 'prices.csv', '--json'], standalone_mode=False)"
    done = subprocess.run([sys.executable, "-c", code + "; assert 'jax' not in sys.modules"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert [(s["name"], s["count"]) for s in json.loads(done.stdout)] == [(n, 300) for n in led_market(9)]


def test_models_lists_each_model_with_its_settings():
    assert "ridge: " in orecast("models").stdout
    assert "    half_life_years = " in orecast("models").stdout


@pytest.mark.parametrize(
    "name", ["scrap", *(pytest.param(name, marks=pytest.mark.slow) for name in ("wti", "ore", "soybean"))]
)
def test_the_demos_run_and_say_when_they_are_simulated(folder, name):
    done = orecast("demo", name, "--out", "demo")
    assert done.exit_code == 0, done.output
    for text in (done.stdout, (folder / "demo/report.html").read_text(encoding="utf-8")):
        assert ("simulated" in text.lower()) == (name != "wti")


def test_set_settles_an_ambiguous_file(folder):
    (folder / "few.csv").write_text("date,price\n01/02/2024,5\n03/04/2024,6\n")
    assert "date_format" in orecast("inspect", "few.csv").stderr
    listed = orecast("inspect", "few.csv", "--json", "--set", "date_format=%d/%m/%Y").stdout
    assert json.loads(listed)[0]["last_date"] == "2024-04-03"


@pytest.mark.parametrize(("command", "key"), [("init", "target"), ("init", "out"), ("inspect", "source")])
def test_a_set_key_that_is_no_reading_key_is_refused(command, key):
    done = orecast(command, "prices.csv", "--set", f"{key}=price")
    assert (done.exit_code, f'"{key}" is not a known key' in done.stderr) == (2, True)
