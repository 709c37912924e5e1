/* The tails and quantiles of the built-in families. laws.cpp is compiled once per instruction set. */
#ifndef LIKECORE_LAWS_H
#define LIKECORE_LAWS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Laid out as a Column, with a stride of 0 or 1. */
typedef struct {
    const double *data;
    ptrdiff_t stride;
} Argument;

/* A family's `block_ranges` and `block_quantiles`. Both take any x, and give NaN where they would be inaccurate. */
typedef struct {
    const char *name;
    void (*ranges)(const double *above, const double *through, ptrdiff_t rows, const Argument *arguments, int order,
                   double *out, ptrdiff_t stride);
    void (*quantiles)(const double *mass, ptrdiff_t rows, int upper, const Argument *arguments, double *out);
} Law;

/* The laws for an instruction set that this processor has. The last has no name. */
const Law *likecore_laws(const char *instruction_set);

#ifdef __cplusplus
}
#endif
#endif
