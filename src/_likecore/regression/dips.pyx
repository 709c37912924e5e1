"""Starts for the other maxima of a scale under an identity link, which has one wherever it can dip to small values.

Rows dip together if they are near one face of the design's hull. A start is level, but for one such set of rows.
"""

from libc.math cimport INFINITY, log

from _likecore.model.interface cimport lower, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten
from _likecore.regression.design cimport can_step, fill_residuals, project, regress, take_step
from _likecore.regression.gram cimport find_variances, load_entries


cdef double COST_MARGIN = 4  # a dip is tried unless its rough cost is this many times its gain
cdef double CONCAVE_RATIO = 0.5  # of a value to its mean. Above it, a gamma row is concave all the way to its dip
cdef double JOINT_MERIT = 1  # the least sum for rows that are tried together
cdef double LOW_NEIGHBOUR = 0.1  # of the level
cdef double OFF_THE_FACE = 0.3  # of the level. If a start puts another row so far below 0, its own are too far inside


cdef inline double merit_of(double ratio, double leverage) noexcept nogil:
    """What a dip to this share of a row's scale would gain, over what it would cost the other rows."""
    ratio = max(ratio, 1e-300)
    cdef double cost = (1 - ratio) * (1 - ratio) * (1 - leverage) / (2 * leverage)
    return (ratio - 1 - log(ratio)) / cost if ratio < CONCAVE_RATIO and cost < COST_MARGIN / ratio else 0


cdef inline bint can_dip(const DipSearch* search, const Sample* sample, Py_ssize_t row) noexcept nogil:
    """A value that is censored on the right only loses by it."""
    return not search.has_ranges or sample.x[2 * row + 1] < INFINITY


cdef bint rate_at_start(
    DipSearch* search, Design* design, const Sample* sample, Part part, const double* x, const Parameters* parameters
) noexcept nogil:
    """Fills `scales` and `ratings`. False if no dip is worth a try."""
    cdef double* scales = search.scales
    cdef double* weights = search.ratings  # each is read before it is replaced
    cdef Sample weighted = sample[0]
    cdef double mean_ratio = 0, greatest = 0
    fill_residuals(design, sample, part, NULL, 0, parameters.value)
    for row in range(sample.rows):
        scales[row] = -design.residual[row]
        weights[row] = weight_of(sample, row) / (scales[row] * scales[row])
        mean_ratio += weights[row] * scales[row] * x[row] / sample.nobs
    weighted.weight, weighted.nobs = weights, 0
    if design.is_mixed:
        if not find_variances(design, sample, &part, parameters, weights, design.residual):
            return False
    elif not regress(design, &weighted, &part, parameters) >= 0:  # which leaves its Cholesky factor
        return False
    for row in range(sample.rows):
        ratio = x[row] / (mean_ratio * scales[row]) if can_dip(search, sample, row) else 1
        variance = variance_of(design, part, row, search.entries) if ratio < CONCAVE_RATIO else 0
        search.ratings[row] = merit_of(ratio, weights[row] * variance)
        greatest = max(greatest, search.ratings[row])
    return greatest > 1 / COST_MARGIN


cdef inline double variance_of(const Design* design, Part part, Py_ssize_t row, double* entries) noexcept nogil:
    """Of its fitted value, under the weights of the start."""
    if design.is_mixed:
        return design.residual[row]
    for a in range(part.count):
        entries[a] = design.starts[part.first + a][row]
    return whiten(part.count, design.room + design.size, entries)


cdef double influence(
    const Design* design, Part part, const Parameters* parameters, const double* entries, const double* others
) noexcept nogil:
    """Of one row on another's fitted value, in plain least squares."""
    cdef double total = 0
    for a in range(part.first, part.first + part.count):
        total += entries[a] * others[a] / design.squares[a] if can_step(design, parameters, a) else 0
    return total


