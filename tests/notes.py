"""Reading a note's page, and checking every figure in it against raw rows by slow and obvious loops."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from math import prod

from lxml import html

FIGURE = re.compile(r"\d{4}-\d\d-\d\d|(?<![\w.×])[+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:m\b)?")


def text_of(element):
    return " ".join(element.text_content().split())


def sections(note):
    """By heading: its paragraphs, and its table's rows as lists of texts."""
    found = {}
    for element in html.fromstring(note.html).iter("h2", "p", "tr"):
        if element.tag == "h2":
            paragraphs, rows = found[text_of(element)] = [], []
        elif found and element.tag == "p":
            paragraphs.append(text_of(element))
        elif found and element.getparent().tag == "tbody":
            rows.append([text_of(cell) for cell in element])
    return found


def row_of(note, label):
    rows = (row for _, rows in sections(note).values() for row in rows if len(row) == 6)
    return next(row for row in rows if row[0].startswith(label))


def agree(text, expected):
    """The figures of a text are these, in order, each to the last digit that is shown. Returns how many there are."""
    shown = FIGURE.findall(text)
    assert len(shown) == len(expected), (text, expected)
    for figure, value in zip(shown, expected, strict=True):
        if isinstance(value, date):
            assert figure == f"{value:%Y-%m-%d}", (text, expected)
            continue
        scale = 1e6 if figure.endswith("m") else 1
        digits = figure.removesuffix("m").replace(",", "").replace("−", "-")
        assert abs(float(digits) - value / scale) <= 0.5001 * 10 ** -len(digits.partition(".")[2]), (text, expected)
    return len(shown)


