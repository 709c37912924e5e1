"""Likelihood-ratio, r*, score and Wald tests of a fit's parameters."""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import EllipsisType
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _likecore.inference.profiler import Method
from likecore._base import display
from likecore._base.checks import require_choice, show
from likecore._base.kinds import kinds_of
from likecore._base.types import Doubles, Indices, Integers, Value
from likecore._data.inputs import as_doubles
from likecore._engine.fitting import require_information
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.rstar import describe_forms, is_corrected, require_modifiable
from likecore._inference.sample_likelihood import SHARE_ROUNDING
from likecore._inference.sandwich import choose_method, require_plain
from likecore._inference.significance import continuity
from likecore._inference.significance.result import TestResult, chi_squared_tail, labelled
from likecore._inference.significance.sides import normal_tail, one_sided, side_of
from likecore._models.layout import invert_information
from likecore._models.model import place_values
from likecore._models.nesting import tested_slots
from likecore._models.penalties import FIRTH_ON_EDGE, under_penalty

TestMethod = Literal["lr", "rstar", "score", "wald"]

NAMES = {"lr": "Likelihood-ratio", "rstar": "r*", "score": "Score", "wald": "Wald"}
_FITS_PER_SCORE, _FITS_PER_RSTAR = 50, 5  # in time


class _Kind(NamedTuple):
    """Samples whose null values are on the same edges, with what `tested_slots` says of them."""

    places: Indices | EllipsisType
    varying: list[int]
    regular: list[int]
    degenerate: list[int]


def run_test(
    records: Records,
    method: str | None,
    null_values: Mapping[str, ArrayLike],
    correction: bool = False,
    alternative: str = "two-sided",
) -> TestResult[Value]:
    method = choose_method(records, method, "lr")
    require_choice(method, NAMES, "method")
    if not isinstance(correction, bool | np.bool_):
        raise ValueError(f"correction must be True or False, not {show(correction)}")
    if correction:
        if method == "rstar":
            raise ValueError("r* takes no continuity correction")
        require_plain(records, "the continuity correction", "leave it out")
        continuity.require_binomial(records)
    null = null_point(records, null_values)
    if method in ("score", "wald") and np.isinf(null).any():
        raise ValueError('an infinite null value has no score or Wald test; use method="lr"')
    if records.samples.penalty == "firth" and any((null == records.layout.edges(sign)).any() for sign in (-1, 1)):
        raise ValueError(FIRTH_ON_EDGE)
    is_signed = side_of(alternative) or method == "rstar"
    slot = _sole_slot(records, null_values, "r*" if method == "rstar" else "a one-sided test") if is_signed else 0
    warn_if_irregular(records)
    kinds, layout = _kinds(records, null), records.layout
    on_edge = (null[..., slot] == layout.edges(-1)[slot]) | (null[..., slot] == layout.edges(1)[slot])
    statistic, directions, note = _statistic(records, method, null, kinds, slot)
    hypothesis = ", ".join(f"{name} = {display.brief(value)}" for name, value in null_values.items())
    if correction:
        score = statistic if method == "score" else _refitted(records, "score", null)
        statistic = continuity.corrected(method, statistic, score, records.estimates[..., 0], null[..., 0])
        hypothesis += ", with continuity correction"
    result = against_chi_squared(title(records, method, hypothesis), statistic, *_count(records, kinds))
    result = one_sided(replace(result, note=note) if note else result, alternative, directions, on_edge)
    return labelled(result, records.labelling()) if records.is_batch else result


def title(records: Records, method: str, hypothesis: str) -> str:
    name = NAMES[method] if records.sandwich is None else "Robust Wald"
    return f"{name} test of {hypothesis}{under_penalty(records.samples.penalty)}"


def null_point(records: Records, null_values: Mapping[str, ArrayLike]) -> Doubles:
    """NaN in the slots that the hypothesis leaves free. A batch may have a point for each sample."""
    if not null_values:
        raise ValueError("give a null value to test, as in fit.test(mu=0)")
    layout, null = records.layout, _place(records, null_values)
    for group in layout.groups:  # a null that leaves nothing for the other shares also says that they are 0
        own = null[..., group]
        held = np.where(np.isnan(own), np.array(layout.given)[group], own)
        is_full = (np.nansum(held, axis=-1, keepdims=True) >= 1 - SHARE_ROUNDING) & ~np.isnan(own).all()
        null[..., group] = np.where(is_full & np.isnan(held), 0, own)
    return null


