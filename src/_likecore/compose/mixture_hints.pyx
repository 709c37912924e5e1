"""Which starts a mixture tries."""

from libc.math cimport INFINITY, NAN, isnan, log
from libc.string cimport memcpy

from _likecore.compose.cuts cimport cut_count, partition_by_cuts
from _likecore.compose.em cimport (
    KEPT_STARTS, EmState, KeptStart, ceiling_of, edge_margin, expect, maximise, new_em_state, run_em,
)
from _likecore.compose.mixture_review cimport (
    are_interchangeable, has_narrow_component, has_spike, keeps_labels, review_mixture,
)
from _likecore.compose.partition cimport LUMPS, Lump, find_lumps, partition, partition_count
from _likecore.data.sorted_sample cimport sort_sample
from _likecore.model.interface cimport (
    COUNTS, FIXED, FREE, MORE_STARTS, NO_MORE_STARTS, NONNEGATIVE, ON_EDGE, POSITIVE_LINE, UNIDENTIFIED, UNIT, Family,
    Hints, Parameters, Range, Reason, Sample, Start, State, Workspace, set_if_free,
)


cdef bint has_fixed_weight(int components, const State* states) noexcept nogil:
    for c in range(components):
        if states[c] == FIXED:
            return True
    return False


cdef inline bint is_wrapped(const Sample* sample, const Parameters* parameters) noexcept nogil:
    """The mixture or its components. EM knows nothing of that, and may spend a component on extra zeros or a cut."""
    return parameters.is_wrapped or (<EmState*>sample.statistics).part.is_wrapped


cdef bint try_labels(
    Family part, Sample* sample, Parameters* parameters, int active, int variant, int rotation, bint unrefined
) noexcept nogil:
    """Runs EM from the rows' labels, with `active` components from number `rotation` on.

    The rest sit at weight 0, or if a weight is fixed they start as copies of one that is active.
    An `unrefined` start is just the fit of each part.
    """
    cdef EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, k = part.n_parameters
    if sample.interrupted[0]:
        return False
    for index in range(components * (k + 1)):
        parameters.state[index] = FREE if isnan(em.given[index]) else FIXED
    for c in range(components):
        label = (c + components - rotation) % components
        if label >= active and has_fixed_weight(components, parameters.state + components * k):
            label = max(variant, 0) % active
        if parameters.state[components * k + c] != FIXED:
            parameters.state[components * k + c] = FREE if label < active else ON_EDGE
            parameters.value[components * k + c] = 0
        for row in range(sample.rows):  # the floor keeps a part with one row, or none, from collapsing at once
            em.shares[c * sample.rows + row] = 1 if em.labels[row] == label else 1e-5
    if unrefined:
        if not maximise(part, sample, parameters):
            return False
        em.value = expect(part, sample, parameters.value)
    elif not run_em(part, sample, parameters):
        return False
    for c in range(components):
        if parameters.state[components * k + c] != FREE and parameters.value[components * k + c] == 0:
            for j in range(c * k, (c + 1) * k):
                set_if_free(parameters, j, UNIDENTIFIED, parameters.value[j])
        elif active == 1 and components > 1 and not has_fixed_weight(components, parameters.state + components * k):
            set_if_free(parameters, components * k + c, ON_EDGE, 1)
    return True


