// The operations of a tape, for any values, as C would treat them.
#pragma once

#include "kernels.h"
#include "vector_math.hpp"

namespace {

template <int N> inline Group<N> any_log(const Group<N> &x)
{
    auto mend = [](Vector v, Vector regular) {
        const double inf = __builtin_inf();
        return v > 0.0 ? (v < inf ? regular : v) : (v == 0.0 ? splat(-inf) : splat(__builtin_nan("")));
    };
    return partwise(mend, x, LogRatio(x, Split(1)).value());
}

template <int N> inline Group<N> any_log1p(const Group<N> &x)
{
    auto mend = [](Vector v, Vector sum, Vector log) {
        return ((sum > 0.0) & (sum < 0x1p53)) ? log + (v - (sum - 1.0)) / sum : log;
    };
    return partwise(mend, x, 1.0 + x, any_log(1.0 + x));
}

// Shifting the extremes by 2**64 lets one multiplication overflow or underflow for them.
template <int N> inline Group<N> any_exp(const Group<N> &x)
{
    auto shift = partwise([](Vector v) { return v > 700.0 ? splat(64) : (v < -700.0 ? splat(-64) : splat(0)); }, x);
    auto mend = [](Vector v, Vector power) {
        return v == v ? power * (v > 700.0 ? splat(0x1p64) : (v < -700.0 ? splat(0x1p-64) : splat(1))) : v;
    };
    return partwise(mend, x, exponential((clamp(x, -750, 750) - shift * LN2_HIGH) - shift * LN2_LOW));
}

// Reads an operand in order. A shared value is read from a few copies, at which the reader then stays.
struct Reader {
    const double *next;
    ptrdiff_t mask;

    Reader(Operand operand, Vector (&copies)[GROUP]) : next(operand.data), mask(operand.mask)
    {
        if (!mask) {
            for (Vector &copy : copies)
                copy = splat(*operand.data);
            next = (const double *)copies;
        }
    }

    template <int N> Group<N> read(Place<N>)
    {
        Group<N> group = Place<N>{0, LANES}.load(next, 0.0);
        next += N * LANES & mask;
        return group;
    }
};

KERNEL void apply(int operation, Operand a, Operand b, Operand c, ptrdiff_t n, double *out)
{
    const Vector zero = splat(0), one = splat(1);
    Vector copies[3][GROUP];
    n = (n + 7) & ~ptrdiff_t{7};
    auto of_groups = [&](auto compute) {
        Reader x(a, copies[0]);
        each_place(0, n, [&](auto place) { place.store(out, compute(x.read(place))); });
    };
    auto of_vectors = [&](auto compute) {
        Reader x(a, copies[0]), y(b, copies[1]), z(c, copies[2]);
        each_place(0, n, [&](auto place) {
            place.store(out, partwise(compute, x.read(place), y.read(place), z.read(place)));
        });
    };
    // One quick pass usually shows that no value needs the special cases, which cost a third of the time.
    auto all_are = [&](auto ordinary) {
        Reader x(a, copies[0]);
        Bits inside = ~Bits{};
        each_place(0, n, [&](auto place) {
            for (Vector v : x.read(place).parts)
                inside &= ordinary(v);
        });
        return any_bits(~inside) == 0;
    };
    if (operation == LOG && all_are([](Vector x) { return (Bits)(x >= LEAST_NORMAL) & (Bits)(x <= 1e308); }))
        return of_groups([](auto x) { return LogRatio(x, Split(1), true).value(); });
    if (operation == EXP && all_are([](Vector x) { return (Bits)(absolute(x) <= 700.0); }))
        return of_groups([](auto x) { return exponential(x); });
    if (operation == EXP_OF_PRODUCT) {
        Bits inside = ~Bits{};
        auto run = [&](auto compute) {
            Reader x(a, copies[0]), y(b, copies[1]);
            each_place(0, n, [&](auto place) { place.store(out, compute(x.read(place) * y.read(place))); });
        };
        run([&](auto power) {
            for (Vector v : power.parts)
                inside &= (Bits)(absolute(v) <= 700.0);
            return exponential(power);
        });
        return any_bits(~inside) ? run([](auto power) { return any_exp(power); }) : void();
    }
    switch (operation) {
    case ADD: return of_vectors([&](Vector x, Vector y, Vector) { return x + y; });
    case SUBTRACT: return of_vectors([&](Vector x, Vector y, Vector) { return x - y; });
    case TIMES: return of_vectors([&](Vector x, Vector y, Vector) { return x * y; });
    case TIMES_OR_ZERO: return of_vectors([&](Vector x, Vector y, Vector) { return x == zero ? zero : x * y; });
    case TIMES_ADD: return of_vectors([&](Vector x, Vector y, Vector z) { return x * y + z; });
    case DIVIDE: return of_vectors([&](Vector x, Vector y, Vector) { return x / y; });
    case ABSOLUTE: return of_vectors([&](Vector x, Vector, Vector) { return absolute(x); });
    case MINIMUM: return of_vectors([&](Vector x, Vector y, Vector) { return x == x ? lesser(x, y) : x; });
    case MAXIMUM: return of_vectors([&](Vector x, Vector y, Vector) { return x == x ? greater(x, y) : x; });
    case LESS: return of_vectors([&](Vector x, Vector y, Vector) { return x < y ? one : zero; });
    case AT_MOST: return of_vectors([&](Vector x, Vector y, Vector) { return x <= y ? one : zero; });
    case EQUAL: return of_vectors([&](Vector x, Vector y, Vector) { return x == y ? one : zero; });
    case WHERE: return of_vectors([&](Vector x, Vector y, Vector z) { return x == zero ? z : y; });
    case LOG: return of_groups([](auto x) { return any_log(x); });
    case LOG1P: return of_groups([](auto x) { return any_log1p(x); });
    case EXP: return of_groups([](auto x) { return any_exp(x); });
    }
}

} // namespace
