"""Finite mixtures of one family, or of several."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from _likecore.compose import mixture, unlike_mixture
from _likecore.model.family import Family
from likecore._base import display
from likecore._base.checks import require_all
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Indices, Seed, Shape, Value
from likecore._data.alignment import axes_of, require_aligned, require_one_order, with_axes
from likecore._data.inputs import as_numbers
from likecore._models.distribution import arguments_of, as_distribution, draw, log_density_terms, require_drawable
from likecore._models.domains import COUNT, NONNEGATIVE, OPEN_UNIT, POSITIVE, REAL, SIMPLEX, WithGaps
from likecore._models.kinds import Composed, with_methods
from likecore._models.layout import Arrangement, Layout, Slots, require_size
from likecore._models.model import (
    Model,
    all_free,
    constants_of,
    event_shape_of,
    layout_of,
    parts_of,
    require_model,
    values_of,
)
from likecore._models.specification import CENTRES, CORE_SUPPORTS, Composition, Parameter, Role, Specification, Support

_MOST_PARAMETERS = 600
_WEIGHTS = Parameter("weights", SIMPLEX, Role.WEIGHT)
_Model = TypeVar("_Model", bound=Model)


class Mixture(Composed):
    """A weighted sum of components. It has the methods that they have.

    With one family, each parameter gains a component axis. With several, the parameters are named by
    component, as ``0.mu`` and ``1.scale``. A fit runs EM from several deterministic starts,
    then Newton, and returns the highest regular maximum. Components that can be swapped are ordered by
    the first coordinate of their mean. A maximum is a spike, and is ignored, if a component is 1e12 times
    narrower than the data. So it is if an estimated spread is 10 times narrower than the rest while holding fewer
    than 3 (d + 1) observations of d variables, or of one variable fewer than 12 that chance could have brought
    together. If there are only spikes, the status is ``no_mle``.

    The components' parameters and the weights broadcast, as a family's parameters do. In such an array of mixtures, the
    component axis follows the axes of the array.

    Parameters
    ----------
    components : sequence of Model
        With the same ``trials``. Each may fix its own parameters. Different families must be of one variable, and be
        all discrete or all continuous.
    weights : array_like, optional
        They must sum to 1 along their last axis.

    Examples
    --------
    >>> truth = lc.Mixture([lc.Normal(mu=0, sigma=1), lc.Normal(mu=8, sigma=2)], weights=[0.3, 0.7])
    >>> fit = lc.fit(lc.Mixture([lc.Normal(), lc.Normal()]), truth.rvs(5000, rng=1))
    >>> fit.params["weights"].round(1), fit.params["sigma"].round()
    (array([0.3, 0.7]), array([1., 2.]))
    >>> lc.Mixture([lc.LogNormal(), lc.Weibull(shape=2)]).free
    ('0.mu', '0.sigma', '1.scale', 'weights')
    """

    _inner: tuple[Composed, ...]
    weights: Doubles

    def __new__(cls, components: Iterable[Model] = (), weights: ArrayLike | None = None) -> Self:
        if isinstance(components, Model):
            raise TypeError(f"components must be a list of models, such as [{components!r}] * 2")
        parts = tuple(as_distribution(require_model(each)) for each in components)
        if not parts:
            raise ValueError("a mixture needs at least one component")
        if any(map(components_of, parts)):
            raise ValueError("a component cannot itself be a mixture: list all the components in one")
        if _WEIGHTS.name in values_of(parts[0]):
            raise ValueError(f"{parts[0]!r} already has weights, which is a mixture's name for its own; rename it")
        support = parts[0].specification.support
        kind = _MultivariateMixture if support.ndim else Mixture
        if len({part.specification.signature for part in parts}) > 1:
            kind = _UnlikeMixture
        self: Self = super().__new__(with_methods(kind, support))  # type: ignore[assignment]
        self.__dict__["_inner"] = parts
        return self

    def __init__(self, components: Iterable[Model], weights: ArrayLike | None = None) -> None:
        parts = self._inner
        first, *others = parts
        if any(all_free(part) != all_free(first) for part in others):
            raise ValueError("all components must have the same trials")
        shapes = {shape for part in parts if (shape := event_shape_of(part)) is not None}
        if len(shapes) > 1:
            raise ValueError(f"the components' observations differ in shape: {sorted(shapes)}")
        shares = _check_weights(weights, len(parts))
        specification = _specify(first.specification, tuple(part.free for part in parts), next(iter(shapes), None))
        self.__dict__["specification"] = specification
        names = first.specification.domains
        stacked = {name: None if any(name in part.free for part in parts) else _stacked(parts, name) for name in names}
        self._keep({**stacked, "weights": shares, **constants_of(first)})

    @property
    def components(self) -> tuple[Composed, ...]:
        """The models that are mixed."""
        return self._inner

    def fix(self, **values: Value) -> Self:
        """Copy the mixture with other values, one for each component. None frees a parameter.

        In an array of values, the component axis is where the mixture's own attributes have it.

        Examples
        --------
        >>> lc.Mixture([lc.Poisson(), lc.Poisson()]).fix(mu=[0, None])
        Mixture([Poisson(mu=0.0), Poisson()])
        """
        self._require_names(values)
        weights, count = values.pop("weights", self.weights), len(self.components)
        columns: dict[str, list[Value]] = {}
        for name, value in values.items():
            if value is None or name in self.specification.constant_names:
                columns[name] = [value] * count
            elif np.iterable(value) and len(listed := _by_component(self.components[0], name, value)) == count:
                columns[name] = listed
            else:
                shown = display.brief(value)
                raise ValueError(f"{name} needs one value for each of {count} components, but is {shown}")
        parts = [part.fix(**{name: columns[name][c] for name in columns}) for c, part in enumerate(self.components)]
        return type(self)(parts, weights)

    def membership(self, x: ArrayLike) -> Doubles:
        """The probability that each observation came from each component, on a new last axis.

        Examples
        --------
        >>> lc.Mixture([lc.Normal(0, 1), lc.Normal(4, 1)], [0.5, 0.5]).membership(2)
        array([0.5, 0.5])
        """
        points = as_numbers(x, "x")
        arguments_of(self, points)
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = np.broadcast_arrays(*(log_density_terms(part, points, 0)[0] for part in self.components))
            logs = np.stack(terms, axis=-1) + np.log(self.weights)
            odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def _with_inner(self, inner: Sequence[Model]) -> Self:
        return Mixture(inner, self.weights)  # type: ignore[return-value]

    def _given(self, layout: Layout) -> list[float]:
        given = [value for part in self.components for value in layout_of(part, layout.event_shape).given]
        return given + self._placed(layout, [_WEIGHTS.name])[len(given) :]

    def _draw_in_python(self, rng: Seed, shape: Shape) -> Doubles:
        generator = np.random.default_rng(rng)
        totals = np.cumsum(self.weights, axis=-1)
        labels = (generator.random((*shape, 1)) >= totals / totals[..., -1:]).sum(axis=-1)
        event_shape = event_shape_of(self) or ()
        drawn, labels = np.empty(shape + event_shape), labels.reshape(shape + (1,) * len(event_shape))
        for label, part in enumerate(self.components):
            np.copyto(drawn, draw(part, generator, shape), where=labels == label)
        return drawn

    def _require_drawable(self) -> None:
        for part in self.components:
            require_drawable(part)
        require_all(~np.isnan(self.weights), self.weights, _WEIGHTS.name, "known")

    def _require_aligned(self, **arguments: Data) -> None:
        """By the components' own values, whose last axes are those that meet the arguments'."""
        for part in self.components:
            part._require_aligned(**arguments)
        if not self.specification.support.ndim:
            require_aligned(_by_name(self.components))

    def _key(self) -> tuple[object, ...]:
        if self.weights is None:
            return self.components, None
        return self.components, self.weights.tobytes(), *self.weights.shape[:-1]

    def __reduce__(self) -> tuple[object, ...]:
        return Mixture, (self.components, self.weights)

    def __repr__(self) -> str:
        weights = "" if self.weights is None else f", weights={display.brief(self.weights)}"
        return f"Mixture({list(self.components)!r}{weights})"


class _MultivariateMixture(Mixture):
    def marginal(self, *index: int | Sequence[int]) -> Mixture:
        """The mixture of the components' own margins."""
        return Mixture([part.marginal(*index) for part in self.components], self.weights)

    def _mean(self) -> Doubles:
        return self._average([part.mean() for part in self.components], self.specification.support.ndim)

    def _covariance(self) -> Doubles:
        mean, spreads = self._mean(), []
        for part in self.components:
            offset = (part.mean() - mean).reshape(*mean.shape[: mean.ndim - self.specification.support.ndim], -1)
            spreads.append(part.cov() + offset[..., :, None] * offset[..., None, :])
        return self._average(spreads, 2)

    def _average(self, values: Sequence[Doubles], ndim: int) -> Doubles:
        """Of a value for each component, which has `ndim` axes of its own."""
        weights = self.weights.reshape(*self.weights.shape, *[1] * ndim)
        return np.asarray((weights * np.stack(np.broadcast_arrays(*values), axis=-1 - ndim)).sum(axis=-1 - ndim))


