from _likecore.data.batch cimport Batch
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.inference.profiler cimport Profiler
from _likecore.inference.target cimport Inquirer
from _likecore.model.interface cimport Column, Sample


cdef struct Walk:
    # Through a sample's rows as the user gave them. Those in hand are `count` from `first`; all before `last` count.
    Sample rows
    const double* point
    double* room  # for integers as doubles
    Py_ssize_t first, count, last


cdef class Fitted:
    cdef Batch batch
    cdef Profiler profiler
    cdef Maximizer maximizer
    cdef object arrays
    cdef const double* records
    cdef const double* givens  # NULL if all samples share theirs
    cdef Py_ssize_t origin, first, last, width
    cdef Py_ssize_t total  # of the records
    cdef Py_ssize_t loaded  # the sample that the likelihood has, or -1
    cdef Column* known

    cdef const double* load(self, Py_ssize_t sample) noexcept nogil
    cdef int finish(self) except -1
    cdef int consult(self, Inquirer inquirer, function, bint numbered, Py_ssize_t last) except -1
    cdef Py_ssize_t inquire(
        self, Inquirer inquirer, int* counts, Py_ssize_t first, Py_ssize_t count, const double* values, double* points
    ) noexcept nogil
    cdef Walk new_walk(self) except *
    cdef bint start_walk(self, Walk* walk, Py_ssize_t sample) noexcept nogil
    cdef bint next_rows(self, Walk* walk) noexcept nogil
