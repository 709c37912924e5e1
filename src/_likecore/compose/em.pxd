from libc.math cimport INFINITY, isnan

from _likecore.compose.cuts cimport Cluster
from _likecore.compose.lumps cimport Scanner
from _likecore.compose.rough_climb cimport RoughClimb
from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport FIXED, FREE, Column, Family, Parameters, Sample, Scratch, State, Workspace


cdef enum:
    KEPT_STARTS = 48
    MOST_BASES = 32


cdef extern from *:
    const double SAME_HEIGHT "0.01"  # two runs of EM that head for one maximum usually stop this close


cdef struct KeptStart:
    double value  # the log-likelihood where EM ended; NaN once it has been climbed from
    double ceiling  # the most that a climb from it is likely to reach
    double* point
    State* states
    bint is_explored  # by moving each of its components


cdef struct EmState:
    # A mixture's `statistics`. Arrays with a row for each component have `rows` columns.
    int components
    bint* can_spike  # whether the model leaves each one's spread free
    KeptStart starts[KEPT_STARTS]
    int n_starts
    bint is_choosing  # among maxima, and not following one along a profile
    bint has_second_round  # of starts, in which only confirmed maxima rule others out
    double reviewed, highest  # the log-likelihoods of the last end that was reviewed, and of the highest maximum
    double value, gain  # after EM's last step
    SortedSample* ordered
    Cluster cluster
    Scanner* scanner
    double bases[MOST_BASES]  # the log-likelihoods of the smaller mixtures that a component has been added to
    int n_bases
    double* base_points  # the latest that lacks one component, and the latest that lacks two
    double* explored  # the point whose components are being moved
    double* logs  # each component's log-density
    double* shares  # the probability that a row belongs to each component
    double* counts  # their weighted sums
    double best_value  # of the best end of EM so far, or -inf
    double* best_shares
    bint is_shifting  # a boundary, so that a run starts only a few rows from the best end
    double* best_counts
    double* values  # the mixture's log-density
    double* weights
    int* labels
    double* spare  # one for each component
    double* given  # the parameters as `start` received them
    # For one component at a time.
    Parameters part
    Column* columns
    double* arguments
    RoughClimb climb
    Scratch* scratch
    void* part_statistics


cdef EmState* new_em_state(Workspace workspace, Family part, tuple can_spike, Py_ssize_t rows) except NULL
cdef void mix(
    const double* logs, Py_ssize_t stride, int components, const double* weights, Py_ssize_t rows,
    double* ratios, double* values, double* spare,
) noexcept nogil
cdef double expect(Family part, const Sample* sample, const double* point) noexcept nogil
cdef bint maximise(Family part, const Sample* sample, Parameters* parameters) noexcept nogil
cdef bint run_em(Family part, const Sample* sample, Parameters* parameters) noexcept nogil


cdef inline double ceiling_of(const Sample* sample) noexcept nogil:
    """A generous estimate of how high the current run can get."""
    cdef const EmState* em = <EmState*>sample.statistics
    return em.value + 50 * em.gain + 3 + 0.005 * sample.nobs + (INFINITY if sample.open_weight > 0 else 0)


cdef inline double edge_margin(Family part, const Column* known) noexcept nogil:
    """A step off an edge that is negligible in a component's mean, yet leaves its derivatives seven digits."""
    return 1e-9 / max(known[part.trials_index].data[0], 1) if part.trials_index >= 0 else 1e-9


cdef inline bint is_wrapped(const Sample* sample, const Parameters* parameters) noexcept nogil:
    """The mixture or its components. EM knows nothing of that, and may spend a component on extra zeros or a cut."""
    return parameters.is_wrapped or (<EmState*>sample.statistics).part.is_wrapped


cdef inline void restore_given(const Sample* sample, Parameters* parameters, int size) noexcept nogil:
    """What was given is fixed again, and the rest is free, at its present value."""
    cdef const double* given = (<EmState*>sample.statistics).given
    for index in range(size):
        parameters.state[index] = FREE if isnan(given[index]) else FIXED
        if not isnan(given[index]):
            parameters.value[index] = given[index]
