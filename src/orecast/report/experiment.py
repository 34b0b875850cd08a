"""An experiment's report: one page that needs no network, and each of its tables as CSV."""

from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from orecast.experiments.result import Experiment
from orecast.messages import say
from orecast.report import numbers
from orecast.report.experiment_charts import CHARTS, Figure
from orecast.report.experiment_words import column, word
from orecast.report.formats import csv_bytes
from orecast.report.pages import render, table

# Not report.html, which a run may have written to the same folder.
PAGE = "experiment.html"

# Tables too long to read. They are drawn, and left to their CSV files.
DRAWN_ONLY = ("loss", "forecasts", "loadings", "record", "attention_variable", "attention_market", "attention_time")
# Columns of fixed words, which are put into the reader's language.
WORDS = {
    **dict.fromkeys(("set", "measure", "outcome", "kept"), word),
    "reason": lambda reason: say(f"analysis.reason_{reason}"),
    "stop": lambda reason: say(f"experiment.stop_{reason}"),
}
DIRECTIONS = ("direction", "direction_exact", "direction_not_wrong", "direction_from_mean")
FORMATS: dict[str, str | tuple] = {
    **dict.fromkeys(("model", "against", "series", "settings", *WORDS), "text"),
    **dict.fromkeys(("horizon", "component", "fits"), ("number", 0)),
    **dict.fromkeys(("ratio", "best", "worst"), ("number", 3)),
    **dict.fromkeys((*DIRECTIONS, "over_1_percent", "explained", "cumulative"), ("percent", 1)),
    "seeds_won": "percent",
    "mape": ("percent", 2),
    "p_value": "p_value",
}


@dataclass(frozen=True)
class Section:
    name: str
    figures: list[Figure]
    table: Markup


def experiment_files(result: Experiment) -> dict[str, bytes | None]:
    sections = [
        Section(name, CHARTS[name](rows) if name in CHARTS else [], Markup() if name in DRAWN_ONLY else _table(rows))
        for name, rows in result.tables.items()
    ]
    page = render("experiment.html", result=result, findings=findings(result), sections=sections)
    return {PAGE: page.encode(), **{f"{name}.csv": csv_bytes(rows) for name, rows in result.tables.items()}}


def findings(result: Experiment) -> list[str]:
    """A sentence for each of the study's claims."""
    sentences = []
    for row in result.tables.get("claims", pd.DataFrame()).itertuples():
        shown = numbers.percent if row.measure == "direction" else numbers.number
        figures = say(f"experiment.by_{row.measure}", value=shown(row.value), other=shown(row.other))
        key = f"experiment.found_{row.outcome.replace(' ', '_')}"
        sentences.append(say(key, model=row.model, against=row.against, figures=figures))
    return sentences


def _table(rows: pd.DataFrame) -> Markup:
    if "chosen" in rows:
        rows = rows[rows.chosen].drop(columns="chosen")
    rows = rows.assign(**{name: rows[name].map(WORDS[name], na_action="ignore") for name in rows if name in WORDS})
    return table(rows.rename(columns=column), {column(name): FORMATS.get(name, "number") for name in rows})
