from _likecore.data.sample cimport Sample
from _likecore.numerics cimport simd


cdef struct GlmSample:
    Sample sample  # after `read`, least squares of its x give a start
    double* room  # a value for each row
    double origin  # what `read` took from each x
    double constant  # of the log-likelihood
    double events, event_sum  # the weight of the exact values, and their sum


cdef struct LeastSquares:
    # The mean of x, and the parts of its variance that the covariates explain and leave.
    double mean, explained, residual


cdef struct GlmStart:
    # The predictor is `level` plus `gain` times the centred fit of x.
    double level, gain, shared


cdef class Glm:
    cdef int index  # of the parameter with the predictor
    cdef bint is_self_concordant  # along a link unit, a row's curvature changes by a bounded factor (Bach 2010)

    cdef bint read(self, GlmSample* data) noexcept nogil
    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil
    cdef void add_rest(self, const GlmSample* data, double shared, double* sums) noexcept nogil
    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil
