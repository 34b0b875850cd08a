"""One series in words and figures: its name, unit and value, its changes, and its place in its range."""

import re
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import pandas as pd

from orecast.messages import language, translate
from orecast.messages.units import Units, unit_word
from orecast.panel.ticks import decimals
from orecast.report.note.document import Cell
from orecast.report.note.history import RANGE_YEARS, SPANS, WEEK, Change, History
from orecast.report.text import DASH, day, has_chinese, number, percent, way, width_of

# The English of the Chinese multiples, and of the things that are counted but have no price in units.toml.
_MYRIADS = {"万": "×10⁴", "亿": "×10⁸"}
_COUNTED = {"手": "lots", "辆": "vehicles", "天": "days", "头": "head", "平方米": "m²"}
_PERCENT = re.compile("[%％]|percent|百分", re.IGNORECASE)
_RATE_HEADER = re.compile(r"同比|环比|(?<!汇)率|(?<![a-z])yoy(?![a-z])", re.IGNORECASE)
# What vendors add to every name: its frequency, and that a price is a price.
_HEADER_FILLER = re.compile("[(（][日周旬月季年][)）]$|(?<=[:：])(汇总价格|市场价格?)(?=[:：])")
# A header with fewer Chinese characters, such as 收盘价(元), does not say of what good it is.
FULL_HEADER = 6
# As many digits as a phone's table has room for, and as many as are shown of a value that never ends.
MOST_DIGITS = 7
ROUNDED_DIGITS = 4
RECENT_ROWS = 60
# By language: from which size a figure is counted in which multiple.
_MULTIPLES = {"zh": ((1e9, 1e8, "亿"), (1e6, 1e4, "万")), "en": ((1e9, 1e9, "bn"), (1e6, 1e6, "m"))}
SPLICED = "†"

Kind = Literal["price", "quantity", "level", "rate"]


def local_unit(unit: str) -> str:
    """Write the unit of a price or of a quantity in the language in use, if its words are known."""
    if Units(unit).of_money:
        return Units(unit).of_price
    if language() == "zh":
        return unit_word(unit)
    myriad = _MYRIADS.get(unit[:1], "")
    word = unit[1:] if myriad else unit
    english = f"{myriad} {_COUNTED.get(word) or unit_word(word)}".strip()
    return unit if has_chinese(english) else english


def label_of(name: str, header: str) -> str:
    """Name a series for readers: as the study does, or in Chinese by the vendor's full header where only that is."""
    if language() == "zh" and not has_chinese(name) and width_of(header) - len(header) >= FULL_HEADER:
        return "·".join(filter(None, re.split(r"\s*[:：]\s*", _HEADER_FILLER.sub("", header))))
    return name.replace("_", " ")


def is_rate(unit: str, header: str) -> bool:
    """Tell whether a series is in percent: by its unit or, with none, by its header."""
    return bool(_PERCENT.search(unit) if unit else _RATE_HEADER.search(header))


