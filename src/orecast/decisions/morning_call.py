"""The morning call for a quoted price: hold, raise or cut."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import CallConfig
from orecast.panel.ticks import round_to_tick

# In the order of an distribution's chances.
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
        """The likely move, if the call comes true."""
        return self.sizes[self.call]


def make_call(evaluation: Evaluation, keys: CallConfig) -> MorningCall:
    """Call the next quote's likeliest way, with the size of a raise and of a cut."""
    distribution = evaluation.ensemble
    tick = keys.tick or float(evaluation.ensemble.tick[-1])
    moves = distribution.paths()[:, 0] - distribution.last[-1]
    return MorningCall(
        date=pd.Timestamp(distribution.dates[-1, 0]),
        call=CALLS[distribution.chances[-1, 0].argmax()],
        chances=dict(zip(CALLS, distribution.chances[-1, 0].tolist(), strict=True)),
        sizes={"cut": -_likely_size(-moves, tick), "hold": 0.0, "raise": _likely_size(moves, tick)},
        last=float(distribution.last[-1]),
        tick=tick,
        record=_record(evaluation),
    )


def _likely_size(moves: np.ndarray, tick: float) -> float:
    """Find the median of the rises among these moves, in whole ticks."""
    rises = moves[moves >= tick / 2]
    return max(round_to_tick(float(np.median(rises)), tick), tick) if len(rises) else tick


def _record(evaluation: Evaluation) -> pd.DataFrame:
    """Count how often each call came true in the backtest."""
    distribution = evaluation.ensemble
    rows = slice(len(evaluation.schedule.scored))
    moves = (distribution.actual[rows, 0] - distribution.last[rows]) / distribution.sigma[rows, 0]
    known = np.isfinite(moves)
    called = distribution.chances[rows, 0].argmax(axis=1)[known] - 1
    came = np.sign(moves[known].round(6))
    found = [
        (call, len(after), np.mean(after == way), np.mean(after == -way) if way else np.nan, np.mean(came == way))
        for way, call in enumerate(CALLS, -1)
        if len(after := came[called == way])
    ]
    return pd.DataFrame(found, columns=["call", "count", "came_true", "opposite", "base_rate"])
