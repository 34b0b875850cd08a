"""The Granger screen: which drivers' past changes help to forecast the target's next move?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from orecast.features.signals import Features
from orecast.stats.online_regression import safe_divide, zero_unless_finite

LAGS = 3
FALSE_DISCOVERY_RATE = 0.05
FEWEST_ROWS = 30
SAME_SERIES = 0.995
# A regressor of about unit size adds nothing if the others leave less of its sum of squares than this.
COLLINEAR = 1e-8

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


def granger_p_values(following: np.ndarray, own: np.ndarray, others: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Run the F-test, for each other series, that its last `LAGS` values add nothing to a regression on the own ones.

    Args:
        following: [n], what is regressed.
        own: [n], the series whose lags are always in the regression.
        others: [n, k], the series tested.
        rows: [n, k], the rows that each test uses. None is among the first `LAGS` - 1.
    """
    common = zero_unless_finite(np.column_stack([np.ones(len(own)), lagged(own, LAGS), following]))
    used = np.ascontiguousarray(rows.T, float)
    padded = np.concatenate([np.zeros((LAGS - 1, len(used))), others]).T
    tested = np.stack([padded[:, lag : lag + len(own)] * used for lag in range(LAGS)], axis=1)
    width = common.shape[1]
    squares = (used @ (common[:, :, None] * common[:, None]).reshape(len(own), width**2)).reshape(-1, width, width)
    cross = tested @ common
    xtx = np.block([[squares, cross.mT], [cross, np.vecdot(tested[:, :, None], tested[:, None])]])
    outcome = width - 1
    own_rank = _sweep(xtx, range(outcome))
    small = xtx[:, outcome, outcome].clip(0)
    added = _sweep(xtx, range(width, width + LAGS))
    full = xtx[:, outcome, outcome].clip(0)
    left = (used.sum(axis=1) - own_rank - added).clip(1)
    statistic = (small - full).clip(0) / added.clip(1) / (full / left).clip(1e-100)
    return np.where((added == 0) | (small < 1e-9), 1.0, fdtrc(added.clip(1), left, statistic))


def _sweep(xtx: np.ndarray, columns: range) -> np.ndarray:
    """Regress these columns out of each of [k, p, p] cross-products, in place, and count the independent ones."""
    rank = np.zeros(len(xtx), int)
    for column in columns:
        pivot = xtx[:, column, column]
        independent = pivot > COLLINEAR
        shares = xtx[:, column] * safe_divide(independent, pivot)[:, None]
        xtx -= xtx[:, :, column, None] * shares[:, None]
        rank += independent
    return rank


def granger_screen(features: Features, following: np.ndarray, usable: tuple[int, ...]) -> Screen:
    """Test each driver's scaled changes, and keep those that pass Benjamini and Hochberg's rule."""
    results = _test_each(features, following.clip(-4, 4), usable)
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


def _test_each(features: Features, following: np.ndarray, usable: tuple[int, ...]) -> list[Screened]:
    """Test each driver, or say why it cannot be tested."""
    known = np.isfinite(features.level)
    rows = known & (np.isfinite(following) & (np.arange(len(features)) >= LAGS - 1))[:, None]
    moved = features.changes != 0
    moves_in_rows = [(moved[: len(moved) - lag] & rows[lag:]).any(axis=0) for lag in range(min(LAGS, len(moved)))]
    unusable = ~np.isin(np.arange(len(features.columns)), usable)
    # The first that holds is the reason.
    obstacles: dict[Reason, np.ndarray] = {
        "stale": unusable & known.any(axis=0),
        "not-begun": unusable,
        "category": np.array([column.categorical for column in features.columns]),
        "too-short": rows.sum(axis=0) < FEWEST_ROWS,
        "constant": ~np.any(moves_in_rows, axis=0),
    }
    reasons = np.select(list(obstacles.values()), list(obstacles), "no-evidence")
    p_values = granger_p_values(following, features.changes[:, 0], features.changes, rows)
    p_values[reasons != "no-evidence"] = np.nan
    return list(map(Screened, range(len(reasons)), reasons.tolist(), p_values.tolist()))[1:]


def _mark_duplicates(features: Features, tested: list[Screened]) -> list[Screened]:
    """Mark the drivers whose changes are those of the target, or of a stronger driver."""
    changes = features.changes[:, [0, *(result.driver for result in tested)]]
    directions = changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-12)
    repeats = (np.triu(np.abs(directions.T @ directions), 1) > SAME_SERIES).any(axis=0)[1:]
    return [
        Screened(r.driver, "duplicate", r.p_value) if again else r for r, again in zip(tested, repeats, strict=True)
    ]
