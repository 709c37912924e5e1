"""The signed root r of the likelihood-ratio statistic for a target, and Barndorff-Nielsen's r* = r + log(u / r) / r.

By Skovgaard's (1996) approximation, u = |q, S T| |j|**(1/2) / (|i| |T' L T|**(1/2)). Here i, S and q are the
`Covariances`, and j is the observed information at the estimate. At the restricted maximum, the columns of T span the
target's level set, and L is the Hessian of the Lagrangian. So u depends on no choice of nuisance parameters.

Roots here rise with the target's value, so they have the opposite sign to the usual one.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, cbrt, copysign, fabs, log, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.arrays cimport doubles_of
from _likecore.base.tolerances cimport STEEP_DROP
from _likecore.fitting.decide cimport CONVERGED
from _likecore.fitting.record cimport errors_in, point_in, status_in
from _likecore.inference.constrained cimport LOST, UNDER_WAY, stiffness
from _likecore.inference.profiler cimport PROFILE
from _likecore.inference.target cimport DifferencedTarget
from _likecore.model.interface cimport is_inside
from _likecore.numerics cimport simd


cdef enum:
    MOST_STOPS = 50


cdef double NEAR = 0.05  # within this root the correction is 0 / 0, and is interpolated between an anchor on each side
cdef double LAST_CHANGE = 1e-5  # of an end's root
cdef double AGREEMENT = 1e-3  # of a first stop with what is known of it, in standard errors
cdef double ON_EDGE = 1e-6  # standard errors
cdef double SINGULAR = 1e-10  # the share of a step's information that the others leave, if it is their sum


cdef double log_determinant(int size, double* matrix, const double* least, double* sign) noexcept nogil:
    """Of its size, by elimination in place. Given the `least` for each pivot, NaN unless the matrix is definite."""
    cdef double total = 0
    cdef int largest
    for i in range(size):
        largest = i
        if least == NULL:
            for row in range(i + 1, size):
                largest = row if fabs(matrix[row * size + i]) > fabs(matrix[largest * size + i]) else largest
        if largest != i:
            for j in range(i, size):
                matrix[i * size + j], matrix[largest * size + j] = -matrix[largest * size + j], matrix[i * size + j]
        pivot = matrix[i * size + i]
        if least != NULL and not pivot > least[i]:
            return NAN
        total, sign[0] = total + log(fabs(pivot)), sign[0] * copysign(1, pivot)
        for row in range(i + 1, size):
            factor = -matrix[row * size + i] / pivot
            simd.kernels.add_multiple(matrix + i * size + i, size - i, 0, factor, matrix + row * size + i)
    return total


cdef inline bint is_corrected(const Stop* stop) noexcept nogil:
    return stop.form == EXPECTED or stop.form == EMPIRICAL


cdef inline void finish(Walk* walk, double result, Form form) noexcept nogil:
    walk.result, walk.form, walk.is_finished = result, form, True


cdef void interpolate(Stop* stop, const Stop* low, const Stop* high) noexcept nogil:
    """Beside an edge there is only one anchor."""
    low, high = (low if is_corrected(low) else high), (high if is_corrected(high) else low)
    stop.correction, stop.form = low.correction, max(low.form, high.form) if is_corrected(low) else UNDEFINED
    if is_corrected(low) and low != high:
        stop.correction += (high.correction - low.correction) * (stop.root - low.root) / (high.root - low.root)


@cython.final
cdef class SignedRoot:
    """Takes a `Walk` one step at a time, for the fit to which `newton` is attached."""

    def __init__(self, Likelihood likelihood not None, bint corrects):
        self.likelihood, self.size, self.newton = likelihood, likelihood.size, ConstrainedNewton(likelihood, 1)
        self.newton.is_thorough = True
        if corrects:
            self.covariances = Covariances(likelihood)
            self.matrix = likelihood.workspace.doubles(<size_t>self.size * self.size)

    cdef void begin(self, Walk* walk, bint is_test, double goal, double sign, double check) noexcept nogil:
        """From the estimate, on the side `sign`."""
        walk.is_test, walk.goal, walk.check, walk.aim = is_test, goal, check, 3 if is_test else fabs(goal)
        walk.stops, walk.anchor, walk.has_anchors, walk.is_finished = 0, 0, False, False
        walk.low, walk.high, walk.form, walk.result = -INFINITY, INFINITY, EXPECTED, NAN
        self.newton.begin(&walk.path, sign)
        self.newton.here = &self.newton.peak
        if self.covariances is not None and status_in(self.newton.fit) != CONVERGED:
            finish(walk, NAN, IRREGULAR)

    cdef void proceed(self, Walk* walk, Target target) noexcept nogil:
        """Expands the target only at the point where the path now is."""
        cdef Path* path = &walk.path
        if path.progress != UNDER_WAY:
            self.arrive(walk, target, False)
            if walk.is_finished or path.steps == 0:
                return
        cdef bint seeks_null = walk.is_test and walk.anchor == 0
        self.newton.critical, self.newton.null_value = walk.aim, walk.goal if seeks_null else NAN
        self.newton.advance(target, path)
        cdef double drop = self.newton.here.value - self.newton.peak.value
        if path.progress == LOST:
            self.arrive(walk, target, True)
        elif seeks_null and drop < walk.aim * walk.aim / 2 + STEEP_DROP:  # a far null is reached in strides
            walk.aim = 3 + 2 * sqrt(2 * max(drop, 0))

    cdef void arrive(self, Walk* walk, Target target, bint is_lost) noexcept nogil:
        """Takes stock, and either finishes or heads for the next stop."""
        cdef Stop* stop = &walk.here if walk.anchor == 0 else &walk.anchors[walk.anchor > 0]
        if is_lost or not self.measure(walk, target, stop):
            stop.correction, stop.form = 0, IRREGULAR
            if walk.anchor == 0:
                self.retreat(walk)
                return
        if walk.anchor < 0:
            walk.anchor = 1
            self.head_for(walk, self.nearness())
            return
        if walk.anchor > 0:
            walk.anchor, walk.has_anchors = 0, True
        if is_corrected(&walk.here) and fabs(walk.here.root) < 0.99 * self.nearness():
            if not walk.has_anchors:
                walk.anchor = -1
                self.head_for(walk, -self.nearness())
                return
            interpolate(&walk.here, &walk.anchors[0], &walk.anchors[1])
        self.settle(walk)

    cdef void retreat(self, Walk* walk) noexcept nogil:
        """From a stop that has no restricted maximum. If r* accepts the one before, the end lies between them."""
        cdef Stop before = walk.before
        cdef double sign = walk.path.sign
        if walk.is_test or walk.stops == 0 or not 0 < sign * before.root < walk.aim:
            finish(walk, NAN, IRREGULAR)
            return
        walk.low, walk.high = (walk.low, walk.aim) if sign > 0 else (-walk.aim, walk.high)
        walk.stops, walk.path.progress = walk.stops + 1, LOST
        if walk.high - walk.low < LAST_CHANGE or walk.stops >= MOST_STOPS:
            finish(walk, before.value, JUMP)
        else:
            self.head_for(walk, (walk.low + walk.high) / 2)

    cdef void settle(self, Walk* walk) noexcept nogil:
        """An end is found by secants, within a bracket, since the correction jumps where a fit meets an edge."""
        cdef Stop here = walk.here, before = walk.before
        if walk.is_test:
            finish(walk, here.root + here.correction, here.form)
            return
        cdef double excess = here.root + here.correction - walk.goal, slope = 1, rate = 0
        cdef bint is_jump = fabs(excess) > AGREEMENT
        if here.is_at_end and excess * here.root <= 0:
            finish(walk, here.value, here.form)
            return
        walk.low, walk.high = (here.root, walk.high) if excess < 0 else (walk.low, here.root)
        if walk.stops > 0 and here.root != before.root:
            slope = max(1 + (here.correction - before.correction) / (here.root - before.root), 0.1)
            rate = (here.value - before.value) / (here.root - before.root)
        cdef double root = here.root - min(max(excess / slope, -2), 2)
        if not walk.low <= root <= walk.high or (walk.stops > 8 and walk.high - walk.low < INFINITY):
            root = (walk.low + walk.high) / 2
        if fabs(excess) < LAST_CHANGE or walk.high - walk.low < LAST_CHANGE:
            finish(walk, here.value + (0 if is_jump else rate * (root - here.root)), JUMP if is_jump else here.form)
            return
        walk.before, walk.stops = here, walk.stops + 1
        if walk.stops >= MOST_STOPS:
            finish(walk, NAN, UNDEFINED)
            return
        self.head_for(walk, root)

    cdef void head_for(self, Walk* walk, double root) noexcept nogil:
        """From where the path is, unless it is lost or on the other side of the estimate."""
        cdef Path* path = &walk.path
        walk.aim = fabs(root)
        if path.progress == LOST or root * path.sign < 0 or walk.anchor != 0:
            self.newton.begin(path, copysign(1, root))
            return
        path.progress, path.steps = UNDER_WAY, 1
        memset(path.step, 0, self.size * sizeof(double))
        memset(path.travel, 0, self.size * sizeof(double))

    cdef double nearness(self) noexcept nogil:
        """The rounding of the log-likelihood enters the correction over the cube of the root."""
        return max(NEAR, cbrt(1e7 * DBL_EPSILON * fabs(self.newton.peak.value)))

    cdef bint is_on_edge(self, const double* point, int index) noexcept nogil:
        cdef double room = min(point[index] - self.likelihood.low[index], self.likelihood.high[index] - point[index])
        return room == 0 or room * stiffness(self.newton.here, self.size, index) < ON_EDGE

    cdef bint has_edge(self, const double* point) noexcept nogil:
        """Other than the pivot's."""
        for index in range(self.size):
            if not self.likelihood.locked[index] and index != self.newton.pivot and self.is_on_edge(point, index):
                return True
        return False

    cdef bint measure(self, Walk* walk, Target target, Stop* stop) noexcept nogil:
        """At the path's point. False unless that is the stop that was wanted."""
        cdef const double* point = walk.path.point
        cdef const double* estimate = point_in(self.newton.fit, self.size)
        cdef double effect = 0, inner_effect = 0, each
        self.newton.here = &self.newton.elsewhere
        self.likelihood.evaluate(point, 2, &self.newton.elsewhere)
        if not (fabs(self.newton.here.value) < INFINITY and target.expand(point, &self.newton.target)):
            return False
        stop.value, stop.correction, stop.form = self.newton.target.value, 0, IRREGULAR
        stop.root = walk.path.sign * sqrt(2 * max(self.newton.here.value - self.newton.peak.value, 0))
        for i in range(self.size):
            self.newton.held[i] = self.likelihood.locked[i]
            if not self.newton.held[i]:
                each = fabs(self.newton.target.gradient[i]) / stiffness(self.newton.here, self.size, i)
                effect, inner_effect = max(effect, each), max(inner_effect, 0 if self.is_on_edge(point, i) else each)
        stop.is_at_end = inner_effect < 1e-4 * effect
        if walk.stops == 0 and walk.anchor == 0:
            if walk.is_test and fabs(fabs(stop.root) - walk.check) > AGREEMENT:
                return False
            if fabs(stop.value - (walk.goal if walk.is_test else walk.check)) > (
                AGREEMENT * effect + 8 * DBL_EPSILON * fabs(stop.value)
            ):
                return False
        if stop.is_at_end and (walk.is_test or walk.anchor != 0):
            stop.form = AT_END
        if self.covariances is None or stop.form == AT_END or not self.newton.choose_pivot() or self.has_edge(point):
            return True
        if self.is_on_edge(point, self.newton.pivot) and not stop.is_at_end:
            return True
        stop.form = walk.form  # once empirical, always so
        if fabs(stop.root) < 0.99 * self.nearness() and walk.anchor == 0:
            return True
        if stop.form == EMPIRICAL or not self.covariances.sum_expected(estimate, point):
            stop.form = walk.form = EMPIRICAL
            if not self.covariances.sum_empirical(estimate, point):
                return False
        stop.correction = self.log_ratio(target, stop.root) / stop.root
        if not fabs(stop.correction) < INFINITY:
            stop.correction, stop.form = 0, UNDEFINED
        return True

    cdef double log_ratio(self, Target target, double root) noexcept nogil:
        """log(u / r), or NaN. Each column of T is a step that the pivot makes up for, and q takes the pivot's place."""
        cdef const int* free = self.covariances.free
        cdef const double* sums = self.covariances.sums
        cdef const double* pull = self.newton.target.gradient
        cdef const double* peak = self.newton.peak.hessian
        cdef int count = self.covariances.n_free, width = 2 * count + 1, size = self.size, pivot = self.newton.pivot
        cdef int place = 0
        cdef double* matrix = self.matrix
        cdef double* least = self.newton.solution
        cdef double sign = -copysign(1, root) * copysign(1, pull[pivot])
        for a in range(count):
            place = a if free[a] == pivot else place
            least[a] = SINGULAR * max(sums[a * width + a], peak[free[a] * (size + 1)])
            memcpy(matrix + a * count, sums + a * width, count * sizeof(double))
        cdef double total = -log(fabs(root)) - log_determinant(count, matrix, least, &sign)
        for a in range(count):
            least[a] = 0
            for b in range(count):
                matrix[a * count + b] = peak[free[a] * size + free[b]]
        total += log_determinant(count, matrix, least, &sign) / 2
        for a in range(count):
            row = sums + a * width + count
            for b in range(count):
                matrix[a * count + b] = row[count] if b == place else row[b] - pull[free[b]] / pull[pivot] * row[place]
        total += log_determinant(count, matrix, NULL, &sign)
        total -= self.newton.log_curvature(target.has_curvature) / 2
        return total if sign > 0 else NAN


