import zipfile
from datetime import date

import openpyxl
import pytest
from openpyxl.styles import Font
from sheets import read, values, write_text

from orecast.io import opening
from orecast.io.listing import list_series
from orecast.messages import InputError


@pytest.fixture
def unopened(monkeypatch):
    """Past a limit, calamine must not be asked at all: it would end the process."""
    monkeypatch.setattr(opening, "CalamineWorkbook", None)


def workbook(path, change):
    book = openpyxl.Workbook()
    book.active.append(["date", "price"])
    book.active.append([date(2024, 1, 2), 1])
    change(book.active)
    book.save(path)
    return path


def test_a_small_sheet_with_a_far_cell_is_refused(tmp_path, unopened):
    with pytest.raises(InputError, match="5,000,000 cells"):
        list_series(workbook(tmp_path / "a.xlsx", lambda sheet: sheet.cell(1_048_576, 16_384, 1)))


def test_a_far_cell_that_is_only_formatted_does_not_count(tmp_path):
    path = workbook(tmp_path / "a.xlsx", lambda sheet: setattr(sheet["XFD1048576"], "font", Font(bold=True)))
    assert values(read(path)) == {"2024-01-02": 1}


def test_a_small_workbook_that_unpacks_to_too_much_is_refused(tmp_path, unopened):
    path = workbook(tmp_path / "a.xlsx", lambda sheet: None)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/x.xml", "w") as part,
    ):
        for _ in range(201):
            part.write(b" " * 1_000_000)
    with pytest.raises(InputError, match="200 MB"):
        list_series(path)


@pytest.mark.parametrize(
    "content",
    [
        "2024-01-02,1\n" * 2_600_000,
        "," * 10_000 + "\n2024-01-02,1" * 1000,
        "<table><tr><td rowspan=99999 colspan=99999>1",
    ],
    ids=["long", "one wide line", "spanning"],
)
def test_text_that_spans_too_many_cells_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="5,000,000 cells"):
        list_series(write_text(tmp_path / "a.csv", content))
