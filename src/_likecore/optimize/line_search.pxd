from _likecore.base.workspace cimport Workspace
from _likecore.optimize.objective cimport Expansion, Objective, new_expansion


cdef struct LineSearch:
    Expansion there  # after a success, the expansion at the point that was left
    double* scaled_step
    double* trial
    double* further
    double length  # the multiple of the step that was taken
    bint met_bound


cdef inline LineSearch new_line_search(Workspace workspace, int size) except *:
    cdef Expansion there = new_expansion(workspace, size)
    return LineSearch(there, workspace.doubles(size), workspace.doubles(size), workspace.doubles(size), 0, False)


cdef bint search_line(
    LineSearch* line, Objective objective, double* point, const double* step, Expansion* here, int order, bint trusted
) noexcept nogil
