"""Models whose parameters are functions of others: reparameterisations, and categorical models."""

import hashlib
import inspect
import math
import pickle
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from _likecore.tape.mapped import Mapped
from _likecore.tape.tape import Tape
from likecore.custom.declaration import Declared, Defined, Definition, ranges_of, read_declared, require_new_name
from likecore.domains import Domain
from likecore.families.base import Arguments, Discrete, Distribution
from likecore.families.multinomial import Multinomial
from likecore.families.univariate import Univariate
from likecore.inputs import Doubles, Numbers, Ragged, suggestion
from likecore.layout import Layout
from likecore.placement import domain_of_slot
from likecore.tracing import derivatives
from likecore.tracing.compiler import compile_tape
from likecore.tracing.graph import Graph
from likecore.tracing.run import as_node, trace

Function = Callable[..., Any]


class _Extras(NamedTuple):
    base: Distribution  # with its parameters free
    layout: Layout
    tape: Tape
    labels: tuple[Any, ...] | None = None


def categorical(*, params: Declared, start: Mapping[str, float] | None = None) -> Callable[[Function], Definition]:
    """Turn a function from parameters to cell probabilities into a family of multinomial models.

    The function is traced, as for `family`. It returns a sequence, or a dict whose keys label the cells.
    Data are rows of counts; a dict, or a pandas object with those labels, is matched by label.

    Parameters
    ----------
    params : mapping
        As for `family`.
    start : mapping, optional
        The default start of a fit.

    Returns
    -------
    decorator
        The decorated name makes models. They also take ``trials``, as `Multinomial` does.

    Examples
    --------
    >>> @lc.categorical(params={"a": lc.UNIT})
    ... def genotypes(a):
    ...     return {"AA": a * a, "Aa": 2 * a * (1 - a), "aa": (1 - a) ** 2}
    >>> round(lc.fit(genotypes(), {"aa": 30, "Aa": 50, "AA": 20}).params["a"], 6)
    0.45
    """

    def define(function: Function) -> Definition:
        labels: list[Any] = []

        def cells(**values: Any) -> Any:
            result = function(**values)
            labels.extend(result if isinstance(result, Mapping) else ())
            return list(result.values()) if isinstance(result, Mapping) else result

        name = getattr(function, "__name__", "categorical")
        return _define(name, Multinomial(), params, {"p": cells}, start, labels)

    return define


def reparameterize(model: Distribution, params: Declared, maps: Mapping[str, Function]) -> Any:
    if not maps:
        raise ValueError("name a parameter to replace, as in sigma=lambda var: np.sqrt(var)")
    for name, function in maps.items():
        if name not in model.free:
            raise ValueError(f"{model!r} has no free parameter {name!r}; {suggestion(name, model.free)}")
        if not callable(function):
            raise TypeError(f"{name} must be a function of the new parameters, not {function!r}")
    definition = _define(f"{model._name}.reparameterized", model, params, maps)
    return definition(**{name: value for name, value in model._values.items() if name not in maps})


def _define(
    name: str,
    model: Distribution,
    params: Declared,
    maps: Mapping[str, Function],
    start: Any = None,
    labels: Sequence[Any] = (),
) -> Definition:
    new, named_groups = read_declared(params)
    kept = [each for each in model._parameters if each not in maps]
    for each in new:
        require_new_name(each, [*kept, *model._constants])
    if (event_shape := model._event_shape()) is None:  # only the maps' results tell it
        trial = Graph(len(new), 0)
        results = _call_maps(maps, dict(zip(new, trial.inputs, strict=True)))
        event_shape = next(iter(results.values())).shape[-model._event_ndim :]
        labels = labels[: math.prod(event_shape)]
    layout = model._layout(event_shape)
    # The new parameters stand where the first replaced one stood.
    first = list(model._parameters).index(next(each for each in model._parameters if each in maps))
    order = [*kept[:first], *new, *kept[first:]]
    places: dict[Any, int] = {}  # by new name, or by the model's own slot
    for each in order:
        for key in [each] if each in new else np.ravel(layout.slots[each]).tolist():
            places.setdefault(key, len(places))
    relocate = np.vectorize(places.__getitem__)
    slots = {
        each: places[each]
        if each in new
        else relocate(layout.slots[each])
        if np.ndim(layout.slots[each])
        else places[layout.slots[each]]
        for each in order
    }
    groups = (*map(relocate, named_groups), *(relocate(group) for group in layout.groups if int(group[0]) in places))
    graph = Graph(len(places), 0)
    inputs = np.array(graph.inputs, dtype=object)
    outputs = {key: inputs[place] for key, place in places.items() if not isinstance(key, str)}
    outputs |= {
        slot: graph.node(value)
        for slot, value in enumerate(layout.given)
        if not math.isnan(value) and layout.name_of(slot) in layout.free
    }
    for each, result in _call_maps(maps, {each: inputs[slots[each]] for each in order}).items():
        if result.shape != np.shape(layout.slots[each]):
            raise ValueError(
                f"{each} must have shape {np.shape(layout.slots[each])}, but its function gives {result.shape}"
            )
        outputs |= {
            slot: as_node(graph, value, each)
            for slot, value in zip(np.ravel(layout.slots[each]).tolist(), result.flat, strict=True)
        }
    values = [outputs[slot] for slot in range(len(layout.given))]
    for each in new:
        grouped = any(each in group for group in named_groups)
        if not grouped and not any(value.parameters >> places[each] & 1 for value in values):
            raise ValueError(f"nothing depends on {each}, so no data could identify it")
    slopes = [term for value in values for term in derivatives.terms(graph, value)[1:]]
    tape = compile_tape(graph, values + slopes, len(values))
    domains = [new[key] if isinstance(key, str) else domain_of_slot(layout, key) for key in places]
    _require_sums_of_one(tape, layout, domains, groups)
    native = Mapped(layout.family, ranges_of(domains, groups), tape)
    return Definition(
        name,
        Reparameterized,
        isinstance(model, Univariate),
        isinstance(model, Discrete),
        {each: new[each] if each in new else model._parameters[each] for each in order},
        model._constants,
        (native, slots, groups),
        event_shape,
        hashlib.blake2b(repr(model._key()[0]).encode() + pickle.dumps((tape, order, list(labels)))).digest(),
        (
            _Extras(model.fix(**dict.fromkeys(model._parameters)), layout, tape, tuple(labels[: len(values)]) or None),
            start,
        ),
    )


def _call_maps(maps: Mapping[str, Function], values: Mapping[str, Any]) -> dict[str, Any]:
    results = {}
    for name, function in maps.items():
        wanted = inspect.signature(function).parameters
        takes_all = any(each.kind == each.VAR_KEYWORD for each in wanted.values())
        for each in wanted.values():
            if each.name not in values and each.default is each.empty and each.kind == each.POSITIONAL_OR_KEYWORD:
                raise ValueError(
                    f"the function for {name} takes {each.name!r}, which is no parameter; "
                    f"{suggestion(each.name, values)}"
                )
        results[name] = np.array(
            trace(function, **{key: values[key] for key in values if takes_all or key in wanted}), dtype=object
        )
        if results[name].ndim == 0 and name == "p" and len(maps) == 1 and takes_all:
            raise ValueError("the function must return the probability of each cell, as a sequence or a dict")
    return results


def _require_sums_of_one(tape: Tape, layout: Layout, domains: Sequence[Domain], groups: Sequence[Any]) -> None:
    """At scattered points, since an identity that holds at all of them holds everywhere."""
    shares = np.random.default_rng(0).uniform(0.05, 0.95, (len(domains), 32))
    points = np.array([each.spread_over(share) for each, share in zip(domains, shares, strict=True)])
    for group in groups:
        points[group] /= points[group].sum(axis=0)
    values = evaluate.run_tape(tape, list(points), len(layout.given), points.shape[1])
    for group in layout.groups:
        totals = values[group].sum(axis=0)
        wrong = totals[abs(totals - 1) > 1e-9]
        if wrong.size:
            raise ValueError(f"the probabilities must sum to 1 whatever the parameters, but can sum to {wrong[0]:.6g}")


class Reparameterized(Defined):
    """Its `base` is the same distribution in the original parameters."""

    def __init__(self, definition: Definition, values: Mapping[str, Any]) -> None:
        extras, start = definition.extras
        base = extras.base
        self.__dict__.update(
            _extras=extras, _default_start=start, _event_ndim=base._event_ndim, _counts_trials=base._counts_trials
        )
        super().__init__(definition, values)
        if not self.free and not self._is_traced():
            self.__dict__["base"] = self._original()  # which refuses values that map out of range

    def _original(self) -> Any:
        layout = self._extras.layout
        arguments = Arguments(layout.family, self._parameter_columns(self._definition.structure[1]), ())
        shape = arguments.shape()
        points = evaluate.run_tape(self._extras.tape, arguments.flat(shape), len(layout.given), math.prod(shape))
        points = points.T.reshape(*shape, -1)
        for group in layout.groups:
            points[..., group] /= points[..., group].sum(axis=-1, keepdims=True)
        constants = {name: self._values[name] for name in self._constants}
        return self._extras.base.fix(**{name: points[..., slots] for name, slots in layout.slots.items()}, **constants)

    def _check(self, name: str, value: Any) -> Any:
        return self._extras.base._check(name, value) if name in self._constants else super()._check(name, value)

    def _as_row(self, x: Any) -> Any:
        labels = self._extras.labels
        given = (
            list(x.columns if hasattr(x, "columns") else x.keys())
            if hasattr(x, "columns") or hasattr(x, "keys")
            else None
        )
        if (
            labels is None
            or given is None
            or (not isinstance(x, Mapping) and given == list(range(len(given))) and set(given) != set(labels))
        ):
            return super()._as_row(x)
        for label in given:
            if label not in labels:
                raise ValueError(f"{self._name} has no cell {label!r}; {suggestion(label, labels)}")
        if not isinstance(x, Counter) and (absent := [label for label in labels if label not in given]):
            raise ValueError(f"the data have no count for {', '.join(map(repr, absent))}; give 0 for an empty cell")
        return np.stack([np.asarray(x[label]) for label in labels], axis=-1)

    def _terms(self, x: ArrayLike, order: int) -> Doubles:
        return super()._terms(self._as_row(x) if self._counts_trials else x, order)

    def _known_columns(self, constants: Mapping[str, Any], x: Numbers | Ragged | None) -> dict[str, Any]:
        return dict(self._extras.base._known_columns(constants, x))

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
        if name.startswith("_") or "base" not in self.__dict__:
            raise AttributeError(
                f"{self._name} has no attribute {name!r}"
                + " until its parameters are given" * ("base" not in self.__dict__)
            )
        return getattr(self.base, name)
