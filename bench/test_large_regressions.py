"""One large Poisson regression, against scikit-learn, which gives only estimates, and glum, with standard errors."""

import pickle
from functools import partial

import numpy as np
import pytest
from workloads import Comparison, estimates, factor_frame, fit_factor, normal_design, slopes

import likecore as lc

ROWS, LEVELS = 100_000, 200


def assert_same_estimates(fit, theirs):
    """The peers keep their default tolerances, which stop them within a small part of a standard error."""
    assert fit.status == "converged"
    np.testing.assert_array_less(abs(estimates(fit) - np.r_[theirs.intercept_, theirs.coef_]), 0.1 * errors(fit))


def errors(fit):
    return np.array(list(fit.se.values()))


def dense(rows, columns):
    from sklearn.linear_model import PoissonRegressor

    rng = np.random.default_rng(1)
    design = normal_design(rng, rows, columns)
    covariates = design[:, 1:].copy()
    y = rng.poisson(5 * np.exp(covariates @ slopes(columns)))
    ours = partial(lc.fit, lc.Poisson(), y, predictors={"mu": design})
    theirs = partial(PoissonRegressor(alpha=0, solver="newton-cholesky").fit, covariates, y)
    return Comparison(ours, theirs, assert_same_estimates, count=1, target=1.2, unit="fit")


def factor(rows, levels):
    from glum import GeneralizedLinearRegressor

    frame = factor_frame(rows, levels)
    covariates = frame.drop(columns="y")

    def glum():
        model = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True).fit(covariates, frame["y"])
        return model, model.std_errors(covariates, frame["y"], dispersion=1, robust=False, expected_information=True)

    def check(fit, theirs):
        assert_same_estimates(fit, theirs[0])
        correction = np.sqrt(rows / (rows - fit.n_params))  # glum's, for the degrees of freedom
        np.testing.assert_allclose(errors(fit) * correction, theirs[1], rtol=1e-3)

    return Comparison(partial(fit_factor, frame), glum, check, count=1, target=1, unit="fit")


WORKS = {
    "1e6 by 10, against scikit-learn": partial(dense, 1_000_000, 10),
    "1e5 by 100, against scikit-learn": partial(dense, 100_000, 100),
    f"a factor of {LEVELS} levels, against glum": partial(factor, ROWS, LEVELS),
    "a factor of 20 levels, against glum": partial(factor, ROWS, 20),
}


@pytest.mark.parametrize("name", WORKS)
def test_poisson_regression(compare, name):
    compare(f"Poisson regression, {name}", WORKS[name](), rounds=3)


def test_pickle(note_memory):
    frame = factor_frame(ROWS, LEVELS)
    fit = fit_factor(frame)
    note = partial(note_memory, f"pickle: a frame, and its fit with {LEVELS} levels", target=0.3, unit="pickle")
    note("baseline", len(pickle.dumps(frame)))
    note("likecore", len(pickled := pickle.dumps(fit)))
    np.testing.assert_array_equal(pickle.loads(pickled).predict(frame[:10]), fit.predict(frame[:10]))
