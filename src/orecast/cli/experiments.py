"""`experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from orecast.api import experiments as api
from orecast.api.places import result_file
from orecast.cli.common import Lang, Out, Target, plainly, progress_bar
from orecast.messages import say


def experiment(
    name: Annotated[str, typer.Argument(help=say("experiment.name"))],
    study: Annotated[Path, typer.Argument(help=say("cli.study"))],
    out: Out = None,
    target: Target = None,
    lang: Lang = None,
) -> None:
    from orecast.report.experiment import PAGE, findings

    folder = out or Path(f"{study.stem}-{name}-experiment")
    with plainly(lang):
        with progress_bar() as progress:
            result = api.experiment(name, study, target=target, out=folder, progress=progress)
        for line in (*result.notes, *findings(result), say("output.written", file=result_file(folder, PAGE))):
            typer.echo(str(line))
