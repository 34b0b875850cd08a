"""The soybean study: multi-level attention against its baselines at each step ahead, and with each part off."""

import pandas as pd

from orecast.experiments import measures
from orecast.experiments.result import Experiment
from orecast.experiments.trial import SEEDS, Run, Trial, stacked, varied
from orecast.messages import Message
from orecast.models.attentive import Attentive

FORMS = ("mla-published", "mla")
BASELINES = {
    "mla-published": ("da-rnn-published", "seq2seq-published", "lstm-published", "arima-published"),
    "mla": ("da-rnn", "seq2seq", "lstm", "arima"),
}
PARTS = ("local_attention", "global_attention", "temporal_attention", "fusion")
LEVELS = ("variable", "market", "time")


def soybean(trial: Trial) -> Experiment:
    test = trial.enough(trial.backtest)
    segments = [trial.segment(test.start, test)]
    run = trial.run(trial.models("no-change", *(name for form in FORMS for name in (form, *BASELINES[form]))), segments)
    whole = trial.models(*FORMS)
    without = {
        (form, f"{form} ({part} = false)"): varied(whole[form], **{part: False}) for form in FORMS for part in PARTS
    }
    variants = trial.models("no-change") | whole | {name: model for (_, name), model in without.items()}
    ablation = trial.run(variants, segments, SEEDS)
    pairs = [(form, other) for form in FORMS for other in (*BASELINES[form], "no-change")]
    tables = {
        "steps": measures.measured(run.forecasts, ["horizon", "model"], _scores).sort_values("horizon", kind="stable"),
        "claims": measures.comparisons(run.forecasts, pairs),
        "ablation": measures.over_seeds(ablation.forecasts),
        "ablation_claims": measures.comparisons(ablation.forecasts, without),
        **_attention(trial, run, test),
        "forecasts": run.forecasts,
    }
    note = Message("experiment.one_fit", **trial.span(test), steps=trial.history.steps)
    return trial.result("soybean", [note, *run.failures, *ablation.failures], tables)


def _scores(rows: pd.DataFrame) -> dict[str, object]:
    return {**measures.errors(rows), **measures.against_no_change(rows)}


def _attention(trial: Trial, run: Run, test: range) -> dict[str, pd.DataFrame]:
    maps: dict[str, dict[str, pd.DataFrame]] = {level: {} for level in LEVELS}
    for name in FORMS:
        fitted = run.folds[name][0].fitted
        if fitted and isinstance(fitted.model, Attentive):
            for level, table in fitted.model.attention(fitted, trial.history.inputs[: test.stop], test.start).items():
                maps[level][name] = table.melt(ignore_index=False, value_name="weight").reset_index()
    return {f"attention_{level}": stacked(tables) for level, tables in maps.items()}
