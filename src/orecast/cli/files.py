"""`inspect` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from orecast.api import files as api
from orecast.cli.common import Lang, Reading, Target, pairs, plainly
from orecast.messages import say


def inspect(
    file: Annotated[Path, typer.Argument(help=say("cli.file"))],
    json: Annotated[bool, typer.Option("--json", help=say("cli.json"))] = False,
    reading: Reading = None,
    lang: Lang = None,
) -> None:
    with plainly(lang):
        table = api.inspect(file, **pairs(reading))
        for note in table.attrs["notes"]:
            typer.echo(note, err=True)
        if json:
            typer.echo(table.to_json(orient="records", force_ascii=False, indent=2))
            return
        for sheet, rows in table.fillna({"sheet": "", "unit": ""}).groupby("sheet", sort=False):
            if sheet:
                typer.secho(say("cli.sheet", sheet=sheet), bold=True)
            for row in rows.to_dict("records"):
                typer.echo(say("cli.series_line", **{**row, "frequency": say(f"frequency.{row['frequency']}")}))


def init(
    files: Annotated[list[Path], typer.Argument(help=say("cli.file"))],
    target: Target = None,
    out: Annotated[Path, typer.Option(help=say("cli.study_out"), metavar="FILE")] = Path("study.toml"),
    reading: Reading = None,
    lang: Lang = None,
) -> None:
    with plainly(lang):
        from orecast.study.load import load_study

        path = api.init(*files, target=target, out=out, **pairs(reading))
        typer.echo(say("output.study_written", file=path, target=load_study(path).target))
