from _likecore.model.interface cimport Sample, Scratch
from _likecore.regression.predictors cimport Predictors


cdef bint sum_expected(
    Predictors predictors, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil
