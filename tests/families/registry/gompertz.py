"""The Gompertz distribution. Its log-likelihood is concave in the shape and the logarithm of the rate."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import FAR, LARGE_LOGS, MODERATE, Region, bounded_exp
from tests.families.conformance.nodes import TAIL, gauss_legendre
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, limits, theory
from tests.families.fuzz.cases import RandomData, censored, fixing
from tests.families.fuzz.coordinates import positive
from tests.families.fuzz.theory import COARSE, EDGE, EXISTS, INTERIOR, NONE, UNREPRESENTABLE
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def cumulative_hazard(x, shape, rate):
    return rate * mp.expm1(shape * x) / shape if shape else rate * x


def log_density(x, shape, rate):
    return log(rate) + shape * x - cumulative_hazard(x, shape, rate)


def log_tails(x, shape, rate):
    return tails.from_cumulative_hazard(tails.mp.mpf(cumulative_hazard(x, shape, rate)))


def twin(shape, rate):
    return stats.gompertz(rate / shape, scale=1 / shape) if shape else stats.expon(scale=1 / rate)


def nearest_in_scipy(shape, rate):
    frozen = twin(float(shape), float(rate))
    scale = mp.mpf(frozen.kwds["scale"])
    return frozen, {"shape": 1 / scale, "rate": frozen.args[0] / scale} if shape else {"rate": 1 / scale}


def place(z, shape, rate):
    hazard = bounded_exp(z, 100) if z < 0 else (1 + z) ** 2
    return np.log1p(shape / rate * hazard) / shape if shape else hazard / rate


def log_sf(x, shape, rate):
    return -rate * x * special.exprel(shape * x)


def by_score_at_the_edge(rise, fall):
    """The shape's score at 0 is `rise - fall`. By concavity, its sign decides."""
    return theory.first_of((rise > (1 + 1e-11) * fall, INTERIOR), (rise < (1 - 1e-11) * fall, EDGE), otherwise=EXISTS)


def within_doubles(verdict, x, event, growth, least_log_rate=-700):
    """The best rate falls as exp(-growth), where `growth` is the shape times the last time. It can underflow."""
    last = x.max(axis=1)
    y, t = x / last[:, None], growth[:, None]
    exposure = (y * np.exp(t * (y - 1)) * special.exprel(-t * y)).sum(axis=1)
    log_rate = np.log(event.sum(axis=1) / exposure) - np.log(last) - growth
    marginal = (log_rate < least_log_rate) | (growth > 700)
    return theory.first_of(
        (verdict == NONE, NONE),
        (log_rate < -750, UNREPRESENTABLE),
        (marginal, verdict | UNREPRESENTABLE | COARSE),
        otherwise=verdict,
    )


def best_growth(y, mean_event):
    """By bisection of the profile's score, between 1 and 10,000: only large values matter."""
    low, high = np.zeros(len(y)), np.full(len(y), np.log(1e4))
    for _ in range(16):
        middle = (low + high) / 2
        t = np.exp(middle)[:, None]
        weights = np.exp(t * (y - 1))
        rises = mean_event > (y * weights).sum(axis=1) / (-weights * np.expm1(-t * y)).sum(axis=1) - 1 / t[:, 0]
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return np.exp(low)


@theory.in_moderate_units
def statuses(x, event=1, least_log_rate=-700):
    """Some event must come before the last time, or the density can collapse onto that.

    Without censoring, the shape is 0 exactly when the coefficient of variation is at least 1.
    """
    last, event = x.max(axis=1, keepdims=True), np.broadcast_to(event, x.shape)
    y = x / last
    mean_event = (event * y).sum(axis=1) / event.sum(axis=1)
    verdict = by_score_at_the_edge(mean_event, (y**2).sum(axis=1) / y.sum(axis=1) / 2)
    exists = ((event == 1) & (x < last)).any(axis=1)
    return within_doubles(np.where(exists, verdict, NONE), x, event, best_growth(y, mean_event), least_log_rate)


