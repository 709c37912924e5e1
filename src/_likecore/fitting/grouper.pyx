cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from _likecore.model.interface cimport Workspace, at, new_columns


cdef enum:
    CELL_COST = 4  # in rows
    POSSIBLE_PER_CELL = 3  # with more possible cells for each that would pay, too many are likely to occur
    MOST_GROUPS = 2048


cdef inline Py_ssize_t most_cells(Py_ssize_t rows) noexcept nogil:
    """Of a table that is quicker to fit than so many rows."""
    return (rows - TABLE_COST) // CELL_COST


cdef inline Py_ssize_t most_groups(Py_ssize_t rows) noexcept nogil:
    return min(most_cells(rows) // 2, MOST_GROUPS)  # a group usually has two cells or more


cdef inline uint64_t hash_of(const Column* known, int n_known, Py_ssize_t row) noexcept nogil:
    """Its top bits are the ones to use."""
    cdef uint64_t state = 0, word
    for index in range(n_known):
        memcpy(&word, known[index].data + row * known[index].stride, sizeof(word))
        state = (state ^ (state >> 29) ^ word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
    return state


cdef inline bint are_equal(const Column* known, int n_known, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
    for index in range(n_known):
        if at(known[index], row) != at(known[index], other):
            return False
    return True


@cython.final
cdef class Grouper:
    """Groups the rows whose known columns are equal, in samples of up to `capacity` counts.

    A cell is one value in one group, so a frequency table of the cells' numbers says all that the sample does.
    """

    def __init__(self, Workspace workspace, int n_known, Py_ssize_t capacity):
        cdef Py_ssize_t most = most_groups(capacity)
        self.n_known, self.known = n_known, new_columns(workspace, n_known)
        self.group_of_row, self.cell_of_row = workspace.doubles(capacity), workspace.doubles(capacity)
        self.first_rows = <Py_ssize_t*>workspace.take(most, sizeof(Py_ssize_t))
        self.slots = <int*>workspace.take(8 * most, sizeof(int))
        self.known_values = workspace.doubles(most_cells(capacity) * n_known)

    cdef void find_groups(self, const Sample* sample) noexcept nogil:
        cdef Py_ssize_t most = most_groups(sample.rows), count = 0, slot
        cdef int bits = 1
        while 1 << bits < 4 * most:
            bits += 1
        memset(self.slots, -1, sizeof(int) << bits)
        self.count, self.is_shared = 0, sample.has_shared_known
        for row in range(sample.rows):
            slot = hash_of(sample.known, self.n_known, row) >> (64 - bits)
            while self.slots[slot] >= 0 and not are_equal(
                sample.known, self.n_known, row, self.first_rows[self.slots[slot]]
            ):
                slot = (slot + 1) & ((1 << bits) - 1)
            if self.slots[slot] < 0:
                if count == most:
                    return
                self.slots[slot], self.first_rows[count] = count, row
                count += 1
            self.group_of_row[row] = self.slots[slot]
        self.count = count

    cdef bint number_cells(self, const Sample* sample, Py_ssize_t most, Sample* cells) noexcept nogil:
        """Makes `cells` the sample of the number of each row's cell. False if those would run to `most`."""
        cdef double width = sample.high - sample.low + 1, low = sample.low
        cdef const double* x = sample.x
        cdef const double* groups = self.group_of_row
        cdef double* numbers = self.cell_of_row
        if most_groups(sample.rows) < 1:
            return False
        if not (self.is_shared and sample.has_shared_known):
            self.find_groups(sample)
        if not 0 < self.count * width < min(most, POSSIBLE_PER_CELL * most_cells(sample.rows)):
            return False
        for row in range(sample.rows):
            numbers[row] = groups[row] * width + (x[row] - low)
        cells[0] = sample[0]
        cells.x, cells.low, cells.high = numbers, 0, self.count * width - 1
        return True

    cdef void adopt_cells(self, Py_ssize_t count, double* cells, const double* weights, Sample* sample) noexcept nogil:
        """Gives the sample a weighted row for each of these numbers of cells, which ascend, if that is quicker."""
        cdef double width = sample.high - sample.low + 1
        cdef Py_ssize_t group = 0
        if count > most_cells(sample.rows):
            return
        for cell in range(count):
            while cells[cell] >= (group + 1) * width:
                group += 1
            cells[cell] = sample.low + (cells[cell] - group * width)
            for index in range(self.n_known):
                self.known_values[index * count + cell] = at(sample.known[index], self.first_rows[group])
        for index in range(self.n_known):
            self.known[index] = Column(self.known_values + index * count, sample.known[index].stride)
        sample.rows, sample.x, sample.weight, sample.known = count, cells, weights, self.known
        sample.has_shared_known = False
