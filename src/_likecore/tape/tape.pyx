cimport cython

from _likecore.tape.scalar import SCALAR_OPERATIONS

from libc.math cimport NAN, pow
from libc.string cimport memcpy

from _likecore.family cimport Family, Terms, is_inside
from _likecore.tape.scalar cimport CALL, FIRST_SCALAR, POWER, apply_scalar


cdef extern from "kernels.h":
    enum:
        ADD, SUBTRACT, DIVIDE


OPERATIONS = (
    "add", "subtract", "times", "times_or_zero", "times_add", "divide", "absolute", "minimum", "maximum",
    "less", "at_most", "equal", "where", "log", "log1p", "exp", *SCALAR_OPERATIONS, "power", "call",
)
MOST_REGISTERS = 100_000


cdef int* integers(Arena arena, values) except NULL:
    cdef int* copied = <int*>arena.take(len(values) * sizeof(int))
    for index, value in enumerate(values):
        copied[index] = value
    return copied


cdef inline void repeat(double value, double* out) noexcept nogil:
    cdef int lane
    for lane in range(8):
        out[lane] = value


cdef inline double arithmetic(int operation, double a, double b) noexcept nogil:
    """For what depends only on the parameters, where a kernel's call would cost more than the work."""
    if operation == ADD or operation == SUBTRACT:
        return a + b if operation == ADD else a - b
    return a / b if operation == DIVIDE else 0 if a == 0 and operation == simd.TIMES_OR_ZERO else a * b


cdef void power(simd.Operand base, simd.Operand exponent, Py_ssize_t rows, double* out) noexcept nogil:
    """By the vector logarithm, except where that is undefined or would lose digits."""
    cdef simd.Operand result = simd.Operand(out, -1)
    cdef Py_ssize_t row
    simd.kernels.apply(simd.LOG, base, base, base, rows, out)
    simd.kernels.apply(simd.TIMES_OR_ZERO, exponent, result, result, rows, out)
    simd.kernels.apply(simd.EXP, result, result, result, rows, out)
    for row in range(rows):
        if not 1e-12 < out[row] < 1e12:
            out[row] = pow(base.data[row & base.mask], exponent.data[row & exponent.mask])


