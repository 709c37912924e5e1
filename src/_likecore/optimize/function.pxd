cimport cython

from _likecore.optimize.differences cimport Differenced
from _likecore.optimize.ending cimport Ending


cdef struct Compiled:
    void* address  # NULL for a Python callable
    void* data
    bint takes_data, takes_scalar


@cython.final
cdef class Function(Differenced):
    cdef tuple callables  # the value, the gradient and the Hessian
    cdef tuple args
    cdef bint scalar
    cdef Compiled compiled[3]
    cdef Py_ssize_t calls[3]
    cdef double* argument
    cdef double furthest, deepest  # beyond these, the search has run away
    cdef Ending ending  # once this is decided, nothing more is called
    cdef object error
    cdef int stride, countdown  # calls between looks at the clock
    cdef double last_look, last_poll

    cdef object to_python(self, const double* point)
    cdef void call_python(self, const double* point, int order, double* out) noexcept
    cdef void fail(self, error) noexcept
    cdef double* before_compiled_call(self, const double* point) noexcept nogil
    cdef void poll_signals(self) noexcept
