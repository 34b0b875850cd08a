"""What each update said and was told: its summary, advice, held data, stocks and warnings, and their delivery."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from typing import Any, Literal, get_args

from orecast.messages import Language, Message, figure, language, use_language
from orecast.store.database import LATEST, Database, insert
from orecast.store.vintages import Via

# A text in each language. The store keeps words, not message keys, which a later release may not know.
Words = dict[str, str]
HoldReason = Literal["future", "unreleased", "closed", "late_date", "old_value", "outlier", "other_series", "undone"]


def in_each_language(put: Callable[[], str]) -> Words:
    """Call `put` once in each language, and collect its texts."""
    words = {}
    # The language in use comes first, in case `put` leaves anything cached.
    for each in dict.fromkeys([language(), *get_args(Language)]):
        with use_language(each):
            words[each] = put()
    return words


@dataclass(frozen=True)
class Hold:
    """Rows of one series that were held back for one reason. Dates are YYYY-MM-DD."""

    series: str
    reason: HoldReason
    via: Via
    file: str
    # As records. Those of the study's own file are read again when they are accepted, so only the last is kept.
    rows: list[dict[str, Any]]
    count: int
    # The value that stands on the last row's date, or else the one before it.
    old: float | str | None
    old_date: str | None
    # The update that first held it.
    since: int = field(default=0, compare=False)

    @property
    def message(self) -> Message:
        """What was held back and why, with the old and the new value."""
        row = self.rows[-1]
        stands = Message("daily.held_stands", old=figure(self.old), date=self.old_date) if self.old_date else ""
        more = Message("daily.held_more", count=self.count - 1) if self.count > 1 else ""
        why = Message(f"daily.held_{self.reason}", file=self.file)
        new = figure(row["value"])
        return Message("daily.held", name=self.series, new=new, date=row["date"], more=more, why=why, stands=stands)


@dataclass(frozen=True)
class JournalEntry:
    """One update that changed something. Two that said the same of the same data are equal."""

    id: int = field(compare=False)
    at: str = field(compare=False)
    # The id of each series of the study, by name.
    series: dict[str, int]
    words: Words
    advice: Words
    held: list[Hold]
    # That day's words for each warning in force, by its id.
    warnings: dict[str, Words]
    # The forecast in force. 0 while the store has only taken in data, for the sake of the study's other targets.
    issue: int
    undoes: int | None = field(default=None, compare=False)
    # The same in the stores of all the targets that this update reached, and greater for a later update.
    batch: int = field(default=0, compare=False)

    @property
    def lines(self) -> list[str]:
        """The summary, in the language in use."""
        return self.words[language()].splitlines()


_JSON_COLUMNS = ("series", "words", "advice", "held", "warnings")


def entry(database: Database, number: int | None = None) -> JournalEntry | None:
    """Read that update, or the latest."""
    cursor = database.execute("SELECT * FROM updates WHERE id = coalesce(?, (SELECT max(id) FROM updates))", [number])
    if not (row := cursor.fetchone()):
        return None
    cells = {column[0]: cell for column, cell in zip(cursor.description, row, strict=True)}
    cells |= {name: json.loads(cells[name]) for name in _JSON_COLUMNS}
    return JournalEntry(**{**cells, "held": [Hold(**hold) for hold in cells["held"]]})


def entry_at(database: Database, batch: int) -> JournalEntry | None:
    """Read the latest update up to and including that batch."""
    number = database.execute("SELECT max(id) FROM updates WHERE batch <= ?", [batch]).fetchone()[0]
    return entry(database, number) if number else None


def add_entry(database: Database, new: JournalEntry) -> None:
    """Write an update's entry."""
    cells = asdict(new)
    cells |= {name: json.dumps(cells[name], ensure_ascii=False) for name in _JSON_COLUMNS}
    insert(database, "updates", list(cells), [list(cells.values())])


def update_times(database: Database) -> dict[int, str]:
    """Read when each update was made, by its id."""
    return dict(database.execute("SELECT id, at FROM updates"))


def undone_updates(database: Database, until: int = LATEST) -> set[int]:
    """List the updates whose data had been taken back by that update."""
    return {row[0] for row in database.execute("SELECT undoes FROM updates WHERE undoes NOT NULL AND id <= ?", [until])}


