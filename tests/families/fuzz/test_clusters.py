"""Random intercepts on small random samples, against SciPy's densities integrated on a grid."""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc
from tests.support.checks import guard_against_a_hang
from tests.support.marginals import marginal_loglik, slopes_and_errors

SHARE = 0.02  # of --fuzz-sets
QUICK_RUN, QUICK_SETS = 500, 3  # each set takes a third of a second
CRITICAL_DROP = stats.chi2.ppf(0.95, 1) / 2


class Kind(NamedTuple):
    model: lc.Model
    name: str
    peer: stats.rv_discrete | stats.rv_continuous
    law: Callable  # SciPy's arguments, from the predictor and any other parameter
    other: dict[str, float] = {}  # noqa: RUF012  (its true value)
    is_censored: bool = False


KINDS = {
    "binary": Kind(lc.Binomial(1), "p", stats.binom, lambda eta: (1, special.expit(eta))),
    "binomial": Kind(lc.Binomial(6), "p", stats.binom, lambda eta: (6, special.expit(eta))),
    "Poisson": Kind(lc.Poisson(), "mu", stats.poisson, lambda eta: (np.exp(eta),)),
    "negative binomial": Kind(
        lc.NegativeBinomial(), "mu", stats.nbinom, lambda eta, d: (1 / d, 1 / (1 + d * np.exp(eta))),
        {"dispersion": 0.5},
    ),
    "normal": Kind(lc.Normal(), "mu", stats.norm, lambda eta, sigma: (eta, sigma), {"sigma": 1}),
    "gamma": Kind(lc.Gamma(), "scale", stats.gamma, lambda eta, shape: (shape, 0, np.exp(eta)), {"shape": 2}),
    "Student's t": Kind(lc.StudentT(df=4), "mu", stats.t, lambda eta, sigma: (4, eta, sigma), {"sigma": 1}),
    "censored Weibull": Kind(
        lc.Weibull(), "scale", stats.weibull_min, lambda eta, shape: (shape, 0, np.exp(eta)), {"shape": 1.2}, True
    ),
}  # fmt: skip


def draw(kind, rng):
    sizes = rng.integers(2, rng.choice([4, 9]), rng.choice([6, 12]))
    clusters = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    x, deviation = rng.normal(size=len(clusters)), rng.choice([0, 0.5, 1.5])
    truth = np.array([rng.uniform(-0.5, 1), rng.uniform(-0.7, 0.7), *kind.other.values(), deviation])
    predictor = truth[0] + truth[1] * x + rng.normal(0, deviation, len(sizes))[clusters]
    y = kind.peer.rvs(*kind.law(predictor, *truth[2:-1]), random_state=rng)
    ends = rng.exponential(6, len(y)) if kind.is_censored else np.inf
    return {"y": np.minimum(y, ends), "seen": y <= ends, "x": x, "g": clusters}, truth


def loglik(kind, data, point):
    density = getattr(kind.peer, "logpmf", None) or kind.peer.logpdf

    def rows(predictors):
        law = kind.law(predictors, *np.maximum(point[2:-1], 1e-7))
        exact = density(data["y"], *law)
        return np.where(data["seen"], exact, kind.peer.logsf(data["y"], *law)) if kind.is_censored else exact

    information = np.bincount(data["g"], data["y"]).max() if kind.peer is stats.poisson else 0  # a peak is that narrow
    information += 25 * point[2] ** 2 if kind.peer is stats.weibull_min else 0
    spacing = 0.06 / max(point[-1], 1) / max(information / 50, 1) ** 0.5
    return marginal_loglik(rows, point[0] + point[1] * data["x"], point[-1], data["g"], spacing)


def fault_in(kind, data, truth, fit, is_thorough):
    names = [f"{kind.name}.Intercept", f"{kind.name}.x", *kind.other, f"{kind.name}.sd(g)"]
    point, errors = (np.array([values[name] for name in names]) for values in (fit.params, fit.se))
    criterion = partial(loglik, kind, data)
    if not fit.loglik > criterion(truth) - 1e-6:
        return f"{fit.loglik} is below the truth's {criterion(truth)}: {fit.message}"
    if fit.status == "no_mle" or point[-1] > 20:  # beyond the grid's reach
        return None
    poisson_rounding = 1e-5 * (fit.params.get("dispersion") == 0)
    if not abs(criterion(point) - fit.loglik) < 1e-6 + poisson_rounding:
        return f"the log-likelihood is {criterion(point)}, not {fit.loglik}"
    if fit.status == "converged" and (point[2:] > 0.02 * errors[2:]).all():
        slopes, expected = slopes_and_errors(criterion, point, errors, 0.001)
        if not (np.allclose(slopes, 0, atol=1e-3) and np.allclose(errors, expected, 2e-3)):
            return f"the slopes are {slopes}, and the errors {expected}, not {errors}"
    for place in (1, -1):
        for end in fit.confint(names[place])[names[place]]:
            drop = fit.test(**{names[place]: end}).statistic / 2 if np.isfinite(end) else np.nan
            if not (np.isinf(end) or abs(drop - CRITICAL_DROP) < 1e-4 or (end == 0 and drop < CRITICAL_DROP)):
                return f"the profile of {names[place]} falls by {drop} at {end}"
            if (
                is_thorough
                and abs(end) < 10
                and (best := highest(criterion, truth, place, end)) > fit.loglik - drop + 1e-4
            ):
                return f"the profile of {names[place]} at {end} is {fit.loglik - drop}, below {best}"
    return None


def highest(criterion, truth, place, held):
    bounds = [(-20, 20)] * 2 + [(1e-3, 20)] * (len(truth) - 2)
    bounds[place] = held, held
    start = np.r_[truth[:-1], max(truth[-1], 0.5)]
    return -optimize.minimize(lambda point: -criterion(point), start, bounds=bounds, tol=1e-7).fun


def run_set(name, seed, index):
    kind = KINDS[name]
    data, truth = draw(kind, np.random.default_rng([seed, index, *name.encode()]))
    formula = f"{'Surv(y, seen)' if kind.is_censored else 'y'} ~ x + (1 | g)"
    with guard_against_a_hang(), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fit = lc.fit(kind.model, formula, data=data)
        fault = fault_in(kind, data, truth, fit, is_thorough=index % 4 == 3)
    return fit.status.value, fault and f"{(name, seed, index)}: {fault}"


@pytest.mark.parametrize("name", KINDS)
def test_random_data(name, map_blocks, pytestconfig):
    asked = pytestconfig.getoption("fuzz_sets")
    sets = round(SHARE * asked) if asked > QUICK_RUN else QUICK_SETS
    statuses, faults = zip(
        *map_blocks(partial(run_set, name, pytestconfig.getoption("fuzz_seed")), range(sets)), strict=True
    )
    print(name, dict(Counter(statuses)))
    assert not any(faults), [fault for fault in faults if fault]
