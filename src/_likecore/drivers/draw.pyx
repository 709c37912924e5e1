import numpy as np

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, Sfc64, bits_of
from _likecore.model.interface cimport Family, Scratch, Workspace, share_columns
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


def draw_from_each(
    Family family not None, points, Py_ssize_t reps, Py_ssize_t nobs, bit_generator, bint rewinds,
    Interrupt interrupt not None,
):
    """`reps` samples of a continuous variable at each row of arguments. The generator is an SFC64, and this call's own.

    If it `rewinds`, its stream begins again at each row.
    """
    cdef Workspace workspace = Workspace()
    cdef Scratch* scratch = family.new_scratch(workspace)
    cdef bitgen_t* bits = bits_of(bit_generator)
    cdef Sfc64 start = (<Sfc64*>bits.state)[0]
    cdef Py_ssize_t count = len(points), first
    cdef int width = family.n_parameters + family.n_known
    cdef const double* arguments = doubles_of(points, count * width)
    result = np.empty((count * reps, nobs))
    cdef double* out = doubles_of(result, count * reps * nobs)
    with nogil:
        for sample in range(count * reps):
            if rewinds and sample % reps == 0:
                (<Sfc64*>bits.state)[0] = start
            share_columns(arguments + sample // reps * width, width, scratch.arguments)
            first = 0
            while first < nobs and not interrupt.requested:
                rows = min(nobs - first, family.block)
                family.draw(bits, rows, scratch.arguments, out + sample * nobs + first, scratch)
                first += rows
    return result
