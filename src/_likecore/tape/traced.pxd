from _likecore.family cimport Column, Terrain
from _likecore.tape.declared cimport Declared
from _likecore.tape.tape cimport Tape


cdef class Traced(Declared):
    cdef Tape density, lower_tail

    cdef double scan(self, const Column* columns, double* x, double* values, double* scratch) noexcept nogil
    cdef double close_in(self, const Column* columns, double* mode, double span, double* scratch) noexcept nogil
    cdef void look_beyond(
        self, const Column* columns, double mode, double reach, double x, Terrain* terrain, double* scratch
    ) noexcept nogil
