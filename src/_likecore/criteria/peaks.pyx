"""Starts for the other peaks of Firth's criterion, in a regression of counts on one predictor.

numerics/lanes/peak_starts.hpp lays them. Under a canonical link, lanes climb from a set at once, and leave the best.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.string cimport memcmp, memcpy, memset

from _likecore.model.interface cimport FREE, Parameters, Sample, Workspace, at, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.lane_kernels cimport MOST_PEAK_COLUMNS, PEAK_STARTS, allocate_peak, lane_kernels
from _likecore.optimize.objective cimport Expansion
from _likecore.regression.blocks cimport Band, entry_of
from _likecore.regression.design cimport fill_residuals
from _likecore.regression.predictors cimport Predictors
from _likecore.regression.robust_starts cimport FEW_ROWS


cdef enum:
    MOST_ROUNDS = 4
    THOROUGH_SETS = 66  # which have about a thousand subsets
    MOST_ENTRIES = 1 << 24  # of a design, which is made dense


cdef double PROMISING_LOSS = 4  # of the criterion, at a subset's start
cdef double RARE_EVENTS = 2  # for each coefficient. The penalty is worth half of one, and so can rival so few


cdef bint can_seek_peaks(Volume volume, Py_ssize_t capacity) noexcept:
    cdef Predictors predictors = volume.predictors
    for j in range(predictors.k):
        if (predictors.parts[j].count > 0) != (j == predictors.inner.mean_index):
            return False
    cdef bint counts_mean = volume.count > 0 and volume.chosen[0] == predictors.inner.mean_index
    return counts_mean and capacity * volume.size <= MOST_ENTRIES


cdef double cost_at(Likelihood likelihood, const double* point) noexcept nogil:
    cdef Expansion there = Expansion(0, NULL, NULL)
    likelihood.evaluate(point, 0, &there)
    return there.value


@cython.final
cdef class PeakSearch:
    def __init__(self, Volume volume not None, bint is_canonical, Workspace workspace, Py_ssize_t capacity):
        self.volume, self.part = volume, volume.predictors.parts[volume.chosen[0]]
        cdef int count = self.part.count
        cdef PeakRows* rows = &self.rows
        self.is_canonical = is_canonical and count <= MOST_PEAK_COLUMNS
        self.anchor, self.slots = workspace.doubles(volume.size), <int*>workspace.take(count, sizeof(int))
        allocate_peak(rows, workspace, capacity, count)
        rows.is_bounded, rows.interrupted = volume.predictors.inner.trials_index >= 0, volume.sample.interrupted

    cdef void reset(self, bint is_thorough) noexcept nogil:
        self.n_starts = self.n_taken = self.n_rounds = 0
        self.rows.subset_sets = THOROUGH_SETS if is_thorough else 0

    cdef bint next_start(self, Likelihood likelihood, const double* peak) noexcept nogil:
        """Moves the current parameters there."""
        cdef Parameters* parameters = &likelihood.parameters.current
        cdef int size = likelihood.size
        while self.n_taken < self.n_starts or self.lay_starts(likelihood, peak):
            steps = self.rows.starts + self.n_taken * self.rows.n_free
            memcpy(parameters.value, self.anchor, size * sizeof(double))
            for a in range(self.rows.n_free):
                for i in range(size):
                    parameters.value[i] += steps[a] * parameters.basis[i * size + self.slots[a]]
            self.n_taken += 1
            if self.is_canonical or self.set == 0:
                return True
            loss = cost_at(likelihood, parameters.value) - self.least_cost
            if loss != 0 and loss < PROMISING_LOSS:  # a subset that has no start leaves the anchor as it is
                return True
        return False

    cdef bint lay_starts(self, Likelihood likelihood, const double* peak) noexcept nogil:
        """The next set that has any worth a climb. If the starts have led to a higher peak, they begin again there."""
        cdef size_t length = likelihood.size * sizeof(double)
        if self.n_rounds == 0 or (self.n_rounds < MOST_ROUNDS and memcmp(peak, self.anchor, length) != 0):
            memcpy(self.anchor, peak, length)
            self.n_rounds, self.set = self.n_rounds + 1, -1
            if not self.take_rows(likelihood):
                return False
            if not self.is_canonical:
                self.least_cost = cost_at(likelihood, self.anchor)
        while True:
            self.set += 1
            if not lane_kernels.lay_peak_starts(&self.rows, self.set):
                return False
            self.n_taken, self.n_starts = 1, PEAK_STARTS  # the first is the anchor itself
            if self.is_canonical:
                self.n_taken = lane_kernels.highest_peak(&self.rows)
                self.n_starts = self.n_taken + (self.n_taken > 0)
            if self.n_taken < self.n_starts:
                return True

    cdef bint has_few_rows(self, const double* peak) noexcept nogil:
        """By the information, which is about the events, or by Kish's number of the rows that carry it."""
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
        return not (total * total >= FEW_ROWS * squares and total >= RARE_EVENTS * self.part.count)

    cdef void choose_slots(self, Likelihood likelihood) noexcept nogil:
        cdef const Parameters* parameters = &likelihood.parameters.current
        cdef bint is_free
        self.rows.count = 0
        for wants_free in range(1, -1, -1):
            for index in range(self.part.first, self.part.first + self.part.count):
                is_free = parameters.state[index] == FREE and parameters.reach[index] < INFINITY
                if self.volume.is_counted[index] and is_free == wants_free:
                    self.slots[self.rows.count] = index
                    self.rows.count += 1
            self.rows.n_free = self.rows.count if wants_free else self.rows.n_free

    cdef bint take_rows(self, Likelihood likelihood) noexcept nogil:
        """At the anchor, along the fit's own steps. False if they have no information there, or nothing is free."""
        cdef const double* basis = likelihood.parameters.current.basis
        cdef const double* residuals = self.volume.design.design.residual
        cdef PeakRows* rows = &self.rows
        cdef Py_ssize_t first = 0
        cdef Band band
        cdef const Sample* sample = self.volume.sample
        rows.rows = sample.rows
        self.choose_slots(likelihood)
        while first < sample.rows:
            band = self.volume.design.band_at(sample, first, self.volume.own)
            if not self.volume.weigh(self.anchor, &band):
                return False
            memcpy(rows.informations + first, self.volume.weights_of(0, 0), band.rows * sizeof(double))
            first += band.rows
        fill_residuals(&self.volume.design.design, sample, self.part, NULL, 0, self.anchor)
        memset(rows.columns, 0, sample.rows * rows.count * sizeof(double))
        for row in range(sample.rows):
            exposure = log(at(sample.known[self.part.exposure], row)) if self.part.exposure >= 0 else 0
            rows.predictors[row] = max(exposure - residuals[row], -1e3)  # a row with no exposure has no say
            rows.counts[row] = weight_of(sample, row) * sample.x[row]
            rows.trials[row] = weight_of(sample, row) * (at(sample.known[0], row) if rows.is_bounded else 1)
            for b in range(rows.count):
                entry = entry_of(&self.part, sample.known, self.slots[b], row)
                for a in range(rows.count if entry != 0 else 0):
                    rows.columns[row * rows.count + a] += entry * basis[self.slots[b] * likelihood.size + self.slots[a]]
        return rows.n_free > 0
