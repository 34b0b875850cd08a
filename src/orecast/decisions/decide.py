"""Every decision that a study asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from orecast.decisions.call import MorningCall, make_call
from orecast.decisions.drift import expected_drift
from orecast.decisions.hedge import HedgePlan, hedge_horizon, make_hedge
from orecast.decisions.limits import check_pace
from orecast.decisions.plans import Plan, make_plan
from orecast.decisions.trading import TradingTest, check_tradable, make_trading_test
from orecast.decisions.what_if import Scenario, make_scenario
from orecast.evaluation.evaluate import Evaluation
from orecast.messages import InputError, Message
from orecast.study.study import Study
from orecast.timeline.panel import Timeline

K = TypeVar("K")
T = TypeVar("T")


@dataclass(frozen=True)
class Decisions:
    """A piece is None if the study has no table for it, or if it is among the `skipped`."""

    buying: Plan | None
    selling: Plan | None
    call: MorningCall | None
    hedge: HedgePlan | None
    trading: TradingTest | None
    what_if: Scenario | None
    # Why a piece could not be had from today's data. One stale series must not stop the others.
    skipped: tuple[Message, ...]


def check_decisions(study: Study, timeline: Timeline) -> None:
    """Refuse, before any model runs, what only the target's dates and horizons can show to be impossible."""
    for yard in filter(None, (study.buying, study.selling)):
        check_pace(yard, timeline)
    if study.hedge:
        hedge_horizon(timeline, study.hedge)
    if study.trading:
        check_tradable(study, timeline)


def decide(study: Study, evaluation: Evaluation) -> Decisions:
    drift, skipped = cache(lambda: expected_drift(evaluation)), []

    def piece(keys: K | None, make: Callable[[K], T]) -> T | None:
        try:
            return None if keys is None else make(keys)
        except InputError as error:
            skipped.append(error.message)
            return None

    return Decisions(
        buying=piece(study.buying, lambda keys: make_plan(evaluation, keys, drift())),
        selling=piece(study.selling, lambda keys: make_plan(evaluation, keys, drift())),
        call=piece(study.call, lambda keys: make_call(evaluation, keys)),
        hedge=piece(study.hedge, lambda keys: make_hedge(evaluation, keys)),
        trading=piece(study.trading, lambda keys: make_trading_test(study, evaluation, keys, drift())),
        what_if=piece(study.what_if, lambda keys: make_scenario(study, evaluation, keys)),
        skipped=tuple(skipped),
    )
