"""What a study's store says after an update. Reading it runs nothing."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from orecast.daily.signs import CROSSED
from orecast.store import journal, ledger
from orecast.store.database import Database
from orecast.store.journal import Alert, Entry
from orecast.store.ledger import Issue


@dataclass(frozen=True, repr=False)
class Briefing:
    entry: Entry
    # The forecast in force, with its `origin`, and the `study` and `provenance` behind it.
    issue: Issue
    # The standing forecasts up to that one, with the outcomes known now.
    history: pd.DataFrame
    # Why the forecast differs from the one before: `horizon`, `cause`, `series`, `change`.
    changes: pd.DataFrame
    warnings: list[Alert]

    @classmethod
    def read(cls, database: Database, entry: Entry, issue: Issue) -> "Briefing":
        history = ledger.standing(database, issue.subject, issue.id)
        alerts = journal.in_force(database, entry.id)
        # That a level may be crossed is no news once it has been.
        overtaken = {alert.about.removesuffix(CROSSED) for alert in alerts if alert.about.endswith(CROSSED)}
        shown = [alert for alert in alerts if alert.about not in overtaken]
        return cls(entry, issue, history, ledger.changes(database, issue.id), shown)

    @property
    def lines(self) -> list[str]:
        """The call in words, in the language in use."""
        return self.entry.lines

    @property
    def forecast(self) -> pd.DataFrame:
        rows = self.history[self.history.issue == self.issue.id]
        return rows[[*ledger.COLUMNS, *ledger.CHANCES]].reset_index(drop=True)

    @property
    def ledger(self) -> pd.DataFrame:
        return self.history[ledger.COLUMNS]

    @cached_property
    def record(self) -> pd.DataFrame:
        """The live record: skill, coverage and verdict of what was really issued, by horizon."""
        from orecast.evaluation.scores import verdict_table

        # Several forecasts of one period's mean are no separate trials. Horizon 0 is partly known when it is issued.
        rows = self.history.drop_duplicates(["horizon", "date"], keep="last").rename(columns={"typical_move": "unit"})
        return verdict_table(rows, [horizon for horizon in self.forecast.horizon if horizon])
