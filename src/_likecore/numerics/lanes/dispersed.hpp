// The negative binomial's regression, with a sample to each lane. The point's last entry is log(dispersion).
//
// The likelihood is not concave, and can peak again at a dispersion of 0. So a lane counts only far from there.
#pragma once

#include "climb.hpp"
#include "plain_laws.hpp"

namespace {

constexpr double GREATEST_LOG_VARIANCE = 0.25; // which keeps the edge as far away as NEAR_EDGE does

struct DispersedClimb : Climb<NegativeBinomial> {
    const TailCounts counts;
    Pack sum = 0;     // of the counts
    Pack log_spreads; // the sum of log(1 + dispersion * mean) / dispersion

    DispersedClimb(const LaneProblem &shared, const void *x, int samples) : Climb(shared), counts(shared, x, samples)
    {
        for (int j = 0; j < counts.length; j++)
            sum += counts.tails[j];
    }

    // Leaves each row's mean in `informations`, and returns the sum of the counts times their predictors.
    Pack find_means()
    {
        Pack products = 0, reach = 0;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack u = predict(row, point, problem.offsets[row]);
            informations[row] = u, products += outcomes[row] * u, reach += u * u;
        }
        exponentiate(informations, rows);
        return provided(reach < 700 * 700, products);
    }

    // After least squares of the logarithms, the level and the dispersion are matched by moments.
    void start()
    {
        start_counts();
        find_means();
        Pack means = 0, squares = 0, excess = 0;
        for (ptrdiff_t row = 0; row < rows; row++)
            means += informations[row];
        const Pack factor = sum / means;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack mean = factor * informations[row], residual = outcomes[row] - mean;
            squares += mean * mean, excess += residual * residual;
        }
        point[0] += log(factor), point[count] = provided(counts.rows > 0, log((excess - sum) / squares));
    }

    void evaluate()
    {
        Pack *const crossed = residuals, *const last = matrix + lower(count, 0);
        const Pack dispersion = exp(point[count]), shape = 1 / dispersion;
        Pack spreads = 1, slope = 0, information = 0, cross = 0;
        value = find_means();
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack odds = dispersion * informations[row], rest = 1 / (1 + odds), share = odds * rest;
            Pack expected = (outcomes[row] + shape) * share;
            slopes[row] = outcomes[row] - expected, informations[row] = expected * rest;
            crossed[row] = informations[row] - shape * share;
            spreads *= 1 + odds, slope += slopes[row], information += informations[row], cross += crossed[row];
            __builtin_prefetch((const void *)(following += 64), 0, 2);
        }
        score[0] = provided(value == value, slope), matrix[0] = information;
        weigh_columns(problem.columns, count - 1, slopes, rows, score + 1);
        weigh_columns(problem.products, lower(count, 0) - 1, informations, rows, matrix + 1);
        last[0] = cross;
        weigh_columns(problem.columns, count - 1, crossed, rows, last + 1);
        log_spreads = shape * log(spreads);
        score[count] = log_spreads + slope - sum, last[count] = log_spreads + 2 * cross - information;
        for (int j = 1; j < counts.length; j++) {
            Pack share = j / (shape + j), term = counts.tails[j] * share;
            score[count] += term, last[count] -= term - term * share;
        }
        score[count] = provided(dispersion * sum > LEAST_EXCESS * rows, score[count]);
    }

    // At the point of the last evaluation.
    Pack height()
    {
        const Pack dispersion = exp(point[count]);
        Pack total = constant + find_means() - log_spreads;
        for (ptrdiff_t row = 0; row < rows; row++)
            informations[row] = 1 + dispersion * informations[row];
        for (int j = 1; j < counts.length; j++)
            total += counts.tails[j] * log(1 + j * dispersion);
        take_logs(informations, rows);
        for (ptrdiff_t row = 0; row < rows; row++)
            total -= outcomes[row] * informations[row];
        return total;
    }

    // Returns the number of steps, or NaN for a lane that has not arrived.
    Pack run()
    {
        const double goal = problem.goal * problem.goal;
        Pack iterations = 0;
        for (int turn = 0;; turn++) {
            evaluate();
            Pack square = plan(), variance = -matrix[lower(count, count)];
            Mask is_far = (square > goal) & (variance < 4 * GREATEST_LOG_VARIANCE);
            if (!any(is_far) || turn == MOST_ITERATIONS) {
                loglik = height();
                advance(~Mask{});
                return provided((square <= goal) & (variance < GREATEST_LOG_VARIANCE), iterations);
            }
            const Pack length = 1 / at_least(abs(step[count]), 1);
            for (int i = 0; i < size; i++)
                step[i] *= length;
            advance(is_far);
            iterations += where(is_far, 1, 0);
        }
    }
};

ROUTINE void fit_dispersed(const LaneProblem *problem, const void *x, int samples, LaneFits *out)
{
    DispersedClimb climb(*problem, x, samples);
    climb.read(x, samples);
    climb.start();
    Pack iterations = climb.run();
    store(out->loglik, provided(climb.report(out) & (iterations >= 0), climb.loglik));
    store(out->iterations, iterations);
}

} // namespace
