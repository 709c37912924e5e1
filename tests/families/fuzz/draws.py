"""Awkward data from NumPy. Each function returns columns by name, and `x` has one sample per row."""

import numpy as np
from scipy import special

MOST_COUNT = 2.0**53


def decades(rng, low, high, size=None):
    return 10.0 ** rng.uniform(low, high, size)


def usual_or_extreme(rng, usual, extreme, size=None):
    return np.where(rng.random(size) < 0.6, decades(rng, *usual, size), decades(rng, *extreme, size))


def unit(rng, span):
    return decades(rng, -span, span) if rng.random() < 0.5 else 1.0


def some_samples(rng, x, share):
    return rng.random((len(x),) + (1,) * (x.ndim - 1)) < share


def with_outliers(rng, x):
    x = x.copy()
    chosen = np.flatnonzero(some_samples(rng, x, 0.15))
    for _ in range(rng.integers(1, 4)):
        x[chosen, rng.integers(x.shape[1])] *= decades(rng, -9, 9, (len(chosen), *x.shape[2:]))
    return x


def with_ties(rng, x):
    share = some_samples(rng, x, 0.15) * rng.uniform(0, 1.2, (len(x), 1)).reshape(-1, *[1] * (x.ndim - 1))
    return np.where(rng.random(x.shape[:2] + (1,) * (x.ndim - 2)) < share, x[:, :1], x)


def spoiled(rng, x):
    """Some samples get outliers, ties or coarse rounding, and some shrink to within a few bits of a constant."""
    x = with_ties(rng, with_outliers(rng, x))
    mantissa, exponent = np.frexp(x)
    x = np.where(some_samples(rng, x, 0.1), np.ldexp(np.round(mantissa * 4) / 4, exponent), x)
    blur = decades(rng, -16.5, -3, len(x)).reshape(-1, *[1] * (x.ndim - 1))
    return np.where(some_samples(rng, x, 0.1), x[:, :1] * (1 + blur * rng.standard_normal(x.shape)), x)


def one_of(rng, *laws):
    return laws[rng.integers(len(laws))]()


def raw_positives(rng, sets, n):
    shape, size = usual_or_extreme(rng, (-0.5, 1.3), (-1.5, 7), (sets, 1)), (sets, n)
    x = one_of(
        rng,
        lambda: rng.gamma(shape, 1 / shape, size),
        lambda: rng.weibull(shape, size),
        lambda: rng.lognormal(0, 1 / shape, size),
        lambda: 1 / rng.power(np.maximum(shape, 0.1), size),
        lambda: rng.uniform(0, 1, size),
        lambda: rng.lognormal(shape % 9 * rng.integers(0, 2, size), 0.1),
    )
    return np.clip(x, 1e-40, 1e40)


def raw_reals(rng, sets, n):
    size = sets, n
    x = one_of(
        rng,
        lambda: rng.standard_normal(size),
        lambda: rng.standard_t(decades(rng, -0.5, 2, (sets, 1)), size),
        lambda: rng.laplace(size=size),
        lambda: rng.uniform(-1, 1, size),
        lambda: rng.standard_normal(size) + decades(rng, 0, 3, (sets, 1)) * rng.integers(0, 3, size),
        lambda: rng.integers(-2, 3, size),
        lambda: raw_positives(rng, sets, n),
    )
    return np.clip(x, -1e15, 1e15) + rng.choice([0, 0, 1, -1], (sets, 1)) * decades(rng, -2, 10, (sets, 1))


def positives(rng, sets, n, span=200):
    return {"x": spoiled(rng, raw_positives(rng, sets, n)) * unit(rng, span)}


def waits(rng, sets, n):
    x = positives(rng, sets, n)["x"]
    return {"x": x * (rng.random(x.shape) > rng.choice([0, 0, 0.5, 0.9], (sets, 1)))}


def reals(rng, sets, n, span=200):
    return {"x": spoiled(rng, raw_reals(rng, sets, n)) * unit(rng, span)}


def moderate_reals(rng, sets, n):
    return reals(rng, sets, n, span=60)


def moderate_positives(rng, sets, n):
    return positives(rng, sets, n, span=10)


def proportions(rng, sets, n):
    x = one_of(
        rng,
        lambda: rng.beta(*usual_or_extreme(rng, (-0.5, 1.5), (-2.5, 9), (2, sets, 1)), (sets, n)),
        lambda: special.expit(rng.normal(0, decades(rng, -3, 2, (sets, 1)), (sets, n))),
        lambda: raw_positives(rng, sets, n) * decades(rng, -60, -1),
    )
    return {"x": np.clip(spoiled(rng, x), 1e-200, 1 - 2**-53)}


def spoiled_counts(rng, x, most):
    x = with_ties(rng, with_outliers(rng, x.astype(float)))
    x *= rng.random(x.shape) > some_samples(rng, x, 0.15) * rng.random((len(x), 1))
    return np.minimum(np.round(x), most)


