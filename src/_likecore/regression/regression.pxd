from _likecore.model.interface cimport Family, Sample, Scratch


cdef bint information_of_sample(
    Family regression, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil
