"""The EM algorithm, which brings a mixture's start close enough for Newton.

The parameters are each component's in turn, and then the weights.
"""

from libc.math cimport NAN, fabs, log

from _likecore.compose.cuts cimport new_cluster
from _likecore.compose.lumps cimport new_scanner
from _likecore.compose.rough_climb cimport climb_roughly, new_rough_climb
from _likecore.data.sorted_sample cimport new_sorted_sample
from _likecore.distribution.probabilities cimport interval_terms
from _likecore.model.candidates cimport finite_start
from _likecore.model.interface cimport (
    COUNTS, FIXED, FREE, GUESS, Start, Terms, advance_columns, gives_no_start, is_inside, load_row, new_columns,
    new_parameters, set_if_free, share_columns, weight_of,
)
from _likecore.numerics cimport simd


cdef enum:
    MOST_ITERATIONS = 40


cdef EmState* new_em_state(Workspace workspace, Family part, tuple can_spike, Py_ssize_t rows) except NULL:
    cdef int components = len(can_spike)
    cdef EmState* em = <EmState*>workspace.take(1, sizeof(EmState))
    cdef int size = components * (part.n_parameters + 1), n_arguments = part.n_parameters + part.n_known
    for index in range(KEPT_STARTS):
        em.starts[index].point = workspace.doubles(size)
        em.starts[index].states = <State*>workspace.take(size, sizeof(State))
    em.components, em.ordered = components, new_sorted_sample(workspace, rows, part.width)
    em.can_spike = <bint*>workspace.take(components, sizeof(bint))
    for c in range(components):
        em.can_spike[c] = can_spike[c]
    em.cluster = new_cluster(workspace, rows, part.width)
    em.scanner, em.explored = new_scanner(workspace, rows), workspace.doubles(size)
    em.base_points = workspace.doubles(2 * size)
    em.logs, em.given = workspace.doubles(components * rows), workspace.doubles(size)
    em.shares, em.best_shares = workspace.doubles(components * rows), workspace.doubles(components * rows)
    em.counts, em.best_counts = workspace.doubles(components), workspace.doubles(components)
    em.values, em.weights = workspace.doubles(rows), workspace.doubles(rows)
    em.labels, em.spare = <int*>workspace.take(rows, sizeof(int)), workspace.doubles(components)
    em.part, em.climb = new_parameters(workspace, part), new_rough_climb(workspace, part)
    em.columns, em.arguments = new_columns(workspace, n_arguments), workspace.doubles(n_arguments)
    em.scratch, em.part_statistics = part.new_scratch(workspace), part.hints.allocate(workspace, rows)
    em.is_shifting = False
    return em


cdef void mix(
    const double* logs, Py_ssize_t stride, int components, const double* weights, Py_ssize_t rows,
    double* ratios, double* values, double* spare,
) noexcept nogil:
    """From the components' log-densities: the mixture's `values`, and each density's ratio to the mixture's."""
    for row in range(rows):
        values[row], spare[row] = -INFINITY, 0
    for c in range(components):
        shift = log(weights[c])
        if weights[c] > 0:
            for row in range(rows):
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
    cdef EmState* em = <EmState*>sample.statistics
    cdef Py_ssize_t rows = sample.rows
    cdef int k = part.n_parameters
    cdef const double* weights = point + em.components * k
    cdef simd.Scan scan
    for c in range(em.components):
        share_columns(point + c * k, k, em.columns)
        first = 0
        while first < rows:
            advance_columns(sample.known, part.n_known, first, em.columns + k)
            part.log_density(
                sample.x + first * part.width, min(rows - first, part.block), em.columns, 0,
                Terms(em.logs + c * rows + first, 1, em.scratch),
            )
            first += part.block
        if sample.open_weight > 0:
            load_row(em.columns, k + part.n_known, 0, em.arguments)
            interval_terms(
                part, em.arguments, sample.open_from - 1, INFINITY, 0,
                Terms(em.logs + (c + 1) * rows - 1, 1, em.scratch),
            )
    mix(em.logs, rows, em.components, weights, rows, em.shares, em.values, em.weights)
    for c in range(em.components):
        for row in range(rows):
            em.shares[c * rows + row] *= weights[c]
        simd.kernels.scan(em.shares + c * rows, sample.weight, rows, &scan)
        em.counts[c] = scan.sum
    simd.kernels.scan(em.values, sample.weight, rows, &scan)
    return scan.sum


