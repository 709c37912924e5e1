from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memchr

from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    BLOCK = 256  # no family's `block` is larger
    PANEL = 33  # the nodes of one step of a summation; no univariate family's `block` is smaller


cdef enum Support:
    REAL_LINE
    POSITIVE_LINE
    HALF_LINE  # with 0
    UNIT_LINE  # strictly between 0 and 1
    COUNTS
    INTERVALS  # an observation is two ends, which `admits` judges


cdef enum Range:
    REAL
    POSITIVE
    POSITIVE_OR_INFINITE  # only the family's `start` can put it at infinity
    CORRELATION  # open, from -1 to 1
    NONNEGATIVE  # this and the rest are closed
    BOUNDED  # by the family's own `low` and `high`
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
    SOLVED  # the same, but a user who chooses a start or an optimiser still gets a climb
    GUESS  # the family has none, so the maximiser searches for one
    NO_START  # the earlier ones were all
    NO_MAXIMUM


cdef enum Review:
    KEEP
    CLIMB_AGAIN
    DISCARD
    REDUNDANT  # a smaller model does as well: discarded too, but its height is sound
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
    void* interrupt  # the Interrupt that holds that flag
    void* statistics  # for `reduce` to fill, of the size that the family asks for


cdef struct Parameters:
    double* value
    Role* role
    # A step is on the log scale if POSITIVE, the atanh scale if CORRELATION, and otherwise in units of `unit`.
    Range* ranges
    const double* low
    const double* high
    double* unit
    const double* basis  # NULL, or a matrix that turns a step into one step for each parameter
    int* partner  # which parameter takes the opposite of this one's step too, or -1


cdef struct Terrain:
    double span  # over which the density is smooth, near some x
    double first_mean, last_mean  # beyond these it has no more peaks


cdef class Family:
    cdef readonly int n_parameters, n_known, width
    cdef int n_terms
    cdef Family inner  # the family that this one is built on, whose support it takes by default; or None
    cdef tuple recipe  # the constructor's arguments, if it has any
    cdef int n_limits  # the leading known constants, on which alone the support can depend
    cdef int block  # the most rows for one call of `log_density` or `draw`
    cdef size_t scratch_size  # the doubles that any `scratch` must hold
    cdef Support support
    cdef Range* ranges
    cdef double* low
    cdef double* high
    cdef bint has_shares
    cdef int* groups  # for a SHARE, the index of its group's first parameter
    cdef readonly bint multimodal  # its profiles then follow one maximum, rather than start afresh
    cdef readonly bint tentative  # `start` cannot tell whether a maximum exists, so each climb's end is probed
    cdef bint unbounded  # its likelihood can have spikes, so a climb that confirms nothing is ignored
    cdef bint may_split  # a sample with several starts can have a confidence set in pieces
    cdef bint needs_moderate_units  # its derivatives leave the range of doubles beyond 1e70 and below 1e-70
    cdef bint mirrors  # swapping successes with failures, and p with 1 - p, changes nothing
    cdef int scale_index  # of the parameter that carries the data's unit, the last of at most two; or -1
    cdef double roughness  # how much noisier its log-likelihood is than rounding; 1 for exact ones

    cdef int declare(self, Support support, ranges, int n_known) except -1
    cdef int inherit(self, int index, Family inner, int inner_index) except -1
    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil
    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil
    cdef void reduce(self, Sample* sample) noexcept nogil
    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil
    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil
    cdef Sample* typical(self, Sample* sample) noexcept nogil
    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil
    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil
    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil
    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil
    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil
    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil
    cdef bint log_tails(self, double x, const double* arguments, Tails* out, double* scratch) noexcept nogil
    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil
    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil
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


cdef inline bint load_row(const Column* columns, int count, Py_ssize_t row, double* values) noexcept nogil:
    """True for row 0, and wherever the values differ from those of the row before."""
    cdef bint changed = row == 0
    cdef int index
    for index in range(count):
        changed = changed or values[index] != at(columns[index], row)
        values[index] = at(columns[index], row)
    return changed


cdef inline void redo_rows(
    Family family, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out, const char* redo
) noexcept nogil:
    """For the `summands` of a univariate family with up to four arguments: `log_density` where `redo` is 1."""
    cdef Column shifted[4]
    cdef Py_ssize_t first, last = 0
    cdef const char* found = <const char*>memchr(redo, 1, rows)
    while found != NULL:
        first = last = found - redo
        while last < rows and redo[last]:
            last += 1
        advance_columns(arguments, family.n_parameters + family.n_known, first, shifted)
        family.log_density(x + first, last - first, shifted, order, Terms(out.data + first, out.stride, out.scratch))
        found = <const char*>memchr(redo + last, 1, rows - last)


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


cdef inline bint is_within(Range kind, double low, double high, double value) noexcept nogil:
    if kind >= NONNEGATIVE:
        return low <= value <= high and fabs(value) < INFINITY
    return low < value and (value < high or kind == POSITIVE_OR_INFINITE)


cdef inline bint is_inside(Family family, int index, double value) noexcept nogil:
    return is_within(family.ranges[index], family.low[index], family.high[index], value)


cdef inline bint is_logarithmic(Range kind) noexcept nogil:
    return kind == POSITIVE or kind == POSITIVE_OR_INFINITE


cdef inline size_t room_for(Family family) noexcept nogil:
    """The doubles of scratch that the functions of summation.pxd and distribution.pxd need."""
    return family.scratch_size + 2 * (family.n_parameters + family.n_known) + (
        (PANEL + 5) * family.n_terms if family.width == 1 else 0
    )
