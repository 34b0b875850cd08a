"""The `orecast` command: a thin shell over the API."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from orecast.cli import commands, daily
from orecast.messages import translate

# Rich's help pages would triple the time that --help takes.
app = typer.Typer(
    help=translate("cli.about"),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    commands.demo,
    commands.inspect,
    commands.init,
    commands.run,
    commands.note,
    daily.update,
    daily.undo,
    daily.values,
    daily.deals,
    daily.savings,
    daily.ledger,
    daily.show,
    commands.experiment,
    commands.models,
):
    app.command(help=translate(f"cli.{command.__name__}"))(command)
app.command(help=translate("web.serve_help"))(commands.serve)


def main() -> None:
    """Run the command line."""
    # The libraries' imports leave very many objects that are never garbage. Searching them again and again, and once
    # more at exit, would take a tenth of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Fits run side by side on one thread each. Further threads would only take time to start, and then spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Windows gives a pipe the system's code page, which may hold no Chinese.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"
    app()
