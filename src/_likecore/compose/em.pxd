from libc.math cimport INFINITY

from _likecore.compose.cuts cimport Cluster
from _likecore.compose.rough_climb cimport RoughClimb
from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport Column, Family, Parameters, Sample, Scratch, State, Workspace


cdef enum:
    KEPT_STARTS = 24


cdef struct KeptStart:
    double value  # the log-likelihood where EM ended; NaN once it has been climbed from
    double ceiling  # the most that a climb from it is likely to reach
    double* point
    State* states


cdef struct EmState:
    # A mixture's `statistics`. Arrays with a row for each component have `rows` columns.
    int components
    KeptStart starts[KEPT_STARTS]
    int n_starts
    bint has_second_round  # of starts, which is larger than the first
    double reviewed, highest  # the log-likelihoods of the last end that was reviewed, and of the highest maximum
    double value, gain  # after EM's last step
    SortedSample* ordered
    Cluster cluster
    double* logs  # each component's log-density
    double* shares  # the probability that a row belongs to each component
    double* counts  # their weighted sums
    double best_value  # of the best end of EM so far, or -inf
    double* best_shares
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


cdef EmState* new_em_state(Workspace workspace, Family part, int components, Py_ssize_t rows) except NULL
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
