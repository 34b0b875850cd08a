"""Which of a file's columns a drafted study should not use as drivers, and why."""

import re

import numpy as np
import pandas as pd

from orecast.reading import words
from orecast.reading.listing import Listed
from orecast.study.names import folded

_FEWEST = 12
# Copies are sought among the first rows only, so that new rows do not change the choice.
_ROWS, _LEADS, _COPY = 250, 30, 0.995

_COUNTER = re.compile(r"index|no|n|row|序号|编号|dte|weekday|dayofweek|星期|lat(itude)?|lon(gitude)?|[经纬]度")
_LATER = re.compile(
    r"\b(target|label|next|future|fwd|ahead|tomorrow)\b|\blead ?\d|\bt ?\+ ?\d|未来|次日|明日|下[期周月]|目标|标签"
)


def objection(column: Listed, target: Listed) -> str | None:
    """The key of the message that says why the column is left out, or None if it makes a sensible driver."""
    name = column.offer.column.name
    if any(words.says(word, name) for word in (words.DATE, words.DAY_OF_YEAR, _COUNTER)):
        return "reading.draft_counter"
    if np.count_nonzero((column.days >= target.days[0]) & (column.days <= target.days[-1])) < _FEWEST:
        return "reading.draft_short"
    steps = np.diff(column.values)
    if not steps.any() or (steps == 1).all() or (steps == -1).all():
        return "reading.draft_counter"
    if _LATER.search(" ".join(map(folded, re.split(r"[_\s]|(?<=[a-z])(?=[A-Z])", name)))) or _copies_later_rows(
        column, target
    ):
        return "reading.draft_future"
    return "reading.draft_ends_early" if _ends_early(column, target) else None


def _copies_later_rows(column: Listed, target: Listed) -> bool:
    """Whether the column is the target's later value, or its change from now to then."""
    _, own, theirs = np.intersect1d(column.days, target.days[:_ROWS], return_indices=True)
    if len(own) < _LEADS + _FEWEST:
        return False
    values, prices = pd.Series(column.values[own]), pd.Series(target.values[theirs])
    later = pd.concat([prices.shift(-lead) for lead in range(1, _LEADS + 1)], axis=1, ignore_index=True)
    moves = later.sub(prices, axis=0)
    pairs = [(later.diff(), values.diff()), (moves, values), (moves.div(prices, axis=0), values), (moves > 0, values)]
    return any((_correlations(copies.to_numpy(float), series.to_numpy()) > _COPY).any() for copies, series in pairs)


def _correlations(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    # The first row has no change, and the last ones no later value.
    both = np.column_stack([values, columns])[1:-_LEADS]
    with np.errstate(all="ignore"):
        return np.abs(np.corrcoef(both, rowvar=False)[0, 1:])


def _ends_early(column: Listed, target: Listed) -> bool:
    """A column computed from later rows, or published after them, is blank in its table's last rows and only there."""
    if column.offer.table is not target.offer.table:
        return False
    filled = np.flatnonzero(np.isin(target.days, column.days))
    return len(filled) > 1 and len(target.days) - filled[-1] > np.diff(filled).max()
