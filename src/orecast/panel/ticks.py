"""The step in which a market quotes its price."""

import numpy as np
import pandas as pd

from orecast.stats.windows import trailing_mean

# Markets change their tick, so only the latest moves count.
RECENT_MOVES = 120
# An odd quote, such as a roll or a price restated for tax, does not hide the step.
ON_THE_STEP = 0.9
# With fewer moves than this, round ones may be luck.
FEWEST_MOVES = 5


def price_steps(quotes: np.ndarray) -> np.ndarray:
    """Find, at each quote, the largest round step of which nearly every recent change up to it is a multiple.

    An index or an average has no step. It gets the power of ten that shows a typical move to two digits.
    """
    moves = np.abs(np.diff(quotes, prepend=quotes[:1]))
    moved = moves > 1e-9 * np.abs(quotes)
    changes = moves[moved]
    # While changes are few, a typical one is taken to be at most a hundredth of the price.
    count = np.cumsum(moved)
    usual = np.where(quotes == 0, 1.0, np.abs(quotes) / 100)
    typical = np.append(np.nan, pd.Series(changes).rolling(RECENT_MOVES, min_periods=1).median())[count]
    typical = np.where(count < FEWEST_MOVES, np.fmin(typical, usual), typical)
    powers = np.floor(np.log10(typical) + 1e-9).astype(int)

    sizes = [(power, size) for power in range(powers.min() - 3, powers.max() + 1) for size in (1, 2, 2.5, 5)]
    candidates = np.array([float(f"{size}e{power}") for power, size in sizes])
    multiples = changes[:, None] / candidates
    whole = (np.abs(multiples - multiples.round()) < 1e-3) & (multiples > 0.5)
    shares = np.vstack([np.zeros(len(sizes)), trailing_mean(whole, RECENT_MOVES, FEWEST_MOVES)])[count]
    below = powers[:, None] - [power for power, _ in sizes]
    fits = (shares >= ON_THE_STEP - 1e-9) & (below >= 0) & (below <= 3)
    largest = len(sizes) - 1 - fits[:, ::-1].argmax(axis=1)
    return candidates[np.where(fits.any(axis=1), largest, (below == 1).argmax(axis=1))]


def price_step(quotes: np.ndarray) -> float:
    """Find the step in which the latest of these quotes are made."""
    return float(price_steps(quotes[np.isfinite(quotes)].astype(float))[-1])


def decimals(step: float) -> int:
    """Count the decimal places of a price step."""
    return len(np.format_float_positional(step, trim="-").partition(".")[2])


def round_to_tick(price: float, step: float) -> float:
    """Round a price to the nearest multiple of the step."""
    # Adding zero turns -0.0 into 0.0.
    return round(float(np.round(price / step)) * step, decimals(step)) + 0.0
