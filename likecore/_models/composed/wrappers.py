"""Families that modify another, and keep its parameter names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.compose import shifted, truncated, zero_atom, zero_inflated
from likecore._base import display
from likecore._base.checks import require_all
from likecore._base.types import Doubles, Seed, Shape, Value
from likecore._data.inputs import Ragged
from likecore._models.distribution import arguments_of, require_drawable
from likecore._models.domains import EXTENDED_REAL, NONNEGATIVE, POSITIVE, REAL, UNIT
from likecore._models.kinds import Composed, with_methods
from likecore._models.layout import Arrangement, Layout
from likecore._models.model import Model, layout_of, require_model, values_of
from likecore._models.specification import Composition, Constant, Parameter, Role, SpecialCase, Specification, Support
from likecore._models.univariate import Univariate, draw_by_inversion


class _Wrapper(Composed):
    _inner: tuple[Composed]
    _own: tuple[str, ...]  # the names of the values that it adds
    _keywords: tuple[str, ...]  # the constructor's names for those

    def __new__(cls, model: Model, *args: object, **options: object) -> Self:
        if not isinstance(require_model(model), Univariate):
            raise ValueError(f"{cls.__name__} wraps a model of one variable, not {model!r}")
        kind = next(each for each in cls.__mro__ if _Wrapper in each.__bases__)
        self: Self = object.__new__(with_methods(kind, model.specification.support))
        return self

    def __init__(self, model: Model, *values: object) -> None:
        own = dict(zip(self._names_beside(model.specification), values, strict=True))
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
        own = [values.pop(name, value) for name, value in self._own_values().items()]
        return type(self)(self.model.fix(**values), *own)

    @staticmethod
    def _specify(inner: Specification) -> Specification:
        raise NotImplementedError

    @classmethod
    def _names_beside(cls, inner: Specification) -> tuple[str, ...]:
        return cls._keywords

    def _with_inner(self, inner: Sequence[Model]) -> Self:
        return type(self)(inner[0], *self._own_values().values())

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
        return draw_by_inversion(self, rng, shape)

    def _key(self) -> tuple[object, ...]:
        return self.model, *super()._key()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).__bases__[0], (self.model, *self._own_values().values())

    def __repr__(self) -> str:
        own = zip(self._keywords, self._own_values().values(), strict=True)
        shown = (
            f", {name}={display.brief(value)}"
            for name, value in own
            if not (value is None or (type(value) is float and math.isinf(value)))
        )
        return f"{self.specification.name}({self.model!r}{''.join(shown)})"


def _arrange_after(inner: Specification, name: str) -> Arrangement:
    part = inner.layout()
    return Arrangement({**part.slots, name: len(part.given)}, part.groups)


class ZeroInflated(_Wrapper):
    """Values that are 0 with probability `zero`, and otherwise come from `model`.

    Parameters
    ----------
    model : Model
        Of one variable. For counts, ``Truncated(model, low=1)`` makes a hurdle model. A continuous model gets an atom
        beside its density, and ``logpdf(0)`` is ``log(zero)``.
    zero : array_like, optional
        The probability of an extra zero.

    Examples
    --------
    >>> lc.ZeroInflated(lc.Binomial(trials=2, p=0.5), zero=0.2).pmf([0, 1, 2])
    array([0.4, 0.4, 0.2])
    >>> lc.fit(lc.ZeroInflated(lc.Exponential()), [0, 1, 2, 6]).params
    {'scale': 3.0, 'zero': 0.25}
    """

    zero: Value
    _keywords = ("zero",)

    def __init__(self, model: Model, zero: ArrayLike | None = None) -> None:
        super().__init__(model, zero)
        self.specification.layout()  # the core refuses a density that has an atom already

    @staticmethod
    @lru_cache(maxsize=64)
    def _specify(inner: Specification) -> Specification:
        support, edges = inner.support._replace(lower=(), atoms=(0,)), (0,) * inner.support.discrete
        if not support.discrete:
            support = (
                support._replace(domain=REAL, upper=())
                if support.domain == REAL
                else support._replace(domain=NONNEGATIVE)
            )
        return replace(
            inner.enclosed(Composition.WRAPPER),
            name="ZeroInflated",
            parameters=(*inner.parameters, Parameter("zero", UNIT, Role.INFLATION, regular_edges=edges)),
            support=support,
            kernel=zero_inflated.ZeroInflated if support.discrete else zero_atom.ZeroAtom,
            arrange=partial(_arrange_after, inner, "zero"),
            special_cases=(SpecialCase(inner, {"zero": 0}),),
        )


class Shifted(_Wrapper):
    """Values that follow `model` once `shift` is taken away, as in the three-parameter Weibull, gamma and log-normal.

    The likelihood is usually unbounded where the shift meets the least value. A fit gives the regular maximum if there
    is one, and is otherwise ``no_mle``.

    Parameters
    ----------
    model : Model
        Continuous, from 0 upwards, and with a scale.
    shift : array_like, optional
        Where the support starts.

    Examples
    --------
    >>> float(lc.Shifted(lc.Gamma(shape=2, scale=3), shift=-1).mean())
    5.0
    """

    shift: Value
    _keywords = ("shift",)

    def __init__(self, model: Model, shift: ArrayLike | None = None) -> None:
        super().__init__(model, shift)
        self.specification.layout()  # the core refuses a formula that may have an atom

    @staticmethod
    @lru_cache(maxsize=64)
    def _specify(inner: Specification) -> Specification:
        if inner.support not in (Support(POSITIVE), Support(NONNEGATIVE)) or inner.composition is Composition.MIXTURE:
            raise ValueError(
                f"Shifted needs one density that runs from 0 upwards, which {inner.name} is not. "
                "Shift a model before you truncate, inflate or mix it"
            )
        change = inner.change_of_unit()
        if change is None or any(map(np.ndim, inner.layout().slots.values())):
            raise ValueError(
                f"Shifted needs a parameter of {inner.name} that is a scale, a rate or a location of log(x). "
                "Declare one in roles=, or write the shift into the formula"
            )
        return replace(
            inner.enclosed(Composition.WRAPPER),
            name="Shifted",
            parameters=(*inner.parameters, Parameter("shift", REAL, Role.LOWER_END)),
            support=Support(REAL, lower=("shift",)),
            jumps_at_ends=inner.jumps_at_ends,
            kernel=partial(shifted.Shifted, *change),
            row_cost=512 * inner.row_cost,  # the scan fits it at each of its gaps
            arrange=partial(_arrange_after, inner, "shift"),
            log_constants=lambda x, known: np.zeros(len(x)),
            special_cases=(SpecialCase(inner, {"shift": 0}),),
        )


class Truncated(_Wrapper):
    """`model`, given that the value lies from `low` to `high`.

    Parameters
    ----------
    model : Model
        Of one variable.
    low, high : number, array_like or str, optional
        Known and inclusive: one number, one per observation, or a column name. If `model` has a parameter of either
        name, as a uniform does, then the attributes for these two are ``cut_low`` and ``cut_high``.

    Examples
    --------
    >>> lc.Truncated(lc.Binomial(trials=2, p=0.5), low=1).pmf([0, 1, 2]).round(4)
    array([0.    , 0.6667, 0.3333])
    """

    low: Value
    high: Value
    _keywords = ("low", "high")

    def __init__(self, model: Model, low: ArrayLike | None = None, high: ArrayLike | None = None) -> None:
        super().__init__(model, -math.inf if low is None else low, math.inf if high is None else high)
        if not any(isinstance(end, str | Ragged) for end in self._own_values().values()):
            self._require_visible_range()

    @classmethod
    def _names_beside(cls, inner: Specification) -> tuple[str, ...]:
        return ("cut_low", "cut_high") if inner.domains.keys() & set(cls._keywords) else cls._keywords

    @staticmethod
    @lru_cache(maxsize=64)
    def _specify(inner: Specification) -> Specification:
        low, high = Truncated._names_beside(inner)
        bounds = Constant(low, EXTENDED_REAL, Role.LOWER_BOUND), Constant(high, EXTENDED_REAL, Role.UPPER_BOUND)
        return replace(
            inner.enclosed(Composition.WRAPPER),
            name="Truncated",
            constants=inner.constants + bounds,
            support=inner.support._replace(lower=(*inner.support.lower, low), upper=(*inner.support.upper, high)),
            kernel=truncated.Truncated,
        )

    def _require_visible_range(self) -> None:
        model, discrete = self.model, self.specification.support.discrete
        low, high = self._own_values().values()
        complete = all(isinstance(value, int | float | np.ndarray) for value in values_of(model).values())
        try:
            lows, highs = np.broadcast_arrays(low, high)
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
            raise ValueError(f"{model!r} has no probability from {display.brief(low)} to {display.brief(high)}")
