"""The statuses that theory allows for each sample, as bits. Nothing here uses likecore.

Where theory is silent, or rounding could decide, several bits are set.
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


def poisson(x, **_):
    return np.where(x.any(axis=1), INTERIOR, EDGE)


def binomial(x, trials, **_):
    one_sided = ~x.any(axis=1) | (x == trials).all(axis=1)
    return first_of((~trials.any(axis=1), NONE), (one_sided, EDGE), otherwise=INTERIOR)


def negative_binomial(x):
    """Interior exactly when the variance exceeds the mean. Near a tie, integers decide."""
    excess = (centred(x) ** 2 - x).sum(axis=1)
    for index in np.flatnonzero(abs(excess) < 1e-9 * x.sum(axis=1)):
        row = [int(each) for each in x[index]]
        excess[index] = len(row) * sum(each * (each - 1) for each in row) - sum(row) ** 2
    return np.where(excess > 0, INTERIOR, EDGE)


def negative_binomial_of_known_mean(x, mu):
    rises_from_edge = ((x - mu) ** 2).sum(axis=1) > (1 + 1e-9) * x.sum(axis=1)
    return first_of((~x.any(axis=1), NONE), (rises_from_edge, INTERIOR), otherwise=EXISTS)


def beta_binomial(x, trials, p=None):
    """The parameters' range is compact. A mixed row rules out rho = 1, and a positive score rules out rho = 0."""
    no_estimate_of_p = ~trials.any(axis=1) & (p is None)
    if p is None:
        p = x.sum(axis=1, keepdims=True) / trials.sum(axis=1, keepdims=True)
    deviations = np.maximum(abs(x - trials * p) - 1e-14 * trials, 0)
    binomial_part = x * (1 - p) ** 2 + (trials - x) * p**2
    rises_from_edge = (deviations**2).sum(axis=1) > (1 + 1e-6) * binomial_part.sum(axis=1)
    unmixed = ((x == 0) | (x == trials)).all(axis=1)
    coarse = (trials - x).sum(axis=1) < 1e-11 * trials.sum(axis=1)  # p agrees with 1 to eleven digits
    verdict = first_of((no_estimate_of_p, NONE), (unmixed, EDGE), (rises_from_edge, INTERIOR), otherwise=EXISTS)
    return verdict | UNREPRESENTABLE * (coarse & ~unmixed)


def multinomial(x):
    used = x.any(axis=1)
    return first_of((~used.any(axis=1), NONE), (used.all(axis=1), INTERIOR), otherwise=EDGE)


def heaviest_tie(x, within=0):
    ordered, places = np.sort(x, axis=1), np.arange(x.shape[1])
    run_starts = np.maximum.accumulate(places * ~(np.diff(ordered, axis=1, prepend=np.nan) <= within), axis=1)
    return (places - run_starts).max(axis=1) + 1


@in_moderate_units
@to_eleven_digits
def student_t(x):
    """Spikes aside, the normal limit is a maximum when the kurtosis is below 3, and not when it is above."""
    squares = (centred(x) / abs(centred(x)).max(axis=1, keepdims=True)) ** 2
    kurtosis = (squares**2).mean(axis=1) / squares.mean(axis=1) ** 2
    return first_of(
        (constant(x), NONE), (kurtosis < 2.999, EXISTS), (kurtosis > 3.001, INTERIOR | NONE), otherwise=EXISTS | NONE
    )


@in_moderate_units
@to_eleven_digits
def student_t_of_known_df(x, df):
    """As sigma shrinks onto k equal values, the likelihood goes as sigma ** ((n - k) df - k)."""
    tied = heaviest_tie(x)
    power = (x.shape[1] - tied) * df - tied
    close = heaviest_tie(x, 1e-7 * np.ptp(x, axis=1, keepdims=True))
    level = (power > 0) & ((x.shape[1] - close) * df == close)  # to rounding, over many decades of sigma
    return first_of(
        (level, INTERIOR | NONE), (power > 0, INTERIOR), (constant(x) | (df >= 1), NONE), otherwise=INTERIOR | NONE
    )


def least_eigenvalue(deviations):
    """Of the correlation matrix."""
    scaled = np.nan_to_num(deviations / abs(deviations).max(axis=1, keepdims=True))
    scaled = np.nan_to_num(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))
    return np.linalg.eigvalsh(scaled.swapaxes(1, 2) @ scaled)[:, 0]


@in_moderate_units
def multivariate_normal(x, mu=None):
    """A sample that is singular but for the rounding of its values may be called either."""
    deviations = centred(x) if mu is None else x - mu
    rank, width = x.shape[1] - (mu is None), x.shape[2]
    repeated = (deviations[..., -1] == 2 * deviations[..., 0]).all(axis=1)
    singular = (rank < width) | ~deviations.any(axis=1).all(axis=1) | repeated
    rounding = ((2**-52 * abs(x).max(axis=1) / deviations.std(axis=1, mean=0)) ** 2).max(axis=1)
    clear = least_eigenvalue(deviations) > 1e-12 + 100 * rounding
    verdict = first_of((singular, NONE), (clear, INTERIOR), otherwise=INTERIOR | NONE)
    return verdict | COARSE * (least_eigenvalue(deviations) < 1e-11)


@in_moderate_units
@to_eleven_digits
def bivariate_normal_of_known_rho(x):
    return np.where(constant(x).any(axis=1), NONE, INTERIOR)


def zero_inflated_poisson(x):
    """Interior exactly when there are more zeros than the Poisson fit expects."""
    zeros, expected = (x == 0).mean(axis=1), np.exp(-x.mean(axis=1))
    return first_of((zeros == 1, EDGE | NONE), (zeros > expected, INTERIOR), otherwise=EDGE)


def zero_inflated_negative_binomial(x):
    return first_of((~x.any(axis=1), EDGE | NONE), (x.all(axis=1), EDGE), otherwise=EXISTS)


def poisson_without_zero(x):
    return np.where((x == 1).all(axis=1), EDGE | NONE, INTERIOR)


@in_moderate_units
@to_eleven_digits
def normal_above_zero(x):
    """The limit is the exponential, whose coefficient of variation is 1. Close to it the likelihood is level.

    On the way there, doubles can run out before the climb has shown that it never ends.
    """
    variation = centred(x).std(axis=1) / x.mean(axis=1)
    return first_of(
        (constant(x), NONE),
        (variation >= 1, NONE | UNREPRESENTABLE),
        (variation < 0.99, INTERIOR),
        otherwise=INTERIOR | NONE,
    )


@in_moderate_units
def censored_scale(x, event):
    return np.where(event.any(axis=1), INTERIOR, NONE)


@in_moderate_units
@to_eleven_digits
def censored_shape_and_scale(x, event):
    """Some event must come before the last time, or the density can collapse onto that."""
    return np.where(((event == 1) & (x < x.max(axis=1, keepdims=True))).any(axis=1), INTERIOR, NONE)


def span_where(chosen, z):
    return np.where(chosen, z, np.inf).min(axis=1), np.where(chosen, z, -np.inf).max(axis=1)


def log_linear(x, z, exists=INTERIOR):
    """The slope runs away if every positive count is at one end of the covariate."""
    low, high = span_where(x > 0, z)
    return np.where((high > z.min(axis=1)) & (low < z.max(axis=1)), exists, NONE)


def logistic(x, z):
    (low_one, high_one), (low_zero, high_zero) = span_where(x == 1, z), span_where(x == 0, z)
    return np.where((low_one < high_zero) & (low_zero < high_one), INTERIOR, NONE)


def unless_on_a_line(x, z):
    """An exact fit has no maximum, and one that is exact but for rounding may be called either."""
    dx, dz = centred(x), centred(z)
    residuals = dx - dz * ((dx * dz).sum(axis=1) / (dz * dz).sum(axis=1))[:, None]
    clear = residuals.std(axis=1) > 1e-10 * abs(x).max(axis=1)
    exact = constant(x) | (x.shape[1] == 2)
    return first_of((exact, NONE | UNREPRESENTABLE), (clear, INTERIOR), otherwise=INTERIOR | NONE | UNREPRESENTABLE)
