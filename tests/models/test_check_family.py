"""`check_family` passes right models, and says what is wrong with others."""

import numpy as np
import pytest

import likecore as lc
from tests.families.registry import EVERY
from tests.support.own_models import abo, exponential, poisson, waiting

RIGHT = [
    *(family.example().distribution for family in EVERY if family.name != "Laplace"),  # a corner is reported
    lc.Beta(a=0.5, b=2),
    lc.StudentT(df=3, mu=1, sigma=2),
    lc.LogNormal(mu=1, sigma=2),
    lc.Exponential(scale=2),
    lc.ZeroInflated(lc.Poisson(mu=2), zero=0.2),
    lc.Truncated(lc.Normal(mu=1, sigma=1), low=0),
    waiting(rate=1e-8),
    poisson(mu=3),
    poisson(mu=1e6),
    abo(a=0.3, b=0.1, o=0.6, trials=20),
]


@pytest.mark.parametrize("distribution", RIGHT, ids=repr)
def test_a_right_model_passes(distribution):
    assert lc.testing.check_family(distribution) is None


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (lc.family(params={"rate": lc.POSITIVE}, support=lc.POSITIVE)(lambda x, rate: -rate * x), "mass is 0.5"),
        (exponential(logcdf=lambda x, rate: np.log(-np.expm1(-x / rate))), "distribution function does not rise"),
        (exponential(rvs=lambda rng, size, rate: rng.normal(size=size)), "where its density is 0"),
        (
            exponential(
                rvs=lambda rng, size, rate: rng.exponential(rate, size),
                logcdf=lambda x, rate: np.log(-np.expm1(-x * rate)),
            ),
            "sampler does not follow",
        ),
    ],
)
def test_a_wrong_model_fails(family, message):
    with pytest.raises(AssertionError, match=message):
        lc.testing.check_family(family, rate=2)


def test_an_edge_is_refused():
    with pytest.raises(ValueError, match="mu is on an edge"):
        lc.testing.check_family(lc.Poisson, mu=0)
