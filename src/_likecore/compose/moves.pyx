"""A local search among the maxima of a mixture of one variable.

A move takes a component out, fits the rest, which are then a base, and puts it back at one of the base's lumps.
"""

from libc.math cimport INFINITY, NAN, exp, fabs, log
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport THIN_SPIKE_NARROWNESS
from _likecore.compose.em cimport MOST_BASES, SAME_HEIGHT, EmState, KeptStart, expect, maximise, restore_given, run_em
from _likecore.compose.lumps cimport LUMPS, Lump, Wanted, find_lumps
from _likecore.compose.mixture_review cimport CHANCE_ROWS, few_rows, has_spike, keep_start, narrowness_of_rest
from _likecore.model.interface cimport COUNTS, FREE, ON_EDGE, POSITIVE_LINE


cdef enum:
    FEW_LUMPS = 6  # for the first of two components, and for one of counts, which cannot be narrow
    MOST_EXPLORED = 3  # ends, each of whose components is moved


# A component is taken to gain at most this margin and twice its box's gain, since the others adapt to it.
cdef double MARGIN = 4


cdef void leave_out(Family part, const Sample* sample, Parameters* parameters, int c, int spare) noexcept nogil:
    """These components get no weight, and all the other weights are free."""
    cdef int components = (<EmState*>sample.statistics).components, first_weight = components * part.n_parameters
    for other in range(components):
        parameters.state[first_weight + other] = FREE
        if other in (c, spare):
            parameters.state[first_weight + other], parameters.value[first_weight + other] = ON_EDGE, 0


cdef void share_out(Family part, const Sample* sample, const double* point) noexcept nogil:
    """As `expect`, where a component with no weight may be far likelier than the rest."""
    cdef EmState* em = <EmState*>sample.statistics
    em.value = expect(part, sample, point)
    for c in range(em.components):
        if point[em.components * part.n_parameters + c] == 0:
            memset(em.shares + c * sample.rows, 0, sample.rows * sizeof(double))


cdef bint fit_base(Family part, Sample* sample, Parameters* parameters, int c, int spare) noexcept nogil:
    """Runs EM from the present point, without these components."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef double best_value = em.best_value
    cdef bint is_fitted
    leave_out(part, sample, parameters, c, spare)
    if em.components - (spare >= 0) == 2:  # the one that is left takes every row
        for other in range(em.components):
            for row in range(sample.rows):
                em.shares[other * sample.rows + row] = other not in (c, spare)
        is_fitted = maximise(part, sample, parameters)
        em.value = expect(part, sample, parameters.value) if is_fitted else NAN
        return is_fitted
    share_out(part, sample, parameters.value)
    em.best_value = -INFINITY  # which a smaller mixture need not beat
    is_fitted = run_em(part, sample, parameters)
    em.best_value = best_value
    return is_fitted


cdef bint is_new_base(EmState* em, int first_base) noexcept nogil:
    """Those from `first_base` on have had a like component added."""
    for number in range(first_base, em.n_bases):
        if fabs(em.bases[number] - em.value) < SAME_HEIGHT:
            return False
    if em.n_bases < MOST_BASES:
        em.bases[em.n_bases] = em.value
        em.n_bases += 1
    return True


cdef double fixed_centre(Family part, const Sample* sample, int c) noexcept nogil:
    """A component's mean in standard units, or NaN unless it is given."""
    cdef const EmState* em = <EmState*>sample.statistics
    cdef double mean = em.given[c * part.n_parameters + part.mean_index] if part.mean_index >= 0 else NAN
    cdef double gap = log(mean / sample.x[0]) if part.support == POSITIVE_LINE else mean - sample.x[0]
    return em.ordered.points[0] + gap / exp(em.ordered.log_spread)


