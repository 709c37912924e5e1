"""What every model shares: named values, some given and some left to estimate."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from _likecore.family import Family
from likecore._base import display
from likecore._base.frozen import Frozen, FrozenDict, read_only
from likecore._data.inputs import Doubles, Numbers, Ragged, Shape, are_counts, as_rows, require_all, suggestion
from likecore._models.domains import Domain
from likecore._models.layout import Layout, Slots
from likecore._tracing.traced import Traced

Structure = tuple[Family, Mapping[str, Slots], tuple[Any, ...]]  # a Layout's family, slots and groups


class Model(Frozen):
    """A family of distributions. A parameter that you give is fixed; one that you leave out is estimated.

    With every parameter given, a model is a distribution, and can be evaluated and sampled.
    `parameters` has their values, which are also attributes unless a method has the same name.

    Examples
    --------
    >>> model = lc.Normal(sigma=1)
    >>> model.free, model.sigma
    (('mu',), 1.0)
    """

    _family: ClassVar[Any] = None  # the core's family, if all models of the class share one
    _default_start: Any = None
    _parameters: Mapping[str, Domain]
    _constants: tuple[str, ...] = ()
    _event_ndim = 0  # the axes of one observation
    _counts_trials = False  # whether one observation already is a whole sample, as a row of counts is
    _row_cost = 1  # the time that a fit takes per observation, relative to the quickest
    _no_mle = "the likelihood has no maximum"
    _values: FrozenDict[Any]

    def __init__(self, **values: object) -> None:
        attributes, taken = self.__dict__, _attributes_of(type(self))  # type: ignore[arg-type]
        for name, value in values.items():
            if value is not None:
                values[name] = value = self._check(name, value)
            if name not in taken:
                attributes[name] = value
        attributes["_values"] = FrozenDict(values)

    @property
    def parameters(self) -> FrozenDict[Any]:
        """Every parameter's value, by name. None where it is free."""
        return FrozenDict({name: self._values[name] for name in self._parameters})

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the parameters that a fit estimates."""
        return tuple([name for name in self._parameters if self._values[name] is None])

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> lc.Normal(sigma=1).fix(mu=3)
        Normal(mu=3.0, sigma=1.0)
        """
        self._require_names(values)
        return type(self)(**{**self._values, **values})

    def reparameterize(self, *, params: Mapping[Any, Domain], **maps: Callable[..., Any]) -> Any:
        """The same model in other parameters. The likelihood is unchanged; derivatives follow the chain rule.

        Parameters
        ----------
        params : mapping
            The new parameters and their ranges, as for `family`.
        **maps
            For each parameter to replace, a traceable function of the new ones and any that are kept.

        Examples
        --------
        >>> model = lc.Normal().reparameterize(params={"var": lc.POSITIVE}, sigma=lambda var: np.sqrt(var))
        >>> round(lc.fit(model, [1, 5]).params["var"], 6)
        4.0
        """
        from likecore._models.custom.mappings import reparameterize

        return reparameterize(self, params, maps)  # type: ignore[arg-type]

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _is_traced(self) -> bool:
        return any(isinstance(value, Traced) for value in self._values.values())

    def _as_row(self, x: Any) -> Any:
        """One observation of several counts, from any container that names them."""
        return list(x.values()) if isinstance(x, Mapping) else x

    def _require_tails(self, purpose: str) -> None:
        """Refuses if probabilities of intervals cannot be had with their derivatives."""

    def _check(self, name: str, value: Any) -> Any:
        if name in self._constants:
            return check_known(value, name, counts=True)
        return self._parameters[name].check(value, name)

    def _event_shape(self) -> Shape | None:
        """The shape of one observation, unless that is left to the data."""
        return ()

    def _structure(self, event_shape: Shape) -> Structure:
        return self._family, {name: slot for slot, name in enumerate(self._parameters)}, ()

    def _layout(self, event_shape: Shape = ()) -> Layout:
        if self._family is not None and not (event_shape or self._event_ndim):
            try:
                values = tuple(map(self._values.get, self._parameters))
                return _scalar_layout(type(self), values)  # type: ignore[arg-type]
            except TypeError:  # an array, which is refused below
                pass
        if self._event_shape() not in (None, event_shape):
            raise ValueError(f"an observation of {self!r} has shape {self._event_shape()}, not {event_shape}")
        family, slots, groups = self._structure(event_shape)
        return Layout(family, slots, self._given(family, slots), self.free, event_shape, groups)

    def _observed_layout(self, observe: Callable[[Family], Family]) -> Layout:
        """For values that are seen only through a wrapper, such as censoring."""
        layout = self._layout()
        return replace(layout, family=observe(layout.family))

    def _mean_parameter(self) -> str | None:
        """The one that an offset shifts by default and, unless it is bounded, that exposure multiplies."""
        return next((name for name in ("mu", "scale", "p") if name in self._parameters), None)

    def _explain_failure(self, samples: Any) -> None:
        """Raises if a fit had no maximum through a fault in how it was set up."""

    def _given(self, family: Family, slots: Mapping[str, Slots]) -> list[float]:
        given = [math.nan] * family.n_parameters
        for name, places in slots.items():
            value = self._values[name]
            if type(value) is float:
                given[places] = value
            elif value is not None:
                if value.shape != np.shape(places):
                    wanted = f"have shape {places.shape}" if np.ndim(places) else "be one number"
                    raise ValueError(f"a fixed {name} must {wanted}, but has shape {value.shape}")
                for place, entry in zip(places.ravel().tolist(), value.ravel().tolist(), strict=True):
                    given[place] = entry
        return given

    def _at(self, layout: Layout, point: Doubles) -> Self:
        """The distribution at a flat vector of the core's."""
        point = point.copy()
        for group in layout.groups:
            if abs(point[group].sum() - 1) > 4e-16:  # an optimiser's steps each leave their rounding
                point[group] /= point[group].sum()
        return self.fix(**{name: point[layout.slots[name]] for name in layout.free})

    def _as_fitted(self, truth: Self) -> Self:
        """`truth`, labelled as a fit of this model would label it."""
        return truth

    def _known_columns(self, constants: Mapping[str, Any], x: Numbers | Ragged | None) -> dict[str, Any]:
        """The core's known constants, from this model's and the observations on the last axes of `x`."""
        for name, value in constants.items():
            if value is None:
                raise ValueError(f"{self!r} needs a value for {name}, which is never estimated")
        return dict(constants)

    def _with_known(self, columns: Mapping[str, Doubles]) -> Self:
        return self.fix(**columns) if columns else self

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        """The part of each row's log-density that its kernel leaves out."""
        return np.zeros(len(x))

    def _sufficient_statistics(self, x: Doubles, weights: Doubles, known: Doubles) -> dict[str, Any] | None:
        """None where nothing smaller than the frequency table is sufficient."""
        return None

    def _has_regular_edge(self, name: str, value: float) -> bool:
        """Whether the information stays finite on this edge, so that a test of it has a half-normal limit."""
        return False

    def _require_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._values:
                raise ValueError(f"{self!r} has no parameter {name!r}; {suggestion(name, self._values)}")

    def _require_values(self, names: Iterable[str]) -> None:
        absent = [name for name in names if self._values[name] is None]
        if absent:
            raise ValueError(f"{self!r} needs a value for {' and '.join(absent)}")
        for name in names:
            if isinstance(self._values[name], str | Ragged):
                raise ValueError(f"{name} must be a number or an array here, not {display.brief(self._values[name])}")

    def _key(self) -> tuple[object, ...]:
        return type(self), *map(_hashable, self._values.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = (f"{name}={display.brief(value)}" for name, value in self._values.items() if value is not None)
        return f"{self._name}({', '.join(given)})"


@cache
def _attributes_of(kind: type) -> frozenset[str]:
    return frozenset(dir(kind))


@lru_cache(maxsize=256)
def _scalar_layout(kind: Any, values: tuple[float | None, ...]) -> Layout:
    """Shared, because building one takes longer than a fit."""
    given = [math.nan if value is None else value for value in values]
    free = tuple(name for name, value in zip(kind._parameters, values, strict=True) if value is None)
    return Layout(kind._family, {name: slot for slot, name in enumerate(kind._parameters)}, given, free)


class Maker:
    """Makes models when it is called, as a model's class does."""


def require_model(model: object) -> Any:
    if isinstance(model, Model):
        return model
    if isinstance(model, Maker) or (isinstance(model, type) and issubclass(model, Model)):
        name = model.__name__ if isinstance(model, type) else getattr(model, "name", "")
        raise TypeError(f"model must be an instance: write {name}(), with parentheses")
    raise TypeError(f"model must be one of likecore's models, not {type(model).__name__}")


def check_known(known: Any, name: str, *, counts: bool = False, infinite: bool = False) -> Any:
    """A column name, a number, or float rows. Rows may have gaps, which a fit's `nan_policy` decides on."""
    if isinstance(known, str | Ragged | Traced):
        return known
    rows = as_rows(known, name)
    values = rows.values if isinstance(rows, Ragged) else rows
    valid = (are_counts(values) if counts else ~np.isnan(values) if infinite else np.isfinite(values)) | (
        np.isnan(values) & (values.ndim > 0)
    )
    require_all(
        valid, values, name, "a whole number from 0 to 2**53" if counts else "a number" if infinite else "finite"
    )
    if values.ndim == 0:
        return int(values) if counts else float(values)
    copied = read_only(values.astype(np.float64))
    return Ragged(copied, rows.offsets) if isinstance(rows, Ragged) else copied


def _hashable(value: object) -> object:
    if isinstance(value, Ragged):
        return value.values.tobytes(), value.offsets.tobytes()
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
