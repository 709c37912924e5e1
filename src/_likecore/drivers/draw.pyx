import numpy as np

from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, Sfc64, bits_of, is_worth_tabulating
from _likecore.model.interface cimport COUNTS, Family, Scratch, Workspace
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


cdef Sampler sampler_of(Family family, list arguments, Py_ssize_t sample, Py_ssize_t nobs):
    """Its table, as in a sweep, does not depend on the number of draws."""
    return Sampler(family, [each[sample] for each in arguments], nobs, 1e300)


def table_rows(Family family not None, list arguments, Py_ssize_t nobs):
    """For each sample, the rows of the frequency tables that are drawn in its place, or 0."""
    cdef Py_ssize_t[::1] rows = np.zeros(len(arguments[0]), np.intp)
    for sample in range(len(rows) if family.support == COUNTS else 0):
        size = sampler_of(family, arguments, sample, nobs).table_size
        rows[sample] = size if is_worth_tabulating(size, nobs) else 0
    return np.asarray(rows)


def draw_from_each(
    Family family not None, list arguments, Py_ssize_t reps, Py_ssize_t nobs, Py_ssize_t table, bint with_uniforms,
    bit_generator, bint rewinds, Interrupt interrupt not None,
):
    """`reps` resamples of each sample, whose row of each argument has one value, or `nobs`.

    Gives their values, and a second array: the counts of a `table` with so many rows, or any uniform variates.
    The generator is an SFC64, and this call's own. If it `rewinds`, its stream begins again at each sample.
    """
    cdef Workspace workspace = Workspace()
    cdef Scratch* scratch = family.new_scratch(workspace)
    cdef bitgen_t* bits = bits_of(bit_generator)
    cdef Sfc64 start = (<Sfc64*>bits.state)[0]
    cdef Sampler sampler
    cdef Py_ssize_t count = len(arguments[0]), width = table or nobs * family.width
    cdef Py_ssize_t extra = table or nobs * with_uniforms, sample, rep, index
    values, others = np.empty((count * reps, width)), np.empty((count * reps, extra))
    cdef double* out = doubles_of(values, values.size)
    cdef double* other = doubles_of(others, others.size) if extra else NULL
    for sample in range(count):
        sampler = sampler_of(family, arguments, sample, nobs)
        if table and sampler.table_size != table:
            raise ValueError("the samples' tables differ in size")
        with nogil:
            if rewinds:
                (<Sfc64*>bits.state)[0] = start
            for rep in range(sample * reps, (sample + 1) * reps):
                if table:
                    memcpy(out + rep * table, sampler.values, table * sizeof(double))
                    sampler.fill_table(bits, nobs, other + rep * table)
                else:
                    sampler.fill(bits, nobs, scratch, interrupt, out + rep * width)
            for index in range(sample * reps * extra, (sample + 1) * reps * extra if not table else 0):
                other[index] = bits.next_double(bits.state)
    return values, others
