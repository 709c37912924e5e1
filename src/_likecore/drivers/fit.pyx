cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from _likecore.base.arrays cimport View, doubles_of, view_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.data.batch cimport Batch
from _likecore.fitting.climb cimport NEWTON, Optimizer
from _likecore.fitting.decide cimport STATUSES
from _likecore.fitting.lanes cimport Lanes, lanes_for, plain_lanes
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.record cimport kept_width, record_width, status_in
from _likecore.model.interface cimport Column, Family, RawRows, new_columns


cnp.import_array()


cdef extern from *:
    void __builtin_prefetch(const void*) noexcept nogil


cdef inline bint is_readable(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISNOTSWAPPED(array) and cnp.PyArray_TYPE(array) in (cnp.NPY_DOUBLE, cnp.NPY_INT64)


cdef inline void prefetch(const RawRows* raw, int width) noexcept nogil:
    """The next sample usually follows this one in memory, and can arrive while this one is fitted."""
    cdef const char* following = <const char*>raw.x + 8 * raw.rows * width
    for line in range(min(raw.rows * width // 8 + 1, 32)):
        __builtin_prefetch(following + 64 * line)


def fit_samples(
    Family family not None, given, start, Optimizer optimizer, bint omit_missing, Batch batch not None, records,
    checksums, Py_ssize_t first, Py_ssize_t last, Interrupt interrupt not None,
):
    """Writes rows `first` to `last` of `records`, and of any `checksums`, and returns how many have each status.

    `given` has a value for each parameter, NaN where there is none, and so has any `start`. Each is one list, or an
    array with a row for each sample. All samples fix the same parameters.
    """
    cdef Py_ssize_t size = family.n_parameters
    cdef Py_ssize_t capacity = batch.capacity(family.width, family.n_known, first, last)
    cdef Py_ssize_t[STATUSES] counts = [0, 0, 0, 0, 0]
    cdef RawRows raw
    cdef const double* starts = NULL
    cdef const double* givens = NULL
    if getattr(given, "ndim", 1) == 2:
        givens, given = doubles_of(given, batch.size * size), given[0]
    if getattr(start, "ndim", 1) == 2:
        starts, start = doubles_of(start, batch.size * size), given
    cdef Maximizer maximizer = Maximizer(family, given, start, optimizer, omit_missing, capacity, interrupt)
    cdef Column* known = new_columns(maximizer.likelihood.workspace, batch.n_known)
    cdef Py_ssize_t width = kept_width(records.shape[records.ndim - 1], size)
    cdef double* out = doubles_of(records, batch.size * width)
    cdef double* whole = maximizer.likelihood.workspace.doubles(maximizer.width)
    cdef double* record
    cdef uint64_t* sums = NULL
    cdef uint64_t of_known = 0
    cdef Lanes lanes = lanes_for(family, given, batch) if optimizer == NEWTON and start is None else None
    maximizer.tabulator.shares_known = batch.shares_known
    if checksums is not None:
        if len(checksums) != batch.size:
            raise ValueError("the checksums do not match the batch")
        sums = <uint64_t*>view_of(checksums, True).data
    with nogil:
        for sample in range(first, last):
            if interrupt.requested:
                break
            raw = batch.rows(sample, known)
            if givens != NULL:
                memcpy(maximizer.parameters.given, givens + sample * size, size * sizeof(double))
            if starts != NULL:
                memcpy(maximizer.user_start, starts + sample * size, size * sizeof(double))
            record = out + sample * width if width == maximizer.width else whole
            if lanes is None or not lanes.fit(&raw, sample, last, record):
                prefetch(&raw, family.width)
                maximizer.fit(&raw, record)
            if record == whole:
                memcpy(out + sample * width, whole, width * sizeof(double))
            if sums != NULL:  # while the sample is in the cache
                sums[sample] = batch.checksum(&raw, &of_known)
            counts[<int>status_in(record)] += 1
    interrupt.raise_failure()
    return counts


def fit_vector(Family family not None, given, x, Py_ssize_t most_rows):
    """One fit with no options: a copy of `x` and the read-only record.

    None unless `x` is a vector that the core can read, of at most `most_rows`, and the family needs nothing more.
    """
    if not (cnp.PyArray_CheckExact(x) and cnp.PyArray_NDIM(x) == 1 and is_readable(x) and len(x) <= most_rows):
        return None
    if family.width != 1 or family.n_known != 0:
        return None
    x = cnp.PyArray_Copy(x)
    cdef View data = view_of(x, True)
    cdef RawRows raw = RawRows(data.width, data.data, data.integers, NULL, NULL, False)
    cdef Lanes lanes = plain_lanes(family, given, data.width, data.integers)
    cdef Maximizer maximizer
    cdef cnp.npy_intp width = record_width(family.n_parameters)
    cdef cnp.ndarray record = cnp.PyArray_EMPTY(1, &width, cnp.NPY_DOUBLE, False)
    cdef double* out = <double*>cnp.PyArray_DATA(record)
    if lanes is None or not lanes.fit(&raw, 0, 1, out):
        maximizer = Maximizer(family, given, None, NEWTON, False, data.width, Interrupt())
        with nogil:
            maximizer.fit(&raw, out)
    cnp.PyArray_CLEARFLAGS(record, cnp.NPY_ARRAY_WRITEABLE)
    return x, record
