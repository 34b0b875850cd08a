"""Which of the store's series each series of the study is, however the study has been edited."""

import json
from dataclasses import replace

import pandas as pd

from orecast.daily.likeness import unlikeness
from orecast.daily.merge import Via, merged
from orecast.messages import InputError
from orecast.reading.series import Series
from orecast.store import vintages
from orecast.store.database import Database
from orecast.store.vintages import Description, Vintages
from orecast.study.source import Source
from orecast.study.study import Study

# The keys that decide which columns a series' rows have.
_SHAPING = ("contract", "open_interest", "release_date", "delivery_months", "kind")


class Holdings:
    """The study's series as stored, with what has been taken in since. Nothing is written."""

    def __init__(self, database: Database, study: Study) -> None:
        self.study, self._database = study, database
        self._known = vintages.descriptions(database)
        named = {about.name: about for about in self._known.values()}
        self.series = {name: vintages.load(database, named[name]) for name in study.sources if name in named}
        self._earlier = {name: self.series.pop(name) for name in list(self.series) if self._reshaped(name)}

    @property
    def subject(self) -> str:
        """What is forecast. Forecasts of different subjects never supersede or score one another."""
        return json.dumps([self.study.average, self._formula(self.study.target)])

    def take(self, name: str, offered: Series, via: Via) -> None:
        held = self.series.get(name) or self._renamed(name, offered)
        if held and via != "typed" and (how := unlikeness(held, offered)):
            # A driver that the study now takes from elsewhere is meant to be another series.
            if name in self.study.target_sources or held.description.source == self._source(name):
                raise InputError("daily.another_series", file=offered.file, name=name, how=how)
            held = None
        held = held or self._new(name, offered)
        about = replace(held.description, name=name)
        if via != "typed":
            # A few recent rows say little about their frequency.
            frequency = offered.frequency if 2 * len(offered.rows) > len(held.versions) else about.frequency
            place = {"file": offered.file, "column": offered.column, "source": self._source(name)}
            about = replace(about, frequency=frequency, unit=offered.unit or about.unit, **place)  # type: ignore[arg-type]
        self.series[name] = merged(replace(held, description=about), offered, via)

    def _source(self, name: str) -> dict[str, object]:
        spec = self.study.series[name]
        keys = spec.model_dump(mode="json", include=set(Source.model_fields), exclude_defaults=True)
        # The folder may be moved.
        return {**keys, "file": spec.file and spec.file.name}

    def _reshaped(self, name: str) -> bool:
        return _shape(self.series[name].description.source) != _shape(self._source(name))

    def _renamed(self, name: str, offered: Series) -> Vintages | None:
        taken = {held.description.id for held in self.series.values()}
        for about in reversed(self._known.values()):
            if about.name not in self.study.series and about.id not in taken and about.source == self._source(name):
                held = vintages.load(self._database, about)
                if not unlikeness(held, offered):
                    return held
        return None

    def _new(self, name: str, offered: Series) -> Vintages:
        number = 1 + max([0, *self._known, *(held.description.id for held in self.series.values())])
        lineage = self._earlier[name].description.lineage if name in self._earlier else number
        about = Description(number, lineage, name, {}, list(offered.rows), "", "", offered.frequency, None)
        return Vintages(about, pd.DataFrame())

    def _formula(self, name: str) -> object:
        spec = self.study.series[name]
        if not spec.derived:
            return self.series[name].description.lineage
        weights = list(spec.sum.values()) if spec.sum else "ratio" if spec.ratio else "product"
        return [weights, spec.scale, [self._formula(part) for part in spec.parts]]


def _shape(source: dict[str, object]) -> list[bool]:
    return [key in source for key in _SHAPING]
