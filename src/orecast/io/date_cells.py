"""The dates that one cell could mean."""

import calendar
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple

from orecast.io.frequencies import Frequency
from orecast.io.grid import plain, text

# Years outside this range are slips, or numbers that only look like dates.
FIRST_YEAR = 1700
LAST_YEAR = 2200
EPOCH = date(1970, 1, 1).toordinal()
_EXCEL_EPOCH = date(1899, 12, 30).toordinal()

# Seconds, or their thousandths, millionths or billionths.
UNIX_TIME = r"([1-9]\d{8}|[1-3]\d{9})(?:\d{3}){0,3}(?:\.\d+)?"

_MONTH_NAMES = (
    "january janeiro 一月,february fevereiro 二月,march março marco 三月,april abril 四月,may maio 五月,"
    "june junho 六月,july julho 七月,august agosto 八月,september setembro sept 九月,october outubro 十月,"
    "november novembro 十一月,december dezembro 十二月"
)
_OTHER_MONTH_NAMES = (
    "enero ene januar janvier janv,febrero februar février févr,marzo märz mär mrz mars,avril avr,mayo,junio juni juin,"
    "julio juli juillet juil,août,septiembre septembre,octubre oktober okt octobre,noviembre novembre,"
    "diciembre dic dezember décembre déc"
)
MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES.split(","), 1)
    for name in names.split()
    for spelling in (name, name[:3])
} | {name: number for number, names in enumerate(_OTHER_MONTH_NAMES.split(","), 1) for name in names.split()}
_ROMAN = ("i", "ii", "iii", "iv")
_KOREAN = str.maketrans("년월일", "年月日")
_QUARTERS = dict(zip("1234一二三四", (3, 6, 9, 12) * 2, strict=True))


class DateCandidates(NamedTuple):
    """A cell's day as an ordinal, read day first, month first and year first; 0 where that reading is impossible.

    A cell that names a whole period is dated at its last day.
    """

    days: tuple[int, int, int]
    period: Frequency | None = None


def date_candidates(cell: Any, *, numbers: bool = False, date_format: str | None = None) -> DateCandidates | None:
    """Read the dates that a cell could mean. With `numbers`, also from 2024, 202401, a serial day or a Unix time."""
    if isinstance(cell, date):
        return _on(cell.year, cell.month, cell.day)
    if date_format and (formatted := _by_format(text(cell), date_format)):
        return formatted
    if isinstance(cell, float) and 0 < cell < 1e13 and not cell.is_integer():
        cell = f"{cell:.2f}" if cell < LAST_YEAR else int(cell)
    if len(written := text(cell)) > 60:
        return None
    written = _tidied(written)
    for pattern, read in _FORMS + _NUMBER_FORMS if numbers else _FORMS:
        if match := pattern.fullmatch(written):
            found = read(*match.groups())
            # A stated order is never overruled by another.
            return None if date_format and read is _either_way else found
    return None


def part_of_year(cell: Any) -> str | None:
    """Spell a period or a day that lacks its year so that a year can go before it: "m3", "q1", "h2", "w12", "-3-16"."""
    written = plain(text(cell)[:30]).translate(_KOREAN).rstrip(".")
    if written in MONTHS:
        return f"m{MONTHS[written]}"
    if month := re.fullmatch(r"m?(0?[1-9]|1[0-2])(?:月份?)?|1[-至](1[0-2]|[2-9])月", written):
        return f"m{int(month[1] or month[2])}"
    if quarter := re.fullmatch(r"(?:q|qtr ?|quarter ?)0?([1-4])|第?([1-4一二三四])(?:季度?|q)", written):
        return f"q{_QUARTERS[quarter[1] or quarter[2]] // 3}"
    if written.removeprefix("q") in _ROMAN:
        return f"q{_ROMAN.index(written.removeprefix('q')) + 1}"
    if half := re.fullmatch(r"h([12])|([上下])半年", written):
        return "h1" if (half[1] or half[2]) in "1上" else "h2"
    if week := re.fullmatch(r"(?:week|wk|w|kw|semana) ?(\d\d?)|第?(\d\d?)周", written):
        return f"w{int(week[1] or week[2])}"
    day = re.fullmatch(r"(0?[1-9]|1[0-2])(?:[-/]|月)(0?[1-9]|[12]\d|3[01])[日号]?", written)
    return f"-{int(day[1])}-{int(day[2])}" if day else None


