from _likecore.cloud cimport Cloud
from _likecore.family cimport Sample


cdef int partition_count(int parts, int width) noexcept nogil
cdef void partition(const Cloud* cloud, const Sample* sample, int parts, int variant, int* labels) noexcept nogil
