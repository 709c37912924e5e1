"""What an interval or a test is about: a scalar function of the parameters."""

cimport cython
from libc.math cimport INFINITY, fabs, isnan
from libc.string cimport memcpy, memset

from _likecore.model.interface cimport Parameters, stretch


cdef enum:
    MOST_CURVED = 8  # free parameters. The stencil for a Hessian grows with their square


# Of the largest first difference. Higher ones are 1e-5 of it for a smooth function, and its like at a kink.
cdef double ROUGHNESS = 2e-3


cdef class Target:
    cdef bint expand(self, const double* point, Expansion* out) noexcept nogil:
        """The value, and the derivatives in the likelihood's steps. False where it is not smooth."""
        return False


@cython.final
cdef class ParameterTarget(Target):
    """The parameter `index`."""

    def __init__(self, Likelihood likelihood):
        self.likelihood, self.size = likelihood, likelihood.size

    cdef bint expand(self, const double* point, Expansion* out) noexcept nogil:
        cdef const Parameters* current = &self.likelihood.parameters.current
        cdef double slope = stretch(current, point, self.index)
        cdef int size = self.size, share
        out.value = point[self.index]
        memset(out.gradient, 0, size * sizeof(double))
        for i in range(size):
            share = (i == self.index) - (current.partner[i] == self.index)
            if current.basis == NULL:
                out.gradient[i] = share * slope
            elif share != 0:
                for j in range(size):
                    out.gradient[j] += share * slope * current.basis[i * size + j]
        return True


@cython.final
cdef class DifferencedTarget(Target):
    """A function that the core cannot call. Its owner asks for a stencil of points, and brings their values.

    That has the point, four more along each free step, and for the curvature one for each pair of steps.
    If it `is_precise`, there is always a curvature, and each pair has a second point, twice as far out.
    """

    def __init__(self, Likelihood likelihood, bint is_precise=False):
        cdef int free = sum([isnan(likelihood.parameters.given[index]) for index in range(likelihood.size)])
        self.likelihood, self.size = likelihood, likelihood.size
        self.has_curvature, self.per_pair = is_precise or free <= MOST_CURVED, 1 + is_precise
        self.most_points = 1 + 4 * free + (self.per_pair * free * (free - 1) // 2 if self.has_curvature else 0)
        self.step = likelihood.workspace.doubles(self.size)
        self.neighbours = likelihood.workspace.doubles(2 * self.size)

    cdef int offset(self, const double* point, int index, double* spacing) noexcept nogil:
        """Where the point is among the five along one step: in the middle (2), or beside a bound the first (0)."""
        cdef double length = self.spacing[index]
        cdef bint is_high = point[index] + 2 * length > self.likelihood.high[index]
        spacing[0] = -length if is_high else length
        return 0 if is_high or point[index] - 2 * length < self.likelihood.low[index] else 2

    cdef int lay_stencil(self, const double* point, double* points) noexcept nogil:
        """Returns their number, or 0 if any is out of range."""
        cdef const bint* locked = self.likelihood.locked
        cdef int size = self.size, count = 1
        cdef double spacing
        memcpy(points, point, size * sizeof(double))
        memset(self.step, 0, size * sizeof(double))
        for i in range(size):
            if locked[i]:
                continue
            offset = self.offset(point, i, &spacing)
            for place in range(5):
                if place != offset:
                    self.step[i] = (place - offset) * spacing
                    self.likelihood.move(point, self.step, points + count * size)
                    count += 1
            if self.has_curvature:
                for j in range(i):
                    for reach in range(1, 1 if locked[j] else 1 + self.per_pair):
                        self.offset(point, j, self.step + j)
                        self.step[i], self.step[j] = reach * spacing, reach * self.step[j]
                        self.likelihood.move(point, self.step, points + count * size)
                        self.step[j], count = 0, count + 1
            self.step[i] = 0
        for row in range(count):
            if not self.likelihood.parameters.contains(points + row * size):
                return 0
        return count

    cdef bint expand(self, const double* point, Expansion* out) noexcept nogil:
        cdef const bint* locked = self.likelihood.locked
        cdef const double* value = self.values + 1
        cdef double* neighbours = self.neighbours
        cdef double[5] rises
        cdef double spacing, other, largest = 0, roughness = 0
        cdef int size = self.size
        out.value = self.values[0]
        for i in range(size):
            out.gradient[i] = 0
            if locked[i]:
                continue
            offset = self.offset(point, i, &spacing)
            for place in range(5):
                rises[place] = value[0] - out.value if place != offset else 0
                value += place != offset
            second = rises[1] - 2 * rises[2] + rises[3]
            third = (rises[4] - rises[0]) / 2 - (rises[3] - rises[1])
            fourth = rises[0] - 4 * rises[1] + 6 * rises[2] - 4 * rises[3] + rises[4]
            if not fabs(fourth) < INFINITY:
                return False
            shift = offset - 2
            first = (rises[3] - rises[1]) / 2 - third / 6 + shift * (second + shift * third / 2)
            largest, roughness = max(largest, fabs(first)), max(roughness, fabs(third) + fabs(fourth))
            out.gradient[i] = first / spacing
            neighbours[2 * i], neighbours[2 * i + 1] = rises[offset + 1], rises[offset + 2]
            if not self.has_curvature:
                continue
            out.hessian[i * size + i] = (second + shift * third) / spacing / spacing
            for j in range(i):
                if not locked[j]:
                    self.offset(point, j, &other)
                    twist = value[0] - out.value - neighbours[2 * i] - neighbours[2 * j]
                    if self.per_pair == 2:  # Richardson's extrapolation
                        twist = 2 * twist - (value[1] - out.value - neighbours[2 * i + 1] - neighbours[2 * j + 1]) / 4
                    out.hessian[i * size + j] = out.hessian[j * size + i] = twist / spacing / other
                    value += self.per_pair
        return roughness < ROUGHNESS * largest


cdef class Inquirer:
    """Searches that stop whenever they need values of a `DifferencedTarget`, one for each sample of a block.

    So one call of the function serves a step of every sample. `index` is a sample's place in the block.
    """

    cdef int allocate(self, Py_ssize_t count) except -1:
        """For a block of so many."""
        return 0

    cdef bint is_wanted(self, Py_ssize_t sample) noexcept nogil:
        return False

    cdef bint concludes(self, Py_ssize_t index, Py_ssize_t sample, const double* values, int count) noexcept nogil:
        """Optional. Whether these values end the search, without a look at the sample."""
        return False

    cdef int proceed(
        self, Py_ssize_t index, Py_ssize_t sample, const double* record, const double* values, double* points
    ) noexcept nogil:
        """Takes the `values` at the points that it last asked for, or NULL at first, and writes the next points.

        Returns their number, which is 0 once it has finished.
        """
        return 0


@cython.final
cdef class LinearTarget(Target):
    """A sum of coefficients times `factors`, such as a row's predictor. Those of other parameters are 0."""

    def __init__(self, Likelihood likelihood):
        self.likelihood, self.size = likelihood, likelihood.size

    cdef bint expand(self, const double* point, Expansion* out) noexcept nogil:
        cdef const double* basis = self.likelihood.parameters.current.basis
        out.value = 0
        memset(out.gradient, 0, self.size * sizeof(double))
        for i in range(self.size):
            if self.factors[i] == 0:
                continue
            out.value += self.factors[i] * point[i]
            for j in range(self.size):
                out.gradient[j] += self.factors[i] * (basis[i * self.size + j] if basis != NULL else <double>(i == j))
        return True
