from _likecore.model.specification import inherited

from libc.math cimport INFINITY, NAN, fabs, floor, isnan
from libc.string cimport memcpy, memset

from _likecore.distribution.ranges cimport subtract_tails
from _likecore.model.interface cimport (
    BLOCK, COUNTS, IN_PARAMETERS, LOCATION, MEAN, NO_SHORTCUT, SUPPORT_END, SUPPORT_START, Column, Ends, Family, Hints,
    Parameters, Peaks, Sample, Scratch, Shortcut, Terms, Workspace, advance_columns, at, complement_terms,
    log_of_nothing, new_columns, share_columns, term_count,
)
from _likecore.numerics.simd cimport Operand
from _likecore.numerics.special cimport is_count
from _likecore.tape.survey cimport Survey, new_survey, peaks_near, update_survey
from _likecore.tape.tape cimport OF_BOTH, OF_DATA, OF_PARAMETERS, Frame, Tape, output_of


cdef struct Buffers:
    Frame density, lower_tail, sums, rounding
    Column* columns  # the arguments, when all rows share them
    Survey* survey
    double* tails  # a block of the lower tail's terms


cdef struct Statistics:
    # What depends only on the data. Each export of the tape has a mask, and a row of `values`.
    Py_ssize_t* masks
    double* values
    size_t stride
    Frame frame


