from libc.math cimport fabs, fma, log, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport SAME_SLOPE
from _likecore.families.scatter cimport Scatter, is_singular, measure_scatter, new_scatter, offset_of
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, EXACT, FREE, IN_PARAMETERS, LAST_START, MORE_STARTS, NO_SHORTCUT, Column, CompleteHints, Family,
    Parameters, Sample, Scratch, Shortcut, Start, State, Terms, Workspace, at, log_of_nothing, lower, no_maximum,
    set_if_free,
)
from _likecore.numerics.special cimport LOG_SQRT_2PI
from _likecore.numerics.variates cimport bitgen_t, draw_normal


cdef enum:
    MU1
    MU2
    SIGMA1
    SIGMA2
    RHO
    SIZE


cdef struct Standardised:
    # With u and w the standardised variables: the means of u, w, u**2, u w and w**2.
    double u, w, uu, uw, ww
    double distance  # the mean squared Mahalanobis distance, formed without cancellation where that is possible


cdef inline double value_of(Standardised m, double sigma1, double sigma2, double rho) noexcept nogil:
    return -2 * LOG_SQRT_2PI - log(sigma1) - log(sigma2) - 0.5 * (log((1 - rho) * (1 + rho)) + m.distance)


cdef void put_hessian(
    Standardised m, double sigma1, double sigma2, double rho, double n, double* out, Py_ssize_t stride
) noexcept nogil:
    cdef double k = 1 / ((1 - rho) * (1 + rho)), first = m.uu - rho * m.uw, second = m.ww - rho * m.uw
    cdef double pull1 = k * (m.u - rho * m.w), pull2 = k * (m.w - rho * m.u)
    cdef double[15] unitless = [
        -k,
        k * rho, -k,
        -pull1 - k * m.u, k * rho * m.u, 1 - k * (m.uu + 2 * first),
        k * rho * m.w, -pull2 - k * m.w, k * rho * m.uw, 1 - k * (m.ww + 2 * second),
        k * (2 * rho * pull1 - m.w), k * (2 * rho * pull2 - m.u),
        k * (2 * rho * k * first - m.uw), k * (2 * rho * k * second - m.uw),
        k * k * (1 + rho * rho + 4 * rho * m.uw - (1 + 3 * rho * rho) * m.distance),
    ]
    cdef double[SIZE] units = [sigma1, sigma2, sigma1, sigma2, 1]
    for i in range(SIZE):
        for j in range(i + 1):
            out[lower(i, j) * stride] = n * unitless[lower(i, j)] / units[i] / units[j]


cdef void put_terms(
    Standardised m, double sigma1, double sigma2, double rho, double n, int order, Terms out, Py_ssize_t row
) noexcept nogil:
    cdef double k = 1 / ((1 - rho) * (1 + rho))
    cdef double* terms = out.data + row
    terms[0] = n * value_of(m, sigma1, sigma2, rho)
    if order > 0:
        terms[(1 + MU1) * out.stride] = n * k * (m.u - rho * m.w) / sigma1
        terms[(1 + MU2) * out.stride] = n * k * (m.w - rho * m.u) / sigma2
        terms[(1 + SIGMA1) * out.stride] = n * (k * (m.uu - rho * m.uw) - 1) / sigma1
        terms[(1 + SIGMA2) * out.stride] = n * (k * (m.ww - rho * m.uw) - 1) / sigma2
        terms[(1 + RHO) * out.stride] = n * k * (rho + m.uw - rho * m.distance)
        put_hessian(m, sigma1, sigma2, rho, n, terms + (1 + SIZE) * out.stride, out.stride)


cdef inline Standardised one_point(double u, double w, double rho) noexcept nogil:
    cdef double residual = fma(-rho, u, w)
    return Standardised(u, w, u * u, u * w, w * w, u * u + residual * residual / ((1 - rho) * (1 + rho)))


