cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.constrained cimport ConstrainedNewton, Path
from _likecore.inference.meridians cimport Meridians
from _likecore.inference.target cimport Inquirer


cdef struct Inquiry:
    # One sample's way to both ends.
    Path paths[2]
    double* spacings[2]
    int second  # where the upper path's stencil starts among the points that it last asked for
    bint is_checking  # those were the meridians'


@cython.final
cdef class ExtremeSearch(Inquirer):
    cdef Likelihood likelihood
    cdef ConstrainedNewton newton
    cdef Meridians meridians
    cdef int size
    cdef Inquiry* inquiries
    cdef object arrays
    cdef const double* criticals
    cdef double* ends
