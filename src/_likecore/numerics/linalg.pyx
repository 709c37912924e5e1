from libc.math cimport copysign, fabs, hypot


cdef inline void rotate(int size, double* first, double* second, int stride, double c, double s) noexcept nogil:
    for i in range(size):
        a, b = first[i * stride], second[i * stride]
        first[i * stride], second[i * stride] = c * a - s * b, s * a + c * b


cdef void diagonalize(int size, double* matrix, double* vectors, const volatile bint* interrupted) noexcept nogil:
    """Jacobi's method: leaves the eigenvalues on the diagonal, and eigenvectors in the rows of `vectors`."""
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
                tangent = copysign(1, cotangent) / (fabs(cotangent) + hypot(cotangent, 1))
                c = 1 / hypot(tangent, 1)
                rotate(size, matrix + j, matrix + i, size, c, tangent * c)
                rotate(size, matrix + j * size, matrix + i * size, 1, c, tangent * c)
                rotate(size, vectors + j * size, vectors + i * size, 1, c, tangent * c)
                matrix[i * size + j] = matrix[j * size + i] = 0
        if not rotated:
            return
