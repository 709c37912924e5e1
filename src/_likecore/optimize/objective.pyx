from libc.float cimport DBL_EPSILON
from libc.math cimport NAN


cdef class Objective:
    """A function to minimise. Derivatives are with respect to the steps that `move` takes."""

    cdef int allocate(self, int size) except -1:
        self.workspace = Workspace()
        self.size = size
        self.low, self.high = self.workspace.doubles(size), self.workspace.doubles(size)
        self.reach = self.workspace.doubles(size)
        self.locked = <bint*>self.workspace.take(size, sizeof(bint))
        for index in range(size):
            self.low[index], self.high[index], self.reach[index] = -INFINITY, INFINITY, INFINITY
            self.locked[index] = False
        return 0

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        """Required. The value at order 0, the gradient too at order 1, and the Hessian too at order 2.

        At order 1 `out` has room for the Hessian, and an objective may fill it.
        """
        out.value = NAN

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        for index in range(self.size):
            out[index] = min(max(point[index] + step[index], self.low[index]), self.high[index])

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        """The longest step that is only a rounding of the point."""
        return 2 * DBL_EPSILON * fabs(point[index])
