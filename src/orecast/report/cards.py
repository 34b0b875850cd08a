"""The first screen's answers below the forecast: how far to trust it, what drives it, and what went wrong."""

import pandas as pd

from orecast.evaluation.ticks import decimals
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import words
from orecast.report.calls import leading_call, make_call, quotable, quoted, shown_calls
from orecast.report.numbers import day, number, percent
from orecast.report.parts import Card

MOST_NAMED = 3
# As a share of the largest.
SMALLEST_NAMED = 0.05


def cards(result: Result) -> list[Card]:
    return [
        Card("trust", _trust(result)),
        Card("drivers", _drivers(result)),
        Card("last_call", _last_call(result), stand_in=True),
        Card("trouble", _trouble(result)),
    ]


def _trust(result: Result) -> list[str]:
    tested = [call for call in shown_calls(result) if call.horizon]
    return [*words.trust_in_all(tested), *_coverage(result), *words.cautions(result)]


def _coverage(result: Result) -> list[str]:
    judged = result.verdicts[result.verdicts.verdict != "too few"].coverage
    low, high = percent(judged.min()), percent(judged.max())
    share = low if low == high else say("report.between", low=low, high=high)
    return [say("report.covered", share=share)] if len(judged) else []


def shares_at(result: Result, horizon: int) -> pd.Series:
    """By name, the largest first, less those too small to show."""
    table = result.explanation[result.explanation.horizon == horizon]
    names = table.series.where(table.series != result.study.target, say("report.own_path"))
    shares = pd.Series(table.share.to_numpy(), names).sort_values(key=abs, ascending=False)
    return shares[shares.round(decimals(result.tick) + 1) != 0]


def share_text(result: Result, share: float) -> str:
    """One digit finer than the price, since several shares may make up one step."""
    return number(share, decimals(result.tick) + 1, signed=True)


def _drivers(result: Result) -> list[str]:
    call = leading_call(result)
    shares, lines = shares_at(result, call.horizon), []
    shares = shares[shares.abs() >= SMALLEST_NAMED * shares.abs().max()]
    for up, side in shares.groupby(shares > 0, sort=False):
        names = [say("report.aside", name=name, text=share_text(result, share)) for name, share in side.items()]
        lines.append(say("report.pushing_up" if up else "report.pulling_down", names=names[:MOST_NAMED]))
    return [say("report.shares_of", date=day(call.date)), *lines] if lines else []


def _last_call(result: Result) -> list[str]:
    """The walk goes on past the backtest's end, so this is recent even where the scores are not."""
    known = result.evaluation.ensemble.table("ensemble", [leading_call(result).horizon]).dropna()
    if known.empty:
        return []
    row = next(known.tail(1).itertuples())
    call, actual = make_call(result, row), quotable(result, row.actual, row.last)
    place = "above" if actual > call.high else "below" if actual < call.low else "inside"
    prices = {"last": row.last, "price": call.price, "low": call.low, "high": call.high, "actual": actual}
    texts = {name: quoted(result, price) for name, price in prices.items()}
    told = say("report.last_call", origin=day(row.origin), date=day(row.date), place=say(f"report.{place}"), **texts)
    return [told, say("report.from_backtest")]


def _trouble(result: Result) -> list[str]:
    findings = result.timeline.findings
    by_age: dict[int, list[str]] = {}
    for finding in (finding for finding in findings if finding.kind == "stale"):
        by_age.setdefault(finding.message.values["days"], []).append(finding.series)
    stale = [say("report.days_old", names=names, days=days) for days, names in sorted(by_age.items())]
    others = sum(finding.kind != "stale" and not words.is_notice(result, finding) for finding in findings)
    return [
        *([say("report.stale", names=stale)] if stale else []),
        *map(str, result.failures),
        *([say("report.findings", count=others)] if others else []),
    ]
