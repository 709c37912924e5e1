"""What the penalties share. Each is half a log-determinant of the expected information, on the links' scales."""

from libc.math cimport INFINITY, NAN, fabs, log, sqrt
from libc.string cimport memcmp, memcpy, memset

from _likecore.base.interrupt cimport Interrupt
from _likecore.criteria.volume cimport factor_counted
from _likecore.model.interface cimport (
    DEPENDENT, SHARE, Parameters, is_closed, is_logarithmic, lower, stretch, term_count, unchain,
)
from _likecore.optimize.objective cimport Expansion


cdef double WIDTH = 5e-4  # of a difference, in standard errors: the slope is then right to about 1e-8 of one


def penalize(Family family not None, penalty, is_free, is_chosen):
    """The same family, fitted with this kind of `Penalty`."""
    cdef Family twin = type(family)(*family.recipe)
    twin.hints, twin.needs_moderate_units = penalty(family, is_free, is_chosen), True
    return twin


cdef inline double link_slope(Family family, int index, double value) noexcept nogil:
    """Of a parameter along its identity, log or logit link. Those of a group of shares multiply to its Jacobian."""
    cdef double low = family.low[index], high = family.high[index]
    if family.ranges[index] == SHARE:
        return value
    if low > -INFINITY and high < INFINITY:
        return (value - low) * (high - value) / (high - low)
    return value - low if low > -INFINITY else high - value if high < INFINITY else 1


cdef inline double sharpness(double slope, double curvature) noexcept nogil:
    """Of the plain likelihood. At a penalised peak its curvature can be 0, but its slope is then the penalty's."""
    return max(fabs(curvature), slope * slope)


cdef class Penalty(Criterion):
    def __init__(self, Family family not None, is_free, is_chosen):
        Criterion.__init__(self, family.hints)
        self.family, self.is_free, self.is_chosen = family, tuple(is_free), tuple(is_chosen)

    def amend_recipe(self, constructor, arguments):
        return penalize, (self.family, type(self), self.is_free, self.is_chosen)


