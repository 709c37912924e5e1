"""Intervals for the rows that one fit predicts. `model` is the fit's at its last point, with those rows' columns."""

from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np

from _likecore.drivers.inference import Fitted
from likecore._base.types import Doubles, Shape, UserFunction
from likecore._data.designs import Terms
from likecore._engine.fitting import record_fit
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.derived.delta import estimate_function
from likecore._inference.derived.ends import profile_ends
from likecore._inference.derived.function import PointFunction
from likecore._inference.intervals import Interval, critical_value, invert_test, wald_ends
from likecore._inference.prediction.means import predict_distribution
from likecore._models.categorical import probabilities_of
from likecore._models.covariates.parts import EXPOSURE, offset_label
from likecore._models.covariates.regression import (
    columns_of,
    family_of,
    link_of,
    rows_of,
    varying_parts,
    with_columns,
    with_part,
)
from likecore._models.model import Model, constants_of, model_at

_FARTHEST = 690.0  # a predictor on a link's scale, beyond which an exposure could make the parameter overflow
_FITS_PER_ROW = 2  # in time
_MEAN = methodcaller("mean")


def central_range(records: Records, model: Model, level: float) -> Interval:
    """Of each row's fitted distribution."""
    critical_value(level)
    rows, tail = predict_distribution(records, model), (1 - level) / 2
    return rows.ppf(tail), rows.isf(tail)


def mean_interval(records: Records, model: Model, level: float, shape: Shape) -> Interval:
    """By profile, or for a robust fit by Wald's method. `shape` is that of the means."""
    critical = critical_value(level)
    warn_if_irregular(records)
    name = _sole_parameter(records, model)
    if name is None:
        if records.sandwich is not None:
            return _wald_ends_of_means(records, model, critical)
        ends = _ends_of_means(records, model, critical, shape)
        return ends[:, 0], ends[:, 1]
    ends = np.broadcast_to(_ends_of_predictors(records, model, name, critical), (*shape, 2))
    one, other = (_mean_at(model, name, side) for side in ends.T)
    return np.where(one > other, other, one), np.where(one > other, one, other)


def level_intervals(records: Records, model: Model, level: float, shape: Shape) -> Interval:
    """The same for the probability of each level. `shape` is the number of rows and that of levels."""
    critical, ends = critical_value(level), []
    for place in range(shape[1]):
        share = partial(_probability, place=place)
        if records.sandwich is None:
            ends.append(_ends_of_means(records, model, critical, shape[:1], share).T)
        else:
            ends.append(np.reshape(_wald_ends_of_means(records, model, critical, share), (2, -1)))
    low, high = np.clip(np.stack(ends, axis=-1), 0, 1)
    return low, high


def _probability(rows: Model, place: int) -> Doubles:
    return probabilities_of(rows)[..., place]


def _sole_parameter(records: Records, model: Model) -> str | None:
    """The free parameter whose predictor alone sets the mean, if there is one. Its role makes that monotone."""
    family, rows = family_of(records.model), rows_of(model)
    names = [name for name in family.specification.leading_parameters if name in family.free]
    if len(names) != 1 or (part := varying_parts(model).get(names[0])) is None or part.terms is None:
        return None
    ordinary = rows.fix(**{names[0]: family.specification.domains[names[0]].spread_over(np.array(0.6))})
    with np.errstate(all="ignore"):
        mean = ordinary.mean()
        for name in set(family.free) - {*names}:
            for value in family.specification.domains[name].spread_over(np.array([0.3, 0.9])):
                moved = ordinary.fix(**{name: value}).mean()
                if not np.all((moved == mean) | np.isnan(moved)):
                    return None
    return names[0]


def _ends_of_predictors(records: Records, model: Model, name: str, critical: float) -> Doubles:
    """Without their offsets. Equal rows are done once."""
    part = varying_parts(model)[name]
    design, places = part.design(name, columns_of(model)).distinct_rows()
    factors = np.zeros((len(design), len(records.layout.given)))
    factors[:, records.layout.slots_of(part.coefficients(name))] = design
    if records.sandwich is not None:
        covariance = records.covariance()
        variances = ((factors @ np.nan_to_num(covariance)) * factors).sum(axis=1)
        errors = np.sqrt(np.where(factors[:, np.isnan(records.errors)].any(axis=1), np.nan, variances))
        centres = factors @ np.nan_to_num(records.point, posinf=0)
        return np.column_stack(list(wald_ends(centres, errors, critical).values()))[places]
    ends = np.full((len(design), 2), np.nan)
    records.revisit(lambda fitted: fitted.combinations(factors, critical, ends), _FITS_PER_ROW * len(design))
    for row in np.flatnonzero(np.isnan(ends).any(axis=1)):
        ends[row] = _ends_by_refitting(records, name, design[row], critical)
    return ends[places]


