from libc.math cimport INFINITY, fabs, floor, ldexp

from _likecore.distribution cimport complement_terms
from _likecore.family cimport COUNTS, Support, Terms, at, log_of_nothing, share_columns, term_count
from _likecore.numerics.special cimport is_count
from _likecore.tape.tape cimport Frame, output_of


cdef enum:
    NODES = 32


cdef class Traced(Declared):
    """A user's log-density. The tapes' inputs are the parameters, the known constants and then x.

    `density` gives the terms of the log-density; `lower_tail`, if there is one, those of the log cdf.
    """

    def __cinit__(self, Support support, ranges, int n_known, Tape density not None, Tape lower_tail, *more):
        self.recipe = <int>support, ranges, n_known, density, lower_tail, *more
        self.declare_ranges(support, ranges, n_known)
        self.density, self.lower_tail, self.block = density, lower_tail, min(self.block, density.block)
        self.n_limits = 0
        cdef Tape tape
        for tape in (density, density if lower_tail is None else lower_tail):
            if tape.n_inputs != self.n_parameters + n_known + 1 or tape.n_outputs != self.n_terms:
                raise ValueError("the tape does not match the family")
            self.scratch_size = max(self.scratch_size, tape.scratch_size + 2 * tape.n_inputs)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """A formula that is undefined at x means that x is outside the support."""
        cdef int count = self.n_parameters + self.n_known, term
        cdef Frame frame = self.density.run_all(arguments, count, x, rows, order, out.scratch)
        cdef Column column
        cdef Py_ssize_t row
        for term in range(term_count(self.n_parameters, order)):
            column = output_of(self.density, frame, term)
            for row in range(rows):
                out.data[term * out.stride + row] = at(column, row)
        for row in range(rows):
            if out.data[row] != out.data[row] or not (
                is_count(x[row]) if self.support == COUNTS
                else self.least(NULL, 0) <= x[row] <= self.greatest(NULL, 0) and fabs(x[row]) < INFINITY
            ):
                out.data[row] = log_of_nothing(x[row])

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        if self.lower_tail is None:
            return False
        cdef int size = self.n_parameters, count = size + self.n_known, i
        cdef Column* columns = <Column*>(out.scratch + self.lower_tail.scratch_size)
        share_columns(arguments, count, columns)
        cdef Frame frame = self.lower_tail.run_all(columns, count, &x, 1, order, out.scratch)
        for i in range(term_count(size, order)):
            out.data[i] = output_of(self.lower_tail, frame, i).data[0]
        if not -INFINITY < out.data[0] <= (-1e-4 if upper else 0):
            return False  # a formula for the cdf seldom keeps the digits of a far upper tail
        if upper:
            complement_terms(size, order, out.data)
        return True

    cdef double scan(self, const Column* columns, double* x, double* values, double* scratch) noexcept nogil:
        """Returns the highest log-density at the NODES points, and moves its point to x[0]."""
        cdef int node, best = 0
        for node in range(NODES if self.support == COUNTS else 0):
            x[node] = floor(x[node])
        self.log_density(x, NODES, columns, 0, Terms(values, 1, scratch))
        for node in range(NODES):
            if values[best] < values[node] < INFINITY or not fabs(values[best]) < INFINITY:
                best = node
        x[0] = x[best]
        return values[best] if values[best] < INFINITY else -INFINITY

    cdef double close_in(self, const Column* columns, double* mode, double span, double* scratch) noexcept nogil:
        """Moves `mode` to the top of its peak on ever finer grids, and returns a span that resolves it."""
        cdef double points[NODES]
        cdef double values[NODES]
        cdef double peak
        cdef int node, near_top
        for _ in range(16):
            for node in range(NODES):
                points[node] = mode[0] + span * (node - NODES // 2) / (NODES // 2)
            peak = self.scan(columns, points, values, scratch)
            mode[0], span, near_top = points[0], span / 8, 0
            for node in range(NODES):
                near_top += values[node] > peak - 0.5
            if near_top >= 3 or (self.support == COUNTS and span < 2):  # which never happens at a pole
                break
        return span

    cdef void look_beyond(
        self, const Column* columns, double mode, double reach, double x, Terrain* terrain, double* scratch
    ) noexcept nogil:
        """Takes in any peak on one side. However narrow, it makes the log-density rise from far away."""
        cdef double points[NODES]
        cdef double values[NODES]
        cdef double peak, span
        cdef int node
        for node in range(NODES):
            points[node] = mode + reach * 1.5 ** node
        self.scan(columns, points, values, scratch)
        for node in range(1, NODES - 1):
            if values[node] >= values[node + 1] and (
                values[node] - values[node - 1] > 1e-6 * (1 + fabs(values[node]))
            ):
                peak = points[node]
                span = self.close_in(columns, &peak, fabs(peak - mode) / 2, scratch)
                terrain.span = min(terrain.span, max(span, fabs(x - peak) / 4))
                terrain.first_mean, terrain.last_mean = min(terrain.first_mean, peak), max(terrain.last_mean, peak)

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        """Searches for the mode, among the arguments and over all magnitudes, and then for other peaks."""
        cdef int count = self.n_parameters + self.n_known, node, sweep
        cdef Column* columns = <Column*>(scratch + self.density.scratch_size)
        cdef double points[NODES]
        cdef double values[NODES]
        cdef double mode = 1, peak = -INFINITY, height
        share_columns(arguments, count, columns)
        for sweep in range(5):
            for node in range(NODES):
                points[node] = arguments[node // 2 % count] * (1 + node % 2 * 0.01) if sweep == 0 else (
                    ldexp(1 if sweep < 3 else -1, (node + 1) * (2 if sweep % 2 else -2) - 1)
                )
            height = self.scan(columns, points, values, scratch)
            if height > peak:
                mode, peak = points[0], height
        cdef double span = self.close_in(columns, &mode, 4 * fabs(mode) if mode != 0 else 1, scratch)
        cdef Terrain terrain = Terrain(max(span, fabs(x - mode) / 4), mode, mode)
        self.look_beyond(columns, mode, span, x, &terrain, scratch)
        self.look_beyond(columns, mode, -span, x, &terrain, scratch)
        return terrain
