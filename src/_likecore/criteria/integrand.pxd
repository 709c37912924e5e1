cimport cython

from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.families.glms cimport CanonicalGlm
from _likecore.model.interface cimport Column, GlmSample, Sample, Scratch
from _likecore.numerics.lane_kernels cimport TiltedRow
from _likecore.regression.predictors cimport Buffers, Predictors


cdef enum:
    MOST_AT_ONCE = 64  # nodes


cdef struct Nodes:
    # Values of a cluster's standard normal effect, with the log of the integrand there and its derivatives.
    double* effect
    double* residue  # what rounding took from that
    double* value
    double* slope
    double* curvature
    double* weight


cdef struct Member:
    double code  # of its cluster
    Py_ssize_t row


cdef inline Nodes from_node(Nodes nodes, Py_ssize_t first) noexcept nogil:
    return Nodes(
        nodes.effect + first, nodes.residue + first, nodes.value + first, nodes.slope + first, nodes.curvature + first,
        nodes.weight + first,
    )


cdef inline void place_node(Nodes nodes, int node, double origin, double offset) noexcept nogil:
    nodes.effect[node] = origin + offset
    nodes.residue[node] = offset - (nodes.effect[node] - origin)


@cython.final
cdef class Integrand:
    cdef Predictors predictors
    cdef Predictors repeated  # of rows that are repeated for each node, whose one column is their predictor
    cdef WorkingDesign design
    cdef CanonicalGlm glm  # or None
    cdef GlmSample data  # as that has read it
    cdef bint suits_glm
    cdef double* logarithms  # of each row's odds or mean, with its exposure
    cdef double* exponentials  # of those
    cdef double largest  # of those, in size
    cdef TiltedRow* tilted  # in the order of the members
    cdef double* slopes  # of each of a cluster's rows, at each node
    cdef Scratch* scratch
    cdef Buffers* own
    cdef const Sample* sample
    cdef int index  # of the part that has the effect
    cdef Py_ssize_t capacity, room
    cdef bint is_sorted_for_all  # the samples of a batch
    # The clusters.
    cdef Member* members  # in order of their codes
    cdef Py_ssize_t* starts  # of each cluster among those
    cdef Py_ssize_t n_clusters, first, last
    # The point.
    cdef double deviation
    cdef double* point  # of `repeated`
    cdef double* predictor  # of each part, in each row
    # A block of repeated rows.
    cdef Sample block
    cdef double* x
    cdef double* values
    cdef Column* known
    cdef int* sources  # for each of those columns: one of the sample's, or -1 less the index of a part
    # What `evaluate` keeps, for each node.
    cdef double* scores  # of the standard deviation, and then of each parameter that the cluster's rows have
    cdef int* parameters  # those
    cdef int* places  # of each parameter among them, or 0
    cdef int n_scores
    cdef double* curvatures  # of each row, for each pair of parts

    cdef void read(self, const Sample* sample, Column codes) noexcept nogil
    cdef void sort(self, Column codes) noexcept nogil
    cdef void move_to(self, const double* point) noexcept nogil
    cdef void select(self, Py_ssize_t cluster) noexcept nogil
    cdef int most_kept(self) noexcept nogil
    cdef void evaluate(self, Nodes nodes, int count, bint keeps) noexcept nogil
    cdef void repeat_rows(self, Py_ssize_t first, Py_ssize_t rows, Nodes nodes, int count) noexcept nogil
    cdef void put_repeated_rows(self, Nodes nodes, int count, bint keeps) noexcept nogil
    cdef bint put_tilted_rows(self, Nodes nodes, int count, bint keeps) noexcept nogil
    cdef void exponentiate(self) noexcept nogil
    cdef void keep_row(self, Py_ssize_t member, const double* terms, int count) noexcept nogil
    cdef void keep_scores(self, int j, Py_ssize_t row, const double* slopes, double weight, int count) noexcept nogil
    cdef double* score_of(self, int parameter, int count) noexcept nogil
    cdef double* curvatures_of(self, Py_ssize_t member, int pair, int count) noexcept nogil
    cdef void clear_node(self, int node, int count) noexcept nogil
    cdef void take_secants(self, Nodes nodes) noexcept nogil
