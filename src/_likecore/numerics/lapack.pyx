"""SciPy's LAPACK, for large symmetric matrices. To cimport it would load SciPy whenever likecore is imported."""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy


ctypedef void (*Cholesky)(char*, int*, double*, int*, int*) noexcept nogil
ctypedef void (*Eigensolver)(char*, char*, int*, double*, int*, double*, double*, int*, int*, int*, int*) noexcept nogil


cdef void* routine(const char* name) noexcept with gil:
    from scipy.linalg import cython_lapack

    capsule = cython_lapack.__pyx_capi__[name.decode()]
    return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


cdef bint invert(int size, const double* matrix, double* inverse) noexcept nogil:
    """`inverse` starts as a copy. False unless the matrix is positive definite by more than rounding."""
    cdef Cholesky factor = <Cholesky>routine("dpotrf"), complete = <Cholesky>routine("dpotri")
    cdef int failure = 0
    if factor == NULL or complete == NULL:
        return False
    factor("U", &size, inverse, &size, &failure)  # in Fortran's order; it is the lower triangle here
    for k in range(size):
        if failure or not inverse[k * size + k] ** 2 > 1e-14 * matrix[k * size + k]:
            return False
    complete("U", &size, inverse, &size, &failure)
    for i in range(size):
        for j in range(i):
            inverse[j * size + i] = inverse[i * size + j]
    return not failure


cdef bint diagonalize(int size, double* matrix, double* vectors) noexcept nogil:
    """As that of `linalg`. False, with the matrix unchanged, if it fails."""
    cdef Eigensolver solve = <Eigensolver>routine("dsyevd")
    cdef int length = 1 + 6 * size + 2 * size * size, n_indices = 3 + 5 * size, failure = 1
    cdef double* values = <double*>malloc(<size_t>(size + length + n_indices) * sizeof(double))
    cdef double* work = values + size
    if solve != NULL and values != NULL:
        memcpy(vectors, matrix, <size_t>size * size * sizeof(double))
        solve("V", "U", &size, vectors, &size, values, work, &length, <int*>(work + length), &n_indices, &failure)
    for i in range(0 if failure else size):
        matrix[i * size + i] = values[i]
    free(values)
    return not failure
