"""Values that are no price: slips of the hand, zeros that mean "missing", and changes of unit.

A value is judged from the sound values before it, and a doubtful one is settled by the value after it. The limits were
tuned on some 200 real commodity prices, so that under one value in 2,000 is held back or left out.
"""

from dataclasses import dataclass

import numpy as np

from orecast.stats.windows import shifted, trailing_max, trailing_mean, trailing_sum

# How many earlier moves say what is usual for a price, and for a series that can be negative, such as a margin.
PRICE_MEMORY = 60
SPREAD_MEMORY = 250
# With fewer earlier moves than this, only a value near another power of ten is doubted.
FEWEST_MOVES = 20
# An outlier's move is this many times the largest remembered one: in proportion, and in the series' own unit.
RELATIVE_LIMIT = 6
ABSOLUTE_LIMIT = 3
# As moves of the logarithm. The first lets a fall of a fifth through. The second applies where history says little.
SMALLEST_OUTLIER = 0.25
SMALLEST_UNTESTED_OUTLIER = np.log(5)
# In a calm series no value is this many times its neighbour. There, a confirmed leap by the factor below is a change
# of unit, and one that is within a calm move of a power of ten is exactly that power.
CALM_RATIO = 1.25
SMALLEST_UNIT_CHANGE = 4
# A spike is this many times the mean and the largest of the recent moves, and this share of the price.
SPIKE_OVER_MEAN = 6
SPIKE_OVER_LARGEST = 3
SMALLEST_SPIKE = 0.03
# A zero is within reach of a value that is at most this many times the largest recent move.
ZERO_REACH = 3
# Values are searched in blocks, so that many outliers cost no more than a few passes over the series.
FIRST_BLOCK = 512


@dataclass(frozen=True)
class Outliers:
    """What was found at each value of a series."""

    # Why the value is left out: "zero", "slip" or "spike". Empty for a sound one.
    kind: np.ndarray
    # The position of the value with whose release this one counts: its own, or that of the one that confirmed it.
    confirmed_by: np.ndarray
    # The value's unit as a multiple of the first: the value over this is in the first unit.
    factor: np.ndarray


def flag_outliers(
    values: np.ndarray,
    *,
    breaks: np.ndarray | None = None,
    rolls: np.ndarray | None = None,
    accepted: np.ndarray | None = None,
) -> Outliers:
    """Find the values of a series that should not be used, and its changes of unit.

    Args:
        values: The series, in order of release.
        breaks: True where the study declares a change of grade or unit. Any move is believed there.
        rolls: True where the contract changes. Only a misplaced decimal point is doubted there.
        accepted: True where the user has confirmed the value, which is then never left out.
    """
    values = values.astype(float)
    none = np.zeros(len(values), bool)
    breaks, rolls, accepted = (none if marks is None else marks for marks in (breaks, rolls, accepted))
    found = Outliers(np.full(len(values), "", "U7"), np.arange(len(values)), np.ones(len(values)))
    # A break or roll on a row that is left out belongs to the next one.
    legs = np.cumsum(breaks), np.cumsum(rolls)
    _find_leaps(values, legs, accepted, found)

    sound = np.flatnonzero((values != 0) & (found.kind == ""))
    spikes = _spikes((values / found.factor)[sound], (legs[0] + legs[1])[sound])
    found.kind[sound[spikes & ~accepted[sound]]] = "spike"
    if (values == 0).any():
        found.kind[_missing_zeros(values / found.factor, (values != 0) & (found.kind == "")) & ~accepted] = "zero"
    return found


def _find_leaps(values: np.ndarray, legs: tuple[np.ndarray, np.ndarray], accepted: np.ndarray, found: Outliers) -> None:
    """Mark in `found` each value far from the one before: as a slip, or as confirmed by the one after it."""
    waiting = np.flatnonzero(values != 0)
    sound = waiting[:1]
    waiting = waiting[1:]
    block = FIRST_BLOCK
    while len(waiting):
        rows = np.concatenate([sound, waiting[:block]])
        declared, rolled = (np.diff(leg[rows], prepend=leg[rows[0]]) > 0 for leg in legs)
        doubted = (_far_moves(values[rows] / found.factor[rows], rolled) | declared)[len(sound) :]
        passed = int(doubted.argmax()) if doubted.any() else len(doubted)
        block = FIRST_BLOCK if doubted.any() else 2 * block
        sound = np.concatenate([sound, waiting[:passed]])[-SPREAD_MEMORY:]
        waiting = waiting[passed:]
        if doubted.any():
            is_break = legs[0][waiting[0]] > legs[0][sound[-1]]
            if _settle(values, sound, waiting[:2], is_break, accepted[waiting[0]], found):
                sound = np.append(sound, waiting[0])
            waiting = waiting[1:]