def censored_statuses(x, event):
    """Each row's curvature has 1 / rate**2, which overflows below a rate of 1e-154."""
    return statuses(x, event=event, least_log_rate=np.log(1e-150))


@theory.in_moderate_units
def statuses_at_known_shape(x, shape):
    return within_doubles(theory.unless_all_at(x, 0), x, np.ones_like(x), shape * x.max(axis=1))


@theory.in_moderate_units
def statuses_at_known_rate(x, rate):
    """Equal values have a maximum too. If they are all 0, the likelihood does not depend on the shape."""
    last = x.max(axis=1)
    y = x / last[:, None]
    verdict = by_score_at_the_edge(y.sum(axis=1), rate * last * (y**2).sum(axis=1) / 2)
    return np.where(last == 0, EDGE | NONE, verdict)


def a_shape(rng, x):
    return rng.choice([0, draws.decades(rng, -12, 1) / (x[0].max() or 1.0)], p=[0.2, 0.8])


ORDINARY = {"shape / rate": MODERATE, "rate": MODERATE}
CLEAR_OF_THE_EDGE = {"shape / rate": (5, 100), "rate": MODERATE}  # for a sample of 40

FAMILY = Family(
    lc.Gompertz,
    log_density,
    twin,
    log_tails=log_tails,
    rates=["shape", "rate"],
    far_unit=1e65,
    typical=[(0.5, 0.2), (2, 0.001)],
    edges=[(0, 0.2)],
    extreme=[(1e-9, 0.2), (1, 1e-30), (1e-60, 1e-60), (1e60, 1e59)],
    nodes=lambda twin: gauss_legendre(0, twin.isf(TAIL**1.2), 100),
    regions=[
        Region("ordinary", ORDINARY),
        Region("the exponential", {"rate": MODERATE}, at={"shape": 0.0}),
        Region("tiny shape", {"rate": MODERATE}, at={"shape": 1e-9}),
        Region("near the exponential", {"shape / rate": (1e-20, 0.01), "rate": MODERATE}),
        # The logarithm of the rate cancels against shape * x, whose rounding the cumulative hazard magnifies.
        Region("large shape / rate", {"shape / rate": (100, 1e100), "shape": MODERATE}, bound=LARGE_LOGS),
        Region("extreme units", ORDINARY | {"rate": (1e-250, 1e250)}, bound=LARGE_LOGS),
        Region("far tails", ORDINARY, FAR),
    ],
    fit_regions=[
        Region("ordinary", CLEAR_OF_THE_EDGE),
        Region("large shape / rate", {"shape / rate": (1e3, 1e30), "shape": MODERATE}),
        Region("extreme units", CLEAR_OF_THE_EDGE | {"rate": (1e-60, 1e60)}),
    ],
    derived={
        "shape / rate": lambda ratio, drawn, rng: (
            {"shape": ratio * drawn["rate"]} if "rate" in drawn else {"rate": drawn["shape"] / ratio}
        )
    },
    place=place,
    nearest_in_scipy=nearest_in_scipy,
    scipy_fit=(stats.gompertz, {"floc": 0}, lambda c, _, scale: {"shape": 1 / scale, "rate": c / scale}),
    random_data=RandomData(
        draws.waits,
        statuses,
        lambda x, **_: {"shape": positive(1 / (x.max() or 1)), "rate": positive(1 / (x.mean() or 1))},
        lambda x, shape, rate: np.log(rate) + shape * x + log_sf(x, shape, rate),
        variants=[
            fixing(statuses_at_known_shape, shape=a_shape),
            fixing(statuses_at_known_rate, rate=lambda rng, x: 1 / cases.a_size(rng, x)),
            censored(
                theory.to_eleven_digits(censored_statuses),
                log_sf,
                lambda x, shape, rate: -cumulative_hazard(x, shape, rate),
                limits.if_no_events(shape=[np.nan], rate=[0]),
            ),
        ],
    ),
)
