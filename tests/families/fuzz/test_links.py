"""Regressions under other links, on small random samples, against SciPy's densities and its constrained search."""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc
from tests.families.fuzz.composed.recession import certain_rows, destinations
from tests.support.checks import guard_against_a_hang

SHARE, LEAST_SETS = 0.02, 8  # of --fuzz-sets
CRITICAL_DROP = stats.chi2.ppf(0.95, 1) / 2
INVERSES = {
    "identity": lambda predictor: predictor,
    "log": np.exp,
    "probit": special.ndtr,
    "cloglog": lambda predictor: -np.expm1(-np.exp(predictor)),
}


class Kind(NamedTuple):
    model: lc.Model
    name: str
    link: str
    law: Callable  # SciPy's arguments, from the parameter and any other
    peer: stats.rv_discrete | stats.rv_continuous
    span: tuple[float, float]  # of the true predictors
    walls: tuple[float, float] = (-np.inf, np.inf)
    other: tuple[float, float, float] | None = None  # its true value, and its range


def binomial(trials, link, span, walls=(-np.inf, np.inf)):
    return Kind(lc.Binomial(trials), "p", link, lambda p: (trials, p), stats.binom, span, walls)


KINDS = {
    "probit": binomial(1, "probit", (-3, 3)),
    "probit of counts": binomial(4, "probit", (-3, 3)),
    "cloglog": binomial(1, "cloglog", (-4, 2)),
    "relative risk": binomial(1, "log", (-3, 0), (-np.inf, 0)),
    "risk difference": binomial(2, "identity", (0, 1), (0, 1)),
    "additive Poisson": Kind(lc.Poisson(), "mu", "identity", lambda mu: (mu,), stats.poisson, (0, 3), (0, np.inf)),
    "additive negative binomial": Kind(
        lc.NegativeBinomial(), "mu", "identity", lambda mu, d: (1 / d, 1 / (1 + d * mu)), stats.nbinom, (0, 6),
        (0, np.inf), (0.5, 1e-6, 50),
    ),
    "additive gamma": Kind(
        lc.Gamma(), "scale", "identity", lambda scale, shape: (shape, 0, scale), stats.gamma, (1, 5), (0, np.inf),
        (4, 0.01, 1e4),
    ),
    "multiplicative normal": Kind(
        lc.Normal(), "mu", "log", lambda mu, sigma: (mu, sigma), stats.norm, (0, 2), other=(0.5, 0.01, 100)
    ),
}  # fmt: skip


def draw(kind, rng):
    rows, size = rng.choice([12, 30, 80]), rng.integers(1, 4)
    makers = [partial(rng.normal, size=rows), partial(rng.integers, 0, 2, rows), partial(rng.integers, 0, 4, rows)]
    design = np.column_stack([np.ones(rows), *(makers[rng.integers(3)]() for _ in range(size))])
    if np.linalg.matrix_rank(design) <= size:
        return draw(kind, rng)
    slopes = rng.normal(size=size)
    (low, high), along = (
        np.sort(rng.uniform(*kind.span, 2)) if rng.random() < 0.3 else kind.span,
        design[:, 1:] @ slopes,
    )
    slopes *= 0.98 * (high - low) / np.ptp(along)
    truth = np.r_[low + 0.01 * (high - low) - (design[:, 1:] @ slopes).min(), slopes, (kind.other or [])[:1]]
    y = kind.peer.rvs(*kind.law(INVERSES[kind.link](design @ truth[: size + 1]), *truth[size + 1 :]), random_state=rng)
    return design, y, truth


def loglik(kind, design, y, point):
    size = design.shape[1]
    value = INVERSES[kind.link](np.clip(design @ point[:size], *kind.walls))
    density = getattr(kind.peer, "logpmf", None) or kind.peer.logpdf
    return density(y, *kind.law(value, *point[size:])).sum()


