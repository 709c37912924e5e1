"""Profile intervals of a function that only Python can evaluate.

A sample's search stops whenever it needs values. So one call of the function serves a step of every sample.
"""

cimport cython
from libc.math cimport INFINITY

from _likecore.base.tolerances cimport LINK_REACH
from _likecore.inference.constrained cimport ARRIVED, LOST, UNDER_WAY, new_path, stiffness
from _likecore.inference.meridians cimport rises_throughout
from _likecore.model.interface cimport Workspace


cdef double SPACING = 2.0 ** -9  # standard errors. An error in the gradient enters an end only as its square


@cython.final
cdef class ExtremeSearch:
    def __init__(self, Likelihood likelihood, double critical):
        self.likelihood, self.size, self.newton = likelihood, likelihood.size, ConstrainedNewton(likelihood, critical)
        self.target, self.meridians = DifferencedTarget(likelihood), Meridians(self.newton)
        self.most_points = max(2 * self.target.most_points, self.meridians.most_points)

    cdef Inquiry* new_inquiries(self, Py_ssize_t count) except NULL:
        cdef Workspace workspace = self.likelihood.workspace
        cdef Inquiry* inquiries = <Inquiry*>workspace.take(count, sizeof(Inquiry))
        for index in range(count):
            for side in range(2):
                inquiries[index].paths[side] = new_path(workspace, self.size)
                inquiries[index].spacings[side] = workspace.doubles(self.size)
        return inquiries

    cdef int proceed(self, Inquiry* inquiry, const double* record, const double* values, double* points) noexcept nogil:
        """Takes the `values` at the points that it last asked for, and writes the next. Returns their number.

        It gives up, with 0, if either end is lost: a pole that one path meets is an extreme on both sides.
        """
        cdef Path* paths = inquiry.paths
        cdef int count = 0, added
        if self.likelihood.hints.swaps_labels or not self.newton.attach(record):
            return 0
        if inquiry.stage == STARTING:  # both paths read one stencil
            self.newton.here, inquiry.stage, inquiry.second = &self.newton.peak, STEPPING, 0
            for side in range(2):
                self.newton.begin(paths + side, 2 * side - 1)
                self.choose_spacing(inquiry.spacings[side])
            self.target.spacing = inquiry.spacings[0]
            return self.target.lay_stencil(paths[0].point, points)
        cdef const double* own_values[2]
        own_values[0], own_values[1] = values, values + inquiry.second
        for side in range(2):
            inquiry.second = count
            if paths[side].progress == UNDER_WAY:
                self.target.values, self.target.spacing = own_values[side], inquiry.spacings[side]
                self.newton.advance(self.target, paths + side)
            if paths[side].progress == LOST:
                return 0
            if paths[side].progress == UNDER_WAY:
                self.choose_spacing(inquiry.spacings[side])
                added = self.target.lay_stencil(paths[side].point, points + count * self.size)
                if added == 0:
                    return 0
                count += added
        if paths[0].progress == paths[1].progress == ARRIVED:
            inquiry.stage = CHECKING
            return self.meridians.lay(paths, paths + 1, points)
        return count

    cdef void conclude(self, Inquiry* inquiry, const double* values) noexcept nogil:
        if rises_throughout(values, inquiry.count):
            inquiry.low, inquiry.high = values[0], values[inquiry.count - 1]

    cdef void choose_spacing(self, double* spacing) noexcept nogil:
        """From the last expansion. Where that was not finite, the one before stands."""
        for i in range(self.size if self.newton.here.value < INFINITY else 0):
            spacing[i] = SPACING * min(
                1 / stiffness(self.newton.here, self.size, i),
                self.likelihood.reach[i] / LINK_REACH,
                self.likelihood.high[i] - self.likelihood.low[i],
            )
