"""A multinomial whose parameters are the log-odds of each later cell against the first. They can take covariates."""

from libc.math cimport log
from libc.string cimport memset

from _likecore.families.count_rows cimport are_cells, draw_cells
from _likecore.model.interface cimport (
    BLOCK, FREE, LAST_START, UNINFORMATIVE_SAMPLE, Column, Family, Hints, Parameters, Sample, Scratch, Start, Terms,
    Workspace, at, log_of_nothing, lower, no_maximum, set_if_free, share_columns, weight_of,
)
from _likecore.numerics cimport simd
from _likecore.numerics.cells cimport multinomial_logpmf
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    FAINT = 300  # exp(-FAINT) stands for any less, so that no product is subnormal


cdef struct Shares:
    # Over a block of rows. The first three have BLOCK entries for each cell.
    double* logs  # of the odds against the likeliest cell
    double* p
    double* q  # 1 - p, with all its digits
    double* rest  # the odds against the likeliest cell of all the others
    double* row  # for each cell, twice


cdef class MultinomialLogit(Family):
    """Its known constant is the total."""

    def __init__(self, declaration):
        super().__init__(declaration)
        self.hints = LogitHints(self.width)

    @property
    def has_own_link(self):
        return True

    def hints_with_covariates(self, Hints hints, int size):
        hints.has_one_peak = hints.is_self_concordant = True
        return hints

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Shares* shares = <Shares*>workspace.take(1, sizeof(Shares))
        shares.logs, shares.p = workspace.doubles(self.width * BLOCK), workspace.doubles(self.width * BLOCK)
        shares.q, shares.row = workspace.doubles(self.width * BLOCK), workspace.doubles(2 * self.width)
        shares.rest = <double*>memset(workspace.doubles(BLOCK), 0, BLOCK * sizeof(double))
        return shares

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        return are_cells(x, self.width, at(known[0], row))

    cdef Shares* find_shares(self, const Column* arguments, Py_ssize_t rows, Scratch* scratch) noexcept nogil:
        cdef Shares* shares = <Shares*>scratch.own
        cdef double* rest = shares.rest
        cdef double* logs
        cdef double* p
        cdef double* q
        cdef double top[BLOCK]
        memset(top, 0, rows * sizeof(double))
        memset(shares.logs, 0, rows * sizeof(double))
        for cell in range(1, self.width):
            logs, column = shares.logs + cell * BLOCK, arguments[cell - 1]
            for row in range(rows):
                logs[row] = at(column, row)
                top[row] = max(top[row], logs[row])
        for cell in range(self.width):
            logs, p = shares.logs + cell * BLOCK, shares.p + cell * BLOCK
            for row in range(rows):
                logs[row] -= top[row]
                p[row] = max(logs[row], -FAINT)
            simd.kernels.exponentials(p, rows, 1, 1, p)
        for row in range(rows):
            top[row], rest[row] = -1, 0
        for cell in range(self.width):  # the odds of 1 are summed apart, or they would round the others away
            logs, p = shares.logs + cell * BLOCK, shares.p + cell * BLOCK
            for row in range(rows):
                likeliest = 1.0 if logs[row] == 0 else 0.0
                top[row], rest[row] = top[row] + likeliest, rest[row] + (p[row] - likeliest)
        for row in range(rows):
            rest[row] += top[row]
            top[row] = 1 / (1 + rest[row])
        for cell in range(self.width):
            p, q = shares.p + cell * BLOCK, shares.q + cell * BLOCK
            for row in range(rows):
                p[row], q[row] = p[row] * top[row], (rest[row] + (1 - p[row])) * top[row]
        return shares

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.summands(x, rows, arguments, order, out)
        for row in range(rows):
            if not self.admits(x + row * self.width, arguments + self.n_parameters, row):
                out.data[row] = 0
                for cell in range(self.width):
                    out.data[row] += log_of_nothing(x[row * self.width + cell])

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Shares* shares = self.find_shares(arguments, rows, out.scratch)
        cdef simd.Operand rest = simd.Operand(shares.rest, -1)
        cdef int size = self.n_parameters, width = self.width
        cdef double trials[BLOCK]
        cdef const double* p
        cdef const double* other
        cdef double* term
        simd.kernels.apply(simd.LOG1P, rest, rest, rest, rows, shares.rest)
        for row in range(rows):
            trials[row] = at(arguments[size], row)
            out.data[row] = -trials[row] * shares.rest[row]
        for cell in range(width):
            for row in range(rows):
                out.data[row] += x[row * width + cell] * shares.logs[cell * BLOCK + row]
        for row in range(rows):
            if trials[row] > 1 and are_cells(x + row * width, width, trials[row]):
                out.data[row] = self.log_mass(x + row * width, trials[row], shares, row)
        if order > 0:
            for j in range(size):
                p, other = shares.p + (j + 1) * BLOCK, shares.q + (j + 1) * BLOCK
                term = out.data + (1 + j) * out.stride
                for row in range(rows):
                    count = x[row * width + j + 1]
                    term[row] = count * other[row] - (trials[row] - count) * p[row]
                for m in range(j + 1):
                    other = (shares.q if m == j else shares.p) + (m + 1) * BLOCK
                    term, sign = out.data + (1 + size + lower(j, m)) * out.stride, -1.0 if m == j else 1.0
                    for row in range(rows):
                        term[row] = sign * trials[row] * p[row] * other[row]

    cdef double log_mass(self, const double* x, double trials, Shares* shares, Py_ssize_t row) noexcept nogil:
        """By deviances, since the coefficient of many trials would cancel against the rest."""
        cdef double beyond = 0
        for cell in range(self.width):
            shares.row[cell] = shares.p[cell * BLOCK + row]
            beyond += x[cell] * min(shares.logs[cell * BLOCK + row] + FAINT, 0)
        return multinomial_logpmf(x, shares.row, self.width, trials) + beyond

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        share_columns(arguments, self.n_parameters, scratch.columns)
        cdef Shares* shares = self.find_shares(scratch.columns, 1, scratch)
        for j in range(self.n_parameters):
            expected = arguments[self.n_parameters] * shares.p[(j + 1) * BLOCK]
            for m in range(j):
                triangle[lower(j, m)] = -expected * shares.p[(m + 1) * BLOCK]
            triangle[lower(j, j)] = expected * shares.q[(j + 1) * BLOCK]
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef Shares* shares = self.find_shares(arguments, rows, scratch)
        for row in range(rows):
            for cell in range(self.width):
                shares.row[cell] = shares.p[cell * BLOCK + row]
            trials = at(arguments[self.n_parameters], row)
            draw_cells(bits, trials, shares.row, self.width, shares.row + self.width, out + row * self.width)
        return True


cdef class LogitHints(Hints):
    cdef int cells

    def __init__(self, int cells):
        self.cells, self.has_sure_starts = cells, True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.doubles(self.cells)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double* counts = <double*>sample.statistics
        cdef double count
        sample.size = 0
        for cell in range(self.cells):
            count = 0
            for row in range(sample.rows):
                count += weight_of(sample, row) * sample.x[row * self.cells + cell]
            counts[cell], sample.size = count, sample.size + count

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const double* counts = <double*>sample.statistics
        cdef double stand_in = 0.5 * sample.size / (sample.size + 1)  # for an empty cell
        if sample.size == 0:
            return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
        for cell in range(1, self.cells):
            set_if_free(parameters, cell - 1, FREE, log((counts[cell] or stand_in) / (counts[0] or stand_in)))
        return LAST_START
