"""Integrates a cluster's effect out, with as many nodes as the tolerance takes.

A rule's error is measured by its integrals of the integrand's first two derivatives, whose true values are known.
Adaptive Gauss-Hermite rules (Liu and Pierce 1994) serve an integrand with one smooth peak. Any other, such as that of
all zeros under a large standard deviation, is cut into Gauss-Lobatto panels.
"""

from functools import cache

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, exp, fabs, log, sqrt

from _likecore.base.arrays cimport doubles_of
from _likecore.base.tolerances cimport LINK_REACH
from _likecore.criteria.integrand cimport from_node, place_node
from _likecore.model.interface cimport Workspace
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport LOG_SQRT_2PI


cdef enum:
    MOST_NODES = 16384
    MOST_STEPS = 200  # towards a mode
    FIRST_LEVEL = 1

cdef double TOLERANCE = 1e-6  # of the whole log-likelihood. The measure of the error overstates it
cdef double CURVATURE_TOLERANCE = 1e-6  # of a panel's share in the Hessian
cdef double SUMMAND_ROUNDING = 1e-13
cdef double NEAR_MODE = 0.3  # in spreads. After a step this short, the mode is near enough to centre a rule on
cdef double NEGLIGIBLE = -32  # the logarithm of a share of the peak
cdef double BULK = 8, FARTHEST = 40  # of a standard normal: beyond these its density is negligible, and underflows
cdef double NARROWEST = 1e-7  # of the spread. A panel this narrow that is still not smooth has a kink or a jump


@cache
def _rules():
    """The nodes and weights of each Gauss-Hermite rule, and last of Gauss-Lobatto's on (0, 1)."""
    from numpy.polynomial import Legendre, hermite_e

    rules = []
    for count in (4, 8, 12, 16, 20, 24, 32, 40, 48, 64):
        nodes, weights = hermite_e.hermegauss(count)
        rules.append(np.array([nodes, weights * np.exp(nodes**2 / 2)]))
    polynomial = Legendre.basis(15)
    nodes = np.concatenate([[-1], polynomial.deriv().roots(), [1]])
    return [*rules, np.array([(1 + nodes) / 2, 1 / (15 * 16 * polynomial(nodes) ** 2)])]


cdef Rule as_rule(table) except *:
    cdef int count = table.shape[1]
    cdef const double* nodes = doubles_of(table, 2 * count)
    return Rule(count, nodes, nodes + count)


cdef inline double highest(const double* values, int count) noexcept nogil:
    cdef double top = -INFINITY
    for node in range(count):
        top = max(top, values[node])
    return top


