"""A tape calls log-densities. These pass a built-in family's log tail off as one."""

from _likecore.families.beta import Beta
from _likecore.families.gamma import Gamma
from _likecore.model.specification import Declaration, Slot

from libc.math cimport INFINITY, NAN, exp, fabs
from libc.string cimport memcpy

from _likecore.distribution.ranges cimport Gathered, inner_ranges, new_gathered
from _likecore.model.interface cimport (
    BLOCK, POSITIVE_LINE, REAL_LINE, UNIT_LINE, Column, Family, Scratch, Terms, Workspace, at, lower, term_count,
)


cdef struct Buffers:
    # The law's.
    Gathered* gathered
    Scratch* scratch


cdef class LogTail(Family):
    cdef Family law
    cdef bint upper
    cdef readonly str name  # which tells formulas apart

    def __init__(self, Family law not None, bint upper):
        self.declare(law.declaration)
        self.follow(law, upper)
        self.recipe = law, upper

    cdef int follow(self, Family law, bint upper) except -1:
        self.law, self.upper, self.block = law, upper, min(self.block, law.block)
        self.name = f"{type(self).__name__} of {type(law).__name__}, {'upper' if upper else 'lower'}"
        return 0

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.gathered, own.scratch = new_gathered(self.law, self.block, workspace), self.law.new_scratch(workspace)
        return own

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>out.scratch.own
        cdef Terms terms = Terms(out.data, out.stride, own.scratch)
        if self.upper:
            inner_ranges(self.law, own.gathered, x, NULL, rows, arguments, order, terms)
        else:
            inner_ranges(self.law, own.gathered, NULL, x, rows, arguments, order, terms)
        for row in range(rows):
            if x[row] != x[row]:
                out.data[row] = NAN
            elif not out.data[row] > -INFINITY:  # it stays so nearby, and its exponential must have slopes of 0
                out.data[row] = -INFINITY
                for term in range(1, term_count(self.law.n_parameters, order)):
                    out.data[term * out.stride + row] = 0


cdef class IncompleteFunction(LogTail):
    """The log of a regularised incomplete gamma or beta function, with derivatives in where it ends.

    That is the last parameter, after the law's two. The gamma's scale is 1, and x only marks rows out of range.
    """

    cdef bint is_beta

    def __init__(self, bint is_beta, bint upper):
        shapes = (Slot(0.0, INFINITY, False),) * 2
        end = Slot(0.0, 1.0, True) if is_beta else Slot(-5e-324, INFINITY, False, admits_infinity=True)
        law = Declaration(UNIT_LINE if is_beta else POSITIVE_LINE, 1, shapes, ())
        self.declare(Declaration(REAL_LINE, 1, (*shapes, end), ()))
        self.follow(Beta(law) if is_beta else Gamma(law), upper)
        self.is_beta, self.recipe = is_beta, (is_beta, upper)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double ends[BLOCK]
        cdef double tail[6][BLOCK]
        cdef double density[6][BLOCK]
        cdef double* last = out.data + (4 + lower(2, 0)) * out.stride
        cdef double sign = -1 if self.upper else 1
        cdef bint is_inside
        for row in range(rows):
            ends[row] = at(arguments[2], row) + x[row]
        LogTail.log_density(self, ends, rows, arguments, order, Terms(&tail[0][0], BLOCK, out.scratch))
        for term in range(term_count(2, order)):
            memcpy(out.data + (term + (term > 2)) * out.stride, tail[term], rows * sizeof(double))
        if order == 0:
            return
        cdef Scratch* scratch = (<Buffers*>out.scratch.own).scratch
        self.law.log_density(ends, rows, arguments, 2, Terms(&density[0][0], BLOCK, scratch))
        for row in range(rows):
            is_inside = fabs(density[0][row] + tail[0][row]) < INFINITY and density[1][row] == density[1][row]
            slope = sign * exp(density[0][row] - tail[0][row]) if is_inside else 0
            rise = (at(arguments[0], row) - 1) / ends[row]  # of the log-density
            rise -= (at(arguments[1], row) - 1) / (1 - ends[row]) if self.is_beta else 1
            out.data[3 * out.stride + row] = slope
            for j in range(2):
                last[j * out.stride + row] = slope * (density[1 + j][row] - tail[1 + j][row]) if is_inside else 0
            last[2 * out.stride + row] = slope * (rise - slope) if is_inside else 0
