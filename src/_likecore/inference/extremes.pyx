"""Profile intervals of a function that only Python can evaluate."""

cimport cython
from libc.math cimport NAN

from _likecore.base.arrays cimport doubles_of
from _likecore.inference.constrained cimport ARRIVED, LOST, UNDER_WAY, new_path
from _likecore.inference.meridians cimport rises_throughout
from _likecore.inference.target cimport DifferencedTarget
from _likecore.model.interface cimport Workspace


@cython.final
cdef class ExtremeSearch(Inquirer):
    """Where criticals[sample] is not 0, it fills ends[sample] if both are established."""

    def __init__(self, Likelihood likelihood, criticals, ends):
        self.likelihood, self.size, self.newton = likelihood, likelihood.size, ConstrainedNewton(likelihood, NAN)
        self.target, self.meridians = DifferencedTarget(likelihood), Meridians(self.newton)
        self.most_points, self.arrays = max(2 * self.target.most_points, self.meridians.most_points), (criticals, ends)
        self.criticals, self.ends = doubles_of(criticals, criticals.size), doubles_of(ends, 2 * criticals.size)

    cdef int allocate(self, Py_ssize_t count) except -1:
        cdef Workspace workspace = self.likelihood.workspace
        self.inquiries = <Inquiry*>workspace.take(count, sizeof(Inquiry))
        for index in range(count):
            for side in range(2):
                self.inquiries[index].paths[side] = new_path(workspace, self.size)
                self.inquiries[index].spacings[side] = workspace.doubles(self.size)
        return 0

    cdef bint is_wanted(self, Py_ssize_t sample) noexcept nogil:
        return self.criticals[sample] != 0

    cdef bint concludes(self, Py_ssize_t index, Py_ssize_t sample, const double* values, int count) noexcept nogil:
        if self.inquiries[index].is_checking and rises_throughout(values, count):
            self.ends[2 * sample], self.ends[2 * sample + 1] = values[0], values[count - 1]
        return self.inquiries[index].is_checking

    cdef int proceed(
        self, Py_ssize_t index, Py_ssize_t sample, const double* record, const double* values, double* points
    ) noexcept nogil:
        """It gives up if either end is lost: a pole that one path meets is an extreme on both sides."""
        cdef Inquiry* inquiry = self.inquiries + index
        cdef Path* paths = inquiry.paths
        cdef int count = 0, added
        if self.likelihood.hints.swaps_labels or not self.newton.attach(record):
            return 0
        self.newton.critical = self.criticals[sample]
        if values == NULL:  # both paths read one stencil
            self.newton.here, inquiry.is_checking, inquiry.second = &self.newton.peak, False, 0
            for side in range(2):
                self.newton.begin(paths + side, 2 * side - 1)
                self.newton.choose_spacing(inquiry.spacings[side])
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
                self.newton.choose_spacing(inquiry.spacings[side])
                added = self.target.lay_stencil(paths[side].point, points + count * self.size)
                if added == 0:
                    return 0
                count += added
        if paths[0].progress == paths[1].progress == ARRIVED:
            inquiry.is_checking = True
            return self.meridians.lay(paths, paths + 1, points)
        return count
