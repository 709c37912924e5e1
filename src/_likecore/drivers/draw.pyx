import numpy as np

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, bits_of
from _likecore.model.interface cimport Family, Scratch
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
