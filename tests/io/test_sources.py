import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from sheets import read, values, write_text, write_xlsx

from orecast.config.series import Source
from orecast.io.listing import list_series
from orecast.io.sources import Sources
from orecast.messages import InputError

FUTURES = (
    "delivery,date,close,oi\n0909,2009-03-27,10,5\n0910,2009-03-27,20,6\n0909,2009-03-30,11,7\n0910,2009-03-30,0,\n"
)
DAYS = pd.date_range("2024-01-02", periods=3)


@pytest.mark.parametrize("form", ["gb18030", "utf-8-sig", "utf-16", "xlsx"])
def test_one_table_reads_the_same_however_it_was_saved(tmp_path, form):
    rows = [
        ["废钢价格"],
        ["单位：元/吨"],
        ["日期", "重废"],
        ["2024/1/4", "2,870"],
        ["2024/1/3", "--"],
        ["2024/1/2", "2,850"],
    ]
    rows.append(["数据来源：示例"])
    if form == "xlsx":
        path = write_xlsx(tmp_path / "废钢.xlsx", {"数据": rows})
    else:
        path = write_text(tmp_path / "废钢.csv", "\r\n".join(",".join(f'"{c}"' for c in row) for row in rows), form)
    series = read(path, column="重废")
    assert (values(series), series.unit, series.findings) == ({"2024-01-02": 2850, "2024-01-04": 2870}, "元/吨", ())


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        *(
            (name, "gb18030")
            for name in ["汇率", "价格", "收盘价", "螺纹钢", "煤炭", "铜", "锌", "LME铜", "动态结算价", "Mysteel铁矿"]
        ),
        *((name, "utf-8") for name in ["铜", "Preço", "£/t", "°C", "Цена", "Blé", "β", "휘발유", "Açúcar"]),
        *((name, "cp1252") for name in ["Preço", "Último", "À vista", "Cotação", "Máxima", "€/t", "Açúcar"]),
    ],
)
def test_a_short_header_keeps_its_letters(tmp_path, header, encoding):
    content = f"date,{header}\n" + "".join(f"2024-01-{day:02},7.1\n" for day in range(1, 30))
    assert read(write_text(tmp_path / "a.csv", content, encoding)).column == header


def test_another_encoding_can_be_named(tmp_path):
    assert read(write_text(tmp_path / "a.csv", "日期,廢鋼\n2024-01-02,1", "big5"), encoding="big5").column == "廢鋼"


def test_a_date_repeated_with_the_same_value_counts_once(tmp_path):
    series = read(write_text(tmp_path / "a.csv", "date,p\n2024-01-02,1\n2024-01-03,2\n2024-01-02,1"))
    assert values(series) == {"2024-01-02": 1, "2024-01-03": 2}
    assert [(one.kind, one.file, one.row, one.date) for one in series.findings] == [
        ("repeated", "a.csv", 4, date(2024, 1, 2))
    ]


def test_a_date_repeated_with_another_value_names_both_rows(tmp_path):
    path = write_text(tmp_path / "a.csv", "date,p\n2024-01-02,1\n2024-01-03,2\n2024-01-02,3")
    with pytest.raises(InputError, match=r"1 in row 2 and 3 in row 4.*repeated ="):
        read(path)
    assert list_series(path)["count"].tolist() == [2]
    assert [values(read(path, repeated=which))["2024-01-02"] for which in ("first", "last")] == [1, 3]


def test_contracts_keep_their_codes_zeros_and_open_interest(tmp_path):
    rows = read(write_text(tmp_path / "a.csv", FUTURES), column="close", contract="delivery", open_interest="oi").rows
    assert rows["contract"].tolist() == ["0909", "0910", "0909", "0910"]
    assert rows["value"].tolist() == [10, 20, 11, 0]
    assert rows["open_interest"].tolist()[:3] == [5, 6, 7]


def test_a_long_table_needs_a_code(tmp_path):
    path = write_text(tmp_path / "a.csv", FUTURES)
    with pytest.raises(InputError, match=r'where = \{ "delivery" = "0909" \}'):
        read(path, column="close")
    with pytest.raises(InputError, match=r'nearest are: "0910"'):
        read(path, column="close", where={"delivery": "1910"})
    assert read(path, column="close", where={"delivery": "0909"}).rows["value"].tolist() == [10, 11]


