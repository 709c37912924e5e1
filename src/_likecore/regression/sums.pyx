"""A regression's log-likelihood, score and Hessian, summed over blocks of rows. Derivatives are in the steps."""

from libc.math cimport INFINITY, NAN, exp, fabs
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.model.interface cimport Column, Scratch, advance_columns, at, bend, lower, stretch, term_count
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Band, Part, add_dots, add_products, entry_of
from _likecore.regression.gram cimport mix_terms
from _likecore.regression.links cimport Linked
from _likecore.regression.predictors cimport FAR, Buffers, band_of, varies


cdef double LARGEST_SUM = 1e60  # below this, no row's exponential has been clamped


cdef inline void mirror(const double* x, Column trials, Py_ssize_t rows, double* signs) noexcept nogil:
    """Replaces each sign by the successes where it is 1, and by the failures where it is -1."""
    for row in range(rows):
        signs[row] = x[row] if signs[row] > 0 else at(trials, row) - x[row]


cdef inline void scale(double* values, const double* factors, Py_ssize_t rows) noexcept nogil:
    for row in range(rows):
        values[row] *= factors[row]


cdef inline Band point_at_steps(
    Predictors predictors, const Design* design, const Sample* sample, const Parameters* parameters, Py_ssize_t first,
    Py_ssize_t rows, Buffers* own,
) noexcept nogil:
    return band_of(predictors, NULL if parameters.basis == NULL else design.starts, sample.known, first, rows, own)


cdef inline void add_curvatures(
    const Part* part, const Part* earlier, const Band* band, const double* curvatures, double* triangle
) noexcept nogil:
    if part.count == 0:
        add_dots(earlier, band, curvatures, triangle + lower(part.first, 0))
    else:
        add_products(part, earlier, band, curvatures, triangle)


cdef void put_row_terms(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t rows, int order,
    Scratch* scratch,
) noexcept nogil:
    """Fills the buffers' `linked` and `terms`, for a block of rows."""
    cdef Buffers* own = <Buffers*>scratch.own
    cdef const double* x = sample.x + first * predictors.inner.width
    cdef int k = predictors.k, block = predictors.inner.block
    cdef int mirrored = predictors.inner.mean_index if predictors.inner.is_symmetric else -1
    cdef Linked* each
    for j in range(k):
        if varies(predictors.parts[j]):
            own.columns[j] = predictors.link(
                j, point, sample.known, first, rows, own, True, own.mirrored if j == mirrored else NULL
            )
        else:
            own.columns[j] = Column(point + predictors.parts[j].first, 0)
            own.linked[j].is_held = own.linked[j].is_outside = False
        if own.linked[j].is_outside:
            for index in range(predictors.inner.n_terms):
                for row in range(rows):
                    own.terms[index * block + row] = NAN if index else -INFINITY
            return
        if own.linked[j].is_held:
            order = 2
    advance_columns(sample.known, predictors.inner.n_known, first, own.columns + k)
    if mirrored >= 0 and predictors.parts[mirrored].count > 0:
        mirror(x, own.columns[k + predictors.inner.trials_index], rows, own.mirrored)
        x = own.mirrored
    predictors.inner.summands(x, rows, own.columns, order, Terms(own.terms, block, scratch.inner))
    for j in range(k):
        each = own.linked + j
        if not each.is_held:
            continue
        for row in range(rows):
            slope = own.terms[(1 + j) * block + row] * each.slope[row]
            if each.beyond[row] != 0 and not fabs(slope) < exp(-0.5 * FAR):  # or it is on its way to 0
                rise = each.beyond[row] * slope
                own.terms[row] += rise if rise < CLEAR_LOSS else NAN  # a probability cannot go on rising at one rate


cdef void chain_rows(Predictors predictors, int j, Py_ssize_t rows, Buffers* own) noexcept nogil:
    """Turns the rows' derivatives in inner parameter j into derivatives along its predictor."""
    cdef int k = predictors.k, block = predictors.inner.block
    cdef const double* slope = own.linked[j].slope
    cdef const double* curvature = own.linked[j].curvature
    cdef double* score = own.terms + (1 + j) * block
    cdef double* second = own.terms + (1 + k + lower(j, j)) * block
    for row in range(rows):
        second[row] = second[row] * slope[row] * slope[row] + score[row] * curvature[row]
    scale(score, slope, rows)
    for m in range(k):
        if m != j:
            scale(own.terms + (1 + k + lower(j, m)) * block, slope, rows)


