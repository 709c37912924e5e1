cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.constrained cimport ConstrainedNewton, Path
from _likecore.inference.meridians cimport Meridians
from _likecore.inference.target cimport DifferencedTarget


cdef enum Stage:
    STARTING
    STEPPING
    CHECKING
    FINISHED


cdef struct Inquiry:
    # One sample's way to both ends.
    Stage stage
    Path paths[2]
    double* spacings[2]
    int count  # of the points that it last asked for
    int second  # where the upper path's stencil starts among them
    double low, high  # NaN unless they are established


@cython.final
cdef class ExtremeSearch:
    cdef Likelihood likelihood
    cdef ConstrainedNewton newton
    cdef DifferencedTarget target
    cdef Meridians meridians
    cdef int size
    cdef int most_points  # that one inquiry asks for at once

    cdef Inquiry* new_inquiries(self, Py_ssize_t count) except NULL
    cdef int proceed(self, Inquiry* inquiry, const double* record, const double* values, double* points) noexcept nogil
    cdef void conclude(self, Inquiry* inquiry, const double* values) noexcept nogil
    cdef void choose_spacing(self, double* spacing) noexcept nogil
