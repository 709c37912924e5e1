cimport cython

from _likecore.family cimport Family
from _likecore.likelihood cimport Likelihood
from _likecore.optimize.nelder_mead cimport NelderMead
from _likecore.optimize.newton cimport Newton
from _likecore.outcome cimport Outcome
from _likecore.parameter_map cimport ParameterMap
from _likecore.table cimport RawRows, Tabulator


@cython.final
cdef class Maximizer:
    cdef Family family
    cdef Tabulator tabulator
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef Newton newton
    cdef NelderMead simplex  # None unless it was asked for
    cdef double* user_start  # NULL, or NaN where the family chooses
    cdef Py_ssize_t width
    cdef int iterations

    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil
    cdef Outcome search(self, double* record) noexcept nogil
    cdef bint climb(self) noexcept nogil
    cdef void run_simplex(self) noexcept nogil
    cdef Outcome write(self, bint confirmed, double* record) noexcept nogil
