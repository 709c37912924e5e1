cimport cython

from _likecore.model.interface cimport Column, Family, Workspace
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Band, Block, Part
from _likecore.regression.links cimport Link, Linked


cdef enum:
    FAR = 300  # beyond this predictor derivatives overflow, and a count's log-probability is linear in it


cdef extern from *:
    # Of a row's slack.
    const double BARRIER_ZONE "0.05"  # the barrier reaches no further, so most climbs never feel it
    const double WALL_ROUNDING "1e-13"  # a row with less is on the wall, where fixed coefficients may have put it


cdef struct Wall:
    # Of one inner parameter.
    int first, end  # its coefficients
    double unit  # of the slack
    double nearest  # the least slack at the last evaluation, but for rows on the wall. Beyond the zone, it may be inf
    bint is_reached  # at the end of the last climb


cdef struct Walls:
    # The state of a climb under links that have walls.
    bint is_climbing
    bint is_cramped  # its start could not get clear of the walls
    double weight  # of the barrier
    double margin  # if it is not 0, a start with that much slack is being looked for
    Py_ssize_t touching  # the rows that were on a wall at the last evaluation
    int count
    Wall* each
    double* terms
    double* before  # the maxima of two stages
    double* last


cdef struct Buffers:
    # The inner family's arguments and terms, over a block of rows.
    Column* columns
    Linked* linked
    double* terms
    double* expected  # the information, along the predictors
    double* mirrored  # the counts of the rarer outcome
    double* ones
    double* shifts  # added to each part's predictor, for differences. They are at its first parameter
    double* crossed  # for each coefficient, its entry of the Hessian with a shared parameter
    simd.Addend* addends
    const double** steps  # for each parameter, how the rows' predictor moves along its step
    Walls walls
    # For one row.
    double* point
    double* arguments
    Column* known


@cython.final
cdef class Predictors:
    cdef Family inner
    cdef Workspace memory
    cdef Part* parts
    cdef Link* links
    cdef bint has_walls
    cdef int scale_index  # of the inner parameter that is the scale of x, censored or not; or -1
    cdef int k  # the number of parts
    cdef int n_parameters, n_known

    cdef int add_part(self, int j, sizes, bint has_offset, bint has_exposure, str link) except -1
    cdef Buffers* allocate(self, Workspace workspace) except NULL
    cdef void predict(
        self, Part part, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        double* out,
    ) noexcept nogil
    cdef Column link(
        self, int j, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        bint may_hold, double* signs,
    ) noexcept nogil


cdef inline Band band_of(
    Predictors predictors, const double** starts, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own
) noexcept nogil:
    """Of the columns that have these `starts`, or with NULL of the user's own."""
    cdef const Part* part
    cdef const Block* block
    for j in range(predictors.k):
        part = predictors.parts + j
        own.steps[part.first] = own.ones
        if part.count > 0:
            for index in range(part.n_blocks):
                block = part.blocks + index
                for a in range(0 if block.is_coded else block.count):
                    if starts == NULL:
                        own.steps[block.first + a] = known[block.source + a].data + first
                    else:
                        own.steps[block.first + a] = starts[block.first + a] + first
    return Band(own.steps, known, first, rows)


cdef inline bint varies(Part part) noexcept nogil:
    return part.count > 0 or part.exposure >= 0
