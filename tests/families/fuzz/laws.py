"""Each family as the rival optimiser sees it. Nothing here uses likecore."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import exp, log, log1p
from scipy.special import betaln, expit, gammaln, log_ndtr, logit, xlog1py, xlogy

from tests.families.fuzz.theory import heaviest_tie
from tests.support import exact
from tests.support.exact import mp


class Coordinate(NamedTuple):
    """A parameter's rough value, and how `size` unbounded steps move it within its range."""

    value: object
    move: Callable
    size: int = 1


class Law(NamedTuple):
    in_doubles: Callable  # the log-density of each row
    in_mpmath: Callable  # that of one row
    coordinates: Callable  # from a sample's columns
    is_spike: Callable = lambda x, **point: False
    more_starts: Callable = lambda x: []


def real(value, scale):
    return Coordinate(value, lambda at, steps: at + scale * steps.reshape(np.shape(at)), np.size(value))


def positive(value, least=1e-300):
    return Coordinate(value or 1.0, lambda at, steps: min(max(at * exp(steps[0]), least), 1e300))


def chance(value):
    return Coordinate(value, lambda at, steps: min(max(expit(logit(at) + steps[0]), 1e-40), 1 - 2**-53))


def correlation():
    return Coordinate(0.0, lambda at, steps: np.tanh(np.arctanh(at) + steps[0]) * (1 - 2**-53))


def shares(size):
    def move(at, steps):
        weights = at * exp(steps - steps.max())
        return weights / weights.sum()

    return Coordinate(np.full(size, 1 / size), move, size)


def covariance(spreads):
    lower = np.tril_indices(len(spreads))

    def move(at, steps):
        factor = np.eye(len(spreads))
        factor[lower] += steps / 3
        root = np.linalg.cholesky(at) @ factor
        return root @ root.T

    return Coordinate(np.diag(spreads**2), move, len(lower[0]))


def spread(x):
    return abs(x - np.median(x)).mean() or abs(x).max() or 1.0


def location_and_scale(x, **_):
    return {"mu": real(np.median(x), spread(x)), "sigma": positive(spread(x))}


def shape_and_scale(x, **_):
    return {"shape": positive(1), "scale": positive(np.median(x))}


def share_of_successes(x, trials=1, **_):
    return {"p": chance((x.sum() + 0.5) / (np.sum(trials) + 2))}


def log_choose(n, k):
    return -log1p(n) - betaln(k + 1, n - k + 1)


def poisson(x, mu):
    return xlogy(x, mu) - mu - gammaln(x + 1)


def binomial(x, trials, p):
    return log_choose(trials, x) + xlogy(x, p) + xlog1py(trials - x, -p)


def negative_binomial(x, mu, dispersion):
    size, odds = 1 / dispersion, mu * dispersion
    return -betaln(size, x + 1) - log(x + size) - x * log1p(1 / odds) - size * log1p(odds)


def beta_binomial(x, trials, p, rho):
    a, b = p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho
    return log_choose(trials, x) + betaln(x + a, trials - x + b) - betaln(a, b)


def normal(x, mu, sigma):
    return -(((x - mu) / sigma) ** 2 + log(2 * np.pi)) / 2 - log(sigma)


def weibull(x, shape, scale):
    power = shape * log(x / scale)
    return log(shape) - log(x) + power - exp(power)


def student_t(x, df, mu, sigma):
    return -betaln(df / 2, 0.5) - log(df) / 2 - log(sigma) - (df + 1) / 2 * log1p(((x - mu) / sigma) ** 2 / df)


def multivariate_normal(x, mu, cov):
    root = np.linalg.cholesky(cov)
    return normal((x - mu) @ np.linalg.inv(root).T, 0, 1).sum(axis=1) - log(np.diag(root)).sum()


def bivariate_normal(x, mu1, mu2, sigma1, sigma2, rho):
    given_first = mu2 + rho * sigma2 * (x[:, 0] - mu1) / sigma1
    return normal(x[:, 0], mu1, sigma1) + normal(x[:, 1], given_first, sigma2 * np.sqrt(1 - rho**2))


def inside_clusters(x):
    """With heavy tails, each cluster of values can hold a maximum."""
    gaps = np.diff(np.unique(x))
    sigma = 5 * np.median(gaps) if gaps.size else spread(x)
    return [{"df": 0.25, "mu": mu, "sigma": sigma} for mu in np.quantile(x, [0.15, 0.5, 0.85], method="nearest")]


def exact_multinomial(x, p):
    return exact.multinomial(x, [each / mp.fsum(p) for each in p])  # doubles sum to 1 only roughly


