"""Half the log-determinant of a regression's expected information, which is what a penalty adds or takes away.

The information is M = sum(X' W X) over the rows, where W is a row's information along its predictors. With the
leverages H = X inv(M) X', the slope along a predictor is tr(H dW) / 2. The exact Hessian would take the cube of the
columns for each row. In its place stands Jensen's bound, tr(H (ddW - dW inv(W) dW)) / 2, which is exact where rows
that share coefficients are equal, and otherwise too curved by about the ratio of columns to rows.
"""

cimport cython
from libc.math cimport INFINITY, NAN, log, sqrt
from libc.string cimport memset

from _likecore.base.tolerances cimport LINK_REACH
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport FIXED, Family, Workspace, lower, term_count, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.lane_kernels cimport DOUBTFUL_VARIANCE
from _likecore.numerics.linalg cimport invert_definite, invert_factored
from _likecore.regression.blocks cimport Part, add_dots, add_products, put_quadratic_forms
from _likecore.regression.information cimport put_row_information
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.regression cimport predictors_of
from _likecore.regression.sums cimport shared_slot


cdef double WIDTH = 1e-4  # of a difference, in link units: it leaves 8 digits of a slope, and 4 of a curvature
cdef double RIDGE = 1e-8  # a row's information may be singular though the sample's is not


cdef double factor_counted(int size, double* triangle, const bint* is_counted, const double* least) noexcept nogil:
    """Cholesky's factor in place, and the sum of the logarithms of its diagonal.

    What is not counted, or has a pivot below its entry of any `least`, gets a row of the identity.
    """
    cdef double total = 0, product = 1
    cdef double* row
    for i in range(size):
        row = triangle + lower(i, 0)
        for j in range(i + 1):
            entry = row[j]
            for k in range(j):
                entry -= row[k] * triangle[lower(j, k)]
            if j < i:
                row[j] = entry / triangle[lower(j, j)]
            elif not is_counted[i] or (least != NULL and entry < least[i]):
                memset(row, 0, i * sizeof(double))
                row[i] = INFINITY  # so that later rows take nothing from it
            else:
                row[i] = sqrt(entry)
                product *= row[i]
        if not 1e-100 < product < 1e100:
            total, product = total + log(product), 1
    return total + log(product)


cdef inline Weights from_row(Weights weights, Py_ssize_t first) noexcept nogil:
    return Weights(weights.value + first, weights.slope + first, weights.curvature + first)


cdef bint is_any_doubtful(const double* variances, const double* weights, Py_ssize_t rows) noexcept nogil:
    """Without a row, its predictor's variance is greater by a factor of 1 over 1 less its leverage."""
    cdef double count = 0
    for row in range(rows):
        count += 1.0 if variances[row] > DOUBTFUL_VARIANCE * (1 - weights[row] * variances[row]) else 0.0
    return count > 0


