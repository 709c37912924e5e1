/* Kernels that give each lane a problem of its own. lanes.cpp is compiled once per instruction set. */
#ifndef LIKECORE_LANES_H
#define LIKECORE_LANES_H

#include <stddef.h>

#include "../kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MOST_LANES = 16,
    MOST_LANE_ROWS = 256, /* so a product with a factor for each row stays in range */
    MOST_LANE_COLUMNS = 8,
    LANE_TILE = 3,   /* sums that are made in one pass */
    LANE_BUFFERS = 4, /* each with a value for every lane and row */
    PEAK_STARTS = 16,
    MOST_PEAK_COLUMNS = 16,
    PEAK_BAND = 1000 /* rows, whose factors of up to 2 have a product in range */
};

/* Of a row's predictor, as the other rows estimate it. With less in every row, Firth's criterion has shown one peak. */
#define DOUBTFUL_VARIANCE 4.5

/* Counts at a peak of Firth's criterion. The arrays have a value, or `count` of them, for each row. */
typedef struct {
    ptrdiff_t rows;
    int count, n_free; /* of the columns, which have the free ones first */
    int is_bounded;    /* by trials; or else the counts are like Poisson's */
    int subset_sets;   /* of starts. If there are none, the first set asks for some where a row stands for several */
    double *columns, *predictors, *informations;
    double *counts, *trials; /* both times the row's weight */
    double *starts;          /* for each, a step in the free coefficients. The first is 0 */
    double *factor;          /* room for a triangle */
    double *room;            /* of `peak_room` values, to climb in */
    const volatile int *interrupted;
} PeakRows;

static inline ptrdiff_t peak_room(ptrdiff_t rows, int count)
{
    return (rows < PEAK_BAND ? rows : PEAK_BAND) * (3 * MOST_LANES + count * (count + 3) / 2 + 2 * LANE_TILE);
}

/* What the samples share. The columns are orthogonal, with a mean square of 1, and the first is all ones.
   Each table has a row for each observation, padded with zeros to whole tiles, and leaves out its leading 1. */
typedef struct {
    ptrdiff_t rows;
    const int64_t *bounds; /* or else, for a plain law, where each of the samples starts, and the last ends */
    int count;        /* of columns */
    double *columns;  /* a table */
    double *products; /* a table: those of each pair of columns, as a lower triangle */
    double *basis;    /* `count` rows: what a unit along each column adds to that coefficient */
    double *offsets;
    const double *log_factorials; /* as far as `most_count` */
    double most_count;            /* for the binomial, its trials */
    double goal;                  /* the longest last step, in standard errors */
    int integers;                 /* x is int64 */
    int is_censored;              /* an observation is two ends */
    int is_plain;                 /* the only coefficient stands for the parameter itself */
    double *room;                 /* for the buffers */
    PeakRows peak;                /* with a penalty: its columns, and room for the rest */
} LaneProblem;

/* The parameters are the coefficients, and then any shape or sigma. */
typedef struct {
    double loglik[MOST_LANES]; /* NaN unless the data are ordinary and their maximum is proved */
    double iterations[MOST_LANES];
    double estimates[MOST_LANE_COLUMNS + 1][MOST_LANES], errors[MOST_LANE_COLUMNS + 1][MOST_LANES];
    double covariance[MOST_LANE_COLUMNS + 1][MOST_LANE_COLUMNS + 1][MOST_LANES]; /* the lower triangle */
} LaneFits;

typedef struct {
    const char *name;
    /* Fits up to `lanes` samples, which follow one another in x. No sample's results depend on the others. */
    void (*fit)(const LaneProblem *problem, const void *x, int samples, LaneFits *out);
} LaneLaw;

/* A count under its canonical link. */
typedef struct {
    double count, trials, weight, constant; /* the last is what its log-density has beside the predictor's terms */
    double predictor, exponential;
} TiltedRow;

/* Rows whose predictors are all shifted by `deviation` times each of the effects. No sum may exceed 40 in size. */
typedef struct {
    const TiltedRow *rows;
    ptrdiff_t n_rows, n_effects;
    const double *effects;
    double deviation;
    double *value, *slope, *curvature;   /* for each effect: the log-likelihood, and its derivatives in the shift */
    double *row_slopes, *row_curvatures; /* the same for one row after another; or null */
} Tilts;

typedef struct {
    int lanes;
    const LaneLaw *laws; /* the last has no name */
    /* For each lane, the sum of log(close + |residuals - columns @ steps|), or NaN if that is out of range.
       `steps` has MOST_LANES values for each column. */
    void (*log_distances)(const double *const *columns, int count, const double *steps, const double *residuals,
                          ptrdiff_t rows, double close, double *out);
    /* Across one sample's rows: the normal's terms where the event is 0, with derivatives in log(sigma).
       The value is NaN if such a row is more than 36 sigmas above its predictor. */
    void (*censored_normal_rows)(PredictedRows *rows, const double *x, const double *events, double origin,
                                 double sigma);
    void (*tilt_poisson)(const Tilts *tilts);
    void (*tilt_binomial)(const Tilts *tilts);
    /* The sets are numbered in turn from 0. False if there are no more, or the information is singular. */
    int (*lay_peak_starts)(PeakRows *peak, int set);
    /* Then, under a canonical link: moves each start to where its climb ends, and returns the highest. */
    int (*highest_peak)(const PeakRows *peak);
} LaneKernels;

/* For an instruction set that this processor has. */
const LaneKernels *likecore_lanes(const char *instruction_set);

#ifdef __cplusplus
}
#endif
#endif
