import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from orecast.forecasters.nn import levenberg_marquardt
from orecast.forecasters.nn.levenberg_marquardt import Rules, solve

EXACT = Rules(goal=0, min_gradient=0)
X = np.linspace(0, 5, 60)
Y = 3 * np.exp(-0.7 * X) + 0.5 + np.random.default_rng(0).normal(0, 0.05, 60)


def decay_curve(b):
    fall = np.exp(-b[1] * X)
    return b[0] * fall + b[2] - Y, lambda: np.column_stack([fall, -b[0] * X * fall, np.ones_like(X)])


def rosenbrock(b):
    return np.array([10 * (b[1] - b[0] ** 2), 1 - b[0]]), lambda: np.array([[-20 * b[0], 10], [-1, 0]])


def linear(design, targets):
    return lambda b: (design @ b - targets, lambda: design)


@pytest.mark.parametrize(
    ("problem", "start"), [(decay_curve, [1, 1, 0]), (decay_curve, [20, 8, -5]), (rosenbrock, [-1.2, 1])]
)
def test_it_finds_the_minimum_that_scipy_finds(problem, start):
    tight = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15)
    expected = least_squares(lambda b: problem(b)[0], start, lambda b: problem(b)[1](), method="lm", **tight)
    np.testing.assert_allclose(solve(problem, start, EXACT).weights, expected.x, rtol=1e-6)


@given(st.integers(0, 1000), st.floats(1e-3, 10))
def test_decay_on_a_linear_problem_is_ridge_regression(seed, decay):
    random = np.random.default_rng(seed)
    design, targets = random.normal(size=(12, 20)), random.normal(size=12)
    found = solve(linear(design, targets), np.zeros(20), EXACT, decay=decay)
    expected = np.linalg.solve(design.T @ design + 12 * decay * np.eye(20), design.T @ targets)
    np.testing.assert_allclose(found.weights, expected, atol=1e-6)
    assert (np.diff(found.loss) < 0).all()


def test_a_step_solves_the_damped_equation_and_shrinks_mu():
    design = np.column_stack([X, np.ones_like(X)])
    found = solve(linear(design, Y), np.zeros(2), Rules(epochs=1, mu=0.5))
    expected = np.linalg.solve(design.T @ design / 60 + 0.5 * np.eye(2), design.T @ Y / 60)
    np.testing.assert_allclose(found.weights, expected)
    np.testing.assert_allclose(found.mu, [0.5, 0.05])


@pytest.mark.parametrize(
    ("rules", "stop"),
    [(Rules(goal=0.1), "goal"), (Rules(epochs=2), "epochs"), (Rules(), "gradient"), (EXACT, "mu")],
)
def test_it_says_why_it_stopped(rules, stop):
    assert solve(decay_curve, [1, 1, 0], rules).stop == stop


def test_six_validation_failures_in_a_row_stop_it_with_the_best_weights():
    errors, seen = iter([5, 4, 6, 3, 4, 3, 5, 6, 7, 8, 0]), []

    def validation(weights):
        seen.append(weights)
        return next(errors)

    found = solve(rosenbrock, [-1.2, 1], EXACT, validation)
    assert (found.stop, found.best, len(found.loss)) == ("validation", 3, 10)
    np.testing.assert_array_equal(found.weights, seen[3])


@pytest.mark.parametrize(("inputs", "units"), [(1, 1), (6, 8)])
def test_the_networks_jacobian_matches_automatic_differentiation(inputs, units):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(30, inputs)), random.normal(size=30)
    weights = random.normal(size=units * (inputs + 2) + 1)

    def residuals(w):
        hidden = w[: units * (inputs + 1)].reshape(units, -1)
        return jax.nn.sigmoid(x @ hidden[:, :-1].T + hidden[:, -1]) @ w[-units - 1 : -1] + w[-1] - y

    ours, jacobian = levenberg_marquardt.least_squares(levenberg_marquardt.with_ones(x), y)(weights)
    with jax.enable_x64():
        np.testing.assert_allclose(ours, jax.jit(residuals)(jnp.array(weights)), atol=1e-12)
        np.testing.assert_allclose(jacobian(), jax.jit(jax.jacfwd(residuals))(jnp.array(weights)), atol=1e-12)


def test_every_unit_starts_with_its_steep_part_inside_the_inputs_range():
    start = levenberg_marquardt.nguyen_widrow(
        levenberg_marquardt.with_ones(1000 + 100 * X[:, None]), 10, np.random.default_rng(0)
    )
    slopes, biases = start[:20].reshape(10, 2).T
    assert (np.abs(-biases / slopes - 1250) < 250).all()


def test_a_network_learns_a_wave():
    x = levenberg_marquardt.with_ones(X[:, None] - 2.5)
    start = levenberg_marquardt.nguyen_widrow(x, 6, np.random.default_rng(0))
    found = solve(levenberg_marquardt.least_squares(x, np.sin(2 * X)), start, Rules())
    assert found.stop == "goal"
    assert np.abs(levenberg_marquardt.perceptron_outputs(found.weights, x) - np.sin(2 * X)).max() < 0.15
