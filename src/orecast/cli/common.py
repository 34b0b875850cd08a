"""What the commands share: their options, their progress bar and their way of failing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from orecast.messages import InputError, Language, say, speaking

Out = Annotated[Path | None, typer.Option(help=say("cli.out"), metavar="DIR")]
Lang = Annotated[Language | None, typer.Option(help=say("cli.lang"), case_sensitive=False)]
Target = Annotated[str | None, typer.Option(help=say("cli.target"), metavar="NAME")]
Accept = Annotated[bool, typer.Option("--accept", help=say("daily.accept_help"))]
Members = Annotated[str | None, typer.Option("--models", help=say("cli.members"), metavar="A,B")]
Reading = Annotated[list[str] | None, typer.Option("--set", help=say("cli.set"), metavar="KEY=VALUE")]


def pairs(given: list[str] | None) -> dict[str, str]:
    """The reading keys of `--set`, checked here so that none is taken for another argument, such as `target`."""
    from orecast.study.source import Source
    from orecast.study.validation import validate

    split = (text.partition("=") for text in given or ())
    keys = {key.strip(): value.strip(" \"'") for key, _, value in split}
    validate(Source, keys, "--set")
    return keys


@contextmanager
def plainly(lang: Language | None) -> Iterator[None]:
    """Speak this language, and turn bad input into one message and exit status 2."""
    with speaking(lang):
        try:
            yield
        except InputError as error:
            typer.echo(str(error), err=True)
            raise typer.Exit(2) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    # Under pythonw, which schedulers use to open no window, there is no stream.
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(say("cli.fitting"), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
