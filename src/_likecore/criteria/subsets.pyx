"""Starts for the other peaks of Firth's criterion, in a regression of counts on one predictor.

The determinant is a sum over sets of as many rows as there are coefficients (Cauchy and Binet). Where few rows are
informative, one set dominates, and so each can make a peak. A start fits the rows of one set, whatever the others.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcmp, memcpy, memset

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.model.interface cimport FREE, Parameters, Workspace, lower
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten
from _likecore.optimize.objective cimport Expansion
from _likecore.regression.blocks cimport Band, entry_of
from _likecore.regression.design cimport fill_residuals
from _likecore.regression.predictors cimport Predictors


cdef enum:
    MOST_ROUNDS = 4
    MOST_CONSIDERED = 200  # rows, of which many may be equal


cdef double RARE_EVENTS = 2  # for each coefficient. The penalty is worth half of one, and so can rival so few
cdef double MOST_SUBSETS = 1000
cdef double HOPELESS_LOSS = 100  # of the plain log-likelihood, which is far cheaper than the penalty


cdef bint predicts_only_mean(Volume volume) noexcept:
    cdef Predictors predictors = volume.predictors
    for j in range(predictors.k):
        if (predictors.parts[j].count > 0) != (j == predictors.inner.mean_index):
            return False
    return volume.count > 0 and volume.chosen[0] == predictors.inner.mean_index


cdef int affordable_rows(int n_free) noexcept nogil:
    """The most from which every subset of that size can be tried."""
    cdef int rows = n_free
    cdef double subsets = 1
    while rows < FEW_ROWS and subsets * (rows + 1) / (rows + 1 - n_free) <= MOST_SUBSETS:
        rows += 1
        subsets *= <double>rows / (rows - n_free)
    return rows


cdef double best_predictor(Likelihood likelihood, Py_ssize_t row) noexcept nogil:
    """Roughly, if that row alone had to fit it."""
    cdef double count = likelihood.sample.x[row]
    return -1 if count == 0 else 1 if count == likelihood.family.greatest(likelihood.sample.known, row) else 0


cdef bint next_subset(int* subset, int size, int total) noexcept nogil:
    cdef int place = size - 1
    while place >= 0 and subset[place] == total - size + place:
        place -= 1
    if place < 0:
        return False
    subset[place] += 1
    for later in range(place + 1, size):
        subset[later] = subset[later - 1] + 1
    return True


@cython.final
cdef class SubsetSearch:
    def __init__(self, Volume volume not None, Workspace workspace):
        self.volume, self.part = volume, volume.predictors.parts[volume.chosen[0]]
        cdef int count = min(self.part.count, FEW_ROWS)
        self.free = <int*>workspace.take(self.part.count, sizeof(int))
        self.anchor = workspace.doubles(volume.size)
        self.subset = <int*>workspace.take(count, sizeof(int))
        self.entries, self.triangle = workspace.doubles(FEW_ROWS * count), workspace.doubles(lower(count, 0))
        self.steps, self.starts = workspace.doubles(count), workspace.doubles((MOST_STARTS + 1) * volume.size)

    cdef void reset(self) noexcept nogil:
        self.n_starts = self.n_taken = self.n_rounds = 0

    cdef bint next_start(self, Likelihood likelihood, const double* peak) noexcept nogil:
        """Moves the current parameters there. If the starts have led to a higher peak, more are sought about that."""
        cdef size_t width = likelihood.size * sizeof(double)
        if self.n_taken == self.n_starts:
            if self.n_rounds == MOST_ROUNDS or (self.n_rounds > 0 and memcmp(peak, self.anchor, width) == 0):
                return False
            memcpy(self.anchor, peak, width)
            self.n_starts, self.n_taken, self.n_rounds = 0, 0, self.n_rounds + 1
            self.find_starts(likelihood, self.anchor)
            if self.n_starts == 0:
                return False
        memcpy(likelihood.parameters.current.value, self.starts + self.n_taken * likelihood.size, width)
        self.n_taken += 1
        return True

    cdef bint has_few_rows(self, const double* peak, bint is_prone) noexcept nogil:
        """By the information, which is about the events. A fit that `is_prone` to peaks goes by Kish's number too."""
        cdef double total = 0, squares = 0
        cdef Py_ssize_t first = 0
        cdef Band band
        while first < self.volume.sample.rows:
            band = self.volume.design.band_at(self.volume.sample, first, self.volume.own)
            if not self.volume.weigh(peak, &band):
                return True
            total += simd.kernels.dot(self.volume.weights_of(0, 0), NULL, band.rows)
            squares += simd.kernels.dot(self.volume.weights_of(0, 0), self.volume.weights_of(0, 0), band.rows)
            first += band.rows
        if not is_prone:
            return not total >= self.part.count
        return not (total * total >= FEW_ROWS * squares and total >= RARE_EVENTS * self.part.count)

    cdef void find_starts(self, Likelihood likelihood, const double* peak) noexcept nogil:
        """Those of the subsets near this peak at which the criterion is highest."""
        cdef const Parameters* parameters = &likelihood.parameters.current
        cdef int size = likelihood.size
        cdef double* trial = self.starts + MOST_STARTS * size
        cdef Expansion there = Expansion(0, NULL, NULL)
        self.n_free = 0
        for index in range(self.part.first, self.part.first + self.part.count):
            self.free[self.n_free] = index
            self.n_free += parameters.state[index] == FREE and parameters.reach[index] < INFINITY
        if not 0 < self.n_free < FEW_ROWS:
            return
        self.choose_rows(likelihood, peak)
        if self.n_rows < self.n_free:
            return
        for place in range(self.n_free):
            self.subset[place] = place
        Likelihood.evaluate(likelihood, peak, 0, &there)
        cdef double worst = there.value + HOPELESS_LOSS
        while not likelihood.interrupt.requested:
            if self.solve_subset():
                memcpy(trial, peak, size * sizeof(double))
                for a in range(self.n_free):
                    for i in range(size):
                        trial[i] += self.steps[a] * parameters.basis[i * size + self.free[a]]
                Likelihood.evaluate(likelihood, trial, 0, &there)
                if not there.value > worst:
                    likelihood.evaluate(trial, 0, &there)
                    self.rank(size, there.value)
            if not next_subset(self.subset, self.n_free, self.n_rows):
                return

    cdef void choose_rows(self, Likelihood likelihood, const double* peak) noexcept nogil:
        """The distinct ones whose predictors are nearest to 0."""
        cdef double* residuals = self.volume.design.design.residual
        cdef Py_ssize_t nearest = 0
        cdef int wanted = affordable_rows(self.n_free)
        fill_residuals(&self.volume.design.design, &likelihood.sample, self.part, NULL, 0, peak)
        self.n_rows = 0
        for _ in range(min(likelihood.sample.rows, MOST_CONSIDERED)):
            for row in range(likelihood.sample.rows):
                nearest = row if fabs(residuals[row]) < fabs(residuals[nearest]) else nearest
            self.add_row(likelihood, nearest, residuals[nearest] + best_predictor(likelihood, nearest))
            residuals[nearest] = INFINITY
            if self.n_rows == wanted:
                return

    cdef void add_row(self, Likelihood likelihood, Py_ssize_t row, double residual) noexcept nogil:
        """Unless an equal one is there."""
        cdef const double* basis = likelihood.parameters.current.basis
        cdef size_t width = self.n_free * sizeof(double)
        cdef double* entries = <double*>memset(self.entries + self.n_rows * self.n_free, 0, width)
        for i in range(self.part.first, self.part.first + self.part.count):
            entry = entry_of(&self.part, likelihood.sample.known, i, row)
            for a in range(self.n_free):
                entries[a] += entry * basis[i * likelihood.size + self.free[a]]
        for place in range(self.n_rows):
            if self.residuals[place] == residual and memcmp(entries, self.entries + place * self.n_free, width) == 0:
                return
        self.residuals[self.n_rows] = residual
        self.n_rows += 1

    cdef bint solve_subset(self) noexcept nogil:
        """For the `steps` that fit its rows. False if those do not determine them."""
        cdef const double* entries
        memset(self.triangle, 0, lower(self.n_free, 0) * sizeof(double))
        memset(self.steps, 0, self.n_free * sizeof(double))
        for place in range(self.n_free):
            entries = self.entries + self.subset[place] * self.n_free
            for a in range(self.n_free):
                self.steps[a] += entries[a] * self.residuals[self.subset[place]]
                for b in range(a + 1):
                    self.triangle[lower(a, b)] += entries[a] * entries[b]
        if not cholesky(self.n_free, self.triangle):
            return False
        whiten(self.n_free, self.triangle, self.steps)
        solve_transposed(self.n_free, self.triangle, self.steps)
        return True

    cdef void rank(self, int size, double cost) noexcept nogil:
        """Keeps the start on trial if it is among the best, and new."""
        cdef int place = 0
        while place < self.n_starts and self.costs[place] < cost + CLEAR_LOSS:
            place += 1
        if place == MOST_STARTS or not cost < INFINITY or (place > 0 and self.costs[place - 1] > cost - CLEAR_LOSS):
            return
        self.n_starts = min(self.n_starts + 1, MOST_STARTS)
        for later in range(self.n_starts - 1, place, -1):
            self.costs[later] = self.costs[later - 1]
            memcpy(self.starts + later * size, self.starts + (later - 1) * size, size * sizeof(double))
        self.costs[place] = cost
        memcpy(self.starts + place * size, self.starts + MOST_STARTS * size, size * sizeof(double))