def highest(kind, design, y, start, held=None):
    """The greatest log-likelihood that SciPy finds within the walls, with the last coefficient `held` if given."""
    size = design.shape[1]
    bounds = [(None, None)] * (size - 1) + [(held, held)] + ([kind.other[1:]] if kind.other else [])
    rows = np.column_stack([design, np.zeros((len(y), len(start) - size))])
    walls = [optimize.LinearConstraint(rows, *kind.walls)] if np.isfinite(kind.walls).any() else []

    def cost(point):
        return np.nan_to_num(-loglik(kind, design, y, point), nan=1e6, posinf=1e6)

    found = optimize.minimize(cost, start, method="SLSQP", bounds=bounds, constraints=walls, tol=1e-11)
    inside = (kind.walls[0] - 1e-9 <= rows @ found.x) & (rows @ found.x <= kind.walls[1] + 1e-9)
    return -found.fun if inside.all() else -np.inf


def fault_in(kind, design, y, truth, fit):
    size = design.shape[1]
    names = [f"{kind.name}.{j}" for j in range(size)]
    point = np.array([fit.params[name] for name in sorted(fit.params, key=lambda name: name not in names)])
    if np.isnan(fit.loglik):
        return None if kind.other and not y.any() else fit.message
    is_level = fit.status in ("no_mle", "not_converged")  # at a limit, or on a plateau
    if (best := highest(kind, design, y, truth)) > fit.loglik + (1e-4 if is_level else 1e-6):
        return f"{fit.loglik} is below {best}"
    if kind.link in ("probit", "cloglog"):
        sides = (y == kind.model.trials) * 1 - (y == 0)
        ends = np.array(destinations(design, sides)) if certain_rows(design, sides).any() else np.zeros(size)
        if not np.array_equal(np.where(np.isfinite(point), 0, point), ends, equal_nan=True):
            return f"{point} should run to {ends}"
    if is_level:
        return None
    point[size:] = np.maximum(point[size:], 1e-8)
    slack = np.minimum(design @ point[:size] - kind.walls[0], kind.walls[1] - design @ point[:size]).min()
    if slack < -1e-12 or (slack > 1e-3 if np.isnan(fit.se[names[0]]) else slack < 1e-9):
        return f"the least slack is {slack}, but {fit.message}"
    if not np.isclose(own := loglik(kind, design, y, point), fit.loglik, 0, 1e-4 if kind.other else 1e-9):
        return f"the log-likelihood is {own}, not {fit.loglik}"
    for side, end in zip((-1, 1), fit.confint(names[-1])[names[-1]], strict=True):
        if np.isinf(end) and fit.test(**{names[-1]: 50 * side}).statistic < 2 * CRITICAL_DROP:
            continue
        if not np.isfinite(end):
            return f"an end is {end}"
        inside, outside = end + (end - point[size - 1]) * np.array([-1e-6, 1e-6]) + 1e-9 * side * np.array([-1, 1])
        drop, beyond = (fit.test(**{names[-1]: each}).statistic / 2 for each in (inside, outside))
        if not drop - 1e-4 < CRITICAL_DROP < beyond + 1e-4:
            return f"the profile falls by {drop} and {beyond} around {end}"
        start = np.r_[point[: size - 1], inside, point[size:]]
        start[0] -= (inside - point[size - 1]) * design[:, -1].mean()
        if (best := highest(kind, design, y, start, inside)) > fit.loglik - drop + 1e-4:
            return f"the profile at {end} is {fit.loglik - drop}, below {best}"
    return None


def run_set(name, seed, index):
    kind = KINDS[name]
    design, y, truth = draw(kind, np.random.default_rng([seed, index, *name.encode()]))
    with guard_against_a_hang(), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fit = lc.fit(kind.model, y, predictors={kind.name: design}, links={kind.name: kind.link})
        fault = fault_in(kind, design, y, truth, fit)
    return fit.status.value, fault and f"{(name, seed, index)}: {fault}"


@pytest.mark.parametrize("name", KINDS)
def test_random_data(name, map_blocks, pytestconfig):
    sets = max(round(SHARE * pytestconfig.getoption("fuzz_sets")), LEAST_SETS)
    results = list(map_blocks(partial(run_set, name, pytestconfig.getoption("fuzz_seed")), range(sets)))
    counts = Counter(status for status, _ in results)
    print(f"\n{name}:", ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())), end=" ")
    if faults := [fault for _, fault in results if fault]:
        pytest.fail("\n".join([f"{len(faults):,} faults", *faults[:8]]), pytrace=False)
