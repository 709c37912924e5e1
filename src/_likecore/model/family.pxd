from libc.math cimport INFINITY, fabs
from libc.string cimport memchr

from _likecore.base.columns cimport Column, advance_columns
from _likecore.base.workspace cimport Workspace
from _likecore.model.hints cimport Hints
from _likecore.model.reasons cimport (
    FRACTIONAL, INFINITE, NEGATIVE, NOTHING_FOUND, NOT_POSITIVE, OUTSIDE_SUPPORT, TOO_LARGE, Reason,
)
from _likecore.model.specification cimport COUNTS, HALF_LINE, INTERVALS, POSITIVE_LINE, UNIT_LINE, Specification
from _likecore.model.terms cimport Scratch, Terms
from _likecore.numerics.special cimport MAX_COUNT, is_count
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef struct Ends:
    double least, greatest


cdef struct Peaks:
    double span  # over which the density is smooth, near some x
    double first, last  # beyond these it has no more peaks


cdef class Family(Specification):
    cdef Hints hints
    cdef Family inner  # the family that this one is built on, whose support it takes by default; or None
    cdef tuple recipe  # the constructor's arguments
    cdef int n_terms
    cdef int block  # the most rows for one call of `log_density` or `draw`
    cdef bint is_discrete  # its values are counts, even if they are only known to lie in intervals
    cdef bint has_moving_support  # which depends on the parameters
    cdef readonly bint has_formula  # it rests on a user's, which may be no density
    cdef bint may_have_atoms  # beside its density
    cdef bint needs_moderate_units  # its derivatives leave the range of doubles beyond EXTREME_MAGNITUDE
    cdef bint is_symmetric  # swapping successes with failures, and the mean p with 1 - p, changes nothing
    cdef bint may_have_kinks  # in the parameters, as a formula may
    cdef bint has_covariates  # its parameters are coefficients, which give those of `inner`
    cdef bint is_opaque  # only Python can compute it: a whole sample at a time, with numerical derivatives

    cdef int build_on(self, Family inner, declaration) except -1
    cdef Scratch* new_scratch(self, Workspace workspace) except NULL
    cdef void* allocate(self, Workspace workspace) except? NULL
    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil
    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil
    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil
    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil
    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil
    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil
    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil
    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil
    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil
    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil
    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil
    cdef bint block_quantiles(
        self, const double* mass, Py_ssize_t rows, bint upper, const Column* arguments, double* out
    ) noexcept nogil
    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil


cdef inline Reason check_value(Family family, double x, const Column* known, Py_ssize_t row) noexcept nogil:
    """The fault of an x that no parameters could give, or else NOTHING_FOUND."""
    if family.support == INTERVALS:
        return NOTHING_FOUND
    if fabs(x) == INFINITY:
        return INFINITE
    if family.support == POSITIVE_LINE and x <= 0:
        return NOT_POSITIVE
    if family.support == COUNTS:
        if x < 0:
            return NEGATIVE
        if x > MAX_COUNT:
            return TOO_LARGE
        if not is_count(x):
            return FRACTIONAL
    if (family.support == UNIT_LINE and not 0 < x < 1) or (family.support == HALF_LINE and x < 0):
        return OUTSIDE_SUPPORT
    if family.n_limits == 0:  # the usual case, without two calls
        return NOTHING_FOUND
    return NOTHING_FOUND if family.least(known, row) <= x <= family.greatest(known, row) else OUTSIDE_SUPPORT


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
