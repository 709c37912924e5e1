"""Tails, quantiles and moments heed a support whose ends are parameters or known constants."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.support.checks import close


@lc.family(params={"shape": lc.POSITIVE, "least": lc.POSITIVE}, support=lc.POSITIVE, roles={"least": "lower_end"})
def pareto(x, shape, least):
    return np.log(shape) + shape * np.log(least) - (shape + 1) * np.log(x)


@lc.family(params={"low": lc.REAL}, known=("high",), roles={"low": "lower_end", "high": "upper_end"})
def uniform(x, low, high):
    return -np.log(high - low) + 0 * x


@pytest.mark.parametrize(
    ("model", "twin"),
    [
        (pareto(shape=5, least=3), stats.pareto(5, scale=3)),
        (uniform(low=-7, high=1000), stats.uniform(-7, 1007)),
        (
            pareto(shape=5).reparameterize(params={"half": lc.POSITIVE}, least=lambda half: 2 * half).fix(half=1.5),
            stats.pareto(5, scale=3),
        ),
    ],
)
def test_a_distribution_keeps_to_its_ends(model, twin):
    shares = np.array([0, 1e-6, 0.3, 0.9, 1])
    assert model.ppf(shares) == close(twin.ppf(shares), 1e-9)
    assert model.cdf(twin.ppf(shares)) == close(shares, 1e-8)
    assert [model.mean(), model.var()] == close(twin.stats(), 1e-9)


def test_a_mixture_starts_where_its_first_component_does():
    mixture = lc.Mixture([pareto(shape=5, least=3), pareto(shape=4, least=2)], [0.5, 0.5])
    assert mixture.ppf(0) == 2
    assert mixture.cdf(2.5) == close(stats.pareto(4, scale=2).cdf(2.5) / 2, 1e-9)


def test_a_value_beyond_a_known_end_is_refused():
    with pytest.raises(ValueError, match="outside the model's support"):
        lc.fit(uniform(high=1), [0.5, 2])
