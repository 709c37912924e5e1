from libc.stdint cimport int64_t, uint64_t


cdef extern from "kernels.h" nogil:
    ctypedef struct Scan:
        double low, high, sum, weight
        bint has_nan, whole

    ctypedef struct IntervalScan:
        double low, high, last_start, first_end, largest
        bint ordered, whole

    ctypedef struct Addend:
        const double* column
        double centre, factor

    ctypedef struct Span:
        int first, end

    ctypedef struct PredictedRows:
        Py_ssize_t n
        const double* predictor
        const double* weight
        double* slope
        double* curvature
        double* cross
        double sums[3]

    ctypedef struct Forms:
        Py_ssize_t n
        const double* levels
        const double* below
        const double* above

    enum:
        ADD, SUBTRACT, TIMES, TIMES_OR_ZERO, TIMES_ADD, DIVIDE, LOG, LOG1P, EXP, VECTOR_OPERATIONS

    ctypedef struct Operand:
        const double* data
        Py_ssize_t mask

    ctypedef struct Kernels:
        uint64_t (*checksum)(const void*, Py_ssize_t) noexcept nogil
        void (*sort_few)(const double*, Py_ssize_t, Py_ssize_t, Py_ssize_t*) noexcept nogil
        bint (*convert_counts)(const int64_t*, Py_ssize_t, double*) noexcept nogil
        bint (*scan_counts)(const int64_t*, Py_ssize_t, Scan*) noexcept nogil
        void (*tally)(const void*, bint, Py_ssize_t, int64_t, int, int64_t*) noexcept nogil
        void (*scan)(const double*, const double*, Py_ssize_t, Scan*) noexcept nogil
        void (*log_ratios)(const double*, Py_ssize_t, double, double*) noexcept nogil
        void (*exponentials)(const double*, Py_ssize_t, double, double, double*) noexcept nogil
        double (*log_product)(const double*, Py_ssize_t, double) noexcept nogil
        void (*deviation_sums)(const double*, const double*, Py_ssize_t, double, double, double*) noexcept nogil
        void (*log_gap_sums)(const double*, const double*, Py_ssize_t, double, double*) noexcept nogil
        void (*tilted_sums)(const double*, const double*, Py_ssize_t, double, double*) noexcept nogil
        void (*rising_slopes)(const double*, Py_ssize_t, double, double, double*) noexcept nogil
        void (*rising_powers)(const double*, Py_ssize_t, double, double*) noexcept nogil
        double (*rising_logs)(const double*, Py_ssize_t, double, double) noexcept nogil
        double (*triple_dot)(const double*, const double*, const double*, Py_ssize_t) noexcept nogil
        void (*add_multiple)(const double*, Py_ssize_t, double, double, double*) noexcept nogil
        void (*apply)(int, Operand, Operand, Operand, Py_ssize_t, double*) noexcept nogil
        double (*dot)(const double*, const double*, Py_ssize_t) noexcept nogil
        void (*scan_intervals)(const double*, Py_ssize_t, IntervalScan*) noexcept nogil
        double (*split_lifetimes)(const double*, Py_ssize_t, double*, double*) noexcept nogil
        void (*log_gamma_curves)(const double*, Py_ssize_t, double*, double*, double*) noexcept nogil
        void (*combine)(const Addend*, int, double, Py_ssize_t, double*) noexcept nogil
        void (*add_dots)(const double* const*, int, const double*, Py_ssize_t, double*) noexcept nogil
        void (*add_products)(const double* const*, Span, Span, const double*, Py_ssize_t, double*) noexcept nogil
        void (*poisson_rows)(PredictedRows*, const double*) noexcept nogil
        void (*binomial_rows)(PredictedRows*, const double*, Operand) noexcept nogil
        void (*negative_binomial_rows)(PredictedRows*, const double*, double) noexcept nogil
        void (*negative_binomial_terms)(
            const double*, Operand, double, double, Py_ssize_t, double*, Py_ssize_t
        ) noexcept nogil
        void (*weibull_rows)(PredictedRows*, const double*, const double*, double, double) noexcept nogil
        void (*normal_rows)(PredictedRows*, const double*, double, double) noexcept nogil
        bint (*slide_forms)(Forms, const double*, double, Py_ssize_t, double*) noexcept nogil
        double (*slope_forms)(Forms, const double*, double*) noexcept nogil
        Py_ssize_t (*cross_forms)(Forms, const double*, double, double, double*) noexcept nogil
        Py_ssize_t (*first_wall)(const double*, const double*, Py_ssize_t, double) noexcept nogil
        void (*eliminate)(const double*, Py_ssize_t, double, double, double*) noexcept nogil
        void (*weigh_forms)(const double*, Py_ssize_t, double*) noexcept nogil
        void (*log_slopes)(const double*, const double*, Py_ssize_t, double*, double*) noexcept nogil


cdef const Kernels* kernels
