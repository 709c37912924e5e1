from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport Sample, Workspace


cdef struct Cluster:
    # Some rows of a sample, in coordinates with mean 0 and the identity as covariance.
    Py_ssize_t rows
    int width  # without the axes along which they do not vary
    double size
    Py_ssize_t* members
    double* weights  # which sum to 1
    double* axes  # one after another
    double* radii  # squared
    double* projected  # on `direction`
    double* pulls
    double* direction
    bint* is_beyond  # the best cut, for each row of the sample


cdef Cluster new_cluster(Workspace workspace, Py_ssize_t rows, int width) except *
cdef int cut_count(int parts, const SortedSample* ordered) noexcept nogil
cdef void partition_by_cuts(
    Cluster* cluster, const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil
