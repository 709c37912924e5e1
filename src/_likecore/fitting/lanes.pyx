"""Small samples that share a design are fitted a sample to each lane of a vector, where there is only one maximum.

A lane settles only ordinary data with a proved maximum. Any other sample is left to the maximiser.
"""

from _likecore.compose.censored import CensoredHints
from _likecore.families import glms
from _likecore.families.gamma import Gamma
from _likecore.families.negative_binomial import NegativeBinomial
from _likecore.regression.regression_hints import RegressionHints

cimport cython
from libc.math cimport fabs, isnan, log, sqrt
from libc.string cimport memset, strcmp

from _likecore.base.tolerances cimport GOAL_FACTOR, STEP_ALLOWANCE
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.decide cimport CONVERGED
from _likecore.fitting.record cimport (
    ESTIMATES, FAULT_ROW, ITERATIONS, LOGLIK, NOBS, REASON, STATUS, covariance_in, direction_in, errors_in, point_in,
)
from _likecore.model.interface cimport (
    FREE, INTERIOR_PEAK, INTERVALS, Parameters, Sample, at, lower, new_columns, new_parameters,
)
from _likecore.numerics.lane_kernels cimport (
    LANE_BUFFERS, LANE_TILE, MOST_LANE_COLUMNS, MOST_LANE_ROWS, PeakRows, allocate_peak, lane_kernels,
)
from _likecore.numerics.special cimport LOG_FACTORIAL, TABULATED, is_count
from _likecore.regression.design cimport allocate_design, prepare_design
from _likecore.regression.predictors cimport Predictors


cdef double LEAST_COLUMN_SHARE = 1e-6  # with less left by the earlier columns, one is not orthogonal to 13 digits
cdef Py_ssize_t MOST_ENTRIES = 1024  # of a design. A lone sample fills every lane, which would show in a larger one
cdef double LARGEST_OFFSET = 100  # beyond this, a predictor would lose digits in cancelling it
cdef bint NEVER = False

LAW_NAMES = {
    glms.BinomialGlm: b"Binomial",
    glms.ExponentialGlm: b"Exponential",
    glms.LogNormalGlm: b"LogNormal",
    glms.NegativeBinomialGlm: b"NegativeBinomial",
    glms.NormalGlm: b"Normal",
    glms.PoissonGlm: b"Poisson",
    glms.WeibullGlm: b"Weibull",
}
PLAIN_LAW_NAMES = {Gamma: b"PlainGamma", NegativeBinomial: b"PlainNegativeBinomial"}


cdef inline int padded(int count) noexcept:
    return (count + LANE_TILE - 1) // LANE_TILE * LANE_TILE


cdef double* zeros(Workspace workspace, size_t count) except NULL:
    return <double*>memset(workspace.doubles(count), 0, count * sizeof(double))


cdef bint are_all_free(given) except -1:
    for value in given:
        if not isnan(value):
            return False
    return True


cdef Lanes plain_lanes(Family family, given, Py_ssize_t rows, bint integers):
    """For unweighted samples of this many rows. None unless the family suits, and all its parameters are free."""
    name = PLAIN_LAW_NAMES.get(type(family))
    if name is None or rows > MOST_LANE_ROWS or isinstance(family.hints, Criterion) or not are_all_free(given):
        return None
    return Lanes(name, family, rows, integers)


cdef Lanes lanes_for(Family family, given, Batch batch):
    """None unless the family and the batch suit, and all the parameters are free."""
    if batch.size == 0 or batch.weights.data != NULL:
        return None
    cdef Lanes lanes = plain_lanes(family, given, batch.rows_each if batch.offsets == NULL else 0, batch.x.integers)
    if lanes is not None:
        lanes.offsets = batch.offsets
        return lanes
    if not (are_all_free(given) and batch.shares_known and 1 < batch.rows_each <= MOST_LANE_ROWS):
        return None
    prefix = b""
    if isinstance(family.hints, Criterion):
        prefix, family = family.hints.for_lanes()
    if family is None:
        return None
    cdef bint is_plain = isinstance(family.hints, CensoredHints) and family.n_parameters == 2
    name = LAW_NAMES.get(type(family.hints.glm))
    if name is None or not (is_plain or isinstance(family.hints, RegressionHints)):
        return None
    if family.support == INTERVALS and family.is_discrete:
        return None
    lanes = Lanes(prefix + name, family, batch.rows_each, batch.x.integers)
    lanes.prepare_climb(family)
    cdef Column* known = new_columns(lanes.workspace, batch.n_known)
    if is_plain:
        lanes.problem.is_plain = True
        return lanes
    cdef Predictors predictors = family.hints.predictors
    batch.rows(0, known)
    if family.trials_index >= 0:
        lanes.problem.most_count = known[0].data[0]
        if known[0].stride != 0 or not (is_count(known[0].data[0]) and 0 < known[0].data[0] < TABULATED):
            return None
    if not lanes.take_design(family, predictors.parts, predictors.k, known):
        return None
    if prefix:
        lanes.prepare_peaks(family.trials_index >= 0)
    return lanes


