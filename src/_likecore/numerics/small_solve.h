/* Newton's step for a few parameters. It is C because Cython cannot ask for loops to be unrolled into registers. */
#ifndef LIKECORE_SMALL_SOLVE_H
#define LIKECORE_SMALL_SOLVE_H

#define SMALL_SIZE 6
#define EACH(index, count) _Pragma("GCC unroll 6") for (int index = 0; index < (count); index++)

/* The symmetric sweep, on one triangle, which gives minus the inverse. */
static inline __attribute__((always_inline)) int sweep(const int size, const double *matrix, const double *gradient,
                                                       double *inverse, double *step)
{
    double swept[SMALL_SIZE][SMALL_SIZE], pivots[SMALL_SIZE];
    EACH(i, size) EACH(j, i + 1) swept[i][j] = matrix[i * size + j];
    EACH(k, size) {
        if (!(swept[k][k] > 0 && swept[k][k] > 1e-14 * matrix[k * size + k]))
            return 0;
        double reciprocal = 1 / swept[k][k];
        EACH(i, size) pivots[i] = i > k ? swept[i][k] : swept[k][i];
        EACH(i, size) EACH(j, i + 1) {
            if (i == k || j == k)
                swept[i][j] = i == j ? -reciprocal : pivots[i + j - k] * reciprocal;
            else
                swept[i][j] -= (pivots[i] * reciprocal) * pivots[j];
        }
    }
    EACH(i, size) {
        double sum = 0;
        EACH(j, size) {
            double entry = i > j ? swept[i][j] : swept[j][i];
            inverse[i * size + j] = 0 - entry;
            sum += entry * gradient[j];
        }
        step[i] = sum;
    }
    return 1;
}

/* The inverse, and -inverse @ gradient. Returns 0 unless the matrix is positive definite by more than rounding. */
static inline int solve_small(int size, const double *matrix, const double *gradient, double *inverse, double *step)
{
    switch (size) {
    case 1: return sweep(1, matrix, gradient, inverse, step);
    case 2: return sweep(2, matrix, gradient, inverse, step);
    case 3: return sweep(3, matrix, gradient, inverse, step);
    case 4: return sweep(4, matrix, gradient, inverse, step);
    case 5: return sweep(5, matrix, gradient, inverse, step);
    case 6: return sweep(6, matrix, gradient, inverse, step);
    }
    return 1; /* there is nothing to solve for */
}

#endif
