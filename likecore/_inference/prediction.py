"""Predictions of one fit, whose coefficients may have run off or have no data.

Each function takes the fit's model at its last point, with the columns of the rows to predict.
"""

from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Mask, Value
from likecore._engine.messages import is_of_categories
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.categorical import levels_of
from likecore._models.covariates.parts import offset_label
from likecore._models.covariates.regression import (
    columns_of,
    family_of,
    link_of,
    predictor_of,
    rows_of,
    varying_parts,
    with_columns,
)
from likecore._models.covariates.walls import walled_parameters
from likecore._models.kinds import Composed
from likecore._models.model import Model

_STILL = 1e-7  # of the longest travel. A row that has moved less has a finite predictor
_ROUNDING = 1e-10  # of a row's length. A smaller part of it is none
_SAME_HEIGHT = 1e-4  # of the log-likelihood, as near as a limit is known
_SAME_MEAN = 1e-6
_FAR = 200.0  # on the scale of a link. With two strides, squares are still in the range of doubles
_STRIDE = 40.0  # a factor of 1e17


def predict_mean(records: Records, model: Model) -> Value:
    """NaN where it depends on what the data leave open."""
    if _is_ordinary(records):
        return rows_of(model).mean()
    limit = _Limit(records, model)
    one, other = limit.mean(1), limit.mean(-1)
    return np.where(np.isclose(one, other, _SAME_MEAN, 0), one, np.nan)[()]


def predict_distribution(records: Records, model: Model) -> Composed:
    """A parameter that has run off is as near its edge as makes no difference."""
    if _is_ordinary(records):
        return rows_of(model)
    limit = _Limit(records, model)
    for name, sides in limit.sides.items():
        if np.isnan(sides).any():
            row = int(np.argmax(np.isnan(sides)))
            raise ValueError(f"the fit does not determine {name} in row {row}; kind='mean' gives NaN for such rows")
    return limit.rows(2, 1)


def _is_ordinary(records: Records) -> bool:
    return bool(records.has_estimates) and not any(
        _lost_coefficients(records, name) for name in varying_parts(records.model)
    )


def _lost_coefficients(records: Records, name: str) -> list[str]:
    """Those of one parameter that have no finite estimate."""
    coefficients = varying_parts(records.model)[name].coefficients(name)
    return [each for each in coefficients if not np.isfinite(records.estimates[records.layout.slots[each]])]


