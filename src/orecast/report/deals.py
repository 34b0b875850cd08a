"""The report's words, section and sheets for the record of real purchases and sales."""

import pandas as pd
from markupsafe import Markup

from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.messages.units import Units, amount
from orecast.report.decisions import places_for
from orecast.report.parts import Part, Section, render, table
from orecast.report.text import number

FILE = "savings.csv"
_BENCHMARKS = {"market": "saved_on_market", "month_average": "saved_on_month", "plan_price": "saved_on_plan"}


def savings_part(savings: pd.DataFrame) -> Part:
    """Build the section, sheet and file of the monthly savings. Without deals there are none."""
    if savings.empty:
        return Part(files={FILE: None})
    title = translate("deals.savings_title")
    return Part(
        sections=[Section("savings", title, savings_html(savings))],
        sheets={title: savings.assign(side=_sides(savings)).drop(columns="unit")},
        files={FILE: csv_bytes(savings)},
    )


def _sides(savings: pd.DataFrame) -> list[str]:
    """Name each row's side."""
    return [translate(f"deals.side_{side}") for side in savings["side"]]


def saving_lines(savings: pd.DataFrame) -> list[str]:
    """Say how the latest month of each side went."""
    lines = []
    for row in savings.sort_values("month").groupby("side").tail(1).to_dict("records"):
        units = Units(row["unit"])
        places = _places(row["price"])
        terms = {"quantity": units.quantity(row["quantity"]), "price": units.price(number(row["price"], places))}
        lines.append(translate(f"deals.month_{row['side']}", month=row["month"], **terms))
        for price, saved in _BENCHMARKS.items():
            if pd.notna(row[price]):
                way = "level" if not row[saved] else f"{'better' if row[saved] > 0 else 'worse'}_{row['side']}"
                outcome = translate(f"deals.{way}", money=units.money(abs(row[saved])))
                lines.append(translate(f"deals.against_{price}", price=number(row[price], places), outcome=outcome))
    return lines


def savings_html(savings: pd.DataFrame) -> Markup:
    """Render one target's months, the newest first: the money saved, and the prices behind it."""
    units = Units(savings["unit"].iloc[-1])
    blocks = []
    for side, rows in savings.iloc[::-1].groupby("side"):
        known = {price: saved for price, saved in _BENCHMARKS.items() if rows[price].notna().any()}
        total = rows[["quantity", *known.values()]].sum().to_frame().T.assign(month=translate("deals.total"))
        summed = pd.concat([rows, total] if len(rows) > 1 else [rows], ignore_index=True)
        money = ("number", 0 if (rows["quantity"] * rows["price"]).abs().max() >= 1000 else 2, True)
        price = ("number", _places(rows["price"].abs().max()))
        summed["is_total"] = summed["side"].isna()
        saved = table(summed, {"month": "text", **dict.fromkeys(known.values(), money)}, "is_total", units)
        shown = rows.assign(quantity=rows["quantity"].map(amount), deal_price=rows["price"])
        compared = dict.fromkeys(["deal_price", *known], price)
        prices = table(shown, {"month": "text", "quantity": "figures", **compared}, units=units)
        blocks.append({"side": side, "saved": saved, "prices": prices, "has_plan": "plan_price" in known})
    return render("savings.html", lines=saving_lines(savings), blocks=blocks)


def _places(price: float) -> int:
    """Choose the decimal places of a mean price, in which a small difference must still show."""
    return places_for(price) + 1 if abs(price) < 1000 else 1
