"""One row of counts in cells."""

from _likecore.numerics.special cimport MAX_COUNT, is_count
from _likecore.numerics.variates cimport bitgen_t, draw_binomial


cdef inline bint are_cells(const double* x, int cells, double total) noexcept nogil:
    """Whether they are counts with this total."""
    if total > MAX_COUNT:
        return False
    for cell in range(cells):
        if not is_count(x[cell]):
            return False
        total -= x[cell]
    return total == 0


cdef inline void draw_cells(
    bitgen_t* bits, double left, const double* p, int cells, double* later, double* out
) noexcept nogil:
    """`later` is room for the probability of the cells after each."""
    cdef double beyond = 0
    for cell in range(cells - 1, -1, -1):  # summed from the end, so that nothing is subtracted
        later[cell] = beyond
        beyond += p[cell]
    for cell in range(cells):
        if left == 0 or p[cell] == 0:
            out[cell] = 0
        elif p[cell] <= later[cell]:
            out[cell] = draw_binomial(bits, left, p[cell] / (p[cell] + later[cell]))
        else:
            out[cell] = left - draw_binomial(bits, left, later[cell] / (p[cell] + later[cell]))
        left -= out[cell]
