from libc.math cimport INFINITY

from _likecore.cloud cimport Cloud
from _likecore.family cimport Column, Family, Parameters, Sample


cdef enum:
    KEPT_STARTS = 24


cdef struct Work:
    bint persisted  # the second, larger round of starts has been collected
    # A mixture's `statistics`. Arrays with a row for each component have `rows` columns.
    int components
    int n_starts  # kept from EM, each a row of `starts`: its value, its promise, the parameters and their roles
    double* starts
    double highest  # of the confirmed maxima
    double value, gain  # after EM's last step
    Cloud cloud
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
    Parameters part  # of one component
    Column* columns
    double* scratch
    void* part_statistics


cdef size_t work_size(Family part, int components, Py_ssize_t rows) noexcept nogil
cdef void lay_out(Family part, int components, Sample* sample) noexcept nogil
cdef void mix(
    const double* logs, Py_ssize_t stride, int components, const double* weights, Py_ssize_t rows,
    double* ratios, double* values, double* spare,
) noexcept nogil
cdef double expect(Family part, const Sample* sample, const double* point) noexcept nogil
cdef bint maximise(Family part, const Sample* sample, Parameters* parameters) noexcept nogil
cdef bint run_em(Family part, const Sample* sample, Parameters* parameters) noexcept nogil


cdef inline double promise_of(const Sample* sample) noexcept nogil:
    """A generous estimate of how high the current run can get."""
    cdef const Work* work = <Work*>sample.statistics
    return work.value + 50 * work.gain + 3 + 0.005 * sample.nobs + (INFINITY if sample.open_weight > 0 else 0)
