"""The sections on the forecast's past: its scores, and the calibration of its ranges."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import charts
from orecast.report.calls import shown_horizons, when
from orecast.report.drawing import themed
from orecast.report.numbers import number, p_value, percent
from orecast.report.pages import heading, render, table
from orecast.report.parts import Part, Section
from orecast.report.words import cautions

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


def _backtest(result: Result, verdicts: pd.DataFrame, horizons: list[int]) -> Section:
    drawn = {
        when(result, h): (themed(charts.levels(result, h), 190), themed(charts.changes(result, h), 190))
        for h in sorted({horizons[0], horizons[-1]})
    }
    body = render(
        "backtest.html",
        origins=result.backtest.origin.drop_duplicates(),
        cautions=cautions(result),
        verdicts=verdicts.assign(when=[when(result, horizon) for horizon in verdicts.horizon]),
        scores={when(result, horizon): _scores(result, horizon) for horizon in horizons},
        directions={when(result, horizon): _directions(result, horizon) for horizon in horizons},
        drawn=drawn,
        recent=charts.RECENT_CHANGES,
        yearly={when(result, horizon): _years(result, horizon) for horizon in horizons},
    )
    return Section("backtest", say("analysis.backtest"), body)


def _scores(result: Result, horizon: int) -> Markup:
    """Scores run down the page, so that no-change's stay in sight on a phone."""
    rivals = result.scores[result.scores.horizon == horizon].set_index("model").loc[list(RIVALS)]
    rows = [(heading(name), *rivals[name].map(form)) for name, form in SCORES.items() if rivals[name].notna().any()]
    return _side_by_side(rows, model_name("no-change"))


def _directions(result: Result, horizon: int) -> Markup:
    judged = result.verdicts.set_index("horizon").loc[horizon]
    rows = [(heading(n), percent(judged[n]), percent(judged[f"{n}_base_rate"])) for n in ("direction", "three_way")]
    test = (heading("direction_p_value"), p_value(judged.direction_p_value), "")
    return _side_by_side([rows[0], test, rows[1]], say("analysis.base_rate"))


def _side_by_side(rows: Sequence[tuple[str, ...]], rival: str) -> Markup:
    formats = {say("analysis.score"): "text", model_name("ensemble"): "figures", rival: "figures"}
    return table(pd.DataFrame(rows, columns=list(formats)), formats)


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
