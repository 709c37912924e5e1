"""Ordinal and multinomial responses: their labels, their distributions, and what they inherit as regressions."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import likecore as lc

LEVELS = ["low", "mid", "high"]
LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
ORDINAL, NOMINAL = lc.Ordinal(LEVELS), lc.Multinomial(levels=LEVELS)
BOTH = pytest.mark.parametrize("model", [ORDINAL, NOMINAL], ids=["ordinal", "multinomial"])
SLOPE = {ORDINAL: "mu.x", NOMINAL: "p[high].x"}
TABLE = np.array([[12, 5, 3], [4, 7, 9]])  # by arm and level


def _frame(rows=90):
    rng = np.random.default_rng(1)
    x, site = rng.normal(size=rows), np.resize(["a", "b", "c"], rows)
    codes = np.searchsorted([-0.5, 1], x + (site == "b") + rng.logistic(size=rows))
    return pd.DataFrame({"y": np.array(LEVELS)[codes], "x": x, "site": site}), codes


FRAME, CODES = _frame()
COUNTED = pd.DataFrame({"y": LEVELS * 2, "arm": np.repeat([0, 1], 3), "w": TABLE.ravel()})


def assert_same(fit, other):
    assert_allclose(fit.to_frame(), other.to_frame(), rtol=1e-6, atol=1e-8)
    assert_allclose(fit.loglik, other.loglik, rtol=1e-10)


@pytest.mark.parametrize("link", LAWS)
def test_an_ordinal_distribution_speaks_in_labels(link):
    cuts, mu = np.array([-1, 0.5]), np.array([[-2], [0.3]])
    rating, below = lc.Ordinal([5, 1, 3], cuts, mu, link=link), LAWS[link].cdf(np.r_[cuts, np.inf] - mu)
    chances = np.diff(below, prepend=0)
    assert_allclose(rating.pmf([5, 1, 3]), chances, rtol=1e-10)
    assert_allclose([rating.cdf([5, 1, 3]), rating.sf([5, 1, 3])], [below, 1 - below], rtol=1e-10)
    assert_allclose(rating.mean()[:, 0], chances @ [5, 1, 3])
    assert_array_equal(rating.ppf(below - 1e-6), [[5, 1, 3]] * 2)
    drawn = rating.rvs((2, 20_000), rng=1)
    assert_allclose((drawn[..., None] == [5, 1, 3]).mean(axis=1), chances, atol=0.012)
    assert np.isnan(rating.pmf([None])).all()
    assert pickle.loads(pickle.dumps(rating)) == rating != lc.Ordinal([5, 3, 1], cuts, mu, link=link)


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("mu", [-25, -4, 0, 3, 500])
def test_the_ordinal_kernel_against_mpmath(link, mu):
    tail = {  # the lower one, and the upper
        "logit": lambda z, sign: 1 / (1 + mpmath.exp(-sign * z)),
        "probit": lambda z, sign: mpmath.erfc(-sign * z / mpmath.sqrt(2)) / 2,
        "cloglog": lambda z, sign: -mpmath.expm1(-mpmath.exp(z)) if sign > 0 else mpmath.exp(-mpmath.exp(z)),
    }[link]

    def exact(level, first, second, location):
        sign = 1 if mu > 0 else -1
        ends = [mpmath.mpf(sign < 0), tail(first - location, sign), tail(second - location, sign), mpmath.mpf(sign > 0)]
        return mpmath.log(sign * (ends[level + 1] - ends[level]))

    point, units = (-0.5, 0.25, mu), np.eye(3, dtype=int)
    for level in range(3):
        likelihood = lc.Likelihood(lc.Ordinal(range(3), mu=None, link=link), [level])
        at = {"cuts": point[:2], "mu": mu}
        with mpmath.workdps(20):
            value, *derivatives = (
                float(mpmath.diff(lambda *each, level=level: exact(level, *each), point, tuple(map(int, orders))))
                for orders in [0 * units[0], *units, *(units[:, None] + units).reshape(9, 3)]
            )
        assert_allclose(likelihood.loglik(**at), value, rtol=1e-12, atol=1e-14)
        assert_allclose(likelihood.score(**at), derivatives[:3], rtol=1e-9, atol=1e-14)
        assert_allclose(-likelihood.observed_information(**at).ravel(), derivatives[3:], rtol=1e-4, atol=1e-13)


@pytest.mark.parametrize("model", [*(lc.Ordinal(LEVELS, link=link) for link in LAWS), NOMINAL], ids=repr)
def test_the_expected_information_is_the_mean_of_the_observed(model):
    fit = lc.fit(model, "y ~ arm", data=COUNTED, freq_weights="w")
    expected = COUNTED.assign(w=20 * fit.predict({"arm": [0, 1]}).to_numpy().ravel())
    typical = lc.fit(model, "y ~ arm", data=expected, freq_weights="w")
    assert_allclose(np.linalg.inv(fit.likelihood.expected_information(**fit.params)), typical.cov, rtol=1e-6)


@pytest.mark.parametrize("link", LAWS)
def test_without_covariates_the_cuts_are_quantiles_of_the_shares(link):
    fit, law = lc.fit(lc.Ordinal(LEVELS, link=link), LEVELS, freq_weights=[10, 25, 15]), LAWS[link]
    below = np.array([0.2, 0.7])
    assert list(fit.params) == ["cuts"]
    assert_allclose(fit.params["cuts"], law.ppf(below))
    assert_allclose(fit.se["cuts"], np.sqrt(below * (1 - below) / 50) / law.pdf(law.ppf(below)))
    assert_allclose(fit.predict()[LEVELS], [[0.2, 0.5, 0.3]])
    binomial = [lc.fit(lc.Binomial(trials=50), [count]).confint()["p"] for count in (10, 35)]
    assert_allclose(law.cdf(fit.confint()["cuts"]).T, binomial, rtol=1e-5)
    assert_allclose(fit.derive(lambda d: d.cdf("low")).confint(), binomial[0], rtol=1e-5)
    shares = [lc.fit(lc.Binomial(trials=50), [count]).confint()["p"] for count in (10, 25, 15)]
    assert_allclose(fit.predict(interval="confidence")[["low", "high"]], shares, rtol=1e-5)


@pytest.mark.parametrize("link", LAWS)
def test_links_choose_the_cumulative_link(link):
    fit = lc.fit(ORDINAL, "y ~ x", data=FRAME, links={"mu": link})
    assert fit.model == lc.fit(lc.Ordinal(LEVELS, link=link), "y ~ x", data=FRAME).model
    ends = np.r_[-np.inf, fit.params["cuts"], np.inf][[CODES, CODES + 1]] - fit.params["mu.x"] * FRAME.x.to_numpy()
    assert_allclose(fit.loglik, np.log(np.diff(LAWS[link].cdf(ends), axis=0)).sum())
    assert lc.lr_test(lc.fit(ORDINAL, "y", data=FRAME), fit).df == 1
    other = lc.fit(ORDINAL, "y ~ x + site", data=FRAME, links={"mu": "probit" if link == "logit" else "logit"})
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(fit, other)


def test_a_saturated_multinomial_has_the_log_odds_ratios_of_its_table():
    wide = pd.DataFrame(TABLE, columns=LEVELS).assign(arm=[0, 1])
    labelled = lc.fit(NOMINAL, "y ~ arm", data=COUNTED, freq_weights="w")
    odds, variances = np.log(TABLE[:, 1:] / TABLE[:, :1]), 1 / TABLE[:, 1:] + 1 / TABLE[:, :1]
    fits = [
        lc.fit(lc.Multinomial(), LEVELS, data=wide, predictors={"p": "~ ."}),
        lc.fit(lc.Multinomial(), "low + mid + high ~ arm", data=wide),
        lc.fit(lc.Multinomial(), wide[LEVELS], data=wide, predictors={"p": "~ arm"}),
        lc.fit(NOMINAL, ["high", "low", "mid"], data=wide, predictors={"p": "~ arm"}),
    ]
    for fit in [labelled, *fits]:
        assert list(fit.params) == ["p[mid].Intercept", "p[mid].arm", "p[high].Intercept", "p[high].arm"]
        assert_allclose(fit.to_frame().estimate, np.diff(odds, axis=0, prepend=0).T.ravel(), atol=1e-8)
        assert_allclose(fit.to_frame().se, np.sqrt(variances.cumsum(axis=0)).T.ravel(), rtol=1e-6)
        assert_allclose(fit.predict({"arm": [1, 0]})[LEVELS], TABLE[::-1] / 20, rtol=1e-7)
        assert fit.nobs == 40
    assert_allclose(fits[0].loglik, stats.multinomial.logpmf(TABLE, 20, TABLE / 20).sum())
    assert_allclose(fits[0].distribution.mean(), TABLE, rtol=1e-7)
    test = lc.lr_test(lc.fit(lc.Multinomial(), LEVELS, data=wide), fits[0])
    assert_allclose([test.statistic, test.df], [stats.chi2_contingency(TABLE, lambda_=0).statistic, 2])
    score = labelled.test(**{"p[mid].arm": 0, "p[high].arm": 0}, method="score")
    assert_allclose(score.statistic, stats.chi2_contingency(TABLE).statistic)
    huge = lc.fit(lc.Multinomial(), TABLE * 10**9, predictors={"p": [[1, 0], [1, 1]]})
    assert_allclose(huge.params["p[2].1"], odds[1, 1] - odds[0, 1], rtol=1e-9)


@pytest.mark.parametrize("model", [lc.Ordinal([False, True]), lc.Multinomial()], ids=repr)
def test_two_levels_are_a_logistic_regression(model):
    frame = FRAME.assign(y=CODES > 0)
    fit, logistic = (lc.fit(each, "y ~ x + site", data=frame) for each in (model, lc.Binomial(trials=1)))
    assert_allclose(abs(fit.to_frame()), abs(logistic.to_frame()), rtol=1e-6)
    assert_allclose(fit.predict().iloc[:, 1], logistic.predict(), rtol=1e-7)
    assert_allclose(fit.summary().to_frame().iloc[1:], logistic.summary().to_frame().iloc[1:], rtol=1e-5)
    slope = fit.to_frame().index[1]
    assert_allclose(fit.confint(slope, method="rstar")[slope], logistic.confint("p.x", method="rstar")["p.x"], 1e-6)
    assert_allclose(fit.robust(cluster="site").to_frame().se, logistic.robust(cluster="site").to_frame().se, 1e-5)


CONTAINERS = {
    "list": list,
    "array": np.array,
    "objects": lambda y: np.array(y, dtype=object),
    "masked": lambda y: np.ma.array([each or y[1] for each in y], mask=[each is None for each in y]),
    "series": pd.Series,
    "nullable": lambda y: pd.Series(y).convert_dtypes(),
    "categorical": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
    "dictionary": lambda y: pa.array(y).dictionary_encode(),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("levels", [["a", "b", "c"], [1, 2, 7]], ids=["text", "numbers"])
def test_labels_in_any_container_and_with_gaps(container, levels):
    labels, design = [levels[code] for code in CODES], FRAME[["x"]].to_numpy()
    for model, name in (lc.Ordinal(levels), "mu"), (lc.Multinomial(), "p"):
        clean = lc.fit(model, np.array(labels[1:]), predictors={name: design[1:]})
        for y, rows in (labels[1:], design[1:]), ([None, *labels[1:]], design):
            fit = lc.fit(model, CONTAINERS[container](y), predictors={name: rows}, nan_policy="omit")
            assert list(fit.params) == list(clean.params)
            assert_same(fit, clean)


def test_a_multinomial_finds_its_levels_in_the_rows_that_count():
    declared = FRAME.assign(y=pd.Categorical(FRAME.y, ["none", *LEVELS]))
    clean = lc.fit(NOMINAL, "y ~ x", data=FRAME)
    assert_same(lc.fit(lc.Multinomial(), "y ~ x", data=declared), clean)
    extra = pd.concat([declared, pd.DataFrame({"y": pd.Categorical(["none"], ["none", *LEVELS])})], ignore_index=True)
    assert_same(lc.fit(lc.Multinomial(), "y ~ x", data=extra, nan_policy="omit"), clean)
    for model in lc.Multinomial(), NOMINAL:
        assert_same(lc.fit(model, "y ~ x", data=extra, freq_weights=extra.x.notna()), clean)
    plain = lc.fit(lc.Multinomial(), "y", data=FRAME)
    assert_allclose(plain.predict()[LEVELS], [np.bincount(CODES) / 90])
    assert plain.model.levels == ("high", "low", "mid")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lc.fit(ORDINAL, ["low", "Mid"]), "the label 'Mid' at position 1, which is not one of the levels"),
        (lambda: lc.fit(lc.Ordinal([1, 2, 3]), np.array([0, 1, 2])), "the label 0 at position 0"),
        (lambda: lc.fit(NOMINAL, "site ~ x", data=FRAME), "column 'site' has the label 'a'"),
        (lambda: lc.fit_many(ORDINAL, [["low"], ["low", "top"]]), "the label 'top'"),
        (lambda: ORDINAL.fix(cuts=[0, 1]).pmf(1), "the label 1"),
        (lambda: lc.fit(ORDINAL, ["low", None]), "missing value"),
        (lambda: lc.fit(lc.Multinomial(), ["5", "3", "2"]), "must hold real numbers"),
        (lambda: lc.fit(lc.Multinomial(), ["a", "a "]), "differ only by spaces"),
        (lambda: lc.fit(lc.Multinomial(), np.arange(200), predictors={"p": "~ 1"}), "at most 100"),
        (lambda: lc.fit(lc.Multinomial(), ["a", "a"], predictors={"p": "~ 1"}), "two levels or more"),
        (lambda: lc.Ordinal([1, True]), "twice"),
        (lambda: lc.Ordinal(LEVELS, cuts=[1, 0]), "at least the one before"),
        (lambda: lc.Ordinal(LEVELS, cuts=[1]), "3 levels need 2 cuts"),
        (lambda: lc.Mixture([ORDINAL, ORDINAL]), "cannot be part of another model"),
        (lambda: lc.fit(lc.Ordinal([1, 2]), lc.Censored.right([1, 2], [1, 0])), "cannot be censored"),
        (lambda: lc.fit(ORDINAL, "y", data=FRAME, predictors={"cuts": "~ x"}), "only mu takes covariates"),
        (lambda: lc.fit(ORDINAL, "y ~ x + k", data=FRAME.assign(k=2.0)), "mu.k is a linear combination"),
        (lambda: lc.fit(ORDINAL, "y ~ x", data=FRAME, links={"mu": "log"}), "the link of an Ordinal"),
        (lambda: lc.fit(NOMINAL, "y ~ x", data=FRAME, links={"p": "probit"}), "only the logit link"),
        (lambda: lc.fit(NOMINAL, "y ~ x", data=FRAME, offset="x"), "has its own offset"),
        (lambda: lc.fit(ORDINAL, FRAME.y[::-1], data=FRAME, predictors={"mu": "~ x"}), "order"),
        (lambda: lc.fit(NOMINAL, FRAME.y[::-1], data=FRAME, predictors={"p": "~ x"}), "order"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_cuts_stand_for_the_intercept_of_a_matrix_too():
    fit, x = lc.fit(ORDINAL, "y ~ .", data=FRAME[["y", "x"]]), FRAME[["x"]].to_numpy()
    for matrix in x, np.column_stack([np.ones(90), x]), FRAME[["x"]]:
        again = lc.fit(ORDINAL, FRAME.y, predictors={"mu": matrix})
        assert_same(again, fit)
        assert_allclose(again.predict(predictors={"mu": matrix[:2]}), fit.predict(FRAME[:2]))
    far = lc.fit(ORDINAL, FRAME.y, predictors={"mu": x + 1e8})
    assert_allclose(far.to_frame().iloc[2], fit.to_frame().iloc[2], rtol=1e-6)
    assert_allclose(far.confint("mu.0")["mu.0"], fit.confint("mu.x")["mu.x"], rtol=1e-5)
    assert_allclose(far.confint("cuts[0]")["cuts[0]"], 1e8 * np.array(fit.confint("mu.x")["mu.x"]), rtol=1e-5)


@BOTH
def test_a_factor_kept_as_codes_fits_as_its_columns(model):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"y": rng.choice(LEVELS, 3000), "x": rng.normal(50, size=3000), "g": np.arange(3000) % 12})
    columns = np.column_stack([np.ones(3000), np.eye(12)[frame.g, 1:], frame.x])
    written = lc.fit(model, frame.y, predictors={"mu" if model == ORDINAL else "p": columns})
    assert_same(lc.fit(model, "y ~ C(g) + x", data=frame), written)


@BOTH
def test_tests_and_comparisons(model):
    each = 1 if model == ORDINAL else 2
    plain, constant = lc.fit(model, "y", data=FRAME), lc.fit(model, "y ~ 1", data=FRAME)
    sites = lc.fit(model, "y ~ C(site, contr.sum)", data=FRAME)
    full = lc.fit(model, "y ~ site + x", data=FRAME)
    assert_allclose([plain.loglik, constant.loglik], special.xlogy(*np.bincount(CODES) / [[1], [90]]).sum())
    for null, df in (plain, 3), (constant, 3), (sites, 1):
        test = lc.lr_test(null, full)
        assert_allclose([test.statistic, test.df], [2 * (full.loglik - null.loglik), df * each])
    assert full.n_params == 2 + 3 * each
    others = [lc.fit(other, "y ~ x", data=FRAME) for other in (lc.Ordinal(LEVELS[::-1]), lc.Multinomial())]
    assert len(lc.compare(full, *others)) == 3
    with pytest.raises(ValueError, match="the label 'low' has frequency"):
        lc.compare(full, lc.fit(lc.Multinomial(), "y", data=FRAME.replace("low", "none")))


@BOTH
def test_what_a_fit_inherits(model):
    fit, slope, new = lc.fit(model, "y ~ x", data=FRAME), SLOPE[model], {"x": [0.0]}
    again = pickle.loads(pickle.dumps(fit))
    assert again.model == fit.model
    assert_allclose(again.confint(slope)[slope], fit.confint(slope)[slope])
    assert_allclose(again.predict(new), fit.predict(new))
    for optimizer in "scoring", "bfgs":
        assert_same(lc.fit(model, "y ~ x", data=FRAME, optimizer=optimizer), fit)
    for resample in "model", "cases":
        options = {"resample": resample} if resample == "cases" else {}
        ends = fit.confint(slope, method="bootstrap", n_resamples=399, rng=1, **options)[slope]
        assert_allclose(ends, fit.confint(slope)[slope], atol=fit.se[slope])
    assert fit.frequencies().observed.to_dict() == dict(zip(LEVELS, np.bincount(CODES), strict=True))
    lowest = fit.derive(lambda m: m.given(new).pmf("low") if model == ORDINAL else m.given(new).p[..., 0])
    assert_allclose(lowest.estimate, fit.predict(new)["low"])
    table = fit.predict(pd.DataFrame({"x": [1.0, 0.0]}, ["u", "v"]), interval="confidence")
    assert_allclose(table.xs(("v", "low")), np.ravel([lowest.estimate, *lowest.confint()]), rtol=1e-5)
    robust = fit.robust().predict(new, interval="confidence")
    assert ((robust.low < robust.estimate) & (robust.estimate < robust.high)).all()
    dropped = lc.lr_test(lc.fit(model, "y", data=FRAME), fit)
    assert_allclose(fit.anova().to_numpy(float), [[dropped.statistic, dropped.df, dropped.pvalue]], rtol=1e-6)
    if model == ORDINAL:
        assert_allclose(np.ravel(lowest.confint()), special.expit(fit.confint("cuts[0]")["cuts[0]"]), rtol=1e-5)
        assert_allclose(fit.distribution.logpmf(FRAME.y).sum(), fit.loglik)
        assert_array_equal(np.sign(fit.residuals("response"))[CODES != 1], CODES[CODES != 1] - 1)


@BOTH
def test_batches(model):
    name, rng = "mu" if model == ORDINAL else "p", np.random.default_rng(3)
    rows, options = np.array([rng.permutation(FRAME.y) for _ in range(3)], dtype=str), {"data": FRAME}
    options["predictors"] = {name: "~ x"}
    singles = [lc.fit(model, row, **options) for row in rows]
    labelled = xr.DataArray(rows.T, dims=["row", "sample"])
    for given, more in (rows, {}), (rows.tolist(), {}), (dict(enumerate(rows)), {}), (labelled, {"dim": "row"}):
        fits = lc.fit_many(model, given, **options, **more)
        for index, single in enumerate(singles):
            assert_same(fits[index], single)
    assert_allclose(np.array(fits.confint(SLOPE[model])[SLOPE[model]])[:, 0], singles[0].confint()[SLOPE[model]])
    assert list(lc.fit_many(model, pd.DataFrame(rows, list("uvw"))).to_frame().index) == list("uvw")
    groups = lc.fit_many(model, "y ~ x", data=FRAME, by="site")
    assert_same(groups[1], lc.fit(model, "y ~ x", data=FRAME[FRAME.site == "b"]))
    ragged = lc.fit_many(model, [rows[0], rows[1][:40]])
    assert_same(ragged[1], lc.fit(model, rows[1][:40]))
    chances = fits.distribution.pmf("mid") if model == ORDINAL else fits.distribution.p[..., 1]
    assert_allclose(chances[2], singles[2].predict()["mid"], rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (lc.Ordinal([1, 2, 3]), {"cuts": [[-1, 0.5]], "mu.arm": 0}),
        (
            lc.Multinomial(trials=1, levels=LEVELS),
            {"p[mid].Intercept": 0.3, "p[mid].arm": 0.5, "p[high].Intercept": 0, "p[high].arm": 0},
        ),
    ],
    ids=["ordinal", "multinomial"],
)
def test_sweeps_hold_their_size_and_reach_the_bound(model, grid):
    name, tested = model.free[0].replace("cuts", "mu"), list(grid)[-1]
    design = {"predictors": {name: "~ arm"}, "data": {"arm": [0, 1]}}
    study = lc.sweep(model, grid | {"n": 400}, null={tested: 0}, reps=1000, seed=1, threads=1, **design)
    summary = study.summary()
    assert_allclose(summary.variance, summary.cramer_rao, rtol=0.2)
    assert (abs(summary.bias) < 0.03).all()
    assert_allclose(summary.rejection_lr.iloc[-1], 0.05, atol=0.025)
    if name == "mu":
        assert set(np.ravel(study.dataset(0, 0))) == {1, 2, 3}


def test_a_sweep_gives_every_analysis_the_labels():
    truth, grid = lc.Ordinal([10, 20, 40]), {"cuts": [[0, np.log(3)]], "n": 200}
    analyses = {"same": truth, "reversed": lc.Ordinal([40, 20, 10]), "normal": lc.Normal()}
    analyses["nominal"] = lc.Multinomial(levels=[10, 20, 40])
    means = lc.sweep(truth, grid, fit=analyses, reps=100, seed=1, threads=1).summary().set_index(["model", "estimand"])
    means = means["mean"]
    assert_allclose(means["reversed", "cuts[0]"], -means["same", "cuts[1]"])
    assert_allclose([means["normal", "mu"], means["nominal", "p[0]"]], [20, 0.5], rtol=0.02)

    def generate(rng, reps, n):
        return rng.choice([10, 20, 40], (reps, n), p=[0.5, 0.25, 0.25])

    own = lc.sweep(generate, {"n": 200}, fit=truth, reps=100, seed=1, threads=1).summary()
    assert_allclose(own["mean"], [0, np.log(3)], atol=0.06)


def test_cuts_around_a_level_that_nobody_chose_coincide():
    fewer = lc.fit(ORDINAL, "y ~ x", data=FRAME)
    fit = lc.fit(lc.Ordinal(["low", "none", "mid", "high"]), "y ~ x", data=FRAME)
    assert fit.status == "boundary"
    assert "no row has the level 'none'" in fit.message
    assert_allclose(fit.to_frame(), fewer.to_frame().iloc[[0, 0, 1, 2]], rtol=1e-6)
    assert_allclose(fit.summary().to_frame(), fewer.summary().to_frame().iloc[[0, 0, 1, 2]], rtol=1e-5)
    assert_allclose(fit.predict().drop(columns="none"), fewer.predict(), rtol=1e-6)
    for method in "lr", "score", "wald":
        got, want = (each.test(**{"mu.x": 0.5}, method=method).statistic for each in (fit, fewer))
        assert_allclose(got, want, rtol=1e-6)
    got, want = (each.derive(lambda m: m.given({"x": 0}).pmf("mid")) for each in (fit, fewer))
    assert_allclose(got.estimate, want.estimate, rtol=1e-6)
    with pytest.warns(lc.FitWarning, match="the penalty is infinite; leave it out"):
        lc.fit(fit.model.model, "y ~ x", data=FRAME, penalty="firth")
    assert_allclose(fit.robust().to_frame(), fewer.robust().to_frame().iloc[[0, 0, 1, 2]], rtol=1e-6)
    plain = lc.fit(ORDINAL, ["low"] * 8 + ["high"] * 12)
    unseen = plain.derive(lambda d: d.pmf("mid")).confint()
    assert_allclose(unseen, [0, -np.expm1(-stats.chi2.ppf(0.95, 1) / 40)], atol=1e-5)


def test_a_cut_beside_an_empty_end_runs_off():
    fewer = lc.fit(ORDINAL, "y ~ x", data=FRAME)
    with pytest.warns(lc.FitWarning, match=r"cuts\[0\] runs off to -inf"):
        fit = lc.fit(lc.Ordinal(["none", *LEVELS]), "y ~ x", data=FRAME.assign(x=FRAME.x + 1e5))
    assert_allclose(fit.to_frame().iloc[3], fewer.to_frame().iloc[2], rtol=1e-5)
    assert_allclose(fit.predict(), np.column_stack([np.zeros(90), fewer.predict()]), atol=1e-6)
    with pytest.warns(lc.FitWarning):
        plain = lc.fit(ORDINAL, ["mid"] * 8 + ["high"] * 12)
    low, high = plain.confint("cuts[0]")["cuts[0]"]
    assert_allclose([low, special.expit(high)], [-np.inf, -np.expm1(-stats.chi2.ppf(0.95, 1) / 40)], rtol=1e-4)


@BOTH
def test_predictions_under_separation(model):
    with pytest.warns(lc.FitWarning, match="runs off to inf"):
        fit = lc.fit(model, "y ~ x", data={"y": np.repeat(LEVELS, 2), "x": [1, 2, 3, 4, 5, 6]})
    assert_allclose(fit.loglik, 0, atol=1e-5)
    assert_array_equal(fit.predict({"x": [0, 3.5, 9, 2.5]}), [*np.eye(3), [np.nan, np.nan, 0]])
    rows = fit.predict({"x": [0, 3.5]}, kind="distribution")
    assert_allclose(rows.pmf("mid") if model == ORDINAL else rows.p[:, 1], [0, 1], atol=1e-12)
    with pytest.raises(ValueError, match="does not determine row 0"):
        fit.predict({"x": [2.5]}, kind="distribution")


# The first group overlaps, and sets a steep slope. Gaps in the second leave a wide plateau around its coefficient.
GAPS = {
    "x": [0.1, 0.295, 0.3, 0.305, 0.31, 0.5, 0.695, 0.7, 0.705, 0.71, 0.9, 0.05, 0.1, 0.5, 0.52, 0.9, 0.95],
    "g": [0] * 11 + [1] * 6,
    "y": np.take(LEVELS, [0, 0, 1, 0, 1, 1, 1, 2, 1, 2, 2, 0, 0, 1, 1, 2, 2]),
}


@pytest.mark.parametrize("model", [*(lc.Ordinal(LEVELS, link=link) for link in LAWS), NOMINAL], ids=repr)
def test_a_plateau_leaves_its_gaps_open(model):
    with pytest.warns(lc.FitWarning, match="the maximum is too flat to locate"):
        fit = lc.fit(model, "y ~ x + g", data=GAPS)
    assert not np.isinf(fit.to_frame().estimate).any()
    expected = [[1, 0, 0], [np.nan, np.nan, 0], [0, 1, 0], [0, np.nan, np.nan], [0, 0, 1]]
    assert_allclose(fit.predict({"x": [0, 0.3, 0.51, 0.7, 1], "g": 1}), expected, atol=1e-6)
    alone = lc.fit(model, "y ~ x", data=pd.DataFrame(GAPS)[:11])
    assert_allclose(fit.predict({"x": [0.3, 0.7], "g": 0}), alone.predict({"x": [0.3, 0.7]}), atol=1e-5)


def test_a_plateau_beside_a_cut_that_runs_off():
    with pytest.warns(lc.FitWarning, match=r"cuts\[0\] runs off"):
        fit = lc.fit(lc.Ordinal(["none", *LEVELS], link="probit"), "y ~ x + g", data=GAPS)
    assert_allclose(fit.predict({"x": [0, 0.3], "g": 1}), [[0, 1, 0, 0], [0, np.nan, np.nan, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "seed", "rows", "slope", "samples"),
    [(lc.Ordinal(range(3), link="probit"), 4, 20, 12, 30), (lc.Multinomial(levels=range(3)), 0, 30, 25, 50)],
    ids=["ordinal", "multinomial"],
)
def test_only_separated_data_run_off(model, seed, rows, slope, samples):
    """They are separated if some direction takes a row towards its level, and none away."""
    rng, is_ordered = np.random.default_rng(seed), isinstance(model, lc.Ordinal)
    design = np.c_[np.ones(rows), rng.uniform(0, 1, rows), rng.integers(0, 2, rows)]
    ys = np.searchsorted([slope / 3, 2 * slope / 3], slope * design[:, 1] + rng.logistic(size=(samples, rows)))
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(model, ys, predictors={"mu" if is_ordered else "p": design})
    for index in np.flatnonzero(fits.status == "no_mle"):
        y, unit = ys[index], np.eye(3)
        if is_ordered:
            pulls = np.r_[np.c_[unit[y], -design][y < 2], np.c_[-unit[y - 1], design][y > 0]]
        else:
            pulls = np.einsum("ijk,il->ijkl", unit[y][:, None] - unit, design).reshape(-1, 9)
        gain = -optimize.linprog(-pulls.sum(axis=0), -pulls, np.zeros(len(pulls)), bounds=(-1, 1)).fun
        assert (fits.reason[index] == "ran_off") == (gain > 1e-6)


def test_a_summary_shows_what_the_user_fixed_and_which_ratios_there_are():
    assert "Fixed" not in str(lc.fit(ORDINAL, FRAME.y).summary())
    assert "Fixed: mu = 0.5" in str(lc.fit(ORDINAL.fix(mu=0.5), FRAME.y).summary())
    for model, ratios in (ORDINAL, "odds ratios for mu"), (NOMINAL, "odds ratios for p[mid]"):
        text = str(lc.fit(model, "y ~ x", data=FRAME).summary(exponentiate=True))
        assert "Fixed" not in text
        assert ratios in text
    with pytest.raises(ValueError, match="under the probit link"):
        lc.fit(ORDINAL, "y ~ x", data=FRAME, links={"mu": "probit"}).summary(exponentiate=True)


@BOTH
def test_firths_penalty_is_half_the_log_determinant(model):
    data = {"y": np.repeat(LEVELS, 2), "x": [1, 2, 3, 4, 5, 6]}
    fit = lc.fit(model, "y ~ x", data=data, penalty="firth")
    plain = lc.Likelihood(model, "y", data=data, predictors={"mu" if model == ORDINAL else "p": "~ x"})

    def penalized(values):
        return plain.loglik(**values) + np.linalg.slogdet(plain.expected_information(**values))[1] / 2

    assert_allclose(fit.loglik, penalized(fit.params))
    for name in fit.params:
        assert all(penalized({**fit.params, name: fit.params[name] + step}) < fit.loglik for step in (-1e-3, 1e-3))


def test_an_ordinal_takes_a_random_intercept():
    fit = lc.fit(ORDINAL, "y ~ x + (1 | site)", data=FRAME)
    nodes, weights = special.roots_hermitenorm(80)

    def chances(x, first, second, slope, deviation):
        """By row, node and level."""
        mu = slope * np.array(x)[:, None] + deviation * nodes
        return np.diff(special.expit([first, second] - mu[..., None]), prepend=0, append=1)

    def loglik(point):
        rows = np.log(chances(FRAME.x, *point)[np.arange(90), :, CODES])
        return special.logsumexp(rows.reshape(30, 3, -1).sum(axis=0), b=weights / weights.sum(), axis=1).sum()

    point = fit.to_frame().estimate.to_numpy()
    assert_allclose(fit.loglik, loglik(point), atol=1e-6)
    assert max(loglik(point + step) for step in (*1e-2 * np.eye(4), *-1e-2 * np.eye(4))) < fit.loglik
    assert_allclose(fit.predict({"x": [1.0]}, marginal=True), weights / weights.sum() @ chances([1.0], *point), 1e-5)
