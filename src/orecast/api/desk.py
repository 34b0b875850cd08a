"""Many targets and many studies in one call, here or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.arguments import public
from orecast.api.places import write_results
from orecast.api.targets import finish_all, jobs, on_cluster
from orecast.messages import InputError, Language, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Data, Models
    from orecast.evaluation.walk import Progress


SECONDS_TO_CONNECT = 10


@public
def run_all(
    *studies: str | PathLike[str],
    data: "Data | None" = None,
    models: "Models | None" = None,
    tune: bool = False,
    as_of: str | date | None = None,
    accept: bool = False,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "pd.DataFrame":
    """Run every target of every study file, reading each data file once.

    Gives the ensemble's forecast and verdict by target and horizon. A target with bad input stops no other: it has
    one row, with its `error`.

    Args:
        *studies: The study files.
        data: As for `run`.
        models: As for `run`.
        tune: As for `run`.
        as_of: As for `run`.
        accept: Use the newest data of every series, even where it is implausible.
        out: A folder for `index.html`, and within it one for each target. Without it nothing is written.
        lang: The reports' language, "en" or "zh". The default is the system's.
        progress: Called with the targets done and their total.

    Example:
        print(orecast.run_all("scrap-demo.toml", models="ridge"))
    """
    import pandas as pd

    from orecast.api.studies import as_date, existing_store, open_study, prepared_run
    from orecast.reading.frames import data_as_pandas
    from orecast.reading.sources import Sources
    from orecast.report import overview
    from orecast.report.folder import check_writable

    with speaking(lang):
        sources, day, todo = Sources(data_as_pandas(data)), as_date(as_of), jobs(studies)
        if out is not None:
            check_writable(Path(out))
        entries, runs, stored = {}, {}, False
        for job in todo:
            try:
                spec, _ = open_study(job.study, None, job.target, models, tune)
                store = existing_store(job.study, spec)
                runs[job], stored = prepared_run(spec, sources, store, day, accept, models), stored or bool(store)
            except InputError as error:
                entries[job] = overview.failure(job.label, error)
        for job, entry, files in finish_all(runs, out is not None, here=stored or on_cluster.get()):
            try:
                if out is not None and files:
                    write_results(Path(out) / job.place, files)
                entries[job] = entry
            except InputError as error:
                entries[job] = overview.failure(job.label, error)
            if progress:
                progress(len(entries), len(todo))
        if out is not None:
            write_results(out, overview.overview_files([entries[job] for job in todo]))
    return pd.concat([entries[job].rows for job in todo], ignore_index=True).reindex(columns=overview.COLUMNS)


@public
@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Fit the models on a Dask cluster within this block.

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