cdef void keep_start(Family part, bint can_spike, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """Unless it is a spike or has the wrong labels. When there is no room, it replaces the lowest."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int size = em.components * (part.n_parameters + 1)
    cdef KeptStart* kept = &em.starts[em.n_starts % KEPT_STARTS]
    cdef bint well_filled = True
    if has_spike(part, can_spike, sample) or not keeps_labels(part, sample, parameters):
        return
    if em.n_starts == KEPT_STARTS:
        for index in range(KEPT_STARTS):
            if em.starts[index].value < kept.value:
                kept = &em.starts[index]
    if em.n_starts < KEPT_STARTS or kept.value < em.value:
        em.n_starts = min(em.n_starts + 1, KEPT_STARTS)
        kept.value, kept.ceiling = em.value, INFINITY if is_wrapped(sample, parameters) else ceiling_of(sample)
        memcpy(kept.point, parameters.value, size * sizeof(double))
        memcpy(kept.states, parameters.state, size * sizeof(State))
    for index in range(em.components):  # an end that may yet collapse must not rule out others
        well_filled &= em.counts[index] > 5 * (part.width + 1) or (part.support == COUNTS and em.counts[index] > 0)
    if well_filled and em.value > em.best_value:
        em.best_value = em.value
        memcpy(em.best_shares, em.shares, em.components * sample.rows * sizeof(double))
        memcpy(em.best_counts, em.counts, em.components * sizeof(double))


cdef void collect_lumps(Family part, Sample* sample, Parameters* parameters, int active, int rotation) noexcept nogil:
    """A narrow component has a maximum wherever values crowd. So it starts where a smaller mixture fits worst."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef Lump[LUMPS] lumps
    em.value = NAN
    partition(em.ordered, sample, active - 1, 0, em.labels)
    try_labels(part, sample, parameters, active - 1, 0, rotation, active == 2)
    if not em.value > -INFINITY:
        return
    for row in range(sample.rows if part.support == POSITIVE_LINE else 0):
        em.values[row] += log(sample.x[row])  # the rows are ordered by their logarithms
    find_lumps(em.ordered, sample, em.values, lumps)
    em.gain = 0
    cdef double ceiling = ceiling_of(sample)
    for number in range(LUMPS):
        lump = lumps[number]
        if lump.gain > 0 and ceiling + 2 * lump.gain > em.best_value:
            partition(em.ordered, sample, active - 1, 0, em.labels)
            for index in range(lump.first, lump.end):
                em.labels[em.ordered.order[index]] = active - 1
            if not try_labels(part, sample, parameters, active, 0, rotation, False):
                continue
            # Chance makes very narrow lumps in any sample, so one is of interest only if it may be the highest.
            if em.value > em.best_value or not has_narrow_component(part, INFINITY, sample):
                keep_start(part, True, sample, parameters)


cdef void collect_starts(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint again
) noexcept nogil:
    cdef EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, size = components * (part.n_parameters + 1)
    cdef int rotations = 1, variant, usual
    cdef bint seeks_lumps
    em.has_second_round = again
    # A bounded likelihood can peak with components to spare, and so can a restricted one.
    cdef bint may_spare = parameters.unrestricted != NULL or not (
        can_spike or has_fixed_weight(components, parameters.state + components * part.n_parameters)
    )
    for c in range(components):
        if not are_interchangeable(part, components, parameters, 0, c):
            rotations = components
    em.n_starts, em.best_value, em.highest = 0, -INFINITY, -INFINITY
    memcpy(em.given, parameters.value, size * sizeof(double))
    for active in range(1 if may_spare else components, components + 1):
        seeks_lumps = can_spike and part.width == 1 and active > 1
        usual = partition_count(active, part.width) - 4 * seeks_lumps  # these do the work of the last few
        first = usual + 1 if again else 0 if part.support == COUNTS else -cut_count(active, em.ordered)
        for variant in range(first, 10 * usual if again else usual + (not can_spike and active > 1)):
            if sample.interrupted[0]:
                return
            if variant < 0:
                partition_by_cuts(&em.cluster, em.ordered, sample, active, -1 - variant, em.labels)
            else:
                partition(em.ordered, sample, active, variant, em.labels)
            for turn in range(2 * rotations):
                if turn == rotations and not is_wrapped(sample, parameters):
                    break
                if try_labels(part, sample, parameters, active, variant, turn % rotations, turn >= rotations):
                    keep_start(part, can_spike, sample, parameters)
        for rotation in range(rotations if seeks_lumps and not again else 0):
            collect_lumps(part, sample, parameters, active, rotation)


cdef bint next_start(Family part, Sample* sample, Parameters* parameters) noexcept nogil:
    """The highest that is left, unless it has no prospect of beating the best maximum."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int size = em.components * (part.n_parameters + 1)
    cdef KeptStart* best = NULL
    cdef KeptStart* kept
    for index in range(em.n_starts):
        kept = &em.starts[index]
        if not (isnan(kept.value) or kept.ceiling < em.highest) and (best == NULL or kept.value > best.value):
            best = kept
    if best != NULL:
        best.value = NAN
        memcpy(parameters.value, best.point, size * sizeof(double))
        memcpy(parameters.state, best.states, size * sizeof(State))
    return best != NULL


cdef class MixtureHints(Hints):
    cdef Family part
    cdef int components

    def __init__(self, Family part not None, int components, bint can_spike):
        self.part, self.components, self.has_spikes, self.swaps_labels = part, components, can_spike, True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return new_em_state(workspace, self.part, self.components, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef EmState* em = <EmState*>sample.statistics
        cdef Sample whole = sample[0]
        sort_sample(sample, self.part.support == POSITIVE_LINE, em.ordered)
        em.best_value, whole.statistics = -INFINITY, em.part_statistics
        self.part.hints.reduce(&whole)
        sample.size = whole.size

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const EmState* em = <EmState*>sample.statistics
        cdef int k = self.part.n_parameters
        cdef Range kind
        if attempt == 0:
            collect_starts(self.part, self.has_spikes, sample, parameters, False)
        while not next_start(self.part, sample, parameters):
            if em.has_second_round or em.highest > -INFINITY or not self.has_spikes or self.components == 1:
                return NO_MORE_STARTS
            if parameters.unrestricted != NULL:  # an interval can ask for hundreds of these
                return NO_MORE_STARTS
            # Before saying that there are only spikes, look much harder.
            for index in range(self.components * (k + 1)):
                parameters.value[index] = em.given[index]
                parameters.state[index] = FREE if isnan(em.given[index]) else FIXED
            collect_starts(self.part, self.has_spikes, sample, parameters, True)
        cdef double margin = edge_margin(self.part, sample.known)
        for index in range(self.components * k):  # EM only creeps up on an edge, and there derivatives cancel
            kind = self.part.ranges[index % k]
            if (kind == NONNEGATIVE or kind == UNIT) and parameters.value[index] < margin:
                set_if_free(parameters, index, FREE, 0)
            elif kind == UNIT and 1 - parameters.value[index] < margin:
                set_if_free(parameters, index, FREE, 1)
        return MORE_STARTS

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        return review_mixture(self.part, self.has_spikes, sample, parameters)

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        cdef EmState* em = <EmState*>sample.statistics
        em.highest = max(em.highest, em.reviewed)