def _ends_by_refitting(records: Records, name: str, row: Doubles, critical: float) -> list[float]:
    """In a basis where the row's predictor is a coefficient, whose search copes with limits, edges and other maxima."""
    part, known = varying_parts(records.model)[name], records.samples.known
    assert part.terms is not None
    labels, given = part.coefficients(name), records.model.parameters
    is_free = np.array([given[label] is None for label in labels])
    fixed = sum(entry * given[label] for entry, label, free in zip(row, labels, is_free, strict=True) if not free)
    if not row[is_free].any():
        return [fixed, fixed]
    pivot = int(np.argmax(is_free & (row != 0)))  # the intercept, if there is one, which keeps the others' zeros exact
    columns = part.design(name, known).columns(range(len(row)))
    unit = columns[pivot] / row[pivot]
    columns = [each - entry * free * unit for each, entry, free in zip(columns, row, is_free, strict=True)]
    columns[pivot] = unit
    dense = replace(part, terms=Terms(part.terms.names))
    model = with_part(records.model, name, dense, columns, known)
    others = {label: values for label, values in known.items() if label not in columns_of(records.model)}
    refit = record_fit(model, records.samples._replace(known={**others, **columns_of(model)}))
    ends = invert_test(refit, "profile", np.array([refit.layout.slots[labels[pivot]]]), critical, (-1, 1))
    return [fixed + ends[sign].item() for sign in (-1, 1)]


def _mean_at(model: Model, name: str, predictor: Doubles) -> Doubles:
    """An infinite predictor gives the mean's limit."""
    link, columns = link_of(model, name), columns_of(model)
    farthest = 1e300 if link.name == "identity" else _FARTHEST
    offset = columns.get(offset_label(name), 0)
    total = np.where(np.isnan(predictor) | (offset == -np.inf), 0, predictor) + offset
    value = link.inverse(np.clip(total, -farthest, farthest))
    value = value * (columns[EXPOSURE] if varying_parts(model)[name].exposure else 1)
    with np.errstate(all="ignore"):
        mean = rows_of(model).fix(**{name: value}).mean()
        limit = np.select([abs(mean) < 1e-250, abs(mean) > 1e250], [0, mean * np.inf], mean)
    return np.where(np.isnan(predictor), np.nan, np.where(abs(total) >= farthest, limit, mean))


def _ends_of_means(
    records: Records, model: Model, critical: float, shape: Shape, mean: UserFunction = _MEAN
) -> Doubles:
    """For a mean of several parameters. One call with arrays serves a step of every row."""
    constants = {name: value for name, value in constants_of(model).items() if np.ndim(value)}
    known = {label: np.broadcast_to(values, shape) for label, values in {**columns_of(model), **constants}.items()}
    _, firsts, places = np.unique([np.zeros(shape), *known.values()], axis=1, return_index=True, return_inverse=True)

    def rows_at(points: Doubles) -> Model:
        rows = firsts[points[..., -1].astype(np.intp)]
        own = with_columns(model, {label: known[label][rows, ...] for label in columns_of(model)})
        own = own.fix(**{name: known[name][rows] for name in constants})
        return rows_of(model_at(own, records.layout, points[..., :-1]))

    ends, function = np.full((len(firsts), 2), np.nan), PointFunction(mean, rows_at, numbered=True)

    def step(fitted: Fitted) -> int:
        criticals = np.full(len(firsts), critical)
        return fitted.extremes(lambda points: np.array(function(points), order="C"), criticals, ends, True)

    if records.has_estimates:
        records._replace(threads=1).revisit(step, _FITS_PER_ROW * len(firsts))
    for row in np.flatnonzero(np.isnan(ends).any(axis=1)):
        found = profile_ends(records, function.for_samples(np.array([row])), critical)
        ends[row] = found[-1], found[1]
    return np.asarray(ends[places.ravel()])


def _wald_ends_of_means(records: Records, model: Model, critical: float, mean: UserFunction = _MEAN) -> Interval:
    shape = np.shape(mean(rows_of(model)))
    function = PointFunction(lambda each: mean(rows_of(each)), partial(model_at, model, records.layout), shape)
    found = estimate_function(records, function)
    ends = wald_ends(found.values, found.se, critical)
    return ends[-1], ends[1]
