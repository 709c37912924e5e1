"""What a family declares about itself. Every feature asks this, and none looks at a name or a class."""

import math
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from _likecore.model import specification as core
from _likecore.model.family import Family
from _likecore.tape.tape import Tape
from likecore._base.frozen import computed_once
from likecore._base.types import Doubles, Indices, Label, Shape, UserFunction, Value, Values
from likecore._models.domains import COUNT, NONNEGATIVE, OPEN_UNIT, POSITIVE, REAL, Domain
from likecore._models.layout import Arrangement, Layout, Slots

Start: TypeAlias = Mapping[str, float] | UserFunction | None  # the function takes a sample
Statistics: TypeAlias = dict[str, Value]


class Role(StrEnum):
    """The part that a parameter or a known constant plays."""

    MEAN = "mean"  # the mean is proportional to it
    LOCATION = "location"  # adding to it adds as much to x
    INTERCEPT = "intercept"  # a location to which other parameters add
    LOG_LOCATION = "log_location"  # a location of log(x), or of the logarithm of the mean
    SCALE = "scale"  # multiplying it multiplies x, or its distance from the location
    RATE = "rate"  # an inverse scale
    SHAPE = "shape"
    CUTS = "cuts"  # between ordered levels. Only their distances from the intercept matter
    LOWER_END = "lower_end"  # of the support
    UPPER_END = "upper_end"
    WEIGHT = "weight"  # of a mixture's components
    INFLATION = "inflation"  # the probability of an atom
    TRIALS = "trials"
    LOWER_BOUND = "lower_bound"  # of a truncation
    UPPER_BOUND = "upper_bound"


CENTRES = Role.MEAN, Role.LOCATION, Role.INTERCEPT, Role.LOG_LOCATION
SCALES = Role.SCALE, Role.RATE


_CORE_ROLES: dict[Role | None, core.Role] = {
    Role.MEAN: core.Role.MEAN,
    Role.LOCATION: core.Role.LOCATION,
    Role.SCALE: core.Role.SCALE_OF_X,
    Role.LOWER_END: core.Role.SUPPORT_START,
    Role.UPPER_END: core.Role.SUPPORT_END,
    Role.TRIALS: core.Role.NUMBER_OF_TRIALS,
}
CORE_SUPPORTS = {
    REAL: core.Support.REAL_LINE,
    POSITIVE: core.Support.POSITIVE_LINE,
    NONNEGATIVE: core.Support.HALF_LINE,
    OPEN_UNIT: core.Support.UNIT_LINE,
    COUNT: core.Support.COUNTS,
}


class Composition(Enum):
    """How a family is made of its parts."""

    WRAPPER = "wrapper"
    MIXTURE = "mixture"
    REGRESSION = "regression"
    REPARAMETERIZATION = "reparameterization"


class Parameter(NamedTuple):
    """At a regular edge the information stays finite, so that a test of it has a half-normal limit."""

    name: str
    domain: Domain
    role: Role | None = None
    regular_edges: tuple[float, ...] = ()
    regular_above: float | None = None  # at or below it, the information is infinite and estimates are not normal


class Constant(NamedTuple):
    """A value that is known for each observation, and never estimated."""

    name: str
    domain: Domain = REAL
    role: Role | None = None


TRIALS = Constant("trials", COUNT, Role.TRIALS)


class Support(NamedTuple):
    """Where observations lie: in `domain`, and not beyond any parameter or constant that `lower` or `upper` names."""

    domain: Domain
    lower: tuple[str, ...] = ()
    upper: tuple[str, ...] = ()
    atoms: tuple[float, ...] = ()  # values that have a probability of their own
    ndim: int = 0  # the axes of one observation
    shape: Shape | None = ()  # their lengths, or None if the parameters or the data tell
    labels: tuple[Label, ...] = ()  # of the cells, where data are matched by label

    @property
    def discrete(self) -> bool:
        return self.domain == COUNT

    @property
    def counts_trials(self) -> bool:
        """Whether one observation already is a whole sample, as a row of counts is."""
        return self.ndim > 0 and self.discrete

    def bounded_only_by(self, names: Container[str]) -> "Support":
        lower, upper = (tuple(name for name in ends if name in names) for ends in (self.lower, self.upper))
        return self._replace(lower=lower, upper=upper)


class SpecialCase(NamedTuple):
    """Another family, which this one is `at` these values.

    `convert` gives the other parameters from that family's values, None where free. By default they keep their names.
    A family whose observations have an axis fewer is the case in which all rows share their parameters.
    """

    family: "Specification"
    at: Values
    convert: Callable[..., Values] | None = None
    reciprocals: tuple[tuple[str, str], ...] = ()  # a parameter of that family, and this one's that is 1 over it
    renames: tuple[tuple[str, str], ...] = ()  # likewise, but this one's is the same on the scales of their links
    tied: str | None = None  # a parameter of that family that sets several of this one's, and shifts the renamed


