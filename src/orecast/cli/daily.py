"""`update`, `ledger` and `show`."""

import sys
import traceback
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from orecast.api import daily as api
from orecast.cli.common import Lang, Out, plainly, progress_bar
from orecast.cli.decisions import SaleStock, Stock
from orecast.messages import InputError, say

StudyFile = Annotated[Path, typer.Argument(help=say("daily.study_help"))]


def update(
    studies: Annotated[list[Path], typer.Argument(help=say("daily.studies_help"))],
    out: Out = None,
    file: Annotated[list[Path] | None, typer.Option(help=say("daily.file_help"), metavar="FILE")] = None,
    quote: Annotated[list[str] | None, typer.Option(help=say("daily.quote_help"), metavar="[NAME=]VALUE")] = None,
    on: Annotated[str | None, typer.Option(help=say("daily.on_help"), metavar="DATE")] = None,
    stock: Stock = None,
    sale_stock: SaleStock = None,
    lang: Lang = None,
) -> None:
    typed = [unicodedata.normalize("NFKC", text).rpartition("=") for text in quote or ()]
    quotes = {name.strip(): value.strip() for name, _, value in typed}
    with plainly(lang):
        if len(studies) > 1 and (file or quote or (stock, sale_stock) != (None, None)):
            raise InputError("daily.one_study_only")
        options = {"files": file or (), "quote": quotes or None, "on": on, "stock": stock, "sale_stock": sale_stock}
        statuses = [_update(study, folder, len(studies) > 1, options) for study, folder in _folders(studies, out)]
    raise typer.Exit(1 if 1 in statuses else max(statuses))


def _folders(studies: list[Path], out: Path | None) -> list[tuple[Path, Path]]:
    """A scheduler starts in a folder of its own, so the default is beside the study."""
    if out is None:
        return [(study, study.parent / f"{study.stem}-forecast") for study in studies]
    if len(studies) == 1:
        return [(studies[0], out)]
    stems = Counter(study.stem.lower() for study in studies)
    names = [s.stem if stems[s.stem.lower()] == 1 else f"{s.resolve().parent.name}-{s.stem}" for s in studies]
    return [(study, out / name) for study, name in zip(studies, names, strict=True)]


def _update(study: Path, folder: Path, named: bool, options: dict[str, Any]) -> int:
    """The exit status of one study."""
    from orecast.daily.notify import send
    from orecast.report.daily_words import day_lines

    if named:
        typer.secho(f"[{study}]", bold=True)
    try:
        with progress_bar() as progress:
            today = api.update(study, out=folder, progress=progress, **options)
    except Exception as error:  # Not even a fault of ours in one study may stop the others.
        expected = isinstance(error, InputError)
        typer.echo(f"[{study}] " * named + (str(error) if expected else traceback.format_exc()), err=True)
        for failure in send([say("daily.failed", file=study.name), str(error) if expected else type(error).__name__]):
            typer.echo(str(failure), err=True)
        return 2 if expected else 1
    for line in (*day_lines(today), say("output.written", file=folder / "report.html")):
        typer.echo(line)
    return 0


def ledger(
    study: StudyFile,
    everything: Annotated[bool, typer.Option("--all", help=say("daily.all_help"))] = False,
    lang: Lang = None,
) -> None:
    from orecast.report.formats import csv_bytes

    with plainly(lang):
        sys.stdout.buffer.write(csv_bytes(api.ledger(study, everything=everything)))


def show(
    study: StudyFile,
    which: Annotated[str, typer.Argument(help=say("daily.which_help"))],
    out: Out = None,
    lang: Lang = None,
) -> None:
    from orecast.report.daily import recalled_lines

    folder = out or Path(f"{study.stem}-issued-{which.replace('/', '-')}")
    with plainly(lang):
        with progress_bar() as progress:
            recalled = api.show(study, int(which) if which.isdecimal() else which, out=folder, progress=progress)
        written = say("output.written", file=folder / "report.html")
        for line in (*recalled.briefing.lines, *recalled.briefing.warnings, *recalled_lines(recalled), written):
            typer.echo(str(line))