class _UnlikeMixture(Mixture):
    """Of different families. A known constant that several have, such as ``trials``, is one."""

    def __init__(self, components: Iterable[Model], weights: ArrayLike | None = None) -> None:
        parts, constants = self._inner, dict[str, Value]()
        specification = _specify_unlike(tuple((part.specification, part.free) for part in parts))
        for part in parts:
            constants |= constants_of(part)
        for part in parts:
            if part != part.fix(**{name: constants[name] for name in constants_of(part)}):
                raise ValueError(f"components that have {' and '.join(constants_of(part))} must have the same")
        self.__dict__["specification"] = specification
        ordered = {name: constants[name] for name in specification.constant_names}
        self._keep({**_by_name(parts), "weights": _check_weights(weights, len(parts)), **ordered})

    def fix(self, **values: Value) -> Self:
        self._require_names(values)
        parts = []
        for c, part in enumerate(self.components):
            names = {f"{c}.{name}": name for name in part.parameters} | {name: name for name in constants_of(part)}
            parts.append(part.fix(**{own: values[name] for name, own in names.items() if name in values}))
        return type(self)(parts, values.get("weights", self.weights))


def components_of(model: Model) -> tuple[Composed, ...]:
    """Empty unless it is a mixture."""
    return model.components if isinstance(model, Mixture) else ()


