"""A regression's log-likelihood and derivatives against mpmath, by each of the routes that its sums can take."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from tests.families.registry import cases
from tests.support import exact
from tests.support.checks import assert_same_matrix
from tests.support.exact import mp

ROWS = 15  # groups of vectors, single vectors and a remainder
COVARIATE = np.linspace(-1, 1.5, ROWS)
DESIGN = np.column_stack([np.ones(ROWS), COVARIATE])
SLOPE = 0.02
WEIGHTS = 1.0 + np.arange(ROWS) % 3
LINKS = {
    (-np.inf, np.inf): (lambda value: value, lambda predictor: predictor),
    (0, np.inf): (np.log, mp.exp),
    (0, 1): (lambda value: np.log(value / (1 - value)), lambda predictor: 1 / (1 + mp.exp(-predictor))),
    (1, 2): (lambda value: np.log((value - 1) / (2 - value)), lambda predictor: 1 + mp.sigmoid(predictor)),
}


def assert_same_terms(case, name, data, row_terms, weights=None):
    """`row_terms` takes a row's number and its parameters."""
    domain = case.model().specification.domains[name]
    link, inverse = LINKS[domain.low, domain.high]
    point = {f"{name}.0": link(case.point[name]), f"{name}.1": SLOPE}
    point |= {other: case.point[other] for other in case.parameters if other != name}
    known = {other: exact.precise(case.point[other]) for other in case.family.held}

    def loglik(**values):
        intercept, slope = values.pop(f"{name}.0"), values.pop(f"{name}.1")
        return mp.fsum(
            (1 if weights is None else int(weights[row]))
            * row_terms(row, **values, **known, **{name: inverse(intercept + slope * mp.mpf(COVARIATE[row]))})
            for row in range(ROWS)
        )

    likelihood = lc.Likelihood(case.model(), data, predictors={name: DESIGN}, freq_weights=weights)
    value, score, hessian = exact.derivatives(loglik, point, likelihood.names)
    assert likelihood.loglik(**point) == pytest.approx(value, rel=1e-12, abs=1e-11)
    scale = np.sqrt(abs(np.diag(hessian)))
    assert_allclose(likelihood.score(**point) / scale, score / scale, rtol=1e-10, atol=1e-10)
    assert_same_matrix(likelihood.observed_information(**point), -hessian, 1e-8)


@cases("typical")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_each_parameter_can_follow_a_predictor(case, weights):
    x = case.sample(ROWS)
    values = exact.precise(x)
    for name in case.parameters:
        assert_same_terms(case, name, x, lambda row, **point: case.family.log_density(values[row], **point), weights)


@cases("typical", where=lambda family: family.name in ("Weibull", "Exponential"))
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_life_test(case, weights):
    x, event = case.sample(ROWS), np.arange(ROWS) % 4 > 0
    times = exact.precise(x)

    def row_terms(row, **point):
        if event[row]:
            return case.family.log_density(times[row], **point)
        return -((times[row] / point["scale"]) ** point.get("shape", 1))

    assert_same_terms(case, "scale", lc.Censored.right(x, event), row_terms, weights)
