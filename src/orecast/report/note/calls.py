"""The note's sections on the forecast: the outlook, what to do, and how last week's call went."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.config.yard import PLANS
from orecast.decisions.registry import DECISIONS
from orecast.io.frequencies import SPECS
from orecast.messages import translate
from orecast.panel.periods import days, period_end
from orecast.report import charts, drawing, words
from orecast.report.decisions import actions
from orecast.report.note.document import Block, Cell, Figure, Gallery, Paragraph, Table, section
from orecast.report.note.history import WEEK
from orecast.report.note.wording import SPLICED, Shown
from orecast.report.text import DASH, day, way
from orecast.report.words import ShownForecast, joined, quotable, quoted
from orecast.report.yard import yard_lines


@dataclass(frozen=True)
class PastCall:
    """A forecast that has come due. Its prices are rounded as the market quotes."""

    origin: pd.Timestamp
    date: pd.Timestamp
    last: float
    forecast: float
    low: float
    high: float
    # In terms of the contract that was held at the origin.
    actual: float
    # It stands in the ledger. Otherwise it is the backtest's, and nobody saw it at the time.
    issued: bool
    # A roll or a declared break has come since.
    spliced: bool

    @property
    def place(self) -> str:
        """Name the outcome's place against the range."""
        return "above" if self.actual > self.high else "below" if self.actual < self.low else "inside"


@dataclass(frozen=True)
class Target:
    """One target's forecast, with its series and its ledger."""

    result: Result
    shown: Shown
    # The forecast that the note leads with.
    call: ShownForecast
    # The forecasts that had been issued for it and still stand. It has no rows if there is no store.
    ledger: pd.DataFrame

    @cached_property
    def last_call(self) -> PastCall | None:
        """Find the call that was made a week ago, at its longest horizon that has come due: the ledger's if it has one.

        Where all that have come due are younger than a week, it is the oldest of them.
        """
        result = self.result
        rows = self._issued_and_due()
        issued = not rows.empty
        if not issued:
            rows = result.evaluation.ensemble.table("ensemble", result.timeline.horizons).dropna(subset="actual")
        if rows.empty:
            return None
        old_enough = rows.origin[rows.origin <= self.shown.history.date - WEEK]
        origin = old_enough.max() if len(old_enough) else rows.origin.min()
        row = rows[rows.origin == origin].sort_values("horizon").iloc[-1]
        forecast, low, high, actual = (
            quotable(result, row[name], row["last"]) for name in ("forecast", "q10", "q90", "actual")
        )
        spliced = self.shown.history.gaps[origin : row["date"]].nunique() > 1
        return PastCall(origin, row["date"], row["last"], forecast, low, high, actual, issued, spliced)

    def _issued_and_due(self) -> pd.DataFrame:
        """Score the ledger's rows from the data in hand, which may be newer or older than its last update."""
        history = self.shown.history
        rows = self.ledger
        if rows.empty:
            return rows
        rows = rows[(rows.horizon > 0) & rows.origin.isin(history.quoted.index)]
        panel = self.result.timeline.panel
        outcomes = pd.Series(panel.outcome, period_end(panel.origins, panel.step)).groupby(level=0).last()
        level = outcomes.reindex(period_end(days(rows.issued_for), panel.step)).to_numpy()
        factor = panel.factor[:, 0]
        then = factor[np.searchsorted(panel.origins, days(rows.origin))]
        actual = (level + history.gaps[rows.origin].to_numpy() / factor[-1]) * then
        return rows.assign(actual=actual, date=rows.issued_for).dropna(subset="actual")

    def priced(self, price: float) -> str:
        """Write a price with its unit."""
        return self.shown.with_unit(quoted(self.result, price))

    def lead(self) -> str:
        """Say where the price is going. It names a direction only where the backtest bears that out."""
        call = self.call
        fields = {"when": call.when, "date": day(call.date), "low": quoted(self.result, call.low)}
        figures = {"high": self.priced(call.high), "price": self.priced(call.price)}
        move = self.priced(abs(call.move))
        return translate(f"note.lead_{direction(call)}", move=move, **fields, **figures)

    def cells(self, call: ShownForecast) -> list[Cell]:
        """Lay out a forecast with its move, its range and its verdict. Only a proven move is coloured."""
        price, move, low, high = words.quoted_figures(self.result, call)
        return [
            Cell(price, move, way(call.move) if call.verdict == "skill" and call.move else ""),
            Cell(translate("note.between", low=low, high=high)),
            Cell(translate(f"report.{words.standing(call)}") if call.horizon else DASH),
        ]


def chosen_call(result: Result, among_many: bool) -> ShownForecast:
    """Choose the forecast to lead with: the report's own, or in a table of many the one nearest to a week ahead."""
    if not among_many:
        return words.leading_forecast(result)
    # Counted in steps: over a holiday, the next working day may be the nearest by its date.
    week = SPECS[result.timeline.panel.step].per_year / SPECS["weekly"].per_year
    return min(
        (call for call in words.all_forecasts(result) if call.horizon), key=lambda call: abs(call.horizon - week)
    )


def direction(call: ShownForecast) -> str:
    """Name the direction that may be announced: "rise", "fall", "flat", or "unproven"."""
    return words.announced_way(call) if call.verdict == "skill" else "unproven"


def _dated(call: ShownForecast) -> str:
    """Write a forecast's date, with a star if it is provisional."""
    return day(call.date) + "*" * call.provisional


