from datetime import date

import pandas as pd
import pytest
from sheets import read, values, write_text, write_xlsx

from orecast.messages import InputError


def table(tmp_path, rows, delimiter=","):
    lines = [f'"{day}"{delimiter}"{value}"' for day, value in [("date", "price"), *rows]]
    return write_text(tmp_path / "a.csv", "\n".join(lines))


def dated(tmp_path, dates):
    return table(tmp_path, [(day, n) for n, day in enumerate(dates)])


def priced(tmp_path, prices, delimiter=","):
    return table(tmp_path, [(f"2024-01-{n + 1:02}", price) for n, price in enumerate(prices)], delimiter)


@pytest.mark.parametrize(
    "written",
    [
        "2024/3/25",
        "2024.03.25",
        "20240325",
        "25.03.2024",
        "3/25/2024",
        "2024年3月25日",
        "２０２４－０３－２５",
        "25-Mar-24",
        "Mar 25, 2024",
        "Monday, March 25th, 2024",
        "25 de março de 2024",
        "25MAR2024",
        "2024-03-25T23:30:00-05:00",
        "3/25/2024 4:00:00 PM",
        "2024-03-25 星期一",
        "25. March 2024",
        "25-3月-24",
        "45376",
        "2024-03-19～2024-03-25",
    ],
)
def test_a_day_is_read_however_it_is_spelt(tmp_path, written):
    assert list(values(read(dated(tmp_path, [written])))) == ["2024-03-25"]


@pytest.mark.parametrize(
    ("written", "end", "frequency"),
    [
        *(
            (month, "2024-02-29", "monthly")
            for month in ["2024-02", "2024M02", "202402", "2024年1-2月", "fev/24", "02/2024"]
        ),
        *((quarter, "2024-06-30", "quarterly") for quarter in ["2024Q2", "Q2 2024", "2024年第二季度", "2T24"]),
        ("2024-W05", "2024-02-04", "weekly"),
        ("2024年2月中旬", "2024-02-20", "ten-day"),
        ("2024", "2024-12-31", "yearly"),
    ],
)
def test_a_period_is_dated_at_its_end(tmp_path, written, end, frequency):
    series = read(dated(tmp_path, [written]))
    assert (list(values(series)), series.frequency) == ([end], frequency)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"])
def test_two_years_of_first_days_are_monthly_in_either_order(tmp_path, form):
    months = pd.date_range("2024-02-01", periods=24, freq="MS")
    series = read(dated(tmp_path, months.strftime(form)))
    assert series.frequency == "monthly"
    assert series.rows["date"].tolist() == months.tolist()


def test_dates_that_fit_both_orders_ask_for_the_format(tmp_path):
    path = dated(tmp_path, ["01/02/2024", "01/03/2024", "01/04/2024"])
    with pytest.raises(InputError, match=r'row 2: "01/02/2024" may be 2024-02-01 or 2024-01-02.*"%d/%m/%Y"'):
        read(path)
    assert read(path, date_format="%d/%m/%Y").frequency == "monthly"
    assert read(path, date_format="%m/%d/%Y").frequency == "daily"


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        (["13/01/2024", "01/14/2024"], "mixes two orders"),
        (["2024-02-28", "2024-02-30", "2024-03-01"], 'row 3: "2024-02-30" is not a date'),
        (["2024-02-30", "2024-03-01", "2024-03-02"], "row 2"),
        (["2024-02-28", "2024-02-29", "20244-03-01"], "row 4"),
    ],
)
def test_an_impossible_date_is_named(tmp_path, dates, words):
    with pytest.raises(InputError, match=words):
        read(dated(tmp_path, dates))


def test_dates_that_excel_half_converted_are_refused(tmp_path):
    dates = [date(2024, 11, 3), date(2024, 12, 3), "13/03/2024", "14/03/2024"]
    with pytest.raises(InputError, match="day and month exchanged"):
        read(write_xlsx(tmp_path / "a.xlsx", {"s": [["date", "price"], *([day, 1] for day in dates)]}))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2,850", 2850),
        ("2.850,5", 2850.5),
        ("2 850,5", 2850.5),
        ("2'850.5", 2850.5),
        ("1,23,456.5", 123456.5),
        ("0,850", 0.85),
        ("−37", -37),
        ("(37.5)", -37.5),
        ("37-", -37),
        ("-$37", -37),
        ("R$ 27,66", 27.66),
        ("2850元/吨", 2850),
        ("２８５０", 2850),
        ("0,13K", 130),
        ("1.2万", 12000),
        ("+2.5%", 2.5),
        ("1.5E+3", 1500),
        ("1053'2", 1053.25),
        ("12.5*", 12.5),
        ("0", 0),
    ],
)
def test_a_number_is_read_however_it_is_spelt(tmp_path, written, value):
    assert read(priced(tmp_path, [written])).rows["value"].tolist() == [value]


def test_marks_for_missing_are_quiet_and_other_text_is_reported(tmp_path):
    series = read(priced(tmp_path, ["1", "--", "——", ".", "#N/A", "n/d", "…", "", "28 5O", "2", "inf", "3"]))
    assert series.rows["value"].tolist() == [1, 2, 3]
    assert [(finding.kind, finding.row) for finding in series.findings] == [("skipped", 10), ("skipped", 12)]


def test_a_mark_that_may_group_thousands_asks_for_the_decimal_mark(tmp_path):
    path = priced(tmp_path, ["2.850", "2.860"], ";")
    with pytest.raises(InputError, match='decimal = ","'):
        read(path)
    assert read(path, decimal=",").rows["value"].tolist() == [2850, 2860]


def test_other_cells_settle_the_decimal_mark(tmp_path):
    assert read(priced(tmp_path, ["990", "1.010"])).rows["value"].tolist() == [990, 1010]
    beside = write_text(tmp_path / "b.csv", 'date,price,change\n2024-01-02,2.850,"0,35%"')
    assert read(beside, column="price").rows["value"].tolist() == [2850]
