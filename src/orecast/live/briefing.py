"""What a study's store says after an update: the forecast in force, and the stored values. Nothing is run."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.config.text import resolve_name
from orecast.live.alerts import CROSSED
from orecast.live.corrections import is_sound
from orecast.live.gate import held_rows
from orecast.messages import InputError
from orecast.store import deals, journal, ledger, vintages
from orecast.store.database import Database
from orecast.store.journal import Alert, JournalEntry, StockCount
from orecast.store.ledger import Issue


@dataclass(frozen=True, repr=False)
class Briefing:
    """The forecast, ledger and warnings that stood after an update."""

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
    # The lots last entered as held, by future.
    lots: dict[str, int]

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
        set_aside = journal.undone_updates(database) | ledger.updates_of_other_targets(database, issue.subject)
        stocks = journal.stock_counts(database, set_aside)
        lots = deals.positions(database, set_aside)
        return cls(entry, issue, history, ledger.changes(database, issue.id), shown, stocks, lots)

    @property
    def lines(self) -> list[str]:
        """The call in words, in the language in use."""
        return self.entry.lines

    @property
    def forecast(self) -> pd.DataFrame:
        """The forecast in force, by horizon."""
        rows = self.history[self.history.issue == self.issue.id]
        return rows[[*ledger.FORECAST_COLUMNS, *ledger.CHANCES]].reset_index(drop=True)

    @property
    def ledger(self) -> pd.DataFrame:
        """The standing forecast of each origin, with what came of it."""
        return self.history[ledger.COLUMNS]

    @cached_property
    def record(self) -> pd.DataFrame:
        """The live record: skill, coverage and verdict of what was really issued, by horizon.

        Forecasts from a price that was later corrected are not in the scores: `corrected` counts them.
        """
        from orecast.backtest.scores import verdict_table

        # Several forecasts of one period's mean are no separate trials. Horizon 0 is partly known when it is issued.
        rows = self.history.drop_duplicates(["horizon", "date"], keep="last").rename(columns={"typical_move": "unit"})
        horizons = sorted(set(rows.horizon) - {0})
        apart = rows[rows.corrected].dropna(subset="actual").horizon.value_counts().reindex(horizons, fill_value=0)
        return verdict_table(rows[~rows.corrected], horizons).assign(corrected=apart.to_numpy())

    @cached_property
    def view_record(self) -> pd.DataFrame:
        """Score the user's views that have come due against the forecasts of the same origins, by horizon.

        It has their `count`, how many were `closer`, both mean absolute errors, and whose were `better` beyond chance:
        "view", "forecast", "neither" or "too few".
        """
        due = self.history[~self.history.corrected].dropna(subset="view_error")
        rows = []
        for horizon, own in due.drop_duplicates(["horizon", "date"], keep="last").groupby("horizon"):
            errors = own[["view_error", "error"]].abs()
            gains = (errors.error - errors.view_error).to_numpy()
            # Views that are entered seldom overlap less than a forecast made at every origin.
            overlap = max(int(own.origin.between(row.origin, row.date, "left").sum()) for row in own.itertuples())
            rows.append((horizon, len(own), int(np.sum(gains > 0)), *errors.mean(), _better(gains, max(overlap, 1))))
        return pd.DataFrame(rows, columns=["horizon", "count", "closer", "view_mae", "forecast_mae", "better"])


def _better(gains: np.ndarray, overlap: int) -> str:
    """Judge by a two-sided test whether the views' errors are smaller than the forecasts', or larger."""
    from orecast.stats.significance import SIGNIFICANCE, enough, ewc_t_test

    if not enough(len(gains), overlap):
        return "too few"
    sides = {"view": gains, "forecast": -gains}
    return next((name for name, side in sides.items() if ewc_t_test(side, overlap) < SIGNIFICANCE / 2), "neither")


VALUE_COLUMNS = ["series", "date", "value", "status", "via", "file", "entered_at"]


def value_table(database: Database, only: str | None = None) -> pd.DataFrame:
    """List the values of the last update's series, or of `only` one, the newest first.

    `status` is "used", "accepted", "left out", "held" or "removed".
    """
    if not (entry := journal.entry(database)):
        return pd.DataFrame(columns=VALUE_COLUMNS)
    if only and not (only := resolve_name(asked := only, entry.series)):
        raise InputError("daily.unknown_series", name=asked, known=list(entry.series))
    known = vintages.descriptions(database)
    undone = list(journal.undone_updates(database))
    tables = []
    for name, number in entry.series.items():
        if only not in (None, name):
            continue
        versions = vintages.history(database, known[number]).loc[lambda rows: ~rows.update_id.isin(undone)]
        stored = vintages.StoredSeries(known[number], versions)
        rows = stored.latest.replace({"status": {"taken": "used"}})
        rows.loc[stored.standing.index[~is_sound(stored.standing)], "status"] = "left out"
        held = [
            held_rows(replace(hold, rows=hold.rows[-1:])).assign(
                status="held", via=hold.via, file=hold.file, update_id=hold.since
            )
            for hold in entry.held
            if hold.series == name
        ]
        tables.append(pd.concat([rows, *held]).sort_values("date", kind="stable").iloc[::-1].assign(series=name))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*VALUE_COLUMNS, "update_id"])
    return table.assign(entered_at=table.update_id.map(journal.update_times(database)))[VALUE_COLUMNS]
