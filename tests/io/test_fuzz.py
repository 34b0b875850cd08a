"""Whatever a grid or a study file holds, the parsers give a result or an InputError that can be put into words.

The slow test tries seed after seed for FUZZ_SECONDS, ten minutes unless set.
"""

import csv
import io
import os
import random
import time
import tomllib
import warnings
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from datetime import time as clock

import pytest
from layouts import LAYOUTS

from orecast.config.series import SeriesSpec, Source
from orecast.config.study import Study, load_study, make_study
from orecast.io.draft import draft_study
from orecast.io.extraction import extract
from orecast.io.grid import Grid, as_cells
from orecast.io.listing import list_series
from orecast.io.parsed_file import ParsedFile
from orecast.io.sources import Sources
from orecast.messages import InputError, use_language

TEXTS = [
    *["Date", "Year", "Month", "Day", "DOY", "Q1", "Jan", "M13"],
    *["单位", "指标名称", "频度", "周", "contract", "published", "open_interest", "code"],
    *["Total", "--", "#", "(", ")", "%", "²", "٣"],
    *["İ"],
    *["0", "-1", "12", "2024", "202401", "45293", "1e999", "1e308", "9e99"],
    *["1,234", "1.234", "1,2,3", "9999-12-31", "0001-01-01", "2199-12-31", "2024-W53", "1700Q1"],
    *["01/02/03", "13/01/2024", "01/13/2024", "2024-02-30", "2024-01-02", "2024M1", "2024年", "Jan-24"],
    *["2023/24", "Week 53", "Mar-16", "3月16日", "time", "9:30", "2024-01-02 23:00+99", "1704211200", "202401020930"],
    *["99999999", "3999999999", "２０２４"],
    *[
        "",
        "",
        " ",
        '"',
        "\n",
        "\r",
        ",",
        ";",
        "\t",
        "\0",
        "\x1b",
        "\\",
        "{x}",
        "<td rowspan=3>",
        "<![",
        "</table>",
        "9" * 400,
    ],
]
CELLS = [
    *TEXTS,
    0.0,
    2024.0,
    2024.1,
    45293.5,
    -1e300,
    1e18,
    float("nan"),
    float("inf"),
    True,
    7,
    clock(9),
    timedelta(1),
]
CELLS += [date(1, 1, 1), date(2024, 2, 1), date(9999, 1, 1), datetime(2024, 1, 3, 5)]
OPTIONS = [
    {"date_format": "%d/%m/%Y"},
    {"date_format": "%Y%Y%"},
    {"date_format": "%y"},
    {"decimal": ","},
    {"kind": "category"},
]
OPTIONS += [{"repeated": "last"}, {"date_column": "Date"}, *[{}] * 8]
STUDY = (
    'target = "a"\nhorizons = [1, 5]\ncutoff = "20:00"\n[backtest]\nstart = 2020-01-01\n[series.a]\nfile = "a.csv"\n'
)
VALUES = [
    "1",
    "-1",
    "1e999",
    "nan",
    "9" * 30,
    "true",
    '""',
    '"a"',
    '"../~"',
    '"~x"',
    '"\\u0000"',
    "[]",
    "[[1]]",
    '["a", "a"]',
    "{}",
]
VALUES += ["{ a = 1 }", '{ 13 = "a" }', "{ a = {} }", "2024-01-01", "2024-01-01T00:00:00Z", "09:00:00", "[" * 600]


@contextmanager
def only_input_errors():
    with warnings.catch_warnings(action="error"):
        try:
            yield
        except InputError as error:
            for language in ("en", "zh"):
                with use_language(language):
                    assert str(error)


def garbled(content, dice, pieces):
    for _ in range(dice.randrange(3)):
        at = dice.randrange(len(content) + 1)
        content = content[:at] + dice.choice(pieces) + content[at + dice.randrange(8) :]
    return content


def shaken(dice, cells):
    """One or two of the sample layouts, with cells replaced and rows or columns moved."""
    rows = [
        line.split(",")
        for _ in range(dice.choice([1, 1, 2]))
        for line in dice.choice([*LAYOUTS.values()])[0].split("\n")
    ]
    for _ in range(dice.randrange(7)):
        row, width = dice.choice(rows), max(map(len, rows))
        match dice.randrange(8):
            case 0:
                rows.insert(dice.randrange(len(rows)), list(row))
            case 1:
                rows = [list(column) for column in zip(*(one + [""] * (width - len(one)) for one in rows), strict=True)]
            case 2:
                at, head, fill = dice.randrange(width), dice.choice(cells), dice.choices(cells, k=2)
                rows = [[*one[:at], dice.choice(fill) if n else head, *one[at:]] for n, one in enumerate(rows)]
            case 3:
                rows = dice.sample(rows, dice.randint(1, len(rows)))
            case _:
                row[dice.randrange(len(row))] = dice.choice(cells)
    return rows


def try_grid(dice, folder):
    options = dice.choice(OPTIONS)
    book = ParsedFile.of("a.xlsx", [Grid("a.xlsx", "s", as_cells(shaken(dice, CELLS), "a.xlsx"))], Source(**options))
    names = [offer.name for offer in book.whole_columns + book.listed]
    name = dice.choice(names)
    more = [{key: name} for key in ("contract", "open_interest", "release_date")]
    more += [{"where": {name: dice.choice(TEXTS)}}, {"delivery_months": {1: name, 5: name}}, {}, {}]
    rows = extract("a", book.find(dice.choice(names)), Source(**options, **dice.choice(more))).rows
    assert rows["date"].is_monotonic_increasing
    assert rows[["date", "value"]].notna().all(axis=None)


def try_text(dice, folder):
    text = io.StringIO()
    csv.writer(text, delimiter=dice.choice(",,;\t")).writerows(shaken(dice, TEXTS))
    path = folder / "a.csv"
    path.write_bytes(garbled(text.getvalue(), dice, TEXTS).encode(dice.choice(["utf-8", "utf-8", "gb18030", "utf-16"])))
    for name in list_series(path, Source(**dice.choice(OPTIONS)))["name"][:1]:
        study = make_study(tomllib.loads(draft_study([path], name, folder)), folder, "draft")
        Sources().series(study.target, study.series[study.target])


def try_study(dice, folder):
    lines = STUDY.splitlines()
    for _ in range(dice.randrange(3)):
        at, model = dice.choice([(0, Study), (len(lines), SeriesSpec)])
        lines.insert(at, f"{dice.choice([*model.model_fields])} = {dice.choice(VALUES)}")
    content = "\n".join(lines)
    (folder / "a.toml").write_bytes(
        (garbled(content, dice, TEXTS + VALUES) if dice.random() < 0.4 else content).encode()
    )
    load_study(folder / "a.toml")


def try_seed(seed, folder):
    for attempt in (try_grid, try_text, try_study):
        with only_input_errors():
            attempt(random.Random(seed), folder)


def test_a_few_hundred_garbled_inputs_give_only_clear_errors(tmp_path):
    for seed in range(150):
        try_seed(seed, tmp_path)


@pytest.mark.slow
def test_minutes_of_garbled_inputs_give_only_clear_errors(tmp_path):
    end, seed = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", "600")), 0
    while time.monotonic() < end:
        try_seed(seed := seed + 1, tmp_path)
    print(f"{seed} seeds")
