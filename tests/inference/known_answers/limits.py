"""Likelihoods whose supremum is finite, but is reached only as something runs off."""

import numpy as np
from numpy import inf, log, nan
from scipy import optimize, special, stats

import likecore as lc
from tests.inference.known_answers.case import CRITICAL, Case, given
from tests.support import own_models

STEADY = [2, 3, 3, 4, 2, 3, 1, 3]  # less variable than Poisson counts
SKEWED = np.array([1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 5, 19])
LOG_SERIES = optimize.brentq(lambda p: stats.logser.mean(p) - SKEWED.mean(), 0.1, 0.99)

CASES = {
    # G and Pearson's statistic of the table. The bound is a root of the profile, by SciPy.
    "an arm with no events": Case(
        lc.Binomial(trials=1),
        [1] * 6 + [0] * 12,
        given({"treated": [0] * 10 + [1] * 8}, p="~ treated"),
        "no_mle",
        6 * log(0.6) + 4 * log(0.4),
        {"p.Intercept": log(6 / 4), "p.treated": -inf},
        se={"p.Intercept": np.sqrt(1 / 6 + 1 / 4), "p.treated": nan},
        intervals={"p.treated": (-inf, -1.39888023)},
        tests=[("lr", "p.treated", 0, 9.45427672), ("score", "p.treated", 0, 7.2)],
        predictions=({"treated": [0, 1]}, [0.6, 0]),
    ),
    "complete separation": Case(
        lc.Binomial(trials=1),
        [0, 0, 0, 1, 1, 1],
        given({"year": [2001, 2002, 2004, 2010, 2011, 2015]}, p="~ year"),
        "no_mle",
        0,
        {"p.Intercept": -inf, "p.year": inf},
        tests=[("lr", "p.year", 0, 12 * log(2))],
        predictions=({"year": [1990, 2004, 2007, 2010]}, [0, 0, nan, 1]),
    ),
    "separation but for one dose": Case(
        lc.Binomial(trials=5),
        [0, 0, 2, 5],
        given({"dose": [-2, -1, 0, 3]}, p="~ dose"),
        "no_mle",
        stats.binom.logpmf(2, 5, 0.4),
        {"p.Intercept": special.logit(0.4), "p.dose": inf},
        se={"p.Intercept": np.sqrt(1 / 2 + 1 / 3)},
        predictions=({"dose": [-0.5, 0, 0.5]}, [0, 2, 5]),
    ),
    # statsmodels' GLM without site c. The bound and the test take that site's coefficient as an offset.
    "a site with only zeros": Case(
        lc.Poisson(),
        [2, 3, 6, 7, 5, 4, 11, 16, 0, 0, 0, 0],
        given({"site": list("aaaabbbbcccc"), "rain": [1, 2, 3, 4, 1.5, 2, 3.5, 5, 1, 2.5, 3, 4.5]}, mu="~ site + rain"),
        "no_mle",
        -14.85345795,
        {"mu.Intercept": 0.44639019, "mu.site[T.b]": 0.44749882, "mu.site[T.c]": -inf, "mu.rain": 0.38649227},
        se={"mu.Intercept": 0.39834628, "mu.site[T.b]": 0.30068799, "mu.rain": 0.10835171},
        intervals={"mu.site[T.c]": (-inf, -2.30192008)},
        tests=[("lr", "mu.site[T.c]", 0, 27.0318107)],
        predictions=({"site": ["b", "c"], "rain": [3, 3]}, [7.79409054, 0]),
    ),
    # At a rate ratio r, the deviance is 24 log(1 + 20 r / 30).
    "person-years with no events": Case(
        lc.Poisson(),
        [5, 7, 0, 0],
        given({"vaccine": [0, 0, 1, 1]}, mu="~ vaccine") | {"exposure": [10, 20, 15, 5]},
        "no_mle",
        stats.poisson.logpmf([5, 7], [4, 8]).sum(),
        {"mu.Intercept": log(12 / 30), "mu.vaccine": -inf},
        se={"mu.Intercept": 12**-0.5},
        intervals={"mu.vaccine": (-inf, log(1.5 * np.expm1(CRITICAL / 24)))},
        tests=[("lr", "mu.vaccine", 0, 24 * log(5 / 3)), ("score", "mu.vaccine", 0, 8)],
    ),
    # The log-likelihood is -1000 / scale.
    "a life test with no failures": Case(
        lc.Exponential(),
        lc.Censored.right([100, 250, 400, 250], event=[0] * 4),
        {},
        "no_mle",
        0,
        {"scale": inf},
        intervals={"scale": (2000 / CRITICAL, inf)},
        tests=[("lr", "scale", 400, 5)],
    ),
    # At a ratio r of mean lives, the deviance is 6 log(1 + 40 / (60 r)).
    "one supplier with no failures": Case(
        lc.Exponential(),
        lc.Censored.right([5, 15, 20, 20, 20, 20], event=[1, 1, 1, 0, 0, 0]),
        given({"new": [0, 0, 0, 0, 1, 1]}, scale="~ new"),
        "no_mle",
        -3 * log(20) - 3,
        {"scale.Intercept": log(20), "scale.new": inf},
        se={"scale.Intercept": 3**-0.5},
        intervals={"scale.new": (-log(1.5 * np.expm1(CRITICAL / 6)), inf)},
        predictions=({"new": [0, 1]}, [20, inf]),
    ),
    # The Poisson fit. The bound is a root of the profile, by SciPy.
    "an intercept for no dispersion": Case(
        lc.NegativeBinomial(),
        STEADY,
        given({"row": range(8)}, dispersion="~ 1"),
        "no_mle",
        stats.poisson.logpmf(STEADY, 2.625).sum(),
        {"mu": 2.625, "dispersion.Intercept": -inf},
        se={"mu": np.sqrt(2.625 / 8)},
        intervals={"dispersion.Intercept": (-inf, -1.16351438)},
    ),
    # SciPy's negative binomial for the first group, and its Poisson for the second.
    "one group with no dispersion": Case(
        lc.NegativeBinomial(),
        [0, 9, 1, 14, 0, 3, 22, 5, *STEADY],
        given({"steady": [0] * 8 + [1] * 8}, mu="~ steady", dispersion="~ steady"),
        "no_mle",
        -35.93622888,
        {
            "mu.Intercept": log(6.75),
            "mu.steady": log(2.625 / 6.75),
            "dispersion.Intercept": 0.50179092,
            "dispersion.steady": -inf,
        },
        se={"mu.Intercept": 0.4743186, "dispersion.Intercept": 0.5923400},
    ),
    # SciPy's Nelder-Mead, with the second group plain Poisson.
    "one group with no zeros": Case(
        lc.ZeroInflated(lc.Poisson()),
        [0, 0, 0, 4, 3, 0, 5, 2, 3, 4, 2, 6, 1, 3],
        given({"baited": [0] * 8 + [1] * 6}, zero="~ baited"),
        "no_mle",
        -23.47579265,
        {"mu": 3.24746264, "zero.Intercept": -0.08093395, "zero.baited": -inf},
        se={"mu": 0.5811575, "zero.Intercept": 0.7385367},
    ),
    "a truncated normal that is exponential": Case(
        lc.Truncated(lc.Normal(), low=0),
        SKEWED,
        {},
        "no_mle",
        stats.expon.logpdf(SKEWED, scale=SKEWED.mean()).sum(),
        {"mu": -inf, "sigma": inf},
    ),
    "a truncated negative binomial that is a log-series": Case(
        lc.Truncated(lc.NegativeBinomial(), low=1),
        SKEWED,
        {},
        "no_mle",
        stats.logser.logpmf(SKEWED, LOG_SERIES).sum(),
        {"mu": 0, "dispersion": inf},
    ),
    "one large count, in the last year": Case(
        lc.Poisson(),
        [0, 0, 0, 49636334],
        given({"year": [2000, 2001, 2001.015577844832, 2003.7472867703175]}, mu="~ year"),
        "no_mle",
        -log(2 * np.pi * 49636334) / 2,  # by Stirling's formula
        {"mu.Intercept": -inf, "mu.year": inf},
    ),
    "a separated probit in calendar years": Case(
        own_models.probit(),
        [1, 1, 1, 1, 0, 0, 0],
        given({"year": np.arange(2000, 2007)}, eta="~ year") | {"offset": [0.11, -0.13, 0, 0.19, 0.29, -0.47, -0.59]},
        "no_mle",
        0,
        {"eta.Intercept": inf, "eta.year": -inf},
    ),
    "separated visits in calendar years": Case(
        lc.Exponential(),
        lc.Censored([6.1954, 1.1804, -inf, 1.6892, -inf, -inf], [inf, inf, 2.6643, inf, 10.568, 4.132]),
        given({"year": np.arange(2000, 2006), "arm": [0, 1] * 3}, scale="~ year + arm"),
        "no_mle",
        0,
        {"scale.Intercept": inf, "scale.year": -inf, "scale.arm": inf},
    ),
    "two sites with only successes, beside a trend": Case(
        lc.Binomial(trials=[4, 3, 4, 4, 4, 3]),
        [4, 3, 3, 4, 2, 3],
        given({"site": list("abcbca"), "year": [1998, 2020, 2022, 2002, 1996, 2019]}, p="~ 0 + site + year")
        | {"offset": [-0.25, -0.45, -0.04, 0.34, -0.4, -0.46]},
        "no_mle",
        stats.binom.logpmf([3, 2], 4, [0.75, 0.5]).sum(),
        {"p.site[a]": inf, "p.site[b]": inf, "p.year": (log(3) - 0.36) / 26},
    ),
}
