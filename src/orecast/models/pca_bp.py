"""PCA and a back-propagation network: the method of Industrial Futures' iron ore report (2018).

    factors [n, f] -> standardise -> components [n, c] -> log-sigmoid units -> the outcome, scaled to [-1, 1]

Levenberg-Marquardt trains a network of each size in `hidden`, and the one that does best on the window's last rows is
kept. The report forecasts one step. Here a few steps up to the longest get a network each, and those between are
interpolated.

The published form maps the series' levels to the price's level. The default form maps their signals to the scaled
move. Moves are mostly noise, so it also decays the weights, leaves out the window's drift, and shrinks each network's
forecasts by how well they held on the validation rows.
"""

from dataclasses import asdict, fields
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from orecast.features.inputs import Inputs
from orecast.features.pca import Components, principal_components
from orecast.features.signals import CLIP
from orecast.features.window import Window
from orecast.models.base import Fitted, Model
from orecast.training import perceptron
from orecast.training.levenberg_marquardt import Rules, Solution, solve


class PcaBp(Rules, Model):
    space: ClassVar[dict[str, tuple]] = {"variance": (0.7, 0.8, 0.9, 0.97), "decay": (0.0, 0.1, 1.0)}

    form: Literal["changes", "levels"] = "changes"
    # Read only the drivers that pass the Granger screen.
    screen: bool = False
    # The share of variance that the components explain, and the most of them that are kept for it.
    variance: float = Field(0.9, gt=0, le=1)
    components: int = Field(30, ge=1, le=100)
    hidden: tuple[Annotated[int, Field(ge=1, le=32)], ...] = Field((2, 4), min_length=1)
    # How many steps ahead, at most, get a network of their own.
    networks: int = Field(4, ge=2)
    # The latest rows that it learns from, and the share of them, at their end, that is held out.
    rows: int = Field(3000, ge=40)
    validation: float = Field(0.15, ge=0.05, le=0.5)
    # Against the sum of squared errors, one step ahead.
    decay: float = Field(0.1, ge=0)
    epochs: int = Field(30, ge=1)

    def fit(self, window: Window, seed: int) -> Fitted:
        drivers = self._drivers(window)
        recent = slice(-self.rows - window.steps, None)
        inputs, moves = window.inputs[recent], window.moves[recent]
        factors = self.factors(inputs, drivers)
        components = principal_components(factors, self.variance, self.components)
        scores = perceptron.with_ones(components.scores(factors))
        targets = inputs.level[:, :1] + moves * inputs.units(window.steps) if self.form == "levels" else moves
        steps = np.unique(np.geomspace(1, window.steps, self.networks).round().astype(int))
        solutions, lines = zip(*(self._network(scores, targets[:, s - 1], s, seed) for s in steps), strict=True)
        first = solutions[0]
        record = {"loss": first.loss, "validation": first.validation, "mu": first.mu}
        weights = {f"weights_{step}": solution.weights for step, solution in zip(steps, solutions, strict=True)}
        arrays = {**asdict(components), **record, **weights, "steps": steps, "lines": np.array(lines)}
        units = len(first.weights) // (len(scores) + 1)
        return Fitted(self, drivers, arrays, {"stop": first.stop, "epoch": str(first.best), "hidden": str(units)})

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        inputs, steps = inputs[first:], fitted.arrays["steps"]
        scores = perceptron.with_ones(components_of(fitted).scores(self.factors(inputs, fitted.drivers)))
        outputs = np.column_stack([perceptron.outputs(fitted.arrays[f"weights_{step}"], scores) for step in steps])
        slope, offset = fitted.arrays["lines"].T
        values = (slope * outputs + offset) @ _interpolation(steps)
        return (values - inputs.level[:, :1]) / inputs.units(steps[-1]) if self.form == "levels" else values

    def factors(self, inputs: Inputs, drivers: tuple[int, ...]) -> np.ndarray:
        """[n, f]: the target's, then each driver's."""
        values = inputs.level if self.form == "levels" else inputs.signals
        return values[:, [0, *drivers]].reshape(len(inputs), -1)

    def _drivers(self, window: Window) -> tuple[int, ...]:
        if self.screen:
            return window.screen.kept
        # The screen only ranks them here.
        ranked = (result for result in window.screen.results if result.driver in window.usable)
        return tuple(result.driver for result in ranked if result.reason != "category")

    def _network(
        self, scores: np.ndarray, values: np.ndarray, step: int, seed: int
    ) -> tuple[Solution, tuple[float, float]]:
        """The best network for one step, and the slope and offset that turn its output into a forecast."""
        known = np.isfinite(values)
        scores, values = scores[:, known], values[known]
        if self.form == "levels":
            centre, reach = (values.max() + values.min()) / 2, np.ptp(values) / 2 or 1.0
        else:
            values = values.clip(-CLIP, CLIP)
            centre, reach = values.mean(), CLIP
        targets, split = (values - centre) / reach, round(len(values) * (1 - self.validation))
        solution = self._train(scores, targets, split, step, seed)
        if self.form == "levels":
            return solution, (reach, centre)
        held_out = perceptron.outputs(solution.weights, scores[:, split:])
        return solution, (reach * _trust(reach * held_out, values[split:], step), 0.0)

    def _train(self, scores: np.ndarray, targets: np.ndarray, split: int, step: int, seed: int) -> Solution:
        def validation(weights: np.ndarray) -> float:
            errors = perceptron.outputs(weights, held_out) - targets[split:]
            return errors @ errors / len(errors)

        random = np.random.default_rng([seed, step])
        training, held_out = (np.ascontiguousarray(part) for part in np.hsplit(scores, [split]))
        problem = perceptron.least_squares(training, targets[:split])
        # Outcomes `step` apart overlap, so the rows hold that many times less evidence.
        decay = self.decay * step / split
        starts = [perceptron.nguyen_widrow(training, units, random) for units in self.hidden]
        solutions = [solve(problem, start, self, validation, decay) for start in starts]
        return min(solutions, key=lambda solution: solution.validation[solution.best])


def components_of(fitted: Fitted) -> Components:
    return Components(*(fitted.arrays[field.name] for field in fields(Components)))


def _trust(forecast: np.ndarray, actual: np.ndarray, step: int) -> float:
    """The slope of held-out moves on their forecasts, from a prior of 0.5 ± 0.5, within 0 and 1."""
    prior = 4 * step * max(np.mean(actual**2), 1e-12)
    return float(np.clip((forecast @ actual + prior / 2) / (forecast @ forecast + prior), 0, 1))


def _interpolation(steps: np.ndarray) -> np.ndarray:
    """[networks, steps]: each network's share in each step's forecast, linear in the step's logarithm."""
    every = np.log(np.arange(1, steps[-1] + 1))
    return np.array([np.interp(every, np.log(steps), own) for own in np.eye(len(steps))])
