"""The report's words and section for a hedge."""

import numpy as np

from orecast.decisions.hedge import HedgePlan
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.decisions import amount, decision_section, per_unit, with_words
from orecast.report.numbers import day, percent
from orecast.report.parts import Part


def advice(result: Result, hedge: HedgePlan) -> list[str]:
    legs = [
        say("hedge.long" if lots > 0 else "hedge.short", lots=f"{abs(lots):,}", name=f"{series} {code}".strip())
        for series, code, lots in hedge.legs[["series", "contract", "lots"]].fillna("").itertuples(index=False)
        if lots
    ]
    what = {"quantity": amount(hedge.keys.quantity), "date": day(hedge.date), "legs": legs or say("hedge.no_lots")}
    share = hedge.effectiveness
    quality = "untested" if np.isnan(share) else "useless" if share < 0.005 else "poor" if hedge.poor else "good"
    expiry = [say("hedge.expiring", names=hedge.expiring)] if hedge.expiring else []
    return [say(f"hedge.to_{hedge.keys.side}", **what), *expiry, say(f"hedge.{quality}", share=percent(share))]


def part(result: Result, hedge: HedgePlan) -> Part:
    risk, record = with_words(hedge.risk, "hedge", "hedge"), with_words(hedge.record, "hedge", "hedge")
    values = {"hedge": hedge, "risk": risk, "record": record, "notes": hedge_notes(result, hedge)}
    return Part(
        sections=[decision_section("hedge", say("hedge.title"), "hedge", advice(result, hedge), **values)],
        sheets={say("hedge.title"): hedge.legs, say("hedge.risk_title"): risk, say("hedge.record_title"): record},
    )


def hedge_notes(result: Result, hedge: HedgePlan) -> list[str]:
    cash = {"initial": amount(hedge.initial_margin), "calls": amount(hedge.margin_calls)}
    return [
        say("hedge.basis", spread=per_unit(result, hedge.risk["spread"].iloc[-1] / hedge.keys.quantity)),
        say("hedge.margin", confidence=percent(hedge.keys.confidence), **cash),
    ]
