"""How a regression is fitted: what it keeps of a sample, which sums it uses, and where it starts."""

from libc.math cimport INFINITY, NAN, exp, isnan, log, sqrt
from libc.string cimport memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE, FEW_ROWS_EACH, LINK_REACH, RELATIVE_NOISE, RUNAWAY_FACTOR
from _likecore.compose.wrapper cimport is_degenerate
from _likecore.data.lifetimes cimport split_lifetimes
from _likecore.model.interface cimport (
    COLLINEAR_DESIGN, COUNTS, DEGENERATE_SAMPLE, FIXED, FREE, GUESS, HELD, IN_STEPS, INTERVALS, LAST_START,
    MONOTONE_LIKELIHOOD, MORE_STARTS, NO_MAXIMUM, NO_MORE_STARTS, SOLVED, UNINFORMATIVE_SAMPLE, Column, Family,
    GlmSample, GlmStart, Hints, LeastSquares, Parameters, Reason, Sample, Shortcut, Start, State, Terms, Workspace,
    advance_columns, is_closed, new_columns, new_parameters, no_maximum, set_if_free,
)
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Part
from _likecore.regression.design cimport allocate_design, fill_residuals, prepare_design, project, regress, take_step
from _likecore.regression.dips cimport DipSearch, allocate_dips
from _likecore.regression.links cimport NATURAL, Link, glm_along, link_of
from _likecore.regression.log_location cimport fit_exponential
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.other_maxima cimport displacements, has_bent_location, has_linear_scale, start_rival
from _likecore.regression.predictors cimport Buffers, Predictors, Walls, varies
from _likecore.regression.proportion cimport fit_proportion, match_shape
from _likecore.regression.robust_starts cimport RobustSearch, allocate_search
from _likecore.regression.sums cimport shared_slot, sum_linked, sum_predicted
from _likecore.regression.walls cimport add_barrier


# Least squares takes the residual variance as a difference. This share of the variance leaves enough digits to start
# from. And this share of the mean square, on columns that keep this share of theirs, leaves 12: the estimates.
cdef double STARTING_SHARE = 1e-6, SOLVING_SHARE = 1e-4, SOLVING_COLUMN_SHARE = 1e-8


cdef struct Statistics:
    Design design
    Parameters start  # of the inner family
    Sample plain  # as the inner family sees it
    bint is_reduced  # the inner family's hints have seen that
    GlmSample data
    bint suits_glm
    double* events
    double* log_exposure
    bint has_log_exposure  # of this sample
    Column* known  # for `spread_covariates`
    double* spread
    double* scales  # room for `fit_proportion`, if the scale has an identity link
    DipSearch dips  # likewise
    RobustSearch search


cdef inline double sum_squares(const Design* design, const Sample* sample) noexcept nogil:
    cdef double sums[2]
    simd.kernels.deviation_sums(design.residual, sample.weight, sample.rows, 0, 1, sums)
    return sums[1]


