"""Any table, in any layout and spelling, reads back as it was written."""

import csv
import io

import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sheets import read, values, write_text, write_xlsx

from orecast.io.listing import list_series

NAMES = ["重废：江阴（日）", "Iron ore, cfr", "Último", "close", "62%Fe 指数", "<b>x</b>"]
DATE_FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%Y年%m月%d日",
    "%Y-%m-%d 15:00:00",
]
NUMBER_FORMS = [
    "{:.2f}".format,
    "{:,.2f}".format,
    lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda value: f"({-value:,.2f})" if value < 0 else f"${value:.2f}",
]


def wide(names, dates, columns):
    return [["Date", *names], *map(list, zip(dates, *columns, strict=True))], names


def with_metadata(names, dates, columns):
    above = [["指标名称", *names], ["单位", *["吨"] * len(names)], ["指标ID", *(f"S{n}" for n in range(len(names)))]]
    return above + wide(names, dates, columns)[0][1:], names


def dates_last(names, dates, columns):
    return [[*row[1:], row[0]] for row in wide(names, dates, columns)[0]], names


def across(names, dates, columns):
    return [["Name", *dates], *([name, *column] for name, column in zip(names, columns, strict=True))], names


def side_by_side(names, dates, columns):
    # Each table runs the other way from its neighbour, so that a value read against the wrong dates shows.
    tables = [wide([name], dates[:: (-1) ** n], [columns[n][:: (-1) ** n]])[0] for n, name in enumerate(names)]
    return [[cell for part in parts for cell in (*part, "")] for parts in zip(*tables, strict=True)], names


def stacked(names, dates, columns):
    return [
        row for name, column in zip(names, columns, strict=True) for row in [*wide([name], dates, [column])[0], []]
    ], names


def long(names, dates, columns):
    rows = [[day, name, column[n]] for n, day in enumerate(dates) for name, column in zip(names, columns, strict=True)]
    return [["Date", "Item", "Value"], *rows], [f"Value [Item={name}]" for name in names]


@st.composite
def tables(draw):
    # More than a year of months, and more than twelve days, leave only one order of day and month.
    step = draw(st.sampled_from(["B", "W-FRI", "ME", "MS"]))
    days = pd.date_range(
        draw(st.sampled_from(["1987-11-20", "2019-12-02", "2024-02-01"])), periods=draw(st.integers(15, 30)), freq=step
    )
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=3, unique=True))
    cents = st.integers(-(10**7), 10**9)
    column = st.tuples(cents, *[cents | st.none()] * (len(days) - 1))
    return pd.DataFrame({name: draw(column) for name in names}, days, dtype=float) / 100


@settings(max_examples=150, phases=[Phase.generate])
@given(
    table=tables(),
    layout=st.sampled_from([wide, with_metadata, dates_last, across, side_by_side, stacked, long]),
    data=st.data(),
)
def test_a_table_reads_back_the_same(tmp_path_factory, table, layout, data):
    def choose(options):
        return data.draw(st.sampled_from(options))

    kind = choose(["xlsx", "utf-8", "utf-8-sig", "gb18030", "utf-16"])
    typed = kind == "xlsx" and choose([True, False])
    shown, missing, number = (
        table[:: choose([1, -1])],
        choose(["", "--", "n/a"]),
        float if typed else choose(NUMBER_FORMS),
    )
    dates = list(shown.index.date if typed else shown.index.strftime(choose(DATE_FORMS)))
    columns = [[missing if pd.isna(value) else number(value) for value in shown[name]] for name in shown]
    rows, names = layout(list(shown), dates, columns)
    rows = (
        choose([[], [["Prices"]], [["Prices"], ["Updated daily"], []]])
        + rows
        + choose([[], [[], ["Source: invented"]]])
    )
    margin = [""] * choose([0, 2])
    path = saved(tmp_path_factory.mktemp("table"), [margin + row for row in rows], kind, choose(",;\t"))

    assert sorted(list_series(path)["name"]) == sorted(names)
    for name, own in zip(names, table, strict=True):
        assert values(read(path, column=name)) == {
            f"{day:%Y-%m-%d}": value for day, value in table[own].dropna().items()
        }


def saved(folder, rows, kind, delimiter):
    if kind == "xlsx":
        return write_xlsx(folder / "a.xlsx", {"Data": rows})
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return write_text(folder / "a.csv", text.getvalue(), kind)


def test_a_sparse_series_keeps_its_newest_values_where_empty_rows_bear_out_their_dates(tmp_path):
    months = pd.date_range("2024-02-01", "2025-08-01", freq="MS").strftime("%Y-%m-%d")
    quoted = {day: 100.0 + n for n, day in enumerate(months) if n in (0, 1, 2, 3, 5, 6, 8, 15, 17)}
    rows = [["Date", "price"], *([day, quoted.get(day, "")] for day in months)]
    assert values(read(saved(tmp_path, rows, "utf-8", ","), column="price")) == quoted
