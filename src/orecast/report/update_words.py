"""An update in plain words."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from orecast.backtest.distribution import on_ticks
from orecast.backtest.result import Result
from orecast.live.briefing import Briefing
from orecast.live.update import UpdateResult
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report import views, words
from orecast.report.chat import Digest, desk_lines, digest, target_lines
from orecast.report.decisions import actions
from orecast.report.first_screen import share_text
from orecast.report.text import day, exact, number, percent
from orecast.report.words import leading_forecast, quotable, quoted
from orecast.report.yard import yard_lines
from orecast.store.journal import Alert

MOST_CAUSES = 4


def call_lines(result: Result) -> list[str]:
    """Word the forecast and the advice, as the store keeps them for `latest` and `show`."""
    return [*words.headline(result), *actions(result)]


def update_lines(today: UpdateResult) -> list[str]:
    """Word an update for the terminal. A warning is told when raised, and a driver that cannot be read every day."""
    briefing = today.briefing
    raised = today.raised
    notices = words.left_out(today.result)
    earlier = [alert for alert in briefing.warnings if alert not in raised and str(alert) not in notices]
    return [
        *notices,
        *[translate("daily.how_to_accept")] * bool(today.held_values),
        *map(str, today.held_deals),
        *[translate("deals.how_to_accept")] * bool(today.held_deals),
        *map(str, today.edits),
        *no_new_value(today),
        *(line for line in briefing.lines if line not in notices),
        *(translate("daily.warning", text=alert) for alert in raised if str(alert) not in notices),
        *(str(alert) for alert in earlier if alert.kind == "unreadable"),
        *([translate("daily.still_in_force", count=len(earlier))] if earlier else []),
        *last_call(today.result, briefing),
        *changed(today.result, briefing),
        *live_record(briefing),
        *map(str, (*today.result.decisions.skipped, *today.result.failures, *today.notes)),
    ]


def day_digest(today: UpdateResult, alerts: Sequence[Alert]) -> Digest:
    """Reduce an update and some warnings to a message. One in force has today's words, and a past one its own date."""
    in_force = {alert.id: translate("daily.warning", text=alert) for alert in today.briefing.warnings}
    notices = words.left_out(today.result)
    warned = [
        in_force.get(alert.id) or translate("daily.warning_on", date=day(alert.origin), text=alert)
        for alert in alerts
        # The digest names all stale drivers in one line.
        if str(alert) not in notices and alert.kind != "stale"
    ]
    news = [*notices, *map(str, today.held_deals), *no_new_value(today), *warned, *map(str, today.edits)]
    return digest(today.result).with_news(news, last_call(today.result, today.briefing))


def chat_lines(owed: Sequence[tuple[UpdateResult, Sequence[Alert]]], everyone: Sequence[UpdateResult]) -> list[str]:
    """Word one message for the updates with news and the warnings not yet sent. A yard's orders are of `everyone`."""
    digests = [day_digest(today, alerts) for today, alerts in owed]
    if len(everyone) == 1:
        return target_lines(digests[0])
    return desk_lines(digests, yard_lines(today.result for today in everyone))


def no_new_value(today: UpdateResult) -> list[str]:
    """Say that the target has no new value, if it has none."""
    if today.fresh or (today.edits and not today.issued):
        return []
    result = today.result
    key = "daily.superseded" if today.issued else "daily.no_new_value"
    return [translate(key, name=result.study.target, date=day(result.timeline.panel.origins[-1]))]


def last_call(result: Result, briefing: Briefing) -> list[str]:
    """Say how the issued forecast that came due last turned out; of several, the nearest horizon's."""
    due = (
        briefing.history.query("horizon > 0 and not corrected").dropna(subset="actual").sort_values(["date", "origin"])
    )
    if due.empty:
        return []
    row = next(due.tail(1).itertuples())
    told = {name: quotable(result, getattr(row, name), row.last) for name in ("forecast", "q10", "q90")}
    place = "inside" if row.hit else "above" if row.actual > row.q90 else "below"
    prices = {name: quoted(result, price) for name, price in told.items()}
    return [
        translate(f"daily.came_{place}", origin=day(row.origin), date=day(row.date), actual=exact(row.actual), **prices)
    ]


def live_record(briefing: Briefing) -> list[str]:
    """Say how the issued forecasts have done, at the nearest horizon that has outcomes."""
    scored = briefing.record[briefing.record["count"] > 0]
    if scored.empty:
        return []
    row = scored.iloc[0]
    key = "daily.live_few" if row.verdict == "too few" else "daily.live"
    shares = {"skill": percent(row.skill, signed=True), "coverage": percent(row.coverage)}
    line = translate(key, count=row["count"], needed=row.needed, **shares)
    apart = [translate("daily.counted_apart", count=row.corrected)] * bool(row.corrected)
    return [line, *apart, *views.record_lines(briefing)]


def ledger_rows(rows: pd.DataFrame, tick: float) -> pd.DataFrame:
    """Word the ledger's rows for a page, the newest first. The error shown is the difference of the figures shown.

    A forecast that no longer stands is struck through, since a narrow screen hides its note.
    """
    rows = rows.sort_values(["origin", "issued_at", "horizon"], ascending=[False, False, True])
    places = decimals(tick)
    forecast = on_ticks(rows.forecast.to_numpy(), rows["last"].to_numpy(), tick).round(places)
    marks = [name for name in ("withdrawn", "superseded", "corrected") if name in rows]
    void = rows.filter(["withdrawn", "superseded"]).any(axis=1)
    # As objects, since pandas' own text type would forget which cells are markup.
    shown = pd.Series([number(value, places) for value in forecast], rows.index, object)
    shown[void] = [Markup("<s>{}</s>").format(text) for text in shown[void]]
    return rows.assign(
        issued_at=rows.issued_at.str[:16].str.replace("T", " "),
        forecast=shown,
        range=[
            translate("report.between", low=number(r.q10, places), high=number(r.q90, places))
            for r in rows.itertuples()
        ],
        actual=[number(value, places) for value in rows.actual],
        error=[number(value, places, signed=True) for value in rows.actual.round(places) - forecast],
        hit=[None if pd.isna(hit) else translate("daily.hit" if hit else "daily.miss") for hit in rows.hit],
        note=[next((translate(f"daily.mark_{name}") for name in marks if row[name]), "") for _, row in rows.iterrows()],
    )


def causes(changes: pd.DataFrame) -> list[str]:
    """Name the cause of each change in the forecast."""
    return [
        row.series if row.cause == "driver" else translate(f"daily.cause_{row.cause}") for row in changes.itertuples()
    ]


def changed(result: Result, briefing: Briefing) -> list[str]:
    """Say how far the leading forecast has changed since the last one, and mainly why."""
    call = leading_forecast(result)
    rows = briefing.changes[briefing.changes.horizon == call.horizon].sort_values("change", key=abs, ascending=False)
    parts = [(cause, share_text(result, change)) for cause, change in zip(causes(rows), rows.change, strict=True)]
    named = [f"{cause} {text}" for cause, text in parts[:MOST_CAUSES] if text != share_text(result, 0)]
    total = result.units.price(share_text(result, rows.change.sum()))
    return [words.labelled(call.when, translate("daily.changed", total=total, parts=named))] if named else []
