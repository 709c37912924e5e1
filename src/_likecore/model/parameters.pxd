"""The parameters during a fit, and the steps that move them."""

from _likecore.base.workspace cimport Workspace
from _likecore.model.reasons cimport NOTHING_FOUND, Reason
from _likecore.model.specification cimport CORRELATION, Range, Specification, is_logarithmic
from _likecore.model.terms cimport lower


cdef enum State:
    FREE
    DEPENDENT  # the share that takes up the others' steps
    FIXED
    ON_EDGE
    UNIDENTIFIED
    HELD  # for the first climb from a start, and then free


cdef struct Parameters:
    double* value
    State* state
    # A step is on the log scale if POSITIVE, the atanh scale if CORRELATION, and otherwise in units of `unit`.
    Range* ranges
    const double* low
    const double* high
    double* unit  # which must be 1 for a closed range
    const double* basis  # NULL, or a unit triangular matrix that turns a step into one step for each parameter
    const double* reach  # NULL, or the longest step worth a first try in each REAL parameter
    const double* squares  # NULL, or that of each step's column, which is 0 if earlier ones span the user's
    int* partner  # which parameter takes the opposite of this one's step too, or -1
    # NULL, or what the model itself fixes, with NaN elsewhere. A fit that fixes more must then keep the labels that
    # the model's fit would give to a mixture's components.
    const double* unrestricted
    bint is_wrapped  # a start is for another likelihood than the hints' own
    Reason proof  # why there is no maximum, after a start of NO_MAXIMUM


cdef inline Parameters new_parameters(Workspace workspace, Specification family) except *:
    """All fixed, with plain steps, and no values yet."""
    cdef int size = family.n_parameters
    cdef Parameters parameters
    parameters.value, parameters.unit = workspace.doubles(size), workspace.doubles(size)
    parameters.state = <State*>workspace.take(size, sizeof(State))
    parameters.ranges = <Range*>workspace.take(size, sizeof(Range))
    parameters.partner = <int*>workspace.take(size, sizeof(int))
    parameters.low, parameters.high, parameters.basis, parameters.proof = family.low, family.high, NULL, NOTHING_FOUND
    parameters.reach, parameters.squares, parameters.unrestricted, parameters.is_wrapped = NULL, NULL, NULL, False
    for index in range(size):
        parameters.state[index], parameters.ranges[index] = FIXED, family.ranges[index]
        parameters.unit[index], parameters.partner[index] = 1, -1
    return parameters


cdef inline bint is_spanned(const Parameters* parameters, int index) noexcept nogil:
    """Whether a step along that coefficient changes no row, as where the rows lack a factor's reference level."""
    return parameters.squares != NULL and parameters.squares[index] == 0 and parameters.state[index] != FIXED


cdef inline bint is_moving(State state) noexcept nogil:
    return state == FREE or state == DEPENDENT


cdef inline bint lacks_error(State state) noexcept nogil:
    """Whether the estimate has no standard error."""
    return state == ON_EDGE or state == UNIDENTIFIED


cdef inline void set_if_free(Parameters* parameters, int index, State state, double value) noexcept nogil:
    if parameters.state[index] == FREE:
        parameters.state[index] = state
        parameters.value[index] = value


cdef inline double stretch(const Parameters* parameters, const double* point, int index) noexcept nogil:
    """The derivative of a parameter along its own step."""
    if is_logarithmic(parameters.ranges[index]):
        return point[index]
    if parameters.ranges[index] == CORRELATION:
        return (1 - point[index]) * (1 + point[index])
    return parameters.unit[index]


cdef inline double bend(const Parameters* parameters, const double* point, int index) noexcept nogil:
    """The derivative of log(stretch) along that step."""
    return -2 * point[index] if parameters.ranges[index] == CORRELATION else is_logarithmic(parameters.ranges[index])


cdef inline void unchain(const Parameters* parameters, int size, const double* point, double* terms) noexcept nogil:
    """Turns terms in steps that have no partners or basis into terms in the parameters."""
    cdef double* hessian = terms + 1 + size
    for i in range(size):
        if bend(parameters, point, i) != 0:
            hessian[lower(i, i)] -= bend(parameters, point, i) * terms[1 + i]
        terms[1 + i] /= stretch(parameters, point, i)
        for j in range(i + 1):
            hessian[lower(i, j)] = hessian[lower(i, j)] / stretch(parameters, point, i) / stretch(parameters, point, j)
