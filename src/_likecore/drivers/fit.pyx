from libc.stdint cimport int64_t

from _likecore.arrays cimport View, doubles_of, view_of
from _likecore.family cimport Column, Family
from _likecore.interrupt cimport Interrupt
from _likecore.maximizer cimport Maximizer
from _likecore.memory cimport Arena
from _likecore.outcome cimport STATUSES, status_of
from _likecore.table cimport RawRows


cdef class Batch:
    """Samples to fit, without copying them.

    With `offsets`, the arrays are flat and sample i is offsets[i]:offsets[i + 1]. Otherwise a sample is a
    row, and the arrays broadcast, except that `weights` must be as wide as `x`.
    """

    cdef readonly Py_ssize_t size
    cdef object arrays
    cdef Arena arena
    cdef View x, weights
    cdef View* known
    cdef int n_known
    cdef const int64_t* offsets

    def __init__(self, x, weights, known, offsets):
        cdef View bounds
        cdef int index
        self.arrays = x, weights, tuple(known), offsets
        self.arena = Arena()
        self.x = view_of(x, True)
        self.size = self.x.height
        if weights is not None:
            self.weights = view_of(weights, False)
            self.size = self.weights.height if self.x.height == 1 else self.x.height
            if self.weights.width != self.x.width or self.weights.height not in (1, self.size):
                raise ValueError("the weights do not match the data")
        self.n_known = len(known)
        self.known = <View*>self.arena.take(self.n_known * sizeof(View))
        for index in range(self.n_known):
            self.known[index] = view_of(known[index], False)
            if self.known[index].width not in (1, self.x.width) or self.known[index].height not in (1, self.size):
                raise ValueError("a known constant does not match the data")
        if offsets is not None:
            bounds = view_of(offsets, True)
            self.offsets, self.size = <const int64_t*>bounds.data, bounds.width - 1
            if not bounds.integers or self.offsets[self.size] != self.x.width:
                raise ValueError("the offsets do not match the data")

    cdef inline Py_ssize_t position(self, const View* view, Py_ssize_t sample) noexcept nogil:
        if self.offsets != NULL:
            return self.offsets[sample] if view.width > 1 else 0
        return sample * view.width if view.height > 1 else 0

    cdef inline Py_ssize_t length(self, Py_ssize_t sample) noexcept nogil:
        return self.x.width if self.offsets == NULL else self.offsets[sample + 1] - self.offsets[sample]

    cdef inline RawRows rows(self, Py_ssize_t sample, Column* known) noexcept nogil:
        cdef int index
        for index in range(self.n_known):
            known[index] = Column(
                <const double*>self.known[index].data + self.position(self.known + index, sample),
                self.known[index].width > 1,
            )
        cdef const double* weight = <const double*>self.weights.data
        if weight != NULL:
            weight += self.position(&self.weights, sample)
        return RawRows(
            self.length(sample),
            <const double*>self.x.data + self.position(&self.x, sample),  # int64 has the same size
            self.x.integers,
            weight,
            known,
        )


def fit_samples(
    Family family not None, given, start, bint use_simplex, bint omit_missing, Batch batch not None,
    Py_ssize_t first, Py_ssize_t last, records, Interrupt interrupt=None,
):
    """Writes rows `first` to `last` of `records`, and returns how many have each status.

    `given` and `start` have a value for each parameter, NaN where there is none.
    """
    cdef Py_ssize_t sample, capacity = 0
    cdef Py_ssize_t[STATUSES] counts = [0, 0, 0, 0, 0]
    cdef RawRows raw
    if not 0 <= first <= last <= batch.size or batch.n_known != family.n_known:
        raise ValueError("the chunk does not match the batch")
    for sample in range(first, last):
        capacity = max(capacity, batch.length(sample))
    if interrupt is None:
        interrupt = Interrupt()
    cdef Maximizer maximizer = Maximizer(family, given, start, use_simplex, omit_missing, capacity, interrupt)
    cdef Column* known = <Column*>maximizer.likelihood.arena.take(batch.n_known * sizeof(Column))
    cdef double* out = doubles_of(records, batch.size * maximizer.width)
    with nogil:
        for sample in range(first, last):
            if interrupt.requested:
                break
            raw = batch.rows(sample, known)
            maximizer.fit(&raw, out + sample * maximizer.width)
            counts[status_of(out + sample * maximizer.width)] += 1
    return counts
