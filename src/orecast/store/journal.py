"""What each update said: its summary, its warnings, and whether they were delivered."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import get_args

from orecast.messages import Language, language, speaking
from orecast.store.database import Database, insert

# A text in each language. The store keeps words, not message keys, which a later release may not know.
Words = dict[str, str]


def in_each_language(put: Callable[[], str]) -> Words:
    words = {}
    # The language in use comes first, in case `put` leaves anything cached.
    for each in dict.fromkeys([language(), *get_args(Language)]):
        with speaking(each):
            words[each] = put()
    return words


@dataclass(frozen=True)
class Entry:
    """One update that changed something."""

    id: int
    at: str
    series: dict[str, int]
    words: Words

    @property
    def lines(self) -> list[str]:
        return self.words[language()].splitlines()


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


def entry(database: Database, number: int | None = None) -> Entry | None:
    """That update, or the latest."""
    query = "SELECT id, at, series, words FROM updates WHERE id = coalesce(?, (SELECT max(id) FROM updates))"
    row = database.execute(query, [number]).fetchone()
    return row and Entry(row[0], row[1], json.loads(row[2]), json.loads(row[3]))


def add_entry(database: Database, new: Entry) -> None:
    texts = [json.dumps(part, ensure_ascii=False) for part in (new.series, new.words)]
    insert(database, "updates", ["id", "at", "series", "words"], [(new.id, new.at, *texts)])


def alerts(database: Database) -> list[Alert]:
    """Every warning ever raised, oldest first."""
    rows = database.execute(
        "SELECT id, w.update_id, origin, kind, about, words, c.update_id "
        "FROM warnings w LEFT JOIN clearings c ON warning = id ORDER BY id"
    )
    return [
        Alert(number, update, date.fromisoformat(origin), kind, about, json.loads(words), cleared)
        for number, update, origin, kind, about, words, cleared in rows
    ]


def in_force(database: Database, update: int) -> list[Alert]:
    """The warnings that stood after that update."""
    return [each for each in alerts(database) if each.update <= update < (each.cleared or update + 1)]


def add_alert(database: Database, update: int, origin: date, kind: str, about: str, words: Words) -> None:
    row = (update, str(origin), kind, about, json.dumps(words, ensure_ascii=False))
    insert(database, "warnings", ["update_id", "origin", "kind", "about", "words"], [row])


def clear(database: Database, update: int, over: Iterable[Alert]) -> None:
    insert(database, "clearings", ["warning", "update_id"], [(each.id, update) for each in over])


def last_delivery(database: Database) -> tuple[int, date]:
    """The latest update whose summary was delivered, and the day on which it was."""
    row = database.execute("SELECT update_id, at FROM deliveries ORDER BY rowid DESC LIMIT 1").fetchone()
    return (row[0], datetime.fromisoformat(row[1]).date()) if row else (0, date.min)


def add_delivery(database: Database, update: int) -> None:
    insert(database, "deliveries", ["update_id", "at"], [(update, now())])


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
