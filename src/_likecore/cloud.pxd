from _likecore.family cimport Sample


cdef struct Cloud:
    # A sample's rows in standard units, and an order of them that does not depend on how they were given.
    Py_ssize_t rows
    int width
    double log_spread  # the sum of the logs of those units
    double* points
    Py_ssize_t* order
    double* distance  # scratch


cdef size_t cloud_doubles(Py_ssize_t rows, int width) noexcept nogil
cdef Cloud make_cloud(const Sample* sample, int width, bint logarithmic, double* memory) noexcept nogil
