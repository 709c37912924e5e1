"""Tests of independence. likecore's times include input checks, p-values and the rule on small expected counts."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import likecore as lc

TABLES = 10_000
FEW = 100  # tables for SciPy, whose cost per table does not depend on their number
CELLS = np.outer([0.3, 0.3, 0.4], [0.2, 0.2, 0.3, 0.3]).ravel()


@pytest.mark.parametrize("side", ["baseline", "likecore"])
@pytest.mark.parametrize(("statistic", "power"), [("pearson", None), ("g", "log-likelihood")])
def test_stack(measure, statistic, power, side):
    stack = np.random.default_rng(1).multinomial(500, CELLS, TABLES).reshape(TABLES, 3, 4)
    timed = partial(measure, f"3x4 tables, {statistic}", side, target=500, unit="table")

    def loop():
        return [stats.chi2_contingency(table, lambda_=power) for table in stack[:FEW]]

    if side == "baseline":
        timed(loop, count=FEW)
    else:
        result = timed(lambda: lc.independence_test(stack, statistic=statistic), count=TABLES)
        ours = np.column_stack([result.statistic, result.pvalue, result.df])
        np.testing.assert_allclose(ours[:FEW], [theirs[:3] for theirs in loop()], rtol=1e-10)
