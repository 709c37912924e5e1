"""The statuses that theory allows for each sample, as bits, and the rules that families share.

Nothing here uses likecore. Where theory is silent, or rounding could decide, several bits are set.
"""

import numpy as np

STATUSES = "converged", "boundary", "no_mle", "not_converged", "invalid_data"
INTERIOR, EDGE, NONE, UNREPRESENTABLE, INVALID = (1 << bit for bit in range(len(STATUSES)))
EXISTS = INTERIOR | EDGE
COARSE = 1 << len(STATUSES)  # beyond the manual's eleven digits, where a maximum is no better than its rounding


def first_of(*rules, otherwise):
    return np.select([condition for condition, _ in rules], [verdict for _, verdict in rules], otherwise)


def constant(x):
    return (x == x[:, :1]).all(axis=1)


def centred(x):
    shifted = x - x[:, :1]  # exact for values that nearly tie
    return shifted - shifted.mean(axis=1, keepdims=True)


def always(x, **_):
    return np.full(len(x), INTERIOR)


def unless_constant(x, **_):
    return np.where(constant(x), NONE, INTERIOR)


def unless_all_at(x, value):
    return np.where((x == value).all(axis=1), NONE, INTERIOR)


def in_moderate_units(rule):
    """The manual's limit, for each variable."""

    def limited(x, **rest):
        largest = abs(x).max(axis=1).reshape(len(x), -1)
        refused = ((largest > 1e70) | ((largest > 0) & (largest < 1e-70))).any(axis=1)
        return np.where(refused, INVALID, rule(x, **rest))

    return limited


def to_eleven_digits(rule):
    """The manual's limit: where most exact values agree further without being equal, rounding decides."""

    def limited(x, rho=0, **rest):
        exact = np.ma.array(x, mask=rest.get("event", 1) == 0)
        centre = np.ma.median(exact, axis=1, keepdims=True)
        close = abs(exact - centre) * np.sqrt(1 - rho**2) < 1e-11 * abs(centre)
        differs = ((abs(x - centre) < 1e-11 * abs(centre) / np.sqrt(1 - rho**2)) & (x != centre)).any(axis=1)
        crowded = ((close.mean(axis=1) >= 0.5) & differs).filled(False).reshape(len(x), -1).any(axis=1)
        return rule(x, **rest) | np.where(crowded, EXISTS | NONE | UNREPRESENTABLE | COARSE, 0)

    return limited


def by_newton(rule):
    """Both limits, for a family that has no closed form to spare it them."""
    return in_moderate_units(to_eleven_digits(rule))


@by_newton
def censored_shape_and_scale(x, event):
    """Some event must come before the last time, or the density can collapse onto that."""
    return np.where(((event == 1) & (x < x.max(axis=1, keepdims=True))).any(axis=1), INTERIOR, NONE)


def span_where(chosen, z):
    return np.where(chosen, z, np.inf).min(axis=1), np.where(chosen, z, -np.inf).max(axis=1)


def unless_on_a_line(x, z):
    """An exact fit has no maximum, and one that is exact but for rounding may be called either."""
    dx, dz = centred(x), centred(z)
    residuals = dx - dz * ((dx * dz).sum(axis=1) / (dz * dz).sum(axis=1))[:, None]
    clear = residuals.std(axis=1) > 1e-10 * abs(x).max(axis=1)
    exact = constant(x) | (x.shape[1] == 2)
    return first_of((exact, NONE | UNREPRESENTABLE), (clear, INTERIOR), otherwise=INTERIOR | NONE | UNREPRESENTABLE)
