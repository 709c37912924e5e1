from _likecore.families.glms import NormalGlm

from libc.math cimport NAN, exp, hypot, log

from _likecore.data.centre cimport Centre, find_centre
from _likecore.families.summands cimport normal_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, IN_STEPS, LAST_START, Column, CompleteHints, Pair, Parameters, Sample, Scratch, Shortcut,
    Start, Terms, Workspace, at, no_maximum, put_pair, set_if_free,
)
from _likecore.numerics.special cimport LOG_SQRT_2PI
from _likecore.numerics.tails cimport Tails, normal_tails, normal_upper_quantile
from _likecore.numerics.variates cimport bitgen_t, draw_normal


cdef enum:
    MU
    SIGMA


cdef inline double offset_from_mu(const Centre* centre, const Parameters* parameters) noexcept nogil:
    if parameters.state[MU] == FREE and parameters.value[MU] == centre.mean:
        return 0  # the estimate stands for the exact mean
    return centre.mean - parameters.value[MU] + centre.residual


cdef class Normal(Vectorised):
    def __cinit__(self):
        self.use_law("Normal")
        self.quick_summands = normal_summands
        self.hints = NormalHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double sigma = NAN, constant = 0
        if order == 0 and rows > 1 and arguments[MU].stride == arguments[SIGMA].stride == 0:  # a loop that vectorises
            mu, sigma = at(arguments[MU], 0), at(arguments[SIGMA], 0)
            constant = -LOG_SQRT_2PI - log(sigma)
            for row in range(rows):
                z = (x[row] - mu) / sigma
                out.data[row] = constant - 0.5 * z * z
            return
        for row in range(rows):
            if at(arguments[SIGMA], row) != sigma:
                sigma = at(arguments[SIGMA], row)
                constant = -LOG_SQRT_2PI - log(sigma)
            z = (x[row] - at(arguments[MU], row)) / sigma
            out.data[row] = constant - 0.5 * z * z
            if order > 0:
                precision = 1 / sigma / sigma
                put_pair(out, row, order, Pair(
                    out.data[row], z / sigma, (z * z - 1) / sigma, -precision, -2 * z * precision,
                    (1 - 3 * z * z) * precision,
                ))

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[MU]
        variance[0] = arguments[SIGMA] * arguments[SIGMA]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = 1 / arguments[SIGMA] / arguments[SIGMA]
        triangle[1] = 0
        triangle[2] = 2 * triangle[0]
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        out[0] = normal_tails((x - arguments[MU]) / arguments[SIGMA])
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double sigma = arguments[SIGMA], sign = 1 if upper else -1, z = sign * (x - arguments[MU]) / sigma
        cdef double value = normal_tails(z).upper, u = 1 / (z * z)
        # The hazard less z, by its own series where that difference would cancel.
        cdef double excess = (1 - u * (2 - u * (10 - u * (74 - u * (706 - u * (8162 - u * 110410)))))) / z
        cdef double hazard = z + excess if z > 20 else exp(-0.5 * z * z - LOG_SQRT_2PI - value)
        cdef double bend = hazard * (excess if z > 20 else hazard - z)
        put_pair(out, 0, order, Pair(
            value, sign * hazard / sigma, z * hazard / sigma, -bend / sigma / sigma,
            -sign * (bend * z + hazard) / sigma / sigma, -z * (bend * z + 2 * hazard) / sigma / sigma,
        ))
        return True

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        out[0] = arguments[MU] + (1 if upper else -1) * arguments[SIGMA] * normal_upper_quantile(mass)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = at(arguments[MU], row) + at(arguments[SIGMA], row) * draw_normal(bits)
        return True


cdef class NormalHints(CompleteHints):
    def __cinit__(self):
        self.glm = NormalGlm()

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Centre))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        (<Centre*>sample.statistics)[0] = find_centre(sample)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Centre* centre = <Centre*>sample.statistics
        cdef double sigma = parameters.value[SIGMA], n = sample.nobs, unit = parameters.unit[MU] / sigma
        cdef double z = offset_from_mu(centre, parameters) / sigma, spread = centre.spread / sigma
        cdef double squares = spread * spread + z * z
        put_pair(out, 0, order, Pair(
            -n * (LOG_SQRT_2PI + log(sigma) + 0.5 * squares), n * z * unit, n * (squares - 1),
            -n * unit * unit, -2 * n * z * unit, -2 * n * squares,
        ))
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Centre* centre = <Centre*>sample.statistics
        set_if_free(parameters, MU, FREE, centre.mean)
        if parameters.state[SIGMA] == FREE and sample.low == sample.high == parameters.value[MU]:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        cdef double offset = offset_from_mu(centre, parameters)
        set_if_free(parameters, SIGMA, FREE, centre.spread if offset == 0 else hypot(centre.spread, offset))
        parameters.unit[MU] = parameters.value[SIGMA]
        return LAST_START
