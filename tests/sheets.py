"""Writing small files as users have them, and reading a series back."""

import openpyxl

from orecast.config.series import Source
from orecast.io.sources import Sources


def write_text(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


def write_xlsx(path, sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for span in merged:
            sheet.merge_cells(span)
    book.save(path)
    return path


def read(path, **keys):
    return Sources().series("series", Source(file=path, **keys))


def values(series):
    return dict(zip(series.rows["date"].dt.strftime("%Y-%m-%d"), series.rows["value"], strict=True))
