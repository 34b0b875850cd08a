"""Each network against its equations, worked for one window at a time in NumPy, as it trains and as it forecasts."""

import jax
import numpy as np
import pytest
from scipy.special import expit, softmax

from orecast.forecasters.nn.mla import MultiLevel
from orecast.forecasters.nn.recurrent import Gru, Lstm
from orecast.forecasters.nn.tcn import AttentiveConvolutions, Convolutions

DILATIONS = (1, 2, 4, 8, 1, 2, 4, 8)
STUDY = Convolutions(series=4, features=1, outputs=1, filters=4, kernel=2, dilations=DILATIONS)
ORIGINS = 5


def outputs(network, flat, x, prior):
    keep = np.ones(network.dropout_shape(x.shape[1] - network.window + 1), np.float32)
    return np.asarray(jax.jit(lambda flat, x: network(network.unpack(flat), x, prior, keep)[0])(flat, x))


def dense(w, name, x):
    return w[name] @ x + w[f"{name}.bias"][:, 0]


def hidden(w, x, row):
    def g(layer, t):
        if layer < 0:
            return x[:, t]
        return dense(w, f"G{layer}", np.r_[g(layer - 1, t - DILATIONS[layer]), g(layer - 1, t)]).clip(0)

    return (g(7, row) + dense(w, "C", x[:, row])).clip(0)


def scores(w, name, contents, state=()):
    query = w[f"{name}.query"] @ np.concatenate(state) if state else 0
    content = [w[f"{name}.v"][:, 0] @ np.tanh(dense(w, name, each) + query) for each in contents]
    return content + 4 * w[f"{name}.preference"][:, 0]


def tcn(w, x, prior):
    return dense(w, "dense", hidden(w, x, -1))


def tcn_attention(w, x, prior):
    rows = [row * 3 * softmax(scores(w, "variable", row) + 0.5 * prior)[:, None] for row in x.T.reshape(-1, 3, 2)]
    states = np.array([hidden(w, np.reshape(rows, (-1, 6)).T, row) for row in (-3, -2, -1)])
    return dense(w, "dense", softmax(scores(w, "time", states)) @ states)


def cell(w, name, x, h, s):
    i, f, g, o = np.split(dense(w, name, np.r_[x, h]), 4)
    s = expit(f) * s + expit(i) * np.tanh(g)
    return expit(o) * np.tanh(s), s


def lstm(w, x, prior):
    state = np.zeros(3), np.zeros(3)
    for row in x.T:
        state = cell(w, "cell", row, *state)
    return dense(w, "dense", state[0])


def gru(w, x, prior):
    h = np.zeros(3)
    for row in x.T:
        (xr, xz, xn), (hr, hz, hn) = np.split(dense(w, "input", row), 3), np.split(dense(w, "state", h), 3)
        h = (1 - expit(xz + hz)) * np.tanh(xn + expit(xr + hr) * hn) + expit(xz + hz) * h
    return dense(w, "dense", h)


def mla(w, x, prior):
    series, factors = x[:6].reshape(2, 3, -1), x[6:, -1]
    wide = [np.r_[market[0], w["market.u"][:, 0] @ market] for market in series]
    state, states = (np.zeros(3), np.zeros(3)), []
    for t in range(x.shape[1]):
        a = softmax(scores(w, "variable", series[0], state))
        b = softmax(0.8 * scores(w, "market", wide, state) + 0.2 * prior[[0, 3]])
        state = cell(w, "encoder", np.r_[3 * a * series[0, :, t], 2 * b * series[:, 0, t]], *state)
        states.append(state[0])
    state, ys = (np.zeros(3), np.zeros(3)), [series[0, 0, -1]]
    for mark in w["fuse.step"][..., 0]:
        context = softmax(scores(w, "time", states, state)) @ np.array(states)
        state = cell(w, "decoder", np.r_[ys[-1], np.tanh(w["fuse"] @ factors + mark), context], *state)
        ys.append(dense(w, "dense", np.r_[context, state[0]])[0])
    return ys[1:]


@pytest.mark.parametrize(
    ("network", "channels", "series", "equations"),
    [
        (STUDY, 4, 4, tcn),
        (AttentiveConvolutions(3, 2, 2, 4, 2, DILATIONS, lags=3, prior_weight=0.5), 6, 3, tcn_attention),
        (Lstm(channels=2, outputs=2, units=3, rows=6), 2, 2, lstm),
        (Gru(channels=2, outputs=2, units=3, rows=6), 2, 2, gru),
        (MultiLevel(2, 3, 2, 3, 6, 3, 4, 0.2, ("variable", "market", "time")), 8, 6, mla),
    ],
    ids=["tcn", "tcn-attention", "lstm", "gru", "mla"],
)
def test_a_stretch_gives_what_the_equations_give_for_each_window(network, channels, series, equations):
    random = np.random.default_rng(0)
    flat = random.normal(0.1, 0.5, len(network.start(random)))
    x, prior = random.normal(size=(channels, network.window - 1 + ORIGINS)), random.random(series)
    w = {name: np.asarray(tensor, float) for name, tensor in network.unpack(flat).items()}
    expected = np.transpose([equations(w, x[:, row : row + network.window], prior) for row in range(ORIGINS)])
    assert np.ptp(expected, axis=1).min() > 1e-3
    np.testing.assert_allclose(outputs(network, flat, x, prior), expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(network.apply(np.stack([0 * flat, flat]), x, prior)[0][1], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("network", "channels", "prior"),
    [
        (AttentiveConvolutions(3, 2, 2, 4, 2, (1, 2), lags=3, prior_weight=0.5), 6, [1, 0.5, -1]),
        (MultiLevel(2, 2, 2, 3, 4, 3, 4, 0.2, ("variable", "market", "time"), known_ahead=1), 9, [1, 0.5, 0.2, -1]),
        (MultiLevel(2, 2, 0, 3, 4, 3, 4, 0.2, ()), 4, [1, -1, 0.2, -1]),
    ],
    ids=["tcn-attention", "mla", "seq2seq"],
)
def test_numpy_and_jax_agree_on_outputs_and_attention(network, channels, prior):
    random = np.random.default_rng(0)
    weights = random.normal(0.1, 0.5, (2, len(network.start(random))))
    x = random.normal(size=(2, channels, network.window - 1 + ORIGINS))
    keep = np.ones(network.dropout_shape(ORIGINS))
    in_jax = jax.jit(jax.vmap(lambda flat, own: network(network.unpack(flat), own, np.array(prior), keep)))(weights, x)
    in_numpy = network.apply(weights, x, np.array(prior))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), in_numpy, in_jax)


def test_the_studys_tcn_has_313_parameters():
    assert len(STUDY.start(np.random.default_rng(0))) == 313


def test_the_studys_tcn_sees_exactly_31_rows():
    # With positive weights and inputs no ReLU is shut, so every row in reach has an effect.
    flat, x = np.full(313, 0.25), np.ones((4, 100))
    nudged = x + 1000 * (np.arange(100) == 40)
    moved = np.flatnonzero(outputs(STUDY, flat, nudged, None) != outputs(STUDY, flat, x, None)) + STUDY.window - 1
    assert moved.tolist() == list(range(40, 71))
