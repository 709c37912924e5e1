"""Intervals and tests for fits that are already recorded."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.data.batch cimport Batch
from _likecore.fitting.climb cimport NEWTON
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.record cimport has_supremum, kept_width, point_in
from _likecore.inference.constrained cimport ARRIVED, UNDER_WAY, ConstrainedNewton, Path, new_path
from _likecore.inference.extremes cimport ExtremeSearch
from _likecore.inference.intervals cimport IntervalSearch
from _likecore.inference.profiler cimport Method, Profiler
from _likecore.inference.rows cimport put_rows
from _likecore.inference.sandwich cimport Sandwich
from _likecore.inference.signed_root cimport FunctionWalks, ParameterWalks
from _likecore.inference.target cimport Inquirer, LinearTarget
from _likecore.model.interface cimport (
    NOTHING_FOUND, Family, RawRows, Sample, new_columns, term_count, to_doubles, weight_of,
)


cdef enum:
    MOST_VALUES = 1 << 17  # in the points that a function is given at once, unless one sample needs more


cdef class Fitted:
    """One chunk of a batch, with its records. Each method returns the remarks that any sample drew.

    `batch` may be a block of the samples, whose first has the record `origin`. `first`, `last` and any rows of `given`
    are within the block, while each method's arrays are over all the records.
    """

    def __init__(
        self, Family family not None, given, bint omit_missing, Batch batch not None, records,
        Py_ssize_t first, Py_ssize_t last, Interrupt interrupt not None, Py_ssize_t origin=0,
    ):
        cdef Py_ssize_t capacity = batch.capacity(family.width, family.n_known, first, last)
        self.batch, self.arrays = batch, (records, given)
        self.origin, self.first, self.last = origin, origin + first, origin + last
        if getattr(given, "ndim", 1) == 2:
            self.givens, given = doubles_of(given, batch.size * family.n_parameters), given[0]
        self.maximizer = Maximizer(family, given, None, NEWTON, omit_missing, capacity, interrupt)
        self.maximizer.tabulator.shares_known = batch.shares_known
        self.profiler = Profiler(self.maximizer)
        self.width = kept_width(records.shape[records.ndim - 1], family.n_parameters)
        self.total = records.size // self.width
        if not 0 <= origin <= self.total - batch.size:
            raise ValueError("the records do not match the batch")
        self.records = doubles_of(records, self.total * self.width)
        self.known = new_columns(self.maximizer.likelihood.workspace, batch.n_known)
        self.loaded = -1

    cdef const double* load(self, Py_ssize_t sample) noexcept nogil:
        """The sample's record, or NULL if it has no estimates to work from."""
        cdef const double* record = self.records + sample * self.width
        cdef size_t size = self.profiler.size
        cdef RawRows raw
        if not has_supremum(record) or self.maximizer.likelihood.interrupt.requested:
            return NULL
        if sample != self.loaded:
            if self.givens != NULL:
                memcpy(self.profiler.unrestricted, self.givens + (sample - self.origin) * size, size * sizeof(double))
                memcpy(self.maximizer.parameters.given, self.profiler.unrestricted, size * sizeof(double))
            raw = self.batch.rows(sample - self.origin, self.known)
            self.loaded = sample if self.maximizer.read(&raw) == NOTHING_FOUND else -1
        return record if sample == self.loaded else NULL

    cdef int finish(self) except -1:
        self.maximizer.likelihood.interrupt.raise_failure()
        return self.profiler.remarks

    def intervals(self, Method method, slots, signs, criticals, ends):
        """Fills ends[sample, i] for the parameter slots[i] on the side signs[i]. Samples may share a critical value."""
        cdef Py_ssize_t count = slots.size, stride = criticals.size > 1
        cdef IntervalSearch search = IntervalSearch(self.profiler)
        cdef const double* critical = doubles_of(criticals, self.total if stride else 1)
        cdef const double* slot = doubles_of(slots, count)
        cdef const double* sign = doubles_of(signs, count)
        cdef double* out = doubles_of(ends, self.total * count)
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record, own = self.load(sample), critical[sample * stride]
                for i in range(count):
                    out[sample * count + i] = (
                        search.end(record, <int>slot[i], method, sign[i], own) if record != NULL else NAN
                    )
        return self.finish()

    def terms(self, points, int order, terms):
        """Fills terms[sample, i] with the log-likelihood at points[sample, i], and its derivatives up to `order`."""
        cdef Likelihood likelihood = self.maximizer.likelihood
        cdef Py_ssize_t size = likelihood.size, width = term_count(likelihood.size, order)
        cdef Py_ssize_t each = points.size // (size * self.total)
        cdef const double* point = doubles_of(points, self.total * each * size)
        cdef double* out = doubles_of(terms, self.total * each * width)
        cdef bint is_known
        with nogil:
            for place in range(self.first * each, self.last * each):
                is_known = self.load(place // each) != NULL
                if is_known:
                    likelihood.height_at(point + place * size, order)
                for index in range(width):
                    out[place * width + index] = likelihood.terms[index] if is_known else NAN
        return self.finish()

    def combinations(self, factors, double critical, ends):
        """For one fit: fills ends[row] with the profile interval of the coefficients' sum, weighted by factors[row].

        An end is left as it is unless the fit is regular, and has no other maxima for a profile to move to.
        """
        cdef ConstrainedNewton newton = ConstrainedNewton(self.maximizer.likelihood, critical)
        cdef LinearTarget target = LinearTarget(self.maximizer.likelihood)
        cdef Path path = new_path(self.maximizer.likelihood.workspace, target.size)
        cdef Py_ssize_t count = len(factors)
        cdef const double* rows = doubles_of(factors, count * target.size)
        cdef double* out = doubles_of(ends, 2 * count)
        cdef const double* record
        with nogil:
            record = self.load(self.first)
            if record != NULL:
                self.profiler.attach(record)
            if record == NULL or self.profiler.must_confirm or not newton.attach(record):
                count = 0
            for place in range(2 * count):
                target.factors = rows + place // 2 * target.size
                newton.begin(&path, 1 if place % 2 else -1)
                while path.progress == UNDER_WAY:
                    newton.advance(target, &path)
                if path.progress == ARRIVED and target.expand(path.point, &newton.target):
                    out[place] = newton.target.value
        return self.finish()

    def extremes(self, function, criticals, ends, bint numbered=False):
        """Fills ends[sample] with the profile interval of `function`, where criticals[sample] is not 0.

        The function takes rows of points, which if `numbered` end in the number of their sample. The ends are left
        alone unless it is smooth, and the region regular. For one fit, the numbers may be those of several functions.
        """
        cdef Py_ssize_t last = criticals.size if self.total == 1 else self.last
        doubles_of(criticals, criticals.size if self.total == 1 else self.total)
        return self.consult(ExtremeSearch(self.maximizer.likelihood, criticals, ends), function, numbered, last)

    def walk(self, function, bint numbered, bint is_test, bint corrects, goals, signs, results, forms):
        """Signed roots for such a function, or with `is_test` False the ends of r* intervals. See `FunctionWalks`."""
        doubles_of(signs, self.total)
        walks = FunctionWalks(self.maximizer.likelihood, is_test, corrects, goals, signs, results, forms)
        return self.consult(walks, function, numbered, self.last)

    cdef int consult(self, Inquirer inquirer, function, bint numbered, Py_ssize_t last) except -1:
        cdef Py_ssize_t size = self.profiler.size, first, count, asked
        cdef Py_ssize_t block = max(min(MOST_VALUES // (inquirer.most_points * size), last - self.first), 1)
        cdef int* counts = <int*>self.maximizer.likelihood.workspace.take(block, sizeof(int))
        cdef const double* known
        points = np.empty((block * inquirer.most_points, size))
        cdef double* next_points = doubles_of(points, points.size)
        inquirer.allocate(block)
        for first in range(self.first, last, block):
            count, known = min(block, last - first), NULL
            while True:
                with nogil:
                    asked = self.inquire(inquirer, counts, first, count, known, next_points)
                if asked == 0:
                    break
                if numbered:
                    owners = np.arange(first, first + count).repeat([counts[i] for i in range(count)])
                values = function(np.column_stack([points[:asked], owners]) if numbered else points[:asked])
                known = doubles_of(values, asked)
        return self.finish()

    cdef Py_ssize_t inquire(
        self, Inquirer inquirer, int* counts, Py_ssize_t first, Py_ssize_t count, const double* values, double* points
    ) noexcept nogil:
        """One round for a block of samples, of which the first has no `values`. Returns how many points they ask for.

        `counts` has each sample's share of those.
        """
        cdef Py_ssize_t asked = 0
        cdef const double* record
        cdef bint goes_on
        for i in range(count):
            if values == NULL:
                goes_on = inquirer.is_wanted(first + i)
            else:
                goes_on = counts[i] > 0 and not inquirer.concludes(i, first + i, values, counts[i])
            record, wants = self.load(first + i if self.total > 1 else 0) if goes_on else NULL, 0
            if record != NULL:
                wants = inquirer.proceed(i, first + i, record, values, points + asked * self.profiler.size)
            if values != NULL:
                values += counts[i]
            asked, counts[i] = asked + wants, wants
        return asked

    def statistics(self, Method method, null_values, statistics, steps=None):
        """Fills statistics[sample], for the hypothesis that fixes each parameter whose null value is not NaN.

        `null_values` may have a row for each sample. For a score test of one, `steps` gets its scoring step.
        """
        cdef Py_ssize_t stride = self.profiler.size if null_values.ndim == 2 else 0
        cdef const double* values = doubles_of(null_values, self.total * stride if stride else self.profiler.size)
        cdef double* out = doubles_of(statistics, self.total)
        cdef double* step = doubles_of(steps, self.total) if steps is not None else NULL
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record = self.load(sample)
                null = values + sample * stride
                out[sample] = self.profiler.statistic(record, null, method) if record != NULL else NAN
                if step != NULL:
                    step[sample] = self.profiler.inward if record != NULL else NAN
        return self.finish()

    def modified_roots(self, int index, null_values, statistics, roots, forms):
        """As `statistics` by the likelihood ratio, for one parameter; and r* with its form, or NaN if it is lost."""
        cdef Py_ssize_t stride = self.profiler.size if null_values.ndim == 2 else 0
        cdef const double* values = doubles_of(null_values, self.total * stride if stride else self.profiler.size)
        cdef double* statistic = doubles_of(statistics, self.total)
        cdef double* root = doubles_of(roots, self.total)
        cdef double* form = doubles_of(forms, self.total)
        cdef ParameterWalks walks = ParameterWalks(self.profiler)
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record = self.load(sample)
                if record != NULL:
                    statistic[sample] = walks.test(record, index, values + sample * stride)
                    root[sample], form[sample] = walks.walk.result, <int>walks.walk.form
        return self.finish()

    def modify_ends(self, slots, signs, double critical, ends, forms):
        """Turns the ends of profile intervals, as from `intervals`, into those of r* where it can."""
        cdef Py_ssize_t count = slots.size
        cdef const double* slot = doubles_of(slots, count)
        cdef const double* sign = doubles_of(signs, count)
        cdef double* end = doubles_of(ends, self.total * count)
        cdef double* form = doubles_of(forms, self.total * count)
        cdef ParameterWalks walks = ParameterWalks(self.profiler)
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record = self.load(sample)
                if record != NULL:
                    for i in range(count):
                        place = sample * count + i
                        end[place] = walks.end(record, <int>slot[i], sign[i] * critical, end[place])
                        form[place] = <int>walks.walk.form
        return self.finish()

    def sandwiches(self, breads, codes, covariances):
        """Fills covariances[sample] with the sandwich around breads[sample]. `codes` are the rows' clusters."""
        cdef Py_ssize_t size = self.profiler.size, block = self.maximizer.likelihood.family.block
        cdef const double* bread = doubles_of(breads, self.total * size * size)
        cdef double* out = doubles_of(covariances, self.total * size * size)
        cdef const double* scores = self.maximizer.likelihood.block + block
        if codes is not None and (codes.dtype != np.int64 or len(codes) != self.batch.rows_each):
            raise ValueError("the clusters do not match the batch")
        n_codes = 0 if codes is None else codes.max(initial=0) + 1
        cdef Sandwich sandwich = Sandwich(size, self.maximizer.tabulator.capacity, codes, n_codes)
        cdef Walk walk = self.new_walk()
        with nogil:
            for sample in range(self.first, self.last):
                if self.start_walk(&walk, sample):
                    start = self.batch.offsets[sample] if self.batch.offsets != NULL else 0
                    sandwich.start(bread + sample * size * size, out + sample * size * size)
                    while self.next_rows(&walk):
                        for row in range(walk.count):
                            weight = weight_of(&walk.rows, walk.first + row)
                            sandwich.add_row(start + walk.first + row, scores + row, block, weight)
                    sandwich.finish()
        return self.finish()

    cdef Walk new_walk(self) except *:
        cdef Walk walk
        walk.room = self.maximizer.likelihood.workspace.doubles(self.maximizer.tabulator.capacity * self.batch.width)
        return walk

    cdef bint start_walk(self, Walk* walk, Py_ssize_t sample) noexcept nogil:
        """False if the sample has no fit."""
        cdef const double* record = self.load(sample)
        if record == NULL:
            return False
        cdef RawRows raw = self.batch.rows(sample - self.origin, self.known)
        if raw.integers:
            to_doubles(<const int64_t*>raw.x, raw.rows * self.batch.width, walk.room)
        walk.rows, walk.point = self.maximizer.likelihood.sample, point_in(record, self.profiler.size)
        walk.rows.rows, walk.rows.weight, walk.rows.known = raw.rows, raw.weight, raw.known
        walk.rows.x = <const double*>walk.room if raw.integers else <const double*>raw.x
        walk.first = walk.count = walk.last = 0
        return True

    cdef bint next_rows(self, Walk* walk) noexcept nogil:
        """Puts the terms of the next rows that count in the likelihood's block. False if none is left."""
        cdef const Sample* rows = &walk.rows
        walk.first += walk.count
        while walk.first < rows.rows and not rows.interrupted[0]:
            walk.last = max(walk.last, walk.first)
            while walk.last < rows.rows and self.maximizer.tabulator.check_row(rows, walk.last) == NOTHING_FOUND:
                walk.last += 1
            if walk.last > walk.first:
                walk.count = put_rows(self.maximizer.likelihood, rows, walk.point, walk.first, walk.last)
                return True
            walk.first += 1
        return False
