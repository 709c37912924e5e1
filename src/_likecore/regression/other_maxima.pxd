from _likecore.model.interface cimport Parameters, Sample
from _likecore.regression.dips cimport DipSearch
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.predictors cimport Predictors
from _likecore.regression.robust_starts cimport RobustSearch


cdef bint has_bent_location(Predictors predictors) noexcept nogil
cdef bint has_linear_scale(Predictors predictors) noexcept nogil
cdef int displacements(Predictors predictors, int j) noexcept nogil
cdef bint start_rival(
    Predictors predictors, Design* design, const Sample* sample, const double* typical, int number,
    RobustSearch* search, DipSearch* dips, Parameters* parameters,
) noexcept nogil
