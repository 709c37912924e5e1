"""The compound Poisson-gamma distribution, up to the gamma itself at power 2. The sums are in tweedie_series.pyx."""

from _likecore.families.gamma import Gamma
from _likecore.model.specification import Declaration, Slot

from libc.math cimport INFINITY, NAN, fabs, log, pow, sqrt
from libc.string cimport memcpy

from _likecore.data.centre cimport Centre, find_centre
from _likecore.distribution.ranges cimport new_gathered
from _likecore.families.jets cimport Jet, constant, plus
from _likecore.families.tweedie_series cimport (
    Point, Room, atom_terms, claim_scale, density_terms, gamma_tail, mean_claims, summed_tail,
)
from _likecore.model.interface cimport (
    BLOCK, DEGENERATE_SAMPLE, FIXED, FREE, LAST_START, MONOTONE_LIKELIHOOD, NOTHING_FOUND, POSITIVE_LINE, SPIKE,
    UNIDENTIFIED, Column, Family, Hints, Parameters, Peaks, Reason, Sample, Scratch, Start, Terms, Workspace, at,
    complement_terms, log_of_nothing, no_maximum, set_if_free, term_count, weight_of,
)
from _likecore.numerics.variates cimport bitgen_t, draw_gamma, draw_normal, draw_poisson


cdef enum:
    MU
    DISPERSION
    POWER


cdef enum Quantity:
    DENSITY
    LOWER_TAIL
    UPPER_TAIL


cdef double NEAR_GAMMA = 1e-3  # nearer to power 2, derivatives in it lose more than 7 digits
cdef double SPIKE_EXCESS = 1e-4  # with a power so near 1, the density is a comb whose teeth could hold any data


cdef inline Point point_of(double mu, double dispersion, double power) noexcept nogil:
    return Point(mu, dispersion, 2 - power, power - 1)


cdef inline Jet without_slopes(double value) noexcept nogil:
    cdef Jet terms = plus(constant(0), NAN, constant(0))
    terms.value = value
    return terms


cdef class Tweedie(Family):
    cdef Family gamma

    def __init__(self, declaration):
        super().__init__(declaration)
        self.gamma = Gamma(Declaration(POSITIVE_LINE, 1, (Slot(0.0, INFINITY, False),) * 2, ()))
        self.hints, self.may_have_atoms, self.needs_moderate_units = TweedieHints(), True, True

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Room* room = <Room*>workspace.take(1, sizeof(Room))
        room.shape, room.count = 0, 0
        room.gathered, room.scratch = new_gathered(self.gamma, BLOCK, workspace), self.gamma.new_scratch(workspace)
        return room

    cdef inline Jet summed(self, Quantity wanted, double x, Point point, int order, Room* room) noexcept nogil:
        if wanted == DENSITY:
            return density_terms(x, point, order, room)
        return summed_tail(self.gamma, x, wanted == UPPER_TAIL, point, order, room)

    cdef Jet terms_of(self, Quantity wanted, double x, Point point, int order, Room* room) noexcept nogil:
        """For a positive x. All is smooth up to the gamma, so beside it the derivatives are extrapolated."""
        if point.rest >= NEAR_GAMMA:
            return self.summed(wanted, x, point, order, room)
        cdef double size = min(pow(x, point.rest) / point.dispersion, 1), rest = point.rest, weight
        cdef double step = NEAR_GAMMA * size / max(1, fabs(log(x / point.mu)) / 4)
        if rest >= step:
            return self.summed(wanted, x, point, order, room)
        if rest == 0 and wanted != DENSITY:
            return self.tail_at_gamma(wanted == UPPER_TAIL, x, point, step, order, room)
        cdef Jet terms = constant(0)
        for node in range(1, 5 if order > 0 else 1):
            weight = 1
            for other in range(1, 5):
                weight *= (rest / step - other) / (node - other) if other != node else 1
            point.rest, point.excess = node * step, 1 - node * step
            terms = plus(terms, weight, self.summed(wanted, x, point, order, room))
        point.rest, point.excess = max(rest, 1e-30 * size), 1 - rest
        terms.value = self.summed(wanted, x, point, 0, room).value
        return terms

    cdef Jet tail_at_gamma(self, bint upper, double x, Point point, double step, int order, Room* room) noexcept nogil:
        """The gamma's own. Its derivatives in the power are those of Hermite's polynomial through one sum beside it."""
        cdef Jet terms = gamma_tail(self.gamma, x, upper, point, 2 if order > 0 else 0, room)
        if order == 0:
            return terms
        point.rest, point.excess = step, 1 - step
        cdef Jet near = summed_tail(self.gamma, x, upper, point, 2, room)
        cdef double bend = near.curvature[5]
        cdef double cubic = (terms.value - near.value) / step - near.slope[POWER] - bend * step / 2
        terms.slope[POWER], terms.curvature[5] = near.slope[POWER] + bend * step + 3 * cubic, bend + 6 * cubic / step
        for other in range(2):
            terms.curvature[3 + other] = 2 * (terms.slope[other] - near.slope[other]) / step - near.curvature[3 + other]
        return terms

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Jet terms, atom = constant(0)
        cdef Point point
        cdef bint has_atom = False, varies = arguments[MU].stride or arguments[1].stride or arguments[2].stride
        for row in range(rows):
            point = point_of(at(arguments[MU], row), at(arguments[DISPERSION], row), at(arguments[POWER], row))
            if 0 < x[row] < INFINITY and point.excess > 0:
                terms = self.terms_of(DENSITY, x[row], point, order, <Room*>out.scratch.own)
            elif x[row] == 0 and point.rest > 0:
                if varies or not has_atom:
                    atom, has_atom = atom_terms(point), True
                terms = atom
            else:
                terms = without_slopes(log_of_nothing(x[row]))
            for term in range(term_count(3, order)):
                out.data[term * out.stride + row] = (<double*>&terms)[term]

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[MU]
        variance[0] = arguments[DISPERSION] * pow(mean[0], arguments[POWER] - 1) * mean[0]
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        """Near power 1 the claims are nearly equal, so each number of them can have its own peak."""
        cdef Point point = point_of(arguments[MU], arguments[DISPERSION], arguments[POWER])
        cdef double scale = claim_scale(point), spread = sqrt(scale / point.excess) * sqrt(point.mu)
        cdef double claim = scale * point.rest / point.excess
        if point.rest < 0.8 or mean_claims(point) * point.excess > 10:
            return Peaks(max(spread, fabs(x - point.mu) / 4), point.mu, point.mu)
        return Peaks(
            2 * sqrt(scale) * sqrt(max(x, claim)), max(point.mu - 10 * spread, claim),
            point.mu + 10 * spread + 10 * claim,
        )

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef Point point = point_of(arguments[MU], arguments[DISPERSION], arguments[POWER])
        cdef Room* room = <Room*>out.scratch.own
        cdef bint is_upper = x > point.mu
        cdef Jet terms
        if point.excess == 0:  # outside the range, which is closed only for the sake of its other end
            terms, is_upper = without_slopes(-INFINITY), upper
        elif x == 0 and point.rest == 0:
            terms, is_upper = constant(0) if upper else without_slopes(-INFINITY), upper
        elif x == 0:
            terms = atom_terms(point)
        else:
            terms = self.terms_of(UPPER_TAIL if is_upper else LOWER_TAIL, x, point, order, room)
            if terms.value > -0.3:  # the other tail is the small one after all
                is_upper = not is_upper
                terms = self.terms_of(UPPER_TAIL if is_upper else LOWER_TAIL, x, point, order, room)
        if upper != is_upper:
            complement_terms(3, order, <double*>&terms)
        memcpy(out.data, &terms, term_count(3, order) * sizeof(double))
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef double claims = 0, scale = 0, shape
        cdef Point point
        for row in range(rows):
            point = point_of(at(arguments[MU], row), at(arguments[DISPERSION], row), at(arguments[POWER], row))
            if row == 0 or arguments[MU].stride or arguments[DISPERSION].stride or arguments[POWER].stride:
                claims, scale = mean_claims(point), claim_scale(point)
            if claims < 1e15:
                shape = draw_poisson(bits, claims) * point.rest / point.excess
            else:
                shape = point.mu / scale * (1 + draw_normal(bits) / sqrt(claims))
            out[row] = scale * draw_gamma(bits, shape) if shape > 0 else 0
        return True