cdef class Penalized(Likelihood):
    """A subclass gives `penalty_at`. By default its derivatives are differences."""

    def __init__(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        Likelihood.__init__(self, family, given, capacity, interrupt)
        cdef Penalty penalty = family.hints
        self.is_sum = False
        self.is_chosen = <bint*>self.workspace.take(self.size, sizeof(bint))
        self.is_counted = <bint*>self.workspace.take(self.size, sizeof(bint))
        self.is_varied = <bint*>self.workspace.take(self.size, sizeof(bint))
        for index in range(self.size):
            self.is_chosen[index], self.is_varied[index] = penalty.is_chosen[index], penalty.is_free[index]
        self.added, self.kept = self.workspace.doubles(family.n_terms), self.workspace.doubles(family.n_terms)
        self.widths, self.centre = self.workspace.doubles(self.size), self.workspace.doubles(self.size)
        self.step, self.trial = self.workspace.doubles(self.size), self.workspace.doubles(self.size)
        if family.has_covariates:
            self.volume = Volume(self, penalty.family, capacity, penalty.is_chosen)

    cdef void reduce(self) noexcept nogil:
        Likelihood.reduce(self)
        if self.volume is not None:
            self.volume.design.prepare(&self.sample)

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        cdef int size = self.size
        Likelihood.evaluate(self, point, order, out)
        if not fabs(out.value) < INFINITY:
            return
        if order > 0:
            for index in range(size):
                self.choose_width(point, index, sharpness(out.gradient[index], out.hessian[index * size + index]))
        self.put_penalty(point, order, False)
        out.value -= self.added[0]
        if order > 0:
            for i in range(size):
                out.gradient[i] -= self.added[1 + i]
                for j in range(0 if self.scoring else size):
                    out.hessian[i * size + j] -= self.added[1 + size + lower(i, j)]

    cdef void natural_terms(self, const double* point, int order) noexcept nogil:
        cdef int size = self.size, count = term_count(size, order)
        Likelihood.natural_terms(self, point, order)
        if not fabs(self.terms[0]) < INFINITY:
            return
        memcpy(self.kept, self.terms, count * sizeof(double))
        if order > 0:
            for index in range(size):
                stretching = stretch(&self.parameters.current, point, index)
                curvature = sharpness(self.kept[1 + index], self.kept[1 + size + lower(index, index)])
                self.choose_width(point, index, curvature * stretching * stretching)
        self.put_penalty(point, order, True)
        if order > 0:
            unchain(&self.parameters.current, size, point, self.added)
        for index in range(count):
            self.terms[index] = self.kept[index] + self.added[index]

    cdef double penalty_at(self, const double* point) noexcept nogil:
        """Required."""
        return NAN

    cdef void put_penalty(self, const double* point, int order, bint is_exact) noexcept nogil:
        """Fills `added`. Unless it `is_exact`, the Hessian need only be good enough to climb by."""
        self.added[0] = self.penalty_at(point)
        if order > 0:
            self.difference(point)

    cdef void choose_width(self, const double* point, int index, double curvature) noexcept nogil:
        """0 for a step that the penalty does not depend on, or that cannot be taken."""
        cdef const Parameters* current = &self.parameters.current
        cdef int partner = current.partner[index]
        cdef double width = 1 / sqrt(curvature)
        if is_logarithmic(current.ranges[index]) or not width < INFINITY:
            width = min(1, width) if width == width else 1
        if current.reach != NULL:
            width = min(width, current.reach[index])
        cdef bint is_varied = self.is_varied[index] or (partner >= 0 and self.is_varied[partner])
        cdef bint can_move = current.state[index] != DEPENDENT and point[index] < INFINITY
        self.widths[index] = WIDTH * width if is_varied and can_move else 0

    cdef double penalty_after(self, int first, int second, double sign) noexcept nogil:
        """A difference from the centre, along one step or two."""
        memset(self.step, 0, self.size * sizeof(double))
        self.step[first], self.step[second] = sign * self.widths[first], sign * self.widths[second]
        self.parameters.move(self.centre, self.step, self.trial)
        return self.penalty_at(self.trial)

    cdef void difference(self, const double* point) noexcept nogil:
        """Completes `added`. Beside a closed edge the differences are centred further in, and carried back."""
        cdef int size = self.size
        cdef double* slopes = self.added + 1
        cdef double* triangle = slopes + size
        cdef const double* widths = self.widths
        cdef double middle = self.added[0]
        memset(slopes, 0, (term_count(size, 2) - 1) * sizeof(double))
        for i in range(size):
            self.centre[i] = point[i]
            if is_closed(self.parameters.current.ranges[i]):
                self.centre[i] = min(max(point[i], self.family.low[i] + widths[i]), self.family.high[i] - widths[i])
        if memcmp(self.centre, point, size * sizeof(double)):
            middle = self.penalty_at(self.centre)
        for i in range(size):
            if widths[i] == 0:
                continue
            ahead, behind = self.penalty_after(i, i, 1) - middle, self.penalty_after(i, i, -1) - middle
            slopes[i], triangle[lower(i, i)] = (ahead - behind) / (2 * widths[i]), (ahead + behind) / widths[i] ** 2
            for j in range(i):
                if widths[j] > 0:
                    both = self.penalty_after(i, j, 1) + self.penalty_after(i, j, -1) - 2 * middle
                    both -= ahead + behind + triangle[lower(j, j)] * widths[j] ** 2
                    triangle[lower(i, j)] = both / (2 * widths[i] * widths[j])
        for j in range(size):
            if self.centre[j] != point[j]:
                for i in range(size):
                    slopes[i] += triangle[lower(i, j)] * (point[j] - self.centre[j])

    cdef double half_log_determinant(self, const double* point, double least) noexcept nogil:
        """With a positive `least`, it leaves out what is on an edge, and directions with less information."""
        cdef double total = 0
        for index in range(self.size):
            slope = link_slope(self.family, index, point[index])
            self.is_counted[index] = self.is_chosen[index] and not (least > 0 and slope == 0)
            if self.is_counted[index] and slope != 1:
                total += log(slope)
        return total + (self.of_plain_sample(point) if self.volume is None else self.volume.measure(point, least))

    cdef double of_plain_sample(self, const double* point) noexcept nogil:
        """The last share of each group takes up the steps of the others."""
        cdef double* triangle = self.terms
        cdef const int* groups = self.family.groups
        if not self.sum_information(point):
            return NAN
        for last in range(self.size - 1, -1, -1):
            if groups[last] < 0 or not self.is_counted[last] or is_followed(groups, self.is_chosen, last, self.size):
                continue
            self.is_counted[last] = False
            for i in range(groups[last], last):
                across, own = triangle[lower(i, last)], triangle[lower(i, i)]
                for j in range(self.size):
                    triangle[lower(i, j)] -= triangle[lower(last, j)]
                triangle[lower(i, i)] = own - 2 * across + triangle[lower(last, last)]
        for i in range(self.size):
            for j in range(0 if self.is_counted[i] else self.size):
                triangle[lower(i, j)] = 0
        return factor_counted(self.size, triangle, self.is_counted, NULL)


cdef inline bint is_followed(const int* groups, const bint* is_chosen, int index, int size) noexcept nogil:
    """By another chosen share of its group."""
    for later in range(index + 1, size):
        if groups[later] == groups[index] and is_chosen[later]:
            return True
    return False