@cython.final
cdef class ParameterWalks:
    """r* for a parameter. A walk starts from the profiler's restricted fit, which may lie on another branch."""

    def __init__(self, Profiler profiler not None):
        self.profiler, self.roots = profiler, SignedRoot(profiler.likelihood, True)
        self.target, self.walk = ParameterTarget(profiler.likelihood), new_walk(profiler.likelihood)
        self.null_values = profiler.likelihood.workspace.doubles(profiler.size)

    cdef double test(self, const double* record, int index, const double* null_values) noexcept nogil:
        """Returns the likelihood-ratio statistic, and leaves r* in `walk`."""
        cdef double statistic = self.profiler.statistic(record, null_values, PROFILE)
        finish(&self.walk, NAN, IRREGULAR)
        if statistic < INFINITY:
            self.follow(index, True, null_values[index], sqrt(statistic))
        return statistic

    cdef double end(self, const double* record, int index, double goal, double profile_end) noexcept nogil:
        """Where r* is `goal`. Failing that, the end of the profile interval stands."""
        cdef int size = self.profiler.size, remarks = self.profiler.remarks
        cdef bint is_known = errors_in(record, size)[index] == 0
        finish(&self.walk, NAN, EXPECTED if is_known else IRREGULAR)
        if is_known or not is_inside(self.roots.likelihood.family, index, profile_end):
            return profile_end
        for i in range(size):
            self.null_values[i] = profile_end if i == index else NAN
        if self.profiler.statistic(record, self.null_values, PROFILE) < INFINITY:
            self.follow(index, False, goal, profile_end)
        self.profiler.remarks = remarks  # the profile interval has had its say
        return self.walk.result if self.walk.result == self.walk.result else profile_end

    cdef void follow(self, int index, bint is_test, double goal, double check) noexcept nogil:
        cdef Walk* walk = &self.walk
        cdef int size = self.profiler.size
        cdef const double* restricted = point_in(self.profiler.restricted, size)
        cdef double sign = copysign(1, goal - point_in(self.profiler.fit, size)[index] if is_test else goal)
        if not self.roots.newton.attach(self.profiler.fit):
            return
        self.target.index = index
        self.roots.begin(walk, is_test, goal, sign, check)
        memcpy(walk.path.point, restricted, size * sizeof(double))
        self.roots.head_for(walk, sign * (3 + 2 * check) if is_test else goal)
        while not walk.is_finished:
            self.roots.proceed(walk, self.target)