cdef struct Statistics:
    Centre centre
    double zeros  # their share


cdef class TweedieHints(Hints):
    """The mean is the estimate of mu. Rounded data lie on a lattice, so there is a spike at power 1."""

    def __cinit__(self):
        self.has_spikes = self.has_sure_starts = self.has_rival_edges = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double zeros = 0
        for row in range(sample.rows):
            zeros += weight_of(sample, row) * (sample.x[row] == 0)
        (<Statistics*>sample.statistics)[0] = Statistics(find_centre(sample), zeros / sample.nobs)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """The variance over mu**2 is 1 / (claims * (2 - power)), and the share of zeros is exp(-claims)."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        if sample.high == 0 and parameters.state[MU] != FREE:
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)
        if sample.high == 0:  # a mean that falls to 0 makes them certain, whatever the rest
            parameters.value[MU] = 1
            set_if_free(parameters, DISPERSION, UNIDENTIFIED, 1)
            set_if_free(parameters, POWER, UNIDENTIFIED, 1.5)
            return LAST_START
        set_if_free(parameters, MU, FREE, summary.centre.mean)
        cdef double mu = parameters.value[MU], claims = -log(summary.zeros)
        cdef double square = (summary.centre.spread / mu) ** 2 + (summary.centre.mean / mu - 1) ** 2
        if square == 0 and parameters.state[DISPERSION] == FREE:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        cdef double rest = 0.5 if parameters.is_wrapped else 0.2  # ranges can hide zeros
        if summary.zeros > 0:
            rest = min(max(1 / (claims * square), 0.1), 0.8)
        set_if_free(parameters, POWER, FREE, 2 - rest)
        rest = 2 - parameters.value[POWER]
        if summary.zeros > 0 and rest > 0 and parameters.state[MU] == FREE:
            square = 1 / (claims * rest)
        set_if_free(parameters, DISPERSION, FREE, square * pow(mu, rest))
        return LAST_START

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        """Only zeros alone let a parameter run off. So a stationary point is a peak, however flat in the power."""
        return sample.high > 0

    def reviews_each_step(self):
        return True

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef bint is_comb = parameters.value[POWER] - 1 < SPIKE_EXCESS
        return SPIKE if is_comb and parameters.state[POWER] != FIXED else NOTHING_FOUND
