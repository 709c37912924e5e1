from _likecore.family cimport Family, Support


cdef class Declared(Family):

    cdef int declare_ranges(self, Support support, ranges, int n_known) except -1
