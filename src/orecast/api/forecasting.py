"""Looking into files, and running studies: one, many, or as a published experiment."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.decisions import Changes
from orecast.messages import InputError, Language, or_raise, translate, use_language
from orecast.runner.arguments import public
from orecast.runner.places import demo_folder, start_renderer_for, write_overview, write_results
from orecast.runner.targets import TargetJob, Work, by_study, finish_all, jobs, on_cluster

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.walk import Progress
    from orecast.experiments.trial import Experiment
    from orecast.report.notebook import ShownResult
    from orecast.runner.studies import Accept, Data, Models, StudyLike


@public
def inspect(source: "str | PathLike[str] | pd.DataFrame | pd.Series", **reading: str) -> "pd.DataFrame":
    """List the series in a file, a table or a source, one row for each.

    The result's `attrs["notes"]` has a sentence for any sheets and rows that were left out.

    Args:
        source: A data file; a pandas, polars or Arrow table; a URL; a service's code, such as "fred:DCOILWTICO"; or
            with `sql` a database's address.
        **reading: The study file's reading keys, such as `encoding`, `date_format` and `decimal`.

    Example:
        print(orecast.inspect("simulated-prices.csv"))
    """
    from orecast.config.remote import keys_for_address
    from orecast.io.listing import list_series
    from orecast.io.opening import as_pandas
    from orecast.io.sources import try_source
    from orecast.runner.studies import reading_keys

    if isinstance(source, str) and (address := keys_for_address(source, "sql" in reading)):
        keys = reading_keys(reading | address)
        listing = list_series(try_source(keys), keys)
        # A service's table has many columns for each contract, of which the study would read one.
        return listing[listing.name.str.startswith(keys.column or "")].reset_index(drop=True)
    table = Path(source) if isinstance(source, str | PathLike) else as_pandas(source)
    return list_series(table, reading_keys(reading))


@public
def init(
    *files: str | PathLike[str],
    target: str | None = None,
    targets: Sequence[str] = (),
    out: str | PathLike[str] = "study.toml",
    **reading: str,
) -> Path:
    """Write a commented study of these files that runs as it is, and return its path.

    Args:
        *files: The data files.
        target: The series to forecast, by its name or a part of it. It is needed if the files hold several.
        targets: Several such series, for a study with many targets.
        out: The study file. One that exists is never overwritten.
        **reading: The study file's reading keys, such as `encoding`, `date_format` and `decimal`.

    Example:
        orecast.init("simulated-prices.csv", target="heavy scrap", out="mine.toml")
    """
    from orecast.io.draft import draft_study
    from orecast.io.output import write_files
    from orecast.panel.markets import propose_timing
    from orecast.runner.studies import reading_keys

    path = Path(out)
    if path.exists() or path.is_symlink():
        raise InputError("output.exists", file=path)
    paths = [Path(file).resolve() for file in files]
    named = [target] if target is not None else []
    text = draft_study(paths, [*named, *targets], path.resolve().parent, reading_keys(reading), propose_timing)
    write_files(path.parent, {path.name: text.encode()})
    return path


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
        what_if: Changes to series, such as {"rebar": -100} or {"rebar": "-5%@20"}, for a second forecast and plan.
        accept: Use the newest data even where it is implausible: of every series, or of those named.
        out: A folder for the report and tables. Without it nothing is written.
        lang: The report's language. The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        result = orecast.run("scrap-demo.toml", models={"fast": orecast.Ridge(half_life_years=2)})
        print(result.verdicts)
    """
    start_renderer_for(out)
    from orecast.config.study import with_today
    from orecast.io.output import check_writable
    from orecast.report.notebook import ShownResult
    from orecast.runner.studies import as_date, open_study, prepared_run

    with use_language(lang):
        spec, sources = open_study(study, data, target, models, tune, reading)
        spec = with_today(spec, stock, sale_stock, what_if)
        work = prepared_run(study, spec, [spec.target], sources, as_date(as_of), accept, models)
        if out is not None:
            check_writable(Path(out))
        result = ShownResult.of(or_raise(work(progress=progress)[spec.target]))
        for failure in result.failures if isinstance(models, Mapping) else ():
            warnings.warn(str(failure), RuntimeWarning, stacklevel=3)
        if out is not None:
            from orecast.report.files import run_files

            write_results(out, run_files(result))
    return result


