"""Every experiment by name."""

from collections.abc import Callable

from orecast.experiments.ore import ore
from orecast.experiments.result import Experiment
from orecast.experiments.scrap import scrap
from orecast.experiments.soybean import soybean
from orecast.experiments.trial import Trial

EXPERIMENTS: dict[str, Callable[[Trial], Experiment]] = {"scrap": scrap, "ore": ore, "soybean": soybean}
