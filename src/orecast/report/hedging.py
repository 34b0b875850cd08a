"""The report's words and section for a hedge."""

import numpy as np

from orecast.backtest.result import Result
from orecast.decisions.hedging import HedgePlan
from orecast.live.deals import position
from orecast.messages import translate
from orecast.report.decisions import decision_section, per_unit, with_words
from orecast.report.parts import Part
from orecast.report.text import day, percent
from orecast.stats.significance import outcomes_needed


def advice(result: Result, hedge: HedgePlan) -> list[str]:
    """Say which lots to hold or, where some are held, to trade; and how well such a hedge worked."""
    is_held = "lots_held" in hedge.legs
    trades = _trades(hedge, "lots_to_trade" if is_held else "lots")
    positions = [position(row["series"], row["lots_held"]) for row in hedge.legs.to_dict("records") if is_held]
    holding = [translate("deals.you_hold", positions=positions)] if is_held else []
    if not hedge.recommended:
        closing = [*holding, translate("deals.close", legs=trades)] if trades else []
        return [translate("hedge.useless", names=list(hedge.keys.futures)), *closing]
    quantity = result.units.quantity(hedge.keys.quantity)
    if is_held:
        exposure = translate(f"deals.to_{hedge.keys.side}", quantity=quantity)
        key = "deals.change" if trades else "deals.no_change"
        order = translate(key, exposure=exposure, date=day(hedge.date), legs=trades)
    else:
        legs = trades or translate("hedge.no_lots")
        order = translate(f"hedge.to_{hedge.keys.side}", quantity=quantity, date=day(hedge.date), legs=legs)
    share = hedge.effectiveness
    quality = "untested" if np.isnan(share) else "poor" if hedge.poor else "good"
    expiry = [translate("hedge.expiring", names=hedge.expiring)] if hedge.expiring else []
    verdict = translate(f"hedge.{quality}", share=percent(share), needed=outcomes_needed(hedge.horizon))
    return [*holding, order, *expiry, verdict]


def _trades(hedge: HedgePlan, column: str) -> list[str]:
    """Word the lots in one column of the legs as orders."""
    return [
        translate("hedge.long" if lots > 0 else "hedge.short", lots=f"{abs(lots):,}", name=f"{series} {code}".strip())
        for series, code, lots in hedge.legs[["series", "contract", column]].fillna("").itertuples(index=False)
        if lots
    ]


def part(result: Result, hedge: HedgePlan) -> Part:
    """Build the hedge's section and sheets."""
    risk = with_words(hedge.risk, "hedge", "hedge")
    record = with_words(hedge.record, "hedge", "hedge")
    losses = risk.assign(
        **{name: risk[name].map(result.units.money) for name in ("value_at_risk", "expected_shortfall")}
    )
    notes = hedge_notes(result, hedge)
    values = {"hedge": hedge, "risk": losses, "record": record, "notes": notes, "units": result.units}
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
    cash = {"initial": result.units.money(hedge.initial_margin), "calls": result.units.money(hedge.margin_calls)}
    return [
        translate("hedge.basis", spread=per_unit(result, hedge.risk["spread"].iloc[-1] / hedge.keys.quantity)),
        translate("hedge.margin", confidence=percent(hedge.keys.confidence), **cash),
    ]
