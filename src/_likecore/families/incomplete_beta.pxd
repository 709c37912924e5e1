from _likecore.model.interface cimport Pair


cdef enum:
    LARGEST_SHAPE = 2000  # the fraction loses about a shape's worth of ulps


cdef double beta_fraction(double a, double b, double x) noexcept nogil
cdef double contracted_fraction(double a, double b, double x, double complement, double shortfall) noexcept nogil
cdef double log_beta_series(double a, double b, double x) noexcept nogil
cdef Pair log_beta_fraction_terms(double a, double b, double x) noexcept nogil
