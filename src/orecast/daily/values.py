"""The stored values as users see them: each with where it came from, and whether it is used."""

from dataclasses import replace

import pandas as pd

from orecast.daily.corrections import is_sound
from orecast.daily.gate import held_rows
from orecast.messages import InputError
from orecast.store import journal, vintages
from orecast.store.database import Database
from orecast.study.names import meant

COLUMNS = ["series", "date", "value", "status", "via", "file", "entered_at"]


def value_table(database: Database, only: str | None = None) -> pd.DataFrame:
    """List the values of the last update's series, or of `only` one, the newest first.

    `status` is "used", "accepted", "left out", "held" or "removed".
    """
    if not (entry := journal.entry(database)):
        return pd.DataFrame(columns=COLUMNS)
    if only and not (only := meant(asked := only, entry.series)):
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
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*COLUMNS, "update_id"])
    return table.assign(entered_at=table.update_id.map(journal.update_times(database)))[COLUMNS]
