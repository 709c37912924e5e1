"""A log-density with its score and Hessian, and the memory in which a family works them out."""

from libc.math cimport INFINITY, NAN, expm1

from _likecore.base.columns cimport Column
from _likecore.numerics.tails cimport log_complement


cdef enum:
    BLOCK = 256  # no family's `block` is larger
    PANEL = 33  # the nodes of one step of a quadrature; no univariate family's `block` is smaller


cdef struct Scratch:
    # One family's, from its `new_scratch`.
    void* own  # what its `allocate` gave
    Scratch* inner  # that of the family which it is built on
    Column* arguments  # for the caller, who hands over a block of rows at a time
    # For the quadratures of a univariate family: its arguments, the terms of a panel, and five rows of terms.
    Column* columns
    double* panel
    double* sums
    double* parts
    double* larger_tail
    double* smaller_tail
    double* open_class
    # A formula's total mass, and the arguments at which it was last measured.
    bint is_measured
    double log_constant
    double* measured_at
    # On request, a formula adds up a bound on the rounding of each row's log-density.
    bint wants_rounding
    double rounding


cdef struct Terms:
    # Term t of row i is data[t * stride + i]: the value, the score, then the Hessian's lower triangle by rows.
    double* data
    Py_ssize_t stride
    Scratch* scratch


cdef struct Pair:
    # The terms of one row, for a family with two parameters.
    double value, d0, d1, d00, d01, d11


cdef inline Terms for_inner(Terms out) noexcept nogil:
    """Lets the inner family write its terms in the same place."""
    return Terms(out.data, out.stride, out.scratch.inner)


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


cdef inline void fill_terms(Terms out, int count, double value, double others) noexcept nogil:
    out.data[0] = value
    for index in range(1, count):
        out.data[index * out.stride] = others


cdef inline void complement_terms(int size, int order, double* terms) noexcept nogil:
    """From the terms of log(p) to those of log(1 - p), in place."""
    cdef double odds = 1 / expm1(-terms[0])
    terms[0] = log_complement(terms[0])
    if order > 0:
        for i in range(size):
            for j in range(i + 1):
                terms[1 + size + lower(i, j)] = -odds * (
                    terms[1 + size + lower(i, j)] + (1 + odds) * terms[1 + i] * terms[1 + j]
                )
        for i in range(size):
            terms[1 + i] *= -odds
