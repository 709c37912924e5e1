from _likecore.compose.mixture_hints import MixtureHints
from _likecore.model.specification import Slot, inherited

from libc.math cimport INFINITY, exp, log
from libc.string cimport memcpy, memset

from _likecore.compose.em cimport edge_margin, mix
from _likecore.distribution.probabilities cimport interval_terms, moments_of, tails_of
from _likecore.model.interface cimport (
    COUNTS, Column, Ends, Family, Peaks, Scratch, Terms, Workspace, lower, new_columns, share_columns,
)
from _likecore.numerics.tails cimport Tails, from_one_tail, log_sum
from _likecore.numerics.variates cimport bitgen_t


cdef struct Buffers:
    Column* columns  # one component's arguments
    double* arguments
    double* weights
    double* terms  # over a block of rows, for each component in turn
    double* nudged_terms  # of one component, just inside its edges
    # Likewise for each component, and then one spare.
    double* ratios
    double* logs
    double* drawn  # one component's draws


cdef class Mixture(Family):
    """The parameters are each component's in turn, then the weights. All components share the known constants.

    `can_spike` says of each component whether its spread is free, so that the likelihood is unbounded.
    """

    cdef int components, k, first_weight

    def __init__(self, Family part not None, tuple can_spike):
        cdef int components = len(can_spike)
        if part.is_opaque:
            raise ValueError("a family with trace=False cannot be the component of a mixture")
        self.components, self.k, self.first_weight = components, part.n_parameters, components * part.n_parameters
        slots = [
            slot if slot.group < 0 else slot._replace(group=slot.group + c * self.k)
            for c in range(components)
            for slot in inherited(part.declaration.slots)
        ]
        slots += [Slot(0.0, 1.0, True, group=self.first_weight)] * components
        self.build_on(part, part.declaration._replace(slots=tuple(slots)))
        self.recipe, self.needs_moderate_units = (part, can_spike), True
        self.hints = MixtureHints(part, can_spike)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef size_t rows = (self.components + 1) * self.block
        own.columns = new_columns(workspace, self.k + self.n_known)
        own.arguments = workspace.doubles(self.k + self.n_known)
        own.weights = workspace.doubles(self.components)
        own.terms = workspace.doubles(<size_t>self.components * self.block * self.inner.n_terms)
        own.nudged_terms = workspace.doubles(<size_t>self.block * self.inner.n_terms)
        own.ratios, own.logs = workspace.doubles(rows), workspace.doubles(rows)
        own.drawn = workspace.doubles(self.block * self.width)
        return own

    def lacks_information(self):
        return "a multivariate mixture" if self.width > 1 else self.inner.lacks_information()

    cdef inline Column* select(self, const Column* arguments, int c, Scratch* scratch) noexcept nogil:
        cdef Column* out = (<Buffers*>scratch.own).columns
        memcpy(out, arguments + c * self.k, self.k * sizeof(Column))
        memcpy(out + self.k, arguments + self.n_parameters, self.n_known * sizeof(Column))
        return out

    cdef inline double* select_values(self, const double* arguments, int c, Scratch* scratch) noexcept nogil:
        cdef double* out = (<Buffers*>scratch.own).arguments
        memcpy(out, arguments + c * self.k, self.k * sizeof(double))
        memcpy(out + self.k, arguments + self.n_parameters, self.n_known * sizeof(double))
        return out

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef Ends whole = Ends(INFINITY, -INFINITY), each
        for c in range(self.components):
            each = self.inner.moving_ends(self.select_values(arguments, c, scratch), scratch.inner)
            whole = Ends(min(whole.least, each.least), max(whole.greatest, each.greatest))
        return whole

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """The parameters must be shared by all rows."""
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef int components = self.components
        cdef Py_ssize_t size = self.inner.n_terms * rows
        cdef Terms terms
        for c in range(components):
            terms = Terms(own.terms + c * size, rows, out.scratch.inner)
            self.inner.log_density(x, rows, self.select(arguments, c, out.scratch), order, terms)
            memcpy(own.logs + c * rows, terms.data, rows * sizeof(double))
            own.weights[c] = arguments[self.first_weight + c].data[0]
        mix(own.logs, rows, components, own.weights, rows, own.ratios, out.data, own.logs + components * rows)
        if order > 0:
            for c in range(components):
                self.step_off_edges(x, rows, self.select(arguments, c, out.scratch), c, out)
            self.combine_slopes(own.terms, own.ratios, own.weights, rows, out)

    cdef void step_off_edges(self, const double* x, Py_ssize_t rows, Column* columns, int c, Terms out) noexcept nogil:
        """A row that a component on its edge cannot produce still pulls it inwards, so look from just inside."""
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef double* terms = own.terms + c * self.inner.n_terms * rows
        cdef double* spare = own.nudged_terms
        cdef double* ratios = own.ratios + c * rows
        cdef double* nudged = own.arguments
        cdef double margin = edge_margin(self.inner, columns + self.k)
        cdef bint evaluated = False
        for row in range(rows):
            if terms[row] > -INFINITY and ratios[row] > 1e-300:
                continue
            if terms[row] == -INFINITY and self.support == COUNTS and not evaluated:
                for j in range(self.k):
                    nudged[j] = columns[j].data[0]
                    nudged[j] = margin if nudged[j] == 0 else (
                        1 - max(margin, 1e-15) if nudged[j] == self.inner.high[j] == 1 else nudged[j]
                    )
                share_columns(nudged, self.k, columns)
                self.inner.log_density(x, rows, columns, 2, Terms(spare, rows, out.scratch.inner))
                evaluated = True
            ratios[row] = exp(spare[row] - out.data[row]) if terms[row] == -INFINITY and evaluated else 0
            for j in range(1, self.inner.n_terms):
                terms[j * rows + row] = spare[j * rows + row] if ratios[row] > 0 else 0

    cdef void combine_slopes(
        self, const double* terms, const double* ratios, const double* weights, Py_ssize_t rows, Terms out
    ) noexcept nogil:
        cdef int k = self.k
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

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double centre, spread, seen = 0
        mean[0] = variance[0] = 0
        for c in range(self.components if self.width == 1 else 0):
            weight = arguments[self.first_weight + c]
            if weight > 0:
                moments_of(self.inner, self.select_values(arguments, c, scratch), &centre, &spread, scratch.inner)
                variance[0] += weight * (spread + (centre - mean[0]) * (seen / (seen + weight)) * (centre - mean[0]))
                seen += weight
                mean[0] += (centre - mean[0]) * (weight / seen)
        return self.width == 1

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef Peaks whole = Peaks(INFINITY, INFINITY, -INFINITY), each
        for c in range(self.components):
            each = self.inner.peaks(self.select_values(arguments, c, scratch), x, scratch.inner)
            whole = Peaks(min(whole.span, each.span), min(whole.first, each.first), max(whole.last, each.last))
        return whole

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef Tails whole = Tails(-INFINITY, -INFINITY), each
        for c in range(self.components):
            each = tails_of(self.inner, self.select_values(arguments, c, scratch), x, scratch.inner)
            shift = log(arguments[self.first_weight + c])
            whole = Tails(log_sum(whole.lower, each.lower + shift), log_sum(whole.upper, each.upper + shift))
        out[0] = from_one_tail(min(whole.lower, whole.upper), whole.upper < whole.lower)
        return True

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        """From the components' own, which spares an integral. Counts are summed, since they have edges."""
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef const double* weights = arguments + self.first_weight
        cdef int size = self.inner.n_terms
        cdef Terms terms
        if order == 0 or self.support == COUNTS:
            return False
        for c in range(self.components):
            terms = Terms(own.terms + c * size, 1, out.scratch.inner)
            interval_terms(self.inner, self.select_values(arguments, c, out.scratch), above, through, order, terms)
            own.logs[c] = terms.data[0]
        mix(own.logs, 1, self.components, weights, 1, own.ratios, out.data, own.logs + self.components)
        for c in range(self.components):
            if not own.ratios[c] > 1e-300:  # its slopes may have overflowed
                memset(own.terms + c * size, 0, size * sizeof(double))
        self.combine_slopes(own.terms, own.ratios, weights, 1, out)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        """Each component draws a whole block, so that it prepares once, and replaces the rows that fall to it."""
        cdef double* left = (<Buffers*>scratch.own).ratios
        cdef double* drawn = (<Buffers*>scratch.own).drawn
        for row in range(rows):
            left[row] = bits.next_double(bits.state)
        for c in range(self.components):
            weight = arguments[self.first_weight + c].data[0]
            if not weight > 0:
                continue
            if not self.inner.draw(bits, rows, self.select(arguments, c, scratch), drawn, scratch.inner):
                return False
            for row in range(rows):
                if left[row] >= 0:
                    memcpy(out + row * self.width, drawn + row * self.width, self.width * sizeof(double))
                left[row] -= weight
        return True
