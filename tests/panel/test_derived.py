import numpy as np
import pandas as pd
import pytest
from timelines import at, kinds, series, text, timeline, weekdays

from orecast.messages import InputError

DAYS = weekdays("2024-01-01", 4)
PARTS = {"a": series(DAYS, [100, 104, 90, 93], contract=[*"AABB"]), "b": series(DAYS, [10, 8, 9, 10])}


def target(formula, data=PARTS, **keys):
    return timeline(data, {"made": formula, **keys}, target="made")


@pytest.mark.parametrize(
    ("formula", "quoted", "move_at_roll"),
    [
        ({"sum": {"a": 1, "b": -10}}, [0, 24, 0, -7], -10),
        ({"ratio": ["a", "b"]}, [10, 13, 10, 9.3], 90 / 9 - 90 / 8),
        ({"convert": "a", "rate": "b", "scale": 0.5}, [500, 416, 405, 465], 45),
    ],
)
def test_a_derived_target_is_quoted_by_its_formula_and_moves_free_of_rolls(formula, quoted, move_at_roll):
    made = target(formula)
    np.testing.assert_allclose(made.panel.quoted[:, 0], quoted)
    expected = [quoted[1] - quoted[0], move_at_roll, quoted[3] - quoted[2]]
    np.testing.assert_allclose(np.diff(made.panel.level[:, 0]), expected)
    assert made.contracts.tolist() == [*"AABB"]


def test_a_derived_driver_is_known_when_its_last_part_is():
    keys = {"a": {"released": "15:00"}, "b": {"released": "18:00"}, "spread": {"sum": {"a": 1, "b": -1}}}
    assert at(timeline(PARTS, keys, cutoff="17:00"), "2024-01-02", "spread") == 90
    assert at(timeline(PARTS, keys, cutoff="18:00"), "2024-01-02", "spread") == 96


def test_derived_series_build_on_each_other_in_any_order():
    made = target({"ratio": ["double", "b"]}, double={"sum": {"a": 2}})
    assert made.panel.quoted[0].tolist() == [20, 100, 10, 200]


def test_a_day_that_one_part_lacks_is_left_out_and_reported():
    made = target({"sum": {"a": 1, "b": 1}}, {"a": series(DAYS), "b": series(DAYS[[0, 2]])})
    assert text(made.panel.origins) == ["2024-01-01", "2024-01-03"]
    assert kinds(made) == [("made", "latest", None), ("made", "part", None)]


def test_a_slower_part_gives_its_latest_released_value():
    data = {
        "a": series(weekdays("2024-03-01", 3), [10, 11, 12]),
        "b": series(["2024-01-31", "2024-02-29"], [1, 5], "monthly"),
    }
    assert target({"sum": {"a": 1, "b": -1}}, data, b={"lag_days": 5}).panel.quoted[:, 0].tolist() == [9, 10, 7]


def test_weekly_parts_meet_by_week_and_a_targets_parts_are_not_assumed_late():
    thursdays = pd.date_range("2024-01-04", periods=3, freq="W-THU")
    data = {
        "a": series(thursdays, [10, 12, 15], "weekly", file="a.csv"),
        "b": series(thursdays + pd.Timedelta(days=1), [1, 2, 3], "weekly", file="b.csv"),
        "daily": series(weekdays("2024-01-01", 30)),
    }
    made = target({"sum": {"a": 1, "b": -1}}, data)
    assert made.panel.quoted[:, 0].tolist() == [9, 10, 12]
    assert str(at(made, "2024-01-04", "daily", "dated")) == "2024-01-05"


def test_a_parts_revision_revises_the_derived_series_from_then_on():
    revised = series(DAYS[[0, 0]], [10, 20], release_date=DAYS[[0, 2]])
    keys = {"b": {"release_date": "out"}, "made": {"sum": {"b": 2}}}
    assert timeline({"a": series(DAYS), "b": revised}, keys).panel.quoted[:, 2].tolist() == [20, 20, 40, 40]


@pytest.mark.parametrize(
    ("formula", "words"),
    [({"sum": {"a": 1, "other": 1}}, "made → other → made"), ({"ratio": ["a", "bb"]}, '"bb", which is not a series')],
)
def test_cycles_and_unknown_parts_are_refused(formula, words):
    with pytest.raises(InputError, match=words):
        target(formula, other={"sum": {"made": 1}})


def flows(dates, values, **keys):
    return timeline({"output": series(dates, values, "monthly")}, {"output": keys}).panel.quoted[:, 0].tolist()


def test_a_monthly_total_becomes_a_daily_rate():
    assert flows(["2024-01-01", "2024-02-01", "2024-03-01"], [310, 290, 341], per_day=True) == [10, 10, 11]


def test_year_to_date_totals_become_flows_with_no_january():
    dates = ["2023-09-30", "2023-10-31", "2023-11-30", "2023-12-31", "2024-02-29", "2024-03-31"]
    totals = [2700, 3010, 3310, 3651, 600, 972]
    assert flows(dates, totals, year_to_date=True) == [310, 300, 341, 300, 372]
    assert flows(dates, totals, year_to_date=True, per_day=True) == [10, 10, 11, 10, 12]


def test_januarys_fall_in_a_year_to_date_total_is_no_slip():
    dates = pd.date_range("2023-07-31", "2024-02-29", freq="ME")
    assert flows(dates, [700, 800, 900, 1000, 1100, 1200, 110, 230], year_to_date=True)[-2:] == [110, 120]
