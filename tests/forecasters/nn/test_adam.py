"""The Adam loop and the choices made around it, on a linear network whose truth is known."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orecast.forecasters.nn.layers import CHUNK, Network, Tensor
from orecast.forecasters.nn.training import (
    Examples,
    TrainingSet,
    TrainingSettings,
    clear_of,
    held_out,
    shrinkage_factor,
    train,
    train_starts,
)

PLAN = TrainingSettings(
    epochs=40, batch_size=16, batches=20, capacity=320, learning_rate=0.02, weight_decay=0.0, dropout=0.0
)
PRIOR = np.ones(2)


@dataclass(frozen=True)
class Line(Network):
    """One weight on the first channel at the origin, and one on the second a row earlier."""

    window = 2

    def tensors(self):
        return {"slopes": Tensor((2,), 0.1)}

    def dropout_shape(self, origins):
        return (origins,)

    def __call__(self, w, x, prior, keep):
        return (keep * (w["slopes"][0] * x[0, 1:] + w["slopes"][1] * x[1, :-1]))[None], {}


def examples(origins, slopes=(0.7, -0.4), seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(2, origins + 1))
    y = slopes @ design(x) + random.normal(0, 0.3, (1, origins))
    return Examples(x, PRIOR, y, np.ones((4, 1, origins)))


def design(x):
    return np.stack([x[0, 1:], x[1, :-1]])


def task(data):
    return TrainingSet(data.x, PRIOR, data.y, np.array([1]), np.ones(1))


def test_the_loop_matches_adam_written_out():
    data = examples(16)
    first = train(Line(), data, replace(PLAN, learning_rate=0.0), 0)[0][0, 0].astype(float)
    path, loss = train(Line(), data, replace(PLAN, weight_decay=0.5), 0)
    weights, mean, square = first, 0.0, 0.0
    for step in range(1, PLAN.epochs + 1):
        errors = weights @ design(data.x) - data.y[0]
        gradient = 2 * design(data.x) @ errors / 16
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        weights = weights - 0.02 * (direction + 0.5 * weights)
        np.testing.assert_allclose(path[step - 1, 0], weights, atol=1e-4)
        assert loss[step - 1, 0] == pytest.approx(np.mean(errors**2), rel=1e-3)


@pytest.mark.parametrize("origins", [50, 301, 320])
def test_padding_does_not_keep_it_from_least_squares(origins):
    data = examples(origins)
    best = np.linalg.lstsq(design(data.x).T, data.y[0])[0]
    np.testing.assert_allclose(train(Line(), data, PLAN, 0)[0][-10:].mean(axis=(0, 1)), best, atol=0.04)


def test_rows_that_a_start_holds_out_do_not_move_its_weights():
    data = examples(200)
    data.importance[0, :, 150:] = 0
    changed = data._replace(y=np.where(np.arange(200) >= 150, 9.0, data.y))
    before, after = (train(Line(), each, PLAN, 0)[0][-1] for each in (data, changed))
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.allclose(before[1], after[1])


def test_fits_side_by_side_give_the_numbers_that_they_give_alone():
    def fit(seed):
        return train(Line(), examples(300), replace(PLAN, dropout=0.2), seed)[0]

    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_array_equal(list(threads.map(fit, range(8))), [fit(seed) for seed in range(8)])


@pytest.mark.parametrize("origins", [1, CHUNK, CHUNK + 1, 2 * CHUNK + 40])
def test_forecasts_in_chunks_are_those_of_one_pass(origins):
    x, weights = examples(origins).x, np.arange(8, dtype=np.float32).reshape(4, 2)
    np.testing.assert_allclose(Line().apply(weights, x, PRIOR)[0][:, 0], weights @ design(x), atol=1e-5)


def test_a_signal_is_trusted_and_noise_is_not():
    def trusted(slopes, seed):
        return train_starts(Line(), task(examples(320, slopes, seed)), PLAN, np.arange(4), 0.25, seed).trust[0]

    assert trusted((0.7, -0.4), 0) > 0.9
    assert sum(trusted((0.0, 0.0), seed) > 0 for seed in range(20)) <= 3


def test_starts_with_a_constant_output_are_dead_and_not_trusted():
    data = examples(100)
    trained = train_starts(Line(), task(data._replace(x=0 * data.x)), PLAN, np.arange(4), 0.25, 0)
    assert not trained.alive.any()
    assert not trained.trust.any()


def test_overlapping_moves_are_not_taken_for_evidence():
    def walk(seed):
        return np.convolve(np.random.default_rng(seed).normal(size=619), np.ones(20), "valid")

    assert np.mean([shrinkage_factor(walk(seed), walk(1000 + seed), 20) > 0 for seed in range(200)]) < 0.15


@given(st.integers(1, 200), st.integers(1, 9), st.floats(0.01, 0.5), st.integers(1, 30))
def test_no_training_move_overlaps_a_held_out_one(origins, starts, share, ahead):
    blocks = held_out(origins, np.arange(starts), share)
    assert blocks.min() >= 0
    assert blocks[0, -1] == origins - 1
    clear = clear_of(blocks, TrainingSet(PRIOR, PRIOR, np.zeros((1, origins)), np.array([ahead]), np.ones(1)))
    for block, rows in zip(blocks, clear[:, 0], strict=True):
        assert rows.tolist() == [np.abs(block - row).min() >= ahead for row in range(origins)]


# The folder comes from platformdirs, whose own variables differ from system to system.
COMPILE = """
import sys, pathlib, jax, numpy as np
from orecast.forecasters.nn import compiler
compiler.user_cache_path = lambda *names, **options: pathlib.Path(sys.argv[1])
compiler.SHORTEST_CACHED_SECONDS = 0
assert compiler.run(lambda factor, x: factor * x, 2, np.ones(1, np.float32)) == 2
print(jax.config.values["jax_compilation_cache_dir"])
"""


@pytest.mark.parametrize("case", ["plain", "own", "blocked"])
def test_compiled_programs_are_kept_in_the_user_cache_unless_it_is_set_or_blocked(case, tmp_path):
    (tmp_path / "blocked").write_text("a file where the folder should be")
    env = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    env |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)} if case == "own" else {}
    done = subprocess.run([sys.executable, "-c", COMPILE, tmp_path / case], env=env, capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == (str(tmp_path if case == "own" else None), 0)
    assert bool(list(tmp_path.glob("*/jax/*-cache"))) == (case == "plain")