cdef inline void chain_all_rows(Predictors predictors, Py_ssize_t rows, Buffers* own) noexcept nogil:
    cdef const Part* parts = predictors.parts
    for j in range(predictors.k):
        if parts[j].exposure >= 0 or (parts[j].count > 0 and parts[j].has_link):
            chain_rows(predictors, j, rows, own)


cdef void put_predictor_terms(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t rows, Scratch* scratch
) noexcept nogil:
    """Fills the buffers' `terms` for the sample's first rows, with derivatives along the predictors."""
    put_row_terms(predictors, sample, point, 0, rows, 2, scratch)
    chain_all_rows(predictors, rows, <Buffers*>scratch.own)


cdef void put_each_row(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t rows, int order,
    Terms out,
) noexcept nogil:
    """The terms of a block of rows, not summed, with derivatives in the coefficients themselves."""
    cdef Buffers* own = <Buffers*>out.scratch.own
    cdef int k = predictors.k, size = predictors.n_parameters, block = predictors.inner.block
    cdef const Part* parts = predictors.parts
    cdef double* scores = out.data + out.stride
    cdef double* entry
    put_row_terms(predictors, sample, point, first, rows, min(order, 2), out.scratch)
    memcpy(out.data, own.terms, rows * sizeof(double))
    if order == 0:
        return
    chain_all_rows(predictors, rows, own)
    for j in range(k):  # until the end, the scores' place holds the design
        for a in range(parts[j].first, parts[j].first + max(parts[j].count, 1)):
            entry = scores + a * out.stride
            for row in range(rows):
                entry[row] = entry_of(parts + j, sample.known, a, first + row) if parts[j].count else 1
    if order != SCORES_ONLY:
        for j in range(k):
            for m in range(j + 1):
                for a in range(parts[j].first, parts[j].first + max(parts[j].count, 1)):
                    for b in range(parts[m].first, min(parts[m].first + max(parts[m].count, 1), a + 1)):
                        entry = scores + (size + lower(a, b)) * out.stride
                        memcpy(entry, own.terms + (1 + k + lower(j, m)) * block, rows * sizeof(double))
                        scale(entry, scores + a * out.stride, rows)
                        scale(entry, scores + b * out.stride, rows)
    for j in range(k):
        for a in range(parts[j].first, parts[j].first + max(parts[j].count, 1)):
            scale(scores + a * out.stride, own.terms + (1 + j) * block, rows)


cdef void add_derivatives(
    Predictors predictors, const double* weight, const Band* band, Buffers* own, double* terms
) noexcept nogil:
    cdef Py_ssize_t rows = band.rows
    cdef int k = predictors.k, block = predictors.inner.block
    cdef const Part* parts = predictors.parts
    chain_all_rows(predictors, rows, own)
    if weight != NULL:
        for index in range(1, predictors.inner.n_terms):
            scale(own.terms + index * block, weight, rows)
    for j in range(k):
        add_dots(parts + j, band, own.terms + (1 + j) * block, terms + 1)
        for m in range(j + 1):
            curvatures = own.terms + (1 + k + lower(j, m)) * block
            add_curvatures(parts + j, parts + m, band, curvatures, terms + 1 + predictors.n_parameters)


cdef void chain_own_step(const Parameters* parameters, int size, int index, double* terms) noexcept nogil:
    """Turns the summed derivatives in a parameter without coefficients into derivatives along its step."""
    cdef double stretching = stretch(parameters, parameters.value, index)
    cdef double* triangle = terms + 1 + size
    terms[1 + index] *= stretching
    for other in range(size):
        triangle[lower(index, other)] *= stretching
    triangle[lower(index, index)] *= stretching
    if bend(parameters, parameters.value, index) != 0:
        triangle[lower(index, index)] += bend(parameters, parameters.value, index) * terms[1 + index]


