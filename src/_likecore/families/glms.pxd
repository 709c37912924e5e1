from _likecore.model.interface cimport Column, Glm, GlmSample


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


cdef struct Tilts:
    # Several shifts of the predictor, which all rows are tried at. Their log-likelihood at each is
    # constant + count * shift + value - log(product).
    int size
    const double* factor  # the exponential of each
    double constant, count
    double* value
    double* product
    double* slope  # of the last row, without its weight
    double* curvature


cdef class CanonicalGlm(CountGlm):
    cdef void tilt_row(self, const GlmSample* data, Py_ssize_t row, double exponential, Tilts* tilts) noexcept nogil