class _Limit:
    """Where the rows' parameters go. A limit that is reached along a curve is left at the fit's last point."""

    def __init__(self, records: Records, model: Model) -> None:
        self._records, self._model = records, model
        likelihood = SampleLikelihood.of(records)
        self._is_straight = abs(likelihood.loglik(self._onwards()) - records.loglik) < _SAME_HEIGHT
        self.sides: dict[str, Doubles] = {}  # by row: 0 for a finite predictor, 1 or -1 for an infinite one, or NaN
        self._strides: dict[str, float] = {}
        for name, part in varying_parts(model).items():
            if lost := _lost_coefficients(records, name):
                is_lost = [each in lost for each in part.coefficients(name)]
                fitted, _ = part.design(name, likelihood.known).only(is_lost).distinct_rows()
                new, places = part.design(name, columns_of(model)).only(is_lost).distinct_rows()
                slots = np.array([records.layout.slots[each] for each in lost])
                direction = records.direction[slots] * self._is_straight
                self.sides[name] = sides_of_rows(fitted, direction, new)[places]
                if is_of_categories(records) and not (levels_of(model) or walled_parameters(model)):
                    self.sides[name] = _binary_sides(model, name, likelihood.known, is_lost, self.sides[name])
                self._strides[name] = float(abs(fitted @ direction).max()) or 1.0
        # Where two parameters are lost in one row, either could have run off and left the other idle.
        if len(self.sides) > 1 and np.isnan(records.estimates).any():
            shared = sum(np.asarray(sides != 0, dtype=int) for sides in self.sides.values()) > 1
            self.sides = {name: np.where(shared & (sides != 0), np.nan, sides) for name, sides in self.sides.items()}

    def mean(self, guess: int) -> Doubles:
        """One that goes on changing on the way to the limit ends at 0 or infinity."""
        with np.errstate(all="ignore"):
            near, far = self.rows(1, guess).mean(), self.rows(2, guess).mean()
            ends = np.where(abs(far) < abs(near), 0, far * np.inf)
            return np.where(np.isclose(near, far, _SAME_MEAN, 0), far, ends)

    def rows(self, strides: int, guess: int) -> Composed:
        """One or two `strides` on from the last point. What is not determined goes to the side `guess`."""
        model, columns = self._with_scalars_moved(strides, guess), dict(columns_of(self._model))
        for name, sides in self.sides.items():
            part, parameters = varying_parts(model)[name], model.parameters
            predictor = part.design(name, columns).times([parameters[each] for each in part.coefficients(name)])
            push = strides * np.nan_to_num(sides, nan=guess)
            link = link_of(model, name)
            if link.name != "identity":
                start = np.where(np.isnan(sides), 0, np.clip(predictor, -_FAR, _FAR))
                shift = np.where(push == 0, 0, start + push * _STRIDE - predictor)
            else:
                shift = push * self._strides[name]
            columns[offset_label(name)] = columns.get(offset_label(name), 0) + shift
        return rows_of(with_columns(model, columns))

    def _with_scalars_moved(self, strides: int, guess: int) -> Model:
        """Of the parameters that have no coefficients."""
        records, onwards, values = self._records, self._onwards(), {}
        for name in family_of(records.model).free:
            slot = records.layout.slots.get(name)
            if slot is None or np.ndim(slot):
                continue
            if np.isnan(records.estimates[slot]) and guess < 0:
                domain = records.model.specification.domains[name]
                values[name] = 0.99 * records.point[slot] + 0.01 * domain.from_link_scale(0.5)
            elif strides > 1 and self._is_straight:
                values[name] = onwards[slot]
        return self._model.fix(**values)

    def _onwards(self) -> Doubles:
        """The point after as much travel again. A parameter that has a lower edge moves by a factor."""
        point, direction, layout = self._records.point, self._records.direction, self._records.layout
        low, high = layout.edges(-1), layout.edges(1)
        with np.errstate(all="ignore"):
            scaled = low + (point - low) * np.exp(np.clip(direction / (point - low), -10, 10))
        moved = np.clip(np.where(np.isfinite(scaled), scaled, point + direction), low, high)
        return np.where(direction == 0, point, moved)


def _binary_sides(model: Model, name: str, known: dict[str, Doubles], is_lost: list[bool], sides: Doubles) -> Doubles:
    """`sides_on_plateau` for the rows of a binomial regression."""
    part, both = varying_parts(model)[name], (known, columns_of(model))
    (fitted, owners), (new, places) = (part.design(name, columns).only(is_lost).distinct_rows() for columns in both)
    old, own = (predictor_of(model, name, columns) for columns in both)
    chances = link_of(model, name).inverse(old)
    rows = Predictors(fitted[owners], old), Predictors(new[places], own)
    return sides_on_plateau(*rows, np.asarray(np.minimum(chances, 1 - chances)), sides)


class Predictors(NamedTuple):
    """Linear functions of the coefficients that have no finite estimate, such as the log-odds of rows."""

    gradients: Doubles  # on the last axis
    values: Doubles  # at the fit's last point


