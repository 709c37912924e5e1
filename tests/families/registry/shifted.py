"""The three-parameter log-normal, whose likelihood has a regular maximum only for some samples."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.conformance.nodes import TAIL
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import COMPOSED_SHARE, RandomData
from tests.families.fuzz.coordinates import positive, real
from tests.families.fuzz.theory import INTERIOR, NONE
from tests.families.registry import log_normal


def nodes(twin):
    shift = twin.support()[0]
    logs, step = np.linspace(*np.log([twin.ppf(TAIL**1.6) - shift, twin.isf(TAIL**1.4) - shift]), 100, retstep=True)
    return shift + np.exp(logs), np.exp(logs) * step


def samples(rng, sets, n):
    x = rng.lognormal(0, draws.decades(rng, -1, 0.3, (sets, 1)), (sets, n)) + rng.normal(0, 10, (sets, 1))
    return {"x": draws.with_ties(rng, x) * draws.unit(rng, 30)}


def statuses(x):
    """From the profile of the shift on a fine grid. A peak that is shallow or far out may be called either."""
    above = (x - x.min(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    gaps = np.geomspace(1e-12, 1e4, 200)
    heights = []
    for gap in gaps:
        logs = np.log1p(above / gap)
        heights.append(-x.shape[1] * np.log(gap * logs.std(axis=1)) - logs.sum(axis=1))
    heights = np.transpose(heights)
    rise = heights - np.minimum.accumulate(heights, axis=1)
    fall = heights - np.minimum.accumulate(heights[:, ::-1], axis=1)[:, ::-1]
    depth = np.minimum(rise, fall)
    is_clear = (depth[:, (gaps > 1e-3) & (gaps < 100)] > 0.01).any(axis=1)
    return theory.first_of((theory.constant(x), NONE), (is_clear, INTERIOR), otherwise=INTERIOR | NONE)


def coordinates(x):
    return {"mu": real(np.log(2 * x.std()), 1), "sigma": positive(0.5), "shift": real(x.min() - x.std(), x.std() / 4)}


FAMILY = Family(
    lambda shift=None, **point: lc.Shifted(lc.LogNormal(**point), shift),
    lambda x, mu, sigma, shift: log_normal.log_density(x - shift, mu, sigma),
    lambda mu, sigma, shift: stats.lognorm(sigma, shift, np.exp(mu)),
    log_tails=lambda x, mu, sigma, shift: log_normal.FAMILY.log_tails(x - shift, mu, sigma),
    name="Shifted-LogNormal",
    typical=[(1, 0.6, 2)],
    nodes=nodes,
    random_data=RandomData(
        samples,
        statuses,
        coordinates,
        lambda x, mu, sigma, shift: stats.lognorm.logpdf(x, sigma, shift, np.exp(mu)),
        is_spike=lambda x, mu, sigma, shift: not 1e-6 * x.std() < x.min() - shift < 100 * x.std(),
        share=COMPOSED_SHARE,
    ),
)
