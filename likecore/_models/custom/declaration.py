"""The parameters that a user declares, and the models that come of them."""

import io
import math
import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from likecore._data.inputs import Shape, suggestion
from likecore._models.distribution import Distribution
from likecore._models.domains import SIMPLEX, UNIT, Domain
from likecore._models.identity import Undescribed
from likecore._models.kinds import with_methods
from likecore._models.model import Maker, Structure

MOST_DECLARED = 100
SUM_TOLERANCE = 1e-9

Declared = Mapping[Any, Domain]  # a key is a name, or for SIMPLEX a tuple of names
Function = Callable[..., Any]
Start = Mapping[str, float] | Function | None
Range = tuple[float, float, bool, int]


def read_declared(params: Declared) -> tuple[dict[str, Domain], list[tuple[str, ...]]]:
    """Each parameter's domain, and the groups that sum to 1."""
    if not isinstance(params, Mapping) or not params:
        raise ValueError("params must map at least one name to its range, as in {'mu': lc.REAL}")
    domains: dict[str, Domain] = {}
    for key, domain in params.items():
        if not isinstance(domain, Domain):
            raise TypeError(f"the range of {key!r} must be such as lc.REAL or lc.Interval(0, 2), not {domain!r}")
        if (domain is SIMPLEX) != (isinstance(key, tuple) and len(key) > 1):
            raise ValueError(f"lc.SIMPLEX, and nothing else, goes with a tuple of several names; the key is {key!r}")
        for name in key if domain is SIMPLEX else [key]:
            require_new_name(name, domains)
            domains[name] = UNIT if domain is SIMPLEX else domain
    if len(domains) > MOST_DECLARED:
        raise ValueError(f"there are {len(domains):,} parameters; the limit is {MOST_DECLARED}")
    return domains, [key for key in params if isinstance(key, tuple)]


def require_new_name(name: object, taken: Any) -> None:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise ValueError(f"a name must be a Python identifier with no leading underscore, not {name!r}")
    if name in taken:
        raise ValueError(f"the name {name!r} is used twice")
    if name in ("self", "method", "kernel", "about"):
        raise ValueError(f"the name {name!r} is taken by an option of the methods that receive parameters")


def check_start(start: Start, domains: Mapping[str, Domain]) -> Start:
    """A function as it is, or a copy of the values."""
    if start is None or callable(start):
        return start
    if not isinstance(start, Mapping):
        raise TypeError(f"start must map parameter names to values, or be a function of the data, not {start!r}")
    for name, value in start.items():
        if name not in domains:
            raise ValueError(f"start names {name!r}, which is no parameter; {suggestion(name, domains)}")
        domains[name].check(value, f"the start of {name}")
    return dict(start)


def ranges_of(domains: Sequence[Domain], groups: Sequence[Any]) -> list[Range]:
    first = {int(slot): int(group[0]) for group in groups for slot in group}
    return [(each.low, each.high, each.closed, first.get(slot, -1)) for slot, each in enumerate(domains)]


@dataclass(frozen=True, eq=False)
class Definition(Maker):
    """What `family` and `categorical` return. Call it like a built-in family, to make a model."""

    name: str
    kind: type
    univariate: bool
    discrete: bool
    parameters: Mapping[str, Domain]
    constants: tuple[str, ...]
    structure: Structure
    event_shape: Shape
    identity: bytes  # equal, in any process, for definitions that compute the same
    start: Start
    extras: Any  # whatever else its kind needs
    distinction: Hashable = None  # what else must be equal, where a function could not be traced

    def __call__(self, /, **values: Any) -> Any:
        return with_methods(self.kind, self.univariate, self.discrete)(self, values)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # the extras may hold lambdas

        state = io.BytesIO()
        pickler = cloudpickle.Pickler(state)
        pickler.persistent_id = lambda value: "self" if value is self else None  # a sampler may call its own family
        pickler.dump(self.__dict__)
        return _restore, (state.getvalue(),)

    def __repr__(self) -> str:
        return f"<family {self.name}({', '.join([*self.parameters, *self.constants])})>"


class Defined(Distribution):
    """A model of a `Definition`."""

    _definition: Definition
    _extras: Any
    _row_cost = 32
    _no_mle = (
        "the likelihood has no single maximum: it is flat in some direction, so the parameters are "
        "unidentifiable, or it rises for ever towards an edge of their range"
    )

    def __init__(self, definition: Definition, values: Mapping[str, Any]) -> None:
        self.__dict__.update(_definition=definition, _parameters=definition.parameters, _constants=definition.constants)
        names = dict.fromkeys([*definition.parameters, *definition.constants])
        self.__dict__.update(_values=names, _extras=definition.extras, _default_start=definition.start)
        self._require_names(values)
        super().__init__(**{**names, **values})
        if not self._is_traced():
            for group in definition.structure[2]:
                self._check_shares(group)

    def _check_shares(self, group: Any) -> None:
        slots = self._definition.structure[1]
        names = [name for name, slot in slots.items() if np.ndim(slot) == 0 and slot in group]
        given = [self._values[name] for name in names if self._values[name] is not None]
        total = np.asarray(sum(given))
        least = 1 if names and len(given) == len(names) else 0
        if (total > 1 + SUM_TOLERANCE).any() or (total < least - SUM_TOLERANCE).any():
            raise ValueError(f"{', '.join(names)} must sum to 1, but those given sum to {total}")

    @property
    def _name(self) -> str:
        return self._definition.name

    def fix(self, **values: object) -> Self:
        return type(self)(self._definition, {**self._values, **values})

    def _event_shape(self) -> Shape:
        return self._definition.event_shape

    def _structure(self, event_shape: Shape) -> Structure:
        return self._definition.structure

    def _has_regular_edge(self, name: str, value: float) -> bool:
        return math.isfinite(value)

    def _key(self) -> tuple[object, ...]:
        return self._definition.identity, Undescribed(self._definition.distinction), *super()._key()[1:]

    def __reduce__(self) -> tuple[Any, ...]:
        return _instantiate, (self._definition, dict(self._values))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _restore(state: bytes) -> Definition:
    definition = Definition.__new__(Definition)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Definition:
            return definition

    definition.__dict__.update(Unpickler(io.BytesIO(state)).load())
    return definition


def _instantiate(definition: Definition, values: dict[str, Any]) -> Any:
    return definition(**values)
