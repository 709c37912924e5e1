from _likecore.model.interface cimport Family, Sample


cdef object each_row(Family untraced, const Sample* sample, const double* point)
