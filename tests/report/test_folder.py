"""Results replace and remove only what Orecast wrote."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from markets import led_market

import orecast
from orecast.io.output import BACKUP, MANIFEST, replace_results, result_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.startswith(".")}


@pytest.fixture
def prices(tmp_path):
    led_market(300).price.rename_axis("date").to_csv(tmp_path / "trading.csv")
    return tmp_path / "trading.csv"


def test_our_files_are_replaced_and_removed(tmp_path):
    replace_results(tmp_path, {"a.csv": b"1", "b.csv": b"1", "c.csv": b"1"})
    assert replace_results(tmp_path, {"a.csv": b"2", "b.csv": None}) == []
    assert replace_results(tmp_path, {"c.csv": b"3"}) == []
    assert contents(tmp_path) == {"a.csv": b"2", "c.csv": b"3"}


@pytest.mark.parametrize("ours_first", [False, True])
def test_a_file_that_the_user_wrote_or_edited_stays(tmp_path, ours_first):
    if ours_first:
        replace_results(tmp_path, {"a.csv": b"1", "b.csv": b"1"})
    theirs = {"a.csv": b"mine", "b.csv": b"mine"}
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    for content in (b"2", b"3"):
        (note,) = replace_results(tmp_path, {"a.csv": content, "b.csv": None})
        assert "a.orecast.csv" in str(note)
        assert contents(tmp_path) == theirs | {"a.orecast.csv": content}
    assert result_path(tmp_path, "a.csv").read_bytes() == b"3"
    (tmp_path / "a.csv").unlink()
    assert replace_results(tmp_path, {"a.csv": b"4"}) == []
    assert contents(tmp_path) == {"a.csv": b"4", "b.csv": b"mine"}


def test_a_write_that_stops_half_way_disowns_nothing(tmp_path, monkeypatch):
    replace_results(tmp_path, {"a.csv": b"1", "b.csv": b"1"})
    move = Path.replace

    def interrupted(source, place):
        if place.name == "b.csv":
            raise KeyboardInterrupt
        return move(source, place)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        replace_results(tmp_path, {"a.csv": b"2", "b.csv": b"2"})
    assert replace_results(tmp_path, {"a.csv": b"3", "b.csv": b"3"}) == []
    assert contents(tmp_path) == {"a.csv": b"3", "b.csv": b"3"}


def test_a_folder_with_no_manifest_is_recognised_but_for_what_came_later(prices):
    folder = prices.parent
    orecast.run(prices, models="ridge", out=folder, as_of=str(led_market(300).index[-2].date()))
    (folder / MANIFEST).unlink()
    before = contents(folder)
    for name in before:
        os.utime(folder / name, (1e9, 1e9 + 60 * (name in ("report.xlsx", "trading.csv"))))
    with pytest.warns(UserWarning, match="report.orecast.xlsx"):
        orecast.run(prices, models="ridge", out=folder)
    after = contents(folder)
    assert set(after) - set(before) == {"report.orecast.xlsx"}
    assert after["forecast.csv"] != before["forecast.csv"]
    assert all(after[name] == before[name] for name in ("report.xlsx", "trading.csv"))
    with ZipFile(folder / BACKUP) as backup:
        assert backup.read("0/forecast.csv") == before["forecast.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a limit on address space")
def test_results_are_written_under_a_limit_on_address_space(prices):
    limited = ["sh", "-c", 'ulimit -v 32000000 && exec "$@"', "sh", sys.executable, "-m", "orecast"]
    subprocess.run([*limited, "run", prices, "--models", "ridge", "--lang", "en", "--out", prices.parent], check=True)
    written = contents(prices.parent)
    assert {"forecast.csv", "report.xlsx", "forecast.png", "trading.csv"} <= set(written)
    assert b"No chart" in written["report.html"]
