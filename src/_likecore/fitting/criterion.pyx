from _likecore.model.interface cimport Parameters, Sample, Shortcut, Start, Terms, Workspace


cdef class Criterion(Hints):
    """Hints that have a fit maximise something else than the sum of its rows' terms.

    The `plain` hints still summarise the sample, choose the steps and suggest starts, but prove nothing.
    """

    def __init__(self, Hints plain not None):
        self.plain, self.has_spikes = plain, plain.has_spikes
        self.has_one_peak = plain.has_one_peak or (
            plain.has_sure_starts and not (plain.has_spikes or plain.has_rival_edges)
        )

    cdef Likelihood new_likelihood(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        """Required."""
        raise NotImplementedError

    def for_lanes(self):
        """What goes before the name of the plain family's law in the lanes, and that family; None if they lack it."""
        return b"", None

    cdef void amend_limit(self, Sample* sample, double* record) noexcept nogil:
        """Adds what theory says of a limit that has just been written."""

    cdef bint may_change_peak(self, Sample* sample) noexcept nogil:
        """Whether, along a profile of this sample, another start may overtake the maximum that is followed."""
        return False

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return self.plain.allocate(workspace, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        self.plain.reduce(sample)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        return self.plain.total(sample, parameters, order, out)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        return self.plain.start(sample, attempt, parameters)

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return self.plain.typical(sample)

    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil:
        self.plain.place(sample, values, parameters)

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        return self.plain.rival(sample, number, parameters)

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        self.plain.prepare(sample, parameters)
