"""Finite mixtures of any one family."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.compose import mixture
from _likecore.family import Family
from likecore._base import display
from likecore._base.frozen import FrozenDict, read_only
from likecore._data.inputs import Doubles, Numbers, Ragged, Shape, as_numbers
from likecore._models.distribution import Continuous, Discrete, Distribution, Seed
from likecore._models.domains import SIMPLEX
from likecore._models.kinds import with_methods
from likecore._models.layout import Slots, require_size
from likecore._models.model import Model, Structure, require_model
from likecore._models.univariate import Univariate

_MOST_PARAMETERS = 600
_LOCATIONS = {"mu", "mu1", "mu2", "scale"}  # with only these free, no density can shrink onto a point


class Mixture(Distribution):
    """A weighted sum of components of one family. It has the methods that they have.

    Each parameter gains a leading component axis. A fit runs EM from several deterministic starts,
    then Newton, and returns the highest regular maximum. Components that can be swapped are ordered by
    the first coordinate of their mean. A maximum is a spike, and is ignored, if a component is 1e12 times
    narrower than the data, or is 10 times narrower than the rest while holding fewer than 3 (d + 1)
    observations of d variables. If there are only spikes, the status is ``no_mle``.

    Parameters
    ----------
    components : sequence of Model
        Of one family, with the same ``trials``. Each may fix its own parameters.
    weights : array_like, optional
        They must sum to 1.

    Examples
    --------
    >>> truth = lc.Mixture([lc.Normal(mu=0, sigma=1), lc.Normal(mu=8, sigma=2)], weights=[0.3, 0.7])
    >>> fit = lc.fit(lc.Mixture([lc.Normal(), lc.Normal()]), truth.rvs(5000, rng=1))
    >>> fit.params["weights"].round(1), fit.params["sigma"].round()
    (array([0.3, 0.7]), array([1., 2.]))
    """

    components: tuple[Any, ...]
    weights: Any
    _no_mle = (
        "no start led to a single regular maximum: a component collapses onto data points or escapes into an "
        "open class, or these data cannot tell the components apart"
    )

    def __new__(cls, components: Iterable[Any] = (), weights: ArrayLike | None = None) -> Self:
        if isinstance(components, Model):
            raise TypeError(f"components must be a list of models, such as [{components!r}] * 2")
        parts = tuple(map(require_model, components))
        if not parts:
            raise ValueError("a mixture needs at least one component")
        if len(families := {part._name for part in parts}) > 1:
            raise ValueError(f"components must be of one family, not {' and '.join(sorted(families))}")
        if isinstance(parts[0], Mixture):
            raise ValueError("a component cannot itself be a mixture: list all the components in one")
        univariate = isinstance(parts[0], Univariate)
        kind = with_methods(Mixture if univariate else _MultivariateMixture, univariate, isinstance(parts[0], Discrete))
        self: Any = super().__new__(kind)
        self.__dict__["components"] = parts
        return self  # type: ignore[no-any-return]

    def __init__(self, components: Iterable[Any], weights: ArrayLike | None = None) -> None:
        first = self.components[0]
        if any(
            part.fix(**dict.fromkeys(first._parameters)) != first.fix(**dict.fromkeys(first._parameters))
            for part in self.components
        ):
            raise ValueError("all components must have the same trials")
        shapes = {part._event_shape() for part in self.components} - {None}
        if len(shapes) > 1:
            raise ValueError(f"the components' observations differ in shape: {sorted(shapes)}")
        for part in self.components:
            if part._event_shape() is not None:
                part._layout(part._event_shape())  # refuses arrays of distributions
        shares = None if weights is None else SIMPLEX.check(weights, "weights")
        if shares is not None and shares.shape != (len(self.components),):
            raise ValueError(f"there are {len(self.components)} components, but weights has shape {shares.shape}")
        values = {name: _stacked([part._values[name] for part in self.components]) for name in first._parameters}
        values |= {"weights": shares} | {name: first._values[name] for name in first._constants}
        self.__dict__.update(
            {name: value for name, value in values.items() if not hasattr(type(self), name)},
            _values=FrozenDict(values),
            _parameters={**first._parameters, "weights": SIMPLEX},
            _constants=first._constants,
            _event_ndim=first._event_ndim,
            _counts_trials=first._counts_trials,
            _row_cost=500 * first._row_cost * len(self.components),
        )

    def fix(self, **values: Any) -> Self:
        """Copy the mixture with other values, one for each component. None frees a parameter.

        Examples
        --------
        >>> lc.Mixture([lc.Poisson(), lc.Poisson()]).fix(mu=[0, None])
        Mixture([Poisson(mu=0.0), Poisson()])
        """
        self._require_names(values)
        weights, count = values.pop("weights", self.weights), len(self.components)
        for name, value in values.items():
            if value is None or name in self._constants:
                values[name] = [value] * count
            elif not np.iterable(value) or len(list(value)) != count:
                raise ValueError(
                    f"{name} needs one value for each of {count} components, but is {display.brief(value)}"
                )
        parts = [
            part.fix(**{name: list(value)[c] for name, value in values.items()})
            for c, part in enumerate(self.components)
        ]
        return type(self)(parts, weights)

    def membership(self, x: ArrayLike) -> Doubles:
        """The probability that each observation came from each component, on a new last axis.

        Examples
        --------
        >>> lc.Mixture([lc.Normal(0, 1), lc.Normal(4, 1)], [0.5, 0.5]).membership(2)
        array([0.5, 0.5])
        """
        points = as_numbers(x, "x")
        self._arguments(points)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.stack([part._terms(points, 0)[0] for part in self.components], axis=-1) + np.log(self.weights)
            odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def _event_shape(self) -> Shape | None:
        return next((shape for part in self.components if (shape := part._event_shape()) is not None), None)

    def _structure(self, event_shape: Shape) -> Structure:
        part, own_slots, own_groups = self.components[0]._structure(event_shape)
        count, size = len(self.components), part.n_parameters
        require_size(count * (size + 1), "this mixture", _MOST_PARAMETERS)
        firsts, weights = size * np.arange(count), size * count + np.arange(count)
        slots = {name: np.add.outer(firsts, places) for name, places in own_slots.items()} | {"weights": weights}
        groups = (*(first + group for first in firsts for group in own_groups), weights)
        can_spike = isinstance(self, Continuous) and any(set(each.free) - _LOCATIONS for each in self.components)
        return mixture.Mixture(part, count, can_spike), slots, groups

    def _given(self, family: Family, slots: Mapping[str, Slots]) -> list[float]:
        part = self.components[0]._structure(self._event_shape() or ()) if self._event_shape() is not None else None
        if part is None:
            given = [math.nan] * (family.n_parameters - len(self.components))
        else:
            given = [value for each in self.components for value in each._given(*part[:2])]
        return given + ([math.nan] * len(self.components) if self.weights is None else self.weights.tolist())

    def _as_fitted(self, truth: Self) -> Self:
        """`truth` with its components in the order that a fit of this model gives them."""
        weights = [None] * len(self.components) if self.weights is None else self.weights
        kinds = list(zip(self.components, weights, strict=True))
        means = [
            np.ravel(part.mean()).max() if isinstance(part, Univariate) else np.ravel(part.mean())[0]
            for part in truth.components
        ]
        order = np.arange(len(kinds))
        for kind in set(kinds):
            places = [c for c, each in enumerate(kinds) if each == kind]
            order[places] = sorted(places, key=lambda c: (truth.weights[c] == 0, means[c]))
        return type(self)([truth.components[c] for c in order], truth.weights[order])

    def _known_columns(self, constants: Mapping[str, Any], x: Numbers | Ragged | None) -> dict[str, Any]:
        return dict(self.components[0]._known_columns(constants, x))

    def _with_known(self, columns: Mapping[str, Doubles]) -> Self:
        return type(self)([part._with_known(columns) for part in self.components], self.weights)

    def _log_constants(self, x: Doubles, known: Doubles) -> Doubles:
        return np.asarray(self.components[0]._log_constants(x, known))

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return True

    @property
    def _name(self) -> str:
        return "Mixture"

    def _require_tails(self, purpose: str) -> None:
        self.components[0]._require_tails(purpose)

    def _draws_natively(self) -> bool:
        return bool(self.components[0]._draws_natively())

    @property
    def _python_sampler(self) -> Any:
        return None if self.components[0]._python_sampler is None else self._draw_by_component

    def _draw_by_component(self, rng: Seed, size: Shape) -> Any:
        generator = np.random.default_rng(rng)
        labels = generator.choice(len(self.components), size, p=self.weights)
        drawn = np.empty(size)
        for label, part in enumerate(self.components):
            np.copyto(drawn, part._python_sampler(generator, size), where=labels == label)
        return drawn

    def _require_drawable(self) -> None:
        for part in self.components:
            part._require_drawable()

    def _key(self) -> tuple[object, ...]:
        return self.components, None if self.weights is None else self.weights.tobytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.components, self.weights)

    def __repr__(self) -> str:
        weights = "" if self.weights is None else f", weights={display.brief(self.weights)}"
        return f"Mixture({list(self.components)!r}{weights})"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class _MultivariateMixture(Mixture):
    def marginal(self, *index: Any) -> Mixture:
        """The mixture of the components' own margins."""
        return Mixture([part.marginal(*index) for part in self.components], self.weights)

    def _mean(self) -> Doubles:
        return np.tensordot(self.weights, [part.mean() for part in self.components], 1)

    def _covariance(self) -> Doubles:
        offsets = np.array([part.mean() for part in self.components]) - self._mean()
        offsets = offsets.reshape(*offsets.shape[: offsets.ndim - self._event_ndim], -1)
        spreads = np.array([part.cov() for part in self.components]) + offsets[..., :, None] * offsets[..., None, :]
        return np.tensordot(self.weights, spreads, 1)


def _stacked(values: list[Any]) -> Doubles | None:
    return None if any(value is None for value in values) else read_only(np.array(values))