@public
def demo(
    name: str = "scrap",
    *,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "ShownResult | pd.DataFrame":
    """Write an example study with its data, and run it there: with `run`, or with `run_all` if it has many targets.

    Args:
        name: "scrap", "ore", "soybean" or "yard", which are simulated, or "wti".
        out: The folder. The default is `orecast-demo-NAME`.
        lang: The report's language, "en" or "zh". The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        print(orecast.demo("wti"))
    """
    from orecast.demos import write_demo

    folder = demo_folder(name) if out is None else Path(out)
    with use_language(lang):
        study = write_demo(name, folder)
        return (run if len(jobs([study])) == 1 else run_all)(study, out=folder, progress=progress)


@public
def models() -> "pd.DataFrame":
    """List each model's name, what it is, and its settings with their defaults.

    Example:
        print(orecast.models().name.tolist())
    """
    import pandas as pd

    from orecast.forecasters.registry import MODELS, model_named, plugin_names

    descriptions = {name: translate(f"models.{name}") for name in MODELS} | dict.fromkeys(
        plugin_names(), translate("api.plugin")
    )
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
    from orecast.forecasters.registry import as_model

    check_contract(as_model("model", model), reads_drivers)


SECONDS_TO_CONNECT = 10


@public
def run_all(
    *studies: str | PathLike[str],
    data: "Data | None" = None,
    models: "Models | None" = None,
    tune: bool = False,
    as_of: str | date | None = None,
    accept: bool = False,
    reports: bool = False,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "pd.DataFrame":
    """Run every target of every study file, reading each data file once and fitting each study once.

    Gives the ensemble's forecast and verdict by target and horizon. A target with bad input stops no other: it has
    one row, with its `error`. The table's `attrs["orders"]` has sentences on the orders of each study with `targets`.

    Args:
        *studies: The study files.
        data: As for `run`.
        models: As for `run`.
        tune: As for `run`.
        as_of: As for `run`.
        accept: Use the newest data of every series, even where it is implausible.
        reports: Write each target's folder even in a study with over 75, which otherwise gets only the overview.
        out: A folder for `index.html` and `plan.csv`, with one for each target. Without it nothing is written.
        lang: The reports' language, "en" or "zh". The default is the system's.
        progress: Called with the targets done and their total.

    Example:
        print(orecast.run_all("scrap-demo.toml", models="ridge"))
    """
    import pandas as pd

    from orecast.io.opening import data_as_pandas
    from orecast.io.output import check_writable
    from orecast.io.sources import Sources
    from orecast.report import overview
    from orecast.runner.studies import as_date, open_study, prepared_run

    with use_language(lang):
        sources = Sources(data_as_pandas(data))
        day = as_date(as_of)
        todo = jobs(studies)
        if out is not None:
            check_writable(Path(out))
        entries: dict[TargetJob, overview.OverviewRow] = {}
        work = []
        for path, own in by_study(todo).items():
            try:
                spec, _ = open_study(path, None, own[0].target, models, tune)
                by_target = {job.target or spec.target: job for job in own}
                groups = spec.units_of_work
                with_reports = out is not None and (reports or len(spec.pools) == 1)
                work += [
                    Work(
                        [by_target[name] for name in group],
                        partial(prepared_run, path, spec, group, sources, day, accept, models),
                        with_reports,
                        is_piece=len(groups) > 1 or len(own) == 1,
                    )
                    for group in groups
                ]
            except InputError as error:
                entries |= {job: overview.refused_row(job.label, error) for job in own}
        for job, entry, files in finish_all(work):
            try:
                if out is not None and files:
                    write_results(Path(out) / job.place, files)
                entries[job] = entry
            except InputError as error:
                entries[job] = overview.refused_row(job.label, error)
            if progress:
                progress(len(entries), len(todo))
        if out is not None:
            write_overview(Path(out), [entries[job] for job in todo])
        table = pd.concat([entries[job].rows for job in todo], ignore_index=True).reindex(columns=overview.COLUMNS)
        yards = overview.yards_by_folder([entries[job] for job in todo]).values()
        table.attrs["orders"] = [line for own in yards for yard in own for line in yard.summary]
    return table


@public
@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Fit the models, and score and report many targets, on a Dask cluster within this block.

    Workers are sent arrays, never files, and need the same version of Orecast.

    Args:
        address: The scheduler's address, such as "tcp://127.0.0.1:8786". None changes nothing.

    Example:
        with orecast.cluster(None):
            orecast.run("scrap-demo.toml", models="ridge")
    """
    if address is None:
        yield
        return
    if not find_spec("distributed"):
        raise InputError("desk.needs_extra")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError("desk.no_cluster", address=address, why=error) from None
    token = on_cluster.set(True)
    try:
        with client, parallel_config(backend="dask"):
            yield
    finally:
        on_cluster.reset(token)


@public
def experiment(
    name: str,
    study: "StudyLike",
    *,
    data: "Data | None" = None,
    target: str | None = None,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "Experiment":
    """Run one of the published studies' own experiments on a study. The result has its `tables` by name.

    Args:
        name: "scrap", "ore" or "soybean".
        study: As for `run`.
        data: As for `run`.
        target: As for `run`.
        out: A folder for the report and tables. Without it nothing is written.
        lang: The report's language, "en" or "zh". The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        print(orecast.experiment("ore", "simulated-stocks.csv").tables["scores"])
    """
    from orecast.experiments import EXPERIMENTS
    from orecast.experiments.trial import Trial
    from orecast.io.output import check_writable
    from orecast.panel.build import build_timeline
    from orecast.pipeline import make_dataset
    from orecast.report.experiment import experiment_files
    from orecast.runner.studies import existing_store, open_study, series_as_read

    with use_language(lang):
        if not (conduct := EXPERIMENTS.get(name.strip().lower())):
            raise InputError("experiment.unknown", name=name, known=list(EXPERIMENTS))
        spec, sources = open_study(study, data, target)
        timeline = build_timeline(spec, series_as_read(spec, sources, existing_store(study, spec)))
        if out is not None:
            check_writable(Path(out))
        result = conduct(Trial(spec, timeline.panel, make_dataset(spec, timeline), progress))
        if out is not None:
            write_results(out, experiment_files(result))
    return result