@cython.final
cdef class Lanes:
    def __init__(self, bytes name, Family family, Py_ssize_t rows, bint integers):
        self.size, self.law = family.n_parameters, lane_kernels.laws
        while strcmp(self.law.name, name) != 0:
            self.law += 1
        self.problem.rows, self.problem.integers = rows, integers

    cdef int prepare_climb(self, Family family) except -1:
        cdef LaneProblem* problem = &self.problem
        self.workspace, self.shift = Workspace(), family.hints.glm.index
        problem.is_censored, problem.goal = family.support == INTERVALS, STEP_ALLOWANCE / GOAL_FACTOR
        problem.log_factorials, problem.most_count = &LOG_FACTORIAL[0], TABULATED - 1
        problem.count, problem.basis = 1, self.workspace.doubles(1)  # until there is a design
        problem.basis[0] = 1
        problem.offsets = zeros(self.workspace, problem.rows)
        problem.room = self.workspace.doubles(LANE_BUFFERS * problem.rows * lane_kernels.lanes)
        return 0

    cdef bint take_design(self, Family family, const Part* parts, int n_parts, const Column* known) except -1:
        """False unless it is narrow, dense and well conditioned, and begins with an intercept."""
        cdef Part part = parts[family.hints.glm.index]
        cdef Parameters parameters = new_parameters(self.workspace, family)
        cdef bint interrupted = False
        cdef Design design
        cdef Sample sample
        if part.count > MOST_LANE_COLUMNS or part.count * self.problem.rows > MOST_ENTRIES:
            return False
        if part.has_codes or not self.take_offsets(part, known):
            return False
        sample.rows, sample.known, sample.interrupted = self.problem.rows, known, &interrupted
        for index in range(self.size):
            parameters.state[index] = FREE
        allocate_design(&design, self.workspace, parts, n_parts, family.n_known, sample.rows)
        prepare_design(&design, &sample, parts, n_parts, &parameters)
        for a in range(part.first, part.first + part.count):
            if not (design.least_share > LEAST_COLUMN_SHARE and 1e-100 < design.squares[a] < 1e100):
                return False
        if design.constants[part.first] == 0:
            return False
        self.take_columns(&design, part)
        return True

    cdef int take_columns(self, const Design* design, Part part) except -1:
        cdef LaneProblem* problem = &self.problem
        cdef int count = part.count, stride = padded(count - 1), pairs = padded(lower(count, 0) - 1)
        cdef double units[MOST_LANE_COLUMNS]
        cdef double entries[MOST_LANE_COLUMNS]
        problem.count, problem.basis = count, zeros(self.workspace, count * count)
        problem.columns = zeros(self.workspace, problem.rows * stride)
        problem.products = zeros(self.workspace, problem.rows * pairs)
        for a in range(count):
            units[a] = sqrt(problem.rows / design.squares[part.first + a]) if a else 1 / design.constants[part.first]
            for i in range(a + 1):
                problem.basis[i * count + a] = units[a] * design.basis[(part.first + i) * self.size + part.first + a]
        entries[0] = 1
        for row in range(problem.rows):
            for a in range(1, count):
                entries[a] = problem.columns[row * stride + a - 1] = units[a] * design.starts[part.first + a][row]
                for b in range(a + 1):
                    problem.products[row * pairs + lower(a, b) - 1] = entries[a] * entries[b]
        return 0

    cdef int prepare_peaks(self, bint is_bounded) except -1:
        """For the search of a penalty's other peaks, which is too short to need an interrupt."""
        cdef PeakRows* peak = &self.problem.peak
        cdef int count = self.problem.count, stride = padded(count - 1)
        allocate_peak(peak, self.workspace, self.problem.rows, count)
        peak.rows, peak.count, peak.n_free = self.problem.rows, count, count
        peak.is_bounded, peak.interrupted = is_bounded, &NEVER
        for row in range(peak.rows):
            peak.trials[row] = self.problem.most_count if is_bounded else 1
            for a in range(count):
                peak.columns[row * count + a] = self.problem.columns[row * stride + a - 1] if a else 1
        return 0

    cdef bint take_offsets(self, Part part, const Column* known) noexcept:
        for row in range(self.problem.rows):
            offset = at(known[part.offset], row) if part.offset >= 0 else 0.0
            offset += log(at(known[part.exposure], row)) if part.exposure >= 0 else 0
            if not fabs(offset) < LARGEST_OFFSET:
                return False
            self.problem.offsets[row] = offset
        return True

    cdef bint fit(self, const RawRows* raw, Py_ssize_t sample, Py_ssize_t end, double* record) noexcept nogil:
        """Writes the record, or returns False. Samples come in order, and those up to `end` may be fitted ahead."""
        cdef const LaneFits* fits = &self.fits
        cdef int size = self.size, row, column
        cdef double* covariance = covariance_in(record, size)
        if sample >= self.last:
            self.first, self.last = sample, min(sample + lane_kernels.lanes, end)
            if self.offsets != NULL:
                self.problem.bounds = self.offsets + sample
            self.law.fit(&self.problem, raw.x, self.last - sample, &self.fits)
        cdef Py_ssize_t lane = sample - self.first
        if isnan(fits.loglik[lane]):
            return False
        record[<int>STATUS], record[<int>REASON], record[<int>FAULT_ROW] = <int>CONVERGED, <int>INTERIOR_PEAK, -1
        record[<int>LOGLIK], record[<int>NOBS] = fits.loglik[lane], raw.rows
        record[<int>ITERATIONS] = fits.iterations[lane]
        for i in range(size):
            row = i + self.shift if i + self.shift < size else 0
            record[<int>ESTIMATES + row] = point_in(record, size)[row] = fits.estimates[i][lane]
            errors_in(record, size)[row], direction_in(record, size)[row] = fits.errors[i][lane], 0
            for j in range(i + 1):
                column = j + self.shift if j + self.shift < size else 0
                covariance[row * size + column] = covariance[column * size + row] = fits.covariance[i][j][lane]
        return True
