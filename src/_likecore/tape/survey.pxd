from _likecore.model.interface cimport Column, Ends, Family, Peaks, Scratch, Workspace
from _likecore.tape.tape cimport Frame, Tape


cdef struct Mark:
    double x
    double width  # over which the density is smooth there


cdef struct Survey:
    # Its result, which is kept for as long as the arguments stay the same.
    double* arguments
    Ends ends
    Mark* marks  # the highest peak, and then whatever else a sum must not step over
    int n_marks
    # Its work.
    int n_edges  # the tape's first outputs, at which the support can end
    double* landmarks
    double height  # of the highest peak
    Ends alive  # the outermost points that were found to have a density
    Frame frame
    Column* columns
    Scratch* scratch


cdef Survey* new_survey(Family family, Tape landmarks, int n_edges, Workspace workspace) except NULL
cdef void update_survey(
    Family family, Tape landmarks, Survey* survey, const double* arguments, Scratch* scratch
) noexcept nogil
cdef Peaks peaks_near(const Survey* survey, double x) noexcept nogil
