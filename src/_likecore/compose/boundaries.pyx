"""Moves the boundaries between the components of a mixture of one variable.

Where a boundary is sharp, EM hands no row across it. As in k-means, each place for it can then be a maximum.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from _likecore.compose.em cimport SAME_HEIGHT, EmState, restore_given, run_em
from _likecore.compose.mixture_review cimport keep_start


cdef enum:
    LONGEST_SHIFT = 4  # rows
    MOST_ROUNDS = 8


cdef double SHARP = 0.5  # the least fall in a component's share from one row to the next


cdef int likeliest(const Sample* sample, Py_ssize_t row) noexcept nogil:
    """The component of this row at the best end."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef int best = 0
    for c in range(1, em.components):
        if em.best_shares[c * sample.rows + row] > em.best_shares[best * sample.rows + row]:
            best = c
    return best


cdef void hand_over(
    Family part, Sample* sample, Parameters* parameters, Py_ssize_t first, Py_ssize_t end, int c
) noexcept nogil:
    """Runs EM from the best end, with these of the sorted rows given to component c."""
    cdef EmState* em = <EmState*>sample.statistics
    if first < 0 or end > sample.rows or sample.interrupted[0]:
        return
    memcpy(em.shares, em.best_shares, em.components * sample.rows * sizeof(double))
    for index in range(first, end):
        for other in range(em.components):
            em.shares[other * sample.rows + em.ordered.order[index]] = other == c
    restore_given(sample, parameters, em.components * (part.n_parameters + 1))
    if run_em(part, sample, parameters):
        keep_start(part, sample, parameters)


cdef void shift_each(Family part, Sample* sample, Parameters* parameters) noexcept nogil:
    cdef EmState* em = <EmState*>sample.statistics
    cdef const Py_ssize_t* order = em.ordered.order
    cdef const double* shares
    cdef int left = 2 * (em.components - 1)  # rows that differ in their trials could give any number
    for index in range(1, sample.rows):
        below, above = likeliest(sample, order[index - 1]), likeliest(sample, order[index])
        shares = em.best_shares + below * sample.rows
        if left > 0 and shares[order[index - 1]] - shares[order[index]] > SHARP:
            left -= 1
            for shift in range(1, LONGEST_SHIFT + 1):
                hand_over(part, sample, parameters, index, index + shift, below)
                hand_over(part, sample, parameters, index - shift, index, above)


cdef void shift_boundaries(Family part, Sample* sample, Parameters* parameters) noexcept nogil:
    """Those of the best end of EM, for as long as that gains."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef double before = -INFINITY
    for _ in range(MOST_ROUNDS):
        if not em.best_value > before + SAME_HEIGHT:
            return
        before = em.best_value
        em.is_shifting = True
        shift_each(part, sample, parameters)
        em.is_shifting = False