@cython.final
cdef class FunctionWalks(Inquirer):
    """For a function that only Python can evaluate. The arrays are over the samples, and a sign of 0 skips one.

    For an interval, `results` starts with the ends of the profile interval.
    """

    def __init__(self, Likelihood likelihood, bint is_test, bint corrects, goals, signs, results, forms):
        self.roots, self.is_test = SignedRoot(likelihood, corrects), is_test
        self.target = DifferencedTarget(likelihood, corrects)
        self.most_points, self.arrays = self.target.most_points, (goals, signs, results, forms)
        self.goals, self.signs = doubles_of(goals, signs.size), doubles_of(signs, signs.size)
        self.results, self.forms = doubles_of(results, signs.size), doubles_of(forms, signs.size)

    cdef int allocate(self, Py_ssize_t count) except -1:
        self.walks = <Walk*>self.roots.likelihood.workspace.take(count, sizeof(Walk))
        for index in range(count):
            self.walks[index] = new_walk(self.roots.likelihood)
        return 0

    cdef bint is_wanted(self, Py_ssize_t sample) noexcept nogil:
        return self.signs[sample] != 0

    cdef int proceed(
        self, Py_ssize_t index, Py_ssize_t sample, const double* record, const double* values, double* points
    ) noexcept nogil:
        cdef Walk* walk = self.walks + index
        cdef int count = 0
        self.target.values, self.target.spacing = values, walk.spacing
        if self.roots.likelihood.hints.swaps_labels or not self.roots.newton.attach(record):
            finish(walk, NAN, IRREGULAR)
        elif values == NULL:
            check = NAN if self.is_test else self.results[sample]
            self.roots.begin(walk, self.is_test, self.goals[sample], self.signs[sample], check)
        else:
            self.roots.proceed(walk, self.target)
        if not walk.is_finished:
            self.roots.newton.choose_spacing(walk.spacing)
            count = self.target.lay_stencil(walk.path.point, points)
        if count == 0:
            self.results[sample], self.forms[sample] = walk.result, <int>(walk.form if walk.is_finished else IRREGULAR)
        return count
