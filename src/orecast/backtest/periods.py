"""Calendar months, quarters and years, read from the forecasts of a target's own rows.

A study that forecasts such averages runs the same models on the same rows as one that does not, and an outlook reads
the same forecasts. So all three give one figure for a month. A quarter or a year is the mean of its months.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.backtest.averages import Averages, averaged, ensemble_moves
from orecast.backtest.calibration import LEVELS, ScaledForecasts
from orecast.backtest.distribution import PredictiveDistribution, predictive_distributions, target_ticks
from orecast.backtest.ensemble import Evaluation
from orecast.backtest.joint import reconcile
from orecast.backtest.walk import Dataset, stack_folds
from orecast.features.signals import Features
from orecast.io.frequencies import SPECS
from orecast.messages import Message
from orecast.panel.calendars import Calendar, next_dates
from orecast.panel.panel import Timeline
from orecast.panel.periods import month_number
from orecast.panel.ticks import decimals


@dataclass(frozen=True)
class Months:
    """The m months that still have rows to come after an origin, over the s steps up to the end of the last."""

    # [m], counted from January 1970.
    numbers: np.ndarray
    # [s]
    dates: np.ndarray
    # [m, s]: each step's share of each month's average.
    weights: np.ndarray
    # By number, for past months too: the average if the price never changes again, in the origin's contract and unit.
    unchanged: pd.Series

    @classmethod
    def of(cls, timeline: Timeline, stop: int, row: int = -1) -> "Months":
        """Lay out the months from the origin at `row` up to, and without, month number `stop`."""
        panel = timeline.panel
        count = row % len(panel.origins) + 1
        known = month_number(panel.origins[:count])
        # No month has more than 31 rows, or than one and a half times its share of a year's and two more.
        most = min(31, 2 + SPECS[panel.step].per_year // 8) * int(stop - known[-1])
        dates = next_dates(panel.origins[:count], panel.step, Calendar(timeline.calendar), most)
        dates = dates[month_number(dates) < stop]
        coming = month_number(dates)
        moves = (panel.level[:count, 0] - panel.level[row, 0]) * panel.factor[row, 0]
        every, place, sizes = np.unique(np.append(known, coming), return_inverse=True, return_counts=True)
        unchanged = panel.quoted[row, 0] + np.bincount(place[:count], moves, len(every)) / sizes
        numbers = np.unique(coming)
        weights = (coming == numbers[:, None]) / sizes[-len(numbers) :, None]
        return cls(numbers, dates, weights, pd.Series(unchanged, every))

    def shares(self, firsts: np.ndarray, lengths: np.ndarray | int) -> np.ndarray:
        """Compute [periods, m]: each coming month's share of each period. A month with no row at all has none."""
        every = self.unchanged.index.to_numpy()
        inside = (every >= firsts[:, None]) & (every < (firsts + lengths)[:, None])
        return (inside / inside.sum(axis=1, keepdims=True))[:, -len(self.numbers) :]


def period_means(prices: pd.Series, firsts: np.ndarray, lengths: np.ndarray | int) -> np.ndarray:
    """Average prices, which are by month number, over each period; NaN for one that has none."""
    lasts = firsts + lengths - 1
    return np.array([prices.loc[first:last].mean() for first, last in zip(firsts, lasts, strict=True)])


