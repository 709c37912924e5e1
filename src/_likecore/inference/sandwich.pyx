"""The sandwich covariance, as the sum of the squares of the rows' or clusters' influences on the estimates.

An influence is the inverse information times a score. Summing the scores' own squares first would lose twice the digits
to a badly conditioned design.
"""

cimport cython
from libc.math cimport NAN, isfinite
from libc.string cimport memset

from _likecore.base.arrays cimport View, view_of
from _likecore.base.workspace cimport Workspace
from _likecore.numerics cimport simd


cdef enum:
    AT_ONCE = 128


@cython.final
cdef class Sandwich:
    """For one sample after another, each of at most `capacity` rows. `codes` number the clusters from 0."""

    def __init__(self, int size, Py_ssize_t capacity, codes, Py_ssize_t n_codes):
        cdef Workspace workspace = Workspace()
        cdef View view
        self.workspace, self.size = workspace, size
        self.bread, self.influence = workspace.doubles(<size_t>size * size), workspace.doubles(size)
        self.influences, self.weights = workspace.doubles(size * AT_ONCE), workspace.doubles(AT_ONCE)
        if codes is None:
            return
        view = view_of(codes, True)
        self.codes = <const int64_t*>view.data
        self.places = <Py_ssize_t*>workspace.take(n_codes, sizeof(Py_ssize_t))
        self.owners = <Py_ssize_t*>workspace.take(min(capacity, n_codes), sizeof(Py_ssize_t))
        self.totals = workspace.doubles(min(capacity, n_codes) * size)
        for code in range(n_codes):
            self.places[code] = -1

    cdef void start(self, const double* bread, double* out) noexcept nogil:
        cdef Py_ssize_t entry
        for entry in range(self.size * self.size):
            self.bread[entry], out[entry] = bread[entry] if isfinite(bread[entry]) else 0, 0
        self.out = out

    cdef void add_row(self, Py_ssize_t row, const double* score, Py_ssize_t stride, double weight) noexcept nogil:
        if self.codes == NULL:
            self.add_unit(score, stride, weight)
            return
        cdef int64_t code = self.codes[row]
        if self.places[code] < 0:
            self.places[code], self.owners[self.clusters] = self.clusters, code
            memset(self.totals + self.clusters * self.size, 0, self.size * sizeof(double))
            self.clusters += 1
        cdef double* total = self.totals + self.places[code] * self.size
        for j in range(self.size):
            total[j] += weight * score[j * stride]

    cdef void finish(self) noexcept nogil:
        cdef double factor = self.clusters / (self.clusters - 1.0) if self.clusters > 1 else NAN
        for place in range(self.clusters):
            self.add_unit(self.totals + place * self.size, 1, factor)
            self.places[self.owners[place]] = -1
        self.clusters = 0
        self.flush()
        for i in range(self.size):
            for j in range(i):
                self.out[j * self.size + i] = self.out[i * self.size + j]

    cdef void add_unit(self, const double* score, Py_ssize_t stride, double weight) noexcept nogil:
        cdef int size = self.size
        cdef double* influence = self.influence
        cdef const double* line
        memset(influence, 0, size * sizeof(double))
        for j in range(size):
            line, slope = self.bread + j * size, score[j * stride]
            if slope != 0 and line[j] > 0:  # a factor's scores are mostly 0, and a held parameter's may be NaN
                for i in range(size):
                    influence[i] += slope * line[i]
        for i in range(size):
            self.influences[i * AT_ONCE + self.waiting] = influence[i]
        self.weights[self.waiting] = weight
        self.waiting += 1
        if self.waiting == AT_ONCE:
            self.flush()

    cdef void flush(self) noexcept nogil:
        for i in range(self.size):
            for j in range(i + 1):
                self.out[i * self.size + j] += simd.kernels.triple_dot(
                    self.weights, self.influences + i * AT_ONCE, self.influences + j * AT_ONCE, self.waiting
                )
        self.waiting = 0
