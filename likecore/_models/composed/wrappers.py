"""Families that modify another, and keep its parameter names."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.compose import truncated, zero_inflated
from _likecore.family import Family
from likecore._base import display
from likecore._base.frozen import FrozenDict
from likecore._data.inputs import Doubles, Ragged, Shape, require_all
from likecore._models.distribution import Discrete, Distribution, Seed
from likecore._models.domains import UNIT, Domain
from likecore._models.kinds import with_methods
from likecore._models.layout import Slots
from likecore._models.model import Model, Structure, check_known, require_model
from likecore._models.univariate import Univariate


class _Wrapper(Distribution):
    model: Any
    _own_parameters: Mapping[str, Domain] = FrozenDict()
    _own_constants: tuple[str, ...] = ()
    _no_mle = (
        "the likelihood has no single maximum: it rises for ever towards a limit of the parameters, "
        "or these data cannot tell them apart"
    )

    def __new__(cls, model: Model, *args: Any, **options: Any) -> Self:
        if not isinstance(require_model(model), Univariate):
            raise ValueError(f"{cls.__name__} wraps a model of one variable, not {model!r}")
        kind = next(each for each in cls.__mro__ if _Wrapper in each.__bases__)
        return object.__new__(with_methods(kind, True, isinstance(model, Discrete)))

    def __init__(self, model: Any, **own: Any) -> None:
        if clashes := own.keys() & model._values.keys():
            raise ValueError(f"{model!r} already has {' and '.join(sorted(clashes))}; use fix to change that")
        model._require_tails(self._name)
        self.__dict__.update(
            _parameters={**model._parameters, **self._own_parameters},
            _constants=model._constants + self._own_constants,
            _row_cost=32 * model._row_cost,
        )
        super().__init__(**own)
        values = FrozenDict({**model._values, **self._values})
        self.__dict__.update(
            {name: values[name] for name in values if not hasattr(type(self), name)}, _values=values, model=model
        )

    def fix(self, **values: object) -> Self:
        self._require_names(values)
        own = {name: values.pop(name, value) for name, value in self._own_values().items()}
        return type(self)(self.model.fix(**values), **own)

    def _own_values(self) -> dict[str, Any]:
        return {name: self._values[name] for name in (*self._own_parameters, *self._own_constants)}

    def _check(self, name: str, value: Any) -> Any:
        if name in self._own_constants:
            return check_known(value, name, infinite=True)
        return (
            self._own_parameters[name].check(value, name)
            if name in self._own_parameters
            else self.model._check(name, value)
        )

    def _given(self, family: Family, slots: Mapping[str, Slots]) -> list[float]:
        own = super()._given(family, {name: slots[name] for name in self._own_parameters})
        inner = self.model._layout().given
        return [*inner, *own[len(inner) :]]

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return np.asarray(self.model._log_constants(x, known))

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return value == 0 if name in self._own_parameters else bool(self.model._has_regular_edge(name, value))

    def _draws_natively(self) -> bool:
        return bool(self.model._draws_natively())

    def _require_tails(self, purpose: str) -> None:
        self.model._require_tails(purpose)

    def _mean_parameter(self) -> str | None:
        return self.model._mean_parameter()  # type: ignore[no-any-return]

    def _require_drawable(self) -> None:
        if self._python_sampler is None:
            self.model._require_drawable()
        super()._require_drawable()

    @property
    def _python_sampler(self) -> Any:
        return None if self.model._draws_natively() else self._draw_by_inversion

    def _draw_by_inversion(self, rng: Seed, size: Shape) -> Any:
        return self.ppf(np.maximum(np.random.default_rng(rng).random(size), 5e-17))

    def _key(self) -> tuple[object, ...]:
        return self.model, *super()._key()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__bases__[0], (self.model, *self._own_values().values())

    def __repr__(self) -> str:
        own = self._own_values().items()
        shown = (
            f", {name}={display.brief(value)}"
            for name, value in own
            if not (value is None or (type(value) is float and math.isinf(value)))
        )
        return f"{self._name}({self.model!r}{''.join(shown)})"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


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

    _own_parameters = FrozenDict(zero=UNIT)

    def __init__(self, model: Model, zero: ArrayLike | None = None) -> None:
        if not isinstance(model, Discrete):
            raise ValueError(f"ZeroInflated wraps a model of counts, not {model!r}")
        super().__init__(model, zero=zero)

    def _structure(self, event_shape: Shape) -> Structure:
        inner, slots, groups = self.model._structure(event_shape)
        return zero_inflated.ZeroInflated(inner), {**slots, "zero": inner.n_parameters}, groups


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

    _own_constants = ("low", "high")

    def __init__(self, model: Model, low: ArrayLike | None = None, high: ArrayLike | None = None) -> None:
        super().__init__(model, low=-math.inf if low is None else low, high=math.inf if high is None else high)
        if not any(isinstance(end, str | Ragged) for end in (self.low, self.high)):
            self._require_visible_range()

    def _require_visible_range(self) -> None:
        model, discrete = self.model, isinstance(self.model, Discrete)
        complete = all(isinstance(value, int | float | np.ndarray) for value in model._values.values())
        try:
            lows, highs = np.broadcast_arrays(self.low, self.high)
            np.broadcast_shapes(lows.shape, model._arguments().shape() if complete else ())
        except ValueError:
            shapes = (f"{name} has shape {np.shape(value)}" for name, value in self._values.items() if np.ndim(value))
            raise ValueError(f"the lengths differ: {', '.join(shapes)}") from None
        above = np.ceil(lows) - 1 if discrete else lows  # the open lower end
        empty = above >= (np.floor(highs) if discrete else highs)
        require_all(~empty, lows, "low", "below high" + ", with a count between them" * discrete)
        if isinstance(model, ZeroInflated) and model.zero is None and (lows > 0).all():
            raise ValueError(
                "truncation hides every zero, so zero cannot be estimated; "
                "a hurdle model is ZeroInflated(Truncated(model, low=1))"
            )
        if complete and ((model.logsf(above) == -math.inf) | (model.logcdf(highs) == -math.inf)).any():
            raise ValueError(
                f"{model!r} has no probability from {display.brief(self.low)} to {display.brief(self.high)}"
            )

    def _structure(self, event_shape: Shape) -> Structure:
        inner, slots, groups = self.model._structure(event_shape)
        return truncated.Truncated(inner), slots, groups
