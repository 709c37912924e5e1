"""Which starts a mixture tries, and which of its maxima count."""

from libc.math cimport INFINITY, NAN, fabs, log
from libc.string cimport memcpy

from _likecore.compose.em cimport KEPT_STARTS, Work, expect, promise_of, run_em
from _likecore.compose.partition cimport partition, partition_count
from _likecore.distribution cimport moments_of
from _likecore.family cimport (
    CLIMB_AGAIN, COUNTS, DEPENDENT, DISCARD, FIXED, FREE, KEEP, ON_EDGE, POSITIVE_LINE, REDUNDANT, UNATTAINED,
    UNIDENTIFIED, Role, at, settle, weight_of,
)


cdef inline int place(Family part, int components, int c, int j) noexcept nogil:
    """Of component c's parameter j, where its weight counts as the last."""
    return c * part.n_parameters + j if j < part.n_parameters else components * part.n_parameters + c


cdef bint are_interchangeable(Family part, int components, const Parameters* parameters, int a, int b) noexcept nogil:
    cdef int j, first, second
    for j in range(part.n_parameters + 1):
        first, second = place(part, components, a, j), place(part, components, b, j)
        if (parameters.role[first] == FIXED or parameters.role[second] == FIXED) and not (
            parameters.role[first] == parameters.role[second] and parameters.value[first] == parameters.value[second]
        ):
            return False
    return True


cdef bint try_partition(
    Family part, Sample* sample, Parameters* parameters, int active, int variant, int rotation
) noexcept nogil:
    """Runs EM with `active` components, from number `rotation` on. The rest sit at weight 0."""
    cdef Work* work = <Work*>sample.statistics
    cdef int components = work.components, k = part.n_parameters, c, j, label
    cdef Py_ssize_t row
    partition(&work.cloud, sample, active, variant, work.labels)
    for c in range(components):
        label = (c + components - rotation) % components
        if parameters.role[components * k + c] != FIXED:
            parameters.role[components * k + c] = FREE if label < active else ON_EDGE
            parameters.value[components * k + c] = 0
        for row in range(sample.rows):  # the floor keeps a part with one row, or none, from collapsing at once
            work.shares[c * sample.rows + row] = 1 if work.labels[row] == label else 1e-5
    if not run_em(part, sample, parameters):
        return False
    for c in range(components):
        if parameters.role[components * k + c] != FREE and parameters.value[components * k + c] == 0:
            for j in range(c * k, (c + 1) * k):
                settle(parameters, j, UNIDENTIFIED, parameters.value[j])
        elif active == 1 and components > 1:
            settle(parameters, components * k + c, ON_EDGE, 1)
    return True


cdef inline double* kept_start(Family part, const Work* work, int index) noexcept nogil:
    return work.starts + index * 2 * (work.components * (part.n_parameters + 1) + 1)


