cimport cython

from _likecore.family cimport Column
from _likecore.memory cimport Arena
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


cdef struct Frame:
    simd.Operand* registers
    double* storage
    double* scratch  # for the families that the tape calls
    const double* weight  # of the block's rows, or NULL


@cython.final
cdef class Tape:
    cdef tuple recipe
    cdef Arena arena
    cdef tuple families
    cdef void** callees
    cdef Instruction* code
    cdef int starts[SECTIONS + 1]
    cdef double* constants
    cdef int* outputs
    cdef int* exports
    cdef int* operand_lists
    cdef int n_inputs, n_constants, n_registers, n_outputs, n_exports, block
    cdef size_t scratch_size

    cdef int validate(self, int n_listed) except -1
    cdef Frame open(self, double* scratch) noexcept nogil
    cdef void load(self, Frame frame, int register, Column column, Py_ssize_t rows) noexcept nogil
    cdef void run(self, Frame frame, Section section, Py_ssize_t rows, int order) noexcept nogil
    cdef Frame run_all(
        self, const Column* inputs, int n_columns, const double* x, Py_ssize_t rows, int order, double* scratch
    ) noexcept nogil
    cdef void call(self, Frame frame, const Instruction* instruction, Py_ssize_t rows, int order) noexcept nogil


cdef inline Column output_of(Tape tape, Frame frame, int index) noexcept nogil:
    return Column(frame.registers[tape.outputs[index]].data, frame.registers[tape.outputs[index]].mask != 0)
