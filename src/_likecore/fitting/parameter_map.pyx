cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, atanh, exp, expm1, fabs, sqrt, tanh
from libc.string cimport memcpy, memset

from _likecore.model.interface cimport (
    BOUNDED, CORRELATION, DEPENDENT, FIXED, FREE, HELD, NONNEGATIVE, ON_EDGE, POSITIVE, REAL, SHARE, Range, State,
    Workspace, bend, is_logarithmic, is_moving, is_within, lacks_error, new_parameters, set_if_free, stretch,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport log_ratio


cdef enum:
    MANY_PARAMETERS = 12  # from here on, a row of a matrix is worth a vector kernel


cdef inline double moved(const Parameters* current, int index, double value, double step) noexcept nogil:
    cdef Range kind = current.ranges[index]
    if step == 0:
        return value
    if is_logarithmic(kind):
        return value + value * expm1(step) if fabs(step) < 0.5 else value * exp(step)
    if kind == CORRELATION:
        return value + (1 - value) * (1 + value) * tanh(step) / (1 + value * tanh(step))
    value += current.unit[index] * step
    return min(max(value, current.low[index]), current.high[index])


cdef inline void transpose(int size, double* matrix) noexcept nogil:
    for i in range(size):
        for j in range(i):
            matrix[i * size + j], matrix[j * size + i] = matrix[j * size + i], matrix[i * size + j]


cdef void multiply_rows(int size, const double* basis, bint transposed, double* matrix, double* out) noexcept nogil:
    """basis @ matrix. It costs by the basis's nonzero entries, of which a factor has few."""
    memset(out, 0, <size_t>size * size * sizeof(double))
    for i in range(size):
        for j in range(size):
            entry = basis[j * size + i] if transposed else basis[i * size + j]
            if entry != 0:
                simd.kernels.add_multiple(matrix + j * size, size, 0, entry, out + i * size)


cdef void transform(int size, const double* basis, bint transposed, double* matrix, double* spare) noexcept nogil:
    """basis @ matrix @ basis.T in place, or the same with the basis transposed."""
    if size >= MANY_PARAMETERS:
        multiply_rows(size, basis, transposed, matrix, spare)
        transpose(size, spare)
        multiply_rows(size, basis, transposed, spare, matrix)
        return
    for _ in range(2):
        for i in range(size):
            multiply(size, basis, transposed, matrix + i * size, spare)
            memcpy(matrix + i * size, spare, size * sizeof(double))
        transpose(size, matrix)


cdef void multiply(int size, const double* basis, bint transposed, const double* vector, double* out) noexcept nogil:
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

    def __init__(self, Workspace workspace, Family family, given):
        cdef int size = family.n_parameters
        self.family, self.size, self.current = family, size, new_parameters(workspace, family)
        self.given = workspace.doubles(size)
        self.spare = workspace.doubles(<size_t>size * size if size >= MANY_PARAMETERS else size)
        for index in range(size):
            self.given[index] = given[index]

    cdef void reset(self) noexcept nogil:
        self.current.basis = self.current.reach = self.current.squares = NULL
        for index in range(self.size):
            self.current.value[index] = self.given[index]
            self.current.state[index] = FIXED if self.given[index] == self.given[index] else FREE
            self.current.ranges[index] = self.range_of(index) if self.leaves_out_zero else self.family.ranges[index]
            self.current.unit[index], self.current.partner[index] = 1, -1

    cdef Range range_of(self, int index) noexcept nogil:
        """That in which a search starts."""
        cdef bint is_free = self.given[index] != self.given[index]
        if self.leaves_out_zero and is_free and self.family.ranges[index] == NONNEGATIVE:
            return POSITIVE
        return self.family.ranges[index]

    cdef void adopt(self, const double* point) noexcept nogil:
        """Moves the free parameters to `point`, where it is not NaN, and makes each group sum to 1 again."""
        cdef const int* groups = self.family.groups
        cdef double* value = self.current.value
        for index in range(self.size):
            if point[index] == point[index]:
                set_if_free(&self.current, index, FREE if point[index] < INFINITY else ON_EDGE, point[index])
        for index in range(self.size):
            if groups[index] == index:
                left, seen, n_free, member = 1, 0, 0, index
                while member < self.size and groups[member] == index:
                    if self.current.state[member] == FREE:
                        seen, n_free = seen + value[member], n_free + 1
                    else:
                        left = max(left - value[member], 0)
                    member += 1
                for member in range(index, member):
                    share = left * (value[member] / seen) if seen > 0 else left / n_free
                    set_if_free(&self.current, member, FREE, share)

    cdef void carry(self, const double* point) noexcept nogil:
        """After `adopt`: the free coefficients make up for how far the fixed ones are from `point`."""
        cdef const double* basis = self.current.basis
        cdef double* step = self.spare
        cdef int size = self.size
        if basis == NULL:
            return
        for j in range(size):  # among the fixed, the basis is triangular in order
            step[j] = 0
        for j in range(size - 1, -1, -1):
            if self.current.state[j] == FIXED and self.current.ranges[j] == REAL:
                step[j] = self.current.value[j] - point[j] - simd.kernels.dot(basis + j * size, step, size)
        for i in range(size):
            set_if_free(&self.current, i, FREE, self.current.value[i] + simd.kernels.dot(basis + i * size, step, size))

    cdef bint release(self) noexcept nogil:
        """Frees what was held. False if nothing was."""
        cdef bint any_held = False
        for index in range(self.size):
            if self.current.state[index] == HELD:
                self.current.state[index], any_held = FREE, True
        return any_held

    cdef void choose_dependents(self) noexcept nogil:
        """In each group of shares, the largest free one takes up the others' steps."""
        cdef const int* groups = self.family.groups
        for index in range(self.size):
            if groups[index] != index:
                continue
            largest, member = -1, index
            while member < self.size and groups[member] == index:
                if is_moving(self.current.state[member]):
                    self.current.state[member] = FREE
                    if largest < 0 or self.current.value[member] > self.current.value[largest]:
                        largest = member
                member += 1
            for member in range(index, member):
                self.current.partner[member] = largest if member != largest else -1
            if largest >= 0:
                self.current.state[largest] = DEPENDENT

    cdef void put_sole_shares_on_edge(self) noexcept nogil:
        """A dependent share is at 1 when the rest of its group is at 0."""
        cdef State* state = self.current.state
        for index in range(self.size):
            if state[index] == DEPENDENT and self.current.value[index] >= 1 - 1e-15:
                for other in range(self.size):
                    if state[other] == ON_EDGE and self.family.groups[other] == self.family.groups[index]:
                        state[index], self.current.value[index] = ON_EDGE, 1

    cdef bint contains(self, const double* point) noexcept nogil:
        for index in range(self.size):
            if not is_within(self.current.ranges[index], self.family.low[index], self.family.high[index], point[index]):
                return False
        return True

    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil:
        """Stops at closed edges, except that a dependent share can be pushed out of its range."""
        if self.current.basis != NULL:
            multiply(self.size, self.current.basis, False, step, self.spare)
            step = self.spare
        for index in range(self.size):
            out[index] = moved(&self.current, index, point[index], step[index])
        for index in range(self.size):
            partner = self.current.partner[index]
            if partner >= 0 and self.current.ranges[index] == SHARE:
                out[partner] = min(out[partner] - (out[index] - point[index]), 1)
            elif partner >= 0:
                out[partner] = moved(&self.current, partner, out[partner], -step[index])

    cdef void changes_along(self, const double* step, double* out) noexcept nogil:
        """The derivative of `move`, at the current point."""
        if self.current.basis != NULL:
            multiply(self.size, self.current.basis, False, step, self.spare)
            step = self.spare
        for index in range(self.size):
            out[index] = step[index] * stretch(&self.current, self.current.value, index) if step[index] != 0 else 0
        for index in range(self.size):
            partner = self.current.partner[index]
            if partner >= 0 and self.current.ranges[index] == SHARE:
                out[partner] -= out[index]
            elif partner >= 0 and step[index] != 0:
                out[partner] -= step[index] * stretch(&self.current, self.current.value, partner)

    cdef void step_between(self, const double* origin, const double* point, double* step) noexcept nogil:
        """The inverse of `move`, for the free parameters."""
        cdef const double* basis = self.current.basis
        cdef double* own = self.spare
        cdef bint is_settled
        cdef int size = self.size
        for i in range(size):
            if self.current.state[i] != FREE:
                own[i] = 0
            elif is_logarithmic(self.current.ranges[i]):
                own[i] = log_ratio(point[i], origin[i])
            elif self.current.ranges[i] == CORRELATION:
                own[i] = atanh(point[i]) - atanh(origin[i])
            else:
                own[i] = (point[i] - origin[i]) / self.current.unit[i]
            step[i] = own[i]
        if basis == NULL:
            return
        for _ in range(size):  # the basis is triangular in nearly its own order, so a few sweeps settle the steps
            is_settled = True
            for i in range(size - 1, -1, -1):
                rest = own[i]
                for j in range(size):
                    if basis[i * size + j] != 0 and j != i:
                        rest -= basis[i * size + j] * step[j]
                is_settled &= rest == step[i]
                step[i] = rest
            if is_settled:
                return

    cdef double resolution(self, const double* point, int index) noexcept nogil:
        """The longest step that is only a rounding of the parameter."""
        cdef Range kind = self.current.ranges[index]
        if is_logarithmic(kind):
            return 4 * DBL_EPSILON
        if kind == REAL or kind == NONNEGATIVE or kind == BOUNDED:
            return 2 * DBL_EPSILON * fabs(point[index]) / self.current.unit[index]
        # Near 1, a few ulp can be many standard errors.
        return min(4 * DBL_EPSILON * fabs(point[index]), DBL_EPSILON / 2) / stretch(&self.current, point, index)

    cdef void chain(self, const double* point, double* gradient, double* hessian) noexcept nogil:
        """Turns derivatives in the parameters into derivatives in the steps. An information has no gradient."""
        cdef int size = self.size
        for i in range(size):
            for j in range(size):
                hessian[i * size + j] = (
                    hessian[i * size + j] * stretch(&self.current, point, i) * stretch(&self.current, point, j)
                )
            if gradient != NULL:
                gradient[i] *= stretch(&self.current, point, i)
                if bend(&self.current, point, i) != 0:
                    hessian[i * size + i] += bend(&self.current, point, i) * gradient[i]
        for i in range(size):
            partner = self.current.partner[i]
            if partner >= 0:
                if gradient != NULL:
                    gradient[i] -= gradient[partner]
                for j in range(size):
                    hessian[i * size + j] -= hessian[partner * size + j]
                for j in range(size):
                    hessian[j * size + i] -= hessian[j * size + partner]
        if self.current.basis != NULL:
            transform(size, self.current.basis, True, hessian, self.spare)
            if gradient != NULL:
                multiply(size, self.current.basis, True, gradient, self.spare)
                memcpy(gradient, self.spare, size * sizeof(double))

    cdef void report_spread(self, double* inverse, double* errors, double* covariance) noexcept nogil:
        """Standard errors and covariance, from the inverse information of the steps, which it overwrites.

        A null `inverse` says that `covariance` is already filled. Fixed parameters get 0, and edges NaN.
        """
        cdef const State* state = self.current.state
        cdef const double* source = covariance if inverse == NULL else inverse
        cdef double* scales = self.spare
        cdef double entry = 0
        cdef int size = self.size
        cdef bint are_all_free = True
        for i in range(size):
            are_all_free &= state[i] == FREE
        if are_all_free and inverse == NULL:  # the usual closed form
            for i in range(size):
                errors[i] = sqrt(covariance[i * size + i])
                for j in range(i):
                    covariance[j * size + i] = covariance[i * size + j]
            return
        if inverse != NULL:
            for i in range(size):
                if state[i] != FREE:
                    inverse[i * size + i] = 0
            for i in range(size):
                partner = self.current.partner[i]
                if partner >= 0:
                    for j in range(size):
                        inverse[partner * size + j] -= inverse[i * size + j]
                    for j in range(size):
                        inverse[j * size + partner] -= inverse[j * size + i]
            if self.current.basis != NULL:
                transform(size, self.current.basis, False, inverse, self.spare)
        for i in range(size):
            scales[i] = stretch(&self.current, self.current.value, i) if inverse != NULL and is_moving(state[i]) else 1
            for j in range(i + 1):
                entry = source[i * size + j]
                if not are_all_free and not (is_moving(state[i]) and is_moving(state[j])):
                    entry = NAN if lacks_error(state[i]) or lacks_error(state[j]) else 0
                covariance[i * size + j] = covariance[j * size + i] = entry * scales[i] * scales[j]
            errors[i] = sqrt(entry) * scales[i]  # a variance can overflow where its root does not
