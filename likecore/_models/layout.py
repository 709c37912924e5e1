"""Where a model's named parameters sit in the core's flat vector."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from _likecore.fitting.record import width_of_record
from _likecore.model.family import Family
from likecore._base.checks import suggestion
from likecore._base.frozen import computed_once
from likecore._base.types import Doubles, Indices, Mask, Shape
from likecore._models.domains import Domain

Slots: TypeAlias = int | Indices  # an array has the parameter's shape

MOST_PARAMETERS = 5200


class Arrangement(NamedTuple):
    slots: Mapping[str, Slots]  # a symmetric matrix names each slot twice
    groups: tuple[Indices, ...] = ()  # slots that sum to 1


@dataclass(frozen=True)
class Layout:
    """The core's family, the `Arrangement` of its parameters, and the values that a model fixes."""

    family: Family
    slots: Mapping[str, Slots]
    given: Sequence[float]  # NaN where free
    free: tuple[str, ...]  # the names with any free slot
    event_shape: Shape = ()
    groups: tuple[Indices, ...] = ()
    varying: tuple[str, ...] = ()  # fixed at a value for each sample of a batch, of which `given` has the first

    @computed_once
    def record_width(self) -> int:
        return width_of_record(len(self.given))

    @computed_once
    def leads_with_scalars(self) -> bool:
        """Whether the free parameters are numbers that fill the first slots, in order."""
        return all(type(self.slots[name]) is int and self.slots[name] == slot for slot, name in enumerate(self.free))

    @computed_once
    def flat(self) -> Indices:
        """The slot of each entry of the flattened free parameters."""
        return np.array([slot for name in self.free for slot in np.ravel(self.slots[name])], dtype=np.intp)

    @computed_once
    def estimands(self) -> dict[str, int]:
        """Each free slot once, under a label such as ``mu`` or ``cov[1,0]``."""
        labels = {slot: label for label, slot in self.entries.items() if math.isnan(self.given[slot])}
        return {label: slot for label, slot in self.entries.items() if labels.get(slot) == label}

    @computed_once
    def entries(self) -> dict[str, int]:
        """The slot of each entry of the free parameters, by label."""
        return {
            name + (f"[{','.join(map(str, index))}]" if index else ""): int(slot)
            for name in self.free
            for index, slot in np.ndenumerate(self.slots[name])
        }

    @computed_once
    def independent(self) -> dict[str, int]:
        """The estimands, less the last of each group."""
        last = {int(group[-1]) for group in self.free_groups}
        return {label: slot for label, slot in self.estimands.items() if slot not in last}

    @property
    def dimension(self) -> int:
        only_scalars = self.family.n_parameters == len(self.slots) and not self.groups
        return len(self.free if only_scalars else self.independent)

    def edges(self, sign: float) -> Doubles:
        """Each slot's lower edge, or for a positive `sign` its upper one."""
        return np.array([slot.high if sign > 0 else slot.low for slot in self.family.declaration.slots], dtype=float)

    @computed_once
    def closed(self) -> Mask:
        """Whether each slot's range includes its finite ends."""
        return np.array([slot.closed for slot in self.family.declaration.slots])

    def find(self, name: object) -> Slots:
        """The slots of a free parameter, or of one entry of it."""
        if name in self.free:
            return self.slots[str(name)]
        slot = self.entries.get(str(name).replace(" ", ""))
        if slot is None or not math.isnan(self.given[slot]):
            choices = dict.fromkeys([*self.free, *self.estimands])
            raise ValueError(f"there is no free parameter {name!r}; {suggestion(name, choices)}")
        return slot

    def slots_of(self, names: Iterable[str]) -> Indices:
        """Of parameters that are each one number, such as coefficients."""
        return np.array([self.slots[name] for name in names], dtype=np.intp)

    def domain_of(self, slot: int) -> Domain:
        low, high, closed = self.family.declaration.slots[slot][:3]
        return Domain(low, high, closed, f"{'' if closed else 'strictly '}between {low:g} and {high:g}")

    def name_of(self, slot: int) -> str:
        return next(name for name, slots in self.slots.items() if np.any(slots == slot))

    def constrain(self, values: Doubles, axis: int) -> Doubles:
        """Turns derivatives along `axis`, which treat shares as unconstrained, into those of `independent`."""
        if not self.groups:
            return values.take(list(self.independent.values()), axis)
        return self._reduce(values, axis, list(self.independent.values()), [group[-1] for group in self.free_groups])

    def constrained_matrices(self, triangles: Doubles) -> Doubles:
        """The same for second derivatives, from their lower triangles on the last axis."""
        return self.constrain(self.constrain(triangles[..., symmetric_slots(len(self.given))], -1), -2)

    def covariance_bound(self, information: Doubles, point: Doubles) -> Doubles:
        """The Cramer-Rao bound, over all slots. Eliminating each group's largest share keeps empty ones harmless."""
        eliminated = [group[np.argmax(point[group])] for group in self.free_groups]
        kept = [slot for slot in self.estimands.values() if slot not in eliminated]
        bound = np.zeros((len(point), len(point)))
        reduced = self._reduce(self._reduce(information, 0, kept, eliminated), 1, kept, eliminated)
        bound[np.ix_(kept, kept)] = invert_information(reduced)
        for group, slot in zip(self.free_groups, eliminated, strict=True):
            bound[slot] = -bound[group].sum(axis=0)
            bound[:, slot] = -bound[:, group].sum(axis=1)
        return bound

    @computed_once
    def free_groups(self) -> list[Indices]:
        members = (group[np.isnan(np.array(self.given)[group])] for group in self.groups)
        return [group for group in members if len(group)]

    def _reduce(self, values: Doubles, axis: int, kept: list[int], eliminated: Sequence[int]) -> Doubles:
        moved = np.moveaxis(values, axis, -1)
        reduced = moved[..., kept]
        with np.errstate(invalid="ignore"):
            for group, slot in zip(self.free_groups, eliminated, strict=True):
                reduced[..., np.isin(kept, group)] -= moved[..., [slot]]
        return np.moveaxis(reduced, -1, axis)


