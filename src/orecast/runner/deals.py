"""From the forms in which users give deals and hedges to each target's entries."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from orecast.config.deals import Deal, DealEntries, DealSheet, Side
from orecast.config.decisions import LARGEST, typed_number
from orecast.config.study import Study
from orecast.config.text import nearest, normalised, resolve_name
from orecast.io.deals import DealRow, read_deals
from orecast.io.opening import as_pandas, file_grids, frame_grid
from orecast.messages import InputError, Message

TypedDeal: TypeAlias = str | tuple[float | str, float | str] | tuple[str, float | str, float | str]
TypedDeals: TypeAlias = TypedDeal | Sequence[TypedDeal]
Sheet: TypeAlias = str | PathLike[str] | pd.DataFrame
Sheets: TypeAlias = Sheet | Sequence[Sheet]
DealNumbers: TypeAlias = int | str | Sequence[int | str]


def deal_entries(
    study: Study,
    usual: str | None,
    day: date | None,
    bought: TypedDeals = (),
    sold: TypedDeals = (),
    deals: Sheets = (),
    remove_deal: DealNumbers = (),
    accept_deal: DealNumbers = (),
    held: Mapping[str, int | str] | None = None,
) -> tuple[dict[str, DealEntries], list[Message]]:
    """Check what an update is given for the record, and sort it by target. Also say which rows were left out.

    What names no target is for the `usual` one, and is refused if there is none.
    """
    found: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(list))
    typed: dict[Side, TypedDeals] = {"bought": bought, "sold": sold}
    for side, given in typed.items():
        for name, quantity, price in map(_parts, _typed_deals(given)):
            if not day:
                raise InputError("deals.needs_date")
            found[_target(study, name, usual)]["typed"].append(Deal(day, side, *_figures(quantity, price)))
    for key, numbers in {"removed": remove_deal, "accepted": accept_deal}.items():
        for each in _listed(numbers):
            name, _, number = unicodedata.normalize("NFKC", str(each)).rpartition("=")
            if not re.fullmatch(r"#?[0-9]{1,9}", number.strip()):
                raise InputError("deals.bad_number", found=each)
            found[_target(study, name, usual)][key].append(int(number.strip().lstrip("#")))
    notes = []
    for source in _listed(deals):
        sheets, left_out = _read_sheet(study, source, usual)
        notes += left_out
        for target, sheet in sheets.items():
            found[target]["sheets"].append(sheet)
    if held:
        found[study.target]["lots"] = _lots(study, held)
    return {target: DealEntries(**keys) for target, keys in found.items()}, notes


def _listed(given: Any) -> list[Any]:
    """Take a single value for a list of one."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _typed_deals(given: Any) -> list[Any]:
    """List the deals, telling one tuple of figures from a tuple of deals."""
    figures = isinstance(given, tuple) and given and not isinstance(given[-1], tuple) and "@" not in str(given[-1])
    return [given] if figures else _listed(given)


def _parts(deal: Any) -> tuple[Any, ...]:
    """Split a deal into its target, which may be empty, its quantity and its price."""
    if isinstance(deal, tuple | list) and len(deal) in (2, 3):
        return ("", *deal)[-3:]
    name, _, terms = str(deal).replace("＝", "=").replace("＠", "@").rpartition("=")
    if terms.count("@") != 1:
        raise InputError("deals.bad_deal", found=deal)
    return (name, *terms.split("@"))


def _figures(*typed: Any) -> tuple[float, float]:
    """Read a deal's quantity and price."""
    quantity, price = (typed_number(each, "deals.bad_figure") for each in typed)
    for value in (quantity, price):
        if not (isinstance(value, Real) and abs(float(value)) <= LARGEST):
            raise InputError("deals.bad_figure", found=value)
    if quantity <= 0:
        raise InputError("deals.bad_quantity", found=typed[0])
    return float(quantity), float(price)


def _target(study: Study, name: str, usual: str | None) -> str:
    """Find the target that a typed name means."""
    offered = study.targets or (study.target,)
    if not (name := str(name).strip() or usual or ""):
        raise InputError("deals.whose", example=offered[0])
    if (target := resolve_name(name, offered)) is None:
        raise InputError("desk.unknown_target", name=name, nearest=nearest(name, offered))
    return target


