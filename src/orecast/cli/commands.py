"""The commands that look into files, run studies and serve the app."""

import json
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated, Any

import typer

import orecast
from orecast.cli.common import (
    Accept,
    Lang,
    Members,
    Out,
    Reading,
    SaleStock,
    Stock,
    Target,
    WhatIf,
    changes,
    pairs,
    plainly,
    progress_bar,
)
from orecast.messages import InputError, translate
from orecast.runner.places import demo_folder, result_file, results_folder
from orecast.runner.targets import jobs

if TYPE_CHECKING:
    import pandas as pd

    from orecast.backtest.result import Result


def inspect(
    file: Annotated[str, typer.Argument(help=translate("sources.inspect_help"))],
    sql: Annotated[str | None, typer.Option(help=translate("sources.sql_help"), metavar="QUERY")] = None,
    json: Annotated[bool, typer.Option("--json", help=translate("cli.json"))] = False,
    reading: Reading = None,
    lang: Lang = None,
) -> None:
    """Run `orecast inspect`."""
    from orecast.config.remote import keys_for_address

    with plainly(lang):
        table = orecast.inspect(
            file, **pairs(reading, keys_for_address(file, bool(sql)) | ({"sql": sql} if sql else {}))
        )
        for note in table.attrs["notes"]:
            typer.echo(note, err=True)
        if json:
            typer.echo(table.to_json(orient="records", force_ascii=False, indent=2))
            return
        for sheet, rows in table.fillna({"sheet": "", "unit": ""}).groupby("sheet", sort=False):
            if sheet:
                typer.secho(translate("cli.sheet", sheet=sheet), bold=True)
            for row in rows.to_dict("records"):
                typer.echo(
                    translate("cli.series_line", **{**row, "frequency": translate(f"frequency.{row['frequency']}")})
                )


def init(
    files: Annotated[list[Path], typer.Argument(help=translate("cli.file"))],
    target: Annotated[list[str] | None, typer.Option(help=translate("cli.first_targets"), metavar="NAME")] = None,
    out: Annotated[Path, typer.Option(help=translate("cli.study_out"), metavar="FILE")] = Path("study.toml"),
    reading: Reading = None,
    lang: Lang = None,
) -> None:
    """Run `orecast init`."""
    with plainly(lang):
        from orecast.config.study import load_study

        path = orecast.init(*files, targets=target or (), out=out, **pairs(reading))
        study = load_study(path)
        typer.echo(translate("output.study_written", file=path, target=list(study.targets) or study.target))


def run(
    studies: Annotated[list[Path], typer.Argument(help=translate("desk.studies_help"))],
    out: Out = None,
    target: Target = None,
    members: Members = None,
    tune: Annotated[bool, typer.Option("--tune", help=translate("cli.tune"))] = False,
    as_of: Annotated[str | None, typer.Option(help=translate("cli.as_of"), metavar="DATE")] = None,
    reading: Reading = None,
    stock: Stock = None,
    sale_stock: SaleStock = None,
    what_if: WhatIf = None,
    accept: Accept = False,
    reports: Annotated[bool, typer.Option("--reports", help=translate("desk.reports_help"))] = False,
    cluster: Annotated[str | None, typer.Option(help=translate("desk.cluster_help"), metavar="ADDRESS")] = None,
    lang: Lang = None,
) -> None:
    """Run `orecast run`."""
    folder = out or results_folder(Path(studies[0].name if len(studies) == 1 else "studies"))
    shared: dict[str, Any] = {"models": members, "tune": tune, "as_of": as_of, "accept": accept, "out": folder}
    with plainly(lang), orecast.cluster(cluster):
        own: dict[str, Any] = {
            "target": target,
            "reading": pairs(reading) or None,
            "stock": stock,
            "sale_stock": sale_stock,
        }
        own["what_if"] = changes(what_if) or None
        if len(studies) == 1 and (target or len(jobs(studies)) == 1):
            with progress_bar() as progress:
                result = orecast.run(studies[0], progress=progress, **shared, **own)
            show(result, folder)
        elif any(value is not None for value in own.values()):
            raise InputError("desk.one_only")
        else:
            _run_all(studies, shared | {"reports": reports})


def _run_all(studies: list[Path], options: dict[str, Any]) -> None:
    """Run many targets."""
    with progress_bar() as progress:
        table = orecast.run_all(*studies, progress=progress, **options)
    _show_all(table, options["out"])


def _show_all(table: "pd.DataFrame", folder: Path) -> None:
    """Print the orders of many targets, those that were refused, and where the overview is; and exit."""
    for line in table.attrs["orders"]:
        typer.echo(line)
    failed = table.dropna(subset="error")
    for row in failed.itertuples():
        typer.echo(f"[{row.study}] {row.error}", err=True)
    typer.echo(translate("desk.written", file=result_file(folder, "index.html")))
    raise typer.Exit(2 if len(failed) else 0)


