from libc.stdint cimport int64_t

from _likecore.base.workspace cimport Workspace
from _likecore.numerics.simd cimport PredictedRows


cdef extern from "lanes/lanes.h" nogil:
    enum:
        MOST_LANES, MOST_LANE_ROWS, MOST_LANE_COLUMNS, LANE_TILE, LANE_BUFFERS
        PEAK_STARTS, MOST_PEAK_COLUMNS

    const double DOUBTFUL_VARIANCE

    ctypedef struct PeakRows:
        Py_ssize_t rows
        int count, n_free, subset_sets
        bint is_bounded
        double* columns
        double* predictors
        double* informations
        double* counts
        double* trials
        double* starts
        double* factor
        double* room
        const volatile bint* interrupted

    Py_ssize_t peak_room(Py_ssize_t rows, int count)

    ctypedef struct LaneProblem:
        Py_ssize_t rows
        const int64_t* bounds
        int count
        double* columns
        double* products
        double* basis
        double* offsets
        const double* log_factorials
        double most_count, goal
        bint integers, is_censored, is_plain
        double* room
        PeakRows peak

    ctypedef struct LaneFits:
        double loglik[MOST_LANES]
        double iterations[MOST_LANES]
        double estimates[MOST_LANE_COLUMNS + 1][MOST_LANES]
        double errors[MOST_LANE_COLUMNS + 1][MOST_LANES]
        double covariance[MOST_LANE_COLUMNS + 1][MOST_LANE_COLUMNS + 1][MOST_LANES]

    ctypedef struct LaneLaw:
        const char* name
        void (*fit)(const LaneProblem*, const void*, int, LaneFits*) noexcept nogil

    ctypedef struct TiltedRow:
        double count, trials, weight, constant, predictor, exponential

    ctypedef struct Tilts:
        const TiltedRow* rows
        Py_ssize_t n_rows, n_effects
        const double* effects
        double deviation
        double* value
        double* slope
        double* curvature
        double* row_slopes
        double* row_curvatures

    ctypedef struct LaneKernels:
        int lanes
        const LaneLaw* laws
        void (*log_distances)(
            const double* const*, int, const double*, const double*, Py_ssize_t, double, double*
        ) noexcept nogil
        void (*censored_normal_rows)(PredictedRows*, const double*, const double*, double, double) noexcept nogil
        void (*tilt_poisson)(const Tilts*) noexcept nogil
        void (*tilt_binomial)(const Tilts*) noexcept nogil
        bint (*lay_peak_starts)(PeakRows*, int) noexcept nogil
        int (*highest_peak)(const PeakRows*) noexcept nogil

    const LaneKernels* likecore_lanes(const char* instruction_set)


cdef const LaneKernels* lane_kernels


cdef inline int allocate_peak(PeakRows* peak, Workspace workspace, Py_ssize_t rows, int count) except -1:
    peak.columns, peak.predictors = workspace.doubles(rows * count), workspace.doubles(rows)
    peak.informations = workspace.doubles(rows)
    peak.counts, peak.trials = workspace.doubles(rows), workspace.doubles(rows)
    peak.factor, peak.starts = workspace.doubles(count * (count + 1) // 2), workspace.doubles(PEAK_STARTS * count)
    peak.room = workspace.doubles(peak_room(rows, min(count, MOST_PEAK_COLUMNS)))
    return 0
