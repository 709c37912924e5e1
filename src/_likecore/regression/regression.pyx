"""Covariates and exposure on any scalar parameter of any family."""

from _likecore.model.specification import Slot, inherited
from _likecore.regression.regression_hints import RegressionHints

from cpython.object cimport PyObject, PyTypeObject
from libc.math cimport INFINITY, fabs

from _likecore.model.interface cimport OTHER, Column, Terms, Workspace, at, load_row, share_columns, weight_of
from _likecore.regression.blocks cimport Part
from _likecore.regression.information cimport sum_expected
from _likecore.regression.links cimport Linked, has_walls
from _likecore.regression.other_maxima cimport has_linear_scale
from _likecore.regression.predictors cimport Buffers
from _likecore.regression.sums cimport put_each_row
from _likecore.regression.walls cimport measure_units, put_inward_normal


cdef double STILL = 1e-3  # of the longest move along a limit's direction. A shorter one may be that direction's error
cdef double ROUGHLY_STILL = 0.5  # the same for several log-odds, whose direction may be only near a way off


cdef enum Outcomes:
    NOT_CATEGORIES
    BINARY
    ORDERED
    UNORDERED


cdef Outcomes outcomes_of(Family inner):
    if inner.has_own_link:
        return ORDERED if inner.width == 1 else UNORDERED
    return BINARY if inner.is_symmetric and inner.n_parameters == 1 else NOT_CATEGORIES


cdef class Regression(Family):
    """Its parameters are the coefficients, and those of `inner` that have none. `Predictors` describes the `parts`."""

    cdef Predictors predictors
    cdef Outcomes outcomes

    def __init__(self, Family inner not None, parts, links=None):
        if len(parts) != inner.n_parameters or inner.has_shares or inner.is_opaque:
            raise ValueError("this family cannot take covariates")
        self.predictors = Predictors(inner, parts, links)
        slots = []
        for j, slot in enumerate(inherited(inner.declaration.slots)):
            count = self.predictors.parts[<int>j].count
            slots += [Slot(-INFINITY, INFINITY, False, is_coefficient=True)] * count if count else [slot]
        constants = inner.declaration.constants + (OTHER,) * (self.predictors.n_known - inner.n_known)
        self.build_on(inner, inner.declaration._replace(slots=tuple(slots), constants=constants))
        self.recipe, self.block, self.needs_moderate_units = (inner, parts, links), inner.block, True
        self.has_covariates, self.outcomes = True, outcomes_of(inner)
        self.hints = inner.hints_with_covariates(RegressionHints(self.predictors), self.n_parameters)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return self.predictors.allocate(workspace)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """These are `summands`, since they are only ever wanted for the valid rows of a sample."""
        cdef double* point = (<Buffers*>out.scratch.own).point
        cdef Py_ssize_t first = 0, together = rows
        cdef Sample sample
        sample.x, sample.known = x, arguments + self.n_parameters
        for index in range(self.n_parameters):
            together = together if arguments[index].stride == 0 else 1
        while first < rows:
            load_row(arguments, self.n_parameters, first, point)
            put_each_row(self.predictors, &sample, point, first, together, order, out)
            first, out.data = first + together, out.data + together

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef Buffers* own = <Buffers*>scratch.own
        cdef bint interrupted = False
        cdef Sample row
        share_columns(arguments + self.n_parameters, self.n_known, own.known)
        row.rows, row.weight, row.known, row.interrupted = 1, NULL, own.known, &interrupted
        return sum_expected(self.predictors, &row, arguments, triangle, scratch)


cdef Predictors predictors_of(Family regression):
    return (<Regression?>regression).predictors