cdef void sum_linked(
    Predictors predictors, const Design* design, const Sample* sample, const Parameters* parameters, int order,
    Terms out,
) noexcept nogil:
    """For any family: through the links to its own terms, and back by the chain rule."""
    cdef Buffers* own = <Buffers*>out.scratch.own
    cdef Py_ssize_t first = 0
    cdef const double* weight = NULL
    cdef Band band
    memset(out.data, 0, term_count(predictors.n_parameters, order) * sizeof(double))
    while first < sample.rows:
        rows = min(sample.rows - first, predictors.inner.block)
        weight = sample.weight + first if sample.weight != NULL else NULL
        put_row_terms(predictors, sample, parameters.value, first, rows, order, out.scratch)
        out.data[0] += simd.kernels.dot(own.terms, weight, rows)
        if sample.interrupted[0]:
            out.data[0] = NAN
            return
        if order > 0:
            band = point_at_steps(predictors, design, sample, parameters, first, rows, own)
            add_derivatives(predictors, weight, &band, own, out.data)
        first += rows
    if order > 0 and parameters.basis != NULL and design.is_mixed:
        mix_terms(design, predictors.parts, predictors.k, out.data)
    if order > 0:
        for j in range(predictors.k):
            if predictors.parts[j].count == 0:
                chain_own_step(parameters, predictors.n_parameters, predictors.parts[j].first, out.data)


cdef bint sum_predicted(
    Predictors predictors, const Design* design, Glm glm, const GlmSample* data, const double* log_exposure,
    const Parameters* parameters, int order, Terms out,
) noexcept nogil:
    """Along the predictor itself. False if the terms are so large that only the family's own can be trusted."""
    cdef Buffers* own = <Buffers*>out.scratch.own
    cdef const Sample* sample = &data.sample
    cdef Part part = predictors.parts[glm.index]
    cdef Linked room = own.linked[glm.index]
    cdef int size = predictors.n_parameters
    cdef int other = shared_slot(predictors, glm)
    cdef double shared = parameters.value[other] if other >= 0 else 1
    cdef double* triangle = out.data + 1 + size
    cdef Py_ssize_t first = 0
    cdef simd.PredictedRows rows
    cdef Band band
    rows.predictor, rows.slope, rows.curvature, rows.cross = room.value, room.slope, room.curvature, room.beyond
    rows.sums[0] = rows.sums[1] = rows.sums[2] = 0
    memset(out.data, 0, term_count(size, order) * sizeof(double))
    memset(own.crossed + part.first, 0, part.count * sizeof(double))
    while first < sample.rows and not sample.interrupted[0]:
        rows.n = min(sample.rows - first, predictors.inner.block)
        rows.weight = sample.weight + first if sample.weight != NULL else NULL
        predictors.predict(part, parameters.value, sample.known, first, rows.n, own, room.value)
        if part.exposure >= 0:
            simd.kernels.add_multiple(log_exposure + first, rows.n, 0, 1, room.value)
        glm.add_rows(data, first, shared, &rows)
        if order > 0:
            band = point_at_steps(predictors, design, sample, parameters, first, rows.n, own)
            add_dots(&part, &band, rows.slope, out.data + 1)
            add_products(&part, &part, &band, rows.curvature, triangle)
            if other >= 0:
                add_dots(&part, &band, rows.cross, own.crossed)
        first += rows.n
    glm.add_rest(data, shared, &rows.sums[0])
    out.data[0] = rows.sums[0]
    if order > 0 and other >= 0:
        out.data[1 + other], triangle[lower(other, other)] = rows.sums[1], rows.sums[2]
        for a in range(part.first, part.first + part.count):
            triangle[lower(other, a)] = own.crossed[a]
    if order > 0 and parameters.basis != NULL and design.is_mixed:
        mix_terms(design, predictors.parts, predictors.k, out.data)
    return fabs(rows.sums[0]) + fabs(rows.sums[1]) + fabs(rows.sums[2]) < LARGEST_SUM and first == sample.rows
