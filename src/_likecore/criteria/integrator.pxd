cimport cython

from _likecore.criteria.integrand cimport Integrand, Nodes


cdef struct Peak:
    # Of a cluster's integrand, over its standard normal effect.
    double mode, spread
    int level  # of the Gauss-Hermite rule that last served


cdef struct Rule:
    int count
    const double* nodes
    const double* weights  # of plain integration


@cython.final
cdef class Integrator:
    cdef Integrand integrand
    cdef object tables  # that hold the rules
    cdef Rule* hermite
    cdef Rule lobatto
    cdef int n_levels
    cdef bint is_unimodal, has_link
    cdef Peak* peaks
    cdef double tolerance  # of one cluster's log-likelihood
    # The last cluster's rule. The first `count` nodes are ordinary, and the last 2 * `kinks` are pairs around kinks.
    cdef Nodes nodes
    cdef int count, kinks
    cdef bint is_kept  # the integrand holds the terms of all of them
    cdef bint has_jump  # so that derivatives do not pass under the integral
    cdef double top, mass  # the integral is mass * exp(top)

    cdef void forget(self) noexcept nogil
    cdef double integrate(self, Py_ssize_t cluster) noexcept nogil
    cdef Peak highest_peak(self, Py_ssize_t cluster) noexcept nogil
    cdef bint find_peak(self, Peak* peak, double nearness) noexcept nogil
    cdef bint find_possible(self, double* effect) noexcept nogil
    cdef double hermite_error(self, const Peak* peak) noexcept nogil
    cdef bint integrate_by_panels(self, const Peak* peak) noexcept nogil
    cdef bint add_panel(self, double near, double far, const Peak* peak) noexcept nogil
    cdef Nodes kink_at(self, int number) noexcept nogil
