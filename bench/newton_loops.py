"""What an expert would write in Numba for one regression: Newton's steps, no checks, and only the estimates.

Each design's first column is the intercept. A sample that does not converge gets NaN. `terms` is a tuple
with an entry for each column: Numba compiles for its length, so the loops over coefficients unroll as if written out.
"""

import math

import numba
import numpy as np

STEP = 1e-5  # Newton converges quadratically, so a step this small leaves an error near 1e-10
ITERATIONS = 25

compiled = numba.njit(fastmath=True, error_model="numpy", cache=True)
inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")


@inlined
def predictor(design, i, beta):
    total = 0.0
    for j in range(len(beta)):
        total += design[i, j] * beta[j]
    return total


@inlined
def add_row(design, i, slope, weight, score, information):
    for j in range(len(score)):
        score[j] += slope * design[i, j]
        weighted = weight * design[i, j]
        for k in range(j + 1):
            information[j, k] += weighted * design[i, k]


@inlined
def newton_step(beta, score, information, last_is_positive=False):
    """Moves `beta` by Cholesky's method, clears the sums, and says whether the step was negligible."""
    size = len(beta)
    for j in range(size):
        for k in range(j + 1):
            rest = information[j, k]
            for m in range(k):
                rest -= information[j, m] * information[k, m]
            information[j, k] = math.sqrt(max(rest, 1e-300)) if k == j else rest / information[k, k]
        for k in range(j):
            score[j] -= information[j, k] * score[k]
        score[j] /= information[j, j]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            score[j] -= information[k, j] * score[k]
        score[j] /= information[j, j]
    length, fraction = 0.0, 1.0
    if last_is_positive and score[-1] < -beta[-1] / 2:
        fraction = -beta[-1] / 2 / score[-1]
    for j in range(size):
        beta[j] += fraction * score[j]
        length += abs(score[j])
    score[:] = 0
    information[:] = 0
    return length < STEP


@inlined
def workspace(count, size):
    return np.full((count, size), np.nan), np.empty(size), np.zeros(size), np.zeros((size, size))


@compiled
def logistic(terms, design, rows, trials):
    estimates, beta, score, information = workspace(len(rows), len(terms))
    for index, y in enumerate(rows):
        share = y.mean() / trials
        beta[:] = 0
        beta[0] = math.log(share / (1 - share))
        for _ in range(ITERATIONS):
            for i in range(len(y)):
                p = 1 / (1 + math.exp(-predictor(design, i, beta)))
                add_row(design, i, y[i] - trials * p, trials * p * (1 - p), score, information)
            if newton_step(beta, score, information):
                estimates[index] = beta
                break
    return estimates


@compiled
def poisson(terms, design, rows):
    estimates, beta, score, information = workspace(len(rows), len(terms))
    for index, y in enumerate(rows):
        beta[:] = 0
        beta[0] = math.log(y.mean())
        for _ in range(ITERATIONS):
            for i in range(len(y)):
                mu = math.exp(predictor(design, i, beta))
                add_row(design, i, y[i] - mu, mu, score, information)
            if newton_step(beta, score, information):
                estimates[index] = beta
                break
    return estimates


@compiled
def exponential(terms, design, rows):
    estimates, beta, score, information = workspace(len(rows), len(terms))
    for index, y in enumerate(rows):
        beta[:] = 0
        beta[0] = math.log(y.mean())
        for _ in range(ITERATIONS):
            for i in range(len(y)):
                ratio = y[i] * math.exp(-predictor(design, i, beta))
                add_row(design, i, ratio - 1, ratio, score, information)
            if newton_step(beta, score, information):
                estimates[index] = beta
                break
    return estimates


@compiled
def censored_weibull(times, events):
    """Newton on the shape's profile score, from the log-moment start."""
    n = times.shape[1]
    estimates, logs = np.full((len(times), 2), np.nan), np.empty(n)
    for index in range(len(times)):
        failures, centre = 0, 0.0
        for i in range(n):
            logs[i] = math.log(times[index, i])
            failures, centre = failures + events[index, i], centre + events[index, i] * logs[i]
        centre /= failures
        for i in range(n):
            logs[i] -= centre
        shape = math.pi / math.sqrt(6) / logs.std()
        for _ in range(ITERATIONS):
            total = first = second = 0.0
            for i in range(n):
                power = math.exp(shape * logs[i])
                total, first, second = total + power, first + power * logs[i], second + power * logs[i] ** 2
            mean = first / total
            step = (1 / shape - mean) / (second / total - mean**2 + 1 / shape**2)
            shape += max(step, -shape / 2)
            if abs(step) < STEP * shape:
                estimates[index] = shape, math.exp(centre + (math.log(total / failures) + step * mean) / shape)
                break
    return estimates


@inlined
def start_lifetimes(times, columns, beta):
    """Puts the log times in the last column, and standardises them by their moments."""
    n, total, squares = len(times), 0.0, 0.0
    for i in range(n):
        columns[i, -1] = log = math.log(times[i])
        total, squares = total + log, squares + log * log
    beta[:] = 0
    beta[-1] = 1 / math.sqrt(squares / n - (total / n) ** 2)
    beta[0] = -beta[-1] * total / n


@compiled
def weibull_regression(terms, design, times, events):
    """In the concave form z = shape * log(time) + design @ gamma. Gives the shape, then the log scale's terms."""
    n, size = len(design), len(terms)
    estimates, beta, score, information = workspace(len(times), size + 1)
    columns = np.column_stack((design, np.empty(n)))
    for index, event in enumerate(events):
        failures = event.sum()
        start_lifetimes(times[index], columns, beta)
        beta *= math.pi / math.sqrt(6)
        beta[0] += math.log(failures / n) - np.euler_gamma
        for _ in range(ITERATIONS):
            for i in range(n):
                hazard = math.exp(predictor(columns, i, beta))
                add_row(columns, i, event[i] - hazard, hazard, score, information)
            score[size] += failures / beta[size]
            information[size, size] += failures / beta[size] ** 2
            if newton_step(beta, score, information, True):
                estimates[index, 0] = beta[size]
                for j in range(size):
                    estimates[index, j + 1] = -beta[j] / beta[size]
                break
    return estimates


@compiled
def log_normal_regression(terms, design, times, events):
    """In the concave form z = log(time) / sigma + design @ gamma. Gives mu's terms, then sigma."""
    n, size = len(design), len(terms)
    estimates, beta, score, information = workspace(len(times), size + 1)
    columns = np.column_stack((design, np.empty(n)))
    for index, event in enumerate(events):
        failures = event.sum()
        start_lifetimes(times[index], columns, beta)
        for _ in range(ITERATIONS):
            for i in range(n):
                z = predictor(columns, i, beta)
                slope, weight = -z, 1.0
                if not event[i]:
                    hazard = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(z / math.sqrt(2))
                    slope, weight = -hazard, hazard * (hazard - z)
                add_row(columns, i, slope, weight, score, information)
            score[size] += failures / beta[size]
            information[size, size] += failures / beta[size] ** 2
            if newton_step(beta, score, information, True):
                for j in range(size):
                    estimates[index, j] = -beta[j] / beta[size]
                estimates[index, size] = 1 / beta[size]
                break
    return estimates
