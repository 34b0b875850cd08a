"""The sections on where the numbers came from: the data, its timing, and what is needed to repeat the run."""

from pathlib import Path

import pandas as pd
import tomlkit

from orecast.backtest.result import Result
from orecast.config.study import Study
from orecast.messages import translate
from orecast.report.parts import Part, Section, render


def provenance_part(result: Result) -> Part:
    """Build the sections and sheets on the data and on repeating the run."""
    timings = _without_folders(result.timeline.timings)
    quality = _without_folders(result.quality)
    timings["frequency"] = [translate(f"frequency.{frequency}") for frequency in timings.frequency]
    timings["dates"] = [translate(f"frequency.dates_{dating}") for dating in timings.dates]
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
        sections=[
            Section("data", translate("analysis.data"), data),
            Section("repeat", translate("analysis.repeat"), repeat),
        ],
        sheets={
            translate("analysis.quality"): quality,
            translate("analysis.timings"): timings,
            translate("analysis.rolls"): rolls,
        },
    )


def _place(file: str | None, row: int | None) -> str:
    """Name the file and row of a finding."""
    return (
        "" if pd.isna(file) or not file else file if pd.isna(row) else translate("analysis.place", file=file, row=row)
    )


def _without_folders(table: pd.DataFrame) -> pd.DataFrame:
    """Keep only the files' names, since a report is forwarded and the author's folders are private."""
    return table.assign(file=[Path(file).name if isinstance(file, str | Path) else None for file in table.file])


def _settings(study: Study) -> str:
    """Write the study's settings as TOML, without its folders."""
    keys = study.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    for table, key in [(keys, "graph"), *((series, "file") for series in keys["series"].values())]:
        if isinstance(table.get(key), str):
            table[key] = Path(table[key]).name
    return tomlkit.dumps(keys)
