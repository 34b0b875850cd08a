"""The record of real deals and hedges, and what the plans said that it is rolled forward by and measured against."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from orecast.config.deals import Deal, Side
from orecast.store.database import Database, insert

Status = Literal["taken", "accepted", "held", "removed", "dropped"]
Doubt = Literal["", "future", "late", "old", "swapped", "price", "quantity", "repeated", "mended", "regraded"]
FigureKind = Literal["used"] | Side
_STANDS = "update_id NOT IN (SELECT value FROM json_each(?))"
_DEAL_COLUMNS = ("update_id", "number", "date", "side", "quantity", "price", "status", "doubt", "file", "book")


@dataclass(frozen=True)
class StoredDeal:
    """A deal, with where it came from and whether it counts."""

    number: int
    deal: Deal
    status: Status
    doubt: Doubt = ""
    file: str = ""
    # The same for all versions of one spreadsheet; 0 for a typed deal.
    book: int = 0
    # The update that last changed it; 0 until it is saved.
    update: int = field(default=0, compare=False)

    @property
    def counts(self) -> bool:
        """Whether it is in the stock and the savings."""
        return self.status in ("taken", "accepted")


def deals(database: Database, undone: Collection[int]) -> dict[int, StoredDeal]:
    """Read each deal as it now stands, by its number."""
    return {each.number: each for each in _read(database, _STANDS, json.dumps(list(undone)))}


def deals_entered(database: Database, update: int) -> list[StoredDeal]:
    """List the deals that one update added or changed."""
    return _read(database, "update_id = ?", update)


def _read(database: Database, condition: str, value: object) -> list[StoredDeal]:
    """Read the rows that meet a condition, oldest first."""
    rows = database.execute(f"SELECT {', '.join(_DEAL_COLUMNS)} FROM deals WHERE {condition} ORDER BY rowid", [value])
    return [
        StoredDeal(number, Deal(date.fromisoformat(day), side, quantity, price), status, doubt, file, book, update)
        for update, number, day, side, quantity, price, status, doubt, file, book in rows
    ]


def last_number(database: Database) -> int:
    """Find the highest number ever given, so that one which was undone never names another deal."""
    return database.execute("SELECT coalesce(max(number), 0) FROM deals").fetchone()[0]


def add_deals(database: Database, update: int, changed: Iterable[StoredDeal]) -> None:
    """Write the deals that an update added or changed."""
    rows = []
    for each in changed:
        terms = (str(each.deal.date), each.deal.side, each.deal.quantity, each.deal.price)
        rows.append((update, each.number, *terms, each.status, each.doubt, each.file, each.book))
    insert(database, "deals", _DEAL_COLUMNS, rows)


def positions(database: Database, undone: Collection[int]) -> dict[str, int]:
    """Read the lots last entered for each future."""
    query = f"SELECT future, lots FROM positions WHERE {_STANDS} ORDER BY rowid"
    return dict(database.execute(query, [json.dumps(list(undone))]))


def positions_entered(database: Database, update: int) -> dict[str, int]:
    """Read the lots that one update was given."""
    return dict(database.execute("SELECT future, lots FROM positions WHERE update_id = ?", [update]))


def add_positions(database: Database, update: int, lots: Mapping[str, int]) -> None:
    """Write the lots that an update was given."""
    insert(database, "positions", ["update_id", "future", "lots"], [(update, *pair) for pair in lots.items()])


def plan_figures(database: Database, kind: FigureKind) -> dict[date, float]:
    """Read the figures of one kind that stand, by date."""
    rows = dict(database.execute("SELECT date, value FROM plan_figures WHERE kind = ? ORDER BY rowid", [kind]))
    return {date.fromisoformat(day): value for day, value in rows.items() if value is not None}


def add_plan_figures(database: Database, update: int, kind: FigureKind, figures: Mapping[date, float | None]) -> None:
    """Write those figures that differ from the ones that stand. None withdraws one."""
    standing = plan_figures(database, kind)
    rounded = {day: None if value is None else float(f"{value:.9g}") for day, value in figures.items()}
    rows = [(update, kind, str(day), value) for day, value in rounded.items() if value != standing.get(day)]
    insert(database, "plan_figures", ["update_id", "kind", "date", "value"], rows)


def rename_futures(database: Database, names: Mapping[str, str]) -> None:
    """Keep the lots held of futures that have been given new names."""
    database.executemany("UPDATE positions SET future = ?2 WHERE future = ?1", names.items())
