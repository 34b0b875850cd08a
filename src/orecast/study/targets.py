"""A study with many targets is many studies that share their drivers."""

import hashlib
import re

from orecast.messages import InputError
from orecast.study.names import DEVICE, meant, nearest
from orecast.study.study import Study


def for_target(study: Study, wanted: str) -> Study:
    """The study with this target. Its other `targets` are no drivers, which keeps the work linear in their count."""
    offered = study.targets or tuple(study.series)
    if (name := meant(wanted, offered)) is None:
        raise InputError("desk.unknown_target", name=wanted, nearest=nearest(wanted, offered))
    if not study.targets:
        # The title was written for the study's own target.
        return study if name == study.target else study.model_copy(update={"target": name, "title": None})
    decided = [*(study.hedge.futures if study.hedge else ()), *(study.what_if.changes if study.what_if else ())]
    kept = study.with_parts(name, *decided, *(set(study.series) - set(study.targets)))
    series = {each: spec for each, spec in study.series.items() if each in kept}
    title = f"{study.title} · {name}" if study.title else None
    return study.model_copy(update={"target": name, "targets": (name,), "title": title, "series": series})


def file_name(name: str) -> str:
    """A name that any system takes for one file or folder, and that no other name shares."""
    plain = re.sub(r"[^\w-]+", "_", name)[:60]
    if plain == name and not DEVICE.fullmatch(name):
        return name
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
