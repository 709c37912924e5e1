"""The example of the Wald interval for a proportion, against exact enumeration."""

import runpy
from fractions import Fraction
from math import comb

import numpy as np
import pytest

from tests.support.checks import ROOT

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "wald_coverage.py"))
Z = Fraction("1.959963984540054")


def enumerated(p, n):
    p = Fraction(str(p))
    covering = (k for k in range(n + 1) if (Fraction(k, n) - p) ** 2 <= Z**2 * Fraction(k * (n - k), n**3))
    return float(sum(comb(n, k) * p**k * (1 - p) ** (n - k) for k in covering))


@pytest.mark.parametrize(
    ("p", "n", "documented"),
    [(0.5, 17, 0.951), (0.5, 40, 0.919), (0.2, 30, 0.946), (0.2, 98, 0.928), (0.005, 591, 0.945), (0.005, 592, 0.792)],
)
def test_lucky_and_unlucky_sizes(p, n, documented):
    exact = enumerated(p, n)
    assert round(exact, 3) == documented
    assert EXAMPLE["exact_wald_coverage"](p, n) == pytest.approx(exact, rel=1e-12)
    row = EXAMPLE["simulate"](p, n).summary().iloc[0]
    assert abs(row["coverage_wald"] - exact) < 4 * row["coverage_wald_mcse"]


def test_the_whole_curve_differs_only_by_monte_carlo_error():
    table = EXAMPLE["simulate"](EXAMPLE["P"], EXAMPLE["TRIALS"], reps=4000).summary()
    z = (table["coverage_wald"] - [enumerated(0.2, n) for n in table["trials"]]) / table["coverage_wald_mcse"]
    assert abs(z).max() < 4
    assert 0.7 < np.sqrt(np.mean(z**2)) < 1.3
