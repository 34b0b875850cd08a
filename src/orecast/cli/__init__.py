"""The `orecast` command: a thin shell over the API."""

import atexit
import gc
import io
import sys
import warnings

import typer

from orecast.cli import daily, experiments, files, forecasting, serve
from orecast.messages import say

# Rich's help pages would triple the time that --help takes.
app = typer.Typer(
    help=say("cli.about"),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    forecasting.demo,
    files.inspect,
    files.init,
    forecasting.run,
    daily.update,
    daily.undo,
    daily.values,
    daily.ledger,
    daily.show,
    experiments.experiment,
    forecasting.models,
):
    app.command(help=say(f"cli.{command.__name__}"))(command)
app.command(help=say("web.serve_help"))(serve.serve)


def main() -> None:
    # The libraries' imports leave very many objects that are never garbage. Searching them again and again, and once
    # more at exit, would take a tenth of a run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Windows gives a pipe the system's code page, which may hold no Chinese.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"
    app()
