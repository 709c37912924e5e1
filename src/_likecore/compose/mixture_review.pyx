"""Which of a mixture's maxima count, and their canonical form."""

from libc.math cimport INFINITY, NAN, fabs, isnan, log, log1p
from libc.string cimport memcpy

from _likecore.base.tolerances cimport EMPTY_COUNT, SAME_COMPONENT, SPIKE_NARROWNESS, THIN_SPIKE_NARROWNESS
from _likecore.compose.em cimport KEPT_STARTS, SAME_HEIGHT, EmState, KeptStart, ceiling_of, expect, is_wrapped
from _likecore.distribution.probabilities cimport moments_of
from _likecore.model.interface cimport (
    COUNTS, FIXED, FREE, MOVED, NOTHING_FOUND, ON_EDGE, POSITIVE_LINE, REDUNDANT_COMPONENT, SPIKE, SUPERSEDED,
    UNIDENTIFIED, State, is_moving, load_row, weight_of,
)


# docs/models.md promises these. A sample's most crowded values gain about the logarithm of its size, and each unit more
# is less than half as likely. Fewer than 1 normal sample in 100 has a cluster that gains this much more.
cdef double CHANCE_ROWS = 11.5, CHANCE_GAIN = 4


cdef inline int place(Family part, int components, int c, int j) noexcept nogil:
    """Of component c's parameter j, where its weight counts as the last."""
    return c * part.n_parameters + j if j < part.n_parameters else components * part.n_parameters + c


cdef bint are_interchangeable(Family part, int components, const Parameters* parameters, int a, int b) noexcept nogil:
    for j in range(part.n_parameters + 1):
        first, second = place(part, components, a, j), place(part, components, b, j)
        if (parameters.state[first] == FIXED or parameters.state[second] == FIXED) and not (
            parameters.state[first] == parameters.state[second] and parameters.value[first] == parameters.value[second]
        ):
            return False
    return True


cdef double narrowness_of(Family part, const Sample* sample, int c) noexcept nogil:
    """A component's mean log-density over its own rows, which is minus the log of its spread, plus a constant."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef double total = 0
    for row in range(sample.rows):
        share = weight_of(sample, row) * em.shares[c * sample.rows + row]
        if share > 1e-20 * em.counts[c]:
            total += share * (em.logs[c * sample.rows + row] + (
                log(sample.x[row]) if part.support == POSITIVE_LINE else 0
            ))
    return total / em.counts[c]


cdef double narrowness_of_rest(Family part, const Sample* sample, int c) noexcept nogil:
    cdef const EmState* em = <EmState*>sample.statistics
    cdef double total = 0, count = 0
    for other in range(em.components):
        if other != c and em.counts[other] > 0:
            total += em.counts[other] * narrowness_of(part, sample, other)
            count += em.counts[other]
    return total / count


cdef bint may_be_chance(Family part, const Sample* sample, int c) noexcept nogil:
    """Whether a small component gains no more than the closest few values of any sample of this size may."""
    cdef const EmState* em = <EmState*>sample.statistics
    if not em.is_choosing or part.width > 1 or em.counts[c] > CHANCE_ROWS:
        return False
    cdef double gain = sample.nobs * log1p(-em.counts[c] / sample.nobs)  # over the rest, with its weight shared out
    for row in range(sample.rows):
        if weight_of(sample, row) > 0:
            gain -= weight_of(sample, row) * log1p(-min(em.shares[c * sample.rows + row], 1))
    return gain < log(sample.nobs) + CHANCE_GAIN


cdef bint has_spike(Family part, const Sample* sample) noexcept nogil:
    """A component far narrower than the data, or much narrower than the rest on too few rows to show that."""
    cdef const EmState* em = <EmState*>sample.statistics
    for c in range(0 if part.support == COUNTS else em.components):
        if not em.counts[c] > 0:
            continue
        narrowness = narrowness_of(part, sample, c)
        if narrowness + em.ordered.log_spread > part.width * log(SPIKE_NARROWNESS):
            return True
        if em.can_spike[c] and (em.counts[c] < few_rows(part) or may_be_chance(part, sample, c)):
            if narrowness > narrowness_of_rest(part, sample, c) + log(THIN_SPIKE_NARROWNESS):
                return True
    return False


cdef bint is_estimated(Family part, const Parameters* parameters, int c) noexcept nogil:
    for j in range(c * part.n_parameters, (c + 1) * part.n_parameters):
        if parameters.state[j] == FREE:
            return True
    return False


cdef bint has_redundancy(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """An estimated component with no weight, or two that coincide: a smaller mixture does as well."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef int first_weight = em.components * part.n_parameters
    cdef Py_ssize_t rows = sample.rows
    for c in range(em.components):
        if parameters.state[first_weight + c] == FIXED or not is_estimated(part, parameters, c):
            continue
        if em.counts[c] < EMPTY_COUNT * min(sample.nobs, 1):
            return True
        for other in range(em.components):
            if other != c and is_moving(parameters.state[first_weight + other]):
                for row in range(rows):
                    if not fabs(em.logs[c * rows + row] - em.logs[other * rows + row]) < SAME_COMPONENT:
                        break
                else:
                    return True
    return False


