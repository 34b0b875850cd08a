"""The year ahead: the average price of each month, quarter and year, and the spend against a budget.

A quarter or a year is the mean of its months, as a budget with the same quantity in each month counts it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.backtest.averages import (
    Averages,
    actual_moves,
    averaged,
    ensemble_moves,
    last_steps,
    shock_loadings,
    walk_deviations,
)
from orecast.backtest.calibration import LEVELS, PUBLISHED
from orecast.backtest.distribution import QUANTILES
from orecast.backtest.ensemble import Evaluation
from orecast.backtest.periods import Months, period_means
from orecast.config.decisions import OutlookConfig
from orecast.config.study import Study
from orecast.features.signals import CLIP
from orecast.features.window import SETTLING_ROWS
from orecast.io.frequencies import SPECS, Frequency
from orecast.messages import InputError
from orecast.panel.curves import curve_prices
from orecast.panel.panel import Timeline
from orecast.panel.periods import DAY, changes, month_number, month_start, period_end
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma, safe_divide

# The months in each kind of period.
LENGTHS = {"month": 1, "quarter": 3, "year": 12}
# The spend at risk is passed once in twenty.
RISK_LEVEL = 0.95
PATHS = 4000
# Not tuned, but the ensemble's own: how many separate outcomes say that a curve is worth nothing, and their half-life.
CURVE_PENALTY = 6.0
CURVE_YEARS = 4
# Not tuned: the half-life, in years, of the target's usual ratio to the nearest futures price.
BASIS_YEARS = 0.5


@dataclass(frozen=True)
class Spend:
    """The whole months of the outlook together. A figure is NaN without the `budget` or `quantity` that it needs."""

    start: pd.Timestamp
    end: pd.Timestamp
    # The mean of the months' average prices.
    price: float
    expected: float
    # The ends of the 80% range.
    low: float
    high: float
    # How far above the expected spend it goes with a chance of 5%. For a margin, how far below.
    at_risk: float
    budgeted: float
    p_over_budget: float


@dataclass(frozen=True, repr=False)
class Outlook:
    """Average prices for the year ahead, in the target's quoted unit."""

    keys: OutlookConfig
    # One row for each month, quarter and year. docs/outlook.md lists the columns.
    periods: pd.DataFrame
    # Each finished month's average, by its first day.
    history: pd.Series
    # The series whose futures curve is shown, if the study has one.
    curve: str | None
    # The target is a margin or a spread, so a loss is possible, and the risk is that it falls.
    margin: bool
    # For a margin, the chance that at least one of the months averages below zero.
    p_any_loss: float | None
    # [paths, months]: equally likely paths of the months' averages.
    paths: np.ndarray
    # The whole months together: their first and last day, their weights on the steps ahead, and their mean's
    # forecast and quantiles.
    _span: tuple[pd.Timestamp, pd.Timestamp]
    _weights: np.ndarray
    _forecast: float
    _quantiles: np.ndarray

    @property
    def spend(self) -> Spend:
        """The spend over the whole months, and its chance of passing the budget."""
        return self.spend_if(np.zeros(1))

    def spend_if(self, change: np.ndarray) -> Spend:
        """Compute the spend with the forecast moved by `change` at steps 1, 2, ... The last change holds after them."""
        shift = averaged(np.asarray(change, float), self._weights[None]).item()
        price = self._forecast + shift
        quantiles = self._quantiles + shift
        quantity = (self.keys.quantity or np.nan) * self.keys.months
        budget = np.nan if self.keys.budget is None else self.keys.budget
        low, high = (quantity * np.interp([0.1, 0.9], LEVELS, quantiles)).tolist()
        at_risk = quantity * _at_risk(price, quantiles, self.margin)
        over = 1 - _chance_below(budget, quantiles)
        return Spend(*self._span, price, quantity * price, low, high, at_risk, quantity * budget, over)


def check_outlook(timeline: Timeline) -> None:
    """Refuse a target that has less than one value a month."""
    column = timeline.panel.columns[0]
    if SPECS[column.frequency].months > 1:
        raise InputError("outlook.too_slow", name=column.name)


