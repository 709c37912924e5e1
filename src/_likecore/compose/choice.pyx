"""One of several families, as a single family. It lets a mixture of unlike components be fitted as any other."""

from _likecore.model.specification import Declaration, Slot, inherited

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from _likecore.distribution.probabilities cimport interval_terms, moments_of, tails_of
from _likecore.distribution.quadrature cimport MASS, Quadrature, new_quadrature
from _likecore.model.interface cimport (
    IN_PARAMETERS, NO_MORE_STARTS, NO_SHORTCUT, NOTHING_FOUND, OTHER, REAL_LINE, UNIT_LINE, Column, Ends, Family, Hints,
    Parameters, Peaks, Sample, Scratch, Shortcut, Start, Terms, Workspace, at, check_value, log_of_nothing, lower,
    new_columns, weight_of,
)
from _likecore.numerics cimport simd
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef struct Option:
    void* family
    int first  # of its parameters
    int* known  # the place of each of its constants


cdef struct Buffers:
    # The chosen family's.
    Scratch** scratches
    Column* columns
    double* arguments
    double* terms


cdef struct Statistics:
    void** of_options
    Sample chosen  # the rows that the chosen family can give
    double* x
    double* weight
    double* known
    Column* columns


cdef inline Parameters part_of(const Parameters* whole, int first) noexcept nogil:
    cdef Parameters part = whole[0]
    part.value, part.state, part.ranges = whole.value + first, whole.state + first, whole.ranges + first
    part.low, part.high = whole.low + first, whole.high + first
    part.unit, part.partner = whole.unit + first, whole.partner + first
    return part


cdef void spread_terms(int size, int first, int count, Terms own, Py_ssize_t rows, int order, Terms out) noexcept nogil:
    """From terms in `count` parameters from `first` on, to terms in all."""
    cdef size_t length = rows * sizeof(double)
    memcpy(out.data, own.data, length)
    if order == 0:
        return
    for term in range(1, lower(size + 1, 0)):
        memset(out.data + term * out.stride, 0, length)
    for i in range(count):
        memcpy(out.data + (1 + first + i) * out.stride, own.data + (1 + i) * own.stride, length)
        for j in range(i + 1):
            memcpy(
                out.data + (1 + size + lower(first + i, first + j)) * out.stride,
                own.data + (1 + count + lower(i, j)) * own.stride, length,
            )


