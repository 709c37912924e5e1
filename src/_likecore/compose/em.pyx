"""The EM algorithm, which brings a mixture's start close enough for Newton.

The parameters are each component's in turn, and then the weights.
"""

from libc.math cimport INFINITY, NAN, fabs, log

from _likecore.cloud cimport cloud_doubles, make_cloud
from _likecore.compose.rough_climb cimport climb_roughly, climbing_room
from _likecore.distribution cimport interval_terms
from _likecore.family cimport (
    COUNTS, FIXED, FREE, POSITIVE_LINE, Range, Role, Terms, advance_columns, is_inside, load_row, settle,
    share_columns, weight_of,
)
from _likecore.memory cimport carve
from _likecore.numerics cimport simd
from _likecore.starts cimport finite_start


cdef enum:
    MOST_ITERATIONS = 40


cdef size_t work_size(Family part, int components, Py_ssize_t rows) noexcept nogil:
    cdef size_t k = part.n_parameters
    return sizeof(Work) + part.statistics_size(rows) + sizeof(double) * (
        cloud_doubles(rows, part.width) + (3 * components + 3) * rows + components * (k + 4) + 4 * k
        + KEPT_STARTS * 2 * (components * (k + 1) + 1)
        + 3 * (k + part.n_known) + climbing_room(part) + k
    )


cdef void lay_out(Family part, int components, Sample* sample) noexcept nogil:
    cdef Work* work = <Work*>sample.statistics
    cdef double* memory = <double*>(work + 1)
    cdef size_t rows = sample.rows, k = part.n_parameters
    work.components, work.best_value = components, -INFINITY
    work.cloud = make_cloud(
        sample, part.width, part.support == POSITIVE_LINE, carve(&memory, cloud_doubles(rows, part.width))
    )
    work.logs = carve(&memory, components * rows)
    work.shares = carve(&memory, components * rows)
    work.best_shares = carve(&memory, components * rows)
    work.values = carve(&memory, rows)
    work.weights = carve(&memory, rows + k + part.n_known)  # and one component's arguments
    work.labels = <int*>carve(&memory, rows)
    work.counts = carve(&memory, components)
    work.best_counts = carve(&memory, components)
    work.spare = carve(&memory, components)
    work.given = carve(&memory, components * (k + 1))
    work.starts = carve(&memory, KEPT_STARTS * 2 * (components * (k + 1) + 1))
    work.part.role = <Role*>carve(&memory, k)
    work.part.ranges = <Range*>carve(&memory, k)
    work.part.low, work.part.high = part.low, part.high
    work.part.unit = carve(&memory, k)
    work.part.partner = <int*>carve(&memory, k)
    work.columns = <Column*>carve(&memory, 2 * (k + part.n_known))
    work.scratch = carve(&memory, climbing_room(part) + k)  # which covers room_for(part)
    work.part_statistics = memory


cdef void mix(
    const double* logs, Py_ssize_t stride, int components, const double* weights, Py_ssize_t rows,
    double* ratios, double* values, double* spare,
) noexcept nogil:
    """From the components' log-densities: the mixture's `values`, and each density's ratio to the mixture's."""
    cdef Py_ssize_t row
    cdef int c
    cdef double shift, term
    for row in range(rows):
        values[row], spare[row] = -INFINITY, 0
    for c in range(components):
        shift = log(weights[c])
        for row in range(rows if weights[c] > 0 else 0):
            term = logs[c * stride + row] + shift
            values[row] = term if term > values[row] else values[row]
    for c in range(components):
        for row in range(rows):
            ratios[c * stride + row] = logs[c * stride + row] - values[row]
        simd.kernels.exponentials(ratios + c * stride, rows, 1, 1, ratios + c * stride)
        for row in range(rows):
            spare[row] += weights[c] * ratios[c * stride + row]
    for c in range(components):
        for row in range(rows):
            ratios[c * stride + row] /= spare[row]
    simd.kernels.log_ratios(spare, rows, 1, spare)
    for row in range(rows):
        values[row] += spare[row]
    for c in range(components):  # the kernels do not pass NaN on
        for row in range(rows):
            if logs[c * stride + row] != logs[c * stride + row]:
                values[row] = NAN


