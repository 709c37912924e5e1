"""The core's copy of what Python declares about a family. It has no names, so no number can depend on one."""

from collections import namedtuple


Slot = namedtuple(
    "Slot", "low high closed admits_infinity role group is_coefficient", defaults=(False, OTHER, -1, False),
    module=__name__,
)
Declaration = namedtuple("Declaration", "support width slots constants", module=__name__)


cdef Range range_of(double low, double high, bint closed, bint admits_infinity, int group) noexcept:
    if group >= 0:
        return SHARE
    if closed and low == 0 and high == 1:
        return UNIT
    if closed:
        return NONNEGATIVE if low == 0 and high == INFINITY else BOUNDED
    if low == -INFINITY:
        return REAL
    if high == 1:
        return CORRELATION
    return POSITIVE_OR_INFINITE if admits_infinity else POSITIVE


cdef int find(list roles, Role role) except -2:
    return roles.index(role) if role in roles else -1


cdef class Specification:
    """A `Declaration`, in a form that can be read without the GIL."""

    cdef int declare(self, declaration) except -1:
        cdef int index
        cdef list roles = [], constants = list(declaration.constants)
        self.declaration, self.memory = declaration, Workspace()
        self.support, self.width = declaration.support, declaration.width
        self.n_parameters, self.n_known = len(declaration.slots), len(constants)
        self.ranges = <Range*>self.memory.take(self.n_parameters, sizeof(Range))
        self.groups = <int*>self.memory.take(self.n_parameters, sizeof(int))
        self.low, self.high = self.memory.doubles(self.n_parameters), self.memory.doubles(self.n_parameters)
        for index, (low, high, closed, admits_infinity, role, group, _) in enumerate(declaration.slots):
            self.low[index], self.high[index], self.groups[index] = low, high, group
            self.ranges[index] = range_of(low, high, closed, admits_infinity, group)
            self.has_shares |= group >= 0
            roles.append(role)
        self.mean_index, self.scale_index = find(roles, MEAN), find(roles, SCALE_OF_X) if self.width == 1 else -1
        self.location_index = find(roles, LOCATION) if self.width == 1 or self.support == INTERVALS else -1
        self.start_index, self.end_index = find(roles, SUPPORT_START), find(roles, SUPPORT_END)
        self.known_start, self.known_end = find(constants, SUPPORT_START), find(constants, SUPPORT_END)
        self.trials_index = find(constants, NUMBER_OF_TRIALS)
        if self.trials_index >= 0 and self.width == 1:
            self.known_end = self.trials_index
        for index in range(self.n_known):
            if constants[index]:
                self.n_limits = index + 1
        return 0


def inherited(slots, *kept):
    """For a family that is built on another: its slots, with any role but those `kept` dropped."""
    return tuple([slot if slot.role in kept else slot._replace(role=OTHER) for slot in slots])
