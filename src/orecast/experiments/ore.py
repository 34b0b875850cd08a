"""The iron ore report: PCA and a back-propagation network, one step ahead, static against dynamic."""

from dataclasses import replace

import numpy as np
import pandas as pd

from orecast.evaluation import metrics
from orecast.experiments import measures
from orecast.experiments.result import Experiment
from orecast.experiments.trial import Run, Trial
from orecast.messages import Message
from orecast.models.base import Fitted
from orecast.models.pca_bp import components_of

# Each one costs a fit of both forms.
MOST_ORIGINS = 260
PUBLISHED = "pca-bp-published"
FORMS = (PUBLISHED, "pca-bp")


def ore(trial: Trial) -> Experiment:
    trial = _as_quoted(trial.one_step())
    test = trial.enough(trial.backtest[-MOST_ORIGINS:])
    models = trial.models(*FORMS)
    once, always = ({f"{name} ({way})": model for name, model in models.items()} for way in ("static", "dynamic"))
    static = trial.run(trial.models("no-change") | once, [trial.segment(test.start, test)])
    dynamic = trial.run(always, [trial.segment(row, range(row, row + 1)) for row in test])
    notes, tables = [Message("experiment.refits", **trial.span(test))], {}
    if fitted := static.folds[f"{PUBLISHED} (static)"][0].fitted:
        notes.append(_network(fitted))
        tables = {"variance": _variance(fitted), "loadings": _loadings(trial, fitted), "record": _record(fitted)}
    forecasts = pd.concat([static.forecasts, dynamic.forecasts], ignore_index=True)
    tables |= {"stops": _stops(dynamic), **_scores(trial, forecasts), "forecasts": forecasts}
    return trial.result("ore", [*notes, *static.failures, *dynamic.failures], tables)


def _as_quoted(trial: Trial) -> Trial:
    """The report reads and forecasts quoted prices, from which years of rolls carry the roll-free levels far away.

    Each outcome becomes the quote before it plus the same roll-free move, which works for one step only.
    """
    panel, history = trial.panel, trial.history
    outcome = np.append(np.nan, panel.quoted[:-1, 0] + (panel.outcome[1:] - panel.level[:-1, 0]))
    return replace(trial, history=replace(history, inputs=replace(history.inputs, level=panel.quoted), outcome=outcome))


def _network(fitted: Fitted) -> Message:
    components, notes = components_of(fitted).axes.shape[1], fitted.notes
    sizes = {"components": components, "hidden": notes["hidden"], "epochs": len(fitted.arrays["loss"]) - 1}
    return Message("experiment.network", **sizes, best=notes["epoch"], why=Message(f"experiment.stop_{notes['stop']}"))


def _variance(fitted: Fitted) -> pd.DataFrame:
    components = components_of(fitted)
    shares, number = components.explained, np.arange(1, len(components.explained) + 1)
    kept = number <= components.axes.shape[1]
    return pd.DataFrame({"component": number, "explained": shares, "cumulative": shares.cumsum(), "kept": kept})


def _loadings(trial: Trial, fitted: Fitted) -> pd.DataFrame:
    axes, names = components_of(fitted).axes, [trial.panel.names[place] for place in (0, *fitted.drivers)]
    # A study may set a form in which each series gives several factors.
    series = pd.Index(np.repeat(names, len(axes) // len(names)), name="series")
    table = pd.DataFrame(axes, series, pd.RangeIndex(1, axes.shape[1] + 1, name="component"))
    return table.melt(ignore_index=False, value_name="loading").reset_index()


def _record(fitted: Fitted) -> pd.DataFrame:
    table = pd.DataFrame({name: fitted.arrays[name] for name in ("loss", "validation", "mu")})
    return table.assign(kept=table.index == int(fitted.notes["epoch"])).rename_axis("epoch").reset_index()


def _stops(run: Run) -> pd.DataFrame:
    stops = [(name, fold.fitted.notes["stop"]) for name, folds in run.folds.items() for fold in folds if fold.fitted]
    return pd.DataFrame(stops, columns=["model", "stop"]).value_counts(sort=False).reset_index(name="fits")


def _scores(trial: Trial, forecasts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    panel = trial.panel
    means = pd.Series(panel.quoted[:, 0] + panel.outcome - panel.level[:, 0], panel.origins)

    def scores(rows: pd.DataFrame) -> dict[str, float]:
        directions = {"direction": metrics.direction_recall(rows)}
        if trial.study.average:
            directions["direction_from_mean"] = metrics.direction_recall(rows.assign(last=rows.origin.map(means)))
        return {**measures.errors(rows), **directions}

    ways = [(f"{name} (dynamic)", f"{name} (static)") for name in FORMS]
    levels = measures.comparisons(forecasts, [*ways, *((dynamic, "no-change") for dynamic, _ in ways)])
    claims = pd.concat([levels, measures.comparisons(forecasts, ways, "direction")], ignore_index=True)
    return {"scores": measures.measured(forecasts, ["model"], scores), "claims": claims}
