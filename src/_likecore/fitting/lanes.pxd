cimport cython
from libc.stdint cimport int64_t

from _likecore.data.batch cimport Batch
from _likecore.model.interface cimport Column, Family, RawRows, Workspace
from _likecore.numerics.lane_kernels cimport LaneFits, LaneLaw, LaneProblem
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


@cython.final
cdef class Lanes:
    cdef Workspace workspace
    cdef const LaneLaw* law
    cdef LaneProblem problem
    cdef LaneFits fits
    cdef const int64_t* offsets  # of samples that differ in length
    cdef Py_ssize_t first, last  # the samples that `fits` has
    cdef int size  # the number of parameters
    cdef int shift  # 1 if the family has its shape before the coefficients

    cdef int prepare_climb(self, Family family) except -1
    cdef bint take_design(self, Family family, const Part* parts, int n_parts, const Column* known) except -1
    cdef int take_columns(self, const Design* design, Part part) except -1
    cdef int prepare_peaks(self, bint is_bounded) except -1
    cdef bint take_offsets(self, Part part, const Column* known) noexcept
    cdef bint fit(self, const RawRows* raw, Py_ssize_t sample, Py_ssize_t end, double* record) noexcept nogil


cdef Lanes plain_lanes(Family family, given, Py_ssize_t rows, bint integers)
cdef Lanes lanes_for(Family family, given, Batch batch)
