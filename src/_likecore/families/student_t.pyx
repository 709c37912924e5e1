from libc.math cimport INFINITY, NAN, exp, fabs, hypot, log, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport INWARD_SCORE, NORMAL_DF, SPIKE_GAP_SHARE, UNRESOLVED_SCALE
from _likecore.data.centre cimport Centre, find_centre
from _likecore.data.order_statistics cimport heaviest_tie, is_clustered, least_gap, quantile_in, reach_from
from _likecore.data.sorted_sample cimport SortedSample, new_sorted_sample, sort_sample
from _likecore.families.incomplete_beta cimport LARGEST_SHAPE, beta_fraction
from _likecore.families.student_t_terms cimport (
    fall_at, normaliser_of, put_heavy_rows, put_slopes, tail_by_fraction, tail_near_normal,
)
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FIXED, FREE, LAST_START, MORE_STARTS, NOTHING_FOUND, ON_EDGE, SPIKE, SUPERSEDED, Column,
    CompleteHints, Parameters, Peaks, Reason, Sample, Scratch, Start, Terms, Workspace, at, complement_terms,
    no_maximum, redo_rows, set_if_free, weight_of,
)
from _likecore.numerics.special cimport Curve, log_gamma_curve
from _likecore.numerics.tails cimport Tails, from_one_tail, normal_tails
from _likecore.numerics.variates cimport bitgen_t, draw_gamma, draw_log_gamma, draw_normal


cdef enum:
    DF
    MU
    SIGMA


cdef enum:
    LOCATIONS = 12  # the quantiles that a climb starts from, where the location can have several maxima
    MOST_SCORED = 256  # values that are tried as the location, under a small fixed scale


cdef double excess_at_normal(const Sample* sample, double mu, double sigma) noexcept nogil:
    """The mean score of tau at 0."""
    cdef double total = 0
    for row in range(sample.rows):
        square = ((sample.x[row] - mu) / sigma) ** 2
        total += weight_of(sample, row) * (square * (square - 2) - 1)
    return total / sample.nobs / 4


