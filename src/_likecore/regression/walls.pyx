"""The terms that keep each row's predictor within the walls of a link that can leave the parameter's range.

A row's slack is its distance from the nearer wall, in the wall's unit. fitting/barrier.pyx steers these terms.
"""

from libc.math cimport INFINITY, fabs, log
from libc.string cimport memset

from _likecore.model.interface cimport lower, term_count, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport Curve
from _likecore.regression.blocks cimport Band, Part, add_dots, add_products, entry_of
from _likecore.regression.gram cimport mix_terms
from _likecore.regression.links cimport Link, has_walls, is_identity
from _likecore.regression.predictors cimport BARRIER_ZONE, WALL_ROUNDING, Wall, Walls, band_of


cdef double LEAST_UNIT = 0.1  # of the predictor, so that a slack is judged against its rounding too
cdef double DAMPING = 1e-4  # of one row's curvature. It keeps the way inside short, where most rows have no say


cdef void measure_units(Predictors predictors, const Sample* sample, const double* point, Buffers* own) noexcept nogil:
    """The rows' mean distance from the nearer wall, but no more than a unit of the link or half the range."""
    cdef Py_ssize_t first
    cdef Link link
    for j in range(predictors.k):
        link, values, first, total = predictors.links[j], own.linked[j].value, 0, 0.0
        while has_walls(link) and first < sample.rows:
            rows = min(sample.rows - first, predictors.inner.block)
            predictors.predict(predictors.parts[j], point, sample.known, first, rows, own, values)
            for row in range(rows):
                distance = fabs(min(values[row] - link.least, link.greatest - values[row]))
                total += max(distance, LEAST_UNIT * fabs(values[row]))
            first += rows
        most = (link.greatest - link.least) / 2 if is_identity(link) else 1
        own.walls.each[j].unit = min(total / sample.rows if 0 < total < INFINITY else 1, most)


cdef bint put_inward_normal(
    Predictors predictors, const Sample* sample, const double* point, Buffers* own, double* normal
) noexcept nogil:
    """Of the wall that the point is furthest beyond, for each parameter. False if it is within them all."""
    cdef Py_ssize_t first
    cdef double least_slack = INFINITY
    for j in range(predictors.k):
        link, part, values, first = predictors.links[j], predictors.parts + j, own.linked[j].value, 0
        while has_walls(link) and first < sample.rows:
            rows = min(sample.rows - first, predictors.inner.block)
            predictors.predict(part[0], point, sample.known, first, rows, own, values)
            for row in range(rows):
                above, below = values[row] - link.least, link.greatest - values[row]
                if min(above, below) <= min(least_slack, 0):
                    least_slack = min(above, below)
                    memset(normal, 0, predictors.n_parameters * sizeof(double))
                    for a in range(part.first, part.first + part.count):
                        normal[a] = (1 if above < below else -1) * entry_of(part, sample.known, a, first + row)
            first += rows
    return least_slack <= 0


cdef inline Curve repulsion(double slack) noexcept nogil:
    """A logarithm, less its Taylor series at the end of the zone. So beyond the zone the likelihood is as it was."""
    cdef double share = (slack + WALL_ROUNDING) / BARRIER_ZONE
    if not 0 < share < 1:
        return Curve(0 if share >= 1 else -INFINITY, 0, 0)
    return Curve(
        log(share) + (1 - share) * (3 - share) / 2, (1 - share) * (1 - share) / share / BARRIER_ZONE,
        (1 - 1 / (share * share)) / (BARRIER_ZONE * BARRIER_ZONE),
    )


cdef inline Curve shortfall(double slack, double margin, double damping) noexcept nogil:
    cdef double lack = max(1 - slack / margin, 0)
    return Curve(-lack * lack / 2, lack / margin, -(1 if lack > 0 else damping) / (margin * margin))


cdef double put_rows(
    Link link, Walls* walls, int j, const Sample* sample, Py_ssize_t first, Py_ssize_t rows, double* values,
    double* curvatures,
) noexcept nogil:
    """Replaces the predictors in `values` by the terms' slopes, and returns the sum of the terms."""
    cdef Wall* wall = walls.each + j
    cdef double total = 0, inverse = 1 / wall.unit, weight = 1
    cdef Curve term
    for row in range(rows):
        above, below = values[row] - link.least, link.greatest - values[row]
        slack, inwards = min(above, below) * inverse, inverse if above < below else -inverse
        if slack >= BARRIER_ZONE and walls.margin == 0:
            values[row] = curvatures[row] = 0
            continue
        if fabs(slack) < WALL_ROUNDING:
            walls.touching += 1
        else:
            wall.nearest = min(wall.nearest, slack)
        if walls.margin > 0:
            term = shortfall(slack, walls.margin, DAMPING / sample.rows)
        else:
            term, weight = repulsion(slack), walls.weight * max(weight_of(sample, first + row), 1)
        total += weight * term.value if weight > 0 else 0
        values[row], curvatures[row] = weight * term.slope * inwards, weight * term.curvature * inwards * inwards
    return total


cdef void add_barrier(
    Predictors predictors, const Design* design, const Sample* sample, const Parameters* parameters, int order,
    Terms out,
) noexcept nogil:
    """With a `margin`, the terms are instead those of the rows' shortfall from it, and replace the likelihood's."""
    cdef Buffers* own = <Buffers*>out.scratch.own
    cdef Walls* walls = &own.walls
    cdef int size = predictors.n_parameters, count = term_count(size, order)
    cdef Py_ssize_t first
    cdef const Part* part
    cdef simd.Scan scan
    cdef Band band
    cdef bint is_felt = False
    memset(walls.terms, 0, count * sizeof(double))
    walls.touching = 0
    for j in range(predictors.k):
        link, part, first = predictors.links[j], predictors.parts + j, 0
        values, curvatures, walls.each[j].nearest = own.linked[j].value, own.linked[j].curvature, INFINITY
        while has_walls(link) and first < sample.rows:
            rows = min(sample.rows - first, predictors.inner.block)
            predictors.predict(part[0], parameters.value, sample.known, first, rows, own, values)
            simd.kernels.scan(values, NULL, rows, &scan)
            room = min(scan.low - link.least, link.greatest - scan.high) / walls.each[j].unit
            if walls.margin > 0 or room < BARRIER_ZONE:
                walls.terms[0] += put_rows(link, walls, j, sample, first, rows, values, curvatures)
                is_felt = True
                if order > 0:
                    starts = NULL if parameters.basis == NULL else design.starts
                    band = band_of(predictors, starts, sample.known, first, rows, own)
                    add_dots(part, &band, values, walls.terms + 1)
                    add_products(part, part, &band, curvatures, walls.terms + 1 + size)
            first += rows
    if is_felt and order > 0 and parameters.basis != NULL and design.is_mixed:
        mix_terms(design, predictors.parts, predictors.k, walls.terms)
    if walls.margin > 0:
        memset(out.data, 0, count * sizeof(double))
        if order > 0:  # what has no wall stays where it is
            for index in range(size):
                if walls.terms[1 + size + lower(index, index)] == 0:
                    out.data[1 + size + lower(index, index)] = -1
    if is_felt:
        for index in range(count):
            out.data[index] += walls.terms[index]