def months_before(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


@dataclass
class Raw:
    """A series' released rows."""

    values: dict
    # The days from one row to the next: 1, 7 or 30.
    step: int = 1
    percent: bool = True
    stale: bool = False
    # By date: the day's real move, where that is not the difference of two quotes because of a roll.
    roll_moves: dict | None = None

    @property
    def date(self):
        return max(self.values)

    @property
    def latest(self):
        return self.values[self.date]

    def moved(self, start, end):
        days = sorted(day for day in self.values if start <= day <= end)
        return sum((self.roll_moves or {}).get(b, self.values[b] - self.values[a]) for a, b in pairwise(days))

    def growth(self, start, end):
        return 1 + (self.roll_moves or {}).get(end, self.values[end] - self.values[start]) / self.values[start]

    def changes(self):
        """For the week, the month and the year: None, or the move and any percentage."""
        found = []
        for wanted in (self.date - timedelta(7), months_before(self.date, 1), months_before(self.date, 12)):
            if self.step == 1:
                near = [day for day in self.values if 0 <= (wanted - day).days <= 14]
            else:
                near = [day for day in self.values if abs((wanted - day).days) <= self.step / 2 and day != self.date]
            if self.stale or not near or (self.step == 30 and not found):
                found.append(None)
                continue
            steps = list(pairwise(sorted(day for day in self.values if day >= max(near))))
            move = self.moved(max(near), self.date)
            if self.percent:
                found.append([move, 100 * prod(self.growth(*step) for step in steps) - 100])
            else:
                rolled = any(start < day <= end for start, end in steps for day in self.roll_moves or ())
                found.append(None if rolled else [move])
        return found

    def rank(self):
        """The percentile, the years, the low and the high; or None."""
        days = [day for day in self.values if day >= months_before(self.date, 60)]
        years = (self.date - min(days)).days / 365.25
        if self.stale or years < 1:
            return None
        others = [self.values[day] for day in days if day != self.date]
        below = sum(1 if value < self.latest else 0.5 if value == self.latest else 0 for value in others)
        years = 5 if years > 4.9 else years
        return 100 * below / len(others), years, min(*others, self.latest), max(*others, self.latest)

    def minus(self, other):
        values = {day: round(value - other.values[day], 9) for day, value in self.values.items() if day in other.values}
        rolls = (self.roll_moves or {}) | (other.roll_moves or {})
        return Raw(values, max(self.step, other.step), percent=False, roll_moves=rolls)


def spoken(change):
    """A change's figures in a sentence, where a word gives the sign."""
    return [] if abs(change[0]) < 1e-9 else [abs(change[0]), *change[1:]]


def directions_agree(text, changes):
    words = ["unchanged" if abs(move) < 1e-9 else "up" if move > 0 else "down" for move, *_ in changes]
    assert re.findall(r", (up|down|unchanged) ", text) == words, text


class Audit:
    """Checks an English note on one target, and counts the figures. One that no rule accounts for fails.

    Args:
        note: The note.
        raws: By label, each series' rows, the target first.
        result: `orecast.run` on the same study, for the forecast and its backtest.
        last_call: Last week's call as its origin, date, last price, forecast, low, high and outcome.
    """

    def __init__(self, note, raws, result, last_call):
        self.parts = sections(note)
        self.raws = raws
        self.result = result
        self.last_call = last_call
        self.target = next(iter(raws.values()))
        self.forecasts = result.forecast.query("model == 'ensemble'").set_index("horizon")
        self.verdicts = result.verdicts.set_index("horizon")
        skilled = self.verdicts.index[self.verdicts.verdict == "skill"]
        self.horizon = max(skilled, default=self.verdicts.index.min())
        self.count = agree(note.document.subtitle, [self.target.date])
        self.labels = []
        for title, (paragraphs, rows) in self.parts.items():
            for text in paragraphs if title != "How to read this note" else ():
                self.count += agree(re.sub(r"80%|The contract is \w+", "", text), self.sentence(text))
            for row in rows:
                self.count += self.series_row(row) if len(row) == 6 else 0
        for row, horizon in zip(self.parts["Outlook"][1], self.forecasts.index, strict=True):
            day, price, move, low, high = self.forecast(horizon)
            self.count += agree(" ".join(row), [*[horizon] * (horizon > 1), day, price, move, low, high])
            assert bool(re.match("Beats|A slight", row[3])) == (self.verdicts.verdict.get(horizon) == "skill")
        assert set(raws) <= set(self.labels)

    def raw(self, text):
        if pair := re.match(r"(?:Basis|Spread): (.+) − (.+)", text):
            return self.raw(pair[1]).minus(self.raw(pair[2]))
        label = max((name for name in self.raws if text.lower().startswith(name)), key=len)
        self.labels.append(label)
        return self.raws[label]

    def pushes(self):
        worth = self.result.worth.query(f"horizon == {self.horizon}").set_index("driver").worth
        shares = self.result.explanation.query(f"horizon == {self.horizon}").set_index("series").share
        proven = self.verdicts.verdict[self.horizon] == "skill"
        return {
            name.replace("_", " "): share
            for name, share in shares.items()
            if proven and worth.get(name, 0) >= 0.005 and abs(share) >= 0.05 * shares.abs().max()
        }

    def series_row(self, row):
        raw = self.raw(row[0])
        push = next((share for name, share in self.pushes().items() if self.raws[name] is raw), 0)
        assert ("pushes up" in row[0], "pushes down" in row[0]) == (push > 0, push < 0), row
        assert ("out of date" in row[0]) == raw.stale, row
        value, day = row[1].split()
        assert day == str(raw.date).removeprefix(f"{self.target.date.year}-"), row
        count = 1 + agree(value, [raw.latest])
        for cell, change in zip(row[2:5], raw.changes(), strict=True):
            count += agree(cell, change or [])
        rank = raw.rank()
        return count + agree(row[5], [] if not rank else rank[:1] if rank[1] == 5 else rank[:2])

    def forecast(self, horizon):
        row = self.forecasts.loc[horizon]
        move = round((row.forecast - row["last"]) / self.result.tick) * self.result.tick
        return row.date.date(), self.target.latest + move, move, row.q10, row.q90

    def sentence(self, text):
        """The figures that a paragraph must have."""
        target = self.target
        if re.match(r"[\w ]+: [−\d].* on \d{4}-", text):
            changes = [change for change in target.changes() if change]
            directions_agree(text, changes)
            return [target.latest, target.date, *(figure for change in changes for figure in spoken(change))]
        if re.match(r"(In|Next) [^:]*\(\d{4}-", text):
            day, price, move, low, high = self.forecast(self.horizon)
            assert "to rise" not in text or move > 0
            assert "to fall" not in text or move < 0
            told = [] if "no reliable" in text else [price] if "little change" in text else [abs(move), price]
            return [*[self.horizon] * int(self.horizon > 1), day, *told, low, high]
        if re.match("Drivers that|Supply and demand (lean|are)", text):
            named = sorted((s for name, s in self.pushes().items() if f"{name} (" in text), key=abs, reverse=True)
            assert ("tight" in text, "loose" in text) in ((False, False), (sum(named) > 0, sum(named) < 0))
            return [self.forecast(self.horizon)[0], *named]
        if re.match("The week's|The latest value", text):
            monday = target.date - timedelta(target.date.weekday())
            week = [value for day, value in target.values.items() if day >= monday]
            mean = [len(week), sum(week) / len(week), min(week), max(week)]
            return [*mean * text.startswith("The week's"), *(target.rank() or ())]
        if basis := re.match(r"Basis: (.+) is .* (above|below) (.+)\.", text):
            gap = self.raw(basis[1]).minus(self.raw(basis[3])).latest
            assert (gap > 0) == (basis[2] == "above")
            return [abs(gap)]
        if group := re.match("(?:Supply|Demand|Stocks|Costs and margins): (.*)", text):
            return [figure for each in re.split(r"(?<=\.) ", group[1]) for figure in self.driver(each)]
        if "past forecasts" in text:
            return self.trust(text)
        if text.startswith("On "):
            origin, day, last, forecast, low, high, actual = self.last_call
            assert text.endswith(f"{'above' if actual > high else 'below' if actual < low else 'inside'} the range.")
            return [origin, last, forecast, day, low, high, actual]
        if "The backtest ended" in text:
            end = self.result.backtest.origin.max().date()
            return [end, (target.date - end).days]
        return [int(steps) for steps in re.findall(r"In (\d+) ", text) if int(steps) in self.verdicts.index]

    def driver(self, text):
        raw = self.raw(text)
        first = [change for change in raw.changes() if change][:1]
        directions_agree(text, first)
        dated = [raw.date] * ((self.target.date - raw.date).days >= 7)
        return [raw.latest, *dated, *(spoken(first[0]) if first else []), *(raw.rank() or ())[:2]]

    def trust(self, text):
        whens = re.findall(r"(?i)\b(?:in (\d+) \w|next)", text)
        judged = self.verdicts.loc[[int(steps or 1) for steps in whens]]
        if text.startswith("Over"):
            each = [[100 * row.skill, *[horizon] * (horizon > 1)] for horizon, row in judged.iterrows()]
            return [judged["count"].min(), *(figure for figures in each for figure in figures)]
        steps = [horizon for horizon in judged.index if horizon > 1]
        return [*steps, 100 * judged.skill.iloc[0], judged["count"].iloc[0]]


def backtest_call(result, raw, horizon, origin):
    """The backtest's call from an origin, with its outcome worked out from the raw rows."""
    rows = result.evaluation.ensemble.table("ensemble", [horizon])
    row = rows[rows.origin.dt.date == origin].iloc[0]
    day = row.date.date()
    days = [each for each in raw.values if timedelta(0) <= day - each <= timedelta(day.weekday())]
    moves = [raw.moved(origin, each) for each in (days if result.study.average else [day])]
    last = raw.values[origin]
    forecast, actual = (
        last + round(move / result.tick) * result.tick for move in (row.forecast - last, sum(moves) / len(moves))
    )
    return origin, day, last, forecast, row.q10, row.q90, actual
