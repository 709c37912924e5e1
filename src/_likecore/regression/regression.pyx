"""Covariates and exposure on any scalar parameter of any family."""

from _likecore.model.specification import Slot, inherited
from _likecore.regression.regression_hints import RegressionHints

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from _likecore.distribution.probabilities cimport information_of
from _likecore.model.interface cimport OTHER, Family, Scratch, Workspace, lower, share_columns
from _likecore.regression.blocks cimport Part, entry_of
from _likecore.regression.predictors cimport Buffers, Predictors


cdef class Regression(Family):
    """Its parameters are the coefficients, and those of `inner` that have none. `Predictors` describes the `parts`."""

    cdef Predictors predictors

    def __init__(self, Family inner not None, parts):
        if len(parts) != inner.n_parameters or inner.has_shares or inner.is_opaque:
            raise ValueError("this family cannot take covariates")
        self.predictors = Predictors(inner, parts)
        slots = []
        for j, slot in enumerate(inherited(inner.declaration.slots)):
            count = self.predictors.parts[<int>j].count
            slots += [Slot(-INFINITY, INFINITY, False, is_coefficient=True)] * count if count else [slot]
        constants = inner.declaration.constants + (OTHER,) * (self.predictors.n_known - inner.n_known)
        self.build_on(inner, inner.declaration._replace(slots=tuple(slots), constants=constants))
        self.recipe, self.block, self.needs_moderate_units = (inner, parts), inner.block, True
        self.has_covariates, self.hints = True, RegressionHints(self.predictors)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return self.predictors.allocate(workspace)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef Buffers* own = <Buffers*>scratch.own
        cdef const double* design = arguments + self.n_parameters
        cdef const Part* parts = self.predictors.parts
        cdef int k = self.predictors.k
        share_columns(design, self.n_known, own.known)
        memcpy(own.arguments + k, design, self.inner.n_known * sizeof(double))
        for j in range(k):
            own.arguments[j] = self.predictors.link(j, arguments, own.known, 0, 1, own, False, NULL).data[0]
            own.entries[parts[j].first] = 1
            for a in range(parts[j].first, parts[j].first + parts[j].count):
                own.entries[a] = entry_of(parts + j, own.known, a, 0)
        if not information_of(self.inner, own.arguments, INFINITY, own.terms, scratch.inner):
            return False
        for j in range(k):
            for m in range(k if fabs(own.linked[j].slope[0]) < DBL_EPSILON else 0):
                if not fabs(own.terms[lower(j, m)]) < INFINITY:  # the link has rounded onto an edge, and is flat there
                    own.terms[lower(j, m)] = 0
        for j in range(k):
            for m in range(j + 1):
                for a in range(max(parts[j].count, 1)):
                    for b in range(max(parts[m].count, 1)):
                        triangle[lower(parts[j].first + a, parts[m].first + b)] = (
                            own.terms[lower(j, m)] * own.linked[j].slope[0] * own.linked[m].slope[0]
                            * own.entries[parts[j].first + a] * own.entries[parts[m].first + b]
                        )
        return True