cdef bint mark_unidentified(Family part, State* states) noexcept nogil:
    """Of a component with all its mass on one count, only the mean matters. True if anything changed."""
    cdef bint changed = False
    cdef int mean = part.mean_index
    while part.mean_index < 0 and mean < part.n_parameters - 1 and (mean < 0 or states[mean] == FIXED):
        mean += 1  # with none declared, it is taken to be the first that is estimated
    for j in range(part.n_parameters):
        if j != mean and states[j] != FIXED:
            changed |= states[j] == FREE or states[j] == ON_EDGE
            states[j] = UNIDENTIFIED
    return changed


cdef double centre_of(Family part, const Sample* sample, const double* values, double* variance) noexcept nogil:
    """What components are sorted by: the mean, or the mode if there is none."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef double* arguments = em.arguments
    cdef int k = part.n_parameters
    cdef double mean
    memcpy(arguments, values, k * sizeof(double))
    load_row(sample.known, part.n_known, 0, arguments + k)
    if part.trials_index >= 0 and arguments[k + part.trials_index] == 0:
        arguments[k + part.trials_index] = 2  # any other number of trials gives the same order
    moments_of(part, arguments, &mean, variance, em.scratch)
    return mean if fabs(mean) < INFINITY else part.peaks(arguments, 0, em.scratch).first


cdef bint are_alike(Family part, int components, const double* given, int a, int b) noexcept nogil:
    """Whether the same is given of both."""
    for j in range(part.n_parameters + 1):
        first, second = given[place(part, components, a, j)], given[place(part, components, b, j)]
        if first != second and not (isnan(first) and isnan(second)):
            return False
    return True


cdef bint is_singled_out(Family part, int components, const Parameters* parameters, int c) noexcept nogil:
    """Whether a restriction refers to this component."""
    for j in range(part.n_parameters + 1):
        index = place(part, components, c, j)
        if parameters.state[index] == FIXED and isnan(parameters.unrestricted[index]):
            return True
    return False


cdef bint keeps_labels(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """Whether sorting could leave in its place each component that a restriction refers to."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, k = part.n_parameters, room_below, room_above
    cdef double* centres = em.spare
    cdef double variance
    cdef bint is_pinned
    if parameters.unrestricted == NULL:
        return True
    for c in range(components):
        centres[c] = centre_of(part, sample, parameters.value + c * k, &variance)
        is_pinned = part.mean_index >= 0 and parameters.state[c * k + part.mean_index] == FIXED
        if em.counts[c] < EMPTY_COUNT * min(sample.nobs, 1) and not is_pinned:
            centres[c] = NAN  # it could be anywhere
    for c in range(components):
        room_below = room_above = 0
        if is_singled_out(part, components, parameters, c):
            for other in range(components):
                if are_alike(part, components, parameters.unrestricted, c, other):
                    room_below += (other < c) - (centres[other] < centres[c])
                    room_above += (other > c) - (centres[other] > centres[c])
        if room_below < 0 or room_above < 0:
            return False
    return True


