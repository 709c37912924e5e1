from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc


cdef class Family:
    """The interface of a distribution family. Instances are immutable; callers own all scratch memory.

    `arguments` are the parameters followed by the known constants, and are always in range.
    `order` is 0 for the value alone, and 2 for the score and Hessian as well.
    Optional methods return False when the family lacks them.
    """

    cdef int declare(self, Support support, tuple ranges, int n_known) except -1:
        self.support = support
        self.n_parameters = len(ranges)
        self.n_known = n_known
        self.n_terms = term_count(self.n_parameters, 2)
        self.ranges = <Range*>malloc(self.n_parameters * sizeof(Range))
        if self.ranges == NULL:
            raise MemoryError
        for index, declared in enumerate(ranges):
            self.ranges[index] = declared
        return 0

    def __dealloc__(self):
        free(self.ranges)

    def __reduce__(self):
        return type(self), ()

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The upper end of the support."""
        return INFINITY

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Required. The terms of each row, for any x, with derivatives in the parameters themselves."""

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        """The bytes that `reduce` needs."""
        return 0

    cdef void reduce(self, Sample* sample) noexcept nogil:
        """Optional. Summarises the sample for `total` and `start`, whatever the parameters."""

    cdef bint total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        """Optional, call by call. The summed terms, with derivatives in the steps that `Parameters` describes."""
        return False

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Required. Settles each free parameter, at its estimate where there is a closed form.

        A likelihood with several maxima returns MORE_STARTS, and is asked again with the next `attempt`.
        """
        return NO_MAXIMUM

    cdef bint moments(self, const double* arguments, double* mean, double* variance) noexcept nogil:
        """Optional."""
        return False

    cdef bint expected_information(self, const double* arguments, double* triangle) noexcept nogil:
        """Optional. The lower triangle, by rows, for one observation."""
        return False

    cdef bint draw(self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out) noexcept nogil:
        """Optional. One variate per row."""
        return False
