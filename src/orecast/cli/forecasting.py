"""`run`, `demo` and `models`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orecast.api import desk
from orecast.api import forecasting as api
from orecast.api.places import demo_folder, result_file, results_folder
from orecast.api.targets import jobs
from orecast.cli.common import Accept, Lang, Members, Out, Reading, Target, pairs, plainly, progress_bar
from orecast.cli.decisions import SaleStock, Stock, WhatIf, changes
from orecast.messages import InputError, say

if TYPE_CHECKING:
    from orecast.pipeline.result import Result


def run(
    studies: Annotated[list[Path], typer.Argument(help=say("desk.studies_help"))],
    out: Out = None,
    target: Target = None,
    members: Members = None,
    tune: Annotated[bool, typer.Option("--tune", help=say("cli.tune"))] = False,
    as_of: Annotated[str | None, typer.Option(help=say("cli.as_of"), metavar="DATE")] = None,
    reading: Reading = None,
    stock: Stock = None,
    sale_stock: SaleStock = None,
    what_if: WhatIf = None,
    accept: Accept = False,
    cluster: Annotated[str | None, typer.Option(help=say("desk.cluster_help"), metavar="ADDRESS")] = None,
    lang: Lang = None,
) -> None:
    folder = out or results_folder(Path(studies[0].name if len(studies) == 1 else "studies"))
    shared: dict[str, Any] = {"models": members, "tune": tune, "as_of": as_of, "accept": accept, "out": folder}
    with plainly(lang), desk.cluster(cluster):
        own: dict[str, Any] = {
            "target": target,
            "reading": pairs(reading) or None,
            "stock": stock,
            "sale_stock": sale_stock,
        }
        own["what_if"] = changes(what_if) or None
        if len(studies) == 1 and (target or len(jobs(studies)) == 1):
            with progress_bar() as progress:
                result = api.run(studies[0], progress=progress, **shared, **own)
            show(result, folder)
        elif any(value is not None for value in own.values()):
            raise InputError("desk.one_only")
        else:
            _run_all(studies, shared)


def _run_all(studies: list[Path], options: dict[str, Any]) -> None:
    with progress_bar() as progress:
        failed = desk.run_all(*studies, progress=progress, **options).dropna(subset="error")
    for row in failed.itertuples():
        typer.echo(f"[{row.study}] {row.error}", err=True)
    typer.echo(say("desk.written", file=result_file(options["out"], "index.html")))
    raise typer.Exit(2 if len(failed) else 0)


def demo(
    name: Annotated[str, typer.Argument(help=say("cli.demo_name"))] = "scrap", out: Out = None, lang: Lang = None
) -> None:
    folder = out or demo_folder(name)
    with plainly(lang):
        with progress_bar() as progress:
            result = api.demo(name, out=folder, progress=progress)
        show(result, folder)


def models(lang: Lang = None) -> None:
    with plainly(lang):
        for model in api.models().itertuples():
            typer.echo(f"{typer.style(model.name, bold=True)}: {model.description}")
            for setting, value in model.settings.items():
                typer.echo(f"    {setting} = {json.dumps(value)}")


def show(result: "Result", folder: Path) -> None:
    from orecast.report.decisions import actions
    from orecast.report.words import headline

    for line in (*headline(result), *actions(result), *result.decisions.skipped, *result.failures):
        typer.echo(str(line))
    if any(finding.kind == "held" for finding in result.timeline.findings):
        typer.echo(say("daily.how_to_accept_run"))
    if len(result.quality):
        typer.echo(say("cli.findings", count=len(result.quality)))
    typer.echo(say("output.written", file=result_file(folder)))
