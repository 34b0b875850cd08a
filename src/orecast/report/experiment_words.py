"""The names and fixed words of an experiment's tables, in the reader's language."""

from orecast.messages import say
from orecast.report.pages import heading


def column(name: str) -> str:
    """The experiments' own heading for a column, or else the one that every report uses."""
    try:
        return say(f"experiment.column_{name}")
    except KeyError:
        return heading(name)


def word(value: object) -> str:
    return say(f"experiment.word_{str(value).lower().replace(' ', '_')}")
