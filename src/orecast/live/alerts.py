"""Reasons for a warning: prices near a level or a large move, and the health of the market, the data and the models."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr

from orecast.backtest.distribution import PredictiveDistribution
from orecast.backtest.result import Result
from orecast.config.decisions import WarningKind, WarningsConfig
from orecast.messages import InputError, Message, figure
from orecast.panel.outliers import sudden_moves
from orecast.panel.ticks import decimals
from orecast.stats.significance import ewc_t_test

# Ends the `about` of a level that the price has reached.
CROSSED = " crossed"


@dataclass(frozen=True)
class AlertCondition:
    """A reason for a warning, as today's data shows it."""

    kind: WarningKind
    # What tells it from others of its kind: a level, a horizon, a series.
    about: str
    message: Message
    # A weak sign raises no warning but keeps one in force, so that a figure near its limit does not raise it daily.
    strong: bool = True


PATHS = 500
# A warning is lifted when its chance has fallen to this share of the chance that raises it.
LIFTED_AT = 0.5
# Unless the study says what a large move is, it is larger than this share of the moves of the last years.
LARGE = 0.9
LARGE_YEARS = 2
FEWEST_MOVES = 20

RECORD = ["kind", "rule", "size", "within", "raised", "hits", "false_alarms", "missed", "base_rate"]


@dataclass(frozen=True)
class AlertRule:
    """One rule, at each origin of the ensemble's outlook."""

    kind: WarningKind
    # "above", "below" or "move".
    event: str
    within: int
    # [r]: the level, or the size of the move; the chance of it; 1 if it came, 0 if not, and NaN until that is known.
    size: np.ndarray
    chance: np.ndarray
    came: np.ndarray
    # [r]: the price is at or past the level already.
    past: np.ndarray


def check_warnings(keys: WarningsConfig, longest: int) -> None:
    """Refuse warnings that look further ahead than the longest horizon."""
    if keys.within and keys.within > longest:
        raise InputError("daily.within_too_far", within=keys.within, longest=longest)


def alert_rules(result: Result) -> list[AlertRule]:
    """Evaluate the study's price warnings at every origin."""
    keys = result.study.warnings
    horizons = result.timeline.horizons
    distribution = result.evaluation.ensemble
    check_warnings(keys, max(horizons))
    levels = [(event, level) for event in ("above", "below") for level in dict.fromkeys(getattr(keys, event))]
    found = [_crossing(distribution, event, level, keys.within or max(horizons)) for event, level in levels]
    found.append(_large_move(result, keys.within or min(horizons)))
    return [rule for rule in found if rule.kind not in keys.off]


def _crossing(distribution: PredictiveDistribution, event: str, level: float, within: int) -> AlertRule:
    """Find each origin's chance of reaching a level in time, and whether it was reached."""

    def reached(prices: np.ndarray) -> np.ndarray:
        return prices >= level if event == "above" else prices <= level

    past = reached(distribution.last)
    actual = distribution.actual[:, :within]
    chance = past.astype(float)
    # No path leaves the outermost quantiles.
    for row in np.flatnonzero(~past & reached(distribution.quantiles[:, :within]).any(axis=(1, 2))).tolist():
        chance[row] = reached(distribution.paths(row, PATHS)[:, :within]).any(axis=1).mean()
    came = np.where(reached(actual).any(axis=1), 1.0, np.where(np.isnan(actual).any(axis=1), np.nan, 0.0))
    return AlertRule("level", event, within, np.full(len(past), level), chance, came, past)


def _large_move(result: Result, within: int) -> AlertRule:
    """Find each origin's chance of a large move, and whether one came."""
    distribution = result.evaluation.ensemble
    dataset = result.evaluation.dataset
    moves = pd.Series(np.abs(dataset.moves * dataset.features.sigma(dataset.steps))[:, within - 1]).shift(within)
    window = max(LARGE_YEARS * dataset.features.per_year, 2 * FEWEST_MOVES)
    usual = moves.where(moves > 0).rolling(window, min_periods=FEWEST_MOVES).quantile(LARGE).to_numpy()
    usual = (usual * dataset.features.factor)[distribution.first :]
    size = np.full(len(usual), result.study.warnings.move) if result.study.warnings.move else usual
    tails = [distribution.chance_below([-big, big], row, within) for row, big in enumerate(size)]
    chance = np.nan_to_num([fall + 1 - no_rise for fall, no_rise in tails])
    margin = np.abs(distribution.actual[:, within - 1] - distribution.last) - size * (1 - 1e-9)
    return AlertRule("move", "move", within, size, chance, np.heaviside(margin, 1), np.zeros(len(size), bool))


