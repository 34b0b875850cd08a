"""The as-of panel: one row for each origin, holding what was known at its cutoff."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from orecast.io.frequencies import Frequency
from orecast.io.series import Finding
from orecast.messages import Message


@dataclass(frozen=True)
class Column:
    """What the panel knows of one series, besides its values."""

    name: str
    frequency: Frequency
    unit: str | None = None
    market: str | None = None
    # Its rolls are marked, by codes, dates or open interest.
    rolled: bool = False
    # Its values number its categories, in order of first release.
    categorical: bool = False
    known_ahead: bool = False


def known_ahead_series(columns: tuple[Column, ...]) -> list[int]:
    """List the positions of the columns that are known ahead."""
    return [index for index, column in enumerate(columns) if column.known_ahead]


@dataclass(frozen=True)
class Panel:
    """n origins by k series, the target first. A value is NaN before its first release and while it is stale."""

    columns: tuple[Column, ...]
    # The distance between origins: the target's frequency, or the period of its average.
    step: Frequency
    # [n] datetime64[D]: the date of the last target value known.
    origins: np.ndarray
    # [n] datetime64: the instant at which each row was known. It orders the rows of different targets.
    cutoffs: np.ndarray
    # [n, k]: the latest value, as the market quoted it.
    quoted: np.ndarray
    # [n, k]: `quoted` less every roll gap and declared break so far, so that its differences are real moves.
    level: np.ndarray
    # [n, daily series, d]: `level` one to d of the series' own rows before its latest. d is the step's `depth`.
    recent: np.ndarray
    # [n, k] datetime64[D]: the date of the latest row released, stale or not; NaT before the first.
    dated: np.ndarray
    # [n, k]: the series has begun, and its next row is long overdue.
    stale: np.ndarray
    # [n]: what is forecast, on the scale of the target's `level`: that level, or the period's mean of it. NaN for a
    # period that is still open. The actual h steps after row t is quoted[t, 0] + outcome[t + h] - level[t, 0].
    outcome: np.ndarray
    # [n, k]: what turns a move of `level`, which stays in the series' first unit, into the unit quoted at that origin.
    factor: np.ndarray
    # [n, k, 4]: of a futures bar that is new at this origin, the close less the settlement, less the open and less the
    # middle of the range, and the next open less the close. They are shares of the close, and NaN where not known.
    bar: np.ndarray
    # [n, a, PAST_STEPS + steps]: each of the a series known ahead, as it was known at the origin, over the last few
    # steps up to it and then over each step forecast. NaN where it had no row.
    known_ahead: np.ndarray

    @property
    def known_ahead_series(self) -> list[int]:
        """List the positions of the series known ahead."""
        return known_ahead_series(self.columns)

    @property
    def restated(self) -> np.ndarray:
        """[n, k]: `quoted`, all in the unit of the latest origin."""
        return self.quoted * (self.factor[-1] / self.factor)

    @property
    def names(self) -> tuple[str, ...]:
        """The series' names, the target first."""
        return tuple(column.name for column in self.columns)


@dataclass(frozen=True)
class OpenPeriod:
    """The period that the latest origin lies inside, when the target is an average."""

    end: date
    # Of the days so far, in the latest quoted price's terms.
    mean: float
    days_known: int
    days_left: int


@dataclass(frozen=True)
class Timeline:
    """The panel, and what users are told about how it was made."""

    panel: Panel
    horizons: tuple[int, ...]
    # One row for each step after the latest origin, up to the longest horizon: `date`, and `provisional` where that is
    # past the known calendar.
    ahead: pd.DataFrame
    open_period: OpenPeriod | None
    calendar: str
    # [n]: the code of the target's contract at each origin, or None if it has no codes.
    contracts: np.ndarray | None
    # One row for each roll of any series: `series`, `date`, `from`, `to`, `gap`.
    rolls: pd.DataFrame
    # By series, for those with several contracts on each day: `Prepared.contract_prices`. Read with `curve_prices`.
    contract_prices: dict[str, pd.DataFrame]
    # One row for each series: `series`, `file`, `column`, `frequency`, `released`, `timezone`, `lag_days`, `dates`.
    timings: pd.DataFrame
    # A sentence for each timing that the study left unstated.
    assumptions: tuple[Message, ...]
    findings: tuple[Finding, ...]
