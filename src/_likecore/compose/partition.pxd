from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport Sample


cdef enum:
    LUMPS = 6


cdef struct Lump:
    # Neighbouring values that are more than a density leads one to expect.
    Py_ssize_t first, end  # in the order of the rows
    double gain  # in the log-likelihood, from a box over them; 0 if there is no lump


cdef void find_lumps(const SortedSample* ordered, const Sample* sample, const double* logs, Lump* out) noexcept nogil
cdef int partition_count(int parts, int width) noexcept nogil
cdef void partition(
    const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil
