"""Damage, later formats, interruptions, a full disk, two updates at once, and kills."""

import multiprocessing
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from desks import Desk
from markets import led_market

import orecast
from orecast.backtest.distribution import COLUMNS
from orecast.store import database


def sql(desk, statement):
    with closing(sqlite3.connect(desk.store, isolation_level=None)) as store:
        return store.execute(statement).fetchall()


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "desk")
    desk.update()
    return desk


def test_one_more_day_redoes_no_old_fold_and_the_cache_does_not_grow(desk):
    size, totals = sql(desk, "SELECT count(*) FROM cache"), []
    assert desk.next_day(progress=lambda done, total: totals.append(total)).fitted == 0
    assert totals == [1]
    assert sql(desk, "SELECT count(*) FROM cache") == size


def test_an_interrupted_update_resumes(tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    desk = Desk(tmp_path, keys="backtest.refit_every = 40")
    with pytest.raises(KeyboardInterrupt):
        desk.update(progress=interrupt)
    assert desk.ledger().empty
    resumed = desk.update()
    assert resumed.fitted == len(resumed.result.evaluation.schedule.splits) - 2


@pytest.mark.parametrize("damage", ["substr(arrays, 1, 100)", "CAST('a later format' AS BLOB)", "arrays || x'00'"])
def test_a_damaged_model_is_named_and_refitted_and_the_rest_opens(desk, damage):
    before = desk.ledger()
    sql(desk, f"UPDATE cache SET arrays = {damage} WHERE rowid = (SELECT min(rowid) FROM cache WHERE issued)")
    today = desk.update()
    assert (today.fitted, today.issued) == (1, False)
    assert "damaged or in an unknown format" in str(today.notes[0])
    pd.testing.assert_frame_equal(desk.ledger(), before)
    assert not desk.update().notes


def test_a_later_format_is_refused_and_left_as_it_is(desk):
    sql(desk, f"PRAGMA user_version = {database.FORMAT + 1}")
    before = desk.store.read_bytes()
    for job in (orecast.update, orecast.run, orecast.ledger):
        with pytest.raises(orecast.InputError, match="later Orecast"):
            job(desk.study)
    assert desk.store.read_bytes() == before


@pytest.mark.parametrize("kept", [slice(0, 5000), slice(50, None)])
def test_a_store_cut_short_is_a_plain_error(desk, kept):
    desk.store.write_bytes(desk.store.read_bytes()[kept])
    with pytest.raises(orecast.InputError, match="backup"):
        desk.update()


def test_a_full_disk_leaves_the_store_whole(desk, monkeypatch):
    before, connect = desk.ledger(), sqlite3.connect

    def without_room(*given, **keys):
        store = connect(*given, **keys)
        store.execute("PRAGMA max_page_count = 1")
        return store

    desk.rows += 150
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", without_room)
        with pytest.raises(orecast.InputError, match="disk is full"):
            desk.next_day()
    pd.testing.assert_frame_equal(desk.ledger(), before)
    assert len(desk.update().briefing.ledger) == 4


def test_two_updates_at_once_issue_one_forecast(desk):
    desk.rows += 1
    desk.export()
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: desk.update().issued, range(2))) == [False, True]
    assert len(desk.ledger(everything=True)) == 4


def test_an_update_that_waits_too_long_says_so(desk, monkeypatch):
    monkeypatch.setattr(database, "UPDATE_WAIT_SECONDS", 0)
    with database.locked(desk.store), pytest.raises(orecast.InputError, match="Another update"):
        desk.update()


@pytest.mark.slow
def test_a_hundred_kills_at_random_moments_lose_nothing(desk, tmp_path):
    served = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if served else "spawn")
    context.set_forkserver_preload(["orecast.live.update", "orecast.report.update_words", "orecast.runner.studies"])
    journal, rng, usual = desk.store.with_name(f"{desk.store.name}-journal"), np.random.default_rng(0), 0
    start, killed = orecast.latest(desk.study).issue.start, 0
    # Some updates finish before their kill, and each of those uses up a day.
    desk.market = led_market(2000).round(1)
    while killed < 100:
        before = desk.ledger()
        desk.rows += 1
        desk.export(last=2)
        process = context.Process(target=orecast.update, args=[desk.study])
        process.start()
        began = time.perf_counter()
        process.join(rng.uniform(0, usual) if usual else None)
        usual = usual or time.perf_counter() - began
        # Writing is a small share of the time, so every other kill waits for the next write.
        while killed % 2 and process.is_alive() and not journal.exists():
            pass
        killed += process.is_alive()
        process.kill()
        process.join()
        assert sql(desk, "PRAGMA integrity_check") == [("ok",)]
        assert len(desk.ledger()) - len(before) in (0, 2)
        desk.update()
        issued = before.columns.drop(["actual", "error", "hit", "view_error"])
        pd.testing.assert_frame_equal(desk.ledger(everything=True)[issued][:-2], before[issued])
    whole = orecast.run(Desk(tmp_path / "plain", desk.rows, f"backtest.start = {start}", desk.market).study).backtest
    expected = whole[(whole.model == "ensemble") & (whole.origin >= before.origin[0])].reset_index(drop=True)
    pd.testing.assert_frame_equal(desk.ledger()[COLUMNS], expected, check_dtype=False)
