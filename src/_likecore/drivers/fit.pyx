from libc.string cimport memcpy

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

    `given` has a value for each parameter, NaN where there is none. So has `start`, which is None,
    one such list, or an array with a row for each sample.
    """
    cdef Py_ssize_t sample, size = family.n_parameters, capacity = batch.capacity(family, first, last)
    cdef Py_ssize_t[STATUSES] counts = [0, 0, 0, 0, 0]
    cdef RawRows raw
    cdef const double* starts = NULL
    if getattr(start, "ndim", 1) == 2:
        starts, start = doubles_of(start, batch.size * size), given
    cdef Maximizer maximizer = Maximizer(family, given, start, optimizer, omit_missing, capacity, interrupt)
    cdef Column* known = <Column*>maximizer.likelihood.arena.take(batch.n_known * sizeof(Column))
    cdef double* out = doubles_of(records, batch.size * maximizer.width)
    with nogil:
        for sample in range(first, last):
            if interrupt.requested:
                break
            raw = batch.rows(sample, known)
            if starts != NULL:
                memcpy(maximizer.user_start, starts + sample * size, size * sizeof(double))
            maximizer.fit(&raw, out + sample * maximizer.width)
            counts[status_of(out + sample * maximizer.width)] += 1
    interrupt.raise_failure()
    return counts
