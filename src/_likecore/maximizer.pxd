cimport cython

from _likecore.family cimport Family, Review
from _likecore.likelihood cimport Likelihood
from _likecore.optimize.bfgs cimport Bfgs
from _likecore.optimize.brent cimport Brent
from _likecore.optimize.nelder_mead cimport NelderMead
from _likecore.optimize.newton cimport Newton
from _likecore.outcome cimport Outcome
from _likecore.parameter_map cimport ParameterMap
from _likecore.table cimport RawRows, Tabulator


cpdef enum Optimizer:
    NEWTON
    SCORING
    BFGS
    NELDER_MEAD
    BRENT


@cython.final
cdef class Maximizer:
    cdef Family family
    cdef Tabulator tabulator
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef Optimizer optimizer
    cdef Newton newton
    cdef Bfgs bfgs  # of these three, only the chosen one exists
    cdef NelderMead simplex
    cdef Brent brent
    cdef double* user_start  # NULL, or NaN where the family chooses
    cdef double* origin  # of the current climb, followed by scratch for two more points
    cdef Py_ssize_t width
    cdef int iterations
    cdef bint restricted  # only the height is wanted, so a supremum that is merely approached will do

    cdef Outcome read(self, const RawRows* raw) noexcept nogil
    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil
    cdef void close(self, Outcome outcome, double* record) noexcept nogil
    cdef Outcome search(self, double* record) noexcept nogil
    cdef Outcome follow(self, const double* point, double* record) noexcept nogil
    cdef Review ascend(self, bint* confirmed) noexcept nogil
    cdef bint is_unattained(self, bint* confirmed) noexcept nogil
    cdef bint climb(self) noexcept nogil
    cdef bint climb_through_rounding(self, double goal, double allowance) noexcept nogil
    cdef void explore(self, double goal, double allowance) noexcept nogil
    cdef Outcome write(self, bint confirmed, bint exact, double* record) noexcept nogil
