"""The Granger screen: which drivers' past changes help to forecast the target's next move?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from orecast.features.signals import Features

LAGS = 3
FALSE_DISCOVERY_RATE = 0.05
FEWEST_ROWS = 30
SAME_SERIES = 0.995

Reason = Literal["kept", "no-evidence", "duplicate", "constant", "too-short", "category", "stale", "not-begun"]


@dataclass(frozen=True)
class Screened:
    """One driver's result in the screen."""

    driver: int
    reason: Reason
    p_value: float = np.nan


@dataclass(frozen=True)
class Screen:
    """The results of the Granger screen."""

    # Every driver, the smallest p-value first.
    results: tuple[Screened, ...]

    @property
    def kept(self) -> tuple[int, ...]:
        """The drivers that passed, the strongest first."""
        return tuple(result.driver for result in self.results if result.reason == "kept")

    @property
    def tested(self) -> tuple[int, ...]:
        """The drivers that hold information of their own, kept or not."""
        return tuple(result.driver for result in self.results if result.reason in ("kept", "no-evidence"))


def lagged(values: np.ndarray, lags: int) -> np.ndarray:
    """Stack each value with those before it as [n, lags], with NaN before the first."""
    return np.lib.stride_tricks.sliding_window_view(np.append(np.full(lags - 1, np.nan), values), lags)


def granger_p_value(following: np.ndarray, own: np.ndarray, other: np.ndarray) -> float:
    """Run the F-test that the columns of `other` add nothing to a regression of `following` on those of `own`."""
    table = np.column_stack([following, np.ones(len(following)), own, other])
    xtx = table.T @ table
    (small, small_rank) = _residual(xtx[: -other.shape[1], : -other.shape[1]])
    (full, rank) = _residual(xtx)
    added = rank - small_rank
    left = len(following) - rank
    if not added or small < 1e-9:
        return 1.0
    return float(fdtrc(added, left, max(small - full, 0) / added / max(full / left, 1e-100)))


def _residual(xtx: np.ndarray) -> tuple[float, int]:
    """Regress the first column on the others, from their cross-products. Return the squared error and the rank."""
    coefficients, _, rank, _ = np.linalg.lstsq(xtx[1:, 1:], xtx[0, 1:], rcond=1e-12)
    return max(float(xtx[0, 0] - xtx[0, 1:] @ coefficients), 0.0), int(rank)


def granger_screen(features: Features, following: np.ndarray, usable: tuple[int, ...]) -> Screen:
    """Test each driver's scaled changes, and keep those that pass Benjamini and Hochberg's rule."""
    results = [_test(features, following.clip(-4, 4), driver, usable) for driver in range(1, len(features.columns))]
    tested = _mark_duplicates(features, sorted((r for r in results if r.reason == "no-evidence"), key=_p_value))
    distinct = [result.p_value for result in tested if result.reason == "no-evidence"]
    bar = max((p for i, p in enumerate(distinct, 1) if p <= FALSE_DISCOVERY_RATE * i / len(distinct)), default=-1.0)
    judged = [
        Screened(r.driver, "kept", r.p_value) if r.reason == "no-evidence" and r.p_value <= bar else r for r in tested
    ]
    return Screen((*judged, *(result for result in results if result.reason != "no-evidence")))


def _p_value(result: Screened) -> float:
    """Give a result's p-value, to sort by."""
    return result.p_value


def _test(features: Features, following: np.ndarray, driver: int, usable: tuple[int, ...]) -> Screened:
    """Test one driver, or say why it cannot be tested."""
    known = np.isfinite(features.level[:, driver])
    if driver not in usable:
        return Screened(driver, "stale" if known.any() else "not-begun")
    if features.columns[driver].categorical:
        return Screened(driver, "category")
    own = lagged(features.changes[:, 0], LAGS)
    other = lagged(features.changes[:, driver], LAGS)
    rows = known & np.isfinite(following) & np.isfinite(own[:, 0])
    if rows.sum() < FEWEST_ROWS:
        return Screened(driver, "too-short")
    if not other[rows].any():
        return Screened(driver, "constant")
    return Screened(driver, "no-evidence", granger_p_value(following[rows], own[rows], other[rows]))


def _mark_duplicates(features: Features, tested: list[Screened]) -> list[Screened]:
    """Mark the drivers whose changes are those of the target, or of a stronger driver."""
    changes = features.changes[:, [0, *(result.driver for result in tested)]]
    directions = changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-12)
    repeats = (np.triu(np.abs(directions.T @ directions), 1) > SAME_SERIES).any(axis=0)[1:]
    return [
        Screened(r.driver, "duplicate", r.p_value) if again else r for r, again in zip(tested, repeats, strict=True)
    ]
