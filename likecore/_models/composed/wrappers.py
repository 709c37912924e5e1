"""Families that modify another, and keep its parameter names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.compose import truncated, zero_inflated
from likecore._base import display
from likecore._base.checks import require_all
from likecore._base.types import Doubles, Seed, Shape, Value
from likecore._data.inputs import Ragged
from likecore._models.distribution import arguments_of, require_drawable
from likecore._models.domains import EXTENDED_REAL, UNIT
from likecore._models.kinds import Composed, with_methods
from likecore._models.layout import Arrangement, Layout
from likecore._models.model import Model, layout_of, require_model, values_of
from likecore._models.specification import Composition, Constant, Parameter, Role, SpecialCase, Specification
from likecore._models.univariate import Univariate


class _Wrapper(Composed):
    _inner: tuple[Composed]
    _own: tuple[str, ...]  # the names of the values that it adds

    def __new__(cls, model: Model, *args: object, **options: object) -> Self:
        if not isinstance(require_model(model), Univariate):
            raise ValueError(f"{cls.__name__} wraps a model of one variable, not {model!r}")
        kind = next(each for each in cls.__mro__ if _Wrapper in each.__bases__)
        self: Self = object.__new__(with_methods(kind, model.specification.support))
        return self

    def __init__(self, model: Model, **own: object) -> None:
        if clashes := own.keys() & values_of(model).keys():
            cure = "use fix to change that, or in a family of your own give it another name"
            raise ValueError(f"{model!r} already has {' and '.join(sorted(clashes))}; {cure}")
        specification = self._specify(model.specification)
        specification.require_tails(specification.name)
        self.__dict__.update(specification=specification, _inner=(model,), _own=tuple(own))
        super().__init__(**own)
        self._keep({**values_of(model), **self._values})

    @property
    def model(self) -> Composed:
        """The model that is wrapped."""
        return self._inner[0]

    def fix(self, **values: object) -> Self:
        self._require_names(values)
        own = {name: values.pop(name, value) for name, value in self._own_values().items()}
        return type(self)(self.model.fix(**values), **own)

    @staticmethod
    def _specify(inner: Specification) -> Specification:
        raise NotImplementedError

    def _with_inner(self, inner: Sequence[Model]) -> Self:
        return type(self)(inner[0], **self._own_values())

    def _own_values(self) -> dict[str, Value]:
        return {name: self._values[name] for name in self._own}

    def _given(self, layout: Layout) -> list[float]:
        """The inner model gives its own, since a mixture may fix only some entries of a parameter."""
        own = self._placed(layout, layout.slots.keys() & self._own)
        inner = layout_of(self.model).given
        return [*inner, *own[len(inner) :]]

    def _require_drawable(self) -> None:
        if self.specification.draws_natively:
            require_drawable(self.model)
        super()._require_drawable()

    def _draw_in_python(self, rng: Seed, shape: Shape) -> Doubles:
        return np.asarray(self.ppf(np.maximum(np.random.default_rng(rng).random(shape), 5e-17)))

    def _key(self) -> tuple[object, ...]:
        return self.model, *super()._key()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).__bases__[0], (self.model, *self._own_values().values())

    def __repr__(self) -> str:
        own = self._own_values().items()
        shown = (
            f", {name}={display.brief(value)}"
            for name, value in own
            if not (value is None or (type(value) is float and math.isinf(value)))
        )
        return f"{self.specification.name}({self.model!r}{''.join(shown)})"


class ZeroInflated(_Wrapper):
    """Counts that are 0 with probability `zero`, and otherwise come from `model`.

    Parameters
    ----------
    model : Model
        Of counts. ``Truncated(model, low=1)`` makes a hurdle model.
    zero : array_like, optional
        The probability of an extra zero.

    Examples
    --------
    >>> lc.ZeroInflated(lc.Binomial(trials=2, p=0.5), zero=0.2).pmf([0, 1, 2])
    array([0.4, 0.4, 0.2])
    """

    zero: Value

    def __init__(self, model: Model, zero: ArrayLike | None = None) -> None:
        if not model.specification.support.discrete:
            raise ValueError(f"ZeroInflated wraps a model of counts, not {model!r}")
        super().__init__(model, zero=zero)

    @staticmethod
    @lru_cache(maxsize=64)
    def _specify(inner: Specification) -> Specification:
        def arrange() -> Arrangement:
            part = inner.layout()
            return Arrangement({**part.slots, "zero": len(part.given)}, part.groups)

        return replace(
            inner.enclosed(Composition.WRAPPER),
            name="ZeroInflated",
            parameters=(*inner.parameters, Parameter("zero", UNIT, Role.INFLATION, regular_edges=(0,))),
            support=inner.support._replace(lower=(), atoms=(0,)),
            kernel=zero_inflated.ZeroInflated,
            arrange=arrange,
            special_cases=(SpecialCase(inner, {"zero": 0}),),
        )


class Truncated(_Wrapper):
    """`model`, given that the value lies from `low` to `high`.

    Parameters
    ----------
    model : Model
        Of one variable.
    low, high : number, array_like or str, optional
        Known and inclusive: one number, one per observation, or a column name.

    Examples
    --------
    >>> lc.Truncated(lc.Binomial(trials=2, p=0.5), low=1).pmf([0, 1, 2]).round(4)
    array([0.    , 0.6667, 0.3333])
    """

    low: Value
    high: Value

    def __init__(self, model: Model, low: ArrayLike | None = None, high: ArrayLike | None = None) -> None:
        super().__init__(model, low=-math.inf if low is None else low, high=math.inf if high is None else high)
        if not any(isinstance(end, str | Ragged) for end in (self.low, self.high)):
            self._require_visible_range()

    @staticmethod
    @lru_cache(maxsize=64)
    def _specify(inner: Specification) -> Specification:
        bounds = Constant("low", EXTENDED_REAL, Role.LOWER_BOUND), Constant("high", EXTENDED_REAL, Role.UPPER_BOUND)
        return replace(
            inner.enclosed(Composition.WRAPPER),
            name="Truncated",
            constants=inner.constants + bounds,
            support=inner.support._replace(lower=(*inner.support.lower, "low"), upper=(*inner.support.upper, "high")),
            kernel=truncated.Truncated,
        )

    def _require_visible_range(self) -> None:
        model, discrete = self.model, self.specification.support.discrete
        complete = all(isinstance(value, int | float | np.ndarray) for value in values_of(model).values())
        try:
            lows, highs = np.broadcast_arrays(self.low, self.high)
            np.broadcast_shapes(lows.shape, arguments_of(model).shape() if complete else ())
        except ValueError:
            shapes = (f"{name} has shape {np.shape(value)}" for name, value in self._values.items() if np.ndim(value))
            raise ValueError(f"the lengths differ: {', '.join(shapes)}") from None
        above = np.ceil(lows) - 1 if discrete else lows  # the open lower end
        empty = above >= (np.floor(highs) if discrete else highs)
        require_all(~empty, lows, "low", "below high, with a count between them" if discrete else "below high")
        estimates_atom = any(model.specification.parameter(name).role is Role.INFLATION for name in model.free)
        if estimates_atom and (lows > max(model.specification.support.atoms)).all():
            raise ValueError(
                "truncation hides every zero, so zero cannot be estimated; "
                "a hurdle model is ZeroInflated(Truncated(model, low=1))"
            )
        if complete and np.any((model.logsf(above) == -math.inf) | (model.logcdf(highs) == -math.inf)):
            low, high = display.brief(self.low), display.brief(self.high)
            raise ValueError(f"{model!r} has no probability from {low} to {high}")
