"""What the families share that are a standard law on some axis, as most location-scale laws of x or log(x) are.

Their densities, tails and quantiles are all in numerics/vector_tails/standard.cpp.
"""

from collections import namedtuple

from numpy.polynomial.legendre import leggauss

from _likecore.numerics.simd import active

from libc.math cimport INFINITY, fabs, hypot, isnan
from libc.string cimport strcmp

from _likecore.data.centre cimport find_centre
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, HELD, LAST_START, MORE_STARTS, Column, Peaks, Scratch, Terms, Workspace, no_maximum, set_if_free,
    share_columns,
)
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport log_gamma, log_gamma_curve
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    MOST_ARGUMENTS = 3
    NODES = 6
    SHAPES = 6
    FEW_ROWS = 30  # with fewer, a shape can have several maxima, so every start is tried


# Says that sign * (y - location) / scale + offset has a standard "laplace" or "exponential" law, where y is x or, if
# `logged`, the logarithm of x less any known `origin`. `sides` has the location, or a "uniform" law's two ends. With
# `has_rate`, the parameter is 1 / scale. With a `shape`, this holds only where that is `at`. All are indices, or -1.
PiecewiseLaw = namedtuple(
    "PiecewiseLaw", "law sides scale sign offset logged has_rate origin shape at",
    defaults=(-1, 1, 0, False, False, -1, -1, 0), module=__name__,
)

cdef const StandardLaw* laws = likecore_standard_laws(active.encode())
cdef double[NODES] GAUSS_NODES = (1 + leggauss(NODES)[0]) / 2
cdef double[NODES] GAUSS_WEIGHTS = leggauss(NODES)[1] / 2
cdef double[SHAPES] STARTING_SHAPES = [0, -0.5, 0.7, -0.85, 2, -2.5]


cdef double log_gamma_slope(double z, double step) noexcept nogil:
    """The first difference of log_gamma, over the step. Where that would cancel, it is an average of digamma."""
    cdef double total = 0
    if fabs(step) > 0.1 * z:
        return (log_gamma(z + step) - log_gamma(z)) / step
    for node in range(<int>NODES):
        total += GAUSS_WEIGHTS[node] * log_gamma_curve(z + step * GAUSS_NODES[node]).slope
    return total


cdef double log_gamma_bend(double z, double step) noexcept nogil:
    """The second difference from z on, over the step's square. Likewise, it is an average of trigamma."""
    cdef double total = 0
    if fabs(step) > 0.1 * z:
        return (log_gamma(z + 2 * step) - 2 * log_gamma(z + step) + log_gamma(z)) / step / step
    for node in range(<int>NODES):
        share = GAUSS_NODES[node]
        total += GAUSS_WEIGHTS[node] * share * (
            log_gamma_curve(z + step * share).curvature + log_gamma_curve(z + step * (2 - share)).curvature
        )
    return total


cdef class Standard(Vectorised):
    """After `use_law`, only its moments and its hints are left to write."""

    def __cinit__(self):
        self.needs_moderate_units = True

    cdef int use_law(self, const char* name) except -1:
        self.kernels = laws
        while self.kernels.law.name != NULL:
            if strcmp(self.kernels.law.name, name) == 0:
                self.law = &self.kernels.law
                return 0
            self.kernels += 1
        raise LookupError(f"there are no kernels for {name.decode()}")

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        self.kernels.densities(x, rows, <const Argument*>arguments, order, out.data, out.stride)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef Column columns[MOST_ARGUMENTS]
        share_columns(arguments, self.n_parameters + self.n_known, columns)
        self.kernels.tails(&x, 1, upper, <const Argument*>&columns[0], order, out.data, out.stride)
        return not isnan(out.data[0])

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        return self.tail_terms(x, False, arguments, 0, Terms(&out.lower, 1, scratch)) and (
            self.tail_terms(x, True, arguments, 0, Terms(&out.upper, 1, scratch))
        )

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        cdef Column columns[MOST_ARGUMENTS]
        share_columns(arguments, self.n_parameters + self.n_known, columns)
        self.block_quantiles(&mass, 1, upper, columns, out)
        return not isnan(out[0])

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        """By quantiles, since there may be no moments."""
        cdef Column columns[MOST_ARGUMENTS]
        cdef double[3] masses = [0.25, 0.5, 0.75]
        cdef double found[3]
        share_columns(arguments, self.n_parameters + self.n_known, columns)
        self.block_quantiles(masses, 3, False, columns, found)
        return Peaks(max((found[2] - found[0]) / 2, fabs(x - found[1]) / 4), found[1], found[1])

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = ((bits.next_uint64(bits.state) >> 12) + 0.5) * 2.0 ** -52
        return self.block_quantiles(out, rows, False, arguments, out)


