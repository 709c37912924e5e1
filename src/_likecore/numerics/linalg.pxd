"""Symmetric matrices. What is inline is for a few rows, where a call would cost more than the work."""

from libc.math cimport sqrt


cdef void diagonalize(int size, double* matrix, double* vectors, const volatile bint* interrupted) noexcept nogil
cdef bint invert_large(int size, const double* matrix, double* inverse, const volatile bint* interrupted) noexcept nogil


cdef inline bint is_set(const volatile bint* flag) noexcept nogil:
    return flag != NULL and flag[0]


cdef inline bint invert_definite(
    int size, const double* matrix, double* inverse, const volatile bint* interrupted
) noexcept nogil:
    """Inverts by sweeping. False unless the matrix is positive definite by more than rounding."""
    if size >= 16:
        return invert_large(size, matrix, inverse, interrupted)
    for i in range(size * size):
        inverse[i] = matrix[i]
    for k in range(size):
        if not (inverse[k * size + k] > 0 and inverse[k * size + k] > 1e-14 * matrix[k * size + k]):
            return False
        reciprocal = 1 / inverse[k * size + k]
        inverse[k * size + k] = 1
        for j in range(size):
            inverse[k * size + j] *= reciprocal
        for i in range(size):
            if i != k:
                factor = inverse[i * size + k]
                inverse[i * size + k] = 0
                for j in range(size):
                    inverse[i * size + j] -= factor * inverse[k * size + j]
    return True


cdef inline bint cholesky(int size, double* triangle) noexcept nogil:
    """Factors a lower triangle, stored by rows, in place. False unless it is positive definite."""
    cdef double* row = triangle
    cdef const double* above
    for i in range(size):
        above = triangle
        for j in range(i + 1):
            entry = row[j]
            for k in range(j):
                entry -= row[k] * above[k]
            if j == i and not entry > 0:
                return False
            row[j] = sqrt(entry) if j == i else entry / above[j]
            above += j + 1
        row += i + 1
    return True


cdef inline double whiten(int size, const double* factor, double* vector) noexcept nogil:
    """Solves factor @ z = vector in place, and returns z @ z."""
    cdef double square = 0
    for i in range(size):
        for j in range(i):
            vector[i] -= factor[j] * vector[j]
        vector[i] /= factor[i]
        square += vector[i] * vector[i]
        factor += i + 1
    return square


cdef inline void solve_transposed(int size, const double* factor, double* vector) noexcept nogil:
    """After `whiten`, this completes the multiplication by the inverse matrix."""
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i * (i + 3) // 2]
        for j in range(i):
            vector[j] -= factor[i * (i + 1) // 2 + j] * vector[i]


cdef inline void invert_factored(int size, const double* factor, double* inverse) noexcept nogil:
    for i in range(size):
        for j in range(size):
            inverse[i * size + j] = i == j
        whiten(size, factor, inverse + i * size)
        solve_transposed(size, factor, inverse + i * size)