def note(
    study: Annotated[Path, typer.Argument(help=translate("cli.study"))],
    out: Out = None,
    target: Annotated[str | None, typer.Option(help=translate("note.target_help"), metavar="NAME")] = None,
    members: Members = None,
    as_of: Annotated[str | None, typer.Option(help=translate("cli.as_of"), metavar="DATE")] = None,
    accept: Accept = False,
    comment: Annotated[str, typer.Option(help=translate("note.comment_help"), metavar="TEXT")] = "",
    comment_file: Annotated[Path | None, typer.Option(help=translate("note.comment_file_help"), metavar="FILE")] = None,
    firm: Annotated[str, typer.Option(help=translate("note.firm_help"), metavar="NAME")] = "",
    logo: Annotated[Path | None, typer.Option(help=translate("note.logo_help"), metavar="FILE")] = None,
    disclaimer: Annotated[str, typer.Option(help=translate("note.disclaimer_help"), metavar="TEXT")] = "",
    plans: Annotated[bool, typer.Option(help=translate("note.plans_help"))] = True,
    lang: Lang = None,
) -> None:
    """Run `orecast note`."""
    folder = out or results_folder(Path(study.name))
    with plainly(lang):
        from orecast.report.note.document import PAGE, WORD_FILE, read_comment

        comment = f"{comment}\n{read_comment(comment_file)}" if comment_file else comment
        sender: dict[str, Any] = {"comment": comment, "firm": firm, "logo": logo, "disclaimer": disclaimer}
        with progress_bar() as progress:
            written = orecast.note(
                study,
                target=target,
                models=members,
                as_of=as_of,
                accept=accept,
                out=folder,
                progress=progress,
                plans=plans,
                **sender,
            )
        for line in written.notices:
            typer.echo(line, err=True)
        for line in written.points:
            typer.echo(line)
        typer.echo(translate("note.written", page=result_file(folder, PAGE), word=result_file(folder, WORD_FILE)))


def demo(
    name: Annotated[str, typer.Argument(help=translate("cli.demo_name"))] = "scrap", out: Out = None, lang: Lang = None
) -> None:
    """Run `orecast demo`."""
    folder = out or demo_folder(name)
    with plainly(lang):
        with progress_bar() as progress:
            result = orecast.demo(name, out=folder, progress=progress)
        from orecast.backtest.result import Result

        if isinstance(result, Result):
            show(result, folder)
        else:
            _show_all(result, folder)


def models(lang: Lang = None) -> None:
    """Run `orecast models`."""
    with plainly(lang):
        for model in orecast.models().itertuples():
            typer.echo(f"{typer.style(model.name, bold=True)}: {model.description}")
            for setting, value in model.settings.items():
                typer.echo(f"    {setting} = {json.dumps(value)}")


def show(result: "Result", folder: Path) -> None:
    """Print a run's forecast and advice, and where its report is."""
    from orecast.report.decisions import actions
    from orecast.report.words import headline

    for line in (*headline(result), *actions(result), *result.decisions.skipped, *result.failures):
        typer.echo(str(line))
    if any(finding.kind == "held" for finding in result.timeline.findings):
        typer.echo(translate("daily.how_to_accept_run"))
    if len(result.quality):
        typer.echo(translate("cli.findings", count=len(result.quality)))
    typer.echo(translate("output.written", file=result_file(folder)))


def experiment(
    name: Annotated[str, typer.Argument(help=translate("experiment.name"))],
    study: Annotated[Path, typer.Argument(help=translate("cli.study"))],
    out: Out = None,
    target: Target = None,
    lang: Lang = None,
) -> None:
    """Run `orecast experiment`."""
    from orecast.report.experiment import PAGE, findings

    folder = out or Path(f"{study.stem}-{name}-experiment")
    with plainly(lang):
        with progress_bar() as progress:
            result = orecast.experiment(name, study, target=target, out=folder, progress=progress)
        for line in (*result.notes, *findings(result), translate("output.written", file=result_file(folder, PAGE))):
            typer.echo(str(line))


def serve(
    folder: Annotated[Path, typer.Option(help=translate("web.folder_help"), metavar="DIR")] = Path("~/Orecast"),
    port: Annotated[int, typer.Option(help=translate("web.port_help"), metavar="N", min=0, max=65535)] = 8765,
    host: Annotated[str, typer.Option(help=translate("web.host_help"), metavar="ADDRESS")] = "127.0.0.1",
    token: Annotated[str | None, typer.Option(help=translate("web.token_help"), envvar="ORECAST_TOKEN")] = None,
    browser: Annotated[bool, typer.Option(help=translate("web.browser_help"))] = True,
    lang: Lang = None,
) -> None:
    """Run `orecast serve`."""
    import webbrowser

    from orecast.web import app

    def ready(address: str) -> None:
        typer.echo(translate("web.serving", address=address.partition("?")[0], folder=folder.expanduser().resolve()))
        if browser:
            # A browser that runs in the terminal would not return.
            chosen = f"{'&' if token else '?'}lang={lang}" if lang else ""
            Thread(target=webbrowser.open, args=[address + chosen], daemon=True).start()

    with plainly(lang), suppress(KeyboardInterrupt):
        app.serve(folder, host, port, token, ready)
