from _likecore.base.workspace cimport Workspace
from _likecore.data.sample cimport Sample


cdef struct SortedSample:
    # A sample's rows in standard units, and an order of them that does not depend on how they were given.
    Py_ssize_t rows
    int width
    double log_spread  # the sum of the logs of those units
    double* points
    Py_ssize_t* order
    double* distance  # scratch


cdef SortedSample* new_sorted_sample(Workspace workspace, Py_ssize_t rows, int width) except NULL
cdef void sort_sample(const Sample* sample, bint logarithmic, SortedSample* ordered) noexcept nogil