cdef class RegressionHints(Hints):
    """Steps run along the orthogonal columns of the `Design`."""

    cdef readonly Predictors predictors
    cdef Family inner
    cdef bint has_gamma_shape  # which all rows share, and which multiplies the predicted scale in the mean

    def __init__(self, Predictors predictors not None):
        self.predictors, self.inner, self.has_spikes = predictors, predictors.inner, predictors.inner.hints.has_spikes
        self.has_one_peak = self.inner.hints.has_sure_starts and not (self.has_spikes or has_bent_location(predictors))
        self.has_one_peak &= not has_linear_scale(predictors)
        for j in range(predictors.k):
            has_rival_edge = is_closed(self.inner.ranges[j]) and j != self.inner.mean_index
            self.has_one_peak &= not (has_rival_edge or displacements(predictors, j))
        self.has_gamma_shape = self.inner.hints.shape_moves_scale() and self.predicts_only(1)
        if self.inner.hints.glm is not None and self.predicts_only(self.inner.hints.glm.index):
            self.glm = self.inner.hints.glm
            if not self.has_own_link(self.glm.index):
                self.glm = glm_along(predictors.links[self.glm.index], self.glm)
        if self.glm is not None:
            # Without a link there is no unit to judge by, and censored rows can level out.
            is_unbounded = self.inner.support == INTERVALS and not predictors.parts[self.glm.index].has_link
            self.is_self_concordant = self.glm.is_self_concordant and not is_unbounded

    cdef bint has_own_link(self, int j) noexcept nogil:
        cdef Link link = self.predictors.links[j]
        return link.shape == NATURAL and link.low == self.inner.low[j] and link.high == self.inner.high[j]

    cdef bint predicts_only(self, int index) noexcept:
        """Whether that parameter has a predictor, which any exposure only shifts, and all rows share the others."""
        for j in range(self.predictors.k):
            if j != index and varies(self.predictors.parts[j]):
                return False
        has_log_link = self.inner.low[index] == 0 and self.inner.high[index] == INFINITY
        return self.predictors.parts[index].count > 0 and (self.predictors.parts[index].exposure < 0 or has_log_link)

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        cdef int n_known = self.predictors.n_known
        allocate_design(&summary.design, workspace, self.predictors.parts, self.predictors.k, n_known, rows)
        summary.known = new_columns(workspace, n_known)
        summary.spread = workspace.doubles(n_known * rows)
        summary.start = new_parameters(workspace, self.inner)
        summary.start.is_wrapped, summary.has_log_exposure = True, False
        summary.plain.statistics = self.inner.hints.allocate(workspace, rows)
        summary.scales = NULL
        if has_linear_scale(self.predictors):
            scale = self.predictors.parts[self.predictors.scale_index]
            summary.scales = workspace.doubles(2 * rows + scale.count)
            allocate_dips(&summary.dips, workspace, scale, rows)
            summary.dips.has_ranges = self.inner.width == 2
        allocate_search(&summary.search, workspace, self.predictors, rows)
        if self.glm is not None:
            summary.data.room, summary.events = workspace.doubles(rows), workspace.doubles(rows)
            summary.log_exposure = workspace.doubles(rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef void* inner_statistics = summary.plain.statistics
        self.spread_covariates(sample)
        summary.design.is_prepared &= summary.design.is_shared and sample.has_shared_known
        summary.has_log_exposure &= summary.design.is_shared and sample.has_shared_known
        summary.design.is_shared = sample.has_shared_known
        summary.plain, summary.is_reduced = sample[0], False
        summary.plain.statistics = inner_statistics
        summary.suits_glm = self.glm is not None and self.read_for_glm(summary)
        if not summary.suits_glm:
            sample.size = self.plain(sample).size

    cdef void spread_covariates(self, Sample* sample) noexcept nogil:
        """Gives every row its own copy of a covariate that all share, since the kernels read whole columns."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double* column
        for index in range(self.inner.n_known, self.predictors.n_known):
            if sample.known[index].stride != 0:
                continue
            advance_columns(sample.known, self.predictors.n_known, 0, summary.known)
            column = summary.spread + index * sample.rows
            for row in range(sample.rows):
                column[row] = sample.known[index].data[0]
            summary.known[index] = Column(column, 1)
            sample.known, sample.has_shared_known = summary.known, False

    cdef bint read_for_glm(self, Statistics* summary) noexcept nogil:
        cdef Sample* sample = &summary.data.sample
        cdef int exposure = self.predictors.parts[self.glm.index].exposure
        cdef simd.Scan scan
        sample[0] = summary.plain
        if self.inner.support == INTERVALS:
            if not split_lifetimes(sample, summary.data.room, summary.events, self.inner.least(sample.known, 0)):
                return False
        if exposure >= 0 and not summary.has_log_exposure:
            simd.kernels.scan(sample.known[exposure].data, NULL, sample.rows, &scan)
            if not scan.low > 0:
                return False
            simd.kernels.log_ratios(sample.known[exposure].data, sample.rows, 1, summary.log_exposure)
            summary.has_log_exposure = True
        return sample.low < sample.high and self.glm.read(&summary.data)

    cdef Sample* plain(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if not summary.is_reduced:
            self.inner.hints.reduce(&summary.plain)
            summary.is_reduced = True
        return &summary.plain

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return self.inner.hints.typical(self.plain(sample))

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        cdef Design* design = &(<Statistics*>sample.statistics).design
        prepare_design(design, sample, self.predictors.parts, self.predictors.k, parameters)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Walls* walls = &(<Buffers*>out.scratch.own).walls
        if walls.is_climbing:
            if walls.margin == 0:
                sum_linked(self.predictors, &summary.design, sample, parameters, order, out)
            add_barrier(self.predictors, &summary.design, sample, parameters, order, out)
        elif not (summary.suits_glm and sum_predicted(
            self.predictors, &summary.design, self.glm, &summary.data, summary.log_exposure, parameters, order, out
        )):
            sum_linked(self.predictors, &summary.design, sample, parameters, order, out)
        return IN_STEPS

    cdef Start start_by_least_squares(self, Statistics* summary, Parameters* parameters) noexcept nogil:
        """For the usual design: an intercept first, no coefficient fixed, and no offset. Otherwise GUESS."""
        cdef Design* design = &summary.design
        cdef const Sample* sample = &summary.data.sample
        cdef Part part = self.predictors.parts[self.glm.index]
        cdef int other = shared_slot(self.predictors, self.glm)
        cdef double* steps = design.room
        if part.offset >= 0 or part.exposure >= 0 or design.constants[part.first] == 0:
            return GUESS
        for a in range(part.first, part.first + part.count):
            if parameters.state[a] != FREE or design.squares[a] == 0:
                return GUESS
        cdef LeastSquares fit = LeastSquares(simd.kernels.dot(sample.x, sample.weight, sample.rows) / sample.nobs, 0, 0)
        cdef simd.Addend deviations = simd.Addend(sample.x, fit.mean, 1)
        simd.kernels.combine(&deviations, 1, 0, sample.rows, design.residual)
        fit.explained = regress(design, sample, &part, parameters) / sample.nobs
        fit.residual = sum_squares(design, sample) / sample.nobs - fit.explained
        if not fit.residual > STARTING_SHARE * fit.explained:
            return GUESS
        cdef GlmStart start = self.glm.start(&summary.data, fit, parameters.value[other] if other >= 0 else 1)
        if isnan(start.level):
            return GUESS
        memset(parameters.value + part.first, 0, part.count * sizeof(double))
        parameters.value[part.first] = start.level / design.constants[part.first]
        for a in range(part.first, part.first + part.count):
            step = start.gain * steps[a]
            if self.inner.support == COUNTS:  # their gain is a tangent's, which could throw a rare row onto a plateau
                step = min(max(step, -design.reach[a]), design.reach[a])
            take_step(design, part, a, step, parameters)
        if other >= 0:
            set_if_free(parameters, other, FREE, start.shared)
        cdef bint is_accurate = fit.residual > SOLVING_SHARE * (fit.explained + fit.mean * fit.mean)
        cdef bint is_orthogonal = design.least_share > SOLVING_COLUMN_SHARE and not design.is_mixed
        is_orthogonal &= sample.weight == NULL
        cdef bint is_linear = not part.has_link and sample.event == NULL  # the normal and the log-normal
        return SOLVED if is_linear and is_accurate and is_orthogonal else LAST_START

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        """Of a linear model, whose last parameter is sigma."""
        cdef const Design* design = &(<Statistics*>sample.statistics).design
        cdef int size = self.predictors.n_parameters
        cdef double variance = parameters.value[size - 1] * parameters.value[size - 1]
        memset(out, 0, size * size * sizeof(double))
        for a in range(size - 1):
            along = variance / design.squares[a]
            for i in range(a + 1):
                for j in range(i + 1):
                    out[i * size + j] += design.basis[i * size + a] * along * design.basis[j * size + a]
        out[size * size - 1] = variance / (2 * sample.nobs)

    cdef bint place_part(self, Sample* sample, int j, double value, State state, Parameters* parameters) noexcept nogil:
        """Gives each row a parameter j as near to `value` as can be. True if that is the value itself."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part = self.predictors.parts[j]
        if part.exposure >= 0:
            value /= simd.kernels.dot(sample.known[part.exposure].data, sample.weight, sample.rows) / sample.nobs
        if part.count == 0:
            set_if_free(parameters, part.first, state, value)
            return part.exposure < 0
        for a in range(part.first, part.first + part.count):
            set_if_free(parameters, a, FREE, 0)
        cdef double target = link_of(self.predictors.links[j], value)
        fill_residuals(design, sample, part, NULL, target, parameters.value)
        cdef double left = project(design, sample, part, parameters)
        return part.exposure < 0 and left <= COLLINEAR_SHARE * sample.rows * target * target

    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil:
        self.prepare(sample, parameters)
        for j in range(self.predictors.k):
            self.place_part(sample, j, values[j], FREE, parameters)

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """By least squares, or else from the inner family's own start on the response alone."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Parameters* marginal = &summary.start
        cdef Part part
        cdef double level = NAN  # the location, if every row starts with the same
        self.prepare(sample, parameters)
        if summary.design.is_collinear:
            return no_maximum(parameters, COLLINEAR_DESIGN)
        cdef Start start = self.start_by_least_squares(summary, parameters) if summary.suits_glm else GUESS
        if start != GUESS:
            return start
        for j in range(self.predictors.k):
            part = self.predictors.parts[j]
            marginal.state[j] = parameters.state[part.first] if part.count == 0 else FREE
            marginal.value[j], marginal.ranges[j] = parameters.value[part.first], self.inner.ranges[j]
        start = self.inner.hints.start(self.plain(sample), attempt, marginal)
        if start == NO_MAXIMUM:
            return no_maximum(parameters, marginal.proof) if self.inherits_proof(sample, parameters) else GUESS
        if start == GUESS or start == NO_MORE_STARTS:
            return start
        # With the data all at one end, a mean without coefficients is on its edge. Any other edge is only a start.
        cdef bint degenerate = is_degenerate(self.inner, marginal)
        degenerate = degenerate and self.predictors.parts[self.inner.mean_index].count == 0
        for j in range(self.predictors.k):
            state = marginal.state[j] if degenerate or marginal.value[j] == INFINITY else FREE
            is_level = self.place_part(sample, j, marginal.value[j], state, parameters)
            if is_level and attempt == 0 and j == self.predictors.scale_index and self.inner.location_index < 0:
                self.tilt_scale(sample, marginal.value[j], parameters)
            if j == self.inner.location_index and is_level:
                level = marginal.value[j]
            if self.predictors.parts[j].count == 0:
                parameters.ranges[self.predictors.parts[j].first] = marginal.ranges[j]
        if attempt == 0 and self.inner.location_index >= 0 and self.predictors.scale_index >= 0:
            self.tilt_location(sample, level, parameters)
        if self.has_gamma_shape and self.has_own_link(1) and parameters.state[0] == FREE:
            return self.start_shape_as_intercept(sample, attempt, parameters)
        return MORE_STARTS if start == MORE_STARTS else LAST_START

    cdef Start start_shape_as_intercept(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Unless the scale has a free intercept, the shape can peak where it stands in for one, and again near 0."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef Part scale = self.predictors.parts[1]
        if design.constants[scale.first] != 0 and parameters.state[scale.first] == FREE:
            return LAST_START
        if attempt == 0:
            return MORE_STARTS
        cdef double log_shape = -LINK_REACH
        if attempt == 1:  # the misfit is a parabola
            below, middle = self.fit_logs(sample, -1, parameters), self.fit_logs(sample, 0, parameters)
            above = self.fit_logs(sample, 1, parameters)
            if not above + below - 2 * middle > RELATIVE_NOISE * (middle + sample.rows):
                return NO_MORE_STARTS  # other columns add up to an intercept
            log_shape = min(max((below - above) / (2 * (above + below - 2 * middle)), 0), log(RUNAWAY_FACTOR))
        self.fit_logs(sample, log_shape, parameters)
        set_if_free(parameters, 0, HELD, exp(log_shape))
        return MORE_STARTS if attempt == 1 else LAST_START

    cdef double fit_logs(self, Sample* sample, double log_shape, Parameters* parameters) noexcept nogil:
        """Least squares for the logarithm of the scale, at this shape. Returns the sum of squares left."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        simd.kernels.log_ratios(self.typical(sample).x, sample.rows, exp(log_shape), design.residual)
        fill_residuals(design, sample, self.predictors.parts[1], design.residual, 0, parameters.value)
        return project(design, sample, self.predictors.parts[1], parameters)

    cdef void tilt_location(self, Sample* sample, double level, Parameters* parameters) noexcept nogil:
        """Moves a level location towards least squares, and narrows a shared scale to what that leaves."""
        cdef Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part = self.predictors.parts[self.inner.location_index]
        cdef Part scale = self.predictors.parts[self.predictors.scale_index]
        cdef double share = NAN
        if part.count > 0 and part.has_link and 0 < level < self.typical(sample).high:
            share = fit_exponential(design, sample, part, self.typical(sample), level, parameters)
        elif part.count > 0 and not part.has_link:
            fill_residuals(design, sample, part, self.typical(sample).x, 0, parameters.value)
            share = 1 - regress(design, sample, &part, parameters) / sum_squares(design, sample)
            for a in range(part.first, part.first + (0 if isnan(share) else part.count)):
                take_step(design, part, a, design.room[a], parameters)
        if scale.count == 0 and share > STARTING_SHARE:
            set_if_free(parameters, scale.first, FREE, parameters.value[scale.first] * sqrt(share))

    cdef void tilt_scale(self, Sample* sample, double level, Parameters* parameters) noexcept nogil:
        """Under an identity link, moves a level scale to where the values are in proportion to it."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef Part part = self.predictors.parts[self.predictors.scale_index]
        cdef const double* x = self.typical(sample).x
        if not (summary.scales != NULL and sample.weight == NULL and self.typical(sample).low > 0):
            return
        fit_proportion(&summary.design, sample, part, x, level, summary.scales, parameters)
        if self.has_gamma_shape and parameters.state[0] == FREE and sample.rows > FEW_ROWS_EACH * part.count:
            match_shape(&summary.design, sample, part, x, summary.scales, parameters)

    cdef bint has_independent_columns(self, const Sample* sample) noexcept nogil:
        cdef const Design* design = &(<Statistics*>sample.statistics).design
        cdef Part part
        for j in range(self.predictors.k):
            part = self.predictors.parts[j]
            for a in range(part.first, part.first + part.count):
                if design.states[a] != FIXED and design.squares[a] == 0:
                    return False
        return True

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        if not self.inner.hints.swaps_labels:  # a mixture notes the height of an end that it has itself reviewed
            self.inner.hints.note_maximum(self.plain(sample))

    cdef bint inherits_proof(self, Sample* sample, Parameters* parameters) noexcept nogil:
        """A likelihood that is unbounded, or rises to 1, does so with covariates if all rows can share parameters."""
        cdef Reason proof = (<Statistics*>sample.statistics).start.proof
        cdef bint can_share = proof in (DEGENERATE_SAMPLE, MONOTONE_LIKELIHOOD)
        can_share &= not has_bent_location(self.predictors) or self.typical(sample).low > 0
        for j in range(self.predictors.k):
            can_share &= self.place_part(sample, j, 0.25, FREE, parameters)
        return can_share or proof == UNINFORMATIVE_SAMPLE

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef bint needs_values = self.inner.location_index >= 0 or has_linear_scale(self.predictors)
        cdef const double* typical = self.typical(sample).x if needs_values else NULL
        return start_rival(
            self.predictors, &summary.design, sample, typical, number, &summary.search, &summary.dips, parameters
        )
