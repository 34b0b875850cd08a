"""A store that an earlier release wrote opens whole. Add a folder for each new format, and change none."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

import orecast
from orecast.io.output import csv_bytes
from orecast.messages import use_language


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "study") / "study.toml"


def holds(table, file):
    expected = pd.read_csv(file)
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(csv_bytes(table)))[expected.columns], expected)


def test_the_ledger_data_settings_and_warnings_of_format_1_are_all_there(study):
    holds(orecast.ledger(study, everything=True), study.with_name("ledger.csv"))
    shown = orecast.show(study, 4)
    holds(shown.data, study.with_name("data.csv"))
    assert shown.result.study.horizons == (1, 2)
    assert shown.briefing.issue.provenance["versions"]["orecast"] == "0.1.0"
    with use_language("zh"):
        assert "您设定的 900" in str(orecast.latest(study).warnings[0])


def test_updates_go_on_from_format_1(study):
    before = orecast.ledger(study)
    today = orecast.update(study, quote=1000, on="2019-05-09")
    issued = before.columns.drop(["actual", "error", "hit"])
    pd.testing.assert_frame_equal(today.briefing.ledger[issued][:-2], before[issued])
    assert today.briefing.ledger.actual[len(before) - 2] == 1000
    assert "level" not in {alert.kind for alert in today.raised}


def test_reading_migrates_nothing_on_disk(study):
    store = study.with_suffix(".orecast.db")
    before = store.read_bytes()
    assert len(orecast.ledger(study))
    assert len(orecast.values(study))
    assert store.read_bytes() == before


def test_a_late_correction_that_format_1_kept_as_a_revision_is_healed_by_the_next_update(study):
    rows = pd.read_csv(study.with_name("data.csv"), parse_dates=["date"])
    assert rows.release_date.notna().any()
    study.write_text(study.read_text().replace("[series.leader]", "[series.leader]\nlag_days = 0"))
    panel = orecast.update(study).result.timeline.panel
    for name in ("price", "leader"):
        corrected = rows[rows.series == name].groupby("date").value.last().astype(float)
        assert panel.quoted[:, panel.names.index(name)].tolist() == corrected[panel.origins].tolist()
