"""A user's function of the distribution, as one of the core's flat vectors."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from likecore._base.frozen import FrozenDict
from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Indices, Shape, UserFunction
from likecore._data.inputs import as_doubles
from likecore._models.model import Model


class _Checked(NamedTuple):
    points: Doubles
    values: Doubles  # from a call for each


class PointFunction:
    """Takes a point in each row. Its values have their entries, of this `shape`, first and the points last.

    They are NaN where the function has none. It is called once, with arrays of parameters, where it broadcasts, which
    ``d.p[0]`` does not; and otherwise for each point.

    If it is `numbered`, each point ends in the number of its sample, on whose known constants it depends. The
    function is also given that sample's value of anything in `each`, by name.
    """

    def __init__(
        self,
        function: UserFunction,
        model_at: Callable[[Doubles], Model],
        shape: Shape = (),
        stop: Stop | None = None,
        *,
        numbered: bool = False,
        each: Mapping[str, Doubles] = FrozenDict(),
    ) -> None:
        self.shape, self._function, self._model_at, self._stop = shape, function, model_at, stop
        self.numbered, self._each = numbered, each
        self._checked: _Checked | None = None
        self._spare_axes = 0, 1  # in the order to try. One is for a function that reduces rows, as a contrast does

    def __call__(self, points: Doubles) -> Doubles:
        with np.errstate(all="ignore"):
            for spare_axes in self._spare_axes if len(points) > 1 else ():
                with suppress(Exception):  # a real fault comes up again below
                    if (values := self._at_once(points, spare_axes)) is not None:
                        self._spare_axes = spare_axes, 1 - spare_axes
                        return values
            values = np.empty((*self.shape, len(points)))
            for row, point in enumerate(points):
                if self._stop is not None:
                    self._stop.check()
                values[..., row] = self._at_one(point)
        return values

    def as_taken(self, points: Doubles, samples: Indices) -> Doubles:
        """The points of these samples, with their numbers if it needs them."""
        return np.column_stack([points, samples]) if self.numbered else points

    def for_samples(self, samples: Indices) -> "PointFunction":
        """For those samples as a batch of their own."""

        def model_at(points: Doubles) -> Model:
            numbers = samples[points[..., -1:].astype(np.intp)]
            return self._model_at(np.concatenate([points[..., :-1], numbers], axis=-1))

        if not self.numbered:
            return self
        each = {name: values[samples] for name, values in self._each.items()}
        return PointFunction(self._function, model_at, self.shape, self._stop, numbered=True, each=each)

    def result_at(self, points: Doubles) -> object:
        """Of one call of the user's function."""
        own = {name: values[points[..., -1].astype(np.intp)] for name, values in self._each.items()}
        return self._function(self._model_at(points), **own)

    def _at_once(self, points: Doubles, spare_axes: int) -> Doubles | None:
        """None unless that gives what single calls do. A sum or maximum over the points would give the right shape.

        The two extremes are evaluated singly. They then go with later calls as a check, until the range has doubled.
        """
        count, checked = len(points), self._checked
        if checked is not None:
            points = np.concatenate([points, checked.points])
        columns = points.reshape(len(points), *[1] * (len(self.shape) + spare_axes), -1)
        values = as_values(self.result_at(columns))
        if values.shape[:1] != (len(points),):
            return None
        values = values.reshape(len(points), *self.shape)
        if checked is not None and not _agree(values[count:], checked.values):
            return None
        totals = values.reshape(len(points), -1).sum(axis=1)
        rows = _extremes(totals)
        if checked is None or not totals[rows[1]] - totals[rows[0]] <= 2 * (totals[-1] - totals[-2]):
            checked = _Checked(points[rows], np.array([self._at_one(point) for point in points[rows]]))
            if not _agree(values[rows], checked.values):
                return None
            self._checked = checked if np.isfinite(checked.values).all() else None
        return np.moveaxis(values[:count], 0, -1) if self.shape else values[:count]

    def _at_one(self, point: Doubles) -> Doubles:
        try:
            result = self.result_at(point)
        except (ArithmeticError, ValueError):
            return np.full(self.shape, np.nan)
        if (value := as_values(result)).shape != self.shape:
            raise ValueError(f"the function's result has shape {self.shape} at the fit, but {value.shape} near it")
        return value


def _extremes(totals: Doubles) -> list[np.intp]:
    """The first of the least and the last of the greatest, so that ties give two. NaN counts as the greatest."""
    return [np.fmin(totals, np.inf).argmin(), len(totals) - 1 - totals[::-1].argmax()]


def _agree(together: Doubles, singly: Doubles) -> bool:
    if together.tolist() == singly.tolist():
        return True
    return bool((np.isclose(together, singly, 1e-9, 0) | np.isnan(singly)).all())  # a float raises at 1 / 0


def as_values(result: object) -> Doubles:
    if isinstance(result, float) or (type(result) is np.ndarray and result.dtype == np.float64):
        return np.asarray(result)
    if result is None or callable(result):
        advice = "it returned None" if result is None else "call the method, as in lambda d: d.mean()"
        raise TypeError(f"the function must return numbers: {advice}")
    return as_doubles(result, "the function's result")
