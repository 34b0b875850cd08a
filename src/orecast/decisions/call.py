"""The morning call for a quoted price: hold, raise or cut."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.evaluation.evaluate import Evaluation
from orecast.evaluation.ticks import to_step
from orecast.study.decisions import Call

# In the order of an outlook's chances.
CALLS = ("cut", "hold", "raise")


@dataclass(frozen=True)
class MorningCall:
    """The likeliest of the three for the next quote."""

    date: pd.Timestamp
    call: str
    # By call.
    chances: dict[str, float]
    # By call: the median move if it goes that way, in whole ticks.
    sizes: dict[str, float]
    last: float
    tick: float
    # Over the backtest, by `call`: its `count`, the share that `came_true`, the share that went the `opposite` way,
    # and that outcome's `base_rate` on all days.
    record: pd.DataFrame

    @property
    def size(self) -> float:
        return self.sizes[self.call]


def make_call(evaluation: Evaluation, keys: Call) -> MorningCall:
    outlook = evaluation.ensemble
    tick = keys.tick or float(evaluation.ensemble.tick[-1])
    moves = outlook.paths()[:, 0] - outlook.last[-1]
    return MorningCall(
        date=pd.Timestamp(outlook.dates[-1, 0]),
        call=CALLS[outlook.chances[-1, 0].argmax()],
        chances=dict(zip(CALLS, outlook.chances[-1, 0].tolist(), strict=True)),
        sizes={"cut": -_likely_size(-moves, tick), "hold": 0.0, "raise": _likely_size(moves, tick)},
        last=float(outlook.last[-1]),
        tick=tick,
        record=_record(evaluation),
    )


def _likely_size(moves: np.ndarray, tick: float) -> float:
    rises = moves[moves >= tick / 2]
    return max(to_step(float(np.median(rises)), tick), tick) if len(rises) else tick


def _record(evaluation: Evaluation) -> pd.DataFrame:
    outlook, rows = evaluation.ensemble, slice(len(evaluation.schedule.scored))
    moves = (outlook.actual[rows, 0] - outlook.last[rows]) / outlook.unit[rows, 0]
    known = np.isfinite(moves)
    called, came = outlook.chances[rows, 0].argmax(axis=1)[known] - 1, np.sign(moves[known].round(6))
    found = [
        (call, len(after), np.mean(after == way), np.mean(after == -way) if way else np.nan, np.mean(came == way))
        for way, call in enumerate(CALLS, -1)
        if len(after := came[called == way])
    ]
    return pd.DataFrame(found, columns=["call", "count", "came_true", "opposite", "base_rate"])