@cython.final
cdef class Volume:
    """Of the parameters that `is_chosen` marks. It works in the likelihood's scratch memory."""

    def __init__(self, Likelihood likelihood, Family regression, Py_ssize_t capacity, is_chosen):
        cdef Workspace workspace = likelihood.workspace
        self.sample, self.scratch, self.own = &likelihood.sample, likelihood.scratch, <Buffers*>likelihood.scratch.own
        self.predictors = predictors_of(regression)
        self.design = WorkingDesign(regression, self.predictors, workspace, capacity, is_chosen)
        self.size, self.block = regression.n_parameters, self.predictors.inner.block
        self.chosen = <int*>workspace.take(self.predictors.k, sizeof(int))
        for j in range(self.predictors.k):
            first = self.predictors.parts[j].first
            self.chosen[self.count] = j
            self.count += any(is_chosen[first : first + max(self.predictors.parts[j].count, 1)])
        glm = regression.hints.glm
        if isinstance(glm, CountGlm) and self.count == 1 and self.chosen[0] == (<CountGlm>glm).index:
            self.glm = glm
        cdef size_t pairs = lower(self.count, 0) * self.block
        self.is_counted = <bint*>workspace.take(self.size, sizeof(bint))
        self.terms, self.inverse = workspace.doubles(regression.n_terms), workspace.doubles(self.size * self.size)
        self.matrix = self.terms + 1 + self.size
        self.leverages, self.curvatures = workspace.doubles(pairs), workspace.doubles(pairs)
        self.slopes, self.changes = workspace.doubles(self.count * self.block), workspace.doubles(self.count * pairs)
        if self.glm is not None:
            self.weights.value, self.weights.slope = workspace.doubles(capacity), workspace.doubles(capacity)
            self.weights.curvature = workspace.doubles(capacity)
        self.widths = workspace.doubles(self.count)
        self.room = workspace.doubles(self.block + self.size + (3 + 2 * self.count) * self.count * self.count)

    cdef double* weights_of(self, int j, int m) noexcept nogil:
        """Of the band that was weighed last."""
        if self.glm is not None:
            return self.band_weights.value
        return self.own.expected + lower(self.chosen[j], self.chosen[m]) * self.block

    cdef bint weigh(self, const double* point, const Band* band) noexcept nogil:
        if self.glm is None:
            return put_row_information(self.predictors, self.sample, point, band.first, band.rows, self.scratch)
        cdef Part part = self.predictors.parts[self.glm.index]
        cdef double* predictor = self.own.linked[self.glm.index].value
        cdef int other = shared_slot(self.predictors, self.glm)
        self.predictors.predict(part, point, band.known, band.first, band.rows, self.own, predictor)
        if part.exposure >= 0:
            simd.kernels.log_ratios(band.known[part.exposure].data + band.first, band.rows, 1, self.room)
            simd.kernels.add_multiple(self.room, band.rows, 0, 1, predictor)
        cdef Weights weights = from_row(self.weights, band.first)
        self.glm.weigh(predictor, band.known, band.first, band.rows, point[other] if other >= 0 else 0, weights)
        if self.sample.weight != NULL:
            for row in range(band.rows):
                weights.value[row] *= weight_of(self.sample, band.first + row)
        self.band_weights = weights
        return True

    cdef bint sum_weights(self, const double* point) noexcept nogil:
        cdef const Part* parts = self.predictors.parts
        cdef Band band
        cdef Py_ssize_t first = 0
        memset(self.terms, 0, term_count(self.size, 2) * sizeof(double))
        while first < self.sample.rows:
            band = self.design.band_at(self.sample, first, self.own)
            if not self.weigh(point, &band) or self.sample.interrupted[0]:
                return False
            for j in range(self.count):
                for m in range(j + 1):
                    add_products(
                        parts + self.chosen[j], parts + self.chosen[m], &band, self.weights_of(j, m), self.matrix
                    )
            first += band.rows
        return True

    cdef double measure(self, const double* point, double least) noexcept nogil:
        """A direction with less information than `least`, in link units, is left out. So is a column without data."""
        cdef const Design* design = &self.design.design
        cdef double* floors = self.room + self.block
        if not self.sum_weights(point):
            return NAN
        memset(self.is_counted, 0, self.size * sizeof(bint))
        for j in range(self.count):
            part = self.predictors.parts[self.chosen[j]]
            for a in range(part.first, part.first + max(part.count, 1)):
                self.is_counted[a] = design.states[a] != FIXED and (part.count == 0 or design.squares[a] > 0)
                floors[a] = least * (LINK_REACH / design.reach[a]) ** 2
        return factor_counted(self.size, self.matrix, self.is_counted, floors if least > 0 else NULL)

    cdef void put_terms(self, const double* point, double* terms) noexcept nogil:
        """After `measure`: the slopes and curvatures, along the orthogonal columns."""
        cdef const Part* parts = self.predictors.parts
        cdef Py_ssize_t first = 0
        cdef Band band
        invert_factored(self.size, self.matrix, self.inverse)
        for j in range(self.count):  # within a part, one triangle serves for both
            part = parts[self.chosen[j]]
            for a in range(part.first, part.first + part.count):
                for b in range(part.first, a):
                    self.inverse[a * self.size + b] *= 2
                    self.inverse[b * self.size + a] = 0
        memset(terms, 0, term_count(self.size, 2) * sizeof(double))
        self.has_doubtful_row = False
        while first < self.sample.rows and not self.sample.interrupted[0]:
            band = self.design.band_at(self.sample, first, self.own)
            if self.glm is None and self.sample.rows > self.block:
                self.weigh(point, &band)
            for j in range(self.count):
                for m in range(j + 1):
                    put_quadratic_forms(
                        parts + self.chosen[j], parts + self.chosen[m], &band, self.inverse, self.size,
                        self.own.addends, self.leverages + lower(j, m) * self.block,
                    )
            weights = self.weights.value + first if self.glm is not None else self.weights_of(0, 0)
            self.has_doubtful_row |= is_any_doubtful(self.leverages, weights, band.rows)
            if self.glm is None:
                self.differentiate(point, &band)
            else:
                self.share_out(from_row(self.weights, first), band.rows)
            for j in range(self.count):
                add_dots(parts + self.chosen[j], &band, self.slopes + j * self.block, terms + 1)
                for m in range(j + 1):
                    add_products(
                        parts + self.chosen[j], parts + self.chosen[m], &band,
                        self.curvatures + lower(j, m) * self.block, terms + 1 + self.size,
                    )
            first += band.rows
        self.design.mix(terms)

    cdef void share_out(self, Weights weights, Py_ssize_t rows) noexcept nogil:
        """Fills `slopes` and `curvatures`, from those of the weights' logarithms."""
        for row in range(rows):
            share = 0.5 * self.leverages[row] * weights.value[row]
            self.slopes[row], self.curvatures[row] = share * weights.slope[row], share * weights.curvature[row]

    cdef void add_traces(self, double factor, Py_ssize_t rows, double* out) noexcept nogil:
        """Adds this multiple of tr(H W) / 2 to each row."""
        for j in range(self.count):
            for m in range(j + 1):
                leverages, weights = self.leverages + lower(j, m) * self.block, self.weights_of(j, m)
                for row in range(rows):
                    out[row] += (factor / 2 if j == m else factor) * leverages[row] * weights[row]

    cdef void differentiate(self, const double* point, const Band* band) noexcept nogil:
        """Fills `slopes` and `curvatures`, by differences of the weights. `room` has the traces at the point."""
        memset(self.room, 0, band.rows * sizeof(double))
        self.add_traces(1, band.rows, self.room)
        for j in range(self.count):
            self.widths[j] = WIDTH * self.unit_of(j, point, band)
        for j in range(self.count):
            self.put_own_changes(j, point, band)
            for m in range(j):
                self.put_mixed_curvatures(j, m, point, band)
        self.weigh(point, band)
        for row in range(band.rows):
            self.bound_curvatures(row)

    cdef double unit_of(self, int j, const double* point, const Band* band) noexcept nogil:
        """A change in a part over which the rows' information is smooth."""
        cdef Part part = self.predictors.parts[self.chosen[j]]
        cdef double largest = 0, value = point[part.first]
        if part.count > 0 and part.has_link:
            return 1
        for row in range(band.rows):
            largest = max(largest, self.weights_of(j, j)[row] / weight_of(self.sample, band.first + row))
        cdef double spread = 1 / sqrt(largest) if largest > 0 else 1
        if part.count > 0:
            return spread
        low, high = self.predictors.inner.low[self.chosen[j]], self.predictors.inner.high[self.chosen[j]]
        return min(spread, value - low, high - value)

    cdef void put_own_changes(self, int j, const double* point, const Band* band) noexcept nogil:
        cdef int pairs = lower(self.count, 0), block = self.block
        cdef double* shift = self.own.shifts + self.predictors.parts[self.chosen[j]].first
        cdef double* slopes = self.slopes + j * block
        cdef double* curvatures = self.curvatures + lower(j, j) * block
        cdef double* changes = self.changes + j * pairs * block
        cdef double width = self.widths[j]
        memset(changes, 0, pairs * block * sizeof(double))
        for row in range(band.rows):
            slopes[row], curvatures[row] = 0, -2 * self.room[row] / (width * width)
        for sign in range(-1, 2, 2):
            shift[0] = sign * width
            self.weigh(point, band)
            self.add_traces(sign / (2 * width), band.rows, slopes)
            self.add_traces(1 / (width * width), band.rows, curvatures)
            for i in range(self.count):
                for m in range(i + 1):
                    change = changes + lower(i, m) * block
                    simd.kernels.add_multiple(self.weights_of(i, m), band.rows, 0, sign / (2 * width), change)
        shift[0] = 0

    cdef void put_mixed_curvatures(self, int j, int m, const double* point, const Band* band) noexcept nogil:
        """From what a step in both parts adds to the steps in each."""
        cdef double* out = self.curvatures + lower(j, m) * self.block
        cdef double area = self.widths[j] * self.widths[m]
        cdef int[2] both = [j, m]
        cdef int each
        for row in range(band.rows):
            out[row] = -self.room[row] / area
        for each in both:
            width = self.own.shifts[self.predictors.parts[self.chosen[each]].first] = self.widths[each]
            curvatures = self.curvatures + lower(each, each) * self.block
            simd.kernels.add_multiple(self.slopes + each * self.block, band.rows, 0, -width / area, out)
            simd.kernels.add_multiple(curvatures, band.rows, 0, -width * width / 2 / area, out)
        self.weigh(point, band)
        self.add_traces(1 / area, band.rows, out)
        memset(self.own.shifts, 0, self.size * sizeof(double))

    cdef void bound_curvatures(self, Py_ssize_t row) noexcept nogil:
        """Takes tr(H dW inv(W) dW) / 2 from one row's curvatures."""
        cdef int count = self.count, square = count * count, pairs = lower(count, 0), block = self.block
        cdef double* weights = self.room
        cdef double* inverse = weights + square
        cdef double* leveraged = inverse + square  # H dW for each part, and then inv(W) dW
        cdef double* relative = leveraged + count * square
        for i in range(count):
            for m in range(count):
                weights[i * count + m] = self.weights_of(i, m)[row] * (1 + RIDGE * (i == m))
            weights[i * count + i] += weights[i * count + i] == 0
        if not invert_definite(count, weights, inverse, NULL):
            return
        memset(leveraged, 0, 2 * count * square * sizeof(double))
        for j in range(count):
            for place in range(square):
                i, m = place // count, place % count
                for k in range(count):
                    change = self.changes[(j * pairs + lower(k, m)) * block + row]
                    leveraged[j * square + place] += self.leverages[lower(i, k) * block + row] * change
                    relative[j * square + m * count + i] += inverse[i * count + k] * change
        for j in range(count):
            for m in range(j + 1):
                trace = simd.kernels.dot(leveraged + j * square, relative + m * square, square)
                self.curvatures[lower(j, m) * block + row] -= trace / 2
