"""Searches the confidence regions of a chunk's fits in step, so that one call of a Python function serves them all."""

import numpy as np

from _likecore.region.search import extremes

cimport cython
from libc.math cimport NAN
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.drivers.inference cimport Fitted
from _likecore.inference.intervals cimport IntervalSearch
from _likecore.model.interface cimport Family, is_inside
from _likecore.region.region cimport Region
from _likecore.region.vectors cimport Vector, copy_of, zeros


cdef enum:
    MOST_VALUES = 1 << 19  # in the points of one call, or in its results, unless one search needs more
    SURVEY_POINTS = 350  # about the most that a search first asks for, beside those that grow with the parameters


@cython.final
cdef class Search:
    """For one entry of the function, in one sample."""

    cdef Py_ssize_t sample, entry
    cdef list sides  # 0 for the lower, and 1 for the upper
    cdef object coroutine
    cdef list points  # that it waits for
    cdef Vector values  # at those


@cython.final
cdef class RegionSearches:
    """The function takes rows of points, which if `numbered` end in their sample's number. Its values are by entry.

    `wanted` and `ends` are by entry, sample and side. The other arrays are by sample.
    """

    cdef Fitted fitted
    cdef IntervalSearch intervals
    cdef object function, arrays
    cdef bint numbered
    cdef Py_ssize_t size, entries
    cdef const double* centres
    cdef const double* criticals
    cdef const double* may_cut
    cdef const double* may_climb
    cdef const double* wanted
    cdef double* ends

    def __init__(
        self, Fitted fitted not None, function, bint numbered, centres, criticals, may_cut, may_climb, wanted, ends
    ):
        cdef Py_ssize_t total = fitted.total
        self.fitted, self.function, self.numbered = fitted, function, numbered
        self.intervals, self.size, self.entries = IntervalSearch(fitted.profiler), fitted.profiler.size, len(ends)
        self.arrays = centres, criticals, may_cut, may_climb, wanted, ends
        self.centres, self.criticals = doubles_of(centres, total * self.size), doubles_of(criticals, total)
        self.may_cut, self.may_climb = doubles_of(may_cut, total), doubles_of(may_climb, total)
        self.wanted, self.ends = doubles_of(wanted, ends.size), doubles_of(ends, self.entries * total * 2)

    def run(self):
        """Returns the remarks."""
        cdef Py_ssize_t points_each = SURVEY_POINTS + self.size * (self.size + 24) // 2
        cdef Py_ssize_t together = max(MOST_VALUES // (points_each * max(self.size, self.entries)), 1)
        cdef list waiting = []
        for search in self.searches():
            waiting += [search] if self.resume(search) else []
            while len(waiting) == together:
                waiting = self.serve(waiting)
        while waiting:
            waiting = self.serve(waiting)
        return self.fitted.finish()

    def searches(self):
        cdef Search search
        cdef Py_ssize_t sample, entry
        for sample in range(self.fitted.first, self.fitted.last):
            region = None
            for entry in range(self.entries):
                sides = [side for side in range(2) if self.wanted[self.place(entry, sample, side)]]
                if not sides or self.fitted.load(sample) == NULL:
                    continue
                if region is None:
                    centre = copy_of(self.centres + sample * self.size, self.size)
                    region = Region(self.intervals, <size_t>self.fitted.load(sample), centre, self.criticals[sample])
                search = Search()
                search.sample, search.entry, search.sides = sample, entry, sides
                signs = [2 * side - 1 for side in sides]
                search.coroutine = extremes(region, signs, self.may_cut[sample], self.may_climb[sample])
                yield search

    cdef Py_ssize_t place(self, Py_ssize_t entry, Py_ssize_t sample, int side) noexcept:
        return 2 * (entry * self.fitted.total + sample) + side

    cdef bint resume(self, Search search) except -1:
        """Until it waits again. False once it has finished, or been interrupted."""
        if self.fitted.load(search.sample) == NULL:
            return False
        try:
            search.points = search.coroutine.send(search.values)
        except StopIteration as finished:
            for side, end in zip(search.sides, finished.value):
                self.ends[self.place(search.entry, search.sample, side)] = end
            return False
        return True

    cdef list serve(self, list waiting):
        """Calls the function once, and returns the searches that then wait again. It is NaN out of range."""
        cdef Family family = self.intervals.family
        cdef Py_ssize_t width = self.size + self.numbered, count = 0, taken = 0
        cdef Search search
        cdef Vector point
        points = np.empty((sum([len(search.points) for search in waiting]), width))
        cdef double* rows = doubles_of(points, points.size)
        for search in waiting:
            for point in search.points:
                if is_in_range(family, point):
                    rows[(count + 1) * width - 1] = search.sample
                    memcpy(rows + count * width, point.data, self.size * sizeof(double))
                    count += 1
        results = self.function(points[:count]) if count else points
        cdef const double* values = doubles_of(results, self.entries * count) if count else NULL
        for search in waiting:
            search.values = zeros(len(search.points))
            for i, point in enumerate(search.points):
                is_asked = is_in_range(family, point)
                search.values.data[<Py_ssize_t>i] = values[search.entry * count + taken] if is_asked else NAN
                taken += is_asked
        return [search for search in waiting if self.resume(search)]


cdef bint is_in_range(Family family, Vector point) noexcept:
    for slot in range(family.n_parameters):
        if not is_inside(family, slot, point.data[slot]):
            return False
    return True
