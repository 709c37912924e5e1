"""Firth's (1993) penalty, which is Jeffreys' prior: plus half the log-determinant of the expected information."""

from _likecore.regression.links import CumulativeGlm

from libc.math cimport INFINITY, NAN

from _likecore.base.interrupt cimport Interrupt
from _likecore.base.tolerances cimport FEW_ROWS_EACH
from _likecore.criteria.peaks cimport PeakSearch, can_seek_peaks
from _likecore.criteria.penalized cimport Penalized, Penalty
from _likecore.families.glms cimport CanonicalGlm, CountGlm
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport (
    COUNTS, DEGENERATE_SAMPLE, DEPENDENT, EXACT, FIXED, FREE, GUESS, HELD, LAST_START, MONOTONE_LIKELIHOOD, NO_MAXIMUM,
    REAL, SOLVED, Family, Parameters, Sample, Start, gives_no_start, is_closed, lower, no_maximum,
)
from _likecore.numerics.linalg cimport invert_definite
from _likecore.regression.robust_starts cimport FEW_ROWS


cdef enum:
    DISTANCES = 4  # of the starts for other peaks, each twice the last
    MOST_BOUND_STEPS = 50  # by a bound for the Hessian, whose steps creep where a peak is nearly flat

cdef double MANY_DEGREES = 30  # of freedom, as a start in place of infinitely many


cdef class Firth(Penalty):
    """The penalty falls without bound towards every edge, so the maximum is inside."""

    cdef bint is_canonical
    cdef bint has_closed_weights  # as a canonical link and the negative binomial's have
    cdef bint has_light_tail  # as the probit and the complementary log-log have

    def __init__(self, Family family not None, is_free, is_chosen):
        Penalty.__init__(self, family, is_free, is_chosen)
        self.is_canonical = isinstance(self.plain.glm, CanonicalGlm)
        self.has_closed_weights = isinstance(self.plain.glm, CountGlm)
        self.has_light_tail = isinstance(self.plain.glm, CumulativeGlm)
        self.has_one_peak &= not (family.has_covariates and family.support == COUNTS)

    cdef Likelihood new_likelihood(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        return FirthLikelihood(family, given, capacity, interrupt)

    def for_lanes(self):
        """They decline a sample that has a higher peak than the one from their start."""
        return b"Firth", self.family if self.is_canonical else None

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        return self.has_closed_weights or self.has_light_tail  # as in Kosmidis and Firth (2021)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Start start = self.plain.start(sample, attempt, parameters)
        cdef bint runs_off = start == NO_MAXIMUM and parameters.proof == MONOTONE_LIKELIHOOD
        if gives_no_start(start) and not runs_off:
            return start
        for index in range(self.family.n_parameters):
            if parameters.state[index] == DEPENDENT:  # cuts that coincide have infinite information
                return no_maximum(parameters, DEGENERATE_SAMPLE)
        for index in range(self.family.n_parameters):
            if parameters.state[index] != FIXED and self.family.ranges[index] != REAL:
                parameters.state[index] = FREE
                move_inside(self.family, index, sample.size, parameters.value + index)
        if self.family.has_shares:
            restore_sums(self.family, parameters)
        return GUESS if runs_off else LAST_START if start == EXACT or start == SOLVED else start

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        if sample.rows < FEW_ROWS and self.may_have_several_peaks(sample, parameters):
            number = send_out(self.family.n_parameters, number, parameters)
        return number < 0 or (not self.plain.has_one_peak and self.plain.rival(sample, number, parameters))

    cdef bint may_have_several_peaks(self, const Sample* sample, const Parameters* parameters) noexcept nogil:
        """If few rows count. That takes a coefficient that is held far out, a light tail, or a tiny sample."""
        cdef int size = self.family.n_parameters
        cdef bint is_restricted = False
        if self.family.support != COUNTS or parameters.basis == NULL:
            return False
        for index in range(size):
            is_restricted |= parameters.state[index] == FIXED and self.family.ranges[index] == REAL
        cdef bint is_tiny = sample.rows < min(FEW_ROWS, FEW_ROWS_EACH * size)
        return is_restricted or self.has_light_tail or (is_tiny and not self.has_closed_weights)


cdef int send_out(int size, int number, Parameters* parameters) noexcept nogil:
    """Holds each coefficient out both ways, near and then far. Returns -1, or by how much `number` is past those."""
    for index in range(size):
        if parameters.state[index] != FREE or not parameters.reach[index] < INFINITY:
            continue
        if number < 2 * DISTANCES:
            step = parameters.reach[index] * (0.5 if number % 2 else -0.5) * (1 << number // 2)
            for i in range(size):
                parameters.value[i] += step * parameters.basis[i * size + index]
            parameters.state[index] = HELD
            return -1
        number -= 2 * DISTANCES
    return number


cdef void move_inside(Family family, int index, double size, double* value) noexcept nogil:
    """By about half an observation."""
    cdef double low = family.low[index], high = family.high[index], margin = min(high - low, 1) / (2 * size + 2)
    if value[0] == INFINITY:
        value[0] = MANY_DEGREES
    elif is_closed(family.ranges[index]) and not low < value[0] < high:
        value[0] = high - margin if value[0] == high else low + margin


cdef void restore_sums(Family family, Parameters* parameters) noexcept nogil:
    """The free shares of each group again fill what the fixed ones leave."""
    for first in range(family.n_parameters):
        left, free = 1.0, 0.0
        for index in range(first, family.n_parameters):
            if family.groups[index] == first and parameters.state[index] == FIXED:
                left -= parameters.value[index]
            elif family.groups[index] == first:
                free += parameters.value[index]
        for index in range(first, family.n_parameters):
            if family.groups[index] == first and parameters.state[index] != FIXED:
                parameters.value[index] *= left / free


cdef class FirthLikelihood(Penalized):
    cdef double* information
    cdef PeakSearch peaks  # or None
    cdef bint is_searched  # for other peaks, in this fit
    cdef bint is_prone  # to have them, so that the search is wider
    cdef int n_steps  # of this climb

    def __init__(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        Penalized.__init__(self, family, given, capacity, interrupt)
        self.information = self.workspace.doubles(self.size * self.size)
        cdef bint has_counts = family.width == 1 and family.support == COUNTS
        if has_counts and self.volume is not None and can_seek_peaks(self.volume, capacity):
            self.peaks = PeakSearch(self.volume, (<Firth>self.hints).is_canonical, self.workspace, capacity)

    cdef void adopt_states(self) noexcept nogil:
        Penalized.adopt_states(self)
        self.n_steps = 0

    cdef bint rival(self, int number, const double* peak) noexcept nogil:
        if self.peaks is None:
            return Penalized.rival(self, number, peak)
        cdef Parameters* start = &self.parameters.current
        peak = peak if peak != NULL else start.value
        if number == 0:
            self.is_prone = (<Firth>self.hints).may_have_several_peaks(&self.sample, start)
            self.is_prone = self.is_prone and self.peaks.has_few_rows(peak)
            self.is_searched = self.is_prone or (start.basis != NULL and self.volume.has_doubtful_row)
            self.peaks.reset(self.is_prone)
        if self.is_prone and send_out(self.size, number, start) < 0:
            return True
        return self.is_searched and self.peaks.next_start(self, peak)

    cdef double penalty_at(self, const double* point) noexcept nogil:
        return self.half_log_determinant(point, 0)

    cdef void choose_width(self, const double* point, int index, double curvature) noexcept nogil:
        """The penalty has a pole on each edge, which a difference must stay far from."""
        cdef int partner = self.parameters.current.partner[index]
        cdef double room = min(point[index] - self.family.low[index], self.family.high[index] - point[index])
        if is_closed(self.parameters.current.ranges[index]):
            room = min(room, point[partner]) if partner >= 0 else room
            curvature = max(curvature, 1 / (room * room))
        Penalized.choose_width(self, point, index, curvature)

    cdef void put_penalty(self, const double* point, int order, bint is_exact) noexcept nogil:
        self.n_steps += order > 0
        if self.volume is None or order == 0 or is_exact or self.n_steps > MOST_BOUND_STEPS:
            Penalized.put_penalty(self, point, order, is_exact)
            return
        value = self.penalty_at(point)
        self.volume.put_terms(point, self.added)
        self.added[0] = value
        for index in range(self.size):  # the links of the parameters that have no coefficients
            if self.is_chosen[index] and self.family.ranges[index] != REAL:
                from_low = 1 / (point[index] - self.family.low[index])
                from_high = 1 / (point[index] - self.family.high[index])
                self.added[1 + index] += from_low + from_high
                self.added[1 + self.size + lower(index, index)] -= from_low * from_low + from_high * from_high
        self.volume.design.chain(self.parameters, point, self.added)

    cdef void amend_covariance(self, const bint* held, double* inverse) noexcept nogil:
        """From the expected information, without the penalty."""
        cdef const double* point = self.parameters.current.value
        cdef int size = self.size
        if self.volume is None:
            self.information_in_steps(point, self.information)
        else:
            self.volume.sum_weights(point)
            self.volume.design.mix(self.volume.terms)
            self.volume.design.chain(self.parameters, point, self.volume.terms)
            for place in range(size * size):
                self.information[place] = self.volume.matrix[lower(place // size, place % size)]
        for i in range(size):
            if held[i]:
                for j in range(size):
                    self.information[i * size + j] = self.information[j * size + i] = i == j
        if not invert_definite(size, self.information, inverse, self.sample.interrupted):
            for i in range(size * size):
                inverse[i] = NAN
