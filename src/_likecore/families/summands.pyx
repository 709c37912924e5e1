"""The textbook forms of log-densities, whose logarithms and exponentials are taken a block of rows at a time.

Each is False, with nothing written, if some row is so extreme that they would cancel or overflow.
"""

from libc.math cimport INFINITY

from _likecore.model.interface cimport Pair, at, put_pair, put_single
from _likecore.numerics.special cimport LOG_FACTORIAL, LOG_SQRT_2PI, Curve


cdef double TINY = 1e-50, HUGE = 1e50
cdef double LARGEST_SHAPE = 200  # beyond this, log-gammas cancel by more than 1e-13


cdef inline Column logs_of(Column column, Py_ssize_t rows, double* room) noexcept nogil:
    simd.kernels.log_ratios(column.data, rows if column.stride else 1, 1, room)
    return Column(room, column.stride)


cdef inline Column inverses_of(Column column, Py_ssize_t rows, double* room) noexcept nogil:
    for row in range(rows if column.stride else 1):
        room[row] = 1 / column.data[row]
    return Column(room, column.stride)


cdef inline void put_curves(const double* z, Py_ssize_t rows, Curves* out) noexcept nogil:
    simd.kernels.log_gamma_curves(z, rows, out.value, out.slope, out.curvature)


cdef inline Curve curve_at(const Curves* curves, Py_ssize_t row) noexcept nogil:
    return Curve(curves.value[row], curves.slope[row], curves.curvature[row])


cdef bint normal_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[2][BLOCK]
    if not lies_within(arguments[1], rows, TINY, HUGE):
        return False
    cdef Column logs = logs_of(arguments[1], rows, room[0]), inverses = inverses_of(arguments[1], rows, room[1])
    cdef Column mu = arguments[0]
    for row in range(rows):
        inverse = at(inverses, row)
        z, precision = (x[row] - at(mu, row)) * inverse, inverse * inverse
        put_pair(out, row, order, Pair(
            -LOG_SQRT_2PI - at(logs, row) - 0.5 * z * z, z * inverse, (z * z - 1) * inverse, -precision,
            -2 * z * precision, (1 - 3 * z * z) * precision,
        ))
    return True


cdef bint log_normal_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double logs[BLOCK]
    cdef simd.Scan scan
    simd.kernels.log_ratios(x, rows, 1, logs)
    simd.kernels.scan(logs, NULL, rows, &scan)
    if not lies_within(arguments[1], rows, max(-scan.low, scan.high) / 1000, HUGE):  # or the logs' rounding would show
        return False
    if not normal_summands(logs, rows, arguments, order, out):
        return False
    simd.kernels.add_multiple(logs, rows, 0, -1, out.data)
    return True


cdef bint exponential_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[2][BLOCK]
    if not lies_within(arguments[0], rows, TINY, HUGE):
        return False
    cdef Column logs = logs_of(arguments[0], rows, room[0]), rates = inverses_of(arguments[0], rows, room[1])
    for row in range(rows):
        rate = at(rates, row)
        z = x[row] * rate
        put_single(out, row, order, -at(logs, row) - z, (z - 1) * rate, (1 - 2 * z) * rate * rate)
    return True


cdef inline bint put_scaled_logs(
    const double* x, Py_ssize_t rows, const Column* arguments, double* rates, double* ratios, double* logs
) noexcept nogil:
    """For a shape and a scale: 1 / scale, x / scale and its logarithm."""
    if not (lies_within(arguments[0], rows, 1e-10, LARGEST_SHAPE) and lies_within(arguments[1], rows, TINY, HUGE)):
        return False
    cdef Column inverses = inverses_of(arguments[1], rows, rates)
    for row in range(rows):
        ratios[row] = x[row] * at(inverses, row)
    simd.kernels.log_ratios(ratios, rows, 1, logs)
    return lies_within(Column(ratios, 1), rows, 1e-200, HUGE)


