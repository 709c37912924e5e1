cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, exp, expm1, fabs, sqrt, tanh
from libc.string cimport memcpy

from _likecore.family cimport (
    BOUNDED, DEPENDENT, FIXED, FREE, NONNEGATIVE, ON_EDGE, REAL, SHARE, Range, Role, is_within, lower, settle,
)


cdef inline double moved(const Parameters* state, int index, double value, double step) noexcept nogil:
    cdef Range kind = state.ranges[index]
    if step == 0:
        return value
    if is_logarithmic(kind):
        return value + value * expm1(step) if fabs(step) < 0.5 else value * exp(step)
    if kind == CORRELATION:
        return value + (1 - value) * (1 + value) * tanh(step) / (1 + value * tanh(step))
    value += state.unit[index] * step
    return min(max(value, state.low[index]), state.high[index])


cdef void unchain(const Parameters* state, int size, const double* point, double* terms) noexcept nogil:
    """Turns terms in steps that have no partners or basis into terms in the parameters."""
    cdef double* hessian = terms + 1 + size
    cdef int i, j
    for i in range(size):
        if bend(state, point, i) != 0:
            hessian[lower(i, i)] -= bend(state, point, i) * terms[1 + i]
        terms[1 + i] /= stretch(state, point, i)
        for j in range(i + 1):
            hessian[lower(i, j)] = (
                hessian[lower(i, j)] / stretch(state, point, i) / stretch(state, point, j)
            )


cdef void transform(int size, const double* basis, bint transposed, double* matrix, double* spare) noexcept nogil:
    """basis @ matrix @ basis.T in place, or the same with the basis transposed."""
    cdef int i, j
    for _ in range(2):
        for i in range(size):
            multiply(size, basis, transposed, matrix + i * size, spare)
            memcpy(matrix + i * size, spare, size * sizeof(double))
        for i in range(size):
            for j in range(i):
                matrix[i * size + j], matrix[j * size + i] = matrix[j * size + i], matrix[i * size + j]


cdef void multiply(int size, const double* basis, bint transposed, const double* vector, double* out) noexcept nogil:
    cdef int i, j
    cdef double entry
    for i in range(size):
        out[i] = 0
        for j in range(size):
            entry = basis[j * size + i] if transposed else basis[i * size + j]
            out[i] += entry * vector[j] if entry != 0 else 0  # a locked parameter's terms may be infinite


