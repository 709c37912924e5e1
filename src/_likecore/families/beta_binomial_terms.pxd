from _likecore.model.interface cimport Pair


cdef Pair row_terms(double x, double trials, double p, double rho, int order) noexcept nogil
cdef void add_outcome(
    Pair* terms, double count, double share, double excess, double trials, double odds, double sign, int order
) noexcept nogil
cdef void add_gamma_ratio(
    Pair* terms, double count, double share, double size, double direction, double sign
) noexcept nogil


cdef inline void size_to_rho(Pair* terms, double rho) noexcept nogil:
    """The chain rule, from derivatives in size = (1 - rho) / rho."""
    cdef double slope = -1 / (rho * rho)
    terms.d11 = slope * (slope * terms.d11 - 2 * terms.d1 / rho)
    terms.d01 *= slope
    terms.d1 *= slope


cdef inline void odds_to_rho(Pair* terms, double odds) noexcept nogil:
    """The chain rule, from derivatives in odds = rho / (1 - rho)."""
    cdef double slope = (1 + odds) * (1 + odds)
    terms.d11 = slope * (slope * terms.d11 + 2 * (1 + odds) * terms.d1)
    terms.d01 *= slope
    terms.d1 *= slope
