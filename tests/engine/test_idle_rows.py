"""A row of weight 0, or a count of 0 with no exposure, changes nothing."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import likecore as lc

CLEAN = {
    "y": [1, 4, 6, 2, 3, 5],
    "x": [0.5, 1, 2, 4, 3, 7],
    "site": list("bbccbc"),
    "years": [1.0, 2, 3, 1, 2, 2],
    "shift": [0.0, 0.1, 0, 0.2, 0, 0],
    "m": [9, 9, 8, 7, 9, 9],
    "w": [2, 1, 1, 1, 3, 1],
}
IDLE = [
    *({"y": value} for value in (None, -1, 50)),
    *({"x": value} for value in (None, np.inf, -3.0, 1e6)),
    *({"site": value} for value in (None, "a", "z")),
    *({"years": value} for value in (None, 0.0, -1.0, np.inf)),
    *({"shift": value} for value in (None, -np.inf, np.inf)),
    *({"m": value} for value in (None, -2)),
]


def with_row(**values):
    return {name: [({"w": 0} | values).get(name, column[0]), *column] for name, column in CLEAN.items()}


def fits(data):
    options = {"data": data, "freq_weights": "w"}
    design = np.column_stack([np.ones(len(data["x"])), np.array(data["x"], dtype=float)])
    yield lc.fit(lc.Poisson(), "y", predictors={"mu": "center(log(x)) + site"}, exposure="years", **options)
    yield lc.fit(lc.Gamma(), "y", predictors={"scale": design}, offset="shift", exposure="years", **options)
    yield lc.fit(lc.Binomial("m"), "y", **options)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("row", IDLE, ids=str)
def test_a_row_of_weight_zero_may_hold_anything(row, frame):
    data = with_row(**row)
    numbers = {name: [None if each is None else float(each) for each in data[name]] for name in data if name != "site"}
    for fit, clean in zip(fits(frame(numbers | {"site": data["site"]})), fits(CLEAN), strict=True):
        assert fit.params == pytest.approx(clean.params)
        assert (fit.loglik, fit.nobs) == pytest.approx((clean.loglik, 9))
        assert fit.predict()[-6:] == pytest.approx(clean.predict())


@pytest.mark.parametrize("site", [None, "z"])
def test_it_makes_no_group_and_is_not_dropped(site):
    for policy in ("raise", "omit"):
        data = with_row(site=site, y=None)
        table = lc.fit_many(lc.Poisson(), "y", data=data, by="site", freq_weights="w", nan_policy=policy).to_frame()
        assert table["mu"].to_dict() == pytest.approx({"b": 15 / 6, "c": 13 / 3})
        assert table["dropped"].tolist() == [0, 0]


def test_a_value_is_excused_only_if_no_sample_counts_it():
    rows, exposure = [[1, 2, 9], [3, 5, 9]], [1, 1, -1]
    fits = lc.fit_many(lc.Poisson(), rows, exposure=exposure, freq_weights=[[1, 1, 0], [1, 3, 0]])
    assert fits.params["mu"] == pytest.approx([1.5, 4.5])
    with pytest.raises(ValueError, match=r"-1\.0 at position 2"):
        lc.fit_many(lc.Poisson(), rows, exposure=exposure, freq_weights=[[1, 1, 0], [1, 1, 1]])


COUNTS, YEARS = [0, 2, 7, 0, 3], np.array([0, 1, 2.5, 0, 0.5])
LOG_YEARS = np.array([-np.inf, 0, np.log(2.5), -np.inf, np.log(0.5)])


@pytest.mark.parametrize("options", [{"exposure": YEARS}, {"offset": LOG_YEARS}], ids=["exposure", "offset"])
@pytest.mark.parametrize("counts", [COUNTS, lc.Censored([-np.inf, 2, 7, 0, 3], [4, 2, 7, 0, 3])])
def test_a_count_of_zero_with_no_exposure_adds_nothing(counts, options):
    fit = lc.fit(lc.Poisson(), counts, **options)
    assert (fit.loglik, fit.nobs) == pytest.approx((stats.poisson.logpmf([2, 7, 3], [3, 7.5, 1.5]).sum(), 3))
    assert fit.predict() == pytest.approx(3 * YEARS)
    assert fit.predict(**options) == pytest.approx(3 * YEARS)


def test_no_exposure_in_a_batch_and_at_a_level_of_its_own():
    assert lc.fit_many(lc.Poisson(), [COUNTS, [0, 1, 1, 0, 2]], exposure=YEARS).params["mu"] == pytest.approx([3, 1])
    fit = lc.fit(lc.Poisson(), COUNTS, data={"g": list("abcac")}, predictors={"mu": "0 + g"}, exposure=YEARS)
    assert fit.params == pytest.approx({"mu.g[b]": np.log(2), "mu.g[c]": np.log(10 / 3)})


@pytest.mark.parametrize(
    ("model", "first"), [(lc.Poisson(), 1), (lc.Truncated(lc.Poisson(), low=1), 0), (lc.Normal(), 0)], ids=repr
)
def test_nothing_else_may_have_no_exposure(model, first):
    with pytest.raises(ValueError, match=r"exposure must be positive.*position 0"):
        lc.fit(model, [first, 2, 7], exposure=[0, 1, 2.5])


def test_a_row_of_weight_zero_spoils_no_total_of_a_multinomial():
    fit = lc.fit(lc.Multinomial(), [[1, 3], [-4, 0.5]], freq_weights=[1, 0])
    assert fit.distribution.mean()[0] == pytest.approx([1, 3])
