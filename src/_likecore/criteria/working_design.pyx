cimport cython
from libc.string cimport memcmp, memset

from _likecore.model.interface cimport FIXED, FREE, Family, Workspace, lower, new_parameters
from _likecore.numerics cimport simd
from _likecore.regression.design cimport allocate_design, prepare_design
from _likecore.regression.gram cimport mix_terms
from _likecore.regression.predictors cimport band_of


@cython.final
cdef class WorkingDesign:
    """A criterion's own orthogonal columns, which stay the same whatever a restricted fit holds fixed.

    `family` has the coefficients of `predictors`, and may have one more parameter after them.
    """

    def __init__(self, Family family, Predictors predictors, Workspace workspace, Py_ssize_t capacity, is_free):
        self.predictors, self.size = predictors, family.n_parameters
        self.n_parts = predictors.k + (self.size > predictors.n_parameters)
        self.parts = <Part*>workspace.take(predictors.k + 1, sizeof(Part))
        for j in range(predictors.k):
            self.parts[j] = predictors.parts[j]
        self.last_block = Block(predictors.n_parameters, 1, False, -1, -1)
        self.parts[predictors.k] = Part(predictors.n_parameters, 0, -1, -1, &self.last_block, 1, False, False)
        allocate_design(&self.design, workspace, self.parts, self.n_parts, predictors.n_known, capacity)
        self.parameters = new_parameters(workspace, family)
        for index in range(self.size):
            self.parameters.state[index] = FREE if is_free[index] else FIXED
        cdef size_t square = <size_t>self.size * self.size
        self.inverse, self.steps = workspace.doubles(square), workspace.doubles(square)
        self.matrix = workspace.doubles(square)

    cdef void prepare(self, const Sample* sample) noexcept nogil:
        if self.design.is_prepared and self.design.is_shared and sample.has_shared_known:
            return
        self.design.is_prepared, self.design.is_shared = False, sample.has_shared_known
        prepare_design(&self.design, sample, self.parts, self.n_parts, &self.parameters)
        self.invert_basis()

    cdef void invert_basis(self) noexcept nogil:
        """It is unit triangular in nearly its own order, so a few sweeps settle the rows."""
        cdef const double* basis = self.design.basis
        cdef double* row = self.matrix
        cdef int size = self.size
        cdef bint is_settled = False
        memset(self.inverse, 0, <size_t>size * size * sizeof(double))
        for _ in range(size + 1):
            if is_settled:
                return
            is_settled = True
            for i in range(size - 1, -1, -1):
                for j in range(size):
                    row[j] = i == j
                for j in range(size):
                    if j != i and basis[i * size + j] != 0:
                        simd.kernels.add_multiple(self.inverse + j * size, size, 0, -basis[i * size + j], row)
                for j in range(size):
                    is_settled &= self.inverse[i * size + j] == row[j]
                    self.inverse[i * size + j] = row[j]

    cdef Band band_at(self, const Sample* sample, Py_ssize_t first, Buffers* own) noexcept nogil:
        rows = min(sample.rows - first, self.predictors.inner.block)
        return band_of(self.predictors, self.design.starts, sample.known, first, rows, own)

    cdef void mix(self, double* terms) noexcept nogil:
        """From sums over the bands to derivatives along the orthogonal columns."""
        if self.design.is_mixed:
            mix_terms(&self.design, self.parts, self.n_parts, terms)

    cdef void chain(self, ParameterMap parameters, const double* point, double* terms) noexcept nogil:
        """From those to the fit's steps, without passing through the user's columns, which may be ill conditioned."""
        cdef const double* basis = parameters.current.basis
        cdef double* triangle = terms + 1 + self.size
        cdef int size = self.size
        cdef size_t length = <size_t>size * size * sizeof(double)
        if basis == NULL:
            parameters.current.basis = self.inverse
        elif memcmp(basis, self.design.basis, length) == 0:
            parameters.current.basis = NULL
        else:
            parameters.current.basis = <double*>memset(self.steps, 0, length)
            for place in range(size * size):
                if self.inverse[place] != 0:
                    i, j = place // size, place % size
                    simd.kernels.add_multiple(basis + j * size, size, 0, self.inverse[place], self.steps + i * size)
        for i in range(size):
            for j in range(size):
                self.matrix[i * size + j] = triangle[lower(i, j)]
        parameters.chain(point, terms + 1, self.matrix)
        parameters.current.basis = basis
        for i in range(size):
            for j in range(i + 1):
                triangle[lower(i, j)] = self.matrix[i * size + j]
