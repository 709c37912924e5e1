cimport cython

from _likecore.distribution.expectation cimport Expectation
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Family
from _likecore.regression.predictors cimport Buffers, Predictors


@cython.final
cdef class Covariances:
    cdef Likelihood likelihood
    cdef Family law  # of one row: the family itself, or the one that a regression is built on
    cdef Predictors predictors  # or None
    cdef Expectation expectation  # or None, if the law has none
    cdef Buffers* linked[2]
    cdef int size, block
    cdef const double* points[2]
    cdef list arrays  # of an untraced family's terms at both points
    cdef const double* opaque_terms[2]
    cdef int n_free
    cdef int* free  # the steps that are not locked
    cdef double* sums  # for each of them, a row: its covariances with each at the estimate, at the other point, and q
    # The rows that wait to be added.
    cdef int count
    cdef double* scores[2]  # in the parameters
    cdef double* stepped  # in the free steps, at both points; and then the log ratios
    cdef const double** columns  # of `stepped`
    cdef double* weights
    cdef double* room
    # The condensed rows of the laws that were last met.
    cdef int memo_width
    cdef double* memos
    cdef bint* is_remembered

    cdef void begin(self, const double* estimate, const double* other) noexcept nogil
    cdef bint sum_empirical(self, const double* estimate, const double* other) noexcept nogil
    cdef void ask_python(self) noexcept
    cdef bint sum_expected(self, const double* estimate, const double* other) noexcept nogil
    cdef void choose_units(self) noexcept nogil
    cdef void link_rows(self, Py_ssize_t first, Py_ssize_t rows) noexcept nogil
    cdef const double* condensed(self, Py_ssize_t first, Py_ssize_t row) noexcept nogil
    cdef void put_row(self, const double* condensed, Py_ssize_t first, Py_ssize_t row, double weight) noexcept nogil
    cdef void put_in_steps(self, int side) noexcept nogil
    cdef void add_rows(self) noexcept nogil
