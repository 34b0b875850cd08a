"""What the commands share: their options, their progress bar and their way of failing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from orecast.messages import InputError, Language, translate, use_language

Out = Annotated[Path | None, typer.Option(help=translate("cli.out"), metavar="DIR")]
Lang = Annotated[Language | None, typer.Option(help=translate("cli.lang"), case_sensitive=False)]
Target = Annotated[str | None, typer.Option(help=translate("cli.target"), metavar="NAME")]
Accept = Annotated[bool, typer.Option("--accept", help=translate("daily.accept_help"))]
Members = Annotated[str | None, typer.Option("--models", help=translate("cli.members"), metavar="A,B")]
Reading = Annotated[list[str] | None, typer.Option("--set", help=translate("cli.set"), metavar="KEY=VALUE")]


def pairs(given: list[str] | None, others: dict[str, str] | None = None) -> dict[str, str]:
    """Read the keys of `--set`, and check them here so that none is taken for another argument, such as `target`."""
    from orecast.config.base import validate
    from orecast.config.series import Source

    split = (text.partition("=") for text in given or ())
    keys = {key.strip(): value.strip(" \"'") for key, _, value in split} | (others or {})
    validate(Source, keys, "--set")
    return keys


@contextmanager
def plainly(lang: Language | None) -> Iterator[None]:
    """Speak this language, and turn bad input into one message and exit status 2."""
    with use_language(lang):
        try:
            yield
        except InputError as error:
            typer.echo(str(error), err=True)
            raise typer.Exit(2) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Show a bar while models are fitted, if the output is a terminal."""
    # Under pythonw, which schedulers use to open no window, there is no stream.
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(translate("cli.fitting"), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


Stock = Annotated[float | None, typer.Option(help=translate("plans.stock_option"), metavar="N")]
SaleStock = Annotated[float | None, typer.Option(help=translate("plans.sale_stock_option"), metavar="N")]
WhatIf = Annotated[list[str] | None, typer.Option(help=translate("what_if.option"), metavar="SERIES=CHANGE[@STEPS]")]


def changes(typed: list[str] | None) -> dict[str, str]:
    """Read the SERIES=CHANGE pairs of `--what-if`."""
    found = {}
    for text in typed or ():
        name, _, change = text.replace("＝", "=").rpartition("=")
        if not name.strip():
            raise InputError("what_if.bad_option", text=text)
        if name.strip() in found:
            raise InputError("what_if.twice", name=name.strip())
        found[name.strip()] = change
    return found