def price_conditions(result: Result, rules: list[AlertRule]) -> list[AlertCondition]:
    """Word the price warnings whose chance is high enough today."""
    distribution = result.evaluation.ensemble
    needed = result.study.warnings.chance
    conditions = []
    for rule in rules:
        size = rule.size[-1]
        chance = rule.chance[-1]
        if chance < LIFTED_AT * needed:
            continue
        about = f"{rule.event} {size:.10g}" if rule.kind == "level" else rule.event
        rounded = size if rule.kind == "level" else float(f"{size:.3g}")
        shown = result.units.quoted(rounded)
        until = distribution.dates[-1, rule.within - 1].item()
        likely = Message(f"daily.likely_{rule.event}", chance=chance, date=until, size=shown)
        conditions.append(AlertCondition(rule.kind, about, likely, chance >= needed and not rule.past[-1]))
        if rule.past[-1]:
            crossed = Message(f"daily.now_{rule.event}", last=distribution.last[-1], size=shown)
            conditions.append(AlertCondition("level", about + CROSSED, crossed))
    return conditions


def record_table(result: Result, rules: list[AlertRule]) -> pd.DataFrame:
    """Count how each rule would have done over the backtest, in warnings and events, not in days."""
    count = len(result.evaluation.schedule.scored)
    needed = result.study.warnings.chance
    return pd.DataFrame([_record(rule, count, needed) for rule in rules], columns=RECORD)


def _record(rule: AlertRule, count: int, needed: float) -> tuple:
    """Count one rule's warnings, hits, false alarms and missed events."""
    chance = rule.chance[:count]
    came = rule.came[:count]
    past = rule.past[:count]
    turns = np.where((chance >= needed) & ~past, 1.0, np.where(chance < LIFTED_AT * needed, 0.0, np.nan))
    in_force = pd.Series(turns).ffill().fillna(0).to_numpy(bool)
    judged = ~np.isnan(came) & ~past
    raised = _begins(in_force) & judged
    event = (came == 1) & judged
    events = np.cumsum(_begins(event))
    missed = len(set(events[event]) - set(events[event & in_force]))
    hits = int((raised & event).sum())
    base_rate = event.sum() / judged.sum() if judged.any() else np.nan
    return (
        rule.kind,
        rule.event,
        rule.size[-1],
        rule.within,
        raised.sum(),
        hits,
        raised.sum() - hits,
        missed,
        base_rate,
    )


def _begins(holds: np.ndarray) -> np.ndarray:
    """Mark where each run of true values starts."""
    return np.diff(holds.astype(int), prepend=0) == 1


# The latest moves, against the moves before them: the ratios that raise a warning, and that keep it.
RECENT_MOVES = 5
EARLIER_MOVES = 120
JUMPED = 2.0
STILL_WILD = 1.3
# The latest outcomes by which the ensemble is judged. It is judged every day, so it takes a small p-value.
RECENT_OUTCOMES = 60
STOPPED = 0.002
STILL_DOUBTFUL = 0.1
# A suspect value matters to today's forecast for about this many origins.
SUSPECT_FOR = 5


def health_conditions(result: Result, ledger: pd.DataFrame) -> list[AlertCondition]:
    """Find the reasons for a warning in the market's state, the data and the models."""
    return [
        *_volatility(result),
        *_outside(ledger, decimals(result.tick)),
        *_data(result),
        *_sudden(result),
        *_failed(result),
        *stopped_working(result),
    ]


def _volatility(result: Result) -> Iterator[AlertCondition]:
    """Warn if the latest moves are far larger than those before them."""
    moves = np.diff(result.timeline.panel.level[:, 0])
    # A sticky price that moves at all would otherwise look wild.
    earlier = moves[:-RECENT_MOVES][moves[:-RECENT_MOVES] != 0][-EARLIER_MOVES:]
    ratio = np.sqrt(np.mean(moves[-RECENT_MOVES:] ** 2) / np.mean(earlier**2)) if len(earlier) >= 20 else 0
    if ratio >= STILL_WILD:
        yield AlertCondition(
            "volatility", "", Message("daily.volatility", count=RECENT_MOVES, ratio=ratio), ratio >= JUMPED
        )


