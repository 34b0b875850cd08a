"""The Granger screen: which drivers' past changes help to forecast the target's next move?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from orecast.features.inputs import Inputs

LAGS = 3
FALSE_DISCOVERY_RATE = 0.05
FEWEST_ROWS = 30
SAME_SERIES = 0.995

Reason = Literal["kept", "no-evidence", "duplicate", "constant", "too-short", "category", "stale", "not-begun"]


@dataclass(frozen=True)
class Screened:
    driver: int
    reason: Reason
    p_value: float = np.nan


@dataclass(frozen=True)
class Screen:
    # Every driver, the smallest p-value first.
    results: tuple[Screened, ...]

    @property
    def kept(self) -> tuple[int, ...]:
        return tuple(result.driver for result in self.results if result.reason == "kept")

    @property
    def tested(self) -> tuple[int, ...]:
        """The drivers that hold information of their own, kept or not."""
        return tuple(result.driver for result in self.results if result.reason in ("kept", "no-evidence"))


def lagged(values: np.ndarray, lags: int) -> np.ndarray:
    """[n, lags]: each value and those before it, NaN before the first."""
    return np.lib.stride_tricks.sliding_window_view(np.append(np.full(lags - 1, np.nan), values), lags)


def granger_p_value(following: np.ndarray, own: np.ndarray, other: np.ndarray) -> float:
    """The F-test that the columns of `other` add nothing to a regression of `following` on those of `own`."""
    table = np.column_stack([following, np.ones(len(following)), own, other])
    gram = table.T @ table
    (small, small_rank), (full, rank) = _residual(gram[: -other.shape[1], : -other.shape[1]]), _residual(gram)
    added, left = rank - small_rank, len(following) - rank
    if not added or small < 1e-9:
        return 1.0
    return float(fdtrc(added, left, max(small - full, 0) / added / max(full / left, 1e-100)))


def _residual(gram: np.ndarray) -> tuple[float, int]:
    """The squared error left when the first column is regressed on the others, and their rank."""
    coefficients, _, rank, _ = np.linalg.lstsq(gram[1:, 1:], gram[0, 1:], rcond=1e-12)
    return max(float(gram[0, 0] - gram[0, 1:] @ coefficients), 0.0), int(rank)


def granger_screen(inputs: Inputs, following: np.ndarray, usable: tuple[int, ...]) -> Screen:
    """Test each driver's scaled changes, and keep those that pass Benjamini and Hochberg's rule."""
    results = [_test(inputs, following.clip(-4, 4), driver, usable) for driver in range(1, len(inputs.columns))]
    tested = _mark_duplicates(inputs, sorted((r for r in results if r.reason == "no-evidence"), key=_p_value))
    distinct = [result.p_value for result in tested if result.reason == "no-evidence"]
    bar = max((p for i, p in enumerate(distinct, 1) if p <= FALSE_DISCOVERY_RATE * i / len(distinct)), default=-1.0)
    judged = [
        Screened(r.driver, "kept", r.p_value) if r.reason == "no-evidence" and r.p_value <= bar else r for r in tested
    ]
    return Screen((*judged, *(result for result in results if result.reason != "no-evidence")))


def _p_value(result: Screened) -> float:
    return result.p_value


def _test(inputs: Inputs, following: np.ndarray, driver: int, usable: tuple[int, ...]) -> Screened:
    known = np.isfinite(inputs.level[:, driver])
    if driver not in usable:
        return Screened(driver, "stale" if known.any() else "not-begun")
    if inputs.columns[driver].categorical:
        return Screened(driver, "category")
    own, other = lagged(inputs.changes[:, 0], LAGS), lagged(inputs.changes[:, driver], LAGS)
    rows = known & np.isfinite(following) & np.isfinite(own[:, 0])
    if rows.sum() < FEWEST_ROWS:
        return Screened(driver, "too-short")
    if not other[rows].any():
        return Screened(driver, "constant")
    return Screened(driver, "no-evidence", granger_p_value(following[rows], own[rows], other[rows]))


def _mark_duplicates(inputs: Inputs, tested: list[Screened]) -> list[Screened]:
    """A driver whose changes are those of the target, or of a stronger driver, tells nothing new."""
    changes = inputs.changes[:, [0, *(result.driver for result in tested)]]
    directions = changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-12)
    repeats = (np.triu(np.abs(directions.T @ directions), 1) > SAME_SERIES).any(axis=0)[1:]
    return [
        Screened(r.driver, "duplicate", r.p_value) if again else r for r, again in zip(tested, repeats, strict=True)
    ]
