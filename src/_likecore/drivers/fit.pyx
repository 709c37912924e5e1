cimport numpy as cnp
from libc.string cimport memcpy

from _likecore.arrays cimport View, doubles_of, view_of
from _likecore.batch cimport Batch
from _likecore.family cimport Column, Family
from _likecore.interrupt cimport Interrupt
from _likecore.maximizer cimport NEWTON, Maximizer, Optimizer
from _likecore.outcome cimport BOUNDARY, STATUSES, status_of
from _likecore.table cimport RawRows


cnp.import_array()


cdef inline bint is_readable(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISNOTSWAPPED(array) and cnp.PyArray_TYPE(array) in (cnp.NPY_DOUBLE, cnp.NPY_INT64)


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


def fit_vector(Family family not None, given, x, Py_ssize_t most_rows):
    """One fit with no options: a copy of `x` and the read-only record.

    None unless `x` is a vector that the core can read, of at most `most_rows`, and the fit has estimates.
    """
    if not (cnp.PyArray_CheckExact(x) and cnp.PyArray_NDIM(x) == 1 and is_readable(x) and len(x) <= most_rows):
        return None
    if family.width != 1 or family.n_known != 0:
        raise ValueError("the family does not match a plain vector")
    x = cnp.PyArray_Copy(x)
    cdef View data = view_of(x, True)
    cdef RawRows raw = RawRows(data.width, data.data, data.integers, NULL, NULL, False)
    cdef Maximizer maximizer = Maximizer(family, given, None, NEWTON, False, data.width, Interrupt())
    cdef cnp.npy_intp width = maximizer.width
    cdef cnp.ndarray record = cnp.PyArray_EMPTY(1, &width, cnp.NPY_DOUBLE, False)
    cdef double* out = <double*>cnp.PyArray_DATA(record)
    with nogil:
        maximizer.fit(&raw, out)
    cnp.PyArray_CLEARFLAGS(record, cnp.NPY_ARRAY_WRITEABLE)
    return (x, record) if status_of(out) <= BOUNDARY else None
