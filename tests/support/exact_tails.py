"""The logarithms of P(X <= x) and P(X > x), far beyond double precision. Nothing here uses likecore."""

from functools import lru_cache
from itertools import count

import mpmath

from tests.support import exact

mp = mpmath.mp.clone()
mp.dps = 45
LARGE = 1000  # beyond this shape, series are too long


def evaluate(log_tails, x, point):
    def rough(value):
        return list(map(rough, value)) if isinstance(value, list) else mp.mpf(float(value))

    return [float(tail) for tail in log_tails(rough(x), **{name: rough(value) for name, value in point.items()})]


def from_one(tail, upper):
    other = mp.log1p(-mp.exp(max(tail, -1e6)))  # 0 as a double; exp would take minutes at -1e400000
    return (other, tail) if upper else (tail, other)


def integrated(log_density, start, upper, width):
    """The tail of a log-concave density, away from its mode."""
    height, step = log_density(start), 1 / (abs(mp.diff(log_density, start)) + 1 / width)
    cuts = sorted(start + (step if upper else -step) * k for k in (0, 4, 16, 100))
    area = mp.quad(lambda t: mp.exp(log_density(t) - height), cuts, method="gauss-legendre", maxdegree=4)
    return from_one(height + mp.log(area), upper)


def gamma(x, shape, scale=1):
    z, normaliser = x / scale, mp.loggamma(shape)
    if shape > LARGE:
        return integrated(lambda t: shape * t - mp.exp(t) - normaliser, mp.log(z), z > shape, shape**-0.5)
    ends = (z, mp.inf) if z > shape else (0, z)
    return from_one(mp.log(mp.gammainc(shape, *ends, regularized=True)), z > shape)


def beta(odds, a, b):
    normaliser = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)

    def of_log_odds(t):
        return a * t - (a + b) * mp.log1p(mp.exp(t)) - normaliser

    if min(a, b) > LARGE:
        return integrated(of_log_odds, mp.log(odds), odds > a / b, mp.sqrt(1 / a + 1 / b))
    upper = odds > (a + 1) / (b + 1)
    fraction = beta_fraction(1 / (1 + odds), b, a) if upper else beta_fraction(odds / (1 + odds), a, b)
    return from_one(of_log_odds(mp.log(odds)) - mp.log(fraction), upper)


def beta_fraction(x, a, b):
    """x**a * (1 - x)**b over the incomplete beta function, as a continued fraction."""
    value, c, d = a, mp.one, mp.zero
    for i in count(1):
        m = i // 2
        term = x * (-(a + m) * (a + b + m) if i % 2 else m * (b - m)) / ((a + i - 1) * (a + i))
        c, d = 1 + term / c, 1 / (1 + term * d)
        value *= c * d
        if i % 2 and abs(c * d - 1) < 1e-30:
            return value


def poisson(x, mu):
    return gamma(mu, x + 1)[::-1]


def binomial(x, trials, p):
    return beta(p / (1 - p), x + 1, trials - x)[::-1]


def negative_binomial(x, mu, dispersion):
    return beta(1 / (mu * dispersion), 1 / dispersion, x + 1) if dispersion else poisson(x, mu)


@lru_cache(64)
def beta_binomial_masses(trials, p, rho):
    if rho in (0, 1) or p in (0, 1):
        return [mp.exp(exact.beta_binomial(*map(exact.mp.mpf, [k, trials, p, rho]))) for k in range(int(trials) + 1)]
    a, b = p * (1 - rho) / rho, (1 - p) * (1 - rho) / rho
    masses = [mp.exp(exact.beta_binomial(*map(exact.mp.mpf, [0, trials, p, rho])))]
    for k in range(int(trials)):
        masses.append(masses[-1] * (a + k) * (trials - k) / ((b + (trials - k - 1)) * (k + 1)))
    return masses


def beta_binomial(x, trials, p, rho):
    masses = beta_binomial_masses(trials, p, rho)
    return from_masses(mp.fsum(masses[: int(x) + 1]), mp.fsum(masses[int(x) + 1 :]))


def normal(x, mu, sigma):
    return from_one(mp.log(mp.ncdf(-abs(x - mu) / sigma)), x > mu)


def weibull(x, shape, scale):
    hazard = (x / scale) ** shape
    return from_one(-hazard, True) if hazard > 1 else (mp.log(-mp.expm1(-hazard)), -hazard)


def exponential(x, scale):
    return weibull(x, 1, scale)


def log_normal(x, mu, sigma):
    return normal(mp.log(x), mu, sigma)


def beta_variable(x, a, b):
    return beta(x / (1 - x), a, b)


def student_t(x, df, mu, sigma):
    if df == mp.inf or x == mu:
        return normal(x, mu, sigma)
    return from_one(beta(df * (sigma / (x - mu)) ** 2, df / 2, mp.one / 2)[0] - mp.log(2), x > mu)


def from_masses(lower, upper):
    return from_one(mp.log(min(lower, upper)), upper < lower)


def zero_inflated(log_tails):
    def inflated(x, zero, **point):
        lower, upper = map(mp.exp, log_tails(x, **point))
        return from_masses(zero + (1 - zero) * lower, (1 - zero) * upper)

    return inflated


def without_zero(log_tails):
    def truncated(x, **point):
        (lower, upper), (hidden, seen) = (map(mp.exp, log_tails(end, **point)) for end in (x, mp.zero))
        return from_masses((lower - hidden if hidden < seen else seen - upper) / seen, upper / seen)

    return truncated


def truncated_normal(x, low, high, mu, sigma):
    sign = -1 if low > mu else 1
    start, here, end = (exact.mp.ncdf(sign * (exact.mp.mpf(each) - mu) / sigma) for each in (low, x, high))
    return from_masses((here - start) / (end - start), (end - here) / (end - start))


def mixture(log_tails):
    def mixed(x, **point):
        parts = [[weight * mp.exp(tail) for tail in log_tails(x, **own)] for weight, own in exact.components(point)]
        return from_masses(*map(mp.fsum, zip(*parts, strict=True)))

    return mixed
