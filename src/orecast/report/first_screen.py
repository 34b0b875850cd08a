"""The first screen's answers below the forecast: how far to trust it, what drives it, and what went wrong."""

import pandas as pd

from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report import words
from orecast.report.parts import Card, Part, Section, table
from orecast.report.text import day, number, percent
from orecast.report.words import (
    all_forecasts,
    first_screen_forecasts,
    forecast_table,
    leading_forecast,
    quotable,
    quoted,
    shown_forecast,
)


def forecast_part(result: Result) -> Part:
    """Build the first screen's cards, and the table of every horizon."""
    calls = all_forecasts(result)
    rows = forecast_table(result)
    price = ("number", decimals(result.tick))
    formats: dict[str, str | tuple] = {
        **{"when": "text", "date": "text", "forecast": price, "move": (*price, True), "q10": price, "q90": price},
        **{"p_fall": "percent", "p_flat": "percent", "p_rise": "percent", "verdict": "text"},
    }
    dated = rows.assign(date=[day(call.date) + "*" * call.provisional for call in calls])
    every = Section("horizons", translate("analysis.every_horizon"), table(dated, formats))
    if any(call.provisional for call in calls):
        rows["provisional"] = [call.provisional for call in calls]
    return Part(
        cards=cards(result),
        sections=[every] if len(calls) > len(first_screen_forecasts(result)) else [],
        sheets={
            translate("analysis.summary"): rows,
            translate("analysis.forecast"): result.forecast.drop(columns="actual"),
        },
    )


MOST_NAMED = 3
# As a share of the largest.
SMALLEST_NAMED = 0.05


def cards(result: Result) -> list[Card]:
    """Build the first screen's cards below the forecast."""
    return [
        Card("trust", _trust(result)),
        Card("drivers", _drivers(result)),
        Card("last_call", _last_call(result), stand_in=True),
        Card("trouble", _trouble(result)),
    ]


def _trust(result: Result) -> list[str]:
    """Say how far the backtest bears the forecast out."""
    tested = [call for call in first_screen_forecasts(result) if call.horizon]
    return [*words.trust_in_all(tested), *_coverage(result), *words.cautions(result)]


def _coverage(result: Result) -> list[str]:
    """Say how often the 80% ranges held."""
    judged = result.verdicts[result.verdicts.verdict != "too few"].coverage
    low = percent(judged.min())
    high = percent(judged.max())
    share = low if low == high else translate("report.between", low=low, high=high)
    return [translate("report.covered", share=share)] if len(judged) else []


def shares_at(result: Result, horizon: int) -> pd.Series:
    """List the series' shares of one horizon's move by name, the largest first, less those too small to show."""
    table = result.explanation[result.explanation.horizon == horizon]
    names = table.series.where(table.series != result.study.target, translate("report.own_path"))
    shares = pd.Series(table.share.to_numpy(), names).sort_values(key=abs, ascending=False)
    return shares[shares.round(decimals(result.tick) + 1) != 0]


def share_text(result: Result, share: float) -> str:
    """Write a share one digit finer than the price, since several may make up one tick."""
    return number(share, decimals(result.tick) + 1, signed=True)


def _drivers(result: Result) -> list[str]:
    """Say which series push the forecast up, and which pull it down. With no proven edge they are only noise."""
    call = leading_forecast(result)
    if call.verdict != "skill":
        return []
    shares = shares_at(result, call.horizon)
    lines = []
    shares = shares[shares.abs() >= SMALLEST_NAMED * shares.abs().max()]
    for up, side in shares.groupby(shares > 0, sort=False):
        names = [translate("report.aside", name=name, text=share_text(result, share)) for name, share in side.items()]
        lines.append(translate("report.pushing_up" if up else "report.pulling_down", names=names[:MOST_NAMED]))
    return [translate("report.shares_of", date=day(call.date)), *lines] if lines else []


def _last_call(result: Result) -> list[str]:
    """Say how the walk's most recent forecast came out, even where that is past the backtest's end."""
    known = result.evaluation.ensemble.table("ensemble", [leading_forecast(result).horizon]).dropna()
    if known.empty:
        return []
    row = next(known.tail(1).itertuples())
    call = shown_forecast(result, row)
    actual = quotable(result, row.actual, row.last)
    place = "above" if actual > call.high else "below" if actual < call.low else "inside"
    prices = {"last": row.last, "price": call.price, "low": call.low, "high": call.high, "actual": actual}
    texts = {name: quoted(result, price) for name, price in prices.items()}
    told = translate(
        "report.last_call", origin=day(row.origin), date=day(row.date), place=translate(f"report.{place}"), **texts
    )
    return [told, translate("report.from_backtest")]


def _trouble(result: Result) -> list[str]:
    """Say which drivers are stale, which models failed, and how many other findings there are."""
    findings = result.timeline.findings
    by_age: dict[int, list[str]] = {}
    for finding in (finding for finding in findings if finding.kind == "stale"):
        by_age.setdefault(finding.message.values["days"], []).append(finding.series)
    stale = [translate("report.days_old", names=names, days=days) for days, names in sorted(by_age.items())]
    others = sum(finding.kind != "stale" and not words.is_notice(result, finding) for finding in findings)
    return [
        *([translate("report.stale", names=stale)] if stale else []),
        *map(str, result.failures),
        *([translate("report.findings", count=others)] if others else []),
    ]
