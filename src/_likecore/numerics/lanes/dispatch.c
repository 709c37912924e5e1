#include <string.h>

#include "lanes.h"

extern const LaneKernels likecore_lanes_baseline, likecore_lanes_avx2, likecore_lanes_avx512;

const LaneKernels *likecore_lanes(const char *instruction_set)
{
#ifdef LIKECORE_X86
    if (strcmp(instruction_set, "avx512") == 0)
        return &likecore_lanes_avx512;
    if (strcmp(instruction_set, "avx2") == 0)
        return &likecore_lanes_avx2;
#endif
    return &likecore_lanes_baseline;
}