def weights_of(model: Model) -> Doubles | None:
    """None unless it is a mixture that fixes them."""
    return model.weights if isinstance(model, Mixture) else None


def partly_fixed(model: Model) -> dict[str, Doubles]:
    """The parameters that only some components of a mixture fix, even in a wrapper. They are NaN for the others."""
    if not model.specification.has_mixture:
        return {}
    if not (parts := components_of(model)):
        return {name: values for name, values in partly_fixed(parts_of(model)[0]).items() if name in model.free}
    given = {name for part in parts for name, value in part.parameters.items() if value is not None}
    return {name: _stacked(parts, name) for name in model.free if name in given}


def fix_partly(model: _Model, values: Mapping[str, Doubles], axis: int) -> _Model:
    """As `fix`, but a parameter of `partly_fixed`, with its components along `axis`, stays free where it is NaN."""
    given: dict[str, Value] = dict(values)
    for name in values.keys() & set(model.free):
        given[name] = [None if np.isnan(each).all() else each for each in np.moveaxis(values[name], axis, 0)]
    return model.fix(**given)


def as_fitted(model: Model, truth: _Model) -> _Model:
    """`truth`, with any components in the order that a fit of `model` gives them."""
    if not (isinstance(model, Mixture) and isinstance(truth, Mixture)):
        return truth
    weights = [None] * len(model.components) if model.weights is None else model.weights.tolist()
    kinds = list(zip(model.components, weights, strict=True))  # only equal ones can change places
    means = [np.ravel(part.mean()) for part in truth.components]
    keys = [mean[0] if truth.specification.support.ndim else mean.max() for mean in means]
    order = np.arange(len(kinds))
    for kind in set(kinds):
        places = [c for c, each in enumerate(kinds) if each == kind]
        order[places] = sorted(places, key=lambda c: (truth.weights[c] == 0, keys[c]))
    return type(truth)([truth.components[c] for c in order], truth.weights[order])


