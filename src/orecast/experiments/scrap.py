"""The scrap study: a TCN against ARIMA, LSTM and GRU, one step ahead, on an 85/15 split by date."""

import numpy as np
import pandas as pd

from orecast.evaluation import metrics
from orecast.evaluation.tuning import Tuned, known_drivers, tune
from orecast.experiments import measures
from orecast.experiments.result import Experiment
from orecast.experiments.trial import SEEDS, Run, Trial, stacked, varied
from orecast.features.scaling import MinMax
from orecast.messages import Message
from orecast.models.base import Model

TRAINING_SHARE = 0.85
# Twenty years of days. Older origins would only add to the time taken.
MOST_TRAINING_ORIGINS = 5000
DEFAULTS = ("tcn", "arima", "lstm", "gru")
PUBLISHED = tuple(f"{name}-published" for name in DEFAULTS)
# The training set's first origins have too little past to be forecast from.
LEAD_IN = 33


def scrap(trial: Trial) -> Experiment:
    trial = trial.one_step()
    backtest = trial.backtest
    test = trial.enough(range(round(TRAINING_SHARE * backtest.stop), backtest.stop))
    training = range(max(test.start - MOST_TRAINING_ORIGINS, 0), test.start)
    before = min(backtest.start, test.start)
    tuned = {
        name: tune(model, trial.history, before, trial.study.seed, progress=trial.progress)
        for name, model in trial.models(*PUBLISHED).items()
    }
    # The presets learn from fewer of the latest origins than the training set may hold.
    published = {name: varied(each.model, history=len(training)) for name, each in tuned.items()}
    models = trial.models("no-change") | published | trial.models(*DEFAULTS)
    run = trial.run(models, [trial.segment(test.start, range(training.start + LEAD_IN, test.stop))], SEEDS)
    graphs = trial.run(_graph_variants(trial), [trial.segment(test.start, test)], SEEDS)
    split = Message("experiment.split", **trial.span(test), training=len(training), date=trial.panel.origins[before])
    graph = trial.history.graph
    notes = [
        split,
        Message("experiment.seeds", count=SEEDS),
        Message("experiment.graph", name=graph.name) if graph else Message("experiment.graphless"),
    ]
    tables = {"granger": _granger(trial, test.start), "tuning": _tuning(tuned), **_scores(trial, run, training)}
    tables |= _graph_tables(graphs.forecasts)
    return trial.result("scrap", [*notes, *run.failures, *graphs.failures], tables)


def _granger(trial: Trial, refit: int) -> pd.DataFrame:
    screen = trial.history.window(refit, known_drivers(trial.history, refit)).screen
    rows = [(trial.panel.names[result.driver], result.p_value, result.reason) for result in screen.results]
    return pd.DataFrame(rows, columns=["series", "p_value", "reason"])


def _tuning(tuned: dict[str, Tuned]) -> pd.DataFrame:
    def shown(each: Tuned) -> pd.DataFrame:
        rows = each.table[list(each.model.space)].to_dict("records")
        settings = [", ".join(f"{name} = {value}" for name, value in row.items()) for row in rows]
        return pd.DataFrame({"settings": settings, "ratio": each.table.score, "chosen": each.table.chosen})

    return stacked({name: shown(each) for name, each in tuned.items()})


def _scores(trial: Trial, run: Run, training: range) -> dict[str, pd.DataFrame]:
    span = MinMax.of(trial.panel.level[training.start : training.stop + 1, :1]).span[0]
    later = run.forecasts.origin >= trial.panel.origins[training.stop]
    both, test = run.forecasts.assign(set=np.where(later, "test", "training")), run.forecasts[later]
    fit = measures.measured(both, ["set", "model"], lambda rows: _fit(rows, span))
    fits = {name: fitted for name in PUBLISHED if (fitted := run.folds[name][0].fitted) and "loss" in fitted.arrays}
    pairs = [(ours, other) for ours, *others in (PUBLISHED, DEFAULTS) for other in (*others, "no-change")]
    return {
        "fit": fit.sort_values("set", ascending=False, kind="stable", ignore_index=True),
        "errors": measures.measured(test, ["model"], _errors),
        "claims": measures.comparisons(test, pairs),
        "loss": stacked({name: _loss(fitted.arrays["loss"]) for name, fitted in fits.items()}),
        "forecasts": trial.first_seed(test),
    }


def _fit(rows: pd.DataFrame, span: float) -> dict[str, float]:
    called, came = np.sign(rows.forecast - rows["last"]), np.sign(rows.actual - rows["last"])
    return {
        "scaled_mse": (metrics.rmse(rows) / span) ** 2,
        "direction": metrics.direction_recall(rows),
        # The study counts every row, and does not say what a row with no move counts as. These are both readings.
        "direction_exact": (called == came).mean(),
        "direction_not_wrong": (called * came >= 0).mean(),
    }


def _errors(rows: pd.DataFrame) -> dict[str, float]:
    misses, shares = (rows.forecast - rows.actual).abs(), metrics.percentage_errors(rows).dropna()
    sizes = {"mae": misses.mean(), "median_error": misses.median(), "over_1_percent": (shares > 0.01).mean()}
    return {**sizes, "ratio": metrics.relative_rmse(rows)}


def _loss(loss: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"epoch": np.arange(1, len(loss) + 1), "loss": loss})


def _graph_variants(trial: Trial) -> dict[str, Model]:
    models = trial.models("no-change", "tcn", "tcn-attention")
    attention = models.pop("tcn-attention")
    graphs = ("given", "none", "shuffled") if trial.history.graph else ("none",)
    return models | {f"tcn-attention (graph = {graph})": varied(attention, graph=graph) for graph in graphs}


def _graph_tables(forecasts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    given, none, shuffled = (f"tcn-attention (graph = {graph})" for graph in ("given", "none", "shuffled"))
    pairs = [(none, "tcn"), (given, "tcn"), (given, none), (given, shuffled)]
    return {"graphs": measures.over_seeds(forecasts), "graph_claims": measures.comparisons(forecasts, pairs)}