def crop_year(cell: Any) -> int | None:
    """Give the first year of a crop, marketing or fiscal year such as 2000/01 or 98/99."""
    match = re.fullmatch(r"(?:[mf]y ?)?((?:19|20)?\d\d) ?[-/] ?(\d\d|\d{4})(?:年度|榨季)?\*?", plain(text(cell)[:30]))
    if not match or int(match[2]) % 100 != (int(match[1]) + 1) % 100:
        return None
    first = int(match[1])
    return first if first > 99 else first + (1900 if first >= 50 else 2000)


def lacks_year(cell: Any) -> bool:
    """Tell whether a cell names a day and its month, but no year."""
    written = _tidied(text(cell)[:60])
    named = re.fullmatch(r"\d\d?[-/. ]*(\w+)|(\w+?)[-/. ]+\d\d?", written)
    return bool(re.fullmatch(r"[0-3]?\d[-/月][0-3]?\d[日号]?", written) or (named and (named[1] or named[2]) in MONTHS))


_WEEKDAY = r"\(?(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?|(?:星期|周)[一二三四五六日天])\)?,?"
_CLOCK = r"(?:t|,? +(?:[上下]午 ?)?)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?"
_ZONE = r" ?[a-z]{0,4} ?(?:[+-][\d:]{2,5})?"
_NOISE = re.compile(rf"{_WEEKDAY}|{_CLOCK}{_ZONE}$|(?<=\d)(?:st|nd|rd|th)\b|\bde |\*+$|\([pre]\)$")


_COMPACT = re.compile(r"^((?:19|20)\d\d[01]\d[0-3]\d)[ t]?([012]\d)([0-5]\d)([0-5]\d)?(z?)$")


def with_colons(written: str) -> str:
    """Spell a timestamp such as 202401150930 with its clock time apart."""
    return _COMPACT.sub(lambda match: f"{match[1]} {match[2]}:{match[3]}:{match[4] or '00'}{match[5]}", written)


def _tidied(written: str) -> str:
    """Strip a written date of its noise, such as a weekday's name."""
    return " ".join(_NOISE.sub("", with_colons(plain(written)).translate(_KOREAN)).split())


def _ordinal(year: int | str, month: int | str, day: int | str) -> int:
    """Give a date's ordinal, or 0 if there is no such date."""
    if isinstance(year, str) and len(year) == 2:
        year = int(year) + (2000 if int(year) < 50 else 1900)
    try:
        return date(int(year), int(month), int(day)).toordinal() if FIRST_YEAR <= int(year) < LAST_YEAR else 0
    except ValueError:
        return 0


def _sure(day: int, period: Frequency | None = None) -> DateCandidates | None:
    """Wrap an ordinal that has only one reading."""
    return DateCandidates((day, day, day), period) if day else None


def _on(year: int | str, month: int | str, day: int | str) -> DateCandidates | None:
    """Read a whole date."""
    return _sure(_ordinal(year, month, day))


def _month(year: int | str, month: int | str, period: Frequency = "monthly") -> DateCandidates | None:
    """Date a month, or the period that it ends, by its last day."""
    if not (first := _ordinal(year, month, 1)):
        return None
    return _sure(first + calendar.monthrange(date.fromordinal(first).year, int(month))[1] - 1, period)


def _either_way(first: str, second: str, third: str) -> DateCandidates | None:
    """Read three numbers as day first, month first and year first."""
    year_first = _ordinal(first, second, third) if len(first) == 2 and len(third) <= 2 else 0
    days = (_ordinal(third, second, first), _ordinal(third, first, second), year_first)
    return DateCandidates(days) if any(days) else None


def _week(year: str, week: str) -> DateCandidates | None:
    """Date an ISO week by its Sunday."""
    try:
        return _sure(date.fromisocalendar(int(year), int(week), 7).toordinal(), "weekly")
    except ValueError:
        return None


def _half(year: str, half: str) -> DateCandidates | None:
    """Date a half-year by its last day."""
    return _month(year, 6 if half in "1上" else 12, "half-yearly")


