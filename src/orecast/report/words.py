"""The forecast as it is told to people: dated, rounded as the market quotes, and with its verdict in plain words."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.io.series import Finding
from orecast.live.gate import local_now
from orecast.messages import translate
from orecast.panel.calendars import Calendar
from orecast.panel.ticks import decimals, round_to_tick
from orecast.report.text import day, exact, number, percent, way

# The first screen has room for this many horizons, and so has a chart's legend.
MOST_SHOWN = 3


@dataclass(frozen=True)
class ShownForecast:
    """One horizon's forecast as it is shown."""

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
    # How many of those a verdict needs.
    needed: int


def horizon_label(result: Result, horizon: int) -> str:
    """Put a horizon into words, such as "In 5 trading days"."""
    step: str = result.timeline.panel.step
    if step == "daily":
        step = f"{Calendar(result.timeline.calendar).kind_of_day}_day"
    words = translate(f"report.{('this', 'next', 'ahead')[min(horizon, 2)]}_{step}", count=horizon)
    return translate("report.average", when=words) if result.study.average else words


def shown_horizons(result: Result) -> list[int]:
    """Choose the horizons for the first screen: the nearest, the furthest and one between."""
    horizons = sorted(result.timeline.horizons)
    return [horizons[place] for place in np.unique(np.linspace(0, len(horizons) - 1, MOST_SHOWN).astype(int))]


def quotable(result: Result, price: float, last: float) -> float:
    """Round a price to whole ticks from the last one, which need not be a multiple of the tick itself."""
    places = decimals(result.tick)
    return round(round(last, places) + round_to_tick(price - last, result.tick), places)


def quoted(result: Result, price: float, signed: bool = False) -> str:
    """Write a price with the market's decimals."""
    return number(price, decimals(result.tick), signed)


def quoted_figures(result: Result, call: ShownForecast) -> list[str]:
    """Write a forecast's price, its move, and the ends of its range."""
    price, low, high = (quoted(result, value) for value in (call.price, call.low, call.high))
    return [price, quoted(result, call.move, signed=True), low, high]


def shown_forecast(result: Result, row: Any) -> ShownForecast:
    """Round and word one row of the long table, and add its horizon's verdict."""
    price, low, high = (quotable(result, value, row.last) for value in (row.forecast, row.q10, row.q90))
    judged = result.verdict_by_horizon.get(
        row.horizon, {"verdict": "untested", "skill": np.nan, "count": 0, "needed": 0}
    )
    ahead = result.timeline.ahead
    return ShownForecast(
        horizon=row.horizon,
        when=horizon_label(result, row.horizon),
        date=row.date,
        provisional=bool(ahead["provisional"].to_numpy()[ahead["date"].to_numpy() == row.date].any()),
        price=price,
        move=round_to_tick(row.forecast - row.last, result.tick),
        low=low,
        high=high,
        chances=_percents(np.array([row.p_fall, row.p_flat, row.p_rise])),
        verdict=judged["verdict"].replace(" ", "_"),
        skill=judged["skill"],
        count=judged["count"],
        needed=judged["needed"],
    )


def _percents(chances: np.ndarray) -> tuple[int, ...]:
    """Round chances to whole percents that add up to 100."""
    whole = np.floor(100 * chances)
    whole[np.argsort(whole - 100 * chances)[: int(100 - whole.sum())]] += 1
    return tuple(whole.astype(int).tolist())


def all_forecasts(result: Result) -> list[ShownForecast]:
    """List the ensemble's latest forecast at every horizon."""
    return [shown_forecast(result, row) for row in result.ensemble_rows]


def first_screen_forecasts(result: Result) -> list[ShownForecast]:
    """List the forecasts that the first screen shows."""
    shown = {0, *shown_horizons(result)}
    return [shown_forecast(result, row) for row in result.ensemble_rows if row.horizon in shown]


def leading_forecast(result: Result) -> ShownForecast:
    """Choose the forecast to lead with: the furthest that has shown skill, or else the nearest."""
    calls = [call for call in first_screen_forecasts(result) if call.horizon]
    return next((call for call in reversed(calls) if call.verdict == "skill"), calls[0])


def forecast_table(result: Result) -> pd.DataFrame:
    """Lay out every horizon's forecast as a table."""
    rows = [
        (c.when, c.date, c.price, c.move, c.low, c.high, *np.divide(c.chances, 100), translate(f"report.{c.verdict}"))
        for c in all_forecasts(result)
    ]
    names = ["when", "date", "forecast", "move", "q10", "q90", "p_fall", "p_flat", "p_rise", "verdict"]
    return pd.DataFrame(rows, columns=names)


