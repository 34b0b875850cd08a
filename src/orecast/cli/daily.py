"""`update`, `ledger` and `show`."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import orecast
from orecast.cli.common import Accept, Lang, Out, SaleStock, Stock, plainly, progress_bar
from orecast.config.text import resolve_name
from orecast.messages import InputError, translate
from orecast.runner.places import result_file, results_folder
from orecast.runner.targets import TargetJob, jobs

if TYPE_CHECKING:
    from orecast.live.update import UpdateResult

StudyFile = Annotated[Path, typer.Argument(help=translate("daily.study_help"))]
OneTarget = Annotated[str | None, typer.Option(help=translate("desk.target_help"), metavar="NAME")]


def update(
    studies: Annotated[list[Path], typer.Argument(help=translate("daily.studies_help"))],
    out: Out = None,
    file: Annotated[list[Path] | None, typer.Option(help=translate("daily.file_help"), metavar="FILE")] = None,
    quote: Annotated[list[str] | None, typer.Option(help=translate("daily.quote_help"), metavar="[NAME=]VALUE")] = None,
    on: Annotated[str | None, typer.Option(help=translate("daily.on_help"), metavar="DATE")] = None,
    remove: Annotated[
        list[str] | None, typer.Option(help=translate("daily.remove_help"), metavar="[NAME=]DATE")
    ] = None,
    accept: Accept = False,
    stock: Stock = None,
    sale_stock: SaleStock = None,
    target: OneTarget = None,
    lang: Lang = None,
) -> None:
    """Run `orecast update`."""
    with plainly(lang):
        quotes = _named(quote)
        if len(dict(quotes)) < len(quotes):
            raise InputError("daily.quoted_twice")
        if on and not quotes:
            raise InputError("daily.date_without_quote")
        by_hand = bool(file or quote or remove or (stock, sale_stock) != (None, None))
        action = partial(
            orecast.update,
            files=file or (),
            quote=dict(quotes) or None,
            on=on,
            remove=_named(remove),
            accept=accept,
            stock=stock,
            sale_stock=sale_stock,
        )
        _for_each(studies, target, out, by_hand, action)


def undo(study: StudyFile, out: Out = None, target: OneTarget = None, lang: Lang = None) -> None:
    """Run `orecast undo`."""
    with plainly(lang):
        _for_each([study], target, out, True, orecast.undo)


def _named(options: list[str] | None) -> list[tuple[str, str]]:
    """Split each [NAME=]VALUE. The name is empty where it was left out."""
    parts = (text.replace("＝", "=").rpartition("=") for text in options or ())
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _for_each(
    studies: list[Path], target: str | None, out: Path | None, one_only: bool, action: "Callable[..., UpdateResult]"
) -> None:
    """Do the action for each target of the studies, or for the one named, and exit with the worst status."""
    many = len(studies) > 1 or (not target and len(jobs(studies)) > 1)
    if many and (target or one_only):
        raise InputError("daily.one_study_only")
    todo = _folders(studies, out)
    if target:
        name = resolve_name(target, [job.target for job, _ in todo if job.target])
        wanted = [(job, folder) for job, folder in todo if name and job.target == name]
        todo = wanted or [(replace(todo[0][0], target=target), todo[0][1])]
    statuses = [_update(job, folder, many, action) for job, folder in todo]
    raise typer.Exit(1 if 1 in statuses else max(statuses))


def _folders(studies: list[Path], out: Path | None) -> list[tuple[TargetJob, Path]]:
    """Pair each target with its results folder, by default beside the study, since a scheduler starts elsewhere."""
    if out:
        return [(job, out / job.place) for job in jobs(studies)]
    return [(job, results_folder(study) / job.place) for study in studies for job in jobs([study])]


def _update(job: TargetJob, folder: Path, named: bool, action: "Callable[..., UpdateResult]") -> int:
    """Do the action for one target, print what it did, and return its exit status."""
    from orecast.live.notify import send
    from orecast.report.update_words import update_lines

    if named:
        typer.secho(f"[{job.label}]", bold=True)
    try:
        with progress_bar() as progress:
            today = action(job.study, target=job.target, out=folder, progress=progress)
    except Exception as error:  # Not even a fault of ours in one study may stop the others.
        expected = isinstance(error, InputError)
        typer.echo(f"[{job.label}] " * named + (str(error) if expected else traceback.format_exc()), err=True)
        for failure in send(
            [translate("daily.failed", file=job.label), str(error) if expected else type(error).__name__]
        ):
            typer.echo(str(failure), err=True)
        return 2 if expected else 1
    for line in (*update_lines(today), translate("output.written", file=result_file(folder))):
        typer.echo(line)
    return 0


def values(
    study: StudyFile,
    series: Annotated[str | None, typer.Option(help=translate("daily.series_help"), metavar="NAME")] = None,
    last: Annotated[int, typer.Option(help=translate("daily.last_help"), metavar="N", min=1)] = 10,
    target: OneTarget = None,
    lang: Lang = None,
) -> None:
    """Run `orecast values`."""
    from orecast.io.output import csv_bytes

    with plainly(lang):
        sys.stdout.buffer.write(
            csv_bytes(orecast.values(study, series=series, target=target).groupby("series").head(last))
        )


def ledger(
    study: StudyFile,
    everything: Annotated[bool, typer.Option("--all", help=translate("daily.all_help"))] = False,
    target: OneTarget = None,
    lang: Lang = None,
) -> None:
    """Run `orecast ledger`."""
    from orecast.io.output import csv_bytes

    with plainly(lang):
        sys.stdout.buffer.write(csv_bytes(orecast.ledger(study, target=target, everything=everything)))


def show(
    study: StudyFile,
    which: Annotated[str, typer.Argument(help=translate("daily.which_help"))],
    out: Out = None,
    target: OneTarget = None,
    lang: Lang = None,
) -> None:
    """Run `orecast show`."""
    from orecast.report.update import replay_lines

    folder = out or Path(f"{study.stem}-issued-{which.replace('/', '-')}")
    with plainly(lang):
        with progress_bar() as progress:
            replay = orecast.show(
                study, int(which) if which.isdecimal() else which, target=target, out=folder, progress=progress
            )
        written = translate("output.written", file=result_file(folder))
        for line in (*replay.briefing.lines, *replay.briefing.warnings, *replay_lines(replay), written):
            typer.echo(str(line))
