from _likecore.model.interface cimport Glm, GlmSample, Parameters, Sample, Scratch, Terms
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.predictors cimport Predictors


cdef enum:
    SCORES_ONLY = 3  # an `order` at which a family may leave out the Hessian, which a wide design makes huge


cdef void put_predictor_terms(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t rows, Scratch* scratch
) noexcept nogil
cdef void put_each_row(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t rows, int order,
    Terms out,
) noexcept nogil
cdef void sum_linked(
    Predictors predictors, const Design* design, const Sample* sample, const Parameters* parameters, int order,
    Terms out,
) noexcept nogil
cdef bint sum_predicted(
    Predictors predictors, const Design* design, Glm glm, const GlmSample* data, const double* log_exposure,
    const Parameters* parameters, int order, Terms out,
) noexcept nogil


cdef inline int shared_slot(Predictors predictors, Glm glm) noexcept nogil:
    """Of the family's other parameter, which all rows share; or -1."""
    return predictors.parts[1 - glm.index].first if predictors.k == 2 else -1
