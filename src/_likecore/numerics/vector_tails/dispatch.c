#include <string.h>

#include "laws.h"

extern const Law likecore_laws_baseline[], likecore_laws_avx2[], likecore_laws_avx512[];

const Law *likecore_laws(const char *instruction_set)
{
#ifdef LIKECORE_X86
    if (strcmp(instruction_set, "avx512") == 0)
        return likecore_laws_avx512;
    if (strcmp(instruction_set, "avx2") == 0)
        return likecore_laws_avx2;
#endif
    return likecore_laws_baseline;
}
