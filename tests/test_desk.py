"""Many targets, many studies, and a cluster."""

import os
import signal
from pathlib import Path

import joblib
import pandas as pd
import pytest
from markets import led_market, random_walks, study_of
from typer.testing import CliRunner

import orecast
from orecast.cli import app
from orecast.config import study as study_file
from orecast.config.study import file_name
from orecast.io import sources
from orecast.runner import targets

STUDY = """targets = ["north", "<b>south</b>"]
members = ["ridge"]
horizons = [1]
[series.north]
file = "prices.csv"
column = "price"
[series."<b>south</b>"]
file = "prices.csv"
column = "noise"
[series.leader]
file = "prices.csv"
lag_days = 0
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    led_market(300).round(1).to_csv("prices.csv")
    (tmp_path / "desk.toml").write_text(STUDY)
    return tmp_path


def test_each_target_gets_its_own_forecast_from_one_reading_of_the_file(monkeypatch):
    opened, file_grids = [], sources.file_grids
    monkeypatch.setattr(sources, "file_grids", lambda *arguments: opened.append(1) or file_grids(*arguments))
    table = orecast.run_all("desk.toml").set_index("target")
    assert len(opened) == 1
    assert table.verdict.to_dict() == {"north": "skill", "<b>south</b>": "no evidence"}
    alone = orecast.run("desk.toml", target="North")
    assert set(alone.drivers.driver) == {"leader", "<b>south</b>"}
    assert table.forecast["north"] == alone.forecast.forecast[0]


def test_targets_shared_among_processes_give_the_numbers_and_language_of_one(folder, monkeypatch):
    monkeypatch.setattr(targets, "FEWEST_PER_PROCESS", 1)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    (folder / "short.toml").write_text(STUDY.replace("[1]", "[1]\n[backtest]\nstart = 2000-01-01"))
    shared = orecast.run_all("desk.toml", "short.toml", out="shared", lang="zh")
    monkeypatch.setattr(targets, "MOST_PROCESSES", 1)
    pd.testing.assert_frame_equal(shared, orecast.run_all("desk.toml", "short.toml", out="one", lang="zh"))
    assert shared.error.notna().tolist() == [False, False, True, True]
    for file in ("index.html", "desk/north/backtest.csv", "desk/north/summary.txt"):
        assert (folder / "shared" / file).read_bytes() == (folder / "one" / file).read_bytes()


@pytest.mark.slow
def test_an_update_s_reports_are_the_same_from_other_processes(folder, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    orecast.update_all("desk.toml")
    orecast.update_all("desk.toml", out="one", lang="zh")
    monkeypatch.setattr(targets, "FEWEST_PER_PROCESS", 1)
    orecast.update_all("desk.toml", out="shared", lang="zh")
    for file in ("north/backtest.csv", "north/summary.txt", "north/report.html"):
        assert (folder / "shared" / file).read_bytes() == (folder / "one" / file).read_bytes()


def test_a_long_list_is_fitted_in_pools_and_its_reports_are_drawn_on_request(folder, monkeypatch):
    monkeypatch.setattr(study_file, "POOL_SIZE", 2)
    random_walks(200, "abcde").round(1).to_csv("walks.csv")
    series = "".join(f"{name} = {{ file = 'walks.csv' }}\n" for name in "abcde")
    (folder / "long.toml").write_text(f"targets = {list('abcde')}\nhorizons = [1]\n[series]\n{series}")
    assert study_file.load_study(folder / "long.toml").pools == [("a", "b"), ("c", "d", "e")]
    table = orecast.run_all("long.toml", out="out", lang="en").set_index("target")
    page = (folder / "out/index.html").read_text(encoding="utf-8")
    assert "5 of 5" in page
    assert "drawn on request" in page
    assert not list(folder.glob("out/*/report.html"))

    alone = orecast.run("long.toml", target="d")
    assert set(alone.drivers.driver) == {"c", "e"}
    assert alone.forecast.forecast[0] == table.forecast["d"]
    updated = orecast.update_all("long.toml")
    assert [today.result.forecast.forecast[0] for today in updated.values()] == table.forecast.tolist()


@pytest.mark.slow
def test_every_report_of_a_long_list_can_be_asked_for(folder, monkeypatch):
    monkeypatch.setattr(study_file, "POOL_SIZE", 1)
    assert CliRunner().invoke(app, ["run", "desk.toml", "--out", "out", "--reports"]).exit_code == 0
    assert len(list(folder.glob("out/*/report.html"))) == 2


def test_a_bad_study_stops_no_other_and_the_overview_links_each_report(folder):
    (folder / "bad.toml").write_text(STUDY.replace("horizons", "horizon"))
    done = CliRunner().invoke(app, ["run", "bad.toml", "desk.toml", "--out", "out"])
    assert done.exit_code == 2
    assert "bad.toml" in done.stderr
    page = (folder / "out/index.html").read_text(encoding="utf-8")
    assert "<b>south" not in page
    for place in ("desk/north", f"desk/{file_name('<b>south</b>')}"):
        assert f"{place}/report.html" in page
        assert (folder / "out" / place / "report.html").exists()
    assert pd.read_csv("out/overview.csv").error.notna().tolist() == [True, False, False]


def test_an_overview_that_is_open_in_excel_is_named_as_out_of_date(folder, monkeypatch):
    def held(staged, file):
        raise PermissionError

    monkeypatch.setattr(Path, "replace", held)
    with pytest.warns(UserWarning, match="out of date") as warned:
        orecast.run_all("absent.toml", out="out")
    assert any("overview.csv" in str(each.message) for each in warned)


def test_a_study_of_many_targets_is_not_run_as_its_first():
    with pytest.raises(orecast.InputError, match="2 targets"):
        orecast.run("desk.toml")


def test_a_targets_name_never_leaves_its_folder_or_meets_anothers():
    names = ["../up", "a/b", "a:b", "a_b", "con", "重废", ".."]
    assert len({file_name(name) for name in names}) == len(names)
    assert not any(set(file_name(name)) & set("./\\:") for name in names)
    assert file_name("重废") == "重废"


def test_a_cluster_gives_the_same_numbers_though_a_worker_is_killed_midway():
    distributed = pytest.importorskip("distributed")
    market, killed = led_market(900), []
    keys = study_of(market, members=["ridge", "trees"], backtest={"refit_every": 25})
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as workers, orecast.cluster(workers.scheduler_address):

        def kill_one(done, total):
            if done == total // 3:
                killed.append(next(iter(workers.workers.values())).pid)
                os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

        there = orecast.run(keys, data=market, progress=kill_one)
        assert sum(prefix.state_counts["memory"] for prefix in workers.scheduler.task_prefixes.values()) > 20
    assert killed
    assert there.failures == ()
    pd.testing.assert_frame_equal(there.backtest, orecast.run(keys, data=market).backtest, check_exact=True)
