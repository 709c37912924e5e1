"""Symmetric matrices of a few rows, where a LAPACK call would cost more than the work."""


cdef void diagonalize(int size, double* matrix, double* vectors) noexcept nogil


cdef inline bint invert_definite(int size, const double* matrix, double* inverse) noexcept nogil:
    """Inverts by sweeping. False unless the matrix is positive definite by more than rounding."""
    cdef int i, j, k
    cdef double reciprocal, factor
    if size == 2:
        reciprocal = 1 / matrix[0]
        factor = matrix[1] * reciprocal
        inverse[3] = matrix[3] - matrix[1] * factor
        if not (matrix[0] > 0 and inverse[3] > 1e-14 * matrix[3] and inverse[3] > 0):
            return False
        inverse[3] = 1 / inverse[3]
        inverse[1] = inverse[2] = 0 - factor * inverse[3]
        inverse[0] = reciprocal - factor * inverse[1]
        return inverse[0] > 0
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
