"""Price warnings: the chance of crossing a level, and of a large move. The backtest tries the very same rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.daily.signs import CROSSED, Sign
from orecast.evaluation.outlook import Outlook
from orecast.messages import InputError, Message
from orecast.pipeline.result import Result
from orecast.study.alerts import Kind

PATHS = 500
# A warning is lifted when its chance has fallen to this share of the chance that raises it.
LIFTED_AT = 0.5
# Unless the study says what a large move is, it is larger than this share of the moves of the last years.
LARGE, LARGE_YEARS, FEWEST_MOVES = 0.9, 2, 20

RECORD = ["kind", "rule", "size", "within", "raised", "hits", "false_alarms", "missed", "base_rate"]


@dataclass(frozen=True)
class Watch:
    """One rule, at each origin of the ensemble's outlook."""

    kind: Kind
    # "above", "below" or "move".
    rule: str
    within: int
    # [r]: the level, or the size of the move; the chance of it; 1 if it came, 0 if not, and NaN until that is known.
    size: np.ndarray
    chance: np.ndarray
    came: np.ndarray
    # [r]: the price is at or past the level already.
    past: np.ndarray


def watches(result: Result) -> list[Watch]:
    keys, horizons, outlook = result.study.warnings, result.timeline.horizons, result.evaluation.ensemble
    if keys.within and keys.within > max(horizons):
        raise InputError("daily.within_too_far", within=keys.within, longest=max(horizons))
    levels = [(rule, level) for rule in ("above", "below") for level in dict.fromkeys(getattr(keys, rule))]
    found = [_crossing(outlook, rule, level, keys.within or max(horizons)) for rule, level in levels]
    found.append(_large_move(result, keys.within or min(horizons)))
    return [watch for watch in found if watch.kind not in keys.off]


def _crossing(outlook: Outlook, rule: str, level: float, within: int) -> Watch:
    def reached(prices: np.ndarray) -> np.ndarray:
        return prices >= level if rule == "above" else prices <= level

    past, actual = reached(outlook.last), outlook.actual[:, :within]
    chance = past.astype(float)
    # No path leaves the outermost quantiles.
    for row in np.flatnonzero(~past & reached(outlook.quantiles[:, :within]).any(axis=(1, 2))).tolist():
        chance[row] = reached(outlook.paths(row, PATHS)[:, :within]).any(axis=1).mean()
    came = np.where(reached(actual).any(axis=1), 1.0, np.where(np.isnan(actual).any(axis=1), np.nan, 0.0))
    return Watch("level", rule, within, np.full(len(past), level), chance, came, past)


def _large_move(result: Result, within: int) -> Watch:
    outlook, history = result.evaluation.ensemble, result.evaluation.history
    moves = pd.Series(np.abs(history.moves * history.inputs.units(history.steps))[:, within - 1]).shift(within)
    window = max(LARGE_YEARS * history.inputs.per_year, 2 * FEWEST_MOVES)
    usual = moves.where(moves > 0).rolling(window, min_periods=FEWEST_MOVES).quantile(LARGE).to_numpy()
    usual = (usual * history.inputs.factor)[outlook.first :]
    size = np.full(len(usual), result.study.warnings.move) if result.study.warnings.move else usual
    tails = [outlook.chance_below([-big, big], row, within) for row, big in enumerate(size)]
    chance = np.nan_to_num([fall + 1 - no_rise for fall, no_rise in tails])
    margin = np.abs(outlook.actual[:, within - 1] - outlook.last) - size * (1 - 1e-9)
    return Watch("move", "move", within, size, chance, np.heaviside(margin, 1), np.zeros(len(size), bool))


def price_signs(result: Result, watched: list[Watch]) -> list[Sign]:
    outlook, needed, signs = result.evaluation.ensemble, result.study.warnings.chance, []
    for watch in watched:
        size, chance = watch.size[-1], watch.chance[-1]
        if chance < LIFTED_AT * needed:
            continue
        about = f"{watch.rule} {size:.10g}" if watch.kind == "level" else watch.rule
        shown = f"{size if watch.kind == 'level' else float(f'{size:.3g}'):,.10g} {result.unit}".strip()
        until = outlook.dates[-1, watch.within - 1].item()
        likely = Message(f"daily.likely_{watch.rule}", chance=chance, date=until, size=shown)
        signs.append(Sign(watch.kind, about, likely, chance >= needed and not watch.past[-1]))
        if watch.past[-1]:
            crossed = Message(f"daily.now_{watch.rule}", last=outlook.last[-1], size=shown)
            signs.append(Sign("level", about + CROSSED, crossed))
    return signs


def record_table(result: Result, watched: list[Watch]) -> pd.DataFrame:
    """How each rule would have done over the backtest. Each count is of warnings or events, not of days."""
    count, needed = len(result.evaluation.schedule.scored), result.study.warnings.chance
    return pd.DataFrame([_record(watch, count, needed) for watch in watched], columns=RECORD)


def _record(watch: Watch, count: int, needed: float) -> tuple:
    chance, came, past = watch.chance[:count], watch.came[:count], watch.past[:count]
    turns = np.where((chance >= needed) & ~past, 1.0, np.where(chance < LIFTED_AT * needed, 0.0, np.nan))
    in_force = pd.Series(turns).ffill().fillna(0).to_numpy(bool)
    judged = ~np.isnan(came) & ~past
    raised, event = _begins(in_force) & judged, (came == 1) & judged
    events = np.cumsum(_begins(event))
    missed = len(set(events[event]) - set(events[event & in_force]))
    hits, base_rate = int((raised & event).sum()), event.sum() / judged.sum() if judged.any() else np.nan
    return (
        watch.kind,
        watch.rule,
        watch.size[-1],
        watch.within,
        raised.sum(),
        hits,
        raised.sum() - hits,
        missed,
        base_rate,
    )


def _begins(holds: np.ndarray) -> np.ndarray:
    return np.diff(holds.astype(int), prepend=0) == 1
