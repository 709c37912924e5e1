// Arithmetic on LANES doubles at once, in the vector extension that GCC and Clang share.
// Everything has internal linkage, or the linker could hand AVX-512 code to an older processor.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KERNEL __attribute__((flatten))

#if LANES == 2
#define EVERY_OTHER(from) from, from + 2
#elif LANES == 4
#define EVERY_OTHER(from) from, from + 2, from + 4, from + 6
#else
#define EVERY_OTHER(from) from, from + 2, from + 4, from + 6, from + 8, from + 10, from + 12, from + 14
#endif

namespace {

typedef double Vector __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));

inline Vector splat(double x) { return x - Vector{}; }
inline Vector absolute(Vector x) { return (Vector)((Bits)x & ~uint64_t{0} >> 1); }
inline Vector lesser(Vector a, Vector b) { return a < b ? a : b; }
inline Vector greater(Vector a, Vector b) { return a > b ? a : b; }

template <class Lanes, class Combine> inline auto fold(Lanes v, Combine combine)
{
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            v[lane] = combine(v[lane], v[lane + half]);
    return v[0];
}

template <class Lanes> inline auto total(Lanes v)
{
    return fold(v, [](auto a, auto b) { return a + b; });
}

inline uint64_t any_bits(Bits v)
{
    return fold(v, [](uint64_t a, uint64_t b) { return a | b; });
}

// N vectors that go through each operation together. One alone would wait on its own long chain of results.
template <int N> struct Group {
    Vector parts[N];
};

template <int N> inline Vector part(const Group<N> &group, int k) { return group.parts[k]; }
inline Vector part(double shared, int) { return splat(shared); }

template <class Compute, int N, class... Rest>
inline Group<N> partwise(Compute compute, const Group<N> &first, const Rest &...rest)
{
    Group<N> result;
    for (int k = 0; k < N; k++)
        result.parts[k] = compute(first.parts[k], part(rest, k)...);
    return result;
}

#define GROUP_OPERATOR(sign)                                                                       \
    template <int N, class Other> inline Group<N> operator sign(const Group<N> &a, const Other &b) \
    {                                                                                              \
        return partwise([](Vector x, Vector y) { return x sign y; }, a, b);                        \
    }                                                                                              \
    template <int N> inline Group<N> operator sign(double a, const Group<N> &b)                    \
    {                                                                                              \
        return partwise([](Vector y, Vector x) { return x sign y; }, b, a);                        \
    }
GROUP_OPERATOR(+)
GROUP_OPERATOR(-)
GROUP_OPERATOR(*)
GROUP_OPERATOR(/)
#undef GROUP_OPERATOR

// A running sum. Only one addition waits on the last group's.
struct Sum {
    Vector lanes = {};

    template <int N> void operator+=(const Group<N> &group)
    {
        Vector together = group.parts[0];
        for (int k = 1; k < N; k++)
            together += group.parts[k];
        lanes += together;
    }
};

// The place of N vectors in an array. Only a single vector can have a `count` below LANES.
template <int N> struct Place {
    ptrdiff_t first, count;

    // Lanes from `count` on take `fill`. Integers arrive as their bits.
    template <class Number> Group<N> load(const Number *source, Number fill) const
    {
        Group<N> group;
        for (int k = 0; k < N; k++) {
            const Number *from = source + first + k * LANES;
            typedef Number Lanes __attribute__((vector_size(8 * LANES)));
            Lanes v = fill - Lanes{};
            if (count == LANES)
                __builtin_memcpy(&v, from, sizeof v);
            else
                for (int lane = 0; lane < LANES - 1; lane++)
                    v[lane] = lane < count ? from[lane] : fill;
            group.parts[k] = (Vector)v;
        }
        return group;
    }

    // The two members of neighbouring pairs, for a single vector. Spare lanes repeat the first pair.
    auto load_pairs(const double *source) const
    {
        struct {
            Vector first, second;
        } pairs;
        const double *from = source + 2 * first;
        if (count == LANES) {
            Vector low, high;
            __builtin_memcpy(&low, from, sizeof low);
            __builtin_memcpy(&high, from + LANES, sizeof high);
            pairs.first = __builtin_shufflevector(low, high, EVERY_OTHER(0));
            pairs.second = __builtin_shufflevector(low, high, EVERY_OTHER(1));
        } else
            for (int lane = 0; lane < LANES; lane++) {
                const double *pair = lane < count ? from + 2 * lane : from;
                pairs.first[lane] = pair[0], pairs.second[lane] = pair[1];
            }
        return pairs;
    }

    void store(double *target, const Group<N> &group) const
    {
        for (int k = 0; k < N; k++) {
            Vector v = group.parts[k];
            if (count == LANES)
                __builtin_memcpy(target + first + k * LANES, &v, sizeof v);
            else
                for (int lane = 0; lane < LANES - 1; lane++)
                    if (lane < count)
                        target[first + lane] = v[lane];
        }
    }

    Group<N> all(double value) const { return value - Group<N>{}; }

    Group<N> indices() const
    {
        Group<N> offsets;
        for (int k = 0; k < N; k++)
            for (int lane = 0; lane < LANES; lane++)
                offsets.parts[k][lane] = k * LANES + lane;
        return offsets + double(first);
    }

    // 1 in the lanes that are in use, and 0 in the rest.
    Group<N> ones() const
    {
        return partwise([&](Vector i) { return count == LANES ? splat(1) : i < double(count) ? splat(1) : splat(0); },
                        Place{0, count}.indices());
    }
};

constexpr int GROUP = 3; // more would not fit in AVX2's registers

// Calls step(place) for whole vectors, then for the remainder.
template <class Step> inline void each_vector(ptrdiff_t begin, ptrdiff_t end, Step step)
{
    for (; begin + LANES <= end; begin += LANES)
        step(Place<1>{begin, LANES});
    if (begin < end)
        step(Place<1>{begin, end - begin});
}

// The same, after as many groups as fit.
template <class Step> inline void each_place(ptrdiff_t begin, ptrdiff_t end, Step step)
{
    for (; begin + GROUP * LANES <= end; begin += GROUP * LANES)
        step(Place<GROUP>{begin, LANES});
    each_vector(begin, end, step);
}

} // namespace