def _ten_days(year: str, month: str, part: str) -> DateCandidates | None:
    """Date a ten-day period by its last day."""
    if part == "下":
        return _month(year, month, "ten-day")
    return _sure(_ordinal(year, month, 10 if part == "上" else 20), "ten-day")


def _by_format(written: str, date_format: str) -> DateCandidates | None:
    """Read a date in the format that the user stated."""
    for attempt in (written, _tidied(written[:60])):
        try:
            day = datetime.strptime(attempt, date_format)
        except (ValueError, re.error):
            continue
        if re.search("%[djuwaA]", date_format):
            return _on(day.year, day.month, day.day)
        return _month(day.year, day.month) if re.search("%[mbB]", date_format) else _month(day.year, 12, "yearly")
    return None


def _compiled(
    forms: dict[str, Callable[..., DateCandidates | None]],
) -> list[tuple[re.Pattern[str], Callable[..., DateCandidates | None]]]:
    """Compile the forms of dates, expanding their shorthand for years, months and separators."""
    parts = {"Y": r"((?:1[7-9]|2[01])\d\d)", "Z": r"(\d{4}|\d\d)", "N": r"(\d\d?)", "_": r"[-/., ]*", "~": " ?[-/.] ?"}
    parts["M"] = f"({'|'.join(MONTHS)})"
    return [(re.compile(form.translate(str.maketrans(parts))), read) for form, read in forms.items()]


# Y is a year, Z a year of two digits or four, N a small number, M a month's name; ~ is a separator, _ any or none.
_FORMS = _compiled(
    {
        r"Y[-/. ] ?N[-/. ] ?N\.?": _on,
        r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?": _on,
        r"\d{4}~\d+~\d+ ?(?:[-/\x7e至]|to) ?Y~N~N": _on,
        r"N~N~Z": _either_way,
        r"Z ?年 ?N ?月 ?N ?[日号]?": _on,
        r"Y(?:[-/]|[-: ]?m)N": _month,
        r"Y ?年 ?(?:1[-至])?N ?月份?": _month,
        r"Y年N月([上中下])旬": _ten_days,
        r"N[-/]Y": lambda month, year: _month(year, month),
        r"N_M_Z": lambda day, month, year: _on(year, MONTHS[month], day),
        r"N-N月-Z": lambda day, month, year: _on(year, month, day),
        r"M_'?Z": lambda month, year: _month(year, MONTHS[month]),
        r"M_N[-/., ]+Z": lambda month, day, year: _on(year, MONTHS[month], day),
        r"Y年?_M": lambda year, month: _month(year, MONTHS[month]),
        r"Y_M_N": lambda year, month, day: _on(year, MONTHS[month], day),
        r"Y[-: ]?q0?([1-4一二三四])": lambda year, quarter: _month(year, _QUARTERS[quarter], "quarterly"),
        r"Y年第?([1-4一二三四])季度?": lambda year, quarter: _month(year, _QUARTERS[quarter], "quarterly"),
        r"q([1-4])[-/ ]?Z": lambda quarter, year: _month(year, _QUARTERS[quarter], "quarterly"),
        r"([1-4])[qt][-/ ]?Z": lambda quarter, year: _month(year, _QUARTERS[quarter], "quarterly"),
        r"Y(?:[-, ]*(?:week|wk|w) ?|年第?)N周?": _week,
        r"(?:week|wk|w|kw) ?N[-/, ]+Y": lambda week, year: _week(year, week),
        r"Y(?:[- ]?[hs]([12])|年([上下])半年)": lambda year, *half: _half(year, half[0] or half[1]),
        r"(?:h([12])|([12])h)[-/ ]?Z": lambda one, other, year: _half(year, one or other),
        r"Y(?:年| \[yr\d+\])": lambda year: _month(year, 12, "yearly"),
    }
)
_NUMBER_FORMS = _compiled(
    {
        r"Y(?:\.0+)?": lambda year: _month(year, 12, "yearly"),
        r"Y(1[3-9]|[2-5]\d)": _week,
        r"Y\.?(\d\d)": _month,
        r"([1-6]\d{4})(?:[.,]\d+)?": lambda serial: _sure(_EXCEL_EPOCH + int(serial)),
    }
)
_NUMBER_FORMS.append((re.compile(UNIX_TIME), lambda seconds: _sure(EPOCH + int(seconds) // 86_400)))
