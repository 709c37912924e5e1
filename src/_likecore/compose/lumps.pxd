from _likecore.data.sorted_sample cimport SortedSample
from _likecore.model.interface cimport Sample, Workspace


cdef enum:
    LUMPS = 16


cdef struct Lump:
    # Neighbouring values that are more than a density leads one to expect.
    Py_ssize_t first, end  # in the order of the rows
    double low, high  # of a box over them, in standard units
    double gain  # in the log-likelihood, from adding that box to the density


cdef struct Wanted:
    double least_gain
    double centre  # of the box, or NaN for any
    double few_rows, least_width  # a box with less than both would be a spike
    double chance_rows  # and so would as narrow a box with fewer than these, unless it gains more than chance does
    double cell  # the width of one count, or 0 for a density


cdef struct Scanner:
    # The distinct values, and the sums over all the rows below each.
    double* points
    Py_ssize_t* rows
    double* weights
    double* densities
    Lump lumps[LUMPS]  # what was found, the greatest gain first
    int n_lumps


cdef Scanner* new_scanner(Workspace workspace, Py_ssize_t rows) except NULL
cdef void find_lumps(
    Scanner* scanner, const SortedSample* ordered, const Sample* sample, double* logs, Wanted wanted
) noexcept nogil