class Identity(NamedTuple):
    """What tells a user's family from others. A built-in one has only its name."""

    digest: bytes  # equal, in any process, for families that compute the same
    distinction: Hashable = None  # what else must be equal, where a function could not be traced


class Switches(NamedTuple):
    """The conditions on which a formula changes its form."""

    tape: Tape  # gives each as 0 or 1
    names: tuple[str, ...]  # of its inputs, with "" for x
    are_pointwise: tuple[bool, ...]  # whether each holds only at single values
    numbers: tuple[float, ...]  # those in the formula, at which one is likely to change


def _nothing_left_out(x: Doubles, known: Doubles) -> Doubles:
    return np.zeros(len(x))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Specification:
    """A family, without any values. Where a function's arguments end in ``**values``, it gets a model's."""

    name: str
    variant: tuple[Hashable, ...] = ()  # what tells apart the built-in families that have this name
    parameters: tuple[Parameter, ...]
    constants: tuple[Constant, ...] = ()
    support: Support
    has_levels: bool = False  # whether an observation may be one of the support's labels
    unit_powers: tuple[int, ...] = ()  # the power of x's unit that each parameter has, if their roles do not say

    is_flat: bool = False  # whether the density is the same all over the support
    jumps_at_ends: bool = False  # whether the density is highest at an end of the support, and drops to 0 there
    normal_errors: tuple[str, str] | None = None  # the mean and standard deviation, if x or log(x) is normal
    kernel: Callable[..., Family]  # makes the core's family from its `Declaration`, or from the family of its part
    arrange: Callable[..., Arrangement] | None = None  # (*event_shape); by default each parameter has one slot
    row_cost: int = 1  # the time that a fit takes per observation, relative to the quickest
    start: Start = None
    no_mle: str | None = None  # the words for its hints' proof that there is no maximum

    log_constants: Callable[[Doubles, Doubles], Doubles] = _nothing_left_out  # (x, known) -> what the kernel omits
    sufficient_statistics: Callable[..., Statistics | None] | None = None  # (x, weights, known, **values)
    total_suffices: bool = False  # whether counts that share their arguments say no more than their number and sum
    covariance_from_errors: Callable[..., Doubles] | None = None  # (point, errors, layout, slots); a batch keeps none
    special_cases: tuple[SpecialCase, ...] = ()
    scipy_twin: Callable[..., object] | None = None  # (scipy.stats, **values) -> a frozen distribution, or None
    opaque: bool = False  # whether only Python can compute its likelihood, and only for a whole sample
    draws_natively: bool = True
    has_sampler: bool = False  # whether the user gave it one, or gave one to its part
    check_draws: Callable[..., None] | None = None  # (**values) raises if they cannot be sampled
    lacks_tails: str | None = None  # the name of the family, this or a part, that has no distribution function
    sums_tails: bool = False  # whether they are sums of a user's formula, which must then have a total mass of 1

    composition: Composition | None = None
    parts: tuple["Specification", ...] = ()
    mapping: Tape | None = None  # of a reparameterization, from its flat point to its part's
    identity: Identity | None = None
    switches: tuple[Switches, ...] = ()  # of each formula that it rests on
    find_roles: Callable[["Specification"], Mapping[str, Role]] | None = None  # the undeclared ones

    def __repr__(self) -> str:
        return f"<specification of {self.name}({', '.join(self.names)})>"

    @computed_once
    def domains(self) -> Mapping[str, Domain]:
        """Of the parameters, in order."""
        return {each.name: each.domain for each in self.parameters}

    @computed_once
    def constant_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.constants)

    @computed_once
    def names(self) -> tuple[str, ...]:
        """Of the parameters, and then the constants."""
        return *self.domains, *self.constant_names

    @computed_once
    def checks(self) -> Mapping[str, Callable[[object, str], Value]]:
        of_constants = {each.name: each.domain.check_known for each in self.constants}
        return {each.name: each.domain.check for each in self.parameters} | of_constants

    @computed_once
    def is_built_in(self) -> bool:
        return self.identity is None and not self.parts

    @computed_once
    def has_mixture(self) -> bool:
        """Whether it is one, or is built on one."""
        return self.composition is Composition.MIXTURE or any(part.has_mixture for part in self.parts)

    @computed_once
    def has_unlike_parts(self) -> bool:
        return len({part.signature for part in self.parts}) > 1

    @computed_once
    def signature(self) -> Hashable:
        """Equal for specifications of the same family."""
        return self.identity or (self.name, *self.variant, *(part.signature for part in self.parts))

    @computed_once
    def roles(self) -> Mapping[str, Role]:
        """Of the parameters that have one. Working out those that are not declared takes milliseconds."""
        declared = {each.name: each.role for each in self.parameters if each.role}
        if self.find_roles is None or any(role in CENTRES for role in declared.values()):
            return declared
        found = dict(self.find_roles(self))
        if any(role in SCALES for role in declared.values()):  # only a location comes before a declared scale
            found = {name: role for name, role in found.items() if role in (Role.LOCATION, Role.INTERCEPT)}
        return found | declared

    @computed_once
    def leading_parameters(self) -> tuple[str, ...]:
        """Those that set the size of the values: the means, or else the locations, or else the scales."""
        groups = (tuple(name for name in self.roles if self.roles[name] is role) for role in (*CENTRES, *SCALES))
        return next(filter(None, groups), ())

    def parameter(self, name: str) -> Parameter:
        return next(each for each in self.parameters if each.name == name)

    def check(self, name: str, value: object) -> Value:
        """The value of a parameter or constant, as a model keeps it."""
        return self.checks[name](value, name)

    def constants_with(self, role: Role) -> list[str]:
        return [each.name for each in self.constants if each.role is role]

    def columns_with(self, role: Role, labels: Iterable[str]) -> list[str]:
        """Among the labels of known columns, such as ``trials[0]``, those of the constants with this role."""
        names = self.constants_with(role)
        return [label for label in labels if label.partition("[")[0] in names]

    def change_of_unit(self) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
        """Multiplying a positive x by c multiplies each parameter by a power of c, and adds a multiple of log(c).

        These are the powers and the multiples. None if no parameters are known to follow the unit.
        """
        roles = [None if self.unit_powers else self.roles.get(name) for name in self.domains]
        powers = self.unit_powers or tuple((role is Role.SCALE) - (role is Role.RATE) for role in roles)
        steps = tuple(int(role is Role.LOG_LOCATION) for role in roles)
        return (powers, steps) if any(powers + steps) and not self.support.discrete else None

    def require_tails(self, purpose: str) -> None:
        """Refuses if probabilities of intervals cannot be had with their derivatives."""
        if self.lacks_tails is not None:
            raise ValueError(
                f"{purpose} needs the distribution function of {self.lacks_tails}: "
                "give lc.family logcdf=, with trace=True"
            )

    def layout(self, event_shape: Shape = ()) -> Layout:
        """With every parameter free."""
        return self._build(event_shape) if self.support.shape is None else self._only_layout

    def enclosed(self, composition: Composition, copies: int = 1) -> "Specification":
        """What a family that has this one as its part inherits. It replaces the rest."""
        if self.has_levels and not self.support.ndim and composition is not Composition.REGRESSION:
            raise ValueError(f"the values of {self.name} are ordered levels, so it cannot be part of another model")
        return replace(
            self,
            composition=composition,
            parts=(self,) * copies,
            find_roles=lambda whole: self.roles,
            row_cost=32 * self.row_cost,
            unit_powers=(),
            is_flat=False,
            jumps_at_ends=False,
            normal_errors=None,
            has_levels=self.has_levels and composition is Composition.REGRESSION,
            start=None,
            no_mle=None,
            sufficient_statistics=None,
            total_suffices=False,
            covariance_from_errors=None,
            special_cases=(),
            scipy_twin=None,
            check_draws=None,
            mapping=None,
            identity=None,
        )

    @computed_once
    def _only_layout(self) -> Layout:
        return self._build(self.support.shape or ())

    def _build(self, event_shape: Shape) -> Layout:
        if self.arrange is None:
            slots, groups = Arrangement({name: slot for slot, name in enumerate(self.domains)})
        else:
            slots, groups = self.arrange(*event_shape)  # first, since it refuses what is too large
        if self.parts:
            family = self.kernel(self.parts[0].layout(event_shape).family)
        else:
            family = self.kernel(self._declaration(slots, groups, event_shape))
        return Layout(family, slots, [math.nan] * family.n_parameters, tuple(self.domains), event_shape, groups)

    def _declaration(self, slots: Mapping[str, Slots], groups: Iterable[Indices], shape: Shape) -> core.Declaration:
        """What the core is told of the support, of each number among the parameters, and of the known columns."""
        firsts = {slot: int(group[0]) for group in groups for slot in group.tolist()}
        declared = {}
        for each in self.parameters:
            role = _CORE_ROLES.get(each.role, core.Role.OTHER)
            for index, slot in np.ndenumerate(slots[each.name]):
                entry = each.domain.of_entry(index)
                low, high = float(entry.low), float(entry.high)
                declared[slot] = core.Slot(low, high, entry.closed, entry.extended, role, firsts.get(slot, -1))
        ordered = tuple(declared[slot] for slot in range(len(declared)))
        constants = tuple(_CORE_ROLES.get(each.role, core.Role.OTHER) for each in self.constants)
        rows = math.prod(shape[:-1])  # a table has a known total for each
        return core.Declaration(CORE_SUPPORTS[self.support.domain], math.prod(shape), ordered, constants * rows)
