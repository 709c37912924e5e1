from _likecore.model.interface cimport Parameters, Sample
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef void fit_proportion(
    Design* design, const Sample* sample, Part part, const double* x, double level, double* room, Parameters* parameters
) noexcept nogil
cdef void match_shape(
    Design* design, const Sample* sample, Part part, const double* x, double* scales, Parameters* parameters
) noexcept nogil
