"""Numbers and dates as readers see them. A missing value is a dash."""

from datetime import date

import numpy as np
import pandas as pd

from orecast.evaluation.ticks import decimals, to_step

DASH = "–"


def number(value: float, places: int | None = None, signed: bool = False) -> str:
    """To so many places, or else to three digits, never dropping one before the point."""
    if pd.isna(value):
        return DASH
    if places is None:
        places = int(np.clip(2 - np.floor(np.log10(abs(value))), 0, 8)) if value else 0
    value = round(float(value), places) + 0.0
    return f"{value:{'+' if signed and value else ''},.{places}f}".replace("-", "−")


def exact(value: float) -> str:
    """A value from the user's own data, with the digits that it came with."""
    return DASH if pd.isna(value) else number(value, min(decimals(float(f"{value:.7g}")), 6))


def price(value: float, tick: float, signed: bool = False) -> str:
    """As the market quotes it."""
    return DASH if pd.isna(value) else number(to_step(value, tick), decimals(tick), signed)


def percent(share: float, places: int = 0, signed: bool = False) -> str:
    return DASH if pd.isna(share) else f"{number(100 * share, places, signed)}%"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, 3)


def day(value: date | np.datetime64) -> str:
    return DASH if pd.isna(value) else f"{pd.Timestamp(value):%Y-%m-%d}"


def arrow(move: float) -> str:
    return "▲" if move > 0 else "▼" if move < 0 else "="


def way(move: float) -> str:
    """Also the name of the style that colours it."""
    return "rise" if move > 0 else "fall" if move < 0 else "flat"
