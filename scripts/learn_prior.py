"""Learn the prior that ships with the pooled model, from simulated markets and from real prices before 2016.

Usage: python scripts/learn_prior.py STUDY.toml ...

Every target of every study is read as it stood at the end of 2015, so no later value can reach the prior. The output
holds coefficients only. Run this again after any change to the features.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.signal import lfilter

from orecast.config.study import for_target, load_study
from orecast.features.signals import make_features
from orecast.features.window import Window, scaled_moves
from orecast.forecasters import pooled
from orecast.io.frequencies import SPECS, Frequency
from orecast.io.sources import Sources
from orecast.panel.build import PreparedSeries, build_timeline
from orecast.panel.known_ahead import PAST_STEPS
from orecast.panel.panel import Column, Panel
from orecast.pipeline import read_series

LAST_DAY = date(2015, 12, 31)
# Many prices were fixed by decree before this.
FIRST_DAY = np.datetime64("1972-01-01")
# Tuned on steel quotes of 2016 to 2021, US gasoline, and monthly prices outside the scored ones.
PENALTY = 300.0
# Of each kind, for each frequency. Like a study's targets, m of them count as sqrt(m).
SIMULATED_MARKETS = 150

# How a simulated daily market is seen at a slower step: each period's last values, its means, or daily values with
# the target's mean as the outcome.
Sampling = Literal["last", "mean", "daily"]
SAMPLINGS: tuple[Sampling, ...] = ("last", "mean", "daily")


@dataclass(frozen=True)
class Plan:
    """What is learned for one frequency."""

    steps: tuple[int, ...]
    days_in_step: int
    simulated_rows: int


PLANS: dict[Frequency, Plan] = {
    "daily": Plan((1, 2, 3, 6, 11, 20, 40), 1, 400),
    "weekly": Plan((1, 2, 3, 4, 8, 13), 5, 250),
    "monthly": Plan((1, 2, 3, 4, 7, 12), 21, 200),
}


def simulate_market(rng: np.random.Generator, days: int, follows: bool) -> np.ndarray:
    """Simulate [days, series] prices, the target first, with heavy tails and a wandering volatility.

    The drivers are random walks, most of them related to the target. The target is a random walk too or, if it
    `follows`, a sticky quote that closes part of its gap to a fair price on the days when it moves.
    """
    volatility = 0.012 * np.exp(lfilter([1], [1, -0.98], rng.normal(0, 0.06, days)))

    def shocks() -> np.ndarray:
        return volatility * rng.standard_t(5, days) * np.sqrt(3 / 5)

    factor = shocks().cumsum()
    count = rng.integers(1, 5)
    loadings = rng.random(count) * (rng.random(count) < 0.7)
    drivers = [loading * factor + np.sqrt(1 - loading**2) * shocks().cumsum() for loading in loadings]
    if not follows:
        return 100 * np.exp(np.column_stack([factor, *drivers]))
    fair = factor + rng.uniform(0.2, 1) * shocks().cumsum()
    speed = rng.uniform(0.1, 0.9)
    moves = rng.random(days) < rng.uniform(0.2, 1)
    noise = 0.4 * shocks()
    quote = np.zeros(days)
    for day in range(1, days):
        quote[day] = quote[day - 1] + moves[day] * (speed * (fair[day] - quote[day - 1]) + noise[day])
    return 100 * np.exp(np.column_stack([quote, factor, *drivers[1:]]))


def simulated_panel(rng: np.random.Generator, step: Frequency, follows: bool, sampling: Sampling) -> Panel:
    """Simulate a daily market, and sample it at `step`."""
    plan = PLANS[step]
    depth = SPECS[step].depth
    ends = depth + plan.days_in_step * np.arange(1, plan.simulated_rows + 1)
    prices = simulate_market(rng, ends[-1] + 1, follows)
    means = prices[ends[:, None] - np.arange(plan.days_in_step)].mean(axis=1)
    level = means if sampling == "mean" else prices[ends]
    origins = np.busday_offset(np.array("1975-01-01", "datetime64[D]"), ends)
    recent = prices[ends[:, None] - np.arange(1, depth + 1)].transpose(0, 2, 1)
    return Panel(
        columns=tuple(Column(str(i), "daily" if sampling == "daily" else step) for i in range(level.shape[1])),
        step=step,
        origins=origins,
        cutoffs=origins.astype("datetime64[s]"),
        quoted=level,
        level=level,
        recent=recent if sampling == "daily" else recent[:, :0],
        dated=np.broadcast_to(origins[:, None], level.shape),
        stale=np.zeros(level.shape, bool),
        outcome=(level if sampling == "last" else means)[:, 0],
        factor=np.ones(level.shape),
        bar=np.full((*level.shape, 4), np.nan),
        known_ahead=np.empty((len(level), 0, PAST_STEPS + plan.steps[-1])),
    )


def simulated_groups(seed: int) -> Iterator[list[Panel]]:
    """Yield random walks, and then followers, for each frequency."""
    rng = np.random.default_rng(seed)
    for step in PLANS:
        for follows in (False, True):
            yield [simulated_panel(rng, step, follows, SAMPLINGS[i % 3]) for i in range(SIMULATED_MARKETS)]


def real_panels(path: Path) -> list[Panel]:
    """Build the panel of each of a study's targets, as it stood on `LAST_DAY`."""
    study = load_study(path)
    series = read_series(study, Sources(None))
    targets = study.targets or (study.target,)
    shared: PreparedSeries = {}
    return [build_timeline(for_target(study, target), series, LAST_DAY, shared=shared).panel for target in targets]


def learn_prior(groups: Sequence[Sequence[Panel]], step: Frequency) -> np.ndarray:
    """Regress the moves of all panels with this step on their features, giving [features, steps] coefficients."""
    ahead = np.array(PLANS[step].steps)
    xtx: np.ndarray | float = 0.0
    xty: np.ndarray | float = 0.0
    for group in groups:
        for panel in (panel for panel in group if panel.step == step):
            features = make_features(panel)
            rows = slice(int(panel.origins.searchsorted(FIRST_DAY)), None)
            window = Window(features[rows], scaled_moves(features, panel.outcome, ahead[-1])[rows], ())
            equations = pooled.normal_equations(window, ahead, None, np.inf)
            xtx += equations.xtx.astype(float) / np.sqrt(len(group))
            xty += equations.xty.astype(float) / np.sqrt(len(group))
    shared = slice(-pooled.HARMONICS - pooled.BAR_COLUMNS)
    coefficients = pooled.solve_ridge(np.asarray(xtx)[shared, shared], np.asarray(xty)[shared], PENALTY * ahead)
    return np.pad(coefficients, ((0, pooled.HARMONICS), (0, 0)))


def main() -> None:
    """Learn the prior from the studies named on the command line, and write it into the package."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=Path(pooled.__file__).with_name("prior.json"))
    options = parser.parse_args()
    groups = [*map(real_panels, options.studies), *simulated_groups(seed=0)]
    prior = {
        step: {"steps": plan.steps, "coefficients": learn_prior(groups, step).T.round(5).tolist()}
        for step, plan in PLANS.items()
    }
    options.out.write_text(json.dumps(prior, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
