"""Step 1 of a fit: climbs from one start. Newton has the last word, so the end does not depend on the optimiser."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport (
    COARSE_NOISE, CREEPING_GAIN, GOAL_FACTOR, JOINING_LOSS, JOINING_SHARE, LEAST_ROUNDING, MOST_KINKED_PARAMETERS,
    MOST_ROUNDING, NEAR_PEAK, OPAQUE_NOISE, RELATIVE_NOISE, STEP_ALLOWANCE, STEP_ROUNDING,
)
from _likecore.model.interface cimport DEPENDENT, FREE, NOTHING_FOUND, ON_EDGE, Workspace
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Expansion


@cython.final
cdef class Lookout(Monitor):
    """Stops a climb as soon as its end is known. A spike would take every iteration allowed."""

    cdef Likelihood likelihood
    cdef void* climber  # which owns this
    cdef bint is_reviewed  # at each step

    def __init__(self, Climber climber):
        self.likelihood, self.climber = climber.likelihood, <void*>climber
        self.is_reviewed = self.likelihood.hints.reviews_each_step()

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        cdef Parameters* parameters = &self.likelihood.parameters.current
        if (<Climber>self.climber).heads_for_peak():
            return False
        if not self.is_reviewed:
            return True
        return self.likelihood.hints.review(&self.likelihood.sample, parameters, False) == NOTHING_FOUND


@cython.final
cdef class Climber:
    """Moves the likelihood's current parameters uphill."""

    def __init__(self, Likelihood likelihood, Optimizer optimizer):
        cdef Workspace workspace = likelihood.workspace
        self.likelihood, self.parameters, self.optimizer = likelihood, &likelihood.parameters.current, optimizer
        self.origin = workspace.doubles(likelihood.size)
        self.step, self.trial = workspace.doubles(likelihood.size), workspace.doubles(likelihood.size)
        self.newton = Newton(likelihood)
        self.newton.interrupted = likelihood.sample.interrupted
        self.newton.monitor = Lookout(self)
        if optimizer == BFGS:
            self.bfgs = Bfgs(likelihood)
        if optimizer == NELDER_MEAD or likelihood.family.may_have_kinks:
            self.simplex = NelderMead(likelihood)
        if likelihood.family.may_have_kinks and likelihood.size <= MOST_KINKED_PARAMETERS:
            self.evolution = Evolution(likelihood)
            self.evolution.interrupted = likelihood.sample.interrupted
        if optimizer == BRENT:
            self.brent = Brent(likelihood)

    cdef void begin(self) noexcept nogil:
        self.iterations, self.newton.creep, self.has_joined = 0, 0, False
        if self.likelihood.hints.proves_existence and not self.expects_limit:
            return  # only probes look back
        if self.expects_limit or not self.likelihood.hints.has_maximum(&self.likelihood.sample):
            self.newton.creep = CREEPING_GAIN
        memcpy(self.origin, self.parameters.value, self.likelihood.size * sizeof(double))

    cdef void climb(self, bint resumed) noexcept nogil:
        """`resumed` says that the parameters are where the last climb left them."""
        cdef double before = self.newton.here.value if resumed else INFINITY
        self.has_joined = False
        self.likelihood.adopt_states()
        if self.optimizer != NEWTON:
            self.explore()
        self.stationary = self.reach_stationary_point()
        self.gain = before - self.newton.here.value

    cdef bint heads_for_peak(self) noexcept nogil:
        """Whether Newton's planned step lands so near the known `peak` that the climb is converging on it."""
        cdef const double* point = self.parameters.value
        cdef int size = self.likelihood.size
        cdef double whole = 0, left = 0
        if self.peak == NULL or not 0 <= self.peak_height + self.newton.here.value < JOINING_LOSS:
            return False
        self.likelihood.parameters.step_between(point, self.peak, self.step)
        for i in range(size):
            if self.newton.held[i] and self.parameters.state[i] != DEPENDENT and point[i] != self.peak[i]:
                return False
            self.trial[i] = self.step[i] - self.newton.step[i]
            for j in range(i + 1):
                entry = self.newton.matrix[i * size + j] * (1 if i == j else 2)
                whole, left = whole + self.step[i] * entry * self.step[j], left + self.trial[i] * entry * self.trial[j]
        self.has_joined = self.newton.definite and left <= JOINING_SHARE * whole and whole < 4 * JOINING_LOSS
        return self.has_joined

    cdef double allowance(self) noexcept nogil:
        """The longest last step, in standard errors."""
        cdef double root = sqrt(self.likelihood.sample.size)
        return STEP_ALLOWANCE * min(root, 1) + STEP_ROUNDING * root

    cdef bint reach_stationary_point(self) noexcept nogil:
        """A parameter that ends on an edge is held there, and the others are confirmed again."""
        cdef double* point = self.parameters.value
        cdef double allowance = self.allowance(), goal = allowance / GOAL_FACTOR
        cdef bint reached_edge = True, inside, stationary
        if self.likelihood.family.is_opaque:
            allowance *= sqrt(OPAQUE_NOISE)
        while reached_edge:
            stationary = self.newton.minimize(point, goal, allowance)
            self.iterations += self.newton.iterations
            if self.has_joined:
                return False
            if not stationary and (self.newton.has_crept or not self.climb_through_rounding(goal, allowance)):
                return False
            reached_edge = False
            for index in range(self.likelihood.size):
                inside = self.likelihood.low[index] < point[index] < self.likelihood.high[index]
                if self.parameters.state[index] == FREE and not inside:
                    self.parameters.state[index] = ON_EDGE
                    self.likelihood.locked[index] = reached_edge = True
        return True

    cdef bint climb_through_rounding(self, double goal, double allowance) noexcept nogil:
        """Goes on from a climb that has stalled, on the word of the derivatives, if rounding could be the cause.

        Each row's terms carry the rounding of the parameters, and a formula may have terms that cancel.
        """
        if not (self.newton.definite and fabs(self.newton.here.value) < INFINITY):
            return False
        cdef double rounding = 16 * self.coarseness(), magnitude = self.likelihood.magnitude
        # A huge log-likelihood has huge terms in its score too.
        cdef double jitter = min(16 * DBL_EPSILON * fabs(self.newton.here.value), COARSE_NOISE)
        cdef double near = NEAR_PEAK if self.newton.iterations < 100 else jitter
        cdef bint is_formula = not (self.likelihood.hints.proves_existence or self.likelihood.family.is_opaque)
        cdef bint may_cancel = is_formula and self.newton.distance(self.parameters.value) < near
        if may_cancel:
            rounding = max(rounding, jitter)
        if not (rounding < MOST_ROUNDING and (rounding > LEAST_ROUNDING or may_cancel)):
            return False
        self.likelihood.magnitude += (max(rounding, 0.01) if may_cancel else rounding) / RELATIVE_NOISE
        cdef bint stationary = self.newton.minimize(self.parameters.value, goal, max(allowance, rounding))
        self.likelihood.magnitude = magnitude
        self.iterations += self.newton.iterations
        return stationary

    cdef void explore(self) noexcept nogil:
        """Runs the optimiser that the user chose, with a standard error as each coordinate's scale."""
        cdef double* point = self.parameters.value
        cdef int size = self.likelihood.size
        cdef double allowance = self.allowance(), goal = allowance / GOAL_FACTOR
        cdef double* spreads
        if self.likelihood.family.is_opaque:
            allowance *= sqrt(OPAQUE_NOISE)
        if self.optimizer == SCORING:
            self.likelihood.scoring = True
            self.newton.minimize(point, goal, allowance)
            self.likelihood.scoring = False
            self.iterations += self.newton.iterations
            return
        self.likelihood.evaluate(point, 2, &self.newton.here)
        if not fabs(self.newton.here.value) < INFINITY:
            return
        spreads = self.bfgs.spread if self.optimizer == BFGS else (
            self.brent.spread if self.optimizer == BRENT else self.simplex.spread
        )
        for index in range(size):
            spread = 1 / sqrt(fabs(self.newton.here.hessian[index * size + index]))
            spreads[index] = min(
                spread if 0 < spread < INFINITY else 1,
                self.likelihood.reach[index] / 4,
                (self.likelihood.high[index] - self.likelihood.low[index]) / 4,
            )
        if self.optimizer == BFGS:
            self.bfgs.minimize(point, allowance)
            self.iterations += self.bfgs.iterations
        elif self.optimizer == BRENT:
            self.brent.minimize(point, 1e-7)
            self.iterations += self.brent.iterations
        else:
            self.simplex.minimize(point, 1e-7)
            self.iterations += self.simplex.iterations

    cdef double coarseness(self) noexcept nogil:
        """The rounding of the free parameters, in standard errors."""
        cdef int size = self.likelihood.size
        cdef double total = 0
        for i in range(size):
            if not self.newton.held[i]:
                curvature = fabs(self.newton.here.hessian[i * size + i])
                total += self.likelihood.resolution(self.parameters.value, i) * sqrt(curvature)
        return total