cdef bint fit_component(Family part, const Sample* sample, Parameters* parameters, int c) noexcept nogil:
    """Takes the family's own start on the weighted rows. That is the estimate, or close to it."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int k = part.n_parameters
    cdef Sample weighted = sample[0]
    cdef simd.Scan scan
    for row in range(sample.rows):
        em.weights[row] = weight_of(sample, row) * (em.shares[c * sample.rows + row] + 1e-100)
    simd.kernels.scan(sample.x, em.weights, sample.rows, &scan)
    weighted.weight, weighted.nobs, weighted.size, weighted.sum = em.weights, scan.weight, scan.weight, scan.sum
    weighted.open_from, weighted.open_weight, weighted.statistics = INFINITY, 0, em.part_statistics
    em.counts[c] = scan.weight
    em.part.value = parameters.value + c * k
    for j in range(k):
        em.arguments[j] = em.part.value[j]
        em.part.state[j] = FIXED if parameters.state[c * k + j] == FIXED else FREE
        em.part.value[j] = em.given[c * k + j]
    part.hints.reduce(&weighted)
    cdef Start start = finite_start(part, &weighted, &em.part)
    if gives_no_start(start):
        return False
    if start == GUESS and not part.has_shares:
        climb_roughly(part, &weighted, &em.part, em.arguments, em.climb, em.scratch)
    for j in range(k):
        if not is_inside(part, j, em.part.value[j]):
            return False
    return True


cdef bint maximise(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """False if a component has collapsed, or the work was interrupted."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int first_weight = em.components * part.n_parameters
    cdef double left = 1, seen = 0
    for c in range(em.components):
        if sample.interrupted[0] or not fit_component(part, sample, parameters, c):
            return False
        if parameters.state[first_weight + c] == FREE:
            seen += em.counts[c]
        else:
            left -= parameters.value[first_weight + c]
    for c in range(em.components):
        set_if_free(parameters, first_weight + c, FREE, max(left, 0) * (em.counts[c] / seen))
    return True


cdef bint nears_the_best(const Sample* sample) noexcept nogil:
    """Whether each component holds almost the same rows as one of the best maximum's."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef Py_ssize_t rows = sample.rows
    for c in range(em.components):
        for other in range(em.components):
            allowed = 0.5 if em.is_shifting else 0.2 * min(em.counts[c], em.best_counts[other])
            if fabs(em.counts[c] - em.best_counts[other]) < allowed:
                difference = 0
                for row in range(rows):
                    difference += weight_of(sample, row) * fabs(
                        em.shares[c * rows + row] - em.best_shares[other * rows + row]
                    )
                if difference < allowed:
                    break
        else:
            return False
    return True


cdef bint run_em(Family part, const Sample* sample, Parameters* parameters) noexcept nogil:
    """Starts from `shares`. False if it collapses, heads for the best end again, or has no prospect of beating it."""
    cdef EmState* em = <EmState*>sample.statistics
    em.value = -INFINITY
    for iteration in range(MOST_ITERATIONS * (1 + em.components * part.n_parameters // 12)):  # Newton costs more
        if not maximise(part, sample, parameters):
            return False
        em.gain = em.value
        em.value = expect(part, sample, parameters.value)
        em.gain = fabs(em.value - em.gain)
        if not fabs(em.value) < INFINITY:
            return iteration == 0 and part.support == COUNTS  # the maximiser names the impossible row
        if em.value <= em.best_value + 1e-9 * sample.nobs and nears_the_best(sample):
            return False
        if iteration >= 4 and ceiling_of(sample) < em.best_value:
            return False
        if iteration >= 4 and em.gain < 1e-6 * sample.nobs:
            break
    return True
