cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from _likecore.existence cimport coarseness_of, finish_on_edge, has_run_away, is_level, is_peak, judge_edges
from _likecore.family cimport (
    CLIMB_AGAIN, COUNTS, DEPENDENT, DISCARD, EXACT, FIXED, FREE, GUESS, KEEP, MORE_STARTS, NO_MAXIMUM, NO_START,
    ON_EDGE, ONLY_START, REDUNDANT, SHARE, SOLVED, UNATTAINED, UNIDENTIFIED, Parameters, Sample, Verdict,
)
from _likecore.guessing cimport GUESSES, guess
from _likecore.interrupt cimport Interrupt
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.objective cimport Expansion, noise_in
from _likecore.outcome cimport (
    BOUNDARY, CONVERGED, ESTIMATES, EXTREME_UNITS, FAULT_ROW, IMPOSSIBLE, ITERATIONS, LOGLIK, NOBS, NO_MLE,
    NOT_CONVERGED, OUTCOME, point_in, record_width,
)


cdef enum:
    MOST_ROUNDS = 12  # of Newton's iteration limit


cdef Outcome judge_units(const Sample* sample, int width) noexcept nogil:
    cdef Py_ssize_t row
    cdef int axis
    cdef double largest, size
    for axis in range(width):
        largest = 0
        for row in range(sample.rows):
            size = fabs(sample.x[row * width + axis])
            largest = size if largest < size < INFINITY else largest
        if largest > 1e70 or 0 < largest < 1e-70:
            return EXTREME_UNITS
    return CONVERGED


cdef class SpikeWatch(Monitor):
    """Stops a climb as soon as the family would discard it, since a spike takes every iteration allowed."""

    cdef Likelihood likelihood

    def __init__(self, Likelihood likelihood):
        self.likelihood = likelihood

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        return self.likelihood.family.review(
            &self.likelihood.sample, &self.likelihood.parameters.state, False
        ) != DISCARD


