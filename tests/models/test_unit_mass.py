"""A fit that sums the tails of a user's formula for counts needs every term of it."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.special import gammaln

import likecore as lc

X = np.array([1, 1, 2, 2, 2, 3, 4, 5])
POISSON = lc.family(params={"mu": lc.POSITIVE}, discrete=True)
FITS = {
    "from below": lambda model: lc.fit(lc.Truncated(model, low=1), X),
    "on both sides": lambda model: lc.fit(lc.Truncated(model, low=1, high=5), X),
    "censored": lambda model: lc.fit(model, lc.Censored.right(X, X < 4)),
    "open class": lambda model: lc.fit(model, lc.FrequencyTable({0: 3, 1: 5, 2: 4, "3+": 3})),
    "batch": lambda model: lc.fit_many(lc.Truncated(model, low=1), [X, X[:5]]),
    "regression": lambda model: lc.fit(lc.Truncated(model, low=1), X, predictors={"mu": np.ones((8, 1))}),
    "mixture": lambda model: lc.fit(lc.Mixture([model, model.fix(mu=2)]), lc.Censored.right(X**2, X < 5)),
    "reparameterized": lambda model: lc.fit(
        lc.Truncated(model.reparameterize(params={"m": lc.POSITIVE}, mu=lambda m: 2 * m), low=1), X
    ),
}


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize(
    "formula", [lambda x, mu: x * np.log(mu) - mu, lambda x, mu: x * np.log(mu) - mu - gammaln(x + 1) - 0.3]
)
def test_a_missing_term_is_refused(name, formula):
    with pytest.raises(ValueError, match=r"total mass is .*, not 1\. Include every term"):
        FITS[name](POISSON(formula)())


@pytest.mark.parametrize("name", FITS)
def test_the_whole_formula_fits_as_the_built_in_family_does(name):
    own = POISSON(lambda x, mu: x * np.log(mu) - mu - gammaln(x + 1))
    assert FITS[name](own()).loglik == pytest.approx(FITS[name](lc.Poisson()).loglik)


def test_a_plain_fit_needs_no_term_in_x_alone():
    assert lc.fit(POISSON(lambda x, mu: x * np.log(mu) - mu)(), X).params["mu"] == pytest.approx(X.mean())


@pytest.mark.parametrize(
    "options", [{"params": {"p": lc.UNIT, "n": lc.POSITIVE}}, {"params": {"p": lc.UNIT}, "known": "n"}]
)
def test_the_mass_is_taken_at_the_given_values(options):
    @lc.family(discrete=True, **options)
    def binomial(x, p, n):
        ways = gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1)
        return np.where(x <= n, ways + special.xlogy(x, p) + special.xlog1py(n - x, -p), -np.inf)

    fit = lc.fit(lc.Truncated(binomial(n=6), low=1), X)
    fitted = stats.binom(6, fit.params["p"])
    assert fitted.mean() / fitted.sf(0) == pytest.approx(X.mean())  # the likelihood equation
