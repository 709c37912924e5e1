"""What every model shares: named values, some given and some left to estimate."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, singledispatch
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np

from _likecore.model.family import Family
from likecore._base import display
from likecore._base.checks import suggestion
from likecore._base.frozen import Frozen, FrozenDict
from likecore._base.types import Doubles, Numbers, Shape, UserFunction, Value, Values
from likecore._data.inputs import Ragged
from likecore._models import cells
from likecore._models.domains import Domain, WithGaps
from likecore._models.layout import Layout, Slots
from likecore._models.specification import Composition, Role, Specification, Statistics
from likecore._tracing.traced import Traced

# A key is a name, or for SIMPLEX a tuple of names. No union says so, since a mapping's keys are invariant.
Declared: TypeAlias = Mapping[Any, Domain]
_Model = TypeVar("_Model", bound="Model")


class Model(Frozen):
    """A family of distributions. A parameter that you give is fixed; one that you leave out is estimated.

    With every parameter given, a model is a distribution, and can be evaluated and sampled.
    `parameters` has their values, which are also attributes unless a method has the same name.
    `specification` says what the family is: its parameters' ranges and roles, its constants and its support.

    Examples
    --------
    >>> model = lc.Normal(sigma=1)
    >>> model.free, model.sigma
    (('mu',), 1.0)
    """

    specification: Specification
    _values: FrozenDict[Value]
    _inner: tuple["Model", ...] = ()  # a model for each part of the specification

    def __init__(self, **values: object) -> None:
        checks = self.specification.checks
        attributes, taken = self.__dict__, _attributes_of(type(self))  # type: ignore[arg-type]
        for name, value in values.items():
            if type(value) is WithGaps and name in self.specification.domains:
                self.specification.domains[name].check_beside_gaps(value, name)
            elif value is not None:
                values[name] = value = checks[name](value, name)
            if name not in taken:
                attributes[name] = value
        attributes["_values"] = FrozenDict(values)

    @property
    def parameters(self) -> FrozenDict[Value]:
        """Every parameter's value, by name. None where it is free."""
        return FrozenDict({name: self._values[name] for name in self.specification.domains})

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the parameters that a fit estimates."""
        return tuple([name for name in self.specification.domains if self._values[name] is None])

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> lc.Normal(sigma=1).fix(mu=3)
        Normal(mu=3.0, sigma=1.0)
        """
        self._require_names(values)
        return type(self)(**{**self._values, **values})

    def reparameterize(self, *, params: Declared, roles: Mapping[str, str] | None = None, **maps: UserFunction) -> Self:
        """The same model in other parameters. The likelihood is unchanged; derivatives follow the chain rule.

        Parameters
        ----------
        params : mapping
            The new parameters and their ranges, as for `family`.
        roles : mapping, optional
            The parts that parameters play, as for `family`. The support's ends stay the model's own.
        **maps
            For each parameter to replace, a traceable function of the new ones and any that are kept.

        Examples
        --------
        >>> model = lc.Normal().reparameterize(params={"var": lc.POSITIVE}, sigma=lambda var: np.sqrt(var))
        >>> round(lc.fit(model, [1, 5]).params["var"], 6)
        4.0
        """
        if callable(roles):  # the map of a parameter with that name
            roles, maps = None, {**maps, "roles": roles}
        return cast(Self, reparameterized(self, params, roles, maps))  # of another class, with the same methods

    def _keep(self, values: Values) -> None:
        """Takes values that are already checked."""
        taken = _attributes_of(type(self))  # type: ignore[arg-type]
        self.__dict__.update({name: values[name] for name in values if name not in taken}, _values=FrozenDict(values))

    def _with_inner(self, inner: Sequence["Model"]) -> Self:
        raise NotImplementedError

    def _given(self, layout: Layout) -> list[float]:
        """The fixed value of each slot of the family's layout, and NaN where it is free."""
        return self._placed(layout, layout.slots)

    def _placed(self, layout: Layout, names: Iterable[str]) -> list[float]:
        given = list(layout.given)
        for name in names:
            slots, value = layout.slots[name], self._values[name]
            if type(value) is float and type(slots) is int:
                given[slots] = value
            elif value is not None:
                entries = np.ravel(_shaped_like(slots, value, f"a fixed {name}"))
                for slot, entry in zip(np.ravel(slots).tolist(), entries.tolist(), strict=True):
                    given[slot] = entry
        return given

    def _require_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._values:
                raise ValueError(f"{self!r} has no parameter {name!r}; {suggestion(name, self._values)}")

    def _require_values(self, names: Iterable[str] | None = None) -> None:
        """Refuses unless these, or by default all, are numbers or arrays."""
        names = self._values if names is None else names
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
        return f"{self.specification.name}({', '.join(given)})"


