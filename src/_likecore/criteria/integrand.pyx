"""One cluster's likelihood at given values of its effect, times the effect's density."""

cimport cython
from libc.math cimport INFINITY, fabs, fma, log
from libc.stdlib cimport qsort
from libc.string cimport memset

from _likecore.model.interface cimport COUNTS, Family, Workspace, at, lower, new_columns, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.lane_kernels cimport Tilts
from _likecore.regression.blocks cimport Block, Part, coefficient_in, value_in
from _likecore.regression.regression cimport predictors_of
from _likecore.regression.sums cimport put_predictor_terms


cdef double MODERATE_PREDICTOR = 40  # the most that the kernels for tilts take
cdef double LARGE_DEVIATION = 100  # beyond it a link's bend is so narrow that the nodes' rounding would show


cdef int compare_members(const void* one, const void* other) noexcept nogil:
    cdef const Member* a = <const Member*>one
    cdef const Member* b = <const Member*>other
    if a.code != b.code:
        return -1 if a.code < b.code else 1
    return -1 if a.row < b.row else a.row > b.row


cdef extern from * nogil:
    """
    /* Inline and without checks for overlap, since there are only a few nodes. */
    static inline void add_to_nodes(const double *restrict values, double factor, int count, double *restrict out)
    {
        for (int node = 0; node < count; node++)
            out[node] += factor * values[node];
    }
    """
    void add_multiple "add_to_nodes"(const double* values, double factor, int count, double* out)


cdef inline void fill(double value, int count, double* out) noexcept nogil:
    for node in range(count):
        out[node] = value


