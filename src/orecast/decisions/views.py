"""The user's own forecasts that have not come due, beside the ensemble's, and the orders that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.backtest.distribution import PredictiveDistribution
from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import View
from orecast.config.study import Study
from orecast.config.yard import PLANS
from orecast.decisions.drift import Drift
from orecast.decisions.inventory.plans import Orders, replanned
from orecast.decisions.scenarios import moved_distribution, with_path
from orecast.messages import InputError, figure
from orecast.panel.point_in_time import round_significant

# A view is taken for a slip if it is further from the last price than both so many typical moves and this share of it.
SLIP_MOVES = 10
SLIP_SHARE = 0.5


@dataclass(frozen=True)
class OpenViews:
    """The views that are still ahead, and the orders with and without them."""

    # By `date`: the `step` that it now is, the `view`, its `reason` and `origin`, the ensemble's `forecast`, and
    # whether the view is so `far` from the last price that it may be mistyped.
    rows: pd.DataFrame
    # By plan: today's orders on the views, and on the ensemble's forecast.
    orders: dict[str, Orders]
    ensemble_orders: dict[str, Orders]


def open_views(study: Study, evaluation: Evaluation, views: Sequence[View], drift: Drift) -> OpenViews | None:
    """Set the views that are still ahead beside the forecast, and plan on them. None if there are none."""
    rows = _still_ahead(evaluation, views)
    if rows.empty:
        return None
    distribution = evaluation.ensemble
    steps = np.arange(1, len(distribution.horizons) + 1)
    # The difference from the forecast grows evenly up to each view, and stays after the last.
    shift = np.interp(steps, np.r_[0, rows["step"]], np.r_[0, rows["view"] - rows["forecast"]])
    moved = moved_distribution(distribution, 0.0, shift, np.ones(len(steps)))
    tables = {name: getattr(study, name) for name in PLANS}

    def orders(forecast: PredictiveDistribution, moves: Drift) -> dict[str, Orders]:
        return {name: made for name, table in tables.items() if (made := replanned(evaluation, table, forecast, moves))}

    return OpenViews(rows, orders(moved, with_path(drift, shift)), orders(distribution, drift))


def check_new_views(evaluation: Evaluation, views: Sequence[View]) -> None:
    """Refuse a view for a horizon that is not forecast, and a price that can only be a slip."""
    distribution = evaluation.ensemble
    horizons = evaluation.timeline.horizons
    last = distribution.last[-1]
    for view in views:
        if view.horizon not in horizons:
            raise InputError("views.no_horizon", horizon=view.horizon, horizons=list(horizons))
        if abs(view.price - last) > max(SLIP_MOVES * distribution.sigma[-1, view.horizon - 1], SLIP_SHARE * abs(last)):
            raise InputError("views.slip", price=figure(view.price), last=figure(float(last)))


def _still_ahead(evaluation: Evaluation, views: Sequence[View]) -> pd.DataFrame:
    """List the views whose dates are among the steps forecast. For one horizon or date, the newest stands."""
    panel = evaluation.timeline.panel
    distribution = evaluation.ensemble
    newest: dict[int, View] = {}
    for view in sorted(views, key=lambda each: each.origin):
        # A study run as of an earlier date knows nothing of later views.
        if np.datetime64(view.origin) <= panel.origins[-1]:
            newest.pop(view.horizon, None)
            newest[view.horizon] = view
    rows = {}
    for view in newest.values():
        row = int(panel.origins.searchsorted(np.datetime64(view.origin)))
        step = row + view.horizon - (len(panel.origins) - 1)
        if 1 <= step <= len(distribution.horizons):
            # A view was of the contract then held, in the unit then quoted.
            level = panel.level[row, 0] + (view.price - panel.quoted[row, 0]) / panel.factor[row, 0]
            price = panel.quoted[-1, 0] + (level - panel.level[-1, 0]) * panel.factor[-1, 0]
            ours = (distribution.dates[-1, step - 1], distribution.forecast[-1, step - 1])
            far = abs(price - distribution.last[-1]) > SLIP_MOVES * distribution.sigma[-1, view.horizon - 1]
            rows[step] = (step, *ours, float(round_significant(price)), view.reason, view.origin, far)
    columns = ["step", "date", "forecast", "view", "reason", "origin", "far"]
    return pd.DataFrame([rows[step] for step in sorted(rows)], columns=columns)
