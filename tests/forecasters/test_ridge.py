import numpy as np

from orecast.forecasters.ridge import EARLIER_STEP_PRIOR, PENALTIES, posterior_mean


def test_the_posterior_is_that_of_the_regression_with_the_earlier_forecast_as_a_column():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 6))
    earlier = rng.normal(size=6) / 4
    y = x @ earlier + rng.normal(size=80)
    wide = np.column_stack([x, x @ earlier * np.sqrt(EARLIER_STEP_PRIOR)])
    solutions = []
    evidence = []
    for (penalty,) in PENALTIES:
        covariance = np.eye(80) + wide @ wide.T / penalty
        found = np.linalg.solve(wide.T @ wide + penalty * np.eye(7), wide.T @ y)
        solutions.append(found[:-1] + found[-1] * earlier * np.sqrt(EARLIER_STEP_PRIOR))
        evidence.append(-(80 * np.log(y @ np.linalg.solve(covariance, y)) + np.linalg.slogdet(covariance)[1]) / 2)
    expected = np.average(solutions, axis=0, weights=np.exp(evidence - np.max(evidence)))

    strengths, axes = np.linalg.eigh(x.T @ x)
    np.testing.assert_allclose(axes @ posterior_mean(strengths, y @ x @ axes, y @ y, 80, earlier @ axes), expected)
