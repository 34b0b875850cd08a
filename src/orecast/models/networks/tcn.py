"""out = Dense(ReLU(G(x) + C(x))): G is a stack of causal convolutions, and C a 1x1 convolution."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from orecast.models.networks.layers import (
    attend,
    linear,
    linear_tensors,
    preference,
    recency,
    score,
    scorer_tensors,
    windows,
)
from orecast.training.network import Attention, Network, Tensor, Weights, glorot_uniform, he_normal


@dataclass(frozen=True)
class Convolutions(Network):
    series: int
    features: int
    outputs: int
    filters: int
    kernel: int
    dilations: tuple[int, ...]

    @property
    def window(self) -> int:
        """The receptive field."""
        return 1 + (self.kernel - 1) * sum(self.dilations)

    def tensors(self) -> dict[str, Tensor]:
        channels = self.series * self.features
        tensors: dict[str, Tensor] = {}
        for layer in range(len(self.dilations)):
            inputs = self.filters if layer else channels
            tensors |= linear_tensors(f"G{layer}", he_normal(self.filters, self.kernel * inputs))
        tensors |= linear_tensors("C", he_normal(self.filters, channels))
        return tensors | linear_tensors("dense", glorot_uniform(self.outputs, self.filters))

    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        return len(self.dilations), self.filters, origins + self.window - 1

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        return linear(w, "dense", self.hidden(w, x, keep)), {}

    def hidden(self, w: Weights, x: Array, keep: Array) -> Array:
        """ReLU(G(x) + C(x)) at each row that has a whole receptive field behind it."""
        g = x
        for layer, dilation in enumerate(self.dilations):
            rows = g.shape[1] - (self.kernel - 1) * dilation
            taps = jnp.concatenate([g[:, tap * dilation : tap * dilation + rows] for tap in range(self.kernel)])
            g = jax.nn.relu(linear(w, f"G{layer}", taps)) * keep[layer, :, :rows]
        return jax.nn.relu(g + linear(w, "C", x[:, -g.shape[1] :]))


@dataclass(frozen=True)
class AttentiveConvolutions(Convolutions):
    """Attention over the series before the convolutions, and over the last `lags` rows after them."""

    lags: int
    prior_weight: float

    @property
    def window(self) -> int:
        return super().window + self.lags - 1

    def tensors(self) -> dict[str, Tensor]:
        return (
            super().tensors()
            | scorer_tensors("variable", self.features, self.filters, (0.0,) * self.series)
            | scorer_tensors("time", self.filters, self.filters, recency(self.lags))
        )

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        by_series = x.reshape(self.series, self.features, -1)
        scores = score(w, "variable", linear(w, "variable", by_series)) + preference(w, "variable")
        variable = attend(scores + self.prior_weight * prior[:, None], prior)
        # Times the number of series, so that even attention leaves the inputs as they were.
        hidden = self.hidden(w, (by_series * variable[:, None] * jnp.sum(prior >= 0)).reshape(x.shape), keep)
        scores = windows(score(w, "time", linear(w, "time", hidden)), self.lags) + preference(w, "time")
        time = jax.nn.softmax(scores, axis=0)
        context = jnp.sum(time[:, None] * windows(hidden, self.lags), axis=0)
        recent = windows(variable[:, -hidden.shape[1] :], self.lags).swapaxes(0, 1)
        return linear(w, "dense", context), {"variable": recent, "time": time[:, None]}
