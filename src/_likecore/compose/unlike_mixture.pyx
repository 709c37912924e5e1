"""A mixture of different families. Inside is a mixture of one family, a `Choice`, whose other parameters are hidden."""

from _likecore.compose.choice import Choice
from _likecore.compose.mixture import Mixture

from libc.string cimport memcpy

from _likecore.model.interface cimport (
    Column, Ends, Family, Hints, Parameters, Peaks, Reason, Sample, Scratch, Start, Terms, Workspace, lower,
    new_columns, new_parameters, share_columns,
)
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef struct Buffers:
    # The inner mixture's.
    Column* columns
    double* arguments
    double* terms


cdef struct Statistics:
    # Likewise.
    Sample sample
    Parameters parameters
    double* unrestricted


cdef class UnlikeMixture(Family):
    """The parameters are each component's in turn, then the weights. `chosen` has the number of each one's family."""

    cdef int* places  # of each parameter among the inner ones
    cdef double* hidden  # the values of the rest

    def __init__(self, tuple families, tuple known, support, tuple chosen, tuple can_spike):
        cdef Family family, inner = Mixture(Choice(families, known, support), can_spike)
        cdef int size = inner.inner.n_parameters
        sizes, places = [family.n_parameters for family in families], []
        for component, number in enumerate(chosen):
            first = component * size + sum(sizes[:number])
            places += range(first, first + sizes[number])
        places += range(len(chosen) * size, inner.n_parameters)
        slots = [inner.declaration.slots[place] for place in places]
        slots = [slot if slot.group < 0 else slot._replace(group=places.index(slot.group)) for slot in slots]
        self.build_on(inner, inner.declaration._replace(slots=tuple(slots)))
        self.recipe, self.needs_moderate_units = (families, known, support, chosen, can_spike), True
        self.places = <int*>self.memory.take(len(places), sizeof(int))
        self.hidden = self.memory.doubles(inner.n_parameters)
        for index, place in enumerate(places):
            self.places[index] = place
        for place in range(inner.n_parameters):
            self.hidden[place] = 0.5
        for component, number in enumerate(chosen):
            self.hidden[(component + 1) * size - 1] = number
        self.hints = UnlikeMixtureHints(self)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        own.columns = new_columns(workspace, self.inner.n_parameters + self.n_known)
        own.arguments = workspace.doubles(self.inner.n_parameters + self.n_known)
        own.terms = workspace.doubles(<size_t>self.inner.n_terms * self.block)
        return own

    cdef void widen(self, const double* values, double* out) noexcept nogil:
        memcpy(out, self.hidden, self.inner.n_parameters * sizeof(double))
        for index in range(self.n_parameters):
            out[self.places[index]] = values[index]

    cdef double* inner_values(self, const double* arguments, Scratch* scratch) noexcept nogil:
        cdef double* values = (<Buffers*>scratch.own).arguments
        self.widen(arguments, values)
        memcpy(values + self.inner.n_parameters, arguments + self.n_parameters, self.n_known * sizeof(double))
        return values

    cdef Column* inner_columns(self, const Column* arguments, Scratch* scratch) noexcept nogil:
        cdef Column* columns = (<Buffers*>scratch.own).columns
        share_columns(self.hidden, self.inner.n_parameters, columns)
        for index in range(self.n_parameters):
            columns[self.places[index]] = arguments[index]
        memcpy(columns + self.inner.n_parameters, arguments + self.n_parameters, self.n_known * sizeof(Column))
        return columns

    cdef void pick_terms(self, const double* terms, Py_ssize_t rows, int order, Terms out) noexcept nogil:
        cdef size_t length = rows * sizeof(double)
        memcpy(out.data, terms, length)
        if order > 0:
            for i in range(self.n_parameters):
                memcpy(out.data + (1 + i) * out.stride, terms + (1 + self.places[i]) * rows, length)
                for j in range(i + 1):
                    entry = 1 + self.inner.n_parameters + lower(self.places[i], self.places[j])
                    memcpy(out.data + (1 + self.n_parameters + lower(i, j)) * out.stride, terms + entry * rows, length)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, rows, out.scratch.inner)
        self.inner.log_density(x, rows, self.inner_columns(arguments, out.scratch), order, own)
        self.pick_terms(own.data, rows, order, out)

    cdef bint range_terms(
        self, double above, double through, const double* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Terms own = Terms((<Buffers*>out.scratch.own).terms, 1, out.scratch.inner)
        if not self.inner.range_terms(above, through, self.inner_values(arguments, out.scratch), order, own):
            return False
        self.pick_terms(own.data, 1, order, out)
        return True

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return self.inner.moving_ends(self.inner_values(arguments, scratch), scratch.inner)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        return self.inner.moments(self.inner_values(arguments, scratch), mean, variance, scratch.inner)

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        return self.inner.peaks(self.inner_values(arguments, scratch), x, scratch.inner)

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        return self.inner.log_tails(x, self.inner_values(arguments, scratch), out, scratch.inner)

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        return self.inner.draw(bits, rows, self.inner_columns(arguments, scratch), out, scratch.inner)


cdef class UnlikeMixtureHints(Hints):
    """The inner mixture's, with the hidden parameters fixed. So only components of one family can change places."""

    cdef UnlikeMixture family
    cdef Hints inner

    def __init__(self, UnlikeMixture family not None):
        self.family, self.inner = family, family.inner.hints
        self.has_spikes, self.swaps_labels = self.inner.has_spikes, True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* wide = <Statistics*>workspace.take(1, sizeof(Statistics))
        wide.sample.statistics = self.inner.allocate(workspace, rows)
        wide.parameters = new_parameters(workspace, self.family.inner)
        wide.unrestricted = workspace.doubles(self.family.inner.n_parameters)
        return wide

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* wide = <Statistics*>sample.statistics
        cdef void* statistics = wide.sample.statistics
        wide.sample = sample[0]
        wide.sample.statistics = statistics
        self.inner.reduce(&wide.sample)

    cdef Statistics* widened(self, Sample* sample, const Parameters* parameters) noexcept nogil:
        cdef Statistics* wide = <Statistics*>sample.statistics
        self.family.widen(parameters.value, wide.parameters.value)
        for index in range(self.family.n_parameters):
            wide.parameters.state[self.family.places[index]] = parameters.state[index]
        wide.parameters.is_wrapped, wide.parameters.unrestricted = parameters.is_wrapped, NULL
        if parameters.unrestricted != NULL:
            self.family.widen(parameters.unrestricted, wide.unrestricted)
            wide.parameters.unrestricted = wide.unrestricted
        return wide

    cdef void narrow(self, const Statistics* wide, Parameters* parameters) noexcept nogil:
        for index in range(self.family.n_parameters):
            parameters.value[index] = wide.parameters.value[self.family.places[index]]
            parameters.state[index] = wide.parameters.state[self.family.places[index]]

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* wide = self.widened(sample, parameters)
        cdef Start start = self.inner.start(&wide.sample, attempt, &wide.parameters)
        self.narrow(wide, parameters)
        return start

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef Statistics* wide = self.widened(sample, parameters)
        cdef Reason reason = self.inner.review(&wide.sample, &wide.parameters, stationary)
        self.narrow(wide, parameters)
        return reason

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        self.inner.note_maximum(&(<Statistics*>sample.statistics).sample)
