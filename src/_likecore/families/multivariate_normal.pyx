from libc.math cimport INFINITY, NAN, copysign, fabs, log, sqrt
from libc.string cimport memcpy, memset

from _likecore.families.scatter cimport Scatter, is_singular, measure_scatter, new_scatter, offset_of
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, EXACT, FIXED, FREE, IN_PARAMETERS, LAST_START, NO_SHORTCUT, Column, CompleteHints, Family,
    Parameters, Sample, Scratch, Shortcut, Start, State, Terms, Workspace, at, log_of_nothing, lower, no_maximum,
    set_if_free,
)
from _likecore.numerics.linalg cimport cholesky, invert_factored, solve_transposed, whiten
from _likecore.numerics.special cimport LOG_SQRT_2PI
from _likecore.numerics.variates cimport bitgen_t, draw_normal


cdef struct Matrices:
    double* factor  # of the covariance
    double* precision
    double* pull  # precision @ (x - mu)
    double* outer  # the mean of pull pull'


cdef inline double prepare(int d, Matrices work, int order) noexcept nogil:
    """Factors the covariance in place, and returns the log-density at the mean."""
    cdef double peak = -d * LOG_SQRT_2PI
    if not cholesky(d, work.factor):
        return -INFINITY
    for i in range(d):
        peak -= log(work.factor[lower(i, i)])
    if order > 0:
        invert_factored(d, work.factor, work.precision)
    return peak


cdef void put_hessian(int d, Matrices work, double n, double* out, Py_ssize_t stride) noexcept nogil:
    """Of n rows. An entry off the diagonal stands for two of the matrix."""
    cdef const double* p = work.precision
    cdef const double* w = work.outer
    for a in range(d):
        for b in range(a + 1):
            out[0] = -n * p[a * d + b]
            out += stride
    for a in range(d):
        for b in range(a + 1):
            share = n / 2 if a == b else n
            for c in range(d):
                out[0] = -share * (p[c * d + a] * work.pull[b] + p[c * d + b] * work.pull[a])
                out += stride
            for c in range(a + 1):
                for e in range(c + 1 if c < a else b + 1):
                    out[0] = (share / 2 if c == e else share) * (
                        p[a * d + c] * (p[b * d + e] - w[b * d + e]) + p[a * d + e] * (p[b * d + c] - w[b * d + c])
                        - p[b * d + c] * w[a * d + e] - p[b * d + e] * w[a * d + c]
                    )
                    out += stride


cdef void put_slopes(int d, Matrices work, double n, Terms out, Py_ssize_t row) noexcept nogil:
    for a in range(d):
        out.data[(1 + a) * out.stride + row] = n * work.pull[a]
        for b in range(a + 1):
            out.data[(1 + d + lower(a, b)) * out.stride + row] = (
                (n / 2 if a == b else n) * (work.outer[a * d + b] - work.precision[a * d + b])
            )
    put_hessian(d, work, n, out.data + (1 + d + lower(d, 0)) * out.stride + row, out.stride)


cdef inline double beyond_range(const double* x, int d) noexcept nogil:
    cdef double value = 0
    for i in range(d):
        value += log_of_nothing(x[i])
    return value


cdef void regress_means(int d, const Sample* sample, Parameters* parameters, const double* cov) noexcept nogil:
    """With some means fixed, the others are their regression's predictions there."""
    cdef const Scatter* scatter = <Scatter*>sample.statistics
    cdef double* factor = scatter.factor
    cdef double* pull = scatter.deviation
    for a in range(d):
        pull[a] = -offset_of(sample, parameters, a)
        for b in range(a + 1):
            factor[lower(a, b)] = cov[lower(a, b)] if parameters.state[a] == parameters.state[b] == FIXED else a == b
    cholesky(d, factor)
    whiten(d, factor, pull)
    solve_transposed(d, factor, pull)
    for a in range(d):
        for b in range(d):
            set_if_free(parameters, a, FREE, parameters.value[a] + cov[lower(a, b)] * pull[b])


