"""Results keep the labels that their samples had, and print legibly."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import likecore as lc

RAIN = xr.DataArray(
    np.arange(1.0, 19).reshape(3, 2, 3), dims=["year", "lat", "lon"], coords={"lat": [50.5, 51], "lon": [7, 8, 9]}
)


def test_a_sample_is_found_by_its_label():
    fits = lc.fit_many(lc.Poisson(), pd.DataFrame([[1, 3], [4, 6], [1, 1], [2, 2]], index=["TP53", "MYC", "X", "X"]))
    assert fits["MYC"].params == {"mu": 5}
    with pytest.raises(KeyError, match="did you mean 'TP53'"):
        fits["TP35"]
    with pytest.raises(KeyError, match="2 samples have the label 'X'"):
        fits["X"]


def test_a_derived_quantity_keeps_the_coordinates():
    levels = lc.fit_many(lc.Exponential(), RAIN, dim="year").derive(lambda d: d.isf([0.1, 0.01]))
    expected = RAIN.mean("year") * xr.DataArray(np.log([10, 100]), dims="entry")
    found = levels.to_xarray(0.9, method="wald")
    xr.testing.assert_allclose(found["estimate"], expected)
    xr.testing.assert_allclose(found["high"], expected * (1 + stats.norm.ppf(0.95) / np.sqrt(3)))
    pd.testing.assert_frame_equal(levels.to_frame(0.9, method="wald"), found.to_dataframe(), check_index_type=False)


@pytest.mark.parametrize("shape", [(), (2,), (2, 3)])
def test_a_derived_quantity_of_any_shape_is_a_table(shape):
    for fitted, dims in (lc.fit(lc.Poisson(), [1, 3]), ()), (lc.fit_many(lc.Poisson(), [[1, 3], [2, 2]]), ("sample",)):
        derived = fitted.derive(lambda d: d.mu * np.ones(shape))
        frame, dataset = derived.to_frame(), derived.to_xarray()
        assert list(frame) == ["estimate", "se", "low", "high"]
        assert frame["low"].tolist() == np.ravel(derived.confint()[0]).tolist()
        assert dataset["se"].dims[: len(dims)] == dims
        np.testing.assert_array_equal(dataset["se"], derived.se)


ROWS = [[1, 3], [4, 8], [2, 2]]
BATCHES = {
    "array": (ROWS, {}),
    "dict": (dict(zip("zba", ROWS, strict=True)), {}),
    "repeated labels": (pd.DataFrame(ROWS, index=pd.Index(list("zaz"), name="gene")), {}),
    "two keys": ("y", {"data": {"y": np.ravel(ROWS), "a": [1, 1, 1, 1, 2, 2], "b": list("uuvvuu")}, "by": ["a", "b"]}),
    "grid": (RAIN.assign_coords(height=("lon", [5, 0, 2])), {"dim": "year"}),
}


@pytest.mark.parametrize(("rows", "options"), BATCHES.values(), ids=BATCHES)
def test_tests_have_the_labels_of_their_batch(rows, options):
    fits, null = (lc.fit_many(model, rows, **options) for model in (lc.Poisson(), lc.Poisson(3)))
    table, cells = fits.to_frame(), fits.to_xarray()
    ratios = 2 * cells["nobs"] * (cells["mu"] * np.log(cells["mu"] / 3) - cells["mu"] + 3)
    tests = fits.test(mu=3), lc.lr_test(null, fits), fits.derive(lambda d: d.mu).test(3)
    for test in (*tests, fits.test("bootstrap", mu=3, n_resamples=19, rng=1)):
        xr.testing.assert_allclose(test.to_xarray()["statistic"], ratios, atol=1e-6)
        assert list(test.to_frame()) == ["statistic", "df", "pvalue", "reliable"]
        pd.testing.assert_index_equal(test.to_frame().index, table.index)
    fit_tests = fits.gof("ks", n_resamples=19, rng=1)
    pd.testing.assert_series_equal(
        fit_tests.to_frame()["pvalue"], pd.Series(fit_tests.pvalue.ravel(), table.index, name="pvalue")
    )


def test_any_test_is_a_table():
    table = [[10, 20], [30, 15]]
    expected = stats.chi2_contingency(table, correction=False).pvalue
    for tables, count in (table, 1), ([table] * 3, 3):
        test = lc.independence_test(tables)
        assert test.to_frame()["pvalue"].tolist() == pytest.approx([expected] * count)
        assert test.to_xarray()["df"].shape == np.shape(test.pvalue)


@pytest.mark.parametrize(("rows", "options"), BATCHES.values(), ids=BATCHES)
def test_return_periods_label_the_entries(rows, options):
    fits, periods = lc.fit_many(lc.Exponential(), rows, **options), xr.DataArray([100, 10], dims="period")
    levels = fits.derive(lambda d: d.isf(1 / periods), labels=periods)
    expected = fits.to_xarray()["scale"] * np.log(periods.assign_coords(period=periods))
    xr.testing.assert_allclose(levels.to_xarray()["estimate"], expected)
    xr.testing.assert_identical(levels.test(5).to_xarray().coords, expected.coords)
    assert levels.to_frame().index.get_level_values("period").tolist() == [100, 10] * len(fits)
    assert levels.summary().to_frame().index.tolist() == ["100", "10"]
    unlabelled = fits.derive(lambda d: d.isf(1 / periods)).to_xarray()["estimate"]
    np.testing.assert_allclose(unlabelled, expected)


def test_entries_are_labelled_where_no_sample_has_a_maximum():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Exponential(), [[-1, 1]])
    table = fits.derive(lambda d: d.ppf([0.1, 0.9]), labels=["low", "high"]).to_frame()
    assert table.index.tolist() == [(0, "low"), (0, "high")]
    assert table.isna().all(axis=None)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([1, 2, 3], r"shape \(3,\)"), ([1, 1], "1 more than once"), (pd.Index([1, 2], name="lat"), "as the samples are")],
)
def test_labels_must_tell_the_entries_apart(labels, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit_many(lc.Exponential(), RAIN, dim="year").derive(lambda d: d.isf([0.1, 0.01]), labels=labels)


def test_cells_are_printed_by_their_coordinates():
    fits = lc.fit_many(lc.Exponential(), RAIN, dim="year")
    for result in fits, fits.derive(lambda d: d.mean()):
        lines = repr(result).splitlines()
        assert lines[2].startswith("lat, lon ")
        assert lines[3].split()[:3] == ["50.5,", "7", "7"]
        assert lines[-1] == "..."


def test_a_batch_summary_has_the_estimates_that_ran_off():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), [[1, 0], [1, 1], [1, 4], [0, 1]], data={"arm": [0, 1]}, predictors="~ arm")
    row = fits.summary().to_frame().loc["mu.arm"]
    assert row[["min", "25%", "median", "max"]].tolist() == pytest.approx([-np.inf, -np.inf, np.log(2), np.inf])


def test_the_warning_of_a_batch_gives_a_cause():
    with pytest.warns(lc.FitWarning, match=r"In fits\[2\], the sample has a missing value .* nan_policy='omit'"):
        lc.fit_many(lc.Normal(), [[1, 1], [1, 2], [1, np.nan]])


def test_a_study_says_what_its_rates_should_be():
    study = lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 9}, null={"mu": 0}, level=0.9, seed=1)
    lines = repr(study).splitlines()
    assert study.reps == 10_000
    assert lines[5].split()[-1] == "-"
    assert lines[-1].startswith("intervals at level 0.9, tests of size 0.1; the rates' Monte Carlo errors are at most")


def test_a_study_lists_once_what_its_scenarios_share():
    lines = repr(lc.sweep(lc.Poisson(), {"mu": np.log(1.5), "n": [5, 9]}, reps=10, seed=1)).splitlines()
    assert (lines[1], lines[3].split()[:2]) == ("mu = 0.405465", ["n", "estimand"])


def test_the_summary_of_a_derived_quantity():
    summary = lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9]).derive(lambda d: d.mu + np.array([0, 10])).summary(level=0.9)
    np.testing.assert_allclose(summary.to_frame()["high"], np.array([6, 16]) + stats.norm.ppf(0.95))
    assert repr(summary).splitlines()[3].split() == ["[0]", "6.00", "1.00", "4.36", "7.64"]
    means = lc.fit_many(lc.Exponential(), RAIN, dim="year").derive(lambda d: d.mean()).summary().to_frame()
    assert means.loc["value", ["count", "min", "median", "max"]].tolist() == pytest.approx([6, 7, 9.5, 12])


def test_censored_values_are_printed_by_kind():
    values = lc.Censored([1, 2, -np.inf, 1, np.nan], [1, np.inf, 3, 2, np.nan], counts=[5, 4, 3, 2, 1])
    assert str(values).endswith(": 5 exact, 4 right-censored, 3 left-censored, 2 in intervals, 1 missing")


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("method", ["lr", "score", "wald"])
def test_a_batch_tests_its_terms_as_its_fits_do(method):
    sites = list("aabbcc") + list("aabbbb") + list("aabbcc") + list("aaaaaa") + list("aabbcc")
    counts = np.ravel([[2, 4, 9, 11, 5, 5], [1, 3, 4, 6, 5, 8], [0, 0, 3, 4, 1, 2], [1, 2, 3, 4, 5, 6], [-1] * 6])
    data = {"y": counts, "site": sites, "x": [0, 1] * 15, "gene": np.repeat(list("ABCDE"), 6)}
    fits = lc.fit_many(lc.Poisson(), "y ~ site + x", data=data, by="gene")
    table = fits.anova(method=method)
    assert table.loc["mu.site", "df"].tolist()[:4] == [2, 1, 2, 0]
    assert table.xs("E", level="gene")["pvalue"].isna().all()
    for gene in "ABCD":
        pd.testing.assert_frame_equal(table.xs(gene, level="gene"), fits[gene].anova(method=method), check_names=False)


def test_the_terms_of_a_grid_keep_its_coordinates():
    fits = lc.fit_many(lc.Poisson(), RAIN, dim="year", predictors="~ wet", data={"wet": [0, 0, 1]})
    found = fits.anova().loc["mu.wet"].to_xarray()["statistic"].sel(lat=51, lon=8)
    assert found == pytest.approx(stats.power_divergence([5 + 11, 17], [22, 11], lambda_=0).statistic)


def test_a_key_or_a_cells_coordinates_find_a_fit():
    stations = lc.fit_many(lc.Poisson(), [1, 3, 8, 10], by=[1, 1, 2, 2])
    assert stations.loc[1].params == {"mu": 2}
    assert lc.fit_many(lc.Exponential(), RAIN, dim="year").loc[51, 8].params == {"scale": 11}
    with pytest.raises(KeyError, match="labels such as 1"):
        stations["1"]
    with pytest.raises(IndexError, match=r"fits.loc\[2\]"):
        stations[2]


def test_intervals_for_the_fitted_rows_keep_their_labels():
    frame = pd.DataFrame({"x": [3, 2, np.nan, 0, 1], "y": [8, 5, 1, 1, 2]}, index=[4, 3, 2, 0, 1])
    fit = lc.fit(lc.Poisson(), "y ~ x", data=frame, nan_policy="omit")
    pd.testing.assert_frame_equal(
        fit.predict(interval="confidence"), fit.predict(frame.dropna(), interval="confidence")
    )


def test_a_ratio_far_beyond_its_error_has_few_digits():
    year = np.repeat(np.arange(2015, 2024), 5)
    counts = np.random.default_rng(1).poisson(np.exp(3 + 0.03 * (year - 2019)))
    summary = lc.fit(lc.Poisson(), "n ~ year", data={"year": year, "n": counts}).summary(exponentiate=True)
    [row] = [line for line in str(summary).splitlines() if line.startswith("mu.Intercept")]
    assert max(map(len, row.split()[1:])) <= 10


SQUARE = xr.DataArray(np.arange(1.0, 13).reshape(3, 2, 2), {"year": range(3), "lat": [1, 2], "lon": [1, 2]})


def test_a_grids_distribution_refuses_values_in_another_order():
    fitted, means = lc.fit_many(lc.Exponential(), SQUARE, dim="year").distribution, SQUARE.mean("year")
    np.testing.assert_allclose(fitted.logsf(means), -1)
    with pytest.raises(ValueError, match="another order"):
        fitted.logsf(means.sortby("lat", ascending=False))
    for misplaced in means.T, means.isel(lon=0):
        with pytest.raises(ValueError, match="paired by position"):
            fitted.logsf(misplaced)


def test_a_derived_function_takes_a_value_for_each_cell():
    fits, rates = lc.fit_many(lc.Exponential(), SQUARE, dim="year"), SQUARE.isel(year=0)
    levels = fits.derive(lambda d, rate: d.isf(1 / (100 * rate)), each={"rate": rates.T})
    factors = np.log(100 * rates.to_numpy())
    np.testing.assert_allclose(levels.estimate, factors * SQUARE.mean("year"))
    np.testing.assert_allclose(levels.se, factors * fits.se["scale"], rtol=1e-6)
    np.testing.assert_allclose(levels.confint(), factors * np.array(fits.confint()["scale"]), rtol=1e-6)
