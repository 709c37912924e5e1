from _likecore.model.interface cimport Column, Glm, GlmSample
from _likecore.numerics.lane_kernels cimport TiltedRow, Tilts


cdef struct Weights:
    # Each row's expected information along the predictor, and the derivatives of its logarithm.
    double* value
    double* slope
    double* curvature


cdef class CountGlm(Glm):
    cdef void weigh(
        self, const double* predictor, const Column* known, Py_ssize_t first, Py_ssize_t rows, double shared,
        Weights out,
    ) noexcept nogil


cdef class CanonicalGlm(CountGlm):
    cdef TiltedRow row_to_tilt(self, const GlmSample* data, Py_ssize_t row) noexcept nogil
    cdef void tilt(self, const Tilts* tilts) noexcept nogil
