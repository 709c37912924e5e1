// Runs a family over a block of rows, a pack at a time.
#pragma once

#include "laws.h"
#include "solving.hpp"

namespace {

// The rows of one pack. Spare lanes repeat the last row.
struct Rows {
    ptrdiff_t first, count;

    __attribute__((noinline)) Pack load_few(const double *from) const
    {
        double padded[PACKED];
        for (int row = 0; row < PACKED; row++)
            padded[row] = from[row < count ? row : count - 1];
        return Place<PARTS>{0, LANES}.load(padded, 0.0);
    }

    Pack load(const double *data) const
    {
        return count < PACKED ? load_few(data + first) : Pack(Place<PARTS>{first, LANES}.load(data, 0.0));
    }

    template <class Family> const Family &load(const Argument *arguments, Family &family) const
    {
        Pack *values = reinterpret_cast<Pack *>(&family);
        for (int index = 0; index < Family::ARGUMENTS; index++)
            values[index] = arguments[index].stride ? load(arguments[index].data) : Pack(*arguments[index].data);
        return family;
    }

    void store(double *data, const Pack &values) const
    {
        if (count < PACKED)
            __builtin_memcpy(data + first, &values, count * sizeof(double));
        else
            Place<PARTS>{first, LANES}.store(data, values);
    }
};

template <class Family, int K>
ROUTINE void put_ranges(const double *above, const double *through, ptrdiff_t rows, const Argument *arguments,
                        double *out, ptrdiff_t stride)
{
    Family family;
    for (ptrdiff_t first = 0; first < rows; first += PACKED) {
        Rows some = {first, rows - first};
        Pack low = above ? some.load(above) : Pack(0), high = through ? some.load(through) : Pack(0), sum = 0;
        Jet<K> terms =
            some.load(arguments, family).template terms<K>({above ? &low : nullptr, through ? &high : nullptr});
        for (const Pack &term : terms.terms)
            sum += term;
        terms = provided(abs(sum) < 1e300, terms);
        for (int t = 0; t < Jet<K>::SIZE; t++)
            some.store(out + t * stride, terms.terms[t]);
    }
}

template <class Family>
void ranges(const double *above, const double *through, ptrdiff_t rows, const Argument *arguments, int order,
            double *out, ptrdiff_t stride)
{
    (order ? put_ranges<Family, Family::PARAMETERS> : put_ranges<Family, 0>)(above, through, rows, arguments, out,
                                                                             stride);
}

template <class Family>
ROUTINE void quantiles(const double *mass, ptrdiff_t rows, int upper, const Argument *arguments, double *out)
{
    Family family;
    for (ptrdiff_t first = 0; first < rows; first += PACKED) {
        Rows some = {first, rows - first};
        some.store(out, some.load(arguments, family).quantile(Target(some.load(mass), upper)));
    }
}

} // namespace
