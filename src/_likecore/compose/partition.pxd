from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport Sample


cdef int partition_count(int parts, int width) noexcept nogil
cdef void partition(
    const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil
