"""An LSTM encoder and decoder with local, global and temporal attention, and fusion of external factors.

X[j,k,:] is variable k of market j over the window, Y[j,:] = X[j,0,:] is its price, market 0 is the target's, and
q = [h; s] is the encoder's previous state. E holds the external factors at the origin, and F_r those known for step r.

    local     a_t = softmax_k( v_l . tanh(W_l q + U_l X[0,k,:] + b_l) + p_k )
    global    g_j = v_g . tanh(W_g q + U_g Y[j,:] + W'_g X[j] u_g + b_g) + p_j
              b_t = softmax_j( (1 - lambda) g_j + lambda P_j )
    encoder   h_t, s_t = LSTM([K a_t * X[0,:,t]; M b_t * Y[:,t]])
    temporal  c_r = sum_o softmax_o( v_d . tanh(W'_d [d; s'] + W_d h_o + b_d) + p_o ) h_o
    decoder   d_r, s'_r = LSTM([y_(r-1); fuse(E, F_r, r); c_r]),   y_r = W_y [c_r; d_r] + b_y

Departures from GeoMAN (Liang et al., IJCAI 2018): each choice has a learned preference p; the counts K and M keep
evenly attended inputs at their size; the output's two linear layers are written as one; and the decoder starts from
zero, so that all it learns of the window passes through c_r.
"""

from collections.abc import Callable
from dataclasses import dataclass

from orecast.forecasters.nn.layers import (
    Array,
    Attention,
    Network,
    Tensor,
    Weights,
    attend,
    glorot_uniform,
    linear,
    linear_tensors,
    namespace,
    preference,
    recency,
    scan,
    score,
    scorer_tensors,
    softmax,
    windows,
)
from orecast.forecasters.nn.recurrent import State, lstm, lstm_tensors

# From an LSTM's state to weights, [choices, origins].
Attender = Callable[[State], Array]


@dataclass(frozen=True)
class MultiLevel(Network):
    """The channels of x are X, market by market, then E, and then F, step by step."""

    markets: int
    variables: int
    factors: int
    outputs: int
    rows: int
    units: int
    # Of the attention scores' hidden layer, and of the fused factors.
    size: int
    prior_weight: float
    # Those of "variable", "market" and "time" that are on.
    levels: tuple[str, ...]
    # The series known ahead.
    known_ahead: int = 0

    @property
    def window(self) -> int:
        """The rows that one forecast reads."""
        return self.rows

    def dropout_shape(self, origins: int) -> tuple[int, ...]:
        """Give the mask's shape: it covers the context and the decoder's state."""
        return 2 * self.units, origins

    def tensors(self) -> dict[str, Tensor]:
        """Describe the weights of the encoder, the decoder, and each part that is on."""
        tensors = lstm_tensors("encoder", self.variables + self.markets, self.units)
        tensors |= lstm_tensors("decoder", 1 + self.size * bool(self.factors) + self.units, self.units)
        tensors |= linear_tensors("dense", glorot_uniform(1, 2 * self.units))
        scorers = {
            "variable": (self.rows, (0.0,) * self.variables),
            "market": (2 * self.rows, (0.0,) * self.markets),
            "time": (self.units, recency(self.rows)),
        }
        for level in self.levels:
            tensors |= scorer_tensors(level, scorers[level][0], self.size, scorers[level][1])
            tensors[f"{level}.query"] = glorot_uniform(self.size, 2 * self.units)
        if "market" in self.levels:
            tensors["market.u"] = glorot_uniform(self.variables, 1)
        if self.factors:
            # From zero, so that a factor counts only once the data have spoken for it.
            tensors |= {"fuse": Tensor((self.size, self.factors)), "fuse.step": Tensor((self.outputs, self.size, 1))}
        if self.known_ahead:
            tensors["fuse.ahead"] = Tensor((self.size, self.known_ahead))
        return tensors

    def __call__(self, w: Weights, x: Array, prior: Array, keep: Array) -> tuple[Array, Attention]:
        """Encode the markets, fuse the factors, and decode each step ahead."""
        count = self.markets * self.variables
        series = windows(x[:count], self.rows).reshape(self.rows, self.markets, self.variables, -1)
        states, inputs_seen = self._encode(w, series, prior[:count].reshape(self.markets, self.variables))
        fused = self._fuse(w, x[count:, self.rows - 1 :])
        outputs, time = self._decode(w, states, series[-1, 0, :1], fused, keep)
        return outputs, {level: weights.swapaxes(0, 1) for level, weights in (inputs_seen | time).items()}

    def _fuse(self, w: Weights, factors: Array) -> Array:
        """Fuse the external factors with those known for each step ahead, as [outputs, size, origins]."""
        xp = namespace(factors)
        if not self.factors:
            return xp.zeros((self.outputs, 0, factors.shape[-1]), factors.dtype)
        fused = w["fuse"] @ factors[: self.factors] + w["fuse.step"]
        if self.known_ahead:
            fused += w["fuse.ahead"] @ factors[self.factors :].reshape(self.outputs, self.known_ahead, -1)
        return xp.tanh(fused)

    def _encode(self, w: Weights, series: Array, prior: Array) -> tuple[Array, Attention]:
        """Run the encoder over X, [rows, markets, variables, origins]. Return its states and attention."""
        attenders = {level: self._attender(w, level, series, prior) for level in self.levels if level != "time"}
        counts = {"variable": (prior[0] >= 0).sum(), "market": (prior[:, 0] >= 0).sum()}

        def step(state: State, markets: Array) -> tuple[State, dict[str, Array]]:
            row = {"variable": markets[0], "market": markets[:, 0]}
            seen = {level: attender(state) for level, attender in attenders.items()}
            parts = [row[level] * seen[level] * counts[level] if level in seen else row[level] for level in counts]
            state = lstm(w, "encoder", state, *parts)
            return state, {"state": state[0], **seen}

        zero = namespace(series).zeros((self.units, series.shape[-1]), series.dtype)
        _, steps = scan(step, (zero, zero), series)
        return steps.pop("state"), steps

    def _attender(self, w: Weights, level: str, series: Array, prior: Array) -> Attender:
        """Make the function that gives local or global attention from the encoder's state."""
        if level == "variable":
            local = _scorer(w, level, series[:, 0].swapaxes(0, 1))
            return lambda state: attend(local(state), prior[0])
        mixed = (series * w["market.u"]).sum(axis=2)
        wide = _scorer(w, level, namespace(series).concatenate([series[:, :, 0], mixed]).swapaxes(0, 1))
        share = self.prior_weight
        return lambda state: attend((1 - share) * wide(state) + share * prior[:, :1], prior[:, 0])

    def _decode(self, w: Weights, states: Array, latest: Array, fused: Array, keep: Array) -> tuple[Array, Attention]:
        """Run the decoder over the steps ahead, with temporal attention over the encoder's states."""
        xp = namespace(states)
        temporal = _scorer(w, "time", states) if "time" in self.levels else None

        def step(carried: tuple[State, Array], factors: Array) -> tuple[tuple[State, Array], dict[str, Array]]:
            state, y = carried
            seen = {"time": softmax(temporal(state))} if temporal else {}
            context = (seen["time"][:, None] * states).sum(axis=0) if temporal else states[-1]
            state = lstm(w, "decoder", state, y, factors, context)
            y = linear(w, "dense", xp.concatenate([context, state[0]]) * keep)
            return (state, y), {"output": y[0], **seen}

        zero = xp.zeros_like(states[0])
        _, steps = scan(step, ((zero, zero), latest), fused)
        return steps.pop("output"), steps


def _scorer(w: Weights, level: str, content: Array) -> Attender:
    """Make a function that scores `content`, [choices, features, origins], with keys found outside the time loop."""
    xp = namespace(content)
    keys = linear(w, level, content)
    return lambda state: score(w, level, keys + w[f"{level}.query"] @ xp.concatenate(state)) + preference(w, level)
