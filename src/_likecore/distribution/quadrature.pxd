from _likecore.model.interface cimport Family, Scratch, lower


cdef enum Summand:
    MASS  # one entry: f
    MOMENTS  # f, f d, f d**2, where d is the distance from `centre`, in `unit`s
    MASS_TERMS  # laid out like terms: f, f s, f (s s' + H); the derivatives of the mass
    INFORMATION  # f, f s, f s s'


cdef struct Quadrature:
    Summand summand
    const double* arguments
    double centre, unit
    double least, greatest  # the ends of the support
    double scale  # the log of the sums' common factor
    double slack  # added to each panel's relative tolerance
    bint diverges  # the terms were still not negligible where doubles end
    double* sums  # this and the next two are the scratch's
    double* parts
    double* panel
    Scratch* scratch


cdef inline int entry_of(int size, int i, int j) noexcept nogil:
    """The term for the product of factors i >= j, where factor 0 is 1 and the rest are the scores."""
    return i if j == 0 else 1 + size + lower(i - 1, j - 1)


cdef inline int entries_of(Family family, Summand summand) noexcept nogil:
    return 1 if summand == MASS else 3 if summand == MOMENTS else family.n_terms


cdef inline int factors_of(Family family, Summand summand) noexcept nogil:
    return 0 if summand == MASS else 1 if summand == MOMENTS else family.n_parameters


cdef Quadrature new_quadrature(Family family, const double* arguments, Summand summand, Scratch* scratch) noexcept nogil
cdef double log_density_at(Family family, const Quadrature* rule, double x) noexcept nogil
cdef bint add_range(Family family, Quadrature* rule, double start, double end) noexcept nogil
cdef void add_atom(Family family, Quadrature* rule) noexcept nogil
cdef void add_support(Family family, Quadrature* rule, double greatest) noexcept nogil
