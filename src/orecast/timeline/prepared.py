"""A series ready for the panel, with all that was noticed on the way."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from orecast.timeline.panel import Column
from orecast.timeline.track import Track


@dataclass(frozen=True)
class Prepared:
    column: Column
    track: Track
    # The dates on which the market was open, which include those of rows left out.
    open_days: np.ndarray = field(default_factory=lambda: np.zeros(0, "datetime64[D]"))
    # Rows left out: `fault` (the kind of its finding), `date`, `at`, `row`, `value`; and for a value that was
    # left out only until the next one bore it out, the instant when it was `confirmed`.
    left_out: pd.DataFrame | None = None
    # `date`, `at`, `from`, `to`, `gap`.
    rolls: pd.DataFrame | None = None
    # Its contracts were chosen from several on each day.
    chosen: bool = False
    # The dates of the breaks that the study declares.
    breaks: np.ndarray = field(default_factory=lambda: np.zeros(0, "datetime64[D]"))
