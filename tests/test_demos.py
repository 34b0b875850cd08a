"""The demos are the same studies in both languages."""

import pandas as pd
import pytest

import orecast
from orecast.config.study import load_study
from orecast.demos import DEMOS, write_demo
from orecast.messages import use_language
from orecast.report.text import has_chinese


def in_chinese(name, folder):
    with use_language("zh"):
        return write_demo(name, folder)


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_in_chinese_names_every_series_so_and_stays_labelled(name, tmp_path):
    path = in_chinese(name, tmp_path)
    study = load_study(path)
    assert all(has_chinese(series) for series in study.series)
    assert all(has_chinese(line) for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("#"))
    assert study.simulated == ("模拟" in study.title) == (name != "wti")
    for series in study.series.values():
        assert series.column in pd.read_csv(tmp_path / series.file, nrows=1)
        assert ("模拟" in str(series.file.name)) == study.simulated


def test_the_language_changes_no_forecast(tmp_path):
    studies = (write_demo("ore", tmp_path / "en"), in_chinese("ore", tmp_path / "zh"))
    pd.testing.assert_frame_equal(*(orecast.run(study, models="ridge").forecast for study in studies))


def test_a_demo_changes_its_language_unless_it_was_edited(tmp_path):
    write_demo("ore", tmp_path)
    path = in_chinese("ore", tmp_path)
    assert load_study(path).target == "铁矿石期货"
    edited = path.read_bytes() + b"# mine\n"
    path.write_bytes(edited)
    assert write_demo("ore", tmp_path).read_bytes() == edited
