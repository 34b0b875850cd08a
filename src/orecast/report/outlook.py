"""The report's words, tables and chart for the year ahead."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.outlook import Outlook
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report.decisions import decision_section
from orecast.report.drawing import (
    AMBER,
    BLUE,
    INK,
    MUTED,
    Chart,
    bands,
    date_axis,
    layered,
    line_styles,
    marks,
    prices,
    themed,
)
from orecast.report.parts import Part, heading, with_unit
from orecast.report.text import DASH, exact, number, percent

PAST_MONTHS = 48
# A budget this many times above or below every price so far is more likely a slip, or a sum of money, than a price.
DOUBTFUL_BUDGET = 3


def advice(result: Result, outlook: Outlook) -> list[str]:
    """Say what the next quarter and the whole months will average, how that stands to the budget, and any loss."""
    spend = outlook.spend
    coming = outlook.periods[outlook.periods["known"] == 0]
    quarters = coming[coming["kind"] == "quarter"]
    row = (quarters if len(quarters) else coming).iloc[0]
    price, low, high = (_price(result, row[name]) for name in ("forecast", "q10", "q90"))
    figures = {"price": result.units.price(price), "low": low, "high": high, "change": _change(result, row)}
    lines = [
        translate("outlook.average", period=period_label(row["kind"], row["start"]), **figures),
        translate(f"outlook.trust_{row['verdict'].replace(' ', '_')}", count=row["count"], needed=row["needed"]),
    ]
    span = {"first": period_label("month", spend.start), "last": period_label("month", spend.end)}
    if outlook.keys.quantity:
        sums = {"spend": result.units.money(spend.expected), "risk": result.units.money(spend.at_risk)}
        lines.append(translate("outlook.margin_total" if outlook.margin else "outlook.spend", **span, **sums))
    if (budget := outlook.keys.budget) is not None:
        chance = _chance(spend.p_over_budget)
        lines.append(translate("outlook.over_budget", **span, budget=result.units.price(exact(budget)), chance=chance))
        past = result.timeline.panel.restated[:, 0]
        if not outlook.margin and not past.min() / DOUBTFUL_BUDGET < budget < past.max() * DOUBTFUL_BUDGET:
            lines.append(translate("outlook.doubtful_budget", price=result.units.price(exact(past[-1]))))
    if outlook.p_any_loss is not None:
        lines.append(translate("outlook.any_loss", last=span["last"], chance=_chance(outlook.p_any_loss)))
    return lines


def part(result: Result, outlook: Outlook) -> Part:
    """Build the outlook's section and sheet."""
    title = translate("outlook.title")
    values = {"chart": themed(chart(outlook)), "tables": tables(result, outlook), "notes": notes(result, outlook)}
    periods = outlook.periods
    sheet = periods.assign(
        kind=[translate(f"outlook.kind_{kind}") for kind in periods["kind"]], verdict=_verdicts(periods)
    )
    section = decision_section("outlook", title, "outlook", advice(result, outlook), **values)
    return Part(sections=[section], sheets={title: sheet.rename(columns={"known": "known_share"})})


def period_label(kind: str, start: pd.Timestamp) -> str:
    """Name a month, quarter or year."""
    return translate(f"outlook.{kind}", year=start.year, quarter=start.quarter, month=start.month)


