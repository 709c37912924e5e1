cimport cython
from libc.math cimport fabs, sqrt

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.target cimport Target
from _likecore.model.interface cimport Workspace
from _likecore.optimize.objective cimport Expansion


cdef enum Progress:
    UNDER_WAY
    ARRIVED
    LOST


cdef struct Path:
    # From the estimates to one end. It is all that must be kept from one step to the next.
    double sign  # 1 for the upper end, and -1 for the lower
    Progress progress
    int steps
    double* point
    double* step  # the last one
    double* travel  # the sum of them all


cdef inline Path new_path(Workspace workspace, int size) except *:
    return Path(1, LOST, 0, workspace.doubles(size), workspace.doubles(size), workspace.doubles(size))


cdef inline double stiffness(const Expansion* here, int size, int index) noexcept nogil:
    """1 over the step in one coordinate that changes the log-likelihood by about 1."""
    return sqrt(fabs(here.hessian[index * size + index]) + here.gradient[index] * here.gradient[index])


@cython.final
cdef class ConstrainedNewton:
    cdef Likelihood likelihood
    cdef int size
    cdef double critical
    cdef double null_value  # of the target, where a path stops if it gets there first; or NaN
    cdef bint is_thorough  # at the end of the target's range too, a path arrives only at the restricted maximum
    cdef const double* fit  # the record whose estimates `peak` is at
    cdef Expansion peak  # of the negative log-likelihood
    cdef Expansion elsewhere  # the same, after a step
    cdef const Expansion* here  # one of those two
    cdef Expansion target
    cdef bint* held
    cdef int* others  # the coordinates that are neither held nor the pivot
    cdef int pivot  # the coordinate that moves the target most
    cdef double* ratios  # of the target's slope in each of the others, to that in the pivot
    cdef double* coupling
    cdef double* factor
    cdef double** rows  # of the factor
    cdef double* solution
    cdef double* ridge  # how the restricted maximum moves as the target does
    cdef double* planned
    cdef double gap  # how far the target is short of the null value
    cdef double multiplier  # Lagrange's, at the end of the planned step
    cdef double remaining  # that step's length, in standard errors

    cdef bint attach(self, const double* record) noexcept nogil
    cdef void begin(self, Path* path, double sign) noexcept nogil
    cdef void advance(self, Target target, Path* path) noexcept nogil
    cdef void choose_spacing(self, double* spacing) noexcept nogil
    cdef double log_curvature(self, bint has_curvature) noexcept nogil
    cdef Progress plan(self, const double* point, double drop, bint has_curvature) noexcept nogil
    cdef Progress plan_at_end(self, const double* point) noexcept nogil
    cdef inline bint is_on_bound(self, const double* point, int index) noexcept nogil
    cdef bint release(self, const double* point, bint has_multiplier) noexcept nogil
    cdef bint solve_model(self, double drop, bint has_curvature) noexcept nogil
    cdef bint choose_pivot(self) noexcept nogil
    cdef int span_level_set(self, double bending) noexcept nogil
    cdef bint factor_model(self, int count, double bending, double damping) noexcept nogil
    cdef bint solve(self, double drop, double bending) noexcept nogil
    cdef inline double lagrangian(self, int i, int j, double bending) noexcept nogil
    cdef inline double times(self, const double* row, const double* step) noexcept nogil
    cdef void add_tangent(self, int count, double* step) noexcept nogil
    cdef bint take(self, Path* path, const double* step) noexcept nogil