@dataclass(frozen=True, kw_only=True)
class AveragedEvaluation(Evaluation):
    """An evaluation with one origin for each period, whose forecasts are averages of those for the target's rows."""

    each_row: Evaluation
    # [n]: each origin's row in `each_row`.
    rows: np.ndarray
    # [n, periods ahead, steps]: the share in each period of each step that the models forecast.
    shares: np.ndarray
    # By model: the latest forecast of the period under way, if there is one.
    under_way: dict[str, PredictiveDistribution]
    # By horizon: the scores of past forecasts that were made as far ahead as the latest.
    same_lead: pd.DataFrame

    @property
    def modelled(self) -> Evaluation:
        """The evaluation whose rows the models read."""
        return self.each_row

    @property
    def failures(self) -> tuple[Message, ...]:
        """A sentence for each member that failed at some origins."""
        return self.each_row.failures

    def respond(self, features: Features, row: int = -1) -> np.ndarray:
        """Forecast each period's change from the last row of the models' `features`, as from their `row`."""
        weights = _period_weights(self.each_row.timeline, self.timeline, row)[1:]
        return averaged(self.each_row.respond(features, row), weights)

    def drivers(self, row: int = -1) -> list[int]:
        """List the drivers that the ensemble reads at the models' `row`."""
        return self.each_row.drivers(row)

    def from_modelled(self, moves: np.ndarray) -> np.ndarray:
        """Turn the models' [rows, steps] moves into [origins, periods ahead]."""
        return np.einsum("nps,ns->np", self.shares, moves[self.rows])

    def at_same_lead(self, verdicts: pd.DataFrame) -> pd.DataFrame:
        """Replace the scores of forecasts from the periods' ends with those of forecasts made at today's lead."""
        scores = self.same_lead.loc[verdicts["horizon"]].set_axis(verdicts.index)
        return verdicts.assign(**scores)

    def _this_period(self, models: Collection[str]) -> pd.DataFrame:
        """Build these models' long table of the period under way."""
        tables = [self.under_way[name].table(name, [0]) for name in models if name in self.under_way]
        return pd.concat(tables) if tables else super()._this_period(models)


def average_periods(each_row: Evaluation, timeline: Timeline, dataset: Dataset, margin: bool) -> AveragedEvaluation:
    """Read the forecasts of a study's months, quarters or years from those of its target's own rows.

    Args:
        each_row: The evaluation of the study without its `average`.
        timeline: That of the study with it.
        dataset: The features and outcomes of that timeline.
        margin: The target is a difference of prices.
    """
    rows = each_row.timeline.panel.origins.searchsorted(timeline.panel.origins)
    steps = each_row.dataset.steps
    shares = np.zeros((len(rows), dataset.steps, steps))
    moves = _model_moves(each_row)
    for origin in np.flatnonzero(ensemble_moves(each_row)[rows].any(axis=1) | (rows >= each_row.schedule.begin)):
        shares[origin] = averaged(np.eye(steps), _period_weights(each_row.timeline, timeline, rows[origin])[1:]).T
    scored = range(*rows.searchsorted([each_row.schedule.scored.start, each_row.schedule.scored.stop]))
    first = min(scored.start, len(rows) - 1)

    today = _period_weights(each_row.timeline, timeline, -1)
    is_open = bool(timeline.open_period and today[0].any())
    today = today if is_open else today[1:]
    from_ends = _whole_periods(each_row.timeline, timeline, rows)
    sigma = dataset.features.quoted_sigma(dataset.steps)
    # An average need not be a whole number of the market's ticks, so it keeps only their decimals.
    ticks = 10.0 ** -np.array([decimals(tick) for tick in target_ticks(each_row.timeline.panel)[rows]])
    blends = {name: np.einsum("nps,ns->np", shares, own[rows]) for name, own in moves.items()}
    distributions = {}
    under_way = {}
    latest = {}
    for name, own in moves.items():
        past = Averages(each_row, from_ends, averaged(np.nan_to_num(own), from_ends), margin)
        latest[name] = Averages(each_row, today, averaged(np.nan_to_num(own), today), margin)
        errors = past.quantiles(rows=rows[first:]) - past.moves[rows[first:], :, None]
        newest = latest[name].quantiles()[0] - latest[name].moves[-1, :, None]
        errors[-1] = newest[-dataset.steps :]
        ahead = range(1, dataset.steps + 1)
        scaled = ScaledForecasts(blends[name] / sigma, dataset, timeline.panel.cutoffs, first)
        (found,) = predictive_distributions([timeline], [scaled], ahead, [ticks])
        distributions[name] = _with_errors(found, found.forecast, errors)
        if is_open:
            forecast = _unchanged(each_row.timeline, timeline) + averaged(own[-1], today[:1])
            under_way[name] = _period_under_way(found, timeline, forecast, newest[0])
    return AveragedEvaluation(
        timeline=timeline,
        dataset=dataset,
        schedule=replace(each_row.schedule, scored=scored),
        folds=each_row.folds,
        weights={name: np.einsum("nps,ns->np", shares, own[rows]) for name, own in each_row.weights.items()},
        blend=blends["ensemble"] / sigma,
        distributions=distributions,
        joint=reconcile([timeline], [distributions["ensemble"]])[1],
        each_row=each_row,
        rows=rows,
        shares=shares,
        under_way=under_way,
        same_lead=latest["ensemble"].record().set_axis(range(1 - is_open, dataset.steps + 1)),
    )


