"""The driver graph."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Graph:
    """Series, and the ways in which they are expected to move each other."""
