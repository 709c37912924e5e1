from _likecore.model.specification import Declaration, inherited

from libc.math cimport INFINITY

from _likecore.model.interface cimport (
    EXACT, FREE, INTERVALS, LAST_START, LOCATION, MEAN, NOTHING_FOUND, SHARE, SOLVED, Ends, Reason, Scratch, Workspace,
)


cdef class Wrapper(Family):
    """A family whose first parameters and first known constants are those of `inner`."""

    cdef int wrap(self, Family inner, Support support, tuple slots, tuple constants) except -1:
        """The `slots` and `constants` are added to the inner family's."""
        if inner.width != 1 or inner.is_opaque:
            raise ValueError("only a univariate family with a native density can be wrapped")
        slots = inherited(inner.declaration.slots, MEAN, LOCATION) + slots
        constants = inner.declaration.constants + constants
        self.build_on(inner, Declaration(support, 2 if support == INTERVALS else 1, slots, constants))
        self.recipe, self.needs_moderate_units = (inner,), True
        return 0

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return self.inner.moving_ends(arguments, scratch.inner)


cdef class WrapperHints(Hints):
    """Starts from the inner family's starts. Its proofs are about another likelihood, so each end is probed."""

    def __init__(self, Family inner not None):
        self.inner, self.has_sure_starts = inner, inner.hints.has_sure_starts
        self.has_spikes, self.swaps_labels = inner.hints.has_spikes, inner.hints.swaps_labels
        self.has_rival_edges = inner.hints.has_rival_edges

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return self.inner.hints.allocate(workspace, rows)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        self.inner.hints.reduce(sample)

    cdef Start start_inner(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """An edge that suits the inner family need not suit this one, unless the data are all at an end."""
        parameters.is_wrapped = True
        cdef Start start = self.inner.hints.start(sample, attempt, parameters)
        if not is_degenerate(self.inner, parameters):
            for index in range(self.inner.n_parameters):
                if self.inner.ranges[index] == SHARE:  # a weight of 0 makes this the start of a smaller mixture
                    continue
                if parameters.state[index] == ON_EDGE and parameters.value[index] < INFINITY:
                    parameters.state[index] = FREE
        return LAST_START if start == EXACT or start == SOLVED else start

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        if self.inner.hints.proves_existence:
            return NOTHING_FOUND
        return self.inner.hints.review(self.typical(sample), parameters, stationary)

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        self.inner.hints.note_maximum(self.typical(sample))
