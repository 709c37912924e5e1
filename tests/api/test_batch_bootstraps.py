"""A batch's resampled tests of fit, which are drawn for many samples at once, against each sample's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from likecore._api.estimates import records_of
from likecore._base.parallel import Stop
from likecore._engine.drawing.sources import stream
from likecore._inference.bootstrap import together
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.significance import blocks
from tests.support.checks import python_calls

RNG = np.random.default_rng(5)
TIMES, LIMITS = RNG.weibull(1.5, (2, 4, 30))
COUNTS = RNG.poisson([[1], [3], [4], [9]], (4, 30))
WEIGHTS = RNG.permuted(np.tile(np.arange(30) % 4, (4, 1)), axis=1)
TRIALS = RNG.integers(20, 24, (4, 30))
GAPS = np.where(RNG.random((4, 30)) < 0.05, np.nan, TIMES)
DESIGN = np.column_stack([np.ones(30), RNG.normal(size=30)])
TABLE = pd.DataFrame(
    {"y": COUNTS.ravel(), "x": LIMITS.ravel(), "f": RNG.choice(list("abc"), 120), "g": np.arange(120) % 4}
)
RIGHT = lc.Censored.right(np.minimum(TIMES, 2 * LIMITS), TIMES < 2 * LIMITS)
SIDES = lc.Censored(
    np.where((TIMES < 0.3) & (np.arange(4) < 2)[:, None], 0, TIMES),
    np.where((TIMES > 1.5) & (np.arange(4) > 1)[:, None], np.inf, np.maximum(TIMES, [[0.3], [0.3], [0], [0]])),
)
LENGTHS = 17, 30, 21, 26
GROUPS = TABLE.assign(t=TIMES.ravel(), g=np.repeat(range(4), [22, 38, 27, 33]), level=COUNTS.ravel() % 3)
BY = {"data": GROUPS, "by": "g"}
OPEN = RNG.poisson([[30, 40, 25, 10, 4, 1]], (4, 6)) * np.array([[1], [1], [5], [9]])


def ragged(rows):
    return [row[: LENGTHS[place % 4]] for place, row in enumerate(rows)]


def waiting(**options):
    def log_density(x, rate):
        return np.log(rate) - rate * x

    tail = {"logcdf": lambda x, rate: np.log(-np.expm1(-rate * x))}
    return lc.family(params={"rate": lc.POSITIVE}, support=lc.POSITIVE, **tail, **options)(log_density)


INVERTED, SAMPLED = waiting(), waiting(rvs=lambda rng, size, rate: rng.exponential(1 / rate, size))
PEARSON, KS, AD = {"statistic": "pearson"}, {"statistic": "ks"}, {"statistic": "ad"}
CASES = {
    "continuous classes": (lc.Weibull(), TIMES, {}, PEARSON),
    "counts": (lc.Poisson(), COUNTS, {}, {"statistic": "g", "min_expected": 2}),
    "counts by distance": (lc.NegativeBinomial(), COUNTS, {}, KS),
    "tables": (lc.Poisson(), COUNTS, {"freq_weights": 1000 * WEIGHTS}, PEARSON),
    "tables by distance": (lc.Poisson(), COUNTS[[1, 1, 2]], {"freq_weights": 9 * WEIGHTS[:3]}, KS),
    "unequal trials": (lc.Binomial(trials=TRIALS), COUNTS, {}, PEARSON),
    "trials by sample": (lc.Binomial(trials=TRIALS[:, :1]), COUNTS, {}, PEARSON),
    "exposure": (lc.Poisson(), COUNTS, {"exposure": 1 + LIMITS}, PEARSON),
    "multinomial": (lc.Multinomial(p=[0.2, 0.3, 0.5]), RNG.multinomial(9, [0.2, 0.3, 0.5], (4, 5)), {}, PEARSON),
    "weights": (lc.Gamma(), TIMES, {"freq_weights": WEIGHTS}, AD),
    "missing": (lc.Gamma(), GAPS, {"nan_policy": "omit"}, AD),
    "ragged": (lc.Gamma(), [TIMES[0], TIMES[1, :20], TIMES[2], TIMES[3, :20]], {}, {"statistic": "cvm"}),
    "fixed by sample": (lc.Gamma(shape=[[1], [2], [3], [4]]), TIMES, {}, KS),
    "censored": (lc.Weibull(), RIGHT, {"freq_weights": WEIGHTS}, AD),
    "censored on either side": (lc.Weibull(), SIDES, {}, KS),
    "covariates": (lc.Weibull(), RIGHT, {"predictors": {"scale": DESIGN}, "freq_weights": WEIGHTS}, KS),
    "covariates and cuts": (lc.Gamma(), TIMES, {"predictors": {"scale": DESIGN}}, PEARSON | {"bins": [0.3, 0.6, 1, 2]}),
    "groups": (lc.Poisson(), "y", {"predictors": {"mu": "x + f"}, "data": TABLE, "by": "g"}, PEARSON),
    "mixture": (lc.Mixture([lc.Normal(mu=0, sigma=1), lc.Normal(sigma=1)]), TIMES + 5 * (LIMITS > 1), {}, KS),
    "ragged classes": (lc.Weibull(), ragged(TIMES), {}, PEARSON),
    "ragged tables": (lc.Poisson(), COUNTS, {"freq_weights": WEIGHTS * [[900], [1000], [1100], [1200]]}, PEARSON),
    "ragged and censored": (lc.Weibull(), lc.Censored.right(GROUPS.t, GROUPS.x > 0.5), {"by": GROUPS.g}, AD),
    "ragged covariates": (lc.Gamma(), "t", BY | {"predictors": {"scale": "x"}}, AD),
    "ordinal regression": (lc.Ordinal([0, 1, 2], cuts=[-1, 1]), "level", BY | {"predictors": {"mu": "x"}}, PEARSON),
    "open class": (lc.Poisson(), lc.FrequencyTable(range(6), OPEN, open_ended=True), {}, PEARSON),
    "open class by distance": (lc.Poisson(), lc.FrequencyTable(range(6), OPEN, open_ended=True), {}, KS),
    "quantiles of counts": (lc.Poisson(), ragged(COUNTS), {}, PEARSON | {"bins": 7}),
    "mixture of counts": (lc.Mixture([lc.Poisson(1), lc.Poisson(6)]), ragged(COUNTS), {}, PEARSON),
    "inverted": (INVERTED(), ragged(TIMES), {}, PEARSON),
    "inverted regression": (INVERTED(), "t", BY | {"predictors": {"rate": "x"}}, AD),
    "own sampler": (SAMPLED(), ragged(TIMES), {}, AD),
}


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("case", CASES)
def test_samples_resampled_together_have_the_tests_that_they_have_alone(case):
    model, x, options, choice = CASES[case]
    fits, choice = lc.fit_many(model, x, **options), choice | {"method": "bootstrap", "n_resamples": 39, "rng": 3}
    alone = [fit.gof(**choice) for fit in fits]
    test = fits.gof(**choice)
    for name in ("statistic", "df", "pvalue", "reliable"):
        assert_allclose(getattr(test, name), [getattr(each, name) for each in alone], rtol=1e-9, err_msg=name)


def test_only_the_samples_at_fault_are_refused():
    weights = np.vstack([WEIGHTS[:3], WEIGHTS[3] + 0.5 * (-1) ** np.arange(30) * (WEIGHTS[3] > 0)])
    with pytest.warns(lc.FitWarning, match="in sample 3, the bootstrap needs whole freq_weights"):
        test = lc.fit_many(lc.Gamma(), TIMES, freq_weights=weights).gof(statistic="ks", n_resamples=19, rng=1)
    assert np.isnan(test.pvalue).tolist() == [False, False, False, True]


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("case", ["ragged tables", "ragged and censored", "open class", "inverted", "own sampler"])
def test_results_do_not_depend_on_what_runs_together(case, monkeypatch):
    model, x, options, choice = CASES[case]
    fits, choice = lc.fit_many(model, x, **options), choice | {"method": "bootstrap", "n_resamples": 59}
    whole = fits.gof(**choice, rng=np.random.default_rng(1)).pvalue
    monkeypatch.setattr(blocks, "_MOST_VALUES", 64)
    monkeypatch.setattr(together, "thread_count", lambda _: 3)
    assert fits.gof(**choice, rng=np.random.default_rng(1)).pvalue.tolist() == whole.tolist()


@pytest.mark.parametrize("model", [lc.Exponential(), INVERTED(), SAMPLED()], ids=["built in", "inverted", "sampled"])
def test_the_resamples_are_those_of_every_other_bootstrap(model):
    """With SciPy's statistic. These sizes take several chunks, of different lengths."""
    rows, size = (
        [np.random.default_rng(n).exponential(size=n) for n in (9000, 13000)],
        120 if model == lc.Exponential() else 7,
    )
    fits, want = lc.fit_many(model, rows), []
    for row, fit in zip(rows, fits, strict=True):
        resampler, seed = Resampler(Design(records_of(fit))), resampling_for("bootstrap", size, 5).seed
        counts = np.diff([*range(0, size, resampler.chunk_size), size])
        x = np.vstack([row, *(resampler.draw(stream(seed, k), int(each), Stop()).x for k, each in enumerate(counts))])
        distances = stats.cramervonmises(x / x.mean(axis=1, keepdims=True), "expon", axis=1).statistic
        want.append([distances[0], np.mean(distances >= distances[0])])
    test = fits.gof(statistic="cvm", n_resamples=size, rng=5)
    assert_allclose(np.column_stack([test.statistic, test.pvalue]), want, rtol=1e-6)


