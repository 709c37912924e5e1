"""Batches along any axis, with xarray's labels, and from arrays that are never in memory as a whole."""

import pickle
import tracemalloc

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import likecore as lc
from likecore._data import deferred

pytestmark = pytest.mark.filterwarnings("ignore::likecore.ApproximationWarning")

rng = np.random.default_rng(1)
CUBE = rng.gamma(3, 2, (30, 4, 4))
COORDS = {"time": np.arange(1990, 2020), "lat": [40, 30, 20, 10], "lon": list("dcba")}
RAIN = xr.DataArray(CUBE, dims=list(COORDS), coords=COORDS)
COUNTS = rng.negative_binomial(0.5, 0.2, (7, 40))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(deferred, "_VALUES_PER_THREAD", 40)
    monkeypatch.setattr(deferred, "_MOST_VALUES", 120)
    with dask.config.set(scheduler="synchronous"):
        yield


def results(fits, null):
    """Everything that has an entry for each sample."""
    name, variance = next(iter(fits.params)), fits.derive(lambda d: d.var())
    tests = fits.test(**{name: 2}), fits.test("wald", **{name: 2}), fits.gof(), lc.lr_test(null, fits)
    return [
        *(fits.params[name], fits.se[name], fits.cov[..., 0, 1], fits.loglik, fits.aic, fits.bic, fits.nobs),
        *(fits.iterations, fits.status, fits.reason, fits.message, fits.distribution.mean(), *fits.confint()[name]),
        *(variance.estimate, variance.se, *variance.confint(), *variance.confint(method="wald", alternative="less")),
        *(test.pvalue for test in tests),
    ]


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (CUBE, {"axis": 0}),
        (CUBE.tolist(), {"axis": 0}),
        (np.moveaxis(CUBE, 0, 1), {"axis": -2}),
        (np.moveaxis(CUBE, 0, 2), {}),
        (RAIN, {"dim": "time"}),
        (RAIN.chunk(time=7, lat=3), {"dim": "time"}),
        (dask.array.from_array(CUBE, (30, 1, 3)), {"axis": 0}),
    ],
)
def test_results_have_the_shape_of_the_other_axes(array, options, small_blocks):
    models, rows = (lc.Gamma(), lc.Exponential()), CUBE.reshape(30, 16).T
    fits, null = (lc.fit_many(model, array, **options) for model in models)
    flat = results(*(lc.fit_many(model, rows) for model in models))
    for got, want in zip(results(pickle.loads(pickle.dumps(fits)), null), flat, strict=True):
        assert_array_equal(got, want.reshape(4, 4), strict=True)
    assert_allclose(null.params["scale"], CUBE.mean(axis=0))
    assert (fits.shape, len(fits), fits.to_frame().index.nlevels) == ((4, 4), 16, 2)
    assert fits[1, -1].params == fits[7].params == lc.fit(lc.Gamma(), CUBE[:, 1, 3]).params


@pytest.mark.parametrize("shape", [(30,), (30, 1, 1), (30, 4, 1), (30, 4, 4), (4, 4), (4,)])
def test_weights_and_exposure_broadcast_against_the_array(shape):
    values, counts = rng.uniform(1, 2, shape), CUBE.astype(int)
    whole = np.broadcast_to(values[:, None, None] if shape == (30,) else values, CUBE.shape)
    weighted = lc.fit_many(lc.Poisson(), counts, axis=0, freq_weights=values)
    assert_allclose(weighted.params["mu"], np.average(counts, axis=0, weights=whole))
    exposed = lc.fit_many(lc.Poisson(), counts, axis=0, exposure=values)
    assert_allclose(exposed.params["mu"], counts.sum(axis=0) / whole.sum(axis=0))
    trials = np.ceil(whole * 40)
    assert_allclose(lc.fit_many(lc.Binomial(trials), counts, axis=0).params["p"], counts.sum(0) / trials.sum(0))


def test_censored_and_multivariate_samples_lie_along_any_axis():
    lives = lc.Censored.right(np.minimum(RAIN, 8), event=RAIN < 8)
    scale = lc.fit_many(lc.Exponential(), lives, dim="time").params["scale"]
    assert_allclose(scale, np.minimum(CUBE, 8).sum(axis=0) / (CUBE < 8).sum(axis=0))
    for array in (RAIN, RAIN.chunk(lat=1)):
        fits = lc.fit_many(lc.MultivariateNormal(), array, dim="time")
        assert_allclose(fits.params["mu"], CUBE.mean(axis=0))
        assert dict(fits.to_xarray().sizes) == {"lat": 4}


def test_the_columns_of_a_frame_keep_their_labels():
    frame = pd.DataFrame({"north": [1, 3, 2], "south": [10, 30, 20]}, index=[2001, 2002, 2003])
    fits = lc.fit_many(lc.Poisson(), frame, axis=0)
    assert fits.to_frame()["mu"].to_dict() == {"north": 2, "south": 20}
    with pytest.raises(ValueError, match="same labels in another order"):
        lc.fit_many(lc.Poisson(), frame, axis=0, exposure=frame["north"][::-1])