cdef bint information_of_sample(
    Family regression, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil:
    return sum_expected((<Regression>regression).predictors, sample, point, triangle, scratch)


cdef Walls* walls_of(Family family, Scratch* scratch) noexcept nogil:
    """NULL unless it is a regression with a link that has walls."""
    if (<PyObject*>family).ob_type != <PyTypeObject*>Regression or (<Buffers*>scratch.own).walls.count == 0:
        return NULL
    return &(<Buffers*>scratch.own).walls


cdef void choose_units(Family regression, const Sample* sample, const double* point, Scratch* scratch) noexcept nogil:
    measure_units((<Regression>regression).predictors, sample, point, <Buffers*>scratch.own)


cdef bint put_way_within_walls(
    Family family, const Sample* sample, const double* point, Scratch* scratch, double* normal
) noexcept nogil:
    if walls_of(family, scratch) == NULL:
        return False
    return put_inward_normal((<Regression>family).predictors, sample, point, <Buffers*>scratch.own, normal)


cdef bint repels_from_walls(Family regression) noexcept nogil:
    """Whether only the scale of positive values has a wall. Those above 0 grow ever less likely towards it."""
    for j in range((<Regression>regression).predictors.k):
        if has_walls((<Regression>regression).predictors.links[j]):
            if j != (<Regression>regression).predictors.scale_index or (<Regression>regression).predictors.k > 2:
                return False
    return regression.inner.location_index < 0


cdef struct Moves:
    # Of log-odds, or of the distances from mu to cuts.
    double longest
    double worst  # of those away from an outcome


cdef inline void note_move(Moves* moves, double towards_outcome) noexcept nogil:
    moves.longest, moves.worst = max(moves.longest, fabs(towards_outcome)), max(moves.worst, -towards_outcome)


cdef void note_row(
    Regression family, const Sample* sample, Py_ssize_t row, const Linked* steps, Py_ssize_t place, Moves* moves
) noexcept nogil:
    """`steps` has the move of each predictor, for this row at `place`."""
    cdef int k = family.predictors.k, level
    cdef const double* x = sample.x + row * family.width
    cdef double last = steps[k - 1].value[place], own
    if family.outcomes == BINARY:
        if x[0] > 0:
            note_move(moves, last)
        if x[0] < at(sample.known[family.inner.trials_index], row):
            note_move(moves, -last)
    elif family.outcomes == ORDERED:
        level = <int>x[0]
        if level > 0:
            note_move(moves, last - steps[level - 1].value[place])
        if level < k - 1:
            note_move(moves, steps[level].value[place] - last)
    else:
        for level in range(k + 1):
            if x[level] > 0:
                own = steps[level - 1].value[place] if level > 0 else 0
                note_move(moves, own)
                for other in range(k):
                    note_move(moves, own - steps[other].value[place])


cdef bint refutes_ridge(Family family, const Sample* sample) noexcept nogil:
    """Whether it is a regression of categories on independent columns, and so is strictly concave."""
    if (<PyObject*>family).ob_type != <PyTypeObject*>Regression or (<Regression>family).outcomes == NOT_CATEGORIES:
        return False
    return family.hints.has_independent_columns(sample)


cdef bint refutes_level(Family family, const Sample* sample) noexcept nogil:
    """Whether the scale of exact values above 0 is linear. Their likelihood then levels out nowhere."""
    if (<PyObject*>family).ob_type != <PyTypeObject*>Regression:
        return False
    if not has_linear_scale((<Regression>family).predictors):
        return False
    cdef bint is_plain = family.inner.inner is None and not (family.has_formula or family.inner.has_moving_support)
    return is_plain and sample.low > 0 and family.hints.has_independent_columns(sample)


cdef bint refutes_separation(
    Family family, const Sample* sample, const double* direction, Scratch* scratch
) noexcept nogil:
    """Whether it is a regression of categories in which `direction` takes some row away from an outcome that it has.

    Under any link the likelihood then falls in the end (Silvapulle 1981), however long it seems level.
    """
    if (<PyObject*>family).ob_type != <PyTypeObject*>Regression or (<Regression>family).outcomes == NOT_CATEGORIES:
        return False
    cdef Buffers* own = <Buffers*>scratch.own
    cdef Moves moves = Moves(0, 0)
    cdef Py_ssize_t first = 0
    cdef Part part
    while first < sample.rows:
        rows = min(sample.rows - first, family.block)
        for j in range((<Regression>family).predictors.k):
            part = (<Regression>family).predictors.parts[j]
            part.offset = -1
            (<Regression>family).predictors.predict(
                part, direction, sample.known, first, rows, own, own.linked[j].value
            )
        for row in range(rows):
            if weight_of(sample, first + row) > 0:
                note_row(<Regression>family, sample, first + row, own.linked, row, &moves)
        first += rows
    return moves.worst > (ROUGHLY_STILL if family.width > 2 else STILL) * moves.longest
