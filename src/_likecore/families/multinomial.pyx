from libc.math cimport fma
from libc.string cimport memset

from _likecore.families.count_rows cimport are_cells, draw_cells
from _likecore.model.interface cimport (
    EXACT, FREE, IN_PARAMETERS, ON_EDGE, UNIDENTIFIED, UNINFORMATIVE_SAMPLE, Column, CompleteHints, Family, Parameters,
    Sample, Scratch, Shortcut, Start, Terms, Workspace, at, log_of_nothing, lower, no_maximum, set_if_free, weight_of,
)
from _likecore.numerics.cells cimport multinomial_logpmf
from _likecore.numerics.special cimport deviance
from _likecore.numerics.variates cimport bitgen_t


cdef struct Statistics:
    double peak  # the log-likelihood at the observed proportions
    double* counts  # of each cell
    double* totals  # of each group
    double* proportions  # scratch, for one group


cdef inline void put_slopes(Terms out, Py_ssize_t row, int size, int cell, double count, double p) noexcept nogil:
    out.data[(1 + cell) * out.stride + row] = count / p if count > 0 else 0
    for other in range(cell):
        out.data[(1 + size + lower(cell, other)) * out.stride + row] = 0
    out.data[(1 + size + lower(cell, cell)) * out.stride + row] = -count / p / p if count > 0 else 0


cdef class Multinomial(Family):
    """Independent multinomial groups, whose totals are the known constants.

    Derivatives treat the cells as unconstrained; the parameter map supplies the constraint.
    """

    cdef int cells

    def __init__(self, declaration):
        super().__init__(declaration)
        self.cells = self.width // self.n_known
        self.hints = MultinomialHints(self.n_known, self.cells)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return workspace.doubles(2 * self.cells)

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        for group in range(self.n_known):
            if not are_cells(x + group * self.cells, self.cells, at(known[group], row)):
                return False
        return True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef const Column* known = arguments + self.width
        cdef double* p = <double*>out.scratch.own
        for row in range(rows):
            value = 0
            if self.admits(x, known, row):
                for group in range(self.n_known):
                    for cell in range(self.cells):
                        p[cell] = at(arguments[group * self.cells + cell], row)
                    value += multinomial_logpmf(x + group * self.cells, p, self.cells, at(known[group], row))
            else:
                for cell in range(self.width):
                    value += log_of_nothing(x[cell])
            out.data[row] = value
            if order > 0:
                for cell in range(self.width):
                    put_slopes(out, row, self.width, cell, x[cell], at(arguments[cell], row))
            x += self.width

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[self.width] * arguments[0]
        variance[0] = mean[0] * (1 - arguments[0])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        memset(triangle, 0, lower(self.width, 0) * sizeof(double))
        for cell in range(self.width):
            trials = arguments[self.width + cell // self.cells]
            triangle[lower(cell, cell)] = trials / arguments[cell] if trials > 0 else 0
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef double* p = <double*>scratch.own
        for row in range(rows):
            for group in range(self.n_known):
                for cell in range(self.cells):
                    p[cell] = at(arguments[group * self.cells + cell], row)
                draw_cells(bits, at(arguments[self.width + group], row), p, self.cells, p + self.cells, out)
                out += self.cells
        return True


cdef class MultinomialHints(CompleteHints):
    cdef int groups, cells, width

    def __init__(self, int groups, int cells):
        self.groups, self.cells, self.width = groups, cells, groups * cells

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.counts, summary.totals = workspace.doubles(self.width), workspace.doubles(self.groups)
        summary.proportions = workspace.doubles(self.cells)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double* counts = (<Statistics*>sample.statistics).counts
        cdef double* totals = (<Statistics*>sample.statistics).totals
        cdef double* p = (<Statistics*>sample.statistics).proportions
        cdef double peak = 0
        memset(counts, 0, self.width * sizeof(double))
        memset(totals, 0, self.groups * sizeof(double))
        for row in range(sample.rows):
            for cell in range(self.width):
                counts[cell] += weight_of(sample, row) * sample.x[row * self.width + cell]
        sample.size = 0
        for group in range(self.groups):
            for cell in range(self.cells):
                totals[group] += counts[group * self.cells + cell]
            for cell in range(self.cells):
                p[cell] = counts[group * self.cells + cell] / totals[group]
            if totals[group] > 0:
                for row in range(sample.rows):
                    peak += weight_of(sample, row) * multinomial_logpmf(
                        sample.x + row * self.width + group * self.cells, p, self.cells, at(sample.known[group], row)
                    )
            sample.size += totals[group]
        (<Statistics*>sample.statistics).peak = peak

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef const double* counts = (<Statistics*>sample.statistics).counts
        cdef double value = (<Statistics*>sample.statistics).peak
        for cell in range(self.width):
            trials, p = (<Statistics*>sample.statistics).totals[cell // self.cells], parameters.value[cell]
            value -= deviance(counts[cell], trials * p, fma(-trials, p, counts[cell]))
            if order > 0:
                put_slopes(out, 0, self.width, cell, counts[cell], p)
        out.data[0] = value
        return IN_PARAMETERS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """What the fixed cells leave is shared out in proportion to the counts."""
        cdef const double* counts = (<Statistics*>sample.statistics).counts
        for group in range(self.groups):
            left, seen, n_free = 1, 0, 0
            for cell in range(group * self.cells, (group + 1) * self.cells):
                if parameters.state[cell] == FREE:
                    seen += counts[cell]
                    n_free += 1
                else:
                    left = max(left - parameters.value[cell], 0)
            if n_free == self.cells and seen == 0:
                return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
            for cell in range(group * self.cells, (group + 1) * self.cells):
                share = left * (counts[cell] / seen) if seen > 0 else left / n_free
                if seen == 0 and n_free > 1 and left > 0:
                    set_if_free(parameters, cell, UNIDENTIFIED, share)
                else:
                    set_if_free(parameters, cell, FREE if 0 < share < 1 or 0 < counts[cell] < seen else ON_EDGE, share)
        return EXACT

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        cdef const double* counts = (<Statistics*>sample.statistics).counts
        for i in range(self.width):
            trials = (<Statistics*>sample.statistics).totals[i // self.cells]
            for j in range(self.width):
                out[i * self.width + j] = 0 if i // self.cells != j // self.cells else (
                    parameters.value[i] * ((trials - counts[i]) / trials if i == j else -parameters.value[j]) / trials
                )