cdef class Traced(Family):
    """A user's log-density. The tapes' inputs are the parameters, the known constants and then x.

    `density` gives the terms of the log-density; `lower_tail`, if there is one, those of the log cdf; and
    `sums` those of a whole block of rows. `rounding` bounds the log-density's error. `landmarks` gives the x at
    which the formula can change its form, of which the first `n_edges` can end the support. A formula that
    `is_mixture` gets more starts.
    """

    cdef Tape density, lower_tail, sums, rounding, landmarks
    cdef int n_edges

    def __init__(
        self, declaration, Tape density not None, Tape lower_tail, Tape sums not None, Tape rounding not None,
        Tape landmarks not None, int n_edges, bint may_have_atoms, bint is_mixture,
    ):
        cdef Tape tape
        slots = inherited(declaration.slots, MEAN, LOCATION, SUPPORT_START, SUPPORT_END)
        self.declare(declaration._replace(slots=slots))
        for tape in (density, lower_tail or density, sums):
            if tape.n_inputs != self.n_parameters + self.n_known + 1 or tape.n_outputs != self.n_terms:
                raise ValueError("the tape does not match the family")
        if rounding.n_inputs != density.n_inputs or rounding.n_outputs != 1:
            raise ValueError("the tape of rounding does not match the family")
        if landmarks.n_inputs != density.n_inputs or not 0 <= n_edges <= landmarks.n_outputs:
            raise ValueError("the landmarks do not match the family")
        self.density, self.lower_tail, self.sums, self.landmarks = density, lower_tail, sums, landmarks
        self.rounding, self.n_edges, self.has_formula, self.may_have_atoms = rounding, n_edges, True, may_have_atoms
        self.recipe = declaration, density, lower_tail, sums, rounding, landmarks, n_edges, may_have_atoms, is_mixture
        self.block = min(self.block, density.block, rounding.block, (lower_tail or density).block)
        self.may_have_kinks = True
        self.hints = TracedHints(sums, self.n_parameters, self.n_known)
        self.hints.may_split = is_mixture

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.density, own.sums = self.density.new_frame(workspace), self.sums.new_frame(workspace)
        own.rounding = self.rounding.new_frame(workspace)
        if self.lower_tail is not None:
            own.lower_tail = self.lower_tail.new_frame(workspace)
            own.tails = workspace.doubles(self.n_terms * self.block)
        own.columns = new_columns(workspace, self.n_parameters + self.n_known)
        own.survey = new_survey(self, self.landmarks, self.n_edges, workspace)
        return own

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """A formula that is undefined at x means that x is outside the support."""
        cdef int count = self.n_parameters + self.n_known
        cdef Frame frame = (<Buffers*>out.scratch.own).density
        cdef const Column* known = arguments + self.n_parameters
        cdef bint inside
        cdef Column column
        self.density.run_all(frame, arguments, count, x, rows, order)
        for term in range(term_count(self.n_parameters, order)):
            column = output_of(self.density, frame, term)
            for row in range(rows):
                out.data[term * out.stride + row] = at(column, row)
        for row in range(rows):
            if self.support == COUNTS:
                inside = is_count(x[row])
            else:
                inside = self.least(known, row) <= x[row] <= self.greatest(known, row) and fabs(x[row]) < INFINITY
            if isnan(out.data[row]) or not inside:
                out.data[row] = log_of_nothing(x[row])
        if out.scratch.wants_rounding:
            self.measure_rounding(x, rows, arguments, out)

    cdef void measure_rounding(
        self, const double* x, Py_ssize_t rows, const Column* arguments, Terms found
    ) noexcept nogil:
        cdef Buffers* own = <Buffers*>found.scratch.own
        self.rounding.run_all(own.rounding, arguments, self.n_parameters + self.n_known, x, rows, 0)
        cdef Column bounds = output_of(self.rounding, own.rounding, 0)
        for row in range(rows):
            if at(bounds, row) < INFINITY and found.data[row] > -INFINITY:  # an overflow may have left no trace
                found.scratch.rounding += at(bounds, row)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        if self.lower_tail is None:
            return False
        cdef int size = self.n_parameters, count = size + self.n_known
        cdef Buffers* own = <Buffers*>out.scratch.own
        share_columns(arguments, count, own.columns)
        self.lower_tail.run_all(own.lower_tail, own.columns, count, &x, 1, order)
        for i in range(term_count(size, order)):
            out.data[i] = output_of(self.lower_tail, own.lower_tail, i).data[0]
        if not -INFINITY < out.data[0] <= (-1e-4 if upper else 0):
            return False  # a formula for the cdf seldom keeps the digits of a far upper tail
        if upper:
            complement_terms(size, order, out.data)
        return True

    cdef bint block_ranges(
        self, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        if self.lower_tail is None:
            return False
        cdef Terms smaller = Terms((<Buffers*>out.scratch.own).tails, rows, out.scratch)
        self.put_lower_tails(through, rows, arguments, order, out)
        if above != NULL:
            self.put_lower_tails(above, rows, arguments, order, smaller)
            subtract_tails(self.n_parameters, order, rows, smaller, out)
        return True

    cdef void put_lower_tails(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """An x of NULL is the end of the support. NaN where the formula gives no log-probability."""
        cdef Frame frame = (<Buffers*>out.scratch.own).lower_tail
        cdef double points[BLOCK]
        cdef Column column
        if x == NULL:
            for term in range(term_count(self.n_parameters, order)):
                memset(out.data + term * out.stride, 0, rows * sizeof(double))
            return
        for row in range(rows):
            points[row] = floor(x[row]) if self.support == COUNTS else x[row]
        self.lower_tail.run_all(frame, arguments, self.n_parameters + self.n_known, points, rows, order)
        for term in range(term_count(self.n_parameters, order)):
            column = output_of(self.lower_tail, frame, term)
            for row in range(rows):
                out.data[term * out.stride + row] = at(column, row)
        for row in range(rows):
            if not -INFINITY < out.data[row] <= 0:
                out.data[row] = NAN

    cdef Survey* surveyed(self, const double* arguments, Scratch* scratch) noexcept nogil:
        update_survey(self, self.landmarks, (<Buffers*>scratch.own).survey, arguments, scratch)
        return (<Buffers*>scratch.own).survey

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return self.surveyed(arguments, scratch).ends

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        return peaks_near(self.surveyed(arguments, scratch), x)


cdef class TracedHints(Hints):
    """The tape of sums rearranges the formula, so wherever it is not finite the rows are added one by one instead."""

    cdef Tape sums
    cdef int n_parameters, n_known

    def __init__(self, Tape sums not None, int n_parameters, int n_known):
        self.sums, self.n_parameters, self.n_known = sums, n_parameters, n_known

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* kept = <Statistics*>workspace.take(1, sizeof(Statistics))
        kept.stride, kept.frame = (rows + 7) // 8 * 8, self.sums.new_frame(workspace)
        kept.masks = <Py_ssize_t*>workspace.take(self.sums.n_exports, sizeof(Py_ssize_t))
        kept.values = workspace.doubles(self.sums.n_exports * kept.stride)
        return kept

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* kept = <Statistics*>sample.statistics
        cdef Frame frame = kept.frame
        cdef Py_ssize_t first = 0
        cdef Operand export
        cdef Column column
        while first < sample.rows:
            rows = min(sample.rows - first, self.sums.block)
            frame.weight = sample.weight + first if sample.weight != NULL else NULL
            for index in range(self.n_known):
                advance_columns(sample.known + index, 1, first, &column)
                self.sums.load(frame, self.n_parameters + index, column, rows)
            self.sums.load(frame, self.n_parameters + self.n_known, Column(sample.x + first, 1), rows)
            self.sums.run(frame, OF_DATA, rows, 0)
            for index in range(self.sums.n_exports):
                export = frame.registers[self.sums.exports[index]]
                kept.masks[index] = export.mask
                memcpy(
                    kept.values + index * kept.stride + first, export.data,
                    ((rows + 7) // 8 * 8 if export.mask else 1) * sizeof(double),
                )
            first += rows

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Frame frame = (<Buffers*>out.scratch.own).sums
        cdef Statistics* kept = <Statistics*>sample.statistics
        cdef Py_ssize_t first = 0
        cdef int count = term_count(self.n_parameters, order)
        for index in range(self.n_parameters):
            frame.registers[index] = Operand(parameters.value + index, 0)
        self.sums.run(frame, OF_PARAMETERS, 1, order)
        memset(out.data, 0, count * sizeof(double))
        while first < sample.rows:
            if sample.interrupted[0]:
                out.data[0] = NAN
                break
            rows = min(sample.rows - first, self.sums.block)
            frame.weight = sample.weight + first if sample.weight != NULL else NULL
            for index in range(self.sums.n_exports):
                frame.registers[self.sums.exports[index]] = Operand(
                    kept.values + index * kept.stride + first, kept.masks[index]
                )
            self.sums.run(frame, OF_BOTH, rows, order)
            for index in range(count):
                out.data[index] += output_of(self.sums, frame, index).data[0]
                if not fabs(out.data[index]) < INFINITY:
                    return NO_SHORTCUT
            first += rows
        return IN_PARAMETERS