def require_size(parameters: int, what: str, limit: int = MOST_PARAMETERS) -> None:
    if parameters > limit:
        raise ValueError(f"{what} has {parameters:,} parameters; the limit is {limit:,}")


def symmetric_slots(size: int) -> Indices:
    """The place of each entry of a symmetric matrix in its lower triangle, stored by rows."""
    index = np.arange(size)
    larger = np.maximum.outer(index, index)
    return np.asarray(larger * (larger + 1) // 2 + np.minimum.outer(index, index))


def invert_information(information: Doubles) -> Doubles:
    """Over the last two axes. Infinite information gives variance 0; a matrix singular to rounding gives NaN."""
    diagonal = np.diagonal(information, axis1=-2, axis2=-1)
    regular = (diagonal > 0) & (diagonal < np.inf)
    identity = np.eye(diagonal.shape[-1], dtype=bool)
    with np.errstate(all="ignore"):
        scale = np.where(regular, 1 / np.sqrt(diagonal), 0)
        both = regular[..., :, None] & regular[..., None, :]
        correlation = np.where(both, information * scale[..., :, None] * scale[..., None, :], identity)
        usable = np.isfinite(correlation).all(axis=(-2, -1), keepdims=True)
        least_eigenvalue = np.linalg.eigvalsh(np.where(usable, correlation, identity))[..., None, :1]
        usable &= (least_eigenvalue > 1e-12).all(-1, keepdims=True)
        inverse = np.linalg.inv(np.where(usable, correlation, identity)) * scale[..., :, None] * scale[..., None, :]
        inverse = np.where(identity & ~both, 1 / information, inverse)
    return np.where(usable, inverse, np.nan)
