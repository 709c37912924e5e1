from libc.math cimport NAN

from _likecore.data.centre cimport Centre
from _likecore.families.vectorised cimport Argument, Law, Vectorised
from _likecore.model.interface cimport FREE, Hints, Parameters, Sample, Start


cdef extern from "vector_tails/standard.h" nogil:
    ctypedef struct StandardLaw:
        Law law
        void (*densities)(const double*, Py_ssize_t, const Argument*, int, double*, Py_ssize_t) noexcept nogil
        void (*tails)(const double*, Py_ssize_t, bint, const Argument*, int, double*, Py_ssize_t) noexcept nogil

    const StandardLaw* likecore_standard_laws(const char* instruction_set)


cdef struct Summary:
    # Of the values on their axis: x, or log(x / high).
    Sample values
    Centre centre
    double* logs
    void* own  # for a family's own hints
    bint has_found  # a maximum, from an earlier start
    double reach[3]


cdef struct Placement:
    double location, scale


cdef class Standard(Vectorised):
    cdef const StandardLaw* kernels
    cdef readonly object piecewise_law  # or None


cdef class StandardHints(Hints):
    cdef bint is_logarithmic

    cdef bint locate(self, const Sample* sample, Placement* place) noexcept nogil
    cdef double next_shape(self, Sample* sample, int attempt, Parameters* parameters, int index) noexcept nogil
    cdef Start close_start(self, Sample* sample, int attempt, Parameters* parameters, int index) noexcept nogil


cdef bint match_moments(const Sample* sample, double mean, double deviation, Placement* place) noexcept nogil
cdef double log_gamma_slope(double z, double step) noexcept nogil
cdef double log_gamma_bend(double z, double step) noexcept nogil


cdef inline Summary* summary_of(const Sample* sample) noexcept nogil:
    return <Summary*>sample.statistics


cdef inline bint is_run_off(double q, const Sample* sample) noexcept nogil:
    """Whether a generalised gamma's steep side is too narrow for any gap in the data to resolve."""
    return q * q > 4 * (5 + max(sample.nobs, sample.rows))


cdef inline double given(const Parameters* parameters, int index) noexcept nogil:
    """The parameter's value, or NaN if a start must choose it."""
    return NAN if parameters.state[index] == FREE else parameters.value[index]
