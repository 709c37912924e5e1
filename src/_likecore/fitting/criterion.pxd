from _likecore.base.interrupt cimport Interrupt
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Family, Hints, Sample


cdef class Criterion(Hints):
    cdef Hints plain

    cdef Likelihood new_likelihood(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt)
    cdef void amend_limit(self, Sample* sample, double* record) noexcept nogil
    cdef bint may_change_peak(self, Sample* sample) noexcept nogil
