"""`cdf` and `ppf` in the body of each family, against scipy.stats."""

from functools import partial

import numpy as np
import pytest
from families import FAMILIES
from scipy import stats
from workloads import Comparison

VALUES = 50_000
FEW = 500  # values where SciPy takes each in Python
TARGET = 1


def evaluate(family, method):
    rng, count = (
        np.random.default_rng(1),
        FEW if family.peer is stats.betabinom else VALUES // 10 if family.is_series else VALUES,
    )
    ours, arguments = family.model.fix(**family.truth), family.arguments(**family.truth)
    points = family.peer.rvs(*arguments, size=count, random_state=rng) if method == "cdf" else rng.random(count)
    calls = [partial(getattr(each, method), points, *more) for each, more in ((ours, ()), (family.peer, arguments))]
    return Comparison(*calls, partial(np.testing.assert_allclose, rtol=1e-9), count, TARGET, unit="value")


WORKS = {
    f"{name}, {method}": partial(evaluate, family, method)
    for name, family in FAMILIES.items()
    for method in ("cdf", "ppf")
}


@pytest.fixture(scope="module", autouse=True)
def overall(note_overall):
    yield
    note_overall("cdf and ppf", WORKS, target=TARGET)


@pytest.mark.parametrize("name", WORKS)
def test_evaluate(compare, name):
    compare(name, WORKS[name]())
