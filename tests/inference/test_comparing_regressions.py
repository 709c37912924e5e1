"""Expected counts, likelihood-ratio tests and comparisons, with covariates, wrappers and censoring."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc

RNG = np.random.default_rng(1)
DATA = pd.DataFrame({"x": RNG.normal(size=300), "z": RNG.normal(size=300), "g": RNG.choice(list("abc"), 300)})
DATA["t"] = RNG.uniform(0.5, 2, 300)
DATA["y"] = RNG.poisson(DATA.t * np.exp(0.7 + 0.4 * DATA.x) * RNG.gamma(4, 1 / 4, 300)) * (RNG.random(300) > 0.15)
DATA["w"] = RNG.weibull(1.2, 300) * np.exp(0.3 * DATA.x)
DATA["r"] = DATA.x + RNG.standard_t(5, 300)
ZIP, ZINB = lc.ZeroInflated(lc.Poisson()), lc.ZeroInflated(lc.NegativeBinomial())
LIFETIMES = lc.Censored.right(np.minimum(DATA.w, 1.5), DATA.w < 1.5)


def fitted(model=None, x="y", offset=None, exposure=None, data=DATA, **predictors):
    return lc.fit(model or lc.Poisson(), x, data=data, predictors=predictors, offset=offset, exposure=exposure)


@lc.categorical(params={"a": lc.UNIT})
def genotypes(a):
    return [a * a, 2 * a * (1 - a), (1 - a) ** 2]


@lc.categorical(params={"a": lc.UNIT})
def symmetric(a):
    return [a / 2, 1 - a, a / 2]


NESTED = {
    "a term": lambda: (fitted(mu="x"), fitted(mu="x + g"), 2, 0),
    "no covariates": lambda: (fitted(), fitted(mu="x"), 1, 0),
    "a fixed mean": lambda: (fitted(lc.Poisson(2)), fitted(mu="x"), 2, 0),
    "the same span": lambda: (fitted(mu="I(1e6 * (x + z) + 5)"), fitted(mu="0 + g + x + z"), 3, 0),
    "exposure as a term": lambda: (fitted(exposure="t"), fitted(mu="np.log(t)"), 1, 0),
    "exposure as an offset": lambda: (fitted(exposure="t"), fitted(mu="x", offset=np.log(DATA.t)), 1, 0),
    "dispersion": lambda: (fitted(mu="x"), fitted(lc.NegativeBinomial(), mu="x"), 1, 1),
    "dispersion and a term": lambda: (fitted(mu="x"), fitted(lc.NegativeBinomial(), mu="x + z"), 2, 1),
    "zeros": lambda: (fitted(mu="x", exposure="t"), fitted(ZIP, mu="x", exposure="t"), 1, 1),
    "inflated": lambda: (fitted(ZIP, mu="x"), fitted(ZINB, mu="x"), 1, 1),
    "two edges": lambda: (fitted(), fitted(ZINB), 2, 2),
    "terms of the zeros": lambda: (fitted(ZIP, mu="x"), fitted(ZIP, mu="x", zero="z"), 1, 0),
    "gamma": lambda: (fitted(lc.Exponential(), "w"), fitted(lc.Gamma(), "w"), 1, 0),
    "weibull": lambda: (fitted(lc.Exponential(), LIFETIMES), fitted(lc.Weibull(), LIFETIMES, scale="x"), 2, 0),
    "terms of a shape": lambda: (fitted(lc.Exponential(), "w"), fitted(lc.Weibull(), "w", shape="x"), 2, 0),
    "t": lambda: (fitted(lc.Normal(), "r", mu="x"), fitted(lc.StudentT(), "r", mu="x"), 1, 1),
    "truncated": lambda: (
        *(lc.fit(lc.Truncated(model, low=1), DATA.y[DATA.y > 0]) for model in (lc.Poisson(), lc.NegativeBinomial())),
        1,
        1,
    ),
    "categorical": lambda: (lc.fit(genotypes(), [30, 40, 30]), lc.fit(lc.Multinomial(), [30, 40, 30]), 1, 0),
    "a fixed categorical": lambda: (
        *(lc.fit(model, [30, 40, 30]) for model in (genotypes(a=0.4), lc.Multinomial())),
        2,
        0,
    ),
    "reparameterised": lambda: (
        fitted(lc.Gamma().reparameterize(params={"k": lc.POSITIVE}, shape=lambda k: k, scale=lambda k: 1 / k), "w"),
        fitted(lc.Gamma(), "w"),
        1,
        0,
    ),
}


@pytest.mark.parametrize("case", NESTED)
def test_nested_models(case):
    null, fit, df, edges = NESTED[case]()
    test, statistic = lc.lr_test(null, fit), 2 * (fit.loglik - null.loglik)
    tails = [stats.chi2.sf(statistic, df - k) if k < df else 0 for k in range(edges + 1)]
    assert (test.df, test.statistic) == (df, pytest.approx(statistic))
    assert test.pvalue == pytest.approx(stats.binom.pmf(range(edges + 1), edges, 0.5) @ tails, rel=1e-9, abs=0)
    with pytest.raises(ValueError, match="swapped"):
        lc.lr_test(fit, null)


REFUSED = {
    "other terms": (lambda: (fitted(mu="z"), fitted(mu="x + g")), "not nested"),
    "one model": (lambda: (fitted(mu="g"), fitted(mu="0 + g")), "not nested"),
    "other exposure": (lambda: (fitted(), fitted(mu="x", exposure="t")), "not nested"),
    "no intercept": (lambda: (fitted(), fitted(mu="0 + x + t")), "not nested"),
    "other wrappers": (lambda: (fitted(ZIP), fitted(lc.NegativeBinomial(), mu="x")), "not nested"),
    "other bounds": (lambda: (fitted(lc.Truncated(lc.Poisson(), high=h)) for h in (50, 60)), "different low or high"),
    "unidentified": (lambda: (fitted(mu="x"), fitted(ZIP, mu="x", zero="z")), "unidentified"),
    "order": (lambda: (fitted(mu="x"), fitted(mu="x + z", data=DATA[::-1])), "same order"),
    "two categoricals": (lambda: (lc.fit(m, [30, 40, 30]) for m in (genotypes(a=0.5), symmetric())), "not nested"),
    "censoring": (lambda: (fitted(lc.Exponential(), "w"), fitted(lc.Weibull(), LIFETIMES)), "one is censored"),
    "entry": (
        lambda: (fitted(lc.Weibull(), lc.Censored(DATA.w, DATA.w, entry=DATA.w / k)) for k in (2, 3)),
        "entry differ",
    ),
    "a density": (lambda: (fitted(mu="x"), fitted(lc.Normal(), mu="x")), "probability, and the other a density"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    make, message = REFUSED[case]
    fits = list(make())
    with pytest.raises(ValueError, match=message):
        lc.lr_test(*fits)


def test_compare_tells_regressions_apart():
    table = lc.compare(fitted(), fitted(mu="x"), fitted(mu="~ z", exposure="t"))
    assert table["model"].tolist() == ["Poisson()", "Poisson() with mu ~ x", "Poisson() with mu ~ z, exposure"]
    assert table["n_params"].tolist() == [1, 2, 2]


def test_expected_counts_add_up_the_rows():
    fit = fitted(mu="x", exposure="t")
    mu = (DATA.t * np.exp(fit.params["mu.Intercept"] + fit.params["mu.x"] * DATA.x)).to_numpy()
    top = DATA.y.max()
    wanted = [*stats.poisson.pmf(np.arange(top)[:, None], mu).sum(axis=1), stats.poisson.sf(top - 1, mu).sum()]
    assert fit.expected() == pytest.approx(wanted, rel=1e-10)
    normal = fitted(lc.Normal(), "r", mu="x")
    below = stats.norm.cdf(0, normal.predict(), normal.params["sigma"]).sum()
    assert normal.expected(bins=[0]) == pytest.approx([below, 300 - below])
    with pytest.raises(ValueError, match="give bins as the cuts"):
        normal.expected()


def test_expected_cells_add_up_the_rows():
    rows, x = np.array([[5, 4, 1], [3, 8, 9], [1, 5, 9]]), [[1, 0], [1, 1], [1, 2]]
    fit = lc.fit(genotypes(), rows, predictors={"a": x})
    a = 1 / (1 + np.exp(-np.dot(x, list(fit.params.values()))))
    assert fit.expected() == pytest.approx(np.array([a * a, 2 * a * (1 - a), (1 - a) ** 2]) @ rows.sum(axis=1))


def test_truncated_classes_keep_to_the_range():
    fit = lc.fit(lc.Truncated(lc.Poisson(), low=1, high=4), lc.FrequencyTable([1, 2, 3, 4], [30, 25, 15, 6]))
    mass = stats.poisson.pmf([1, 2, 3, 4], fit.params["mu"])
    assert fit.frequencies().index.tolist() == ["1", "2", "3", "4"]
    assert fit.expected() == pytest.approx(76 * mass / mass.sum())
    assert fit.gof().df == 2


def test_a_chi_squared_test_of_fit_is_refused_where_it_has_no_reference():
    with pytest.raises(ValueError, match="method='bootstrap'"):
        fitted(mu="x").gof()
    with pytest.raises(ValueError, match="method='bootstrap'"):
        lc.sweep(lc.Poisson(), {"mu.0": 1, "n": 50}, predictors={"mu": [1, 2]}, tests=["gof"], reps=5, seed=1)
    with pytest.raises(ValueError, match="censored values have no classes"):
        fitted(lc.Weibull(), LIFETIMES).gof()


def test_the_bootstrap_finds_a_regression_overdispersed():
    tests = [
        fitted(model, mu="x + z + g", exposure="t").gof(method="bootstrap", n_resamples=49, rng=1, min_expected=5)
        for model in (lc.Poisson(), ZINB)
    ]
    assert tests[0].pvalue == 1 / 50
    assert tests[1].pvalue > 0.05


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_the_bootstrap_tests_an_edge_whose_coefficients_are_unidentified():
    design = np.c_[np.ones(80), np.linspace(-1, 1, 80)]
    y = lc.NegativeBinomial(mu=6, dispersion=1).rvs(80, rng=1)
    null = lc.fit(lc.Poisson(), y, predictors={"mu": design})
    fit = lc.fit(lc.NegativeBinomial(), y, predictors={"mu": design, "dispersion": design})
    assert lc.lr_test(null, fit, method="bootstrap", n_resamples=99, rng=1).pvalue < 0.1
