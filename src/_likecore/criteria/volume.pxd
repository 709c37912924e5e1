cimport cython

from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.families.glms cimport CountGlm, Weights
from _likecore.model.interface cimport Sample, Scratch
from _likecore.regression.blocks cimport Band
from _likecore.regression.predictors cimport Buffers, Predictors


cdef double factor_counted(int size, double* triangle, const bint* is_counted, const double* least) noexcept nogil


@cython.final
cdef class Volume:
    cdef Predictors predictors
    cdef WorkingDesign design
    cdef CountGlm glm  # if its part is the only one chosen; or None
    cdef Sample* sample
    cdef Scratch* scratch
    cdef Buffers* own
    cdef int size, block
    cdef int count  # of the chosen parts
    cdef int* chosen
    cdef bint* is_counted  # for each parameter: it is chosen, and has data
    cdef double* terms  # an empty value and score, and then the matrix
    cdef double* matrix  # the information's lower triangle, and then its factor
    cdef double* inverse
    cdef bint has_doubtful_row  # where the terms were last put: the others estimate its first predictor poorly
    cdef Weights weights  # of every row, with a `glm`
    # Over a block of rows. An array for each chosen part, or for each pair of them.
    cdef Weights band_weights
    cdef double* leverages  # the covariance of two parts' predictors
    cdef double* slopes
    cdef double* curvatures
    cdef double* changes  # for each part, the derivatives of all the weights
    cdef double* widths  # of the differences, one for each part
    cdef double* room

    cdef bint sum_weights(self, const double* point) noexcept nogil
    cdef double measure(self, const double* point, double least) noexcept nogil
    cdef void put_terms(self, const double* point, double* terms) noexcept nogil
    cdef bint weigh(self, const double* point, const Band* band) noexcept nogil
    cdef double* weights_of(self, int j, int m) noexcept nogil
    cdef void differentiate(self, const double* point, const Band* band) noexcept nogil
    cdef void put_own_changes(self, int j, const double* point, const Band* band) noexcept nogil
    cdef void put_mixed_curvatures(self, int j, int m, const double* point, const Band* band) noexcept nogil
    cdef double unit_of(self, int j, const double* point, const Band* band) noexcept nogil
    cdef void share_out(self, Weights weights, Py_ssize_t rows) noexcept nogil
    cdef void add_traces(self, double factor, Py_ssize_t rows, double* out) noexcept nogil
    cdef void bound_curvatures(self, Py_ssize_t row) noexcept nogil