def _outside(ledger: pd.DataFrame, places: int) -> Iterator[AlertCondition]:
    """Warn of each latest outcome that fell outside its 90% range."""
    scored = ledger[~ledger.corrected].dropna(subset="actual")
    latest = scored.date.max()
    for row in scored.groupby("horizon").tail(1).itertuples():
        low = round(row.q05, places)
        high = round(row.q95, places)
        if row.date >= latest and not row.q05 <= row.actual <= row.q95:
            message = Message("daily.outside", date=row.date, actual=row.actual, low=low, high=high, origin=row.origin)
            yield AlertCondition("outside", str(row.horizon), message)


def _data(result: Result) -> Iterator[AlertCondition]:
    """Warn of stale drivers, and of recent values that are suspect or held back."""
    panel = result.timeline.panel
    for finding in result.timeline.findings:
        since = panel.dated[-min(SUSPECT_FOR, len(panel.origins)), panel.names.index(finding.series)]
        if finding.kind == "stale":
            yield AlertCondition("stale", finding.series, finding.message)
        elif finding.kind == "held" or (
            finding.kind in ("latest", "slip", "spike", "zero") and finding.date and np.datetime64(finding.date) > since
        ):
            yield AlertCondition("suspect", f"{finding.series} {finding.date}", finding.message)


def _sudden(result: Result) -> Iterator[AlertCondition]:
    """Point out a newest price that could be a real crash, and so is used, or two digits swapped.

    Of 455,000 real values, one in 1,700 is this far from the one before.
    """
    panel = result.timeline.panel
    for index, column in enumerate(panel.columns):
        quoted = panel.restated[:, index]
        moves = np.diff(panel.level[:, index] * panel.factor[-1, index], prepend=np.nan)
        if column.frequency == panel.step and not column.categorical and sudden_moves(quoted, moves)[-1]:
            day = panel.dated[-1, index].item()
            message = Message("daily.leap", name=column.name, date=day, old=figure(quoted[-2]), new=figure(quoted[-1]))
            yield AlertCondition("suspect", f"{column.name} {day}", message)


def _failed(result: Result) -> Iterator[AlertCondition]:
    """Warn of each member whose latest fit failed."""
    for name, folds in result.evaluation.folds.items():
        if folds[-1].failure:
            yield AlertCondition("model", name, Message("daily.member_failed", name=name, why=folds[-1].failure))


def stopped_working(result: Result) -> Iterator[AlertCondition]:
    """Warn if skill or coverage has lately failed, at the shortest horizon, which has the most outcomes."""
    horizon = min(result.timeline.horizons)
    rows = result.evaluation.ensemble.table("ensemble", [horizon]).dropna(subset="actual")
    if len(rows) < RECENT_OUTCOMES:
        return
    gain = (((rows.actual - rows["last"]) ** 2 - (rows.actual - rows.forecast) ** 2) / rows.unit**2).to_numpy()
    earlier = gain[:-RECENT_OUTCOMES]
    recent = gain[-RECENT_OUTCOMES:]
    usual = max(earlier.mean(), 0) if len(earlier) >= RECENT_OUTCOMES else 0
    if recent.mean() < 0 and (p_value := ewc_t_test(usual - recent, horizon)) < STILL_DOUBTFUL:
        message = Message("daily.lost_skill", count=RECENT_OUTCOMES)
        yield AlertCondition("model", "skill", message, p_value < STOPPED)
    inside = rows.actual.between(rows.q10, rows.q90).to_numpy()[-RECENT_OUTCOMES:]
    if (p_value := bdtr(inside.sum() // horizon + (horizon > 1), RECENT_OUTCOMES // horizon, 0.8)) < STILL_DOUBTFUL:
        message = Message("daily.lost_coverage", count=RECENT_OUTCOMES, share=inside.mean())
        yield AlertCondition("model", "ranges", message, p_value < STOPPED)
