cimport cython

from _likecore.fitting.parameter_map cimport ParameterMap
from _likecore.model.interface cimport Parameters, Sample
from _likecore.regression.blocks cimport Band, Block, Part
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.predictors cimport Buffers, Predictors


@cython.final
cdef class WorkingDesign:
    cdef Predictors predictors
    cdef Design design
    cdef Part* parts
    cdef Block last_block
    cdef int n_parts, size
    cdef Parameters parameters  # only their states count
    cdef double* inverse  # of the design's basis
    cdef double* steps  # a fit's basis, in the orthogonal columns
    cdef double* matrix

    cdef void prepare(self, const Sample* sample) noexcept nogil
    cdef void invert_basis(self) noexcept nogil
    cdef Band band_at(self, const Sample* sample, Py_ssize_t first, Buffers* own) noexcept nogil
    cdef void mix(self, double* terms) noexcept nogil
    cdef void chain(self, ParameterMap parameters, const double* point, double* terms) noexcept nogil
