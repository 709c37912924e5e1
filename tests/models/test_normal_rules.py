"""The rule for approximating a binomial by a normal."""

import math
from fractions import Fraction

import numpy as np
import pytest

import likecore as lc

min_trials_for_normal = lc.Binomial.min_trials_for_normal


def normal_rule_holds(trials, p):
    return lc.Binomial(trials, p).normal_rule_holds()


def exact(p):
    return math.floor(5 / min(p, 1 - p)) + 1


@pytest.mark.parametrize(
    ("p", "least"),
    [(0.1, 51), (0.2, 26), (0.3, 17), (0.4, 13), (0.5, 11), (0.9, 51), (1 / 3, 16), (2 / 3, 16), (0.1000000001, 50)],
)
def test_least_trials(p, least):
    assert type(min_trials_for_normal(p)) is int
    assert min_trials_for_normal(p) == least
    assert normal_rule_holds(least, p) is np.True_
    assert normal_rule_holds(least - 1, p) is np.False_


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_decimal_of_four_places(dtype):
    p = [Fraction(k, 10_000) for k in range(1, 10_000)]
    assert min_trials_for_normal(np.array(p, dtype=dtype)).tolist() == list(map(exact, p))


def test_every_simple_fraction():
    p = [Fraction(k, n) for n in range(2, 200) for k in range(1, n)]
    assert min_trials_for_normal(np.array(p, dtype=float)).tolist() == list(map(exact, p))


@pytest.mark.parametrize("text", ["1e-9", "0.999999999", "0.999999997", "0.9999999999999999", "3e-17", "5e-324"])
def test_extreme_decimals(text):
    assert min_trials_for_normal(float(text)) == exact(Fraction(text))
    assert min_trials_for_normal([0.5, float(text)]).tolist() == [11, exact(Fraction(text))]
    assert normal_rule_holds(1000, float(text)) is np.False_


def test_broadcasting():
    assert normal_rule_holds([[5], [10], [50]], [0.515, 0.1]).tolist() == [
        [False, False],
        [False, False],
        [True, False],
    ]
    assert min_trials_for_normal(np.empty((0, 2))).shape == (0, 2)


@pytest.mark.parametrize("p", [0, 1, -0.1, 1.5, np.nan])
def test_p_must_be_interior(p):
    with pytest.raises(ValueError, match="strictly between 0 and 1"):
        min_trials_for_normal(p)
    with pytest.raises(ValueError, match="at position 1"):
        min_trials_for_normal([0.5, p])


@pytest.mark.parametrize("trials", [-1, 2.5, np.nan])
def test_trials_must_be_counts(trials):
    with pytest.raises(ValueError, match="trials must be a whole number"):
        normal_rule_holds(trials, 0.5)
