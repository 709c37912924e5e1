"""A value with its first and second derivatives in three variables, and the logarithm of a sum of exponentials."""

from libc.math cimport INFINITY, exp, log

from _likecore.model.interface cimport lower
from _likecore.numerics.special cimport Curve


cdef struct Jet:
    # In the order of `Terms`.
    double value
    double slope[3]
    double curvature[6]


cdef struct LogSum:
    double scale, total  # the sum is exp(scale) * total
    Jet centre  # the slopes of the first term, about which the others' are taken
    Jet sums


cdef inline Jet constant(double value) noexcept nogil:
    cdef Jet result
    result.value = value
    for i in range(3):
        result.slope[i] = result.curvature[i] = result.curvature[3 + i] = 0
    return result


cdef inline Jet along(int variable, Curve curve) noexcept nogil:
    """A function of one of the variables."""
    cdef Jet result = constant(curve.value)
    result.slope[variable], result.curvature[lower(variable, variable)] = curve.slope, curve.curvature
    return result


cdef inline Jet plus(Jet first, double factor, Jet second) noexcept nogil:
    first.value += factor * second.value
    for i in range(3):
        first.slope[i] += factor * second.slope[i]
    for i in range(6):
        first.curvature[i] += factor * second.curvature[i]
    return first


cdef inline Jet times(Jet first, Jet second) noexcept nogil:
    cdef Jet result = plus(plus(constant(0), second.value, first), first.value, second)
    result.value = first.value * second.value
    for i in range(3):
        for j in range(i + 1):
            result.curvature[lower(i, j)] += first.slope[i] * second.slope[j] + first.slope[j] * second.slope[i]
    return result


cdef inline Jet exponential(double value, Jet logarithm) noexcept nogil:
    """Something of this value, whose logarithm has these derivatives."""
    for i in range(3):
        for j in range(i + 1):
            logarithm.curvature[lower(i, j)] += logarithm.slope[i] * logarithm.slope[j]
    logarithm.value = 1
    return plus(constant(0), value, logarithm)


cdef inline Jet composed(Jet outer, const Jet* inner, int count) noexcept nogil:
    """The chain rule, where the first `count` of the outer function's variables are the `inner` functions."""
    cdef Jet result = constant(0)
    for a in range(count):
        result = plus(result, outer.slope[a], inner[a])
        for b in range(count):
            for i in range(3):
                for j in range(i + 1):
                    result.curvature[lower(i, j)] += (
                        outer.curvature[lower(a, b)] * inner[a].slope[i] * inner[b].slope[j]
                    )
    result.value = outer.value
    return result


cdef inline LogSum empty_sum() noexcept nogil:
    return LogSum(-INFINITY, 0, constant(0), constant(0))


cdef inline void add_term(LogSum* total, const Jet* term, int order) noexcept nogil:
    """Adds exp(term)."""
    cdef double offsets[3]
    cdef double weight = 1
    if term.value == -INFINITY:
        return
    if total.total == 0:
        total.scale, total.centre = term.value, term[0]
    elif term.value > total.scale:
        weight = exp(total.scale - term.value)
        total.total, total.sums = weight * total.total, plus(constant(0), weight, total.sums)
        total.scale, weight = term.value, 1
    else:
        weight = exp(term.value - total.scale)
    total.total += weight
    if order > 0 and weight > 0:
        for i in range(3):
            offsets[i] = term.slope[i] - total.centre.slope[i]
            total.sums.slope[i] += weight * offsets[i]
            for j in range(i + 1):
                total.sums.curvature[lower(i, j)] += weight * (term.curvature[lower(i, j)] + offsets[i] * offsets[j])


cdef inline Jet log_of_sum(const LogSum* total) noexcept nogil:
    cdef Jet result = plus(constant(0), 1 / total.total, total.sums)
    result.value = total.scale + log(total.total)
    for i in range(3):
        for j in range(i + 1):
            result.curvature[lower(i, j)] -= result.slope[i] * result.slope[j]
    for i in range(3):
        result.slope[i] += total.centre.slope[i]
    return result