def sides_on_plateau(fitted: Predictors, new: Predictors, tails: Doubles, sides: Doubles) -> Doubles:
    """Corrects the `sides` that are 0, of predictors that rest only on fitted ones whose `tails` are all but empty.

    The last point is arbitrary for those, so they are NaN, unless they lie beyond such a fitted one.
    """
    from scipy.linalg import null_space

    gradients, values = fitted.gradients.reshape(-1, fitted.gradients.shape[-1]), np.ravel(fitted.values)
    is_certain, units = np.ravel(tails) < _SAME_MEAN, abs(gradients).max(axis=0)
    units[units == 0] = 1
    staying = np.linalg.qr(np.vstack([gradients[~is_certain] / units, 0 * units]), mode="r")
    free = null_space(np.asarray(staying), _ROUNDING) / units[:, None]
    parts = new.gradients @ free
    is_loose = (sides == 0) & (abs(parts).max(axis=-1, initial=0) > _STILL)
    if not is_loose.any():
        return sides
    own = np.broadcast_to(new.values, is_loose.shape)[is_loose]
    outwards = np.sign(own)[:, None] * np.broadcast_to(parts, (*is_loose.shape, parts.shape[-1]))[is_loose]
    certain, left = values[is_certain], np.arange(len(own))
    edges, found = np.sign(certain)[:, None] * gradients[is_certain] @ free, np.sign(own)
    for row in np.argsort(abs(certain)):
        is_beyond = abs(own[left]) >= (1 - _STILL) * abs(certain[row])
        if not is_beyond.any():
            break
        left = left[~(is_beyond & (abs(outwards[left] - edges[row]).max(axis=-1) <= _STILL))]
    found[left] = np.nan
    corrected = np.array(np.broadcast_to(sides, is_loose.shape))
    corrected[is_loose] = found
    return corrected


def sides_of_rows(fitted: Doubles, direction: Doubles, new: Doubles) -> Doubles:
    """Where each new row's predictor goes in every direction that leads to the same limit (Geyer 2009).

    Those directions leave some fitted rows where they are, and take each of the others to its own side.
    """
    from scipy.linalg import null_space

    travel, units = fitted @ direction, abs(fitted).max(axis=0)
    moves = abs(travel) > _STILL * abs(travel).max()
    units[units == 0] = 1
    staying = np.linalg.qr(np.vstack([fitted[~moves] / units, 0 * units]), mode="r")
    free = null_space(np.asarray(staying), _ROUNDING)
    edges = (np.sign(travel[moves, None]) * fitted[moves] / units) @ free

    parts, margins = new / units @ free, _ROUNDING * np.linalg.norm(new / units, axis=1)
    signs = np.sign(parts @ (free.T @ (direction * units)))  # if all the directions agree, it is with this one
    is_sure = _are_in_cone(edges, signs[:, None] * parts, margins) & (signs != 0)
    return np.select([np.linalg.norm(parts, axis=1) <= margins, is_sure], [0, signs], np.nan)


def _are_in_cone(edges: Doubles, vectors: Doubles, margins: Doubles) -> Mask:
    """Which are sums of the edges with no negative weight. Each proof, either way, is tried on all that are left."""
    from scipy.optimize import nnls

    is_inside, left = np.zeros(len(vectors), dtype=bool), np.arange(len(vectors) if edges.size else 0)
    lengths, outer = np.linalg.norm(edges, axis=1), [0]  # the edges that have been needed, which are few
    while left.size:
        vector, margin = vectors[left[0]], margins[left[0]]
        weights, gap = nnls(edges[outer].T, vector)
        if gap <= margin:
            is_settled = np.zeros(len(left), dtype=bool)
            if len(used := edges[outer][weights > 0]):
                shares = np.maximum(vectors[left] @ np.linalg.pinv(used), 0)
                is_settled = np.linalg.norm(shares @ used - vectors[left], axis=1) <= margins[left]
            is_settled[0] = True
            is_inside[left[is_settled]] = True
        else:
            normal = (vector - weights @ edges[outer]) / gap
            beyond = edges @ normal / lengths
            if beyond.max() > _ROUNDING and (farthest := int(beyond.argmax())) not in outer:
                outer.append(farthest)
                continue
            is_settled = vectors[left] @ normal > margins[left] / _ROUNDING * _STILL
            is_settled[0] = True
        left = left[~is_settled]
    return is_inside
