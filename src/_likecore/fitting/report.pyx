"""Step 4 of a fit: writes the end that leads into a record, and says no more there than has been shown."""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport FLAT_CURVATURE, RELATIVE_NOISE
from _likecore.fitting.barrier cimport blank_errors
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.decide cimport BOUNDARY, INVALID_DATA, NOT_CONVERGED, Status, is_limit, is_maximum, status_of
from _likecore.fitting.limit cimport write_limit
from _likecore.fitting.record cimport (
    ESTIMATES, ITERATIONS, LOGLIK, NOBS, REASON, STATUS, covariance_in, direction_in, errors_in, point_in, record_width,
)
from _likecore.model.interface cimport (
    FLAT_RIDGE, FREE, HIDDEN_BY_ROUNDING, IMPOSSIBLE, INTERVALS, NO_PEAK, PEAK_ON_EDGE, RAN_OFF, SPIKE, UNBOUNDED,
    UNIDENTIFIED, Parameters, Sample, has_own_edges, is_spanned, lacks_error, stretch,
)
from _likecore.numerics cimport simd
from _likecore.regression.regression cimport refutes_level, refutes_ridge, refutes_separation, walls_of


cdef void write_end(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil:
    """The height and the estimates, and all that a limit has."""
    cdef const Parameters* parameters = climber.parameters
    cdef int size = climber.likelihood.size
    cdef double* estimates = record + <int>ESTIMATES
    record[<int>LOGLIK] = 0 - climber.newton.here.value
    record[<int>ITERATIONS] = climber.iterations
    if reason == PEAK_ON_EDGE and climber.likelihood.family.has_shares:
        climber.likelihood.parameters.put_sole_shares_on_edge()
    for index in range(size):
        point_in(record, size)[index] = parameters.value[index]
        estimates[index] = NAN if parameters.state[index] == UNIDENTIFIED else parameters.value[index]
        errors_in(record, size)[index] = NAN if lacks_error(parameters.state[index]) else 0
        direction_in(record, size)[index] = 0
    if is_limit(reason):
        write_limit(climber, limit, reason, record)
        if not climber.likelihood.is_sum:
            (<Criterion>climber.likelihood.hints).amend_limit(&climber.likelihood.sample, record)


cdef void write_spread(Climber climber, Reason reason, bint closed_form, double* record) noexcept nogil:
    """The standard errors and the covariance."""
    cdef int size = climber.likelihood.size
    cdef double* covariance = covariance_in(record, size)
    cdef double* inverse = NULL if closed_form else climber.newton.inverse
    if is_maximum(reason):
        if closed_form:
            climber.likelihood.hints.covariance(&climber.likelihood.sample, climber.parameters, covariance)
        else:
            climber.likelihood.amend_covariance(climber.newton.held, inverse)
        climber.likelihood.parameters.report_spread(inverse, errors_in(record, size), covariance)
    blank_errors(walls_of(climber.likelihood.family, climber.likelihood.scratch), size, record)


cdef void put_edge_errors(Climber climber, double* errors) noexcept nogil:
    """Only of the parameters with edges. They show whether an edge is near enough to be tried as a rival."""
    cdef const Parameters* parameters = climber.parameters
    cdef int size = climber.likelihood.size
    for index in range(size):
        if parameters.state[index] == FREE and has_own_edges(climber.likelihood.family.ranges[index]):
            along_step = sqrt(climber.newton.inverse[index * size + index])
            errors[index] = along_step * stretch(parameters, parameters.value, index)


cdef void close_record(Likelihood likelihood, Reason reason, double* record) noexcept nogil:
    """Gives it its status, and blanks what its reason leaves unknown."""
    cdef Py_ssize_t size = likelihood.size
    cdef Status status = status_of(reason)
    cdef bint has_point = status == NOT_CONVERGED or reason == IMPOSSIBLE
    record[<int>STATUS], record[<int>REASON] = <int>status, <int>reason
    record[<int>NOBS] = 0 if status == INVALID_DATA else likelihood.sample.size
    if status <= BOUNDARY or is_limit(reason):
        return
    record[<int>LOGLIK] = NAN
    if status != NOT_CONVERGED:
        record[<int>ITERATIONS] = 0
    for index in range(record_width(size) - ESTIMATES):
        if not (has_point and 2 * size <= index < 3 * size):
            record[ESTIMATES + index] = NAN


cdef Reason check_separation(Likelihood likelihood, double* record, double* sure) noexcept nogil:
    """Thin tails make a plateau around a finite maximum. A climb onto it looks as if it ran off, but proves nothing."""
    cdef int size = likelihood.size
    cdef double* estimates = record + <int>ESTIMATES
    cdef double* direction = direction_in(record, size)
    if not refutes_separation(likelihood.family, &likelihood.sample, direction, likelihood.scratch):
        return RAN_OFF
    for i in range(size):  # some coefficients may run off beside the plateau
        sure[i] = 0 if isnan(estimates[i]) else direction[i]
    cdef bint is_refuted = refutes_separation(likelihood.family, &likelihood.sample, sure, likelihood.scratch)
    cdef Reason reason = FLAT_RIDGE
    for i in range(size):
        if is_refuted and direction[i] != 0:
            estimates[i] = NAN
        direction[i] = 0 if is_refuted else sure[i]
        reason = RAN_OFF if direction[i] != 0 else reason
    return reason


cdef bint differs_in_last_digits(Likelihood likelihood) noexcept nogil:
    """Whether doubles are too coarse to place a location among the values, though those are not all equal."""
    if likelihood.family.width > 1 and likelihood.family.support != INTERVALS:
        return False
    cdef const Sample* sample = likelihood.hints.typical(&likelihood.sample)
    return 0 < sample.high - sample.low < 10 * RELATIVE_NOISE * fabs(sample.high)


cdef bint may_be_rounding(Likelihood likelihood, Reason reason, double height) noexcept nogil:
    if reason in (RAN_OFF, FLAT_RIDGE, NO_PEAK) and refutes_level(likelihood.family, &likelihood.sample):
        return True
    if reason == RAN_OFF:  # a height that is rounded so coarsely cannot be seen to level out
        return DBL_EPSILON * fabs(height) > FLAT_CURVATURE
    if reason == NO_PEAK and likelihood.hints.is_self_concordant:  # it has either a peak or a limit
        return True
    return reason in (SPIKE, UNBOUNDED, NO_PEAK) and differs_in_last_digits(likelihood)


cdef void withdraw_unproved(Likelihood likelihood, Reason reason, double* record, double* room) noexcept nogil:
    """A closed record says that there is no maximum. Where rounding could have misled the climbs, it must not."""
    if may_be_rounding(likelihood, reason, record[<int>LOGLIK]):
        close_record(likelihood, HIDDEN_BY_ROUNDING, record)
        memcpy(point_in(record, likelihood.size), likelihood.parameters.current.value, likelihood.size * sizeof(double))
        return
    if reason == RAN_OFF:
        reason = check_separation(likelihood, record, room)
    if reason == FLAT_RIDGE and likelihood.is_sum and refutes_ridge(likelihood.family, &likelihood.sample):
        reason = HIDDEN_BY_ROUNDING  # the plateau's height, and the estimates that it leaves, still hold
    record[<int>STATUS], record[<int>REASON] = <int>status_of(reason), <int>reason


cdef void blank_ridges(Likelihood likelihood, double* record) noexcept nogil:
    """A coefficient was set aside if other columns add up to its own, with signs. Theirs are then unidentified too."""
    cdef Parameters* parameters = &likelihood.parameters.current
    cdef int size = likelihood.size
    if not isnan(simd.kernels.dot(record + <int>ESTIMATES, NULL, size)):
        return
    likelihood.parameters.reset()
    likelihood.parameters.adopt(point_in(record, size))
    likelihood.adopt_states()
    for spanned in range(size):
        for i in range(size if is_spanned(parameters, spanned) else 0):
            if i != spanned and fabs(parameters.basis[i * size + spanned]) > 0.5:
                blank_estimate(record, size, i)
                if record[<int>STATUS] <= <int>BOUNDARY:
                    record[<int>STATUS], record[<int>REASON] = <int>status_of(FLAT_RIDGE), <int>FLAT_RIDGE


cdef void blank_estimate(double* record, int size, int index) noexcept nogil:
    record[ESTIMATES + index] = errors_in(record, size)[index] = NAN
    for j in range(size):
        covariance_in(record, size)[index * size + j] = covariance_in(record, size)[j * size + index] = NAN


cdef void divide_weights(double* record, int size, double factor) noexcept nogil:
    record[<int>LOGLIK] /= factor
    record[<int>NOBS] /= factor
    for i in range(size):
        errors_in(record, size)[i] *= sqrt(factor)
        for j in range(size):
            covariance_in(record, size)[i * size + j] *= factor
