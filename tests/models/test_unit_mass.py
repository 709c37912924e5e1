"""A fit that sums the tails of a user's formula, or weighs it against an atom or other components, needs its mass."""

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
    "zero-inflated": lambda model: lc.fit(lc.ZeroInflated(model), [0, 0, 0, 0, *X]),
    "zero-inflated regression": lambda model: lc.fit(lc.ZeroInflated(model), X - 1, predictors={"mu": np.ones((8, 1))}),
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


TWO_GROUPS = np.r_[stats.norm.ppf(np.linspace(0.05, 0.95, 12)), stats.norm.ppf(np.linspace(0.05, 0.95, 18), 9, 2)]
NORMAL = lc.family(params={"mu": lc.REAL, "sigma": lc.POSITIVE})


def test_a_mixture_refuses_components_of_unequal_mass():
    kernel = NORMAL(lambda x, mu, sigma: -0.5 * ((x - mu) / sigma) ** 2)
    for components in ([kernel(sigma=1), kernel(sigma=2)], [kernel(), kernel()]):
        with pytest.raises(ValueError, match=r"total mass is .*, not 1\. Include every term"):
            lc.fit(lc.Mixture(components), TWO_GROUPS)


def test_a_mixture_allows_a_factor_that_all_its_components_lack():
    own = NORMAL(lambda x, mu, sigma: -0.5 * ((x - mu) / sigma) ** 2 - np.log(sigma))
    fit = lc.fit(lc.Mixture([own(), own()]), TWO_GROUPS)
    assert fit.params["weights"] == pytest.approx([0.4, 0.6], abs=1e-3)


def test_extra_zeros_need_the_mass_even_with_a_logcdf():
    options = {"params": {"p": lc.UNIT}, "discrete": True, "logcdf": lambda x, p: np.log1p(-((1 - p) ** (x + 1)))}
    kernel = lc.family(**options)(lambda x, p: np.log(2 * p) + x * np.log1p(-p))
    with pytest.raises(ValueError, match="total mass is 2, not 1"):
        lc.fit(lc.ZeroInflated(kernel()), [0, 0, 0, 0, *X])


def rayleigh(log_sf, constant=0):
    declare = lc.family(
        params={"sigma": lc.POSITIVE}, support=lc.POSITIVE, logcdf=lambda x, sigma: np.log(-np.expm1(log_sf(x / sigma)))
    )
    return declare(lambda x, sigma: np.log(x / sigma**2) - 0.5 * (x / sigma) ** 2 + constant)()


@pytest.mark.parametrize("name", ["from below", "censored", "batch"])
def test_a_logcdf_that_disagrees_with_the_density_is_refused(name):
    with pytest.raises(ValueError, match="does not rise as its density says"):
        FITS[name](rayleigh(lambda z: -(z**2)))


def test_a_censored_density_may_lack_a_constant():
    fit = FITS["censored"](rayleigh(lambda z: -0.5 * z**2, constant=3))
    assert fit.params["sigma"] ** 2 == pytest.approx((X**2).sum() / (2 * (X < 4).sum()))
