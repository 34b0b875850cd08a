"""What a study's store says after an update. Reading it runs nothing."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from orecast.daily.signs import CROSSED
from orecast.store import journal, ledger
from orecast.store.database import Database
from orecast.store.journal import Alert, JournalEntry, StockCount
from orecast.store.ledger import Issue


@dataclass(frozen=True, repr=False)
class Briefing:
    entry: JournalEntry
    # The forecast in force, with its `origin`, and the `study` and `provenance` behind it.
    issue: Issue
    # The standing forecasts up to that one, with the outcomes known now.
    history: pd.DataFrame
    # Why the forecast differs from the one before: `horizon`, `cause`, `series`, `change`.
    changes: pd.DataFrame
    warnings: list[Alert]
    # The stock last entered, by plan.
    stocks: dict[str, StockCount]

    @classmethod
    def read(cls, database: Database, entry: JournalEntry) -> "Briefing":
        """Read what stood after that update."""
        issue = ledger.issue(database, entry.issue)
        assert issue  # Every update leaves a forecast in force.
        history = ledger.standing(database, issue.subject, entry.id)
        alerts = journal.in_force(database, entry)
        # That a level may be crossed is no news once it has been.
        overtaken = {alert.about.removesuffix(CROSSED) for alert in alerts if alert.about.endswith(CROSSED)}
        shown = [alert for alert in alerts if alert.about not in overtaken]
        stocks = journal.stock_counts(database, journal.undone_updates(database))
        return cls(entry, issue, history, ledger.changes(database, issue.id), shown, stocks)

    @property
    def lines(self) -> list[str]:
        """The call in words, in the language in use."""
        return self.entry.lines

    @property
    def forecast(self) -> pd.DataFrame:
        rows = self.history[self.history.issue == self.issue.id]
        return rows[[*ledger.FORECAST_COLUMNS, *ledger.CHANCES]].reset_index(drop=True)

    @property
    def ledger(self) -> pd.DataFrame:
        return self.history[ledger.COLUMNS]

    @cached_property
    def record(self) -> pd.DataFrame:
        """The live record: skill, coverage and verdict of what was really issued, by horizon.

        Forecasts from a price that was later corrected are not in the scores: `corrected` counts them.
        """
        from orecast.evaluation.scores import verdict_table

        # Several forecasts of one period's mean are no separate trials. Horizon 0 is partly known when it is issued.
        rows = self.history.drop_duplicates(["horizon", "date"], keep="last").rename(columns={"typical_move": "unit"})
        horizons = sorted(set(rows.horizon) - {0})
        apart = rows[rows.corrected].dropna(subset="actual").horizon.value_counts().reindex(horizons, fill_value=0)
        return verdict_table(rows[~rows.corrected], horizons).assign(corrected=apart.to_numpy())
