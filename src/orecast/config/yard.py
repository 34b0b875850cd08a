"""The buying or selling table of a study with many targets: `each` target's own keys, and the limits `together`.

The table's plain keys are defaults for every target. Once validated, `each` holds every key of every target, and the
plain keys are those of the study's `target`. So one target's plan is read as in a study with no others.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from orecast.config.base import Config, validate
from orecast.config.decisions import (
    BuyingConfig,
    BuyingGrade,
    SellingConfig,
    SellingGrade,
    SharedBuying,
    SharedSelling,
)
from orecast.config.text import nearest, resolve_name
from orecast.messages import InputError, Message

PLANS = ("buying", "selling")
_TABLES: dict[str, tuple[type[Config], type[Config]]] = {
    "buying": (BuyingGrade, SharedBuying),
    "selling": (SellingGrade, SharedSelling),
}
_MIX_KEYS = {"yield_": "yield", "min_share": "min_share", "max_share": "max_share"}
# Where grades stand in for each other, the plan chooses each one's use. This fills the key that it then never reads.
_NO_OWN_USE = 1e-6

Table = BuyingConfig | SellingConfig


def spell_out(side: str, table: Any, target: str, targets: Sequence[str]) -> Any:
    """Give every target all its keys. A table with neither `each` nor `together` stays as it is."""
    if not isinstance(table, Mapping) or not (table.get("each") or table.get("together")):
        return table
    grade_class, shared_class = _TABLES[side]
    _check_plain_keys(side, table, targets)
    shared = _validated(shared_class, table.get("together") or {}, side, "together").model_dump(exclude_defaults=True)
    own = _by_target(side, table.get("each") or {}, targets)
    defaults = {key: shared[key] for key in ("max_stock", "max_purchase", "max_sale") if key in shared}
    defaults |= {key: value for key, value in table.items() if key not in ("each", "together")}
    mixed = {"use": _NO_OWN_USE} if "use" in shared else {}
    each = {name: _grade(grade_class, defaults, own.get(name, {}) | mixed, side, name).model_dump() for name in targets}
    if shared and any(keys["follow_views"] for keys in each.values()):
        raise InputError("yard.views", side=side)
    return {**each.get(target, {}), "each": each, "together": shared or None}


def _validated(cls: type[Config], keys: Mapping[str, Any], *at: str) -> Config:
    """Check the table at this place in the study."""
    try:
        return validate(cls, keys, f"[{'.'.join(at)}]")
    except InputError as error:
        raise error.within(*at) from None


def _grade(cls: type[Config], defaults: dict[Any, Any], own: dict[str, Any], side: str, name: str) -> Config:
    """Check one target's keys. A fault in one that it takes from the defaults is placed there."""
    try:
        return _validated(cls, defaults | own, side, "each", name)
    except InputError as error:
        inner = error.at[3:]
        if inner and inner[0] in defaults and inner[0] not in own:
            error.at = (side, *inner)
        raise


def _check_plain_keys(side: str, table: Mapping[str, Any], targets: Sequence[str]) -> None:
    """Refuse an unknown key where it was written, before it is copied to each target."""
    grade_class, _ = _TABLES[side]
    known = [*grade_class.written_keys(), "each", "together"]
    for key in table:
        if key in known or key in grade_class.model_fields:
            continue
        if name := resolve_name(key, targets):
            raise InputError("yard.each_needs_names", side=side, target=name)
        problem = Message("study.unknown_key", key=key, nearest=nearest(key, known, 1))
        raise InputError("study.at", where=f"[{side}]", problem=problem)


def _by_target(side: str, each: Any, targets: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Match the tables of `each` to the targets that they name."""
    if not isinstance(each, Mapping) or not all(isinstance(keys, Mapping) for keys in each.values()):
        raise InputError("yard.each_needs_names", side=side, target=targets[0])
    found: dict[str, dict[str, Any]] = {}
    for typed, keys in each.items():
        if (name := resolve_name(typed, targets)) is None:
            raise InputError("yard.no_grade", side=side, name=typed, nearest=nearest(typed, targets))
        if name in found:
            raise InputError("yard.grade_twice", side=side, name=name)
        found[name] = dict(keys)
    return found


def check_mix_keys(table: BuyingConfig) -> None:
    """Refuse keys that would have no effect: those of a mix where there is none, and a grade's own use within one."""
    shared = table.together
    grades = list(table.each.values()) or [table]
    if shared and shared.use:
        if any(override.use is not None for grade in grades for override in grade.exceptions):
            raise InputError("yard.own_use")
        return
    if shared and (shared.per_day or any(override.use is not None for override in shared.exceptions)):
        raise InputError("yard.needs_use", key="use" if not shared.per_day else "per_day")
    for field, key in _MIX_KEYS.items():
        if any(getattr(grade, field) != BuyingGrade.model_fields[field].default for grade in grades):
            raise InputError("yard.needs_use", key=key)


def seen_from(table: Table, target: str) -> Table:
    """Make a table's plain keys those of this target."""
    return table.model_copy(update=dict(table.each[target])) if target in table.each else table


def with_keys(table: Table, target: str, keys: Mapping[str, Mapping[str, Any]]) -> Table:
    """Give targets keys of their own, such as today's stocks. `target` is the one whose keys the table now shows."""
    each = {name: grade.model_copy(update=keys.get(name, {})) for name, grade in table.each.items()}
    return table.model_copy(update={**keys.get(target, {}), **({"each": each} if each else {})})
