from _likecore.model.interface cimport Parameters, Sample, Terms
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.predictors cimport Buffers, Predictors


cdef void measure_units(Predictors predictors, const Sample* sample, const double* point, Buffers* own) noexcept nogil
cdef bint put_inward_normal(
    Predictors predictors, const Sample* sample, const double* point, Buffers* own, double* normal
) noexcept nogil
cdef void add_barrier(
    Predictors predictors, const Design* design, const Sample* sample, const Parameters* parameters, int order,
    Terms out,
) noexcept nogil
