import numpy as np

cimport cython

from _likecore.base.arrays cimport view_of
from _likecore.base.columns cimport new_columns
from _likecore.numerics cimport simd


cdef inline uint64_t stir(uint64_t state, const void* data, Py_ssize_t count) noexcept nogil:
    return state * 0x9E3779B97F4A7C15ULL + simd.kernels.checksum(data, count)


cdef inline Py_ssize_t position(Batch batch, const View* view, Py_ssize_t sample, int width) noexcept nogil:
    if batch.offsets != NULL:
        return batch.offsets[sample] * width if view.width > 1 else 0
    return sample * view.width if view.height > 1 else 0


cdef inline Py_ssize_t length(Batch batch, Py_ssize_t sample) noexcept nogil:
    return batch.rows_each if batch.offsets == NULL else batch.offsets[sample + 1] - batch.offsets[sample]


@cython.final
cdef class Batch:
    """Samples to fit, without copying them. An observation takes `width` neighbouring values of `x`.

    With `offsets`, the arrays are flat and sample i is rows offsets[i] to offsets[i + 1]. Otherwise a sample
    is a row of each array, and the arrays broadcast, except that `weights` has one for each observation.
    """

    def __init__(self, x, int width, weights, known, offsets, bint open_ended):
        cdef View bounds
        self.arrays = x, weights, tuple(known), offsets
        self.workspace = Workspace()
        self.x = view_of(x, True)
        self.size, self.width, self.rows_each, self.open_ended = self.x.height, width, self.x.width // width, open_ended
        if weights is not None:
            self.weights = view_of(weights, False)
            self.size = self.weights.height if self.x.height == 1 else self.x.height
            if self.weights.width != self.rows_each or self.weights.height not in (1, self.size):
                raise ValueError("the weights do not match the data")
        elif open_ended:
            raise ValueError("an open class needs weights")
        self.n_known, self.shares_known = len(known), offsets is None
        self.known = <View*>self.workspace.take(self.n_known, sizeof(View))
        for index in range(self.n_known):
            self.known[index] = view_of(known[index], False)
            if self.known[index].width not in (1, self.rows_each) or self.known[index].height not in (1, self.size):
                raise ValueError("a known constant does not match the data")
            self.shares_known &= self.known[index].height == 1
        if offsets is not None:
            bounds = view_of(offsets, True)
            self.offsets, self.size = <const int64_t*>bounds.data, bounds.width - 1
            if not bounds.integers or self.offsets[self.size] != self.rows_each:
                raise ValueError("the offsets do not match the data")

    def checksums(self, Py_ssize_t first, Py_ssize_t last):
        """For each of these samples, of its values, weights and known constants. They are the same on any machine."""
        self.capacity(self.width, self.n_known, first, last)
        result, workspace = np.empty(last - first, np.int64), Workspace()
        cdef uint64_t* out = <uint64_t*>view_of(result, True).data
        cdef Column* known = new_columns(workspace, self.n_known)
        cdef RawRows raw
        cdef uint64_t of_known = 0
        with nogil:
            for sample in range(first, last):
                raw = self.rows(sample, known)
                out[sample - first] = self.checksum(&raw, &of_known)
        return result

    cdef uint64_t checksum(self, const RawRows* raw, uint64_t* of_known) noexcept nogil:
        """`of_known` starts at 0, and keeps the part that the next sample may share."""
        if of_known[0] == 0 or not self.shares_known:
            of_known[0] = 0
            for index in range(self.n_known):
                rows = raw.rows if raw.known[index].stride else min(raw.rows, 1)
                of_known[0] = stir(of_known[0], raw.known[index].data, rows)
        cdef uint64_t state = stir(of_known[0], raw.x, raw.rows * self.width)
        return state if raw.weight == NULL else stir(state, raw.weight, raw.rows)

    cdef Py_ssize_t capacity(self, int width, int n_known, Py_ssize_t first, Py_ssize_t last) except -1:
        """The most rows in any of these samples."""
        cdef Py_ssize_t most = 0
        if not 0 <= first <= last <= self.size or self.n_known != n_known or self.width != width:
            raise ValueError("the chunk or the family does not match the batch")
        for sample in range(first, last):
            most = max(most, length(self, sample))
        return most

    cdef RawRows rows(self, Py_ssize_t sample, Column* known) noexcept nogil:
        for index in range(self.n_known):
            known[index] = Column(
                <const double*>self.known[index].data + position(self, self.known + index, sample, 1),
                self.known[index].width > 1,
            )
        cdef const double* weight = <const double*>self.weights.data
        if weight != NULL:
            weight += position(self, &self.weights, sample, 1)
        cdef const double* x = <const double*>self.x.data + position(self, &self.x, sample, self.width)
        return RawRows(length(self, sample), x, self.x.integers, weight, known, self.open_ended)  # int64 is as wide