def last_undoable(database: Database) -> JournalEntry | None:
    """Find the latest update that changed or held back any data, and has not been undone."""
    query = """
        SELECT max(id) FROM updates WHERE id NOT IN (SELECT undoes FROM updates WHERE undoes NOT NULL) AND (
            id IN (SELECT update_id FROM versions UNION SELECT update_id FROM stocks UNION SELECT update_id FROM views)
            OR id IN (SELECT update_id FROM deals UNION SELECT update_id FROM positions)
            OR EXISTS (SELECT 1 FROM json_each(held) WHERE json_extract(value, '$.since') = updates.id)
        )
    """
    number = database.execute(query).fetchone()[0]
    return entry(database, number) if number else None


@dataclass(frozen=True)
class StockCount:
    """A stock that the user entered."""

    stock: float
    # The origin of the forecast with which it was entered.
    origin: date
    # The study's own `stock_today` at the time. Once that is edited, it is the later word.
    stated: float | None
    # The update that it was given to; 0 until it is saved.
    update: int = field(default=0, compare=False)
    # It was held back as implausible, and no plan starts from it.
    held: bool = False


# Follows the plan's name in the row of a count that was held back.
_HELD = " held"


def stock_counts(database: Database, undone: Iterable[int], held: bool = False) -> dict[str, StockCount]:
    """Read the stock last taken in for each plan or, with `held`, those that have been held back since."""
    query = (
        "SELECT plan, stock, origin, stated, update_id FROM stocks "
        "WHERE update_id NOT IN (SELECT value FROM json_each(?)) ORDER BY rowid"
    )
    counts = {}
    for plan, stock, origin, stated, update in database.execute(query, [json.dumps(list(undone))]):
        count = StockCount(stock, date.fromisoformat(origin), stated, update, plan.endswith(_HELD))
        if held or not count.held:
            counts[plan.removesuffix(_HELD)] = count
    return {plan: count for plan, count in counts.items() if count.held == held}


def stocks_entered(database: Database, update: int) -> list[float]:
    """List the stocks that one update was given."""
    return [stock for (stock,) in database.execute("SELECT stock FROM stocks WHERE update_id = ?", [update])]


def add_stock_counts(database: Database, update: int, counts: dict[str, StockCount]) -> None:
    """Write the stocks that an update was given."""
    rows = [
        (update, plan + _HELD * count.held, count.stock, str(count.origin), count.stated)
        for plan, count in counts.items()
    ]
    insert(database, "stocks", ["update_id", "plan", "stock", "origin", "stated"], rows)


@dataclass(frozen=True)
class Alert:
    """A warning, from the update that raised it until the one that cleared it."""

    id: int
    update: int
    origin: date
    kind: str
    # What tells it from others of its kind: a level, a horizon, a series.
    about: str
    words: Words
    cleared: int | None

    def __str__(self) -> str:
        return self.words[language()]


def alerts(database: Database) -> list[Alert]:
    """List every warning ever raised, oldest first, in the words with which it was raised."""
    rows = database.execute(
        "SELECT id, w.update_id, origin, kind, about, words, c.update_id "
        "FROM warnings w LEFT JOIN clearings c ON warning = id ORDER BY id"
    )
    return [
        Alert(number, update, date.fromisoformat(origin), kind, about, json.loads(words), cleared)
        for number, update, origin, kind, about, words, cleared in rows
    ]


def in_force(database: Database, after: JournalEntry) -> list[Alert]:
    """List the warnings that stood after an update, in that update's words."""
    standing = [each for each in alerts(database) if each.update <= after.id < (each.cleared or LATEST)]
    return [replace(each, words=after.warnings.get(str(each.id), each.words)) for each in standing]


def add_alert(database: Database, update: int, origin: date, kind: str, about: str, words: Words) -> int:
    """Raise a warning, and return its id."""
    row = (update, str(origin), kind, about, json.dumps(words, ensure_ascii=False))
    insert(database, "warnings", ["update_id", "origin", "kind", "about", "words"], [row])
    return database.execute("SELECT max(id) FROM warnings").fetchone()[0]


def clear(database: Database, update: int, over: Iterable[Alert]) -> None:
    """Lift these warnings."""
    insert(database, "clearings", ["warning", "update_id"], [(each.id, update) for each in over])


def last_delivery(database: Database) -> tuple[int, date]:
    """Find the latest update whose summary was delivered, and the day on which it was."""
    row = database.execute("SELECT update_id, at FROM deliveries ORDER BY rowid DESC LIMIT 1").fetchone()
    return (row[0], datetime.fromisoformat(row[1]).date()) if row else (0, date.min)


def add_delivery(database: Database, update: int) -> None:
    """Note that an update's summary has been delivered."""
    insert(database, "deliveries", ["update_id", "at"], [(update, now())])


def now() -> str:
    """Give the local time, with its offset, as the store keeps it."""
    return datetime.now().astimezone().isoformat(timespec="seconds")
