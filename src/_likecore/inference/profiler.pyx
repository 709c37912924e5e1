cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.fitting.decide cimport NO_MLE, is_maximum, status_of
from _likecore.fitting.record cimport LOGLIK, errors_in, point_in
from _likecore.model.interface cimport FIXED, FREE, IMPOSSIBLE, ON_EDGE, STALLED, State, Workspace
from _likecore.numerics.linalg cimport invert_definite
from _likecore.optimize.objective cimport Expansion, noise_in


cdef enum:
    RELABELLING_STEPS = 12


@cython.final
cdef class Profiler:
    """Restricted fits of the maximiser's current sample, and the test statistics that they give."""

    def __init__(self, Maximizer maximizer):
        cdef Workspace workspace = maximizer.likelihood.workspace
        self.maximizer, self.likelihood, self.parameters = maximizer, maximizer.likelihood, maximizer.parameters
        self.size = self.parameters.size
        self.restricted, self.branch = workspace.doubles(maximizer.width), workspace.doubles(self.size)
        self.slope, self.tested = workspace.doubles(self.size), <bint*>workspace.take(self.size, sizeof(bint))
        self.matrix, self.inverse = workspace.doubles(self.size * self.size), workspace.doubles(self.size * self.size)

    cdef void attach(self, const double* record) noexcept nogil:
        self.fit = record
        self.likelihood.reset_noise()
        memcpy(self.branch, point_in(record, self.size), self.size * sizeof(double))

    cdef void keep_branch(self) noexcept nogil:
        if not self.likelihood.hints.has_sure_starts and fabs(self.restricted[<int>LOGLIK]) < INFINITY:
            memcpy(self.branch, point_in(self.restricted, self.size), self.size * sizeof(double))

    cdef double statistic(self, const double* record, const double* null_values, Method method) noexcept nogil:
        """The likelihood-ratio (PROFILE) or score statistic, for the null values that are not NaN.

        A mixture could meet a null by swapping labels. So it is led there in steps, and the likelihood
        ratio is the greatest on the way, which is what its intervals accept or reject.
        """
        cdef const double* origin = point_in(record, self.size)
        cdef bint* tested = self.tested
        cdef int steps = RELABELLING_STEPS if self.likelihood.hints.swaps_labels else 1
        cdef double inward, barrier = 0
        cdef Reason reason = STALLED
        self.attach(record)
        for step in range(steps - 1, -1, -1):
            for index in range(self.size):
                tested[index] = null_values[index] == null_values[index]
                if tested[index]:
                    self.parameters.given[index] = null_values[index] + (
                        (origin[index] - null_values[index]) * step / steps if step else 0
                    )
            reason = self.restrict()
            if is_maximum(reason) and step > 0:
                self.keep_branch()
                barrier = max(barrier, self.drop_of(reason))
        if method == PROFILE:
            statistic = 2 * self.drop_of(reason)
            statistic = 2 * barrier if statistic < 2 * barrier else statistic
        else:
            statistic = self.score_statistic(reason, &inward)
        for index in range(self.size):
            if tested[index]:
                self.parameters.given[index] = NAN
        if statistic != statistic:
            self.remarks |= UNRESOLVED
        return statistic

    cdef Reason restrict(self) noexcept nogil:
        """Fits with whatever the map now holds fixed."""
        cdef double height = self.fit[<int>LOGLIK]
        cdef Reason reason = STALLED
        self.maximizer.height_only = True
        if not self.likelihood.hints.has_sure_starts:
            reason = self.maximizer.follow(self.branch, self.restricted)
        if not is_maximum(reason):  # as when the maximum that was followed has become a spike
            if self.likelihood.hints.spikes_at_zero:
                self.maximizer.user_start = point_in(self.fit, self.size)  # the family's own starts could miss it
            reason = self.maximizer.search(self.restricted)
            self.maximizer.user_start = NULL
        self.maximizer.height_only = False
        height += CLEAR_LOSS + 10 * noise_in(self.likelihood, height)
        if is_maximum(reason) and self.restricted[<int>LOGLIK] > height:
            self.remarks |= HIGHER_MAXIMUM
        return reason

    cdef bint expand_restricted(self, bint expected) noexcept nogil:
        """The slope and the matrix of the negative log-likelihood at the restricted fit, in steps."""
        cdef const double* point = point_in(self.restricted, self.size)
        cdef Expansion here = Expansion(0, self.slope, self.matrix)
        cdef bint is_interior, is_positive_share
        for index in range(self.size):  # the search's last climb need not have been its best
            self.parameters.current.value[index] = point[index]
            if self.parameters.current.state[index] != FIXED:
                is_interior = errors_in(self.restricted, self.size)[index] == 0
                is_positive_share = self.likelihood.family.groups[index] >= 0 and point[index] > 0
                self.parameters.current.state[index] = FREE if is_interior or is_positive_share else ON_EDGE
        self.likelihood.adopt_states()
        self.likelihood.scoring = expected
        self.likelihood.evaluate(point, 2, &here)
        self.likelihood.scoring = False
        return fabs(here.value) < INFINITY

    cdef double score_statistic(self, Reason reason, double* inward) noexcept nogil:
        """Rao's statistic at the restricted fit. A score that points out of the range counts for nothing.

        `inward` gets the scoring step of the last tested parameter.
        """
        cdef const double* point = point_in(self.restricted, self.size)
        cdef const bint* tested = self.tested
        cdef State* state = self.parameters.current.state
        cdef int size = self.size
        cdef double statistic = 0
        cdef bint on_edge = False
        if not is_maximum(reason):
            return self.drop_of(reason)
        for i in range(size):
            if tested[i]:
                state[i], errors_in(self.restricted, size)[i] = FREE, 0
        if not self.expand_restricted(True):
            return NAN
        for i in range(size):
            on_edge |= point[i] == self.likelihood.low[i] or point[i] == self.likelihood.high[i]
        for i in range(size):
            # On an edge where the distribution is degenerate, the information is infinite or 0.
            if state[i] != FREE or (on_edge and not 0 < self.matrix[i * size + i] < INFINITY):
                for j in range(size):
                    self.matrix[i * size + j] = self.matrix[j * size + i] = i == j
                self.slope[i] = 0
        if not invert_definite(size, self.matrix, self.inverse, self.likelihood.sample.interrupted):
            return NAN
        for i in range(size):
            step = 0
            for j in range(size):
                step -= self.inverse[i * size + j] * self.slope[j]
            statistic -= step * self.slope[i]
            if tested[i]:
                inward[0] = step
                if point[i] == (self.likelihood.low[i] if step < 0 else self.likelihood.high[i]):
                    statistic -= step * step / self.inverse[i * size + i]
        return 0 if statistic < 1e-20 else statistic

    cdef double drop_of(self, Reason reason) noexcept nogil:
        """How far the restricted fit is below the maximum. NaN if that cannot be established."""
        cdef double height = self.fit[<int>LOGLIK], rise = self.restricted[<int>LOGLIK] - height
        if status_of(reason) == NO_MLE:  # data of probability 1 can still approach it along a ridge
            return 0 if height == 0 else NAN
        if not is_maximum(reason):
            return INFINITY if rise == -INFINITY and (
                reason == IMPOSSIBLE or self.likelihood.family.width == 1
            ) else NAN
        return max(0, -self.likelihood.refine_rise(
            point_in(self.fit, self.size), point_in(self.restricted, self.size), height, rise
        ))
