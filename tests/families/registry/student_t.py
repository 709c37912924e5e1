"""Student's t distribution."""

import numpy as np
from scipy import special, stats

import likecore as lc
from tests.families.accuracy.regions import CENTRED, FAR, MODERATE, Region
from tests.families.entry import Family
from tests.families.fuzz import cases, draws, theory
from tests.families.fuzz.cases import RandomData, fixing
from tests.families.fuzz.coordinates import location_and_scale, positive, spread
from tests.families.fuzz.theory import EXISTS, INTERIOR, NONE
from tests.families.registry import normal
from tests.support import exact_tails as tails
from tests.support.exact import log, log_rising, mp


def log_density(x, df, mu, sigma):
    if df == mp.inf:
        return normal.log_density(x, mu, sigma)
    fall = (df + 1) / 2 * mp.log1p(((x - mu) / sigma) ** 2 / df)
    return log_rising(df / 2, mp.one / 2) - log(mp.pi * df) / 2 - log(sigma) - fall


def log_tails(x, df, mu, sigma):
    if df == tails.mp.inf or x == mu:
        return normal.log_tails(x, mu, sigma)
    return tails.from_one(
        tails.beta(df * (sigma / (x - mu)) ** 2, df / 2, tails.mp.one / 2)[0] - tails.mp.log(2), x > mu
    )


def nodes(twin):
    turns, step = np.linspace(-20, 20, 301, retstep=True)
    return twin.median() + twin.std() * np.sinh(turns), twin.std() * np.cosh(turns) * step


def in_doubles(x, df, mu, sigma):
    return (
        -special.betaln(df / 2, 0.5)
        - np.log(df) / 2
        - np.log(sigma)
        - (df + 1) / 2 * np.log1p(((x - mu) / sigma) ** 2 / df)
    )


def inside_clusters(x):
    """With heavy tails, each cluster of values can hold a maximum."""
    gaps = np.diff(np.unique(x))
    sigma = 5 * np.median(gaps) if gaps.size else spread(x)
    return [{"df": 0.25, "mu": mu, "sigma": sigma} for mu in np.quantile(x, [0.15, 0.5, 0.85], method="nearest")]


def heaviest_tie(x, within=0):
    ordered, places = np.sort(x, axis=1), np.arange(x.shape[1])
    run_starts = np.maximum.accumulate(places * ~(np.diff(ordered, axis=1, prepend=np.nan) <= within), axis=1)
    return (places - run_starts).max(axis=1) + 1


def is_spike(x, df, **_):
    """Up to this df, the likelihood does not fall as sigma collapses onto the commonest value."""
    tied = heaviest_tie(x[None])[0]
    return df * (len(x) - tied) < 1.01 * tied


@theory.in_moderate_units
@theory.to_eleven_digits
def statuses(x):
    """Spikes aside, the normal limit is a maximum when the kurtosis is below 3, and not when it is above."""
    squares = (theory.centred(x) / abs(theory.centred(x)).max(axis=1, keepdims=True)) ** 2
    kurtosis = (squares**2).mean(axis=1) / squares.mean(axis=1) ** 2
    return theory.first_of(
        (theory.constant(x), NONE),
        (kurtosis < 2.999, EXISTS),
        (kurtosis > 3.001, INTERIOR | NONE),
        otherwise=EXISTS | NONE,
    )


@theory.in_moderate_units
@theory.to_eleven_digits
def statuses_at_known_df(x, df):
    """As sigma shrinks onto k equal values, the likelihood goes as sigma ** ((n - k) df - k)."""
    tied = heaviest_tie(x)
    power = (x.shape[1] - tied) * df - tied
    close = heaviest_tie(x, 1e-7 * np.ptp(x, axis=1, keepdims=True))
    level = (power > 0) & ((x.shape[1] - close) * df == close)  # to rounding, over many decades of sigma
    return theory.first_of(
        (level, INTERIOR | NONE),
        (power > 0, INTERIOR),
        (theory.constant(x) | (df >= 1), NONE),
        otherwise=INTERIOR | NONE,
    )


def some_df(rng, x):
    return rng.choice([0.5, 1, 2, 4, draws.decades(rng, -0.5, 6)])


FAMILY = Family(
    lc.StudentT,
    log_density,
    stats.t,
    log_tails=log_tails,
    location="mu",
    scales=["mu", "sigma"],
    far_unit=1e65,
    typical=[(4, 1, 2)],
    extreme=[(0.2, 0, 1), (1, 1e9, 1e-3), (1e4, 1e100, 1e100), (1e12, 0, 1)],
    nodes=nodes,
    regions=[
        Region("ordinary", {"df": (1, 100)} | CENTRED),
        Region("huge df", {"df": (100, 1e6)} | CENTRED),
        Region("near the normal", {"df": (1e6, 1e18)} | CENTRED),
        Region(
            "tiny df",
            {"df": (1e-6, 0.5)} | CENTRED,
            hard_points=[
                (
                    {"df": 1.138090270349156e-06, "mu": -0.280808716217323, "sigma": 7.180353132123656},
                    -0.39111240199640734,
                )
            ],
        ),
        Region("far tails", {"df": (1, 1e6)} | CENTRED, FAR),
        Region("extreme tails", {"df": (0.5, 100)} | CENTRED, (1e3, 1e200)),
    ],
    fit_regions=[
        Region("ordinary", {"df": (1, 2)} | CENTRED),
        Region("far from 0", {"df": (1, 2), "abs(mu) / sigma": (1e4, 1e8), "sigma": MODERATE}),
    ],
    place=lambda z, df, mu, sigma: mu + sigma * z,
    scipy_fit=(stats.t, {}, lambda df, loc, scale: {"df": df, "mu": loc, "sigma": scale}),
    random_data=RandomData(
        draws.moderate_reals,
        statuses,
        lambda x: {"df": positive(3), **location_and_scale(x)},
        in_doubles,
        in_mpmath=lambda x, df, mu, sigma: log_density(x, df if df < 1e40 else mp.inf, mu, sigma),
        is_spike=is_spike,
        more_starts=inside_clusters,
        variants=[
            fixing(statuses_at_known_df, df=some_df),
            fixing(theory.in_moderate_units(theory.to_eleven_digits(theory.always)), df=some_df, sigma=cases.a_size),
        ],
    ),
)
