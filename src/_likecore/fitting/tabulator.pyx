cimport cython
from libc.math cimport INFINITY, NAN, fabs, ilogb, isnan, ldexp
from libc.string cimport memset

from _likecore.base.tolerances cimport EXTREME_MAGNITUDE
from _likecore.data.tally cimport TALLY_PADDING, tally_counts
from _likecore.fitting.grouper cimport TABLE_COST
from _likecore.model.interface cimport (
    BAD_WEIGHT, COUNTS, EMPTY, EXTREME_UNITS, INADMISSIBLE, INTERVALS, MISSING, NOTHING_FOUND, Workspace, at,
    check_value, new_columns, to_doubles, weight_of,
)
from _likecore.numerics.special cimport MAX_COUNT


cdef enum:
    MOST_BINS = 65536


cdef inline bint is_extreme(double largest) noexcept nogil:
    return largest > EXTREME_MAGNITUDE or 0 < largest < 1 / EXTREME_MAGNITUDE


cdef bint has_extreme_variable(const Sample* sample, int width) noexcept nogil:
    for axis in range(width):
        largest = 0
        for row in range(sample.rows):
            largest = max(largest, fabs(sample.x[row * width + axis]))
        if is_extreme(largest):
            return True
    return False


@cython.final
cdef class Tabulator:
    """Checks samples of up to `capacity` rows, and turns counts into a frequency table where that pays.

    With covariates, each group of equal rows has a table of its own.
    """

    def __init__(self, Workspace workspace, Family family, Py_ssize_t capacity, bint omit_missing):
        self.family = family
        self.omit_missing = omit_missing
        self.capacity = capacity
        self.bins = min(4 * capacity + 32, MOST_BINS) if family.support == COUNTS and family.width == 1 else 0
        if family.is_opaque:  # a plain Python function may rely on the rows' order
            self.bins = 0
        # Clean data never touches the first three, so they cost only address space.
        self.x = workspace.doubles(capacity * family.width)
        self.weight = workspace.doubles(capacity)
        self.known_values = workspace.doubles(capacity * family.n_known)
        self.known = new_columns(workspace, family.n_known)
        self.table_x = workspace.doubles(self.bins)
        self.table_weight = workspace.doubles(self.bins)
        self.tally = <int64_t*>workspace.take(self.bins + TALLY_PADDING, sizeof(int64_t))
        if self.bins > 0 and family.has_covariates and capacity > TABLE_COST:
            self.grouper = Grouper(workspace, family.n_known, capacity)

    cdef Reason read(self, const RawRows* raw, Sample* sample) noexcept nogil:
        """Fills `sample` and returns NOTHING_FOUND, or returns the fault and sets `fault_row`."""
        cdef Reason fault = self.check(raw, sample)
        if fault != NOTHING_FOUND or not self.family.needs_moderate_units or self.family.support == COUNTS:
            return fault
        if self.family.width == 1 or self.family.support == INTERVALS:
            return EXTREME_UNITS if is_extreme(self.largest) else NOTHING_FOUND
        return EXTREME_UNITS if has_extreme_variable(sample, self.family.width) else NOTHING_FOUND

    cdef double magnify_weights(self, Sample* sample) noexcept nogil:
        """Makes them sum to at least 1, by a power of 2 so that no digit changes. Returns that factor."""
        cdef double factor = ldexp(1, min(-ilogb(sample.nobs), 1000))
        for row in range(sample.rows):
            self.weight[row] = factor * sample.weight[row]
        sample.weight, sample.sum, sample.open_weight = self.weight, factor * sample.sum, factor * sample.open_weight
        sample.nobs = sample.size = factor * sample.nobs
        return factor

    cdef inline Reason check(self, const RawRows* raw, Sample* sample) noexcept nogil:
        cdef Reason fault
        cdef bint shared = self.family.width == 1
        cdef const int64_t* integers = <const int64_t*>raw.x if raw.integers else NULL
        cdef simd.Scan scan
        cdef Sample cells
        self.fault_row = -1
        if raw.rows == 0:
            return EMPTY
        sample.rows, sample.x, sample.weight, sample.known = raw.rows, <const double*>raw.x, raw.weight, raw.known
        sample.open_from, sample.open_weight, sample.has_shared_known = INFINITY, 0, self.shares_known
        for index in range(self.family.n_known):
            shared &= raw.known[index].stride == 0
        if (
            integers != NULL and shared and self.bins > 0 and raw.weight == NULL
            and simd.kernels.scan_counts(integers, raw.rows, &scan) and self.accepts(&scan, sample)
            and self.fits_table(sample)
        ):
            self.tabulate(sample, integers)
            return NOTHING_FOUND
        if integers != NULL:
            to_doubles(integers, raw.rows * self.family.width, self.x)
            sample.x = self.x
        cdef double last = sample.x[raw.rows - 1]
        if not ((shared or self.has_whole_covariates(sample)) and self.summarize(sample)):
            fault = self.sift(sample)
            if fault != NOTHING_FOUND:
                return fault
            self.summarize(sample)
        if raw.open_ended and last < self.family.greatest(raw.known, 0):
            sample.open_from, sample.open_weight = last, raw.weight[raw.rows - 1]
        if shared and self.fits_table(sample):
            self.tabulate(sample, NULL)
        elif self.grouper is not None and self.grouper.number_cells(sample, self.most_bins(sample), &cells):
            self.tabulate(&cells, NULL)
            self.grouper.adopt_cells(cells.rows, self.table_x, self.table_weight, sample)
        return NOTHING_FOUND

    cdef bint summarize(self, Sample* sample) noexcept nogil:
        """One vector pass. True if that shows every row to be valid."""
        cdef simd.Scan scan
        if sample.weight != NULL:
            simd.kernels.scan(sample.weight, NULL, sample.rows, &scan)
            if scan.has_nan or scan.low <= 0 or scan.high > MAX_COUNT:
                return False
        if self.family.support == INTERVALS:
            sample.nobs = sample.size = sample.rows if sample.weight == NULL else scan.sum
            return self.accepts_intervals(sample)
        simd.kernels.scan(sample.x, sample.weight, sample.rows, &scan)
        return self.accepts(&scan, sample)

    cdef inline bint accepts(self, const simd.Scan* scan, Sample* sample) noexcept nogil:
        sample.nobs = sample.size = scan.weight
        sample.low, sample.high, sample.sum = scan.low, scan.high, scan.sum
        self.largest = max(-scan.low, scan.high)
        return (
            not scan.has_nan
            and (scan.whole or self.family.support != COUNTS)
            and check_value(self.family, scan.low, sample.known, 0) == NOTHING_FOUND
            and check_value(self.family, scan.high, sample.known, 0) == NOTHING_FOUND
        )

    cdef bint accepts_intervals(self, Sample* sample) noexcept nogil:
        """The rows are valid if the most extreme ones are."""
        cdef simd.IntervalScan scan
        simd.kernels.scan_intervals(sample.x, sample.rows, &scan)
        cdef double[8] extremes = [
            scan.low, scan.low, scan.high, scan.high, scan.last_start, INFINITY, -INFINITY, scan.first_end,
        ]
        self.largest, sample.low, sample.high, sample.sum = scan.largest, scan.low, scan.high, NAN
        for index in range(0 if scan.low <= scan.high else 2, 4):
            if not self.family.admits(&extremes[2 * index], sample.known, 0):
                return False
        return scan.ordered and (scan.whole or not self.family.is_discrete)

    cdef bint has_whole_covariates(self, const Sample* sample) noexcept nogil:
        """Whether all rows share a support, and the other known columns have a value in every row."""
        if self.are_known_whole:
            return True
        for index in range(self.family.n_known):
            if sample.known[index].stride != (index >= self.family.n_limits) or isnan(
                simd.kernels.dot(sample.known[index].data, NULL, sample.rows if sample.known[index].stride else 1)
            ):
                return False
        cdef bint is_univariate = self.family.width == 1 or self.family.support == INTERVALS
        self.are_known_whole = is_univariate and self.shares_known
        return is_univariate

    cdef inline Py_ssize_t most_bins(self, const Sample* sample) noexcept nogil:
        return min(4 * sample.rows + 32, self.bins)

    cdef inline bint fits_table(self, const Sample* sample) noexcept nogil:
        return sample.high - sample.low < self.most_bins(sample)

    cdef Reason check_row(self, const Sample* sample, Py_ssize_t row) noexcept nogil:
        cdef const double* x = sample.x + row * self.family.width
        cdef double weight = weight_of(sample, row)
        cdef bint missing = weight != weight
        cdef Reason fault
        if weight == 0:
            return EMPTY
        for index in range(self.family.width):
            missing |= x[index] != x[index]
        for index in range(self.family.n_known):
            missing |= at(sample.known[index], row) != at(sample.known[index], row)
        if missing:
            return MISSING
        if not 0 < weight <= MAX_COUNT:
            return BAD_WEIGHT
        for index in range(self.family.width):
            fault = check_value(self.family, x[index], sample.known, row)
            if fault != NOTHING_FOUND:
                return fault
        return NOTHING_FOUND if self.family.admits(x, sample.known, row) else INADMISSIBLE

    cdef Reason sift(self, Sample* sample) noexcept nogil:
        """Row by row: finds the first fault, and copies the rows that count."""
        cdef Py_ssize_t kept = 0
        cdef int n_known = self.family.n_known, width = self.family.width
        cdef Reason fault
        for row in range(sample.rows):
            fault = self.check_row(sample, row)
            if fault == EMPTY or (fault == MISSING and self.omit_missing):
                continue
            if fault != NOTHING_FOUND:
                self.fault_row = row
                return fault
            for index in range(width):
                self.x[kept * width + index] = sample.x[row * width + index]
            if sample.weight != NULL:
                self.weight[kept] = sample.weight[row]
            for index in range(n_known):
                self.known_values[index * self.capacity + kept] = at(sample.known[index], row)
            kept += 1
        for index in range(n_known):
            self.known[index] = Column(self.known_values + index * self.capacity, sample.known[index].stride)
        sample.has_shared_known &= kept == sample.rows
        sample.rows, sample.x, sample.known = kept, self.x, self.known
        if sample.weight != NULL:
            sample.weight = self.weight
        return NOTHING_FOUND if kept > 0 else EMPTY

    cdef void tabulate(self, Sample* sample, const int64_t* integers) noexcept nogil:
        """`integers`, unless it is NULL, stands for the sample's `x`."""
        cdef int64_t low = <int64_t>sample.low, width = <int64_t>sample.high - low + 1
        cdef Py_ssize_t rows = sample.rows, kept = 0
        cdef const double* x = sample.x
        cdef double* values = self.table_x
        cdef double* weights = self.table_weight
        cdef int64_t* tally = self.tally
        if sample.weight != NULL:
            memset(weights, 0, width * sizeof(double))
            for row in range(rows):
                weights[<int64_t>x[row] - low] += sample.weight[row]
            for slot in range(width):
                weight = weights[slot]  # read again, it would wait on the write
                values[kept], weights[kept] = low + slot, weight
                kept += weight > 0
        else:
            tally_counts(x, integers, rows, low, width, tally)
            for slot in range(width):
                values[kept], weights[kept] = low + slot, tally[slot]
                kept += tally[slot] > 0
        sample.rows, sample.x, sample.weight = kept, values, weights
