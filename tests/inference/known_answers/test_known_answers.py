"""`fit`, `fit_many` and `sweep` each give the known answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from tests.inference.known_answers import ends, limits, maxima, own_families
from tests.inference.known_answers.case import CRITICAL

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")

CASES = limits.CASES | maxima.CASES | ends.CASES | own_families.CASES
# A sweep's own generator gives plain numbers, one for each row.
SWEPT = {name: case for name, case in CASES.items() if not isinstance(case.y, lc.Censored) and np.ndim(case.y) == 1}


def over(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


def assert_near(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-9)


def assert_ends(actual, expected):
    for found, end in zip(actual, expected, strict=True):
        if end is not None:
            assert_near(found, end)


def assert_answers(result, case, pick=lambda values: values):
    assert pick(result.status) == case.status
    if case.loglik is not None:
        assert pick(result.loglik) == pytest.approx(case.loglik, abs=1e-5)
    for actual, expected in [(result.params, case.params), (result.se, case.se)]:
        for name, value in expected.items():
            assert_near(pick(actual[name]), value)
    for name, expected in case.intervals.items():
        assert_ends(map(pick, result.confint(name, method=case.method)[name]), expected)
    for method, name, value, statistic in case.tests:
        test = result.test(method=method, **{name: value})
        assert_near([pick(test.statistic), pick(test.pvalue)], [statistic, stats.chi2.sf(statistic, 1)])


def after_its_reverse(values):
    return np.stack([np.asarray(values)[::-1], values])


@over(CASES)
def test_one_fit(case):
    fit = lc.fit(case.model, case.y, **case.options)
    assert_answers(fit, case)
    if case.predictions:
        assert_near(fit.predict(case.predictions[0]), case.predictions[1])


@over(CASES)
def test_the_second_of_two_fits(case):
    if isinstance(case.y, lc.Censored):
        both = lc.Censored(after_its_reverse(case.y.lower), after_its_reverse(case.y.upper))
    else:
        both = after_its_reverse(case.y)
    fits = lc.fit_many(case.model, both, **case.options, threads=1)
    assert_answers(fits, case, lambda values: values[1])
    if case.predictions:
        assert_near(fits[1].predict(case.predictions[0]), case.predictions[1])


@over(SWEPT)
def test_a_replicate_of_a_sweep(case):
    study = lc.sweep(
        lambda rng, reps, n: np.tile(case.y, (reps, 1)),
        {"n": len(case.y)},
        fit=case.model,
        intervals=[case.method] if case.intervals else ["wald"],
        null={name: value for _, name, value, _ in case.tests} or None,
        tests=[method for method, *_ in case.tests],
        reps=2,
        seed=1,
        keep=True,
        **case.options,
    )
    row = study.replicates().iloc[1]
    assert row["status"] == case.status
    for name, value in case.params.items():
        assert_near([row[f"{name}[{k}]"] for k in range(len(value))] if np.ndim(value) else row[name], value)
    for name, value in case.se.items():
        assert_near(row[f"{name}_se"], value)
    for name, expected in case.intervals.items():
        assert_ends([row[f"{name}_{case.method}_{end}"] for end in ("low", "high")], expected)
    for method, name, _, statistic in case.tests:
        assert_near(row[f"{name}_{method}_pvalue"], stats.chi2.sf(statistic, 1))


@over(limits.CASES)
def test_the_warning_names_what_runs_off(case):
    with pytest.warns(lc.FitWarning) as caught:
        lc.fit(case.model, case.y, **case.options)
    assert all(name in str(caught[0].message) for name, value in case.params.items() if np.isinf(value))


def test_a_limit_compares_with_a_nested_fit():
    case = CASES["an arm with no events"]
    null, full = (lc.fit(case.model, case.y, **case.options | {"predictors": {"p": f}}) for f in ("~ 1", "~ treated"))
    g = stats.chi2_contingency([[6, 4], [0, 8]], correction=False, lambda_="log-likelihood")
    test = lc.lr_test(null, full)
    assert_near([test.statistic, test.pvalue, null.aic - full.aic], [g.statistic, g.pvalue, g.statistic - 2])


def test_no_failures_give_a_one_sided_bound():
    case = CASES["a life test with no failures"]
    bound = lc.fit(case.model, case.y).confint(alternative="greater")["scale"]
    assert_near(bound, [2000 / stats.chi2.ppf(0.9, 1), np.inf])


def test_parallel_clusters_get_their_own_points():
    case = CASES["parallel clusters"]
    labels = lc.fit(case.model, case.y).membership().argmax(axis=1)
    assert (np.diff(labels) != 0).all()


def assert_within_monte_carlo_error(simulated, exact, reps):
    assert simulated == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / reps))


def test_power_and_coverage_count_the_trials_with_an_empty_arm():
    """Over half of them have one. The exact figures sum over the tables, with the intercept profiled on a grid."""
    size, risks, reps = 60, np.array([0.01, 0.15]), 4000
    control, treated = special.logit(risks)
    events, intercepts = np.arange(28)[:, None], np.linspace(-25, 5, 3001)
    chances = np.outer(*(stats.binom.pmf(events, size, risk) for risk in risks))

    def losses(logits):
        return stats.binom.logpmf(events, size, events / size) - stats.binom.logpmf(events, size, special.expit(logits))

    def rejection(effect):
        deviances = 2 * (losses(intercepts)[:, None] + losses(intercepts + effect)).min(axis=-1)
        return chances[deviances > CRITICAL].sum()

    study = lc.sweep(
        lc.Binomial(trials=size),
        {"p.Intercept": control, "p.arm": treated - control, "n": 2},
        predictors={"p": "~ arm"},
        data={"arm": [0, 1]},
        null={"p.arm": 0},
        intervals=["profile"],
        reps=reps,
        seed=1,
    )
    row = study.summary().set_index("estimand").loc["p.arm"]
    assert_within_monte_carlo_error(row["rejection_lr"], rejection(0), reps)
    assert_within_monte_carlo_error(row["coverage_profile"], 1 - rejection(treated - control), reps)


def test_life_tests_with_no_failures_keep_their_bounds_in_a_sweep():
    options = {"censoring": 250, "intervals": ["profile"], "null": {"scale": 400}, "keep": True}
    rows = lc.sweep(lc.Exponential(), {"scale": 2000, "n": 4}, reps=1000, seed=1, **options).replicates()
    unfailed = rows[rows["status"] == "no_mle"]
    assert_within_monte_carlo_error(len(unfailed) / 1000, np.exp(-1000 / 2000), 1000)
    assert_near(unfailed["scale_profile_low"], 2000 / CRITICAL)
    assert_near(unfailed[["scale", "scale_profile_high"]], np.inf)
    assert_near(unfailed["scale_lr_pvalue"], stats.chi2.sf(5, 1))
