"""The options that give a run today's stock and a what-if."""

from typing import Annotated

import typer

from orecast.messages import InputError, say

Stock = Annotated[float | None, typer.Option(help=say("plans.stock_option"), metavar="N")]
SaleStock = Annotated[float | None, typer.Option(help=say("plans.sale_stock_option"), metavar="N")]
WhatIf = Annotated[list[str] | None, typer.Option(help=say("what_if.option"), metavar="SERIES=CHANGE")]


def changes(typed: list[str] | None) -> dict[str, str]:
    found = {}
    for text in typed or ():
        name, _, change = text.replace("＝", "=").rpartition("=")
        if not name.strip():
            raise InputError("what_if.bad_option", text=text)
        found[name.strip()] = change
    return found
