from _likecore.family cimport Column, Family


cdef enum Summand:
    MASS  # one entry: f
    MOMENTS  # f, f d, f d**2, where d is the distance from `centre`
    MASS_TERMS  # laid out like terms: f, f s, f (s s' + H); the derivatives of the mass
    INFORMATION  # f, f s, f s s'


cdef struct Walk:
    Summand summand
    const double* arguments
    double centre
    double least, greatest  # the ends of the support
    double* sums
    double scale  # the log of the sums' common factor
    bint diverges  # the terms were still not negligible where doubles end
    Column* columns
    double* parts
    double* terms
    double* spare  # room for two rows of terms, for the caller
    double* scratch


cdef Walk new_walk(Family family, const double* arguments, Summand summand, double* scratch) noexcept nogil
cdef double log_density_at(Family family, const Walk* walk, double x) noexcept nogil
cdef void add_range(Family family, Walk* walk, double start, double end) noexcept nogil
cdef void add_support(Family family, Walk* walk, double greatest) noexcept nogil
