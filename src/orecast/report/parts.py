"""What a topic adds to the report. The page, the workbook and the folder are each put together from parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd
from markupsafe import Markup

# The first screen's questions, in the order that they are answered.
Topic = Literal["warnings", "action", "trust", "drivers", "changed", "last_call", "trouble"]
TOPICS = get_args(Topic)


@dataclass(frozen=True)
class Card:
    """One answer on the first screen, in plain sentences. Cards of one topic are joined."""

    topic: Topic
    lines: Sequence[str]
    # Shown only when no other part answers its topic.
    stand_in: bool = False


@dataclass(frozen=True)
class Section:
    """A section for the analyst, below the first screen."""

    anchor: str
    title: str
    body: Markup


@dataclass(frozen=True)
class Part:
    """Cards with no lines, sections with no body and sheets with no rows are left out."""

    cards: Sequence[Card] = ()
    sections: Sequence[Section] = ()
    # By the sheet's title. A column named in columns.toml gets its heading from there.
    sheets: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    # By file name. None removes what an earlier run wrote.
    files: Mapping[str, bytes | None] = field(default_factory=dict)
