"""Nothing is dropped in silence, and a file that cannot be read is named for what it is."""

import gzip
import io
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from sheets import read, values, write_text, write_xlsx

from orecast.io.listing import list_series
from orecast.io.series import AmbiguityError, NoValuesError
from orecast.io.vocabulary import unit_within
from orecast.messages import InputError

DAYS = pd.bdate_range(end="2024-06-28", periods=150)


def test_a_short_sheet_beside_a_long_one_is_read_and_one_with_no_dates_is_named(tmp_path):
    sheets = {
        "Copper": [[None, "copper"], *([date(2024, month, 1), 7000 + month] for month in range(1, 7))],
        "Oil": [["Date", "oil"], *([day.date(), 80] for day in DAYS)],
        "Mills": [["Mill", "Capacity"], ["North", 500]],
    }
    listing = list_series(write_xlsx(tmp_path / "a.xlsx", sheets))
    assert listing["name"].tolist() == ["copper", "oil"]
    (note,) = listing.attrs["notes"]
    assert '"Mills"' in note


@pytest.mark.parametrize("label", ["", "today", "7月1日"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_newest_price_with_no_date_is_reported(tmp_path, label, direction):
    lines = [*(f"{day:%Y-%m-%d},2800" for day in DAYS), f"{label},2810"][::direction]
    path = write_text(tmp_path / "a.csv", "\n".join(["date,scrap", *lines]))
    (finding,) = read(path, column="scrap").findings
    assert (finding.row, finding.newest) == (2 + lines.index(f"{label},2810"), True)
    assert str(finding.row) in list_series(path).attrs["notes"][0]


def test_an_average_below_the_table_is_not_the_newest_price(tmp_path):
    (finding,) = read(write_text(tmp_path / "a.csv", "date,p\n2024-01-02,10\n2024-01-03,12\nAverage,11")).findings
    assert (finding.row, finding.newest) == (4, False)


def test_a_header_of_contract_codes_is_no_price(tmp_path):
    path = write_text(tmp_path / "a.csv", ",corn,corn\n,2405,2409\nDate,,\n2024-01-02,2400,2410\n2024-01-03,2401,2411")
    assert read(path, column="2405").findings == ()


def test_a_table_whose_dates_mostly_cannot_be_read_is_refused(tmp_path):
    lines = [f"{day:%Y-%m-%d},2800" for day in DAYS[:60]] + [f"day {n},2810" for n in range(90)]
    with pytest.raises(InputError, match=r'90 of the 150 values.*"day 0" in row 62'):
        read(write_text(tmp_path / "a.csv", "\n".join(["date,scrap", *lines])))


@pytest.mark.parametrize("form", ["%b-%d", "%d-%b", "%m/%d", "%m月%d日", "%b %d"])
def test_days_with_no_year_are_refused(tmp_path, form):
    path = write_text(tmp_path / "a.csv", "\n".join(["date,p", *(f"{day:{form}},2800" for day in DAYS)]))
    with pytest.raises(InputError, match="no year"):
        list_series(path)


def test_months_that_start_in_september_need_a_crop_year(tmp_path):
    path = write_text(tmp_path / "a.csv", "Year,Sep,Oct,Nov,Dec,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug\n2023,1,2,3,4,5")
    with pytest.raises(InputError, match="crop year"):
        list_series(path)


def test_a_year_that_runs_from_april_to_march_is_not_taken_for_a_calendar_year(tmp_path):
    lines = [f"{year},{month % 12 + 1},5" for year in (2022, 2023) for month in range(3, 15)]
    with pytest.raises(InputError, match="crop year"):
        list_series(write_text(tmp_path / "a.csv", "\n".join(["Year,Month,p", *lines])))


def test_ranges_of_prices_are_named_as_the_cause(tmp_path):
    path = write_text(tmp_path / "a.csv", "\n".join(["date,p", *(f"{day:%Y-%m-%d},2800-2850" for day in DAYS)]))
    with pytest.raises(InputError, match=r'no numbers.*Row 2 has "2800-2850"'):
        list_series(path)


def test_a_short_row_that_lines_up_with_nothing_is_refused(tmp_path):
    path = write_text(tmp_path / "a.txt", "date a b\n2024-01-02 10 20\n2024-01-03 10 20\n2024-01-04          30")
    with pytest.raises(InputError, match="row 4"):
        list_series(path)


def test_serial_dates_follow_the_date_system_of_the_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in (["Date", "Close"], [44008, 1], [44009, 2]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert values(read(tmp_path / "a.xlsx")) == {"2024-06-27": 1, "2024-06-28": 2}


def test_text_such_as_2_803_beside_day_first_dates_asks_for_the_decimal_mark(tmp_path):
    rows = [["Data", "Preço (R$/t)"], ["13/06/2025", "2.803"], ["16/06/2025", "2.810"]]
    path = write_xlsx(tmp_path / "a.xlsx", {"s": rows})
    with pytest.raises(AmbiguityError) as refusal:
        read(path)
    assert refusal.value.setting == "decimal"
    assert read(path, decimal=",").rows["value"].tolist() == [2803, 2810]


def test_a_blank_column_has_its_own_refusal(tmp_path):
    with pytest.raises(NoValuesError):
        read(write_text(tmp_path / "a.csv", "date,a,b\n2024-01-02,1,"), column="b")


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize("indexed", [False, True])
def test_parquet_and_feather_are_read_whatever_their_name(tmp_path, kind, indexed):
    frame = pd.DataFrame({"day": DAYS[-2:].tz_localize("Asia/Shanghai"), "close": [705.81, 706.5]})
    frame = frame.astype({"close": "float32"})
    path = tmp_path / "prices"
    getattr(frame.set_index("day") if indexed else frame, f"to_{kind}")(path)
    assert values(read(path, column="close")) == {"2024-06-27": 705.81, "2024-06-28": 706.5}
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def zipped(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, "date,p")
    return stream.getvalue()


OTHER_FILES = {
    "a PDF": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3",
    "a picture": b"\x89PNG\r\n\x1a\n",
    "is a picture": b"\xff\xd8\xff\xe0\x00\x10JFIF",
    "a zip": zipped("prices.csv"),
    "compressed": gzip.compress(b"date,p", mtime=0),
    "a Word": zipped("word/document.xml"),
    "Word document": b"\xd0\xcf\x11\xe0" + "WordDocument\0".encode("utf-16-le"),
    "xlsb": zipped("xl/workbook.bin"),
}


@pytest.mark.parametrize("words", OTHER_FILES)
def test_another_kind_of_file_is_named_for_what_it_is(tmp_path, words):
    (tmp_path / "a.csv").write_bytes(OTHER_FILES[words])
    with pytest.raises(InputError, match=words):
        list_series(tmp_path / "a.csv")


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("stated", ["utf-8", "utf-8-sig"])
def test_a_byte_order_mark_is_no_part_of_a_header(tmp_path, saved, stated):
    assert read(write_text(tmp_path / "a.csv", "铜,日期\n1,2024-01-02", saved), encoding=stated).column == "铜"


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("铁矿石(62%)", None),
        ("Iron ore (Fe 61.5%)", None),
        ("Cement (50kg)", None),
        ("铁矿石(62%)(元/吨)", "元/吨"),
        ("Ore (USD/t) (62% Fe)", "USD/t"),
        ("Ore (62% Fe, USD/t)", "USD/t"),
        ("开工率(%)", "%"),
        ("Coffee (R$/60kg)", "R$/60kg"),
        ("Stocks (1,000 tons)", "1,000 tons"),
        ("Index (2010=100)", "2010=100"),
    ],
)
def test_a_grade_is_no_unit(header, unit):
    assert unit_within(header) == unit
