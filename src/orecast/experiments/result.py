"""What an experiment found."""

from dataclasses import dataclass

import pandas as pd

from orecast.messages import Message
from orecast.study.study import Study


@dataclass(frozen=True)
class Experiment:
    name: str
    study: Study
    unit: str | None
    # How it was run on this study, and any model that failed.
    notes: tuple[Message, ...]
    # By name, in the report's order. Each is also written as NAME.csv.
    tables: dict[str, pd.DataFrame]

    @property
    def title(self) -> str:
        return self.study.title or self.study.target