@lru_cache(maxsize=64)
def _specify(inner: Specification, free: tuple[tuple[str, ...], ...], shape: Shape | None) -> Specification:
    """`free` has the free parameters of each component."""
    count = len(free)

    def arrange(*event_shape: int) -> Arrangement:
        part = inner.layout(event_shape)
        size = len(part.given)
        require_size(count * (size + 1), "this mixture", _MOST_PARAMETERS)
        firsts, weights = size * np.arange(count), size * count + np.arange(count)
        slots = {name: np.add.outer(firsts, places) for name, places in part.slots.items()} | {"weights": weights}
        return Arrangement(slots, (*(first + group for first in firsts for group in part.groups), weights))

    return replace(
        inner.enclosed(Composition.MIXTURE, count),
        name="Mixture",
        parameters=tuple(map(_with_regular_edges, (*inner.parameters, _WEIGHTS))),
        support=inner.support.bounded_only_by(inner.constant_names)._replace(shape=shape),
        kernel=lambda part: mixture.Mixture(part, tuple(_can_spike(inner, each) for each in free)),
        arrange=arrange,
        row_cost=500 * inner.row_cost * count,
    )


@lru_cache(maxsize=64)
def _specify_unlike(components: tuple[tuple[Specification, tuple[str, ...]], ...]) -> Specification:
    """From each component's family and free parameters."""
    parts = tuple(part for part, _ in components)
    families = list({part.signature: part for part in parts}.values())
    support = _joint_support(families)
    require_size(
        len(parts) * (sum(len(each.layout().given) for each in families) + 2), "this mixture", _MOST_PARAMETERS
    )
    constants = {each.name: each for family in families for each in family.constants}
    known = tuple(tuple(map(list(constants).index, family.constant_names)) for family in families)
    chosen = tuple([family.signature for family in families].index(part.signature) for part in parts)
    can_spike = tuple(_can_spike(*component) for component in components)

    def kernel(first: Family) -> Family:
        cores = tuple(family.layout().family for family in families)
        return unlike_mixture.UnlikeMixture(cores, known, CORE_SUPPORTS[support.domain], chosen, can_spike)

    parameters, slots, groups, size = [], dict[str, Slots](), list[Indices](), 0
    for c, part in enumerate(parts):
        layout = part.layout()
        parameters += [Parameter(f"{c}.{each.name}", each.domain) for each in part.parameters]
        slots |= {f"{c}.{name}": size + places for name, places in layout.slots.items()}
        groups += [size + group for group in layout.groups]
        size += len(layout.given)
    weights = size + np.arange(len(parts))
    return Specification(
        name="Mixture",
        parameters=tuple(map(_with_regular_edges, (*parameters, _WEIGHTS))),
        # A component's bounds are not the mixture's.
        constants=tuple(each if each.role is Role.TRIALS else each._replace(role=None) for each in constants.values()),
        support=support,
        kernel=kernel,
        arrange=partial(Arrangement, slots | {"weights": weights}, (*groups, weights)),
        row_cost=500 * len(parts) * 32 * max(part.row_cost for part in parts),
        draws_natively=all(part.draws_natively for part in parts),
        lacks_tails=next((part.lacks_tails for part in parts if part.lacks_tails), None),
        sums_tails=any(part.sums_tails for part in parts),
        composition=Composition.MIXTURE,
        parts=parts,
    )


