"""Each kind of source against a server of our own, with simulated prices."""

import io
import json
import logging
import os
import sqlite3
import threading
from datetime import date
from itertools import repeat
from urllib.parse import urlsplit

import pandas as pd
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from markets import random_walks
from services import KEY, mock_eia, mock_fred, serving
from typer.testing import CliRunner

import orecast
from orecast.cli import app
from orecast.config.remote import Remote
from orecast.config.series import SeriesSpec
from orecast.io import grid
from orecast.io.fetch import akshare, fred, request, sql, tushare
from orecast.io.fetch.registry import fetch_all
from orecast.io.sources import Sources
from orecast.messages import InputError

PRICES = random_walks(60, ["scrap", "rebar"]).round(1)


def read(after=None, **keys):
    spec = SeriesSpec(**keys)
    sources = Sources()
    sources.fetch([(spec.remote, after)])
    return sources.series("scrap", spec)


def refusal(**keys):
    with pytest.raises(InputError) as caught:
        read(**keys)
    return str(caught.value)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": f"https://me:{KEY}@prices.invalid/a.csv"}, "password or a key"),
        ({"url": f"https://prices.invalid/a.csv?api_key={KEY}"}, "password or a key"),
        ({"url": "ORECAST_FRED_KEY"}, "another service"),
        ({"url": "file:///prices.csv"}, "http://"),
        ({"url": "https://prices.invalid/a.csv", "file": "a.csv"}, "cannot be in the same"),
        ({"sql": "select 1", "database": f"postgresql://me:a/{KEY}@db.invalid/x"}, "password or a key"),
        ({"sql": "select 1", "database": "mysql://me@db.invalid/x?init_command=x"}, "init_command"),
        ({"sql": "select 1"}, "database"),
        ({"sql": "delete from quotes", "database": "sqlite:///a.db"}, "one SELECT"),
        ({"sql": "select 1; commit", "database": "sqlite:///a.db"}, "one SELECT"),
        ({"akshare": "RB0"}, "RB2605"),
        ({"eia": "../other"}, "PET.RWTC.D"),
    ],
)
def test_a_study_holds_no_secret_and_no_command(keys, words):
    with pytest.raises(InputError, match=words) as caught:
        orecast.Study(target="a", series={"a": keys})
    assert KEY not in str(caught.value)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    sqlite = request.param == "sqlite"
    address = f"sqlite:///{tmp_path}/价 格.db" if sqlite else request.getfixturevalue("postgresql")
    monkeypatch.setenv("ORECAST_DB", address)
    engine = sa.create_engine(address.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    types = {"date": sa.Date, "scrap": sa.Numeric(10, 1)}
    PRICES.reset_index().to_sql("quotes", engine, if_exists="replace", index=False, dtype=types)
    return engine


def test_a_query_gives_the_rows_from_the_date_asked(database):
    query = "SELECT date, scrap FROM quotes WHERE date >= :since AND 'a;b' LIKE 'a%' ORDER BY date; "
    assert read(sql=query, database="ORECAST_DB").rows.value.tolist() == PRICES.scrap.tolist()
    recent = read(PRICES.index[-5].date(), sql=query, database="ORECAST_DB").rows
    assert recent.date.tolist() == PRICES.index[-5:].tolist()
    assert "nothing_here" in refusal(sql="select nothing_here from quotes", database="ORECAST_DB")


def test_a_row_that_a_correction_has_moved_is_kept(database):
    with database.begin() as connection:
        connection.exec_driver_sql("DELETE FROM quotes WHERE date = '2019-02-01'")
        connection.exec_driver_sql("INSERT INTO quotes VALUES ('2019-02-01', 999.5, 1)")
    found = read(sql="SELECT rebar, date, scrap FROM quotes", database="ORECAST_DB")
    assert found.rows.set_index("date").value["2019-02-01"] == 999.5
    assert found.findings == ()


def test_the_connection_itself_cannot_write(database):
    statement = "DELETE FROM quotes RETURNING date, scrap"
    if database.name == "postgresql":
        with database.begin() as connection:
            connection.exec_driver_sql(
                "CREATE OR REPLACE FUNCTION wipe() RETURNS int AS 'DELETE FROM quotes; SELECT 1' LANGUAGE sql"
            )
        statement = "SELECT wipe()"
    with pytest.raises(InputError, match=r"read-?only"):
        sql.fetch(request.Request(Remote("sql", statement, "ORECAST_DB"), None, 30))
    assert len(pd.read_sql("SELECT * FROM quotes", database)) == len(PRICES)


def test_a_query_without_end_meets_the_deadline_or_the_size_limit(database, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    assert "within 0.3 s" in refusal(sql=endless.format("max(i)"), database="ORECAST_DB", timeout=0.3)
    monkeypatch.setattr(grid, "MAX_CELLS", 5000)
    assert "cells" in refusal(sql=endless.format("i"), database="ORECAST_DB")


def test_a_wrong_password_is_named_and_not_shown(postgresql, monkeypatch):
    monkeypatch.setenv("ORECAST_DB", postgresql.replace(KEY, "mistyped1"))
    said = refusal(sql="select 1", database="ORECAST_DB")
    assert "authentication failed" in said
    assert "mistyped1" not in said


def test_a_missing_sqlite_file_is_not_made(tmp_path):
    assert "could not be reached" in refusal(sql="select 1", database=f"sqlite:///{tmp_path}/typo.db")
    assert not list(tmp_path.iterdir())


def test_a_url_gives_any_file_after_a_redirect_and_an_outage(server):
    book = io.BytesIO()
    PRICES.to_excel(book)
    replies = iter([(503, "", {}), book.getvalue()])
    server.routes["/latest"] = lambda _: (302, "", {"location": "/book"})
    server.routes["/book"] = lambda _: next(replies)
    found = read(date(2019, 2, 1), url=server.address + "/latest?day={since:%Y%m%d}")
    assert found.rows.value.tolist() == PRICES.scrap.tolist()
    assert server.calls[0] == ("/latest", {"day": "20190201"})


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((500, "", {}), "status 500"),
        ((404, "", {}), "status 404"),
        ((401, "", {}), "login"),
        ("<!DOCTYPE html><table><tr><td><input type=password></table>", "login"),
        ("<html><p>Down for maintenance", "web page"),
        ("\n", "no rows"),
        (f"error,no such token {KEY}", r"***"),
        (repeat(b"1" * 100_000), "more than 1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_reply_is_named_and_no_secret_is_told(server, monkeypatch, caplog, reply, words):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(request, "MAX_MB", 1)
    monkeypatch.setenv("ORECAST_FEED", f"{server.address}/feed?token={KEY}")
    server.routes["/feed"] = lambda _: reply
    said = refusal(url="ORECAST_FEED")
    assert words in said
    assert "ORECAST_FEED" in said
    assert server.calls[0][1] == {"token": KEY}
    assert KEY not in said + caplog.text


def test_sources_are_fetched_side_by_side_and_one_that_hangs_stops_no_other(server, monkeypatch):
    all_there = threading.Barrier(10, timeout=30)
    server.routes["/together"] = lambda _: str(all_there.wait())
    monkeypatch.setattr(sql, "fetch", server.hang)
    hanging = Remote("sql", "select 1", "sqlite:///a.db", timeout=0.1)
    others = [Remote("url", f"{server.address}/together?n={n}") for n in range(10)]
    replies = fetch_all(dict.fromkeys([hanging, *others]))
    assert "within 0.1 s" in str(replies[hanging].content)
    assert sorted(int(replies[each].content) for each in others) == list(range(10))


def test_fred_gives_each_vintage_once_however_the_requests_are_cut(monkeypatch):
    monkeypatch.setattr(fred, "VINTAGES_AT_A_TIME", 3)
    monkeypatch.setattr(fred, "PAGE", {"vintagedates": 5, "observations": 4})
    cases = st.dictionaries(st.tuples(st.integers(1, 4), st.integers(10, 20)), st.booleans(), min_size=1)

    @given(cases, st.none() | st.integers(9, 21))
    def check(missing, start):
        releases = [
            (f"2024-01-0{day}", f"2024-01-{vintage}", "." if gap else f"{day}.{vintage}")
            for (day, vintage), gap in sorted(missing.items())
        ]
        mock_fred(server, lambda: releases, most_vintages=3)
        since = start and date(2024, 1, start)
        rows = fred.fetch(request.Request(Remote("fred", "X"), since, 60))
        expected = [(day, at, float(text)) for day, at, text in releases if text != "." and at >= str(since or "")]
        assert list(rows.itertuples(index=False, name=None)) == expected

    with serving() as server:
        check()


def test_fred_has_its_own_clock_and_says_why_it_refuses(server, monkeypatch):
    releases = [(f"2024-0{month}-01", f"2024-0{month + 1}-15", f"10{month}") for month in range(1, 7)]
    mock_fred(server, lambda: [*releases, ("2024-01-01", "2024-03-15", "99")])
    found = read(fred="INDPRO")
    assert found.frequency == "monthly"
    assert found.rows.release_date[:2].astype(str).tolist() == ["2024-02-15", "2024-03-15"]
    assert SeriesSpec(fred="INDPRO").timezone == "America/New_York"
    assert read(fred="INDPRO", vintages=False).rows.value.tolist() == [99, 102, 103, 104, 105, 106]
    monkeypatch.setenv("ORECAST_FRED_KEY", "mistyped0key")
    assert "value *** for variable api_key" in refusal(fred="INDPRO")
    monkeypatch.delenv("ORECAST_FRED_KEY")
    assert "ORECAST_FRED_KEY" in refusal(fred="INDPRO")


def test_eia_is_read_to_its_last_page_or_not_at_all(server):
    values = PRICES.scrap.set_axis(pd.period_range("2015-01", periods=60, freq="M").astype(str))
    values.iloc[3] = None
    mock_eia(server, "PET.X.M", lambda: values, page=25)
    found = read(eia="pet.x.m")
    assert (found.frequency, found.unit) == ("monthly", "$/BBL")
    assert found.rows.value.tolist() == values.dropna().tolist()
    assert len(read(date(2019, 7, 31), eia="PET.X.M").rows) == 6
    mock_eia(server, "PET.X.M", lambda: values, page=25, last_offset=50)
    assert "only 50 of its 60" in refusal(eia="PET.X.M")


def bars(contract):
    """Open interest passes from the May contract to October's, which is 100 dearer."""
    late = contract.endswith("10")
    interest = range(1000, 7000, 100) if late else range(7000, 1000, -100)
    return pd.DataFrame({"close": PRICES.scrap + 100 * late, "interest": interest})


def test_tushare_gives_named_contracts_and_its_errors(server, monkeypatch):
    monkeypatch.setattr(tushare, "PAGE", 25)
    listed = [
        ["RB1810.SHF", "20181015"],
        ["RB1905.SHF", "20190515"],
        ["RB1910.SHF", "20191015"],
        ["RU1905.SHF", "2020"],
    ]

    def reply(asked):
        if asked["token"] != KEY:
            return {"code": 40101, "msg": "您的token不对，请确认。", "data": None}
        code = asked["params"].get("ts_code")
        items = listed
        if asked["api_name"] == "fut_daily":
            rows = bars(code[:-4])[::-1].itertuples()
            items = [[f"{day:%Y%m%d}", code, *[close] * 5, 500, interest] for day, close, interest in rows]
        items = items[asked["params"]["offset"] :][:25]
        return {"code": 0, "msg": "", "data": {"fields": asked["fields"].split(","), "items": items}}

    server.routes["/tushare"] = reply
    rows = read(tushare="RB.SHF", since="2019-01-01").rows
    assert rows.groupby("contract").size().to_dict() == {"RB1905": 60, "RB1910": 60}
    assert rows.query("contract == 'RB1910'").open_interest.tolist() == bars("10").interest.tolist()
    monkeypatch.setenv("ORECAST_TUSHARE_KEY", "mistyped0key")
    assert "token不对" in refusal(tushare="RB.SHF")
    server.routes["/tushare"] = lambda _: (502, "", {})
    assert "502" in refusal(tushare="RB.SHF")


def test_akshare_runs_apart_with_no_secrets_and_is_ended_at_the_deadline(tmp_path, monkeypatch):
    bars("05").assign(open=1, high=1, low=1, settle=1, volume=1).to_csv(tmp_path / "bars.csv")
    (tmp_path / "akshare.py").write_text(
        "import os, time, pandas\n"
        "def futures_zh_daily_sina(symbol):\n"
        "    print('chatter')\n"
        "    assert not [name for name in os.environ if name.startswith('ORECAST_')]\n"
        "    time.sleep(600 * (symbol == 'I1905'))\n"
        f"    return pandas.read_csv({str(tmp_path / 'bars.csv')!r}).rename(columns={{'interest': 'hold'}})\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert read(akshare="RB1905", since="2019-01-01").rows.value.tolist() == PRICES.scrap.tolist()
    assert "within 0.3 s" in refusal(akshare="I1905", timeout=0.3)


@pytest.mark.slow
def test_the_real_akshare_against_mocks_of_its_two_sites(server, monkeypatch):
    requests = pytest.importorskip("requests")
    send = requests.Session.request

    def to_mock(session, method, url, **options):
        return send(session, method, f"{server.address}/{urlsplit(url).path.rpartition('/')[2]}", **options)

    monkeypatch.setattr(requests.Session, "request", to_mock)
    pytest.importorskip("akshare")

    def sina(asked):
        rows = [
            dict(zip("dohlcvps", map(str, [day.date(), *[close] * 4, 500, interest, close]), strict=True))
            for day, close, interest in bars(asked["symbol"]).itertuples()
        ]
        return f"var _V=({json.dumps(rows if asked['symbol'] in ('RB1905', 'RB1910') else None)});"

    server.routes["/InnerFuturesNewService.getDailyKLine"] = sina
    futures = akshare.table("RB", date(2019, 3, 1), date(2019, 3, 25))
    assert futures.groupby("contract").size().to_dict() == {"RB1905": 17, "RB1910": 17}

    def page(day):
        heading = f"<table><tr><td>a<td>b<tr><td>c<td>100ppi {day:%Y年%m月%d日}</table>"
        row = f"<tr><td>螺纹钢<td>{3200 + day.day}<td>4003<td>3100<td>x<td>4005<td>3150"
        return f"{heading}<table><tr>{'<td>商品' * 7}{row}</table>"

    # Past its calendar. For a day with no page of its own the site shows the latest, on which AKShare would loop.
    for day in (2, 3, 4):
        server.routes[f"/day-2040-01-0{day}.html"] = lambda _, day=day: page(date(2040, 1, min(day, 3)))
    server.routes["/"] = lambda _: page(date(2040, 1, 3))
    basis = akshare.table("BASIS:RB", date(2040, 1, 2), date(2040, 1, 4))
    assert basis.basis.tolist() == [52, 53]
    assert set(basis.contract) == {"RB4005"}
    assert akshare.table("SPOT:RB", date(2040, 1, 3), date(2040, 1, 3)).spot.tolist() == [3203]
    server.routes.clear()
    with pytest.raises(ConnectionError):
        akshare.table("SPOT:RB", date(2040, 1, 3), date(2040, 1, 3))


def test_inspect_tries_a_source(server, tmp_path):
    assert orecast.inspect(server.table("/prices", lambda: PRICES)).name.tolist() == ["scrap", "rebar"]
    with sqlite3.connect(tmp_path / "a.db") as connection:
        PRICES.to_sql("quotes", connection)
    query = "select date, rebar from quotes where 'a' = 'a'"
    done = CliRunner().invoke(app, ["inspect", f"sqlite:///{tmp_path}/a.db", "--sql", query, "--json"])
    assert [(each["name"], each["count"]) for each in json.loads(done.stdout)] == [("rebar", 60)]