@cython.final
cdef class Integrand:
    """Part `index` of the design has the effect. `glm` is that of the regression's hints."""

    def __init__(self, Family repeated, int index, glm, WorkingDesign design, Workspace workspace, Py_ssize_t capacity):
        if isinstance(glm, CanonicalGlm) and repeated.support == COUNTS:
            self.glm, self.data.room = glm, workspace.doubles(capacity)
            self.logarithms, self.exponentials = workspace.doubles(capacity), workspace.doubles(capacity)
        self.predictors, self.repeated, self.design = design.predictors, predictors_of(repeated), design
        self.scratch, self.index, self.capacity = repeated.new_scratch(workspace), index, capacity
        self.own, self.room = self.predictors.allocate(workspace), 2 * capacity + MOST_AT_ONCE * min(capacity, 1024)
        cdef int k = self.predictors.k, block = repeated.block
        self.members = <Member*>workspace.take(capacity, sizeof(Member))
        self.starts = <Py_ssize_t*>workspace.take(capacity + 1, sizeof(Py_ssize_t))
        self.point, self.predictor = workspace.doubles(k), workspace.doubles(k * capacity)
        self.x, self.values = workspace.doubles(block * repeated.width), workspace.doubles(block * repeated.n_known)
        self.known = new_columns(workspace, repeated.n_known)
        self.block.x, self.block.known = self.x, self.known
        self.sources = <int*>workspace.take(repeated.n_known, sizeof(int))
        for column in range(repeated.inner.n_known):
            self.sources[column] = column
        for j in range(k):
            if self.repeated.parts[j].count > 0:
                self.sources[self.repeated.parts[j].blocks.source] = -1 - j
            if self.repeated.parts[j].exposure >= 0:
                self.sources[self.repeated.parts[j].exposure] = self.predictors.parts[j].exposure
        self.scores = workspace.doubles(design.size * MOST_AT_ONCE)
        self.parameters = <int*>workspace.take(design.size, sizeof(int))
        self.places = <int*>memset(workspace.take(design.size, sizeof(int)), 0, design.size * sizeof(int))
        self.parameters[0], self.n_scores = design.size - 1, 1
        self.curvatures = workspace.doubles(self.room * lower(k, 0))
        if self.glm is not None:
            self.tilted = <TiltedRow*>workspace.take(capacity, sizeof(TiltedRow))
            self.slopes = workspace.doubles(self.room)

    cdef void read(self, const Sample* sample, Column codes) noexcept nogil:
        self.sample, self.data.sample = sample, sample[0]
        self.suits_glm = self.glm is not None and self.glm.read(&self.data)
        if not (self.is_sorted_for_all and sample.has_shared_known):
            self.sort(codes)
        for member in range(sample.rows if self.suits_glm else 0):
            self.tilted[member] = self.glm.row_to_tilt(&self.data, self.members[member].row)

    cdef void sort(self, Column codes) noexcept nogil:
        cdef const Sample* sample = self.sample
        cdef bint is_in_order = True
        for row in range(sample.rows):
            self.members[row] = Member(at(codes, row), row)
            is_in_order &= row == 0 or at(codes, row - 1) <= at(codes, row)
        if not is_in_order:
            qsort(self.members, sample.rows, sizeof(Member), compare_members)
        self.n_clusters, self.is_sorted_for_all = 0, sample.has_shared_known
        for row in range(sample.rows):
            self.starts[self.n_clusters] = row
            self.n_clusters += row == 0 or self.members[row].code != self.members[row - 1].code
        self.starts[self.n_clusters] = sample.rows

    cdef void move_to(self, const double* point) noexcept nogil:
        cdef Py_ssize_t first
        cdef Part part
        self.deviation = point[self.predictors.n_parameters]
        for j in range(self.predictors.k):
            part, first = self.predictors.parts[j], 0
            self.point[j] = 1 if part.count > 0 else point[part.first]
            while part.count > 0 and first < self.sample.rows:
                rows = min(self.sample.rows - first, self.predictors.inner.block)
                out = self.predictor + j * self.capacity + first
                self.predictors.predict(part, point, self.sample.known, first, rows, self.own, out)
                first += rows
        if self.suits_glm:
            self.exponentiate()

    cdef void exponentiate(self) noexcept nogil:
        cdef int exposure = self.predictors.parts[0].exposure
        cdef simd.Scan scan
        for row in range(self.sample.rows):
            self.logarithms[row] = self.predictor[row]
            self.logarithms[row] += log(at(self.sample.known[exposure], row)) if exposure >= 0 else 0
        simd.kernels.scan(self.logarithms, NULL, self.sample.rows, &scan)
        self.largest = INFINITY if scan.has_nan else max(-scan.low, scan.high)
        simd.kernels.exponentials(self.logarithms, self.sample.rows, 1, 1, self.exponentials)
        for member in range(self.sample.rows):
            row = self.members[member].row
            self.tilted[member].predictor = self.logarithms[row]
            self.tilted[member].exponential = self.exponentials[row]

    cdef void select(self, Py_ssize_t cluster) noexcept nogil:
        self.first, self.last = self.starts[cluster], self.starts[cluster + 1]

    cdef int most_kept(self) noexcept nogil:
        """The number of nodes for which `evaluate` can keep this cluster's terms."""
        return min(self.room // (self.last - self.first), MOST_AT_ONCE, self.predictors.inner.block)

    cdef void evaluate(self, Nodes nodes, int count, bint keeps) noexcept nogil:
        """Fills all but the nodes' weights. A value that is not a number counts as impossible."""
        cdef double deviation = self.deviation
        if keeps:
            for place in range(1, self.n_scores):
                self.places[self.parameters[place]] = 0
            self.n_scores = 1
        if not (self.suits_glm and self.put_tilted_rows(nodes, count, keeps)):
            self.put_repeated_rows(nodes, count, keeps)
        for node in range(count):
            effect = nodes.effect[node]
            self.scores[node] = effect * nodes.slope[node] if keeps else self.scores[node]
            nodes.value[node] -= effect * effect / 2
            nodes.slope[node] = deviation * nodes.slope[node] - effect
            nodes.curvature[node] = deviation * deviation * nodes.curvature[node] - 1
            if not nodes.value[node] > -INFINITY:
                nodes.value[node], nodes.slope[node], nodes.curvature[node] = -INFINITY, 0, 0

    cdef bint put_tilted_rows(self, Nodes nodes, int count, bint keeps) noexcept nogil:
        """Under a canonical link a node only multiplies each row's odds or mean. False if that could overflow."""
        for node in range(count):
            if not self.largest + self.deviation * fabs(nodes.effect[node]) < MODERATE_PREDICTOR:
                return False
        cdef Tilts tilts = Tilts(
            self.tilted + self.first, self.last - self.first, count, nodes.effect, self.deviation, nodes.value,
            nodes.slope, nodes.curvature, NULL, NULL,
        )
        if keeps:
            tilts.row_slopes, tilts.row_curvatures = self.slopes, self.curvatures
        self.glm.tilt(&tilts)
        for member in range(self.first, self.last if keeps else 0):
            self.keep_scores(0, self.members[member].row, self.slopes + (member - self.first) * count, 1, count)
        return True

    cdef void put_repeated_rows(self, Nodes nodes, int count, bint keeps) noexcept nogil:
        """The family's kernel sees each row once for each node, side by side, so small clusters fill its vectors."""
        cdef int k = self.predictors.k, block = self.predictors.inner.block
        cdef Py_ssize_t first = self.first, rows
        cdef const double* terms
        for node in range(count):
            nodes.value[node] = nodes.slope[node] = nodes.curvature[node] = 0
        while first < self.last:
            rows = min(self.last - first, block // count)
            self.repeat_rows(first, rows, nodes, count)
            put_predictor_terms(self.repeated, &self.block, self.point, rows * count, self.scratch)
            terms = (<Buffers*>self.scratch.own).terms
            for member in range(first, first + rows):
                weight = weight_of(self.sample, self.members[member].row)
                add_multiple(terms, weight, count, nodes.value)
                add_multiple(terms + (1 + self.index) * block, weight, count, nodes.slope)
                add_multiple(terms + (1 + k + lower(self.index, self.index)) * block, weight, count, nodes.curvature)
                if keeps:
                    self.keep_row(member, terms, count)
                terms += count
            first += rows

    cdef void repeat_rows(self, Py_ssize_t first, Py_ssize_t rows, Nodes nodes, int count) noexcept nogil:
        cdef const Member* members = self.members + first
        cdef int width = self.predictors.inner.width, block = self.predictors.inner.block
        cdef double deviation = self.deviation
        cdef Column source
        cdef double* out = self.x
        for member in range(rows):
            x = self.sample.x + members[member].row * width
            if width == 1:
                fill(x[0], count, out)
            for place in range(0 if width == 1 else count * width):
                out[place] = x[place % width]
            out += count * width
        for column in range(self.repeated.n_known):
            j = -1 - self.sources[column]
            source = Column(self.predictor + j * self.capacity, 1) if j >= 0 else self.sample.known[-1 - j]
            out = self.values + column * block
            self.known[column] = source if source.stride == 0 else Column(out, 1)
            if source.stride:
                for member in range(rows):
                    value = source.data[members[member].row]
                    if j != self.index:
                        fill(value, count, out)
                    elif deviation < LARGE_DEVIATION:
                        for node in range(count):
                            out[node] = value + deviation * nodes.effect[node]
                    else:
                        for node in range(count):
                            out[node] = fma(deviation, nodes.effect[node], value) + deviation * nodes.residue[node]
                    out += count

    cdef void keep_row(self, Py_ssize_t member, const double* terms, int count) noexcept nogil:
        cdef Py_ssize_t row = self.members[member].row
        cdef int k = self.predictors.k, stride = self.predictors.inner.block
        cdef double weight = weight_of(self.sample, row)
        for j in range(k):
            self.keep_scores(j, row, terms + (1 + j) * stride, weight, count)
        for pair in range(lower(k, 0)):
            out, curvatures = self.curvatures_of(member, pair, count), terms + (1 + k + pair) * stride
            for node in range(count):
                out[node] = weight * curvatures[node]

    cdef inline void keep_scores(
        self, int j, Py_ssize_t row, const double* slopes, double weight, int count
    ) noexcept nogil:
        """Adds the row's slopes along part j to the scores of that part's parameters."""
        cdef const Column* known = self.sample.known
        cdef const Part* part = self.predictors.parts + j
        cdef const Block* block
        if part.count == 0:
            add_multiple(slopes, weight, count, self.score_of(part.first, count))
            return
        for index in range(part.n_blocks):
            block = part.blocks + index
            a = coefficient_in(block, known, row) if block.is_coded else -1
            if a >= 0:
                add_multiple(slopes, weight * value_in(block, known, row), count, self.score_of(a, count))
            for a in range(block.first, block.first + (0 if block.is_coded else block.count)):
                add_multiple(slopes, weight * self.design.design.starts[a][row], count, self.score_of(a, count))

    cdef inline double* score_of(self, int parameter, int count) noexcept nogil:
        """A cluster has few of a factor's levels, so each parameter gets a place when it is first met."""
        if self.places[parameter] == 0:
            self.places[parameter], self.parameters[self.n_scores] = self.n_scores, parameter
            fill(0, count, self.scores + self.n_scores * MOST_AT_ONCE)
            self.n_scores += 1
        return self.scores + self.places[parameter] * MOST_AT_ONCE

    cdef inline double* curvatures_of(self, Py_ssize_t member, int pair, int count) noexcept nogil:
        return self.curvatures + pair * self.room + (member - self.first) * count

    cdef void clear_node(self, int node, int count) noexcept nogil:
        """What is kept for a node of no weight may be infinite."""
        for place in range(self.n_scores):
            self.scores[place * MOST_AT_ONCE + node] = 0
        for member in range(self.first, self.last):
            for pair in range(lower(self.predictors.k, 0)):
                self.curvatures_of(member, pair, count)[node] = 0

    cdef void take_secants(self, Nodes nodes) noexcept nogil:
        """For two nodes around a kink, whose curvature shows only in the change of the slopes between them."""
        cdef int block = self.predictors.inner.block
        cdef double run = self.deviation * (nodes.effect[1] - nodes.effect[0])
        for member in range(self.first, self.last):
            self.repeat_rows(member, 1, nodes, 2)
            put_predictor_terms(self.repeated, &self.block, self.point, 2, self.scratch)
            for j in range(self.predictors.k):
                slopes = (<Buffers*>self.scratch.own).terms + (1 + j) * block
                secant = weight_of(self.sample, self.members[member].row) * (slopes[1] - slopes[0]) / run
                fill(secant, 2, self.curvatures_of(member, lower(j, self.index), 2))
