// Newton's method, with a sample to each lane.
//
// The likelihood is concave in the point, so Newton needs no line search to be right: where its step is negligible and
// the errors are moderate, there is the one maximum (Bach 2010). A lane that does not get there ends as NaN.
#pragma once

#include "concave_laws.hpp"
#include "pack_algebra.hpp"
#include "peaks.hpp"

namespace {

constexpr int MOST_SIZE = MOST_LANE_COLUMNS + 1;
constexpr int MOST_ITERATIONS = 15;
constexpr double MODERATE_VARIANCE = 1e3; // in u. Towards a limit, a negligible step would need 1e16
constexpr double LEAST_SPREAD = 1e-6;     // of the mean square. Residuals with this much keep 13 digits
constexpr double LARGE_MEAN_COUNT = 128;  // beyond this, count * u and log(count!) cancel by more than 1e-13

// Amounts have u = stretch * residual / spread + columns @ point, with the residuals of least squares.
// If the law is SCALED, the stretch is the point's last entry. Counts have u = offset + columns @ point.
template <class Law> struct Climb {
    const LaneProblem problem;
    const int count = problem.count, size = count + (Law::SCALED || IS_DISPERSED<Law>), stride = padded(count - 1);
    const ptrdiff_t rows = problem.rows;
    Pack *const outcomes = (Pack *)problem.room; // counts, or 1 for an exact amount and 0 for a censored one
    Pack *const residuals = outcomes + rows, *const slopes = residuals + rows;
    Pack *const informations = slopes + rows;
    Pack constant = 0, events = 0, spread = 1, value, product, loglik;
    Pack level = 0; // how far the intercept of the sums is beyond the point's
    Pack fitted[MOST_SIZE + LANE_TILE], point[MOST_SIZE], step[MOST_SIZE], score[MOST_SIZE + LANE_TILE];
    Pack matrix[lower(MOST_SIZE, 0) + LANE_TILE]; // the information, and then minus its inverse
    Pack unpenalized[lower(MOST_SIZE, 0)], determinant; // with a penalty: that inverse without it, and its determinant
    Pack doubt; // above half of DOUBTFUL_VARIANCE where a row's variance, over 1 less its leverage, is above that
    uintptr_t following; // the next samples, which can arrive from memory while these climb

    explicit Climb(const LaneProblem &shared) : problem(shared) {}

    // One entry of each observation. Spare lanes repeat the last sample.
    template <class Number> void gather(const Number *x, int samples, int width, Pack *out) const
    {
        const Number *starts[PACKED];
        for (int lane = 0; lane < PACKED; lane++)
            starts[lane] = x + (lane < samples ? lane : samples - 1) * rows * width;
        for (ptrdiff_t row = 0; row < rows; row++)
            for (int k = 0; k < PARTS; k++) {
                Vector entries;
                for (int lane = 0; lane < LANES; lane++)
                    entries[lane] = starts[k * LANES + lane][row * width];
                out[row].parts[k] = entries;
            }
    }

    // Leaves the values in `residuals`, and any upper ends in `outcomes`.
    void read(const void *x, int samples)
    {
        auto read_from = [&](auto numbers) {
            gather(numbers, samples, 1 + problem.is_censored, residuals);
            if (problem.is_censored)
                gather(numbers + 1, samples, 2, outcomes);
        };
        following = uintptr_t(x) + samples * rows * (1 + problem.is_censored) * sizeof(double);
        problem.integers ? read_from((const int64_t *)x) : read_from((const double *)x);
    }

    Pack predict(ptrdiff_t row, const Pack *coefficients, const Pack &base) const
    {
        return combination(problem.columns + row * stride, coefficients + 1, count - 1, base + coefficients[0]);
    }

    // Of the values in `residuals`, which have this sum.
    void fit_least_squares(const Pack &sum)
    {
        fitted[0] = sum;
        weigh_columns(problem.columns, count - 1, residuals, rows, fitted + 1);
        for (int a = 0; a < count; a++)
            fitted[a] *= 1.0 / rows;
    }

    void start_counts()
    {
        Mask are_valid = ~Mask{};
        Pack total = 0, constants = 0, sum = 0;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack x = residuals[row];
            Mask is_count = within(x, 0, problem.most_count) & ((x + TWO_52) - TWO_52 == x);
            are_valid = are_valid & is_count, x = where(is_count, x, 0);
            total += x, constants += Law::constant(problem, x);
            outcomes[row] = x, residuals[row] = Law::rough_predictor(problem, x) - problem.offsets[row];
            sum += residuals[row];
        }
        constant = constants;
        fit_least_squares(sum);
        for (int a = 0; a < count; a++)
            point[a] = provided(are_valid & (total < LARGE_MEAN_COUNT * rows), fitted[a]);
    }

