"""Cox and Reid's (1987) adjustment, less half the log-determinant of the mean's expected information.

That information is taken where the mean's parameters are best, given the others. So the penalty depends on the others
alone, and at the joint maximum they maximise the adjusted profile while the mean's maximise the likelihood.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy

from _likecore.base.interrupt cimport Interrupt
from _likecore.base.tolerances cimport LINK_REACH, MOST_CLIMBS, RELATIVE_NOISE
from _likecore.criteria.penalized cimport Penalized, Penalty
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport (
    EXACT, FREE, INTERIOR_PEAK, LAST_START, MOVED, ON_EDGE, SOLVED, STALLED, UNIDENTIFIED, Family, Parameters, Reason,
    Sample, Start, gives_no_start,
)
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.newton cimport Newton
from _likecore.optimize.objective cimport Expansion, Objective


cdef double NEARNESS = 1e-6  # standard errors. One more step leaves its square, as differences need
cdef double LEVEL = 1e-9  # the information, in link units, at which a mean that runs off is held
cdef double LEFT_OUT = 1e-6  # and below which the determinant is that of the limiting model


cdef class CoxReid(Penalty):
    cdef Likelihood new_likelihood(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        return AdjustedLikelihood(family, given, capacity, interrupt)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """An edge that is best for the likelihood need not be so once it is adjusted."""
        cdef Start start = self.plain.start(sample, attempt, parameters)
        for index in range(0 if gives_no_start(start) else self.family.n_parameters):
            if parameters.state[index] == ON_EDGE and parameters.value[index] < INFINITY:
                parameters.state[index] = FREE
        return LAST_START if start == EXACT or start == SOLVED else start


@cython.final
cdef class MeanProfile(Objective):
    """The likelihood without its penalty, as a function of all the mean's parameters, even those that are tested."""

    cdef void* likelihood  # which owns this

    def __init__(self, Likelihood likelihood):
        self.allocate(likelihood.size)
        self.likelihood = <void*>likelihood
        self.low, self.high, self.reach = likelihood.low, likelihood.high, likelihood.reach

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        Likelihood.evaluate(<Likelihood>self.likelihood, point, order, out)

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        (<Likelihood>self.likelihood).move(point, step, out)

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        return (<Likelihood>self.likelihood).resolution(point, index)


@cython.final
cdef class Brake(Monitor):
    """Holds each coefficient that has neither slope nor curvature once the earlier ones follow it.

    It then stops the climb, whose next step was planned from a singular Hessian.
    """

    cdef Objective profile
    cdef bint has_stopped
    cdef double* matrix
    cdef double* slopes

    def __init__(self, Objective profile):
        self.profile, self.slopes = profile, profile.workspace.doubles(profile.size)
        self.matrix = profile.workspace.doubles(profile.size * profile.size)

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        cdef int size = self.profile.size
        cdef bint* locked = self.profile.locked
        memcpy(self.matrix, here.hessian, size * size * sizeof(double))
        memcpy(self.slopes, here.gradient, size * sizeof(double))
        self.has_stopped = False
        for i in range(size):
            unit, pivot = LINK_REACH / self.profile.reach[i], self.matrix[i * size + i]
            level = LEVEL * unit * unit + RELATIVE_NOISE * fabs(here.hessian[i * size + i])
            if not locked[i] and unit > 0 and fabs(pivot) < level and fabs(self.slopes[i]) * unit < 10 * level:
                locked[i] = self.has_stopped = True
            for j in range(size if locked[i] else i + 1, size):
                share = self.matrix[j * size + i] / pivot
                self.slopes[j] -= share * self.slopes[i]
                for k in range(i + 1, j + 1):
                    self.matrix[j * size + k] -= share * self.matrix[k * size + i]
        return not self.has_stopped


@cython.final
cdef class AdjustedLikelihood(Penalized):
    cdef Newton newton
    cdef Brake brake
    cdef double* best  # the point at which the penalty was last taken
    cdef double* origin

    def __init__(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        Penalized.__init__(self, family, given, capacity, interrupt)
        self.newton = Newton(MeanProfile(self))
        self.brake = Brake(self.newton.objective)
        self.newton.monitor, self.newton.interrupted = self.brake, self.sample.interrupted
        self.best, self.origin = self.workspace.doubles(self.size), self.workspace.doubles(self.size)
        for index in range(self.size):
            self.is_varied[index] &= not self.is_chosen[index]

    cdef Reason climb_means(self) noexcept nogil:
        """Moves `best`. MOVED if it went on after a coefficient was held, which may then be level no longer."""
        cdef bint is_idle, has_held = False, has_gone_on = False
        for index in range(self.size):
            is_idle = self.parameters.current.state[index] == UNIDENTIFIED
            self.newton.objective.locked[index] = is_idle or not self.is_chosen[index]
        while True:
            self.brake.has_stopped = False
            has_arrived = self.newton.minimize(self.best, NEARNESS, NEARNESS)
            has_gone_on |= has_held and self.newton.iterations > 0
            if not self.brake.has_stopped:
                return STALLED if not has_arrived else MOVED if has_gone_on else INTERIOR_PEAK
            has_held = True

    cdef double penalty_at(self, const double* point) noexcept nogil:
        cdef bint was_scoring = self.scoring
        cdef Reason reason = MOVED
        self.newton.objective.magnitude, self.scoring = self.magnitude, False
        memcpy(self.best, point, self.size * sizeof(double))
        for _ in range(MOST_CLIMBS):
            if reason == MOVED:
                reason = self.climb_means()
        self.scoring = was_scoring
        if reason != INTERIOR_PEAK:
            return NAN
        self.move(self.best, self.newton.step, self.best)
        return -self.half_log_determinant(self.best, LEFT_OUT)

    cdef void put_penalty(self, const double* point, int order, bint is_exact) noexcept nogil:
        """The differences start from the best mean, and so each takes one step."""
        self.added[0] = self.penalty_at(point)
        if order > 0:
            memcpy(self.origin, self.best, self.size * sizeof(double))
            self.difference(self.origin)