def _headings(*names: str) -> list[str]:
    """Give the headings of these columns."""
    return [translate(f"note.column_{name}") for name in names]


def outlook_section(targets: Sequence[Target]) -> list[Block]:
    """Build the outlook: one target's at each horizon with its chart, or one table of many."""
    blocks: list[Block]
    if len(targets) > 1:
        calls = [target.call for target in targets]
        rows = [
            [Cell(target.shown.label, _dated(call)), *target.cells(call)]
            for target, call in zip(targets, calls, strict=True)
        ]
        whens = list(dict.fromkeys(call.when.lower() for call in calls))
        table = Table(_headings("target", "forecast", "range", "verdict"), rows)
        blocks = [Paragraph(translate("note.desk_when", when=whens)), table]
    else:
        target = targets[0]
        calls = words.first_screen_forecasts(target.result)
        rows = [[Cell(call.when, _dated(call)), *target.cells(call)] for call in calls]
        fan = Figure(translate("note.fan"), drawing.svg(drawing.themed(charts.fan(target.result))))
        # What too few forecasts call for is the sender's business, and is among the notices.
        trust = words.trust_in_all([call for call in calls if call.horizon and call.verdict != "too_few"])
        table = Table(_headings("when", "forecast", "range", "verdict"), rows)
        blocks = [
            table,
            Gallery([fan]),
            *(Paragraph(line, "small" if line in words.error_note(calls) else "body") for line in trust),
        ]
    notes = [
        translate("note.range_note"),
        *[translate("report.average_note")] * bool(targets[0].result.study.average),
        *[translate("report.provisional_note")] * any(call.provisional for call in calls),
        *(line for each in targets for line in (*words.old_backtest(each.result), *words.lost_drivers(each.result))),
    ]
    return section(translate("note.outlook"), [*blocks, Paragraph(joined(list(dict.fromkeys(notes))), "small")])


def outlook_points(targets: Sequence[Target]) -> list[str]:
    """Sum up the outlook: one target's lead, or which of many are expected to rise and to fall."""
    if len(targets) == 1:
        return [targets[0].lead()]
    lines = [translate(f"note.desk_{way}", names=names) for way, names in _by_direction(targets).items()]
    return [joined(lines)]


def _by_direction(targets: Sequence[Target]) -> dict[str, list[str]]:
    """Group many targets' labels by the direction that their table announces."""
    ways = [(direction(target.call), target.shown.label) for target in targets]
    groups = {way: [label for own, label in ways if own == way] for way in ("rise", "fall", "flat", "unproven")}
    return {way: names for way, names in groups.items() if names}


def advice_section(targets: Sequence[Target], with_plans: bool) -> list[Block]:
    """Say what to do: the study's own decisions, or with none what the verdict allows.

    Without plans, only the morning call is told: every other decision shows the firm's stocks, orders or budget.
    """
    told = set(DECISIONS) if with_plans else {"call"}
    if len(targets) == 1:
        lines = actions(targets[0].result, told) or [translate(f"note.advice_{direction(targets[0].call)}")]
    else:
        lines = yard_lines(target.result for target in targets) if with_plans else []
        # The totals speak for the plans, which would otherwise fill a page.
        told -= set(PLANS)
        lines += [words.labelled(each.shown.label, line) for each in targets for line in actions(each.result, told)]
        lines = lines or [
            words.labelled(translate("note.list", names=names), translate(f"note.advice_{way}"))
            for way, names in _by_direction(targets).items()
        ]
    return section(translate("note.advice"), [Paragraph(line, "point") for line in lines])


def review_section(targets: Sequence[Target]) -> list[Block]:
    """Say how last week's call went, and whether it was really issued."""
    past = [(target, call) for target in targets if (call := target.last_call)]
    if not past:
        return []
    rows = [_review_row(target, call) for target, call in past]
    blocks: list[Block] = [Table(_headings("target", "called", "actual", "outcome"), rows)]
    if len(targets) == 1:
        blocks = [Paragraph(_review_sentence(*past[0]))]
    notes = [
        *[translate("note.from_ledger")] * any(call.issued for _, call in past),
        *[translate("note.from_backtest")] * any(not call.issued for _, call in past),
        *[translate("note.spliced_outcome")] * any(call.spliced for _, call in past),
    ]
    return section(translate("note.review"), [*blocks, Paragraph(joined(notes), "small")])


def _review_sentence(target: Target, call: PastCall) -> str:
    """Word one past call and its outcome."""
    prices = {name: quoted(target.result, getattr(call, name)) for name in ("forecast", "low", "high")}
    return translate(
        "note.call_issued" if call.issued else "note.call_backtest",
        origin=day(call.origin),
        date=translate("note.period_to", date=day(call.date)) if target.result.study.average else day(call.date),
        last=target.priced(call.last),
        actual=quoted(target.result, call.actual) + SPLICED * call.spliced,
        place=translate(f"report.{call.place}"),
        **prices,
    )


def _review_row(target: Target, call: PastCall) -> list[Cell]:
    """Lay out one past call and its outcome."""
    forecast, low, high, actual = (quoted(target.result, p) for p in (call.forecast, call.low, call.high, call.actual))
    return [
        Cell(target.shown.label, day(call.origin)),
        Cell(forecast, translate("note.between", low=low, high=high)),
        Cell(actual + SPLICED * call.spliced, day(call.date)),
        Cell(translate(f"report.{call.place}"), translate("note.issued" if call.issued else "note.backtest")),
    ]
