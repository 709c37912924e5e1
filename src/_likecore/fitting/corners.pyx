"""What a piecewise law settles: the maximum of a family that is one, or the limits of a family that tends to one."""

from _likecore.compose.truncated import Truncated

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isnan
from libc.string cimport memcpy

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.families.standard cimport is_run_off
from _likecore.fitting.diagnose cimport diagnose_closed_form
from _likecore.fitting.piecewise cimport LAPLACE, Piecewise, part_of
from _likecore.fitting.probes cimport is_peak
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FIXED, FREE, HELD, INTERVALS, MONOTONE_LIKELIHOOD, MOVED, NOTHING_FOUND, ON_EDGE, PEAK_ON_EDGE,
    SPIKE, Family, Parameters, State, set_if_free,
)
from _likecore.optimize.active_set cimport NOT_ISOLATED, OPTIMAL
from _likecore.optimize.objective cimport Expansion, noise_in
from _likecore.regression.blocks cimport Part
from _likecore.regression.predictors cimport varies


cdef enum:
    MOST_TURNS = 100
    DOUBLINGS = 14  # of a shape that runs off. Its distance from the limit falls with about its square


cdef Theory theory_for(Climber climber, Py_ssize_t capacity):
    """Or None. A family's own hints have what it needs when it stands alone, except at one special shape."""
    cdef Family family = climber.likelihood.family, inner = family
    cdef const double* given = climber.likelihood.parameters.given
    if not climber.likelihood.is_sum:
        return None
    if inner.has_covariates:
        inner = inner.inner
    if inner.support == INTERVALS:
        inner = inner.inner
    cdef bint is_truncated = isinstance(inner, Truncated)
    if is_truncated:
        inner = inner.inner
    form = getattr(inner, "piecewise_law", None)
    if form is None or (inner is family and (form.shape < 0 or form.at == INFINITY)):
        return None
    cdef Part shape = part_of(family, max(form.shape, 0))
    if form.shape >= 0 and form.at < INFINITY and (varies(shape) or isnan(given[shape.first])):
        return None
    cdef Piecewise law = Piecewise(climber.likelihood, inner, form, capacity)
    cdef bint can_pose = not is_truncated and has_linear_kinks(law, inner)
    if form.at == INFINITY:
        has_walls = family.has_covariates and law.predictors.has_walls
        return None if has_walls else Limits(law, climber, form.shape, can_pose)
    if can_pose:
        return Corners(law)
    if form.sign < 0 and given[shape.first] == form.at and any([isnan(given[i]) for i in range(family.n_parameters)]):
        raise ValueError(  # a climb would take the step for one of the poles that lie beside that shape
            "with xi fixed at -1 the density ends in a step, which cannot be fitted with truncation, another link, or "
            "covariates for a GEV's sigma. The generalised Pareto is then a Uniform, and the GEV is a "
            "Shifted(Exponential()) of -x; fit that"
        )
    return None


cdef bint has_linear_kinks(Piecewise law, Family inner) except -1:
    """In the coefficients."""
    if law.predictors is None:
        return True
    for j in range(law.n_sides):
        index = law.sides[j].index
        if law.sides[j].part.exposure >= 0 or law.predictors.links[index].low != inner.low[index]:
            return False
    return not (law.predictors.has_walls or (law.offset != 0 and varies(law.scale)))


cdef class Theory(Monitor):
    cdef Reason maximize(self, Climber climber, bint height_only) noexcept nogil:
        """In place of a climb and its diagnosis. NOTHING_FOUND leaves those to be done."""
        return NOTHING_FOUND

    cdef bint has_run_off(self) noexcept nogil:
        """Whether a climb is so near a limit that it needs no diagnosis."""
        return False

    cdef Reason judge(self, Climber climber, Reason reason, bint height_only) noexcept nogil:
        """The last word on a climb's end."""
        return reason

    cdef bint must_approach_limits(self) noexcept nogil:
        """Whether there are limits whose heights `judge` does not know."""
        return False

    cdef Reason approach_limit(self, Climber climber, double sign, double leader, bint height_only) noexcept nogil:
        """From an ordinary start. NOTHING_FOUND if all is below the `leader`, and MOVED if a peak on the way is not."""
        return NOTHING_FOUND


