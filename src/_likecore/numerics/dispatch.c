/* Compiled for the baseline, so that it runs on any processor. */
#include <string.h>

#include "kernels.h"

extern const Kernels likecore_baseline, likecore_avx2, likecore_avx512;

const Kernels *likecore_kernels(const char *name)
{
#ifdef LIKECORE_X86
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    if (avx512 && strcmp(name, "avx512") == 0)
        return &likecore_avx512;
    if (avx2 && strcmp(name, "avx2") == 0)
        return &likecore_avx2;
#endif
    return strcmp(name, "baseline") == 0 ? &likecore_baseline : NULL;
}
