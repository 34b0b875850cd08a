"""Which of the store's series each series of the study is, however the study has been edited."""

import json
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from orecast.daily.gate import is_another_series
from orecast.reading.series import Series
from orecast.store import vintages
from orecast.store.database import Database
from orecast.store.vintages import Description, StoredSeries
from orecast.study.source import Source
from orecast.study.study import Study

# The keys that decide which columns a series' rows have.
_SHAPING = ("contract", "open_interest", "release_date", "delivery_months", "kind")


class SeriesCatalogue:
    """The study's series as stored, by name, with what has been taken in since. Nothing is written."""

    def __init__(self, database: Database, study: Study, undone: Collection[int]) -> None:
        self.study = study
        self._database = database
        self._undone = undone
        self._known = vintages.descriptions(database)
        named = {about.name: about for about in self._known.values()}
        loaded = {name: vintages.load(database, named[name], undone) for name in study.sources if name in named}
        self._earlier = {name: each for name, each in loaded.items() if self._reshaped(each) or each.standing.empty}
        self.series = {name: each for name, each in loaded.items() if name not in self._earlier}

    @property
    def subject(self) -> str:
        """What is forecast. Forecasts of different subjects never supersede or score one another."""
        return json.dumps([self.study.average, self._formula(self.study.target)])

    def source(self, name: str) -> dict[str, object]:
        """Give the study's keys that say where a series' rows are, without the folder, which may be moved."""
        spec = self.study.series[name]
        keys = spec.model_dump(mode="json", include=set(Source.model_fields), exclude_defaults=True)
        return {**keys, "file": spec.file and spec.file.name}

    def home_for(self, name: str, offered: Series) -> StoredSeries:
        """Find the stored series that an export for this name belongs to, or begin a new one."""
        stored = self.series.get(name) or self._renamed(name, offered)
        # A driver that the study now takes from elsewhere is meant to be another series.
        moved = stored and name not in self.study.target_sources and stored.description.source != self.source(name)
        if not stored or (moved and is_another_series(stored, offered.rows)):
            return self._new(name, offered)
        return replace(stored, description=replace(stored.description, name=name))

    def described_by(self, stored: StoredSeries, offered: Series) -> StoredSeries:
        """Note where a series was last read, with the unit and frequency that the export shows."""
        about = stored.description
        # A few recent rows say little about their frequency.
        frequency = offered.frequency if 2 * len(offered.rows) > len(stored.standing) else about.frequency
        about = replace(about, frequency=frequency, unit=offered.unit or about.unit, source=self.source(about.name))
        return replace(stored, description=replace(about, file=offered.file, column=offered.column))

    def _reshaped(self, stored: StoredSeries) -> bool:
        sources = stored.description.source, self.source(stored.description.name)
        return any((key in sources[0]) != (key in sources[1]) for key in _SHAPING)

    def _renamed(self, name: str, offered: Series) -> StoredSeries | None:
        taken = {stored.description.id for stored in self.series.values()}
        for about in reversed(self._known.values()):
            if about.name not in self.study.series and about.id not in taken and about.source == self.source(name):
                stored = vintages.load(self._database, about, self._undone)
                if not is_another_series(stored, offered.rows):
                    return stored
        return None

    def _new(self, name: str, offered: Series) -> StoredSeries:
        number = 1 + max([0, *self._known, *(stored.description.id for stored in self.series.values())])
        lineage = self._earlier[name].description.lineage if name in self._earlier else number
        about = Description(number, lineage, name, {}, list(offered.rows), "", "", offered.frequency, None)
        seen = pd.Series(dtype="datetime64[ns]")
        return StoredSeries(about, offered.rows.iloc[:0].assign(via="", seen=seen, status="", file=""))

    def _formula(self, name: str) -> object:
        spec = self.study.series[name]
        if not spec.derived:
            return self.series[name].description.lineage
        weights = list(spec.sum.values()) if spec.sum else "ratio" if spec.ratio else "product"
        return [weights, spec.scale, [self._formula(part) for part in spec.parts]]
