"""Warnings about the market's state, the data and the models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr

from orecast.daily.signs import Sign
from orecast.evaluation.significance import mean_above_zero
from orecast.evaluation.ticks import decimals
from orecast.messages import Message, figure
from orecast.pipeline.result import Result
from orecast.timeline.outliers import sudden_moves

# The latest moves, against the moves before them: the ratios that raise a warning, and that keep it.
RECENT_MOVES, EARLIER_MOVES, JUMPED, STILL_WILD = 5, 120, 2.0, 1.3
# The latest outcomes by which the ensemble is judged. It is judged every day, so it takes a small p-value.
RECENT_OUTCOMES, STOPPED, STILL_DOUBTFUL = 60, 0.002, 0.1
# A suspect value matters to today's forecast for about this many origins.
SUSPECT_FOR = 5


def health_signs(result: Result, ledger: pd.DataFrame) -> list[Sign]:
    return [
        *_volatility(result),
        *_outside(ledger, decimals(result.tick)),
        *_data(result),
        *_sudden(result),
        *_failed(result),
        *_stopped(result),
    ]


def _volatility(result: Result) -> Iterator[Sign]:
    moves = np.diff(result.timeline.panel.level[:, 0])
    # A sticky price that moves at all would otherwise look wild.
    earlier = moves[:-RECENT_MOVES][moves[:-RECENT_MOVES] != 0][-EARLIER_MOVES:]
    ratio = np.sqrt(np.mean(moves[-RECENT_MOVES:] ** 2) / np.mean(earlier**2)) if len(earlier) >= 20 else 0
    if ratio >= STILL_WILD:
        yield Sign("volatility", "", Message("daily.volatility", count=RECENT_MOVES, ratio=ratio), ratio >= JUMPED)


def _outside(ledger: pd.DataFrame, places: int) -> Iterator[Sign]:
    scored = ledger[~ledger.corrected].dropna(subset="actual")
    latest = scored.date.max()
    for row in scored.groupby("horizon").tail(1).itertuples():
        low, high = round(row.q05, places), round(row.q95, places)
        if row.date >= latest and not row.q05 <= row.actual <= row.q95:
            message = Message("daily.outside", date=row.date, actual=row.actual, low=low, high=high, origin=row.origin)
            yield Sign("outside", str(row.horizon), message)


def _data(result: Result) -> Iterator[Sign]:
    panel = result.timeline.panel
    for finding in result.timeline.findings:
        since = panel.dated[-min(SUSPECT_FOR, len(panel.origins)), panel.names.index(finding.series)]
        if finding.kind == "stale":
            yield Sign("stale", finding.series, finding.message)
        elif finding.kind == "held" or (
            finding.kind in ("latest", "slip", "spike", "zero") and finding.date and np.datetime64(finding.date) > since
        ):
            yield Sign("suspect", f"{finding.series} {finding.date}", finding.message)


def _sudden(result: Result) -> Iterator[Sign]:
    """Point out a newest price that could be a real crash, and so is used, or two digits swapped."""
    panel = result.timeline.panel
    for index, column in enumerate(panel.columns):
        quoted = panel.restated[:, index]
        moves = pd.Series(panel.level[:, index] * panel.factor[-1, index]).diff()
        if column.frequency == panel.step and not column.categorical and sudden_moves(quoted, moves)[-1]:
            day = panel.dated[-1, index].item()
            message = Message("daily.leap", name=column.name, date=day, old=figure(quoted[-2]), new=figure(quoted[-1]))
            yield Sign("suspect", f"{column.name} {day}", message)


def _failed(result: Result) -> Iterator[Sign]:
    for name, folds in result.evaluation.folds.items():
        if folds[-1].failure:
            yield Sign("model", name, Message("daily.member_failed", name=name, why=folds[-1].failure))


def _stopped(result: Result) -> Iterator[Sign]:
    """At the shortest horizon, which has the most separate outcomes."""
    horizon = min(result.timeline.horizons)
    rows = result.evaluation.ensemble.table("ensemble", [horizon]).dropna(subset="actual")
    if len(rows) < RECENT_OUTCOMES:
        return
    gain = (((rows.actual - rows["last"]) ** 2 - (rows.actual - rows.forecast) ** 2) / rows.unit**2).to_numpy()
    earlier, recent = gain[:-RECENT_OUTCOMES], gain[-RECENT_OUTCOMES:]
    usual = max(earlier.mean(), 0) if len(earlier) >= RECENT_OUTCOMES else 0
    if recent.mean() < 0 and (p_value := mean_above_zero(usual - recent, horizon)) < STILL_DOUBTFUL:
        message = Message("daily.lost_skill", count=RECENT_OUTCOMES)
        yield Sign("model", "skill", message, p_value < STOPPED)
    inside = rows.actual.between(rows.q10, rows.q90).to_numpy()[-RECENT_OUTCOMES:]
    if (p_value := bdtr(inside.sum() // horizon + (horizon > 1), RECENT_OUTCOMES // horizon, 0.8)) < STILL_DOUBTFUL:
        message = Message("daily.lost_coverage", count=RECENT_OUTCOMES, share=inside.mean())
        yield Sign("model", "ranges", message, p_value < STOPPED)
