"""Keeps the refinement of a start inside what is known about a positive root."""

from libc.math cimport INFINITY, sqrt


cdef struct Bracket:
    double low, high


cdef inline double narrow(Bracket* bracket, double point, double score, double proposal) noexcept nogil:
    """Records the sign of a decreasing score at `point`, and returns the point to try next."""
    if score > 0:
        bracket.low = point
    else:
        bracket.high = point
    if bracket.low <= proposal <= bracket.high and point / 16 < proposal < point * 16:
        return proposal
    if bracket.high == INFINITY:
        return 8 * point
    return sqrt(bracket.low) * sqrt(bracket.high) if bracket.low > 0 else point / 8
