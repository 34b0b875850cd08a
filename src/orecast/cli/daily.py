"""`update`, `ledger` and `show`."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from traceback import format_exception
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orecast
from orecast.cli.common import Accept, Lang, Out, plainly, progress_bar
from orecast.config.text import resolve_name
from orecast.messages import InputError, translate
from orecast.runner.places import result_file, results_folder, showing_first
from orecast.runner.targets import TargetJob, by_study, jobs

if TYPE_CHECKING:
    from orecast.live.update import UpdateResult

StudyFile = Annotated[Path, typer.Argument(help=translate("daily.study_help"))]
OneTarget = Annotated[str | None, typer.Option(help=translate("desk.target_help"), metavar="NAME")]
_DEAL = "[NAME=]QUANTITY@PRICE"
_NUMBER = "[NAME=]NUMBER"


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
    stock: Annotated[list[str] | None, typer.Option(help=translate("yard.stock_option"), metavar="[NAME=]N")] = None,
    sale_stock: Annotated[
        list[str] | None, typer.Option(help=translate("plans.sale_stock_option"), metavar="[NAME=]N")
    ] = None,
    view: Annotated[list[str] | None, typer.Option(help=translate("views.option"), metavar="HORIZON=PRICE")] = None,
    reason: Annotated[str | None, typer.Option(help=translate("views.reason_option"), metavar="TEXT")] = None,
    withdraw_view: Annotated[
        list[int] | None, typer.Option(help=translate("views.withdraw_option"), metavar="HORIZON")
    ] = None,
    bought: Annotated[list[str] | None, typer.Option(help=translate("deals.bought_option"), metavar=_DEAL)] = None,
    sold: Annotated[list[str] | None, typer.Option(help=translate("deals.sold_option"), metavar=_DEAL)] = None,
    deals: Annotated[list[Path] | None, typer.Option(help=translate("deals.deals_option"), metavar="FILE")] = None,
    remove_deal: Annotated[
        list[str] | None, typer.Option(help=translate("deals.remove_option"), metavar=_NUMBER)
    ] = None,
    accept_deal: Annotated[
        list[str] | None, typer.Option(help=translate("deals.accept_option"), metavar=_NUMBER)
    ] = None,
    held: Annotated[
        list[str] | None, typer.Option(help=translate("deals.held_option"), metavar="[FUTURE=]LOTS")
    ] = None,
    target: OneTarget = None,
    lang: Lang = None,
) -> None:
    """Run `orecast update`."""
    with plainly(lang):
        quotes = _named(quote)
        if len(dict(quotes)) < len(quotes):
            raise InputError("daily.quoted_twice")
        if on and not (quotes or bought or sold):
            raise InputError("daily.date_without_quote")
        views = _named(view)
        if len(dict(views)) < len(views):
            raise InputError("views.twice")
        stocks = {"stock": _named(stock), "sale_stock": _named(sale_stock)}
        if twice := [
            name for pairs in stocks.values() for name, count in Counter(name for name, _ in pairs).items() if count > 1
        ]:
            raise InputError("yard.stock_twice", name=twice[0] or "--stock")
        record = {
            "bought": bought,
            "sold": sold,
            "deals": deals,
            "remove_deal": remove_deal,
            "accept_deal": accept_deal,
        }
        if len(studies) > 1 and (target or file or quote or remove or stock or sale_stock or any(record.values())):
            raise InputError("daily.one_study_only")
        if (views or reason or withdraw_view or held) and not target and len(jobs(studies)) > 1:
            raise InputError("daily.one_study_only")
        given: dict[str, Any] = {
            "files": file or (),
            "quote": dict(quotes) or None,
            "on": on,
            "remove": _named(remove),
            "accept": accept,
            **{name: dict(pairs) or None for name, pairs in stocks.items()},
            **{name: entered or () for name, entered in record.items()},
        }
        opinions: dict[str, Any] = {"view": dict(views), "reason": reason, "withdraw_view": withdraw_view or ()}
        one = partial(orecast.update, **opinions, held=dict(_named(held)), **given)
        _for_each(studies, target, out, one, partial(orecast.update_all, **given))


def undo(study: StudyFile, out: Out = None, target: OneTarget = None, lang: Lang = None) -> None:
    """Run `orecast undo`."""
    with plainly(lang):
        _for_each([study], target, out, orecast.undo, orecast.undo_all)


def _named(options: list[str] | None) -> list[tuple[str, str]]:
    """Split each [NAME=]VALUE. The name is empty where it was left out."""
    parts = (text.replace("＝", "=").rpartition("=") for text in options or ())
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _for_each(
    studies: list[Path],
    target: str | None,
    out: Path | None,
    one: "Callable[..., UpdateResult]",
    every: "Callable[..., Mapping[str, UpdateResult | InputError]]",
) -> None:
    """Do the action for each study: for its `one` target or `every` one. Print each, and exit with the worst status."""
    folders = dict(_folders(studies, out))
    if target:
        name = resolve_name(target, [job.target for job in folders if job.target])
        job = next((job for job in folders if job.target == name), next(iter(folders)))
        folders = {replace(job, target=name or target): folders[job]}
    statuses = []
    for study, own in by_study(list(folders)).items():
        outcomes: list[UpdateResult | Exception]
        printer = _Printer(named=len(folders) > 1)
        try:
            with ExitStack() as bar:
                progress = bar.enter_context(progress_bar())
                if len(own) > 1:
                    outcomes = [*every(study, out=folders[own[0]].parent, progress=progress).values()]
                else:
                    with showing_first(partial(printer.early, own[0], bar)):
                        outcomes = [one(study, target=own[0].target, out=folders[own[0]], progress=progress)]
        except Exception as error:  # Not even a fault of ours in one study may stop the others.
            statuses.append(_failed(own[0].label if len(own) == 1 else str(study), len(folders) > 1, error))
            continue
        statuses += [printer.finished(job, folders[job], each) for job, each in zip(own, outcomes, strict=True)]
        if len(own) > 1:
            _print_yards(outcomes, folders[own[0]].parent)
        elif own[0].target and _has_orders(parent := folders[own[0]].parent):
            # One target's news changes the yard's orders, so those written before must not stand.
            _print_yards([*orecast.update_all(study, out=parent).values()], parent)
    raise typer.Exit(1 if 1 in statuses else max(statuses))


def _folders(studies: list[Path], out: Path | None) -> list[tuple[TargetJob, Path]]:
    """Pair each target with its results folder, by default beside the study, since a scheduler starts elsewhere."""
    if out:
        return [(job, out / job.place) for job in jobs(studies)]
    return [(job, results_folder(study) / job.place) for study in studies for job in jobs([study])]


@dataclass
class _Printer:
    """Prints one study's updates. A lone target's forecast comes before its report is drawn, and is not repeated."""

    # Each target's lines stand under its name.
    named: bool
    printed: dict[TargetJob, list[str]] = field(default_factory=dict)

    def early(self, job: TargetJob, bar: ExitStack, updates: "Mapping[str, UpdateResult]") -> None:
        """Take the progress bar away, and print what is known so far."""
        bar.close()
        self._print(job, *updates.values())

    def finished(self, job: TargetJob, folder: Path, today: "UpdateResult | Exception") -> int:
        """Print what an update did for one target, and return its exit status."""
        if isinstance(today, Exception):
            return _failed(job.label, self.named, today)
        self._print(job, today)
        typer.echo(translate("output.written", file=result_file(folder)))
        return 0

    def _print(self, job: TargetJob, today: "UpdateResult") -> None:
        """Print an update's lines past those already printed. Later notes only ever join their end."""
        from orecast.report.update_words import update_lines

        if self.named and job not in self.printed:
            typer.secho(f"[{job.label}]", bold=True)
        lines = update_lines(today)
        for line in lines[len(self.printed.get(job, ())) :]:
            typer.echo(line)
        self.printed[job] = lines


