"""How one observation's scores at a point covary with those at another, and with the log ratio of its densities.

The law is that of the first point. About seven digits are enough, so these rules take a hundred nodes where those of
`quadrature` take thousands. All the covariances share their nodes, so their errors cancel as the points meet.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, floor, isnan, log1p, sqrt
from libc.string cimport memcpy, memset

from _likecore.distribution.atoms cimport has_atom
from _likecore.distribution.formulas cimport log_constant, surveyed_quadrature
from _likecore.distribution.panels cimport NARROWEST, PANEL_NODES, lay_panel
from _likecore.distribution.quadrature cimport MASS, Quadrature
from _likecore.model.interface cimport COUNTS, Ends, Peaks, Terms, Workspace, share_columns
from _likecore.numerics cimport simd


cdef enum:
    MOST_NODES = 96  # at a time
    MOST_PANELS = 20000
    MOST_STRIDES = 800  # of FIRST_STEP, by when x has left the doubles
    MOST_HALVINGS = 7


cdef double FIRST_STEP = 0.5
cdef double NEGLIGIBLE = 1e-8  # a node's share of the products
cdef double FAR = 8  # spans beyond the bulk, from where a tail may be negligible
cdef double SETTLED = 3e-5  # the change on halving the step. For a smooth density, about its square is left
cdef double MASS_TOLERANCE = 1e-6  # a rule that has missed a peak or an atom does not come to 1
cdef double DEPENDENT = 1e-13  # the share of a score's variance that earlier scores leave, if it is their sum


cdef Axis new_axis(Peaks bulk, double least, double greatest) noexcept nogil:
    """Towards an end of the support, it goes by the logarithm of the distance."""
    cdef double spread = min(max(bulk.span, (bulk.last - bulk.first) / 2), greatest / 2 - least / 2)
    cdef double middle = bulk.first / 2 + bulk.last / 2
    if middle - least < 1e-3 * spread or greatest - middle < 1e-3 * spread:
        middle = min(max(middle, least + spread), greatest - spread)
    if least == -INFINITY and greatest == INFINITY:
        return Axis(least, greatest, middle, 0, spread)
    cdef double below = log1p((spread / (middle - least)) ** 2), above = log1p((spread / (greatest - middle)) ** 2)
    return Axis(least, greatest, middle, (above - below) / 2, sqrt(below) + sqrt(above))  # as for a log-normal


cdef inline double place_on(const Axis* axis, double t, double* slope) noexcept nogil:
    """The steps in x lengthen as sinh does, so that any tail is short in t."""
    cdef double growth = exp(t / 2), y = axis.shift + axis.scale * (growth - 1 / growth)
    cdef double below = axis.middle - axis.least, above = axis.greatest - axis.middle, share
    slope[0] = axis.scale * (growth + 1 / growth) / 2
    if below == INFINITY and above == INFINITY:
        return axis.middle + y
    if above == INFINITY:
        below *= exp(y)
        slope[0] *= below
    elif below == INFINITY:
        above *= exp(-y)
        slope[0] *= above
    else:
        share = below / above * exp(y)
        below, above = (below + above) / (1 + 1 / share), (below + above) / (1 + share)
        slope[0] *= below / (1 + share)
    return axis.least + below if below < above else axis.greatest - above


@cython.final
cdef class Expectation:
    """For a univariate family, or one whose observations are multinomial."""

    def __init__(self, Family family not None, Workspace workspace not None, bint is_multinomial):
        cdef int size = family.n_parameters, capacity = min(family.block, MOST_NODES)
        self.family, self.is_multinomial, self.size, self.capacity = family, is_multinomial, size, capacity
        self.n_arguments, self.n_columns = size + family.n_known, 2 * size + 2
        self.arguments, self.units = workspace.doubles(2 * self.n_arguments), workspace.doubles(size)
        self.x, self.weight = workspace.doubles(capacity * family.width), workspace.doubles(capacity)
        self.mirrored, self.sizes = workspace.doubles(capacity), workspace.doubles(capacity)
        self.room, self.covariances = workspace.doubles(2 * capacity), workspace.doubles(size * (2 * size + 1))
        self.sums = workspace.doubles((1 + size) * self.n_columns)
        self.coarser = workspace.doubles((1 + size) * self.n_columns)
        self.columns = <const double**>workspace.take(self.n_columns, sizeof(double*))
        for side in range(2):
            self.scratch[side] = family.new_scratch(workspace)
            self.terms[side] = workspace.doubles(<size_t>family.n_terms * capacity)
            for j in range(size):
                self.columns[1 + side * size + j] = self.terms[side] + (1 + j) * capacity
        cdef double* ones = workspace.doubles(capacity)
        for node in range(capacity):
            ones[node] = 1
        self.columns[0], self.columns[2 * size + 1] = ones, self.terms[1]

    cdef bint condense(self, double* rows) noexcept nogil:
        """Writes `size` rows whose products sum to the covariances. False if those cannot be had.

        A row has the scores at the first point, those at the second, and the log ratio, as an observation would.
        """
        cdef int size = self.size, width = 2 * size + 1
        cdef const double* second = self.arguments + self.n_arguments
        cdef double* row
        cdef Ends ends, other_ends
        if self.family.has_moving_support:  # then one density is 0 where the other is not
            ends = self.family.moving_ends(self.arguments, self.scratch[0])
            other_ends = self.family.moving_ends(second, self.scratch[1])
            if ends.least != other_ends.least or ends.greatest != other_ends.greatest:
                return False
        memset(self.covariances, 0, size * width * sizeof(double))
        if not (self.sum_cells() if self.is_multinomial else self.sum_support()):
            return False
        memcpy(rows, self.covariances, size * width * sizeof(double))
        for i in range(size):  # Cholesky's elimination
            row = rows + i * width
            if not row[i] > DEPENDENT * self.covariances[i * width + i]:
                memset(row, 0, width * sizeof(double))
            factor = 1 / sqrt(row[i]) if row[i] > 0 else 0
            for column in range(width):
                row[column] *= factor
            for later in range(i + 1, size):
                for column in range(width):
                    rows[later * width + column] -= row[later] * row[column]
            for j in range(size):
                if self.units[j] != 0:
                    row[j], row[size + j] = row[j] / self.units[j], row[size + j] / self.units[j]
        return True

    cdef void clear(self) noexcept nogil:
        memset(self.sums, 0, (1 + self.size) * self.n_columns * sizeof(double))
        self.count, self.total_size = 0, 0

    cdef int weigh(self) noexcept nogil:
        """Adds the nodes that wait to the sums, and returns their number."""
        cdef int count = self.count, size = self.size
        cdef const double* x = self.x
        cdef double* values = self.terms[0]
        cdef double* ratios = self.terms[1]
        cdef double* mass = self.room
        cdef double* other_sizes = self.room + self.capacity
        cdef double* sizes = self.sizes
        cdef double* column
        if count == 0:
            return 0
        for side in range(2):
            share_columns(self.arguments + side * self.n_arguments, self.n_arguments, self.scratch[side].arguments)
            if side == 1 and self.is_mirrored:
                for node in range(count):
                    self.mirrored[node] = self.arguments[size + self.family.trials_index] - x[node]
                x = self.mirrored
            self.family.summands(
                x, count, self.scratch[side].arguments, 2, Terms(self.terms[side], self.capacity, self.scratch[side])
            )
        simd.kernels.exponentials(values, count, 1, 1, mass)
        for node in range(count):
            mass[node] = mass[node] * self.weight[node] if values[node] > -700 else 0
            ratios[node] = values[node] - ratios[node]
            sizes[node], other_sizes[node] = 1, 1 + fabs(ratios[node])
        for j in range(2 * size):
            column, unit = <double*>self.columns[1 + j], self.units[j % size]
            total = sizes if j < size else other_sizes
            for node in range(count):
                column[node] = column[node] * unit if unit != 0 else 0
                total[node] += fabs(column[node])
        for node in range(count):
            sizes[node] = fabs(mass[node]) * sizes[node] * other_sizes[node]
            if not sizes[node] < INFINITY and fabs(mass[node]) < 1e-3 * NEGLIGIBLE:  # a term has overflowed, far out
                sizes[node] = mass[node] = 0
                for j in range(1, self.n_columns):
                    (<double*>self.columns[j])[node] = 0
        self.total_size += simd.kernels.dot(sizes, NULL, count)
        for i in range(1 + size):
            for node in range(count):
                other_sizes[node] = mass[node] * self.columns[i][node]
            simd.kernels.add_dots(self.columns, self.n_columns, other_sizes, count, self.sums + i * self.n_columns)
        self.count = 0
        return count

    cdef inline bint is_negligible(self, int node) noexcept nogil:
        return self.sizes[node] < NEGLIGIBLE * self.total_size

    cdef bint has_whole_mass(self) noexcept nogil:
        """A formula may leave out a constant factor."""
        if not self.total_size < INFINITY:
            return False
        if fabs(self.sums[0] - 1) < MASS_TOLERANCE:
            return True
        return self.family.has_formula and (
            fabs(self.sums[0] / exp(log_constant(self.family, self.arguments, self.scratch[0])) - 1) < MASS_TOLERANCE
        )

    cdef void add_covariances(self, double times) noexcept nogil:
        cdef const double* products
        cdef int width = self.n_columns - 1
        cdef double share = 1 / self.sums[0]
        for i in range(self.size):
            products = self.sums + (1 + i) * self.n_columns
            for j in range(width):
                self.covariances[i * width + j] += times * share * (
                    products[1 + j] - products[0] * share * self.sums[1 + j]
                )

    cdef bint sum_cells(self) noexcept nogil:
        """A multinomial's trials are independent, so each group has the covariances of one trial, times its total."""
        cdef int width = self.family.width, groups = self.family.n_known, cells = width // groups
        cdef double* totals = self.arguments + self.size
        cdef double* trials = self.coarser
        memcpy(trials, totals, groups * sizeof(double))
        for group in range(groups):
            self.clear()
            for other in range(groups):
                totals[other] = totals[self.n_arguments + other] = other == group
            for cell in range(group * cells, (group + 1) * cells):
                memset(self.x + self.count * width, 0, width * sizeof(double))
                self.x[self.count * width + cell] = self.weight[self.count] = 1
                self.count += 1
                if self.count == self.capacity:
                    self.weigh()
            self.weigh()
            if not (self.total_size < INFINITY and fabs(self.sums[0] - 1) < MASS_TOLERANCE):
                return False
            self.add_covariances(trials[group])
        return True

    cdef bint sum_support(self) noexcept nogil:
        cdef Quadrature rule = surveyed_quadrature(self.family, self.arguments, MASS, self.scratch[0])
        cdef Ends ends = Ends(rule.least, rule.greatest)
        cdef bint is_found
        if self.family.support == COUNTS:
            is_found = self.sum_counts(ends, True) or self.sum_counts(ends, False)
        else:
            is_found = self.integrate(rule.least, rule.greatest)
        self.add_covariances(1)
        return is_found

    cdef Peaks bulk(self) noexcept nogil:
        cdef double first = self.family.peaks(self.arguments, 0, self.scratch[0]).first
        return self.family.peaks(self.arguments, first, self.scratch[0])

    cdef bint sum_counts(self, Ends ends, bint is_smooth) noexcept nogil:
        """Outwards from the bulk. Unless the law is taken to be smooth, it takes every count."""
        cdef double start = ends.least, far = INFINITY
        cdef Peaks bulk
        self.clear()
        if ends.greatest - ends.least >= PANEL_NODES:
            bulk = self.bulk()
            far = FAR * bulk.span
            if bulk.first - ends.least > max(4 * bulk.span, PANEL_NODES):
                start = min(floor(bulk.first), ends.greatest)
        return (
            self.march(start, 1, ends, far, is_smooth)
            and self.march(start - 1, -1, ends, far, is_smooth)
            and self.has_whole_mass()
        )

    cdef bint march(self, double position, double sign, Ends ends, double far, bint is_smooth) noexcept nogil:
        """Panel by panel, until the rest is negligible. That is asked only `far` beyond the peaks."""
        cdef Peaks peaks = Peaks(INFINITY, ends.least, ends.greatest)
        cdef const Panel* panel
        for _ in range(MOST_PANELS):
            if not ends.least <= position <= ends.greatest:
                self.weigh()
                return True
            if ends.greatest - ends.least >= PANEL_NODES:
                peaks = self.family.peaks(self.arguments, position, self.scratch[0])
            beyond = position - peaks.last if sign > 0 else peaks.first - position
            if self.count + PANEL_NODES > self.capacity or (self.count > 0 and beyond >= far):
                last = self.weigh() - 1
                if isnan(self.total_size) or (beyond > 0 and self.is_negligible(last)):
                    self.x[0], self.weight[0], self.count = ends.least, 1, sign < 0  # it may have an excess of its own
                    self.weigh()
                    return True
            # The terms have poles just beyond each end, so a panel stays half its width away.
            room = min((position - ends.least) / (1 - sign / 2), (ends.greatest - position) / (1 + sign / 2))
            panel = self.panel_within(min(max(2.25 * peaks.span, 1.25 * beyond), room) if is_smooth else 0)
            for node in range(PANEL_NODES):
                self.x[self.count], self.weight[self.count] = position + sign * panel.offsets[node], panel.weights[node]
                self.count += ends.least <= self.x[self.count] <= ends.greatest
            position += sign * panel.width
        return False

    cdef inline const Panel* panel_within(self, double room) noexcept nogil:
        """The same widths recur, so the last few are kept."""
        cdef double width = floor(room) if room >= NARROWEST else PANEL_NODES
        cdef Panel* panel = self.panels + <long>min(width, 1e9) % KEPT_PANELS
        if panel.width != width:
            lay_panel(width, panel)
        return panel

    cdef bint integrate(self, double least, double greatest) noexcept nogil:
        """By the trapezoid rule along an `Axis`, whose step is halved until the sums settle."""
        cdef Axis axis = new_axis(self.bulk(), least, greatest)
        cdef int entries = (1 + self.size) * self.n_columns
        cdef double step = FIRST_STEP
        self.clear()
        cdef int above = self.find_extent(&axis, 1), below = self.find_extent(&axis, -1)
        self.add_atom(&axis, 1)
        for halving in range(MOST_HALVINGS):
            if not 0 < self.total_size < INFINITY:
                return False
            memcpy(self.coarser, self.sums, entries * sizeof(double))
            for entry in range(entries):
                self.sums[entry] /= 2
            for node in range(-(below << halving), above << halving):
                self.add_node(&axis, (node + 0.5) * step, step / 2)
                if self.count == self.capacity:
                    self.weigh()
            self.add_atom(&axis, 0.5)
            step /= 2
            if self.has_settled() and self.has_whole_mass():
                return True
        return False

    cdef bint add_node(self, const Axis* axis, double t, double step) noexcept nogil:
        """False if it has rounded onto an end of the support."""
        cdef double slope, x = place_on(axis, t, &slope)
        if not (axis.least < x < axis.greatest and slope < INFINITY):
            return False
        self.x[self.count] = x if x != 0 or not self.family.may_have_atoms else 1e-300
        self.weight[self.count] = step * slope
        self.count += 1
        return True

    cdef int find_extent(self, const Axis* axis, int sign) noexcept nogil:
        """Adds one side's nodes at the first step, and returns how many steps out the first negligible one is."""
        cdef int first = sign < 0, extent = 1, count
        cdef bint is_inside = True
        while is_inside and first < MOST_STRIDES and (extent >= first - 1 or self.total_size == 0):
            while is_inside and self.count < 12:
                is_inside = self.add_node(axis, sign * (first + self.count) * FIRST_STEP, FIRST_STEP)
            count = self.weigh()
            for node in range(count):
                if self.sizes[node] > 0 and not self.is_negligible(node):
                    extent = first + node + 1
            first += count
        return extent

    cdef void add_atom(self, const Axis* axis, double weight) noexcept nogil:
        """And weighs whatever waits."""
        if has_atom(self.family) and axis.least <= 0 <= axis.greatest:
            self.x[self.count], self.weight[self.count] = 0, weight
            self.count += 1
        self.weigh()

    cdef bint has_settled(self) noexcept nogil:
        """Each variable is judged by its largest product with the standardised scores."""
        cdef int columns = self.n_columns
        cdef double largest, change
        for j in range(columns):
            largest = change = 0
            for i in range(1 + self.size):
                if self.sums[i * columns + i] > 0:
                    unit = sqrt(self.sums[i * columns + i])
                    largest = max(largest, fabs(self.sums[i * columns + j]) / unit)
                    change = max(change, fabs(self.sums[i * columns + j] - self.coarser[i * columns + j]) / unit)
            if change > SETTLED * largest:
                return False
        return True