def test_xarray_keeps_every_coordinate_of_the_cells():
    rain = RAIN.assign_coords(height=(("lat", "lon"), CUBE[0]), era=("time", COORDS["time"] // 10), model="x")
    fits = lc.fit_many(lc.Normal(), "rain", data=xr.Dataset({"rain": rain}), dim="time")
    xr.testing.assert_allclose(fits.to_xarray()["mu"], rain.mean("time"))
    assert list(fits.to_xarray()) == list(fits.to_frame())
    assert fits.to_frame().loc[(30, "a"), "mu"] == fits[1, 3].params["mu"]
    stacked = rain.stack(cell=["lat", "lon"])
    xr.testing.assert_allclose(lc.fit_many(lc.Normal(), stacked, dim="time").to_xarray()["mu"], stacked.mean("time"))


def test_any_batch_becomes_a_dataset():
    dataset = lc.fit_many(lc.Poisson(), {"north": [1, 3], "south": [5]}).to_xarray()
    assert dataset["mu"].sel(sample="south") == 5
    assert lc.fit_many(lc.Normal(), CUBE, axis=0).to_xarray()["mu"].dims == ("dim_0", "dim_1")


def test_data_arrays_are_matched_by_name():
    centre, weights = RAIN.median("time").T, RAIN.isel(lat=0, drop=True).T
    fits = lc.fit_many(lc.Normal(mu=centre), RAIN, dim="time", freq_weights=weights)
    assert_allclose(fits.params["sigma"] ** 2, ((RAIN - centre) ** 2).weighted(weights).mean("time"))
    truncated = lc.fit_many(lc.Truncated(lc.Gamma(), low=RAIN.min("time").T / 2), RAIN, dim="time")
    assert_allclose(truncated.distribution.ppf(0), CUBE.min(axis=0) / 2)
    test = lc.fit_many(lc.Normal(sigma=1), RAIN, dim="time").test(mu=centre)
    assert_allclose(test.statistic, 30 * (RAIN.mean("time") - centre) ** 2)


@pytest.mark.parametrize(
    ("model", "rows", "options", "cause"),
    [
        (lc.Normal(), RAIN, {}, "say with dim= which"),
        (lc.Normal(), RAIN, {"dim": "tim"}, "no dimension 'tim'"),
        (lc.Normal(), RAIN, {"dim": "time", "axis": 0}, "not both"),
        (lc.Normal(), CUBE, {"dim": "time"}, "give axis="),
        (lc.Normal(), CUBE, {"axis": 3}, "out of bounds"),
        (lc.Normal(), CUBE[:, 0, 0], {"axis": 0}, "fit takes one"),
        (lc.Normal(), {"a": [1, 2]}, {"axis": 0}, "are for an array"),
        (lc.Normal(), [1, 2], {"axis": 0, "by": [1, 1]}, "takes no axis="),
        (lc.Normal(), CUBE[0], {"axis": 0, "freq_weights": [1, 2, 3, 4]}, "would suit both"),
        (lc.Normal(), RAIN, {"dim": "time", "freq_weights": RAIN[:, ::-1]}, "differ along 'lat'"),
        (lc.Normal(), RAIN, {"dim": "time", "freq_weights": RAIN.rename(lat="y")}, "has the dimension 'y'"),
        (lc.Normal(mu=CUBE), CUBE, {"axis": 0}, "one per sample"),
        (lc.MultivariateNormal(), CUBE, {"axis": 2}, "hold one observation"),
    ],
)
def test_an_unclear_layout_is_refused(model, rows, options, cause):
    with pytest.raises(ValueError, match=cause):
        lc.fit_many(model, rows, **options)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.dok_array])
def test_sparse_rows_give_what_dense_ones_do(container, small_blocks):
    models = lc.NegativeBinomial(), lc.Poisson()
    dense = results(*(lc.fit_many(model, COUNTS) for model in models))
    for got, want in zip(results(*(lc.fit_many(model, container(COUNTS)) for model in models)), dense, strict=True):
        assert got.tolist() == (pytest.approx(want, rel=1e-12) if want.dtype.kind == "f" else want.tolist())
    assert_allclose(lc.fit_many(lc.Poisson(), container(COUNTS.T), axis=0).params["mu"], COUNTS.mean(axis=1))


@pytest.mark.parametrize(
    "options",
    [
        {"exposure": np.arange(40)},
        {"exposure": np.arange(1, 8)[:, None], "freq_weights": np.arange(1, 8)[:, None], "nan_policy": "omit"},
        {"exposure": np.arange(280).reshape(7, 40)},
        {"data": {"arm": ["a", "b"] * 20}, "predictors": {"mu": "~ arm"}, "nan_policy": "omit"},
    ],
)
def test_sparse_rows_take_covariates_and_fixed_values(options, small_blocks):
    counts, model = COUNTS * (np.arange(40) > 0), lc.NegativeBinomial(dispersion=np.arange(7)[:, None])
    got, want = (lc.fit_many(model, rows, **options) for rows in (sparse.csr_array(counts), counts))
    assert_allclose([got.loglik, got.nobs], [want.loglik, want.nobs], rtol=1e-12)
    assert_allclose(list(got.confint().values()), list(want.confint().values()), rtol=1e-9)


def test_a_source_that_has_changed_is_noticed(small_blocks):
    matrix = sparse.csr_array(COUNTS)
    fits = lc.fit_many(lc.Poisson(), matrix)
    matrix.data[-1] += 1
    for use in (fits.confint, fits.gof, fits[-1].confint):
        with pytest.raises(ValueError, match="has changed since"):
            use()


@pytest.mark.parametrize("kind", ["sparse", "dask"])
def test_a_large_array_is_never_in_memory(kind):
    shape, first = (2000, 6000), dask.array.from_array(np.arange(6000) == 0)
    rows = sparse.eye_array(*shape) if kind == "sparse" else dask.array.broadcast_to(first, shape, chunks=(50, 6000))
    tracemalloc.start()
    try:
        with dask.config.set(scheduler="synchronous"):
            fits = lc.fit_many(lc.Poisson(), rows, exposure=2, threads=1)
            low, high = fits.confint(method="score")["mu"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_allclose(np.sqrt(low * high), 1 / 12000)  # the ends of a score interval multiply to the estimate's square
    assert peak < 8 * np.prod(shape) / 2