@cython.final
cdef class Corners(Theory):
    """For a family that is a piecewise law."""

    cdef Piecewise law
    cdef double* point  # these two are kept, to go back to
    cdef State* states

    def __init__(self, Piecewise law):
        self.law, self.point = law, law.likelihood.workspace.doubles(law.likelihood.size)
        self.states = <State*>law.likelihood.workspace.take(law.likelihood.size, sizeof(State))

    cdef bint applies(self, const Parameters* parameters) noexcept nogil:
        cdef bint moves_kinks = self.law.offset != 0 and self.law.is_free(self.law.scale.first)
        cdef int shape = self.law.shape_slot
        if shape >= 0 and not (parameters.state[shape] == FIXED and parameters.value[shape] == self.law.shape):
            return False
        for j in range(self.law.n_sides):
            part = self.law.sides[j].part
            for slot in range(part.first, part.first + max(part.count, 1)):
                moves_kinks |= self.law.is_free(slot)
        return moves_kinks

    cdef Reason maximize(self, Climber climber, bint height_only) noexcept nogil:
        cdef Parameters* parameters = climber.parameters
        cdef int size = climber.likelihood.size
        if not self.applies(parameters):
            return NOTHING_FOUND
        memcpy(self.point, parameters.value, size * sizeof(double))
        memcpy(self.states, parameters.state, size * sizeof(State))
        if self.is_smooth():  # a climb is quicker, but cannot tell a level top from a ridge
            climber.climb(False)
            if climber.stationary and is_peak(climber) and not climber.likelihood.parameters.release():
                return diagnose_closed_form(climber)
            self.go_back(parameters)
        cdef Reason reason = self.take_turns(climber, height_only)
        if reason == NOTHING_FOUND:
            self.go_back(parameters)
        return reason

    cdef void go_back(self, Parameters* parameters) noexcept nogil:
        memcpy(parameters.value, self.point, self.law.likelihood.size * sizeof(double))
        memcpy(parameters.state, self.states, self.law.likelihood.size * sizeof(State))

    cdef bint is_smooth(self) noexcept nogil:
        """A Laplace has kinks only at exact values."""
        cdef const double* x = self.law.likelihood.sample.x
        if self.law.law != LAPLACE or self.law.likelihood.family.width == 1:
            return False
        for row in range(self.law.likelihood.sample.rows):
            if x[2 * row] == x[2 * row + 1]:
                return False
        return True

    cdef Reason take_turns(self, Climber climber, bint height_only) noexcept nogil:
        """Newton's method does what is smooth. A scale with covariates is left to it, in turns with the sides."""
        cdef Parameters* parameters = climber.parameters
        cdef bint is_shared = self.law.scale_index < 0 or not varies(self.law.scale)
        cdef double last = INFINITY
        climber.likelihood.parameters.release()
        for _ in range(MOST_TURNS):
            outcome = self.law.maximize(parameters.value)
            climber.iterations += self.law.problem.iterations
            if (self.law.has_collapsed or outcome != OPTIMAL) and self.is_smooth():
                break  # a climb can find the limit
            if self.law.has_collapsed or (outcome == NOT_ISOLATED and not height_only):
                return self.deny_maximum(climber)
            if outcome != OPTIMAL and outcome != NOT_ISOLATED:
                break
            for j in range(self.law.n_sides):
                if self.law.sides[j].rests:
                    set_states(parameters, self.law.sides[j].part, FREE, ON_EDGE)
            if self.law.offset != 0 and self.law.sides[0].rests:
                set_states(parameters, self.law.scale, FREE, ON_EDGE)
            if not self.finish(climber) and (outcome == OPTIMAL or not climber.newton.here.value < INFINITY):
                break
            if is_shared or last - climber.newton.here.value <= noise_in(climber.likelihood, last) < INFINITY:
                return diagnose_closed_form(climber) if is_shared or is_peak(climber) else NOTHING_FOUND
            last = climber.newton.here.value
            for j in range(self.law.n_sides):
                set_states(parameters, self.law.sides[j].part, ON_EDGE, FREE)
        return NOTHING_FOUND

    cdef Reason deny_maximum(self, Climber climber) noexcept nogil:
        """Where the likelihood is concave, that is a proof, which no other start may outrank."""
        cdef bint is_concave = self.law.walk is None and (self.law.scale_index < 0 or not varies(self.law.scale))
        climber.newton.here.value = -1e300 if is_concave else -self.law.log_likelihood()
        if self.law.has_collapsed and not is_concave:
            return SPIKE
        return DEGENERATE_SAMPLE if self.law.has_collapsed and self.law.events > 0 else MONOTONE_LIKELIHOOD

    cdef bint finish(self, Climber climber) noexcept nogil:
        """Rounding can leave a row just outside its support, so the point is drawn in until none is."""
        cdef double* value = climber.parameters.value
        cdef double share = DBL_EPSILON
        cdef bint any_free = False
        for slot in range(climber.likelihood.size):
            any_free |= climber.parameters.state[slot] == FREE
        if self.law.predictors is not None and self.law.law != LAPLACE:  # in whatever order the predictor is summed
            share = min(max(share, 64 * self.law.rounding(value)), 0.01)
            self.draw_in(value, share)
        while share < 1:
            if any_free:
                climber.climb(False)
            else:
                climber.likelihood.evaluate(value, 0, &climber.newton.here)
            if climber.newton.here.value < INFINITY:
                return climber.stationary or not any_free
            self.draw_in(value, share)
            share *= 8
        return False

    cdef void draw_in(self, double* value, double share) noexcept nogil:
        for slot in range(self.law.likelihood.size):
            if value[slot] != self.law.inside[slot]:
                value[slot] += share * (self.law.inside[slot] - value[slot])


