"""Running a study."""

from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.arguments import public
from orecast.api.decisions import Changes
from orecast.api.places import demo_folder, write_results
from orecast.messages import Language, say, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Accept, Data, Models, StudyLike
    from orecast.evaluation.walk import Progress
    from orecast.report.notebook import ShownResult


@public
def run(
    study: "StudyLike",
    *,
    data: "Data | None" = None,
    target: str | None = None,
    models: "Models | None" = None,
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
    """Backtest a study and forecast from its latest origin. A store beside the study file is read, and left as it is.

    Args:
        study: A study file; a `Study`, or a dictionary of its keys; or a data file or table, all of whose series are
            used. A table may be from pandas, polars or Arrow, wide or with the columns `unique_id`, `ds` and `y`.
        data: Tables that stand in for files, by the name of the series or of the file. Where `study` is itself a table,
            they are further drivers.
        target: The series to forecast, where the study names none or another.
        models: The ensemble's members: their names, or "all"; or by names of your own, each a `Model`, a scikit-learn
            regressor or a built-in model's name.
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

    Example:
        result = orecast.run("scrap-demo.toml", models={"fast": orecast.Ridge(half_life_years=2)})
        print(result.verdicts)
    """
    from orecast.api.studies import as_date, existing_store, open_study, prepared_run
    from orecast.report.files import run_files
    from orecast.report.folder import check_writable
    from orecast.report.notebook import ShownResult
    from orecast.study.study import with_today

    with speaking(lang):
        spec, sources = open_study(study, data, target, models, tune, reading)
        spec = with_today(spec, stock, sale_stock, what_if)
        work = prepared_run(spec, sources, existing_store(study, spec), as_date(as_of), accept, models)
        if out is not None:
            check_writable(Path(out))
        result = ShownResult.of(work(progress=progress))
        if out is not None:
            write_results(out, run_files(result))
    return result


@public
def demo(
    name: str = "scrap",
    *,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "ShownResult":
    """Write an example study with its data, and run it there.

    Args:
        name: "scrap", "ore" or "soybean", which are simulated, or "wti".
        out: The folder. The default is `orecast-demo-NAME`.
        lang: The report's language, "en" or "zh". The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        print(orecast.demo("wti"))
    """
    from orecast.demos import write_demo

    folder = demo_folder(name) if out is None else Path(out)
    with speaking(lang):
        return run(write_demo(name, folder), out=folder, progress=progress)


@public
def models() -> "pd.DataFrame":
    """List each model's name, what it is, and its settings with their defaults.

    Example:
        print(orecast.models().name.tolist())
    """
    import pandas as pd

    from orecast.models.registry import MODELS, model_named, plugin_names

    descriptions = {name: say(f"models.{name}") for name in MODELS} | dict.fromkeys(plugin_names(), say("api.plugin"))
    rows = [(name, text, model_named(name).model_dump(mode="json")) for name, text in descriptions.items()]
    return pd.DataFrame(rows, columns=["name", "description", "settings"])


@public
def check_model(model: object, *, reads_drivers: bool = True) -> None:
    """Test that a model keeps the contract on a simulated market, and raise `AssertionError` if it does not.

    The same seed must give the same forecast, storing a fit and adding later data must change nothing, a driver that
    falls silent must leave the forecast finite, and a planted lead must be learned.

    Args:
        model: A `Model`, or a scikit-learn regressor.
        reads_drivers: False for a model of the target alone, which cannot learn the planted lead.

    Example:
        orecast.check_model(orecast.Ridge(max_drivers=3))
    """
    from orecast.experiments.contract import check_contract
    from orecast.models.registry import as_model

    check_contract(as_model("model", model), reads_drivers)
