cimport cython
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, sqrt

from _likecore.family cimport FIXED, FREE, NONNEGATIVE, POSITIVE, UNIT, Role


cdef inline double stretch(ParameterMap self, const double* point, int index) noexcept nogil:
    """The derivative of a parameter along its own step."""
    return point[index] if self.ranges[index] == POSITIVE else self.state.unit[index]


@cython.final
cdef class ParameterMap:
    """Which parameters are free, and how an optimiser's steps move them.

    Points are the parameters themselves, so that they keep every digit. Steps are free of the data's units.
    """

    def __init__(self, Family family, given):
        cdef int index, size = family.n_parameters
        self.size, self.ranges = size, family.ranges
        self.arena = Arena()
        self.given = self.arena.doubles(size * (3 + size))
        self.state.value, self.state.unit = self.given + size, self.given + 2 * size
        self.state.shear = self.given + 3 * size
        self.state.role = <Role*>self.arena.take(size * sizeof(Role))
        self.free = <int*>self.arena.take(size * sizeof(int))
        for index in range(size):
            self.given[index] = given[index]
            if self.given[index] != self.given[index]:
                self.free[self.n_free] = index
                self.n_free += 1

    cdef void reset(self) noexcept nogil:
        cdef int index
        self.state.sheared = False
        for index in range(self.size):
            self.state.value[index] = self.given[index]
            self.state.role[index] = FIXED if self.given[index] == self.given[index] else FREE
            self.state.unit[index] = 1

    cdef bint contains(self, const double* point) noexcept nogil:
        """Steps stop at closed edges, so only overflow and underflow can leave the range."""
        cdef int index
        for index in range(self.size):
            if not fabs(point[index]) < INFINITY or (self.ranges[index] == POSITIVE and point[index] <= 0):
                return False
        return True

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        cdef int index, other
        cdef double change, value
        for index in range(self.size):
            change, value = step[index], point[index]
            if self.state.sheared:
                change = 0
                for other in range(self.size):
                    change += self.state.shear[index * self.size + other] * step[other]
            if self.ranges[index] == POSITIVE:
                value = value + value * expm1(change) if fabs(change) < 0.5 else value * exp(change)
            else:
                value += self.state.unit[index] * change
            if self.ranges[index] == NONNEGATIVE or self.ranges[index] == UNIT:
                value = max(value, 0)
            out[index] = min(value, 1) if self.ranges[index] == UNIT else value

    cdef void chain(self, const double* point, double* terms) noexcept nogil:
        """Turns derivatives in the parameters into derivatives in the steps. Only `total` may shear."""
        cdef double* hessian = terms + 1 + self.size
        cdef int i, j
        for i in range(self.size):
            terms[1 + i] *= stretch(self, point, i)
            for j in range(i + 1):
                hessian[j] = hessian[j] * stretch(self, point, i) * stretch(self, point, j)
            if self.ranges[i] == POSITIVE:
                hessian[i] += terms[1 + i]
            hessian += i + 1

    cdef void report_spread(
        self, const double* point, const double* inverse, double* errors, double* covariance
    ) noexcept nogil:
        """Standard errors and covariance of the free parameters, from the inverse information of the steps."""
        cdef int size = self.size, a, b, i, j, k, m
        cdef const double* shear = self.state.shear
        cdef double entry
        for a in range(self.n_free):
            i = self.free[a]
            for b in range(a + 1):
                j = self.free[b]
                entry = inverse[i * size + j]
                if self.state.role[i] != FREE or self.state.role[j] != FREE:
                    entry = NAN
                elif self.state.sheared:
                    entry = 0
                    for k in range(size):
                        for m in range(size):
                            entry += shear[i * size + k] * inverse[k * size + m] * shear[j * size + m]
                if a == b:  # from the unscaled entry: a variance can overflow where its root does not
                    errors[a] = sqrt(entry) * stretch(self, point, i)
                entry = entry * stretch(self, point, i) * stretch(self, point, j)
                covariance[a * self.n_free + b] = covariance[b * self.n_free + a] = entry