cdef double merit_of(Family part, int components, const double* point, double value) noexcept nogil:
    """A smaller mixture gains a little for each empty component, since larger ones that match it prove redundant."""
    for c in range(components):
        value += point[components * part.n_parameters + c] == 0
    return value


cdef void keep_start(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """Unless it is a spike, has the wrong labels or is kept already. With no room, it replaces the lowest."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int size = em.components * (part.n_parameters + 1)
    cdef KeptStart* kept = &em.starts[em.n_starts % KEPT_STARTS]
    cdef bint well_filled = True
    if has_spike(part, sample) or not keeps_labels(part, sample, parameters):
        return
    for index in range(em.n_starts):
        if fabs(em.starts[index].value - em.value) < SAME_HEIGHT / 100 and not is_wrapped(sample, parameters):
            return
    cdef double own = merit_of(part, em.components, parameters.value, em.value), least = own
    if em.n_starts == KEPT_STARTS:
        for index in range(KEPT_STARTS):
            merit = merit_of(part, em.components, em.starts[index].point, em.starts[index].value)
            if merit < least:
                least, kept = merit, &em.starts[index]
    if em.n_starts < KEPT_STARTS or least < own:
        em.n_starts = min(em.n_starts + 1, KEPT_STARTS)
        kept.value, kept.ceiling = em.value, INFINITY if is_wrapped(sample, parameters) else ceiling_of(sample)
        kept.is_explored = False
        memcpy(kept.point, parameters.value, size * sizeof(double))
        memcpy(kept.states, parameters.state, size * sizeof(State))
    for index in range(em.components):  # an end that may yet collapse must not rule out others
        well_filled &= em.counts[index] > 5 * (part.width + 1) or (part.support == COUNTS and em.counts[index] > 0)
    if well_filled and em.value > em.best_value and not em.has_second_round:
        em.best_value = em.value
        memcpy(em.best_shares, em.shares, em.components * sample.rows * sizeof(double))
        memcpy(em.best_counts, em.counts, em.components * sizeof(double))


cdef bint canonicalize(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """Marks what a degenerate component leaves unidentified, and sorts by mean. True if anything changed."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, k = part.n_parameters
    cdef double* means = em.spare
    cdef double* values = parameters.value
    cdef State* states = parameters.state
    cdef double variance
    cdef bint changed = False
    for c in range(components):
        means[c] = centre_of(part, sample, values + c * k, &variance)
        if parameters.value[components * k + c] == 0:
            means[c] = INFINITY
        if variance == 0 and part.support == COUNTS and part.width == 1:
            changed |= mark_unidentified(part, parameters.state + c * k)
    for c in range(components):
        for other in range(c + 1, components):
            if means[other] < means[c] and are_interchangeable(part, components, parameters, c, other):
                changed = True
                means[c], means[other] = means[other], means[c]
                for j in range(k + 1):
                    first, second = place(part, components, c, j), place(part, components, other, j)
                    values[first], values[second] = values[second], values[first]
                    states[first], states[second] = states[second], states[first]
    return changed


cdef Reason review_mixture(Family part, Sample* sample, Parameters* parameters) noexcept nogil:
    cdef EmState* em = <EmState*>sample.statistics
    if canonicalize(part, sample, parameters):
        return MOVED
    em.reviewed = expect(part, sample, parameters.value)
    if em.reviewed == -INFINITY and part.support == COUNTS:
        return NOTHING_FOUND  # the data are impossible under what is fixed
    if not fabs(em.reviewed) < INFINITY or has_spike(part, sample):
        return SPIKE
    if parameters.unrestricted != NULL:  # only the height matters, which a smaller mixture may well give
        return NOTHING_FOUND if keeps_labels(part, sample, parameters) else SUPERSEDED
    if has_redundancy(part, sample, parameters):
        return REDUNDANT_COMPONENT
    return NOTHING_FOUND
