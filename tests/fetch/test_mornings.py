"""Unattended mornings on a simulated market: what is fetched ends as the same data in files does."""

import threading
import time
from datetime import UTC, datetime

import pandas as pd
import pytest
import sqlalchemy as sa
from markets import led_market
from services import KEY, mock_eia, mock_fred

import orecast
from orecast.live import ingest
from orecast.messages import InputError

STUDY = """target = "price"
horizons = [1, 3]
members = ["ridge"]
calendar = "weekdays"
simulated = true
[backtest]
start = 2019-09-02
[series.price]
{price}
[series.leader]
{leader}
lag_days = 0
[series.noise]
{noise}
lag_days = 1
timezone = "America/New_York"
[series.output]
{output}
timezone = "America/New_York"
"""
FIRST_ROWS = 240


class World:
    """The target in a database, and its drivers on a server: a file, a paged service and one with vintages."""

    def __init__(self, folder, server, address):
        self.folder = folder
        self.server = server
        self.engine = sa.create_engine(address.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
        self.market = led_market(300).round(1)
        self.rows = FIRST_ROWS
        self.study = folder / "study.toml"
        self.study.write_text(
            STUDY.format(
                price='sql = "SELECT date, price FROM prices WHERE date >= :since"\ndatabase = "ORECAST_DB"',
                leader='url = "ORECAST_FEED"\ntimeout = 2',
                noise='eia = "PET.X.D"',
                output='fred = "OUTPUT"',
            )
        )
        self.publish()

    @property
    def known(self):
        return self.market.iloc[: self.rows]

    def releases(self):
        """Each month's figure comes out on the 10th of the next, and is revised a month later."""
        months = enumerate(pd.date_range("2016-01-01", "2020-02-01", freq="MS"))
        rows = [
            (f"{month:%Y-%m-%d}", f"{month + pd.DateOffset(months=later):%Y-%m}-10", str(100 + n % 7 + later / 4))
            for n, month in months
            for later in (1, 2)
        ]
        return [row for row in rows if row[1] <= f"{self.known.index[-1]:%Y-%m-%d}"]

    def publish(self):
        # A database keeps its rows in no order.
        prices = self.known.price.sample(frac=1, random_state=0).reset_index()
        prices.to_sql("prices", self.engine, if_exists="replace", index=False, dtype={"date": sa.Date})
        self.server.table("/leader", lambda: self.known.leader)
        mock_eia(self.server, "PET.X.D", lambda: self.known.noise.rename(lambda day: f"{day:%Y-%m-%d}"), page=10)
        mock_fred(self.server, self.releases)

    def from_files(self):
        folder = self.folder / "files"
        folder.mkdir()
        self.known.to_csv(folder / "market.csv")
        pd.DataFrame(self.releases(), columns=["date", "release_date", "output"]).to_csv(folder / "o.csv", index=False)
        files = dict.fromkeys(self.market, 'file = "market.csv"')
        (folder / "study.toml").write_text(
            STUDY.format(**files, output='file = "o.csv"\nrelease_date = "release_date"')
        )
        return orecast.run(folder / "study.toml")


@pytest.fixture
def make_world(tmp_path, server, monkeypatch):
    monkeypatch.setattr(ingest, "local_now", lambda *_: datetime(2020, 3, 4, tzinfo=UTC))

    def make(address=f"sqlite:///{tmp_path}/prices.db"):
        monkeypatch.setenv("ORECAST_DB", address)
        monkeypatch.setenv("ORECAST_FEED", f"{server.address}/leader?token={KEY}&from={{since}}")
        return World(tmp_path, server, address)

    return make


def replay(world, mornings, out=None):
    """Each morning names what goes wrong, if anything. Returns the last update."""
    server = world.server
    troubles = {
        "outage": ("/leader", lambda _: (503, "", {}), "leader"),
        "hang": ("/leader", server.hang, "leader"),
        "login": ("/leader", lambda _: "<html><input type='password'>", "leader"),
        "empty": ("/leader", lambda _: "date,leader\n", "leader"),
        "garbage": ("/eia/seriesid/PET.X.D", lambda _: {"response": {}}, "noise"),
        "busy": ("/fred/series/observations", lambda _: (429, "", {}), "output"),
    }
    today = orecast.update(world.study)
    for event in mornings:
        world.rows += 1
        if event == "revision":
            world.market.iloc[world.rows - 4] += 2.5
        world.publish()
        path, reply, driver = troubles.get(event, ("/unused", None, None))
        server.routes[path] = reply
        if event == "slow":
            usual = server.routes["/leader"]
            server.routes["/leader"] = lambda asked, usual=usual: time.sleep(0.5) or usual(asked)
        if event == "no database":
            with world.engine.begin() as connection:
                connection.exec_driver_sql("DROP TABLE prices")
            with pytest.raises(InputError, match=r"typed quote or an export\. ORECAST_DB"):
                orecast.update(world.study)
            continue
        server.calls.clear()
        today = orecast.update(world.study, out=out)
        assert today.briefing.issue.origin == world.known.index[-1].date()
        assert {each.about for each in today.briefing.warnings if each.kind == "unreadable"} == {driver} - {None}
        assert not today.held
        assert min(asked["from"] for path, asked in server.calls if path == "/leader") > "2019-10"
    return today


def check_end(world, today):
    expected = world.from_files()
    assert today.result.provenance.data_hash == expected.provenance.data_hash
    pd.testing.assert_frame_equal(today.result.forecast, expected.forecast)

    world.server.calls.clear()
    with world.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE prices")
    pd.testing.assert_frame_equal(orecast.run(world.study).forecast, expected.forecast)
    assert orecast.show(world.study, today.briefing.issue.origin).reproduced
    assert world.server.calls == []
    files = [file for file in world.folder.rglob("*") if file.is_file()]
    assert [file.name for file in files if KEY.encode() in file.read_bytes()] == []


def test_three_mornings_with_an_outage_and_a_revision(make_world):
    world = make_world()
    check_end(world, replay(world, ["outage", "revision", ""]))


@pytest.mark.slow
def test_twenty_mornings_with_the_target_in_postgresql(make_world, postgresql):
    world = make_world(postgresql)
    mornings = ["", "slow", "outage", "outage", "", "hang", "revision", "login", "", "no database"]
    mornings += ["", "empty", "garbage", "busy", "", "slow", "outage", "revision", "", ""]
    check_end(world, replay(world, mornings, world.folder / "results"))


def test_a_fetched_series_of_another_grade_is_held_at_the_gate(make_world):
    world = make_world()
    orecast.update(world.study)
    world.rows += 1
    world.market["leader"] *= 1.5
    world.publish()
    (held,) = orecast.update(world.study).held
    assert "ORECAST_FEED looks like another grade" in str(held)


def test_an_export_under_other_headers_stands_in_for_a_source_that_is_down(make_world, tmp_path):
    world = make_world()
    orecast.update(world.study)
    with world.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE prices")
    with pytest.raises(InputError, match="typed quote or an export"):
        orecast.update(world.study)
    recent = world.market.price[world.rows - 5 : world.rows + 1]
    export = tmp_path / "export.csv"
    pd.DataFrame({"one": recent, "twin": recent.mask(recent.index == recent.index[-1], 900)}).to_csv(export)
    with pytest.raises(InputError, match="holds none"):
        orecast.update(world.study, files=[export])
    pd.DataFrame({"light": recent - 20, "heavy": recent}).to_csv(export)
    assert orecast.update(world.study, files=[export]).briefing.forecast["last"][0] == recent.iloc[-1]


def test_an_empty_reply_is_a_warning_only_on_an_open_day(make_world, monkeypatch):
    world = make_world()
    orecast.update(world.study)
    world.server.routes["/leader"] = lambda _: "date,leader\r\n"
    for day, expected in ((7, []), (9, ["leader"])):
        monkeypatch.setattr(ingest, "local_now", lambda *_, day=day: datetime(2019, 12, day, tzinfo=UTC))
        warnings = orecast.update(world.study).briefing.warnings
        assert [each.about for each in warnings if each.kind == "unreadable"] == expected


def test_an_sqlite_file_is_sought_beside_the_study_and_two_queries_are_not_one_table(tmp_path):
    market = led_market(400).round(1)
    market.to_sql("prices", f"sqlite:///{tmp_path}/prices.db")
    table = '[series.{0}]\nsql = "select date, {0} from prices where {1}"\ndatabase = "sqlite:///prices.db"\n'
    fridays = "strftime('%w', date) = '5'"
    tables = table.format("price", fridays) + table.format("noise", fridays)
    (tmp_path / "study.toml").write_text(f'target = "price"\nmembers = ["ridge"]\n{tables}')
    timings = orecast.run(tmp_path / "study.toml").timeline.timings.set_index("series")
    assert timings.lag_days["noise"] == 7


def test_the_sources_of_many_targets_are_fetched_together_and_once(tmp_path, server):
    market = led_market(240).round(1)
    all_there = threading.Barrier(3, timeout=20)
    text = 'targets = ["price", "noise"]\nmembers = ["ridge"]\nhorizons = [1]\n'
    for name in market:
        server.routes[f"/{name}"] = lambda _, name=name: [all_there.wait(), market[name].to_csv()][1]
        text += f'[series.{name}]\nurl = "{server.address}/{name}"\nlag_days = 0\n'
    (tmp_path / "study.toml").write_text(text)
    assert orecast.update(tmp_path / "study.toml", target="noise").issued
    assert sorted(path for path, _ in server.calls) == ["/leader", "/noise", "/price"]
