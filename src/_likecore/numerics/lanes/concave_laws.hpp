// Log-densities that are concave in u. For counts, u is the linear predictor; for amounts, the standardised residual.
#pragma once

#include "../vector_tails/incomplete.hpp"
#include "lanes.h"

namespace {

// Each law has one `exponent`, whose exponential its `terms` are given.
// A row's log-density is value + power * log(factor), so that one logarithm serves all the rows.
struct RowTerms {
    Pack value, factor, slope, information;
};

// Amounts start from u = level + stretch * (the residual of least squares).
struct AmountStart {
    Pack level, stretch;
};

struct Poisson {
    static constexpr bool COUNTS = true, SCALED = false, IS_NORMAL = false;

    static double power(const LaneProblem &) { return 0; }
    static Pack rough_predictor(const LaneProblem &, const Pack &count) { return log(count + 0.5); }

    static Pack constant(const LaneProblem &problem, const Pack &count)
    {
        return -look_up(problem.log_factorials, count);
    }

    static Pack exponent(const Pack &u) { return u; }

    static RowTerms terms(const LaneProblem &, const Pack &u, const Pack &mean, const Pack &count)
    {
        return {count * u - mean, 1, count - mean, mean};
    }

    static Pack look_up(const double *table, Pack index)
    {
        for (Vector &each : index.parts)
            for (int lane = 0; lane < LANES; lane++)
                each[lane] = table[int(each[lane])];
        return index;
    }
};

// Its climb is in dispersed.hpp.
struct NegativeBinomial : Poisson {};

template <class Law> constexpr bool IS_DISPERSED = false;
template <> constexpr bool IS_DISPERSED<NegativeBinomial> = true;

struct Binomial {
    static constexpr bool COUNTS = true, SCALED = false, IS_NORMAL = false;

    static double power(const LaneProblem &problem) { return -problem.most_count; }

    // Least squares of this are Newton's step from 0.
    static Pack rough_predictor(const LaneProblem &problem, const Pack &count)
    {
        return count * (4 / problem.most_count) - 2;
    }

    static Pack constant(const LaneProblem &problem, const Pack &count)
    {
        if (problem.most_count == 1)
            return 0;
        return Poisson::constant(problem, count) + Poisson::constant(problem, problem.most_count - count) +
               problem.log_factorials[int(problem.most_count)];
    }

    // In terms of the less likely outcome, whose probability keeps its digits.
    static Pack exponent(const Pack &u) { return -abs(u); }

    static RowTerms terms(const LaneProblem &problem, const Pack &u, const Pack &odds, const Pack &count)
    {
        Pack share = odds / (1 + odds), expected = problem.most_count * share;
        Pack rarer = where(u > 0, problem.most_count - count, count), excess = rarer - expected;
        return {-rarer * abs(u), 1 + odds, where(u > 0, -excess, excess), expected - expected * share};
    }
};

// The derivatives of the logarithm of a row's information, which Firth's penalty needs.
struct InformationChange {
    Pack slope, curvature;
};

struct FirthPoisson : Poisson {
    static InformationChange change(const LaneProblem &, const Pack &, const Pack &) { return {1, 0}; }
};

struct FirthBinomial : Binomial {
    static InformationChange change(const LaneProblem &problem, const Pack &mean, const Pack &information)
    {
        const double unit = 2 / problem.most_count;
        return {1 - unit * mean, -unit * information};
    }
};

template <class Law> constexpr bool IS_PENALIZED = false;
template <> constexpr bool IS_PENALIZED<FirthPoisson> = true;
template <> constexpr bool IS_PENALIZED<FirthBinomial> = true;

struct Weibull {
    static constexpr bool COUNTS = false, SCALED = true, LOGS = true, IS_NORMAL = false;

    static double power(const LaneProblem &) { return 0; }

    // By the moments of Gumbel's law.
    static AmountStart start(const Pack &share_exact) { return {log(share_exact) - 0.5772156649, 1.2825498302}; }

    static Pack exponent(const Pack &u) { return u; }

    static RowTerms terms(const LaneProblem &, const Pack &u, const Pack &hazard, const Pack &event)
    {
        return {event * u - hazard, 1, event - hazard, hazard};
    }
};

struct Exponential : Weibull {
    static constexpr bool SCALED = false;
};

struct Normal {
    static constexpr bool COUNTS = false, SCALED = true, LOGS = false, IS_NORMAL = true;

    static double power(const LaneProblem &) { return 1; }

    // Censoring lowers and narrows the values.
    static AmountStart start(const Pack &share_exact) { return {share_exact - 1, sqrt(share_exact)}; }

    static Pack exponent(const Pack &u) { return -0.5 * u * u; }

    static RowTerms terms(const LaneProblem &, const Pack &u, const Pack &bell, const Pack &event)
    {
        Mask is_exact = event > 0, is_above = u > 0;
        Pack scaled = scaled_normal_tail(abs(u));
        Pack tail = where(is_above, scaled, 1 - bell * scaled);
        Pack hazard = where(is_above, 1, bell) / (SQRT_2PI * tail);
        return {where(is_exact | is_above, exponent(u), 0), where(is_exact, 1 / SQRT_2PI, tail),
                -where(is_exact, u, hazard), where(is_exact, 1, hazard * (hazard - u))};
    }
};

struct LogNormal : Normal {
    static constexpr bool LOGS = true;
};

} // namespace
