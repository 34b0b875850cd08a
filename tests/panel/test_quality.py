from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timelines import kinds, series, timeline, weekdays

from orecast.io.series import Finding
from orecast.messages import Message, use_language

CALM = [2850, 2860, 2850, 2840, 2850]
WALK = [2330 + 10 * (day % 3) for day in range(40)]


def made_of(values, as_of=None, **keys):
    return timeline({"price": series(weekdays("2024-01-01", len(values)), values)}, {"price": keys}, as_of)


def prices(made):
    return made.panel.quoted[:, 0].tolist()


def test_a_zero_among_prices_is_missing_and_reported():
    made = made_of([812, 0, 815])
    assert (prices(made), kinds(made)) == ([812, 815], [("price", "zero", 3)])
    assert (made.findings[0].file, made.findings[0].date) == ("daily.csv", date(2024, 1, 2))


@pytest.mark.parametrize(
    "values",
    [
        [18, 5, 0, -37, 10],
        [20.1, 19.9, 19.8, 18.3, -36.98, 8.9],
        [-3, 400, 401, 0, 402],
        [2.5, 0.1, 0, 0, 14, 1.3, 0],
        [9000, 21000, 15000, 0, 1500, 15000],
        [1, 1, 1, 0, 0, 1],
    ],
)
def test_zeros_and_negatives_within_a_series_nature_are_valid(values):
    made = made_of(values)
    assert (prices(made), made.findings) == (values, ())


def test_zeros_before_a_listing_are_missing():
    assert prices(made_of([0, 0, 812, 815])) == [812, 815]


@pytest.mark.parametrize("slip", [28500, 285, 285000])
def test_a_decimal_slip_is_held_out_and_reported_by_row(slip):
    made = made_of([*CALM, slip, 2860, 0, 2870])
    assert (prices(made), kinds(made)) == ([*CALM, 2860, 2870], [("price", "slip", 7), ("price", "zero", 9)])


def test_a_new_level_is_accepted_once_the_next_row_confirms_it():
    assert prices(made_of([*CALM, 28500, 28600, 28700])) == [*CALM, 28600, 28700]


def test_the_latest_value_is_never_left_out_in_silence():
    made = made_of([2850, 0, *CALM, 0])
    assert kinds(made)[0] == ("price", "latest", 9)
    assert "starts from 2024-01-09" in str(made.findings[0].message)
    with use_language("zh"):
        assert "2024-01-10 的值为" in str(made.findings[0].message)


@pytest.mark.parametrize("last", [8335, -2230, 233.5, 3335, 1335])
def test_a_newest_value_far_outside_the_market_s_moves_is_held_with_both_values_named(last):
    made = made_of([*WALK, last])
    assert (prices(made), kinds(made)) == (WALK, [("price", "held", 42)])
    assert f"{last:,} on 2024-02-26, far from 2,330 on 2024-02-23" in str(made.findings[0].message)


@pytest.mark.parametrize("share", [0.8, 1.25])
def test_a_crash_gets_its_forecast_that_morning(share):
    assert prices(made_of([*WALK, share * WALK[-1]]))[-1] == share * WALK[-1]


def test_a_spike_is_left_out_once_the_next_value_has_taken_it_back():
    values = [*WALK, 2535, 2340]
    assert (prices(made_of(values)), kinds(made_of(values))) == ([*WALK, 2340], [("price", "spike", 42)])


@pytest.mark.parametrize(("factor", "keys"), [(0.001, {}), (1 / 7.2, {}), (100, {"breaks": ["2024-02-26"]})])
def test_a_change_of_unit_is_no_move_and_later_moves_keep_their_size(factor, keys):
    later = [factor * value for value in (2330, 2330, 2340)]
    made = made_of([*WALK, *later], **keys)
    assert prices(made)[-1] == pytest.approx(later[-1])
    assert np.diff(made.panel.level[-3:, 0]) == pytest.approx([0, 10], abs=1e-9)
    assert [kind for _, kind, _ in kinds(made)] == ([] if keys else ["unit"])


@given(st.integers(0, 999), st.lists(st.integers(12, 140), max_size=8), st.sampled_from([-1, 0, 0.1, 3, 43]))
def test_lone_slips_leave_the_panel_that_their_absence_would(seed, places, factor):
    values = 2300 * np.exp(np.random.default_rng(seed).normal(0, 0.01, 300).cumsum())
    slipped = np.isin(np.arange(300), 2 * np.array(places, int))
    assert prices(made_of(np.where(slipped, factor * values, values))) == values[~slipped].tolist()


def test_dropped_dates_are_left_out_and_listed():
    made = made_of([10, 11, 7, 12], drop=["2024-01-03"])
    assert (prices(made), kinds(made)) == ([10, 11, 12], [("price", "dropped", 4)])


@pytest.mark.parametrize("level", [2520, 28500])
def test_a_declared_break_is_no_move_and_no_slip(level):
    made = made_of([*CALM, level, level + 10], breaks=["2024-01-06"])
    assert (np.diff(made.panel.level[-3:, 0]) * made.panel.factor[-1, 0]).tolist() == [0, 10]
    assert (prices(made)[-1], made.findings, len(made.rolls)) == (level + 10, (), 0)


def test_a_gap_is_reported_at_the_row_that_ends_it():
    dates = weekdays("2024-01-01", 10).union(weekdays("2024-03-01", 10))
    assert kinds(timeline({"price": series(dates)})) == [("price", "gap", 12)]


def test_a_long_run_of_one_kind_is_counted_in_one_line():
    made = made_of([value for day in range(40) for value in (800 + day, 0)] + [850])
    assert len(made.findings) == 6
    assert "35 earlier" in str(made.findings[-1].message)


def test_findings_about_later_rows_are_unseen():
    days = weekdays("2024-01-01", 5)
    repeated = Finding("driver", "repeated", "a.csv", 6, date(2024, 1, 5), Message("timeline.assumed_zone"))
    data = {"price": series(days), "driver": replace(series(days, [812, 813, 814, 0, 815]), findings=(repeated,))}
    assert [kind for _, kind, _ in kinds(timeline(data))] == ["zero", "repeated"]
    assert timeline(data, as_of="2024-01-03").findings == ()


def test_categories_are_numbered_in_order_of_release():
    days = pd.date_range("2024-01-01", periods=4)
    data = {"price": series(days), "sky": series(days, ["晴", "雨", "晴", "雪"])}
    panel = timeline(data, {"sky": {"kind": "category"}}, as_of="2024-01-03").panel
    assert (panel.quoted[:, 1].tolist(), panel.columns[1].categorical) == ([0, 1, 0], True)
