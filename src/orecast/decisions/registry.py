"""Every decision that a study can ask for, as one row of one table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from orecast.backtest.ensemble import Evaluation
from orecast.config.study import Study
from orecast.decisions.drift import Drift, expected_drift
from orecast.decisions.hedging import hedge_horizon, make_hedge
from orecast.decisions.inventory.limits import check_pace
from orecast.decisions.inventory.plans import make_plan
from orecast.decisions.morning_call import make_call
from orecast.decisions.outlook import check_outlook, make_outlook
from orecast.decisions.scenarios import make_scenario
from orecast.decisions.trading import check_tradable, make_trading_test
from orecast.messages import InputError, Message
from orecast.panel.panel import Timeline


@dataclass(frozen=True)
class Decision:
    """How one table of the study becomes advice."""

    # The name of its table of settings in `Study`, and of its attribute in `result.decisions`.
    name: str
    compute: Callable[["Decisions", Any], Any]
    # The module of `orecast.report` that has its `advice` and its `part`.
    report: str
    # Refuses, before any model runs, settings that the target's dates and horizons show to be impossible.
    check: Callable[[Any, Study, Timeline], object] = lambda settings, study, timeline: None
    # Its CSV file, if it has one, and the attribute that holds that table.
    file: str | None = None
    table: str = "backtest"


def _plan(name: str) -> Decision:
    """Make the row of a buying or selling plan."""
    return Decision(
        name,
        compute=lambda given, settings: make_plan(given.evaluation, settings, given.drift),
        report="plans",
        check=lambda settings, study, timeline: check_pace(settings, timeline),
        file=f"{name}.csv",
    )


# In the order in which they are reported.
DECISIONS = {
    row.name: row
    for row in (
        Decision("call", lambda given, settings: make_call(given.evaluation, settings), "morning_call"),
        _plan("buying"),
        _plan("selling"),
        Decision(
            "hedge",
            compute=lambda given, settings: make_hedge(given.evaluation, settings),
            report="hedging",
            check=lambda settings, study, timeline: hedge_horizon(timeline, settings),
        ),
        Decision(
            "outlook",
            compute=lambda given, settings: make_outlook(given.study, given.evaluation, settings),
            report="outlook",
            check=lambda settings, study, timeline: check_outlook(study, timeline),
            file="outlook.csv",
            table="periods",
        ),
        Decision(
            "trading",
            compute=lambda given, settings: make_trading_test(given.study, given.evaluation, settings, given.drift),
            report="trading",
            check=lambda settings, study, timeline: check_tradable(study, timeline, settings),
            file="trading.csv",
        ),
        Decision("what_if", lambda given, settings: make_scenario(given.study, given.evaluation, settings), "what_if"),
    )
}


def check_decisions(study: Study, timeline: Timeline) -> None:
    """Refuse any of the study's decisions that cannot be made for this target."""
    for row in DECISIONS.values():
        if (settings := getattr(study, row.name)) is not None:
            row.check(settings, study, timeline)


@dataclass(frozen=True, repr=False)
class Decisions:
    """A run's decisions, as attributes named like their tables. They are computed when one is first asked for.

    One is None if the study has no table for it, or if it is among the `skipped`.
    """

    study: Study
    evaluation: Evaluation

    @cached_property
    def drift(self) -> Drift:
        """The expected moves after the next quote, which the plans and the trading test share."""
        return expected_drift(self.evaluation)

    @property
    def skipped(self) -> tuple[Message, ...]:
        """Why a decision could not be had from today's data. One stale series must not stop the others."""
        return tuple(found.message for found in self._outcomes.values() if isinstance(found, InputError))

    def compute(self, name: str, settings: Any) -> Any:
        """Make one decision from these settings, in place of the study's."""
        DECISIONS[name].check(settings, self.study, self.evaluation.timeline)
        return DECISIONS[name].compute(self, settings)

    def __iter__(self) -> Iterator[tuple[Decision, Any]]:
        """Yield each decision that was made, after its row."""
        return ((row, made) for row in DECISIONS.values() if (made := getattr(self, row.name)))

    def __getattr__(self, name: str) -> Any:
        if name not in DECISIONS:
            raise AttributeError(name)
        found = self._outcomes.get(name)
        return None if isinstance(found, InputError) else found

    @cached_property
    def _outcomes(self) -> dict[str, Any]:
        """Each decision that the study asks for, or the error that stopped it."""
        outcomes = {}
        for name in DECISIONS:
            try:
                if (settings := getattr(self.study, name)) is not None:
                    outcomes[name] = self.compute(name, settings)
            except InputError as error:
                outcomes[name] = error
        return outcomes
