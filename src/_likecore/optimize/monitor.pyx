cdef class Monitor:
    """Watches a minimiser."""

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        """Sees the first point and the end of each iteration. False stops the minimiser there."""
        return True
