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
        self.n_terms, self.n_limits = term_count(self.n_parameters, 2), n_known
        # Blocks of terms should fit in cache, but a summation's panel needs its rows.
        self.block = min(max(65536 // self.n_terms, PANEL if self.n_terms < 200_000 else 1), BLOCK)
        self.ranges = <Range*>malloc(self.n_parameters * sizeof(Range))
        self.groups = <int*>malloc(self.n_parameters * sizeof(int))
        self.low = <double*>malloc(2 * self.n_parameters * sizeof(double))
        if self.ranges == NULL or self.groups == NULL or self.low == NULL:
            raise MemoryError
        self.high, self.roughness, self.scale_index = self.low + self.n_parameters, 1, -1
        for index, declared in enumerate(ranges):
            self.ranges[index], self.groups[index] = declared, -1
            self.low[index] = -INFINITY if declared == REAL else -1 if declared == CORRELATION else 0
            self.high[index] = 1 if declared == CORRELATION or declared >= UNIT else INFINITY
            self.has_shares |= declared == SHARE
        return 0

    cdef int inherit(self, int index, Family inner, int inner_index) except -1:
        """Gives a parameter the range of one of the family that this one wraps."""
        self.ranges[index] = inner.ranges[inner_index]
        self.low[index], self.high[index] = inner.low[inner_index], inner.high[inner_index]
        if inner.groups[inner_index] >= 0:
            self.groups[index], self.has_shares = inner.groups[inner_index] + index - inner_index, True
        self.block, self.roughness = min(self.block, inner.block), inner.roughness
        return 0

    def __dealloc__(self):
        free(self.ranges)
        free(self.groups)
        free(self.low)

    def __reduce__(self):
        return type(self), self.recipe or ()

    def edges(self, double sign):
        """The upper (sign 1) or lower (sign -1) end of each parameter's range."""
        return [self.high[index] if sign > 0 else self.low[index] for index in range(self.n_parameters)]

    def lacks_information(self):
        """What to call the family in a refusal, if it has no expected information."""
        return None if self.inner is None else self.inner.lacks_information()

    def closed(self):
        """Whether each parameter's range includes its finite ends."""
        return [self.ranges[index] >= NONNEGATIVE for index in range(self.n_parameters)]

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The lower end of the support."""
        if self.inner is not None:
            return self.inner.least(known, row)
        return -INFINITY if self.support == REAL_LINE or self.support == INTERVALS else 0

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The upper end of the support."""
        if self.inner is not None:
            return self.inner.greatest(known, row)
        return 1 if self.support == UNIT_LINE else INFINITY

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        """Whether coordinates that are each in the support make an observation together."""
        return self.inner is None or self.inner.admits(x, known, row)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Required. The terms of each row, for any x, with derivatives in the parameters themselves."""

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Optional. As `log_density`, for valid rows that will only be added up: a value may be 1e-13 off."""
        self.log_density(x, rows, arguments, order, out)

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

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        """The sample, or exact values that stand in for it when a start is chosen."""
        return sample

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        """Optional. Chooses the `basis` of a climb, given which parameters are free."""

    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil:
        """Optional. Judges where a climb ended, and may put the parameters in their canonical form."""
        return KEEP

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        """The inverse observed information at EXACT or SOLVED estimates. Entries not estimated are ignored."""

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        """Optional: a univariate family's are otherwise summed, given its `terrain`. Of the first coordinate."""
        return False

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        """What a sum or an integral over the support needs to know, so that it steps over no peak."""
        cdef double mean = 0, variance = 0, unused
        cdef double unscaled[2]
        self.moments(arguments, &mean, &variance, scratch)
        cdef double spread = sqrt(variance)
        if self.scale_index >= 0 and not 1e-140 < spread < 1e140:  # the variance may be out of range
            unscaled[0], unscaled[self.scale_index] = arguments[0], 1
            self.moments(unscaled, &unused, &variance, scratch)
            spread = sqrt(variance) * arguments[self.scale_index]
        return Terrain(max(spread, fabs(x - mean) / 4), mean, mean)

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        """Optional, call by call: a univariate family's is otherwise summed. For one observation."""
        return False

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, double* scratch) noexcept nogil:
        """For an x of the support, short of its upper end. Optional: they are otherwise summed."""
        return False

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Optional, call by call: they are otherwise summed. The terms of one log tail, for x as above."""
        return False

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        """Optional, for wrappers. The terms of log P(above < X <= through), for part of the support."""
        return False

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        """Optional: it is otherwise solved for. Where the lower or upper tail has a mass in (0, 1/2]."""
        return False

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        """Optional. One observation per row."""
        return False
