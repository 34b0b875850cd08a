"""An LSTM or a GRU over each window, in the forms that PyTorch gives them."""

from abc import abstractmethod
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax

from orecast.models.networks.layers import linear, linear_tensors, windows
from orecast.training.network import Attention, Network, Tensor, Weights, glorot_uniform

# The hidden state h and the cell state s, [units, origins] each.
State = tuple[Array, Array]


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)


def lstm_tensors(name: str, inputs: int, units: int) -> dict[str, Tensor]:
    # A forget gate that starts open lets gradients reach the early rows.
    bias = Tensor((4 * units, 1), centre=tuple(float(gate == 1) for gate in range(4) for _ in range(units)))
    return {name: glorot_uniform(4 * units, inputs + units), f"{name}.bias": bias}


def lstm(w: Weights, name: str, state: State, *inputs: Array) -> State:
    h, s = state
    entry, forget, news, show = jnp.split(linear(w, name, jnp.concatenate([*inputs, h])), 4)
    s = sigmoid(forget) * s + sigmoid(entry) * jnp.tanh(news)
    return sigmoid(show) * jnp.tanh(s), s


@dataclass(frozen=True)
class _OneLayer(Network):
    channels: int
    outputs: int
    units: int
    rows: int

    @abstractmethod
    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        """[units, origins] from x [rows, channels, origins]."""

    @property
    def window(self) -> int:
        return self.rows

    def tensors(self) -> dict[str, Tensor]:
        return linear_tensors("dense", glorot_uniform(self.outputs, self.units))

    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        return self.units, origins

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        return linear(w, "dense", self.last_state(w, windows(x, self.rows), jnp.zeros_like(keep)) * keep), {}


class Lstm(_OneLayer):
    def tensors(self) -> dict[str, Tensor]:
        return lstm_tensors("cell", self.channels, self.units) | super().tensors()

    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        return lax.scan(lambda state, row: (lstm(w, "cell", state, row), None), (zero, zero), x)[0][0]


class Gru(_OneLayer):
    def tensors(self) -> dict[str, Tensor]:
        return (
            linear_tensors("input", glorot_uniform(3 * self.units, self.channels))
            | linear_tensors("state", glorot_uniform(3 * self.units, self.units))
            | super().tensors()
        )

    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        def step(h: Array, row: Array) -> tuple[Array, None]:
            seen, held = jnp.split(linear(w, "input", row), 3), jnp.split(linear(w, "state", h), 3)
            reset, update = sigmoid(seen[0] + held[0]), sigmoid(seen[1] + held[1])
            return (1 - update) * jnp.tanh(seen[2] + reset * held[2]) + update * h, None

        return lax.scan(step, zero, x)[0]
