cimport cython

from _likecore.region.vectors cimport Matrix, Vector


cdef struct Axis:
    int slot
    int kind
    int last  # for a share, the slot of the largest of its group, which has no axis; or else -1
    double origin, unit


@cython.final
cdef class Coordinates:
    cdef int size  # of a place
    cdef Axis* axes
    cdef Vector anchor  # a point, which has the fixed parameters

    cdef void put_point(self, const double* place, double* point) noexcept
    cdef Vector point_at(self, Vector place)
    cdef Vector place_of(self, Vector point)
    cdef Matrix jacobian(self, Vector place)
    cdef Matrix bends(self, Vector place, Vector score)
    cdef double extent(self, Vector place) noexcept
    cdef double squares(self, const double* place, int last) noexcept