def _model_moves(each_row: Evaluation) -> dict[str, np.ndarray]:
    """Give each model's [rows, steps] forecast moves in the quoted unit, NaN where a member failed."""
    sigma = each_row.dataset.features.quoted_sigma(each_row.dataset.steps)
    members = {name: stack_folds(folds) * sigma for name, folds in each_row.folds.items()}
    return {"ensemble": ensemble_moves(each_row), "no-change": np.zeros_like(sigma), **members}


def _periods(each_row: Timeline, timeline: Timeline, row: int) -> tuple[Months, np.ndarray, int]:
    """Lay out the months after a row, with the first month of its period and of each one ahead, and their length."""
    length = SPECS[timeline.panel.step].months
    firsts = (month_number(each_row.panel.origins[row]) // length + np.arange(max(timeline.horizons) + 1)) * length
    return Months.of(each_row, firsts[-1] + length, row), firsts, length


def _period_weights(each_row: Timeline, timeline: Timeline, row: int) -> np.ndarray:
    """Compute [1 + periods ahead, s]: each coming step's share of the row's own period, and of each one after."""
    months, firsts, length = _periods(each_row, timeline, row)
    return months.shares(firsts, length) @ months.weights


def _unchanged(each_row: Timeline, timeline: Timeline) -> np.ndarray:
    """Compute the [1] average of the period under way, if the price never changes again."""
    months, firsts, length = _periods(each_row, timeline, -1)
    return period_means(months.unchanged, firsts[:1], length)


def _whole_periods(each_row: Timeline, timeline: Timeline, ends: np.ndarray) -> np.ndarray:
    """Compute the [periods ahead, s] weights from the end of a period, if each has the usual count of rows."""
    nominal = SPECS[each_row.panel.step].per_year / SPECS[timeline.panel.step].per_year
    usual = round(np.median(np.append(np.diff(ends[:-1]), nominal)))
    return np.eye(max(timeline.horizons)).repeat(usual, axis=1) / usual


def _with_errors(found: PredictiveDistribution, forecast: np.ndarray, errors: np.ndarray) -> PredictiveDistribution:
    """Give a distribution these forecasts, these quantiles of their errors, and the chances that follow."""
    quantiles = forecast[..., None] + errors
    fall = np.array([[np.interp(0, own, LEVELS) for own in row] for row in quantiles - found.last[:, None, None]])
    chances = np.stack([fall, np.zeros_like(fall), 1 - fall], axis=-1)
    return replace(found, forecast=forecast, quantiles=quantiles, chances=chances)


def _period_under_way(
    ahead: PredictiveDistribution, timeline: Timeline, forecast: np.ndarray, errors: np.ndarray
) -> PredictiveDistribution:
    """Make the distribution of horizon 0, at the latest origin only."""
    assert timeline.open_period
    latest = replace(
        ahead,
        first=len(timeline.panel.origins) - 1,
        horizons=(0,),
        origins=ahead.origins[-1:],
        last=ahead.last[-1:],
        tick=ahead.tick[-1:],
        dates=np.array([[timeline.open_period.end]], "datetime64[D]"),
        sigma=ahead.sigma[-1:, :1],
        actual=ahead.actual[-1:, :1],
    )
    return _with_errors(latest, forecast[None], errors[None, None])
