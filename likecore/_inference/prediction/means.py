"""Predictions of one fit, whose coefficients may have run off or have no data.

Each function takes the fit's model at its last point, with the columns of the rows to predict.
"""

import numpy as np

from likecore._base.types import Doubles, Value
from likecore._engine.messages import is_of_categories
from likecore._engine.records import Records
from likecore._inference.prediction.separation import Predictors, sides_of_rows, sides_on_plateau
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
    if not records.has_estimates:
        return False
    return not any(_lost_coefficients(records, name) for name in varying_parts(records.model))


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
                direction = records.direction[records.layout.slots_of(lost)] * self._is_straight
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
