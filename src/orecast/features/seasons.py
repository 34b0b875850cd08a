"""Facts about an origin's date, known in advance."""

import numpy as np
import pandas as pd

from orecast.timeline.panel import Panel

# Where `calendar` puts the weekdays.
WEEKDAYS = slice(4, 9)


def calendar(panel: Panel) -> np.ndarray:
    """[n, 9]: two harmonics of the year, and for a daily target Monday to Friday, centred."""
    dates = pd.DatetimeIndex(panel.origins)
    angles = np.outer(dates.day_of_year, [1, 2]) * 2 * np.pi / 365.25
    weekdays = 2 * ((dates.day_of_week.to_numpy()[:, None] == np.arange(5)) - 0.2) * (panel.step == "daily")
    return np.column_stack([np.sin(angles), np.cos(angles), weekdays])
