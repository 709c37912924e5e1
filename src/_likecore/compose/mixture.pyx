from libc.math cimport INFINITY, exp, log
from libc.string cimport memcpy

from _likecore.compose.em cimport Work, lay_out, mix, work_size
from _likecore.compose.maxima cimport collect_starts, next_start, review_maximum
from _likecore.distribution cimport moments_of, tails_of
from _likecore.family cimport (
    COUNTS, FIXED, FREE, MORE_STARTS, NONNEGATIVE, NO_START, REAL, SHARE, UNIT, Column, Family, Parameters, Review,
    Sample, Terms, Terrain, Verdict, lower, room_for, settle, share_columns,
)
from _likecore.numerics.tails cimport Tails, from_one_tail, log_sum
from _likecore.numerics.variates cimport bitgen_t


cdef inline double edge_margin(Family part, const Column* known) noexcept nogil:
    """A step off an edge that is negligible in a component's mean, yet leaves its derivatives seven digits."""
    return 1e-9 / max(known[0].data[0], 1) if part.mirrors or (part.has_shares and part.width > 1) else 1e-9


cdef class Mixture(Family):
    """The parameters are each component's in turn, then the weights. All components share the known constants.

    `can_spike` says that some component's spread is free, so that the likelihood is unbounded.
    """

    cdef int components, k, first_weight
    cdef bint can_spike

    def __cinit__(self, Family part not None, int components, bint can_spike):
        if part.roughness > 1:
            raise ValueError("a family with trace=False cannot be the component of a mixture")
        self.inner, self.components, self.can_spike, self.k = part, components, can_spike, part.n_parameters
        self.recipe, self.first_weight = (part, components, can_spike), components * self.k
        self.declare(part.support, [REAL] * self.first_weight + [SHARE] * components, part.n_known)
        self.width, self.multimodal, self.unbounded = part.width, True, can_spike
        self.needs_moderate_units = True
        for index in range(self.first_weight):
            self.inherit(index, part, index % self.k)
        for index in range(self.first_weight, self.n_parameters):
            self.groups[index] = self.first_weight
        self.scratch_size = room_for(self.inner) + 3 * (self.k + self.n_known) + components + <size_t>self.block * (
            (components + 1) * part.n_terms + 2 * components + 2 + self.width
        )

    def lacks_information(self):
        return "a multivariate mixture" if self.width > 1 else self.inner.lacks_information()

    cdef inline void select(self, const Column* arguments, int c, Column* out) noexcept nogil:
        memcpy(out, arguments + c * self.k, self.k * sizeof(Column))
        memcpy(out + self.k, arguments + self.n_parameters, self.n_known * sizeof(Column))

    cdef inline void select_values(self, const double* arguments, int c, double* out) noexcept nogil:
        memcpy(out, arguments + c * self.k, self.k * sizeof(double))
        memcpy(out + self.k, arguments + self.n_parameters, self.n_known * sizeof(double))

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """The parameters must be shared by all rows."""
        cdef int c, components = self.components
        cdef Py_ssize_t size = self.inner.n_terms * rows
        cdef Column* columns = <Column*>(out.scratch + room_for(self.inner))
        cdef double* weights = <double*>(columns + self.k + self.n_known) + self.k
        cdef double* terms = weights + components
        cdef double* ratios = terms + (components + 1) * size
        cdef double* logs = ratios + components * rows
        for c in range(components):
            self.select(arguments, c, columns)
            self.inner.log_density(x, rows, columns, order, Terms(terms + c * size, rows, out.scratch))
            memcpy(logs + c * rows, terms + c * size, rows * sizeof(double))
            weights[c] = arguments[self.first_weight + c].data[0]
        mix(logs, rows, components, weights, rows, ratios, out.data, logs + components * rows)
        if order > 0:
            for c in range(components):
                self.select(arguments, c, columns)
                self.step_off_edges(x, rows, columns, Terms(terms + c * size, rows, out.scratch),
                                    terms + components * size, out.data, ratios + c * rows)
            self.combine_slopes(terms, ratios, weights, rows, out)

    cdef void step_off_edges(
        self, const double* x, Py_ssize_t rows, Column* columns, Terms own, double* spare, const double* values,
        double* ratios,
    ) noexcept nogil:
        """A row that a component on its edge cannot produce still pulls it inwards, so look from just inside."""
        cdef double* nudged = <double*>(columns + self.k + self.n_known)
        cdef double margin = edge_margin(self.inner, columns + self.k)
        cdef bint evaluated = False
        cdef Py_ssize_t row
        cdef int j
        for row in range(rows):
            if own.data[row] > -INFINITY and ratios[row] > 1e-300:
                continue
            if own.data[row] == -INFINITY and self.support == COUNTS and not evaluated:
                for j in range(self.k):
                    nudged[j] = columns[j].data[0]
                    nudged[j] = margin if nudged[j] == 0 else (
                        1 - max(margin, 1e-15) if nudged[j] == 1 and self.inner.ranges[j] >= UNIT else nudged[j]
                    )
                share_columns(nudged, self.k, columns)
                self.inner.log_density(x, rows, columns, 2, Terms(spare, rows, own.scratch))
                evaluated = True
            ratios[row] = exp(spare[row] - values[row]) if own.data[row] == -INFINITY and evaluated else 0
            for j in range(1, self.inner.n_terms):
                own.data[j * rows + row] = spare[j * rows + row] if ratios[row] > 0 else 0

    cdef void combine_slopes(
        self, const double* terms, const double* ratios, const double* weights, Py_ssize_t rows, Terms out
    ) noexcept nogil:
        cdef int k = self.k, i, j, c
        cdef Py_ssize_t row
        cdef const double* own
        cdef const double* ratio
        cdef double* scores = out.data + out.stride
        cdef double* target
        for c in range(self.components):
            own, ratio = terms + (c * self.inner.n_terms + 1) * rows, ratios + c * rows
            memcpy(scores + (self.first_weight + c) * out.stride, ratio, rows * sizeof(double))
            for i in range(k):
                for row in range(rows):
                    scores[(c * k + i) * out.stride + row] = weights[c] * ratio[row] * own[i * rows + row]
        for i in range(self.n_parameters):
            for j in range(i + 1):
                target = scores + (self.n_parameters + lower(i, j)) * out.stride
                for row in range(rows):
                    target[row] = -scores[i * out.stride + row] * scores[j * out.stride + row]
        for c in range(self.components):
            own, ratio = terms + (c * self.inner.n_terms + 1) * rows, ratios + c * rows
            for i in range(k):
                target = scores + (self.n_parameters + lower(self.first_weight + c, c * k + i)) * out.stride
                for row in range(rows):
                    target[row] += ratio[row] * own[i * rows + row]
                for j in range(i + 1):
                    target = scores + (self.n_parameters + lower(c * k + i, c * k + j)) * out.stride
                    for row in range(rows):
                        target[row] += weights[c] * ratio[row] * (
                            own[(k + lower(i, j)) * rows + row] + own[i * rows + row] * own[j * rows + row]
                        )

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return work_size(self.inner, self.components, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        lay_out(self.inner, self.components, sample)
        cdef Sample whole = sample[0]
        whole.statistics = (<Work*>sample.statistics).part_statistics
        self.inner.reduce(&whole)
        sample.size = whole.size

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const Work* work = <Work*>sample.statistics
        cdef int index
        if attempt == 0:
            collect_starts(self.inner, self.can_spike, sample, parameters, False)
        while not next_start(self.inner, sample, parameters):
            if work.persisted or work.highest > -INFINITY or not self.can_spike or self.components == 1:
                return NO_START
            # Before saying that there are only spikes, look much harder.
            memcpy(parameters.value, work.given, self.n_parameters * sizeof(double))
            for index in range(self.n_parameters):
                parameters.role[index] = FIXED if work.given[index] == work.given[index] else FREE
            collect_starts(self.inner, self.can_spike, sample, parameters, True)
        cdef double margin = edge_margin(self.inner, sample.known)
        for index in range(self.first_weight):  # EM only creeps up on an edge, and there derivatives cancel
            if (self.ranges[index] == NONNEGATIVE or self.ranges[index] == UNIT) and parameters.value[index] < margin:
                settle(parameters, index, FREE, 0)
            elif self.ranges[index] == UNIT and 1 - parameters.value[index] < margin:
                settle(parameters, index, FREE, 1)
        return MORE_STARTS

    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil:
        return review_maximum(self.inner, self.can_spike, sample, parameters, confirmed)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        cdef double* own = scratch + room_for(self.inner)
        cdef double centre, spread, weight, seen = 0
        cdef int c
        mean[0] = variance[0] = 0
        for c in range(self.components if self.width == 1 else 0):
            weight = arguments[self.first_weight + c]
            if weight > 0:
                self.select_values(arguments, c, own)
                moments_of(self.inner, own, &centre, &spread, scratch)
                variance[0] += weight * (spread + (centre - mean[0]) * (seen / (seen + weight)) * (centre - mean[0]))
                seen += weight
                mean[0] += (centre - mean[0]) * (weight / seen)
        return self.width == 1

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        cdef double* own = scratch + room_for(self.inner)
        cdef Terrain whole = Terrain(INFINITY, INFINITY, -INFINITY), each
        cdef int c
        for c in range(self.components):
            self.select_values(arguments, c, own)
            each = self.inner.terrain(own, x, scratch)
            whole = Terrain(
                min(whole.span, each.span), min(whole.first_mean, each.first_mean), max(whole.last_mean, each.last_mean)
            )
        return whole

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, double* scratch) noexcept nogil:
        cdef double* own = scratch + room_for(self.inner)
        cdef Tails whole = Tails(-INFINITY, -INFINITY), each
        cdef double shift
        cdef int c
        for c in range(self.components):
            self.select_values(arguments, c, own)
            each = tails_of(self.inner, own, x, scratch)
            shift = log(arguments[self.first_weight + c])
            whole = Tails(log_sum(whole.lower, each.lower + shift), log_sum(whole.upper, each.upper + shift))
        out[0] = from_one_tail(min(whole.lower, whole.upper), whole.upper < whole.lower)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        """Each component draws a whole block, so that it prepares once, and replaces the rows that fall to it."""
        cdef Column* columns = <Column*>(scratch + room_for(self.inner))
        cdef double* left = <double*>(columns + self.k + self.n_known)
        cdef double* drawn = left + rows
        cdef double weight
        cdef Py_ssize_t row
        cdef int c
        for row in range(rows):
            left[row] = bits.next_double(bits.state)
        for c in range(self.components):
            weight = arguments[self.first_weight + c].data[0]
            self.select(arguments, c, columns)
            if weight > 0 and not self.inner.draw(bits, rows, columns, drawn, scratch):
                return False
            for row in range(rows if weight > 0 else 0):
                if left[row] >= 0:
                    memcpy(out + row * self.width, drawn + row * self.width, self.width * sizeof(double))
                left[row] -= weight
        return True
