// A value with its first and second derivatives in K variables. With K = 0 the compiler drops all work on them.
#pragma once

#include "pack.hpp"

namespace {

template <int K> struct Jet {
    static constexpr int SIZE = (K + 1) * (K + 2) / 2;
    Pack terms[SIZE]; // as in Terms: the value, the slopes, then the lower triangle by rows

    Pack &value() { return terms[0]; }
    const Pack &value() const { return terms[0]; }
    Pack slope(int i) const { return i < K ? terms[1 + i] : Pack(0); }
    Pack curvature(int i, int j) const { return i < K ? terms[1 + K + i * (i + 1) / 2 + j] : Pack(0); }
};

template <int K, class Term> inline Jet<K> termwise(Term term)
{
    Jet<K> result;
#pragma GCC unroll 10
    for (int t = 0; t < Jet<K>::SIZE; t++)
        result.terms[t] = term(t);
    return result;
}

// From its terms in order. Those that are left out are 0.
template <int K, class... Terms> inline Jet<K> jet(const Terms &...terms)
{
    const Pack given[] = {terms...};
    return termwise<K>([&](int t) { return t < int(sizeof...(Terms)) ? given[t] : Pack(0); });
}

// From its value, slope(i) and curvature(i, j).
template <int K, class Slope, class Curvature>
inline Jet<K> assemble(const Pack &value, Slope slope, Curvature curvature)
{
    Jet<K> result;
    result.terms[0] = value;
#pragma GCC unroll 3
    for (int i = 0; i < K; i++) {
        result.terms[1 + i] = slope(i);
#pragma GCC unroll 3
        for (int j = 0; j <= i; j++)
            result.terms[1 + K + i * (i + 1) / 2 + j] = curvature(i, j);
    }
    return result;
}

template <int K> inline Jet<K> operator+(const Jet<K> &a, const Jet<K> &b)
{
    return termwise<K>([&](int t) { return a.terms[t] + b.terms[t]; });
}

template <int K> inline Jet<K> operator-(const Jet<K> &a, const Jet<K> &b)
{
    return termwise<K>([&](int t) { return a.terms[t] - b.terms[t]; });
}

template <int K> inline Jet<K> operator*(const Jet<K> &a, const Pack &factor)
{
    return termwise<K>([&](int t) { return a.terms[t] * factor; });
}

template <int K> inline Jet<K> operator*(const Jet<K> &a, const Jet<K> &b)
{
    return assemble<K>(
        a.value() * b.value(), [&](int i) { return a.slope(i) * b.value() + a.value() * b.slope(i); },
        [&](int i, int j) {
            return a.curvature(i, j) * b.value() + a.slope(i) * b.slope(j) + a.slope(j) * b.slope(i) +
                   a.value() * b.curvature(i, j);
        });
}

// The product with a factor whose slope is 1 in the variables whose bits are set, and 0 in the rest.
template <int BITS, int K> inline Jet<K> times_linear(const Jet<K> &a, const Pack &factor)
{
    auto plus = [](int variable, const Pack &sum, const Pack &more) { return BITS >> variable & 1 ? sum + more : sum; };
    return assemble<K>(
        a.value() * factor, [&](int i) { return plus(i, a.slope(i) * factor, a.value()); },
        [&](int i, int j) { return plus(i, plus(j, a.curvature(i, j) * factor, a.slope(i)), a.slope(j)); });
}

// The same for a factor with this slope in every variable.
template <int K> inline Jet<K> times_linear(const Jet<K> &a, const Pack &factor, const Pack &slope)
{
    return assemble<K>(
        a.value() * factor, [&](int i) { return a.slope(i) * factor + a.value() * slope; },
        [&](int i, int j) { return a.curvature(i, j) * factor + (a.slope(i) + a.slope(j)) * slope; });
}

template <int K> inline Jet<K> where(const Mask &mask, const Jet<K> &yes, const Jet<K> &no)
{
    return termwise<K>([&](int t) { return where(mask, yes.terms[t], no.terms[t]); });
}

template <int K> inline Jet<K> provided(const Mask &condition, Jet<K> x)
{
    x.value() = provided(condition, x.value());
    return x;
}

// f(x), given f and its two derivatives there.
template <int K> inline Jet<K> chain(const Jet<K> &x, const Pack &value, const Pack &slope, const Pack &curvature)
{
    return assemble<K>(
        value, [&](int i) { return slope * x.slope(i); },
        [&](int i, int j) { return slope * x.curvature(i, j) + curvature * x.slope(i) * x.slope(j); });
}

// f(x, y), likewise.
template <int K> inline Jet<K> chain(const Jet<K> &x, const Jet<K> &y, const Jet<2> &f)
{
    return assemble<K>(
        f.value(), [&](int i) { return f.slope(0) * x.slope(i) + f.slope(1) * y.slope(i); },
        [&](int i, int j) {
            return f.slope(0) * x.curvature(i, j) + f.slope(1) * y.curvature(i, j) +
                   x.slope(i) * (f.curvature(0, 0) * x.slope(j) + f.curvature(1, 0) * y.slope(j)) +
                   y.slope(i) * (f.curvature(1, 0) * x.slope(j) + f.curvature(1, 1) * y.slope(j));
        });
}

template <int K> inline Jet<K> reciprocal(const Jet<K> &x)
{
    Pack inverse = 1 / x.value();
    Jet<K> relative = x * inverse;
    return chain(relative, 1, -1, 2) * inverse;
}

// The logarithm of something of this size, with these derivatives. Its value is the caller's to find.
template <int K> inline Jet<K> logarithm(const Pack &value, const Pack &size, const Jet<K> &derivatives)
{
    return chain(derivatives * (1 / size), value, 1, -1);
}

// The reverse: something of this size, whose logarithm has these derivatives.
template <int K> inline Jet<K> antilogarithm(const Pack &size, const Jet<K> &derivatives)
{
    return chain(derivatives, 1, 1, 1) * size;
}

} // namespace
