"""out = Dense(ReLU(G(x) + C(x))): G is a stack of causal convolutions, and C a 1x1 convolution."""

from dataclasses import dataclass

from orecast.forecasters.nn.layers import (
    Array,
    Attention,
    Network,
    Tensor,
    Weights,
    attend,
    glorot_uniform,
    he_normal,
    linear,
    linear_tensors,
    namespace,
    preference,
    recency,
    relu,
    score,
    scorer_tensors,
    softmax,
    windows,
)


@dataclass(frozen=True)
class Convolutions(Network):
    """The temporal convolutional network."""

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
        """Describe the weights of each convolution, and of the dense layer."""
        channels = self.series * self.features
        tensors: dict[str, Tensor] = {}
        for layer in range(len(self.dilations)):
            inputs = self.filters if layer else channels
            tensors |= linear_tensors(f"G{layer}", he_normal(self.filters, self.kernel * inputs))
        tensors |= linear_tensors("C", he_normal(self.filters, channels))
        return tensors | linear_tensors("dense", glorot_uniform(self.outputs, self.filters))

    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        """Give the mask's shape: it covers each convolution's output."""
        return len(self.dilations), self.filters, origins + self.window - 1

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Apply the convolutions, and the dense layer at each origin."""
        return linear(w, "dense", self.hidden(w, x, keep)), {}

    def each_start(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Call the network once for all starts, over which its equations broadcast."""
        return self(w, x, prior, keep)

    def hidden(self, w: Weights, x: Array, keep: Array) -> Array:
        """Compute ReLU(G(x) + C(x)) at each row that has a whole receptive field behind it."""
        g = x
        for layer, dilation in enumerate(self.dilations):
            rows = g.shape[-1] - (self.kernel - 1) * dilation
            taps = [g[..., tap * dilation : tap * dilation + rows] for tap in range(self.kernel)]
            g = relu(linear(w, f"G{layer}", namespace(x).concatenate(taps, axis=-2))) * keep[layer, :, :rows]
        return relu(g + linear(w, "C", x[..., -g.shape[-1] :]))


@dataclass(frozen=True)
class AttentiveConvolutions(Convolutions):
    """Attention over the series before the convolutions, and over the last `lags` rows after them."""

    lags: int
    prior_weight: float

    # Attention does not broadcast over starts.
    each_start = Network.each_start

    @property
    def window(self) -> int:
        """The receptive field, and the further rows that attention over time reads."""
        return super().window + self.lags - 1

    def tensors(self) -> dict[str, Tensor]:
        """Describe the convolutions' weights, and the two scorers'."""
        return (
            super().tensors()
            | scorer_tensors("variable", self.features, self.filters, (0.0,) * self.series)
            | scorer_tensors("time", self.filters, self.filters, recency(self.lags))
        )

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Weigh the series, convolve them, weigh the last rows, and apply the dense layer."""
        by_series = x.reshape(self.series, self.features, -1)
        scores = score(w, "variable", linear(w, "variable", by_series)) + preference(w, "variable")
        variable = attend(scores + self.prior_weight * prior[:, None], prior)
        # Times the number of series, so that even attention leaves the inputs as they were.
        hidden = self.hidden(w, (by_series * variable[:, None] * (prior >= 0).sum()).reshape(x.shape), keep)
        scores = windows(score(w, "time", linear(w, "time", hidden)), self.lags) + preference(w, "time")
        time = softmax(scores)
        context = (time[:, None] * windows(hidden, self.lags)).sum(axis=0)
        recent = windows(variable[:, -hidden.shape[1] :], self.lags).swapaxes(0, 1)
        return linear(w, "dense", context), {"variable": recent, "time": time[:, None]}
