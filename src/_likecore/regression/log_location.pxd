from _likecore.model.interface cimport Parameters, Sample
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef double fit_exponential(
    Design* design, const Sample* sample, Part part, const Sample* typical, double level, Parameters* parameters
) noexcept nogil
