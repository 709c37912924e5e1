/* Families that are a standard law on an axis of their own. standard.cpp is compiled once per instruction set. */
#ifndef LIKECORE_STANDARD_H
#define LIKECORE_STANDARD_H

#include "laws.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `densities` is a family's `log_density`. `tails` has those of `law.ranges`, however large their terms are. */
typedef struct {
    Law law;
    void (*densities)(const double *x, ptrdiff_t rows, const Argument *arguments, int order, double *out,
                      ptrdiff_t stride);
    void (*tails)(const double *x, ptrdiff_t rows, int upper, const Argument *arguments, int order, double *out,
                  ptrdiff_t stride);
} StandardLaw;

/* As likecore_laws. */
const StandardLaw *likecore_standard_laws(const char *instruction_set);

#ifdef __cplusplus
}
#endif
#endif
