from _likecore.model.interface cimport Sample
from _likecore.regression.predictors cimport Predictors


cdef bint has_independent_columns(Predictors predictors, const Sample* sample) noexcept nogil
