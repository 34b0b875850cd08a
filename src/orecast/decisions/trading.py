"""Would trading on the forecast have paid? One unit long, short or flat, filled at the next price."""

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

    @property
    def verdict(self) -> str:
        """Whether the Sharpe ratio's interval shows a gain."""
        return evidence(self.summary["low"].iloc[0], self.summary["high"].iloc[0])


def check_tradable(study: Study, timeline: Timeline) -> None:
    """Refuse a target that cannot be traded: an average, or one forecast only a step ahead."""
    if study.average:
        raise InputError("trading.average")
    if max(timeline.horizons) < 2:
        raise InputError("trading.one_step")


def make_trading_test(study: Study, evaluation: Evaluation, keys: TradingConfig, drift: Drift) -> TradingTest:
    """Backtest positions taken on the forecast, after costs, beside holding and staying flat."""
    check_tradable(study, evaluation.timeline)
    distribution = evaluation.ensemble
    panel = evaluation.timeline.panel
    cost = keys.fee + keys.slippage
    wanted = positions(drift.moves, cost)
    gains = np.diff(panel.level[distribution.first + 1 :, 0] * panel.factor[-1, 0])[: len(evaluation.schedule.scored)]
    rows = slice(len(gains))
    rolls = _rolls(study, evaluation.timeline)[distribution.first + 2 :][rows]
    held = {"forecast": wanted[rows], "hold": np.ones(len(gains)), "flat": np.zeros(len(gains))}
    traded = {name: np.abs(np.diff(each, prepend=0)) + 2 * rolls * np.abs(each) for name, each in held.items()}
    profits = {name: each * gains - cost * traded[name] for name, each in held.items()}
    prices = panel.restated[distribution.first + 1 :, 0][rows]
    per_year = evaluation.dataset.features.per_year
    backtest = {
        "origin": distribution.origins[rows],
        "date": distribution.dates[rows, 0],
        "price": prices,
        "position": wanted[rows],
        "cost": cost * traded["forecast"],
        "profit": profits["forecast"] + 0.0,
        "held": profits["hold"],
    }
    # A spread has no price that a return could be a share of.
    price = prices.mean() if len(prices) and prices.min() > 0 and not study.series[study.target].sum else np.nan
    summary = [{"strategy": name, **_figures(profits[name], traded[name], price, per_year)} for name in held]
    return TradingTest(int(wanted[-1]), pd.DataFrame(backtest), pd.DataFrame(summary), panel.columns[0].rolled)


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


def _rolls(study: Study, timeline: Timeline) -> np.ndarray:
    """Mark the origins at which the target, or a leg of it, has changed contract."""
    legs = list(study.with_parts(study.target))
    dates = timeline.rolls.loc[timeline.rolls["series"].isin(legs), "date"].to_numpy("datetime64[D]")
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
