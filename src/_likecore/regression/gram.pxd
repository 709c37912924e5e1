from _likecore.model.interface cimport Parameters, Sample, Workspace
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef int allocate_gram(Design* design, Workspace workspace) except -1
cdef void orthogonalise_by_gram(Design* design, const Sample* sample, const Part* part) noexcept nogil
cdef void mix(const Design* design, const Part* part, double* vector) noexcept nogil
cdef void mix_terms(const Design* design, const Part* parts, int n_parts, double* terms) noexcept nogil
cdef void unmix(const Design* design, const Part* part, double* steps) noexcept nogil
cdef void load_entries(
    const Design* design, const Sample* sample, const Part* part, Py_ssize_t row, double* out
) noexcept nogil
cdef void find_overlaps(
    const Design* design, const Sample* sample, const Part* part, const double* vector, double* out
) noexcept nogil
cdef bint find_variances(
    Design* design, const Sample* sample, const Part* part, const Parameters* parameters, const double* weights,
    double* out,
) noexcept nogil
cdef void add_columns(
    const Design* design, const Sample* sample, const Part* part, const double* factors, Py_ssize_t first,
    Py_ssize_t rows, double* out,
) noexcept nogil