cdef int find_places(Family part, Sample* sample, int c, double least_gain, Lump* out) noexcept nogil:
    """For component c, beside the base that EM has just fitted. Returns how many there are."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef double narrowest = narrowness_of_rest(part, sample, c) + em.ordered.log_spread + log(THIN_SPIKE_NARROWNESS)
    for row in range(sample.rows):  # the rows of a positive variable are ordered by their logarithms
        em.values[row] += em.ordered.log_spread + (log(sample.x[row]) if part.support == POSITIVE_LINE else 0)
    cdef Wanted wanted = Wanted(max(least_gain, 0), fixed_centre(part, sample, c), 0, exp(-narrowest), 0, 0)
    if part.support == COUNTS:
        wanted.cell = exp(-em.ordered.log_spread)
    elif em.can_spike[c]:
        wanted.few_rows, wanted.chance_rows = few_rows(part), CHANCE_ROWS
    find_lumps(em.scanner, em.ordered, sample, em.values, wanted)
    memcpy(out, em.scanner.lumps, em.scanner.n_lumps * sizeof(Lump))
    return em.scanner.n_lumps


cdef void add_at_lumps(
    Family part, Sample* sample, Parameters* parameters, int c, int spare, int first_base
) noexcept nogil:
    """Starts component c at each place where the present base fits badly enough, and then any `spare` one likewise."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int size = em.components * (part.n_parameters + 1), missing = 1 + (spare >= 0)
    cdef double* base = em.base_points + (missing - 1) * size
    cdef double reach = em.value + MARGIN
    cdef Lump[LUMPS] lumps
    if not fabs(em.value) < INFINITY or not is_new_base(em, first_base):
        return
    cdef int count = find_places(part, sample, c, (em.best_value - reach) / (2 * missing), &lumps[0])
    memcpy(base, parameters.value, size * sizeof(double))
    for number in range(count if spare < 0 and part.support != COUNTS else min(count, FEW_LUMPS)):
        if sample.interrupted[0] or reach + 2 * missing * lumps[number].gain < em.best_value:
            return
        memcpy(parameters.value, base, size * sizeof(double))
        share_out(part, sample, base)
        for index in range(lumps[number].first, lumps[number].end):
            for other in range(em.components):
                em.shares[other * sample.rows + em.ordered.order[index]] = other == c
        restore_given(sample, parameters, size)
        if spare < 0:
            if run_em(part, sample, parameters):
                keep_start(part, sample, parameters)
            continue
        leave_out(part, sample, parameters, spare, -1)
        if maximise(part, sample, parameters):  # only once, since without the other it need not stay at its lump
            share_out(part, sample, parameters.value)
            add_at_lumps(part, sample, parameters, spare, -1, first_base)


cdef void move(
    Family part, Sample* sample, Parameters* parameters, int c, int spare, int first_base
) noexcept nogil:
    """From the `explored` point. `spare` is a second component to move, or -1."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int size = em.components * (part.n_parameters + 1)
    memcpy(parameters.value, em.explored, size * sizeof(double))
    restore_given(sample, parameters, size)
    if fit_base(part, sample, parameters, c, spare) and not has_spike(part, sample):
        add_at_lumps(part, sample, parameters, c, spare, first_base)


cdef void place_last_components(Family part, Sample* sample, Parameters* parameters, int last) noexcept nogil:
    """Moves the present point's `last` component, alone and then together with the one before it."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef int components = em.components, first_base = em.n_bases
    memcpy(em.explored, parameters.value, components * (part.n_parameters + 1) * sizeof(double))
    move(part, sample, parameters, last, -1, first_base)
    if components > 2:
        move(part, sample, parameters, (last + components - 1) % components, last, first_base)


cdef KeptStart* next_to_explore(EmState* em) noexcept nogil:
    """The highest that is left, unless it has no prospect."""
    cdef KeptStart* best = NULL
    cdef KeptStart* kept
    for index in range(em.n_starts):
        kept = &em.starts[index]
        if not (kept.is_explored or kept.ceiling < em.best_value) and (best == NULL or kept.value > best.value):
            best = kept
    if best != NULL:
        for index in range(em.n_starts):
            em.starts[index].is_explored |= fabs(em.starts[index].value - best.value) < SAME_HEIGHT
    return best


cdef void move_each_component(Family part, Sample* sample, Parameters* parameters, bint are_alike) noexcept nogil:
    """Of the highest ends so far. `are_alike` says that the components could be swapped."""
    cdef EmState* em = <EmState*>sample.statistics
    cdef KeptStart* kept
    for _ in range(MOST_EXPLORED):
        kept = next_to_explore(em)
        if kept == NULL or sample.interrupted[0]:
            return
        memcpy(em.explored, kept.point, em.components * (part.n_parameters + 1) * sizeof(double))
        for c in range(em.components):
            move(part, sample, parameters, c, -1, 0 if are_alike else em.n_bases)
