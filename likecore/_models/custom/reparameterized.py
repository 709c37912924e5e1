"""The models whose parameters reach another model's through a tape."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from _likecore.family import Family
from _likecore.tape.tape import Tape
from likecore._data.inputs import Doubles, Numbers, Ragged
from likecore._models.custom.declaration import SUM_TOLERANCE, Defined, Definition
from likecore._models.distribution import Arguments, Distribution
from likecore._models.layout import Layout, Slots
from likecore._tracing.traced import unsupported


class Origin(NamedTuple):
    base: Distribution  # with its parameters free
    layout: Layout
    tape: Tape
    held: Mapping[int, float]  # by slot, the fixed entries of parameters that are otherwise free
    labels: tuple[Any, ...] = ()


class Reparameterized(Defined):
    """Its `base` is the same distribution in the original parameters."""

    _extras: Origin

    def __init__(self, definition: Definition, values: Mapping[str, Any]) -> None:
        base = definition.extras.base
        self.__dict__.update(_event_ndim=base._event_ndim, _counts_trials=base._counts_trials)
        super().__init__(definition, values)
        if not self.free and not self._is_traced():
            self.__dict__["base"] = self._original()  # which refuses values that map out of range

    def _original(self) -> Any:
        layout = self._extras.layout
        arguments = Arguments(layout.family, self._parameter_columns(self._definition.structure[1]), ())
        shape = arguments.shape()
        points = evaluate.run_tape(self._extras.tape, arguments.flat(shape), len(layout.given), math.prod(shape))
        points = points.T.reshape(*shape, -1)
        for group in layout.groups:  # only rounding is normalised away
            totals = points[..., group].sum(axis=-1, keepdims=True)
            points[..., group] /= np.where(abs(totals - 1) < 100 * SUM_TOLERANCE, totals, 1)
        constants = {name: self._values[name] for name in self._constants}
        return self._extras.base.fix(**{name: points[..., slots] for name, slots in layout.slots.items()}, **constants)

    def _given(self, family: Family, slots: Mapping[str, Slots]) -> list[float]:
        given = super()._given(family, slots)
        return [self._extras.held.get(slot, value) if math.isnan(value) else value for slot, value in enumerate(given)]

    def _check(self, name: str, value: Any) -> Any:
        return self._extras.base._check(name, value) if name in self._constants else super()._check(name, value)

    def _as_row(self, x: Any) -> Any:
        return self._extras.base._as_row(x)

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        x = self._as_row(x) if self._counts_trials else x
        return super()._terms(x, order) if order else np.asarray(self._complete_base()._terms(x, 0))

    def _moments(self) -> Doubles:
        return np.asarray(self._complete_base()._moments())

    def _map(self, *args: Any, **options: Any) -> Any:
        return self._complete_base()._map(*args, **options)

    def _complete_base(self) -> Any:
        self._require_values(self._parameters)
        if self._is_traced():
            raise unsupported(self._name)
        return self.base

    def _known_columns(self, constants: Mapping[str, Any], x: Numbers | Ragged | None) -> dict[str, Any]:
        return dict(self.__dict__.get("base", self._extras.base)._known_columns(constants, x))

    def _with_known(self, columns: Mapping[str, Doubles]) -> Self:
        filled = self._extras.base._with_known(columns)
        return self.fix(**{name: filled._values[name] for name in self._constants})

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return np.asarray(self._extras.base._log_constants(x, known))

    def _require_tails(self, purpose: str) -> None:
        self._extras.base._require_tails(purpose)

    def _draws_natively(self) -> bool:
        return bool(self._extras.base._draws_natively())

    def _require_drawable(self) -> None:
        self.base._require_drawable()

    @property
    def _python_sampler(self) -> Any:
        return self.base._python_sampler

    def _as_scipy(self, stats: Any) -> Any:
        return self.base.to_scipy()

    def _mean(self) -> Any:
        return self.base.mean()

    def _covariance(self) -> Any:
        return self.base.cov()

    def __getattr__(self, name: str) -> Any:
        """The original parameters, and methods such as ``marginal``, are the base's."""
        if "base" not in self.__dict__:
            raise AttributeError(f"{self._name} has no attribute {name!r} until its parameters are given")
        if name.startswith("_"):
            raise AttributeError(f"{self._name} has no attribute {name!r}")
        return getattr(self.base, name)
