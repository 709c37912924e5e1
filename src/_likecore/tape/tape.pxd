cimport cython

from _likecore.model.interface cimport Column, Scratch, Workspace
from _likecore.numerics cimport simd


cdef enum Section:
    # Each depends only on what its name says. A section's second half is needed only for derivatives.
    OF_DATA
    OF_PARAMETERS
    OF_PARAMETERS_SLOPES
    OF_BOTH
    OF_BOTH_SLOPES
    SECTIONS


cdef struct Instruction:
    int operation, target, a, b, c


cdef struct Call:
    Scratch* scratch
    double* operands  # x and each argument, over a block of rows


cdef struct Frame:
    simd.Operand* registers
    double* storage
    Call* calls  # one for each family that the tape calls
    const double* weight  # of the block's rows, or NULL


@cython.final
cdef class Tape:
    cdef tuple recipe
    cdef Workspace workspace
    cdef tuple families
    cdef void** callees
    cdef Instruction* code
    cdef int starts[SECTIONS + 1]
    cdef double* constants
    cdef int* outputs
    cdef int* exports
    cdef int* operand_lists
    cdef int n_inputs, n_constants, n_registers, n_outputs, n_exports, block

    cdef int validate(self, int n_listed) except -1
    cdef Frame new_frame(self, Workspace workspace) except *
    cdef void load(self, Frame frame, int register, Column column, Py_ssize_t rows) noexcept nogil
    cdef void run(self, Frame frame, Section section, Py_ssize_t rows, int order) noexcept nogil
    cdef void run_all(
        self, Frame frame, const Column* inputs, int n_columns, const double* x, Py_ssize_t rows, int order
    ) noexcept nogil
    cdef void call(self, Frame frame, const Instruction* instruction, Py_ssize_t rows, int order) noexcept nogil


cdef inline Column output_of(Tape tape, Frame frame, int index) noexcept nogil:
    return Column(frame.registers[tape.outputs[index]].data, frame.registers[tape.outputs[index]].mask != 0)
