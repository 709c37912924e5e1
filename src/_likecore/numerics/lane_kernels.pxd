from libc.stdint cimport int64_t

from _likecore.numerics.simd cimport PredictedRows


cdef extern from "lanes/lanes.h" nogil:
    enum:
        MOST_LANES, MOST_LANE_ROWS, MOST_LANE_COLUMNS, LANE_TILE, LANE_BUFFERS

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

    const LaneKernels* likecore_lanes(const char* instruction_set)


cdef const LaneKernels* lane_kernels
