"""The likelihood is invariant, for every kind of model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import likecore as lc
from tests.support.own_models import COUNTS, REALS, WAITS, waiting

PAIRS, APART = np.c_[REALS, WAITS], np.r_[REALS - 3, REALS + 9]
POSITIVE, REAL, UNIT = {"v": lc.POSITIVE}, {"v": lc.REAL}, {"v": lc.UNIT}
CASES = [
    (lc.Gamma(), WAITS, POSITIVE, {"scale": lambda v, shape: v / shape}),
    (lc.Normal(mu=1), REALS, POSITIVE, {"sigma": lambda v: v**0.5}),
    (lc.NegativeBinomial(), COUNTS, POSITIVE, {"dispersion": lambda v: 1 / v}),
    (lc.Binomial(trials=20), COUNTS, REAL, {"p": lambda v: special.expit(v)}),
    (lc.StudentT(), REALS**3, POSITIVE, {"sigma": lambda v: v**0.5}),
    (lc.ZeroInflated(lc.Poisson()), COUNTS, REAL, {"mu": lambda v: np.exp(v)}),
    (lc.Truncated(lc.Normal(), low=0), WAITS, POSITIVE, {"sigma": lambda v: v**0.5}),
    (lc.Mixture([lc.Normal()] * 2), APART, UNIT, {"weights": lambda v: [v, 1 - v]}),
    (lc.Mixture([lc.Normal(mu=0), lc.Normal()]), APART, UNIT, {"weights": lambda v: [v, 1 - v]}),
    (lc.BivariateNormal(), PAIRS, REAL, {"rho": lambda v: np.tanh(v)}),
    (lc.MultivariateNormal(), PAIRS, {**REAL, "w": lc.REAL}, {"mu": lambda v, w: [v + w, v - w]}),
    (lc.Multinomial(), [3, 9], UNIT, {"p": lambda v: [v, 1 - v]}),
    (lc.ProductMultinomial(), [[1, 3], [2, 4]], {**UNIT, "w": lc.UNIT}, {"p": lambda v, w: [[v, 1 - v], [1 - w, w]]}),
    (waiting(), lc.Censored.right(WAITS, event=WAITS < 3), POSITIVE, {"rate": lambda v: 1 / v}),
]


@pytest.mark.parametrize(("model", "x", "params", "maps"), CASES, ids=[repr(case[0]) for case in CASES])
def test_the_maximum_is_the_same(model, x, params, maps):
    old, new = lc.fit(model, x), lc.fit(model.reparameterize(params=params, **maps), x)
    assert (new.status, new.n_params) == (old.status, old.n_params)
    assert_allclose([new.loglik, np.sum(new.distribution.var())], [old.loglik, np.sum(old.distribution.var())], 1e-6)


def test_the_chain_rule():
    logs = lc.Likelihood(lc.Poisson().reparameterize(params=REAL, mu=lambda v: np.exp(v)), [1, 5])
    ours = logs.score(v=1), logs.observed_information(v=1), logs.expected_information(v=1)
    assert_allclose([each.item() for each in ours], [6 - 2 * np.e, 2 * np.e, 2 * np.e])


def test_different_models_are_not_equal():
    def doubled(model, params):
        return model.reparameterize(params=params, mu=lambda v: 2 * v)

    assert doubled(lc.Normal(), REAL) == doubled(lc.Normal(), REAL) != doubled(lc.Normal(), POSITIVE)


@pytest.mark.parametrize(
    ("model", "maps", "message"),
    [
        (lc.MultivariateNormal(), {"cov": lambda v: [[1, 0], [v, 1]]}, "symmetric"),
        (lc.MultivariateNormal(), {"cov": lambda v: v}, "cov is an array"),
        (lc.Normal(), {"sigma": lambda w: w}, "takes 'w', which is no parameter"),
        (lc.Normal(sigma=1), {"sigma": lambda v: v}, "no free parameter 'sigma'"),
    ],
)
def test_bad_maps(model, maps, message):
    with pytest.raises(ValueError, match=message):
        model.reparameterize(params=UNIT, **maps)


def test_an_infinite_df_is_not_attained():
    model = lc.StudentT().reparameterize(params=POSITIVE, sigma=lambda v: v**0.5)
    with pytest.warns(lc.FitWarning, match="rises for ever"):
        assert lc.fit(model, np.linspace(0, 1, 50)).status == "no_mle"
