"""The sections on the forecast's past: its scores, and the calibration of its ranges."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from orecast.backtest.distribution import COLUMNS
from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.report import charts
from orecast.report.drawing import themed
from orecast.report.parts import Deferred, Part, Section, heading, table
from orecast.report.text import number, p_value, percent
from orecast.report.words import cautions, horizon_label, shown_horizons

# backtest.csv has them all.
MOST_SHEET_HORIZONS = 20
RIVALS = ("ensemble", "no-change")
SCORES: dict[str, Callable[[float], str]] = {
    "rmse": number,
    "mae": number,
    "mape": partial(percent, places=2),
    "accuracy": partial(percent, places=2),
    "pinball": number,
    "coverage": percent,
}


def model_name(model: str) -> str:
    """Name a model for the reader. Only the ensemble and no-change are translated."""
    return translate(f"analysis.{model}") if model in RIVALS else model


def backtest_part(result: Result) -> Part:
    """Build the sections and sheets on the backtest and on calibration."""
    if result.scores.empty:
        return Part()
    verdicts = result.verdicts.assign(
        verdict=[translate(f"report.{v.replace(' ', '_')}") for v in result.verdicts.verdict]
    )
    resolved = [h for h in shown_horizons(result) if h in result.scores.horizon.to_numpy()]
    return Part(
        sections=[_backtest(result, verdicts, resolved), _calibration(result, resolved[0])],
        sheets={
            translate("analysis.verdicts"): verdicts,
            translate("analysis.scores"): result.scores,
            translate("analysis.backtest"): _backtest_sheet(result),
            translate("analysis.yearly"): result.yearly,
            translate("analysis.calibration"): result.reliability,
        },
    )


def _backtest_sheet(result: Result) -> pd.DataFrame:
    """Select the ensemble's backtest rows. Of very many horizons, only those that the page shows."""
    horizons = result.timeline.horizons
    kept = horizons if len(horizons) <= MOST_SHEET_HORIZONS else shown_horizons(result)
    rows = result.ensemble_backtest
    return rows.loc[rows.horizon.isin(kept), COLUMNS].drop(columns="model")


def _backtest(result: Result, verdicts: pd.DataFrame, horizons: list[int]) -> Section:
    """Render the section with the verdicts, the scores, the charts of past forecasts and the skill by year."""
    drawn = {
        horizon_label(result, h): (themed(charts.levels(result, h), 190), themed(charts.changes(result, h), 190))
        for h in sorted({horizons[0], horizons[-1]})
    }
    values = {
        "origins": result.ensemble_backtest.origin.drop_duplicates(),
        "cautions": cautions(result),
        "verdicts": verdicts.assign(when=[horizon_label(result, horizon) for horizon in verdicts.horizon]),
        "scores": {horizon_label(result, horizon): _scores(result, horizon) for horizon in horizons},
        "directions": {horizon_label(result, horizon): _directions(result, horizon) for horizon in horizons},
        "drawn": drawn,
        "recent": charts.RECENT_CHANGES,
        "yearly": {horizon_label(result, horizon): _years(result, horizon) for horizon in horizons},
    }
    return Section("backtest", translate("analysis.backtest"), Deferred("backtest.html", values))


def _scores(result: Result, horizon: int) -> Markup:
    """Render one horizon's scores beside no-change's, down the page so that both fit a phone."""
    rivals = result.scores[result.scores.horizon == horizon].set_index("model").loc[list(RIVALS)]
    rows = [(heading(name), *rivals[name].map(form)) for name, form in SCORES.items() if rivals[name].notna().any()]
    return _side_by_side(rows, model_name("no-change"))


def _directions(result: Result, horizon: int) -> Markup:
    """Render one horizon's direction scores beside their base rates."""
    judged = result.verdicts.set_index("horizon").loc[horizon]
    rows = [(heading(n), percent(judged[n]), percent(judged[f"{n}_base_rate"])) for n in ("direction", "three_way")]
    test = (heading("direction_p_value"), p_value(judged.direction_p_value), "")
    return _side_by_side([rows[0], test, rows[1]], translate("analysis.base_rate"))


def _side_by_side(rows: Sequence[tuple[str, ...]], rival: str) -> Markup:
    """Render a table of the ensemble's figures beside a rival's."""
    formats = {translate("analysis.score"): "text", model_name("ensemble"): "figures", rival: "figures"}
    return table(pd.DataFrame(rows, columns=list(formats)), formats)


def _years(result: Result, horizon: int) -> list[tuple[str, float, str]]:
    """Make a bar for each year's skill."""
    rows = result.yearly.loc[result.yearly.horizon == horizon, ["year", "count", "skill"]]
    return [
        (translate("analysis.year", year=year, count=count), skill, percent(skill, 1, signed=True))
        for year, count, skill in rows.itertuples(index=False)
    ]


def _calibration(result: Result, horizon: int) -> Section:
    """Render the section on how often stated quantiles and chances came true."""
    grouped = len(charts.chance_groups(result, horizon))
    values = {
        "when": horizon_label(result, horizon),
        "quantiles": themed(charts.quantile_reliability(result), 240),
        "chances": themed(charts.chance_reliability(result, horizon), 240) if grouped else None,
        "smallest": charts.SMALLEST_GROUP,
    }
    return Section("calibration", translate("analysis.calibration"), Deferred("calibration.html", values))
