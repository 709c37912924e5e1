from libc.math cimport INFINITY, NAN

from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    BLOCK = 256  # no family's `block` is larger


cdef enum Support:
    REAL_LINE
    POSITIVE_LINE
    COUNTS


cdef enum Range:
    REAL
    POSITIVE
    CORRELATION  # open, from -1 to 1
    NONNEGATIVE  # this and the rest are closed
    UNIT
    SHARE  # one of a group that sums to 1


cdef enum Role:
    FREE
    DEPENDENT  # the share that takes up the others' steps
    FIXED
    ON_EDGE
    UNIDENTIFIED


cdef enum Verdict:
    ONLY_START  # or the last of several
    MORE_STARTS
    EXACT  # the estimates themselves, for which the family has `covariance`
    NO_START  # the earlier ones were all
    NO_MAXIMUM


cdef enum Review:
    KEEP
    CLIMB_AGAIN
    DISCARD
    UNATTAINED  # the climb was heading for a supremum at infinity


cdef enum Shortcut:
    NO_SHORTCUT
    IN_STEPS  # derivatives in the steps that `Parameters` describes
    IN_PARAMETERS


cdef struct Column:
    const double* data
    Py_ssize_t stride  # 0 when all rows share one value


cdef struct Terms:
    # Term t of row i is data[t * stride + i]: the value, the score, then the Hessian's lower triangle by rows.
    double* data
    Py_ssize_t stride
    double* scratch


cdef struct Pair:
    # The terms of one row, for a family with two parameters.
    double value, d0, d1, d00, d01, d11


cdef struct Sample:
    # Valid rows with positive weights.
    Py_ssize_t rows
    const double* x
    const double* weight  # NULL when all are 1
    const Column* known
    double nobs  # the sum of the weights
    double size  # what a fit reports: `nobs`, unless `reduce` counts otherwise
    double low, high, sum  # of a univariate sample
    double open_from  # counts from here up form one class; infinite if none do
    double open_weight  # if positive, the last row is that class
    const volatile bint* interrupted  # for long searches to check
    void* statistics  # for `reduce` to fill, of the size that the family asks for


cdef struct Parameters:
    double* value
    Role* role
    # A step is on the log scale if POSITIVE, the atanh scale if CORRELATION, and otherwise in units of `unit`.
    Range* ranges
    double* unit
    int* partner  # which parameter takes the opposite of this one's step too, or -1


cdef struct Terrain:
    double span  # over which the density is smooth, near some x
    double first_mean, last_mean  # beyond these it has no more peaks


cdef class Family:
    cdef readonly int n_parameters, n_known, width
    cdef int n_terms
    cdef int block  # the most rows for one call of `log_density` or `draw`
    cdef size_t scratch_size  # the doubles that any `scratch` must hold
    cdef Support support
    cdef Range* ranges
    cdef int* groups  # for a SHARE, the index of its group's first parameter
    cdef readonly bint multimodal  # its climbs are then reviewed, and its profiles follow one maximum

    cdef int declare(self, Support support, ranges, int n_known) except -1
    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil
    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil
    cdef void reduce(self, Sample* sample) noexcept nogil
    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil
    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil
    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil
    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil
    cdef bint moments(self, const double* arguments, double* mean, double* variance) noexcept nogil
    cdef Terrain terrain(self, const double* arguments, double x) noexcept nogil
    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil
    cdef bint log_tails(self, double x, const double* arguments, Tails* out) noexcept nogil
    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil
    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil


cdef inline double at(Column column, Py_ssize_t row) noexcept nogil:
    return column.data[row * column.stride]


cdef inline void advance_columns(const Column* columns, int count, Py_ssize_t rows, Column* out) noexcept nogil:
    cdef int index
    for index in range(count):
        out[index] = Column(columns[index].data + rows * columns[index].stride, columns[index].stride)


cdef inline void share_columns(const double* values, int count, Column* out) noexcept nogil:
    cdef int index
    for index in range(count):
        out[index] = Column(values + index, 0)


cdef inline double weight_of(const Sample* sample, Py_ssize_t row) noexcept nogil:
    return sample.weight[row] if sample.weight != NULL else 1


cdef inline int lower(int row, int column) noexcept nogil:
    """The place of a symmetric matrix's entry in its lower triangle."""
    return row * (row + 1) // 2 + column if row >= column else column * (column + 1) // 2 + row


cdef inline int term_count(int n_parameters, int order) noexcept nogil:
    return 1 if order == 0 else lower(n_parameters + 1, 0)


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


cdef inline double log_of_nothing(double x) noexcept nogil:
    """The log-density of an x outside the support."""
    return -INFINITY if x == x else NAN


cdef inline void settle(Parameters* parameters, int index, Role role, double value) noexcept nogil:
    """Gives a free parameter its start or its verdict, and leaves a fixed one alone."""
    if parameters.role[index] == FREE:
        parameters.role[index] = role
        parameters.value[index] = value


cdef inline double edge_of(Range kind, double sign) noexcept nogil:
    if sign > 0:
        return 1 if kind == CORRELATION or kind >= UNIT else INFINITY
    return -INFINITY if kind == REAL else -1 if kind == CORRELATION else 0


cdef inline bint is_inside(Range kind, double value) noexcept nogil:
    if kind >= NONNEGATIVE:
        return 0 <= value <= 1 if kind >= UNIT else 0 <= value < INFINITY
    return edge_of(kind, -1) < value < edge_of(kind, 1)
