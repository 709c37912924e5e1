import numpy as np

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, bits_of
from _likecore.model.interface cimport Family, Scratch, advance_columns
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


def draw_samples(
    Family family not None, list arguments, Py_ssize_t reps, Py_ssize_t nobs, bit_generator,
    Interrupt interrupt not None,
):
    """One sample after another, so that none depends on `reps`. The bit generator must be this call's own.

    Each argument has one value, or one for each row of each sample.
    """
    cdef Sampler sampler = Sampler(family, arguments, reps * nobs, 1e300)
    cdef Scratch* scratch = family.new_scratch(sampler.workspace)
    cdef bitgen_t* bits = bits_of(bit_generator)
    cdef Py_ssize_t first = 0, count
    result = np.empty(reps * nobs * family.width)
    cdef double* out = doubles_of(result, reps * nobs * family.width)
    with nogil:
        if sampler.table_size:
            sampler.fill(bits, reps * nobs, scratch, interrupt, out)
        while not sampler.table_size and first < reps * nobs and not interrupt.requested:
            count = min(nobs - first % nobs, family.block)
            advance_columns(sampler.arguments, sampler.n_arguments, first, scratch.arguments)
            family.draw(bits, count, scratch.arguments, out + first * family.width, scratch)
            first += count
    return result
