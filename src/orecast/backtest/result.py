"""What a run gives back."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from orecast.backtest import explain, scores
from orecast.backtest.distribution import CHANCES, COLUMNS
from orecast.backtest.ensemble import Evaluation
from orecast.config.study import Study
from orecast.features.graph import edge_table
from orecast.forecasters.neural import Attentive
from orecast.messages import Message
from orecast.messages.units import Units
from orecast.panel.panel import Timeline

if TYPE_CHECKING:
    from orecast.decisions.registry import Decisions


@dataclass(frozen=True)
class StockNote:
    """Where the stock that a plan starts from came from."""

    lines: list[Message] = field(default_factory=list)
    # The date of the count from which deals rolled it forward, and whether they fail to settle it.
    rolled_from: date | None = None
    needs_count: bool = False
    # Why a later count is not used, if one is held back.
    held: Message | None = None


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat a run."""

    seed: int
    data_hash: str
    versions: dict[str, str]


@dataclass(frozen=True, repr=False)
class Result:
    """A run's tables. Prices are in the target's quoted unit."""

    study: Study
    evaluation: Evaluation
    provenance: Provenance
    # The plans, morning call, hedge, trading test and what-if that the study has tables for.
    decisions: "Decisions"
    # The date on which the run pretends to be made, if it is not today.
    as_of: date | None
    # By plan: which stock it assumes, where that was not counted today.
    stock_notes: dict[str, StockNote] = field(default_factory=dict)

    @property
    def timeline(self) -> Timeline:
        """The panel, and how it was made."""
        return self.evaluation.timeline

    @property
    def title(self) -> str:
        """The study's title, or else its target."""
        return self.study.heading

    @property
    def unit(self) -> str:
        """The target's unit, or nothing if it has none."""
        return self.timeline.panel.columns[0].unit or ""

    @property
    def units(self) -> Units:
        """The units of prices, quantities and money, as readers are told them."""
        return Units(self.unit)

    @cached_property
    def tick(self) -> float:
        """The step in which the market quotes the target."""
        return float(self.evaluation.ensemble.tick[-1])

    @property
    def contract(self) -> str | None:
        """The code of the contract that is forecast, if the target has codes."""
        return None if self.timeline.contracts is None else str(self.timeline.contracts[-1])

    @property
    def failures(self) -> tuple[Message, ...]:
        """A sentence for each model that failed and was left out."""
        return self.evaluation.failures

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """Each model's forecast from the latest origin, with its quantiles and chances."""
        return self.evaluation.latest(self.evaluation.distributions)[[*COLUMNS, *CHANCES]]

    @cached_property
    def ensemble_forecast(self) -> pd.DataFrame:
        """The ensemble's rows of `forecast`."""
        return self.evaluation.latest(["ensemble"])[[*COLUMNS, *CHANCES]]

    @cached_property
    def ensemble_rows(self) -> list[Any]:
        """Those rows as named tuples, the nearest horizon first."""
        return list(self.ensemble_forecast.itertuples())

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """Each model's forecast from each scored origin, beside what came to pass."""
        return self._scored[COLUMNS]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Errors by model and horizon, no-change's among them."""
        return scores.score_table(self._scored)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The ensemble against no-change and against base rates, by horizon."""
        return self.evaluation.at_same_lead(scores.verdict_table(self.ensemble_backtest, self.timeline.horizons))

    @cached_property
    def verdict_by_horizon(self) -> dict[int, dict[str, Any]]:
        """The rows of `verdicts`."""
        return {row["horizon"]: row for row in self.verdicts.to_dict("records")}

    @cached_property
    def yearly(self) -> pd.DataFrame:
        """The ensemble's skill by year."""
        return scores.yearly_table(self.ensemble_backtest, self.timeline.horizons)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """How often outcomes fell below each quantile, and came as each chance said."""
        return scores.reliability_table(self.ensemble_backtest, self.timeline.horizons)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each member's weight in the latest forecast, by horizon. What they leave of 1 is no-change's."""
        rows = [(name, h, w[-1, h - 1]) for name, w in self.evaluation.weights.items() for h in self.timeline.horizons]
        return pd.DataFrame(rows, columns=["model", "horizon", "weight"])

    @cached_property
    def drivers(self) -> pd.DataFrame:
        """Each driver's Granger p-value at the latest refit, why it was kept or dropped, and its latest value."""
        return explain.driver_table(self.evaluation.modelled)

    @cached_property
    def explanation(self) -> pd.DataFrame:
        """Each series' share of the latest forecast's move, by horizon. The shares add up to the move."""
        return explain.share_table(self.evaluation)

    @cached_property
    def worth(self) -> pd.DataFrame:
        """The skill that the ensemble loses over the backtest without each driver, by horizon."""
        return explain.worth_table(self.evaluation)

    @cached_property
    def worth_of_stale(self) -> pd.DataFrame:
        """The rows of `worth` for the drivers that are now stale."""
        stale = {finding.series for finding in self.timeline.findings if finding.kind == "stale"}
        return explain.worth_table(self.evaluation, stale)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Each link of the driver graph, and whether the data contradicts it."""
        modelled = self.evaluation.modelled
        return edge_table(modelled.dataset.graph, modelled.dataset.features, modelled.timeline.panel.origins)

    @cached_property
    def attention(self) -> dict[str, dict[str, pd.DataFrame]]:
        """Where each attention model has looked since its latest refit, by model and level."""
        features = self.evaluation.modelled.dataset.features
        return {
            name: fitted.model.attention(fitted, features, self.evaluation.modelled.folds[name][-1].split.first)
            for name, fitted in self.evaluation.fits.items()
            if isinstance(fitted.model, Attentive)
        }

    @property
    def quality(self) -> pd.DataFrame:
        """What was found wrong with the data, each with its file and row."""
        rows = [(f.series, f.kind, f.file, f.row, f.date, str(f.message)) for f in self.timeline.findings]
        table = pd.DataFrame(rows, columns=["series", "kind", "file", "row", "date", "finding"])
        return table.astype({"row": "Int64", "date": "datetime64[s]"})

    @property
    def rolls(self) -> pd.DataFrame:
        """Every change of contract in any series."""
        return self.timeline.rolls

    @cached_property
    def _scored(self) -> pd.DataFrame:
        """The long table over the scored origins, with the chances."""
        return self.evaluation.backtest(self.evaluation.distributions)

    @cached_property
    def ensemble_backtest(self) -> pd.DataFrame:
        """The ensemble's rows of `backtest`, with the chances."""
        return self.evaluation.backtest(["ensemble"])
