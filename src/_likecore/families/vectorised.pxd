from _likecore.model.interface cimport Column, Family, Terms


cdef extern from "vector_tails/laws.h" nogil:
    ctypedef struct Argument:
        pass

    ctypedef struct Law:
        const char* name
        void (*ranges)(
            const double*, const double*, Py_ssize_t, const Argument*, int, double*, Py_ssize_t
        ) noexcept nogil
        void (*quantiles)(const double*, Py_ssize_t, bint, const Argument*, double*) noexcept nogil

    const Law* likecore_laws(const char* instruction_set)


ctypedef bint (*QuickSummands)(const double*, Py_ssize_t, const Column*, int, Terms) noexcept nogil


cdef const Law* find_law(const char* name) except NULL


cdef class Vectorised(Family):
    cdef const Law* law
    cdef QuickSummands quick_summands  # from summands.pyx, which may decline a block; or NULL

    cdef int use_law(self, const char* name) except -1
