import numpy as np

from libc.stdint cimport int64_t


def group_rows(const Py_ssize_t[::1] codes not None, Py_ssize_t groups):
    """A stable counting sort: the rows in order of their codes, without negative ones, and each group's offset."""
    offsets = np.zeros(groups + 2, np.int64)
    order = np.empty(len(codes), np.intp)
    cdef int64_t[::1] ends = offsets
    cdef Py_ssize_t[::1] rows = order
    if len(codes) and np.max(codes) >= groups:
        raise ValueError("a code is beyond the last group")
    with nogil:
        for row in range(len(codes)):
            if codes[row] >= 0:
                ends[codes[row] + 2] += 1
        for group in range(groups):
            ends[group + 2] += ends[group + 1]
        for row in range(len(codes)):
            if codes[row] >= 0:
                rows[ends[codes[row] + 1]] = row
                ends[codes[row] + 1] += 1
    return order[: offsets[groups]], offsets[: groups + 1]
