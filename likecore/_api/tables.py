"""Tests for two-way tables of counts."""

from typing import Literal

import numpy as np

from likecore._base.checks import require_all, require_choice, show, warn, where
from likecore._base.types import Data, Mask, Numbers, Seed, Value
from likecore._data.inputs import as_numbers, frame_columns
from likecore._data.tables.contingency import ContingencyTable
from likecore._data.tables.margins import refuse_bare_margins
from likecore._inference.bootstrap.pvalues import reference_name
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.significance.result import (
    SMALL_EXPECTED_RULE,
    STATISTICS,
    ApproximationWarning,
    Statistic,
    TestResult,
    chi_squared_tail,
)
from likecore._inference.tables import table_pvalue, table_statistics

TableMethod = Literal["chi2", "bootstrap", "permutation"]


def independence_test(
    table: Data,
    *,
    statistic: Statistic = "pearson",
    correction: bool = False,
    method: TableMethod = "chi2",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> TestResult[Value]:
    """Test whether the row and the column of an observation are independent.

    Parameters
    ----------
    table : ContingencyTable, DataFrame or array_like
        Whole numbers from 0 to 2**53, without margins. An array of shape (..., rows, columns) is a
        stack of tables, each tested on its own.
    statistic : {"pearson", "g"}
        Pearson's X², or the likelihood-ratio statistic G.
    correction : bool
        Yates' continuity correction: each count moves up to 1/2 towards its expected value. Only
        for tables with one degree of freedom.
    method : {"chi2", "bootstrap", "permutation"}
        Where the p-value comes from. The last two suit sparse tables. "bootstrap" draws tables of the same
        total from the fitted null model; "permutation" keeps both margins, and so needs no estimates.
    n_resamples : int, optional
        For those two methods. By default, 9,999.
    rng : int or numpy.random.Generator, optional
        Seeds the resamples.

    Returns
    -------
    TestResult
        For a stack, its numbers have the leading shape. Empty rows and columns do not count towards
        `df`; with none left, the statistic is 0 and the p-value 1.

    Warns
    -----
    ApproximationWarning
        Once, if an expected count is below 1, or more than a fifth of a table's are below 5. Such a
        table's chi-squared result is not `reliable`.

    Examples
    --------
    >>> lc.independence_test([[12, 5], [6, 11]])
    Pearson test of independence: statistic 4.25, df 1, p-value 0.03925 (chi-squared)
    >>> lc.independence_test([[[12, 5], [6, 11]], [[10, 20], [20, 40]]]).statistic
    array([4.25, 0.  ])
    """
    return _test("independence", table, statistic, correction, method, n_resamples, rng)


def homogeneity_test(
    table: Data,
    *,
    statistic: Statistic = "pearson",
    correction: bool = False,
    method: TableMethod = "chi2",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> TestResult[Value]:
    """Test whether the rows, each a sample of fixed size, share one distribution over the columns.

    The sampling differs from that of `independence_test`, but the numbers are the same, except that the
    bootstrap keeps each row's total.

    Parameters
    ----------
    table, statistic, correction, method, n_resamples, rng
        As for `independence_test`.

    Returns
    -------
    TestResult

    Warns
    -----
    ApproximationWarning
        As for `independence_test`.

    Examples
    --------
    >>> lc.homogeneity_test(lc.datasets.blood_groups(), statistic="g")
    G test of homogeneity: statistic 8.13471, df 3, p-value 0.04331 (chi-squared)
    """
    return _test("homogeneity", table, statistic, correction, method, n_resamples, rng)


def _test(
    hypothesis: str, table: Data, statistic: str, correction: bool, method: str, n_resamples: int | None, rng: Seed
) -> TestResult[Value]:
    require_choice(method, ("chi2", "bootstrap", "permutation"), "method")
    resampling = resampling_for(method, n_resamples, rng)
    require_choice(statistic, STATISTICS, "statistic")
    if not isinstance(correction, bool | np.bool_):
        raise ValueError(f"correction must be True or False, not {show(correction)}")
    counts = _as_stack(table)
    values, df, reliable = table_statistics(counts, statistic, correction)
    name = f"{STATISTICS[statistic]} test of {hypothesis}"
    if correction:
        require_all(df <= 1, df, "with a continuity correction, df", "at most 1")
        name += " with continuity correction"
    if resampling:
        pvalues = np.empty(values.shape)
        for at in np.ndindex(values.shape):
            pvalues[at] = table_pvalue(counts[at], statistic, correction, hypothesis, method, resampling)
        return TestResult(name, values, df, pvalues, reference_name(method, resampling.size), np.ones_like(reliable))
    note = _note(reliable)
    if note:
        warn(note, ApproximationWarning)
    return TestResult(name, values, df, chi_squared_tail(values, df), reliable=reliable, note=note)


def _as_stack(table: Data) -> Numbers:
    # A frame's labels may show that it includes a margin.
    if frame_columns(table) is not None:
        return ContingencyTable(table).counts
    if isinstance(table, list | tuple):
        table = [each if frame_columns(each) is None else ContingencyTable(each).counts for each in table]
    counts = as_numbers(table, "table")
    if counts.ndim < 2 or 0 in counts.shape[-2:]:
        raise ValueError(f"table must have rows and columns on its last two axes, but has shape {counts.shape}")
    if not isinstance(table, ContingencyTable):
        refuse_bare_margins(counts)
    return counts


def _note(reliable: Mask) -> str:
    if reliable.all():
        return ""
    which = ""
    if reliable.ndim:
        first = where(int(np.argmin(reliable)), reliable.shape)
        which = f" for {np.count_nonzero(~reliable):,} of {reliable.size:,} tables, first{first}"
    return f"the chi-squared p-value is unreliable{which}: {SMALL_EXPECTED_RULE}"
