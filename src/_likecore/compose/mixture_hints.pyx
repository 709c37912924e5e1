"""Which starts a mixture tries."""

from libc.math cimport INFINITY, NAN, isnan
from libc.string cimport memcpy

from _likecore.compose.boundaries cimport shift_boundaries
from _likecore.compose.cuts cimport cut_count, partition_by_cuts
from _likecore.compose.em cimport (
    SAME_HEIGHT, EmState, KeptStart, edge_margin, expect, is_wrapped, maximise, new_em_state, restore_given, run_em,
)
from _likecore.compose.mixture_review cimport are_interchangeable, keep_start, review_mixture
from _likecore.compose.moves cimport move_each_component, place_last_components
from _likecore.compose.partition cimport partition, partition_count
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
    restore_given(sample, parameters, components * (k + 1))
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


cdef void collect_moves(Family part, Sample* sample, Parameters* parameters, int rotations) noexcept nogil:
    """Adds components to equal slices, and then moves those of the best ends."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int components = em.components
    em.n_bases = 0
    for rotation in range(rotations):
        if components > 2:
            partition(em.ordered, sample, components - 1, 0, em.labels)
            if not try_labels(part, sample, parameters, components - 1, 0, rotation, True):
                continue
        place_last_components(part, sample, parameters, (rotation + components - 1) % components)
    if components > 2:
        move_each_component(part, sample, parameters, rotations == 1)


cdef void collect_starts(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint again
) noexcept nogil:
    cdef EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, size = components * (part.n_parameters + 1)
    cdef int rotations = 1, variant, usual
    cdef bint seeks_lumps = (can_spike or part.support == COUNTS) and part.width == 1 and components > 1
    em.has_second_round = again
    # A bounded likelihood can peak with components to spare, and so can a restricted one.
    cdef bint may_spare = parameters.unrestricted != NULL or not (
        can_spike or has_fixed_weight(components, parameters.state + components * part.n_parameters)
    )
    for c in range(components):
        if not are_interchangeable(part, components, parameters, 0, c):
            rotations = components
    em.highest = em.highest if again else -INFINITY
    em.n_starts, em.best_value = 0, em.highest
    # Before saying that there are only spikes, look much harder. But an interval can ask for hundreds of fits.
    cdef int effort = 10 if again and em.highest == -INFINITY and parameters.unrestricted == NULL else 1
    memcpy(em.given, parameters.value, size * sizeof(double))
    for active in range(1 if may_spare else components, components + 1):
        usual = partition_count(active, part.width)
        if seeks_lumps and active == components:  # the lumps do the work of the last few
            usual -= 4 if can_spike else 4 * (components - 1)
        first = 0 if part.support == COUNTS else -cut_count(active, em.ordered)
        for variant in range(first, effort * usual + (not can_spike and active > 1)):
            if sample.interrupted[0]:
                return
            if variant < 0:
                partition_by_cuts(&em.cluster, em.ordered, sample, active, -1 - variant, em.labels)
            else:  # the one beyond the usual gives the least value a part of its own
                number = variant if variant < effort * usual else partition_count(active, part.width)
                partition(em.ordered, sample, active, number, em.labels)
            for turn in range(2 * rotations):
                if turn == rotations and not is_wrapped(sample, parameters):
                    break
                if try_labels(part, sample, parameters, active, variant, turn % rotations, turn >= rotations):
                    keep_start(part, sample, parameters)
    if seeks_lumps:
        collect_moves(part, sample, parameters, rotations)
    if part.width == 1 and not again:  # a second round keeps no best end
        shift_boundaries(part, sample, parameters)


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


cdef bint is_confirmed(const Sample* sample, const Parameters* parameters) noexcept nogil:
    """Whether a maximum is as high as the end of EM that ruled out other starts, which may since have collapsed."""
    cdef const EmState* em = <EmState*>sample.statistics
    if is_wrapped(sample, parameters):  # EM's heights are those of another likelihood
        return em.highest > -INFINITY or parameters.unrestricted != NULL
    if em.best_value == -INFINITY and parameters.unrestricted != NULL:
        return True
    return em.highest > em.best_value - SAME_HEIGHT


cdef class MixtureHints(Hints):
    cdef Family part
    cdef int components
    cdef tuple can_spike

    def __init__(self, Family part not None, tuple can_spike):
        self.part, self.components, self.can_spike = part, len(can_spike), can_spike
        self.has_spikes, self.swaps_labels = any(can_spike), True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return new_em_state(workspace, self.part, self.can_spike, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef EmState* em = <EmState*>sample.statistics
        cdef Sample whole = sample[0]
        sort_sample(sample, self.part.support == POSITIVE_LINE, em.ordered)
        em.best_value, em.is_choosing, whole.statistics = -INFINITY, False, em.part_statistics
        self.part.hints.reduce(&whole)
        sample.size = whole.size

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef EmState* em = <EmState*>sample.statistics
        cdef int k = self.part.n_parameters
        cdef Range kind
        em.is_choosing = True
        if attempt == 0:
            collect_starts(self.part, self.has_spikes, sample, parameters, False)
        while not next_start(self.part, sample, parameters):
            if em.has_second_round or not self.has_spikes or self.components == 1 or is_confirmed(sample, parameters):
                em.is_choosing = False
                return NO_MORE_STARTS
            memcpy(parameters.value, em.given, self.components * (k + 1) * sizeof(double))
            restore_given(sample, parameters, self.components * (k + 1))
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
        return review_mixture(self.part, sample, parameters)

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        cdef EmState* em = <EmState*>sample.statistics
        em.highest = max(em.highest, em.reviewed)
