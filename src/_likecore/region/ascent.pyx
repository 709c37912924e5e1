"""Newton's method in a trust region, which follows the boundary wherever the function rises outwards.

Every step stays in the region, and so in the part that is connected to the fit.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, M_SQRT2, NAN, copysign, fabs, isnan, sqrt

from _likecore.region.goal cimport Goal, Peak, diverges
from _likecore.region.region cimport Quadratic, Region
from _likecore.region.vectors cimport Matrix, Vector, at_right_angles, zero_matrix, zeros


cdef enum:
    MOST_STEPS = 400
    MEMORY = 12  # the steps over which progress is judged


@cython.final
cdef class Ascent:
    """From one place, where the goal has this value."""

    cdef Goal goal
    cdef Region region
    cdef Vector place
    cdef double value
    cdef list extents, values  # along the path
    cdef Quadratic local
    cdef Vector slope  # of the goal, along the local axes
    cdef Matrix curvature
    cdef double radius  # of trust
    cdef double promised  # the gain of a unit step, by the quadratic model

    def __init__(self, Goal goal, Vector place, double value):
        self.goal, self.region, self.place, self.value = goal, goal.region, place, value
        self.extents, self.values, self.radius = [self.region.coordinates.extent(place)], [value], 1

    async def peak(self):
        cdef double refinement = 1, resolution, spacing, scale, kink
        for _ in range(MOST_STEPS):
            if self.value == INFINITY:
                return Peak(self.value, self.place)
            if self.region.coordinates.extent(self.place) >= 1:
                return Peak(self.limit_of_path(), self.place)
            self.local = self.region.quadratic_at(self.place)
            if not self.local.slope.largest() < INFINITY:
                return Peak(NAN, self.place)
            resolution = self.local.resolution
            resolution += DBL_EPSILON * fabs(self.value) / self.goal.spread if self.goal.spread else 0
            spacing = refinement * min(max(sqrt(sqrt(resolution)), 1e-3), 0.3)
            await self.differentiate(spacing)
            scale = self.slope.largest() + self.curvature.largest()
            if not 0 < scale < INFINITY:
                return Peak(self.value, self.place, False)
            better = await self.improve(scale)
            if better is not None and not self.recent_gain() < 0.03 * self.promised:  # or else it only creeps
                self.move_to(better)
                if self.recent_gain() <= self.goal.tolerance(self.value):  # it levels out along an open end
                    return Peak(self.value, self.place)
                continue
            kink = await self.kink_within(spacing)
            rounding = 8 * (DBL_EPSILON * fabs(self.value) + self.local.resolution * scale)
            if max(self.promised, kink / 4) <= self.goal.tolerance(self.value) + 4 * rounding:
                return Peak(self.value, self.place)
            if refinement < 1e-2:
                return Peak(self.value, self.place, False)
            refinement, self.radius = refinement / 32, 1
        return Peak(self.value, self.place, False)  # it zigzags along a kink

    cdef void move_to(self, Peak better) except *:
        self.place, self.value = better.place, better.value
        self.extents.append(self.region.coordinates.extent(self.place))
        self.values.append(self.value)

    cdef double recent_gain(self) except? -1:
        return self.value - self.values[len(self.values) - MEMORY] if len(self.values) > MEMORY else INFINITY

    cdef list steps_of(self, double spacing):
        return [spacing * self.local.axes.row(i) for i in range(self.region.size)]

    cdef list either_side(self, list steps):
        return [self.place + step for step in steps] + [self.place - step for step in steps]

    async def differentiate(self, double spacing):
        cdef int size = self.region.size, pair = 2 * size
        cdef list steps = self.steps_of(spacing)
        pairs = [self.place + steps[i] + steps[j] for i in range(size) for j in range(i)]
        cdef Vector rises = await self.goal.at_places(self.either_side(steps) + pairs)
        for i in range(rises.size):
            rises.data[i] -= self.value
        self.slope, self.curvature = zeros(size), zero_matrix(size, size)
        for i in range(size):
            self.slope.data[i] = (rises.data[i] - rises.data[size + i]) / (2 * spacing)
            self.curvature.data[i * size + i] = (rises.data[i] + rises.data[size + i]) / spacing ** 2
            for j in range(i):
                twist = (rises.data[pair] - rises.data[i] - rises.data[j]) / spacing ** 2
                self.curvature.data[i * size + j] = self.curvature.data[j * size + i] = twist
                pair += 1

    async def kink_within(self, double spacing):
        """How much a second difference changes with its spacing."""
        cdef int size = self.region.size
        cdef Vector closer = await self.goal.at_places(self.either_side(self.steps_of(spacing / 4)))
        cdef Vector changes = zeros(size)
        for i in range(size):
            second = (closer.data[i] - self.value) + (closer.data[size + i] - self.value)
            changes.data[i] = self.curvature.data[i * size + i] * spacing ** 2 - 16 * second
        return changes.largest()

    async def improve(self, double scale):
        """A higher place, or None. The derivatives are of about this `scale`."""
        cdef Quadratic local = self.local
        cdef Vector slope = self.slope / scale, step
        cdef Matrix curvature = self.curvature / scale, axes = local.axes, tangents
        cdef double steepness = local.slope.norm(), pull = slope.dot(local.slope)
        cdef double gap = steepness * (1e-9 + 4 * local.resolution) + min(self.region.noise, 1e-7)
        cdef bint is_inwards = pull <= -steepness * slope.norm() / 2
        cdef bint slides = not is_inwards and self.region.excess(self.place) > -gap
        cdef Peak best, further
        if slides:
            tangents = at_right_angles(local.slope)
            curvature = tangents.around(curvature.plus(-pull / steepness ** 2, local.curvature))
            slope, axes = tangents.times(slope), tangents.product(axes)
        cdef Model model = Model(slope, curvature)
        model.best_step(1)
        self.promised = model.gain * scale
        while self.promised > 1e-12 * scale and self.radius > 1e-9:
            step = model.best_step(self.radius)
            best = await self.attempt(axes.combine(step), step.norm(), slides, is_inwards)
            if not best.value > self.value:
                self.radius = step.norm() / 4
                continue
            # Doubling carries a search towards an open end, where the model's steps never grow.
            while model.gain > 1e-3 and step.largest() < 8:
                further = await self.attempt(axes.combine(2 * step), 2 * step.norm(), slides, is_inwards)
                if not further.value > best.value:
                    break
                step, best = 2 * step, further
            self.radius = min(max(2 * step.norm(), self.radius / 2), 8)
            return best
        return None

    async def attempt(self, Vector step, double length, bint slides, bint is_inwards):
        cdef Vector end, slope = self.local.slope
        if slides:
            end = self.region.slide(self.place, step, length / slope.norm() * self.local.axes.combine(slope))
        else:
            end = self.region.advance(self.place, step)
        if end is None or not self.region.coordinates.extent(end) <= 1.1:
            return Peak(NAN, self.place)
        # Where the function rises inwards, a step that the boundary cuts short would only creep along it.
        if is_inwards and end.plus(-1, self.place + step).largest() > 0:
            return Peak(NAN, self.place)
        return Peak(await self.goal.at(end), end)

    cdef double limit_of_path(self) except? -1:
        """Where it leaves for an open edge, from its last two doublings in extent."""
        cdef double extent = self.region.coordinates.extent(self.place), half = self.value_at_extent(extent / 2)
        if self.value - half <= self.goal.tolerance(self.value):
            return self.value
        cdef bint is_unbounded = diverges([self.value_at_extent(extent / 4), half, self.value])
        return INFINITY if is_unbounded and not self.region.ends_beyond_limit else NAN

    cdef double value_at_extent(self, double extent) except? -1:
        """Where the path first went so far."""
        cdef Py_ssize_t index = 0
        cdef double before = 0
        while self.extents[index] < extent:
            before, index = max(before, self.extents[index]), index + 1
        if index == 0:
            return self.values[0]
        share = (extent - before) / (self.extents[index] - before)
        return self.values[index - 1] + share * (self.values[index] - self.values[index - 1])


@cython.final
cdef class Model:
    """A quadratic, along its principal axes."""

    cdef Matrix axes
    cdef Vector slopes, bends
    cdef double gain  # of the last step

    def __init__(self, Vector slope, Matrix curvature):
        self.bends, self.axes = (<Matrix>(-1 * curvature)).eigensystem()
        self.slopes = self.axes.times(slope)

    cdef Vector best_step(self, double radius):
        """Within about `radius`, by More and Sorensen's shifts. It leaves a saddle too."""
        cdef Py_ssize_t size = self.slopes.size, least = 0
        cdef const double* slopes = self.slopes.data
        cdef const double* bends = self.bends.data
        cdef Vector step = zeros(size)
        cdef double shift = 1e-14, enough = self.slopes.norm() / radius + 1e-14
        self.gain = 0
        if size == 0 or isnan(enough + self.bends.largest()):
            return step
        for i in range(size):
            least = i if bends[i] < bends[least] else least
        while True:
            for i in range(size):
                step.data[i] = slopes[i] / (bends[i] + max(-bends[least], 0) + shift)
            if step.norm() <= radius or shift > enough:
                break
            shift = max(M_SQRT2 * shift, enough * 2.0 ** -30)
        if bends[least] < 0:
            step.data[least] = 0
            step.data[least] = copysign(sqrt(max(radius ** 2 - step.dot(step), 0)), slopes[least])
        for i in range(size):
            self.gain += step.data[i] * (slopes[i] - bends[i] * step.data[i] / 2)
        return self.axes.combine(step)
