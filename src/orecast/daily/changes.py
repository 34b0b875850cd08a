"""Why today's forecast differs from the last one, in the price's unit.

The way from one to the other is taken in steps, so the parts add up: the last forecast is made again from today's store
(`revision`, or `settings` if the study has changed); the price moves (`price`); the same fits read the new values
(`driver`, and `pattern` for the target's own path and the calendar); today's revisions come in (`revision`); and the
fits and weights are renewed (`refit`).
"""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from orecast.daily.intake import Intake
from orecast.evaluation.explain import LOOKBACK, shares
from orecast.features.inputs import Inputs, make_inputs
from orecast.pipeline.result import Result
from orecast.timeline.build import build_timeline

COLUMNS = ["horizon", "cause", "series", "change"]

# By cause and series: [steps].
Parts = dict[tuple[str, str | None], np.ndarray]


def change_table(result: Result, intake: Intake, last: pd.DataFrame, same_settings: bool) -> pd.DataFrame:
    """For each horizon that `last`, the rows of the last forecast, shares with today's."""
    origin, outlook = last.origin.iloc[0].date(), result.evaluation.ensemble
    origins = result.timeline.panel.origins
    parts = _since(result, intake, origin) if origins[result.evaluation.schedule.begin] <= origin < origins[-1] else {}
    rows = []
    for horizon, before in last[last.horizon.isin(result.timeline.horizons)][["horizon", "forecast"]].values:
        found = {cause: part[int(horizon) - 1] for cause, part in parts.items()}
        restated = ("revision" if same_settings else "settings", None)
        rest = outlook.forecast[-1, int(horizon) - 1] - before - sum(found.values())
        found[restated] = found.get(restated, 0) + rest
        rows += [(int(horizon), *cause, change) for cause, change in found.items() if abs(change) > 1e-8 * abs(before)]
    return pd.DataFrame(rows, columns=COLUMNS)


def _since(result: Result, intake: Intake, origin: date) -> Parts:
    evaluation, now = result.evaluation, result.evaluation.history.inputs[-LOOKBACK:]
    row, price, then = _as_at(result, intake, origin)
    unrevised = now
    if intake.revised:
        unrevised = make_inputs(build_timeline(result.study, intake.unrevised).panel)[-LOOKBACK:]

    def moved(absent: Sequence[int]) -> np.ndarray:
        return evaluation.respond(unrevised.without(absent), row) - evaluation.respond(then.without(absent), row)

    drivers = evaluation.drivers(row)
    held = evaluation.respond(now, row)
    return {
        ("price", None): np.full(len(held), result.timeline.panel.quoted[-1, 0] - price),
        ("pattern", None): moved(drivers),
        **{("driver", now.columns[d].name): part for d, part in zip(drivers, shares(moved, drivers), strict=True)},
        ("revision", None): held - evaluation.respond(unrevised, row),
        ("refit", None): evaluation.respond(now) - held,
    }


def _as_at(result: Result, intake: Intake, origin: date) -> tuple[int, float, Inputs]:
    """The panel's row at an earlier origin, the price then, and the inputs that end there."""
    panel, inputs = result.timeline.panel, result.evaluation.history.inputs
    row = int(panel.origins.searchsorted(np.datetime64(origin)))
    # An origin inside a period has since given its row to a later one.
    if panel.origins[row] != origin:
        panel = build_timeline(result.study, intake.series, last_origin=origin).panel
        row, inputs = len(panel.origins) - 1, make_inputs(panel)
    return row, panel.quoted[row, 0], inputs[: row + 1][-LOOKBACK:]
