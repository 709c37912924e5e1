from _likecore.model.interface cimport Column, Glm, Terms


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
    cdef void put_rows(
        self, const double* x, const double* predictor, const Column* known, Py_ssize_t rows, Terms out
    ) noexcept nogil
