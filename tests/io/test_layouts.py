from datetime import date, datetime

import pytest
from layouts import LAYOUTS
from sheets import read, values, write_text, write_xlsx

from orecast.io.listing import list_series
from orecast.messages import InputError


@pytest.mark.parametrize(("content", "name", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_listed_and_read_by_its_listed_name(tmp_path, content, name, expected):
    path = write_text(tmp_path / "export.xls", content)
    listing = list_series(path).set_index("name")
    assert listing.loc[name, "count"] == len(expected)
    assert values(read(path, column=name)) == expected


def test_metadata_rows_give_the_name_unit_and_frequency(tmp_path):
    rows = [["某数据库"], ["指标名称", "废钢：价格（周）"], ["单位", "元/吨"], ["频度", "周"], ["更新时间", 20240301]]
    rows += [[date(2024, 1, 5), 2850], [date(2024, 2, 2), 2860], [], ["数据来源：某数据库"]]
    series = read(write_xlsx(tmp_path / "a.xlsx", {"数据": rows}), column="废钢: 价格(周)")
    assert (series.column, series.unit, series.frequency) == ("废钢：价格（周）", "元/吨", "weekly")
    assert series.rows["row"].tolist() == [6, 7]


def test_a_row_of_units_is_no_part_of_the_names(tmp_path):
    path = write_text(tmp_path / "a.csv", "Prices\n,Tin,Gold\n,($/mt),($/troy oz)\n,TIN,GOLD\n1960M01,1,2\n1960M02,3,4")
    assert list_series(path)[["name", "unit"]].to_numpy().tolist() == [["Tin", "$/mt"], ["Gold", "$/troy oz"]]


def test_merged_cells_hold_for_all_that_they_span(tmp_path):
    rows = [["Date", "Metal", "Zinc", None], [None, None, "Bid", "Ask"]]
    rows += [[datetime(2024, 1, 2, 15), "a", 1, 2], [None, "b", 3, 4], [date(2024, 1, 3), "b", 5, 6]]
    path = write_xlsx(tmp_path / "a.xlsx", {"s": rows}, merged=["C1:D1", "A1:A2", "B1:B2", "A3:A4"])
    assert values(read(path, column="Ask", where={"Metal": "b"})) == {"2024-01-02": 4, "2024-01-03": 6}


def test_a_table_away_from_the_corner_keeps_its_row_numbers_and_letters(tmp_path):
    rows = [[], [], [None, None, date(2024, 1, 2), 1], [None, None, date(2024, 1, 3), 2]]
    series = read(write_xlsx(tmp_path / "a.xlsx", {"s": rows}))
    assert (series.column, series.rows["row"].tolist()) == ("D", [3, 4])


def test_a_page_of_contents_is_no_table(tmp_path):
    contents = [["Sheet", "Series", "Latest"], ["Data", 1, "5/8/2024"]]
    data = [["Date", "zinc"], *([date(2024, 1, day), day] for day in range(1, 30))]
    assert list_series(write_xlsx(tmp_path / "a.xlsx", {"Contents": contents, "Data": data}))["name"].tolist() == [
        "zinc"
    ]


def test_a_name_on_two_sheets_needs_the_sheet(tmp_path):
    sheets = {name: [["Date", "Last"], [date(2024, 1, 2), price]] for name, price in (("tin", 1), ("zinc", 2))}
    path = write_xlsx(tmp_path / "a.xlsx", sheets)
    with pytest.raises(InputError, match='sheet to one of: "tin", "zinc"'):
        read(path, column="Last")
    assert values(read(path, column="Last", sheet="Zinc")) == {"2024-01-02": 2}


def test_date_column_chooses_among_several(tmp_path):
    path = write_text(tmp_path / "a.csv", "Date,Shipped,zinc\n2024-01-02,2024-02-05,1\n2024-01-03,2024-02-06,2")
    assert list(values(read(path))) == ["2024-01-02", "2024-01-03"]
    assert list(values(read(path, date_column="shipped"))) == ["2024-02-05", "2024-02-06"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("name,price\ntin,1\nzinc,2", "no dates with numbers.*name, price"),
        ("date,price\n2024-01-02,950\n2024-01-03,2,850", "row 3, has 3 fields"),
        ('date,price\n2024-01-02,"950\n2024-01-03,960\n', "row 2: a quotation mark"),
        ("PK\x03\x04 cut short", "damaged"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        list_series(write_text(tmp_path / "a.csv", content))
