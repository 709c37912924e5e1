"""A parameter's part comes from the mathematics or from `roles=`, and never from its name."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln, gammaln, xlogy

import likecore as lc
from likecore._models.covariates.building import with_covariates
from likecore._models.covariates.regression import varying_parts
from likecore._models.identity import describe

P, R, U = lc.POSITIVE, lc.REAL, lc.UNIT
VALUES = np.array([1.2, 3.4, 0.5, 2.2, 9.1, 2.9, 4.0, 1.7])
COUNTS = np.array([0, 4, 1, 9, 0, 2, 14, 1])
YEARS = np.array([1, 2, 1, 3, 1, 2, 4, 1])
COUNT = {"discrete": True}


def declare(formula, domains, names="abc", order=1, roles=None, **options):
    """The family of `formula(x, first, second, ..., *known)`, under any names and in either order."""
    names = list(names[: len(domains)])
    params = dict(list(zip(names, domains, strict=True))[::order])
    wanted = [*names, *options.get("known", ())]
    decorate = lc.family(params=params, roles=roles, **options)
    return decorate(lambda x, **values: formula(x, *(values[name] for name in wanted)))


def multiplied(model):
    """The parameter that exposure multiplies, or None if it is refused."""
    try:
        (name,) = varying_parts(with_covariates(model, None, None, 2.0, None))
    except ValueError as error:
        if "roles=" not in str(error):
            raise
        return None
    return name


def normal(x, m, s):
    return -np.log(s) - 0.5 * ((x - m) / s) ** 2


def gumbel(x, m, s):
    return -np.log(s) - (x - m) / s - np.exp(-(x - m) / s)


def gamma(x, k, s):
    return (k - 1) * np.log(x) - x / s - k * np.log(s) - gammaln(k)


def weibull(x, k, s):
    return np.log(k / s) + (k - 1) * np.log(x / s) - (x / s) ** k


def log_normal(x, m, s):
    return normal(np.log(x), m, s) - np.log(x)


def poisson(x, m):
    return xlogy(x, m) - m - gammaln(x + 1)


def negative_binomial(x, m, d):
    return lc.NegativeBinomial(m, d).logpmf(x)


def inflated(x, m, share):
    return np.log(share * np.exp(poisson(x, m)) + (1 - share) * (x == 0))


def gev(x, m, s, xi):
    u = np.log1p(xi * (x - m) / s) / xi
    return -np.log(s) - (1 + xi) * u - np.exp(-u)


def beta(x, m, size):
    return (m * size - 1) * np.log(x) + ((1 - m) * size - 1) * np.log1p(-x) - betaln(m * size, (1 - m) * size)


def bare_negative_binomial(x, m, k):
    return gammaln(x + k) - gammaln(k) + k * np.log(k / (k + m)) + x * np.log(m / (k + m))


def by_group(mean):
    return lambda x, a, b, g: poisson(x, mean(a, b, g)), [P, P], COUNT | {"known": ["g"]}


def waits_by_group(scale):
    return lambda x, a, b, g: gamma(x, 1, scale(a, b, g)), [P, P], {"known": ["g"]}


# The formula, its ranges, the options of lc.family, and the place of the parameter that exposure multiplies.
FAMILIES = {
    "normal": (normal, [R, P], {}, 0),
    "normal with a positive mean": (normal, [P, P], {}, 0),
    "normal with known errors": (lambda x, m, t, se: normal(x, m, np.hypot(t, se)), [R, P], {"known": ["se"]}, 0),
    "normal by its variation": (lambda x, m, cv: normal(x, m, m * cv), [P, P], {}, 0),
    "normal by its log mean": (lambda x, m, s: normal(x, np.exp(m), s), [R, P], {}, None),
    "line": (lambda x, a, b, s, t: normal(x, a + b * t, s), [R, R, P], {"known": ["t"]}, None),
    "cauchy": (lambda x, m, s: -np.log(s) - np.log1p(((x - m) / s) ** 2), [R, P], {}, 0),
    "gumbel": (gumbel, [R, P], {}, 0),
    "gev": (gev, [R, P, R], {}, 0),
    "exponential": (lambda x, s: -np.log(s) - x / s, [P], {}, 0),
    "exponential by its rate": (lambda x, r: np.log(r) - r * x, [P], {}, None),
    "shifted exponential": (lambda x, t, s: -np.log(s) - (x - t) / s, [R, P], {}, None),
    "gamma": (gamma, [P, P], {}, 1),
    "gamma with a support": (gamma, [P, P], {"support": P}, 1),
    "gamma by its mean": (lambda x, m, k: gamma(x, k, m / k), [P, P], {}, 0),
    "gamma by its mean and deviation": (lambda x, m, s: gamma(x, (m / s) ** 2, s * s / m), [P, P], {}, 0),
    "gamma by its rate": (lambda x, k, r: gamma(x, k, 1 / r), [P, P], {}, None),
    "weibull": (weibull, [P, P], {}, 1),
    "shifted weibull": (lambda x, t, k, s: weibull(x - t, k, s), [R, P, P], {}, None),
    "inverse gaussian": (lambda x, m, k: np.log(k) / 2 - k * (x - m) ** 2 / (2 * m * m * x), [P, P], {}, 0),
    "generalised pareto": (lambda x, s, xi: -np.log(s) - (1 + 1 / xi) * np.log1p(xi * x / s), [P, R], {}, 0),
    "log-normal": (log_normal, [R, P], {"support": P}, None),
    "log-normal by its median": (lambda x, m, s: log_normal(x, np.log(m), s), [P, P], {}, 0),
    "poisson": (poisson, [P], COUNT, 0),
    "poisson without its constant": (lambda x, m: x * np.log(m) - m, [P], COUNT, 0),
    "poisson with a trend": (lambda x, m, r, t: poisson(x, m * np.exp(-r * t)), [P, R], COUNT | {"known": ["t"]}, 0),
    "poisson by its log mean": (lambda x, m: poisson(x, np.exp(m)), [R], COUNT, None),
    "positive poisson": (lambda x, m: np.where(x > 0, poisson(x, m) - np.log(-np.expm1(-m)), -np.inf), [P], COUNT, 0),
    "inflated poisson": (inflated, [P, U], COUNT, 0),
    "negative binomial": (negative_binomial, [P, P], COUNT, 0),
    "negative binomial by its odds": (lambda x, n, odds: negative_binomial(x, n * odds, 1 / n), [P, P], COUNT, None),
    "negative binomial in large units": (lambda x, m, d: negative_binomial(x, 1e5 * m, d), [P, P], COUNT, 0),
    "linear negative binomial without x!": (lambda x, m, a: bare_negative_binomial(x, m, m / a), [P, P], COUNT, 0),
    "gamma without 1 / x": (lambda x, m, s: gamma(x, (m / s) ** 2, s * s / m) + np.log(7 * x), [P, P], {}, 0),
    "a mean for each group": (*by_group(lambda a, b, g: np.where(g == 1, a, b)), None),
    "a mean before and after": (*by_group(lambda a, b, g: np.where(g < 2010, a, b)), None),
    "a mean before and after, in days": (*by_group(lambda a, b, g: np.where(g / 365 < 2, a, b)), None),
    "a group with a known mean": (*by_group(lambda a, b, g: np.where(g == 17, 2, a * g**b)), None),
    "a rate ratio": (*by_group(lambda a, b, g: a * np.where(g > 0, b, 1)), 0),
    "a rate ratio by truth": (*by_group(lambda a, b, g: a * np.where(g, b, 1)), 0),
    "a ratio of scales": (*waits_by_group(lambda a, b, g: a * np.where(g > 0, b, 1)), 0),
    "a group with a known scale": (*waits_by_group(lambda a, b, g: np.where(g == 0, 2, a * g**b)), None),
    "a square after two years": (*by_group(lambda a, b, g: np.where(g / 365 < 2, a, a * a) * g**b), None),
    "a known scale after two years": (*waits_by_group(lambda a, b, g: np.where(g / 365 < 2, a * g**b, 5)), None),
    "a rate ratio by inequality": (*by_group(lambda a, b, g: a * np.where(g != 0, b, 1)), 0),
    "a rate ratio in a window": (*by_group(lambda a, b, g: a * np.where((g > 1) & ~(g > 4), b, 1)), 0),
    "a floor on the years": (*by_group(lambda a, b, g: a * b**g + np.maximum(g, 10) - 10), None),
    "a cap on the years": (*by_group(lambda a, b, g: a * np.minimum(g, 10) ** b), 0),
    "a rate ratio after two years": (*by_group(lambda a, b, g: a * np.where(g / 365 < 2, 1, b)), 0),
    "a known mean before a change": (*by_group(lambda a, b, g: np.where(g < b, 2, a * (1 + b))), None),
    "a known mean on one day": (*by_group(lambda a, b, g: np.where(g / 365 == 7, 2, a * g**b)), None),
    "a background by decade": (*by_group(lambda a, b, g: a * g**b + g // 10), None),
    "a background in a window": (*by_group(lambda a, b, g: a * g**b + ((g > 1990) & (g < 1995))), None),
    "a mean with a cap": (lambda x, m: poisson(x, np.minimum(m, 100)), [P], COUNT, None),
    "a mean with a guard": (lambda x, m: poisson(x, np.maximum(m, 1e-10)), [P], COUNT, 0),
    "a tail beyond a number": (lambda x, s: gamma(np.minimum(x, 500), 1, s) - (x > 500) * x, [P], {}, None),
    "a tail beyond a constant": (lambda x, s, t: gamma(x, 1, s) - (x > 99 * t) * x / s, [P], {"known": ["t"]}, None),
    "a power of adult years": (*by_group(lambda a, b, g: a * (g - 17) ** b), 0),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("case", FAMILIES)
def test_exposure_finds_its_parameter(case, order):
    formula, domains, options, place = FAMILIES[case]
    names = ["scale", "mu", "p"][::order]
    family = declare(formula, domains, names, order, **options)
    assert multiplied(family()) == (None if place is None else names[place])


@pytest.mark.parametrize(
    ("formula", "domains", "options", "built_in", "x"),
    [(gamma, [P, P], {}, lc.Gamma(), VALUES), (negative_binomial, [P, P], COUNT, lc.NegativeBinomial(), COUNTS**2)],
)
@pytest.mark.parametrize("option", ["exposure", "offset"])
def test_a_users_family_is_adjusted_as_the_built_in_one(formula, domains, options, built_in, x, option):
    own, wanted = (lc.fit(model, x, **{option: YEARS}) for model in (declare(formula, domains, **options)(), built_in))
    assert_allclose([own.loglik, *own.params.values()], [wanted.loglik, *wanted.params.values()], rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (declare(log_normal, [R, P], "ms")(), "m"),
        (lc.LogNormal(), "mu"),
        (declare(FAMILIES["line"][0], [R, R, P], known=["t"])(t=COUNTS), "a"),
        (declare(lambda x, m, k: gamma(x, k, np.exp(m) / k), [R, P], "mk")(), "m"),
        (declare(beta, [U, P], "ms")(), "m"),
        (declare(beta, [U, P], "ms", support=U)(), "m"),
    ],
)
def test_an_unnamed_offset_goes_to_the_mean(model, name):
    x = VALUES / 10
    assert lc.fit(model, x, offset=YEARS / 9).params == lc.fit(model, x, offset={name: YEARS / 9}).params


def test_an_unnamed_offset_goes_to_the_log_mean_of_counts():
    model = declare(lambda x, m, d: negative_binomial(x, np.exp(m), d), [R, P], **COUNT)()
    wanted = lc.fit(lc.NegativeBinomial(), COUNTS**2, exposure=YEARS).loglik
    assert lc.fit(model, COUNTS**2, offset=np.log(YEARS)).loglik == pytest.approx(wanted)


def test_an_unnamed_offset_goes_to_the_probability_of_a_formula_with_trials():
    def inflated_binomial(x, p, share, n):
        return np.log(share * (x == 0) + (1 - share) * lc.Binomial(n, p).pmf(x))

    model = declare(inflated_binomial, [U, U], known=["n"], **COUNT)(n=40)
    assert lc.fit(model, COUNTS, offset=YEARS / 9).params == lc.fit(model, COUNTS, offset={"a": YEARS / 9}).params


def test_an_unnamed_offset_does_not_go_to_a_rate():
    with pytest.raises(ValueError, match="name the parameter"):
        lc.fit(declare(FAMILIES["exponential by its rate"][0], [P])(), VALUES, offset=YEARS)


@pytest.mark.parametrize(
    ("model", "params", "maps", "name"),
    [
        (lc.Normal(), {"v": P}, {"sigma": lambda v: np.sqrt(v)}, "mu"),
        (lc.Normal(), {"m": R}, {"mu": lambda m: m}, "m"),
        (lc.Normal(), {"m": R}, {"mu": lambda m: np.exp(m)}, None),
        (lc.Gamma(), {"m": P}, {"scale": lambda m, shape: m / shape}, "m"),
        (lc.Gamma(), {"m": P}, {"shape": lambda m, scale: m / scale}, "m"),
        (lc.Poisson(), {"m": P}, {"mu": lambda m: np.minimum(m, 100)}, None),
        (lc.Gamma(), {"cv": P}, {"shape": lambda cv: cv**-2}, "scale"),
        (lc.LogNormal(), {"v": P}, {"sigma": lambda v: np.sqrt(v)}, None),
        (lc.Truncated(lc.NegativeBinomial(), low=1), {"n": P}, {"dispersion": lambda n: 1 / n}, "mu"),
        (lc.Truncated(lc.Poisson(), low=1), {"r": P}, {"mu": lambda r: 12 * r}, "r"),
        (lc.BivariateNormal(), {"m": R}, {"mu1": lambda m: m, "mu2": lambda m: m}, "m"),
        (lc.BivariateNormal(), {"s": P}, {"sigma1": lambda s: s, "sigma2": lambda s: s}, None),
    ],
)
def test_exposure_follows_a_reparameterization(model, params, maps, name):
    assert multiplied(model.reparameterize(params=params, **maps)) == name


def test_wrappers_keep_the_roles_of_a_users_family():
    counts = declare(negative_binomial, [P, P], ["scale", "mu"], **COUNT)()
    model = lc.ZeroInflated(lc.Truncated(counts, low=1))
    assert multiplied(model) == multiplied(pickle.loads(pickle.dumps(model))) == "scale"


def test_declared_roles_decide():
    odds = FAMILIES["negative binomial by its odds"][0]
    assert multiplied(declare(odds, [P, P], roles={"b": "mean"}, **COUNT)()) == "b"
    assert multiplied(declare(normal, [R, P], roles={"b": "scale"})()) == "a"
    by_rate = {"params": {"r": P}, "scale": lambda r: 1 / r}
    assert multiplied(lc.Gamma().reparameterize(**by_rate, roles={"shape": "mean"})) == "shape"


def test_roles_leave_the_identity_alone_unless_they_change_the_density():
    plain, told, cut = (declare(gamma, [P, P], roles=roles)() for roles in (None, {"b": "scale"}, {"b": "upper_end"}))
    assert describe(plain) == describe(told) != describe(cut)


@pytest.mark.parametrize("trace", [True, False])
def test_the_density_is_zero_beyond_a_declared_end(trace):
    roles = {"a": "lower_end", "b": "upper_end"}
    uniform = declare(lambda x, a, b: 0 * x - np.log(b - a), [R, R], roles=roles, trace=trace)
    assert_allclose(uniform(a=1, b=3).pdf([0.9, 1, 3, 3.1]), [0, 0.5, 0.5, 0])
    assert uniform.specification.support.lower == ("a",)


@pytest.mark.parametrize("x", [VALUES, VALUES - 1e3, 1e-6 * VALUES])
def test_a_search_starts_with_the_data_between_the_declared_ends(x):
    uniform = declare(lambda x, a, b: 0 * x - np.log(b - a), [R, R], roles={"a": "lower_end", "b": "upper_end"})
    fit = lc.fit(uniform(), x)
    assert fit.status == "boundary"
    assert_allclose([fit.params["a"], fit.params["b"]], [x.min(), x.max()], rtol=1e-11)


def test_a_known_constant_can_be_an_end():
    @lc.family(
        params={"k": P},
        known=["least"],
        roles={"least": "lower_end"},
        logcdf=lambda x, k, least: np.log1p(-((least / x) ** k)),
    )
    def pareto(x, k, least):
        return np.log(k / x) + k * np.log(least / x)

    assert_allclose(pareto(k=1, least=2).cdf([1, 4]), [0, 0.5])
    assert lc.fit(pareto(least=0.5), VALUES).params["k"] == pytest.approx(1 / np.log(2 * VALUES).mean())


@pytest.mark.parametrize(
    ("roles", "message"),
    [({"z": "mean"}, "no parameter"), ({"a": "middle"}, "the role of a must be one of"), ({"t": "mean"}, "role of t")],
)
def test_bad_roles(roles, message):
    with pytest.raises(ValueError, match=message):
        lc.family(params={"a": R}, known=["t"], roles=roles)


@pytest.mark.parametrize(
    ("formula", "domains", "fixed"), [(gumbel, [R, P], {}), (gumbel, [R, P], {1: 2}), (weibull, [P, P], {0: 4})]
)
def test_renaming_changes_no_number_of_a_mixture(formula, domains, fixed):
    rng = np.random.default_rng(1)
    x = np.concatenate([rng.gumbel(9, 2, 18), rng.gumbel(19, 2, 12)])
    answers = []
    for names in (["mu", "sigma"], ["scale", "mu"], ["components", "model"]):
        part = declare(formula, domains, names)(**{names[place]: value for place, value in fixed.items()})
        fit = lc.fit(lc.Mixture([part, part]), x)
        answers.append([fit.loglik, *np.ravel(list(fit.params.values()))])
    assert answers[0] == answers[1] == answers[2]
    assert math.isfinite(answers[0][0])


NAMES = ["weights", "zero", "low", "high", "trials", "model", "given", "components", "base", "exposure", "entry"]
NAMES += ["specification", "roles", "mean", "free", "membership", "marginal", "mu", "name"]
USES = {
    "plain": lambda model: lc.fit(model, COUNTS),
    "censored": lambda model: lc.fit(model, lc.Censored(COUNTS + 1, COUNTS + 2, entry=0)),
    "exposure": lambda model: lc.fit(model, COUNTS, exposure=YEARS),
    "predictors": lambda model: lc.fit(model, COUNTS, predictors={model.specification.parameters[0].name: [[1]] * 8}),
    "inflated": lambda model: lc.fit(lc.ZeroInflated(model), COUNTS),
    "truncated": lambda model: lc.fit(lc.Truncated(model, high=20), COUNTS),
    "mixture": lambda model: lc.fit(lc.Mixture([model, model]), COUNTS),
    "reparameterized": lambda model: lc.fit(
        model.reparameterize(params={"root": P}, **{model.specification.parameters[0].name: lambda root: root**2}),
        COUNTS,
    ),
}
CLASHES = {("weights", "mixture"), ("zero", "inflated")}
CONSTANT_CLASHES = {("low", "truncated"), ("high", "truncated"), ("exposure", "exposure")}


@pytest.mark.parametrize("as_constant", [False, True])
@pytest.mark.parametrize("use", USES)
def test_any_name_works_or_is_refused_by_name(use, as_constant):
    def answers(name):
        if as_constant:
            model = declare(lambda x, m, t: poisson(x, m * t), [P], known=[name], **COUNT)(**{name: 2})
        else:
            model = declare(poisson, [P], [name], **COUNT)()
        fit = USES[use](model)
        return [fit.loglik, *np.ravel(fit.distribution.cdf(3)), *np.ravel(list(fit.confint().values()))]

    wanted = answers("ordinary")
    for name in NAMES:
        if (name, use) in CLASHES or (as_constant and (name, use) in CONSTANT_CLASHES):
            with pytest.raises(ValueError, match=f"has (a constant named )?{name}"):
                answers(name)
        else:
            assert_allclose(answers(name), wanted, rtol=0, err_msg=name)


@pytest.mark.parametrize("model", [lc.Weibull(2), lc.Gamma(4), lc.Exponential()])
def test_a_standard_deviation_follows_the_scale_past_overflow(model):
    assert model.fix(scale=1e200).std() == pytest.approx(1e200 * math.sqrt(model.fix(scale=1).var()))