cdef void keep_start(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """When there is no room, it replaces the lowest."""
    cdef Work* work = <Work*>sample.statistics
    cdef int size = work.components * (part.n_parameters + 1), index
    cdef double* row = kept_start(part, work, work.n_starts % KEPT_STARTS)
    cdef bint sturdy = True
    for index in range(KEPT_STARTS if work.n_starts == KEPT_STARTS else 0):
        row = kept_start(part, work, index) if kept_start(part, work, index)[0] < row[0] else row
    if work.n_starts < KEPT_STARTS or row[0] < work.value:
        work.n_starts = min(work.n_starts + 1, KEPT_STARTS)
        row[0], row[1] = work.value, promise_of(sample)
        memcpy(row + 2, parameters.value, size * sizeof(double))
        memcpy(row + 2 + size, parameters.role, size * sizeof(Role))
    for index in range(work.components):  # an end that may yet collapse must not rule out others
        sturdy &= work.counts[index] > 5 * (part.width + 1) or (part.support == COUNTS and work.counts[index] > 0)
    if sturdy and work.value > work.best_value:
        work.best_value = work.value
        memcpy(work.best_shares, work.shares, work.components * sample.rows * sizeof(double))
        memcpy(work.best_counts, work.counts, work.components * sizeof(double))


cdef void collect_starts(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint again
) noexcept nogil:
    cdef Work* work = <Work*>sample.statistics
    cdef int components = work.components, size = components * (part.n_parameters + 1)
    cdef int rotations = 1, active, variant, rotation, c, usual
    work.persisted = again
    # A bounded likelihood can peak with components to spare.
    cdef bint may_spare = not can_spike
    for c in range(components):
        may_spare &= parameters.role[components * part.n_parameters + c] == FREE
        if not are_interchangeable(part, components, parameters, 0, c):
            rotations = components
    work.n_starts, work.best_value, work.highest = 0, -INFINITY, -INFINITY
    memcpy(work.given, parameters.value, size * sizeof(double))
    for active in range(1 if may_spare else components, components + 1):
        usual = partition_count(active, part.width)
        for variant in range(
            usual + 1 if again else 0, 10 * usual if again else usual + (part.support == COUNTS and active > 1)
        ):
            for rotation in range(rotations):
                for c in range(size):
                    parameters.role[c] = FIXED if work.given[c] == work.given[c] else FREE
                if try_partition(part, sample, parameters, active, variant, rotation) and not (
                    part.support != COUNTS and has_spike(part, can_spike, sample)
                ):
                    keep_start(part, sample, parameters)


cdef bint next_start(Family part, Sample* sample, Parameters* parameters) noexcept nogil:
    """The highest that is left, unless it has no prospect of beating the best maximum."""
    cdef Work* work = <Work*>sample.statistics
    cdef int size = work.components * (part.n_parameters + 1), index
    cdef double* best = NULL
    cdef double* row
    for index in range(work.n_starts):
        row = kept_start(part, work, index)
        if row[0] == row[0] and not row[1] < work.highest and (best == NULL or row[0] > best[0]):
            best = row
    if best != NULL:
        best[0] = NAN
        memcpy(parameters.value, best + 2, size * sizeof(double))
        memcpy(parameters.role, best + 2 + size, size * sizeof(Role))
    return best != NULL


cdef double height_of(Family part, const Sample* sample, int c) noexcept nogil:
    """A component's mean log-density over its own rows, which is minus the log of its spread, plus a constant."""
    cdef const Work* work = <Work*>sample.statistics
    cdef Py_ssize_t row
    cdef double total = 0, share
    for row in range(sample.rows):
        share = weight_of(sample, row) * work.shares[c * sample.rows + row]
        if share > 1e-20 * work.counts[c]:
            total += share * (work.logs[c * sample.rows + row] + (
                log(sample.x[row]) if part.support == POSITIVE_LINE else 0
            ))
    return total / work.counts[c]


cdef bint has_spike(Family part, bint can_spike, const Sample* sample) noexcept nogil:
    """A component 1e12 times narrower than the data, or 10 times narrower than the rest on very few rows."""
    cdef const Work* work = <Work*>sample.statistics
    cdef double* heights = work.spare
    cdef double others, count
    cdef int c, other
    for c in range(work.components):
        heights[c] = height_of(part, sample, c) if work.counts[c] > 0 else 0
        if work.counts[c] > 0 and heights[c] + work.cloud.log_spread > part.width * log(1e12):
            return True
    for c in range(work.components if can_spike else 0):
        others = count = 0
        for other in range(work.components):
            if other != c:
                others += work.counts[other] * heights[other]
                count += work.counts[other]
        if 0 < work.counts[c] < 3 * (part.width + 1) - 0.5 and heights[c] > others / count + log(10):
            return True
    return False


cdef bint is_estimated(Family part, const Parameters* parameters, int c) noexcept nogil:
    cdef int j
    for j in range(c * part.n_parameters, (c + 1) * part.n_parameters):
        if parameters.role[j] == FREE:
            return True
    return False


cdef bint has_redundancy(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """An estimated component with no weight, or two that coincide: a smaller mixture does as well."""
    cdef const Work* work = <Work*>sample.statistics
    cdef int first_weight = work.components * part.n_parameters, c, other
    cdef Py_ssize_t row, rows = sample.rows
    for c in range(work.components):
        if parameters.role[first_weight + c] == FIXED or not is_estimated(part, parameters, c):
            continue
        if work.counts[c] < 1e-8 * min(sample.nobs, 1):
            return True
        for other in range(work.components):
            if other != c and parameters.role[first_weight + other] <= DEPENDENT:
                for row in range(rows):
                    if not fabs(work.logs[c * rows + row] - work.logs[other * rows + row]) < 1e-3:
                        break
                else:
                    return True
    return False


cdef bint has_escaped(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """A component that holds only the open class gains for ever by moving further out."""
    cdef const Work* work = <Work*>sample.statistics
    cdef Py_ssize_t row
    cdef double seen
    cdef int c
    for c in range(work.components if part.greatest(sample.known, 0) == INFINITY else 0):
        seen = 0
        for row in range(sample.rows - 1):
            seen += weight_of(sample, row) * work.shares[c * sample.rows + row]
        if seen < 1e-6 * min(sample.nobs, 1) and parameters.role[c * part.n_parameters] == FREE and (
            work.counts[c] > 1e-3 * min(sample.nobs, 1)
        ):
            return True
    return False


cdef bint tidy(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """Marks what a degenerate component leaves unidentified, and sorts by mean. True if anything changed."""
    cdef const Work* work = <Work*>sample.statistics
    cdef int components = work.components, k = part.n_parameters, c, other, j, first, second
    cdef double* arguments = <double*>work.columns
    cdef double* means = work.spare
    cdef double* values = parameters.value
    cdef double variance
    cdef bint changed = False
    for c in range(components):
        memcpy(arguments, parameters.value + c * k, k * sizeof(double))
        for j in range(part.n_known):  # any number of trials but 0 gives the same order
            arguments[k + j] = at(sample.known[j], 0) if at(sample.known[j], 0) != 0 or not part.mirrors else 2
        moments_of(part, arguments, means + c, &variance, work.scratch)
        if not fabs(means[c]) < INFINITY:
            means[c] = part.terrain(arguments, 0, work.scratch).first_mean
        if parameters.value[components * k + c] == 0:
            means[c] = INFINITY
        for j in range(c * k + 1, (c + 1) * k if variance == 0 and part.support == COUNTS and part.width == 1 else 0):
            changed |= parameters.role[j] == FREE or parameters.role[j] == ON_EDGE
            parameters.role[j] = FIXED if parameters.role[j] == FIXED else UNIDENTIFIED
    for c in range(components):
        for other in range(c + 1, components):
            if means[other] < means[c] and are_interchangeable(part, components, parameters, c, other):
                changed = True
                means[c], means[other] = means[other], means[c]
                for j in range(k + 1):
                    first, second = place(part, components, c, j), place(part, components, other, j)
                    values[first], values[second] = values[second], values[first]
                    parameters.role[first], parameters.role[second] = parameters.role[second], parameters.role[first]
    return changed


cdef Review review_maximum(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint confirmed
) noexcept nogil:
    cdef Work* work = <Work*>sample.statistics
    if tidy(part, sample, parameters):
        return CLIMB_AGAIN
    cdef double value = expect(part, sample, parameters.value)
    if value == -INFINITY and part.support == COUNTS:
        return KEEP
    if not fabs(value) < INFINITY or (part.support != COUNTS and has_spike(part, can_spike, sample)):
        return DISCARD
    if sample.open_weight > 0 and has_escaped(part, sample, parameters):
        return UNATTAINED
    if has_redundancy(part, sample, parameters):
        return REDUNDANT
    if confirmed:
        work.highest = max(work.highest, value)
    return KEEP