def _joint_support(families: Sequence[Specification]) -> Support:
    supports, names = [each.support for each in families], " and ".join(each.name for each in families)
    if any(each.ndim for each in supports):
        raise ValueError(f"components of several variables must be of one family, not {names}")
    if len({each.discrete for each in supports}) > 1 or any(each.atoms and not each.discrete for each in supports):
        raise ValueError(
            f"{names} cannot be mixed, since a probability cannot be added to a density; "
            "for an atom at 0, write ZeroInflated(Mixture(...))"
        )
    domains = {each.domain for each in supports}
    return Support(next(each for each in (REAL, NONNEGATIVE, POSITIVE, OPEN_UNIT, COUNT) if each in domains))


def _with_regular_edges(parameter: Parameter) -> Parameter:
    """The other components keep the information finite, wherever one of them is."""
    return parameter._replace(regular_edges=(parameter.domain.low, parameter.domain.high))


def _check_weights(weights: ArrayLike | None, count: int) -> Doubles | None:
    if weights is None:
        return None
    shares: Doubles
    if isinstance(weights, WithGaps):
        SIMPLEX.check_beside_gaps(shares := weights, "weights")
    else:
        shares = SIMPLEX.check(weights, "weights")
    if shares.shape[-1] != count:
        raise ValueError(f"there are {count} components, but weights has shape {shares.shape}")
    return shares


def _can_spike(component: Specification, free: tuple[str, ...]) -> bool:
    """Whether these free parameters can shrink its density onto a point."""
    support = component.support
    if support.discrete or not free:
        return False
    if len(free) > 1 and not support.ndim:
        return True
    # A positive variable's scale moves its density as a whole, as a location does.
    harmless = (*CENTRES, Role.RATE, Role.SCALE) if support.domain.low == 0 else (*CENTRES, Role.RATE)
    return any(component.roles.get(name) not in harmless for name in free)


def _by_name(parts: Sequence[Model]) -> dict[str, Value]:
    return {f"{c}.{name}": value for c, part in enumerate(parts) for name, value in part.parameters.items()}


def _own_ndim(part: Model, name: str) -> int:
    """The axes of one distribution's value of the parameter."""
    _, domain, role, *_ = part.specification.parameter(name)
    return part.specification.support.ndim if domain.ndim and role is Role.MEAN else domain.ndim  # as a table's p has


def _by_component(part: Model, name: str, values: Value) -> list[Value]:
    """The inverse of `_stacked`."""
    axis = -1 - _own_ndim(part, name)
    has_free = isinstance(values, list | tuple) and any(each is None for each in values)
    return list(values if has_free or np.ndim(values) <= -axis else np.moveaxis(np.asanyarray(values), axis, 0))


def _stacked(parts: Sequence[Model], name: str) -> Doubles:
    """The components' values, on an axis before a value's own. NaN for a component that has none."""
    values = [math.nan if name in part.free else values_of(part)[name] for part in parts]
    if not any(isinstance(each, np.ndarray) for each in values):
        return read_only(np.array(values))
    own_ndim = _own_ndim(parts[0], name)
    try:
        stacked = np.stack(np.broadcast_arrays(*values), axis=-1 - own_ndim)
    except ValueError:
        shapes = " and ".join(str(np.shape(each)) for each in values)
        raise ValueError(f"the components' values of {name} do not broadcast: their shapes are {shapes}") from None
    stacked = read_only(stacked.view(WithGaps) if WithGaps in map(type, values) else stacked)
    count = stacked.ndim - 1 - own_ndim
    leading = [axes[:count] for each in values if (axes := axes_of(each)) and np.ndim(each) == stacked.ndim - 1]
    for axes in zip(*leading, strict=True):
        require_one_order({f"{c}.{name}": labels for c, labels in enumerate(axes)})
    return with_axes(stacked, leading[0]) if count and leading else stacked
