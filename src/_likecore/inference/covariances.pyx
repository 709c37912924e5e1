"""How a sample's score at the estimate covaries with itself, with the score at another point, and with the log ratio.

Skovgaard's (1996) covariances are expectations at the estimate, and Severini's (1999) are sums over the observed rows.
An `Expectation` condenses a row's law into a few made-up rows, so both are summed in the same way.
"""

from _likecore.families.multinomial import Multinomial
from _likecore.families.multinomial_logit import MultinomialLogit
from _likecore.tape.reparameterized import Reparameterized

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from _likecore.base.arrays cimport doubles_of
from _likecore.inference.rows cimport put_rows
from _likecore.model.interface cimport FIXED, Column, Parameters, Sample, Workspace, at, stretch, weight_of
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Part, entry_of
from _likecore.regression.regression cimport predictors_of
from _likecore.tape.untraced cimport each_row


cdef enum:
    MEMO_BITS = 6


cdef inline int memo_of(const double* values, int count) noexcept nogil:
    cdef uint64_t state = 0, word
    for index in range(count):
        memcpy(&word, values + index, sizeof(word))
        state = (state ^ (state >> 29) ^ word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
    return state >> (64 - MEMO_BITS)


cdef bint is_multinomial(Family family):
    if isinstance(family, Reparameterized):
        return is_multinomial(family.inner)
    return isinstance(family, (Multinomial, MultinomialLogit))


@cython.final
cdef class Covariances:
    """Of the likelihood's current sample, in its current steps."""

    def __init__(self, Likelihood likelihood not None):
        cdef Workspace workspace = likelihood.workspace
        cdef size_t size = likelihood.size, block = likelihood.family.block
        self.likelihood, self.size, self.block = likelihood, size, block
        if not likelihood.is_sum:
            raise ValueError("r* needs independent rows and no penalty; use the likelihood ratio or the bootstrap")
        if likelihood.family.has_covariates:
            self.predictors = predictors_of(likelihood.family)
        self.law = likelihood.family if self.predictors is None else self.predictors.inner
        if (self.law.width == 1 and not self.law.is_opaque) or is_multinomial(self.law):
            self.expectation = Expectation(self.law, workspace, self.law.width > 1)
            self.memo_width = 2 * self.expectation.n_arguments + self.law.n_parameters * (2 * self.law.n_parameters + 1)
            self.memos = workspace.doubles(<size_t>self.memo_width << MEMO_BITS)
            self.is_remembered = <bint*>workspace.take(1 << MEMO_BITS, sizeof(bint))
        self.free, self.sums = <int*>workspace.take(size, sizeof(int)), workspace.doubles(size * (2 * size + 1))
        self.stepped = workspace.doubles((2 * size + 1) * block)
        self.weights, self.room = workspace.doubles(block), workspace.doubles(block)
        self.columns = <const double**>workspace.take(2 * size + 1, sizeof(double*))
        for column in range(2 * size + 1):
            self.columns[column] = self.stepped + column * block
        for side in range(2):
            self.scores[side] = workspace.doubles(size * block)
            if self.predictors is not None:
                self.linked[side] = self.predictors.allocate(workspace)

    cdef void begin(self, const double* estimate, const double* other) noexcept nogil:
        self.points[0], self.points[1], self.n_free, self.count = estimate, other, 0, 0
        for index in range(self.size):
            if not self.likelihood.locked[index]:
                self.free[self.n_free] = index
                self.n_free += 1
        memset(self.sums, 0, self.n_free * (2 * self.n_free + 1) * sizeof(double))

    cdef bint sum_empirical(self, const double* estimate, const double* other) noexcept nogil:
        """False if it is interrupted."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef const double* terms = self.likelihood.block
        cdef Py_ssize_t first = 0, stride = sample.rows if self.law.is_opaque else self.block
        self.begin(estimate, other)
        if self.law.is_opaque and not sample.interrupted[0]:
            with gil:
                self.ask_python()
        cdef double* ratios = self.stepped + 2 * self.n_free * self.block
        while first < sample.rows and not sample.interrupted[0]:
            for side in range(2):
                if self.law.is_opaque:
                    terms, self.count = self.opaque_terms[side] + first, min(sample.rows - first, self.block)
                else:
                    self.count = put_rows(self.likelihood, sample, self.points[side], first, sample.rows)
                for i in range(self.size):
                    memcpy(self.scores[side] + i * self.block, terms + (1 + i) * stride, self.count * sizeof(double))
                for row in range(self.count):
                    ratios[row] = terms[row] if side == 0 else ratios[row] - terms[row]
                    self.weights[row] = weight_of(sample, first + row)
            first += self.count
            self.add_rows()
        return first == sample.rows

    cdef void ask_python(self) noexcept:
        cdef const Sample* sample = &self.likelihood.sample
        try:
            self.arrays = [each_row(self.law, sample, self.points[side]) for side in range(2)]
            for side in range(2):
                self.opaque_terms[side] = doubles_of(self.arrays[side], (1 + self.size) * sample.rows)
        except BaseException as error:
            self.likelihood.interrupt.fail(error)

    cdef bint sum_expected(self, const double* estimate, const double* other) noexcept nogil:
        """False if some row's cannot be had."""
        cdef const Sample* sample = &self.likelihood.sample
        cdef const double* condensed
        cdef Py_ssize_t first = 0, distinct = 1
        cdef int k = self.law.n_parameters
        if self.expectation is None or sample.open_from < INFINITY:
            return False
        self.begin(estimate, other)
        self.choose_units()
        memset(self.is_remembered, 0, sizeof(bint) << MEMO_BITS)
        for index in range(self.likelihood.family.n_known):
            distinct = sample.rows if sample.known[index].stride != 0 else distinct
        while first < distinct:
            rows = min(distinct - first, self.block)
            if self.predictors is not None:
                self.link_rows(first, rows)
            for row in range(rows):
                condensed = self.condensed(first, row)
                if condensed == NULL or sample.interrupted[0]:
                    return False
                weight = weight_of(sample, first + row) if distinct > 1 else sample.nobs
                for each in range(k):
                    self.put_row(condensed + each * (2 * k + 1), first, row, weight)
            first += rows
        self.add_rows()
        return True

    cdef void choose_units(self) noexcept nogil:
        """A regression's data are of moderate size. A fixed parameter need have no score."""
        cdef const Parameters* current = &self.likelihood.parameters.current
        cdef double* units = self.expectation.units
        cdef Part part
        for j in range(self.law.n_parameters):
            if self.predictors is None:
                units[j] = stretch(current, self.points[0], j) if current.state[j] != FIXED else 0
                continue
            part, units[j] = self.predictors.parts[j], 0
            for index in range(part.first, part.first + max(part.count, 1)):
                units[j] = 1 if current.state[index] != FIXED else units[j]

    cdef void link_rows(self, Py_ssize_t first, Py_ssize_t rows) noexcept nogil:
        """Each row's parameters at both points. A symmetric law takes the rarer outcome, which keeps its digits."""
        cdef Buffers* own
        cdef int mirrored = self.law.mean_index if self.law.is_symmetric else -1
        for side in range(2):
            own = self.linked[side]
            for row in range(rows):
                own.mirrored[row] = 1
            for j in range(self.predictors.k):
                self.predictors.link(
                    j, self.points[side], self.likelihood.sample.known, first, rows, own, False,
                    own.mirrored if j == mirrored else NULL,
                )

    cdef const double* condensed(self, Py_ssize_t first, Py_ssize_t row) noexcept nogil:
        """For the law of that row of the block, or NULL. Rows that share a law share the work."""
        cdef const Column* known = self.likelihood.sample.known
        cdef double* arguments = self.expectation.arguments
        cdef int k = self.law.n_parameters, count = self.expectation.n_arguments
        cdef bint is_mirrored = self.predictors is not None and (
            self.linked[0].mirrored[row] != self.linked[1].mirrored[row]
        )
        for side in range(2):
            for j in range(k):
                arguments[side * count + j] = (
                    self.points[side][j] if self.predictors is None else self.linked[side].linked[j].value[row]
                )
            for index in range(count - k):
                arguments[side * count + k + index] = at(known[index], first + row)
        cdef int slot = memo_of(arguments, 2 * count) ^ is_mirrored
        cdef double* memo = self.memos + slot * self.memo_width
        if not (self.is_remembered[slot] and memcmp(memo, arguments, 2 * count * sizeof(double)) == 0):
            memcpy(memo, arguments, 2 * count * sizeof(double))
            self.is_remembered[slot], self.expectation.is_mirrored = True, is_mirrored
            if not self.expectation.condense(memo + 2 * count):
                return NULL
        return memo + 2 * count

    cdef void put_row(self, const double* condensed, Py_ssize_t first, Py_ssize_t row, double weight) noexcept nogil:
        """From the law's parameters to the fit's, by the chain rule."""
        cdef const Column* known = self.likelihood.sample.known
        cdef const Part* part
        cdef int k = self.law.n_parameters, block = self.block
        cdef double entry
        cdef double* scores = self.scores[0] + self.count
        cdef double* others = self.scores[1] + self.count
        for j in range(k):
            if self.predictors is None:
                scores[j * block], others[j * block] = condensed[j], condensed[k + j]
                continue
            part = self.predictors.parts + j
            score = condensed[j] * self.linked[0].linked[j].slope[row]
            other = condensed[k + j] * self.linked[1].linked[j].slope[row]
            for index in range(part.first, part.first + max(part.count, 1)):
                entry = entry_of(part, known, index, first + row) if part.count > 0 else 1
                scores[index * block], others[index * block] = entry * score, entry * other
        self.stepped[2 * self.n_free * block + self.count], self.weights[self.count] = condensed[2 * k], weight
        self.count += 1
        if self.count == block:
            self.add_rows()

    cdef void put_in_steps(self, int side) noexcept nogil:
        """Row by row, since the products of a design's own columns would lose twice the digits."""
        cdef const Parameters* current = &self.likelihood.parameters.current
        cdef int size = self.size, block = self.block
        cdef double* out
        cdef double share
        for a in range(self.n_free):
            out = self.stepped + (side * self.n_free + a) * block
            memset(out, 0, self.count * sizeof(double))
            for i in range(size):
                share = current.basis[i * size + self.free[a]] if current.basis != NULL else i == self.free[a]
                if share == 0 or current.state[i] == FIXED:
                    continue
                factor, partner = share * stretch(current, self.points[side], i), current.partner[i]
                simd.kernels.add_multiple(self.scores[side] + i * block, self.count, 0, factor, out)
                if partner >= 0:
                    factor = -share * stretch(current, self.points[side], partner)
                    simd.kernels.add_multiple(self.scores[side] + partner * block, self.count, 0, factor, out)

    cdef void add_rows(self) noexcept nogil:
        cdef int width = 2 * self.n_free + 1
        self.put_in_steps(0)
        self.put_in_steps(1)
        for a in range(self.n_free):
            for row in range(self.count):
                self.room[row] = self.weights[row] * self.columns[a][row]
            simd.kernels.add_dots(self.columns, width, self.room, self.count, self.sums + a * width)
        self.count = 0
