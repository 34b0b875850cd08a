"""`run`, `demo` and `models`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orecast.api import forecasting as api
from orecast.cli.common import Lang, Members, Out, Reading, Target, pairs, plainly, progress_bar
from orecast.cli.decisions import SaleStock, Stock, WhatIf, changes
from orecast.messages import say

if TYPE_CHECKING:
    from orecast.pipeline.result import Result


def run(
    study: Annotated[Path, typer.Argument(help=say("cli.study"))],
    out: Out = None,
    target: Target = None,
    members: Members = None,
    tune: Annotated[bool, typer.Option("--tune", help=say("cli.tune"))] = False,
    as_of: Annotated[str | None, typer.Option(help=say("cli.as_of"), metavar="DATE")] = None,
    reading: Reading = None,
    stock: Stock = None,
    sale_stock: SaleStock = None,
    what_if: WhatIf = None,
    lang: Lang = None,
) -> None:
    folder = out or Path(f"{study.stem}-forecast")
    with plainly(lang):
        with progress_bar() as progress:
            result = api.run(
                study,
                target=target,
                models=members,
                tune=tune,
                reading=pairs(reading),
                as_of=as_of,
                stock=stock,
                sale_stock=sale_stock,
                what_if=changes(what_if),
                out=folder,
                progress=progress,
            )
        show(result, folder)


def demo(
    name: Annotated[str, typer.Argument(help=say("cli.demo_name"))] = "scrap", out: Out = None, lang: Lang = None
) -> None:
    folder = out or api.demo_folder(name)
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
    from orecast.report.decisions_words import actions
    from orecast.report.words import headline

    for line in (*headline(result), *actions(result), *result.decisions.skipped, *result.failures):
        typer.echo(str(line))
    if len(result.quality):
        typer.echo(say("cli.findings", count=len(result.quality)))
    typer.echo(say("output.written", file=folder / "report.html"))
