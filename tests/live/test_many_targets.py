"""The daily job of a study with `targets`, on a simulated market."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import orecast
from orecast.cli import app

DAYS = pd.bdate_range("2020-01-01", periods=121, name="date")
TODAY = str(DAYS[-1].date())
STUDY = """targets = ["north", "south"]
horizons = [1]
[series]
north = { file = "north.csv", column = "price" }
south = { file = "south.csv", column = "price" }
market = { file = "market.csv", column = "close", lag_days = 0 }
"""


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    """Write each series to a file of its own, up to the day before `TODAY`."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    market = pd.Series(rng.normal(0, 10, len(DAYS)).cumsum(), DAYS)
    table = pd.DataFrame({"north": 2000 + market.ewm(halflife=2).mean(), "south": 3000 + market.ewm(halflife=1).mean()})
    table = (table + rng.normal(0, 1, table.shape).cumsum(axis=0)).assign(market=4000 + market).round(1)
    for name, column in (("north", "price"), ("south", "price"), ("market", "close")):
        table[name][:-1].rename(column).to_csv(f"{name}.csv")
    (tmp_path / "desk.toml").write_text(STUDY)
    return table


def forecast(result):
    return result.forecast.forecast.iloc[0]


def latest_seen(result, name):
    panel = result.timeline.panel
    return panel.quoted[-1, panel.names.index(name)]


def test_a_quote_typed_for_one_target_is_seen_by_all_and_can_be_shown_again_and_undone(tmp_path):
    (tmp_path / "desk.toml").write_text(STUDY.replace('"price" }', '"price", lag_days = 0 }'))
    first = orecast.update_all("desk.toml")
    assert first["north"].fitted > 0
    old = latest_seen(first["south"].result, "north")

    orecast.update("desk.toml", target="north", quote=old + 4, on=DAYS[-2].date())
    assert len(orecast.ledger("desk.toml", target="south", everything=True)) == 1
    south = orecast.update("desk.toml", target="south")
    assert latest_seen(south.result, "north") == old + 4
    assert south.issued
    assert forecast(south.result) == pytest.approx(orecast.run_all("desk.toml").forecast.iloc[1], rel=1e-12)
    assert orecast.show("desk.toml", 1, target="south").reproduced

    undone = orecast.undo_all("desk.toml")
    assert [forecast(each.result) for each in undone.values()] == [forecast(each.result) for each in first.values()]
    assert undone["south"].fitted == 0


def test_one_target_keeps_the_others_data_and_issues_nothing_for_them():
    orecast.update("desk.toml", target="south")
    assert orecast.latest("desk.toml", target="north") is None
    assert set(orecast.values("desk.toml", target="north").series) == {"north", "market"}
    assert orecast.show("desk.toml", 1, target="south").reproduced
    with pytest.raises(orecast.InputError, match="soon"):
        orecast.update("desk.toml", target="south", quote={"north": "soon"}, on=TODAY)
    north = orecast.update("desk.toml", target="north")
    assert (north.fresh, north.issued, north.fitted) == (True, True, 0)


def test_an_unreadable_target_stops_no_other(tmp_path):
    good = (tmp_path / "north.csv").read_text()
    (tmp_path / "north.csv").write_text("nothing here")
    assert orecast.run_all("desk.toml").error.notna().tolist() == [True, False]
    with pytest.warns(UserWarning, match='"north" could not be read'):
        orecast.run("desk.toml", target="south")

    (tmp_path / "north.csv").write_text(good)
    before = orecast.update_all("desk.toml")["south"]
    (tmp_path / "north.csv").unlink()
    after = orecast.update_all("desk.toml")
    assert isinstance(after["north"], orecast.InputError)
    assert forecast(after["south"].result) == forecast(before.result)
    assert "stored values are used" in str(after["south"].notes[0])


@pytest.mark.slow
def test_the_command_line_takes_the_whole_desks_quotes_and_files_at_once(tmp_path, prices):
    def orecast_cli(command, *options):
        return CliRunner().invoke(app, [command, "desk.toml", *options])

    def origins():
        return [str(orecast.latest("desk.toml", target=name).issue.origin) for name in ("north", "south")]

    orecast.update_all("desk.toml")
    unnamed = orecast_cli("update", "--quote", "2000", "--on", TODAY)
    assert (unnamed.exit_code, "north=" in unnamed.stderr) == (2, True)

    prices.south[-10:].rename("price").to_csv("export.csv")
    typed = ("--quote", f"north={prices.north.iloc[-1]}", "--on", TODAY)
    assert orecast_cli("update", "--file", "export.csv", *typed).exit_code == 0
    assert origins() == [TODAY, TODAY]
    assert len(pd.read_csv(tmp_path / "desk-forecast/south/ledger.csv")) == 2

    orecast.undo("desk.toml", target="north")
    assert orecast.values("desk.toml", target="south", series="south").date.max() == DAYS[-2]