cdef inline void moments_about_mu(const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
    cdef const double* central = (<Scatter*>sample.statistics).covariance
    cdef double first = offset_of(sample, parameters, MU1), second = offset_of(sample, parameters, MU2)
    out[0], out[1], out[2] = central[0] + first * first, central[1] + first * second, central[2] + second * second


cdef bint is_unbounded(const Sample* sample, Parameters* parameters) noexcept nogil:
    """Whether the free parameters can shrink the density onto a point or a line that holds all the data."""
    cdef const State* state = parameters.state
    cdef double moments[3]
    cdef double sigma1 = parameters.value[SIGMA1], sigma2 = parameters.value[SIGMA2]
    cdef const double* central = (<Scatter*>sample.statistics).covariance
    moments_about_mu(sample, parameters, moments)
    if (state[SIGMA1] == FREE and moments[0] == 0) or (state[SIGMA2] == FREE and moments[2] == 0):
        return True
    if state[RHO] != FREE:
        return False
    if state[MU1] == FREE or state[MU2] == FREE:  # one free mean can put the centre on any sloping line
        if central[0] == 0 and central[2] == 0:
            return True
        memcpy(moments, central, sizeof(moments))
    if moments[0] == 0 or moments[2] == 0:
        return moments[0] == moments[2] or state[SIGMA1 if moments[2] == 0 else SIGMA2] == FREE  # or a ridge
    if not is_singular(sample, 2, moments, state[MU1] == FREE or state[MU2] == FREE):
        return False
    slope = sqrt(moments[2] / moments[0])
    return state[SIGMA1] == FREE or state[SIGMA2] == FREE or fabs(slope * sigma1 / sigma2 - 1) < SAME_SLOPE


cdef class BivariateNormal(Family):
    def __cinit__(self):
        self.hints = BivariateNormalHints()
        self.needs_moderate_units = True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        for row in range(rows):
            sigma1, sigma2, rho = at(arguments[SIGMA1], row), at(arguments[SIGMA2], row), at(arguments[RHO], row)
            u, w = (x[2 * row] - at(arguments[MU1], row)) / sigma1, (x[2 * row + 1] - at(arguments[MU2], row)) / sigma2
            put_terms(one_point(u, w, rho), sigma1, sigma2, rho, 1, order, out, row)
            if out.data[row] != out.data[row]:
                out.data[row] = log_of_nothing(u) + log_of_nothing(w)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[MU1], arguments[SIGMA1] * arguments[SIGMA1]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double rho = arguments[RHO]
        put_hessian(Standardised(0, 0, 1, rho, 1, 2), arguments[SIGMA1], arguments[SIGMA2], rho, -1, triangle, 1)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            rho, u = at(arguments[RHO], row), draw_normal(bits)
            w = rho * u + sqrt((1 - rho) * (1 + rho)) * draw_normal(bits)
            out[2 * row] = at(arguments[MU1], row) + at(arguments[SIGMA1], row) * u
            out[2 * row + 1] = at(arguments[MU2], row) + at(arguments[SIGMA2], row) * w
        return True


cdef class BivariateNormalHints(CompleteHints):
    def __cinit__(self):
        self.may_split = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return new_scatter(workspace, 2)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        measure_scatter(sample, 2)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef const double* central = (<Scatter*>sample.statistics).covariance
        cdef double sigma1 = parameters.value[SIGMA1], sigma2 = parameters.value[SIGMA2], rho = parameters.value[RHO]
        if fabs(rho) > 0.999:  # the moments would cancel, where each row's residual does not
            return NO_SHORTCUT
        cdef Standardised m = one_point(
            offset_of(sample, parameters, MU1) / sigma1, offset_of(sample, parameters, MU2) / sigma2, rho
        )
        cdef double uu = central[0] / sigma1 / sigma1, uw = central[1] / sigma1 / sigma2
        cdef double ww = central[2] / sigma2 / sigma2
        m.uu, m.uw, m.ww = m.uu + uu, m.uw + uw, m.ww + ww
        m.distance += (uu - 2 * rho * uw + ww) / ((1 - rho) * (1 + rho))
        put_terms(m, sigma1, sigma2, rho, sample.nobs, order, out, 0)
        return IN_PARAMETERS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const Scatter* scatter = <Scatter*>sample.statistics
        cdef const State* state = parameters.state
        cdef double* value = parameters.value
        cdef double moments[3]
        set_if_free(parameters, MU1, FREE, scatter.mean[0])
        set_if_free(parameters, MU2, FREE, scatter.mean[1])
        if is_unbounded(sample, parameters):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        moments_about_mu(sample, parameters, moments)
        set_if_free(parameters, SIGMA1, FREE, sqrt(moments[0]))
        set_if_free(parameters, SIGMA2, FREE, sqrt(moments[2]))
        cdef double uu = moments[0] / value[SIGMA1] / value[SIGMA1], ww = moments[2] / value[SIGMA2] / value[SIGMA2]
        cdef double uw = moments[1] / value[SIGMA1] / value[SIGMA2], sign = 1 - 2 * attempt
        if state[RHO] != FREE:
            return LAST_START
        if state[SIGMA1] == FREE and state[SIGMA2] == FREE:
            value[RHO] = uw
            return EXACT if state[MU1] == state[MU2] else LAST_START
        # With a spread fixed the score can be a cubic, with a maximum on each side of 0. Climb to both.
        value[RHO] = sign * (1 - min(max((uu + ww) / 2 - sign * uw, 1e-15), 0.9))
        return MORE_STARTS if attempt == 0 else LAST_START

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        cdef double sigma1 = parameters.value[SIGMA1], sigma2 = parameters.value[SIGMA2], rho = parameters.value[RHO]
        cdef double rest = (1 - rho) * (1 + rho)
        cdef double[15] unitless = [
            1, rho, 1, 0, 0, 0.5, 0, 0, rho * rho / 2, 0.5, 0, 0, rho * rest / 2, rho * rest / 2, rest * rest,
        ]
        cdef double[SIZE] units = [sigma1, sigma2, sigma1, sigma2, 1]
        for i in range(SIZE):
            for j in range(SIZE):
                out[i * SIZE + j] = unitless[lower(i, j)] * units[i] * units[j] / sample.nobs
