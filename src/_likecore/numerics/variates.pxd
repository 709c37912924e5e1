from libc.stdint cimport uint64_t


cdef extern from "numpy/random/bitgen.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        uint64_t (*next_uint64)(void*) noexcept nogil
        double (*next_double)(void*) noexcept nogil


cdef double draw_normal(bitgen_t* bits) noexcept nogil
cdef double draw_exponential(bitgen_t* bits) noexcept nogil
cdef double draw_gamma(bitgen_t* bits, double shape) noexcept nogil
cdef double draw_log_gamma(bitgen_t* bits, double shape) noexcept nogil
cdef double draw_beta(bitgen_t* bits, double a, double b, double* complement) noexcept nogil
cdef double draw_poisson(bitgen_t* bits, double mean) noexcept nogil
cdef double draw_binomial(bitgen_t* bits, double trials, double p) noexcept nogil