def _has_orders(folder: Path) -> bool:
    """Tell whether a folder holds the orders of all of a study's targets."""
    from orecast.report.yard import FILES

    return any(result_file(folder, name).exists() for name in FILES.values())


def _print_yards(outcomes: "list[UpdateResult | Exception]", folder: Path) -> None:
    """Print the orders of all of a study's targets, and where their overview is."""
    from orecast.report.yard import yard_lines

    for line in yard_lines([today.result for today in outcomes if not isinstance(today, Exception)]):
        typer.echo(line)
    typer.echo(translate("desk.written", file=result_file(folder, "index.html")))


def _failed(label: str, named: bool, error: Exception) -> int:
    """Print and send why an update failed, and return its exit status."""
    from orecast.live.notify import send

    expected = isinstance(error, InputError)
    typer.echo(f"[{label}] " * named + (str(error) if expected else "".join(format_exception(error))), err=True)
    for failure in send([translate("daily.failed", file=label), str(error) if expected else type(error).__name__]):
        typer.echo(str(failure), err=True)
    return 2 if expected else 1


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


def deals(study: StudyFile, target: OneTarget = None, lang: Lang = None) -> None:
    """Run `orecast deals`."""
    from orecast.io.output import csv_bytes

    with plainly(lang):
        sys.stdout.buffer.write(csv_bytes(orecast.deals(study, target=target)))


def savings(study: StudyFile, target: OneTarget = None, lang: Lang = None) -> None:
    """Run `orecast savings`. The table goes to the standard output, and the latest month in words beside it."""
    from orecast.io.output import csv_bytes
    from orecast.live.savings import yard_savings
    from orecast.report.deals import saving_lines
    from orecast.report.words import joined

    with plainly(lang):
        table = orecast.savings(study, target=target)
        sys.stdout.buffer.write(csv_bytes(table.round(4)))
        sys.stdout.flush()
        lines = [f"[{name}] {joined(saving_lines(rows))}" for name, rows in table.groupby("target", sort=False)]
        if len(total := yard_savings(table)):
            lines.append(f"[{translate('deals.yard_total')}] {joined(saving_lines(total))}")
        typer.echo("\n".join(lines) or translate("deals.none_yet"), err=True)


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
