"""Small samples that share a design are fitted several at a time, and any unusual one alone."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc

ROWS, SAMPLES = 14, 19
# The model, its predicted parameter, and SciPy's law from the predictor and any other parameter.
FAMILIES = {
    "Poisson": (lc.Poisson(), "mu", lambda u: stats.poisson(np.exp(u))),
    "NB": (lc.NegativeBinomial(), "mu", lambda u, d: stats.nbinom(1 / d, 1 / (1 + d * np.exp(u)))),
    "Bernoulli": (lc.Binomial(trials=1), "p", lambda u: stats.binom(1, special.expit(u))),
    "Binomial": (lc.Binomial(trials=7), "p", lambda u: stats.binom(7, special.expit(u))),
    "Exponential": (lc.Exponential(), "scale", lambda u: stats.expon(scale=np.exp(u))),
    "Weibull": (lc.Weibull(), "scale", lambda u, shape: stats.weibull_min(shape, scale=np.exp(u))),
    "Normal": (lc.Normal(), "mu", stats.norm),
    "LogNormal": (lc.LogNormal(), "mu", lambda u, sigma: stats.lognorm(sigma, scale=np.exp(u))),
}
COUNTS = ["Poisson", "NB", "Bernoulli", "Binomial"]
CASES = [(name, False) for name in FAMILIES] + [(name, True) for name in FAMILIES if name not in COUNTS]


def draw(name, censored, columns=2, rows=ROWS):
    """The design has a constant other than 1, and columns that are neither centred nor of one size."""
    model, _, law = FAMILIES[name]
    rng = np.random.default_rng(3)
    design = np.c_[np.full(rows, -2.0), rng.normal(1, 1, (rows, columns - 1)) * 3.0 ** np.arange(columns - 1)]
    offset = rng.normal(2 * (name == "NB"), 0.2, rows)  # small counts would leave a dispersion near its edge
    x = law(offset + 0.2 * design[:, 1], *[1.3] * (len(model.free) - 1)).rvs((SAMPLES, rows), random_state=rng)
    return design, offset, x, rng.random(x.shape) > 0.25 if censored else None


def fit_all(name, design, offset, x, event, **options):
    model, parameter, _ = FAMILIES[name]
    data = x if event is None else lc.Censored.right(x, event)
    return lc.fit_many(model, data, predictors={parameter: design}, offset=offset, **options)


def table(columns):
    return np.column_stack(list(columns.values()))


@pytest.mark.parametrize(("name", "censored"), CASES)
def test_a_fit_is_at_the_peak_of_scipys_likelihood(name, censored):
    design, offset, x, event = draw(name, censored, rows=40)
    fits, (_, parameter, law) = fit_all(name, design, offset, x, event), FAMILIES[name]
    names = sorted(fits.params, key=lambda each: not each.startswith(parameter))
    point, errors = (np.array([values[each][-1] for each in names]) for values in (fits.params, fits.se))

    def loglik(step):
        values = point + errors * step
        fitted = law(offset + design @ values[:2], *values[2:])
        terms = fitted.logpmf(x[-1]) if name in COUNTS else fitted.logpdf(x[-1])
        return (terms if event is None else np.where(event[-1], terms, fitted.logsf(x[-1]))).sum()

    def slope(step):
        return np.array([loglik(step + each) - loglik(step - each) for each in 1e-4 * np.eye(len(point))]) / 2e-4

    origin = np.zeros(len(point))
    assert fits.loglik[-1] == pytest.approx(loglik(origin), rel=1e-12)
    np.testing.assert_allclose(slope(origin), 0, atol=1e-7)
    np.testing.assert_allclose(np.diag(np.linalg.inv(-optimize.approx_fprime(origin, slope, 1e-4))), 1, rtol=1e-3)


@pytest.mark.parametrize(("columns", "rows"), [(2, ROWS), (4, 256), (8, 125)])
@pytest.mark.parametrize(("name", "censored"), CASES)
def test_a_climb_of_each_sample_gives_the_same(name, censored, columns, rows):
    data = draw(name, censored, columns, rows)
    together, alone = fit_all(name, *data), fit_all(name, *data, start={})
    np.testing.assert_array_equal(together.reason, alone.reason)
    np.testing.assert_allclose(
        together.loglik, alone.loglik, rtol=1e-12, atol=1e-6 * (together.reason == "ran_off").any()
    )
    peaks = together.status == "converged"
    errors = table(alone.se)[peaks]
    np.testing.assert_allclose((table(together.params) - table(alone.params))[peaks] / errors, 0, atol=1e-7)
    products = errors[:, :, None] * errors[:, None, :]
    np.testing.assert_allclose((together.cov - alone.cov)[peaks] / products, 0, atol=1e-7)


@pytest.mark.parametrize("model", [lc.Weibull(), lc.Normal(), lc.LogNormal()], ids=repr)
def test_lifetimes_without_covariates(model):
    _, _, x, event = draw("Weibull", True)
    together, alone = (lc.fit_many(model, lc.Censored.right(300 * x, event), start=start) for start in (None, {}))
    np.testing.assert_allclose(table(together.params), table(alone.params), rtol=1e-7)
    np.testing.assert_allclose(together.cov, alone.cov, rtol=1e-6)
    np.testing.assert_allclose(together.loglik, alone.loglik, rtol=1e-12)


@pytest.mark.parametrize(("name", "censored"), CASES)
def test_no_bit_depends_on_a_samples_neighbours(name, censored):
    design, offset, x, event = draw(name, censored)
    fits = fit_all(name, design, offset, x, event)
    for order in (np.arange(SAMPLES)[::-1], np.arange(5, SAMPLES), [3]):
        moved = fit_all(name, design, offset, x[order], None if event is None else event[order])
        np.testing.assert_array_equal(moved.loglik, fits.loglik[order])
        np.testing.assert_array_equal(table(moved.params), table(fits.params)[order])
        np.testing.assert_array_equal(moved.cov, fits.cov[order])


@pytest.mark.parametrize(("name", "censored"), CASES)
@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
def test_unusual_samples_keep_their_reasons(name, censored):
    design, offset, x, event = draw(name, censored)
    x = x.astype(float)
    x[:9, 4] = np.nan, -1, 0, 0.5, 8, 2000, 1e80, 1e-320, 1e300 if censored else np.inf
    x[9], x[10], x[11], x[12] = 0, 1, design[:, 1] > 1, 1e-80 * x[12]
    x[13] = np.exp(offset + design[:, 1]) if name != "Normal" else offset + design[:, 1]
    if censored:
        event[14], event[15] = False, np.arange(ROWS) == design[:, 1].argmax()
    together, alone = fit_all(name, design, offset, x, event), fit_all(name, design, offset, x, event, start={})
    assert len(set(alone.status)) >= 3 or name == "Exponential"
    np.testing.assert_array_equal(together.reason, alone.reason)
    np.testing.assert_allclose(together.loglik, alone.loglik, rtol=1e-9, atol=1e-6)


@pytest.mark.parametrize("start", [None, {}])
def test_a_shared_exposure_follows_the_rows_that_each_sample_keeps(start):
    design, offset, x, _ = draw("Poisson", False)
    x = np.where(np.eye(SAMPLES, ROWS, 1) * (np.arange(ROWS) % 3 == 1), np.nan, x)
    options = {"predictors": {"mu": design}, "exposure": np.exp(offset), "nan_policy": "omit", "start": start}
    coefficients = table(lc.fit_many(lc.Poisson(), x, **options).params)
    residuals = np.nan_to_num(x - np.exp(offset + coefficients @ design.T))
    np.testing.assert_allclose(residuals @ design, 0, atol=1e-6)


@pytest.mark.parametrize("spread", [1, 10, 30])
def test_an_exponential_scale_is_the_mean_however_far_the_start(spread):
    x = np.random.default_rng(1).lognormal(0, spread, (SAMPLES, ROWS))
    fits = lc.fit_many(lc.Exponential(), x, predictors={"scale": np.ones((ROWS, 1))})
    np.testing.assert_allclose(table(fits.params)[:, 0], np.log(x.mean(axis=1)), atol=1e-8)
    np.testing.assert_allclose(fits.loglik, -ROWS * (1 + np.log(x.mean(axis=1))), rtol=1e-12)


@pytest.mark.parametrize(("columns", "rows"), [(2, ROWS), (8, 125)])
@pytest.mark.parametrize("name", ["Poisson", "Bernoulli", "Binomial"])
def test_a_climb_of_each_sample_gives_the_same_under_firths_penalty(name, columns, rows):
    data = draw(name, False, columns, rows)
    together, alone = fit_all(name, *data, penalty="firth"), fit_all(name, *data, penalty="firth", start={})
    np.testing.assert_allclose((table(together.params) - table(alone.params)) / table(alone.se), 0, atol=1e-6)
    np.testing.assert_allclose(table(together.se), table(alone.se), rtol=1e-6)
    np.testing.assert_allclose(together.loglik, alone.loglik, rtol=1e-11)


@pytest.mark.parametrize("outlier", [2, 25, -60, 1e4])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_censored_regression_is_at_the_peak_of_scipys_likelihood(outlier, weighted):
    """It is too large for a lane, so its censored rows share the vectors. One of them is far from its predictor."""
    rng = np.random.default_rng(4)
    design = np.c_[np.ones(2003), rng.normal(size=2003)]
    x, event = rng.normal(design @ [1, 0.5]), rng.random(2003) > 0.3
    event[256:512], event[512:768], x[300] = False, True, outlier
    weights = rng.integers(1, 4, 2003) if weighted else np.ones(2003)
    fit = lc.fit(
        lc.Normal(), lc.Censored.right(x, event), predictors={"mu": design}, freq_weights=weights if weighted else None
    )
    point, errors = np.array(list(fit.params.values())), np.array(list(fit.se.values()))

    def loglik(step):
        values = point + errors * step
        law = stats.norm(design @ values[:2], values[2])
        return weights @ np.where(event, law.logpdf(x), law.logsf(x))

    def slope(step):
        return np.array([loglik(step + each) - loglik(step - each) for each in 1e-3 * np.eye(3)]) / 2e-3

    assert fit.loglik == pytest.approx(loglik(np.zeros(3)), rel=1e-13)
    np.testing.assert_allclose(slope(np.zeros(3)), 0, atol=1e-7)
    np.testing.assert_allclose(np.diag(np.linalg.inv(-optimize.approx_fprime(np.zeros(3), slope, 1e-3))), 1, rtol=1e-3)


def gamma_by_scipy(x):
    gap = np.log(x.mean()) - np.log(x).mean()
    shape = optimize.brentq(lambda k: np.log(k) - special.digamma(k) - gap, 1e-3, 1e5, xtol=1e-300, rtol=1e-15)
    return {"shape": shape, "scale": x.mean() / shape}, stats.gamma.logpdf(x, shape, 0, x.mean() / shape).sum()


def negative_binomial_by_scipy(x):
    def score(size):
        return (special.digamma(x + size) - special.digamma(size) - np.log1p(x.mean() / size)).sum()

    size = optimize.brentq(score, 1e-3, 1e3, xtol=1e-300, rtol=1e-15)
    return {"mu": x.mean(), "dispersion": 1 / size}, stats.nbinom.logpmf(x, size, size / (size + x.mean())).sum()


@pytest.mark.parametrize(
    ("model", "laws", "by_scipy"),
    [
        (lc.Gamma(), [stats.gamma(0.1), stats.gamma(3, 0, 1e40), stats.gamma(60), stats.geom(0.1)], gamma_by_scipy),
        (
            lc.NegativeBinomial(),
            [stats.nbinom(0.3, 0.1), stats.nbinom(4, 0.2), stats.geom(0.01)],
            negative_binomial_by_scipy,
        ),
    ],
)
def test_plain_samples_of_any_lengths_solve_their_equations(model, laws, by_scipy):
    rng = np.random.default_rng(4)
    samples = [law.rvs(rows, random_state=rng) for rows in (30, 31, 100, 256, 257, 900) for law in laws]
    fits = lc.fit_many(model, samples)
    for index, x in enumerate(samples):
        (params, loglik), alone = by_scipy(x), lc.fit(model, x)
        assert alone.params == pytest.approx(params, rel=1e-8)
        assert alone.loglik == pytest.approx(loglik, rel=1e-12)
        assert alone.se == pytest.approx(lc.fit(model, x, start={}).se, rel=1e-7)
        assert (fits[index].params, fits[index].se) == (alone.params, alone.se)