class Maker:
    """Makes models when it is called, as a model's class does."""

    specification: Specification


@singledispatch
def reparameterized(
    model: Model, params: Declared, roles: Mapping[str, str] | None, maps: Mapping[str, UserFunction]
) -> Model:
    """The result is itself a model, so the module that defines it registers the way to make it."""
    raise ValueError(f"{model!r} cannot be reparameterized; do that before giving it covariates")


def require_model(model: object) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, Maker) or (isinstance(model, type) and issubclass(model, Model)):
        name = model.__name__ if isinstance(model, type) else model.specification.name
        raise TypeError(f"model must be an instance: write {name}(), with parentheses")
    raise TypeError(f"model must be one of likecore's models, not {type(model).__name__}: give one such as lc.Gamma()")


def values_of(model: Model) -> Values:
    """Of the parameters and the constants. None where there is none; a constant may be a column's name, or Ragged."""
    return model._values


def constants_of(model: Model) -> dict[str, Value]:
    return {name: model._values[name] for name in model.specification.constant_names}


def is_traced(model: Model) -> bool:
    return any(isinstance(value, Traced) for value in model._values.values())


def has_gaps(model: Model) -> bool:
    """Whether it is a batch's distribution, in which some samples have no estimates."""
    return WithGaps in map(type, model._values.values())


def key_of(model: Model) -> tuple[object, ...]:
    """What equality compares. Seeds and stores depend on it too."""
    return model._key()


def parts_of(model: Model) -> tuple[Model, ...]:
    """The models that it is made of. That of a reparameterization has its parameters free."""
    return model._inner


def with_parts(model: _Model, parts: Sequence[Model]) -> _Model:
    """A wrapper or mixture of other models, with the same values of its own."""
    return model._with_inner(parts)


def all_free(model: _Model) -> _Model:
    return model.fix(**dict.fromkeys(model.specification.domains))


def without_constants(model: _Model) -> _Model:
    return model.fix(**dict.fromkeys(model.specification.constant_names))


def event_shape_of(model: Model) -> Shape | None:
    """The shape of one observation, unless that is left to the data."""
    support = model.specification.support
    if support.shape is not None:
        return support.shape
    arrays = (each for each in model.specification.parameters if each.role not in (Role.WEIGHT, Role.SHAPE))
    values = (model._values[each.name] for each in arrays)
    return next((np.shape(value)[-support.ndim :] for value in values if value is not None), None)


def layout_of(model: Model, event_shape: Shape | None = None) -> Layout:
    """By default, for observations of the model's own shape. It refuses an array of distributions."""
    if not event_shape and (shared := shared_layout(model)):
        return shared
    own_shape = event_shape_of(model)
    if event_shape is None:
        event_shape = own_shape or ()
    if own_shape not in (None, event_shape):
        raise ValueError(f"an observation of {model!r} has shape {own_shape}, not {event_shape}")
    layout = model.specification.layout(event_shape)
    return Layout(layout.family, layout.slots, model._given(layout), model.free, event_shape, layout.groups)


def shared_layout(model: Model) -> Layout | None:
    """Kept from one call to the next. None unless the family is built in, and is of one variable."""
    specification = model.specification
    if specification.arrange or specification.support.ndim or not specification.is_built_in:
        return None
    try:
        return _scalar_layout(specification, tuple(map(model._values.get, specification.domains)))
    except TypeError:  # an array, which cannot be hashed
        return None


def observed_layout(model: Model, observe: Callable[[Family], Family]) -> Layout:
    """For values that are seen only through a wrapper, such as censoring."""
    layout, specification = layout_of(model), model.specification
    if specification.composition is Composition.REGRESSION:  # it is each row's family that is wrapped
        return replace(layout, family=specification.kernel(observe(specification.parts[0].layout().family)))
    return replace(layout, family=observe(layout.family))


