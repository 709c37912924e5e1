from _likecore.model.reasons cimport NOTHING_FOUND


cdef class Hints:
    """What is known about a family's likelihood, to make its fits quick and sure. Immutable.

    All of it is optional. These defaults know nothing, so a start is searched for and each climb's end is probed.
    """

    def amend_recipe(self, constructor, arguments):
        """How to unpickle the family that has these hints."""
        return constructor, arguments

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        """The `statistics` of any sample of up to `rows`."""
        return NULL

    cdef void reduce(self, Sample* sample) noexcept nogil:
        """Summarises the sample for `total` and `start`, whatever the parameters."""

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        """The summed terms, or for any call NO_SHORTCUT. Never asked of a sample with an open class."""
        return NO_SHORTCUT

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Sets each free parameter, at its estimate where there is a closed form.

        A likelihood with several maxima returns MORE_STARTS, and is asked again with the next `attempt`.
        """
        return GUESS

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        """The sample, or exact values that stand in for it when a start is chosen."""
        return sample

    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil:
        """With covariates: sets the free coefficients so that the rows' parameters are as near `values` as can be."""

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        """Moves the parameters from the first start towards where another maximum may be. False after the last."""
        return False

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        """Chooses the `basis` of a climb, given which parameters are free."""

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        """Diagnoses where a climb ended, if theory can. It may instead move the parameters to their canonical form."""
        return NOTHING_FOUND

    def shape_moves_scale(self):
        """Whether the parameters are a shape and a scale, and the mean is their product."""
        return False

    def reviews_each_step(self):
        """Whether `review` is cheap enough to watch a climb, and leaves the parameters alone until its end."""
        return self.spikes_at_zero

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        """Whether theory says that there is one, now that `start` and `review` have not ruled it out."""
        return self.proves_existence

    cdef bint has_independent_columns(self, const Sample* sample) noexcept nogil:
        """With covariates: whether the data tell apart the coefficients that were free in the last climb."""
        return False

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        """The end that was last reviewed has proved to be a maximum, so starts that cannot beat it may be left out."""

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        """The inverse observed information at EXACT or SOLVED estimates. Entries not estimated are ignored."""


cdef class CompleteHints(Hints):
    """Hints whose `start` proves that there is no maximum, or else leads to it."""

    def __cinit__(self):
        self.proves_existence = self.has_sure_starts = True
