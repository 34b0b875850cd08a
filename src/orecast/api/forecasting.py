"""Running a study."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.decisions import Changes, with_today
from orecast.api.places import write_results
from orecast.messages import Language, say, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Accept, Data, StudyLike
    from orecast.evaluation.walk import Progress
    from orecast.report.notebook import ShownResult


def run(
    study: "StudyLike",
    *,
    data: "Data | None" = None,
    target: str | None = None,
    models: str | Sequence[str] | None = None,
    tune: bool = False,
    reading: Mapping[str, str] | None = None,
    as_of: str | date | None = None,
    stock: float | None = None,
    sale_stock: float | None = None,
    what_if: Changes | None = None,
    accept: "Accept" = False,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "ShownResult":
    """Backtest a study and forecast from its latest origin. A store beside the study file is read too.

    Args:
        study: A study file; a dictionary of its keys; or a data file or pandas object, all of whose series are used.
        data: Pandas objects that stand in for files, by the name of the series or of the file.
        target: The series to forecast, where the study names none or another.
        models: The ensemble's members, or "all".
        tune: Choose each member's settings by cross-validation on the rows before the backtest.
        reading: For a data file, keys that settle how it is read, such as `date_format`.
        as_of: Use only what was known on this date.
        stock: Today's stock, for the buying plan, or the selling plan if there is no other.
        sale_stock: Today's stock for the selling plan.
        what_if: Changes to the latest values of series, such as {"rebar": -100}, for a second forecast and plan.
        accept: Use the newest data even where it is implausible: of every series, or of those named.
        out: A folder for the report and tables. Without it nothing is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.
    """
    from orecast.api.studies import as_date, existing_store, open_study, prepared_run
    from orecast.report.files import run_files
    from orecast.report.folder import check_writable
    from orecast.report.notebook import ShownResult

    with speaking(lang):
        spec, sources = open_study(study, data, target, models, tune, reading)
        spec = with_today(spec, stock, sale_stock, what_if)
        work = prepared_run(spec, sources, existing_store(study, spec), as_date(as_of), accept)
        if out is not None:
            check_writable(Path(out))
        result = ShownResult.of(work(progress=progress))
        if out is not None:
            write_results(out, run_files(result))
    return result


def demo(
    name: str = "scrap",
    *,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "ShownResult":
    """Write an example study with its data to `out` (by default `orecast-demo-NAME`), and run it there."""
    from orecast.demos import write_demo

    folder = demo_folder(name) if out is None else Path(out)
    with speaking(lang):
        return run(write_demo(name, folder), out=folder, progress=progress)


def demo_folder(name: str) -> Path:
    return Path(f"orecast-demo-{name}")


def models() -> "pd.DataFrame":
    """Each model's name, what it is, and its settings with their defaults."""
    import pandas as pd

    from orecast.models.registry import MODELS

    rows = [(name, say(f"models.{name}"), model.model_dump(mode="json")) for name, model in MODELS.items()]
    return pd.DataFrame(rows, columns=["name", "description", "settings"])
