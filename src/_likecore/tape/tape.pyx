from _likecore.tape.scalar import SCALAR_OPERATIONS

cimport cython
from libc.math cimport NAN, exp, fabs, log, pow
from libc.string cimport memcpy

from _likecore.model.interface cimport PANEL, Family, Terms, is_inside
from _likecore.numerics.simd cimport ADD, DIVIDE, EXP, LOG, SUBTRACT, TIMES, TIMES_ADD, TIMES_OR_ZERO, Operand
from _likecore.tape.scalar cimport ANCHOR, CALL, FIRST_SCALAR, POWER, SUM, apply_scalar


cdef enum:
    MOST_ROWS = 120  # in a block; at a power of two, registers would share the cache's sets


OPERATIONS = (
    "add", "subtract", "times", "times_or_zero", "times_add", "divide", "absolute", "minimum", "maximum",
    "less", "at_most", "equal", "where", "log", "log1p", "exp", "exp_of_product", *SCALAR_OPERATIONS,
    "power", "call", "anchor", "sum",
)
MOST_REGISTERS = 100_000


cdef int* integers(Workspace workspace, values) except NULL:
    cdef int* copied = <int*>workspace.take(len(values), sizeof(int))
    for index, value in enumerate(values):
        copied[index] = value
    return copied


cdef inline void repeat(double value, double* out) noexcept nogil:
    for lane in range(8):
        out[lane] = value


cdef inline const Instruction* run_shared_arithmetic(
    const Instruction* instruction, const Instruction* end, Operand* registers, double* storage, size_t block
) noexcept nogil:
    """Runs on while all rows share the operands, in a loop that calls nothing. Returns where it stopped."""
    cdef const Operand* a
    cdef const Operand* b
    cdef const Operand* c
    cdef double* out
    while instruction < end and instruction.operation <= DIVIDE:
        a, b, c = registers + instruction.a, registers + instruction.b, registers + instruction.c
        if a.mask | b.mask | c.mask:
            break
        x, y, operation, out = a.data[0], b.data[0], instruction.operation, storage + instruction.target * block
        out[0] = (
            x * y if operation == TIMES else x * y + c.data[0] if operation == TIMES_ADD
            else x / y if operation == DIVIDE else x + y if operation == ADD else x - y if operation == SUBTRACT
            else x * y if x != 0 else 0
        )
        registers[instruction.target].data, registers[instruction.target].mask = out, 0
        instruction += 1
    return instruction


cdef inline double sum_products(
    Operand a, Operand b, Operand c, const double* weight, Py_ssize_t rows, double* spare
) noexcept nogil:
    """NaN for an extreme sum, since the factor that was taken out of it may have left the range of doubles."""
    cdef Operand[4] operands = [a, b, c, Operand(weight, -1)]
    cdef const double* columns[4]
    cdef double total = 1
    cdef int count = 0
    for index in range(3 if weight == NULL else 4):
        if operands[index].mask:
            columns[count], count = operands[index].data, count + 1
        else:
            total *= operands[index].data[0]
    if count == 4:
        simd.kernels.apply(TIMES, a, b, b, rows, spare)
        columns[0], columns[1] = spare, weight
    total *= (
        rows if count == 0 else simd.kernels.triple_dot(columns[0], columns[1], columns[2], rows) if count > 2
        else simd.kernels.dot(columns[0], columns[1] if count == 2 else NULL, rows)
    )
    return total if total == 0 or 1e-100 < fabs(total) < 1e100 else NAN


cdef inline double anchor_of(const double* values, Py_ssize_t rows) noexcept nogil:
    for row in range(rows):
        if 1e-150 < values[row] < 1e150:
            return values[row]
    return 1