def _sole_slot(records: Records, null_values: Mapping[str, ArrayLike], purpose: str) -> int:
    slots = [int(slot) for name in null_values for slot in np.ravel(records.layout.find(name))]
    if len(slots) > 1:
        cure = "test them one at a time" if len(null_values) > 1 else 'test one entry, as in **{"p[0]": 0.5}'
        raise ValueError(f"{purpose} is for one parameter, but the null has {len(slots)} values; {cure}")
    return slots[0]


def _statistic(
    records: Records, method: str, null: Doubles, kinds: list[_Kind], slot: int
) -> tuple[Doubles, Doubles, str]:
    """With numbers that are positive where the data point above the null value in `slot`, and any note."""
    statistic, roots, forms = (np.full(records.rows.shape[:-1], np.nan) for _ in range(3))
    estimates = np.where(np.isnan(records.estimates[..., slot]), records.point[..., slot], records.estimates[..., slot])
    directions = (estimates > null[..., slot]).astype(float) - (estimates < null[..., slot])
    if method == "wald":
        for places, varying, _, degenerate in kinds:
            statistic[places] = _wald(records._replace(rows=records.rows[places]), null[places], varying, degenerate)
        return statistic, directions, ""
    if method == "rstar":
        require_modifiable(records)
        records.revisit(lambda fitted: fitted.modified_roots(slot, null, statistic, roots, forms), _FITS_PER_RSTAR)
    elif method == "score":
        require_information(records.layout, "a score test")
        statistic = _refitted(records, method, null, steps := np.empty(statistic.shape))
        directions = np.where(abs(steps) > 0, steps, directions)
    else:
        statistic = _refitted(records, method, null)
    if records.layout.family.has_formula and (undefined := np.isinf(statistic) & ~np.isinf(null).any(axis=-1)).any():
        statistic = np.where(undefined, _approached(records, method, null), statistic)
    if method != "rstar":
        return statistic, directions, ""
    corrected, note = is_corrected(forms), describe_forms(np.where(np.isnan(statistic), np.nan, forms))
    return np.where(corrected, roots**2, statistic), np.where(corrected, -roots, directions), note


def _place(records: Records, null_values: Mapping[str, ArrayLike]) -> Doubles:
    """One point, or for a batch whose samples have null values of their own, one for each."""
    model, layout, prefix = records.model, records.layout, "the null value of "
    own_ndim = {name: np.ndim(layout.find(name)) for name in null_values} if records.rows.ndim > 1 else {}
    if all(np.ndim(null_values[name]) <= ndim for name, ndim in own_ndim.items()):
        return place_values(model, layout, null_values, prefix)
    size, grid, values = len(records.rows), records.labelling().as_grid(), {}
    for name, given in null_values.items():
        array, ndim = as_doubles(given, prefix + name), own_ndim[name]
        if array.shape[: array.ndim - ndim] == (size, 1) and len(grid.shape) == 1:  # as a fixed value is given
            array = array[:, 0]
        values[name] = grid.flatten(grid.line_up(array, given, prefix + name, min(ndim, array.ndim)))
    return place_values(model, layout, values, prefix, (size,))


def _kinds(records: Records, null: Doubles) -> list[_Kind]:
    model, layout = records.model, records.layout
    if null.ndim == 1:
        return [_Kind(..., *tested_slots(model, layout, null))]
    kinds = kinds_of(np.arange(len(null)), [np.isnan(null), null == layout.edges(-1), null == layout.edges(1)])
    return [_Kind(places, *tested_slots(model, layout, null[places[0]])) for places in kinds]


def _count(records: Records, kinds: list[_Kind]) -> tuple[int | Integers, int | Integers]:
    """The degrees of freedom, and how many of them are on regular edges."""
    if len(kinds) == 1:
        return _degrees(records, kinds[0].varying), len(kinds[0].regular)
    df, edges = np.zeros((2, len(records.rows)), np.int64)
    for places, varying, regular, _ in kinds:
        df[places], edges[places] = np.broadcast_to(_degrees(records, varying), len(df))[places], len(regular)
    return df, edges


