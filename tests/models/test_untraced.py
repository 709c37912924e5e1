"""Log-likelihoods in plain Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import likecore as lc
from tests.support.own_models import REALS, WAITS, exponential


def untraced(function, **params):
    return lc.family(params=params, trace=False)(function)()


def test_an_ode_gives_the_fit_of_its_solution():
    times = np.linspace(0.2, 4, 12)
    y = 5 * np.exp(-0.7 * times) + np.random.default_rng(1).normal(0, 0.2, 12)
    declared = {"params": {"k": lc.POSITIVE}, "known": ("t",)}

    @lc.family(**declared, trace=False, start={"k": 1})
    def solved(y, k, t):
        path = integrate.odeint(lambda level, _: -k * level, 5, [0, *t], rtol=1e-9)
        return stats.norm.logpdf(y, path[1:, 0], 0.2).sum()

    closed = lc.family(**declared)(lambda y, k, t: lc.Normal(mu=5 * np.exp(-k * t), sigma=0.2).logpdf(y))
    ours, exact = (lc.fit(model(t=times), y) for model in (solved, closed))
    assert_allclose([ours.params["k"], ours.se["k"]], [exact.params["k"], exact.se["k"]], rtol=1e-4)
    assert_allclose(ours.confint()["k"], exact.confint()["k"], rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_standard_errors_in_any_units(unit):
    fit = lc.fit(untraced(lambda x, m, s: -np.log(s) - ((x - m) / s) ** 2 / 2, m=lc.REAL, s=lc.POSITIVE), REALS * unit)
    assert_allclose([fit.se["m"], fit.se["s"]], unit * REALS.std() / np.sqrt([50, 100]), rtol=1e-6)


def test_a_corner_gets_no_standard_error():
    with pytest.warns(lc.FitWarning):
        assert lc.fit(untraced(lambda x, m: -abs(x - m), m=lc.REAL), REALS[:49]).status == "not_converged"


@pytest.mark.parametrize("fit", [lc.fit, lambda model, x: lc.fit_many(model, x.reshape(5, 10), threads=2)])
def test_exceptions_propagate(fit):
    with pytest.raises(KeyError, match="mine"):
        fit(untraced(lambda x, m: {}["mine"], m=lc.REAL), REALS)


def test_a_missing_return():
    with pytest.raises(TypeError, match="returned None"):
        lc.fit(untraced(lambda x, m: None, m=lc.REAL), REALS)


def test_the_density_keeps_its_support_and_survives_new_parameters():
    model = exponential(trace=False)()
    by_mean = model.reparameterize(params={"m": lc.POSITIVE}, rate=lambda m: 1 / m)
    assert_allclose(lc.fit(by_mean, WAITS).params["m"], WAITS.mean(), rtol=1e-6)
    for distribution in (model.fix(rate=0.5), by_mean.fix(m=2)):
        assert_allclose(distribution.logpdf([-1, 1, np.nan]), stats.expon.logpdf([-1, 1, np.nan], scale=2))
        with pytest.raises(ValueError, match="trace=False"):
            distribution.mean()


def test_a_mixture_is_refused():
    with pytest.raises(ValueError, match="trace=False"):
        lc.fit(lc.Mixture([exponential(trace=False)()] * 2), WAITS)


def test_two_functions_of_one_name_are_different_families():
    one, other = (untraced(lambda x, mu, k=k: -k * (x - mu) ** 2, mu=lc.REAL) for k in (1, 2))
    maps = {"params": {"m": lc.REAL}, "mu": lambda m: 2 * m}
    assert one != other
    assert one.reparameterize(**maps) == one.reparameterize(**maps) != other.reparameterize(**maps)
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(one.fix(mu=0), REALS), lc.fit(other, REALS))