POISSON = Law(poisson, exact.poisson, lambda x, **_: {"mu": positive(x.mean())})
BINOMIAL = Law(binomial, exact.binomial, share_of_successes)
NEGATIVE_BINOMIAL = Law(
    negative_binomial,
    exact.negative_binomial,
    lambda x, **_: {"mu": positive(x.mean()), "dispersion": positive(0.3, least=1e-40)},
)
BETA_BINOMIAL = Law(
    beta_binomial, exact.beta_binomial, lambda **data: share_of_successes(**data) | {"rho": chance(0.1)}
)
NORMAL = Law(normal, exact.normal, location_and_scale)
LOG_NORMAL = Law(
    lambda x, mu, sigma: normal(log(x), mu, sigma) - log(x), exact.log_normal, lambda x, **_: location_and_scale(log(x))
)
EXPONENTIAL = Law(
    lambda x, scale: -x / scale - log(scale), exact.exponential, lambda x, **_: {"scale": positive(x.max())}
)
GAMMA = Law(
    lambda x, shape, scale: shape * log(x / scale) - log(x) - x / scale - gammaln(shape), exact.gamma, shape_and_scale
)
WEIBULL = Law(weibull, exact.weibull, shape_and_scale)
BETA = Law(
    lambda x, a, b: (a - 1) * log(x) + (b - 1) * log1p(-x) - betaln(a, b),
    lambda x, a, b: mp.workdps(400)(exact.beta)(x, a, b),  # b can be 1e200
    lambda x: {"a": positive(1), "b": positive(1 / x.mean())},
)
STUDENT_T = Law(
    student_t,
    lambda x, df, mu, sigma: exact.student_t(x, df if df < 1e40 else mp.inf, mu, sigma),
    lambda x: {"df": positive(3), **location_and_scale(x)},
    # Up to this df, the likelihood does not fall as sigma collapses onto the commonest value.
    lambda x, df, **_: df * (len(x) - (tied := heaviest_tie(x[None])[0])) < 1.01 * tied,
    inside_clusters,
)
MULTINOMIAL = Law(
    lambda x, p: gammaln(x.sum(axis=1) + 1) + (xlogy(x, p) - gammaln(x + 1)).sum(axis=1),
    exact_multinomial,
    lambda x: {"p": shares(x.shape[1])},
)
BIVARIATE_NORMAL = Law(
    bivariate_normal,
    exact.bivariate_normal,
    lambda x: (
        {f"{name}{i + 1}": each for i in (0, 1) for name, each in location_and_scale(x[:, i]).items()}
        | {"rho": correlation()}
    ),
)
MULTIVARIATE_NORMAL = Law(
    multivariate_normal,
    exact.multivariate_normal,
    lambda x: {
        "mu": real(np.median(x, axis=0), spreads := np.apply_along_axis(spread, 0, x)),
        "cov": covariance(spreads),
    },
)
POISSON_WITHOUT_ZERO = POISSON._replace(
    in_doubles=lambda x, mu: poisson(x, mu) - log(-np.expm1(-mu)),
    in_mpmath=lambda x, mu: exact.without_zero(exact.poisson)(x, mu=mu or mp.mpf("1e-100")),
)
NORMAL_ABOVE_ZERO = NORMAL._replace(
    in_doubles=lambda x, mu, sigma: normal(x, mu, sigma) - log_ndtr(mu / sigma),
    in_mpmath=lambda x, mu, sigma: exact.normal(x, mu, sigma) - mp.log(mp.ncdf(mu / sigma)),
)


def zero_inflated(law):
    return Law(
        lambda x, zero, **point: np.logaddexp(log(zero * (x == 0)), log1p(-zero) + law.in_doubles(x, **point)),
        exact.zero_inflated(law.in_mpmath),
        lambda x: law.coordinates(x) | {"zero": chance(0.3)},
    )


def censored(law, log_tail, exact_log_tail):
    return law._replace(
        in_doubles=lambda x, event, **point: np.where(event, law.in_doubles(x, **point), log_tail(x, **point)),
        in_mpmath=lambda x, event, **point: (law.in_mpmath if event else exact_log_tail)(x, **point),
    )


def weibull_log_tail(x, scale, shape=1):
    return -((x / scale) ** shape)


CENSORED_EXPONENTIAL = censored(EXPONENTIAL, weibull_log_tail, weibull_log_tail)
CENSORED_WEIBULL = censored(WEIBULL, weibull_log_tail, weibull_log_tail)
CENSORED_LOG_NORMAL = censored(
    LOG_NORMAL,
    lambda x, mu, sigma: log_ndtr((mu - log(x)) / sigma),
    lambda x, mu, sigma: mp.log(mp.ncdf((mu - mp.log(x)) / sigma)),
)

LINKS = {  # the link, then its inverse in doubles and in mpmath
    "identity": (np.positive, np.positive, mp.mpf),
    "log": (log, exp, mp.exp),
    "logit": (logit, expit, mp.sigmoid),
}


def regression(law, name, link):
    """The parameter `name` follows a line in the column `z`."""
    forward, inverse, exact_inverse = LINKS[link]
    intercept, slope = f"{name}.0", f"{name}.1"

    def on_the_line(log_density, inverse):
        def at(x, z, **point):
            value = inverse(point.pop(intercept) + point.pop(slope) * z)
            return log_density(x, **point, **{name: value})

        return at

    def coordinates(x, z):
        rest, scale = law.coordinates(x), spread(x) if link == "identity" else 1
        level = forward(min(rest.pop(name).value, 0.9 if link == "logit" else np.inf))
        return rest | {intercept: real(level, scale), slope: real(0.0, scale / abs(z).max())}

    return Law(on_the_line(law.in_doubles, inverse), on_the_line(law.in_mpmath, exact_inverse), coordinates)
