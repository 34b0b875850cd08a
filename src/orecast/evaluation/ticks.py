"""The step in which a market quotes its price."""

import numpy as np

# Markets change their tick, so only the latest moves count.
RECENT_MOVES = 120
# An odd quote, such as a roll or a price restated for tax, does not hide the step.
ON_THE_STEP = 0.9
# With fewer moves than this, round ones may be luck.
FEWEST_MOVES = 5


def price_step(quotes: np.ndarray) -> float:
    """The largest round step of which nearly every recent change is a multiple.

    An index or an average has no step. It gets the power of ten that shows a typical move to two digits.
    """
    quotes = quotes[np.isfinite(quotes)]
    changes = np.abs(np.diff(quotes))
    changes = changes[changes > 1e-9 * np.abs(quotes[1:])][-RECENT_MOVES:]
    if len(changes) < FEWEST_MOVES:
        changes = np.concatenate([changes, [abs(quotes[-1]) / 100 or 1.0]])
    power = int(np.floor(np.log10(np.median(changes)) + 1e-9))
    for step in (float(f"{size}e{p}") for p in range(power, power - 4, -1) for size in (5, 2.5, 2, 1)):
        multiples = changes / step
        if np.mean((np.abs(multiples - multiples.round()) < 1e-3) & (multiples > 0.5)) >= ON_THE_STEP:
            return step
    return float(f"1e{power - 1}")


def decimals(step: float) -> int:
    return len(np.format_float_positional(step, trim="-").partition(".")[2])


def to_step(price: float, step: float) -> float:
    """The nearest price that the market could quote."""
    # Adding zero turns -0.0 into 0.0.
    return round(float(np.round(price / step)) * step, decimals(step)) + 0.0
