"""The Cholesky factor of `linalg` and its two solutions, by the vector kernels where the rows are long enough."""

from libc.math cimport sqrt

from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport cholesky, is_set, solve_transposed, whiten


cdef enum:
    WIDE = 24  # rows


cdef inline bint wide_cholesky(
    int size, double* triangle, double** rows, double* sums, const volatile bint* interrupted
) noexcept nogil:
    """Column by column, so that the dot products do not wait for each other. `rows` and `sums` are scratch."""
    if size < WIDE:
        return cholesky(size, triangle)
    for i in range(size):
        rows[i] = triangle + i * (i + 1) // 2
    for j in range(size):
        for i in range(j, size):
            sums[i] = 0
        simd.kernels.add_dots(<const double**>rows + j, size - j, rows[j], j, sums + j)
        if is_set(interrupted) or not rows[j][j] > sums[j]:
            return False
        rows[j][j] = sqrt(rows[j][j] - sums[j])
        reciprocal = 1 / rows[j][j]
        for i in range(j + 1, size):
            rows[i][j] = (rows[i][j] - sums[i]) * reciprocal
    return True


cdef inline double wide_whiten(int size, const double* factor, double* vector) noexcept nogil:
    if size < WIDE:
        return whiten(size, factor, vector)
    for i in range(size):
        vector[i] = (vector[i] - simd.kernels.dot(factor, vector, i)) / factor[i]
        factor += i + 1
    return simd.kernels.dot(vector, vector, size)


cdef inline void wide_solve_transposed(int size, const double* factor, double* vector) noexcept nogil:
    if size < WIDE:
        solve_transposed(size, factor, vector)
        return
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i * (i + 3) // 2]
        simd.kernels.add_multiple(factor + i * (i + 1) // 2, i, 0, -vector[i], vector)
