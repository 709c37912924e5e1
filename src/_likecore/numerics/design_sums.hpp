// From a design's columns to a linear predictor, and from the rows' terms back to sums over the columns.
#pragma once

#include "kernels.h"
#include "vectors.hpp"

namespace {

template <int N> struct Count {
    static constexpr int value = N;
};

// Calls work(first, Count<N>()) for runs of up to MOST items, so that a loop over a run unrolls into registers.
template <int MOST, class Work> inline void each_run(int first, int end, Work work)
{
    for (; first + MOST <= end; first += MOST)
        work(first, Count<MOST>());
    if constexpr (MOST > 1)
        each_run<MOST - 1>(first, end, work);
}

KERNEL void combine(const Addend *addends, int count, double constant, ptrdiff_t n, double *out)
{
    if (count == 0)
        each_place(0, n, [&](auto place) { place.store(out, place.all(constant)); });
    each_run<3>(0, count, [&](int first, auto size) {
        Addend own[size.value]; // which the stores cannot alias
        for (int a = 0; a < size.value; a++)
            own[a] = addends[first + a];
        each_place(0, n, [&](auto place) {
            auto sum = first ? place.load(out, 0.0) : place.all(constant);
            for (const Addend &each : own)
                sum = sum + each.factor * (place.load(each.column, 0.0) - each.centre);
            place.store(out, sum);
        });
    });
}

KERNEL void add_dots(const double *const *columns, int count, const double *weight, ptrdiff_t n, double *out)
{
    each_run<4>(0, count, [&](int first, auto size) {
        Sum sums[size.value];
        each_place(0, n, [&](auto place) {
            auto w = place.load(weight, 0.0);
            for (int a = 0; a < size.value; a++)
                sums[a] += w * place.load(columns[first + a], 0.0);
        });
        for (int a = 0; a < size.value; a++)
            out[first + a] += total(sums[a].lanes);
    });
}

template <int A, int B, bool ON_DIAGONAL>
inline void add_tile(const double *const *columns, int top, int left, const double *weight, ptrdiff_t n, double *triangle)
{
    Vector sums[A][B] = {};
    each_vector(0, n, [&](auto place) {
        Vector w = place.load(weight, 0.0).parts[0];
        for (int a = 0; a < A; a++) {
            Vector weighted = w * place.load(columns[top + a], 0.0).parts[0];
            for (int b = 0; b < (ON_DIAGONAL ? a + 1 : B); b++)
                sums[a][b] += weighted * place.load(columns[left + b], 0.0).parts[0];
        }
    });
    for (int a = 0; a < A; a++)
        for (int b = 0; b < (ON_DIAGONAL ? a + 1 : B); b++)
            triangle[(top + a) * (top + a + 1) / 2 + left + b] += total(sums[a][b]);
}

constexpr int WIDE = 32;        // columns. From here on it pays to weight a few of them once, for all their tiles
constexpr int PANEL_ROWS = 256; // four columns of these stay in the first cache

template <int A, int B>
inline void add_panel_tile(const double (*panel)[PANEL_ROWS], const double *const *columns, int top, int left,
                           ptrdiff_t n, double *triangle)
{
    Vector sums[A][B] = {};
    each_vector(0, n, [&](auto place) {
        Vector across[B];
        for (int b = 0; b < B; b++)
            across[b] = place.load(columns[left + b], 0.0).parts[0];
        for (int a = 0; a < A; a++) {
            Vector weighted = place.load(panel[a], 0.0).parts[0];
            for (int b = 0; b < B; b++)
                sums[a][b] += weighted * across[b];
        }
    });
    for (int a = 0; a < A; a++)
        for (int b = 0; b < B; b++)
            triangle[(top + a) * (top + a + 1) / 2 + left + b] += total(sums[a][b]);
}

// Tiles of four by three, with no product but those that are summed.
KERNEL __attribute__((noinline)) void add_wide_products(const double *const *columns, Span down, Span across,
                                                        const double *weight, ptrdiff_t n, double *triangle)
{
    alignas(64) double panel[4][PANEL_ROWS];
    bool is_square = down.first == across.first;
    each_run<4>(down.first, down.end, [&](int top, auto height) {
        for (int a = 0; a < height.value; a++)
            each_place(0, n, [&](auto place) {
                place.store(panel[a], place.load(weight, 0.0) * place.load(columns[top + a], 0.0));
            });
        each_run<3>(across.first, is_square ? top : across.end, [&](int left, auto width) {
            add_panel_tile<decltype(height)::value, width.value>(panel, columns, top, left, n, triangle);
        });
        if (is_square)
            add_tile<height.value, height.value, true>(columns, top, top, weight, n, triangle);
    });
}

// Tiles of three by three keep their sums in AVX2's registers.
KERNEL void add_products(const double *const *columns, Span down, Span across, const double *weight, ptrdiff_t n,
                         double *triangle)
{
    if (across.end - across.first >= WIDE && n <= PANEL_ROWS)
        return add_wide_products(columns, down, across, weight, n, triangle);
    bool is_square = down.first == across.first;
    each_run<3>(down.first, down.end, [&](int top, auto height) {
        each_run<3>(across.first, is_square ? top : across.end, [&](int left, auto width) {
            add_tile<decltype(height)::value, width.value, false>(columns, top, left, weight, n, triangle);
        });
        if (is_square)
            add_tile<height.value, height.value, true>(columns, top, top, weight, n, triangle);
    });
}

} // namespace
