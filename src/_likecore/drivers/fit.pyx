from _likecore.arrays cimport doubles_of
from _likecore.batch cimport Batch
from _likecore.family cimport Column, Family
from _likecore.interrupt cimport Interrupt
from _likecore.maximizer cimport Maximizer, Optimizer
from _likecore.outcome cimport STATUSES, status_of
from _likecore.table cimport RawRows


def fit_samples(
    Family family not None, given, start, Optimizer optimizer, bint omit_missing, Batch batch not None, records,
    Py_ssize_t first, Py_ssize_t last, Interrupt interrupt not None,
):
    """Writes rows `first` to `last` of `records`, and returns how many have each status.

    `given` and `start` have a value for each parameter, NaN where there is none.
    """
    cdef Py_ssize_t sample, capacity = batch.capacity(family, first, last)
    cdef Py_ssize_t[STATUSES] counts = [0, 0, 0, 0, 0]
    cdef RawRows raw
    cdef Maximizer maximizer = Maximizer(family, given, start, optimizer, omit_missing, capacity, interrupt)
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
