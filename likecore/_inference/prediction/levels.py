"""The probability of each level in the rows to predict, from a fit whose coefficients may have run off.

Each function takes the fit's model at its last point, with the columns of those rows.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np

from likecore._base.types import Doubles, Indices, Mask
from likecore._data.blocks import BlockMatrix
from likecore._engine.records import Records
from likecore._inference.prediction.separation import Predictors, sides_of_functions, sides_on_plateau
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.categorical import by_position, cuts_of, levels_of, probabilities_of
from likecore._models.covariates.regression import columns_of, family_of, predictor_of, rows_of, varying_parts
from likecore._models.kinds import Composed
from likecore._models.model import Model, values_of

_FAR = 1000.0  # on the scale of any cumulative link, no probability is left beyond it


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
    likelihood, lost = SampleLikelihood.of(records), _lost(records)
    cuts = np.eye(len(records.point))[np.ix_(np.asarray(records.layout.slots["cuts"]), lost)]

    def from_mu(known: Mapping[str, Doubles]) -> Predictors:
        """By row and cut."""
        mu = np.atleast_1d(_predictor(model, "mu", known))
        gradients = cuts - _gradients(records, "mu", known, len(mu))[:, None]
        return Predictors(gradients, values_of(model)["cuts"] - mu[:, None])

    x, old, new = likelihood.rows.x[:, None], from_mu(likelihood.known), from_mu(columns_of(model))
    signs = (np.arange(len(cuts)) == x).astype(int) - (np.arange(len(cuts)) == x - 1)  # of the ends of each row's level
    is_end = signs != 0
    gradients, values = (np.broadcast_to(each, signs.shape + each.shape[2:])[is_end] for each in old)
    sides = sides_of_functions(np.vstack([signs[is_end, None] * gradients, np.diff(cuts, axis=0)]), new.gradients)
    below = _latent_cdf(model, values)
    sides = sides_on_plateau(Predictors(gradients, values), new, np.minimum(below, 1 - below), sides)
    sides[_from_first(sides > 0)] = 1  # the cuts are in order
    sides[_up_to_last(sides < 0)] = -1
    sides[_from_first(sides == 0) & _up_to_last(sides == 0)] = 0
    return np.where(sides == 0, np.clip(new.values, -_FAR, _FAR), sides * _FAR)


def _from_first(marked: Mask) -> Mask:
    return np.logical_or.accumulate(marked, axis=1)


def _up_to_last(marked: Mask) -> Mask:
    return _from_first(marked[:, ::-1])[:, ::-1]


def _cumulative(records: Records, model: Model) -> Doubles:
    """Of each level but the last."""
    cuts = _limiting_cuts(records, model)
    return np.where(np.isnan(cuts), np.nan, _latent_cdf(model, np.nan_to_num(cuts)))


def _latent_cdf(model: Model, values: Doubles) -> Doubles:
    at_zero = family_of(model).fix(cuts=np.zeros(len(levels_of(model) or ()) - 1), mu=-values)
    return np.asarray(cast("Composed", by_position(at_zero)).cdf(0))


def _shares(records: Records, model: Model) -> Doubles:
    """A level has none where its odds against another go to 0. The rest share by their finite odds."""
    likelihood, names = SampleLikelihood.of(records), list(family_of(model).parameters)

    def contrasts(known: Mapping[str, Doubles]) -> Predictors:
        """The log-odds, by row, level and other level."""
        odds = np.column_stack(np.broadcast_arrays(0, *(_predictor(model, name, known) for name in names)))
        each = [_gradients(records, name, known, len(odds)) for name in names]
        stacked = np.stack([0 * each[0], *each], axis=1)
        return Predictors(stacked[:, :, None] - stacked[:, None], odds[:, :, None] - odds[:, None])

    x, new = likelihood.rows.x, contrasts(columns_of(model))
    fitted = Predictors(
        *(np.broadcast_to(each, x.shape + each.shape[2:])[x > 0] for each in contrasts(likelihood.known))
    )
    sides = sides_of_functions(fitted.gradients.reshape(-1, fitted.gradients.shape[-1]), new.gradients)
    sides = sides_on_plateau(fitted, new, np.exp(-abs(fitted.values)), sides)
    is_left = np.asarray(~(sides < 0).any(axis=2))
    odds = np.where(is_left, new.values[:, :, 0], -np.inf)
    shares = np.exp(odds - odds.max(axis=1, keepdims=True))
    is_open = np.asarray((np.isnan(sides) & is_left[:, :, None] & is_left[:, None]).any(axis=(1, 2)))
    return np.where(is_left & is_open[:, None], np.nan, shares / shares.sum(axis=1, keepdims=True))


def _predictor(model: Model, name: str, known: Mapping[str, Doubles]) -> Doubles:
    """Without covariates, the parameter itself."""
    return predictor_of(model, name, known) if name in varying_parts(model) else np.asarray(values_of(model)[name])


def _lost(records: Records) -> Indices:
    """The slots that have no finite estimate."""
    return np.flatnonzero(~np.isfinite(records.estimates))


def _gradients(records: Records, name: str, known: Mapping[str, Doubles], rows: int) -> Doubles:
    """Of each row's parameter in the lost slots."""
    lost, part = _lost(records), varying_parts(records.model).get(name)
    own = records.layout.slots_of(part.coefficients(name) if part else [name])
    design = part.design(name, known) if part else BlockMatrix.dense([np.ones(rows)])
    gradients, places = np.zeros((rows, len(lost))), np.flatnonzero(np.isin(own, lost)).tolist()
    for place, values in zip(places, design.columns(places), strict=True):
        gradients[:, lost.searchsorted(own[place])] = values
    return gradients