cdef void start_around_one_entry(int d, Parameters* parameters, const double* moments) noexcept nogil:
    """Stretches the sample's covariance along one direction until it has the fixed entry. Exact for a variance."""
    cdef int a = 0, b = 0
    for i in range(d):
        for j in range(i + 1):
            if parameters.state[d + lower(i, j)] == FIXED:
                a, b = i, j
    cdef double first = sqrt(moments[lower(a, a)]), second = sqrt(moments[lower(b, b)])
    cdef double r = moments[lower(a, b)] / first / second, wanted = parameters.value[d + lower(a, b)] / first / second
    cdef double sign = copysign(1, r)
    if a != b and (wanted - r) * sign < -0.45 * (1 + fabs(r)):  # too far to shrink, so widen the other diagonal
        sign = -sign
    cdef double factor = sign * (wanted - r) / ((1 + sign * r) * (1 + sign * r))
    for i in range(d):
        for j in range(i + 1):
            set_if_free(parameters, d + lower(i, j), FREE, moments[lower(i, j)] + factor * (
                (moments[lower(i, a)] / first + sign * moments[lower(i, b)] / second)
                * (moments[lower(j, a)] / first + sign * moments[lower(j, b)] / second)
            ))


cdef void start_around_fixed_entries(int d, Parameters* parameters, const double* moments) noexcept nogil:
    """A positive definite start, for profiles: the sample's correlations, or none if a covariance is fixed."""
    cdef double* cov = parameters.value + d
    cdef const State* state = parameters.state + d
    cdef bint tied = False
    for a in range(d):
        set_if_free(parameters, d + lower(a, a), FREE, moments[lower(a, a)])
    for a in range(d):
        for b in range(a):
            if state[lower(a, b)] != FREE:
                tied = True
                needed = max(1.5 * fabs(cov[lower(a, b)]) / sqrt(cov[lower(a, a)]) / sqrt(cov[lower(b, b)]), 1)
                needed *= needed if state[lower(a, a)] != state[lower(b, b)] else 1
                set_if_free(parameters, d + lower(a, a), FREE, cov[lower(a, a)] * needed)
                set_if_free(parameters, d + lower(b, b), FREE, cov[lower(b, b)] * needed)
    for a in range(d):
        for b in range(a):
            set_if_free(parameters, d + lower(a, b), FREE, 0 if tied else moments[lower(a, b)] * sqrt(
                cov[lower(a, a)] / moments[lower(a, a)] * cov[lower(b, b)] / moments[lower(b, b)]
            ))


cdef class MultivariateNormal(Family):
    """The parameters are the means, then the lower triangle of the covariance, by rows."""

    def __init__(self, declaration):
        super().__init__(declaration)
        self.hints, self.needs_moderate_units = MultivariateNormalHints(self.width), True

    cdef void* allocate(self, Workspace workspace) except? NULL:
        cdef int d = self.width
        cdef Matrices* work = <Matrices*>workspace.take(1, sizeof(Matrices))
        work.factor, work.precision = workspace.doubles(d * d), workspace.doubles(d * d)
        work.pull, work.outer = workspace.doubles(d), workspace.doubles(d * d)
        return work

    cdef inline double load(self, const Column* arguments, Py_ssize_t row, Matrices work, int order) noexcept nogil:
        for i in range(self.n_parameters - self.width):
            work.factor[i] = at(arguments[self.width + i], row)
        return prepare(self.width, work, order)

    cdef inline bint varies(self, const Column* arguments) noexcept nogil:
        for i in range(self.width, self.n_parameters):
            if arguments[i].stride != 0:
                return True
        return False

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int d = self.width
        cdef Matrices work = (<Matrices*>out.scratch.own)[0]
        cdef bint varies = self.varies(arguments)
        cdef double peak = 0
        for row in range(rows):
            if row == 0 or varies:
                peak = self.load(arguments, row, work, order)
            for a in range(d):
                work.pull[a] = x[row * d + a] - at(arguments[a], row)
            # A step out of the definite matrices must spoil a whole mixture, which -inf would not.
            value = peak - 0.5 * whiten(d, work.factor, work.pull)
            out.data[row] = NAN if peak == -INFINITY else value if value == value else beyond_range(x + row * d, d)
            if order > 0:
                solve_transposed(d, work.factor, work.pull)
                for a in range(d):
                    for b in range(d):
                        work.outer[a * d + b] = work.pull[a] * work.pull[b]
                put_slopes(d, work, 1, out, row)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[0], arguments[self.width]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef int d = self.width
        cdef Matrices work = (<Matrices*>scratch.own)[0]
        memcpy(work.factor, arguments + d, lower(d, 0) * sizeof(double))
        cdef double scale = -1 if prepare(d, work, 2) > -INFINITY else NAN
        memset(work.pull, 0, d * sizeof(double))
        work.outer = work.precision
        put_hessian(d, work, scale, triangle, 1)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        cdef int d = self.width
        cdef Matrices work = (<Matrices*>scratch.own)[0]
        cdef bint varies = self.varies(arguments)
        for row in range(rows):
            if row == 0 or varies:
                self.load(arguments, row, work, 0)
            for a in range(d):
                work.pull[a], deviation = draw_normal(bits), 0
                for b in range(a + 1):
                    deviation += work.factor[lower(a, b)] * work.pull[b]
                out[row * d + a] = at(arguments[a], row) + deviation
        return True


