cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.constrained cimport ConstrainedNewton, Path, new_path
from _likecore.inference.covariances cimport Covariances
from _likecore.inference.profiler cimport Profiler
from _likecore.inference.target cimport Inquirer, ParameterTarget, Target


cpdef enum Form:
    # Of the correction. With any but the first two there is none, and the root is that of the likelihood ratio.
    EXPECTED
    EMPIRICAL
    UNDEFINED
    IRREGULAR  # the fit or the restricted fit is on an edge or a kink, or at a limit
    AT_END  # of the target's range
    JUMP  # of r* across the critical value, at the end of an interval


cdef struct Stop:
    # A restricted maximum.
    double value  # of the target
    double root  # of the likelihood-ratio statistic, with the sign of value - estimate
    double correction  # which makes that r*
    Form form
    bint is_at_end


cdef struct Walk:
    # Along the restricted maxima, to the answer of one test or the end of one interval.
    Path path
    double* spacing
    bint is_test
    double goal  # a test's null value; or the corrected root that an end has
    double aim  # the size of the root that the path is heading for
    double check  # what the first stop is known to have, as a test's root or an end's value; or NaN
    int stops
    Stop here, before
    double low, high  # roots between which an end lies
    int anchor  # 1 or -1 while it heads for that anchor, and otherwise 0
    bint has_anchors
    Stop anchors[2]
    bint is_finished
    double result  # the root or the end; NaN if the walk was lost
    Form form


@cython.final
cdef class SignedRoot:
    cdef Likelihood likelihood
    cdef ConstrainedNewton newton
    cdef Covariances covariances  # None if the root is to have no correction
    cdef int size
    cdef double* matrix

    cdef void begin(self, Walk* walk, bint is_test, double goal, double sign, double check) noexcept nogil
    cdef void proceed(self, Walk* walk, Target target) noexcept nogil
    cdef void arrive(self, Walk* walk, Target target, bint is_lost) noexcept nogil
    cdef void retreat(self, Walk* walk) noexcept nogil
    cdef void settle(self, Walk* walk) noexcept nogil
    cdef void head_for(self, Walk* walk, double root) noexcept nogil
    cdef double nearness(self) noexcept nogil
    cdef bint is_on_edge(self, const double* point, int index) noexcept nogil
    cdef bint has_edge(self, const double* point) noexcept nogil
    cdef bint measure(self, Walk* walk, Target target, Stop* stop) noexcept nogil
    cdef double log_ratio(self, Target target, double root) noexcept nogil


@cython.final
cdef class ParameterWalks:
    cdef Profiler profiler
    cdef SignedRoot roots
    cdef ParameterTarget target
    cdef Walk walk
    cdef double* null_values

    cdef double test(self, const double* record, int index, const double* null_values) noexcept nogil
    cdef double end(self, const double* record, int index, double goal, double profile_end) noexcept nogil
    cdef void follow(self, int index, bint is_test, double goal, double check) noexcept nogil


@cython.final
cdef class FunctionWalks(Inquirer):
    cdef SignedRoot roots
    cdef Walk* walks
    cdef bint is_test
    cdef object arrays
    cdef const double* goals
    cdef const double* signs
    cdef double* results
    cdef double* forms


cdef inline Walk new_walk(Likelihood likelihood) except *:
    cdef Walk walk
    walk.path = new_path(likelihood.workspace, likelihood.size)
    walk.spacing = likelihood.workspace.doubles(likelihood.size)
    return walk
