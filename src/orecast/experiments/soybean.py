"""The soybean study: multi-level attention against its baselines at each step ahead, and with each part off."""

import pandas as pd

from orecast.experiments.trial import (
    SEEDS,
    Experiment,
    Run,
    Trial,
    comparisons,
    errors,
    measured,
    over_seeds,
    stacked,
    varied,
)
from orecast.forecasters.neural import Attentive
from orecast.messages import Message

FORMS = ("mla-published", "mla")
BASELINES = {
    "mla-published": ("da-rnn-published", "seq2seq-published", "lstm-published", "arima-published"),
    "mla": ("da-rnn", "seq2seq", "lstm", "arima"),
}
PARTS = ("local_attention", "global_attention", "temporal_attention", "fusion")
LEVELS = ("variable", "market", "time")


def soybean(trial: Trial) -> Experiment:
    """Run the soybean study's experiment: the network against its baselines, and with each part off."""
    test = trial.enough(trial.backtest)
    models = trial.models("no-change", *(name for form in FORMS for name in (form, *BASELINES[form])))
    parts = {(form, f"{form} ({part} = false)"): part for form in FORMS for part in PARTS}
    without = {name: varied(models[form], **{part: False}) for (form, name), part in parts.items()}
    run = trial.run(models | without, [trial.split(test.start, test)], SEEDS)
    whole, ablation = (
        run.forecasts[run.forecasts.model.isin(names)] for names in (models, ["no-change", *FORMS, *without])
    )
    pairs = [(form, other) for form in FORMS for other in (*BASELINES[form], "no-change")]
    steps = measured(whole, ["horizon", "model"], errors)
    tables = {
        "steps": steps.sort_values("horizon", kind="stable", ignore_index=True),
        "claims": comparisons(whole, pairs),
        "ablation": over_seeds(ablation),
        "ablation_claims": comparisons(ablation, parts),
        **_attention(trial, run, test),
        "forecasts": trial.first_seed(whole),
    }
    method = Message("experiment.one_fit", **trial.span(test), steps=trial.dataset.steps)
    return trial.result("soybean", [method, Message("experiment.seeds", count=SEEDS), *run.failures], tables)


def _attention(trial: Trial, run: Run, test: range) -> dict[str, pd.DataFrame]:
    """Gather the attention weights of both forms, by level."""
    maps: dict[str, dict[str, pd.DataFrame]] = {level: {} for level in LEVELS}
    for name in FORMS:
        fitted = run.folds[name][0].fitted
        if fitted and isinstance(fitted.model, Attentive):
            for level, table in fitted.model.attention(fitted, trial.dataset.features[: test.stop], test.start).items():
                maps[level][name] = table.melt(ignore_index=False, value_name="weight").reset_index()
    return {f"attention_{level}": stacked(tables) for level, tables in maps.items()}
