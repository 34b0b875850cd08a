"""A sign is a reason for a warning, as today's data shows it."""

from dataclasses import dataclass

from orecast.messages import Message
from orecast.study.alerts import Kind

# Ends the `about` of a level that the price has reached.
CROSSED = " crossed"


@dataclass(frozen=True)
class Sign:
    kind: Kind
    # What tells it from others of its kind: a level, a horizon, a series.
    about: str
    message: Message
    # A weak sign raises no warning but keeps one in force, so that a figure near its limit does not raise it daily.
    strong: bool = True
