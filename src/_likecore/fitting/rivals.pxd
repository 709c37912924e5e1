from _likecore.fitting.decide cimport Decision
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Family


cdef enum:
    RIVALS_EACH = 5  # for each parameter


cdef struct Findings:
    # Of the climbs so far.
    const Decision* decision
    const double* leader  # its record
    const double* first_start
    int ways_off


cdef bint is_vague_curve(Family family, const double* record) noexcept nogil
cdef bint* find_shapes(Likelihood likelihood) except? NULL
cdef double rival_value(
    Likelihood likelihood, const bint* is_shape, Findings found, int index, int number
) noexcept nogil
