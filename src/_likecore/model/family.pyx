from libc.math cimport sqrt

from _likecore.base.columns cimport at, new_columns
from _likecore.model.specification cimport REAL_LINE
from _likecore.model.terms cimport BLOCK, PANEL, term_count


cdef class Family(Specification):
    """The kernel of a family of distributions: only its mathematics. What helps to fit it is in its `hints`.

    Instances are immutable; callers own all scratch memory. An observation is `width` doubles. `arguments` are
    the parameters followed by the known constants, and are always in range. `order` is 0 for the value alone, and
    otherwise asks for the score and Hessian too. Optional methods return False when the family lacks them.
    """

    def __cinit__(self):
        self.hints = Hints()

    def __init__(self, declaration):
        self.recipe = (declaration,)
        self.declare(declaration)

    cdef int declare(self, declaration) except -1:
        Specification.declare(self, declaration)
        self.n_terms = term_count(self.n_parameters, 2)
        # Blocks of terms should fit in cache, but a quadrature's panel needs its rows.
        self.block = min(max(65536 // self.n_terms, PANEL if self.n_terms < 200_000 else 1), BLOCK)
        self.has_moving_support = self.start_index >= 0 or self.end_index >= 0
        self.is_discrete = self.support == COUNTS
        return 0

    cdef int build_on(self, Family inner, declaration) except -1:
        self.declare(declaration)
        self.inner, self.block = inner, min(self.block, inner.block)
        self.has_formula, self.may_have_atoms = inner.has_formula, inner.may_have_atoms
        self.has_moving_support, self.is_opaque = inner.has_moving_support, inner.is_opaque
        self.may_have_kinks, self.is_discrete = inner.may_have_kinks, inner.is_discrete
        return 0

    def __reduce__(self):
        return self.hints.amend_recipe(type(self), self.recipe)

    @property
    def has_sure_starts(self):
        return self.hints.has_sure_starts

    @property
    def has_own_link(self):
        """Whether its unbounded parameters are already on the scale of a link, as log-odds are."""
        return False

    def hints_with_covariates(self, hints, int size):
        """Those of a regression on this family, from the general ones. It has `size` parameters."""
        return hints

    def lacks_information(self):
        """What to call the family in a refusal, if it has no expected information."""
        return None if self.inner is None else self.inner.lacks_information()

    cdef Scratch* new_scratch(self, Workspace workspace) except NULL:
        cdef Scratch* scratch = <Scratch*>workspace.take(1, sizeof(Scratch))
        cdef size_t terms = self.n_terms if self.width == 1 else 0
        scratch.own = self.allocate(workspace)
        scratch.inner = NULL if self.inner is None else self.inner.new_scratch(workspace)
        scratch.arguments = new_columns(workspace, self.n_parameters + self.n_known)
        scratch.columns = new_columns(workspace, self.n_parameters + self.n_known)
        scratch.panel, scratch.open_class = workspace.doubles(PANEL * terms), workspace.doubles(terms)
        scratch.sums, scratch.parts = workspace.doubles(terms), workspace.doubles(terms)
        scratch.larger_tail, scratch.smaller_tail = workspace.doubles(terms), workspace.doubles(terms)
        scratch.measured_at, scratch.is_measured = workspace.doubles(self.n_parameters + self.n_known), False
        scratch.wants_rounding = False
        return scratch

    cdef void* allocate(self, Workspace workspace) except? NULL:
        """Optional. Whatever the methods below need as `scratch.own`."""
        return NULL

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The lower end of the support, over all values of the parameters."""
        if self.inner is not None:
            return self.inner.least(known, row)
        cdef double end = -INFINITY if self.support == REAL_LINE or self.support == INTERVALS else 0
        return end if self.known_start < 0 else max(end, at(known[self.known_start], row))

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        """The upper end, likewise."""
        if self.inner is not None:
            return self.inner.greatest(known, row)
        cdef double end = 1 if self.support == UNIT_LINE else INFINITY
        return end if self.known_end < 0 else min(end, at(known[self.known_end], row))

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        """The bounds that the parameters put on a moving support."""
        return Ends(
            arguments[self.start_index] if self.start_index >= 0 else -INFINITY,
            arguments[self.end_index] if self.end_index >= 0 else INFINITY,
        )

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

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        """Optional: a univariate family's are otherwise summed, given its `peaks`. Of the first coordinate."""
        return False

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        """What a sum or an integral over the support needs to know, so that it steps over no peak."""
        cdef double mean = 0, variance = 0, unused
        cdef double unscaled[2]
        self.moments(arguments, &mean, &variance, scratch)
        cdef double spread = sqrt(variance)
        cdef bint can_rescale = self.scale_index >= 0 and self.n_parameters <= 2
        if can_rescale and not 1e-140 < spread < 1e140:  # the variance may be out of range
            unscaled[0], unscaled[self.scale_index] = arguments[0], 1
            self.moments(unscaled, &unused, &variance, scratch)
            spread = sqrt(variance) * arguments[self.scale_index]
        return Peaks(max(spread, fabs(x - mean) / 4), mean, mean)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        """Optional, call by call: a univariate family's is otherwise summed. For one observation."""
        return False

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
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

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """Optional. The terms of log P(above < X <= through) for each row, as accurate as `summands`.

        An end is NULL where the rows are tails. Any other is an x as for `log_tails`. A value of NaN leaves its row
        to the methods above.
        """
        return False

    cdef bint block_quantiles(
        self, const double* mass, Py_ssize_t rows, bint upper, const Column* arguments, double* out
    ) noexcept nogil:
        """Optional. For any masses; NaN leaves a row to the methods above."""
        return False

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        """Optional. One observation per row."""
        return False