cdef class MultivariateNormalHints(CompleteHints):
    cdef int width

    def __init__(self, int width):
        self.width = width

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return new_scatter(workspace, self.width)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        measure_scatter(sample, self.width)

    cdef inline double* moments_about_mu(self, const Sample* sample, const Parameters* parameters) noexcept nogil:
        cdef double* moments = (<Scatter*>sample.statistics).about_mu
        for a in range(self.width):
            for b in range(a + 1):
                moments[lower(a, b)] = (<Scatter*>sample.statistics).covariance[lower(a, b)] + (
                    offset_of(sample, parameters, a) * offset_of(sample, parameters, b)
                )
        return moments

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef int d = self.width
        cdef Matrices work = (<Matrices*>out.scratch.own)[0]
        cdef const double* cov = parameters.value + d
        cdef const double* moments = self.moments_about_mu(sample, parameters)
        cdef double* surplus = (<Scatter*>sample.statistics).factor
        cdef double trace = d
        memcpy(work.factor, cov, lower(d, 0) * sizeof(double))
        cdef double peak = prepare(d, work, 2)
        if peak == -INFINITY:
            out.data[0] = peak
            return IN_PARAMETERS
        for a in range(d):
            if work.precision[a * d + a] * cov[lower(a, a)] > 1e6:  # the moments' rounding would show
                return NO_SHORTCUT
        # precision @ (moments - cov) is exactly 0 at the estimates, however ill-conditioned they are.
        for a in range(d):
            work.pull[a] = 0
            for b in range(d):
                work.pull[a] += work.precision[a * d + b] * offset_of(sample, parameters, b)
                surplus[a * d + b] = 0
                for c in range(d):
                    surplus[a * d + b] += work.precision[a * d + c] * (moments[lower(c, b)] - cov[lower(c, b)])
            trace += surplus[a * d + a]
        out.data[0] = sample.nobs * (peak - 0.5 * trace)
        if order > 0:
            for a in range(d):
                for b in range(d):
                    work.outer[a * d + b] = work.precision[a * d + b]
                    for c in range(d):
                        work.outer[a * d + b] += surplus[a * d + c] * work.precision[c * d + b]
            put_slopes(d, work, sample.nobs, out, 0)
        return IN_PARAMETERS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef int d = self.width, free_means = 0, free_entries = 0, entries = lower(d, 0)
        for i in range(d):
            free_means += parameters.state[i] == FREE
            set_if_free(parameters, i, FREE, (<Scatter*>sample.statistics).mean[i])
        for i in range(entries):
            free_entries += parameters.state[d + i] == FREE
        cdef const double* central = (<Scatter*>sample.statistics).covariance
        if free_entries > 0 and (
            is_singular(sample, d, central, d) if free_means > 0
            else is_singular(sample, d, self.moments_about_mu(sample, parameters), 0)
        ):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        if 0 < free_means < d:
            regress_means(d, sample, parameters, central if free_entries > 0 else parameters.value + d)
        cdef const double* moments = self.moments_about_mu(sample, parameters)
        if free_entries == entries - 1 > 0:
            start_around_one_entry(d, parameters, moments)
        elif 0 < free_entries < entries:
            start_around_fixed_entries(d, parameters, moments)
        else:
            for i in range(entries):
                set_if_free(parameters, d + i, FREE, moments[i])
            return EXACT
        return LAST_START

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        cdef int d = self.width, size = d + lower(d, 0)
        cdef const double* cov = parameters.value + d
        memset(out, 0, <size_t>size * size * sizeof(double))
        for a in range(d):
            for b in range(a + 1):
                out[a * size + b] = out[b * size + a] = cov[lower(a, b)] / sample.nobs
                for c in range(d):
                    for e in range(c + 1):
                        out[(d + lower(a, b)) * size + d + lower(c, e)] = (
                            cov[lower(a, c)] * cov[lower(b, e)] + cov[lower(a, e)] * cov[lower(b, c)]
                        ) / sample.nobs