def counts(rng, sets, n):
    mean, size = usual_or_extreme(rng, (-1, 2), (-3, 15.9), (sets, 1)), (sets, n)
    shape = usual_or_extreme(rng, (-1, 1.5), (-3, 12), (sets, 1))
    x = one_of(
        rng,
        lambda: rng.poisson(mean, size),
        lambda: rng.poisson(np.minimum(rng.gamma(shape, mean / shape, size), MOST_COUNT)),
        lambda: rng.poisson(np.minimum(rng.gamma(shape, mean / shape, size), MOST_COUNT)),
        lambda: rng.binomial(np.ceil(mean).astype(int), rng.random((sets, 1)), size),
        lambda: mean * raw_positives(rng, sets, n),
    )
    return {"x": spoiled_counts(rng, x, MOST_COUNT)}


def positive_counts(rng, sets, n):
    return {"x": np.maximum(counts(rng, sets, n)["x"], 1)}


def successes(rng, sets, n):
    most, size = usual_or_extreme(rng, (0, 2), (0, 15.9), (sets, 1)), (sets, n)
    trials = np.floor(
        one_of(
            rng,
            lambda: most * np.ones(size),
            lambda: (most + 1) * rng.random(size),
            lambda: most ** rng.random(size),
            lambda: np.where(rng.random(size) < 0.3, most, rng.integers(1, 9, size)),
        )
    )
    p = usual_or_extreme(rng, (-1, -0.01), (-15, -0.01), (sets, 1))
    precision = usual_or_extreme(rng, (-0.5, 2), (-3, 12), (sets, 1))
    chance = rng.beta(p * precision, (1 - p) * precision, size) if rng.random() < 0.7 else p
    x = spoiled_counts(rng, rng.binomial(trials.astype(int), chance), trials)
    return {"x": np.where(some_samples(rng, x, 0.5), trials - x, x), "trials": trials}


def cells(rng, sets, n):
    p = rng.dirichlet(np.full(rng.integers(2, 7), decades(rng, -1, 2)), (sets, 1))
    totals = usual_or_extreme(rng, (0, 2), (0, 15.9), (sets, 1)) * rng.random((sets, n))
    return {"x": with_ties(rng, rng.multinomial(totals.astype(int), p).astype(float))}


def vectors(rng, sets, n, width=None):
    width = width or rng.choice([1, 2, 3, 3, 4, 8])
    x = np.stack([raw_reals(rng, sets, n) for _ in range(width)], axis=-1)
    if width > 1:
        x[..., -1] = 2 * x[..., 0] + x[..., -1] * usual_or_extreme(rng, (-1, 2), (-20, 0), (sets, 1))
    return {"x": spoiled(rng, x) * [unit(rng, 50) for _ in range(width)]}


def pairs(rng, sets, n):
    return vectors(rng, sets, n, width=2)


def lifetimes(rng, sets, n):
    """Right-censored at one time for all, or at a time for each."""
    x = moderate_positives(rng, sets, n)["x"]
    limit = x[:, -1:] * rng.lognormal(rng.normal(0, 1, (sets, 1)), rng.choice([0, 1], (sets, 1)), (sets, n))
    return {"x": np.minimum(x, limit), "event": (x <= limit).astype(float)}


def covariate(rng, sets, n):
    """A column `z` that all samples share, and each sample's linear predictor."""
    z = one_of(rng, lambda: rng.normal(size=n), lambda: rng.integers(0, 2, n), lambda: rng.lognormal(size=n))
    z = np.where(np.arange(n) < 2, np.arange(n), z)  # so that the design has full rank
    predictor = rng.normal(0, 2, (sets, 1)) + rng.normal(0, decades(rng, -1, 0.7, (sets, 1))) * z
    return np.tile((z + rng.choice([0, 0, 2000])) * unit(rng, 8), (sets, 1)), np.clip(predictor, -20, 20)


def counts_on_a_line(rng, sets, n):
    z, predictor = covariate(rng, sets, n)
    x = rng.poisson(np.exp(predictor) * rng.lognormal(0, rng.choice([0, 1], (sets, 1)), (sets, n)))
    return {"x": spoiled_counts(rng, x, 1e12), "z": z}


def bits_on_a_line(rng, sets, n):
    z, predictor = covariate(rng, sets, n)
    return {"x": rng.binomial(1, special.expit(predictor)).astype(float), "z": z}


def reals_on_a_line(rng, sets, n):
    z, predictor = covariate(rng, sets, n)
    return {"x": with_ties(rng, predictor + raw_reals(rng, sets, n)) * unit(rng, 30), "z": z}


def positives_on_a_line(rng, sets, n):
    z, predictor = covariate(rng, sets, n)
    noise = rng.weibull(decades(rng, -0.5, 2, (sets, 1)), (sets, n))
    return {"x": with_ties(rng, with_outliers(rng, np.exp(predictor) * noise)) * unit(rng, 30), "z": z}
