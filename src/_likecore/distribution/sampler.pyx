cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport ceil, exp, fabs, floor, ldexp

from _likecore.base.arrays cimport columns_of
from _likecore.model.interface cimport COUNTS, Terms, advance_columns
from _likecore.numerics.variates cimport draw_binomial


cdef enum:
    MOST_VALUES = 32768


cdef double LOG_NEGLIGIBLE = -46  # a probability of 1e-20, below the resolution of 64 random bits


cdef bitgen_t* bits_of(generator) except NULL:
    return <bitgen_t*>PyCapsule_GetPointer(generator.capsule, "BitGenerator")


cdef double log_mass(Sampler self, double count) noexcept nogil:
    cdef double value
    self.family.log_density(&count, 1, self.arguments, 0, Terms(&value, 1, self.own_scratch))
    return value


@cython.final
cdef class Sampler:
    """Draws from one distribution, about `draws` times in all. Immutable, so threads can share it.

    Each argument has one value, or one for each of `rows`. Counts with shared arguments come
    from an alias table, when there are enough draws to repay it.
    """

    def __init__(self, Family family not None, list arguments, Py_ssize_t rows, double draws):
        self.family = family
        self.workspace = Workspace()
        self.arrays = arguments
        self.n_arguments = family.n_parameters + family.n_known
        self.arguments = columns_of(self.workspace, arguments, self.n_arguments, rows)
        if family.support == COUNTS and family.width == 1 and all([argument.size == 1 for argument in arguments]):
            self.tabulate(<Py_ssize_t>min(draws / 4, MOST_VALUES))
        if self.table_size > 0:
            self.build_aliases()

    cdef int tabulate(self, Py_ssize_t limit) except -1:
        cdef double* shared = self.workspace.doubles(self.n_arguments)
        cdef double total = 0
        cdef double first = ceil(self.family.least(self.arguments + self.family.n_parameters, 0))
        cdef double last = self.family.greatest(self.arguments + self.family.n_parameters, 0)
        for index in range(self.n_arguments):
            shared[index] = self.arguments[index].data[0]
        self.own_scratch = self.family.new_scratch(self.workspace)
        peaks = self.family.peaks(shared, 0, self.own_scratch)
        low, high = max(floor(peaks.first), first), min(ceil(peaks.last), last)
        with nogil:
            # Each end starts from a mean, unless the support's own end has mass, as in a U shape.
            if log_mass(self, first) > LOG_NEGLIGIBLE:
                low = first
            if log_mass(self, last) > LOG_NEGLIGIBLE:
                high = last
            while high - low < limit and low > first and log_mass(self, low) > LOG_NEGLIGIBLE:
                low = max(low - 1 - floor((high - low) / 16), first)
            while high - low < limit and high < last and log_mass(self, high) > LOG_NEGLIGIBLE:
                high = min(high + 1 + floor((high - low) / 16), last)
        if not high - low < limit:
            return 0
        size = <Py_ssize_t>(high - low) + 1
        self.values = self.workspace.doubles(size)
        self.mass, self.mass_from = self.workspace.doubles(size), self.workspace.doubles(size)
        with nogil:
            for index in range(size - 1, -1, -1):
                self.values[index] = low + index
                self.mass[index] = exp(log_mass(self, low + index))
                total += self.mass[index]
                self.mass_from[index] = total
        if fabs(total - 1) < 1e-12:
            self.table_size = size
        return 0

    cdef int build_aliases(self) except -1:
        """Walker's method: each slot holds its own value below a threshold, and one other above it."""
        self.shift = 64 - max((<object>(self.table_size - 1)).bit_length(), 1)
        cdef Py_ssize_t slots = 1 << (64 - self.shift), n_small = 0, n_large = 0
        cdef double* share = self.workspace.doubles(slots)
        cdef Py_ssize_t* small = <Py_ssize_t*>self.workspace.take(slots, sizeof(Py_ssize_t))
        cdef Py_ssize_t* large = <Py_ssize_t*>self.workspace.take(slots, sizeof(Py_ssize_t))
        self.aliases = <Alias*>self.workspace.take(slots, sizeof(Alias))
        with nogil:
            for slot in range(slots):
                share[slot] = self.mass[slot] / self.mass_from[0] * slots if slot < self.table_size else 0
                self.aliases[slot].threshold = 0
                self.aliases[slot].choices[0] = self.aliases[slot].choices[1] = <int64_t>self.values[0] + slot
                if share[slot] < 1:
                    small[n_small] = slot
                    n_small += 1
                else:
                    large[n_large] = slot
                    n_large += 1
            # A slot left over holds a share of 1, but for rounding, and keeps its own value.
            while n_small > 0 and n_large > 0:
                slot, donor = small[n_small - 1], large[n_large - 1]
                self.aliases[slot].threshold = (<uint64_t>slot << self.shift) + <uint64_t>ldexp(share[slot], self.shift)
                self.aliases[slot].choices[1] = <int64_t>self.values[donor]
                share[donor] = (share[donor] - 1) + share[slot]
                if share[donor] < 1:
                    small[n_small - 1] = donor
                    n_large -= 1
                else:
                    n_small -= 1
        return 0

    cdef bint fill(
        self, bitgen_t* bits, Py_ssize_t rows, Scratch* scratch, Interrupt interrupt, double* out
    ) noexcept nogil:
        """Draws `rows` variates. False if interrupted."""
        cdef Py_ssize_t first = 0
        cdef int shift = self.shift
        cdef const Alias* aliases = self.aliases
        cdef const Alias* alias
        cdef uint64_t word
        while first < rows:
            if interrupt.requested:
                return False
            count = min(rows - first, self.family.block)
            if aliases == NULL:
                advance_columns(self.arguments, self.n_arguments, first, scratch.arguments)
                self.family.draw(bits, count, scratch.arguments, out + first * self.family.width, scratch)
            else:
                for row in range(first, first + count):
                    word = bits.next_uint64(bits.state)
                    alias = aliases + (word >> shift)
                    out[row] = alias.choices[word >= alias.threshold]
            first += count
        return True

    cdef void fill_table(self, bitgen_t* bits, double nobs, double* counts) noexcept nogil:
        """Draws how often each of `values` occurs in a sample, at a cost that does not grow with it."""
        for index in range(self.table_size):
            counts[index] = draw_binomial(bits, nobs, self.mass[index] / self.mass_from[index]) if nobs > 0 else 0
            nobs -= counts[index]


cdef void fill_counts(Sampler sampler, Sfc64* state, Py_ssize_t rows, int64_t* out) noexcept nogil:
    """What `Sampler.fill` draws from its aliases with NumPy's SFC64, as integers, which are quicker to tally."""
    cdef Sfc64 own = state[0]
    cdef int shift = sampler.shift
    cdef const Alias* aliases = sampler.aliases
    cdef const Alias* alias
    for row in range(rows):
        word = next_word(&own)
        alias = aliases + (word >> shift)
        out[row] = alias.choices[word >= alias.threshold]
    state[0] = own