cdef bint gamma_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[4][BLOCK]
    cdef double* ratios = room[1]
    cdef double* logs = room[2]
    cdef Curves curves
    if not put_scaled_logs(x, rows, arguments, room[0], ratios, logs):
        return False
    cdef Column shapes = arguments[0], rates = Column(&room[0][0], arguments[1].stride)
    cdef Column log_scales = logs_of(arguments[1], rows, room[3])
    put_curves(shapes.data, rows if shapes.stride else 1, &curves)
    for row in range(rows):
        shape, rate, curve = at(shapes, row), at(rates, row), curve_at(&curves, row * shapes.stride)
        put_pair(out, row, order, Pair(
            (shape - 1) * logs[row] - ratios[row] - curve.value - at(log_scales, row), logs[row] - curve.slope,
            (ratios[row] - shape) * rate, -curve.curvature, -rate, (shape - 2 * ratios[row]) * rate * rate,
        ))
    return True


cdef bint weibull_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[6][BLOCK]
    cdef double* powers = room[1]
    cdef double* logs = room[2]
    if not put_scaled_logs(x, rows, arguments, room[0], powers, logs):
        return False
    cdef Column shapes = arguments[0], rates = Column(&room[0][0], arguments[1].stride)
    cdef Column log_scales = logs_of(arguments[1], rows, room[3]), log_shapes = logs_of(shapes, rows, room[4])
    cdef Column inverses = inverses_of(shapes, rows, room[5])
    for row in range(rows):
        powers[row] = at(shapes, row) * logs[row]
    if not lies_within(Column(powers, 1), rows, -INFINITY, 100):
        return False
    simd.kernels.exponentials(powers, rows, 1, 1, powers)
    for row in range(rows):
        shape, inverse, rate, power, y = at(shapes, row), at(inverses, row), at(rates, row), powers[row], logs[row]
        put_pair(out, row, order, Pair(
            at(log_shapes, row) - at(log_scales, row) + (shape - 1) * y - power, inverse + y * (1 - power),
            shape * (power - 1) * rate, -inverse * inverse - y * y * power, (power - 1 + shape * y * power) * rate,
            -shape * (power - 1 + shape * power) * rate * rate,
        ))
    return True


cdef void put_exprels(const double* u, Py_ssize_t rows, Curves* out) noexcept nogil:
    """expm1(u) / u, for u from 0 to 700. Below 1/4 the recurrence would cancel, so it runs backwards from a series."""
    cdef double powers[BLOCK]
    simd.kernels.exponentials(u, rows, 1, 1, powers)
    for row in range(rows):
        inverse = 1 / u[row]
        out.value[row] = (powers[row] - 1) * inverse
        out.slope[row] = (powers[row] - out.value[row]) * inverse
        out.curvature[row] = (powers[row] - 2 * out.slope[row]) * inverse
    for row in range(rows):
        v, square = u[row], u[row] * u[row]
        if v < 0.25:
            even = 1.0 / 10 + square * (1.0 / 168 + square * (1.0 / 6480 + square * (1.0 / 443520 + square / 47174400)))
            odd = 1.0 / 4 + square * (1.0 / 36 + square * (1.0 / 960 + square * (1.0 / 50400 + square / 4354560)))
            out.curvature[row] = 1.0 / 3 + square * even + v * odd
            out.slope[row] = (powers[row] - v * out.curvature[row]) / 2
            out.value[row] = powers[row] - v * out.slope[row]


cdef bint gompertz_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[3][BLOCK]
    cdef double* u = room[0]
    cdef Curves exprels
    for row in range(rows):
        u[row] = at(arguments[0], row) * x[row]
    if not (lies_within(Column(u, 1), rows, 0, 100) and lies_within(arguments[1], rows, TINY, HUGE)):
        return False
    put_exprels(u, rows, &exprels)
    cdef Column logs = logs_of(arguments[1], rows, room[1]), inverses = inverses_of(arguments[1], rows, room[2])
    for row in range(rows):
        time, rate, inverse, exprel = x[row], at(arguments[1], row), at(inverses, row), curve_at(&exprels, row)
        first = time * time * exprel.slope
        put_pair(out, row, order, Pair(
            at(logs, row) + u[row] - rate * time * exprel.value, time - rate * first, inverse - time * exprel.value,
            -rate * time * time * time * exprel.curvature, -first, -inverse * inverse,
        ))
    return True