def test_a_sample_with_too_many_classes_is_refused_alone():
    rows = np.vstack([COUNTS, COUNTS[:1]])
    rows[2, 0] = 10**6
    with pytest.warns(lc.FitWarning, match="1 sample could not be tested; in sample 2, the counts from"):
        test = lc.fit_many(lc.Poisson(), rows).gof(method="bootstrap", n_resamples=9, rng=1)
    assert np.isnan(test.pvalue).tolist() == [False, False, True, False, False]


@pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lc.Weibull(), {"statistic": "ad", "n_resamples": 2}),
        (INVERTED(), {"method": "bootstrap", "n_resamples": 2}),
        (lc.Poisson(), {"bins": 5}),
        (lc.Mixture([lc.Poisson(2), lc.Poisson(6)]), {}),
    ],
)
def test_python_does_not_loop_over_the_samples(model, options):
    rng, calls = np.random.default_rng(1), []
    for count in (30, 300):
        rows = [1 + rng.poisson(3, size) for size in np.linspace(32, 63, count).astype(int)]
        fits = lc.fit_many(model, rows)
        fits.gof(**options)
        calls.append(python_calls(lambda fits=fits: fits.gof(**options)))
    assert calls[1] - calls[0] < 5 * 270  # taking a sample alone costs hundreds
