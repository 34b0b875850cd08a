"""The sections on where the numbers came from: the data, its timing, and what is needed to repeat the run."""

from pathlib import Path

import pandas as pd
import tomlkit

from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.pages import render
from orecast.report.parts import Part, Section
from orecast.study.study import Study


def provenance_part(result: Result) -> Part:
    timings, quality = _without_folders(result.timeline.timings), _without_folders(result.quality)
    timings["frequency"] = [say(f"frequency.{frequency}") for frequency in timings.frequency]
    timings["dates"] = [say(f"frequency.dates_{dating}") for dating in timings.dates]
    rolls = result.rolls.sort_values("date", ascending=False)
    data = render(
        "data.html",
        findings=[(row.finding, _place(row.file, row.row)) for row in quality.itertuples()],
        timings=timings,
        assumptions=result.timeline.assumptions,
        rolls=rolls[rolls.series == result.study.target],
    )
    repeat = render("repeat.html", result=result, study=_settings(result.study))
    return Part(
        sections=[Section("data", say("analysis.data"), data), Section("repeat", say("analysis.repeat"), repeat)],
        sheets={say("analysis.quality"): quality, say("analysis.timings"): timings, say("analysis.rolls"): rolls},
    )


def _place(file: str | None, row: int | None) -> str:
    return "" if pd.isna(file) or not file else file if pd.isna(row) else say("analysis.place", file=file, row=row)


def _without_folders(table: pd.DataFrame) -> pd.DataFrame:
    """A report is forwarded, and its readers have no need of the names of the author's folders."""
    return table.assign(file=[Path(file).name if isinstance(file, str | Path) else None for file in table.file])


def _settings(study: Study) -> str:
    keys = study.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    for table, key in [(keys, "graph"), *((series, "file") for series in keys["series"].values())]:
        if isinstance(table.get(key), str):
            table[key] = Path(table[key]).name
    return tomlkit.dumps(keys)
