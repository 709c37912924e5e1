import numpy as np

from _likecore.drivers.evaluate import quantile

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, Sfc64, bits_of, is_worth_tabulating, next_word
from _likecore.model.interface cimport Family, Scratch, Workspace
from _likecore.numerics.variates cimport bitgen_t


def draw(Family family not None, list arguments, Py_ssize_t rows, bit_generator):
    """Each argument has one value, or one per row."""
    cdef Sampler sampler = Sampler(family, arguments, rows, rows)
    cdef Scratch* scratch = family.new_scratch(sampler.workspace)
    cdef Interrupt never = Interrupt()
    cdef bitgen_t* bits = bits_of(bit_generator)
    result = np.empty(rows * family.width)
    cdef double* out = doubles_of(result, rows * family.width)
    with bit_generator.lock, nogil:
        sampler.fill(bits, rows, scratch, never, out)
    return result


cdef list row_of(list arguments, Py_ssize_t sample, Py_ssize_t nobs):
    return [each[sample, :nobs] for each in arguments]


cdef Sampler sampler_of(Family family, list arguments, Py_ssize_t sample, Py_ssize_t nobs):
    """Its table, as in a sweep, does not depend on the number of draws."""
    return Sampler(family, row_of(arguments, sample, nobs), nobs, 1e300)


def table_rows(Family family not None, list arguments, const Py_ssize_t[::1] sizes):
    """For each sample of counts, the rows of the frequency tables that are drawn in its place, or 0."""
    cdef Py_ssize_t[::1] rows = np.zeros(len(sizes), np.intp)
    for sample in range(len(rows)):
        size = sampler_of(family, arguments, sample, sizes[sample]).table_size
        rows[sample] = size if is_worth_tabulating(size, sizes[sample]) else 0
    return np.asarray(rows)


cdef void start_stream(bitgen_t* bits, const uint64_t* state, uint64_t key) noexcept nogil:
    """A key other than 0 gives a stream of its own, mixed by as many rounds as SFC64 takes for a seed."""
    cdef Sfc64* own = <Sfc64*>bits.state
    own[0] = Sfc64(state[0] ^ (key * 0x9E3779B97F4A7C15ULL), state[1], state[2], state[3])
    if key:
        for _ in range(12):
            next_word(own)


cdef void fill_uniforms(bitgen_t* bits, Py_ssize_t rows, Py_ssize_t count, Py_ssize_t step, double* out) noexcept nogil:
    for row in range(rows):
        for index in range(count):
            out[row * step + index] = bits.next_double(bits.state)


def draw_from_each(
    Family family not None, list arguments, const Py_ssize_t[::1] sizes, const Py_ssize_t[::1] tables,
    const Py_ssize_t[::1] owners, const Py_ssize_t[::1] counts, const uint64_t[:, ::1] states,
    const Py_ssize_t[::1] keys, bint inverts, bint with_uniforms, Interrupt interrupt not None,
):
    """Chunks of resamples. Each has an owner among the samples, a count, and the state and key of an SFC64 stream.

    A sample's row of each argument has one value, or one for each observation. Its resamples are drawn as a table
    with so many rows, or else one value at a time: by the family's sampler, or by its quantiles if it `inverts`.
    Gives a row of values for each resample, and a second of the table's counts or any uniforms. Zeros pad them.
    """
    cdef Workspace workspace = Workspace()
    cdef Scratch* scratch = family.new_scratch(workspace)
    cdef Sampler sampler = None
    generator = np.random.SFC64(0)
    cdef bitgen_t* bits = bits_of(generator)
    cdef Py_ssize_t most_rows = np.max(tables), width = most_rows or np.max(sizes) * family.width
    cdef Py_ssize_t total = np.sum(counts), first = 0, chunk, sample, nobs, table, count, rep
    values, others = np.zeros((total, width)), np.zeros((total, width if most_rows or with_uniforms else 0))
    cdef double* out = doubles_of(values, values.size)
    cdef double* other = doubles_of(others, others.size) if others.size else NULL
    for chunk in range(len(owners)):
        sample, count = owners[chunk], counts[chunk]
        nobs, table = sizes[sample], tables[sample]
        start_stream(bits, &states[chunk, 0], keys[chunk])
        if interrupt.requested:
            break
        if inverts:
            fill_uniforms(bits, count, nobs, width, out + first * width)
            invert(family, row_of(arguments, sample, nobs), values[first : first + count, :nobs])
        elif chunk == 0 or sample != owners[chunk - 1]:
            sampler = sampler_of(family, arguments, sample, nobs)
            if most_rows and sampler.table_size != table:
                raise ValueError("a sample's table does not have the size that was given")
        with nogil:
            for rep in range(first, first if inverts else first + count):
                if table:
                    memcpy(out + rep * width, sampler.values, table * sizeof(double))
                    sampler.fill_table(bits, nobs, other + rep * width)
                else:
                    sampler.fill(bits, nobs, scratch, interrupt, out + rep * width)
            if with_uniforms:
                fill_uniforms(bits, count, nobs, width, other + first * width)
        first += count
    return values, others


cdef int invert(Family family, list arguments, rows) except -1:
    """Turns rows of uniforms into variates."""
    columns = [each if each.size == 1 else np.tile(each, len(rows)) for each in arguments]
    rows[:] = quantile(family, np.maximum(rows, 5e-17).ravel(), columns, False).reshape(rows.shape)
    return 0
