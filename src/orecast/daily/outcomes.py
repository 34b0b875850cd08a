"""What came of the issued forecasts, by the target's values as they now stand."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.reading.series import Series
from orecast.study.study import Study
from orecast.timeline.build import build_timeline
from orecast.timeline.panel import Panel
from orecast.timeline.periods import days
from orecast.timeline.track import tidy


@dataclass(frozen=True)
class Truth:
    # The target by its own rows, and by the steps that are forecast. They differ for an average.
    rows: Panel
    steps: Panel

    @classmethod
    def of(cls, study: Study, sources: Mapping[str, Series]) -> "Truth":
        alone = study.model_copy(update={"series": study.with_parts(study.target)})
        rows = build_timeline(alone.model_copy(update={"average": None}), sources).panel
        return cls(rows, build_timeline(alone, sources).panel if study.average else rows)

    @property
    def origin(self) -> np.datetime64:
        return self.rows.origins[-1]

    def news(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """The forecasts whose outcome is new or has changed, with that `actual` and its `date`."""
        origins, last = days(forecasts.origin), len(self.steps.origins) - 1
        row = self.rows.origins.searchsorted(origins).clip(max=len(self.rows.origins) - 1)
        due = self.steps.origins.searchsorted(origins) + forecasts.horizon.to_numpy()
        # Roll gaps up to the origin put the outcome in the terms of the contract that was held then.
        actual = tidy(self.steps.outcome[due.clip(max=last)] + self.rows.quoted[row, 0] - self.rows.level[row, 0])
        # A price that held is no move, however many decimals it has.
        issued = forecasts["last"].to_numpy(float)
        actual = np.where(np.isclose(actual, issued, 1e-11, 0), issued, actual)
        actual[(due > last) | (self.rows.origins[row] != origins)] = np.nan
        dates = np.where(np.isnan(actual), days(forecasts.date), self.steps.origins[due.clip(max=last)])
        same = np.isclose(actual, forecasts.actual, 1e-10, 0, equal_nan=True) & (dates == days(forecasts.date))
        return forecasts.assign(actual=actual, date=dates)[~same]