def _refitted(records: Records, method: str, null: Doubles, steps: Doubles | None = None) -> Doubles:
    statistic = np.empty(records.rows.shape[:-1])
    kind, effort = (Method.SCORE, _FITS_PER_SCORE) if method == "score" else (Method.PROFILE, 1)
    records.revisit(lambda fitted: fitted.statistics(kind, null, statistic, steps), effort)
    return statistic


def _approached(records: Records, method: str, null: Doubles) -> Doubles:
    """The limit from the estimates' side, or inf. A user's formula can be undefined at a null that is possible."""
    offsets = np.nan_to_num(records.point - null, posinf=0, neginf=0)
    near, far = (_refitted(records, method, null + share * offsets) for share in (1e-4, 2e-4))
    with np.errstate(invalid="ignore"):
        return np.where(abs(near - far) < 0.01 * (1 + far), np.maximum(2 * near - far, 0), np.inf)


def _degrees(records: Records, tested: list[int]) -> int | Integers:
    """A coefficient with no data restricts nothing. If all are such, the statistic is 0, and one degree will do."""
    if len(tested) > 1 and (idle := records.count_redundant() - records.count_redundant(tested)).any():
        return np.asarray(np.maximum(len(tested) - idle, 1))
    return len(tested)


def wald_pvalues(estimates: Doubles, errors: Doubles, null_value: Value, alternative: str = "two-sided") -> Doubles:
    """Wald's test of any one quantity that has estimates and standard errors."""
    z = (estimates - null_value) / errors
    return normal_tail(z, alternative) if side_of(alternative) else chi_squared_tail(z**2, 1)


def against_chi_squared(name: str, statistic: Value, df: int | Integers, edges: int | Integers) -> TestResult[Value]:
    """`edges` of the `df` tested parameters are on regular edges, where each adds to the statistic half the time."""
    if isinstance(edges, np.ndarray):
        results = [against_chi_squared(name, statistic, df, count) for count in range(edges.max(initial=0) + 1)]
        pvalues = np.take_along_axis(np.array([each.pvalue for each in results]), edges[None], 0)[0]
        reference = "chi-squared" + (", or a mixture of them where the null is on an edge" if edges.any() else "")
        return TestResult(name, statistic, df, pvalues, reference, edges < 2, results[-1].note)
    shares = {absent: math.comb(edges, absent) / 2**edges for absent in range(edges + 1)}
    pvalue = sum(share * chi_squared_tail(statistic, df - absent) for absent, share in shares.items())
    if edges == 0:
        return TestResult(name, statistic, df, pvalue)
    degrees = {absent: f"df - {absent}" if np.ndim(df) else df - absent for absent in shares}
    reference = " + ".join(f"{share:g} chi-squared({degrees[absent]})" for absent, share in reversed(shares.items()))
    note = "These weights take the estimates on the several edges to be uncorrelated." if edges > 1 else ""
    return TestResult(name, statistic, df, pvalue, f"null on an edge: {reference}", edges == 1, note)


def _wald(records: Records, null: Doubles, varying: list[int], degenerate: list[int]) -> Doubles:
    """NaN where an estimate is on an edge other than its null value's, since it has no standard error there."""
    gaps, errors = records.estimates[..., varying] - null[..., varying], records.errors[..., varying]
    on_null_edge = (gaps == 0) & np.isnan(errors)
    z, correlation = np.where(on_null_edge, 0, gaps / errors), _correlation(records, varying)
    precision = invert_information(correlation) if len(varying) > 1 else correlation
    statistic = np.einsum("...i,...ij,...j", z, precision, z)
    impossible = (records.estimates[..., degenerate] != null[..., degenerate]).any(axis=-1)
    return np.where(records.has_supremum, np.where(impossible, np.inf, statistic), np.nan)


def _correlation(records: Records, slots: list[int]) -> Doubles:
    """An estimate on an edge is taken to be uncorrelated with the rest."""
    errors, identity = records.errors[..., slots], np.eye(len(slots))
    with np.errstate(all="ignore"):
        correlation = records.covariance(np.array(slots, np.intp)) / errors[..., :, None] / errors[..., None, :]
    return np.where(np.isnan(correlation) | (identity == 1), identity, correlation)