# A backtest that stops this many years short of the latest origin has missed much of today's market.
OLD_BACKTEST_YEARS = 0.5
# As a share of the 80% range's width.
SMALLEST_MOVE = 0.05
# Below this, skill may be real and still of little use.
SLIGHT_SKILL = 0.02
# The share of the skill whose loss is worth a warning.
MUCH_OF_THE_SKILL = 0.25
# The first screen explains this many held-back drivers, and names the rest.
MOST_LEAKS = 2
# A summary names this many stale drivers.
MOST_STALE = 6
# A change of unit is news for this many origins.
RECENT_ORIGINS = 40
# The next value may be this late, and so many of the target's steps, before the data counts as having ended.
GRACE = np.timedelta64(7, "D")
GRACE_STEPS = 2


def labelled(label: str, text: str) -> str:
    """Put a label before a text."""
    return translate("report.labelled", label=label, text=text)


def joined(sentences: list[str]) -> str:
    """Join sentences as the language in use does."""
    return reduce(lambda first, second: translate("report.sentences", first=first, second=second), sentences)


def simulated(result: Result) -> list[str]:
    """Say that the data is simulated, if it is."""
    return [translate("report.simulated")] * result.study.simulated


def last_price(result: Result, unit: str | None = None) -> str:
    """Say the last price, with its date, its contract, and its own unit or this one."""
    unit = result.units.of_price if unit is None else unit
    panel = result.timeline.panel
    text = translate("report.last", price=f"{exact(panel.quoted[-1, 0])} {unit}".strip(), date=day(panel.origins[-1]))
    if result.contract:
        return translate("report.contract", text=text, contract=result.contract)
    return translate("report.continuous", text=text) if panel.columns[0].rolled else text


def lead(result: Result) -> str:
    """Word the one sentence to read. It names a direction only where the backtest bears that out."""
    call = leading_forecast(result)
    price, high = (result.units.price(quoted(result, value)) for value in (call.price, call.high))
    if call.verdict != "skill":
        return translate("report.lead_unproven", when=call.when, low=quoted(result, call.low), high=high)
    return translate(
        f"report.lead_{announced_way(call)}", when=call.when, move=quoted(result, abs(call.move)), price=price
    )


def announced_way(call: ShownForecast) -> str:
    """Name the direction to announce: none, unless it is the likeliest outcome and not lost in its own range."""
    likeliest = np.sign(call.move) == np.argmax(call.chances) - 1
    return way(call.move) if likeliest and abs(call.move) >= SMALLEST_MOVE * (call.high - call.low) else "flat"


def call_sentence(result: Result, call: ShownForecast) -> str:
    """Say one horizon's forecast, with its move and range."""
    dated = translate("report.provisional", date=day(call.date)) if call.provisional else day(call.date)
    move = quoted(result, call.move, signed=True) if call.move else translate("report.unchanged")
    price, low, high = (quoted(result, value) for value in (call.price, call.low, call.high))
    return translate("report.call", when=call.when, date=dated, price=price, move=move, low=low, high=high)


def standing(call: ShownForecast) -> str:
    """Give a forecast's verdict, telling slight skill from clear."""
    return "slight" if call.verdict == "skill" and call.skill < SLIGHT_SKILL else call.verdict


def _skill(call: ShownForecast) -> str:
    """Write a forecast's skill as a percentage."""
    return percent(call.skill, 1 if call.skill < 0.095 else 0)


def trust(call: ShownForecast) -> str:
    """Say what the backtest shows of one horizon."""
    counts = {"count": f"{call.count:,}", "needed": f"{call.needed:,}"}
    return translate(f"report.trust_{standing(call)}", skill=_skill(call), **counts)


def error_note(calls: list[ShownForecast]) -> list[str]:
    """Say once what is meant by errors, if the verdict on any of these forecasts speaks of them."""
    return [translate("report.error_note")] * any(call.verdict == "skill" for call in calls)


def trust_in_all(calls: list[ShownForecast]) -> list[str]:
    """Say what the backtest shows of each horizon. Those of which the same can be said share a sentence."""
    clear = [call for call in calls if standing(call) == "skill"]
    lines = []
    if len(clear) > 1:
        skills = [translate("report.aside", name=_skill(call), text=call.when.lower()) for call in clear]
        lines.append(translate("report.trust_several", count=f"{min(call.count for call in clear):,}", skills=skills))
    whens: dict[str, list[str]] = {}
    for call in (call for call in calls if not (lines and call in clear)):
        whens.setdefault(trust(call), []).append(call.when)
    return [*lines, *(labelled(" / ".join(names), sentence) for sentence, names in whens.items()), *error_note(calls)]


