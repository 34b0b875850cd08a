"""A minimum-variance hedge in futures, and the risk that it leaves.

The ratios regress the target's move over the exposure's whole horizon on the futures' moves (Ederington 1979): a sticky
quote hardly follows futures on the day, and follows them well over a month. Each origin's ratios use only moves that
had ended by then, and every figure of merit comes from the moves that followed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import HedgeConfig
from orecast.io.futures import last_trading_month
from orecast.messages import InputError
from orecast.panel.panel import Timeline
from orecast.panel.periods import month_number
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma
from orecast.stats.significance import enough

HALF_LIFE_YEARS = 4
# Separate moves that a ratio needs before it is used.
FEWEST_MOVES = 8
# The latest origins whose moves serve as scenarios.
SCENARIOS = 1500
# A hedge that takes off less of the variance than this is poor.
POOR = 0.5
# One that takes off less than this has not lowered the risk: an unrelated future does as much by chance.
USELESS = 0.05


@dataclass(frozen=True)
class HedgePlan:
    """Money is for the whole exposure, and a loss is counted from today's price."""

    keys: HedgeConfig
    horizon: int
    origin: np.datetime64
    date: pd.Timestamp
    # By `series`: `contract`, `price`, `ratio` (units of it for a unit of the target), and `lots`, negative to sell.
    # A hedge that is not `recommended` has no lots. Where a position is known, also `lots_held` and `lots_to_trade`.
    legs: pd.DataFrame
    # Over the backtest, by `hedge` ("none", "one_for_one", "least_variance"): the `spread` of what is left of a unit's
    # move, and `effectiveness`, the share of variance taken off. Empty if the backtest is too short.
    record: pd.DataFrame
    # By `hedge` ("none", "whole_lots"): `spread`, `value_at_risk`, `expected_shortfall`.
    risk: pd.DataFrame
    initial_margin: float
    # The futures' worst loss on the way to the horizon, at the confidence asked for.
    margin_calls: float
    # Futures whose rolls are not marked, so that roll gaps count as moves.
    unmarked: tuple[str, ...]

    @property
    def effectiveness(self) -> float:
        """The share of variance that the hedge took off in the backtest."""
        return _effectiveness(self.record)

    @property
    def recommended(self) -> bool:
        """Tell whether the hedge may be opened: not if it failed to lower the risk in the backtest."""
        return not self.effectiveness < USELESS

    @property
    def expiring(self) -> list[str]:
        """List the contracts to be held whose last month of trading begins by `date`."""
        codes = self.legs["contract"][self.legs["lots"] != 0].dropna()
        last = month_number(np.array(self.date.to_datetime64()))
        months = {code: last_trading_month(code, self.origin) for code in codes}
        return [code for code, month in months.items() if month is not None and month <= last]

    @property
    def poor(self) -> bool:
        """Whether the hedge leaves most of the variance."""
        return self.effectiveness < POOR


@dataclass(frozen=True)
class Moves:
    """From each origin over the horizon, NaN where unknown: the target's [n] and the futures' [n, k]."""

    target: np.ndarray
    futures: np.ndarray
    # [n]: the target's typical move.
    unit: np.ndarray


def make_hedge(evaluation: Evaluation, keys: HedgeConfig) -> HedgePlan:
    """Find the minimum-variance lots, with their backtest, risk and margin."""
    timeline = evaluation.timeline
    panel = evaluation.timeline.panel
    horizon = hedge_horizon(timeline, keys)
    series = [panel.names.index(name) for name in keys.futures]
    for index in series:
        if np.isnan(panel.level[-1, index]) or panel.columns[index].categorical:
            raise InputError("hedge.no_price", name=panel.names[index])
    moves = _moves(evaluation, series, horizon)
    ratios = hedge_ratios(moves, horizon, HALF_LIFE_YEARS * evaluation.dataset.features.per_year)
    left = moves.target - np.sum(ratios * moves.futures, axis=1)
    if not enough(np.isfinite(left).sum(), horizon):
        raise InputError("hedge.too_short", names=list(keys.futures), horizon=horizon)
    # Whoever will buy loses by a rise, and so buys futures.
    exposure = keys.quantity * (1 if keys.side == "buy" else -1)
    sizes = np.array([f.lot for f in keys.futures.values()])
    record = _record(moves, left, evaluation.schedule.scored, horizon)
    lots = np.round(exposure * ratios[-1] / sizes).astype(int)
    if _effectiveness(record) < USELESS:
        lots[:] = 0
    prices = panel.quoted[-1, series]
    held = lots * sizes / exposure
    # With no lots at all, today's ratios are beside the point.
    in_lots = left + moves.futures @ (ratios[-1] - held) if lots.any() else moves.target + 0 * left
    legs = {"series": list(keys.futures), "contract": [_contract(timeline, name) for name in keys.futures]}
    position = [future.held for future in keys.futures.values()]
    in_hand = np.array([count or 0 for count in position])
    change = {"lots_held": in_hand, "lots_to_trade": lots - in_hand} if set(position) != {None} else {}
    return HedgePlan(
        keys=keys,
        horizon=horizon,
        origin=panel.origins[-1],
        date=pd.Timestamp(evaluation.ensemble.dates[-1, horizon - 1]),
        legs=pd.DataFrame({**legs, "price": prices, "ratio": ratios[-1], "lots": lots, **change}),
        record=record,
        risk=_risk(exposure * _scenarios(evaluation, moves, in_lots, horizon), keys.confidence),
        initial_margin=float(np.abs(lots * sizes * prices) @ [future.margin for future in keys.futures.values()]),
        margin_calls=_margin_calls(
            (panel.level * panel.factor[-1])[:, series] @ (lots * sizes), horizon, keys.confidence
        ),
        unmarked=tuple(panel.names[index] for index in series if not panel.columns[index].rolled),
    )


