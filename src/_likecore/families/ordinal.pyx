"""Ordered levels, by a cumulative link: P(X <= j) = F(cuts[j] - mu). An observation is its level's position."""

from _likecore.families.ordinal_hints import CutHints

from libc.math cimport INFINITY, NAN, exp, expm1, fabs, floor, isnan, log, log1p
from libc.string cimport memset

from _likecore.families.vectorised cimport Argument, Law, find_law
from _likecore.model.interface cimport (
    BLOCK, Column, Family, Scratch, Terms, Workspace, at, log_of_nothing, lower, share_columns, term_count,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport LOG_SQRT_2PI
from _likecore.numerics.tails cimport Tails, from_one_tail, log_complement, normal_tails
from _likecore.numerics.variates cimport bitgen_t, draw_exponential, draw_normal


cdef enum:
    ROOM = 264  # a block, and the spare lanes that a vector kernel may use
    FAINT = 300  # exp(-FAINT) stands for any less, so that no product is subnormal
    NORMAL_RANGE = 12  # standard deviations. The mass beyond is lost in the rounding of the rest


cdef struct Cells:
    # A block of rows, each of which lies between two cuts: at `a` and `b`, less mu.
    int level[ROOM]
    double a[ROOM]
    double b[ROOM]
    # The log-probability, and its derivatives in those ends.
    double value[ROOM]
    double da[ROOM]
    double db[ROOM]
    double daa[ROOM]
    double dab[ROOM]
    double dbb[ROOM]
    # For each level.
    double ends[ROOM]  # the cuts, between -inf and inf
    double width[ROOM]  # 1 - exp(a - b)
    double log_width[ROOM]


cdef inline void take_log1p(double* values, Py_ssize_t rows) noexcept nogil:
    cdef simd.Operand operand = simd.Operand(values, -1)
    simd.kernels.apply(simd.LOG1P, operand, operand, operand, rows, values)


cdef class Ordinal(Family):
    """Its parameters are the cuts, and then mu. Under cuts that are out of order, nothing has any probability."""

    cdef int cuts

    def __init__(self, declaration):
        super().__init__(declaration)
        self.cuts = self.n_parameters - 1
        if self.n_parameters > BLOCK:
            raise ValueError("there are too many levels")
        self.hints = CutHints(self.cuts, self.link, self.n_parameters)

    @property
    def has_own_link(self):
        return True

    def hints_with_covariates(self, hints, int size):
        return CutHints(self.cuts, self.link, size, hints)

    cdef void fill(self, Cells* cells, Py_ssize_t rows) noexcept nogil:
        """The terms of each row, from its ends."""

    cdef Tails tails_at(self, double z) noexcept nogil:
        """Of F."""

    cdef double draw_latent(self, bitgen_t* bits) noexcept nogil:
        """From F."""

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return memset(workspace.take(1, sizeof(Cells)), 0, sizeof(Cells))

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return self.cuts

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        return 0 <= x[0] <= self.cuts and x[0] == <int>x[0]

    cdef bint take_cuts(self, const Column* arguments, Py_ssize_t row, Cells* cells) noexcept nogil:
        """False if they are out of order."""
        cells.ends[0], cells.ends[self.cuts + 1] = -INFINITY, INFINITY
        cells.width[0] = cells.width[self.cuts] = 1
        for j in range(self.cuts):
            cells.ends[j + 1] = at(arguments[j], row)
        for j in range(1, self.cuts):
            if not cells.ends[j] <= cells.ends[j + 1]:
                return False
            cells.width[j] = 0 - expm1(cells.ends[j] - cells.ends[j + 1])
            cells.log_width[j] = log(cells.width[j])
        return True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Cells* cells = <Cells*>out.scratch.own
        cdef Column mu = arguments[self.cuts]
        cdef Py_ssize_t run = rows, first = 0  # of rows that share their cuts
        cdef bint is_ordered, is_possible
        cdef int level
        for j in range(self.cuts):
            run = 1 if arguments[j].stride != 0 else run
        for index in range(1, term_count(self.n_parameters, order)):
            memset(out.data + index * out.stride, 0, rows * sizeof(double))
        while first < rows:
            is_ordered = self.take_cuts(arguments, first, cells)
            for row in range(run):
                level = cells.level[row] = <int>x[first + row] if 0 <= x[first + row] <= self.cuts else 0
                cells.a[row] = cells.ends[level] - at(mu, first + row)
                cells.b[row] = cells.ends[level + 1] - at(mu, first + row)
            self.fill(cells, run)
            if order > 0:
                self.put_derivatives(cells, run, out.data + first, out.stride)
            for row in range(run):
                is_possible = is_ordered and x[first + row] == cells.level[row]
                out.data[first + row] = cells.value[row] if is_possible else log_of_nothing(x[first + row])
            first += run

    cdef inline void put_derivatives(
        self, const Cells* cells, Py_ssize_t rows, double* out, Py_ssize_t stride
    ) noexcept nogil:
        """Raising mu is the same as lowering both ends. An end that is infinite has no cut, and no derivatives."""
        cdef int mu = self.cuts, below, above
        cdef double* score = out + stride
        cdef double* hessian = score + self.n_parameters * stride
        cdef double* with_mu = hessian + lower(mu, 0) * stride
        for row in range(rows):
            score[mu * stride + row] = -cells.da[row] - cells.db[row]
            with_mu[mu * stride + row] = (cells.daa[row] + cells.dab[row]) + (cells.dab[row] + cells.dbb[row])
        for row in range(rows):
            below, above = max(cells.level[row] - 1, 0), min(cells.level[row], mu - 1)
            score[below * stride + row] = cells.da[row]
            score[above * stride + row] += cells.db[row]
            with_mu[below * stride + row] = -cells.daa[row] - cells.dab[row]
            with_mu[above * stride + row] -= cells.dab[row] + cells.dbb[row]
            hessian[(above * (above + 1) // 2 + below) * stride + row] = cells.dab[row]
            hessian[(below * (below + 3) // 2) * stride + row] = cells.daa[row]
            hessian[(above * (above + 3) // 2) * stride + row] += cells.dbb[row]

    cdef Cells* every_level(self, const double* arguments, Scratch* scratch) noexcept nogil:
        """As a row each, or NULL."""
        cdef Cells* cells = <Cells*>scratch.own
        share_columns(arguments, self.cuts, scratch.columns)
        if not self.take_cuts(scratch.columns, 0, cells):
            return NULL
        for level in range(self.cuts + 1):
            cells.level[level] = level
            cells.a[level] = cells.ends[level] - arguments[self.cuts]
            cells.b[level] = cells.ends[level + 1] - arguments[self.cuts]
        self.fill(cells, self.cuts + 1)
        return cells

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef Cells* cells = self.every_level(arguments, scratch)
        mean[0] = variance[0] = NAN if cells == NULL else 0
        for level in range(0 if cells == NULL else self.cuts + 1):
            mean[0] += level * exp(cells.value[level])
        for level in range(0 if cells == NULL else self.cuts + 1):
            variance[0] += (level - mean[0]) * (level - mean[0]) * exp(cells.value[level])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        """Where two cuts coincide, it is that of moving them together."""
        cdef Cells* cells = self.every_level(arguments, scratch)
        cdef int mu = self.cuts
        for index in range(lower(mu + 1, 0)):
            triangle[index] = NAN if cells == NULL else 0
        for level in range(0 if cells == NULL else mu + 1):
            p, da, db = exp(cells.value[level]), cells.da[level], cells.db[level]
            if p == 0:
                continue
            triangle[lower(mu, mu)] += p * (da + db) * (da + db)
            if level > 0:
                triangle[lower(level - 1, level - 1)] += p * da * da
                triangle[lower(mu, level - 1)] -= p * da * (da + db)
            if level < mu:
                triangle[lower(level, level)] += p * db * db
                triangle[lower(mu, level)] -= p * db * (da + db)
            if 0 < level < mu:
                triangle[lower(level, level - 1)] = p * da * db
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        out[0] = self.tails_at(arguments[<int>floor(x)] - arguments[self.cuts])
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef int level
        for row in range(rows):
            latent, level = at(arguments[self.cuts], row) + self.draw_latent(bits), 0
            for j in range(self.cuts):
                level += latent > at(arguments[j], row)
            out[row] = level
        return True


cdef class Logit(Ordinal):
    link = "logit"

    cdef void fill(self, Cells* cells, Py_ssize_t rows) noexcept nogil:
        """The probability is F(b) * F(-a) * (1 - exp(a - b)), in which nothing cancels."""
        for row in range(rows):
            cells.da[row], cells.db[row] = min(fabs(cells.a[row]), FAINT), min(fabs(cells.b[row]), FAINT)
        simd.kernels.exponentials(cells.da, rows, -1, 1, cells.da)
        simd.kernels.exponentials(cells.db, rows, -1, 1, cells.db)
        for row in range(rows):
            cells.value[row] = cells.da[row] + cells.db[row] + cells.da[row] * cells.db[row]
            cells.dab[row] = cells.width[cells.level[row]]
        take_log1p(cells.value, rows)
        for row in range(rows):
            cells.value[row] = cells.log_width[cells.level[row]] - cells.value[row]
        for row in range(rows):
            a, b, odds_a, odds_b, width = cells.a[row], cells.b[row], cells.da[row], cells.db[row], cells.dab[row]
            share = 1 / ((1 + odds_a) * (1 + odds_b) * width)
            large_a, large_b = share * width * (1 + odds_b), share * width * (1 + odds_a)
            pull = share * (1 - width) * (1 + odds_a) * (1 + odds_b)
            cells.value[row] += min(b, 0.0) - max(a, 0.0)
            cells.da[row] = -large_a * (1.0 if a > 0 else odds_a) - pull
            cells.db[row] = large_b * (odds_b if b > 0 else 1.0) + pull
            cells.dab[row] = pull * (1 + pull)
            cells.daa[row] = -odds_a * large_a * large_a - pull * (1 + pull)
            cells.dbb[row] = -odds_b * large_b * large_b - pull * (1 + pull)

    cdef Tails tails_at(self, double z) noexcept nogil:
        cdef double rest = log1p(exp(-fabs(z)))
        return Tails(min(z, 0) - rest, min(-z, 0) - rest)

    cdef double draw_latent(self, bitgen_t* bits) noexcept nogil:
        cdef double uniform = bits.next_double(bits.state)
        return log(uniform / (1 - uniform))


cdef class Probit(Ordinal):
    link = "probit"

    cdef const Law* law

    def __cinit__(self):
        self.law = find_law("Normal")

    cdef void fill(self, Cells* cells, Py_ssize_t rows) noexcept nogil:
        cdef double zero = 0, one = 1
        cdef Column[2] standard = [Column(&zero, 0), Column(&one, 0)]
        cdef double* a = cells.a
        cdef double* b = cells.b
        for row in range(rows):
            a[row], b[row] = max(a[row], min(b[row], 0.0) - NORMAL_RANGE), min(b[row], max(a[row], 0.0) + NORMAL_RANGE)
        self.law.ranges(a, b, rows, <const Argument*>&standard[0], 0, cells.value, ROOM)
        for row in range(rows):
            if isnan(cells.value[row]):
                cells.value[row] = self.log_between(a[row], b[row])
            cells.da[row] = max(-0.5 * a[row] * a[row] - LOG_SQRT_2PI - cells.value[row], -FAINT)
            cells.db[row] = max(-0.5 * b[row] * b[row] - LOG_SQRT_2PI - cells.value[row], -FAINT)
        simd.kernels.exponentials(cells.da, rows, 1, -1, cells.da)
        simd.kernels.exponentials(cells.db, rows, 1, 1, cells.db)
        for row in range(rows):
            da, db = cells.da[row], cells.db[row]
            cells.daa[row], cells.dab[row], cells.dbb[row] = -da * (a[row] + da), -da * db, -db * (b[row] + db)

    cdef double log_between(self, double a, double b) noexcept nogil:
        if a > 0:  # the smaller tail has the digits
            a, b = -b, -a
        whole = normal_tails(b).lower
        return whole + log_complement(min(normal_tails(a).lower - whole, 0))

    cdef Tails tails_at(self, double z) noexcept nogil:
        return normal_tails(z)

    cdef double draw_latent(self, bitgen_t* bits) noexcept nogil:
        return draw_normal(bits)


cdef class Cloglog(Ordinal):
    link = "cloglog"

    cdef void fill(self, Cells* cells, Py_ssize_t rows) noexcept nogil:
        """The probability is that of passing a, exp(-exp(a)), times that of then stopping short of b."""
        cdef double* hazard = cells.daa  # between the ends
        cdef double* passing = cells.dab
        for row in range(rows):
            beyond = min(cells.b[row] + FAINT, 0.0)  # so far down, the logarithm is linear
            cells.value[row], cells.da[row], cells.db[row] = beyond, cells.a[row] - beyond, cells.b[row] - beyond
        simd.kernels.exponentials(cells.da, rows, 1, 1, cells.da)
        simd.kernels.exponentials(cells.db, rows, 1, 1, cells.db)
        for row in range(rows):
            hazard[row] = min(cells.db[row] * cells.width[cells.level[row]], FAINT)
        simd.kernels.exponentials(hazard, rows, -1, 1, passing)
        for row in range(rows):
            cells.dbb[row] = -passing[row]
        take_log1p(cells.dbb, rows)
        for row in range(rows):
            stops, log_stops = 1 - passing[row], cells.dbb[row]
            if hazard[row] < 0.02:
                stops = -expm1(-hazard[row])
                log_stops = log(stops)
            at_a, at_b = cells.da[row] if cells.level[row] > 0 else 0.0, cells.db[row]
            odds = passing[row] / stops if hazard[row] < FAINT else 0.0
            da, db = -at_a * (1 + odds), at_b * odds
            cells.value[row] += log_stops - at_a
            cells.da[row], cells.db[row] = da, db
            cells.daa[row], cells.dab[row], cells.dbb[row] = da * (1 + at_a * odds), -da * db, db * (1 - at_b - db)

    cdef Tails tails_at(self, double z) noexcept nogil:
        return from_one_tail(-exp(z), True) if z > -FAINT else Tails(z, -exp(z))

    cdef double draw_latent(self, bitgen_t* bits) noexcept nogil:
        return log(draw_exponential(bits))