@cython.final
cdef class Integrator:
    """With `is_unimodal`, theory says that each integrand has one peak."""

    def __init__(self, Integrand integrand, bint is_unimodal, Workspace workspace):
        self.integrand, self.is_unimodal, self.tables = integrand, is_unimodal, _rules()
        self.has_link = integrand.predictors.parts[integrand.index].has_link
        self.hermite = <Rule*>workspace.take(len(self.tables), sizeof(Rule))
        for table in self.tables[: len(self.tables) - 1]:
            self.hermite[self.n_levels] = as_rule(table)
            self.n_levels += table.shape[1] <= integrand.predictors.inner.block
        self.lobatto = as_rule(self.tables[len(self.tables) - 1])
        self.peaks = <Peak*>workspace.take(integrand.capacity, sizeof(Peak))
        self.nodes.effect, self.nodes.weight = workspace.doubles(MOST_NODES), workspace.doubles(MOST_NODES)
        self.nodes.value, self.nodes.slope = workspace.doubles(MOST_NODES), workspace.doubles(MOST_NODES)
        self.nodes.curvature, self.nodes.residue = workspace.doubles(MOST_NODES), workspace.doubles(MOST_NODES)

    cdef void forget(self) noexcept nogil:
        """For a new sample."""
        self.tolerance = TOLERANCE / self.integrand.n_clusters
        for cluster in range(self.integrand.n_clusters):
            self.peaks[cluster] = Peak(0, 1, FIRST_LEVEL)

    cdef double integrate(self, Py_ssize_t cluster) noexcept nogil:
        """The cluster's log-likelihood. The nodes are left with the effect's conditional probabilities as weights."""
        cdef Peak* peak = self.peaks + cluster
        cdef bint is_done = False, is_certain = self.integrand.deviation == 0
        self.integrand.select(cluster)
        self.kinks, self.has_jump = 0, False
        if is_certain:
            peak[0] = Peak(0, 1, 0)
        elif not self.find_peak(peak, NEAR_MODE):
            return -INFINITY
        while (self.is_unimodal or is_certain) and not is_done and peak.level < self.n_levels:
            error = self.hermite_error(peak)
            is_done = is_certain or error <= self.tolerance + 100 * DBL_EPSILON * fabs(self.top)
            if error > 1e4 * self.tolerance and not is_certain:
                peak.level += 1
            if not is_done:
                peak.level += 1
            elif error < 1e-4 * self.tolerance and peak.level > 0:
                peak.level -= 1
        if not is_done:
            peak.level = self.n_levels - 1
            if not self.integrate_by_panels(peak):
                return NAN
        for node in range(self.count):
            self.nodes.weight[node] /= self.mass
        for node in range(MOST_NODES - 2 * self.kinks, MOST_NODES):
            self.nodes.weight[node] /= self.mass
        return self.top + log(self.mass) - LOG_SQRT_2PI if self.top > -INFINITY else -INFINITY

    cdef Peak highest_peak(self, Py_ssize_t cluster) noexcept nogil:
        """To full precision, from the best node of the cluster's rule."""
        cdef Peak peak = Peak(0, 1, 0)
        self.integrate(cluster)
        for node in range(self.count):
            peak.mode = self.nodes.effect[node] if self.nodes.value[node] == self.top else peak.mode
        if self.integrand.deviation > 0:
            self.find_peak(&peak, 1e-10)
        return peak

    cdef bint find_peak(self, Peak* peak, double nearness) noexcept nogil:
        """Newton's method within a bracket, from the last mode. False if no effect makes the cluster possible."""
        cdef Nodes at = self.nodes
        cdef double low = -INFINITY, high = INFINITY, last = NAN, stride = INFINITY, step = 0
        cdef double reach = LINK_REACH / self.integrand.deviation if self.has_link else INFINITY
        cdef double smooth = reach / 16  # a step over which the curvature can be trusted
        place_node(at, 0, peak.mode, 0)
        for _ in range(MOST_STEPS):
            self.integrand.evaluate(at, 1, False)
            here = at.effect[0]
            if at.value[0] == -INFINITY or at.slope[0] != at.slope[0]:
                if last != last:
                    if not self.find_possible(at.effect):
                        return False
                    continue
                step = (last - here) * INFINITY
            else:
                last, peak.mode = here, here
                peak.spread = 1 / sqrt(-at.curvature[0]) if -INFINITY < at.curvature[0] < -1 else 1
                step = at.slope[0] * peak.spread * peak.spread
            if fabs(step) <= min(nearness * peak.spread, smooth):
                peak.mode += step if self.is_unimodal else 0
                return True
            low, high = (here, high) if step > 0 else (low, here)
            if high - low < NARROWEST * peak.spread:
                return True
            if high - low < INFINITY and not (low < here + step < high and fabs(step) < stride / 2):
                step = (low + high) / 2 - here
            elif high - low == INFINITY and not fabs(step) < min(reach, stride / 2):
                step = copysign(min(reach, max(fabs(step), 2 * stride) if stride < INFINITY else reach), step)
                reach *= 2
            at.effect[0], stride = here + step, fabs(step)
        return True

    cdef bint find_possible(self, double* effect) noexcept nogil:
        """Where the support moves with the effect."""
        for turn in range(2 * <int>FARTHEST + 1):
            effect[0] = (turn + 1) // 2 * (1 if turn % 2 else -1)
            self.integrand.evaluate(self.nodes, 1, False)
            if self.nodes.value[0] > -INFINITY and self.nodes.slope[0] == self.nodes.slope[0]:
                return True
        return False

    cdef double hermite_error(self, const Peak* peak) noexcept nogil:
        """Applies the peak's rule. The integrals of the derivatives should be 0."""
        cdef Rule rule = self.hermite[peak.level]
        cdef Nodes nodes = self.nodes
        cdef double first = 0, second = 0, mass = 0
        self.count, self.is_kept = rule.count, rule.count <= self.integrand.most_kept()
        for node in range(rule.count):
            place_node(nodes, node, peak.mode, peak.spread * rule.nodes[node])
        self.integrand.evaluate(nodes, rule.count, self.is_kept)
        self.top = highest(nodes.value, rule.count)
        for node in range(rule.count):
            nodes.weight[node] = nodes.value[node] - self.top
        simd.kernels.exponentials(nodes.weight, rule.count, 1, peak.spread, nodes.weight)
        for node in range(rule.count):
            weight = nodes.weight[node] * rule.weights[node] if nodes.value[node] - self.top > 4 * NEGLIGIBLE else 0
            nodes.weight[node], mass = weight, mass + weight
            if weight > 0:
                first += weight * nodes.slope[node]
                second += weight * (nodes.curvature[node] + nodes.slope[node] * nodes.slope[node])
        self.mass = mass
        cdef double error = peak.spread * (fabs(first) + peak.spread * fabs(second) / 4) / mass
        return error if error == error else INFINITY

    cdef bint integrate_by_panels(self, const Peak* peak) noexcept nogil:
        """Outwards from the mode, until nothing more is to be found. False if that takes too many nodes."""
        cdef Nodes end
        cdef bint has_fallen, may_rise
        self.count, self.is_kept, self.top, self.mass = 0, False, -INFINITY, 0
        for sign in range(-1, 2, 2):
            here, width = peak.mode, 3 * peak.spread
            while True:
                there = here + sign * width
                if not self.add_panel(here, there, peak):
                    return False
                end = from_node(self.nodes, self.count)
                place_node(end, 0, there, 0)
                self.integrand.evaluate(end, 1, False)
                has_fallen = not end.value[0] - self.top > NEGLIGIBLE + log(peak.spread)
                may_rise = sign * there < FARTHEST and sign * (end.slope[0] + there) > 1e-3 and end.value[0] > -INFINITY
                if has_fallen and (self.is_unimodal or not (may_rise or sign * there < BULK)):
                    break
                here, width = there, 2 * width if self.is_unimodal else min(2 * width, BULK / 2)
                width = max(width, fabs(here) / 8)
        for node in range(self.count):
            self.nodes.weight[node] *= exp(self.nodes.value[node] - self.top)
        for node in range(MOST_NODES - 2 * self.kinks, MOST_NODES):
            self.nodes.weight[node] *= exp(self.nodes.value[node] - self.top)
        return True

    cdef bint add_panel(self, double near, double far, const Peak* peak) noexcept nogil:
        """Halves it until the integrals of the derivatives match the changes between its ends."""
        cdef Nodes nodes = from_node(self.nodes, self.count)
        cdef int count = self.lobatto.count, last = count - 1
        cdef double width = far - near, mass = 0, first = 0, second = 0, gross = 0, spread = peak.spread
        if self.count + count + 2 * self.kinks + 3 > MOST_NODES or self.integrand.sample.interrupted[0]:
            return False
        for node in range(count):
            place_node(nodes, node, near, width * self.lobatto.nodes[node])
        self.integrand.evaluate(nodes, count, False)
        cdef double top = highest(nodes.value, count)
        if top == -INFINITY:
            return True
        if top > self.top:
            self.top, self.mass = top, self.mass * exp(self.top - top)
        for node in range(count):
            height = exp(nodes.value[node] - self.top)
            slope = height * nodes.slope[node] if height > 0 else 0
            curvature = height * nodes.curvature[node] + slope * nodes.slope[node] if height > 0 else 0
            weight, side = width * self.lobatto.weights[node], 1 if node == last else -1 if node == 0 else 0
            mass += fabs(weight) * height
            first += weight * slope - side * height
            second += weight * curvature - side * slope
            gross += fabs(weight * curvature) + fabs(slope)
        cdef double finest = min(spread, 1 / self.integrand.deviation) if self.has_link else spread
        cdef double known = self.mass + mass, rounding = 100 * DBL_EPSILON * fabs(self.top)
        # Each miss, as a share of the integral. Even the narrowest peak has about `finest` of that.
        cdef double share = max(spread, fabs(width) / 8) / max(known, finest / 1000)
        cdef bint is_smooth = (
            share * fabs(first) <= self.tolerance / 4 + rounding
            and share * spread * (fabs(second) - SUMMAND_ROUNDING * gross) <= CURVATURE_TOLERANCE + rounding
        )
        if not is_smooth and fabs(width) > NARROWEST * finest + 64 * DBL_EPSILON * fabs(near):
            return self.add_panel(near, near + width / 2, peak) and self.add_panel(near + width / 2, far, peak)
        self.mass = known
        if is_smooth:
            for node in range(count):
                nodes.weight[node] = fabs(width) * self.lobatto.weights[node]
            self.count += count if mass > exp(NEGLIGIBLE) * known else 0
            return True
        self.has_jump |= spread * fabs(first) > 1e-4 * max(known, spread / 100)
        self.kinks += 1
        cdef Nodes pair = self.kink_at(self.kinks - 1)
        place_node(pair, 0, near, 0)
        place_node(pair, 1, far, 0)
        pair.value[0], pair.value[1] = nodes.value[0], nodes.value[last]
        pair.weight[0] = pair.weight[1] = fabs(width) / 2
        return True

    cdef Nodes kink_at(self, int number) noexcept nogil:
        return from_node(self.nodes, MOST_NODES - 2 * (number + 1))
