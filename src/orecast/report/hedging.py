"""The report's words and section for a hedge."""

import numpy as np

from orecast.backtest.result import Result
from orecast.decisions.hedging import HedgePlan
from orecast.messages import translate
from orecast.report.decisions import amount, decision_section, per_unit, with_words
from orecast.report.parts import Part
from orecast.report.text import day, percent


def advice(result: Result, hedge: HedgePlan) -> list[str]:
    """Say which lots to hold, and how well such a hedge worked."""
    if not hedge.recommended:
        return [translate("hedge.useless", names=list(hedge.keys.futures))]
    legs = [
        translate("hedge.long" if lots > 0 else "hedge.short", lots=f"{abs(lots):,}", name=f"{series} {code}".strip())
        for series, code, lots in hedge.legs[["series", "contract", "lots"]].fillna("").itertuples(index=False)
        if lots
    ]
    what = {
        "quantity": amount(hedge.keys.quantity),
        "date": day(hedge.date),
        "legs": legs or translate("hedge.no_lots"),
    }
    share = hedge.effectiveness
    quality = "untested" if np.isnan(share) else "poor" if hedge.poor else "good"
    expiry = [translate("hedge.expiring", names=hedge.expiring)] if hedge.expiring else []
    return [
        translate(f"hedge.to_{hedge.keys.side}", **what),
        *expiry,
        translate(f"hedge.{quality}", share=percent(share)),
    ]


def part(result: Result, hedge: HedgePlan) -> Part:
    """Build the hedge's section and sheets."""
    risk = with_words(hedge.risk, "hedge", "hedge")
    record = with_words(hedge.record, "hedge", "hedge")
    values = {"hedge": hedge, "risk": risk, "record": record, "notes": hedge_notes(result, hedge)}
    return Part(
        sections=[decision_section("hedge", translate("hedge.title"), "hedge", advice(result, hedge), **values)],
        sheets={
            translate("hedge.title"): hedge.legs,
            translate("hedge.risk_title"): risk if hedge.recommended else risk[:1],
            translate("hedge.record_title"): record,
        },
    )


def hedge_notes(result: Result, hedge: HedgePlan) -> list[str]:
    """Say what basis risk is left, and what margin the hedge needs."""
    cash = {"initial": amount(hedge.initial_margin), "calls": amount(hedge.margin_calls)}
    return [
        translate("hedge.basis", spread=per_unit(result, hedge.risk["spread"].iloc[-1] / hedge.keys.quantity)),
        translate("hedge.margin", confidence=percent(hedge.keys.confidence), **cash),
    ]
