"""The scrap study: a TCN against ARIMA, LSTM and GRU, one step ahead, on an 85/15 split by date."""

import numpy as np
import pandas as pd

from orecast.backtest.splits import known_drivers
from orecast.backtest.tuning import Tuned, tune
from orecast.experiments.trial import (
    SEEDS,
    Experiment,
    Run,
    Trial,
    comparisons,
    measured,
    over_seeds,
    stacked,
    varied,
)
from orecast.features.encoding import MinMax
from orecast.forecasters.base import Model
from orecast.messages import Message
from orecast.stats import metrics

TRAINING_SHARE = 0.85
# Twenty years of days. Older origins would only add to the time taken.
MOST_TRAINING_ORIGINS = 5000
DEFAULTS = ("tcn", "arima", "lstm", "gru")
PUBLISHED = tuple(f"{name}-published" for name in DEFAULTS)
# The training set's first origins have too little past to be forecast from.
LEAD_IN = 33


def scrap(trial: Trial) -> Experiment:
    """Run the scrap study's experiment: tune, fit once on 85% of the rows, and test on the rest."""
    trial = trial.one_step()
    backtest = trial.backtest
    test = trial.enough(range(round(TRAINING_SHARE * backtest.stop), backtest.stop))
    training = range(max(test.start - MOST_TRAINING_ORIGINS, 0), test.start)
    before = min(backtest.start, test.start)
    tuned = {
        name: tune(model, trial.dataset, before, trial.study.seed, progress=trial.progress)
        for name, model in trial.models(*PUBLISHED).items()
    }
    # The presets learn from fewer of the latest origins than the training set may hold.
    published = {name: varied(each.model, history=len(training)) for name, each in tuned.items()}
    models = trial.models("no-change") | published | trial.models(*DEFAULTS)
    run = trial.run(models, [trial.split(test.start, range(training.start + LEAD_IN, test.stop))], SEEDS)
    graphs = trial.run(_graph_variants(trial), [trial.split(test.start, test)], SEEDS)
    split = Message("experiment.split", **trial.span(test), training=len(training), date=trial.panel.origins[before])
    graph = trial.dataset.graph
    notes = [
        split,
        Message("experiment.seeds", count=SEEDS),
        Message("experiment.graph", name=graph.name) if graph else Message("experiment.graphless"),
    ]
    tables = {"granger": _granger(trial, test.start), "tuning": _tuning(tuned), **_scores(trial, run, training)}
    tables |= _graph_tables(graphs.forecasts)
    return trial.result("scrap", [*notes, *run.failures, *graphs.failures], tables)


def _granger(trial: Trial, refit: int) -> pd.DataFrame:
    """List the Granger screen's results at this refit."""
    screen = trial.dataset.window(refit, known_drivers(trial.panel.level, refit)).screen
    rows = [(trial.panel.names[result.driver], result.p_value, result.reason) for result in screen.results]
    return pd.DataFrame(rows, columns=["series", "p_value", "reason"])


def _tuning(tuned: dict[str, Tuned]) -> pd.DataFrame:
    """List the settings that were tried for each model, with their scores."""

    def shown(each: Tuned) -> pd.DataFrame:
        rows = each.table[list(each.model.space)].to_dict("records")
        settings = [", ".join(f"{name} = {value}" for name, value in row.items()) for row in rows]
        return pd.DataFrame({"settings": settings, "ratio": each.table.score, "chosen": each.table.chosen})

    return stacked({name: shown(each) for name, each in tuned.items()})


def _scores(trial: Trial, run: Run, training: range) -> dict[str, pd.DataFrame]:
    """Score the models on both sets, and test the study's claims."""
    span = MinMax.of(trial.panel.level[training.start : training.stop + 1, :1]).span[0]
    later = run.forecasts.origin >= trial.panel.origins[training.stop]
    both = run.forecasts.assign(set=np.where(later, "test", "training"))
    test = run.forecasts[later]
    fit = measured(both, ["set", "model"], lambda rows: _fit(rows, span))
    fits = {name: fitted for name in PUBLISHED if (fitted := run.folds[name][0].fitted) and "loss" in fitted.arrays}
    pairs = [(ours, other) for ours, *others in (PUBLISHED, DEFAULTS) for other in (*others, "no-change")]
    return {
        "fit": fit.sort_values("set", ascending=False, kind="stable", ignore_index=True),
        "errors": measured(test, ["model"], _errors),
        "claims": comparisons(test, pairs),
        "loss": stacked({name: _loss(fitted.arrays["loss"]) for name, fitted in fits.items()}),
        "forecasts": trial.first_seed(test),
    }


def _fit(rows: pd.DataFrame, span: float) -> dict[str, float]:
    """Compute the scaled MSE, and direction accuracy in each of its readings."""
    called = np.sign(rows.forecast - rows["last"])
    came = np.sign(rows.actual - rows["last"])
    return {
        "scaled_mse": (metrics.rmse(rows) / span) ** 2,
        "direction": metrics.direction_recall(rows),
        # The study counts every row, and does not say what a row with no move counts as. These are both readings.
        "direction_exact": (called == came).mean(),
        "direction_not_wrong": (called * came >= 0).mean(),
    }


def _errors(rows: pd.DataFrame) -> dict[str, float]:
    """Compute the absolute errors that the study reports."""
    misses = (rows.forecast - rows.actual).abs()
    shares = metrics.percentage_errors(rows).dropna()
    sizes = {"mae": misses.mean(), "median_error": misses.median(), "over_1_percent": (shares > 0.01).mean()}
    return {**sizes, "ratio": metrics.relative_rmse(rows)}


def _loss(loss: np.ndarray) -> pd.DataFrame:
    """Turn a loss curve into a table by epoch."""
    return pd.DataFrame({"epoch": np.arange(1, len(loss) + 1), "loss": loss})


def _graph_variants(trial: Trial) -> dict[str, Model]:
    """Build the TCN without attention, and with it under each kind of graph."""
    models = trial.models("no-change", "tcn", "tcn-attention")
    attention = models.pop("tcn-attention")
    graphs = ("given", "none", "shuffled") if trial.dataset.graph else ("none",)
    return models | {f"tcn-attention (graph = {graph})": varied(attention, graph=graph) for graph in graphs}


def _graph_tables(forecasts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Compare the TCN's variants, to see what attention and the graph add."""
    given, none, shuffled = (f"tcn-attention (graph = {graph})" for graph in ("given", "none", "shuffled"))
    pairs = [(none, "tcn"), (given, "tcn"), (given, none), (given, shuffled)]
    return {"graphs": over_seeds(forecasts), "graph_claims": comparisons(forecasts, pairs)}
