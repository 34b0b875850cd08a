"""PCA and a back-propagation network: the method of Industrial Futures' iron ore report (2018).

    factors [n, f] -> standardise -> components [n, c] -> log-sigmoid units -> the outcome, scaled to [-1, 1]

Levenberg-Marquardt trains a network of each size in `hidden`, and the one that does best on the window's last rows is
kept. The report forecasts one step. Here a few steps up to the longest get a network each, and those between are
interpolated.

The published form maps the series' levels to the price's level. The default form maps their signals to the scaled
move. Moves are mostly noise, so it also decays the weights, leaves out the window's drift, shrinks each network's
forecasts by how well they held on the validation rows, and then trains on with those rows included.
"""

from dataclasses import asdict, fields, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from orecast.features.encoding import Components, MinMax, every_step, principal_components, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import Window
from orecast.forecasters.base import Fitted, Model
from orecast.forecasters.neural import LARGEST_MOVE
from orecast.forecasters.nn import levenberg_marquardt
from orecast.forecasters.nn.levenberg_marquardt import Rules, Solution, solve


class PcaBp(Rules, Model):
    """Principal components and a network trained by Levenberg-Marquardt: the iron ore report's method."""

    space: ClassVar[dict[str, tuple]] = {"variance": (0.7, 0.8, 0.9, 0.97), "decay": (0.0, 1.0, 5.0)}

    form: Literal["signals", "levels"] = "signals"
    # Read only the drivers that pass the Granger screen.
    screen: bool = False
    # The share of variance that the components explain, and the most of them that are kept for it.
    variance: float = Field(default=0.9, gt=0, le=1)
    components: int = Field(default=30, ge=1, le=100)
    hidden: tuple[Annotated[int, Field(ge=1, le=32)], ...] = Field(default=(2, 4), min_length=1)
    # How many steps ahead, at most, get a network of their own.
    networks: int = Field(default=4, ge=2)
    # The latest rows that it learns from, and the share of them, at their end, that is held out.
    history: int = Field(default=3000, ge=40)
    validation: float = Field(default=0.15, ge=0.05, le=0.5)
    # Against the sum of squared errors, one step ahead.
    decay: float = Field(default=5.0, ge=0)
    epochs: int = Field(default=30, ge=1)
    min_gradient: float = Field(default=1e-4, ge=0)

    def prior_votes(self) -> float:
        """Give a forecast of levels, which can be far out, only the weight that it earns."""
        return float(self.form != "levels")

    def fit(self, window: Window, seed: int) -> Fitted:
        """Reduce the factors to components, and train a network for each of a few steps."""
        drivers = self._drivers(window)
        recent = slice(-self.history - window.steps, None)
        features = window.features[recent]
        moves = window.moves[recent]
        factors = self.factors(features, drivers)
        components = principal_components(factors, self.variance, self.components)
        scores = levenberg_marquardt.with_ones(components.scores(factors))
        scaler = MinMax.of(features.level[:, :1])
        steps = spaced_steps(window.steps, self.networks)
        targets = scaler.levels_after(moves, features) if self.form == "levels" else moves
        solutions, lines = zip(*(self._network(scores, targets[:, s - 1], s, seed) for s in steps), strict=True)
        first = solutions[0]
        record = {"loss": first.loss, "validation": first.validation, "mu": first.mu}
        weights = {f"weights_{step}": solution.weights for step, solution in zip(steps, solutions, strict=True)}
        arrays = {**asdict(components), **asdict(scaler), **record, **weights, "steps": steps, "lines": np.array(lines)}
        units = len(first.weights) // (len(scores) + 1)
        return Fitted(self, drivers, arrays, {"stop": first.stop, "epoch": str(first.best), "hidden": str(units)})

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Run each step's network on the components, and interpolate between the steps."""
        features = features[first:]
        arrays = fitted.arrays
        scores = levenberg_marquardt.with_ones(components_of(fitted).scores(self.factors(features, fitted.drivers)))
        outputs = [
            slope * levenberg_marquardt.perceptron_outputs(arrays[f"weights_{step}"], scores) + offset
            for step, (slope, offset) in zip(arrays["steps"], arrays["lines"], strict=True)
        ]
        values = every_step(np.array(outputs), arrays["steps"])
        return MinMax(arrays["low"], arrays["span"]).moves_to(values, features) if self.form == "levels" else values

    def factors(self, features: Features, drivers: tuple[int, ...]) -> np.ndarray:
        """Gather the [n, f] factors: the target's, then each driver's."""
        values = features.level if self.form == "levels" else features.signals
        return values[:, [0, *drivers]].reshape(len(features), -1).astype(float)

    def _drivers(self, window: Window) -> tuple[int, ...]:
        """List the drivers to read, the strongest first."""
        if self.screen:
            return window.screen.kept
        # The screen only ranks them here.
        ranked = (result for result in window.screen.results if result.driver in window.usable)
        return tuple(result.driver for result in ranked if result.reason != "category")

    def _network(
        self, scores: np.ndarray, values: np.ndarray, step: int, seed: int
    ) -> tuple[Solution, tuple[float, float]]:
        """Train the best network for one step, with the slope and offset that turn its output into a forecast."""
        known = np.isfinite(values)
        scores = scores[:, known]
        values = values[known]
        split = round(known.sum() * (1 - self.validation))
        if self.form == "levels":
            return self._train(scores, 2 * values - 1, split, step, seed), (0.5, 0.5)
        moves = values.clip(-LARGEST_MOVE, LARGEST_MOVE)
        targets = (moves - moves.mean()) / LARGEST_MOVE
        solution = self._train(scores, targets, split, step, seed)
        trust = _trust(
            levenberg_marquardt.perceptron_outputs(solution.weights, scores[:, split:]), targets[split:], step
        )
        # On noise, validation picks an epoch by luck. Training on lets the decay remove what the rows do not support.
        whole = levenberg_marquardt.least_squares(scores, targets)
        weights = solve(whole, solution.weights, self, decay=self.decay * step / len(targets)).weights
        return replace(solution, weights=weights), (LARGEST_MOVE * trust, 0.0)

    def _train(self, scores: np.ndarray, targets: np.ndarray, split: int, step: int, seed: int) -> Solution:
        """Train a network of each size, and keep the one with the least validation error."""

        def validation(weights: np.ndarray) -> float:
            errors = levenberg_marquardt.perceptron_outputs(weights, held_out) - targets[split:]
            return errors @ errors / len(errors)

        random = np.random.default_rng([seed, step])
        training, held_out = (np.ascontiguousarray(part) for part in np.hsplit(scores, [split]))
        problem = levenberg_marquardt.least_squares(training, targets[:split])
        # Outcomes `step` apart overlap, so the rows hold that many times less evidence.
        decay = self.decay * step / split
        starts = [levenberg_marquardt.nguyen_widrow(training, units, random) for units in self.hidden]
        solutions = [solve(problem, start, self, validation, decay) for start in starts]
        return min(solutions, key=lambda solution: solution.validation[solution.best])


def components_of(fitted: Fitted) -> Components:
    """Rebuild the principal components that a fit stored."""
    return Components(*(fitted.arrays[field.name] for field in fields(Components)))


def _trust(forecast: np.ndarray, actual: np.ndarray, step: int) -> float:
    """Estimate the slope of held-out moves on their forecasts, within 0 and 1.

    Its prior is 0.5 ± 0.5, with a lower mean where the outcomes are few: those few also chose the network.
    """
    expected = 0.5 * len(actual) / (len(actual) + 10 * step)
    weight = 4 * step * max(np.mean(actual**2), 1e-12)
    return float(np.clip((forecast @ actual + weight * expected) / (forecast @ forecast + weight), 0, 1))
