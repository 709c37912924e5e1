from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy, memset

from _likecore.family cimport (
    IN_PARAMETERS, NO_SHORTCUT, Column, Parameters, Sample, Shortcut, Terms, advance_columns, term_count,
)
from _likecore.memory cimport aligned
from _likecore.numerics.simd cimport Operand
from _likecore.tape.tape cimport OF_BOTH, OF_DATA, OF_PARAMETERS, Frame, Tape, output_of
from _likecore.tape.traced cimport Traced


cdef struct Kept:
    # What depends only on the data. Each export has a mask, and a row of `values` with room for spare lanes.
    Py_ssize_t* masks
    double* values
    size_t stride


cdef inline Kept kept_of(const Sample* sample, Tape tape) noexcept nogil:
    cdef double* memory = <double*>sample.statistics
    return Kept(<Py_ssize_t*>memory, aligned(memory + tape.n_exports), (sample.rows + 7) // 8 * 8)


cdef class Summed(Traced):
    """Has a further tape, `sums`, whose outputs are the terms of a whole block of rows.

    It rearranges the formula, so wherever it is not finite the rows are summed one by one instead.
    """

    cdef Tape sums

    def __cinit__(self, support, ranges, n_known, Tape density not None, lower_tail, Tape sums not None):
        if sums.n_inputs != density.n_inputs or sums.n_outputs != density.n_outputs:
            raise ValueError("the tape does not match the family")
        self.sums, self.scratch_size = sums, max(self.scratch_size, sums.scratch_size)

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return (self.sums.n_exports * <size_t>(8 + rows) + 8 + self.sums.scratch_size) * sizeof(double)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Kept kept = kept_of(sample, self.sums)
        cdef Frame frame = self.sums.open(kept.values + self.sums.n_exports * kept.stride)
        cdef Py_ssize_t first = 0, rows
        cdef Operand export
        cdef Column column
        cdef int index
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
        cdef Frame frame = self.sums.open(out.scratch)
        cdef Kept kept = kept_of(sample, self.sums)
        cdef Py_ssize_t first = 0, rows
        cdef int index, count = term_count(self.n_parameters, order)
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
