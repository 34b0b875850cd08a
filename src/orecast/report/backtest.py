"""The sections on the forecast's past: its scores, and the calibration of its ranges."""

import pandas as pd

from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import charts
from orecast.report.calls import shown_horizons, when
from orecast.report.drawing import themed
from orecast.report.numbers import percent
from orecast.report.pages import render
from orecast.report.parts import Part, Section
from orecast.report.words import old_backtest

RIVALS = ("ensemble", "no-change")


def model_name(model: str) -> str:
    return say(f"analysis.{model}") if model in RIVALS else model


def backtest_part(result: Result) -> Part:
    if result.scores.empty:
        return Part()
    verdicts = result.verdicts.assign(verdict=[say(f"report.{v.replace(' ', '_')}") for v in result.verdicts.verdict])
    resolved = [h for h in shown_horizons(result) if h in result.scores.horizon.to_numpy()]
    return Part(
        sections=[_backtest(result, verdicts, resolved), _calibration(result, resolved[0])],
        sheets={
            say("analysis.verdicts"): verdicts,
            say("analysis.scores"): result.scores,
            say("analysis.backtest"): result.backtest[result.backtest.model == "ensemble"].drop(columns="model"),
            say("analysis.yearly"): result.yearly,
            say("analysis.calibration"): result.reliability,
        },
    )


def _worded(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(when=[when(result, horizon) for horizon in table.horizon])


def _backtest(result: Result, verdicts: pd.DataFrame, horizons: list[int]) -> Section:
    scores = result.scores[result.scores.model.isin(RIVALS)].sort_values(["horizon", "model"])
    scores = _worded(result, scores.assign(ours=scores.model == "ensemble", model=scores.model.map(model_name)))
    drawn = {
        when(result, h): (themed(charts.levels(result, h), 190), themed(charts.changes(result, h), 190))
        for h in sorted({horizons[0], horizons[-1]})
    }
    body = render(
        "backtest.html",
        origins=result.backtest.origin.drop_duplicates(),
        cautions=old_backtest(result),
        verdicts=_worded(result, verdicts[verdicts["count"] > 0]),
        scores=scores.assign(when=scores["when"].where(scores.ours, "")),
        drawn=drawn,
        recent=charts.RECENT_CHANGES,
        yearly={when(result, horizon): _years(result, horizon) for horizon in horizons},
    )
    return Section("backtest", say("analysis.backtest"), body)


def _years(result: Result, horizon: int) -> list[tuple[str, float, str]]:
    rows = result.yearly.loc[result.yearly.horizon == horizon, ["year", "count", "skill"]]
    return [
        (say("analysis.year", year=year, count=count), skill, percent(skill, 1, signed=True))
        for year, count, skill in rows.itertuples(index=False)
    ]


def _calibration(result: Result, horizon: int) -> Section:
    grouped = len(charts.chance_groups(result, horizon))
    body = render(
        "calibration.html",
        when=when(result, horizon),
        quantiles=themed(charts.quantile_reliability(result), 240),
        chances=themed(charts.chance_reliability(result, horizon), 240) if grouped else None,
        smallest=charts.SMALLEST_GROUP,
    )
    return Section("calibration", say("analysis.calibration"), body)
