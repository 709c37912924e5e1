"""The standard deviations of a random intercept that a fit starts from."""

cimport cython
from libc.math cimport INFINITY, sqrt

from _likecore.criteria.integrand cimport Member, place_node
from _likecore.model.interface cimport Sample, weight_of
from _likecore.regression.blocks cimport Part, entry_of


cdef double LEAST_START = 0.5  # in standard errors of one cluster's own intercept
cdef double GREATEST_START = 2  # in link units
cdef double FAR_START = 4  # in typical spreads of the predictor
cdef double UNEVEN = 4  # the ratio of two clusters' sizes, or of their information
cdef int MANY_CLUSTERS = 100  # enough to show whether the large and the small ones call for the same variance
cdef double MOSTLY_WITHIN = 2.0 / 3  # the share of a column's variance


cdef struct Moments:
    double size, mean, squares


cdef inline void add_value(Moments* moments, double value, double weight) noexcept nogil:
    cdef double step = value - moments.mean
    moments.size += weight
    moments.mean += step * weight / moments.size
    moments.squares += weight * step * (value - moments.mean)


@cython.final
cdef class DeviationStarts:
    def __init__(self, Marginal marginal):
        self.marginal, self.integrand = marginal, marginal.integrand

    cdef void survey(self) noexcept nogil:
        """For a new sample."""
        self.is_uneven, self.is_confounded = self.has_uneven_sizes(), self.has_confounded_column()
        self.may_have_branches = self.is_uneven or self.is_confounded

    cdef bint has_uneven_sizes(self) noexcept nogil:
        cdef double least = INFINITY, greatest = 0, size
        for cluster in range(self.integrand.n_clusters):
            size = 0
            for member in range(self.integrand.starts[cluster], self.integrand.starts[cluster + 1]):
                size += weight_of(self.integrand.sample, self.integrand.members[member].row)
            least, greatest = min(least, size), max(greatest, size)
        return greatest >= UNEVEN * least

    cdef bint has_confounded_column(self) noexcept nogil:
        """Whether one varies within the clusters, and also much between them. Each may favour its own slope."""
        cdef const Part* part = self.integrand.predictors.parts + self.integrand.index
        cdef const Member* members = self.integrand.members
        cdef const Py_ssize_t* starts = self.integrand.starts
        cdef const Sample* sample = self.integrand.sample
        cdef Moments between
        for index in range(part.first, part.first + part.count):
            between, within = Moments(0, 0, 0), 0.0
            for cluster in range(self.integrand.n_clusters):
                size = total = squares = 0.0
                origin = entry_of(part, sample.known, index, members[starts[cluster]].row)
                for member in range(starts[cluster], starts[cluster + 1]):
                    row = members[member].row
                    weight, step = weight_of(sample, row), entry_of(part, sample.known, index, row) - origin
                    size, total, squares = size + weight, total + weight * step, squares + weight * step * step
                within += squares - total * total / size
                add_value(&between, origin + total / size, size)
            if 0 < within < MOSTLY_WITHIN * (within + between.squares):
                return True
        return False

    cdef double guess(self, double* point, double unit) noexcept nogil:
        """From how far each cluster's own intercept would be from 0, beyond chance. Sets `further`.

        Unlike clusters, or a confounded column, may give a maximum at a small value and another at a large one.
        `unit` is roughly the spread of the predictor.
        """
        cdef int last = self.marginal.size - 1
        cdef double squares = 0, ratios = 0, total = 0, total_squares = 0, kept = point[last]
        cdef double weakest = INFINITY, strongest = 0
        nodes = self.marginal.integrator.nodes
        point[last], self.n_further = unit, 0
        place_node(nodes, 0, 0, 0)
        self.integrand.move_to(point)
        point[last] = kept
        for cluster in range(self.integrand.n_clusters):
            self.integrand.select(cluster)
            self.integrand.evaluate(nodes, 1, False)
            score, information = nodes.slope[0] / unit, -(nodes.curvature[0] + 1) / (unit * unit)
            if 0 < information < INFINITY:
                squares, ratios = squares + score * score, ratios + score * score / information - 1
                total, total_squares = total + information, total_squares + information * information
                weakest, strongest = min(weakest, information), max(strongest, information)
        cdef double by_size = (squares - total) / total_squares, by_cluster = ratios / total
        cdef double least = LEAST_START * LEAST_START * self.integrand.n_clusters / total
        cdef double discord = max(by_size, least) / max(by_cluster, least)
        cdef bint do_all_agree = self.integrand.n_clusters >= MANY_CLUSTERS and 1 / UNEVEN < discord < UNEVEN
        cdef bint is_uneven = self.is_uneven or strongest > UNEVEN * weakest
        cdef bint may_have_several = self.is_confounded or (is_uneven and not do_all_agree)
        cdef double deviation = sqrt(max(by_size, by_cluster, least)) if total > 0 else unit
        if self.marginal.integrator.has_link:
            deviation = min(deviation, GREATEST_START)
        if may_have_several:
            self.add_start(FAR_START * unit)
            self.add_start(unit)
            self.weakest_share = weakest / total
        if may_have_several or not by_size > least:
            self.add_start(0)
        return deviation

    cdef void add_start(self, double deviation) noexcept nogil:
        self.further[self.n_further] = deviation
        self.n_further += 1

    cdef void aim_second_start(self) noexcept nogil:
        """A stride from afar can pass a shallow maximum, which lies about where the weakest cluster starts to count."""
        cdef double information = self.weakest_share * self.marginal.information
        if self.n_further > 1 and information > 0:
            self.further[1] = min(1 / sqrt(information), self.further[0] / FAR_START)
