"""The day in a few lines for a phone, as summary.txt and as the message to a group chat.

What to do comes first, then the warnings, then the forecasts. A study of many targets has one message for them all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.report import words
from orecast.report.decisions import actions
from orecast.report.text import day, exact, percent, price
from orecast.report.words import ShownForecast, joined, labelled

# The decisions that may need an order today, besides the morning call. The others are left to the report.
PLANS = ("buying", "selling")
HEDGES = ("hedge",)
# Of a desk's calls, hedges and forecasts, about as many as one screen holds. Warnings are never cut.
MOST_TARGETS = 12


@dataclass(frozen=True)
class Digest:
    """All that a message says of one target, in the language in which it was made."""

    name: str
    # The title of its study, and the line with its own title and last price.
    study: str
    heading: str
    simulated: bool
    call: list[str]
    orders: list[str]
    hedge: list[str]
    warnings: list[str]
    forecasts: list[str]
    # For a desk, in a few words each: the morning call, if there is one, and the leading forecast.
    short_call: str
    short_forecast: str
    # How the last issued forecast turned out.
    outcome: Sequence[str] = ()

    def with_news(self, warnings: Iterable[str], outcome: Sequence[str]) -> "Digest":
        """Add what only an update knows, without saying anything twice."""
        return replace(self, warnings=list(dict.fromkeys([*warnings, *self.warnings])), outcome=outcome)


def digest(result: Result) -> Digest:
    """Reduce a result to what a message says of it."""
    return Digest(
        name=result.study.target,
        study=result.study.title or "",
        heading=labelled(result.title, words.last_price(result)),
        simulated=result.study.simulated,
        call=actions(result, ["call"]),
        orders=actions(result, PLANS),
        hedge=actions(result, HEDGES),
        warnings=[
            *words.left_out(result),
            *map(str, result.decisions.skipped),
            *words.cautions(result),
            *words.stale_drivers(result),
        ],
        forecasts=[_judged(words.call_sentence(result, call), call) for call in words.first_screen_forecasts(result)],
        short_call=_short_call(result),
        short_forecast=_short_forecast(result),
    )


def _judged(sentence: str, call: ShownForecast) -> str:
    """Follow a forecast with its verdict in a few words."""
    return joined([sentence, translate("chat.verdict", verdict=translate(f"report.{words.standing(call)}"))])


def _short_call(result: Result) -> str:
    """Say the morning call with its chance, and whether the backtest bears such calls out."""
    if not (call := result.decisions.call):
        return ""
    is_proven = result.verdicts.set_index("horizon").verdict.get(1) == "skill"
    return translate(
        f"chat.call_{call.call}",
        name=result.study.target,
        date=day(call.date),
        size=result.units.price(price(abs(call.size), call.tick)),
        chance=percent(call.chances[call.call]),
        caveat="" if is_proven else translate("chat.unproven"),
    )


def _short_forecast(result: Result) -> str:
    """Say the last price and the leading forecast in one line."""
    call = words.leading_forecast(result)
    forecast, _, low, high = words.quoted_figures(result, call)
    last = result.units.price(exact(result.timeline.panel.quoted[-1, 0]))
    figures = {"last": last, "when": call.when.lower(), "price": forecast, "low": low, "high": high}
    origin = day(result.timeline.panel.origins[-1])
    return _judged(translate("chat.forecast", name=result.study.target, date=origin, **figures), call)


def target_lines(one: Digest) -> list[str]:
    """Word the message of one target."""
    return [
        joined([*[translate("report.simulated")] * one.simulated, one.heading]),
        *one.call,
        *one.orders,
        *one.hedge,
        *one.warnings,
        *one.forecasts,
        *one.outcome,
    ]


def desk_lines(digests: Sequence[Digest], orders: Sequence[str], refusals: Sequence[str] = ()) -> list[str]:
    """Word one message for many targets, with their yards' `orders` and why any targets have no forecast."""
    titles = {each.study for each in digests}
    title = titles.pop() if len(titles) == 1 and all(titles) else translate("desk.overview")
    return [
        joined([*[translate("report.simulated")] * any(each.simulated for each in digests), title]),
        *_first([each.short_call for each in digests if each.short_call]),
        *orders,
        *_first([labelled(each.name, line) for each in digests for line in each.hedge]),
        *refusals,
        *_shared_warnings(digests),
        *_first([each.short_forecast for each in digests]),
    ]


def _first(lines: list[str]) -> list[str]:
    """Keep as many targets' lines as a screen holds, and count the others."""
    more = len(lines) - MOST_TARGETS
    return [*lines[:MOST_TARGETS], translate("chat.more", count=more)] if more > 1 else lines


def _shared_warnings(digests: Sequence[Digest]) -> list[str]:
    """Say each warning once, after the names of the targets that have it, unless they all do."""
    owners: dict[str, list[str]] = {}
    for each in digests:
        for warning in each.warnings:
            owners.setdefault(warning, []).append(each.name)
    return [
        warning if len(names) == len(digests) > 1 else translate("report.labelled", label=names, text=warning)
        for warning, names in owners.items()
    ]


def text_file(lines: Iterable[str]) -> bytes:
    """Write a message as summary.txt. A line break in a title does not break its line."""
    return "".join(f"{' '.join(line.split())}\n" for line in lines).encode()
