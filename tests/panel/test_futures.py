import numpy as np
import pandas as pd
import pytest
from timelines import kinds, series, text, timeline, weekdays

from orecast.messages import InputError
from orecast.panel.futures import delivery

BY_INTEREST = {"price": {"contract": "code", "open_interest": "oi"}}


def table(start, **contracts):
    """Each contract is its prices and its open interest; None is a missing row."""
    rows = [
        (day, price, code, interest)
        for code, (prices, interests) in contracts.items()
        for day, price, interest in zip(weekdays(start, len(prices)), prices, interests, strict=True)
        if price is not None
    ]
    dates, prices, codes, interests = map(list, zip(*rows, strict=True))
    return {"price": series(dates, prices, contract=codes, open_interest=interests)}


def moves(made):
    return np.diff(made.panel.level[:, 0]).tolist()


def test_the_roll_comes_the_day_after_open_interest_crosses_and_is_no_move():
    data = table("2024-03-04", i2405=([801, 800, 800, 800, 800], [9, 8, 4, 3, 2]), i2409=([760] * 5, [1, 2, 6, 7, 8]))
    made = timeline(data, BY_INTEREST)
    assert made.contracts.tolist() == ["i2405"] * 3 + ["i2409"] * 2
    assert (moves(made), made.panel.quoted[-1, 0]) == ([-1, 0, 0, 0], 760)
    assert made.rolls.to_numpy().tolist() == [["price", pd.Timestamp("2024-03-07"), "i2405", "i2409", -40]]


def test_a_roll_never_goes_backwards_and_its_move_is_the_new_contracts_own():
    data = table("2024-03-04", A=([80, 81, 82, 83, 84, 85], [9, 9, 1, 9, 1, 1]), B=([70, 72, 74, 77, 81, 86], [5] * 6))
    made = timeline(data, BY_INTEREST)
    assert (made.contracts.tolist(), len(made.rolls)) == ([*"AAABBB"], 1)
    assert moves(made) == [1, 1, 3, 4, 5]


def test_a_missing_row_of_the_held_contract_is_reported_and_is_no_roll():
    data = table("2024-03-04", i2405=([80, 81, None, 83, 84], [9] * 5), i2409=([70] * 5, [1] * 5))
    made = timeline(data, BY_INTEREST)
    assert set(made.contracts) == {"i2405"}
    assert [finding.kind for finding in made.findings] == ["unheld"]


def test_a_zero_in_the_next_contract_is_not_taken_for_its_price():
    data = table("2024-03-04", i2405=([80, 81, 82, 84], [9, 9, 1, 1]), i2409=([70, 71, 0, 73], [5] * 4))
    assert moves(timeline(data, BY_INTEREST)) == [1, 1, 2]


@pytest.mark.parametrize(
    ("rule", "day"),
    [({}, "2024-04-01"), ({"roll_day": 6}, "2024-04-08"), ({"roll_months_before": 2, "roll_day": 28}, "2024-03-28")],
)
def test_a_date_rule_rolls_on_the_first_open_day_from_its_date(rule, day):
    data = table("2024-03-25", SR405=(range(800, 815), [9] * 15), SR409=([760] * 15, [1] * 15))
    made = timeline(data, {"price": {"contract": "code", **rule}})
    assert text(made.rolls["date"]) == [day]
    assert any("month before delivery" in str(said) for said in made.assumptions) == (not rule)


def test_a_table_that_overlaps_only_on_the_roll_day_loses_no_day():
    data = table("2024-01-08", i2405=([80, 81, 82], [1] * 3), i2409=([None, None, 70, 73, 74], [1] * 5))
    assert moves(timeline(data, {"price": {"contract": "code"}})) == [1, 1, 3, 1]


def test_columns_of_delivery_months_name_their_contracts():
    days = pd.bdate_range("2023-11-01", "2024-08-30")
    prices = np.concatenate([np.arange(len(days)) + base for base in (800, 760, 740)])
    data = {"price": series(np.tile(days, 3), prices, delivery_month=np.repeat([1, 5, 9], len(days)))}
    made = timeline(data, {"price": {"delivery_months": {1: "Jan", 5: "May", 9: "Sep"}}})
    assert text(made.rolls["date"]) == ["2023-12-01", "2024-04-01", "2024-08-01"]
    assert made.rolls["to"].tolist() == ["2024-05", "2024-09", "2025-01"]
    assert set(moves(made)) == {1}


@pytest.mark.parametrize(
    "code",
    [
        "rb2405",
        "2405",
        "SR405",
        "405",
        "I2405.DCE",
        "ZSK24",
        "K4",
        "ZSK2024",
        "202405",
        "2024-05",
        "2024-05-14",
        "May-24",
        "MAY 2024",
    ],
)
def test_codes_give_their_delivery_month(code):
    assert np.datetime64(delivery(code, np.datetime64("2023-05-16")), "M") == np.datetime64("2024-05")


def test_a_code_that_looks_like_a_year_is_a_year_and_a_month():
    assert np.datetime64(delivery("rb2001", np.datetime64("2019-01-16")), "M") == np.datetime64("2020-01")


def test_a_date_rule_needs_codes_that_name_a_month():
    with pytest.raises(InputError, match='"A" names no delivery month'):
        timeline(table("2024-03-04", A=([1, 2], [1, 1]), B=([1, 2], [1, 1])), {"price": {"contract": "code"}})


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"contract": [*"AABB"]}, {"contract": "code"}),
        ({"open_interest": [100, 130, 190, 200]}, {"open_interest": "oi"}),
        ({}, {"roll_dates": ["2024-03-09"]}),
    ],
)
def test_a_continuous_series_takes_codes_open_interest_or_dates(columns, keys):
    made = timeline({"price": series(weekdays("2024-03-07", 4), [800, 802, 760, 763], **columns)}, {"price": keys})
    assert (moves(made), made.rolls["gap"].tolist()) == ([2, 0, 3], [-42])
    assert made.panel.level[0, 0] == 800
    assert made.panel.columns[0].rolled


def test_with_no_marks_the_series_says_that_its_rolls_are_unknown():
    assert not timeline({"price": series(weekdays("2024-03-07", 4))}).panel.columns[0].rolled


def test_a_roll_on_the_day_of_a_missing_price_is_still_no_move():
    price = series(weekdays("2024-03-04", 5), [800, 802, 0, 760, 763], open_interest=[100, 100, 190, 200, 200])
    made = timeline({"price": price}, {"price": {"open_interest": "oi"}})
    assert (moves(made), kinds(made)) == ([2, 0, 3], [("price", "zero", 4)])
