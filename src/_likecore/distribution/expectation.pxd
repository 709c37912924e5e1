cimport cython

from _likecore.distribution.panels cimport Panel
from _likecore.model.interface cimport Ends, Family, Peaks, Scratch


cdef enum:
    KEPT_PANELS = 128


cdef struct Axis:
    # Takes the whole line of t onto a continuous support, with the bulk about t = 0.
    double least, greatest
    double middle, shift, scale


@cython.final
cdef class Expectation:
    cdef Family family
    cdef bint is_multinomial
    cdef int size, n_arguments, n_columns, capacity
    cdef double* arguments  # at the first point, and then at the second. The caller fills them,
    cdef double* units  # and these: for each parameter, a change that keeps its score in range, or 0 to leave it out
    cdef bint is_mirrored  # the second point's mean is that of the failures
    cdef Scratch* scratch[2]
    cdef double* terms[2]
    cdef int count  # of the nodes that wait in `x` and `weight`
    cdef double* x
    cdef double* weight
    cdef double* mirrored
    cdef double* sizes  # of each node's products
    cdef double* room
    cdef double total_size
    cdef const double** columns  # the variables: 1, the first point's scores, the second's, and the log ratio
    cdef double* sums  # of the products of each of the first 1 + `size` variables with every one
    cdef double* coarser
    cdef double* covariances
    cdef Panel panels[KEPT_PANELS]

    cdef bint condense(self, double* rows) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef int weigh(self) noexcept nogil
    cdef inline bint is_negligible(self, int node) noexcept nogil
    cdef bint has_whole_mass(self) noexcept nogil
    cdef void add_covariances(self, double times) noexcept nogil
    cdef bint sum_cells(self) noexcept nogil
    cdef bint sum_support(self) noexcept nogil
    cdef Peaks bulk(self) noexcept nogil
    cdef bint sum_counts(self, Ends ends, bint is_smooth) noexcept nogil
    cdef bint march(self, double position, double sign, Ends ends, double far, bint is_smooth) noexcept nogil
    cdef inline const Panel* panel_within(self, double room) noexcept nogil
    cdef bint integrate(self, double least, double greatest) noexcept nogil
    cdef bint add_node(self, const Axis* axis, double t, double step) noexcept nogil
    cdef int find_extent(self, const Axis* axis, int sign) noexcept nogil
    cdef void add_atom(self, const Axis* axis, double weight) noexcept nogil
    cdef bint has_settled(self) noexcept nogil
