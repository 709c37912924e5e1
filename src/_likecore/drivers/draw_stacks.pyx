"""Draws the covariates and responses of a sweep whose design is drawn.

Normal and binary variates, which are most of them, have samplers of their own here, with the random words inlined.
The families' samplers are several times slower, and must stay as they are for the sake of stored studies.
"""

import numpy as np

from _likecore.families.binomial import Binomial
from _likecore.families.normal import Normal

from libc.math cimport erfc, exp, fabs, log, sqrt, M_PI_2, M_SQRT1_2
from libc.stdint cimport int64_t, uint64_t

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, Sfc64, bits_of, next_word
from _likecore.model.interface cimport Column, Family, Scratch, advance_columns, at
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    LAYERS = 256


cdef double TAIL = 3.654152885361009  # where the lowest of so many layers of equal area ends (Marsaglia and Tsang 2000)
cdef double[LAYERS + 1] WIDTHS, HEIGHTS  # of each layer, and of the curve exp(-x**2 / 2) at its foot


cdef void build_ziggurat() noexcept:
    cdef double foot = exp(-TAIL * TAIL / 2), area = TAIL * foot + sqrt(M_PI_2) * erfc(TAIL * M_SQRT1_2)
    WIDTHS[0], HEIGHTS[0], WIDTHS[1], HEIGHTS[1] = area / foot, 0, TAIL, foot
    for layer in range(2, LAYERS):
        HEIGHTS[layer] = HEIGHTS[layer - 1] + area / WIDTHS[layer - 1]
        WIDTHS[layer] = sqrt(-2 * log(HEIGHTS[layer]))
    WIDTHS[LAYERS], HEIGHTS[LAYERS] = 0, 1


build_ziggurat()


cdef inline double uniform(Sfc64* state) noexcept nogil:
    """At least 0, and below 1."""
    return <int64_t>(next_word(state) >> 11) / 9007199254740992.0


cdef inline double normal(Sfc64* state) noexcept nogil:
    """A word's lowest 8 bits choose the layer, and its highest 53 a point along that, with its sign."""
    cdef uint64_t word
    cdef double x, beyond
    while True:
        word = next_word(state)
        layer = <int>(word & (LAYERS - 1))
        x = (<int64_t>word >> 11) / 4503599627370496.0 * WIDTHS[layer]
        if fabs(x) < WIDTHS[layer + 1]:
            return x
        while layer == 0:
            beyond = -log(1 - uniform(state)) / TAIL
            if -2 * log(1 - uniform(state)) > beyond * beyond:
                return TAIL + beyond if x > 0 else -TAIL - beyond
        if HEIGHTS[layer] + uniform(state) * (HEIGHTS[layer + 1] - HEIGHTS[layer]) < exp(-x * x / 2):
            return x


cdef void fill_normal(Sfc64 state, Column mu, Column sigma, Py_ssize_t rows, double* out) noexcept nogil:
    for row in range(rows):
        out[row] = at(mu, row) + at(sigma, row) * normal(&state)


cdef void fill_binary(Sfc64 state, Column p, Py_ssize_t rows, double* out) noexcept nogil:
    for row in range(rows):
        out[row] = <int>(uniform(&state) < at(p, row))


def draw_samples(
    Family family not None, list arguments, Py_ssize_t reps, Py_ssize_t nobs, bit_generator,
    Interrupt interrupt not None,
):
    """One sample after another, so that none depends on `reps`. The bit generator is an SFC64, for this call alone.

    Each argument has one value, or one for each row of each sample. Where `nobs` is 1 those may look alike,
    so they must not choose the sampler.
    """
    cdef Py_ssize_t first = 0, rows = reps * nobs, count
    cdef Sampler sampler = Sampler(family, arguments, rows, 1e300 if nobs > 1 else 0)
    cdef Scratch* scratch = family.new_scratch(sampler.workspace)
    cdef bitgen_t* bits = bits_of(bit_generator)
    cdef bint is_normal = type(family) is Normal
    cdef bint is_binary = type(family) is Binomial and nobs > 1 and arguments[1].size == 1 and arguments[1][0] == 1
    cdef Sfc64 state
    state.a, state.b, state.c, state.counter = bit_generator.state["state"]["state"].tolist()
    result = np.empty(rows * family.width)
    cdef double* out = doubles_of(result, rows * family.width)
    with nogil:
        if is_normal:
            fill_normal(state, sampler.arguments[0], sampler.arguments[1], rows, out)
        elif is_binary:
            fill_binary(state, sampler.arguments[0], rows, out)
        elif sampler.table_size:
            sampler.fill(bits, rows, scratch, interrupt, out)
        else:
            while first < rows and not interrupt.requested:
                count = min(nobs - first % nobs, family.block)
                advance_columns(sampler.arguments, sampler.n_arguments, first, scratch.arguments)
                family.draw(bits, count, scratch.arguments, out + first * family.width, scratch)
                first += count
    return result
