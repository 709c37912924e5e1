#include <string.h>

#include "standard.h"

extern const StandardLaw likecore_standard_baseline[], likecore_standard_avx2[], likecore_standard_avx512[];

const StandardLaw *likecore_standard_laws(const char *instruction_set)
{
#ifdef LIKECORE_X86
    if (strcmp(instruction_set, "avx512") == 0)
        return likecore_standard_avx512;
    if (strcmp(instruction_set, "avx2") == 0)
        return likecore_standard_avx2;
#endif
    return likecore_standard_baseline;
}
