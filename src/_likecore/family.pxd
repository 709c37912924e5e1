from libc.math cimport INFINITY, NAN, log

from _likecore.numerics cimport simd
from _likecore.numerics.special cimport log_ratio
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    BLOCK = 256  # the most rows that one call of `log_density` or `draw` gets


cdef enum Support:
    REAL_LINE
    POSITIVE_LINE
    COUNTS


cdef enum Range:
    REAL
    POSITIVE
    NONNEGATIVE
    UNIT


cdef enum Role:
    FREE
    FIXED
    ON_EDGE
    UNIDENTIFIED


cdef enum Verdict:
    ONLY_START  # or the last of several
    MORE_STARTS
    NO_MAXIMUM


cdef struct Column:
    const double* data
    Py_ssize_t stride  # 0 when all rows share one value


cdef struct Terms:
    # Term t of row i is data[t * stride + i]: the value, the score, then the Hessian's lower triangle by rows.
    double* data
    Py_ssize_t stride


cdef struct Pair:
    # The terms of one row, for a family with two parameters.
    double value, d0, d1, d00, d01, d11


cdef struct Sample:
    # Valid rows with positive weights.
    Py_ssize_t rows
    const double* x
    const double* weight  # NULL when all are 1
    const Column* known
    double nobs, low, high, sum
    void* statistics  # for `reduce` to fill, of the size that the family asks for


cdef struct Parameters:
    double* value
    Role* role
    # A step d moves the parameters by shear @ d: on the log scale if POSITIVE, in units of `unit` otherwise.
    double* unit
    double* shear
    bint sheared  # until this is set, `shear` is ignored


cdef class Family:
    cdef readonly int n_parameters, n_known
    cdef int n_terms
    cdef Support support
    cdef Range* ranges

    cdef int declare(self, Support support, tuple ranges, int n_known) except -1
    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil
    cdef void reduce(self, Sample* sample) noexcept nogil
    cdef bint total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil
    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil
    cdef bint moments(self, const double* arguments, double* mean, double* variance) noexcept nogil
    cdef bint expected_information(self, const double* arguments, double* triangle) noexcept nogil
    cdef bint draw(self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out) noexcept nogil


cdef inline double at(Column column, Py_ssize_t row) noexcept nogil:
    return column.data[row * column.stride]


cdef inline double weight_of(const Sample* sample, Py_ssize_t row) noexcept nogil:
    return sample.weight[row] if sample.weight != NULL else 1


cdef inline int term_count(int n_parameters, int order) noexcept nogil:
    return 1 if order == 0 else (n_parameters + 1) * (n_parameters + 2) // 2


cdef inline void put_single(
    Terms out, Py_ssize_t row, int order, double value, double slope, double curvature
) noexcept nogil:
    out.data[row] = value
    if order > 0:
        out.data[out.stride + row] = slope
        out.data[2 * out.stride + row] = curvature


cdef inline void put_pair(Terms out, Py_ssize_t row, int order, Pair terms) noexcept nogil:
    out.data[row] = terms.value
    if order > 0:
        out.data[out.stride + row] = terms.d0
        out.data[2 * out.stride + row] = terms.d1
        out.data[3 * out.stride + row] = terms.d00
        out.data[4 * out.stride + row] = terms.d01
        out.data[5 * out.stride + row] = terms.d11


cdef inline Pair without_slopes(double value) noexcept nogil:
    """For a point off the support or on its edge, where there are no derivatives."""
    return Pair(value, NAN, NAN, NAN, NAN, NAN)


cdef inline void settle(Parameters* parameters, int index, Role role, double value) noexcept nogil:
    """Gives a free parameter its start or its verdict, and leaves a fixed one alone."""
    if parameters.role[index] == FREE:
        parameters.role[index] = role
        parameters.value[index] = value


cdef inline double log_of_nothing(double x) noexcept nogil:
    """The log-density of an x outside the support."""
    return -INFINITY if x == x else NAN


cdef inline void log_ratios(const double* x, Py_ssize_t rows, Column scale, double* out) noexcept nogil:
    """log(x / scale), undefined wherever x is not positive and finite."""
    cdef Py_ssize_t row
    if scale.stride == 0:
        simd.kernels.log_ratios(x, rows, scale.data[0], out)
    else:
        for row in range(rows):
            out[row] = log_ratio(x[row], at(scale, row))


cdef inline double log_at_zero(double shape, double scale) noexcept nogil:
    """The limit of a log-density that starts like x**(shape - 1), and is exponential at shape 1."""
    return 0 - log(scale) if shape == 1 else INFINITY if shape < 1 else -INFINITY


cdef inline void advance_columns(const Column* columns, int count, Py_ssize_t rows, Column* out) noexcept nogil:
    cdef int index
    for index in range(count):
        out[index] = Column(columns[index].data + rows * columns[index].stride, columns[index].stride)
