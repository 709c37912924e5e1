"""A piecewise smooth function of some forms, each of which is linear in the variables. Its kinks are where one is 0."""

from libc.math cimport exp, expm1, fabs


cdef enum Curve:
    # A term is its weight times the logarithm of one of these. The first three have one form, u.
    PLAIN  # u
    LAPLACE_TAIL  # P(Z > u)
    EXPONENTIAL_HEAD  # P(Z <= u)
    LAPLACE_RANGE  # P(u < Z <= v)
    EXPONENTIAL_RANGE
    UNIFORM_TAIL  # min(u, 0) + v
    UNIFORM_RANGE  # min(u, 0) + min(v, 0) + length


cdef struct Term:
    Curve curve
    Py_ssize_t form  # u, which v follows
    double weight, length


cdef struct Slopes:
    # Of the function, along each form. At a kink the two differ, and a wall has an infinite one below.
    double* below
    double* above
    # Minus the second derivative. A term of two forms also has its slopes' square, over its weight.
    double* bend


cdef struct Mass:
    # exp(exponent) * factor, whose logarithm is taken with those of the other terms.
    double exponent, factor


cdef inline bint has_two_forms(Curve curve) noexcept nogil:
    return curve >= LAPLACE_RANGE


cdef inline void put_smooth(Slopes out, Py_ssize_t form, double slope, double bend) noexcept nogil:
    out.below[form] = out.above[form] = slope
    out.bend[form] = bend


cdef inline Mass laplace_range(Term term, double u, double v, Slopes out) noexcept nogil:
    cdef double nearest = u if u > 0 else -v if v < 0 else 0
    cdef double at_u = exp(nearest - fabs(u)) / 2, at_v = exp(nearest - fabs(v)) / 2
    cdef double mass = -expm1(u - v) / 2 if nearest > 0 else -(expm1(u) + expm1(-v)) / 2
    at_u, at_v = -term.weight * at_u / mass, term.weight * at_v / mass
    put_smooth(out, term.form, at_u, at_u if u > 0 else -at_u)
    put_smooth(out, term.form + 1, at_v, at_v if v > 0 else -at_v)
    return Mass(-nearest, mass)


cdef inline Mass expand(Term term, const double* levels, Slopes out) noexcept nogil:
    """The term's mass, which is not positive outside its domain; and its slopes."""
    cdef Py_ssize_t form = term.form
    cdef double u = levels[form], weight = term.weight, mass, slope
    if term.curve == PLAIN:
        slope = 1 / u
        put_smooth(out, form, weight * slope, weight * slope * slope)
        return Mass(0, u)
    if term.curve == LAPLACE_TAIL and u >= 0:
        put_smooth(out, form, -weight, 0)
        return Mass(-u, 0.5)
    if term.curve == LAPLACE_TAIL:
        mass = exp(u) / 2
        slope = mass / (1 - mass)
        put_smooth(out, form, -weight * slope, weight * slope * (1 + slope))
        return Mass(0, 1 - mass)
    if term.curve == EXPONENTIAL_HEAD:
        slope = 1 / expm1(u)
        put_smooth(out, form, weight * slope, weight * slope * (1 + slope))
        return Mass(0, 1 / (1 + slope) if u > 0 else 0)
    cdef double v = levels[form + 1]
    if term.curve == LAPLACE_RANGE:
        return laplace_range(term, u, v, out)
    if term.curve == EXPONENTIAL_RANGE:
        slope = 1 / expm1(v - max(u, 0))
        out.below[form], out.above[form] = 0, -weight * (1 + slope)
        out.bend[form] = out.above[form] if u >= 0 else 0
        put_smooth(out, form + 1, weight * slope, weight * slope)
        return Mass(-max(u, 0), 1 / (1 + slope) if v > max(u, 0) else 0)
    mass = min(u, 0) + (v if term.curve == UNIFORM_TAIL else min(v, 0) + term.length)
    slope = weight / mass
    out.below[form], out.above[form] = slope, 0
    out.below[form + 1], out.above[form + 1] = slope, slope if term.curve == UNIFORM_TAIL else 0
    return Mass(0, mass)