cdef inline Py_ssize_t greatest_of(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t place = 0
    for other in range(count):
        place = other if values[other] > values[place] else place
    return place


cdef void choose_rows(
    DipSearch* search, Design* design, const Sample* sample, Part part, const double* x, const Parameters* parameters
) noexcept nogil:
    """A row to which the start already dips gains nothing more, so each is also rated from a level scale."""
    cdef double* merits = search.ratings
    cdef double mean = simd.kernels.dot(x, NULL, sample.rows) / sample.rows
    search.level = simd.kernels.dot(search.scales, NULL, sample.rows) / sample.rows
    search.unit = search.level / mean
    for row in range(sample.rows):
        if x[row] < CONCAVE_RATIO * mean and can_dip(search, sample, row):
            load_entries(design, sample, &part, row, search.entries)
            leverage = influence(design, part, parameters, search.entries, search.entries)
            merits[row] = max(merits[row], merit_of(x[row] / mean, leverage))
    while search.count < MOST_DIPS:
        best = greatest_of(merits, sample.rows)
        if not merits[best] > 1 / COST_MARGIN:
            return
        search.rows[search.count], search.merits[search.count], merits[best] = best, merits[best], 0
        search.count += 1


cdef struct Pins:
    # Rows whose scales a start gives.
    int count
    Py_ssize_t rows[MOST_TOGETHER]
    double scales[MOST_TOGETHER]


cdef inline void pin(Pins* pins, Py_ssize_t row, double scale) noexcept nogil:
    pins.rows[pins.count], pins.scales[pins.count] = row, scale
    pins.count += 1


cdef bint meet_pins(
    const DipSearch* search, Design* design, const Sample* sample, Part part, const Pins* pins, Parameters* parameters
) noexcept nogil:
    """With the least change to a level scale. Leaves minus the scales as the residuals. False if the rows are alike."""
    cdef double influences[MOST_TOGETHER * MOST_TOGETHER]
    cdef double pulls[MOST_TOGETHER]
    cdef int width = part.first + part.count
    fill_residuals(design, sample, part, NULL, search.level, parameters.value)
    project(design, sample, part, parameters)
    for i in range(pins.count):
        entries = search.entries + i * width
        load_entries(design, sample, &part, pins.rows[i], entries)
        pulls[i] = pins.scales[i] - (search.level - design.residual[pins.rows[i]])
        for j in range(i + 1):
            influences[lower(i, j)] = influence(design, part, parameters, entries, search.entries + j * width)
    if not cholesky(pins.count, influences):
        return False
    whiten(pins.count, influences, pulls)
    solve_transposed(pins.count, influences, pulls)
    for a in range(part.first, part.first + part.count):
        for i in range(pins.count if can_step(design, parameters, a) else 0):
            take_step(design, part, a, pulls[i] * search.entries[i * width + a] / design.squares[a], parameters)
    fill_residuals(design, sample, part, NULL, 0, parameters.value)
    return True


cdef bint dip_subset(
    const DipSearch* search, Design* design, const Sample* sample, Part part, const double* x, Parameters* parameters
) noexcept nogil:
    """False if its rows are too many, or would gain too little, or cannot dip together."""
    cdef int most = max(min(part.count - (part.offset < 0), MOST_TOGETHER), 1)  # an offset can carry the level
    cdef double floor = search.level / 4, merit = 0, least
    cdef Pins pins
    pins.count = 0
    for place in range(search.count):
        if search.subset >> place & 1:
            if pins.count == most:
                return False
            pin(&pins, search.rows[place], search.unit * x[search.rows[place]])
            floor, merit = min(floor, pins.scales[pins.count - 1] / 2), merit + search.merits[place]
    cdef bint is_single = pins.count == 1
    if not (is_single or merit > JOINT_MERIT):
        return False
    while True:
        if not meet_pins(search, design, sample, part, &pins, parameters):
            return False
        lowest = greatest_of(design.residual, sample.rows)
        least = -design.residual[lowest]
        if least >= floor:
            return True
        if not is_single or pins.count == most:
            break
        pin(&pins, lowest, LOW_NEIGHBOUR * search.level)  # the row may yet be a blunt corner of the hull
    for row in range(sample.rows):  # back towards the level
        design.residual[row] = (floor - least) / (search.level - least) * (search.level + design.residual[row])
    project(design, sample, part, parameters)
    return least > -OFF_THE_FACE * search.level


cdef bint start_at_dips(
    DipSearch* search, Design* design, const Sample* sample, Part part, const double* x, int number,
    Parameters* parameters,
) noexcept nogil:
    """From the first start. They are numbered in turn from 0. False when no more are worth a climb."""
    if number == 0:
        search.count = search.subset = 0
        if rate_at_start(search, design, sample, part, x, parameters):
            choose_rows(search, design, sample, part, x, parameters)
    while search.subset + 1 < 1U << search.count:
        search.subset += 1
        if dip_subset(search, design, sample, part, x, parameters):
            return True
    return False