def tables(result: Result, outlook: Outlook) -> dict[str, list[list[str]]]:
    """Write the outlook's tables, by title, as rows of text under a row of headings."""
    periods = outlook.periods.sort_values("kind", ascending=False, kind="stable")
    labels = [period_label(row.kind, row.start) for row in periods.itertuples()]

    def prices(name: str) -> list[str]:
        return [_price(result, value) for value in periods[name]]

    def written(*names: str) -> dict[str, list[str]]:
        money = result.units.money
        forms: dict[str, Callable[[float], str]] = {"curve_weight": percent, "spend": money, "spend_at_risk": money}
        return {name: list(map(forms.get(name, _chance), periods[name])) for name in names if name in periods}

    averages = {
        "average": prices("forecast"),
        "on_previous": [_change(result, row) for _, row in periods.iterrows()],
        "range": [translate("outlook.range", low=a, high=b) for a, b in zip(prices("q10"), prices("q90"), strict=True)],
        **written("p_loss"),
        **({"curve": prices("curve")} if outlook.curve else {}),
        **written("curve_weight"),
        "verdict": _verdicts(periods),
    }
    budget = written("p_over_budget", *() if outlook.margin else ("spend", "spend_at_risk"))
    titled = {
        with_unit(translate("outlook.averages_title"), result.units.of_price): averages,
        translate("outlook.budget_title"): budget,
    }
    return {
        title: [
            [heading(name) for name in ("period", *columns)],
            *(list(row) for row in zip(labels, *columns.values(), strict=True)),
        ]
        for title, columns in titled.items()
        if columns
    }


def notes(result: Result, outlook: Outlook) -> list[str]:
    """Say how the averages were made, which leads cannot be judged, and what the curve is."""
    periods = outlook.periods
    lines = [translate("outlook.note"), translate("outlook.note_flat")]
    if (periods["verdict"] == "too few").any():
        lines.append(translate("outlook.note_too_few"))
    if outlook.curve:
        lines.append(translate("outlook.note_curve", name=outlook.curve))
    if result.timeline.panel.columns[0].rolled:
        lines.append(translate("outlook.note_rolled"))
    if outlook.keys.quantity and not outlook.margin:
        lines.append(translate("outlook.note_spend", quantity=result.units.quantity(outlook.keys.quantity)))
    return lines


def chart(outlook: Outlook) -> Chart:
    """Draw past years' monthly averages, and the months ahead with their ranges, the budget and the futures curve."""
    ahead = outlook.periods[outlook.periods["kind"] == "month"].rename(columns={"start": "date"})
    past = outlook.history.tail(PAST_MONTHS).rename_axis("date").reset_index(name="price")
    # The forecast and its ranges set out from the last finished month.
    start = past.tail(1).assign(**dict.fromkeys(["forecast", "q10", "q25", "q75", "q90"], past["price"]))
    fan = pd.concat([start, ahead])[["date", "forecast", "q10", "q25", "q75", "q90"]]
    lines = {"past": (past, INK), "forecast": (fan.assign(price=fan["forecast"]), BLUE)}
    if outlook.curve:
        lines["curve"] = (ahead.assign(price=ahead["curve_implied"]).dropna(subset="price"), AMBER)
    if outlook.keys.budget is not None:
        lines["budget"] = (fan.assign(price=outlook.keys.budget), MUTED)
    names = [translate(f"outlook.line_{name}") for name in lines]
    rows = [own[["date", "price"]].assign(line=name) for name, (own, _) in zip(names, lines.values(), strict=True)]
    styles = line_styles("line", names, [colour for _, colour in lines.values()])
    x = date_axis(past, ahead)
    return layered(*bands(fan, x), marks(pd.concat(rows), "line", {"x": x, "y": prices("price"), **styles}))


def _price(result: Result, price: float, signed: bool = False) -> str:
    """Write an average with the market's decimals. It need not be a whole number of ticks."""
    return number(price, decimals(result.tick), signed)


def _change(result: Result, row: pd.Series) -> str:
    """Write the change on the previous period's average: as a percentage, or for a margin in the price's unit."""
    if np.isnan(row["change_share"]):
        return _price(result, row["change"], signed=True)
    return percent(row["change_share"], 1, signed=True)


def _chance(chance: float) -> str:
    """Write a chance, which is never quite certain."""
    return DASH if np.isnan(chance) else "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else percent(chance)


def _verdicts(periods: pd.DataFrame) -> list[str]:
    """Put each period's verdict into words."""
    return [translate(f"report.{verdict.replace(' ', '_')}") for verdict in periods["verdict"]]
