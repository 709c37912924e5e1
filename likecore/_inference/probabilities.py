"""The probability of each level in the rows to predict, from a fit whose coefficients may have run off.

Each function takes the fit's model at its last point, with the columns of those rows.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np

from likecore._base.types import Doubles, Indices
from likecore._data.blocks import BlockMatrix
from likecore._engine.records import Records
from likecore._inference.prediction import sides_of_rows
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.categorical import by_position, cuts_of, probabilities_of
from likecore._models.covariates.parts import offset_label
from likecore._models.covariates.regression import columns_of, family_of, rows_of, varying_parts
from likecore._models.kinds import Composed
from likecore._models.model import Model, values_of

_FAR = 1000.0  # on the scale of any cumulative link, no probability is left beyond it
_ROUNDING = 1e-12  # of the longest axis of a design. A shorter one has no length
_RAISED = 1e-7  # the tolerance of the linear program


def predict_levels(records: Records, model: Model) -> Doubles:
    """A column for each level. A probability is NaN where it depends on what the data leave open."""
    if _is_ordinary(records):
        probabilities = probabilities_of(rows_of(model))
    elif cuts_of(family_of(model)):
        below = _cumulative(records, model)
        probabilities = np.diff(below, prepend=0, append=1)
    else:
        probabilities = _shares(records, model)
    return probabilities.reshape(-1, probabilities.shape[-1])


def predict_level_distribution(records: Records, model: Model) -> Composed:
    rows = rows_of(model)
    if _is_ordinary(records):
        return rows
    is_ordered = cuts_of(family_of(model)) is not None
    values = _limiting_cuts(records, model) if is_ordered else _shares(records, model)
    if (is_open := np.isnan(values).any(axis=-1)).any():
        raise ValueError(f"the fit does not determine row {np.argmax(is_open)}; kind='mean' gives NaN for such rows")
    return rows.fix(cuts=values, mu=0) if is_ordered else rows.fix(p=values)


def _is_ordinary(records: Records) -> bool:
    return not _lost(records).size


def _limiting_cuts(records: Records, model: Model) -> Doubles:
    """Of each row, less its mu."""
    rows, likelihood = rows_of(model), SampleLikelihood.of(records)
    slots, unit = np.asarray(records.layout.slots["cuts"]), np.eye(len(records.point))[:, _lost(records)]
    x, fitted = likelihood.rows.x.astype(np.intp), _gradients(records, "mu", likelihood.known, len(likelihood.rows.x))
    has_above, has_below = x < len(slots), x > 0
    pulls = [
        unit[slots[x[has_above]]] - fitted[has_above],
        fitted[has_below] - unit[slots[x[has_below] - 1]],
        np.diff(unit[slots], axis=0),
    ]
    finite = np.atleast_2d(rows.cuts - np.asarray(rows.mu)[..., None])
    new = unit[slots] - _gradients(records, "mu", columns_of(model), len(finite))[:, None]
    sides = _sides(np.vstack(pulls), new)
    return np.where(sides == 0, np.clip(finite, -_FAR, _FAR), sides * _FAR)


def _cumulative(records: Records, model: Model) -> Doubles:
    """Of each level but the last."""
    cuts, family = _limiting_cuts(records, model), family_of(model)
    one_cut = by_position(family.fix(cuts=np.zeros(cuts.shape[-1]), mu=-np.nan_to_num(cuts)))
    return np.where(np.isnan(cuts), np.nan, cast("Composed", one_cut).cdf(0))


def _shares(records: Records, model: Model) -> Doubles:
    """A level has none where its odds against another go to 0. The rest share by their finite odds."""
    likelihood, names = SampleLikelihood.of(records), list(family_of(model).parameters)
    values, columns, parts = values_of(model), columns_of(model), varying_parts(model)
    logs = [
        parts[name].design(name, columns).times([values[each] for each in parts[name].coefficients(name)])
        + columns.get(offset_label(name), 0)
        for name in names
    ]
    odds = np.column_stack(np.broadcast_arrays(0, *logs))

    def contrasts(known: dict[str, Doubles], rows: int) -> Doubles:
        """By row, level, other level and lost parameter."""
        each = [_gradients(records, name, known, rows) for name in names]
        stacked = np.stack([0 * each[0], *each], axis=1)
        return np.asarray(stacked[:, :, None] - stacked[:, None])

    x = likelihood.rows.x
    fitted = contrasts(likelihood.known, len(x))[x > 0]
    sides = _sides(fitted.reshape(-1, fitted.shape[-1]), contrasts(dict(columns), len(odds)))
    is_left = np.asarray(~(sides < 0).any(axis=2))
    odds = np.where(is_left, odds, -np.inf)
    shares = np.exp(odds - odds.max(axis=1, keepdims=True))
    is_open = np.asarray((np.isnan(sides) & is_left[:, :, None] & is_left[:, None]).any(axis=(1, 2)))
    return np.where(is_left & is_open[:, None], np.nan, shares / shares.sum(axis=1, keepdims=True))


def _lost(records: Records) -> Indices:
    """The slots that have no finite estimate."""
    return np.flatnonzero(~np.isfinite(records.estimates))


def _gradients(records: Records, name: str, known: Mapping[str, Doubles], rows: int) -> Doubles:
    """Of each row's parameter in the lost slots."""
    lost, slots, part = _lost(records), records.layout.slots, varying_parts(records.model).get(name)
    own = np.array([slots[each] for each in (part.coefficients(name) if part else [name])])
    design = part.design(name, known) if part else BlockMatrix.dense([np.ones(rows)])
    gradients, places = np.zeros((rows, len(lost))), np.flatnonzero(np.isin(own, lost)).tolist()
    for place, values in zip(places, design.columns(places), strict=True):
        gradients[:, lost.searchsorted(own[place])] = values
    return gradients


def _sides(fitted: Doubles, new: Doubles) -> Doubles:
    """Where each linear function of the lost slots goes, given the `fitted` ones, which the likelihood rises with."""
    fitted = np.unique(fitted, axis=0)
    distinct, places = np.unique(new.reshape(-1, new.shape[-1]), axis=0, return_inverse=True)
    # Along orthogonal columns, a covariate's unit and origin do not matter.
    units = abs(fitted).max(axis=0)
    units[units == 0] = 1
    _, lengths, axes = np.linalg.svd(np.linalg.qr(np.vstack([fitted / units, 0 * np.diag(units)]), mode="r"))
    is_seen = lengths > _ROUNDING * lengths[0]
    basis = axes.T / units[:, None] / np.where(is_seen, lengths, 1)
    fitted = fitted @ basis * is_seen
    return sides_of_rows(fitted, _way_off(fitted), distinct @ basis)[places.reshape(new.shape[:-1])]


def _way_off(fitted: Doubles) -> Doubles:
    """A direction that lowers none of these functions, and raises all that any such direction does."""
    from scipy.optimize import linprog

    lengths = np.linalg.norm(fitted, axis=1)
    rows = fitted[lengths > 0] / lengths[lengths > 0, None]
    way, is_still = np.zeros(fitted.shape[1]), np.ones(len(rows), dtype=bool)
    while is_still.any():
        step = np.asarray(linprog(-rows[is_still].sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1)).x)
        if not (is_raised := is_still & (rows @ step > _RAISED)).any():
            break
        way, is_still = way + step, is_still & ~is_raised
    return way