cdef double next_likeliest(const Sample* sample, int turn, double tau, double sigma) noexcept nogil:
    """Of the sample's values as locations: the likeliest at turn 0, and then the others in order."""
    cdef const SortedSample* ordered = <SortedSample*>sample.statistics
    cdef Py_ssize_t count = min(sample.rows, MOST_SCORED), best = 0
    cdef double* falls = ordered.distance
    if turn == 0:
        for index in range(count):
            mu, falls[index] = sample.x[ordered.order[index * sample.rows // count]], 0
            if not sample.interrupted[0]:
                for row in range(sample.rows):
                    falls[index] += weight_of(sample, row) * fall_at((sample.x[row] - mu) / sigma, tau)
    for index in range(count):
        best = index if falls[index] < falls[best] else best
    mu = sample.x[ordered.order[best * sample.rows // count]]
    for index in range(count):  # near neighbours lead to the same maximum
        if index == best or fabs(sample.x[ordered.order[index * sample.rows // count]] - mu) < 0.3 * sigma / sqrt(tau):
            falls[index] = INFINITY
    return mu


cdef class StudentT(Vectorised):
    def __cinit__(self):
        self.use_law("StudentT")
        self.hints = StudentTHints()
        self.needs_moderate_units = True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double tau = NAN, sigma = NAN, log_sigma = 0
        cdef Curve normaliser = Curve(0, 0, 0)
        for row in range(rows):
            if 1 / at(arguments[DF], row) != tau:
                tau = 1 / at(arguments[DF], row)
                normaliser = normaliser_of(tau, order)
            if at(arguments[SIGMA], row) != sigma:
                sigma = at(arguments[SIGMA], row)
                log_sigma = log(sigma)
            z = (x[row] - at(arguments[MU], row)) / sigma
            out.data[row] = normaliser.value - log_sigma - fall_at(z, tau)
            if order > 0:
                put_slopes(out, row, z, tau, sigma, normaliser)

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef char unusual[BLOCK]
        cdef double df = arguments[DF].data[0], sigma = arguments[SIGMA].data[0]
        cdef bint is_moderate = (1e-3 < df < 1e7 or df == INFINITY) and 1e-100 < sigma < 1e100
        if is_moderate and arguments[DF].stride == arguments[SIGMA].stride == 0:
            put_heavy_rows(x, rows, arguments[MU], 1 / df, sigma, order, out, unusual)
            redo_rows(self, x, rows, arguments, order, out, unusual)
        else:
            self.log_density(x, rows, arguments, order, out)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double df = arguments[DF]
        mean[0] = arguments[MU] if df > 1 else NAN
        variance[0] = arguments[SIGMA] * arguments[SIGMA] / (1 - 2 / df) if df > 2 else INFINITY if df > 1 else NAN
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef double mu = arguments[MU]
        return Peaks(max(arguments[SIGMA] * min(sqrt(arguments[DF]), 1), fabs(x - mu) / 4), mu, mu)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double tau = 1 / arguments[DF], sigma = arguments[SIGMA], wide = 1 + 3 * tau
        if tau < 0.005:  # the exact form cancels
            triangle[0] = tau ** 4 * (3.5 - tau * (13 - tau * (39.5 - tau * (119 - tau * 363.5))))
        else:
            triangle[0] = (
                (log_gamma_curve(0.5 / tau).curvature - log_gamma_curve(0.5 / tau + 0.5).curvature) / 4
                - tau * tau * (1 + 5 * tau) / (2 * (1 + tau) * wide)
            )
        triangle[1] = triangle[4] = 0
        triangle[2] = (1 + tau) / wide / sigma / sigma
        triangle[3] = -2 * tau * tau / ((1 + tau) * wide) / sigma
        triangle[5] = 2 / wide / sigma / sigma
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double df = arguments[DF], z = (x - arguments[MU]) / arguments[SIGMA], u = z * z / df
        if df == INFINITY or z == 0:
            out[0] = normal_tails(z)
            return True
        cdef double front = normaliser_of(1 / df, 0).value - fall_at(z, 1 / df) + log(fabs(z))
        if u * (df + 2) < 3:
            out[0] = from_one_tail(log(0.5 - exp(front) / beta_fraction(0.5, df / 2, u / (1 + u))), z > 0)
        elif df <= LARGEST_SHAPE or u > 1e-3:
            out[0] = from_one_tail(front - log(df * beta_fraction(df / 2, 0.5, 1 / (1 + u))), z > 0)
        else:
            return False
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double tau = 1 / arguments[DF], sigma = arguments[SIGMA], z = (x - arguments[MU]) / sigma
        cdef double side = 1 if z >= 0 else -1
        z = fabs(z)
        cdef bint near_normal = tau * (1 + z * z * z * z) < 1e-3
        if not (z < 1e100 and (near_normal or tau * LARGEST_SHAPE >= 1 or tau * z * z > 1e-3)):
            return False
        cdef Curve normaliser = normaliser_of(tau, 2)
        cdef Curve tail = tail_near_normal(z, tau) if near_normal else tail_by_fraction(z, tau, normaliser)
        cdef double density[10]
        put_slopes(Terms(&density[0], 1, NULL), 0, z, tau, 1, normaliser)
        cdef double hazard = exp(normaliser.value - fall_at(z, tau) - tail.value), drift = z * tau / 2
        cdef double bend = hazard * (density[1 + MU] - hazard)
        if not near_normal:
            tail.slope += hazard * drift
        cdef double cross = hazard * (tail.slope - density[1 + DF])
        if not near_normal:
            tail.curvature -= drift * (2 * cross + bend * drift + hazard * tau / 2)
        cdef double[10] terms = [
            tail.value, tail.slope, side * hazard / sigma, z * hazard / sigma,
            tail.curvature, -side * cross / sigma, bend / sigma / sigma,
            -z * cross / sigma, side * (z * bend - hazard) / sigma / sigma, z * (z * bend - 2 * hazard) / sigma / sigma,
        ]
        memcpy(out.data, terms, (10 if order > 0 else 1) * sizeof(double))
        if upper != (side > 0):
            complement_terms(3, order, out.data)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            z, half = draw_normal(bits), at(arguments[DF], row) / 2
            if half < 0.05:  # the gamma variate would underflow
                z *= exp(0.5 * (log(max(half, 1e-320)) - draw_log_gamma(bits, half)))
            elif half < 1e40:
                z *= sqrt(half / draw_gamma(bits, half))
            out[row] = at(arguments[MU], row) + at(arguments[SIGMA], row) * z
        return True


cdef class StudentTHints(CompleteHints):
    def __cinit__(self):
        self.has_spikes = self.spikes_at_zero = self.may_split = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return new_sorted_sample(workspace, rows, 1)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        sort_sample(sample, False, <SortedSample*>sample.statistics)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """First the normal limit, then light tails about the mean, and heavy ones about the median.

        Where there may be more maxima, the quantiles follow, and then the local ones: clusters, or single values.
        A fixed location gets ever narrower scales instead.
        """
        cdef Centre centre = find_centre(sample)
        cdef double* value = parameters.value
        cdef double df = value[DF] if parameters.state[DF] == FIXED else INFINITY
        cdef double mu = centre.mean if attempt < 2 else quantile_in(sample, 0.5), width = 0
        cdef double share = (attempt - 2.5) % LOCATIONS / LOCATIONS
        cdef bint scale_free = parameters.state[SIGMA] == FREE, local = attempt > 2 + LOCATIONS
        if attempt >= 2:
            width = (quantile_in(sample, 0.75) - quantile_in(sample, 0.25)) / (2 if attempt == 2 else 6)
        if attempt > 2:
            mu = quantile_in(sample, share)
        if attempt > 2 and parameters.state[MU] != FREE:
            share = 0.5 ** (attempt - 2)
            set_if_free(parameters, DF, FREE, 0.1 + share)
            width = max(reach_from(sample, value[MU], share), least_gap(sample, value[MU]))
            set_if_free(parameters, SIGMA, FREE, width / 2)
            return MORE_STARTS if share > 0.1 else LAST_START
        if local and scale_free:
            width = min(quantile_in(sample, share + 0.1) - mu, mu - quantile_in(sample, share - 0.1))
            width = width if width > 0 else (quantile_in(sample, share + 0.1) - quantile_in(sample, share - 0.1))
        elif local:
            mu = next_likeliest(sample, attempt - 3 - LOCATIONS, 1 / df if df < INFINITY else 2, value[SIGMA])
        set_if_free(parameters, MU, FREE, mu)
        if scale_free and sample.low == sample.high == value[MU]:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        set_if_free(parameters, SIGMA, FREE, width if width > 0 else hypot(centre.spread, centre.mean - value[MU]))
        if attempt == 1:
            df = 1 / min(max(excess_at_normal(sample, value[MU], value[SIGMA]) / 1.5, 0.01), 0.25)
        elif attempt == 2:
            df = 2
        elif attempt > 2:
            df = 0.25 if local else 0.8
        set_if_free(parameters, DF, ON_EDGE if attempt == 0 else FREE, df)
        if parameters.state[DF] == FIXED and value[DF] == INFINITY:
            return LAST_START
        if attempt != 2 and attempt != 2 + LOCATIONS:
            return MORE_STARTS if attempt < 2 + 2 * LOCATIONS else LAST_START
        # With the scale free and df above 1 there is one maximum (Kent and Tyler 1991); small samples prefer less.
        if parameters.state[MU] != FREE:
            return MORE_STARTS if scale_free and parameters.state[DF] == FREE and is_clustered(sample) else LAST_START
        if scale_free and parameters.state[DF] == FIXED and value[DF] >= 1:
            return LAST_START
        if attempt == 2 and (not scale_free or parameters.state[DF] == FIXED or sample.nobs < 30):
            return MORE_STARTS
        return MORE_STARTS if (is_clustered(sample) if scale_free else value[SIGMA] < width) else LAST_START

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        """The normal limit counts only where its score points outwards. Climbs that merely approach it never do."""
        cdef double df = parameters.value[DF], mu = parameters.value[MU], sigma = parameters.value[SIGMA]
        cdef double location = NAN if parameters.state[MU] == FREE else mu
        if parameters.state[DF] == ON_EDGE:
            if stationary and excess_at_normal(sample, mu, sigma) * sqrt(sample.nobs) > INWARD_SCORE:
                return SUPERSEDED
            return NOTHING_FOUND
        if parameters.state[DF] == FREE and df > NORMAL_DF * sqrt(sample.nobs):
            return SUPERSEDED
        if parameters.state[SIGMA] != FREE:
            return NOTHING_FOUND
        if parameters.state[DF] == FIXED and 1 <= df < INFINITY:
            # With so many ties the likelihood rises, or stays level, as the scale shrinks (Kent and Tyler 1991).
            if heaviest_tie(sample, location) * (df + 1) >= sample.nobs * df:
                return SPIKE
        # Far inside the least gap between values, the log-likelihood is linear in log(sigma).
        cdef double collapsed = SPIKE_GAP_SHARE * least_gap(sample, location) * min(df, 1) / sample.rows
        return SPIKE if sigma < max(UNRESOLVED_SCALE * fabs(mu), collapsed) else NOTHING_FOUND
