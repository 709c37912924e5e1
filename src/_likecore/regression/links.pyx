"""The links that a user may choose, and the binomial's terms along those that are distribution functions."""

from _likecore.families.glms import BinomialGlm

from libc.math cimport NAN, exp, expm1, isnan, log1p

from _likecore.families.vectorised cimport Argument, Law, find_law
from _likecore.model.interface cimport BLOCK, Column, GlmSample, GlmStart, LeastSquares, at, weight_of
from _likecore.numerics.special cimport LOG_SQRT_2PI, Curve
from _likecore.numerics.tails cimport normal_tails, normal_upper_quantile


cdef enum:
    STRIDE = BLOCK + 8  # a kernel may use spare lanes


cdef struct Curves:
    double value[STRIDE]
    double slope[STRIDE]
    double curvature[STRIDE]


cdef const Law* normal = find_law("Normal")
cdef const Law* exponential = find_law("Exponential")
cdef double STEEPEST = 1e43  # of the log-odds. Its square must not bring back a probability that is held at exp(-300)


cdef Link new_link(str name, double low, double high) except *:
    """For a parameter with this range. Without a name, the link is that which covers the range."""
    cdef bint is_bounded = low > -INFINITY and high < INFINITY
    if name is None:
        return Link(NATURAL, low, high, -INFINITY, INFINITY)
    if name == "identity":
        return Link(NATURAL, -INFINITY, INFINITY, low, high)
    if name == "log" and (low > -INFINITY or high == INFINITY):
        low = low if low > -INFINITY else 0
        return Link(NATURAL, low, INFINITY, -INFINITY, log(high - low))
    if name in ("probit", "cloglog") and is_bounded:
        return Link(PROBIT if name == "probit" else CLOGLOG, low, high, -INFINITY, INFINITY)
    raise ValueError(f"the {name} link does not suit a range from {low} to {high}")


cdef Curve log_probit(double predictor) noexcept nogil:
    """Far below 0, Laplace's continued fraction gives the hazard's excess over the distance, which would cancel."""
    cdef double value = normal_tails(predictor).lower, excess = 0
    if predictor > -8:
        hazard = exp(-0.5 * predictor * predictor - LOG_SQRT_2PI - value)
        return Curve(value, hazard, -hazard * (hazard + predictor))
    for depth in range(20, 0, -1):
        excess = depth / (excess - predictor)
    return Curve(value, excess - predictor, (predictor - excess) * excess)


cdef Curve log_cloglog(double predictor) noexcept nogil:
    cdef double hazard = exp(min(predictor, 7)), mass = -expm1(-hazard)
    if predictor < -40:
        return Curve(predictor, 1, -hazard / 2)
    cdef double slope = hazard * exp(-hazard) / mass
    return Curve(log(mass) if hazard < 1 else log1p(-exp(-hazard)), slope, slope * (1 - hazard - slope))


cdef void put_log_chances(Shape shape, const double* predictor, Py_ssize_t rows, Curves* out) noexcept nogil:
    """Of success. The vector kernels refuse the farthest rows."""
    cdef double terms[6][STRIDE]
    cdef double zero = 0, one = 1
    cdef Column[2] arguments = [Column(&zero, 0), Column(&one, 0)]
    cdef Curve far
    if shape == PROBIT:
        normal.ranges(NULL, predictor, rows, <const Argument*>&arguments[0], 2, terms[0], STRIDE)
    else:
        simd.kernels.exponentials(predictor, rows, 1, 1, terms[5])
        exponential.ranges(NULL, terms[5], rows, <const Argument*>&arguments[1], 2, terms[0], STRIDE)
        for row in range(rows):  # from the scale to its logarithm
            terms[3][row] = terms[2][row] + terms[1][row]
    for row in range(rows):
        out.value[row], out.slope[row], out.curvature[row] = terms[0][row], -terms[1][row], terms[3][row]
    for row in range(rows):
        if isnan(out.value[row]) or predictor[row] < -8:
            far = log_probit(predictor[row]) if shape == PROBIT else log_cloglog(predictor[row])
            out.value[row], out.slope[row], out.curvature[row] = far.value, far.slope, far.curvature


