"""Running a published study's own experiment."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.arguments import public
from orecast.api.places import write_results
from orecast.messages import InputError, Language, speaking

if TYPE_CHECKING:
    from orecast.api.studies import Data, StudyLike
    from orecast.evaluation.walk import Progress
    from orecast.experiments.result import Experiment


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
    from orecast.api.studies import open_study
    from orecast.experiments.registry import EXPERIMENTS
    from orecast.experiments.trial import Trial
    from orecast.pipeline.forecast import make_history, read_series
    from orecast.report.experiment import experiment_files
    from orecast.report.folder import check_writable
    from orecast.timeline.build import build_timeline

    with speaking(lang):
        if not (conduct := EXPERIMENTS.get(name.strip().lower())):
            raise InputError("experiment.unknown", name=name, known=list(EXPERIMENTS))
        spec, sources = open_study(study, data, target)
        timeline = build_timeline(spec, read_series(spec, sources))
        if out is not None:
            check_writable(Path(out))
        result = conduct(Trial(spec, timeline.panel, make_history(spec, timeline), progress))
        if out is not None:
            write_results(out, experiment_files(result))
    return result