def _lots(study: Study, held: Mapping[str, int | str]) -> dict[str, int]:
    """Check the lots held of the hedge's futures. With one future, its name may be left out."""
    if not study.hedge:
        raise InputError("deals.no_hedge")
    futures = list(study.hedge.futures)
    lots = {}
    for name, typed in held.items():
        if (future := futures[0] if len(futures) == 1 and not name else resolve_name(name, futures)) is None:
            raise InputError("deals.unknown_future", name=name, known=futures)
        count = typed_number(typed, "deals.bad_lots")
        if not (isinstance(count, Real) and abs(float(count)) <= LARGEST and float(count).is_integer()):
            raise InputError("deals.bad_lots", found=typed)
        lots[future] = int(float(count))
    return lots


def _read_sheet(study: Study, source: Sheet, usual: str | None) -> tuple[dict[str, DealSheet], list[Message]]:
    """Read a spreadsheet of deals, share its rows among the targets, and say which were left out."""
    file = Path(source).name if isinstance(source, str | PathLike) else "DataFrame"
    grids = file_grids(Path(source)) if isinstance(source, str | PathLike) else [frame_grid(as_pandas(source), file)]
    targets = study.targets or (study.target,)
    units = [study.series[target].unit or "" for target in targets]
    rows = read_deals(grids, file, all(re.search(r"/\s*(m?t|tonne|吨)$|^$", unit.lower()) for unit in units))
    owners = _owners(study, rows, file, usual)
    by_target: dict[str, list[Deal]] = {target: [] for target in targets}
    foreign: Counter[str] = Counter()
    unpriced = []
    for row in rows:
        if not (target := owners[row.grade, row.sheet]):
            foreign[row.grade or row.sheet or "?"] += 1
        elif math.isnan(row.price):
            unpriced.append(row.row)
        else:
            by_target[target].append(Deal(row.date, row.side or _only_side(study, row), row.quantity, row.price))
    notes = [Message("deals.other_grades", file=file, count=foreign.total(), names=list(foreign))] * bool(foreign)
    notes += [Message("deals.unpriced", file=file, count=len(unpriced), row=unpriced[0])] if unpriced else []
    span = (min(row.date for row in rows), max(row.date for row in rows))
    all_deals = [deal for deals in by_target.values() for deal in deals]
    return {target: DealSheet(file, deals, span, all_deals) for target, deals in by_target.items()}, notes


def _owners(
    study: Study, rows: list[DealRow], file: str, usual: str | None
) -> dict[tuple[str | None, str], str | None]:
    """Find the target of each grade and sheet. A file that tells no grades apart is the `usual` target's."""
    places = {(row.grade, row.sheet) for row in rows}
    owners = {(grade, sheet): _target_called(study, sheet if grade is None else grade) for grade, sheet in places}
    if any(owners.values()):
        return owners
    grades = sorted({grade for grade, _ in places if grade})
    if not usual or len(grades) > 1:
        raise InputError(
            "deals.which_grade", file=file, found=grades or "-", known=list(study.targets or [study.target])
        )
    return dict.fromkeys(places, usual)


def _target_called(study: Study, grade: str) -> str | None:
    """Find the one target that has this name, or has it as its column or as a part of that between colons."""
    targets = study.targets or (study.target,)
    if not grade or (named := resolve_name(grade, targets)):
        return named if grade else None
    parts = {target: normalised(study.series[target].column or "").split(":") for target in targets}
    fitting = [target for target, own in parts.items() if normalised(grade) in (*own, ":".join(own))]
    return fitting[0] if len(fitting) == 1 else None


def _only_side(study: Study, row: DealRow) -> Side:
    """Take a row that does not say for a purchase, or a sale in a study that only sells. Refuse it in one of both."""
    if study.buying and study.selling:
        raise InputError("deals.which_side", file=row.place, row=row.row)
    return "sold" if study.selling else "bought"
