"""The functions of a tape that run one value at a time."""

from libc.math cimport (
    INFINITY, M_PI, NAN, acos, acosh, asin, asinh, atan, atanh, cos, cosh, erf, erfc, expm1, floor, log, sin, sinh,
    sqrt, tan, tanh,
)

from _likecore.numerics.special cimport LOG_FACTORIAL, TABULATED, log_gamma, stirling_slopes
from _likecore.numerics.tails cimport normal_tails


SCALAR_OPERATIONS = (
    "sqrt", "expm1", "floor", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh",
    "arccosh", "arctanh", "erf", "erfc", "log_ndtr", "gammaln", "digamma", "trigamma", "tetragamma",
)


cdef double polygamma(int order, double x) noexcept nogil:
    """Order -1 is the log of the absolute gamma function."""
    cdef double shifted = 0
    if not x < INFINITY:
        return x if order <= 0 or x != x else 0
    if x <= 0:
        if x == floor(x):
            return INFINITY if order == -1 or order == 1 else NAN
        cotangent = 1 / tan(M_PI * (x - floor(x)))
        square = M_PI * M_PI * (1 + cotangent * cotangent)
        reflected = polygamma(order, 1 - x)
        if order == -1:
            return 0.5 * log(square) - reflected
        if order == 0:
            return reflected - M_PI * cotangent
        if order == 1:
            return square - reflected
        return reflected - 2 * M_PI * square * cotangent
    if order == -1:
        return LOG_FACTORIAL[<int>x - 1] if x <= TABULATED and x == <int>x else log_gamma(x)
    if order < 2:
        slopes = stirling_slopes(x)
        return log(x) + (slopes.slope - 0.5) / x if order == 0 else (1 + (slopes.curvature + 0.5) / x) / x
    while x < 20:
        shifted -= 2 / (x * x * x)
        x += 1
    inverse = 1 / x
    square = inverse * inverse
    return shifted - square * (
        1 + inverse + square * (0.5 - square * (1.0 / 6 - square * (1.0 / 6 - square * (0.3 - square * (5.0 / 6)))))
    )


cdef double apply_scalar(int operation, double x) noexcept nogil:
    operation -= FIRST_SCALAR
    if operation == 0:
        return sqrt(x)
    elif operation == 1:
        return expm1(x)
    elif operation == 2:
        return floor(x)
    elif operation == 3:
        return sin(x)
    elif operation == 4:
        return cos(x)
    elif operation == 5:
        return tan(x)
    elif operation == 6:
        return asin(x)
    elif operation == 7:
        return acos(x)
    elif operation == 8:
        return atan(x)
    elif operation == 9:
        return sinh(x)
    elif operation == 10:
        return cosh(x)
    elif operation == 11:
        return tanh(x)
    elif operation == 12:
        return asinh(x)
    elif operation == 13:
        return acosh(x)
    elif operation == 14:
        return atanh(x)
    elif operation == 15:
        return erf(x)
    elif operation == 16:
        return erfc(x)
    elif operation == 17:
        return normal_tails(x).lower if x == x else x
    return polygamma(operation - 19, x)
