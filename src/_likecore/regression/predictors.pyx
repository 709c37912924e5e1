"""From a regression's coefficients to the parameters of each row."""

cimport cython
from libc.math cimport INFINITY, copysign, fabs

from _likecore.model.interface cimport COUNTS, at, new_columns
from _likecore.numerics.extended cimport Extended, exact_product, plus
from _likecore.regression.links cimport invert_link, new_linked


@cython.final
cdef class Predictors:
    """`parts` has (count, has_offset, has_exposure) for each parameter of `inner`.

    The known constants are the inner family's, then for each part its design, offset and exposure.
    """

    def __init__(self, Family inner not None, parts):
        cdef int j, count
        self.inner, self.memory, self.k, self.n_known = inner, Workspace(), len(parts), inner.n_known
        self.parts = <Part*>self.memory.take(self.k, sizeof(Part))
        for j, (count, has_offset, has_exposure) in enumerate(parts):
            offset = self.n_known + count if has_offset else -1
            exposure = self.n_known + count + has_offset if has_exposure else -1
            has_link = inner.low[j] > -INFINITY or inner.high[j] < INFINITY
            self.parts[j] = Part(self.n_parameters, count, self.n_known, offset, exposure, has_link)
            self.n_parameters += max(count, 1)
            self.n_known += count + has_offset + has_exposure

    cdef Buffers* allocate(self, Workspace workspace) except NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef int block = self.inner.block, n_arguments = self.k + self.inner.n_known
        own.columns, own.arguments = new_columns(workspace, n_arguments), workspace.doubles(n_arguments)
        own.linked, own.known = <Linked*>workspace.take(self.k, sizeof(Linked)), new_columns(workspace, self.n_known)
        for j in range(self.k):
            own.linked[j] = new_linked(workspace, block)
        own.terms, own.mirrored = workspace.doubles(<size_t>self.inner.n_terms * block), workspace.doubles(block)
        own.addends = <simd.Addend*>workspace.take(self.n_parameters + 1, sizeof(simd.Addend))
        own.steps = <const double**>workspace.take(self.n_parameters, sizeof(double*))
        own.ones, own.crossed = workspace.doubles(block), workspace.doubles(self.n_parameters)
        for row in range(block):
            own.ones[row] = 1
        return own

    cdef void predict(
        self, Part part, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        double* out,
    ) noexcept nogil:
        """The linear predictor of a block of rows, or without coefficients the parameter itself."""
        cdef Column column
        cdef double factor, centre
        cdef Extended constant = Extended(point[part.first] if part.count == 0 else 0, 0)
        cdef int a, count = 0
        for a in range(-(part.offset >= 0), part.count):
            column, factor = known[part.offset if a < 0 else part.design + a], 1 if a < 0 else point[part.first + a]
            # A column far from its origin cancels against the intercept, so their large parts are added exactly.
            centre = at(column, first)
            if fabs(at(column, first + rows - 1) - centre) < 1e-3 * fabs(centre):
                constant = plus(constant, Extended(factor, 0) if centre == 1 else exact_product(factor, centre))
            else:
                centre = 0
            if column.stride:
                own.addends[count] = simd.Addend(column.data + first, centre, factor)
                count += 1
        simd.kernels.combine(own.addends, count, constant.high, rows, out)

    cdef Column link(
        self, int j, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        bint may_hold, double* signs,
    ) noexcept nogil:
        """Inner parameter j for a block of rows. Without coefficients, its derivatives are in the parameter itself."""
        cdef Part part = self.parts[j]
        cdef Linked* out = own.linked + j
        cdef double factor
        self.predict(part, point, known, first, rows, own, out.value)
        out.is_held = may_hold and self.inner.support == COUNTS and part.count > 0 and self.inner.low[j] > -INFINITY
        out.is_held = out.is_held and simd.kernels.dot(out.value, out.value, rows) > FAR * FAR
        if out.is_held:
            for row in range(rows):
                factor = copysign(FAR, out.value[row]) if fabs(out.value[row]) > FAR else out.value[row]
                out.beyond[row], out.value[row] = out.value[row] - factor, factor
        if part.count > 0:
            invert_link(self.inner.low[j], self.inner.high[j], rows, out[0], signs)
        else:
            invert_link(-INFINITY, INFINITY, rows, out[0], NULL)
        for row in range(rows if part.exposure >= 0 else 0):
            factor = at(known[part.exposure], first + row)
            out.value[row] *= factor
            out.slope[row] *= factor
            out.curvature[row] *= factor
        return Column(out.value, varies(part))
