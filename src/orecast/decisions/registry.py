"""Every decision that a study can ask for, as one row of one table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from orecast.backtest.ensemble import Evaluation
from orecast.config.study import Study
from orecast.decisions.drift import Drift, expected_drift
from orecast.decisions.hedging import hedge_horizon, make_hedge
from orecast.decisions.inventory.limits import check_pace
from orecast.decisions.inventory.plans import Plan, SharedPlans, make_plans, make_yard
from orecast.decisions.morning_call import make_call
from orecast.decisions.outlook import check_outlook, make_outlook
from orecast.decisions.scenarios import ScenarioMaker
from orecast.decisions.trading import check_tradable, make_trading_test
from orecast.decisions.views import open_views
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
    # The files that its `part` writes, which a run without it removes.
    own_files: tuple[str, ...] = ()


def _plan(name: str) -> Decision:
    """Make the row of a buying or selling plan."""

    def compute(given: "Decisions", settings: Any) -> Plan:
        target = given.study.target
        if settings.together:
            return given.shared.plans(name, settings)[target]
        yard = make_yard({target: (given.evaluation, given.evaluation.ensemble, given.drift)})
        plan = make_plans(yard, settings)[target]
        if not (settings.follow_views and given.study.views):
            return plan
        study = given.study.model_copy(update={name: settings})
        views = open_views(study, given.evaluation, given.study.views, given.drift)
        return replace(plan, today=views.orders[name]) if views else plan

    return Decision(
        name,
        compute=compute,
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
        Decision("views", lambda given, views: open_views(given.study, given.evaluation, views, given.drift), "views"),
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
            check=lambda settings, study, timeline: check_outlook(timeline),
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
        Decision(
            "what_if",
            compute=lambda given, settings: given.scenario_maker.make(settings.changes),
            report="what_if",
            own_files=("what_if.csv",),
        ),
        Decision(
            "scenarios",
            compute=lambda given, named: {name: given.scenario_maker.make(changes) for name, changes in named.items()},
            report="scenarios",
            own_files=("scenarios.csv",),
        ),
    )
}


def check_decisions(study: Study, timeline: Timeline) -> None:
    """Refuse any of the study's decisions that cannot be made for this target."""
    for row in DECISIONS.values():
        if (settings := getattr(study, row.name)) is not None:
            row.check(settings, study, timeline)


@dataclass(frozen=True, repr=False)
class Decisions:
    """A run's decisions, as attributes named like their tables. Each is computed when it is first asked for.

    One is None if the study has no table for it, or if it is among the `skipped`.
    """

    study: Study
    evaluation: Evaluation
    shared: SharedPlans
    _outcomes: dict[str, Any] = field(default_factory=dict, init=False)

    @cached_property
    def drift(self) -> Drift:
        """The expected moves after the next quote, which the plans and the trading test share."""
        return expected_drift(self.evaluation)

    @cached_property
    def scenario_maker(self) -> ScenarioMaker:
        """Set up what the what-if and the named scenarios share."""
        return ScenarioMaker(self.study, self.evaluation, self.outlook)

    @property
    def skipped(self) -> tuple[Message, ...]:
        """Why a decision could not be had from today's data. One stale series must not stop the others."""
        return tuple(found.message for found in map(self._outcome, DECISIONS) if isinstance(found, InputError))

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
        found = self._outcome(name)
        return None if isinstance(found, InputError) else found

    def _outcome(self, name: str) -> Any:
        """Make a decision once, if the study asks for it. Give it, or the error that stopped it."""
        if name not in self._outcomes and (settings := getattr(self.study, name)) is not None:
            try:
                self._outcomes[name] = self.compute(name, settings)
            except InputError as error:
                self._outcomes[name] = error
        return self._outcomes.get(name)
