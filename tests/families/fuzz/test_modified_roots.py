"""r* on random small samples, against an oracle in NumPy that has its own fits, derivatives and expectations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, gamma, logit

import likecore as lc
from tests.support import skovgaard

N = 10
Z = np.linspace(-1, 1.5, N)
ARM, EXPOSURE, TRIALS = np.arange(N) % 2, np.linspace(1, 3, N), np.arange(5, 5 + N)
exp = np.exp


class Law:
    """A frozen distribution, which SciPy itself takes a millisecond to make."""

    def __init__(self, family, *shapes, **others):
        self.family, self.shapes, self.others = family, shapes, others

    def __getattr__(self, name):
        return lambda *x, **options: getattr(self.family, name)(*x, *self.shapes, **self.others, **options)


class Case(NamedTuple):
    model: object
    law: Callable  # from the oracle's coordinates to the distribution
    truth: list
    target: str | Callable
    link: Callable = exp  # from the first coordinate to the target
    options: dict | None = None
    most: int = 0  # of the counts to sum over


@lc.family(params={"a": lc.POSITIVE, "b": lc.POSITIVE}, support=lc.POSITIVE)
def log_logistic(x, a, b):
    return np.log(a / b) + (a - 1) * np.log(x / b) - 2 * np.log1p((x / b) ** a)


def negative_binomial(mean, dispersion):
    return Law(stats.nbinom, 1 / dispersion, 1 / (1 + dispersion * mean))


def on(name, formula="~ z", **more):
    return {"data": {"z": Z, "arm": ARM}, "predictors": {name: formula}, **more}


CASES = {
    "Weibull shape": Case(
        lc.Weibull(), lambda t: Law(stats.weibull_min, exp(t[0]), scale=exp(t[1])), [0.4, 1], "shape"
    ),
    "Weibull mean": Case(
        lc.Weibull(),
        lambda t: Law(stats.weibull_min, exp(t[1]), scale=exp(t[0]) / gamma(1 + exp(-t[1]))),
        [1, 0.5],
        lambda d: d.mean(),
    ),
    "gamma scale": Case(lc.Gamma(), lambda t: Law(stats.gamma, exp(t[1]), scale=exp(t[0])), [0, 0.5], "scale"),
    "normal tail": Case(
        lc.Normal(),
        lambda t: Law(stats.norm, 1 + exp(t[1]) * t[0], exp(t[1])),
        [-0.8, 0],
        lambda d: d.sf(1),
        stats.norm.cdf,
    ),
    "Student's t": Case(lc.StudentT(df=5), lambda t: Law(stats.t, 5, t[0], exp(t[1])), [0, 0], "mu", float),
    "beta mean": Case(
        lc.Beta(),
        lambda t: Law(stats.beta, expit(t[0]) * exp(t[1]), expit(-t[0]) * exp(t[1])),
        [logit(0.3), 2.5],
        lambda d: d.mean(),
        expit,
    ),
    "a user's": Case(log_logistic(), lambda t: Law(stats.fisk, exp(t[0]), scale=exp(t[1])), [1, 0], "a"),
    "large counts": Case(
        lc.NegativeBinomial(), lambda t: negative_binomial(exp(t[0]), exp(t[1])), [6, -1], "mu", most=12_000
    ),
    "group effect": Case(
        lc.NegativeBinomial(),
        lambda t: negative_binomial(EXPOSURE * exp(t[1] + t[0] * ARM), exp(t[2])),
        [0.3, 2.5, -0.7],
        "mu.arm",
        float,
        on("mu", "~ arm", exposure=EXPOSURE),
        1500,
    ),
    "logistic slope": Case(
        lc.Binomial(trials=TRIALS),
        lambda t: Law(stats.binom, TRIALS, expit(t[1] + t[0] * Z)),
        [1, 0],
        "p.z",
        float,
        on("p"),
        TRIALS.max(),
    ),
    "complementary log-log": Case(
        lc.Binomial(trials=TRIALS),
        lambda t: Law(stats.binom, TRIALS, -np.expm1(-exp(t[1] + t[0] * Z))),
        [0.6, -0.4],
        "p.z",
        float,
        on("p", links={"p": "cloglog"}),
        TRIALS.max(),
    ),
    "Weibull slope": Case(
        lc.Weibull(),
        lambda t: Law(stats.weibull_min, exp(t[2]), scale=exp(t[1] + t[0] * Z)),
        [0.5, 0, 0.5],
        "scale.z",
        float,
        on("scale"),
    ),
    "spread's slope": Case(
        lc.Normal(), lambda t: Law(stats.norm, t[2], exp(t[1] + t[0] * Z)), [0.3, 0, 1], "sigma.z", float, on("sigma")
    ),
}


def signed_root(fit, target, null, method):
    options = {"method": method, "alternative": "greater"}
    test = fit.derive(target).test(null, **options) if callable(target) else fit.test(**options, **{target: null})
    return stats.norm.isf(test.pvalue), test.note


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", range(2))
def test_expected_covariances(name, seed):
    case, rng = CASES[name], np.random.default_rng([seed, len(name)])
    x = case.law(case.truth).rvs(size=N, random_state=rng)
    fit, null = lc.fit(case.model, x, **case.options or {}), case.truth[0] + rng.choice([-0.4, 0.4])

    def log_density(values, point):
        return case.law(point).logpmf(values) if case.most else case.law(point).logpdf(values)

    def rule(point):
        law = case.law(point)
        nodes, masses = skovgaard.by_counts(law, case.most) if case.most else skovgaard.by_quantiles(law)
        return np.minimum(nodes, TRIALS) if case.target == "p.z" else nodes, masses

    found = [signed_root(fit, case.target, case.link(null), method) for method in ("lr", "rstar")]
    assert "Skovgaard" in found[1][1]
    expected = skovgaard.roots(log_density, x, case.truth, null, rule)
    np.testing.assert_allclose([root for root, _ in found], expected, atol=3e-5)


@pytest.mark.parametrize("seed", range(4))
def test_empirical_covariances_under_censoring(seed):
    rng = np.random.default_rng(seed)
    times = exp(0.5 * Z) * rng.weibull(1.5, N)
    x, is_seen = np.minimum(times, 1.5), times < 1.5

    def log_density(values, t):
        power = exp(t[2]) * (np.log(values) - t[1] - t[0] * Z)
        return is_seen * (t[2] + power - np.log(values)) - exp(power)

    fit = lc.fit(lc.Weibull(), lc.Censored(x, np.where(is_seen, x, np.inf)), **on("scale"))
    root, note = signed_root(fit, "scale.z", -0.2, "rstar")
    assert "Severini" in note
    assert root == pytest.approx(skovgaard.roots(log_density, x, [0.5, 0, 0.4], -0.2)[1], abs=1e-5)