def _far_moves(values: np.ndarray, rolled: np.ndarray) -> np.ndarray:
    """Mark each value whose move lies far outside the moves before it. None of the values is zero."""
    absolute, relative = (np.abs(np.diff(each, prepend=np.nan)) for each in (values, np.log(np.abs(values))))
    if not ((values < 0) | (relative > SMALLEST_OUTLIER)).any():
        return np.zeros(len(values), bool)
    negatives = trailing_sum(shifted(values < 0, 1), SPREAD_MEMORY)
    tested = (np.arange(len(values)) > FEWEST_MOVES) & ~rolled

    def largest(moves: np.ndarray, memory: int) -> np.ndarray:
        return trailing_max(shifted(moves, 1, np.nan), memory, fewest=2)

    smallest = np.where(tested, SMALLEST_OUTLIER, SMALLEST_UNTESTED_OUTLIER)
    recent = largest(absolute, PRICE_MEMORY)
    as_price = (relative > np.maximum(RELATIVE_LIMIT * largest(relative, PRICE_MEMORY), smallest)) & (values > 0)
    turned_negative = (values < 0) & tested & (absolute > RELATIVE_LIMIT * recent)
    as_spread = tested & (absolute > RELATIVE_LIMIT * largest(absolute, SPREAD_MEMORY))
    return np.where(negatives > 0, as_spread, (as_price & (absolute > ABSOLUTE_LIMIT * recent)) | turned_negative)


def _settle(
    values: np.ndarray, sound: np.ndarray, rows: np.ndarray, is_break: bool, accepted: bool, found: Outliers
) -> bool:
    """Decide a doubted value, `rows[0]`, by the one after it if there is one. Return whether it is kept."""
    before = values[sound[-1]]
    row = rows[0]
    confirmed = len(rows) > 1 and _distance(values[row], values[rows[1]]) < _distance(before, values[row]) / 2
    confirmed &= np.sign(values[rows[-1]]) == np.sign(values[row])
    if not (confirmed or is_break or accepted):
        found.kind[row] = "slip"
        return False
    if confirmed and not is_break:
        found.confirmed_by[row] = rows[1]
    if is_break or (confirmed and _is_calm((values / found.factor)[sound[-PRICE_MEMORY:]])):
        found.factor[row:] *= _unit_change(values[row] / before)
    return True


def _is_calm(values: np.ndarray) -> bool:
    """Tell whether a series is positive and moves little in proportion, as prices do and margins do not."""
    return bool((values > 0).all() and (np.abs(np.diff(np.log(values))) < np.log(CALM_RATIO)).all())


def _distance(one: float, other: float) -> float:
    """Measure how far two values lie apart, in proportion to their size. Values of opposite signs are furthest."""
    return abs(np.log(one / other)) if one * other > 0 else np.inf


def _unit_change(ratio: float) -> float:
    """Return the factor by which the unit changed, if a leap by this ratio is too large for a price move; else 1."""
    if ratio < 0 or 1 / SMALLEST_UNIT_CHANGE < ratio < SMALLEST_UNIT_CHANGE:
        return 1.0
    power = 10.0 ** round(np.log10(ratio))
    return power if _distance(ratio, power) < np.log(CALM_RATIO) else ratio


def _spikes(values: np.ndarray, legs: np.ndarray) -> np.ndarray:
    """Mark the values that leap beyond the recent moves, and that the next value takes back."""
    move = np.where(np.diff(legs, prepend=-1) == 0, np.diff(values, prepend=np.nan), np.nan)
    taken_back = np.abs(move + np.append(move[1:], np.nan)) < np.abs(move) / 4
    return sudden_moves(values, move) & taken_back


def sudden_moves(values: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Mark the values whose `move` from the one before is far beyond the recent moves. They may yet be real."""
    size = np.abs(move)
    past = shifted(size, 1, np.nan)
    mean = trailing_mean(past, PRICE_MEMORY, FEWEST_MOVES)
    largest = trailing_max(past, PRICE_MEMORY, FEWEST_MOVES)
    before = shifted(values, 1, np.nan)
    # Against the mean alone, every tick of a sticky price would be a spike.
    far = (size > SPIKE_OVER_MEAN * mean) & (size > SPIKE_OVER_LARGEST * largest)
    # Rain and volume leap by nature, and a price that turns negative is judged as a leap.
    calm = (mean < 0.1 * before) & (values > 0)
    return far & calm & (size > SMALLEST_SPIKE * before)


def _missing_zeros(values: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """Mark the zeros that the sound values before them could not have reached."""
    past = values[sound]
    largest = trailing_max(np.abs(np.diff(past, prepend=np.nan)), FEWEST_MOVES)
    # A switch that has only ever been 1 may well be 0.
    switch = np.logical_and.accumulate(past == 1)
    reachable = (np.minimum.accumulate(past) < 0) | (past <= ZERO_REACH * largest) | switch
    zero = values == 0
    real = zero & np.append(False, reachable)[np.cumsum(sound)]
    return zero & ~np.logical_or.accumulate(real)
