"""Random ordinal and multinomial regressions, most of them small enough to separate or to leave a level empty."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.families.fuzz.levels_oracle import Baseline, Cumulative

pytestmark = pytest.mark.filterwarnings("ignore:no_mle:likecore.FitWarning", "ignore:.*too flat to locate")

KINDS = "logit", "probit", "cloglog", "multinomial"
SETS_PER_CASE = 100  # of those that a plain family gets
FLAT_ERROR = 1e3
CRITICAL = stats.chi2.ppf(0.95, 1)


@dataclass(frozen=True)
class Case:
    kind: str
    levels: tuple
    frame: pd.DataFrame
    formula: str = "x + site"

    @classmethod
    def draw(cls, kind, rng):
        count, rows = rng.integers(2, 6), rng.choice([6, 10, 20, 60])
        site = rng.permutation(np.resize(["a", "b", "c"], rows))
        x = rng.normal(size=rows) if rng.random() < 0.7 else rng.permutation(np.arange(rows) // 2) / rows
        latent = rng.choice([0, 1, 4]) * x + rng.choice([0, 2]) * (site == "b") + rng.logistic(size=rows)
        y = np.sort(rng.normal(0, 2, count - 1)).searchsorted(latent)
        weights = rng.choice([0.5, 1, 3], rows) if rng.random() < 0.3 else 1.0
        offset = rng.normal(size=rows) * (rng.random() < 0.3)
        levels = tuple("pqrst"[:count])
        columns = {"y": np.array(levels)[y], "x": x, "site": site, "w": weights, "o": offset}
        return cls(kind, levels, pd.DataFrame(columns))

    def fit(self):
        options = {"data": self.frame, "freq_weights": "w"}
        if self.kind != "multinomial":
            return lc.fit(lc.Ordinal(self.levels, link=self.kind), f"y ~ {self.formula}", offset="o", **options)
        offset = {f"p[{self.levels[-1]}]": "o"}
        return lc.fit(lc.Multinomial(levels=self.levels), f"y ~ {self.formula}", offset=offset, **options)

    def oracle(self):
        frame = self.frame
        design = np.column_stack([frame.x, frame.site == "b", frame.site == "c"])
        given = np.searchsorted(self.levels, frame.y), design, frame.w.to_numpy(), frame.o.to_numpy(), len(self.levels)
        return Baseline(*given) if self.kind == "multinomial" else Cumulative(*given, self.kind)


def cases(kind, config):
    for index in range(max(config.getoption("--fuzz-sets") // SETS_PER_CASE, 1)):
        rng = np.random.default_rng([config.getoption("--fuzz-seed"), KINDS.index(kind), index])
        case = Case.draw(kind, rng)
        if np.linalg.matrix_rank(np.column_stack([case.oracle().design, np.ones(len(case.frame))])) == 4:
            yield case, rng


def check_against_oracle(case, rng):
    fit, oracle = case.fit(), case.oracle()
    best, slots, table = oracle.maximize(), oracle.slots(), fit.to_frame()
    estimates = np.where(slots < 0, np.nan, best.estimates[slots])
    is_finite, is_tied = ~np.isnan(estimates), len(set(slots)) < len(slots)
    if fit.reason == "hidden_by_rounding":  # there is a maximum, but next to no information about part of it
        assert is_finite.all()
        is_finite = best.errors[slots] < FLAT_ERROR
        assert not is_finite.all()
    else:
        assert fit.status == ("no_mle" if not is_finite.all() else "boundary" if is_tied else "converged")
    assert_allclose(fit.loglik, best.loglik, rtol=0, atol=1e-5)
    assert np.isfinite(table.estimate).tolist() == is_finite.tolist()
    errors = best.errors[slots][is_finite]
    assert_allclose((table.estimate[is_finite] - estimates[is_finite]) / errors, 0, atol=1e-4)
    assert_allclose(table.se[is_finite], errors, rtol=2e-3)
    assert_allclose(fit.predict().to_numpy()[np.arange(len(oracle.y)), oracle.y], best.chances, atol=1e-4)
    index = rng.choice(np.flatnonzero(slots >= 0))
    for sign, end in zip((-1, 1), fit.confint(table.index[index])[table.index[index]], strict=True):
        if oracle.can_run(slots[index], sign):
            assert end == sign * np.inf
            continue
        assert np.isfinite(end)
        statistic = 2 * (best.loglik - oracle.maximize(slots[index], end).loglik)
        assert statistic > CRITICAL - 1e-3
        assert statistic < CRITICAL + 1e-3 or abs(end) > 5  # from so far out, the oracle's own search may fall short


def check_invariance(case, rng):
    fit, frame = case.fit(), case.frame
    respelled = [
        replace(case, frame=frame.sample(frac=1, random_state=rng), formula="0 + site + x"),
        replace(case, frame=frame.assign(x=1e3 * frame.x + 1e7), formula="x + C(site, contr.sum)"),
    ]
    if case.kind != "cloglog":  # the other links are symmetric, and a multinomial has no order
        reversed_frame = frame.assign(o=0.0 if case.kind == "multinomial" else -frame.o)
        if case.kind != "multinomial" or not frame.o.any():
            respelled.append(replace(case, levels=case.levels[::-1], frame=reversed_frame))
    chances = fit.predict()
    for other in respelled:
        again = other.fit()
        assert (again.status, again.n_params) == (fit.status, fit.n_params)
        assert_allclose(again.loglik, fit.loglik, rtol=0, atol=2e-5)
        assert_allclose(again.predict().set_axis(other.frame.index).reindex_like(chances), chances, atol=1e-4)


@pytest.mark.parametrize("check", [check_against_oracle, check_invariance])
@pytest.mark.parametrize("kind", KINDS)
def test_random_regressions(kind, check, pytestconfig):
    for case, rng in cases(kind, pytestconfig):
        check(case, rng)


@pytest.mark.parametrize(("kind", "index", "name"), [("cloglog", 40, "mu.x"), ("multinomial", 84, "p[s].site[T.c]")])
def test_an_end_that_is_hundreds_of_units_from_the_last_point(kind, index, name):
    case = Case.draw(kind, np.random.default_rng([0, KINDS.index(kind), index]))
    fit, oracle = case.fit(), case.oracle()
    [end] = filter(np.isfinite, fit.confint(name)[name])
    height = oracle.maximize(oracle.slots()[fit.to_frame().index.get_loc(name)], end).loglik
    assert_allclose(2 * (fit.loglik - height), CRITICAL, atol=1e-3)


def test_an_end_beyond_a_stride_that_fails():
    rng = np.random.default_rng([11, KINDS.index("cloglog"), 60])
    check_against_oracle(Case.draw("cloglog", rng), rng)


@pytest.mark.parametrize("check", [check_against_oracle, check_invariance])
@pytest.mark.parametrize(("kind", "index"), [("logit", 17), ("logit", 72), ("cloglog", 63)])
def test_empty_levels_between_lost_cuts_and_a_plateau(kind, index, check):
    rng = np.random.default_rng([7, KINDS.index(kind), index])
    check(Case.draw(kind, rng), rng)
