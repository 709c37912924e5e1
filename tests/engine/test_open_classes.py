"""A top class of "k or more" enters the likelihood as a tail probability."""

import numpy as np
import pytest
from scipy import special

import likecore as lc
from tests.families.mixtures import mixed_density, mixture_of
from tests.families.registry import FAMILIES, binomial, cases
from tests.support import exact
from tests.support.checks import assert_same_matrix, close, refused

COUNTS = [family for family in FAMILIES if family.is_discrete and family.example().twin().support()[0] == 0]
COUNTS += [mixture_of(family) for family in COUNTS if family.mixtures]


def table(cells):
    return lc.FrequencyTable(range(len(cells)), cells, open_ended=True)


def censored(log_density, cells):
    def loglik(**point):
        logs = [log_density(exact.precise(k), **point) for k in range(len(cells) - 1)]
        logs.append(exact.mp.log(1 - exact.mp.fsum(map(exact.mp.exp, logs))))
        return exact.mp.fdot(map(int, cells), logs)

    return loglik


@cases("typical", among=COUNTS)
def test_the_fit_is_the_exact_maximum(case):
    x = case.sample(400)
    cells = np.bincount(np.minimum(x, int(np.quantile(x, 0.93))))
    fit, loglik = lc.fit(case.model(), table(cells)), censored(case.family.log_density, cells)
    value, distance, cov = exact.curvature(loglik, case.point | fit.params, case.parameters, case.family.simplexes)
    assert (fit.status, fit.nobs) == ("converged", 400)
    assert distance < 1e-6**2
    assert fit.loglik == close(value, 1e-12)
    assert_same_matrix(fit.cov, cov, 1e-6)


@pytest.mark.parametrize(
    ("model", "cells", "estimates"),
    [
        (lc.Poisson(), [3, 0, 0], {"mu": 0}),
        (lc.Binomial(10), [0, 0, 5], {"p": 1}),
        (lc.BetaBinomial(10), [5, 0, 0, 7], {"p": 7 / 12, "rho": 1}),
    ],
)
def test_boundary(model, cells, estimates):
    fit = lc.fit(model, table(cells))
    assert fit.status == "boundary"
    assert dict(fit.params) == close(estimates, 1e-7)


@pytest.mark.parametrize(
    ("model", "cells"),
    [
        (lc.Poisson(), [0, 0, 5]),
        (lc.NegativeBinomial(), [5, 0, 0, 7]),
        # The likelihood rises by over 100 as a second component takes the open class and moves out for ever.
        (lc.Mixture([lc.Poisson()] * 2), [40, 30, 10, 2, 0, 0, 30]),
    ],
)
def test_no_mle(model, cells):
    with pytest.warns(lc.FitWarning, match=r"open class|mu(\[1\])? runs off to inf"):
        assert lc.fit(model, table(cells)).status == "no_mle"


@pytest.mark.parametrize(
    ("cells", "p", "weights"),
    [
        ([0, 6, 22, 32, 45, 56, 46, 26, 67], [1 / 3, 1], [0.85, 0.15]),
        ([0, 0, 0, 0, 4, 7, 20, 37, 48, 71, 47, 34, 32], [0.6, 1], [0.97, 0.03]),
    ],
)
def test_a_binomial_component_can_hold_only_the_open_class(cells, p, weights):
    point = {"trials": exact.precise(15), "p": exact.precise(p), "weights": exact.precise(weights)}
    rival = censored(mixed_density(binomial.log_density), cells)(**point)
    fit = lc.fit(lc.Mixture([lc.Binomial(15)] * 2), table(cells))
    assert fit.loglik >= rival
    assert (fit.status, fit.params["p"][1]) == ("boundary", 1)


def test_a_batch_gives_each_table_its_status():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(
            lc.Poisson(), lc.FrequencyTable(range(3), [[4, 5, 6], [0, 0, 3], [3, 0, 0]], open_ended=True)
        )
    assert fits.status.tolist() == ["converged", "no_mle", "boundary"]
    assert fits.loglik[0] == lc.fit(lc.Poisson(), table([4, 5, 6])).loglik


def test_bad_input():
    with refused("open class needs a model of counts"):
        lc.fit(lc.Normal(), table([4, 5, 6]))
    with refused("4 at position 4...3 trials"):
        lc.fit(lc.Binomial(3), table([1, 2, 3, 4, 5]))


def test_a_hurdle_of_only_zeros_and_an_open_class_reaches_its_limit():
    hurdle = lc.ZeroInflated(lc.Truncated(lc.NegativeBinomial(), low=1))
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(hurdle, lc.FrequencyTable({0: 2, 4: 10}, open_ended=True))
    assert fit.loglik == pytest.approx(2 * np.log(2 / 12) + 10 * np.log(10 / 12))


@pytest.mark.parametrize("dispersion", [3, 1e4, 1e40])
def test_a_long_negative_binomial_tail(dispersion):
    size = 1 / dispersion
    expected = special.betaincc(size, 6, size / (size + 500))
    assert lc.NegativeBinomial(mu=500, dispersion=dispersion).sf(5) == pytest.approx(expected, rel=1e-12, abs=0)
