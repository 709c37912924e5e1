from _likecore.base.workspace cimport Workspace
from _likecore.data.sample cimport Sample
from _likecore.model.glm cimport Glm
from _likecore.model.parameters cimport Parameters
from _likecore.model.reasons cimport Reason
from _likecore.model.terms cimport Terms


cdef enum Start:
    LAST_START
    MORE_STARTS
    EXACT  # the estimates themselves, for which the hints have `covariance`
    SOLVED  # the same, but a user who chooses a start or an optimiser still gets a climb
    GUESS  # there is none, so the maximiser searches for one
    NO_MORE_STARTS  # the earlier ones were all
    NO_MAXIMUM  # from `no_maximum`


cdef enum Shortcut:
    NO_SHORTCUT
    IN_STEPS  # derivatives in the steps that `Parameters` describes
    IN_PARAMETERS


cdef class Hints:
    cdef bint proves_existence  # `start` and `review` tell whether a maximum exists, so no end needs probing
    cdef bint has_sure_starts  # they suit any fixed values, so a profile need not follow its last maximum
    cdef bint has_rival_edges  # but an edge may hold another maximum than the one that they lead to
    cdef bint has_one_peak  # with covariates too, so a climb from anywhere will do
    cdef bint has_only_point_limits  # as parameters run off, all the mass gathers on one point, or escapes
    cdef bint has_spikes  # the likelihood can be unbounded, so only a confirmed maximum counts
    cdef bint spikes_at_zero  # they lie where a positive parameter goes to 0, and `review` can watch each step
    cdef bint may_split  # a sample with several starts can have a confidence set in pieces
    cdef bint swaps_labels  # as a mixture's components do, so a null value could be met by relabelling
    cdef bint takes_events  # all of this holds for a sample with right-censored rows too
    cdef bint is_self_concordant  # as in `Glm`, so a stationary point with moderate errors is a peak
    cdef Glm glm  # or None

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL
    cdef void reduce(self, Sample* sample) noexcept nogil
    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil
    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil
    cdef Sample* typical(self, Sample* sample) noexcept nogil
    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil
    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil
    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil
    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil
    cdef bint has_maximum(self, const Sample* sample) noexcept nogil
    cdef bint has_independent_columns(self, const Sample* sample) noexcept nogil
    cdef void note_maximum(self, Sample* sample) noexcept nogil
    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil


cdef class CompleteHints(Hints):
    pass


cdef inline Start no_maximum(Parameters* parameters, Reason proof) noexcept nogil:
    parameters.proof = proof
    return NO_MAXIMUM


cdef inline bint gives_no_start(Start start) noexcept nogil:
    return start == NO_MORE_STARTS or start == NO_MAXIMUM