def old_backtest(result: Result) -> list[str]:
    """Warn of a backtest that ended long before the latest origin."""
    scored = result.evaluation.schedule.scored
    origins = result.timeline.panel.origins
    if not scored or len(origins) - scored.stop <= OLD_BACKTEST_YEARS * result.evaluation.dataset.features.per_year:
        return []
    end = origins[scored.stop - 1]
    return [translate("report.old_backtest", end=day(end), days=int((origins[-1] - end) / np.timedelta64(1, "D")))]


def lost_drivers(result: Result) -> list[str]:
    """Warn if the verdict was earned with drivers that are now stale."""
    if (lost := result.worth_of_stale).empty:
        return []
    for judged in result.verdicts[result.verdicts.verdict == "skill"].itertuples():
        worth = lost[lost.horizon == judged.horizon]
        if worth.worth.sum() >= MUCH_OF_THE_SKILL * judged.skill:
            large = worth[worth.worth >= worth.worth.max() / 4].sort_values("worth", ascending=False)
            return [translate("report.lost_drivers", names=list(large.driver))]
    return []


def unmarked_rolls(result: Result) -> list[str]:
    """Warn that the target looks like a future whose rolls count as moves."""
    own = [finding for finding in result.timeline.findings if finding.series in result.study.target_sources]
    return [str(finding.message) for finding in own if finding.kind == "unmarked_rolls"]


def ended(result: Result) -> list[str]:
    """Warn that the data ended so long ago that the first date forecast is well past."""
    origin = result.timeline.panel.origins[-1]
    first = result.timeline.ahead["date"].to_numpy("datetime64[D]")[0]
    today = np.datetime64(result.as_of or local_now(result.study, result.study.target).date())
    if result.study.simulated or today - first <= max(GRACE, GRACE_STEPS * (first - origin)):
        return []
    age = int((today - origin) / np.timedelta64(1, "D"))
    return [translate("report.ended", days=f"{age:,}", when=horizon_label(result, 1), date=day(first))]


def leaks(result: Result) -> list[str]:
    """Say which drivers the leak audit holds back today, why, and how to state their real timing."""
    reasons = {finding.series: finding.message for finding in result.timeline.findings if finding.kind == "leak"}
    lines = [str(message) for message in reasons.values()][:MOST_LEAKS]
    others = list(reasons)[MOST_LEAKS:]
    return [*lines, translate("timeline.more_leaks", names=others)] if others else lines


def cautions(result: Result) -> list[str]:
    """Say why the backtest may tell less about today than its verdict suggests."""
    return [*leaks(result), *lost_drivers(result), *old_backtest(result), *unmarked_rolls(result)]


def left_out(result: Result) -> list[str]:
    """Say which of the newest data the forecast goes on without, which it reads in a new unit, and if it is old."""
    notices = [str(finding.message) for finding in result.timeline.findings if is_notice(result, finding)]
    return [*notices, *ended(result)]


def is_notice(result: Result, finding: Finding) -> bool:
    """Tell whether a finding is said before the forecast itself."""
    recent = result.timeline.panel.origins[-RECENT_ORIGINS:][0].item()
    return finding.kind in ("held", "latest", "never_changes", "ends_too_soon") or (
        finding.kind == "unit" and (finding.date or recent) >= recent
    )


def headline(result: Result) -> list[str]:
    """Say in a few lines where the price is going, and how far that can be trusted."""
    calls = first_screen_forecasts(result)
    return [
        *left_out(result),
        *simulated(result),
        labelled(result.title, last_price(result)),
        *(call_sentence(result, call) for call in calls),
        *trust_in_all([call for call in calls if call.horizon]),
        *cautions(result),
    ]


def stale_drivers(result: Result) -> list[str]:
    """Name the drivers that are out of date, in one line."""
    stale = [finding.series for finding in result.timeline.findings if finding.kind == "stale"]
    named = [*stale[:MOST_STALE], "…"] if len(stale) > MOST_STALE else stale
    return [translate("report.stale_count", count=len(stale), names=named)] * bool(stale)


def workbook_opening(result: Result) -> list[str]:
    """Say the price, the forecast and how far to trust it, in three lines."""
    call = leading_forecast(result)
    lines = [
        [*simulated(result), labelled(result.title, last_price(result))],
        [call_sentence(result, call)],
        [trust(call), *error_note([call]), *cautions(result), *left_out(result), *stale_drivers(result)],
    ]
    return [" ".join(joined(line).split()) for line in lines]