cdef void power(Operand base, Operand exponent, Py_ssize_t rows, double* out) noexcept nogil:
    """By the vector logarithm, except where that is undefined or would lose digits."""
    cdef Operand result = Operand(out, -1)
    simd.kernels.apply(LOG, base, base, base, rows, out)
    simd.kernels.apply(TIMES_OR_ZERO, exponent, result, result, rows, out)
    simd.kernels.apply(EXP, result, result, result, rows, out)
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
        self.workspace, self.families = Workspace(), tuple(families)
        self.n_inputs, self.n_constants, self.n_registers = n_inputs, len(constants), n_registers
        self.n_outputs, self.n_exports = len(outputs), len(exports)
        self.code = <Instruction*>integers(self.workspace, code)
        self.outputs, self.exports = integers(self.workspace, outputs), integers(self.workspace, exports)
        self.operand_lists = integers(self.workspace, operand_lists)
        self.constants = self.workspace.doubles(self.n_constants)
        for index, value in enumerate(constants):
            self.constants[index] = value
        for index, length in enumerate(sections):
            self.starts[index + 1] = self.starts[index] + length
        self.block = MOST_ROWS if n_registers <= 200 else (PANEL + 7) // 8 * 8
        self.callees = <void**>self.workspace.take(len(families), sizeof(void*))
        cdef Family family
        for index, family in enumerate(self.families):
            if family is None or family.width != 1 or family.inner is not None or family.is_opaque:
                raise ValueError("a tape cannot call this family")
            self.callees[index], self.block = <void*>family, min(self.block, family.block // 8 * 8)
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
                        0 <= instruction.operation <= SUM and written.issuperset(reads)
                        and first_result <= min(writes) and max(writes) < self.n_registers
                    ):
                        raise ValueError(f"instruction {position} of the tape is not valid")
                    written.update(writes)
                if section == OF_DATA and not written.issuperset([self.exports[i] for i in range(self.n_exports)]):
                    raise ValueError("an export of the tape is never written")
            if not written.issuperset([self.outputs[i] for i in range(self.n_outputs if order else 1)]):
                raise ValueError("an output of the tape is never written")
        return 0

    cdef Frame new_frame(self, Workspace workspace) except *:
        cdef Frame frame
        cdef Family family
        cdef int index
        frame.registers = <Operand*>workspace.take(self.n_registers, sizeof(Operand))
        frame.storage, frame.weight = workspace.doubles(<size_t>self.n_registers * self.block), NULL
        frame.calls = <Call*>workspace.take(len(self.families), sizeof(Call))
        for index, family in enumerate(self.families):
            frame.calls[index].scratch = family.new_scratch(workspace)
            frame.calls[index].operands = workspace.doubles((1 + family.n_parameters + family.n_known) * MOST_ROWS)
        for index in range(self.n_constants):
            frame.registers[self.n_inputs + index] = Operand(self.constants + index, 0)
        return frame

    cdef void load(self, Frame frame, int register, Column column, Py_ssize_t rows) noexcept nogil:
        cdef double* storage = frame.storage + <size_t>register * self.block
        frame.registers[register] = Operand(storage, -1 if column.stride else 0)
        repeat(column.data[0], storage + (rows - 1) // 8 * 8 * column.stride)  # spare lanes stay harmless
        if column.stride:
            memcpy(storage, column.data, rows * sizeof(double))

    cdef void run(self, Frame frame, Section section, Py_ssize_t rows, int order) noexcept nogil:
        cdef const Instruction* instruction = self.code + self.starts[<int>section] - 1
        cdef const Instruction* end = self.code + self.starts[section + (2 if order and section else 1)]
        cdef Operand a, b, c
        cdef double* out
        while True:
            instruction = run_shared_arithmetic(instruction + 1, end, frame.registers, frame.storage, self.block)
            if instruction == end:
                return
            operation = instruction.operation
            if operation == CALL:
                self.call(frame, instruction, rows, order)
                continue
            a, b, c = frame.registers[instruction.a], frame.registers[instruction.b], frame.registers[instruction.c]
            mask = a.mask | b.mask | c.mask
            count, out = rows if mask else 1, frame.storage + <size_t>instruction.target * self.block
            if not mask and (operation == LOG or operation == EXP or operation == POWER):
                out[0] = (
                    log(a.data[0]) if operation == LOG else exp(a.data[0]) if operation == EXP
                    else pow(a.data[0], b.data[0])
                )
            elif operation < FIRST_SCALAR:
                simd.kernels.apply(operation, a, b, c, count, out)
            elif operation == SUM:
                out[0], mask = sum_products(a, b, c, frame.weight, rows, out), 0
            elif operation == ANCHOR:
                out[0], mask = anchor_of(a.data, count), 0
            elif operation == POWER:
                power(a, b, count, out)
            else:
                repeat(1, out + (count - 1) // 8 * 8)
                for row in range(count):
                    out[row] = apply_scalar(operation, a.data[row])
            frame.registers[instruction.target].data, frame.registers[instruction.target].mask = out, mask

    cdef void run_all(
        self, Frame frame, const Column* inputs, int n_columns, const double* x, Py_ssize_t rows, int order
    ) noexcept nogil:
        """`x`, unless it is NULL, is the input after the columns."""
        for index in range(n_columns):
            self.load(frame, index, inputs[index], rows)
        if x != NULL:
            self.load(frame, n_columns, Column(x, 1), rows)
        self.run(frame, OF_DATA, rows, order)
        self.run(frame, OF_PARAMETERS, rows, order)
        self.run(frame, OF_BOTH, rows, order)

    cdef void call(self, Frame frame, const Instruction* instruction, Py_ssize_t rows, int order) noexcept nogil:
        """A row whose arguments are out of their ranges gets NaN."""
        cdef void* callee = self.callees[instruction.a]
        cdef const int* listed = self.operand_lists + instruction.b
        cdef int size = (<Family>callee).n_parameters, count = size + (<Family>callee).n_known
        cdef Scratch* scratch = frame.calls[instruction.a].scratch
        cdef Column* columns = scratch.arguments
        cdef double* copies = frame.calls[instruction.a].operands
        cdef double* out = frame.storage + <size_t>instruction.target * self.block
        cdef Py_ssize_t mask = 0
        cdef Operand operand
        for index in range(count + 1):
            mask |= frame.registers[listed[index]].mask
        rows = rows if mask else 1
        for row in range(rows):
            copies[row] = frame.registers[listed[0]].data[row & frame.registers[listed[0]].mask]
        for index in range(count):
            operand = frame.registers[listed[1 + index]]
            columns[index] = Column(copies + (1 + index) * MOST_ROWS, operand.mask != 0)
            for row in range(rows):
                value = operand.data[row & operand.mask]
                if not (is_inside(<Family>callee, index, value) if index < size else value == value):
                    value, copies[row] = 0.5, NAN
                copies[(1 + index) * MOST_ROWS + row] = value
        (<Family>callee).log_density(copies, rows, columns, order, Terms(out, self.block, scratch))
        for index in range((<Family>callee).n_terms):
            frame.registers[instruction.target + index] = Operand(out + index * self.block, mask)
            for row in range(rows, (rows + 7) // 8 * 8):
                out[index * self.block + row] = out[index * self.block]
