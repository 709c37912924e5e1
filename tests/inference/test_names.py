"""What a user's family calls its parameters and constants changes no result."""

import numpy as np
import pytest
from scipy import optimize, stats

import likecore as lc

COUNTS = np.array([12, 25, 28, 18, 11, 6])


def arrivals(name):
    """Poisson counts over a known time, which is called `name`."""
    densities = {
        "time": lambda x, rate, time: lc.Poisson(mu=rate * time).logpmf(x),
        "high": lambda x, rate, high: lc.Poisson(mu=rate * high).logpmf(x),
        "trials": lambda x, rate, trials: lc.Poisson(mu=rate * trials).logpmf(x),
        "entry": lambda x, rate, entry: lc.Poisson(mu=rate * entry).logpmf(x),
    }
    family = lc.family(params={"rate": lc.POSITIVE}, known=(name,), discrete=True)(densities[name])
    return lambda time, **values: family(**{name: time}, **values)


@pytest.fixture(params=["time", "high", "trials", "entry"])
def model(request):
    return arrivals(request.param)


def test_a_constant_does_not_bound_the_classes(model):
    poisson = stats.poisson(COUNTS @ np.arange(6) / 100)
    expected = 100 * np.append(poisson.pmf(np.arange(5)), poisson.sf(4))
    fit = lc.fit(model(2), lc.FrequencyTable(range(6), COUNTS))
    assert fit.frequencies().index.tolist() == ["0", "1", "2", "3", "4", "5+"]
    assert fit.expected() == pytest.approx(expected, rel=1e-6)
    assert (fit.gof().statistic, fit.gof().df) == pytest.approx((stats.chisquare(COUNTS, expected).statistic, 4), 1e-5)


def test_the_fitted_distribution_has_the_constant(model):
    fit = lc.fit(model([1, 2, 3]), [2, 3, 7])
    assert fit.distribution.mean() == pytest.approx([2, 4, 6])


def test_an_open_class_that_starts_at_a_constant_stays_open(model):
    fit = lc.fit(model(3), lc.FrequencyTable(range(4), [5, 4, 3, 6], open_ended=True))
    with pytest.raises(ValueError, match="the open class cannot be split"):
        fit.frequencies(bins=[2, 5])
    assert "counts" in fit.likelihood.sufficient_statistics()


def test_constants_are_not_taken_for_a_truncation_range():
    @lc.family(params={"rate": lc.POSITIVE}, known=("low", "high"), support=lc.UNIT)
    def waiting(x, rate, low, high):
        return np.log(rate * (high - low)) - rate * (high - low) * x

    with pytest.raises(ValueError, match="outside the model's support"):
        lc.fit(waiting(low=1, high=2), [0.5, 11.0])


def test_a_constant_is_not_taken_for_trials():
    @lc.family(params={"rate": lc.POSITIVE}, known=("trials",), support=lc.UNIT)
    def waiting(x, rate, trials):
        return np.log(rate * trials) - rate * trials * x

    with pytest.raises(ValueError, match="outside the model's support"):
        lc.fit(waiting(trials=2), [0.5, 11.0])


def test_a_constant_is_not_taken_for_delayed_entry():
    @lc.family(
        params={"scale": lc.POSITIVE},
        known=("entry",),
        support=lc.POSITIVE,
        logcdf=lambda x, scale, entry: np.log(-np.expm1(-x / (scale * entry))),
    )
    def waiting(x, scale, entry):
        return -np.log(scale * entry) - x / (scale * entry)

    fit = lc.fit(waiting(entry=2), lc.Censored([3, 5, 4], [3, 5, np.inf]))
    assert fit.params["scale"] == pytest.approx(3)


def test_a_parameter_named_weights_can_be_tested():
    def log_density(x, weights):
        return np.log(weights * np.exp(-x) + (1 - weights) * np.exp(-x / 5) / 5)

    x = np.array([0.1, 0.3, 0.5, 0.2, 9, 4, 0.7, 1.1])
    highest = -optimize.minimize_scalar(lambda w: -log_density(x, w).sum(), bounds=(0, 1)).fun
    fit = lc.fit(lc.family(params={"weights": lc.UNIT}, support=lc.POSITIVE)(log_density)(), x)
    assert fit.test(weights=0).statistic == pytest.approx(2 * (highest - log_density(x, 0).sum()), rel=1e-5)
