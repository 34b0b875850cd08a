"""Would trading on the forecast have paid? One unit long, short or flat, filled at the next price.

A target that is a `sum` is a spread. It is traded as its legs, each with its own costs and rolls.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import TradingConfig
from orecast.config.study import Study
from orecast.decisions.drift import Drift
from orecast.messages import InputError
from orecast.panel.panel import Timeline
from orecast.stats.significance import evidence, margin_of_error


@dataclass(frozen=True)
class TradingTest:
    """Money is for one unit of the target."""

    # The position that the latest forecast calls for: 1, 0 or -1.
    position: int
    # By `origin`: the `position` taken at the next `date` and `price`, its `cost`, and its `profit` after that cost by
    # the price that follows. `held` is the profit of being long throughout.
    backtest: pd.DataFrame
    # By `strategy` ("forecast", "hold", "flat"): `profit`, `yearly_profit`, `yearly_return` on the mean price,
    # `drawdown`, `turnover` in units a year, and `sharpe` with its interval from `low` to `high`.
    summary: pd.DataFrame
    # Whether the target's rolls are marked. If not, it is no future, or its roll gaps count as profit and loss.
    rolled: bool
    # By `series`, the target alone unless it is a spread: the `units` held for one unit long, the `cost` of trading
    # them one way, the `rolls` in the backtest, and whether rolls are `marked`.
    legs: pd.DataFrame

    @property
    def verdict(self) -> str:
        """Whether the Sharpe ratio's interval shows a gain."""
        return evidence(self.summary["low"].iloc[0], self.summary["high"].iloc[0])


def check_tradable(study: Study, timeline: Timeline, keys: TradingConfig) -> None:
    """Refuse a target that is an average or is forecast only a step ahead, and costs for a leg that it lacks."""
    legs = leg_units(study, study.target)
    # The table is shared by all of a study's `targets`, which have different legs.
    if not study.targets and (unknown := [name for name in keys.legs if name not in legs]):
        raise InputError("trading.no_leg", name=unknown[0], legs=list(legs))
    if study.average:
        raise InputError("trading.average")
    if max(timeline.horizons) < 2:
        raise InputError("trading.one_step")


def make_trading_test(study: Study, evaluation: Evaluation, keys: TradingConfig, drift: Drift) -> TradingTest:
    """Backtest positions taken on the forecast, after costs, beside holding and staying flat."""
    check_tradable(study, evaluation.timeline, keys)
    distribution = evaluation.ensemble
    panel = evaluation.timeline.panel
    units = leg_units(study, study.target)
    sizes = np.abs(list(units.values()))
    leg_costs = sizes * [keys.cost(leg) for leg in units]
    wanted = positions(drift.moves, leg_costs.sum())
    gains = np.diff(panel.level[distribution.first + 1 :, 0] * panel.factor[-1, 0])[: len(evaluation.schedule.scored)]
    rows = slice(len(gains))
    rolls = np.array([_rolls(study, evaluation.timeline, leg)[distribution.first + 2 :][rows] for leg in units])
    held = {"forecast": wanted[rows], "hold": np.ones(len(gains)), "flat": np.zeros(len(gains))}
    # [legs, origins]: a change of position trades every leg, and a roll trades its own leg twice.
    trades = {name: np.abs(np.diff(each, prepend=0)) + 2 * rolls * np.abs(each) for name, each in held.items()}
    profits = {name: each * gains - leg_costs @ trades[name] for name, each in held.items()}
    prices = panel.restated[distribution.first + 1 :, 0][rows]
    per_year = evaluation.dataset.features.per_year
    backtest = {
        "origin": distribution.origins[rows],
        "date": distribution.dates[rows, 0],
        "price": prices,
        "position": wanted[rows],
        "cost": leg_costs @ trades["forecast"],
        "profit": profits["forecast"] + 0.0,
        "held": profits["hold"],
    }
    # A spread has no price that a return could be a share of.
    price = prices.mean() if len(prices) and prices.min() > 0 and not study.series[study.target].sum else np.nan
    summary = [{"strategy": name, **_figures(profits[name], sizes @ trades[name], price, per_year)} for name in held]
    marked = [panel.columns[panel.names.index(leg)].rolled for leg in units]
    legs = {"series": list(units), "units": list(units.values()), "cost": leg_costs, "rolls": rolls.sum(axis=1)}
    return TradingTest(
        position=int(wanted[-1]),
        backtest=pd.DataFrame(backtest),
        summary=pd.DataFrame(summary),
        rolled=all(marked),
        legs=pd.DataFrame({**legs, "marked": marked}),
    )


def leg_units(study: Study, name: str) -> dict[str, float]:
    """Work out the units of each leg that make one unit of a series. Sums within a sum are netted."""
    spec = study.series[name]
    if not spec.sum:
        return {name: 1.0}
    units: dict[str, float] = defaultdict(float)
    for part, weight in spec.sum.items():
        for leg, count in leg_units(study, part).items():
            units[leg] += spec.scale * weight * count
    return dict(units)


def positions(drift: np.ndarray, cost: float) -> np.ndarray:
    """Choose each origin's position: the first of the best sequence for its expected moves, which ends flat."""
    choices = np.array([0, 1, -1])
    changing = cost * np.abs(choices[:, None] - choices)
    worth = np.tile(-changing[0], (len(drift), 1))
    for step in range(drift.shape[1] - 1, -1, -1):
        # [origins, position held, position taken]
        options = (worth + drift[:, step, None] * choices)[:, None] - changing
        worth = options.max(axis=2)
    taken = [0]
    for best in options.argmax(axis=2).tolist():
        taken.append(best[taken[-1]])
    return choices[taken[1:]]


def _rolls(study: Study, timeline: Timeline, leg: str) -> np.ndarray:
    """Mark the origins at which a leg, or a series that it is converted from, has changed contract."""
    names = list(study.with_parts(leg))
    dates = timeline.rolls.loc[timeline.rolls["series"].isin(names), "date"].to_numpy("datetime64[D]")
    return np.isin(np.arange(len(timeline.panel.origins)), timeline.panel.origins.searchsorted(dates))


def _figures(profits: np.ndarray, traded: np.ndarray, price: float, per_year: int) -> dict[str, float]:
    """Compute a strategy's profit, drawdown, turnover and Sharpe ratio."""
    years = len(profits) / per_year or np.nan
    total = np.r_[0, profits.cumsum()]
    # What turns a mean profit into a yearly Sharpe ratio. Staying flat has no risk, and counts as 0.
    scale = np.sqrt(per_year) / profits.std() if len(profits) and profits.std() > 0 else 0.0
    sharpe = scale * total[-1] / (years * per_year)
    margin = scale * margin_of_error(profits)
    return {
        "profit": total[-1],
        "yearly_profit": total[-1] / years,
        "yearly_return": total[-1] / years / price,
        "drawdown": np.max(np.maximum.accumulate(total) - total),
        "turnover": traded.sum() / years,
        "sharpe": sharpe,
        "low": sharpe - margin,
        "high": sharpe + margin,
    }
