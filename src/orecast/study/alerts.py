"""The `[warnings]` table."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from orecast.study.keys import Keys

Kind = Literal["level", "move", "volatility", "outside", "stale", "suspect", "unreadable", "model"]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Levels = Annotated[tuple[float, ...], BeforeValidator(_listed), Field(max_length=20)]


class Alerts(Keys):
    # Prices, in the target's unit.
    above: Levels = ()
    below: Levels = ()
    # The size of a large move, in the target's unit.
    move: float | None = Field(default=None, gt=0)
    # Steps ahead. By default the longest horizon for a level, and the shortest for a move.
    within: int | None = Field(default=None, ge=1)
    chance: float = Field(default=0.3, gt=0, lt=1)
    off: Annotated[tuple[Kind, ...], BeforeValidator(_listed)] = ()