def hedge_horizon(timeline: Timeline, keys: HedgeConfig) -> int:
    """Give the steps until the exposure is priced, and refuse more than are forecast."""
    longest = max(timeline.horizons)
    if (keys.horizon or 0) > longest:
        raise InputError("hedge.past_horizons", horizon=keys.horizon, longest=longest)
    return keys.horizon or longest


def hedge_ratios(moves: Moves, horizon: int, half_life: float) -> np.ndarray:
    """Estimate the [n, k] hedge ratios known at each origin. They are NaN until there are enough moves."""
    known = np.isfinite(moves.target + moves.futures.sum(axis=1))
    x = np.nan_to_num(moves.futures)
    y = np.where(known, moves.target, np.nan)
    xtx, xty = online_regression.moments(x, y, 1.0, horizon, half_life)
    ratios = (np.linalg.pinv(xtx, 1e-10, hermitian=True) @ xty[..., None])[..., 0]
    ended = np.r_[np.zeros(horizon), known].cumsum()[: len(x)]
    return np.where(ended[:, None] >= FEWEST_MOVES * horizon, online_regression.by_row(ratios, len(x)), np.nan)


def _moves(evaluation: Evaluation, series: list[int], horizon: int) -> Moves:
    """Gather the target's and the futures' moves over the horizon, in today's units."""
    panel = evaluation.timeline.panel
    level = pd.DataFrame((panel.level * panel.factor[-1])[:, series])
    unit = panel.factor[-1, 0] * evaluation.dataset.features.sigma(horizon)[:, -1]
    return Moves(evaluation.dataset.moves[:, horizon - 1] * unit, (level.shift(-horizon) - level).to_numpy(), unit)


def _contract(timeline: Timeline, name: str) -> str | None:
    """Name the contract that a series now holds, if it has codes."""
    if name == timeline.panel.names[0] and timeline.contracts is not None:
        return timeline.contracts[-1]
    codes = timeline.rolls.loc[timeline.rolls["series"] == name, "to"].dropna()
    return str(codes.iloc[-1]) if len(codes) else None


def _record(moves: Moves, left: np.ndarray, scored: range, horizon: int) -> pd.DataFrame:
    """Compare no hedge, one for one and least variance over the backtest."""
    hedges = {"none": moves.target, "one_for_one": moves.target - moves.futures[:, 0], "least_variance": left}
    outcomes = pd.DataFrame(hedges).iloc[scored.start : scored.stop].dropna()
    spread = outcomes.std()
    table = pd.DataFrame({"spread": spread, "effectiveness": 1 - (spread / spread["none"]) ** 2})
    table = table.rename_axis("hedge").reset_index()
    return table if enough(len(outcomes), horizon) and spread["none"] > 0 else table.iloc[:0]


def _effectiveness(record: pd.DataFrame) -> float:
    """Read the share of variance that the minimum-variance hedge took off. NaN if the backtest is too short."""
    return float(record["effectiveness"].iloc[-1]) if len(record) else np.nan


def _scenarios(evaluation: Evaluation, moves: Moves, hedged: np.ndarray, horizon: int) -> pd.DataFrame:
    """Simulate a unit's move with no hedge, as the price paths have it, and what the hedge would leave of each.

    Each path is paired with the past origin whose move had the same rank. What the hedge left there is brought to
    today's volatility, and takes on the paths' shape as far as the move was left unhedged.
    """
    distribution = evaluation.ensemble
    rows = np.flatnonzero(np.isfinite(hedged / moves.unit))[-SCENARIOS:]
    # The first move after a long standstill would pass for hundreds of typical ones.
    unit = moves.unit[rows].clip(np.median(moves.unit[rows]) / 4)
    was, left = (values[rows] / unit for values in (moves.target, hedged))
    paths = np.sort(distribution.paths(count=len(rows))[:, horizon - 1] - distribution.last[-1])[
        was.argsort().argsort()
    ]
    spread = was.std() or 1.0
    was, left = ((values - values.mean()) / spread for values in (was, left))
    reshaped = min(left.var(), 1) * (paths - paths.mean() - paths.std() * was)
    return pd.DataFrame({"none": paths, "whole_lots": paths.mean() + paths.std() * left + reshaped})


def _risk(losses: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Compute the spread, value at risk and expected shortfall of each column of losses."""
    at_risk = losses.quantile(confidence)
    table = {"spread": losses.std(), "value_at_risk": at_risk, "expected_shortfall": losses[losses >= at_risk].mean()}
    return pd.DataFrame(table).rename_axis("hedge").reset_index()


def _margin_calls(value: np.ndarray, horizon: int, confidence: float) -> float:
    """Estimate the worst loss on the way to the horizon, from past runs brought to today's volatility."""
    squares = np.diff(value, prepend=np.nan) ** 2
    volatility = np.sqrt((ewma(squares, 20) + ewma(squares, 250)) / 2)
    if not volatility[-1] > 0:
        return 0.0
    runs = np.lib.stride_tricks.sliding_window_view(value, horizon + 1)
    worst = (runs[:, 0] - runs.min(axis=1)) / np.where(volatility > 0, volatility, np.nan)[: len(runs)]
    return float(volatility[-1] * np.quantile(worst[np.isfinite(worst)][-SCENARIOS:], confidence))
