cimport cython
from libc.math cimport INFINITY, NAN, fabs, sqrt

from _likecore.family cimport COUNTS, FREE, MORE_STARTS, NO_MAXIMUM, ON_EDGE, UNIDENTIFIED, Verdict
from _likecore.interrupt cimport Interrupt
from _likecore.optimize.objective cimport noise_in
from _likecore.outcome cimport (
    BOUNDARY, CONVERGED, ESTIMATES, FAULT_ROW, IMPOSSIBLE, ITERATIONS, LOGLIK, NO_MLE, NOBS, NOT_CONVERGED, OUTCOME,
    record_width,
)


@cython.final
cdef class Maximizer:
    """Fits one sample after another, and decides each one's status."""

    def __init__(
        self, Family family, given, start, bint use_simplex, bint omit_missing, Py_ssize_t capacity,
        Interrupt interrupt not None,
    ):
        self.family = family
        self.tabulator = Tabulator(family, capacity, omit_missing)
        self.likelihood = Likelihood(family, given, capacity, interrupt)
        self.parameters = self.likelihood.parameters
        self.width = record_width(self.parameters.n_free)
        self.newton = Newton(self.likelihood)
        if use_simplex:
            self.simplex = NelderMead(self.likelihood)
        if start is not None:
            self.user_start = self.likelihood.arena.doubles(family.n_parameters)
            for index in range(family.n_parameters):
                self.user_start[index] = start[index]

    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil:
        cdef Outcome outcome = self.tabulator.read(raw, &self.likelihood.sample)
        cdef Py_ssize_t index, n_free = self.parameters.n_free
        if outcome == CONVERGED:
            self.family.reduce(&self.likelihood.sample)
            outcome = self.search(record)
        record[<int>OUTCOME] = <int>outcome
        record[<int>FAULT_ROW] = self.tabulator.fault_row
        record[<int>NOBS] = self.likelihood.sample.nobs if outcome <= NOT_CONVERGED else 0
        if outcome > BOUNDARY:
            record[<int>LOGLIK] = NAN
            for index in range(self.width - ESTIMATES):
                if not (2 * n_free <= index < 3 * n_free and (outcome == NOT_CONVERGED or outcome == IMPOSSIBLE)):
                    record[ESTIMATES + index] = NAN
            if outcome != NOT_CONVERGED:
                record[<int>ITERATIONS] = 0

    cdef Outcome search(self, double* record) noexcept nogil:
        """Climbs from the user's start, then from each of the family's, and records the highest end."""
        cdef bint from_user = self.user_start != NULL, first = True, confirmed, better
        cdef Verdict verdict = MORE_STARTS
        cdef Outcome outcome = NOT_CONVERGED
        cdef double lowest = INFINITY, value, noise
        cdef int attempt = 0, index
        while verdict == MORE_STARTS:
            self.parameters.reset()
            verdict = self.family.start(&self.likelihood.sample, attempt, &self.parameters.state)
            if verdict == NO_MAXIMUM:
                return NO_MLE
            if from_user:
                for index in range(self.parameters.size):
                    if self.parameters.state.role[index] == FREE and self.user_start[index] == self.user_start[index]:
                        self.parameters.state.value[index] = self.user_start[index]
                verdict, from_user = MORE_STARTS, False
            else:
                attempt += 1
            confirmed = self.climb()
            value = self.newton.here.value
            noise = 4 * noise_in(self.likelihood, value)
            # Within rounding, a confirmed end beats an unconfirmed one, and otherwise the earlier stands.
            better = value < lowest + (noise if confirmed and outcome == NOT_CONVERGED else -noise)
            if first or better or lowest != lowest:
                outcome, lowest, first = self.write(confirmed, record), value, False
        if lowest == INFINITY and self.family.support == COUNTS and self.parameters.contains(
            self.parameters.state.value
        ):
            return IMPOSSIBLE
        return outcome

    cdef bint climb(self) noexcept nogil:
        """Newton always has the last word, so the check and the covariance do not depend on the optimiser."""
        cdef double* point = self.parameters.state.value
        cdef double root = sqrt(self.likelihood.sample.nobs)
        # In standard errors. The score's own rounding grows with the root of the sample size.
        cdef double allowance = 3e-7 * min(root, 1) + 1e-13 * root, goal = allowance / 30
        cdef bint reached_edge = True
        cdef int index
        self.iterations = 0
        self.likelihood.adopt_roles()
        if self.simplex is not None:
            self.run_simplex()
        while reached_edge:
            if not self.newton.minimize(point, goal, allowance):
                self.iterations += self.newton.iterations
                return False
            self.iterations += self.newton.iterations
            reached_edge = False
            for index in range(self.parameters.size):
                if self.parameters.state.role[index] == FREE and not (
                    self.likelihood.low[index] < point[index] < self.likelihood.high[index]
                ):
                    self.parameters.state.role[index] = ON_EDGE
                    self.likelihood.locked[index] = reached_edge = True
        return True

    cdef void run_simplex(self) noexcept nogil:
        """The first simplex is about a standard error wide."""
        cdef double* point = self.parameters.state.value
        cdef int index, size = self.parameters.size
        cdef double spread
        self.likelihood.evaluate(point, 2, &self.newton.here)
        if not fabs(self.newton.here.value) < INFINITY:
            return
        for index in range(size):
            spread = 1 / sqrt(fabs(self.newton.here.hessian[index * size + index]))
            self.simplex.spread[index] = min(
                spread if 0 < spread < INFINITY else 1,
                self.likelihood.reach[index] / 4,
                (self.likelihood.high[index] - self.likelihood.low[index]) / 4,
            )
        self.simplex.minimize(point, 1e-7)
        self.iterations += self.simplex.iterations

    cdef Outcome write(self, bint confirmed, double* record) noexcept nogil:
        cdef const double* point = self.parameters.state.value
        cdef int n_free = self.parameters.n_free, position, index
        cdef double* estimates = record + <int>ESTIMATES
        cdef Outcome outcome = CONVERGED
        record[<int>LOGLIK] = 0 - self.newton.here.value
        record[<int>ITERATIONS] = self.iterations
        for position in range(n_free):
            index = self.parameters.free[position]
            estimates[2 * n_free + position] = point[index]
            estimates[position] = NAN if self.parameters.state.role[index] == UNIDENTIFIED else point[index]
            if self.parameters.state.role[index] != FREE:
                outcome = BOUNDARY
        if not confirmed:
            return NOT_CONVERGED
        self.parameters.report_spread(point, self.newton.inverse, estimates + n_free, estimates + 3 * n_free)
        return outcome