cdef bint match_moments(const Sample* sample, double mean, double deviation, Placement* place) noexcept nogil:
    """Fills in what is NaN, for a law with these standard moments. False if the scale can shrink onto the data."""
    cdef const Summary* summary = summary_of(sample)
    cdef double offset = 0 if isnan(place.location) else summary.centre.mean - place.location
    if isnan(place.scale):
        if sample.low == sample.high and offset == 0:
            return False
        place.scale = (summary.centre.spread if offset == 0 else hypot(summary.centre.spread, offset)) / deviation
    if isnan(place.location):
        place.location = summary.centre.mean - mean * place.scale
    return True


cdef class StandardHints(Hints):
    """They start from the mean and spread on the family's axis. A shape has several starts, of which 0 is the first."""

    def __cinit__(self):
        self.proves_existence = self.has_sure_starts = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Summary* summary = <Summary*>workspace.take(1, sizeof(Summary))
        summary.logs = workspace.doubles(rows if self.is_logarithmic else 0)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Summary* summary = summary_of(sample)
        cdef Sample* values = &summary.values
        cdef simd.Scan scan
        values[0] = sample[0]
        if self.is_logarithmic:
            simd.kernels.log_ratios(sample.x, sample.rows, sample.high, summary.logs)
            simd.kernels.scan(summary.logs, sample.weight, sample.rows, &scan)
            values.x, values.low, values.high, values.sum = summary.logs, scan.low, scan.high, scan.sum
        summary.centre = find_centre(values)

    cdef bint locate(self, const Sample* sample, Placement* place) noexcept nogil:
        """Fills in what is NaN, on the axis. False if the scale can shrink onto the data."""
        return match_moments(sample, 0, 1, place)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """For a location and a scale, in that order."""
        cdef Placement place = Placement(given(parameters, 0), given(parameters, 1))
        if not self.locate(sample, &place):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        parameters.value[0], parameters.value[1], parameters.unit[0] = place.location, place.scale, place.scale
        return LAST_START

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        summary_of(sample).has_found = True

    cdef double next_shape(self, Sample* sample, int attempt, Parameters* parameters, int index) noexcept nogil:
        """Where the shape starts, or NaN if there have been enough starts."""
        cdef Summary* summary = summary_of(sample)
        summary.has_found &= attempt > 0
        if parameters.state[index] != FREE:
            return NAN if attempt >= SHAPES or summary.has_found else parameters.value[index]
        if attempt >= SHAPES or (summary.has_found and sample.nobs >= FEW_ROWS):
            return NAN
        return STARTING_SHAPES[attempt]

    cdef Start close_start(self, Sample* sample, int attempt, Parameters* parameters, int index) noexcept nogil:
        """Once the parameters have their values. The shape follows the scale. Its short steps pass no peak."""
        cdef Summary* summary = summary_of(sample)
        if parameters.state[index] != FREE:  # with covariates, a row's support may hold its value only once it is wider
            set_if_free(parameters, index - 1, FREE, parameters.value[index - 1] * (1 << 3 * attempt))
            return MORE_STARTS if parameters.is_wrapped else LAST_START
        if attempt > 0:
            parameters.state[index] = HELD
        if not parameters.is_wrapped:
            summary.reach[0] = summary.reach[1] = INFINITY
            summary.reach[index], parameters.reach = 0.5, summary.reach
        return MORE_STARTS
