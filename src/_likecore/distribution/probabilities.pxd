from _likecore.model.interface cimport Column, Family, Scratch, Terms
from _likecore.numerics.tails cimport Tails


cdef void interval_terms(
    Family family, const double* arguments, double above, double through, int order, Terms out
) noexcept nogil
cdef Tails tails_of(Family family, const double* arguments, double x, Scratch* scratch) noexcept nogil
cdef bint moments_of(
    Family family, const double* arguments, double* mean, double* variance, Scratch* scratch
) noexcept nogil
cdef bint information_of(
    Family family, const double* arguments, double open_from, double* triangle, Scratch* scratch
) noexcept nogil
cdef double total_mass(Family family, const double* arguments, Scratch* scratch) noexcept nogil


cdef inline bint block_tails(
    Family family, const double* x, Py_ssize_t rows, bint upper, const Column* arguments, double* out, Scratch* scratch
) noexcept nogil:
    """One log tail of each row, or NaN. Only a built-in family's are exact, and take any x."""
    if family.inner is not None or family.has_formula:
        return False
    cdef Terms terms = Terms(out, rows, scratch)
    return family.block_ranges(x if upper else NULL, NULL if upper else x, rows, arguments, 0, terms)
