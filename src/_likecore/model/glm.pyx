cdef class Glm:
    """A hint: a family's terms along the linear predictor of one parameter, which skip the link and the chain rule.

    The family has at most one other parameter, which all rows share. Derivatives in it are along its own step.
    """

    cdef bint read(self, GlmSample* data) noexcept nogil:
        """Works out what does not depend on the parameters. False if the terms would cancel on this sample."""
        return False

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        """Fills in the block of rows that begins at `first`."""

    cdef void add_rest(self, const GlmSample* data, double shared, double* sums) noexcept nogil:
        """After the last block: adds to its sums the terms that lack the predictor."""
        sums[0] += data.constant

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        """`shared` is NaN unless it is fixed."""
        return GlmStart(data.origin + fit.mean, 1, shared)
