"""An LSTM or a GRU over each window, in the forms that PyTorch gives them."""

from abc import abstractmethod
from dataclasses import dataclass

from orecast.forecasters.nn.layers import (
    Array,
    Attention,
    Network,
    Tensor,
    Weights,
    glorot_uniform,
    linear,
    linear_tensors,
    namespace,
    scan,
    windows,
)

# The hidden state h and the cell state s, [units, origins] each.
State = tuple[Array, Array]


def sigmoid(x: Array) -> Array:
    """Compute the logistic function through tanh, which XLA runs faster."""
    return 0.5 + 0.5 * namespace(x).tanh(0.5 * x)


def lstm_tensors(name: str, inputs: int, units: int) -> dict[str, Tensor]:
    """Describe the weights of an LSTM cell."""
    # A forget gate that starts open lets gradients reach the early rows.
    bias = Tensor((4 * units, 1), centre=tuple(float(gate == 1) for gate in range(4) for _ in range(units)))
    return {name: glorot_uniform(4 * units, inputs + units), f"{name}.bias": bias}


def lstm(w: Weights, name: str, state: State, *inputs: Array) -> State:
    """Advance an LSTM cell by one row."""
    h, s = state
    xp = namespace(h)
    i, f, g, o = xp.split(linear(w, name, xp.concatenate([*inputs, h])), 4)
    s = sigmoid(f) * s + sigmoid(i) * xp.tanh(g)
    return sigmoid(o) * xp.tanh(s), s


@dataclass(frozen=True)
class _OneLayer(Network):
    """One recurrent layer, with a dense layer on its last state."""

    channels: int
    outputs: int
    units: int
    rows: int

    @abstractmethod
    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        """Run the layer over x, [rows, channels, origins], and return its last [units, origins] state."""

    @property
    def window(self) -> int:
        """The rows that one forecast reads."""
        return self.rows

    def tensors(self) -> dict[str, Tensor]:
        """Describe the dense layer's weights."""
        return linear_tensors("dense", glorot_uniform(self.outputs, self.units))

    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        """Give the mask's shape: it covers the last state."""
        return self.units, origins

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Run the layer over each origin's window, and the dense layer on its last state."""
        zero = namespace(x).zeros_like(keep)
        return linear(w, "dense", self.last_state(w, windows(x, self.rows), zero) * keep), {}


class Lstm(_OneLayer):
    """A network of one LSTM layer."""

    def tensors(self) -> dict[str, Tensor]:
        """Describe the cell's and the dense layer's weights."""
        return lstm_tensors("cell", self.channels, self.units) | super().tensors()

    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        """Scan the LSTM cell over the rows."""
        return scan(lambda state, row: (lstm(w, "cell", state, row), {}), (zero, zero), x)[0][0]


class Gru(_OneLayer):
    """A network of one GRU layer."""

    def tensors(self) -> dict[str, Tensor]:
        """Describe the gates' and the dense layer's weights."""
        return (
            linear_tensors("input", glorot_uniform(3 * self.units, self.channels))
            | linear_tensors("state", glorot_uniform(3 * self.units, self.units))
            | super().tensors()
        )

    def last_state(self, w: Weights, x: Array, zero: Array) -> Array:
        """Scan the GRU cell over the rows."""
        xp = namespace(x)

        def step(h: Array, row: Array) -> tuple[Array, dict]:
            seen = xp.split(linear(w, "input", row), 3)
            held = xp.split(linear(w, "state", h), 3)
            reset = sigmoid(seen[0] + held[0])
            update = sigmoid(seen[1] + held[1])
            return (1 - update) * xp.tanh(seen[2] + reset * held[2]) + update * h, {}

        return scan(step, zero, x)[0]
