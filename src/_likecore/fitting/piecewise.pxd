cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Family
from _likecore.optimize.active_set cimport ActiveSet, Outcome
from _likecore.optimize.vertex_starts cimport VertexStarts
from _likecore.optimize.vertices cimport HighestVertex
from _likecore.regression.blocks cimport Part
from _likecore.regression.predictors cimport Buffers, Predictors


cdef enum Law:
    LAPLACE
    EXPONENTIAL
    UNIFORM


cdef struct Source:
    # A form is `low` times the first side's predictor in this row, plus `high` times the second's, and so on.
    Py_ssize_t row
    double x
    double low, high


cdef struct Side:
    # A parameter that moves the kinks: the location, or an end of a uniform.
    int index  # in the inner family
    Part part
    bint is_free
    bint rests  # at a kink. A Laplace's always counts as that, since its information lies in those nearby
    bint is_logged  # without covariates, the parameter is the exponential of its predictor
    double* predictor  # of each row


cdef Part part_of(Family family, int index) except *


@cython.final
cdef class Piecewise:
    cdef Likelihood likelihood
    cdef Predictors predictors  # or None
    cdef Buffers* buffers
    cdef ActiveSet problem
    cdef HighestVertex walk  # these two are for a uniform with covariates, or else None
    cdef VertexStarts vertices
    cdef Law law
    cdef double sign, offset
    cdef bint is_logarithmic, has_rate
    cdef int origin, shape_slot
    cdef double shape
    cdef int n_sides
    cdef Side sides[2]
    cdef int scale_index  # in the inner family, or -1
    cdef Part scale
    # Of the problem that was last posed.
    cdef int count  # of the free coefficients, which are its first variables
    cdef int* slots  # theirs among the parameters
    cdef bint is_stretched  # the last variable is the scale's reciprocal, over its value at the start, less 1
    cdef double* precisions  # 1 over each row's scale
    cdef bint has_collapsed  # the support or the scale, onto some of the data
    cdef bint misses_a_row  # an exact value lies beyond an end that is fixed
    cdef double events  # the weight of the exact values
    cdef Source* sources
    cdef double* start
    cdef double* anchor  # the first peak
    cdef double* vertex  # a start for another
    cdef double highest  # the log-likelihood at the best of them
    cdef double* inside  # a point at which no row is near an end of the support

    cdef bint is_free(self, int slot) noexcept nogil
    cdef Outcome maximize(self, double* point) noexcept nogil
    cdef void seek_other_peaks(self, double* point) noexcept nogil
    cdef void climb_from_vertices(self, double* point) noexcept nogil
    cdef void climb_from_tilts(self, double* point) noexcept nogil
    cdef void climb_to_rival(self, double* point) noexcept nogil
    cdef double rounding(self, const double* point) noexcept nogil
    cdef bint is_collapsed(self, const double* point) noexcept nogil
    cdef bint has_lost_digits(self) noexcept nogil
    cdef void predict(self, const double* point) noexcept nogil
    cdef void pose(self, const double* point) noexcept nogil
    cdef double on_axis(self, double x, Py_ssize_t row) noexcept nogil
    cdef double standardize(self, Py_ssize_t row, double x, double sign) noexcept nogil
    cdef void add_lines(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil
    cdef void add_curve(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil
    cdef double distance(self, Py_ssize_t row, double x, int side) noexcept nogil
    cdef void add_uniform(self, Py_ssize_t row, double low, double high, double weight) noexcept nogil
    cdef void add_width(self, Py_ssize_t row, double weight) noexcept nogil
    cdef void fill_tableau(self) noexcept nogil
    cdef void read(self, double* point) noexcept nogil
    cdef double log_likelihood(self) noexcept nogil