def make_outlook(study: Study, evaluation: Evaluation, keys: OutlookConfig) -> Outlook:
    """Forecast the month under way and `keys.months` more, their quarters, this year and next, and the spend."""
    step = evaluation.timeline.panel.step
    evaluation = evaluation.each_row or evaluation
    timeline = evaluation.timeline
    if study.average and timeline.panel.step == step:
        raise InputError("outlook.not_in_study")
    first_whole = int(month_number(timeline.panel.origins[-1])) + 1
    months = Months.of(timeline, max(first_whole + keys.months, (first_whole // 12 + 2) * 12))
    spans = _spans(months, first_whole + keys.months)
    # The last row is all the whole months together.
    firsts = np.append(spans["first"], first_whole)
    lengths = np.append(spans["length"], keys.months)
    shares = months.shares(firsts, lengths)
    curve = _curve(evaluation, months, keys.curve)
    moves = averaged(ensemble_moves(evaluation), months.weights) + (curve.moves if curve else 0.0)
    averages = Averages(evaluation, shares @ months.weights, moves @ shares.T, study.is_margin)
    unchanged = period_means(months.unchanged, firsts, lengths)
    forecast = unchanged + averages.moves[-1]
    quantiles = unchanged[:, None] + averages.quantiles()[0]

    expected = months.unchanged.add(pd.Series(moves[-1], months.numbers), fill_value=0)
    # A period that began before the first price has no average to compare with.
    previous = np.where(firsts - lengths < expected.index[0], np.nan, period_means(expected, firsts - lengths, lengths))
    periods = pd.DataFrame(
        {
            "kind": [*spans["kind"], ""],
            "start": month_start(firsts),
            "end": month_start(firsts + lengths) - DAY,
            "forecast": forecast,
            **dict(zip(QUANTILES, quantiles[:, np.isin(LEVELS, PUBLISHED)].T, strict=True)),
        }
    ).join(averages.record().drop(columns="p_value"))
    periods["known"] = (1 - averages.weights.sum(axis=1)).round(9) + 0.0
    periods["previous"] = previous
    periods["change"] = forecast - previous
    margin = study.is_margin or _has_averaged_a_loss(evaluation.timeline)
    periods["change_share"] = np.nan if margin else periods["change"] / np.where(previous > 0, previous, np.nan)
    periods = periods.assign(**_budget_columns(keys, forecast, quantiles, lengths, margin))
    if curve:
        whole = np.where(periods["known"] > 0, np.nan, 1.0)
        periods["curve"] = shares @ curve.prices * whole
        periods["curve_implied"] = shares @ curve.implied * whole
        periods["curve_weight"] = shares @ curve.weights
    listed = np.flatnonzero(spans["kind"] == "month")
    paths = _paths(averages.weights[listed], quantiles[listed], study.seed)
    if margin:
        periods["p_loss"] = [_chance_below(0, row) for row in quantiles]
    finished = months.unchanged[months.unchanged.index < months.numbers[0]]
    return Outlook(
        keys=keys,
        periods=periods.iloc[:-1],
        history=finished.set_axis(pd.DatetimeIndex(month_start(finished.index.to_numpy()), name="start")),
        curve=curve.name if curve else None,
        margin=margin,
        p_any_loss=float(np.mean(paths.min(axis=1) < 0)) if margin else None,
        paths=paths,
        _span=(periods["start"].iloc[-1], periods["end"].iloc[-1]),
        _weights=np.bincount(_study_steps(months.dates, timeline, step) - 1, averages.weights[-1]),
        _forecast=float(forecast[-1]),
        _quantiles=quantiles[-1],
    )


def _study_steps(dates: np.ndarray, each_row: Timeline, step: Frequency) -> np.ndarray:
    """Number the study's step of each coming row: the row itself, or its period. The one under way counts as 1."""
    if step == each_row.panel.step:
        return np.arange(1, len(dates) + 1)
    return np.cumsum(changes(period_end(np.append(each_row.panel.origins[-1], dates), step)))[1:].clip(1)


def _has_averaged_a_loss(timeline: Timeline) -> bool:
    """Tell whether a whole month has averaged below zero, as a margin's does and a price's does not."""
    panel = timeline.panel
    return bool(pd.Series(panel.quoted[:, 0]).groupby(month_number(panel.origins)).mean().min() < 0)


def _spans(months: Months, stop: int) -> pd.DataFrame:
    """List each period's `kind`, `first` month and `length`: the months, the quarters that end in them, two years."""
    listed = months.numbers[months.numbers < stop]
    year = listed[0] - listed[0] % 12
    quarters = np.unique(listed - listed % 3)
    firsts = {"month": listed, "quarter": quarters[quarters + 2 <= listed[-1]], "year": (year, year + 12)}
    # In a short history, a period begins with the first month that has a price.
    oldest = months.unchanged.index[0]
    rows = [
        (kind, max(first, oldest), first + LENGTHS[kind] - max(first, oldest))
        for kind, own in firsts.items()
        for first in own
    ]
    return pd.DataFrame(rows, columns=["kind", "first", "length"])


def _chance_below(price: float, quantiles: np.ndarray) -> float:
    """Read the chance of an average below this price from its quantiles."""
    return float(np.interp(price, quantiles, LEVELS, 0, 1))


def _at_risk(forecast: float, quantiles: np.ndarray, margin: bool) -> float:
    """Measure how far an average may go the wrong way: up for a price that is paid, and down for a margin."""
    worst = float(np.interp(1 - RISK_LEVEL if margin else RISK_LEVEL, LEVELS, quantiles))
    return abs(worst - forecast)


def _budget_columns(
    keys: OutlookConfig, forecast: np.ndarray, quantiles: np.ndarray, lengths: np.ndarray, margin: bool
) -> dict[str, np.ndarray]:
    """Compute each period's chance of passing the budget, its spend and its spend at risk, as far as the keys allow."""
    columns = {}
    if keys.budget is not None:
        columns["p_over_budget"] = np.array([1 - _chance_below(keys.budget, row) for row in quantiles])
    if keys.quantity:
        risks = [_at_risk(price, row, margin) for price, row in zip(forecast, quantiles, strict=True)]
        columns["spend"] = keys.quantity * lengths * forecast
        columns["spend_at_risk"] = keys.quantity * lengths * np.array(risks)
    return columns


def _paths(weights: np.ndarray, quantiles: np.ndarray, seed: int) -> np.ndarray:
    """Simulate joint paths of averages. A random walk gives each path its ranks, and the quantiles give its prices."""
    shocks = np.random.default_rng(seed).standard_normal((PATHS // 2, weights.shape[1])) @ shock_loadings(weights).T
    levels = (np.concatenate([shocks, -shocks]).argsort(axis=0).argsort(axis=0) + 0.5) / PATHS
    return np.column_stack([np.interp(own, LEVELS, row) for own, row in zip(levels.T, quantiles, strict=True)])


@dataclass(frozen=True)
class Curve:
    """What a futures curve says of each coming month."""

    name: str
    # [m]: today's futures prices; the same at the target's usual ratio to them; and the weight that this has earned.
    prices: np.ndarray
    implied: np.ndarray
    weights: np.ndarray
    # [n, m]: what it adds to the ensemble's forecast at each origin.
    moves: np.ndarray


def _curve(evaluation: Evaluation, months: Months, wanted: str | None) -> Curve | None:
    """Weigh the curve of the series named, or else of the first that has one today: the target, then each driver."""
    timeline = evaluation.timeline
    tenors = np.append(0, (months.dates - timeline.panel.origins[-1]) / DAY)
    if wanted and wanted not in timeline.contract_prices:
        raise InputError("outlook.no_curve", name=wanted)
    for name in [wanted] if wanted else timeline.contract_prices:
        prices = curve_prices(timeline, name, tenors)
        if np.isfinite(prices[-1, 0]):
            return _weighed(evaluation, months, name, prices)
    return None


def _weighed(evaluation: Evaluation, months: Months, name: str, prices: np.ndarray) -> Curve:
    """Learn, for each month's lead, how far prices have gone from the ensemble's forecast towards the curve.

    The curve counts only past the longest horizon. Up to there the models have already read the futures.
    """
    features = evaluation.dataset.features
    panel = evaluation.timeline.panel
    last = panel.quoted[:, :1]
    nearest = np.where(prices[:, :1] > 0, prices[:, :1], np.nan)
    usual_ratio = ewma(last / panel.factor[:, :1] / nearest, BASIS_YEARS * features.per_year) * panel.factor[:, :1]
    implied = usual_ratio * prices[:, 1:]
    own = ensemble_moves(evaluation)
    beyond = months.weights * (np.arange(len(months.dates)) >= own.shape[1])
    gaps = np.nan_to_num(implied - last - own[:, -1:]) @ beyond.T
    errors = actual_moves(evaluation, months.weights) - averaged(own, months.weights)
    units = np.outer(features.scale * features.factor, walk_deviations(months.weights))
    settled = np.arange(len(gaps)) >= SETTLING_ROWS
    weights = np.empty(gaps.shape)
    for index, lead in enumerate(last_steps(months.weights)):
        x = safe_divide(gaps[:, index], units[:, index])[:, None].clip(-CLIP, CLIP)
        y = (errors[:, index] / units[:, index]).clip(-CLIP, CLIP)
        xtx, xty = online_regression.moments(x, y, settled, lead, CURVE_YEARS * features.per_year)
        learned = online_regression.solve(xtx, xty, CURVE_PENALTY)[:, 0].clip(0, 1)
        weights[:, index] = online_regression.by_row(learned, len(x))
    means = months.weights / months.weights.sum(axis=1, keepdims=True)
    return Curve(name, means @ prices[-1, 1:], means @ implied[-1], weights[-1] * beyond.sum(axis=1), weights * gaps)