def model_at(model: _Model, layout: Layout, points: Doubles) -> _Model:
    """With its free parameters at a flat vector of the core's. They broadcast over any leading axes, if they can."""
    if points.ndim == 1 and layout.leads_with_scalars and not (layout.groups or layout.varying):  # floats are quickest
        return model.fix(**dict(zip(layout.free, points.tolist(), strict=False)))
    points = points.copy(order="C" if layout.groups else "F")  # what is read together lies together
    for group in layout.groups:
        totals = points[..., group].sum(axis=-1, keepdims=True)
        points[..., group] /= np.where(abs(totals - 1) > 4e-16, totals, 1)  # each step of a search leaves its rounding
    domains, names = model.specification.domains, layout.free + layout.varying
    return model.fix(**{name: domains[name].mended(points[..., layout.slots[name]]) for name in names})


def place_values(model: Model, layout: Layout, values: Values, prefix: str, shape: Shape = ()) -> Doubles:
    """Checks values of free parameters, or of their entries, and puts them in their slots. The rest are NaN.

    The values, and so the points, have leading axes of this `shape`.
    """
    point = np.full((*shape, len(layout.given)), np.nan)
    for name, value in values.items():
        slots = layout.find(name)
        domain = model.specification.domains[name] if name in layout.free else layout.domain_of(int(slots))
        point[..., slots] = _shaped_like(point[..., slots], domain.check(value, prefix + name), prefix + name)
    for group in layout.groups:
        totals, is_whole = np.nansum(point[..., group], axis=-1), ~np.isnan(point[..., group]).any(axis=-1)
        for total in np.extract((totals > 1 + 1e-12) | ((totals < 1 - 1e-12) & is_whole), totals):
            raise ValueError(f"{prefix}{layout.name_of(group[0])} must sum to 1, but its entries sum to {total}")
    return point


def known_columns(model: Model, constants: Values, x: Numbers | Ragged | None) -> dict[str, Value]:
    """The core's known columns, from the model's constants and the observations on the last axes of `x`."""
    support, columns = model.specification.support, {}
    for name, value in constants.items():
        if value is None and support.counts_trials and x is not None:
            value = cells.totals_of(x)
        if value is None:
            raise ValueError(f"{model!r} needs a value for {name}, which is never estimated; give the model {name}=")
        if support.ndim < 2:
            columns[name] = value
        else:
            shape = event_shape_of(model) or () if x is None else np.shape(x.values if isinstance(x, Ragged) else x)
            columns |= cells.split_totals(name, value, shape[-2])
    return columns


def with_known(model: _Model, columns: Mapping[str, Doubles]) -> _Model:
    """The inverse of `known_columns`."""
    specification = model.specification
    if columns and specification.support.counts_trials:
        columns = dict.fromkeys(specification.constant_names, cells.join_totals(columns, specification.support.ndim))
    return model.fix(**columns) if columns else model


def sufficient_statistics(model: Model, x: Doubles, weights: Doubles, known: Doubles) -> Statistics | None:
    """None where nothing smaller than the frequency table is sufficient."""
    compute = model.specification.sufficient_statistics
    return None if compute is None else compute(x, weights, known, **model._values)


def _shaped_like(slots: Slots | Doubles, value: Value, name: str) -> Value:
    if np.shape(value) != np.shape(slots):
        wanted = f"have shape {np.shape(slots)}" if np.ndim(slots) else "be one number"
        raise ValueError(f"{name} must {wanted}, but has shape {np.shape(value)}")
    return value


@lru_cache(maxsize=256)
def _scalar_layout(specification: Specification, values: tuple[float | None, ...]) -> Layout:
    """Shared, because building one takes longer than a fit."""
    given = [math.nan if value is None else value for value in values]
    free = tuple(name for name, value in zip(specification.domains, values, strict=True) if value is None)
    return replace(specification.layout(), given=given, free=free)


@cache
def _attributes_of(kind: type) -> frozenset[str]:
    return frozenset([*dir(kind), "specification"])


def _hashable(value: object) -> object:
    if isinstance(value, Ragged):
        return value.values.tobytes(), value.offsets.tobytes()
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
