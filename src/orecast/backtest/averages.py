"""Forecasts of a price's average over coming rows, each with a range and a verdict from its own lead.

An average is a row of weights on the steps ahead. The same weights are laid on every past origin, so past forecasts
and their errors have exactly today's lead: two days into a month, they too had the rest of a month to wait. Up to the
longest horizon the forecast is the ensemble's. After it, the price is expected to stay where the ensemble left it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from orecast.backtest.calibration import LEVELS
from orecast.backtest.ensemble import Evaluation
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma, safe_divide
from orecast.stats.significance import outcomes_needed, verdict

# These were tuned for pinball loss and coverage, at leads of 1 to 12 months: on the World Bank's prices, WTI and
# diesel before 2016, and on hot-rolled coil, scrap and rebar before 2020.
# Half-lives in years: of recent and usual volatility, of the recent one's share as the lead grows, and of errors.
RECENT_YEARS = 0.12
USUAL_YEARS = 8
RECENT_SHARE_YEARS = 1
RECENT_SHARE = 0.7
ERROR_YEARS = 3
# How many separate errors the size of errors at a shorter lead is worth.
SHORTER_LEAD_PRIOR = 6
# In units of the error that volatility alone would give.
LARGEST_ERROR = 8.0
# Student's t with five degrees of freedom and a mean size of 1.
SHAPE = stdtrit(5, LEVELS) / 0.949
# Not tuned: a roll-free level can fall by more than the whole price, where a logarithm has no value.
LARGEST_FALL = 0.95


@dataclass(frozen=True)
class Averages:
    """p averages of coming rows, as forecast at each of n origins. Moves are from the origin's price, as quoted."""

    evaluation: Evaluation
    # [p, s]: each step's share of each average. What a row leaves of 1 belongs to rows that are already known.
    weights: np.ndarray
    # [n, p]: the forecast move.
    moves: np.ndarray
    # The target is a difference of prices, so its moves do not grow with it, and it may turn negative.
    margin: bool

    @cached_property
    def leads(self) -> np.ndarray:
        """[p]: the steps until each average is known."""
        return last_steps(self.weights)

    @cached_property
    def actual(self) -> np.ndarray:
        """[n, p]: the move that came; NaN until it is known."""
        return actual_moves(self.evaluation, self.weights)

    def quantiles(self, levels: np.ndarray = LEVELS, rows: slice | np.ndarray = slice(-1, None)) -> np.ndarray:
        """Compute the [rows, p, levels] quantiles of the move, for rising levels that are among `LEVELS`."""
        wanted = np.isin(LEVELS, levels)
        origins = np.arange(len(self.moves))[rows]
        found = np.empty((len(origins), len(self.weights), wanted.sum()))
        for relative in np.unique(self._relative[origins]):
            own = self._relative[origins] == relative
            sizes = self._sizes(relative)[origins[own]]
            errors = self._spreads(relative)[origins[own], :, None] * SHAPE[wanted]
            found[own] = sizes[..., None] * (np.expm1(errors) if relative else errors)
        return self._with_single_steps(found + self.moves[origins, :, None], origins, wanted)

    def record(self) -> pd.DataFrame:
        """Score each average over the backtest: `verdict`, `count`, `needed`, `skill`, `p_value` and `coverage`."""
        scored = self.evaluation.schedule.scored
        rows = slice(scored.start, scored.stop)
        features = self.evaluation.dataset.features
        units = np.outer((features.scale * features.factor)[rows], walk_deviations(self.weights))
        ranges = self.quantiles(np.array([0.1, 0.9]), rows)
        found = []
        for index, lead in enumerate(self.leads):
            known = np.isfinite(self.actual[rows, index])
            forecast = self.moves[rows, index][known]
            actual = self.actual[rows, index][known]
            low, high = ranges[known, index].T
            word, p_value = verdict(forecast, actual, units[known, index], int(lead))
            error = np.sqrt(np.sum((actual - forecast) ** 2) / np.sum(actual**2)) if actual.any() else np.nan
            inside = np.isclose(actual, actual.clip(low, high))
            coverage = inside.mean() if len(actual) else np.nan
            found.append((word, len(actual), outcomes_needed(int(lead)), 1 - error, p_value, coverage))
        return pd.DataFrame(found, columns=["verdict", "count", "needed", "skill", "p_value", "coverage"])

    @cached_property
    def _relative(self) -> np.ndarray:
        """[n]: errors are measured in proportion to the price, which has always been positive and is no margin."""
        return (np.minimum.accumulate(self.evaluation.timeline.panel.quoted[:, 0]) > 0) & (not self.margin)

    def _sizes(self, relative: bool) -> np.ndarray:
        """Give the [n, p] unit of each error: the part of the forecast that is not yet known, or the quoted unit."""
        panel = self.evaluation.timeline.panel
        shares = self.weights.sum(axis=1)
        if not relative:
            return panel.factor[:, :1] * shares
        return np.maximum(panel.quoted[:, :1] * shares + self.moves, (1 - LARGEST_FALL) * panel.quoted[:, :1] * shares)

    def _spreads(self, relative: bool) -> np.ndarray:
        """Estimate the [n, p] mean size of each error, from volatility and from the errors seen at the same lead.

        Where those are few, their size against volatility is taken from the next shorter of the leads 1, 2, 4, 8, ...
        Each of these leans on the one before in the same way.
        """
        panel = self.evaluation.timeline.panel
        per_year = self.evaluation.dataset.features.per_year
        level = pd.Series(panel.level[:, 0])
        unit = panel.quoted[:, 0] / panel.factor[:, 0] if relative else np.ones(len(level))

        def measured(moves: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            shares = np.where(np.isnan(moves) | (sizes <= 0), np.nan, safe_divide(moves, sizes))
            return np.abs(np.log1p(shares.clip(-LARGEST_FALL)) if relative else shares)

        def no_change_errors(steps: int) -> np.ndarray:
            return measured((level.shift(-steps) - level).to_numpy(), unit)

        last_moves = np.append(np.nan, no_change_errors(1)[:-1])
        # Half-lives of under three rows would follow single moves.
        recent, usual = (ewma(last_moves, max(years * per_year, 3)) for years in (RECENT_YEARS, USUAL_YEARS))

        def volatility(lead: int) -> np.ndarray:
            share = RECENT_SHARE * 0.5 ** (lead / per_year / RECENT_SHARE_YEARS)
            return np.nan_to_num(share * recent + (1 - share) * usual)

        def learned(errors: np.ndarray, expected: np.ndarray, lead: int, prior: np.ndarray) -> np.ndarray:
            # The first months' volatility rests on too little to measure errors by.
            settled = np.isfinite(errors) & (expected > 0) & (np.arange(len(errors)) >= per_year / 4)
            ratios = safe_divide(errors, expected).clip(max=LARGEST_ERROR * prior) * settled
            sums = online_regression.observed_sum(np.c_[ratios, settled], lead, ERROR_YEARS * per_year) / lead
            total, count = online_regression.by_row(sums, len(errors)).T
            return (total + SHORTER_LEAD_PRIOR * prior) / (count + SHORTER_LEAD_PRIOR)

        ladder = [np.ones(len(level))]
        for steps in (2**power for power in range(int(self.leads.max()).bit_length())):
            ladder.append(learned(no_change_errors(steps), volatility(steps) * np.sqrt(steps), steps, ladder[-1]))
        errors = measured(self.actual - self.moves, self._sizes(relative))
        deviations = walk_deviations(self.weights) / self.weights.sum(axis=1)
        spreads = []
        for own, deviation, lead in zip(errors.T, deviations, self.leads.tolist(), strict=True):
            expected = volatility(lead) * deviation
            spreads.append(expected * learned(own, expected, lead, ladder[lead.bit_length()]))
        return np.column_stack(spreads)

    def _with_single_steps(self, quantiles: np.ndarray, origins: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Give an average that waits for one forecast step that step's own quantiles, so that the two agree."""
        ensemble = self.evaluation.ensemble
        held = origins >= ensemble.first
        rows = origins[held] - ensemble.first
        single = (np.count_nonzero(self.weights, axis=1) == 1) & (self.leads <= len(ensemble.horizons))
        for index in np.flatnonzero(single):
            moves = ensemble.quantiles[rows, self.leads[index] - 1][:, wanted] - ensemble.last[rows, None]
            quantiles[held, index] = self.weights[index].sum() * moves
        return quantiles


def last_steps(weights: np.ndarray) -> np.ndarray:
    """Find the last step that has any weight in each average."""
    return weights.shape[1] - np.argmax(weights[:, ::-1] > 0, axis=1)


def shock_loadings(weights: np.ndarray) -> np.ndarray:
    """Compute [p, s]: how much of a lasting shock at each step reaches each average."""
    return np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]


def walk_deviations(weights: np.ndarray) -> np.ndarray:
    """Compute each average's standard deviation under a random walk whose steps have a variance of 1."""
    return np.sqrt(np.sum(shock_loadings(weights) ** 2, axis=1))


def averaged(moves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Turn [..., steps] moves into the [..., p] moves of averages. The last step's move holds for all later ones."""
    steps = min(moves.shape[-1], weights.shape[1])
    folded = np.column_stack([weights[:, : steps - 1], weights[:, steps - 1 :].sum(axis=1)])
    return moves[..., :steps] @ folded.T


def ensemble_moves(evaluation: Evaluation) -> np.ndarray:
    """Give the ensemble's [n, steps] forecast moves in the quoted unit. They are 0 before the walk begins."""
    ensemble = evaluation.ensemble
    moves = evaluation.blend * evaluation.dataset.features.quoted_sigma(evaluation.dataset.steps)
    moves[ensemble.first :] = ensemble.forecast - ensemble.last[:, None]
    return moves


def actual_moves(evaluation: Evaluation, weights: np.ndarray) -> np.ndarray:
    """Compute the [n, p] move of each average from each origin, in the quoted unit; NaN until it is known."""
    panel = evaluation.timeline.panel
    level = panel.level[:, 0]
    steps = weights.shape[1]
    later = np.lib.stride_tricks.sliding_window_view(np.append(level[1:], np.zeros(steps)), steps)
    moves = (later - level[:, None]) @ weights.T * panel.factor[:, :1]
    return np.where(np.arange(len(level))[:, None] + last_steps(weights) < len(level), moves, np.nan)
