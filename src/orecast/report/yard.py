"""The orders of all of a study's targets at once: for the overview, its files and the chat message."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from orecast.backtest.result import Result, StockNote
from orecast.config.yard import PLANS
from orecast.decisions.inventory.plans import Orders
from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.messages.units import Units
from orecast.report.text import day
from orecast.report.words import labelled

FILES = {"buying": "plan.csv", "selling": "selling_plan.csv"}
COLUMNS = ["date", "target", "quantity", "price", "stock"]


@dataclass(frozen=True)
class TargetOrders:
    """All that the yard's summary keeps of one target's plan."""

    today: Orders
    tick: float
    units: Units
    # The limits on the sum over targets, by key, and what the backtest says of the plan that shares them.
    shared: dict[str, float]
    verdict: list[str]
    stock_note: StockNote


def target_orders(result: Result) -> dict[str, TargetOrders]:
    """Reduce each of a result's plans to its part of the yard's summary."""
    from orecast.report.plans import yard_verdict

    found = {}
    for side in PLANS if result.study.targets else ():
        if plan := getattr(result.decisions, side):
            shared = plan.yard.together.model_dump(exclude_none=True) if plan.yard.together else {}
            limits = {key: value for key, value in shared.items() if key.startswith("max_")}
            verdict = yard_verdict(result, plan) if shared else []
            note = result.stock_notes.get(side, StockNote())
            found[side] = TargetOrders(plan.today, result.tick, result.units, limits, verdict, note)
    return found


@dataclass(frozen=True)
class YardOrders:
    """One study's buying or selling, by target."""

    side: str
    targets: Mapping[str, TargetOrders]

    @cached_property
    def steps(self) -> pd.DataFrame:
        """Today's order and the later ones, by date and target. In a mix, also what is `used`."""
        tables = [each.today.steps.assign(target=name) for name, each in self.targets.items()]
        rows = pd.concat(tables).rename(columns={"order": "quantity"}).sort_values("date", kind="stable")
        return rows[COLUMNS + ["used"] * ("used" in rows)].reset_index(drop=True)

    @cached_property
    def now(self) -> pd.DataFrame:
        """Each target's next order, with the `stock` in hand and its `days`."""
        rows = []
        for name, each in self.targets.items():
            first = each.today.steps.iloc[0]
            in_hand = {"stock": each.today.stock, "days": each.today.days}
            rows.append({"target": name, **first.drop(["stock", "days"]), **in_hand})
        return pd.DataFrame(rows).rename(columns={"price": "forecast_price"})

    @property
    def units(self) -> Units:
        """The units of the totals: none, unless the targets agree on them."""
        units = [each.units for each in self.targets.values()]
        return units[0] if len({each.of_price for each in units}) == 1 else Units()

    @property
    def lines(self) -> list[str]:
        """Say the next day's total, the limits on it, and which targets need attention."""
        now = self.now
        date = now["date"].max()
        due = now[now["date"] == date]
        units = self.units
        totals = {
            "order": units.quantity(due["order"].sum()),
            "money": units.money(due["order"] @ due["forecast_price"]),
            "stock": units.quantity(now["stock"].sum()),
        }
        lines = [translate(f"yard.{self.side}_total", date=day(date), **totals)]
        if limits := next(iter(self.targets.values())).shared:
            sizes = {
                key: units.money(most) if key == "max_spend" else units.quantity(most) for key, most in limits.items()
            }
            named = [translate(f"yard.{key}", most=size) for key, size in sizes.items()]
            lines.append(translate("yard.limits", limits=named))
        if late := [
            name for name, each in self.targets.items() if each.today.outdated or name not in set(due["target"])
        ]:
            lines.append(translate("yard.late", names=late))
        if urgent := [name for name, each in self.targets.items() if each.today.urgent]:
            lines.append(translate(f"yard.{self.side}_urgent", names=urgent))
        if breaches := {name: each.today.breach for name, each in self.targets.items() if each.today.breach}:
            lines.append(translate("yard.breach", names=list(breaches), date=day(min(breaches.values()))))
        if overflow := next(iter(self.targets.values())).today.overflow:
            lines.append(translate("yard.overflow", date=day(overflow)))
        return [*lines, *self._stock_lines]

    @property
    def _stock_lines(self) -> list[str]:
        """Say which counts are held back, which stocks were rolled forward from which, and which need a count."""
        notes = {name: each.stock_note for name, each in self.targets.items()}
        lines = [labelled(name, str(note.held)) for name, note in notes.items() if note.held]
        for counted in sorted({note.rolled_from for note in notes.values() if note.rolled_from}):
            names = [name for name, note in notes.items() if note.rolled_from == counted]
            lines.append(translate("deals.yard_rolled", date=day(counted), names=names))
        unsure = [name for name, note in notes.items() if note.needs_count]
        return lines + [translate("deals.yard_needs_count", names=unsure)] * bool(unsure)

    @property
    def summary(self) -> list[str]:
        """Say the same as `lines`, with each target's order in place of a table."""
        parts = [f"{row.target} {self.targets[row.target].units.quantity(row.order)}" for row in self.now.itertuples()]
        total, *rest = self.lines
        return [total, translate("yard.parts", parts=parts), *rest]

    @property
    def verdict(self) -> list[str]:
        """What the backtest says of a plan that shares limits. Otherwise each target's report has its own."""
        return next(iter(self.targets.values())).verdict

    @property
    def formats(self) -> dict[str, str | tuple]:
        """How the columns of `now` are shown."""
        places = ("number", 0 if self.now["stock"].abs().max() >= 100 else 2)
        tick = min(each.tick for each in self.targets.values())
        used = {"used": places} if "used" in self.now else {}
        return {"target": "text", "order": places, "forecast_price": ("price", tick), **used, "stock": places}


def yards_of(targets: Mapping[str, Mapping[str, TargetOrders]]) -> list[YardOrders]:
    """Gather one study's plans, given by target and then by side."""
    sides = {side: {name: plans[side] for name, plans in targets.items() if side in plans} for side in PLANS}
    return [YardOrders(side, own) for side, own in sides.items() if own]


def yard_lines(results: Iterable[Result]) -> list[str]:
    """Say the totals of one study's plans, and each target's part of them."""
    yards = yards_of({result.study.target: target_orders(result) for result in results})
    return [line for yard in yards for line in yard.summary]


def yard_files(yards: list[YardOrders]) -> dict[str, bytes | None]:
    """Build each plan's file. That of a plan which could not be made is removed, so that no old orders stand."""
    return dict.fromkeys(FILES.values()) | {FILES[yard.side]: csv_bytes(yard.steps) for yard in yards}
