cimport cython


cdef enum:
    SHORT = 6  # so many entries need no memory of their own


cdef class Vector:
    cdef Py_ssize_t size
    cdef double* data
    cdef double room[SHORT]

    cdef int allocate(self, Py_ssize_t size) except -1
    cdef Vector blank(self)
    cdef Vector plus(self, double factor, Vector other)
    cdef double dot(self, Vector other) noexcept
    cdef double norm(self) noexcept
    cdef double largest(self) noexcept


@cython.final
cdef class Matrix(Vector):
    cdef Py_ssize_t height, width

    cdef Vector row(self, Py_ssize_t index)
    cdef Vector times(self, Vector vector)
    cdef Vector combine(self, Vector weights)
    cdef Matrix product(self, Matrix other)
    cdef Matrix transposed(self)
    cdef Matrix around(self, Matrix symmetric)
    cdef tuple eigensystem(self)


cdef Vector zeros(Py_ssize_t size)
cdef Vector copy_of(const double* values, Py_ssize_t size)
cdef Matrix zero_matrix(Py_ssize_t height, Py_ssize_t width)
cdef Matrix identity(Py_ssize_t size)
cdef Matrix from_rows(list rows, Py_ssize_t width)
cdef Matrix at_right_angles(Vector normal)
cdef tuple orthonormalise(Matrix matrix)
cdef list scattered(Py_ssize_t count, Py_ssize_t size)
