from _likecore.model.interface cimport Parameters, Sample, Workspace
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef enum:
    MOST_DIPS = 8  # rows that are tried
    MOST_TOGETHER = 3


cdef struct DipSearch:
    bint has_ranges  # an observation is two ends
    int count
    Py_ssize_t rows[MOST_DIPS]
    double merits[MOST_DIPS]
    unsigned subset  # of those, as bits: the one that was tried last
    double level  # the mean of the scales
    double unit  # a scale, over the value that it stands for
    double* scales  # of each row, at the first start
    double* ratings  # the merit of each row
    double* entries  # of each row of a start, along the orthogonal columns


cdef inline int allocate_dips(DipSearch* search, Workspace workspace, Part part, Py_ssize_t rows) except -1:
    search.scales, search.ratings = workspace.doubles(rows), workspace.doubles(rows)
    search.entries = workspace.doubles(MOST_TOGETHER * (part.first + part.count))
    return 0


cdef bint start_at_dips(
    DipSearch* search, Design* design, const Sample* sample, Part part, const double* x, int number,
    Parameters* parameters,
) noexcept nogil
