"""The forecast and its verdict in plain words."""

import numpy as np

from orecast.messages import say
from orecast.pipeline.result import Result


def headline(result: Result) -> list[str]:
    """A few lines that answer: where is the price going, and how far can that be trusted?"""
    rows = result.forecast.query("model == 'ensemble'")
    decimals = max(0, 3 - int(np.log10(max(abs(rows["last"].iloc[0]), 1e-3))))
    verdicts = result.verdicts.set_index("horizon").verdict

    def price(value: float) -> str:
        return f"{value:,.{decimals}f}"

    first = rows.iloc[0]
    lines = [say("report.last", title=result.title, last=price(first["last"]), unit=result.unit, date=first.origin)]
    for row in rows.itertuples():
        verdict = say(f"report.{verdicts.get(row.horizon, 'too few').replace(' ', '_')}")
        prices = {name: price(getattr(row, name)) for name in ("forecast", "q10", "q90")}
        lines.append(say("report.forecast", date=row.date, verdict=verdict, **prices))
    return [say("report.simulated")] * result.study.simulated + lines