def test_revisions_are_kept_with_their_release_dates(tmp_path):
    path = write_text(
        tmp_path / "a.csv", "published,month,stock\n2024-03-10,2024-01,130\n2024-02-10,2024-01,100\n,2024-02,90"
    )
    with pytest.raises(InputError, match='release_date = "published"'):
        read(path)
    series = read(path, release_date="published")
    assert series.rows["value"].tolist() == [100, 130]
    assert series.rows["release_date"].dt.month.tolist() == [2, 3]
    assert [finding.row for finding in series.findings] == [4]


def test_delivery_months_are_stacked(tmp_path):
    path = write_text(tmp_path / "a.csv", "date,jan,may\n2024-01-02,1,2\n2024-01-03,,3")
    rows = read(path, delivery_months={1: "jan", 5: "may"}).rows
    assert rows[["delivery_month", "value"]].to_numpy().tolist() == [[1, 1], [5, 2], [5, 3]]


def test_text_is_a_series_only_as_a_category(tmp_path):
    path = write_text(tmp_path / "a.csv", "date,sky,heat\n2024-01-02,晴,1\n2024-01-03,--,2\n2024-01-04,雨,3")
    assert values(read(path, column="sky", kind="category")) == {"2024-01-02": "晴", "2024-01-04": "雨"}
    with pytest.raises(InputError, match='kind = "category"'):
        read(path, column="sky")


def test_a_pandas_series_of_categories_needs_no_column():
    sky = pd.Series(["sun", "rain", "none"], DAYS, name="observed", dtype="category")
    assert Sources({"sky": sky}).series("sky", Source(kind="category")).rows["value"].tolist() == sky.tolist()


def test_a_wrong_name_gets_the_nearest(tmp_path):
    with pytest.raises(InputError, match='nearest names are: "settle"'):
        read(write_text(tmp_path / "a.csv", "date,open,settle\n2024-01-02,1,2"), column="setle")


def test_a_file_is_opened_once(tmp_path, monkeypatch):
    path, opened, read_bytes = write_text(tmp_path / "a.csv", "date,a,b\n2024-01-02,1,2"), [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda self: opened.append(self) or read_bytes(self))
    sources = Sources()
    found = [sources.series("a", Source(file=path)), sources.series("b", Source(file=path, date_format="%Y-%m-%d"))]
    assert [series.rows["value"].item() for series in found] == [1, 2]
    assert opened == [path]


@pytest.mark.parametrize(
    "data",
    [
        {"tin": pd.Series([1.0, None, 3.0], DAYS)},
        {"tin": pd.Series([1, pd.NA, 3], DAYS.tz_localize("Asia/Shanghai"), dtype="Int64", name=0)},
        {"a.csv": pd.DataFrame({"day": DAYS.astype(str), "Last": [1, None, 3], "Open": 0})},
        pd.DataFrame({"zinc": 0, "tin": [1, None, 3]}, DAYS.to_period("D")),
        pd.DataFrame({("Last", "SN"): [1, None, 3], ("Open", "SN"): 0}, DAYS),
    ],
)
def test_pandas_objects_stand_in_for_files(data):
    series = Sources(data).series("tin", Source(file=Path("absent/a.csv"), column="Last"))
    assert values(series) == {"2024-01-02": 1, "2024-01-04": 3}


def test_a_frame_never_lends_its_only_column_to_another_series():
    with pytest.raises(InputError, match='no column "zinc"'):
        Sources(pd.DataFrame({"tin": [1, 2, 3]}, DAYS)).series("zinc", Source())


def test_a_listing_is_plain_json():
    months = pd.Series([0.0, 2.0], pd.period_range("2024-01", periods=2, freq="M"), name="tin")
    assert json.loads(json.dumps(list_series(months).to_dict("records"), allow_nan=False)) == [
        {"name": "tin", "sheet": None, "frequency": "monthly", "unit": None, "count": 2}
        | {"first_date": "2024-01-31", "first_value": 0, "last_date": "2024-02-29", "last_value": 2}
    ]
