"""Every argument that takes an array reads an odd one as it reads a plain one, and never looks under a mask."""

import re
import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_equal

import likecore as lc
from tests.support import own_models as models
from tests.support.snapshots import snapshot

Y = [3, 1, 7, 2, 9, 4]
Z = [1, 2, 4, 3, 6, 5]
BITS = [1, 0, 1, 1, 0, 1]
SHARES = [0.25, 0.625, 0.125]
ROWS = [Y, Z]
PAIRS = np.transpose(ROWS).tolist()
DESIGN = [[1, z] for z in Z]
TABLE = [[12, 5, 7], [6, 11, 9]]
STACK = [TABLE, [[8, 9, 10], [7, 6, 14]]]
COV = [[4, 1], [1, 3]]
GAMMA = lc.Gamma(2, 3)
MIXTURE = lc.Mixture([lc.Normal(0, 1), lc.Normal(4, 2)], [0.5, 0.5])


def poisson(x=Y, **options):
    return lc.fit(lc.Poisson(), x, **options)


def batch(rows=ROWS, **options):
    return lc.fit_many(lc.Poisson(), rows, **options)


def sweep(grid, **options):
    return lc.sweep(lc.Exponential(), grid, reps=5, seed=1, threads=1, **options)


def bowl(v):
    return (v[0] - 2) ** 2 + (v[1] - 3) ** 2


@cache
def likelihood():
    return lc.Likelihood(lc.Gamma(), Y)


@cache
def by_formula():
    return poisson("y", data={"y": Y, "z": Z}, predictors={"mu": "~ z"})


@lc.family(params={"rate": lc.POSITIVE}, known=("t",), discrete=True)
def events(x, rate, t):
    return lc.Poisson(rate * t).logpmf(x)