cdef class Choice(Family):
    """The parameters are each family's in turn, and last the number of the one that is chosen. All rows share them.

    `known` has, for each family, the places of its constants among all.
    """

    cdef tuple families
    cdef Option* options

    def __init__(self, tuple families, tuple known, support):
        cdef Family family
        slots, firsts = [], []
        for family in families:
            if family.is_opaque:
                raise ValueError("a family with trace=False cannot be the component of a mixture")
            firsts.append(len(slots))
            slots += [
                slot if slot.group < 0 else slot._replace(group=slot.group + firsts[len(firsts) - 1])
                for slot in inherited(family.declaration.slots)
            ]
        constants = (OTHER,) * len(set().union(*known))
        self.build_on(families[0], Declaration(support, 1, (*slots, Slot(-INFINITY, INFINITY, False)), constants))
        self.families, self.recipe, self.has_moving_support = families, (families, known, support), True
        self.options = <Option*>self.memory.take(len(families), sizeof(Option))
        for number, family in enumerate(families):
            self.options[number].family, self.options[number].first = <void*>family, firsts[number]
            self.options[number].known = <int*>self.memory.take(family.n_known, sizeof(int))
            for index in range(family.n_known):
                self.options[number].known[index] = known[number][index]
            self.block = min(self.block, family.block)
            self.has_formula |= family.has_formula
            self.may_have_kinks |= family.may_have_kinks
        self.hints = ChoiceHints(self)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef Family family
        own.scratches = <Scratch**>workspace.take(len(self.families), sizeof(Scratch*))
        for number, family in enumerate(self.families):
            own.scratches[number] = family.new_scratch(workspace)
        own.columns = new_columns(workspace, self.n_parameters + self.n_known)
        own.arguments = workspace.doubles(self.n_parameters + self.n_known)
        own.terms = workspace.doubles(<size_t>self.n_terms * self.block)
        return own

    cdef double least(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return -INFINITY if self.support == REAL_LINE else 0

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return 1 if self.support == UNIT_LINE else INFINITY

    cdef inline int number_in(self, const double* arguments) noexcept nogil:
        return <int>arguments[self.n_parameters - 1]

    cdef inline void* family_in(self, const double* arguments) noexcept nogil:
        return self.options[self.number_in(arguments)].family

    cdef inline Scratch* scratch_in(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return (<Buffers*>scratch.own).scratches[self.number_in(arguments)]

    cdef double* own_values(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef Option option = self.options[self.number_in(arguments)]
        cdef double* values = (<Buffers*>scratch.own).arguments
        cdef int size = (<Family>option.family).n_parameters
        memcpy(values, arguments + option.first, size * sizeof(double))
        for index in range((<Family>option.family).n_known):
            values[size + index] = arguments[self.n_parameters + option.known[index]]
        return values

    cdef Column* own_columns(self, Option option, const Column* arguments, Scratch* scratch) noexcept nogil:
        cdef Column* columns = (<Buffers*>scratch.own).columns
        cdef int size = (<Family>option.family).n_parameters
        memcpy(columns, arguments + option.first, size * sizeof(Column))
        for index in range((<Family>option.family).n_known):
            columns[size + index] = arguments[self.n_parameters + option.known[index]]
        return columns

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int number = <int>arguments[self.n_parameters - 1].data[0]
        cdef Option option = self.options[number]
        cdef int size = (<Family>option.family).n_parameters
        cdef Column* columns = self.own_columns(option, arguments, out.scratch)
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, rows, (<Buffers*>out.scratch.own).scratches[number])
        (<Family>option.family).log_density(x, rows, columns, order, own)
        if (<Family>option.family).support != self.support:
            for row in range(rows):
                if check_value(<Family>option.family, x[row], columns + size, row) != NOTHING_FOUND:
                    own.data[row] = log_of_nothing(x[row])  # at its own end, a density could have a pole
        spread_terms(self.n_parameters, option.first, size, own, rows, order, out)

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef Quadrature rule = new_quadrature(
            <Family>self.family_in(arguments), self.own_values(arguments, scratch), MASS,
            self.scratch_in(arguments, scratch),
        )
        return Ends(rule.least, rule.greatest)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        return moments_of(
            <Family>self.family_in(arguments), self.own_values(arguments, scratch), mean, variance,
            self.scratch_in(arguments, scratch),
        )

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        return (<Family>self.family_in(arguments)).peaks(
            self.own_values(arguments, scratch), x, self.scratch_in(arguments, scratch)
        )

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        out[0] = tails_of(
            <Family>self.family_in(arguments), self.own_values(arguments, scratch), x,
            self.scratch_in(arguments, scratch),
        )
        return True

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Option option = self.options[self.number_in(arguments)]
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, 1, self.scratch_in(arguments, out.scratch))
        interval_terms(<Family>option.family, self.own_values(arguments, out.scratch), above, through, order, own)
        spread_terms(self.n_parameters, option.first, (<Family>option.family).n_parameters, own, 1, order, out)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef int number = <int>arguments[self.n_parameters - 1].data[0]
        cdef Column* columns = self.own_columns(self.options[number], arguments, scratch)
        return (<Family>self.options[number].family).draw(
            bits, rows, columns, out, (<Buffers*>scratch.own).scratches[number]
        )


cdef class ChoiceHints(Hints):
    """Only a start tells which family is chosen, so the sample is reduced there."""

    cdef Choice choice

    def __init__(self, Choice choice not None):
        self.choice = choice

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        cdef Family family
        summary.of_options = <void**>workspace.take(len(self.choice.families), sizeof(void*))
        for number, family in enumerate(self.choice.families):
            summary.of_options[number] = family.hints.allocate(workspace, rows)
        summary.x, summary.weight = workspace.doubles(rows), workspace.doubles(rows)
        summary.known = workspace.doubles(self.choice.n_known * rows)
        summary.columns = new_columns(workspace, self.choice.n_known)
        return summary

    cdef bint keep_possible_rows(self, const Sample* sample, int number) noexcept nogil:
        """False if there are none."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Option option = self.choice.options[number]
        cdef Sample* chosen = &summary.chosen
        cdef int n_known = (<Family>option.family).n_known
        cdef Py_ssize_t kept = 0
        cdef simd.Scan scan
        for index in range(n_known):
            summary.columns[index] = sample.known[option.known[index]]
        for row in range(sample.rows):
            summary.x[kept], summary.weight[kept] = sample.x[row], weight_of(sample, row)
            for index in range(n_known):
                summary.known[index * sample.rows + kept] = at(summary.columns[index], row)
            kept += check_value(<Family>option.family, sample.x[row], summary.columns, row) == NOTHING_FOUND
        if kept == 0:
            return False
        for index in range(n_known):
            summary.columns[index].data = summary.known + index * sample.rows
        simd.kernels.scan(summary.x, summary.weight, kept, &scan)
        chosen[0] = sample[0]
        chosen.rows, chosen.x, chosen.weight, chosen.known = kept, summary.x, summary.weight, summary.columns
        chosen.low, chosen.high, chosen.sum = scan.low, scan.high, scan.sum
        chosen.nobs = chosen.size = scan.weight
        chosen.statistics, chosen.has_shared_known = summary.of_options[number], False
        return True

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef int number = self.choice.number_in(parameters.value)
        cdef Option option = self.choice.options[number]
        cdef Sample* chosen = &(<Statistics*>sample.statistics).chosen
        cdef Parameters own = part_of(parameters, option.first)
        if attempt == 0:
            if not self.keep_possible_rows(sample, number):
                return NO_MORE_STARTS
            (<Family>option.family).hints.reduce(chosen)
        cdef Start start = (<Family>option.family).hints.start(chosen, attempt, &own)
        parameters.is_wrapped, parameters.proof = own.is_wrapped, own.proof
        return start

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        """Of the rows that the last start kept, for a family that has no start of its own."""
        cdef Option option = self.choice.options[self.choice.number_in(parameters.value)]
        cdef Parameters own = part_of(parameters, option.first)
        cdef Terms terms = Terms(
            (<Buffers*>out.scratch.own).terms, 1, self.choice.scratch_in(parameters.value, out.scratch)
        )
        cdef Sample* chosen = &(<Statistics*>sample.statistics).chosen
        if (<Family>option.family).hints.total(chosen, &own, order, terms) != IN_PARAMETERS:
            return NO_SHORTCUT
        spread_terms(self.choice.n_parameters, option.first, (<Family>option.family).n_parameters, terms, 1, order, out)
        return IN_PARAMETERS
