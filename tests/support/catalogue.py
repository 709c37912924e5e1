"""One of every kind of model and result, and a use of each that reaches the core."""

from functools import cache

import numpy as np

import likecore as lc
from tests.families.entry import log_density_of
from tests.families.registry import BUILT_IN
from tests.support import own_models as models

rng = np.random.default_rng(1)
COUNTS = rng.negative_binomial(2, 0.4, 60).clip(0, 12)
WAITS = rng.weibull(1.5, 60)
TWO_HUMPS = rng.normal(6 * (np.arange(60) % 2))
PAIRS = rng.normal(size=(60, 2)) + 6 * (np.arange(60) % 2)[:, None]
TABLE = [[12, 5, 7], [6, 11, 9]]
FRAME = {"y": COUNTS, "z": WAITS, "group": ["a", "b", "c"] * 20}

MODELS = {
    **{name: (family.example().model(), family.example().sample(60)) for name, family in BUILT_IN.items()},
    "Gamma of known scale": (lc.Gamma(scale=2), WAITS),
    "StudentT of known df": (lc.StudentT(df=4), WAITS),
    "one row of counts": (lc.Multinomial(24), TABLE[0]),
    "one table of counts": (lc.ProductMultinomial([24, 26]), TABLE),
    "Mixture": (lc.Mixture([lc.Normal(), lc.Normal()]), TWO_HUMPS),
    "Mixture of vectors": (lc.Mixture([lc.MultivariateNormal()] * 2), PAIRS),
    "ZeroInflated": (lc.ZeroInflated(lc.Poisson()), COUNTS),
    "Truncated": (lc.Truncated(lc.Gamma(), high=9), WAITS),
    "hurdle": (lc.ZeroInflated(lc.Truncated(lc.Poisson(), low=1)), COUNTS),
    "family": (models.waiting(), WAITS),
    "discrete family": (models.poisson(), COUNTS),
    "untraced family": (models.exponential(trace=False, rvs=lambda rng, size, rate: rng.random(size))(), WAITS),
    "categorical": (models.abo(trials=500), [209, 184, 81, 26]),
    "reparameterized": (lc.Gamma().reparameterize(params={"m": lc.POSITIVE}, scale=lambda m, shape: m / shape), WAITS),
}


def use_distribution(d, x):
    return log_density_of(d, x), d.rvs(2, rng=1)


def use_fit(fit):
    return fit, fit.confint(), fit.likelihood.loglik(**fit.params), fit.to_frame(), str(fit)


def use_fits(fits):
    return fits, fits.confint(), fits[1], fits.to_frame(), fits.summary()


def fit_counts():
    return lc.fit(lc.NegativeBinomial(), COUNTS)


def regress(fit=lc.fit, formula="~ center(z) + group", **options):
    return fit(lc.Poisson(), "y", data=FRAME, predictors={"mu": formula}, exposure="z", **options)


def fitted_regression():
    fit = regress()
    return fit.model.fix(**fit.params)


RESULTS = {
    "Fit": (
        fit_counts,
        lambda fit: (use_fit(fit), fit.expected(), fit.confint(method="bootstrap", n_resamples=99, rng=1)),
    ),
    "Fit on an edge": (lambda: lc.fit(lc.NegativeBinomial(), [2, 3, 4]), lambda fit: (fit, fit.confint())),
    "Fit to an open table": (lambda: lc.fit(lc.Poisson(), lc.FrequencyTable({0: 40, 1: 30, "2+": 20})), use_fit),
    "Fit to censored data": (lambda: lc.fit(lc.Weibull(), lc.Censored.right(WAITS, COUNTS > 1)), use_fit),
    "Fit of a regression": (regress, lambda fit: (use_fit(fit), fit.predict(FRAME))),
    "Fit from a batch": (lambda: lc.fit_many(lc.Gamma(), WAITS.reshape(3, -1))[1], use_fit),
    "Regression": (fitted_regression, lambda model: model.given(FRAME).mean()),
    "Fits": (lambda: lc.fit_many(lc.Gamma(), WAITS.reshape(3, -1)), use_fits),
    "ragged Fits": (lambda: lc.fit_many(lc.Weibull(), {"a": WAITS[:9], "b": WAITS}), use_fits),
    "grouped Fits": (lambda: regress(lc.fit_many, "~ z", by="group"), use_fits),
    "Likelihood": (
        lambda: lc.Likelihood(lc.Weibull(), WAITS),
        lambda each: (each.score(shape=WAITS + 1, scale=1), each.profile("shape", [1, 2]), each.fit),
    ),
    "Profile": (lambda: fit_counts().likelihood.profile("mu", [2, 3]), lambda profile: profile),
    "Derived": (lambda: fitted("Exponential").derive(lc.Exponential.var), lambda derived: (derived, derived.confint())),
    "Summary": (lambda: fit_counts().summary(), lambda summary: (summary, summary.to_frame())),
    "TestResult": (lambda: lc.independence_test([TABLE, TABLE]), lambda test: (test, str(test))),
    "comparison": (lambda: lc.compare(fit_counts(), lc.fit(lc.Poisson(), COUNTS)), lambda table: table),
    "Study": (
        lambda: lc.sweep(lc.Gamma(), {"shape": 2, "scale": 1, "n": 9}, reps=20, seed=1, keep=True),
        lambda study: (study.replicates(), study.dataset(0, 3), study.covariance(0)),
    ),
    "Censored": (lambda: lc.Censored.right(WAITS, COUNTS > 1, entry=WAITS / 2), lambda x: lc.fit(lc.Weibull(), x)),
    "FrequencyTable": (lc.datasets.horse_kicks, lambda table: lc.fit(lc.Poisson(), table)),
    "ContingencyTable": (lambda: lc.ContingencyTable(TABLE), lambda table: (table, lc.independence_test(table))),
    "OptimizeResult": (lambda: lc.optimize.bfgs(lambda v: np.cosh(v - 2).sum(), [0, 1], trace=True), dict),
}


@cache
def fitted(name):
    return lc.fit(*MODELS[name])