@cython.final
cdef class Tape:
    """A straight-line program over registers, each of which holds one value or a block of rows. Immutable.

    The registers are the inputs, then the constants, then the results. `code` has five ints per instruction,
    and `sections` says how many instructions each section has. `exports` are the registers that the later
    sections need of the first. A call's `a` picks from `families`; its `b` is where `operand_lists` has the
    registers of x and of the arguments; and its terms go to the registers from `target` on.
    """

    def __cinit__(
        self, int n_inputs, constants, int n_registers, code, sections, outputs, exports, families, operand_lists
    ):
        self.recipe = n_inputs, constants, n_registers, code, sections, outputs, exports, families, operand_lists
        if not 0 <= n_inputs <= n_inputs + len(constants) <= n_registers <= MOST_REGISTERS:
            raise ValueError("the tape's registers are out of range")
        if len(sections) != SECTIONS or min(sections) < 0 or 5 * sum(sections) != len(code):
            raise ValueError("the tape's sections do not match its code")
        self.arena, self.families = Arena(), tuple(families)
        self.n_inputs, self.n_constants, self.n_registers = n_inputs, len(constants), n_registers
        self.n_outputs, self.n_exports = len(outputs), len(exports)
        self.code = <Instruction*>integers(self.arena, code)
        self.outputs, self.exports = integers(self.arena, outputs), integers(self.arena, exports)
        self.operand_lists = integers(self.arena, operand_lists)
        self.constants = self.arena.doubles(8 * self.n_constants)
        for index, value in enumerate(constants):
            repeat(value, self.constants + 8 * <int>index)
        for index, length in enumerate(sections):
            self.starts[index + 1] = self.starts[index] + length
        self.block = 128 if n_registers <= 200 else 40
        self.callees = <void**>self.arena.take(len(families) * sizeof(void*))
        cdef size_t for_calls = 0
        cdef Family family
        for index, family in enumerate(self.families):
            if family is None or family.width != 1 or family.multimodal or family.roughness > 1:
                raise ValueError("a tape cannot call this family")
            self.callees[index], self.block = <void*>family, min(self.block, family.block // 8 * 8)
            for_calls = max(for_calls, family.scratch_size + (family.n_parameters + family.n_known + 1) * (2 + 128))
        self.scratch_size = <size_t>n_registers * (2 + self.block) + for_calls
        self.validate(len(operand_lists))

    def __reduce__(self):
        return type(self), self.recipe

    cdef int validate(self, int n_listed) except -1:
        """Every register must be in range, and written before it is read, with or without the derivatives."""
        cdef Instruction instruction
        cdef Family family
        cdef int position, index, section, first_result = self.n_inputs + self.n_constants
        for order in (0, 2):
            written = set(range(first_result))
            for section in range(SECTIONS):
                if order == 0 and section in (OF_PARAMETERS_SLOPES, OF_BOTH_SLOPES):
                    continue
                for position in range(self.starts[section], self.starts[section + 1]):
                    instruction = self.code[position]
                    reads, writes = [instruction.a, instruction.b, instruction.c], [instruction.target]
                    if instruction.operation == CALL:
                        family = self.families[instruction.a] if 0 <= instruction.a < len(self.families) else None
                        if family is None or not 0 <= instruction.b < n_listed - family.n_parameters - family.n_known:
                            raise ValueError(f"instruction {position} of the tape is not a valid call")
                        reads = [
                            self.operand_lists[instruction.b + index]
                            for index in range(1 + family.n_parameters + family.n_known)
                        ]
                        writes = range(instruction.target, instruction.target + family.n_terms)
                    if not (
                        0 <= instruction.operation <= CALL and written.issuperset(reads)
                        and first_result <= min(writes) and max(writes) < self.n_registers
                    ):
                        raise ValueError(f"instruction {position} of the tape is not valid")
                    written.update(writes)
                if section == OF_DATA and not written.issuperset([self.exports[i] for i in range(self.n_exports)]):
                    raise ValueError("an export of the tape is never written")
            if not written.issuperset([self.outputs[i] for i in range(self.n_outputs if order else 1)]):
                raise ValueError("an output of the tape is never written")
        return 0

    cdef Frame open(self, double* scratch) noexcept nogil:
        cdef Frame frame = Frame(<simd.Operand*>scratch, scratch + 2 * self.n_registers, NULL)
        cdef int index
        frame.scratch = frame.storage + <size_t>self.n_registers * self.block
        for index in range(self.n_constants):
            frame.registers[self.n_inputs + index] = simd.Operand(self.constants + 8 * index, 0)
        return frame

    cdef void load(self, Frame frame, int register, Column column, Py_ssize_t rows) noexcept nogil:
        cdef double* storage = frame.storage + <size_t>register * self.block
        frame.registers[register] = simd.Operand(storage, -1 if column.stride else 0)
        repeat(column.data[0], storage + (rows - 1) // 8 * 8 * column.stride)  # spare lanes stay harmless
        if column.stride:
            memcpy(storage, column.data, rows * sizeof(double))

    cdef void run(self, Frame frame, Section section, Py_ssize_t rows, int order) noexcept nogil:
        cdef const Instruction* instruction
        cdef simd.Operand a, b, c
        cdef Py_ssize_t mask, count, row
        cdef double* out
        cdef int position
        for position in range(self.starts[<int>section], self.starts[section + (2 if order and section else 1)]):
            instruction = self.code + position
            if instruction.operation == CALL:
                self.call(frame, instruction, rows, order)
                continue
            a, b, c = frame.registers[instruction.a], frame.registers[instruction.b], frame.registers[instruction.c]
            mask = a.mask | b.mask | c.mask
            count, out = rows if mask else 1, frame.storage + <size_t>instruction.target * self.block
            if not mask and instruction.operation <= DIVIDE and instruction.operation != simd.TIMES_ADD:
                repeat(arithmetic(instruction.operation, a.data[0], b.data[0]), out)
            elif instruction.operation < FIRST_SCALAR:
                simd.kernels.apply(instruction.operation, a, b, c, count, out)
            elif instruction.operation == POWER:
                power(a, b, count, out)
            else:
                repeat(1, out + (count - 1) // 8 * 8)
                for row in range(count):
                    out[row] = apply_scalar(instruction.operation, a.data[row])
            if not mask and instruction.operation >= FIRST_SCALAR:
                repeat(out[0], out)
            frame.registers[instruction.target] = simd.Operand(out, mask)

    cdef Frame run_all(
        self, const Column* inputs, int n_columns, const double* x, Py_ssize_t rows, int order, double* scratch
    ) noexcept nogil:
        """`x`, unless it is NULL, is the input after the columns."""
        cdef Frame frame = self.open(scratch)
        cdef int index
        for index in range(n_columns):
            self.load(frame, index, inputs[index], rows)
        if x != NULL:
            self.load(frame, n_columns, Column(x, 1), rows)
        self.run(frame, OF_DATA, rows, order)
        self.run(frame, OF_PARAMETERS, rows, order)
        self.run(frame, OF_BOTH, rows, order)
        return frame

    cdef void call(self, Frame frame, const Instruction* instruction, Py_ssize_t rows, int order) noexcept nogil:
        """A row whose arguments are out of their ranges gets NaN."""
        cdef void* callee = self.callees[instruction.a]
        cdef const int* listed = self.operand_lists + instruction.b
        cdef int size = (<Family>callee).n_parameters, count = size + (<Family>callee).n_known, index
        cdef Column* columns = <Column*>(frame.scratch + (<Family>callee).scratch_size)
        cdef double* copies = <double*>(columns + count + 1)
        cdef double* out = frame.storage + <size_t>instruction.target * self.block
        cdef Py_ssize_t row, mask = 0
        cdef simd.Operand operand
        cdef double value
        for index in range(count + 1):
            mask |= frame.registers[listed[index]].mask
        rows = rows if mask else 1
        for row in range(rows):
            copies[row] = frame.registers[listed[0]].data[row & frame.registers[listed[0]].mask]
        for index in range(count):
            operand = frame.registers[listed[1 + index]]
            columns[index] = Column(copies + (1 + index) * 128, operand.mask != 0)
            for row in range(rows):
                value = operand.data[row & operand.mask]
                if not (is_inside(<Family>callee, index, value) if index < size else value == value):
                    value, copies[row] = 0.5, NAN
                copies[(1 + index) * 128 + row] = value
        (<Family>callee).log_density(copies, rows, columns, order, Terms(out, self.block, frame.scratch))
        for index in range((<Family>callee).n_terms):
            frame.registers[instruction.target + index] = simd.Operand(out + index * self.block, mask)
            for row in range(rows, (rows + 7) // 8 * 8):
                out[index * self.block + row] = out[index * self.block]
