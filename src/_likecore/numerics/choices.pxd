"""A fixed stream of choices, for starts that must be varied and yet the same in every run."""

from libc.stdint cimport uint64_t


cdef inline Py_ssize_t next_below(uint64_t* state, Py_ssize_t count) noexcept nogil:
    """Knuth's linear congruential generator, of which only the high bits are any good."""
    state[0] = (state[0] + 1) * 6364136223846793005ULL + 1442695040888963407ULL
    return (state[0] >> 24) % count