@cython.final
cdef class ParameterMap:
    """Which parameters are free, and how an optimiser's steps move them.

    Points are the parameters themselves, so that they keep every digit. Steps are free of the data's units.
    """

    def __init__(self, Family family, given):
        cdef int index, size = family.n_parameters
        self.family, self.size = family, size
        self.arena = Arena()
        self.given = self.arena.doubles(7 * size)
        self.state.value, self.state.unit = self.given + size, self.given + 2 * size
        self.state.role, self.state.ranges = <Role*>(self.given + 3 * size), <Range*>(self.given + 4 * size)
        self.state.partner, self.spare = <int*>(self.given + 5 * size), self.given + 6 * size
        self.state.low, self.state.high = family.low, family.high
        for index in range(size):
            self.given[index] = given[index]

    cdef void reset(self) noexcept nogil:
        cdef int index
        self.state.basis = NULL
        for index in range(self.size):
            self.state.value[index] = self.given[index]
            self.state.role[index] = FIXED if self.given[index] == self.given[index] else FREE
            self.state.ranges[index] = self.family.ranges[index]
            self.state.unit[index], self.state.partner[index] = 1, -1

    cdef void adopt(self, const double* point) noexcept nogil:
        """Moves the free parameters to `point`, where it is not NaN, and makes each group sum to 1 again."""
        cdef const int* groups = self.family.groups
        cdef double* value = self.state.value
        cdef int index, member, n_free
        cdef double left, seen
        for index in range(self.size):
            if point[index] == point[index]:
                settle(&self.state, index, FREE if point[index] < INFINITY else ON_EDGE, point[index])
        for index in range(self.size):
            if groups[index] == index:
                left, seen, n_free, member = 1, 0, 0, index
                while member < self.size and groups[member] == index:
                    if self.state.role[member] == FREE:
                        seen, n_free = seen + value[member], n_free + 1
                    else:
                        left = max(left - value[member], 0)
                    member += 1
                for member in range(index, member):
                    settle(&self.state, member, FREE, left * (value[member] / seen) if seen > 0 else left / n_free)

    cdef void choose_dependents(self) noexcept nogil:
        """In each group of shares, the largest free one takes up the others' steps."""
        cdef const int* groups = self.family.groups
        cdef int index, member, largest
        for index in range(self.size):
            if groups[index] != index:
                continue
            largest, member = -1, index
            while member < self.size and groups[member] == index:
                if self.state.role[member] <= DEPENDENT:
                    self.state.role[member] = FREE
                    if largest < 0 or self.state.value[member] > self.state.value[largest]:
                        largest = member
                member += 1
            for member in range(index, member):
                self.state.partner[member] = largest if member != largest else -1
            if largest >= 0:
                self.state.role[largest] = DEPENDENT

    cdef bint contains(self, const double* point) noexcept nogil:
        cdef int index
        for index in range(self.size):
            if not is_within(self.state.ranges[index], self.state.low[index], self.state.high[index], point[index]):
                return False
        return True

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        """Stops at closed edges, except that a dependent share can be pushed out of its range."""
        cdef int index, partner
        if self.state.basis != NULL:
            multiply(self.size, self.state.basis, False, step, self.spare)
            step = self.spare
        for index in range(self.size):
            out[index] = moved(&self.state, index, point[index], step[index])
        for index in range(self.size):
            partner = self.state.partner[index]
            if partner >= 0 and self.state.ranges[index] == SHARE:
                out[partner] = min(out[partner] - (out[index] - point[index]), 1)
            elif partner >= 0:
                out[partner] = moved(&self.state, partner, out[partner], -step[index])

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        """The longest step that is only a rounding of the parameter."""
        cdef Range kind = self.state.ranges[index]
        if is_logarithmic(kind):
            return 4 * DBL_EPSILON
        if kind == REAL or kind == NONNEGATIVE or kind == BOUNDED:
            return 2 * DBL_EPSILON * fabs(point[index]) / self.state.unit[index]
        # Near 1, a few ulp can be many standard errors.
        return min(4 * DBL_EPSILON * fabs(point[index]), DBL_EPSILON / 2) / stretch(&self.state, point, index)

    cdef void chain(self, const double* point, double* gradient, double* hessian) noexcept nogil:
        """Turns derivatives in the parameters into derivatives in the steps. An information has no gradient."""
        cdef int size = self.size, i, j, partner
        for i in range(size):
            for j in range(size):
                hessian[i * size + j] = (
                    hessian[i * size + j] * stretch(&self.state, point, i) * stretch(&self.state, point, j)
                )
            if gradient != NULL:
                gradient[i] *= stretch(&self.state, point, i)
                if bend(&self.state, point, i) != 0:
                    hessian[i * size + i] += bend(&self.state, point, i) * gradient[i]
        for i in range(size):
            partner = self.state.partner[i]
            if partner >= 0:
                if gradient != NULL:
                    gradient[i] -= gradient[partner]
                for j in range(size):
                    hessian[i * size + j] -= hessian[partner * size + j]
                for j in range(size):
                    hessian[j * size + i] -= hessian[j * size + partner]
        if self.state.basis != NULL:
            transform(size, self.state.basis, True, hessian, self.spare)
            if gradient != NULL:
                multiply(size, self.state.basis, True, gradient, self.spare)
                memcpy(gradient, self.spare, size * sizeof(double))

    cdef void report_spread(
        self, const double* point, double* inverse, double* errors, double* covariance
    ) noexcept nogil:
        """Standard errors and covariance, from the inverse information of the steps, which it overwrites.

        A null `inverse` says that `covariance` is already filled. Fixed parameters get 0, and edges NaN.
        """
        cdef const Role* role = self.state.role
        cdef int size = self.size, i, j, partner
        cdef double entry
        if inverse != NULL:
            for i in range(size):
                if role[i] != FREE:
                    inverse[i * size + i] = 0
            for i in range(size):
                partner = self.state.partner[i]
                if partner >= 0:
                    for j in range(size):
                        inverse[partner * size + j] -= inverse[i * size + j]
                    for j in range(size):
                        inverse[j * size + partner] -= inverse[j * size + i]
            if self.state.basis != NULL:
                transform(size, self.state.basis, False, inverse, self.spare)
        for i in range(size):
            for j in range(i + 1):
                entry = inverse[i * size + j] if inverse != NULL else covariance[i * size + j]
                if role[i] >= FIXED or role[j] >= FIXED:
                    entry = 0 if role[i] <= FIXED and role[j] <= FIXED else NAN
                if i == j:  # from the unscaled entry: a variance can overflow where its root does not
                    errors[i] = sqrt(entry) * (stretch(&self.state, point, i) if inverse != NULL and entry != 0 else 1)
                if inverse != NULL and entry != 0:
                    entry = entry * stretch(&self.state, point, i) * stretch(&self.state, point, j)
                covariance[i * size + j] = covariance[j * size + i] = entry
