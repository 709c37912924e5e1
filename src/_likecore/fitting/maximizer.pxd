cimport cython

from _likecore.fitting.climb cimport Climber
from _likecore.fitting.corners cimport Theory
from _likecore.fitting.decide cimport Decision
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.limit cimport Limit
from _likecore.fitting.parameter_map cimport ParameterMap
from _likecore.fitting.tabulator cimport Tabulator
from _likecore.model.interface cimport Hints, RawRows, Reason, Start


cdef struct Outermost:
    # Of the maxima and limits that are high enough, the one where a parameter is farthest to one side.
    int index
    double sign, least_height
    double value
    double* point


@cython.final
cdef class Maximizer:
    cdef Hints hints
    cdef Tabulator tabulator
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef Climber climber
    cdef Theory theory  # or None
    cdef Limit limit
    cdef Decision decision
    cdef const double* peak  # during a search, the point that leads if it is a maximum; or NULL
    cdef Outermost* outermost  # which a search then fills in, or NULL
    cdef int ways_off  # the flat dimensions of the limit that was last written
    cdef double* first_start
    cdef double* room  # for guessing
    cdef bint is_beside_limit  # it makes the restricted fits of one that has no maximum
    cdef bint has_rivals  # no theory says that the family's own starts lead to the highest maximum
    cdef const bint* is_shape
    cdef double* user_start  # NULL, or NaN where the hints choose
    cdef Py_ssize_t width  # of a record
    cdef bint height_only  # as for a restricted fit, so a supremum that is merely approached will do

    cdef Reason read(self, const RawRows* raw) noexcept nogil
    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil
    cdef Reason search(self, double* record) noexcept nogil
    cdef Reason try_starts(self, double* record) noexcept nogil
    cdef Reason climb_again_with_care(self, double* record) noexcept nogil
    cdef void try_rivals(self, double* record) noexcept nogil
    cdef void try_held(self, int index, double value, double* record) noexcept nogil
    cdef void restart(self) noexcept nogil
    cdef inline void offer(self, Reason reason, bint closed_form, bint wins_ties, double* record) noexcept nogil
    cdef void check_directions(self, double* record) noexcept nogil
    cdef Reason follow(self, const double* point, double* record) noexcept nogil
    cdef Reason ascend(self) noexcept nogil
    cdef Reason climb_to_end(self) noexcept nogil
    cdef void adopt_user_start(self, Start start) noexcept nogil
    cdef bint needs_other_guess(self, Reason reason, int attempt, bint from_user) noexcept nogil
    cdef void write(self, Reason reason, bint closed_form, double* record) noexcept nogil
    cdef void close(self, Reason reason, double* record) noexcept nogil
