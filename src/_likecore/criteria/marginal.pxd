cimport cython

from _likecore.criteria.integrand cimport Integrand, Nodes
from _likecore.criteria.integrator cimport Integrator
from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.model.interface cimport Sample, Workspace


cdef struct Control:
    # Given a cluster's data, the means of the log integrand's slope, of its square, and of the curvature.
    double slope, square, curvature


@cython.final
cdef class Marginal:
    cdef Integrand integrand
    cdef Integrator integrator
    cdef WorkingDesign design
    cdef int size, k
    cdef double* terms
    cdef double* expected  # each row's conditional mean curvature, for each pair of parts
    cdef double* tilted  # the same times the effect, for each part with the one that has the effect
    cdef double* means  # of one cluster's scores
    cdef double* products  # of those
    cdef const double** scores
    cdef double* weighted  # the nodes' weights times their effects
    cdef double* crossed  # the mean of each score times the log integrand's slope
    cdef double information  # of all the rows, along the predictor that has the effect
    cdef bint* is_on_link  # for each parameter, whether it is on the scale of the effect's link
    cdef double* shrunk

    cdef void put_terms(self, const double* point, int order, double* terms) noexcept nogil
    cdef void put_shrunk_terms(self, const double* point, double deviation, int order, double* terms) noexcept nogil
    cdef bint put_limiting_terms(self, const double* point, int order, double* terms) noexcept nogil
    cdef void put_integrals(self, const double* point, int order, double* terms) noexcept nogil
    cdef void add_cluster(self) noexcept nogil
    cdef void add_controls(self, Nodes nodes, int count, Control* control) noexcept nogil
    cdef void take_out_errors(self, Control control) noexcept nogil
    cdef void add_nodes(self, Nodes nodes, int count) noexcept nogil
    cdef void add_rows(self) noexcept nogil
