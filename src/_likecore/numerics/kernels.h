/* Vector kernels. kernels.cpp is compiled once per instruction set into one table each. */
#ifndef LIKECORE_KERNELS_H
#define LIKECORE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    double low, high;
    double sum, weight; /* of weight * x, and of the weights */
    int has_nan;        /* also set when the sum overflows in both directions */
    int whole;          /* can be 0 for whole numbers outside [0, 2**52) */
} Scan;

/* Of observations that are two ends. */
typedef struct {
    double low, high;             /* of those with equal ends */
    double last_start, first_end; /* of the others */
    double largest;               /* finite magnitude */
    int ordered, whole;           /* NaN is not ordered; infinite ends count as whole */
} IntervalScan;

/* factor * (column - centre) */
typedef struct {
    const double *column;
    double centre, factor;
} Addend;

typedef struct {
    int first, end;
} Span;

/* Up to 256 rows in which one parameter follows a linear predictor, and any other parameter is shared. */
typedef struct {
    ptrdiff_t n;
    const double *predictor, *weight;
    /* Each row's weighted derivatives: along the predictor, twice along it, and along it and the shared parameter. */
    double *slope, *curvature, *cross;
    /* Kernels add to these: the value, and two derivatives in the shared parameter, less what lacks the predictor. */
    double sums[3];
} PredictedRows;

/* The levels of some linear forms, and a function's slopes along each, on either side of its kink at 0.
   A wall has an infinite slope below. */
typedef struct {
    ptrdiff_t n;
    const double *levels, *below, *above;
} Forms;

/* Elementwise operations. Comparisons give 1 or 0; in TIMES_OR_ZERO, a first operand of 0 gives 0. */
typedef enum {
    ADD, SUBTRACT, TIMES, TIMES_OR_ZERO, TIMES_ADD, DIVIDE, ABSOLUTE, MINIMUM, MAXIMUM,
    LESS, AT_MOST, EQUAL, WHERE, LOG, LOG1P, EXP, EXP_OF_PRODUCT, VECTOR_OPERATIONS
} Operation;

/* Element i is data[i & mask], so a mask of 0 repeats the first. */
typedef struct {
    const double *data;
    ptrdiff_t mask;
} Operand;

