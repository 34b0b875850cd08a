"""`serve`."""

from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from orecast.cli.common import Lang, plainly
from orecast.messages import say


def serve(
    folder: Annotated[Path, typer.Option(help=say("web.folder_help"), metavar="DIR")] = Path("~/Orecast"),
    port: Annotated[int, typer.Option(help=say("web.port_help"), metavar="N", min=0, max=65535)] = 8765,
    host: Annotated[str, typer.Option(help=say("web.host_help"), metavar="ADDRESS")] = "127.0.0.1",
    token: Annotated[str | None, typer.Option(help=say("web.token_help"), envvar="ORECAST_TOKEN")] = None,
    browser: Annotated[bool, typer.Option(help=say("web.browser_help"))] = True,
    lang: Lang = None,
) -> None:
    import webbrowser

    from orecast.web import app

    def ready(address: str) -> None:
        typer.echo(say("web.serving", address=address.partition("?")[0], folder=folder.expanduser().resolve()))
        if browser:
            # A browser that runs in the terminal would not return.
            chosen = f"{'&' if token else '?'}lang={lang}" if lang else ""
            Thread(target=webbrowser.open, args=[address + chosen], daemon=True).start()

    with plainly(lang), suppress(KeyboardInterrupt):
        app.serve(folder, host, port, token, ready)