@cython.final
cdef class Maximizer:
    """Fits one sample after another, and decides each one's status."""

    def __init__(
        self, Family family, given, start, Optimizer optimizer, bint omit_missing, Py_ssize_t capacity,
        Interrupt interrupt not None,
    ):
        self.family, self.optimizer = family, optimizer
        self.tabulator = Tabulator(family, capacity, omit_missing)
        self.likelihood = Likelihood(family, given, capacity, interrupt)
        self.parameters = self.likelihood.parameters
        self.width = record_width(family.n_parameters)
        self.newton = Newton(self.likelihood)
        if family.unbounded and not family.multimodal:  # whose reviews are quick, and move nothing
            self.newton.monitor = SpikeWatch(self.likelihood)
        if optimizer == BFGS:
            self.bfgs = Bfgs(self.likelihood)
        elif optimizer == NELDER_MEAD:
            self.simplex = NelderMead(self.likelihood)
        elif optimizer == BRENT:
            self.brent = Brent(self.likelihood)
        self.origin = self.likelihood.arena.doubles(3 * family.n_parameters)
        if start is not None:
            self.user_start = self.likelihood.arena.doubles(family.n_parameters)
            for index in range(family.n_parameters):
                self.user_start[index] = start[index]

    cdef Outcome read(self, const RawRows* raw) noexcept nogil:
        """CONVERGED if the sample is valid, and is now the likelihood's."""
        cdef Outcome outcome = self.tabulator.read(raw, &self.likelihood.sample)
        if outcome == CONVERGED and self.family.needs_moderate_units and self.family.support != COUNTS:
            outcome = judge_units(&self.likelihood.sample, self.family.width)
        if outcome == CONVERGED:
            self.family.reduce(&self.likelihood.sample)
        return outcome

    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil:
        cdef Outcome outcome = self.read(raw)
        self.close(self.search(record) if outcome == CONVERGED else outcome, record)

    cdef void close(self, Outcome outcome, double* record) noexcept nogil:
        """Completes a record, and blanks what its outcome leaves unknown."""
        cdef Py_ssize_t index, size = self.parameters.size
        cdef bint has_point = outcome == NOT_CONVERGED or outcome == IMPOSSIBLE
        record[<int>OUTCOME] = <int>outcome
        record[<int>FAULT_ROW] = self.tabulator.fault_row
        record[<int>NOBS] = self.likelihood.sample.size if outcome <= NOT_CONVERGED else 0
        if outcome > BOUNDARY:
            record[<int>LOGLIK] = NAN
            for index in range(self.width - ESTIMATES):
                if not (has_point and 2 * size <= index < 3 * size):
                    record[ESTIMATES + index] = NAN
            if outcome != NOT_CONVERGED:
                record[<int>ITERATIONS] = 0

    cdef Outcome search(self, double* record) noexcept nogil:
        """Climbs from the user's start, then from each of the family's, and records the highest end."""
        cdef bint from_user = self.user_start != NULL, first = True, confirmed = True
        cdef Verdict verdict = MORE_STARTS
        cdef Outcome outcome = NO_MLE
        cdef Review review = KEEP
        cdef double lowest = INFINITY, value, noise
        cdef Parameters* state = &self.parameters.state
        cdef int attempt = 0, index
        while verdict == MORE_STARTS:
            self.parameters.reset()
            verdict = self.family.start(&self.likelihood.sample, attempt, state)
            if verdict == NO_MAXIMUM:
                return NO_MLE
            if verdict == NO_START:
                break
            if verdict == SOLVED:
                verdict = EXACT if self.user_start == NULL and self.optimizer == NEWTON else ONLY_START
            if verdict == EXACT:
                self.iterations = 0
                self.likelihood.evaluate(state.value, 0, &self.newton.here)
                confirmed = fabs(self.newton.here.value) < INFINITY
            else:
                if from_user:
                    for index in range(self.parameters.size if verdict == MORE_STARTS else 0):
                        if state.role[index] == ON_EDGE and not isnan(self.user_start[index]):
                            state.role[index] = FREE  # that edge was only the first of several starts
                    self.parameters.adopt(self.user_start)
                if verdict == GUESS:
                    guess(self.likelihood, self.user_start if from_user else NULL, attempt)
                review = self.ascend(&confirmed)
                if verdict == GUESS:  # other guesses are only for when one fails
                    # A plain Python function may raise at values far from the start that its author chose.
                    verdict = ONLY_START if confirmed or attempt == GUESSES - 1 or (
                        from_user and (review != UNATTAINED or self.family.roughness > 1)
                    ) else MORE_STARTS
                elif from_user:
                    verdict = MORE_STARTS
                attempt, from_user = attempt + (not from_user), False
            value = self.newton.here.value
            noise = 4 * noise_in(self.likelihood, value)
            # Within rounding, a confirmed end beats an unconfirmed one, and otherwise the earlier stands.
            if review != DISCARD and review != REDUNDANT and (confirmed or not self.family.unbounded) and (
                first or lowest != lowest or value < lowest + (noise if confirmed and outcome > BOUNDARY else -noise)
            ):
                outcome, lowest, first = self.write(confirmed, verdict == EXACT, record), value, False
                if review == UNATTAINED:
                    outcome = NO_MLE
        if not first and lowest == INFINITY and (self.family.support == COUNTS or self.family.tentative) and (
            self.parameters.contains(point_in(record, self.parameters.size))
        ):
            return IMPOSSIBLE
        return outcome

    cdef Outcome follow(self, const double* point, double* record) noexcept nogil:
        """Climbs from `point` alone, and so stays with the maximum that it is near."""
        cdef bint confirmed
        self.parameters.reset()
        self.parameters.adopt(point)
        cdef Review review = self.ascend(&confirmed)
        if review == REDUNDANT or review == UNATTAINED or (review == KEEP and not confirmed):
            confirmed = fabs(self.newton.here.value) < INFINITY and is_level(self.likelihood, self.newton)
        return self.write(confirmed and review != DISCARD, False, record)

    cdef Review ascend(self, bint* confirmed) noexcept nogil:
        cdef Review review = DISCARD
        cdef double* scratch = self.origin + self.parameters.size
        self.iterations = 0
        if self.family.tentative or self.family.multimodal:
            memcpy(self.origin, self.parameters.state.value, self.parameters.size * sizeof(double))
        for _ in range(6):
            confirmed[0] = self.climb()
            if self.family.tentative and self.is_unattained(confirmed):
                if confirmed[0] and finish_on_edge(self.likelihood, self.newton, scratch):
                    continue
                confirmed[0] = self.restricted
                return KEEP if self.restricted else UNATTAINED
            review = self.family.review(&self.likelihood.sample, &self.parameters.state, confirmed[0])
            if review == KEEP and confirmed[0] and not self.restricted:
                if self.family.tentative:
                    review = judge_edges(self.likelihood, self.newton, scratch)
                elif self.family.multimodal and not is_peak(self.likelihood, self.newton, self.origin):
                    review = CLIMB_AGAIN if finish_on_edge(self.likelihood, self.newton, scratch) else UNATTAINED
                confirmed[0] = review != UNATTAINED
            elif review == KEEP and self.family.multimodal and not (
                confirmed[0] or self.restricted or self.family.tentative or self.newton.definite
            ) and fabs(self.newton.here.value) < INFINITY and is_level(self.likelihood, self.newton):
                review = UNATTAINED  # a ridge, on which rounding has made the information indefinite
            if review != CLIMB_AGAIN:
                return review
        return DISCARD

    cdef bint is_unattained(self, bint* confirmed) noexcept nogil:
        """Whether the climb has only levelled out, or has run away. It goes on while it still gains."""
        cdef double before
        for _ in range(MOST_ROUNDS):
            before = self.newton.here.value
            if confirmed[0] or not fabs(before) < INFINITY or has_run_away(self.likelihood, self.origin, 1e12):
                break
            confirmed[0] = self.climb()
            if not confirmed[0] and before - self.newton.here.value < 1e-7 + noise_in(self.likelihood, before):
                if self.newton.definite and not self.restricted and self.newton.distance(
                    self.parameters.state.value
                ) < 0.3 and is_peak(self.likelihood, self.newton, self.origin):
                    return False  # there is a maximum, but rounding hides just where
                return is_level(self.likelihood, self.newton) or has_run_away(self.likelihood, self.origin, 1e5)
        if confirmed[0]:
            return not self.restricted and not is_peak(self.likelihood, self.newton, self.origin)
        return has_run_away(self.likelihood, self.origin, 1e12) and fabs(self.newton.here.value) < INFINITY

    cdef bint climb(self) noexcept nogil:
        """Newton always has the last word, so the check and the covariance do not depend on the optimiser."""
        cdef double* point = self.parameters.state.value
        cdef bint confirmed, reached_edge = True
        cdef int index
        cdef double root = sqrt(self.likelihood.sample.size)
        # In standard errors. The score's own rounding grows with the root of the sample size.
        cdef double allowance = 3e-7 * min(root, 1) + 1e-13 * root, goal = allowance / 30
        allowance *= sqrt(self.family.roughness)
        self.likelihood.adopt_roles()
        if self.optimizer != NEWTON:
            self.explore(goal, allowance)
        while reached_edge:
            confirmed = self.newton.minimize(point, goal, allowance)
            self.iterations += self.newton.iterations
            if not confirmed and self.newton.definite and fabs(self.newton.here.value) < INFINITY:
                confirmed = self.climb_through_rounding(goal, allowance)
            if not confirmed:
                return False
            reached_edge = False
            for index in range(self.parameters.size):
                if self.parameters.state.role[index] == FREE and not (
                    self.likelihood.low[index] < point[index] < self.likelihood.high[index]
                ):
                    self.parameters.state.role[index] = ON_EDGE
                    self.likelihood.locked[index] = reached_edge = True
        return True

    cdef bint climb_through_rounding(self, double goal, double allowance) noexcept nogil:
        """Goes on from a climb that has stalled, on the word of the derivatives, if rounding could be the cause.

        Each row's terms carry the rounding of the parameters, and a user's formula may have terms that cancel.
        """
        cdef double* point = self.parameters.state.value
        cdef double rounding = 16 * coarseness_of(self.likelihood, self.newton), magnitude = self.likelihood.magnitude
        # A huge log-likelihood has huge terms in its score too.
        cdef double jitter = min(16 * DBL_EPSILON * fabs(self.newton.here.value), 1e-4)
        cdef bint may_cancel = self.family.tentative and self.family.roughness == 1 and (
            self.newton.distance(point) < (0.3 if self.newton.iterations < 100 else jitter)
        )
        rounding = max(rounding, jitter * may_cancel)
        if not (rounding < 0.1 and (rounding > 1e-11 or may_cancel)):
            return False
        self.likelihood.magnitude += 1e12 * max(rounding, 0.01 * may_cancel)
        cdef bint confirmed = self.newton.minimize(point, goal, max(allowance, rounding))
        self.likelihood.magnitude = magnitude
        self.iterations += self.newton.iterations
        return confirmed

    cdef void explore(self, double goal, double allowance) noexcept nogil:
        """Runs the optimiser that the user chose, with a standard error as each coordinate's scale."""
        cdef double* point = self.parameters.state.value
        cdef int index, size = self.parameters.size
        cdef double spread
        cdef double* spreads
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

    cdef Outcome write(self, bint confirmed, bint exact, double* record) noexcept nogil:
        cdef Parameters* state = &self.parameters.state
        cdef int size = self.parameters.size, index
        cdef double* estimates = record + <int>ESTIMATES
        cdef Outcome outcome = CONVERGED
        record[<int>LOGLIK] = 0 - self.newton.here.value
        record[<int>ITERATIONS] = self.iterations
        for index in range(size):
            if state.role[index] == DEPENDENT and state.value[index] >= 1 - 1e-15 and has_empty_share(state, size):
                state.role[index], state.value[index] = ON_EDGE, 1  # the rest of its group is at 0
            point_in(record, size)[index] = state.value[index]
            estimates[index] = NAN if state.role[index] == UNIDENTIFIED else state.value[index]
            estimates[size + index] = NAN if state.role[index] > FIXED else 0
            if state.role[index] > FIXED:
                outcome = BOUNDARY
        if not confirmed:
            return NOT_CONVERGED
        if not self.restricted:
            if exact:
                self.family.covariance(&self.likelihood.sample, state, estimates + 3 * size)
            self.parameters.report_spread(
                state.value, NULL if exact else self.newton.inverse, estimates + size, estimates + 3 * size
            )
        return outcome


cdef inline bint has_empty_share(const Parameters* state, int size) noexcept nogil:
    cdef int index
    for index in range(size):
        if state.role[index] == ON_EDGE and state.ranges[index] == SHARE:
            return True
    return False