CALLS = {
    "fit x": (Y, poisson),
    "fit omitting": (Y, lambda a: poisson(a, nan_policy="omit")),
    "fit vectors": (PAIRS, lambda a: lc.fit(lc.MultivariateNormal(), a)),
    "fit cells": (Y, lambda a: lc.fit(lc.Multinomial(), a)),
    "fit table": (TABLE, lambda a: lc.fit(lc.ProductMultinomial(), a)),
    "fit categorical": (Y[:4], lambda a: lc.fit(models.abo(), a)),
    "fit column": (Y, lambda a: poisson("y", data={"y": a})),
    "fit freq_weights": (Z, lambda a: poisson(freq_weights=a)),
    "fit exposure": (Z, lambda a: poisson(exposure=a)),
    "fit offset": (Z, lambda a: poisson(offset=a)),
    "fit design": (DESIGN, lambda a: poisson(predictors={"mu": a})),
    "fit formula": (Z, lambda a: poisson(data={"z": a}, predictors={"mu": "~ z"}).loglik),
    "fit factor": (BITS, lambda a: poisson(data={"z": a}, predictors={"mu": "~ C(z)"}).loglik),
    "fit known": (Z, lambda a: lc.fit(events(t=a), Y)),
    "fit truncation": (BITS, lambda a: lc.fit(lc.Truncated(lc.Poisson(), low=a), Y)),
    "fit start": ([1, 2], lambda a: lc.fit(lc.MultivariateNormal(), PAIRS, start={"mu": a})),
    "bootstrap": (Y, lambda a: poisson(a).confint(method="bootstrap", n_resamples=99, rng=1)),
    "expected bins": ([2, 4, 6], lambda a: lc.fit(lc.Gamma(), Y).expected(bins=a)),
    "gof bins": ([2, 3, 5, 8], lambda a: lc.fit(lc.Gamma(), Y * 9).gof(bins=a)),
    "test null": (SHARES, lambda a: lc.fit(lc.Multinomial(), [9, 20, 8]).test(p=a)),
    "predict column": (Z, lambda a: by_formula().predict({"z": a})),
    "predict design": (DESIGN, lambda a: poisson(predictors={"mu": DESIGN}).predict(predictors={"mu": a})),
    "predict exposure": (Z, lambda a: poisson(exposure=Y).predict(exposure=a)),
    "fit_many rows": (ROWS, lambda a: (fits := batch(a), fits.confint())),
    "fit_many ragged": (Y, lambda a: batch([a, [1, 2]])),
    "fit_many vectors": ([PAIRS, PAIRS], lambda a: lc.fit_many(lc.BivariateNormal(), a)),
    "fit_many cells": (TABLE, lambda a: lc.fit_many(lc.Multinomial(), a)),
    "fit_many freq_weights": (ROWS, lambda a: batch(freq_weights=a)),
    "fit_many exposure": (ROWS, lambda a: batch(exposure=a)),
    "fit_many trials": (ROWS, lambda a: lc.fit_many(lc.Binomial(a), [BITS, BITS])),
    "fit_many by": (BITS, lambda a: batch(Y, by=a)),
    "logpdf": (ROWS, GAMMA.logpdf),
    "cdf": (Y, GAMMA.cdf),
    "logsf": (Y, lc.Poisson(2).logsf),
    "ppf": (SHARES, GAMMA.ppf),
    "interval": (SHARES, GAMMA.interval),
    "zscore": (Y, lc.Normal(1, 2).zscore),
    "coverage": (Y, lc.Normal.coverage),
    "min_trials_for_normal": (SHARES, lc.Binomial.min_trials_for_normal),
    "membership": (Y, MIXTURE.membership),
    "own logpdf": (Y, models.waiting(rate=2).logpdf),
    "vector logpdf": (PAIRS, lc.MultivariateNormal([1, 2], COV).logpdf),
    "cells logpmf": (TABLE, lc.Multinomial(p=SHARES).logpmf),
    "log_multinomial_coefficient": (TABLE, lc.log_multinomial_coefficient),
    "rvs parameter": (ROWS, lambda a: lc.Gamma(a, 2).rvs(rng=1)),
    "rvs trials": (Y, lambda a: lc.Binomial(a, 0.5).rvs(rng=1)),
    "rvs p": (SHARES, lambda a: lc.Multinomial(9, a).rvs(3, rng=1)),
    "rvs cov": (COV, lambda a: lc.MultivariateNormal([0, 0], a).rvs(3, rng=1)),
    "rvs weights": (SHARES, lambda a: lc.Mixture([lc.Poisson(mu) for mu in (1, 5, 9)], a).rvs(9, rng=1)),
    "rvs zero": (SHARES, lambda a: lc.ZeroInflated(lc.Poisson(9), a).rvs(rng=1)),
    "Censored lower": (Z, lambda a: lc.fit(lc.Weibull(), lc.Censored(a, np.add(Z, Y)))),
    "Censored upper": (Y, lambda a: lc.fit(lc.Exponential(), lc.Censored(0.5, a))),
    "Censored event": (BITS, lambda a: lc.fit(lc.Weibull(), lc.Censored.right(Y, a))),
    "Censored counts": (Z, lambda a: lc.fit(lc.Weibull(), lc.Censored.left(Y, BITS, counts=a))),
    "Censored entry": (BITS, lambda a: lc.fit(lc.Exponential(), lc.Censored.right(Y, 1, entry=a))),
    "Censored batch": (ROWS, lambda a: lc.fit_many(lc.Weibull(), lc.Censored.right(a, BITS))),
    "FrequencyTable values": (Y, lambda a: poisson(lc.FrequencyTable(a, Z))),
    "FrequencyTable counts": (ROWS, lambda a: batch(lc.FrequencyTable(Y, a))),
    "ContingencyTable": (TABLE, lambda a: lc.ContingencyTable(a).residuals()),
    "from_labels": (BITS, lambda a: lc.ContingencyTable.from_labels(a, list("aabbab")).counts),
    "from_indicators": (np.eye(4), lambda a: lc.ContingencyTable.from_indicators(a, shape=(2, 2))),
    "independence_test": (STACK, lc.independence_test),
    "permutation test": (TABLE, lambda a: lc.homogeneity_test(a, method="permutation", n_resamples=99, rng=1)),
    "Likelihood x": (Y, lambda a: lc.Likelihood(lc.Poisson(), a).loglik(mu=2)),
    "loglik": (ROWS, lambda a: likelihood().loglik(shape=a, scale=2)),
    "score": (Y, lambda a: likelihood().score(shape=a, scale=2)),
    "expected_information": (Y, lambda a: likelihood().expected_information(shape=a, scale=2)),
    "quadratic": (Y, lambda a: likelihood().quadratic(shape=a, scale=2)),
    "profile": (Y, lambda a: likelihood().profile("shape", a)),
    "newton x0": ([1, 5], lambda a: lc.optimize.newton(bowl, a)),
    "nelder_mead x0": ([1, 5], lambda a: lc.optimize.nelder_mead(bowl, a)),
    "bfgs bounds": ([[0, 1], [0, 9]], lambda a: lc.optimize.bfgs(bowl, [0, 0], bounds=a)),
    "brent bounds": ([0, 9], lambda a: lc.optimize.brent(lambda x: (x - 2) ** 2, bounds=a)),
    "brent bracket": ([0, 1, 9], lambda a: lc.optimize.brent(lambda x: (x - 2) ** 2, bracket=a)),
    "newton hess": ([[2, 0], [0, 2]], lambda a: lc.optimize.newton(bowl, [0, 0], hess=lambda v: a)),
    "sweep grid": ([1, 2], lambda a: sweep({"scale": a, "n": 3})),
    "sweep sizes": ([3, 4], lambda a: sweep({"scale": 1, "n": a})),
    "sweep censoring": (Y, lambda a: sweep({"scale": 1, "n": 6}, censoring=a)),
    "sweep design": (DESIGN, lambda a: sweep({"scale.0": 0, "scale.1": 0.5}, predictors={"scale": a})),
}
ODD = {
    "read-only": lambda a: np.frombuffer(a.tobytes()).reshape(a.shape),
    "strided": lambda a: np.repeat(a[::-1], 2, axis=-1)[..., ::2][::-1],
    "fortran": np.asfortranarray,
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), offset=1).reshape(a.shape),
    "big-endian": lambda a: a.astype(">f8"),
    "object": lambda a: a.astype(object),
    "nothing masked": lambda a: np.ma.array(a, mask=False),
}
MASKED = {
    "array": lambda a: a,
    "objects": lambda a: a.astype(object),
    "list": list,  # of masked rows, or with the masked constant
}
every_call = pytest.mark.parametrize(("values", "call"), CALLS.values(), ids=CALLS)