cdef bint beta_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    cdef double room[3][BLOCK]
    cdef double* logs = room[0]
    cdef double* other_logs = room[1]
    cdef Curves of_a, of_b, of_sum
    cdef Column a = arguments[0], b = arguments[1]
    cdef Py_ssize_t stride = a.stride | b.stride
    if not (lies_within(a, rows, 1e-10, LARGEST_SHAPE / 2) and lies_within(b, rows, 1e-10, LARGEST_SHAPE / 2)):
        return False
    for row in range(rows):
        other_logs[row], room[2][row] = 1 - x[row], at(a, row) + at(b, row)
    simd.kernels.log_ratios(x, rows, 1, logs)
    simd.kernels.log_ratios(other_logs, rows, 1, other_logs)
    put_curves(a.data, rows if a.stride else 1, &of_a)
    put_curves(b.data, rows if b.stride else 1, &of_b)
    put_curves(room[2], rows if stride else 1, &of_sum)
    for row in range(rows):
        first, second = curve_at(&of_a, row * a.stride), curve_at(&of_b, row * b.stride)
        both = curve_at(&of_sum, row * stride)
        put_pair(out, row, order, Pair(
            (at(a, row) - 1) * logs[row] + (at(b, row) - 1) * other_logs[row] + both.value - first.value - second.value,
            logs[row] + both.slope - first.slope, other_logs[row] + both.slope - second.slope,
            both.curvature - first.curvature, both.curvature, both.curvature - second.curvature,
        ))
    return True


cdef inline void put_rising_curves(Column start, Column counts, Py_ssize_t rows, Curves* out) noexcept nogil:
    """Those of start + count, less those of start."""
    cdef Curves near
    cdef double ends[BLOCK]
    cdef Py_ssize_t length = rows if start.stride or counts.stride else 1
    for row in range(length):
        ends[row] = at(start, row) + at(counts, row)
    put_curves(ends, length, out)
    put_curves(start.data, rows if start.stride else 1, &near)
    for row in range(length):
        out.value[row] -= near.value[row * start.stride]
        out.slope[row] -= near.slope[row * start.stride]
        out.curvature[row] -= near.curvature[row * start.stride]


cdef bint beta_binomial_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil:
    """Through a = p * size and b = (1 - p) * size, where size = (1 - rho) / rho."""
    cdef double room[4][BLOCK]
    cdef Curves of_a, of_b, of_size
    cdef Column p = arguments[0], rho = arguments[1], trials = arguments[2]
    cdef Py_ssize_t stride = p.stride | rho.stride, size_stride = rho.stride | trials.stride
    if not (lies_within(p, rows, 1e-4, 1 - 1e-4) and lies_within(rho, rows, 1 / LARGEST_SHAPE, 0.99)):
        return False
    if not lies_within(trials, rows, 0, LARGEST_SHAPE):
        return False
    for row in range(rows):
        size = 1 / at(rho, row) - 1
        room[0][row], room[1][row], room[2][row] = size, at(p, row) * size, (1 - at(p, row)) * size
        room[3][row] = at(trials, row) - x[row]
    put_rising_curves(Column(&room[0][0], rho.stride), trials, rows, &of_size)
    put_rising_curves(Column(&room[1][0], stride), Column(x, 1), rows, &of_a)
    put_rising_curves(Column(&room[2][0], stride), Column(&room[3][0], 1), rows, &of_b)
    for row in range(rows):
        a, b, both = curve_at(&of_a, row), curve_at(&of_b, row), curve_at(&of_size, row * size_stride)
        size, share, rest = room[0][row], at(p, row), 1 - at(p, row)
        choices = LOG_FACTORIAL[<int>at(trials, row)] - LOG_FACTORIAL[<int>x[row]] - LOG_FACTORIAL[<int>room[3][row]]
        slope, stretching = share * a.slope + rest * b.slope - both.slope, -(size + 1) * (size + 1)
        curvature = share * share * a.curvature + rest * rest * b.curvature - both.curvature
        put_pair(out, row, order, Pair(
            choices + a.value + b.value - both.value, size * (a.slope - b.slope), stretching * slope,
            size * size * (a.curvature + b.curvature),
            stretching * (a.slope - b.slope + size * (share * a.curvature - rest * b.curvature)),
            stretching * (stretching * curvature - 2 * (size + 1) * slope),
        ))
    return True
