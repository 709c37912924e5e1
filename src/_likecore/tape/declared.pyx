from libc.math cimport INFINITY

from _likecore.family cimport (
    BOUNDED, CORRELATION, COUNTS, GUESS, HALF_LINE, NONNEGATIVE, POSITIVE, POSITIVE_LINE, REAL, REAL_LINE, SHARE, UNIT,
    UNIT_LINE, Parameters, Sample, Verdict,
)


cdef class Declared(Family):
    """A family whose parameters a user declared. Nothing is known about its maxima."""

    cdef int declare_ranges(self, Support support, ranges, int n_known) except -1:
        """Each range is (low, high, closed, group), where the group is its first share's index, or -1."""
        kinds = []
        for low, high, closed, group in ranges:
            if group >= 0 or (closed and low == 0 and high in (1, INFINITY)):
                kinds.append(SHARE if group >= 0 else UNIT if high == 1 else NONNEGATIVE)
            elif closed:
                kinds.append(BOUNDED)
            else:
                kinds.append(REAL if low == -INFINITY else CORRELATION if high == 1 else POSITIVE)
        self.declare(support, kinds, n_known)
        for index, (low, high, _, group) in enumerate(ranges):
            self.low[index], self.high[index], self.groups[index] = low, high, group
        self.multimodal = self.tentative = True
        return 0

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        return GUESS


def support_code(str name):
    return {
        "real": REAL_LINE, "positive": POSITIVE_LINE, "nonnegative": HALF_LINE, "unit": UNIT_LINE, "counts": COUNTS,
    }[name]