@dataclass(frozen=True)
class Shown:
    """A series as the note shows it."""

    history: History
    label: str
    # It chooses the verbs, and how a change is put. A `level`, such as a margin or a spread, and a `rate`, which is in
    # percent, have no change in percent.
    kind: Kind
    # 1 or -1 where the backtest bears out that it pushes the forecast up or down.
    push: int = 0

    @property
    def unit(self) -> str:
        """Give the unit in the language in use."""
        return "%" if self.kind == "rate" else local_unit(self.history.unit)

    @cached_property
    def changes(self) -> dict[str, Change | None]:
        """Measure the change over each span.

        A basis or a margin has none across a roll. It closes in on every contract, so its moves do not add up.
        """
        found = {span: self.history.change(span) for span in SPANS}
        starts_afresh = self.kind == "level" and self.history.rolled
        return {span: None if change and change.spliced and starts_afresh else change for span, change in found.items()}

    def figure(self, value: float, signed: bool = False) -> str:
        """Write a value or a change with the digits that the series comes in."""
        multiple, suffix, places = self._form
        return number(value / multiple, places, signed) + suffix

    def amount(self, value: float) -> str:
        """Write a value with its unit."""
        return self.with_unit(self.figure(value))

    def with_unit(self, text: str) -> str:
        """Put the unit after a figure that is already written."""
        return f"{text}{'' if self.unit == '%' else ' '}{self.unit}".strip()

    def row(self, today: pd.Timestamp) -> list[Cell]:
        """Lay out the series' row: its name, its latest value, its three changes and its percentile."""
        history = self.history
        latest = history.categories[int(history.latest)] if history.categories else self.figure(history.latest)
        if history.stale:
            name = Cell(self.label, self.unit, "flat", translate("note.stale"))
        else:
            mark = translate(f"note.push_{way(self.push)}") if self.push else ""
            name = Cell(self.label, self.unit, way(self.push) if self.push else "", mark)
        value = Cell(latest, day(history.date).removeprefix(f"{today.year}-"), "flat" if history.stale else "")
        return [name, value, *map(self._change_cell, self.changes.values()), self._rank_cell()]

    def sentence(self) -> str:
        """Say the latest value and all its changes."""
        key = "note.quoted" if self.kind == "price" else "note.stood"
        value = translate(key, name=self.label, value=self.amount(self.history.latest), date=day(self.history.date))
        return _sentence([value, *self._change_clauses])

    def brief(self, today: pd.Timestamp) -> str:
        """Say the latest value, its shortest change and its percentile. It is dated unless it is of the last week."""
        history = self.history
        value = self.amount(history.latest)
        if today - history.date >= WEEK:
            value = translate("note.aside", text=value, aside=day(history.date))
        clauses = [translate("note.is", name=self.label, value=value), *self._change_clauses[:1]]
        if rank := history.rank:
            clauses.append(translate("note.ranked", share=percent(rank.percentile), years=_years(rank.years)))
        return _sentence(clauses)

    @property
    def _change_clauses(self) -> list[str]:
        """Word each change that the series has, the shortest first."""
        return [self._change_words(span, change) for span, change in self.changes.items() if change]

    def range_sentence(self) -> str:
        """Say where the latest value lies in its range; nothing if it has none."""
        if not (rank := self.history.rank):
            return ""
        ends = {"low": self.figure(rank.low), "high": self.amount(rank.high)}
        return translate("note.in_range", share=percent(rank.percentile), years=_years(rank.years), **ends)

    def _change_cell(self, change: Change | None) -> Cell:
        """Write a change, with its percentage below it."""
        if not change:
            return Cell(DASH, tone="flat")
        below = translate("note.points") if self.kind == "rate" else self._percentage(change)
        return Cell(self.figure(change.move, signed=True) + SPLICED * change.spliced, below, self._way(change))

    def _rank_cell(self) -> Cell:
        """Write the percentile, with the years that it covers where they are fewer than five."""
        if not (rank := self.history.rank):
            return Cell(DASH, tone="flat")
        short = translate("note.years", years=_years(rank.years)) if rank.years < RANGE_YEARS else ""
        return Cell(percent(rank.percentile), short)

    def _change_words(self, span: str, change: Change) -> str:
        """Word one change, such as "up 30 CNY/t (+1.4%) on the week"."""
        on = translate(f"note.on_{span}")
        if (direction := self._way(change)) == "flat":
            text = translate("note.unchanged", on=on)
        else:
            size = abs(change.move)
            moved = translate("note.by_points", size=self.figure(size)) if self.kind == "rate" else self.amount(size)
            if share := self._percentage(change):
                moved = translate("note.aside", text=moved, aside=share)
            verb = translate(f"note.{'level' if self.kind == 'rate' else self.kind}_{direction}")
            text = translate("note.moved", on=on, verb=verb, size=moved)
        return text + SPLICED * change.spliced

    def _percentage(self, change: Change) -> str:
        """Write a change in percent; nothing for a series that can be negative, or that was zero."""
        if self.kind in ("level", "rate") or np.isnan(change.share) or self.history.recent.min() < 0:
            return ""
        return percent(change.share, 1, signed=True)

    def _way(self, change: Change) -> str:
        """Name the direction of a change as it is shown, in which one that rounds to nothing is none."""
        multiple, _, places = self._form
        return way(round(change.move / multiple, places))

    @cached_property
    def _form(self) -> tuple[float, str, int]:
        """Choose the multiple in which values are counted, its suffix, and the decimal places."""
        values = self.history.quoted.tail(RECENT_ROWS)
        size = values.abs().max() or 1.0
        multiples = () if self.kind == "price" else _MULTIPLES[language()]
        multiple, suffix = next(((each, word) for least, each, word in multiples if size >= least), (1.0, ""))
        digits = int(np.floor(np.log10(size / multiple))) + 1
        places = max(decimals(float(f"{value / multiple:.10g}")) for value in values)
        if suffix or digits + places > MOST_DIGITS or places > ROUNDED_DIGITS:
            places = min(places, max(ROUNDED_DIGITS - digits, 0))
        return multiple, suffix, places if self.kind == "price" else min(places, max(ROUNDED_DIGITS - digits, 2))


def _sentence(clauses: list[str]) -> str:
    """Join clauses into a sentence. A name in small letters that opens an English one gets a capital."""
    text = reduce(lambda first, second: translate("note.clauses", first=first, second=second), clauses)
    if language() == "en" and text.split()[0].islower():
        text = text[0].upper() + text[1:]
    return translate("note.full_stop", text=text)


def _years(years: float) -> str:
    """Write a span of years: five, or fewer to one place."""
    return number(years, 0 if years == RANGE_YEARS else 1)
