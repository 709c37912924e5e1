from _likecore.numerics.simd import active

from libc.string cimport strcmp

from _likecore.model.interface cimport Column, Terms


cdef const Law* laws = likecore_laws(active.encode())


cdef const Law* find_law(const char* name) except NULL:
    cdef const Law* law = laws
    while law.name != NULL:
        if strcmp(law.name, name) == 0:
            return law
        law += 1
    raise LookupError(f"there are no kernels for {name.decode()}")


cdef class Vectorised(Family):
    """A family whose ranges and quantiles have vector kernels, in numerics/vector_tails."""

    cdef int use_law(self, const char* name) except -1:
        self.law = find_law(name)
        return 0

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        if self.quick_summands == NULL or not self.quick_summands(x, rows, arguments, order, out):
            self.log_density(x, rows, arguments, order, out)

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.law.ranges(above, through, rows, <const Argument*>arguments, order, out.data, out.stride)
        return True

    cdef bint block_quantiles(
        self, const double* mass, Py_ssize_t rows, bint upper, const Column* arguments, double* out
    ) noexcept nogil:
        self.law.quantiles(mass, rows, upper, <const Argument*>arguments, out)
        return True
