"""The store's series with today's data merged in. Nothing here writes, so a refusal leaves the store as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from orecast.daily import handed
from orecast.daily.holdings import Holdings
from orecast.daily.merge import seen_at
from orecast.daily.outcomes import Truth
from orecast.messages import InputError, Message
from orecast.reading.errors import NoValuesError
from orecast.reading.series import Finding, Series
from orecast.reading.sources import Sources
from orecast.store.database import Database
from orecast.store.vintages import Vintages
from orecast.study.study import Study
from orecast.timeline.derived import parts_first


@dataclass(frozen=True)
class Arrivals:
    """Where today's data is. Of two versions of a value, the one further down this list wins."""

    sources: Sources
    files: Sequence[Path] = ()
    # By series and date.
    quotes: Mapping[tuple[str, date], float | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Intake:
    subject: str
    truth: Truth
    held: dict[str, Vintages]
    findings: dict[str, tuple[Finding, ...]]
    # Why each series that was not read today was not.
    unread: dict[str, Message]

    @property
    def series(self) -> dict[str, Series]:
        return {name: replace(v.as_known(), findings=self.findings.get(name, ())) for name, v in self.held.items()}

    @property
    def revised(self) -> dict[str, int]:
        """How many values of each series were revised today."""
        return {name: count for name, held in self.held.items() if (count := int(held.unsaved.seen.count()))}

    @property
    def unrevised(self) -> dict[str, Series]:
        """The series without today's revisions."""
        return {name: held.without_unsaved_revisions().as_known() for name, held in self.held.items()}


def take_in(database: Database, study: Study, arrivals: Arrivals) -> Intake:
    # A missing or circular part is refused before anything follows it.
    parts_first(study)
    holdings = Holdings(database, study)
    findings, unread = _from_sources(holdings, arrivals.sources)
    supplied = _from_hand(holdings, arrivals, findings)
    for name in study.target_sources:
        if name in unread and name not in supplied:
            raise unread[name]
    truth = Truth.of(study, {name: holdings.series[name].as_corrected() for name in study.target_sources})
    held = {name: seen_at(each, truth.origin) for name, each in holdings.series.items()}
    why = {
        name: Message("daily.unread" if name in held else "daily.never_read", name=name, why=error.message)
        for name, error in unread.items()
        if name not in supplied
    }
    return Intake(holdings.subject, truth, held, findings, why)


def _from_sources(holdings: Holdings, sources: Sources) -> tuple[dict[str, tuple[Finding, ...]], dict[str, InputError]]:
    findings, unread = {}, {}
    for name in holdings.study.sources:
        spec, held = holdings.study.series[name], holdings.series.get(name)
        try:
            given = sources.gives(name, spec)
            # A series with no file is fed by a script, which need not feed it every time.
            if given or spec.file or not held:
                series = sources.series(name, spec, held.read_until if held else None)
                holdings.take(name, series, "given" if given else "file")
                findings[name] = series.findings
        except InputError as error:
            # A slow driver's column is often empty in an export of recent rows. If that lasts, the driver goes stale.
            if not (held and name not in holdings.study.target_sources and isinstance(error, NoValuesError)):
                unread[name] = error
    return findings, unread


def _from_hand(holdings: Holdings, arrivals: Arrivals, findings: dict[str, tuple[Finding, ...]]) -> set[str]:
    supplied = set()
    for path in arrivals.files:
        for name, series in handed.dropped(path, holdings).items():
            holdings.take(name, series, "given")
            findings[name] = series.findings
            supplied.add(name)
    for (name, day), quote in arrivals.quotes.items():
        if name not in holdings.study.sources:
            raise InputError("daily.unknown_series", name=name, known=holdings.study.sources)
        holdings.take(name, handed.typed(name, quote, day, holdings.series.get(name)), "typed")
        supplied.add(name)
    return supplied