cdef double expect(Family part, const Sample* sample, const double* point) noexcept nogil:
    """Fills `shares` and `counts`, and returns the log-likelihood."""
    cdef Work* work = <Work*>sample.statistics
    cdef Py_ssize_t rows = sample.rows, first, row
    cdef int k = part.n_parameters, c
    cdef const double* weights = point + work.components * k
    cdef simd.Scan scan
    for c in range(work.components):
        share_columns(point + c * k, k, work.columns)
        first = 0
        while first < rows:
            advance_columns(sample.known, part.n_known, first, work.columns + k)
            part.log_density(
                sample.x + first * part.width, min(rows - first, part.block), work.columns, 0,
                Terms(work.logs + c * rows + first, 1, work.scratch),
            )
            first += part.block
        if sample.open_weight > 0:
            load_row(work.columns, k + part.n_known, 0, work.weights + rows)
            interval_terms(
                part, work.weights + rows, sample.open_from - 1, INFINITY, 0,
                Terms(work.logs + (c + 1) * rows - 1, 1, work.scratch),
            )
    mix(work.logs, rows, work.components, weights, rows, work.shares, work.values, work.weights)
    for c in range(work.components):
        for row in range(rows):
            work.shares[c * rows + row] *= weights[c]
        simd.kernels.scan(work.shares + c * rows, sample.weight, rows, &scan)
        work.counts[c] = scan.sum
    simd.kernels.scan(work.values, sample.weight, rows, &scan)
    return scan.sum


cdef bint fit_component(Family part, const Sample* sample, Parameters* parameters, int c) noexcept nogil:
    """Takes the family's own start on the weighted rows. That is the estimate, or close to it."""
    cdef Work* work = <Work*>sample.statistics
    cdef int k = part.n_parameters, j
    cdef Sample weighted = sample[0]
    cdef Py_ssize_t row
    cdef simd.Scan scan
    for row in range(sample.rows):
        work.weights[row] = weight_of(sample, row) * (work.shares[c * sample.rows + row] + 1e-100)
    simd.kernels.scan(sample.x, work.weights, sample.rows, &scan)
    weighted.weight, weighted.nobs, weighted.size, weighted.sum = work.weights, scan.weight, scan.weight, scan.sum
    weighted.open_from, weighted.open_weight, weighted.statistics = INFINITY, 0, work.part_statistics
    work.counts[c] = scan.weight
    work.part.value = parameters.value + c * k
    for j in range(k):
        work.scratch[j] = work.part.value[j]
        work.part.role[j] = FIXED if parameters.role[c * k + j] == FIXED else FREE
        work.part.value[j] = work.given[c * k + j]
    part.reduce(&weighted)
    if not finite_start(part, &weighted, &work.part):
        return False
    if part.tentative and part.multimodal and not part.has_shares:  # a user's family, whose start is only a guess
        climb_roughly(part, &weighted, &work.part, work.scratch, work.scratch + k)
    for j in range(k):
        if not is_inside(part, j, work.part.value[j]):
            return False
    return True


cdef bint maximise(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """False if a component has collapsed."""
    cdef Work* work = <Work*>sample.statistics
    cdef int c, first_weight = work.components * part.n_parameters
    cdef double left = 1, seen = 0
    for c in range(work.components):
        if not fit_component(part, sample, parameters, c):
            return False
        if parameters.role[first_weight + c] == FREE:
            seen += work.counts[c]
        else:
            left -= parameters.value[first_weight + c]
    for c in range(work.components):
        settle(parameters, first_weight + c, FREE, max(left, 0) * (work.counts[c] / seen))
    return True


cdef bint nears_the_best(const Sample* sample) noexcept nogil:
    """Whether each component holds almost the same rows as one of the best maximum's."""
    cdef Work* work = <Work*>sample.statistics
    cdef Py_ssize_t rows = sample.rows, row
    cdef int c, other
    cdef double difference, allowed
    for c in range(work.components):
        for other in range(work.components):
            allowed = 0.2 * min(work.counts[c], work.best_counts[other])
            if fabs(work.counts[c] - work.best_counts[other]) < allowed:
                difference = 0
                for row in range(rows):
                    difference += weight_of(sample, row) * fabs(
                        work.shares[c * rows + row] - work.best_shares[other * rows + row]
                    )
                if difference < allowed:
                    break
        else:
            return False
    return True


cdef bint run_em(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """Starts from `shares`. False if it collapses, heads for the best end again, or has no prospect of beating it."""
    cdef Work* work = <Work*>sample.statistics
    cdef int iteration
    work.value = -INFINITY
    for iteration in range(MOST_ITERATIONS * (1 + work.components * part.n_parameters // 12)):  # Newton costs more
        if sample.interrupted[0] or not maximise(part, sample, parameters):
            return False
        work.gain = work.value
        work.value = expect(part, sample, parameters.value)
        work.gain = fabs(work.value - work.gain)
        if not fabs(work.value) < INFINITY:
            return iteration == 0 and part.support == COUNTS  # the maximiser names the impossible row
        if work.value <= work.best_value + 1e-9 * sample.nobs and nears_the_best(sample):
            return False
        if iteration >= 4 and promise_of(sample) < work.best_value:
            return False
        if iteration >= 4 and work.gain < 1e-6 * sample.nobs:
            break
    return True
