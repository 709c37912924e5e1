"""Likelihood-ratio, score and Wald tests of a fit's parameters."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from _likecore.inference.profiler import Method
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Integers, Value
from likecore._engine.fitting import require_information
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SHARE_ROUNDING
from likecore._inference.significance.result import TestResult, chi_squared_tail
from likecore._models.layout import invert_information
from likecore._models.model import place_values
from likecore._models.nesting import tested_slots

TestMethod = Literal["lr", "score", "wald"]

_NAMES = {"lr": "Likelihood-ratio", "score": "Score", "wald": "Wald"}


def run_test(records: Records, method: str, null_values: Mapping[str, ArrayLike]) -> TestResult[Value]:
    require_choice(method, _NAMES, "method")
    if not null_values:
        raise ValueError("give a null value to test, as in fit.test(mu=0)")
    model, layout = records.model, records.layout
    null = place_values(model, layout, null_values, "the null value of ")
    if method != "lr" and np.isinf(null).any():
        raise ValueError('an infinite null value has no score or Wald test; use method="lr"')
    for group in layout.groups:  # a null that leaves nothing for the other shares also says that they are 0
        held = np.where(np.isnan(null), layout.given, null)[group]
        if np.nansum(held) >= 1 - SHARE_ROUNDING and not np.isnan(null[group]).all():
            null[group[np.isnan(held)]] = 0
    varying, regular, degenerate = tested_slots(model, layout, null)
    if method == "wald":
        statistic = _wald(records, null, varying, degenerate)
    else:
        if method == "score":
            require_information(layout, "a score test")
        statistic = _refitted(records, method, null)
        if layout.family.has_formula and np.isinf(statistic).any() and not np.isinf(null).any():
            statistic = np.where(np.isinf(statistic), _approached(records, method, null), statistic)
    hypothesis = ", ".join(f"{name} = {display.brief(value)}" for name, value in null_values.items())
    return against_chi_squared(
        f"{_NAMES[method]} test of {hypothesis}", statistic, _degrees(records, varying), len(regular)
    )


def _refitted(records: Records, method: str, null: Doubles) -> Doubles:
    statistic = np.empty(records.rows.shape[:-1])
    kind = Method.PROFILE if method == "lr" else Method.SCORE
    records.revisit(lambda fitted: fitted.statistics(kind, null, statistic), 1 if method == "lr" else 50)
    return statistic


def _approached(records: Records, method: str, null: Doubles) -> Doubles:
    """The limit from the estimates' side, or inf. A user's formula can be undefined at a null that is possible."""
    offsets = np.nan_to_num(records.point - null, posinf=0, neginf=0).reshape(-1, len(null))
    near, far = (_refitted(records, method, null + share * offsets.mean(axis=0)) for share in (1e-4, 2e-4))
    with np.errstate(invalid="ignore"):
        return np.where(abs(near - far) < 0.01 * (1 + far), np.maximum(2 * near - far, 0), np.inf)


def _degrees(records: Records, tested: list[int]) -> int | Integers:
    """A coefficient with no data restricts nothing. If all are such, the statistic is 0, and one degree will do."""
    if len(tested) > 1 and (idle := records.count_redundant() - records.count_redundant(tested)).any():
        return np.asarray(np.maximum(len(tested) - idle, 1))
    return len(tested)


def wald_pvalues(estimates: Doubles, errors: Doubles, null_value: float) -> Doubles:
    """Wald's test of any one quantity that has estimates and standard errors."""
    return chi_squared_tail(((estimates - null_value) / errors) ** 2, 1)


def against_chi_squared(name: str, statistic: Value, df: int | Integers, edges: int) -> TestResult[Value]:
    """`edges` of the `df` tested parameters are on regular edges, where each adds to the statistic half the time."""
    shares = {absent: math.comb(edges, absent) / 2**edges for absent in range(edges + 1)}
    pvalue = sum(share * chi_squared_tail(statistic, df - absent) for absent, share in shares.items())
    if edges == 0:
        return TestResult(name, statistic, df, pvalue)
    reference = " + ".join(f"{share:g} chi-squared({df - absent})" for absent, share in reversed(shares.items()))
    note = "These weights take the estimates on the several edges to be uncorrelated." if edges > 1 else ""
    return TestResult(name, statistic, df, pvalue, f"null on an edge: {reference}", edges == 1, note)


def _wald(records: Records, null: Doubles, varying: list[int], degenerate: list[int]) -> Doubles:
    """NaN where an estimate is on an edge other than its null value's, since it has no standard error there."""
    gaps, errors = records.estimates[..., varying] - null[varying], records.errors[..., varying]
    on_null_edge = (gaps == 0) & np.isnan(errors)
    z, correlation = np.where(on_null_edge, 0, gaps / errors), _correlation(records, varying)
    precision = invert_information(correlation) if len(varying) > 1 else correlation
    statistic = np.einsum("...i,...ij,...j", z, precision, z)
    impossible = (records.estimates[..., degenerate] != null[degenerate]).any(axis=-1)
    return np.where(records.has_height, np.where(impossible, np.inf, statistic), np.nan)


def _correlation(records: Records, slots: list[int]) -> Doubles:
    """An estimate on an edge is taken to be uncorrelated with the rest."""
    errors, identity = records.errors[..., slots], np.eye(len(slots))
    with np.errstate(all="ignore"):
        correlation = records.covariance(np.array(slots, np.intp)) / errors[..., :, None] / errors[..., None, :]
    return np.where(np.isnan(correlation) | (identity == 1), identity, correlation)
