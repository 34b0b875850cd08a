"""The three published studies' own experiments, on any study."""

from collections.abc import Callable

from orecast.experiments.ore import ore
from orecast.experiments.scrap import scrap
from orecast.experiments.soybean import soybean
from orecast.experiments.trial import Experiment, Trial

EXPERIMENTS: dict[str, Callable[[Trial], Experiment]] = {"scrap": scrap, "ore": ore, "soybean": soybean}
