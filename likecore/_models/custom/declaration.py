"""The parameters that a user declares, and the models that come of them."""

import io
import pickle
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from likecore._base.checks import require_choice, suggestion
from likecore._base.types import Indices, Values
from likecore._models.domains import SIMPLEX, UNIT, Domain
from likecore._models.identity import Undescribed
from likecore._models.kinds import Composed, with_methods
from likecore._models.model import Declared, Maker, is_traced
from likecore._models.specification import CENTRES, SCALES, Parameter, Role, Specification, Start

MOST_DECLARED = 100
SUM_TOLERANCE = 1e-9
ROW_COST = 32
ENDS = Role.LOWER_END, Role.UPPER_END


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
            domains[require_new_name(name, domains)] = UNIT if domain is SIMPLEX else domain
    if len(domains) > MOST_DECLARED:
        raise ValueError(f"there are {len(domains):,} parameters; the limit is {MOST_DECLARED}")
    return domains, [key for key in params if isinstance(key, tuple)]


def require_new_name(name: object, taken: Container[str]) -> str:
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise ValueError(f"a name must be a Python identifier with no leading underscore, not {name!r}")
    if name in taken:
        raise ValueError(f"the name {name!r} is used twice")
    if name in ("self", "method", "kernel", "about"):
        raise ValueError(f"the name {name!r} is taken by an option of the methods that receive parameters")
    return name


def read_roles(
    roles: Mapping[str, str] | None, parameters: Collection[str], constants: Collection[str] = (), *, ends: bool
) -> dict[str, Role]:
    """`ends` says whether a value may be declared an end of the support, which is all that a constant can be."""
    if not isinstance(roles, Mapping | None):
        raise TypeError(f"roles must map names to their parts, as in {{'m': 'mean'}}, not {roles!r}")
    for name, role in (roles or {}).items():
        if name not in parameters and name not in constants:
            raise ValueError(f"roles names {name!r}, which is no parameter; {suggestion(name, parameters)}")
        choices = [*CENTRES, *SCALES, Role.SHAPE] if name in parameters else []
        if ends:
            choices += ENDS
        require_choice(role, [each.value for each in choices], f"the role of {name}")
    return {name: Role(role) for name, role in (roles or {}).items()}


def declare_parameters(domains: Mapping[str, Domain], roles: Mapping[str, Role]) -> tuple[Parameter, ...]:
    """Nothing is known of their edges, so each is taken to be regular."""
    return tuple(Parameter(name, domain, roles.get(name), domain.finite_ends) for name, domain in domains.items())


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


def ranges_of(domains: Sequence[Domain], groups: Sequence[Indices]) -> list[tuple[float, float, bool, int]]:
    """As they enter a family's identity, on which seeds and stores depend."""
    first = {int(slot): int(group[0]) for group in groups for slot in group}
    return [(each.low, each.high, each.closed, first.get(slot, -1)) for slot, each in enumerate(domains)]


@dataclass(frozen=True, eq=False)
class Definition(Maker):
    """What `family` and `categorical` return. Call it like a built-in family, to make a model."""

    specification: Specification
    kind: type["Defined"]

    def __post_init__(self) -> None:
        self.specification.layout()  # so that the core refuses now what it cannot run

    def __call__(self, /, **values: object) -> "Defined":
        return with_methods(self.kind, self.specification.support)(self, values)

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle  # it may hold lambdas

        state = io.BytesIO()
        pickler = cloudpickle.Pickler(state)
        pickler.persistent_id = lambda value: "self" if value is self else None  # a sampler may call its own family
        pickler.dump(self.__dict__)
        return _restore, (type(self), state.getvalue())

    def __repr__(self) -> str:
        return f"<family {self.specification.name}({', '.join(self.specification.names)})>"


class Defined(Composed):
    """A model of a `Definition`."""

    _definition: Definition

    def __init__(self, definition: Definition, values: Values) -> None:
        specification = definition.specification
        names = dict.fromkeys(specification.names)
        self.__dict__.update(specification=specification, _definition=definition, _values=names)
        self._require_names(values)
        super().__init__(**{**names, **values})
        if not is_traced(self):
            for group in specification.layout().groups:
                self._check_shares(group)

    def _check_shares(self, group: Indices) -> None:
        slots = self.specification.layout().slots
        names = [name for name, slot in slots.items() if np.ndim(slot) == 0 and slot in group]
        given = [self._values[name] for name in names if self._values[name] is not None]
        total = np.asarray(sum(given))
        least = 1 if names and len(given) == len(names) else 0
        if (total > 1 + SUM_TOLERANCE).any() or (total < least - SUM_TOLERANCE).any():
            raise ValueError(f"{', '.join(names)} must sum to 1, but those given sum to {total}")

    def fix(self, **values: object) -> Self:
        return type(self)(self._definition, {**self._values, **values})

    def _key(self) -> tuple[object, ...]:
        identity = self.specification.identity
        assert identity is not None
        return identity.digest, Undescribed(identity.distinction), *super()._key()[1:]

    def __reduce__(self) -> tuple[object, ...]:
        return partial(self._definition, **self._values), ()


def _restore(kind: type[Definition], state: bytes) -> Definition:
    definition = kind.__new__(kind)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Definition:
            return definition

    definition.__dict__.update(Unpickler(io.BytesIO(state)).load())
    return definition
