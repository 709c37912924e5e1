"""Ways to the logarithms of P(X <= x) and P(X > x), in 45 digits. Nothing here uses likecore."""

from itertools import count

import mpmath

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


def from_cumulative_hazard(hazard):
    return from_one(-hazard, True) if hazard > 1 else (mp.log(-mp.expm1(-hazard)), -hazard)


def from_masses(lower, upper):
    return from_one(mp.log(min(lower, upper)), upper < lower)
