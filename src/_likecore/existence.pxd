from _likecore.family cimport Review
from _likecore.likelihood cimport Likelihood
from _likecore.optimize.newton cimport Newton


cdef double coarseness_of(Likelihood likelihood, Newton newton) noexcept nogil
cdef bint is_peak(Likelihood likelihood, Newton newton, double* origin) noexcept nogil
cdef Review judge_edges(Likelihood likelihood, Newton newton, double* scratch) noexcept nogil
cdef bint finish_on_edge(Likelihood likelihood, Newton newton, double* scratch) noexcept nogil
cdef bint is_level(Likelihood likelihood, Newton newton) noexcept nogil
cdef bint has_run_away(Likelihood likelihood, const double* origin, double factor) noexcept nogil
