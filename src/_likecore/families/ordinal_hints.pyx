"""How the cuts of ordered levels are fitted, with covariates or without. The log-likelihood is concave (Pratt 1981).

A level that no row has is best given no room, so the cuts on its two sides are tied, and move as one.
"""

from libc.math cimport log, log1p
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport LINK_REACH
from _likecore.model.interface cimport (
    DEPENDENT, FIXED, FREE, IN_STEPS, LAST_START, NO_SHORTCUT, Hints, Parameters, Sample, Shortcut, Start, Terms,
    Workspace, gives_no_start, is_moving, lower, set_if_free, weight_of,
)
from _likecore.numerics.tails cimport normal_upper_quantile


ctypedef double (*Quantile)(double below, double above) noexcept nogil  # of the weights on the two sides


cdef struct Statistics:
    void* base  # those of the regression's own hints
    double* counts  # of each level
    double* marginal  # the cuts that those give, where mu is 0
    int* leaders  # for each cut, the one that it is tied to, or itself
    double* basis
    double* reach
    double* point


cdef double logit(double below, double above) noexcept nogil:
    return log(below / above)


cdef double probit(double below, double above) noexcept nogil:
    return normal_upper_quantile(min(below, above) / (below + above)) * (1 if below > above else -1)


cdef double cloglog(double below, double above) noexcept nogil:
    return log(log1p(below / above))


cdef inline Sample for_base(const Sample* sample) noexcept nogil:
    cdef Sample view = sample[0]
    view.statistics = (<Statistics*>sample.statistics).base
    return view


