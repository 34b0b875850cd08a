"""The ensemble's forecasts as they are told to people: dated, and rounded as the market quotes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from orecast.evaluation.ticks import decimals, to_step
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.numbers import number

# The first screen has room for this many horizons, and so has a chart's legend.
MOST_SHOWN = 3


@dataclass(frozen=True)
class Call:
    horizon: int
    when: str
    date: pd.Timestamp
    provisional: bool
    price: float
    move: float
    low: float
    high: float
    # Of a fall, no change and a rise, in whole percents that add up to 100.
    chances: tuple[int, ...]
    # As a key of report.toml.
    verdict: str
    # Over so many past forecasts.
    skill: float
    count: int


def when(result: Result, horizon: int) -> str:
    """A horizon in words, such as "In 5 trading days"."""
    step: str = result.timeline.panel.step
    if step == "daily" and result.timeline.calendar == "every-day":
        step = "every-day"
    words = say(f"report.{('this', 'next', 'ahead')[min(horizon, 2)]}_{step}", count=horizon)
    return say("report.average", when=words) if result.study.average else words


def shown_horizons(result: Result) -> list[int]:
    """The nearest, the furthest and one between."""
    horizons = sorted(result.timeline.horizons)
    return [horizons[place] for place in np.unique(np.linspace(0, len(horizons) - 1, MOST_SHOWN).astype(int))]


def quotable(result: Result, price: float, last: float) -> float:
    """Whole steps from the last price, which need not be a multiple of the step itself."""
    places = decimals(result.tick)
    return round(round(last, places) + to_step(price - last, result.tick), places)


def quoted(result: Result, price: float, signed: bool = False) -> str:
    return number(price, decimals(result.tick), signed)


def quoted_figures(result: Result, call: Call) -> list[str]:
    """The price, its move, and the ends of its range."""
    price, low, high = (quoted(result, value) for value in (call.price, call.low, call.high))
    return [price, quoted(result, call.move, signed=True), low, high]


def make_call(result: Result, row: Any) -> Call:
    """From a row of the long table."""
    price, low, high = (quotable(result, value, row.last) for value in (row.forecast, row.q10, row.q90))
    judged = result.verdicts.set_index("horizon")
    ahead = result.timeline.ahead
    return Call(
        horizon=row.horizon,
        when=when(result, row.horizon),
        date=row.date,
        provisional=bool(ahead.provisional[ahead.date == row.date].any()),
        price=price,
        move=to_step(row.forecast - row.last, result.tick),
        low=low,
        high=high,
        chances=_percents(np.array([row.p_fall, row.p_flat, row.p_rise])),
        verdict=judged.verdict.get(row.horizon, "untested").replace(" ", "_"),
        skill=judged.skill.get(row.horizon, np.nan),
        count=judged["count"].get(row.horizon, 0),
    )


def _percents(chances: np.ndarray) -> tuple[int, ...]:
    whole = np.floor(100 * chances)
    whole[np.argsort(whole - 100 * chances)[: int(100 - whole.sum())]] += 1
    return tuple(whole.astype(int).tolist())


def all_calls(result: Result) -> list[Call]:
    rows = result.forecast[result.forecast.model == "ensemble"].sort_values("horizon")
    return [make_call(result, row) for row in rows.itertuples()]


def shown_calls(result: Result) -> list[Call]:
    shown = {0, *shown_horizons(result)}
    return [call for call in all_calls(result) if call.horizon in shown]


def leading_call(result: Result) -> Call:
    """As far ahead as the method has shown skill, or else the nearest horizon that was backtested."""
    calls = [call for call in shown_calls(result) if call.horizon]
    return next((call for call in reversed(calls) if call.verdict == "skill"), calls[0])


def call_table(result: Result) -> pd.DataFrame:
    rows = [
        (c.when, c.date, c.price, c.move, c.low, c.high, *np.divide(c.chances, 100), say(f"report.{c.verdict}"))
        for c in all_calls(result)
    ]
    names = ["when", "date", "forecast", "move", "q10", "q90", "p_fall", "p_flat", "p_rise", "verdict"]
    return pd.DataFrame(rows, columns=names)