/* A null `weight` means all ones. Logarithms need positive, finite arguments. */
typedef struct {
    /* Returns 0, leaving `out` undefined, unless every value is in [0, 2**52). */
    int (*convert_counts)(const int64_t *x, ptrdiff_t n, double *out);
    /* Needs n > 0. Returns 0, leaving `out` undefined, unless every value is in [0, 2**20). */
    int (*scan_counts)(const int64_t *x, ptrdiff_t n, Scan *out);
    /* How many of n < 256 counts, int64 or double, equal each of low, low + 1, ... They must all lie in
       `bins` < 256 such bins, and `out` needs room for that many rounded up to a multiple of 32. */
    void (*tally)(const void *x, int integers, ptrdiff_t n, int64_t low, int bins, int64_t *out);
    /* Needs n > 0. */
    void (*scan)(const double *x, const double *weight, ptrdiff_t n, Scan *out);
    /* log(x / reference), to a few ulp even where the ratio is near 1 or would overflow. */
    void (*log_ratios)(const double *x, ptrdiff_t n, double reference, double *out);
    /* factor * exp(rate * x), with rate * x clamped to [-708, 709]. */
    void (*exponentials)(const double *x, ptrdiff_t n, double rate, double factor, double *out);
    /* Sum of log(x / reference) to about n * 1e-16, for normal (not subnormal) numbers. */
    double (*log_product)(const double *x, ptrdiff_t n, double reference);
    /* Sums of d and d**2, where d = x * factor - centre * factor. */
    void (*deviation_sums)(const double *x, const double *weight, ptrdiff_t n, double centre,
                           double factor, double *sums);
    /* Sums of u and u - log1p(u), where u = x / reference - 1. */
    void (*log_gap_sums)(const double *x, const double *weight, ptrdiff_t n, double reference,
                         double *sums);
    /* Sums of y**j * exp(rate * y) for j = 0..5, where rate * y <= 0. */
    void (*tilted_sums)(const double *y, const double *weight, ptrdiff_t n, double rate,
                        double *sums);
    /* With u = 1 / (base + j * step): sums over j of tail[j] times u, ju, uu, juu and jjuu. */
    void (*rising_slopes)(const double *tail, ptrdiff_t n, double base, double step, double *sums);
    /* With a = j * step / (1 + j * step): sums over j of tail[j] times a, a**2, a**3 and a**4. */
    void (*rising_powers)(const double *tail, ptrdiff_t n, double step, double *sums);
    /* Sum over j of tail[j] * log(base + j * step). */
    double (*rising_logs)(const double *tail, ptrdiff_t n, double base, double step);
    double (*dot)(const double *x, const double *weight, ptrdiff_t n);
    double (*triple_dot)(const double *x, const double *y, const double *z, ptrdiff_t n);
    /* Adds factor * (x - centre) to `out`. */
    void (*add_multiple)(const double *x, ptrdiff_t n, double centre, double factor, double *out);
    /* For any values, as C would treat them. Reads and writes n rounded up to a multiple of eight.
       For EXP_OF_PRODUCT, `out` must not be an operand. */
    void (*apply)(int operation, Operand a, Operand b, Operand c, ptrdiff_t n, double *out);
    uint64_t (*checksum)(const void *data, ptrdiff_t n); /* of 8-byte words; any one change shows */
    /* A stable sort of a few numbers, none of them NaN, in time n * n: `order` gets first + their places, least first. */
    void (*sort_few)(const double *x, ptrdiff_t n, ptrdiff_t first, ptrdiff_t *order);
    /* Needs n > 0. */
    void (*scan_intervals)(const double *ends, ptrdiff_t n, IntervalScan *out);
    /* An event is 1 where the ends are equal, and otherwise 0. Returns the time of the first event, or NaN unless all
       the other intervals are open above. */
    double (*split_lifetimes)(const double *ends, ptrdiff_t n, double *times, double *events);
    /* Log-gamma, digamma and trigamma, for z from 1e-30 to 1e30. The first two have an absolute error of 1e-14. */
    void (*log_gamma_curves)(const double *z, ptrdiff_t n, double *value, double *slope, double *curvature);

    /* The constant plus all the addends. */
    void (*combine)(const Addend *addends, int count, double constant, ptrdiff_t n, double *out);
    /* Adds the sum of weight * columns[a] to out[a]. Here the weights cannot be null. */
    void (*add_dots)(const double *const *columns, int count, const double *weight, ptrdiff_t n, double *out);
    /* Likewise adds the sums of weight * columns[a] * columns[b] to a lower triangle, with a in `down` and b in
       `across`, which is the same span or an earlier one. */
    void (*add_products)(const double *const *columns, Span down, Span across, const double *weight, ptrdiff_t n,
                         double *triangle);

    /* The predictor is log(mean), or for the binomial logit(p). */
    void (*poisson_rows)(PredictedRows *rows, const double *counts);
    void (*binomial_rows)(PredictedRows *rows, const double *counts, Operand trials);
    void (*negative_binomial_rows)(PredictedRows *rows, const double *counts, double dispersion);
    /* The predictor is log(scale), and derivatives are in log(shape). `logs` are log(x) - origin. A row with an
       event of 0 is right-censored; null `events` are all 1. */
    void (*weibull_rows)(PredictedRows *rows, const double *logs, const double *events, double origin, double shape);
    /* The predictor is mu, `x` is less the origin, and derivatives are in log(sigma). Only sums[1] is added to. */
    void (*normal_rows)(PredictedRows *rows, const double *x, double origin, double sigma);
    /* The six terms of each row in the mean and the dispersion themselves; with a stride of 0, only the value.
       They leave out what lacks the mean. From the count `large` on, which is at least 128, they leave out only
       the Stirling remainder of 1 / dispersion. */
    void (*negative_binomial_terms)(const double *counts, Operand means, double dispersion, double large, ptrdiff_t n,
                                    double *out, ptrdiff_t stride);

    /* The levels after a step, with that of `held` at 0. Returns whether another has come to 0, or through a wall. */
    int (*slide_forms)(Forms forms, const double *rates, double step, ptrdiff_t held, double *out);
    /* Each form's slope, which at its kink is 0. Returns the sum of slope * level * counted. */
    double (*slope_forms)(Forms forms, const double *counted, double *slopes);
    /* Within a step of 1, the first form whose kink takes all of `slope`, or -1. A wall must near at `least_rate`.
       `steps` gets the step to each kink that takes less, and is otherwise infinite. */
    ptrdiff_t (*cross_forms)(Forms forms, const double *rates, double slope, double least_rate, double *steps);
    /* The first level to fall to 0, or -1. */
    ptrdiff_t (*first_wall)(const double *levels, const double *rates, ptrdiff_t n, double least_rate);
    /* Takes factor * pivot from the column. An entry of which only the share `cancelled` is left becomes 0. */
    void (*eliminate)(const double *pivot, ptrdiff_t n, double factor, double cancelled, double *column);
    /* 1 / (1 + level**2) */
    void (*weigh_forms)(const double *levels, ptrdiff_t n, double *out);
    /* The slope of weight * log(level), and minus its second derivative. */
    void (*log_slopes)(const double *levels, const double *weights, ptrdiff_t n, double *slopes, double *bends);
} Kernels;

/* The table of that name, or null if this build or this processor lacks it. */
const Kernels *likecore_kernels(const char *name);

#ifdef __cplusplus
}
#endif
#endif