def outcome(call, array):
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        try:
            return snapshot(call(array))
        except ValueError as error:
            return error


@every_call
def test_odd_arrays(values, call):
    plain = np.array(values, float)
    expected = snapshot(call(plain.copy()))
    for name, make in ODD.items():
        odd = make(plain.copy())
        assert_equal(snapshot(call(odd)), expected, err_msg=name)
        assert_equal(odd.tolist(), plain.tolist(), err_msg=f"{name} was modified")


@every_call
@pytest.mark.parametrize("hold", MASKED.values(), ids=MASKED)
@pytest.mark.filterwarnings("ignore:.*converting a masked element to nan")  # NumPy's own
def test_a_masked_entry_is_refused_or_missing(values, call, hold):
    masked = np.ma.array(values, dtype=float, copy=True)
    masked[np.unravel_index(1, masked.shape)] = np.ma.masked  # the valid value stays underneath
    result = outcome(call, hold(masked))
    if isinstance(result, ValueError):
        assert re.search(r"missing|masked|\bnan\b", str(result), re.IGNORECASE)
    else:
        assert_equal(result, outcome(call, masked.filled(np.nan)))


@pytest.mark.parametrize("name", CALLS)
def test_no_rows_give_an_empty_result_or_a_clear_error(name):
    values, call = CALLS[name]
    result = outcome(call, np.array(values, float)[:0])
    if isinstance(result, ValueError):
        assert re.search(r"is empty|shape.\(0,|(has|are) 0|has no |no degrees of freedom|array\(\[\]", str(result))
    elif name == "fit_many ragged":
        assert result["status"] == ["invalid_data", "converged"]
    elif name == "expected bins":
        assert result == pytest.approx([len(Y)])  # no cuts leave one class
    elif name == "from_indicators":
        assert not np.any(result["counts"])
    else:
        assert not holds_a_number(result)


def holds_a_number(value):
    if isinstance(value, dict | list):
        return any(map(holds_a_number, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str)
