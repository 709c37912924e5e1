from libc.math cimport INFINITY

from _likecore.family cimport EXACT, FREE, KEEP, ON_EDGE, ONLY_START, REAL, SOLVED, Review, room_for


cdef class Wrapper(Family):
    """A family whose first parameters and first known constants are those of `inner`, which it starts from."""

    cdef int wrap(self, Family inner, Support support, extra_ranges, int extra_known, size_t extra_scratch) except -1:
        if inner.width != 1 or inner.roughness > 1:
            raise ValueError("only a univariate family with a native density can be wrapped")
        self.declare(support, [REAL] * inner.n_parameters + list(extra_ranges), inner.n_known + extra_known)
        for index in range(inner.n_parameters):
            self.inherit(index, inner, index)
        self.inner, self.tentative, self.needs_moderate_units = inner, True, True
        self.multimodal, self.unbounded = inner.multimodal, inner.unbounded
        self.own_scratch = room_for(inner)
        self.scratch_size = self.own_scratch + extra_scratch
        return 0

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return self.inner.statistics_size(rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        self.inner.reduce(sample)

    cdef Verdict start_inner(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """An edge that suits the inner family need not suit this one, unless the data are all at an end."""
        cdef Verdict verdict = self.inner.start(sample, attempt, parameters)
        cdef int index
        if not (self.inner.multimodal or (parameters.role[0] == ON_EDGE and parameters.value[0] < INFINITY)):
            for index in range(self.inner.n_parameters):
                if parameters.role[index] == ON_EDGE and parameters.value[index] < INFINITY:
                    parameters.role[index] = FREE
        return ONLY_START if verdict == EXACT or verdict == SOLVED else verdict

    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil:
        return self.inner.review(self.typical(sample), parameters, confirmed) if self.inner.multimodal else KEEP
