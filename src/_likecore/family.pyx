from libc.stdlib cimport free, malloc
from libc.math cimport INFINITY, fabs, sqrt


cdef class Family:
    """The interface of a distribution family. Instances are immutable; callers own all scratch memory.

    An observation is `width` doubles. `arguments` are the parameters followed by the known constants, and
    are always in range. `order` is 0 for the value alone, and otherwise asks for the score and Hessian too.
    Optional methods return False when the family lacks them.
    """

    cdef int declare(self, Support support, ranges, int n_known) except -1:
        self.support, self.n_parameters, self.n_known, self.width = support, len(ranges), n_known, 1
        self.n_terms = term_count(self.n_parameters, 2)
        # Blocks of terms should fit in cache, but a summation's panel needs 33 rows.
        self.block = min(max(65536 // self.n_terms, 33 if self.n_terms < 200_000 else 1), BLOCK)
        self.ranges = <Range*>malloc(self.n_parameters * sizeof(Range))
        self.groups = <int*>malloc(self.n_parameters * sizeof(int))
        if self.ranges == NULL or self.groups == NULL:
            raise MemoryError
        for index, declared in enumerate(ranges):
            self.ranges[index], self.groups[index] = declared, -1
        return 0

    def __dealloc__(self):
        free(self.ranges)
        free(self.groups)

    def __reduce__(self):
        return type(self), ()

    def edges(self, double sign):
        """The upper (sign 1) or lower (sign -1) end of each parameter's range."""
        return [edge_of(self.ranges[index], sign) for index in range(self.n_parameters)]

    def closed(self):
        """Whether each parameter's range includes its finite ends."""
        return [self.ranges[index] >= NONNEGATIVE for index in range(self.n_parameters)]

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The upper end of the support."""
        return INFINITY

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        """Whether coordinates that are each in the support make an observation together."""
        return True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Required. The terms of each row, for any x, with derivatives in the parameters themselves."""

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        """The bytes that `reduce` needs."""
        return 0

    cdef void reduce(self, Sample* sample) noexcept nogil:
        """Optional. Summarises the sample for `total` and `start`, whatever the parameters."""

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        """Optional, call by call. The summed terms. Never asked of a sample with an open class."""
        return NO_SHORTCUT

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Required. Settles each free parameter, at its estimate where there is a closed form.

        A likelihood with several maxima returns MORE_STARTS, and is asked again with the next `attempt`.
        """
        return NO_MAXIMUM

    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil:
        """Optional. Judges where a climb ended, and may put the parameters in their canonical form."""
        return KEEP

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        """The inverse observed information at EXACT estimates. Entries that are not estimated are ignored."""

    cdef bint moments(self, const double* arguments, double* mean, double* variance) noexcept nogil:
        """Optional. Of the first coordinate."""
        return False

    cdef Terrain terrain(self, const double* arguments, double x) noexcept nogil:
        """What a sum or an integral over the support needs to know, so that it steps over no peak."""
        cdef double mean = 0, variance = 0
        self.moments(arguments, &mean, &variance)
        return Terrain(max(sqrt(variance), fabs(x - mean) / 4), mean, mean)

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        """Optional, call by call: a univariate family's is otherwise summed. For one observation."""
        return False

    cdef bint log_tails(self, double x, const double* arguments, Tails* out) noexcept nogil:
        """For an x of the support, short of its upper end. Optional for counts, which are otherwise summed."""
        return False

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        """Optional: it is otherwise solved for. Where the lower or upper tail has a mass in (0, 1/2]."""
        return False

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        """Optional. One observation per row."""
        return False
