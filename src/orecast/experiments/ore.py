"""The iron ore report: PCA and a back-propagation network, one step ahead, static against dynamic."""

from dataclasses import replace

import numpy as np
import pandas as pd

from orecast.experiments.trial import Experiment, Run, Trial, comparisons, errors, measured
from orecast.forecasters.base import Fitted
from orecast.forecasters.pca_bp import components_of
from orecast.messages import Message
from orecast.stats import metrics

# Each one costs a fit of both forms.
MOST_ORIGINS = 260
PUBLISHED = "pca-bp-published"
FORMS = (PUBLISHED, "pca-bp")


def ore(trial: Trial) -> Experiment:
    """Run the iron ore report's experiment: one fit against a refit at every origin."""
    trial = _as_quoted(trial.one_step())
    test = trial.enough(trial.backtest[-MOST_ORIGINS:])
    models = trial.models(*FORMS)
    once, always = ({f"{name} ({way})": model for name, model in models.items()} for way in ("static", "dynamic"))
    static = trial.run(trial.models("no-change") | once, [trial.split(test.start, test)])
    dynamic = trial.run(always, [trial.split(row, range(row, row + 1)) for row in test])
    notes = [Message("experiment.refits", **trial.span(test))]
    tables = {}
    if fitted := static.folds[f"{PUBLISHED} (static)"][0].fitted:
        notes.append(_network(fitted))
        tables = {"variance": _variance(fitted), "loadings": _loadings(trial, fitted), "record": _record(fitted)}
    forecasts = pd.concat([static.forecasts, dynamic.forecasts], ignore_index=True)
    tables |= {"stops": _stops(dynamic), **_scores(trial, forecasts), "forecasts": forecasts}
    return trial.result("ore", [*notes, *static.failures, *dynamic.failures], tables)


def _as_quoted(trial: Trial) -> Trial:
    """Put quoted prices in place of the roll-free levels, since the report reads and forecasts those.

    Each outcome becomes the quote before it plus the same roll-free move, which works for one step only.
    """
    panel = trial.panel
    dataset = trial.dataset
    outcome = np.append(np.nan, panel.quoted[:-1, 0] + (panel.outcome[1:] - panel.level[:-1, 0]))
    return replace(
        trial, dataset=replace(dataset, features=replace(dataset.features, level=panel.quoted), outcome=outcome)
    )


def _network(fitted: Fitted) -> Message:
    """Describe the fitted network's size, and why its training stopped."""
    components = components_of(fitted).axes.shape[1]
    notes = fitted.notes
    sizes = {"components": components, "hidden": notes["hidden"], "epochs": len(fitted.arrays["loss"]) - 1}
    return Message("experiment.network", **sizes, best=notes["epoch"], why=Message(f"experiment.stop_{notes['stop']}"))


def _variance(fitted: Fitted) -> pd.DataFrame:
    """List each principal component's share of the variance."""
    components = components_of(fitted)
    shares = components.explained
    number = np.arange(1, len(components.explained) + 1)
    kept = number <= components.axes.shape[1]
    return pd.DataFrame({"component": number, "explained": shares, "cumulative": shares.cumsum(), "kept": kept})


def _loadings(trial: Trial, fitted: Fitted) -> pd.DataFrame:
    """List each series' loading on each component."""
    axes = components_of(fitted).axes
    names = [trial.panel.names[place] for place in (0, *fitted.drivers)]
    # A study may set a form in which each series gives several factors.
    series = pd.Index(np.repeat(names, len(axes) // len(names)), name="series")
    table = pd.DataFrame(axes, series, pd.RangeIndex(1, axes.shape[1] + 1, name="component"))
    return table.melt(ignore_index=False, value_name="loading").reset_index()


def _record(fitted: Fitted) -> pd.DataFrame:
    """List the training and validation loss, and mu, by epoch."""
    table = pd.DataFrame({name: fitted.arrays[name] for name in ("loss", "validation", "mu")})
    return table.assign(kept=table.index == int(fitted.notes["epoch"])).rename_axis("epoch").reset_index()


def _stops(run: Run) -> pd.DataFrame:
    """Count the fits by their reason for stopping."""
    stops = [(name, fold.fitted.notes["stop"]) for name, folds in run.folds.items() for fold in folds if fold.fitted]
    return pd.DataFrame(stops, columns=["model", "stop"]).value_counts(sort=False).reset_index(name="fits")


def _scores(trial: Trial, forecasts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Score the static and dynamic forms, and test the report's claims."""
    panel = trial.panel
    means = pd.Series(panel.quoted[:, 0] + panel.outcome - panel.level[:, 0], panel.origins)

    def scores(rows: pd.DataFrame) -> dict[str, float]:
        directions = {"direction": metrics.direction_recall(rows)}
        if trial.study.average:
            directions["direction_from_mean"] = metrics.direction_recall(rows.assign(last=rows.origin.map(means)))
        return {**errors(rows), **directions}

    ways = [(f"{name} (dynamic)", f"{name} (static)") for name in FORMS]
    levels = comparisons(forecasts, [*ways, *((dynamic, "no-change") for dynamic, _ in ways)])
    claims = pd.concat([levels, comparisons(forecasts, ways, "direction")], ignore_index=True)
    return {"scores": measured(forecasts, ["model"], scores), "claims": claims}