cdef void put_log_complements(Shape shape, const double* predictor, Py_ssize_t rows, Curves* out) noexcept nogil:
    cdef double opposite[STRIDE]
    if shape == CLOGLOG:
        simd.kernels.exponentials(predictor, rows, 1, -1, out.value)
        for row in range(rows):
            out.slope[row] = out.curvature[row] = out.value[row]
        return
    for row in range(rows):
        opposite[row] = -predictor[row]
    put_log_chances(shape, opposite, rows, out)
    for row in range(rows):
        out.slope[row] = -out.slope[row]


cdef void to_log_odds(Shape shape, Py_ssize_t rows, double* values, double* slope, double* curvature) noexcept nogil:
    """Replaces predictors by their log-odds, so that whatever keeps a logit's tails exact serves these links too."""
    cdef Curves success, failure
    put_log_chances(shape, values, rows, &success)
    put_log_complements(shape, values, rows, &failure)
    for row in range(rows):
        values[row] = success.value[row] - failure.value[row]
        slope[row] = min(success.slope[row] - failure.slope[row], STEEPEST)
        curvature[row] = min(success.curvature[row] - failure.curvature[row], STEEPEST)


cdef double from_log_odds(Shape shape, double log_odds) noexcept nogil:
    if shape == PROBIT:
        return normal_upper_quantile(1 / (1 + exp(fabs(log_odds)))) * (1 if log_odds > 0 else -1)
    return log(log1p(exp(log_odds))) if shape == CLOGLOG else log_odds


cdef Glm glm_along(Link link, Glm natural):
    """What stands in for a family's `Glm` under a link that is not its own, or None."""
    return CumulativeGlm(link.shape, natural) if link.shape != NATURAL and type(natural) is BinomialGlm else None


cdef class CumulativeGlm(Glm):
    """The binomial, by the logarithms of the two tails of its link's law."""

    cdef Shape shape
    cdef Glm logistic

    def __init__(self, Shape shape, Glm logistic not None):
        self.shape, self.logistic = shape, logistic

    cdef bint read(self, GlmSample* data) noexcept nogil:
        return self.logistic.read(data)

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        cdef Column trials = data.sample.known[0]
        cdef const double* counts = data.sample.x + first
        cdef Curves success, failure
        if self.shape == PROBIT and trials.stride == 0 and trials.data[0] == 1:
            self.add_binary_rows(counts, rows)
            return
        put_log_chances(self.shape, rows.predictor, rows.n, &success)
        put_log_complements(self.shape, rows.predictor, rows.n, &failure)
        for row in range(rows.n):
            weight = weight_of(&data.sample, first + row)
            won, lost = weight * counts[row], weight * (at(trials, first + row) - counts[row])
            success.value[row] = won * success.value[row] + lost * failure.value[row]
            rows.slope[row] = won * success.slope[row] + lost * failure.slope[row]
            rows.curvature[row] = won * success.curvature[row] + lost * failure.curvature[row]
        rows.sums[0] += simd.kernels.dot(success.value, NULL, rows.n)

    cdef void add_binary_rows(self, const double* counts, simd.PredictedRows* rows) noexcept nogil:
        """By symmetry, each needs only one tail."""
        cdef double signed_predictor[STRIDE]
        cdef Curves outcome
        for row in range(rows.n):
            signed_predictor[row] = (2 * counts[row] - 1) * rows.predictor[row]
        put_log_chances(PROBIT, signed_predictor, rows.n, &outcome)
        for row in range(rows.n):
            weight = rows.weight[row] if rows.weight != NULL else 1
            rows.slope[row] = weight * (2 * counts[row] - 1) * outcome.slope[row]
            rows.curvature[row] = weight * outcome.curvature[row]
        rows.sums[0] += simd.kernels.dot(outcome.value, rows.weight, rows.n)

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        """Along the tangent at the mean. No row may start in a tail, which is soon too flat to show the way on."""
        cdef Column column = data.sample.known[0]
        if column.stride != 0:
            return GlmStart(NAN, NAN, NAN)
        cdef double trials = column.data[0], p = fit.mean / trials, level = from_log_odds(self.shape, log(p / (1 - p)))
        cdef double steepest = (1.5 - level) / (1 - p)
        if self.shape == PROBIT:
            steepest = min((3 - level) / (1 - p), (3 + level) / p)
        cdef double gain = 1 / (p * (log_probit(level) if self.shape == PROBIT else log_cloglog(level)).slope)
        return GlmStart(level, max(min(gain, steepest), 0) / trials, NAN)
