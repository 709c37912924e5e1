"""The marginal log-likelihood of clusters, with its score and Hessian.

The standard deviation is a coefficient whose column is the standard normal effect. Given a cluster's data, its score is
the mean of the rows' score, and its Hessian is the mean of theirs plus the variance of that score (Louis 1982).
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memset

from _likecore.criteria.integrand cimport MOST_AT_ONCE, from_node
from _likecore.model.interface cimport lower, term_count
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Band, Part, add_dots, add_products


cdef double HAIR = 1e-100  # a standard deviation at which the slope has its sign, though at 0 there is none
cdef double VAST = 1e6  # link units. Each cluster's likelihood is then within about 1e-6 of its limit
cdef double LOSS_OF_DISAGREEING = 0.5  # safely below log(2)


@cython.final
cdef class Marginal:
    """Derivatives are along the orthogonal columns of the integrand's design."""

    def __init__(self, Integrator integrator, Workspace workspace):
        self.integrator, self.integrand, self.design = integrator, integrator.integrand, integrator.integrand.design
        self.size, self.k = self.design.size, self.integrand.predictors.k
        self.expected = workspace.doubles(lower(self.k, 0) * self.integrand.capacity)
        self.tilted = workspace.doubles(self.k * self.integrand.capacity)
        self.means, self.products = workspace.doubles(self.size), workspace.doubles(lower(self.size, 0))
        self.weighted, self.crossed = workspace.doubles(MOST_AT_ONCE), workspace.doubles(self.size)
        self.scores = <const double**>workspace.take(self.size, sizeof(double*))
        for place in range(self.size):
            self.scores[place] = self.integrand.scores + place * MOST_AT_ONCE
        self.is_on_link, self.shrunk = <bint*>workspace.take(self.size, sizeof(bint)), workspace.doubles(self.size)
        cdef bint has_cuts = self.integrand.predictors.inner.has_own_link
        cdef Part part = self.design.parts[self.integrand.index]
        for a in range(self.size):
            self.is_on_link[a] = part.first <= a < part.first + part.count or a == self.size - 1 or has_cuts

    cdef void put_shrunk_terms(self, const double* point, double deviation, int order, double* terms) noexcept nogil:
        cdef int last = self.size - 1
        for a in range(last):
            self.shrunk[a] = deviation / point[last] * point[a] if self.is_on_link[a] else point[a]
        self.shrunk[last] = deviation
        self.put_integrals(self.shrunk, order, terms)

    cdef bint put_limiting_terms(self, const double* point, int order, double* terms) noexcept nogil:
        """Beyond a VAST standard deviation, only the coefficients' ratios to it count, as in the limit.

        What is left of the way there goes as 1 over the deviation, so it equals the gain from half that deviation.
        False if there is no such limit: a cluster whose rows disagree loses log(2) or more with each doubling.
        """
        cdef int last = self.size - 1
        cdef double deviation = point[last], ratio = VAST / deviation, slope = 0, curvature = 0
        cdef double* triangle = terms + 1 + self.size
        cdef double* along = self.means
        self.put_shrunk_terms(point, VAST / 2, 0, terms)
        cdef double halfway = terms[0]
        self.put_shrunk_terms(point, VAST, order, terms)
        if not fabs(terms[0] - halfway) < LOSS_OF_DISAGREEING:
            return False
        terms[0] += terms[0] - halfway
        if order == 0:
            return True
        for a in range(last):  # how the shrunk point moves with the standard deviation
            along[a] = simd.kernels.dot(self.design.inverse + a * self.size, self.shrunk, last)
            along[a] = -along[a] / deviation if self.is_on_link[a] else 0
        for a in range(last):
            cross = 0.0
            for b in range(last):
                cross += triangle[lower(a, b)] * along[b]
            slope, curvature = slope + terms[1 + a] * along[a], curvature + cross * along[a]
            triangle[lower(last, a)] = ratio * (cross - terms[1 + a] / deviation) if self.is_on_link[a] else cross
        terms[1 + last], triangle[lower(last, last)] = slope, curvature - 2 * slope / deviation
        for a in range(last):
            factor = ratio if self.is_on_link[a] else 1
            terms[1 + a] *= factor
            for b in range(a + 1):
                triangle[lower(a, b)] *= factor * (ratio if self.is_on_link[b] else 1)
        return True

    cdef void put_terms(self, const double* point, int order, double* terms) noexcept nogil:
        cdef bint is_vast = point[self.size - 1] > VAST and self.integrator.has_link
        if not (is_vast and self.put_limiting_terms(point, order, terms)):
            self.put_integrals(point, order, terms)

    cdef void put_integrals(self, const double* point, int order, double* terms) noexcept nogil:
        cdef int size = self.size
        cdef bint has_jump = False
        self.terms = <double*>memset(terms, 0, term_count(size, order) * sizeof(double))
        self.integrand.move_to(point)
        if order > 0:
            for pair in range(lower(self.k, 0)):
                memset(self.expected + pair * self.integrand.capacity, 0, self.integrand.sample.rows * sizeof(double))
            for j in range(self.k):
                memset(self.tilted + j * self.integrand.capacity, 0, self.integrand.sample.rows * sizeof(double))
        for cluster in range(self.integrand.n_clusters):
            terms[0] += self.integrator.integrate(cluster) if not self.integrand.sample.interrupted[0] else NAN
            if not fabs(terms[0]) < INFINITY:
                return
            has_jump |= self.integrator.has_jump
            if order > 0:
                self.add_cluster()
        if order == 0:
            return
        self.add_rows()
        self.design.mix(terms)
        if point[size - 1] == 0:  # the likelihood is even in it
            memset(terms + 1 + size + lower(size - 1, 0), 0, (size - 1) * sizeof(double))
            terms[size] = HAIR * terms[1 + size + lower(size - 1, size - 1)]
        if has_jump:
            for index in range(1, term_count(size, order)):
                terms[index] = NAN

    cdef void add_cluster(self) noexcept nogil:
        cdef double* triangle = self.terms + 1 + self.size
        cdef const int* parameters = self.integrand.parameters
        cdef int first = 0, count
        cdef Nodes nodes
        cdef Control control = Control(0, 0, 0)
        while first < self.integrator.count:
            nodes = from_node(self.integrator.nodes, first)
            count = min(self.integrator.count - first, self.integrand.most_kept())
            if not self.integrator.is_kept:
                self.integrand.evaluate(nodes, count, True)
            if first == 0:
                memset(self.means, 0, self.integrand.n_scores * sizeof(double))
                memset(self.crossed, 0, self.integrand.n_scores * sizeof(double))
                memset(self.products, 0, lower(self.integrand.n_scores, 0) * sizeof(double))
            self.add_nodes(nodes, count)
            self.add_controls(nodes, count, &control)
            first += count
        if self.integrator.kinks == 0:
            self.take_out_errors(control)
        for kink in range(self.integrator.kinks):
            nodes = self.integrator.kink_at(kink)
            self.integrand.evaluate(nodes, 2, True)
            self.integrand.take_secants(nodes)
            self.add_nodes(nodes, 2)
        for i in range(self.integrand.n_scores):
            self.terms[1 + parameters[i]] += self.means[i]
            for j in range(i + 1):
                variance = self.products[lower(i, j)] - self.means[i] * self.means[j]
                triangle[lower(parameters[i], parameters[j])] += variance

    cdef void add_controls(self, Nodes nodes, int count, Control* control) noexcept nogil:
        for node in range(count):
            self.weighted[node] = 0
            if nodes.weight[node] > 0:
                self.weighted[node] = nodes.weight[node] * nodes.slope[node]
                control.slope += self.weighted[node]
                control.square += self.weighted[node] * nodes.slope[node]
                control.curvature += nodes.weight[node] * nodes.curvature[node]
        simd.kernels.add_dots(self.scores, self.integrand.n_scores, self.weighted, count, self.crossed)

    cdef void take_out_errors(self, Control control) noexcept nogil:
        """In a large cluster the mean Hessian and the variance of the score cancel, and would leave the rule's error.

        But the log integrand's slope has a mean of 0, and a variance of minus its mean curvature. Each score shares
        the errors in those two, as far as it goes with that slope.
        """
        cdef double variance = control.square - control.slope * control.slope
        cdef double* shares = self.crossed
        cdef double* triangle = self.terms + 1 + self.size
        cdef const int* parameters = self.integrand.parameters
        for i in range(self.integrand.n_scores if variance > 0 else 0):
            shares[i] = (self.crossed[i] - self.means[i] * control.slope) / variance
            self.terms[1 + parameters[i]] -= shares[i] * control.slope
            for j in range(i + 1):
                triangle[lower(parameters[i], parameters[j])] -= shares[i] * shares[j] * (variance + control.curvature)

    cdef void add_nodes(self, Nodes nodes, int count) noexcept nogil:
        cdef simd.Span every = simd.Span(0, self.integrand.n_scores)
        cdef int index = self.integrand.index
        cdef Py_ssize_t capacity = self.integrand.capacity
        cdef const double* curvatures
        cdef double* weighted = self.weighted
        cdef double plain, once, twice, own = 0
        for node in range(count):
            weighted[node] = nodes.weight[node] * nodes.effect[node]
            if nodes.weight[node] == 0:
                self.integrand.clear_node(node, count)
        simd.kernels.add_dots(self.scores, every.end, nodes.weight, count, self.means)
        simd.kernels.add_products(self.scores, every, every, nodes.weight, count, self.products)
        for member in range(self.integrand.first, self.integrand.last):
            row = self.integrand.members[member].row
            for j in range(self.k):
                for m in range(j + 1):
                    curvatures, plain, once, twice = self.integrand.curvatures_of(member, lower(j, m), count), 0, 0, 0
                    for node in range(count):
                        plain += curvatures[node] * nodes.weight[node]
                        once += curvatures[node] * weighted[node]
                        twice += curvatures[node] * weighted[node] * nodes.effect[node]
                    self.expected[lower(j, m) * capacity + row] += plain
                    if j == index or m == index:
                        self.tilted[(j + m - index) * capacity + row] += once
                    own += twice if j == m == index else 0
        self.products[0] += own

    cdef void add_rows(self) noexcept nogil:
        cdef const Sample* sample = self.integrand.sample
        cdef const Part* parts = self.design.parts
        cdef double* triangle = self.terms + 1 + self.size
        cdef Py_ssize_t first = 0, capacity = self.integrand.capacity
        cdef int index = self.integrand.index
        cdef Band band
        while first < sample.rows:
            band = self.design.band_at(sample, first, self.integrand.own)
            for j in range(self.k):
                add_dots(parts + j, &band, self.tilted + j * capacity + first, triangle + lower(self.size - 1, 0))
                for m in range(j + 1):
                    add_products(parts + j, parts + m, &band, self.expected + lower(j, m) * capacity + first, triangle)
            first += band.rows
        self.information = -simd.kernels.dot(self.expected + lower(index, index) * capacity, NULL, sample.rows)
