from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p


cdef struct Tails:
    double lower, upper  # log P(X <= x) and log P(X > x)


cdef struct Recurrence:
    # P(j + 1) / P(j) is (base + j * step) / (j + 1) times `factor`; or, when `last` is finite,
    # times (last - j) / (factor + (last - 1 - j) * step).
    double base, step, factor, last
    double (*log_mass)(double, const double*) noexcept nogil  # of a count, given the arguments
    const double* arguments


cdef Tails normal_tails(double z) noexcept nogil
cdef double normal_upper_quantile(double mass) noexcept nogil
cdef Tails gamma_tails(double shape, double x, double log_x, double shortfall) noexcept nogil
cdef bint recurrent_tails(double count, double mean, Recurrence ratio, Tails* out) noexcept nogil


cdef inline double log_complement(double log_mass) noexcept nogil:
    return log1p(-exp(log_mass)) + 0.0 if log_mass < -0.7 else log(-expm1(log_mass))


cdef inline Tails from_one_tail(double log_mass, bint upper) noexcept nogil:
    log_mass = min(log_mass, 0)
    return Tails(log_complement(log_mass), log_mass) if upper else Tails(log_mass, log_complement(log_mass))


cdef inline double log_sum(double first, double second) noexcept nogil:
    cdef double larger = max(first, second)
    return larger + log1p(exp(-fabs(first - second))) if larger > -INFINITY else larger
