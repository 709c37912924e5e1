from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memcpy

from _likecore.numerics cimport lapack, simd


cdef enum:
    # LAPACK has to be imported first, which pays only for work of some milliseconds.
    LARGE_EIGENPROBLEM = 48  # rows
    MANY_DENSE_ROWS = 256


cdef bint is_sparse(int size, const double* row) noexcept nogil:
    cdef int zeros = 0
    for j in range(size):
        zeros += row[j] == 0
    return 2 * zeros > size


cdef bint sweep(int size, int k, double least, double* matrix) noexcept nogil:
    cdef double* pivots = matrix + k * size
    if not (pivots[k] > 0 and pivots[k] > least):
        return False
    cdef double reciprocal = 1 / pivots[k]
    pivots[k] = 1
    for j in range(size):
        pivots[j] *= reciprocal
    for i in range(size):
        factor = matrix[i * size + k]
        if i != k and factor != 0:
            matrix[i * size + k] = 0
            simd.kernels.add_multiple(pivots, size, 0, -factor, matrix + i * size)
    return True


cdef bint invert_large(
    int size, const double* matrix, double* inverse, const volatile bint* interrupted
) noexcept nogil:
    """Sparse rows are swept first. A factor's levels then cost by the other columns, and not by one another."""
    cdef int dense = 0
    memcpy(inverse, matrix, <size_t>size * size * sizeof(double))
    if size >= MANY_DENSE_ROWS:
        for k in range(size):
            dense += not is_sparse(size, matrix + k * size)
    if dense >= MANY_DENSE_ROWS:
        return not is_set(interrupted) and lapack.invert(size, matrix, inverse)
    for turn in range(2):
        for k in range(size):
            if is_sparse(size, matrix + k * size) == (turn == 0):
                if is_set(interrupted) or not sweep(size, k, 1e-14 * matrix[k * size + k], inverse):
                    return False
    return True


cdef inline void rotate(int size, double* first, double* second, int stride, double c, double s) noexcept nogil:
    for i in range(size):
        a, b = first[i * stride], second[i * stride]
        first[i * stride], second[i * stride] = c * a - s * b, s * a + c * b


cdef void diagonalize(int size, double* matrix, double* vectors, const volatile bint* interrupted) noexcept nogil:
    """Leaves the eigenvalues on the diagonal, and eigenvectors in the rows of `vectors`."""
    if size >= LARGE_EIGENPROBLEM and not is_set(interrupted):
        if simd.kernels.dot(matrix, matrix, size * size) < INFINITY and lapack.diagonalize(size, matrix, vectors):
            return
    rotate_to_diagonal(size, matrix, vectors, interrupted)


cdef void rotate_to_diagonal(
    int size, double* matrix, double* vectors, const volatile bint* interrupted
) noexcept nogil:
    """Jacobi's method."""
    for i in range(size):
        for j in range(size):
            vectors[i * size + j] = i == j
    for _ in range(50):
        rotated = False
        for i in range(size):
            if is_set(interrupted):
                return
            for j in range(i):
                off = matrix[i * size + j]
                if not fabs(off) > 1e-17 * (fabs(matrix[i * size + i]) + fabs(matrix[j * size + j])):
                    continue
                rotated = True
                cotangent = (matrix[i * size + i] - matrix[j * size + j]) / (2 * off)
                tangent = copysign(1, cotangent) / (fabs(cotangent) + sqrt(1 + cotangent * cotangent))
                c = 1 / sqrt(1 + tangent * tangent)
                rotate(size, matrix + j, matrix + i, size, c, tangent * c)
                rotate(size, matrix + j * size, matrix + i * size, 1, c, tangent * c)
                rotate(size, vectors + j * size, vectors + i * size, 1, c, tangent * c)
                matrix[i * size + j] = matrix[j * size + i] = 0
        if not rotated:
            return