cdef inline void set_states(Parameters* parameters, Part part, State old, State new) noexcept nogil:
    for slot in range(part.first, part.first + max(part.count, 1)):
        if parameters.state[slot] == old:
            parameters.state[slot] = new


@cython.final
cdef class Limits(Theory):
    """For a family that tends to the law as its shape runs off, and to the mirror image as that does the other way.

    The law's scale is the family's, times the size of the shape.
    """

    cdef Piecewise law
    cdef double* point
    cdef Monitor monitor
    cdef Part shape
    cdef bint is_approaching
    cdef bint has_heights  # or else the limits cannot be fitted, and must be approached

    def __init__(self, Piecewise law, Climber climber, int shape, bint can_pose):
        self.shape = part_of(law.likelihood.family, shape)
        self.has_heights = can_pose and not (varies(law.scale) or varies(self.shape))
        self.law, self.point = law, law.likelihood.workspace.doubles(law.likelihood.size)
        self.monitor, climber.newton.monitor = climber.newton.monitor, self

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        return (self.is_approaching or not self.has_run_off()) and self.monitor.proceed(point, here)

    cdef bint can_run_off(self) noexcept nogil:
        return self.law.is_free(self.law.shape_slot) and self.law.is_free(self.law.scale.first)

    cdef bint has_run_off(self) noexcept nogil:
        cdef double shape = self.law.likelihood.parameters.current.value[self.law.shape_slot]
        return not varies(self.shape) and is_run_off(shape, &self.law.likelihood.sample) and self.can_run_off()

    cdef double height(self, const double* value) noexcept nogil:
        """The greater of the two limits' maxima."""
        cdef double height = -INFINITY
        for sign in range(-1, 2, 2):
            memcpy(self.point, value, self.law.likelihood.size * sizeof(double))
            self.point[self.law.scale.first] *= 2 + fabs(value[self.law.shape_slot])
            self.law.sign = sign
            if self.law.maximize(self.point) in (OPTIMAL, NOT_ISOLATED):
                height = max(height, self.law.log_likelihood())
        return height

    cdef Reason judge(self, Climber climber, Reason reason, bint height_only) noexcept nogil:
        """An end that is no higher than a limit is not the maximum. For a profile, the limit's height will do."""
        if not (self.has_heights and self.can_run_off() and fabs(climber.newton.here.value) < INFINITY):
            return reason
        cdef double height = self.height(climber.parameters.value)
        if height + climber.newton.here.value < -CLEAR_LOSS:
            return reason
        climber.newton.here.value = min(climber.newton.here.value, -height)
        return PEAK_ON_EDGE if height_only else MONOTONE_LIKELIHOOD

    cdef bint must_approach_limits(self) noexcept nogil:
        cdef const double* given = self.law.likelihood.parameters.given
        return not self.has_heights and isnan(given[self.law.shape_slot]) and isnan(given[self.law.scale.first])

    cdef Reason approach_limit(self, Climber climber, double sign, double leader, bint height_only) noexcept nogil:
        """Doubles the shape, and fits the rest each time. With covariates, its first coefficient is the one held."""
        cdef Parameters* parameters = climber.parameters
        cdef int first = self.law.shape_slot, last = first + max(self.shape.count, 1), size = climber.likelihood.size
        cdef double height = -INFINITY, highest = -INFINITY, gain
        for slot in range(first, last):
            set_if_free(parameters, slot, FREE, sign / 2 if slot == first else 0)
        parameters.state[first], self.is_approaching = HELD, True
        for _ in range(DOUBLINGS):
            for slot in range(first, last):
                parameters.value[slot] *= 2 if self.law.is_free(slot) else 1
            climber.climb(False)
            if not fabs(climber.newton.here.value) < INFINITY:
                break
            gain, height = -climber.newton.here.value - height, -climber.newton.here.value
            if height > highest:
                highest = height
                memcpy(self.point, parameters.value, size * sizeof(double))
            if is_run_off(parameters.value[first], &climber.likelihood.sample) and height + 2 * fabs(gain) < leader:
                break
        self.is_approaching = False
        climber.likelihood.parameters.release()
        if not highest > leader + CLEAR_LOSS:
            return NOTHING_FOUND
        memcpy(parameters.value, self.point, size * sizeof(double))
        climber.newton.here.value = -highest
        if not is_run_off(parameters.value[first], &climber.likelihood.sample):
            return MOVED
        return PEAK_ON_EDGE if height_only else MONOTONE_LIKELIHOOD
