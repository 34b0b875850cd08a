import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from orecast.features.encoding import principal_components

RANDOM = np.random.default_rng(0)
FACTORS = RANDOM.normal(size=(200, 3)) @ RANDOM.normal(size=(3, 8)) + RANDOM.normal(50, 0.6, (200, 8))


def test_components_match_scikit_learns():
    standard = StandardScaler().fit_transform(FACTORS)
    expected = PCA(0.9, svd_solver="full").fit(standard)
    found = principal_components(FACTORS, 0.9, 30)
    np.testing.assert_allclose(found.scores(FACTORS), expected.transform(standard), atol=1e-9)
    np.testing.assert_allclose(found.explained[: expected.n_components_], expected.explained_variance_ratio_)


def test_the_count_of_components_is_capped():
    assert principal_components(FACTORS, 1.0, 2).axes.shape == (8, 2)


def test_a_constant_or_unknown_factor_counts_for_nothing():
    wider = np.column_stack([FACTORS, np.full(200, 0.1), np.full(200, np.nan)])
    found = principal_components(wider, 0.9, 30)
    wider[:, -2:] = 7
    np.testing.assert_allclose(found.scores(wider), principal_components(FACTORS, 0.9, 30).scores(FACTORS), atol=1e-9)


def test_factors_that_never_vary_give_scores_of_zero():
    flat = np.ones((50, 3))
    assert not principal_components(flat, 0.9, 30).scores(flat + 1).any()