    // Turns the upper ends into events, and returns the lanes whose amounts are all ordinary.
    Mask check_amounts()
    {
        Mask are_valid = ~Mask{};
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack x = residuals[row], upper = problem.is_censored ? outcomes[row] : x;
            are_valid = are_valid & ((upper == x) | (upper == __builtin_inf()));
            are_valid = are_valid & within(x, Law::LOGS ? 1e-60 : -1e60, 1e60);
            outcomes[row] = where(upper == x, 1, 0);
        }
        return are_valid;
    }

    void start_amounts()
    {
        Mask are_valid = check_amounts();
        Pack exact = 0, logs = 0, sum = 0, squares = 0, left = 0;
        double offset_squares = 0;
        if constexpr (Law::LOGS)
            take_logs(residuals, rows);
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack x = residuals[row];
            double offset = problem.offsets[row];
            exact += outcomes[row], logs += outcomes[row] * x, squares += x * x;
            residuals[row] = x - offset, sum += x - offset, offset_squares += offset * offset;
        }
        constant = Law::LOGS ? -logs : 0, events = exact;
        fit_least_squares(sum);
        for (ptrdiff_t row = 0; row < rows; row++) {
            residuals[row] -= predict(row, fitted, 0);
            left += residuals[row] * residuals[row];
        }
        AmountStart start = Law::start(events / double(rows));
        Pack unit = 1;
        if constexpr (Law::SCALED) {
            spread = sqrt(left / double(rows)), point[count] = start.stretch, unit = start.stretch / spread;
            are_valid = are_valid & (left > LEAST_SPREAD * (squares + offset_squares)) & (squares > 1e-120);
        }
        // Censored rows do not follow the covariates, and so flatten the fit.
        Pack gain = unit * at_most(double(rows) / events - 1, 1);
        point[0] = provided(are_valid & (events > 0), start.level);
        for (int a = 1; a < count; a++)
            point[a] = -gain * fitted[a];
    }

    // Short loops are quicker than one, whose rows would each wait on a long chain of results.
    void evaluate()
    {
        Pack *const predictors = slopes, *const powers = informations; // each is read before it is replaced
        Pack unit = 1 / spread, stretch = Law::SCALED ? point[count] * unit : 1, reach = 0;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack u = predict(row, point, Law::COUNTS ? problem.offsets[row] : stretch * residuals[row]);
            Pack exponent = Law::exponent(u);
            predictors[row] = u, powers[row] = exponent, reach += exponent * exponent;
        }
        exponentiate(powers, rows);
        Pack values = 0, factors = 1, slope = 0, information = 0;
        for (ptrdiff_t row = 0; row < rows; row++) {
            RowTerms terms = Law::terms(problem, predictors[row], powers[row], outcomes[row]);
            values += terms.value, factors *= terms.factor, slope += terms.slope, information += terms.information;
            __builtin_prefetch((const void *)(following += 64), 0, 2);
            slopes[row] = terms.slope, informations[row] = terms.information;
        }
        value = values, product = factors, score[0] = provided(reach < 700 * 700, slope), matrix[0] = information;
        weigh_columns(problem.columns, count - 1, slopes, rows, score + 1);
        weigh_columns(problem.products, lower(count, 0) - 1, informations, rows, matrix + 1);
        if constexpr (IS_PENALIZED<Law>)
            add_penalty();
        if constexpr (Law::SCALED)
            add_stretch(unit);
        if constexpr (!Law::COUNTS && !Law::IS_NORMAL)
            settle_level();
        if constexpr (Law::SCALED) { // the terms of log(stretch)
            Pack inverse = 1 / point[count];
            score[count] += events * inverse, matrix[lower(count, count)] += events * inverse * inverse;
        }
    }

    // Firth's, with the bound of criteria/volume.pyx for its Hessian.
    void add_penalty()
    {
        const int pairs = lower(count, 0);
        Pack factors[lower(MOST_SIZE, 0)], sums[lower(MOST_SIZE, 0) + LANE_TILE], slope = 0, information = 0;
        for (int entry = 0; entry < pairs; entry++)
            unpenalized[entry] = matrix[entry];
        doubt = 0, determinant = sweep<MOST_SIZE>(count, unpenalized);
        for (int i = 0; i < count; i++)
            for (int j = 0; j <= i; j++)
                factors[lower(i, j)] = (i == j ? -0.5 : -1.0) * unpenalized[lower(i, j)];
        for (ptrdiff_t row = 0; row < rows; row++) {
            const double *products = problem.products + row * padded(pairs - 1);
            Pack half_variance = combination(products, factors + 1, pairs - 1, factors[0]);
            Pack share = informations[row] * half_variance;
            doubt = at_least(doubt, half_variance + DOUBTFUL_VARIANCE * share);
            InformationChange change = Law::change(problem, outcomes[row] - slopes[row], informations[row]);
            slopes[row] = share * change.slope, informations[row] = -share * change.curvature;
            slope += slopes[row], information += informations[row];
        }
        sums[0] = slope;
        weigh_columns(problem.columns, count - 1, slopes, rows, sums + 1);
        for (int a = 0; a < count; a++)
            score[a] += sums[a];
        sums[0] = information;
        weigh_columns(problem.products, pairs - 1, informations, rows, sums + 1);
        for (int entry = 0; entry < pairs; entry++)
            matrix[entry] += sums[entry];
    }

    // The determinant is in the user's columns, and the errors are without the penalty.
    void finish_penalty()
    {
        loglik += 0.5 * log(determinant);
        for (int a = 0; a < count; a++)
            loglik -= __builtin_log(__builtin_fabs(problem.basis[a * count + a]));
        for (int entry = 0; entry < lower(count, 0); entry++)
            matrix[entry] = unpenalized[entry];
    }

    // Makes the log-likelihood NaN for each sample that has a higher peak.
    void decline_lower_peaks(int samples, double *logliks)
    {
        PeakRows peak = problem.peak;
        auto lane_of = [](const Pack &values, int lane) { return values.parts[lane / LANES][lane % LANES]; };
        if (!any(2 * doubt > DOUBTFUL_VARIANCE))
            return;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack u = predict(row, point, problem.offsets[row]);
            residuals[row] = u, informations[row] = Law::terms(problem, u, exp(Law::exponent(u)), 0).information;
        }
        for (int lane = 0; lane < samples; lane++) {
            if (!(2 * lane_of(doubt, lane) > DOUBTFUL_VARIANCE) || logliks[lane] != logliks[lane])
                continue;
            for (ptrdiff_t row = 0; row < rows; row++) {
                peak.predictors[row] = lane_of(residuals[row], lane), peak.counts[row] = lane_of(outcomes[row], lane);
                peak.informations[row] = lane_of(informations[row], lane);
            }
            peak.subset_sets = 0;
            int set = 0, highest = 0;
            while (highest == 0 && lay_peak_starts(&peak, set))
                highest = highest_peak(&peak), set++;
            if (set == 0 || highest > 0)
                logliks[lane] = __builtin_nan("");
        }
    }

    // The intercept multiplies every row's hazard alike, so the sums at its best value follow from these.
    void settle_level()
    {
        Pack excess = score[0] / matrix[0];
        level = log1p(excess), value += events * level - score[0];
        for (int i = 0; i < size; i++)
            score[i] -= excess * matrix[lower(i, 0)];
        for (int entry = 0; entry < lower(size, 0); entry++)
            matrix[entry] *= 1 + excess;
    }

    // The last entry of the score, and the last row of the information.
    void add_stretch(const Pack &unit)
    {
        Pack *const crossed = informations, *const last = matrix + lower(count, 0);
        Pack slope = 0, cross = 0, information = 0;
        for (ptrdiff_t row = 0; row < rows; row++) {
            Pack residual = residuals[row] * unit, weighted = informations[row] * residual;
            slope += slopes[row] * residual, cross += weighted, information += weighted * residual;
            crossed[row] = weighted;
        }
        last[0] = cross;
        weigh_columns(problem.columns, count - 1, crossed, rows, last + 1);
        score[count] = slope, last[count] = information;
    }

    // Finds the step, and returns its squared length in standard errors.
    Pack plan()
    {
        Pack square = 0;
        sweep<MOST_SIZE>(size, matrix);
        for (int i = 0; i < size; i++) {
            Pack sum = 0;
            for (int j = 0; j < size; j++)
                sum -= matrix[lower(i, j)] * score[j];
            step[i] = sum, square += sum * score[i];
        }
        if constexpr (Law::SCALED) { // Chebyshev's correction for log(stretch), which has most of the third derivative
            Pack inverse = 1 / point[count], share = at_most(abs(step[count] * inverse), 0.3);
            for (int i = 0; i < size; i++)
                step[i] -= matrix[lower(i, count)] * (events * inverse * share * share);
        }
        return where(abs(level) < 0.5, square, 1); // sums that were moved further have lost digits
    }

    void advance(const Mask &lanes)
    {
        Pack length = 1;
        if constexpr (Law::SCALED) // the stretch must stay positive
            length = point[count] / at_least(-2 * step[count], point[count]);
        for (int i = 0; i < size; i++)
            point[i] = where(lanes, point[i] + length * step[i], point[i]);
        point[0] += where(lanes, level, 0);
    }

    // Returns the number of steps, or NaN for a lane that has not arrived.
    Pack run()
    {
        const double goal = problem.goal * problem.goal;
        Pack iterations = 0;
        for (int turn = 0;; turn++) { // a lane that has arrived stays put, and so gets the same sums again
            evaluate();
            Pack square = plan();
            Mask is_far = square > goal;
            if (!any(is_far) || turn == (IS_PENALIZED<Law> ? 2 : 1) * MOST_ITERATIONS) {
                loglik = value + constant + Law::power(problem) * log(product);
                if constexpr (Law::SCALED)
                    loglik += events * log(point[count] / spread);
                if constexpr (IS_PENALIZED<Law>)
                    finish_penalty();
                advance(~Mask{}); // this step is too short to change the rest, but doubles the estimates' digits
                return provided(square <= goal, iterations);
            }
            advance(is_far);
            iterations += where(is_far, 1, 0);
        }
    }

    // A normal sample without censoring starts at its maximum.
    Pack stay()
    {
        for (int i = 0; i < size; i++)
            for (int j = 0; j <= i; j++)
                matrix[lower(i, j)] = i != j ? 0 : (i < count ? -1 : -0.5) / rows;
        loglik = constant - double(rows) * (0.5 + log(SQRT_2PI * spread));
        return provided(point[0] == 0, 0);
    }

    // The family's parameters, and their derivatives in the point.
    void find_parameters(Pack *estimates, Pack (*jacobian)[MOST_SIZE]) const
    {
        Pack inverse = Law::SCALED ? 1 / point[count] : 1, sigma = spread * inverse, unit = Law::COUNTS ? 1 : -sigma;
        for (int i = 0; i < count; i++) {
            const double *basis = problem.basis + i * count;
            Pack shift = unit * combination(basis, point, count, 0);
            estimates[i] = Law::COUNTS ? shift : combination(basis, fitted, count, shift);
            for (int a = 0; a < count; a++)
                jacobian[i][a] = unit * basis[a];
            jacobian[i][count] = Law::COUNTS ? 0 : -shift * inverse, jacobian[count][i] = 0;
        }
        if constexpr (IS_DISPERSED<Law>)
            estimates[count] = exp(point[count]), jacobian[count][count] = estimates[count];
        if constexpr (Law::SCALED) {
            estimates[count] = Law::IS_NORMAL ? sigma : point[count] / spread;
            jacobian[count][count] = (Law::IS_NORMAL ? -inverse : inverse) * estimates[count];
            if (!Law::IS_NORMAL && problem.is_plain) { // the coefficient is the scale's logarithm
                estimates[0] = exp(estimates[0]);
                jacobian[0][0] *= estimates[0], jacobian[0][1] *= estimates[0];
            }
        }
    }

    // Returns the lanes whose errors are moderate and finite.
    Mask report(LaneFits *out) const
    {
        Pack estimates[MOST_SIZE], jacobian[MOST_SIZE][MOST_SIZE], mixed[MOST_SIZE], trace = 0;
        Mask are_finite = ~Mask{};
        find_parameters(estimates, jacobian);
        for (int i = 0; i < size; i++) {
            Pack entry;
            for (int a = 0; a < size; a++) {
                entry = 0;
                for (int b = 0; b < size; b++)
                    entry -= matrix[lower(a, b)] * jacobian[i][b];
                mixed[a] = entry;
            }
            for (int j = 0; j <= i; j++) {
                entry = 0;
                for (int a = 0; a < size; a++)
                    entry += mixed[a] * jacobian[j][a];
                store(out->covariance[i][j], entry);
            }
            store(out->estimates[i], estimates[i]), store(out->errors[i], sqrt(entry));
            trace -= matrix[lower(i, i)], are_finite = are_finite & within(entry, 1e-280, 1e280);
        }
        return are_finite & (trace < MODERATE_VARIANCE);
    }
};

template <class Law> ROUTINE void fit(const LaneProblem *problem, const void *x, int samples, LaneFits *out)
{
    Climb<Law> climb(*problem);
    climb.read(x, samples);
    if constexpr (Law::COUNTS)
        climb.start_counts();
    else
        climb.start_amounts();
    Pack iterations = Law::IS_NORMAL && !problem->is_censored ? climb.stay() : climb.run();
    store(out->loglik, provided(climb.report(out) & (iterations >= 0), climb.loglik));
    store(out->iterations, iterations);
    if constexpr (IS_PENALIZED<Law>)
        climb.decline_lower_peaks(samples, out->loglik);
}

} // namespace
