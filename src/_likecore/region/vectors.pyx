"""Small vectors and matrices as objects, which unlike scratch memory last while a search waits for its function."""

from functools import lru_cache

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.arrays cimport doubles_of
from _likecore.numerics.linalg cimport diagonalize


@cython.freelist(64)
cdef class Vector:
    """Its operators work entry by entry, with a vector of its size or, to multiply and divide, a number."""

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.size = size
        self.data = <double*>self.room if size <= SHORT else <double*>PyMem_Malloc(size * sizeof(double))
        if self.data == NULL:
            raise MemoryError()
        memset(self.data, 0, size * sizeof(double))
        return 0

    def __dealloc__(self):
        if self.size > SHORT:
            PyMem_Free(self.data)

    cdef Vector blank(self):
        return zeros(self.size)

    cdef Vector plus(self, double factor, Vector other):
        cdef Vector total = self.blank()
        for i in range(self.size):
            total.data[i] = self.data[i] + factor * other.data[i]
        return total

    def __add__(self, Vector other):
        return self.plus(1, other)

    def __sub__(self, Vector other):
        return self.plus(-1, other)

    def __rmul__(self, double factor):
        cdef Vector scaled = self.blank()
        for i in range(self.size):
            scaled.data[i] = factor * self.data[i]
        return scaled

    def __truediv__(self, double divisor):
        cdef Vector scaled = self.blank()
        for i in range(self.size):
            scaled.data[i] = self.data[i] / divisor
        return scaled

    def __iter__(self):
        return iter([self.data[i] for i in range(self.size)])

    cdef double dot(self, Vector other) noexcept:
        cdef double total = 0
        for i in range(self.size):
            total += self.data[i] * other.data[i]
        return total

    cdef double norm(self) noexcept:
        return sqrt(self.dot(self))

    cdef double largest(self) noexcept:
        """In magnitude. NaN if any entry is."""
        cdef double found = 0
        for i in range(self.size):
            if found == found and not fabs(self.data[i]) <= found:
                found = fabs(self.data[i])
        return found


@cython.final
cdef class Matrix(Vector):
    """Stored by rows."""

    cdef Vector blank(self):
        return zero_matrix(self.height, self.width)

    cdef Vector row(self, Py_ssize_t index):
        return copy_of(self.data + index * self.width, self.width)

    cdef Vector times(self, Vector vector):
        cdef Vector result = zeros(self.height)
        for i in range(self.height):
            for j in range(self.width):
                result.data[i] += self.data[i * self.width + j] * vector.data[j]
        return result

    cdef Vector combine(self, Vector weights):
        """The weighted sum of its rows."""
        cdef Vector result = zeros(self.width)
        add_rows(self, weights.data, result.data)
        return result

    cdef Matrix product(self, Matrix other):
        cdef Matrix result = zero_matrix(self.height, other.width)
        for i in range(self.height):
            add_rows(other, self.data + i * self.width, result.data + i * other.width)
        return result

    cdef Matrix transposed(self):
        cdef Matrix result = zero_matrix(self.width, self.height)
        for i in range(self.height):
            for j in range(self.width):
                result.data[j * self.height + i] = self.data[i * self.width + j]
        return result

    cdef Matrix around(self, Matrix symmetric):
        """That quadratic form, with these rows as its axes."""
        return self.product(self.product(symmetric).transposed())

    cdef tuple eigensystem(self):
        """Of a symmetric matrix: the values, in no order, and the vectors as rows."""
        cdef Vector diagonal = copy_of(self.data, self.size), values = zeros(self.height)
        cdef Matrix vectors = self.blank()
        diagonalize(self.height, diagonal.data, vectors.data, NULL)
        for i in range(self.height):
            values.data[i] = diagonal.data[i * (self.width + 1)]
        return values, vectors


cdef void add_rows(Matrix matrix, const double* weights, double* total) noexcept:
    for i in range(matrix.height):
        if weights[i] != 0:
            for j in range(matrix.width):
                total[j] += weights[i] * matrix.data[i * matrix.width + j]


cdef Vector zeros(Py_ssize_t size):
    cdef Vector vector = Vector.__new__(Vector)
    vector.allocate(size)
    return vector


cdef Vector copy_of(const double* values, Py_ssize_t size):
    cdef Vector vector = zeros(size)
    memcpy(vector.data, values, size * sizeof(double))
    return vector


cdef Matrix zero_matrix(Py_ssize_t height, Py_ssize_t width):
    cdef Matrix matrix = Matrix.__new__(Matrix)
    matrix.height, matrix.width = height, width
    matrix.allocate(height * width)
    return matrix


cdef Matrix identity(Py_ssize_t size):
    cdef Matrix matrix = zero_matrix(size, size)
    for i in range(size):
        matrix.data[i * size + i] = 1
    return matrix


cdef Matrix from_rows(list rows, Py_ssize_t width):
    cdef Matrix matrix = zero_matrix(len(rows), width)
    for i in range(matrix.height):
        memcpy(matrix.data + i * width, (<Vector?>rows[i]).data, width * sizeof(double))
    return matrix


cdef Matrix at_right_angles(Vector normal):
    """Orthonormal rows that span the plane with this normal, by Householder's reflection."""
    cdef Py_ssize_t size = normal.size
    cdef Vector mirror = normal / normal.norm()
    cdef Matrix rows = zero_matrix(size - 1, size)
    mirror.data[0] += copysign(1, mirror.data[0])
    for i in range(1, size):
        for j in range(size):
            rows.data[(i - 1) * size + j] = (i == j) - mirror.data[i] * mirror.data[j] / fabs(mirror.data[0])
    return rows


cdef tuple orthonormalise(Matrix matrix):
    """Orthonormal rows, and the lower triangle whose product with them is the matrix. By Gram-Schmidt, twice over."""
    cdef Matrix triangle = zero_matrix(matrix.height, matrix.height)
    cdef Vector rest
    cdef list rows = []
    for i in range(matrix.height):
        rest = matrix.row(i)
        for turn in range(2 * i):
            overlap = rest.dot(rows[turn % i])
            rest = rest.plus(-overlap, rows[turn % i])
            triangle.data[i * matrix.height + turn % i] += overlap
        triangle.data[i * matrix.height + i] = rest.norm()
        rows.append(rest / rest.norm())
    return from_rows(rows, matrix.width), triangle


@lru_cache(maxsize=16)
def normal_draws(count, size):
    return np.random.default_rng(0).normal(size=count * size)


cdef list scattered(Py_ssize_t count, Py_ssize_t size):
    """Unit vectors in no special direction, which are the same each time."""
    if count == 0:
        return []
    draws = normal_draws(count, size)
    cdef const double* values = doubles_of(draws, count * size)
    cdef Vector each
    return [each / each.norm() for each in [copy_of(values + i * size, size) for i in range(count)]]
