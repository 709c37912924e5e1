from _likecore.model.interface cimport Family, Scratch


cdef enum Summand:
    MASS  # one entry: f
    MOMENTS  # f, f d, f d**2, where d is the distance from `centre`
    MASS_TERMS  # laid out like terms: f, f s, f (s s' + H); the derivatives of the mass
    INFORMATION  # f, f s, f s s'


cdef struct Quadrature:
    Summand summand
    const double* arguments
    double centre
    double least, greatest  # the ends of the support
    double scale  # the log of the sums' common factor
    bint diverges  # the terms were still not negligible where doubles end
    double* sums  # this and the next two are the scratch's
    double* parts
    double* panel
    Scratch* scratch


cdef Quadrature new_quadrature(Family family, const double* arguments, Summand summand, Scratch* scratch) noexcept nogil
cdef double log_density_at(Family family, const Quadrature* rule, double x) noexcept nogil
cdef void add_range(Family family, Quadrature* rule, double start, double end) noexcept nogil
cdef void add_support(Family family, Quadrature* rule, double greatest) noexcept nogil
