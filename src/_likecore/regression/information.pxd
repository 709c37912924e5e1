from _likecore.model.interface cimport Sample, Scratch
from _likecore.regression.predictors cimport Predictors


cdef bint put_row_information(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t rows,
    Scratch* scratch,
) noexcept nogil
cdef bint sum_expected(
    Predictors predictors, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil
