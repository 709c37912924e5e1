cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Parameters
from _likecore.optimize.bfgs cimport Bfgs
from _likecore.optimize.brent cimport Brent
from _likecore.optimize.evolution cimport Evolution
from _likecore.optimize.nelder_mead cimport NelderMead
from _likecore.optimize.newton cimport Newton


cpdef enum Optimizer:
    NEWTON
    SCORING
    BFGS
    NELDER_MEAD
    BRENT


@cython.final
cdef class Climber:
    cdef Likelihood likelihood
    cdef Parameters* parameters
    cdef Optimizer optimizer
    cdef Newton newton  # its `here` is the expansion at the end of the last climb
    cdef Bfgs bfgs  # of these four, only those that may be needed exist
    cdef NelderMead simplex
    cdef Evolution evolution
    cdef Brent brent
    cdef double* origin  # the start
    cdef double* step  # scratch, for probes too
    cdef double* trial
    cdef int iterations  # since the start
    cdef bint expects_limit  # the hints have shown that the likelihood only rises towards one
    cdef bint stationary  # whether the last climb passed Newton's test
    cdef const double* peak  # NULL, or a maximum that an earlier climb confirmed
    cdef double peak_height
    cdef bint has_joined  # the last climb stopped on its way there
    cdef double gain  # of the last climb, if it went on from the end of another; or else infinite

    cdef void begin(self) noexcept nogil
    cdef void climb(self, bint resumed) noexcept nogil
    cdef bint heads_for_peak(self) noexcept nogil
    cdef double allowance(self) noexcept nogil
    cdef bint reach_stationary_point(self) noexcept nogil
    cdef bint climb_through_rounding(self, double goal, double allowance) noexcept nogil
    cdef void explore(self) noexcept nogil
    cdef double coarseness(self) noexcept nogil