cdef class CutHints(Hints):
    """The `size` parameters are the cuts and then mu. With the `base` hints of a regression, mu has coefficients.

    The first of those is an intercept, which is fixed. While all the cuts are free, they take its steps for it.
    So the other columns are centred as in any regression.
    """

    cdef Hints base
    cdef Quantile quantile
    cdef int cuts, size

    def __init__(self, int cuts, str link, int size, Hints base=None):
        self.cuts, self.size, self.base = cuts, size, base
        self.quantile = logit if link == "logit" else probit if link == "probit" else cloglog
        self.has_one_peak = self.is_self_concordant = True
        self.has_sure_starts = base is None

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.base = NULL if self.base is None else self.base.allocate(workspace, rows)
        summary.counts, summary.marginal = workspace.doubles(self.cuts + 1), workspace.doubles(self.cuts)
        summary.leaders = <int*>workspace.take(self.cuts, sizeof(int))
        summary.basis = workspace.doubles(<size_t>self.size * self.size)
        summary.reach, summary.point = workspace.doubles(self.size), workspace.doubles(self.size)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double* counts = summary.counts
        memset(counts, 0, (self.cuts + 1) * sizeof(double))
        for row in range(sample.rows):
            if 0 <= sample.x[row] <= self.cuts:
                counts[<int>sample.x[row]] += weight_of(sample, row)
        cdef double below = 0, above = 0, stand_in = 0.5 * sample.nobs / (sample.nobs + 1)  # for an empty side
        for j in range(self.cuts - 1, -1, -1):
            above += counts[j + 1]
            summary.marginal[j] = above
        for j in range(self.cuts):
            below, above = below + counts[j], summary.marginal[j]
            summary.marginal[j] = self.quantile(below if below > 0 else stand_in, above if above > 0 else stand_in)
        if self.base is not None:
            sample.statistics = summary.base
            self.base.reduce(sample)
            sample.statistics = summary

    cdef void place_cuts(self, const double* marginal, double shift, Parameters* parameters) noexcept nogil:
        """Spaces the free cuts like the marginal ones, as far as those that are fixed allow."""
        cdef double* cuts = parameters.value
        cdef int before = -1, after = 0
        for j in range(self.cuts):
            while after < self.cuts and (after < j or is_moving(parameters.state[after])):
                after += 1
            if after == j:
                before = j
            elif before >= 0 and after < self.cuts and marginal[after] > marginal[before]:
                share = (marginal[j] - marginal[before]) / (marginal[after] - marginal[before])
                cuts[j] = cuts[before] + share * (cuts[after] - cuts[before])
            elif before >= 0 or after < self.cuts:
                nearest = before if before >= 0 else after
                cuts[j] = cuts[nearest] + (marginal[j] - marginal[nearest])
            else:
                cuts[j] = marginal[j] + shift

    cdef void tie_cuts(self, Statistics* summary, Parameters* parameters) noexcept nogil:
        """Those around a run of empty levels follow a fixed one among them, or else the first."""
        cdef int first = 0, last, leader
        while first < self.cuts:
            last = leader = first
            while last + 1 < self.cuts and summary.counts[last + 1] == 0:
                last += 1
            for j in range(last, first - 1, -1):
                leader = leader if is_moving(parameters.state[j]) else j
            for j in range(first, last + 1):
                if is_moving(parameters.state[j]):
                    parameters.state[j] = FREE if j == leader else DEPENDENT
                else:
                    leader = j
                summary.leaders[j], parameters.value[j] = leader, parameters.value[leader]
            first = last + 1

    cdef bint have_room(self, const Statistics* summary, const double* cuts) noexcept nogil:
        for j in range(1, self.cuts):
            if not (cuts[j - 1] < cuts[j] or (cuts[j - 1] == cuts[j] and summary.counts[j] == 0)):
                return False
        return True

    cdef bint lend_intercept(self, Parameters* parameters) noexcept nogil:
        """Frees it for the base hints, if the cuts can take its steps."""
        for j in range(self.cuts):
            if not is_moving(parameters.state[j]):
                return False
        if self.base is None or parameters.state[self.cuts] != FIXED:
            return False
        parameters.state[self.cuts] = FREE
        return True

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Sample view = for_base(sample)
        cdef double* basis = summary.basis
        cdef int size = self.size, intercept = self.cuts
        self.tie_cuts(summary, parameters)
        if not self.have_room(summary, parameters.value):  # as when one is fixed beyond its neighbour
            self.place_cuts(summary.marginal, 0, parameters)
            self.tie_cuts(summary, parameters)
        cdef bint is_lent = self.lend_intercept(parameters)
        if self.base is None:
            memset(basis, 0, <size_t>size * size * sizeof(double))
            basis[size * size - 1], summary.reach[intercept] = 1, LINK_REACH
        else:
            self.base.prepare(&view, parameters)
            memcpy(basis, parameters.basis, <size_t>size * size * sizeof(double))
            memcpy(summary.reach, parameters.reach, size * sizeof(double))
        for j in range(self.cuts):
            basis[j * size + j] = basis[j * size + summary.leaders[j]] = 1
            summary.reach[j] = LINK_REACH
        if is_lent:
            for a in range(intercept + 1, size):
                for j in range(self.cuts):
                    basis[j * size + a] = -basis[intercept * size + a]
                basis[intercept * size + a] = basis[a * size + intercept] = 0
            parameters.state[intercept] = FIXED
        parameters.basis, parameters.reach = basis, summary.reach

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        if self.base is None:
            return NO_SHORTCUT
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Sample view = for_base(sample)
        cdef Parameters moved = parameters[0]
        cdef double* hessian = out.data + 1 + self.size
        # A column that is far from 0 takes the cuts with it. Only against the intercept does it cancel exactly.
        moved.value = <double*>memcpy(summary.point, parameters.value, self.size * sizeof(double))
        for j in range(self.cuts + 1):
            moved.value[j] -= parameters.value[self.cuts // 2]
        self.base.total(&view, &moved, order, out)
        if order > 0 and parameters.basis != NULL:
            for j in range(self.cuts):
                leader = summary.leaders[j]
                if leader != j:
                    out.data[1 + leader] += out.data[1 + j]
                    hessian[lower(leader, leader)] += hessian[lower(leader, j)]
                    for other in range(self.size):
                        hessian[lower(leader, other)] += hessian[lower(j, other)] if other != j else 0
                    hessian[lower(leader, leader)] += hessian[lower(j, j)]
                    hessian[lower(leader, j)] += hessian[lower(j, j)]
        return IN_STEPS

    cdef bint has_independent_columns(self, const Sample* sample) noexcept nogil:
        cdef Sample view = for_base(sample)
        return self.base is not None and self.base.has_independent_columns(&view)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const double* marginal = (<Statistics*>sample.statistics).marginal
        cdef double* mu = parameters.value + self.cuts
        if self.base is not None:
            return self.start_coefficients(sample, attempt, parameters)
        set_if_free(parameters, self.cuts, FREE, 0)
        for j in range(self.cuts):
            if parameters.state[j] == FIXED:
                set_if_free(parameters, self.cuts, FREE, parameters.value[j] - marginal[j])
        self.place_cuts(marginal, mu[0], parameters)
        self.tie_cuts(<Statistics*>sample.statistics, parameters)
        return LAST_START

    cdef Start start_coefficients(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Sample view = for_base(sample)
        cdef double intercept = parameters.value[self.cuts]
        cdef bint is_lent = self.lend_intercept(parameters)
        cdef Start start = self.base.start(&view, attempt, parameters)
        if is_lent:
            for j in range(0 if gives_no_start(start) else self.cuts):
                parameters.value[j] -= parameters.value[self.cuts] - intercept
            parameters.state[self.cuts], parameters.value[self.cuts] = FIXED, intercept
        self.tie_cuts(<Statistics*>sample.statistics, parameters)
        return start
