"""A sweep's estimands, which share their standard errors and intervals with a single fit."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc

NB = {"mu": 1, "dispersion": 0.5, "n": 8}


def zeros_share(d):
    return d.pmf(0)


def nb_size_of(d):
    return 1 / d.dispersion


@pytest.mark.parametrize(
    ("model", "grid", "function"),
    [
        (lc.NegativeBinomial(), NB, zeros_share),
        (lc.NegativeBinomial(), NB, lambda d: np.sqrt(d.dispersion)),  # often on its edge
        (lc.NegativeBinomial(), NB | {"mu": 0.1}, lambda d: d.var()),  # often unidentified
        (lc.Gamma(), {"shape": 2, "scale": 1e40, "n": 4}, lambda d: d.std() / d.mean()),
        (lc.Normal(), {"mu": 1e9, "sigma": 1, "n": 5}, lambda d: d.ppf(0.9)),  # short steps lose their digits
        (lc.Normal(), {"mu": 0.1, "sigma": 1, "n": 5}, lambda d: d.sigma / d.mu),  # a pole is near
        (lc.Normal(), {"mu": 0, "sigma": 1, "n": 5}, lambda d: np.floor(d.mu) + d.sigma),
        (lc.Poisson(), {"mu": 4, "n": 5}, lambda d: d.ppf(0.9)),
        (lc.StudentT(), {"df": 8, "mu": 0, "sigma": 1, "n": 40}, lambda d: 1 / d.df),
        (lc.Multinomial(6), {"p": [[0.5, 0.4, 0.1]]}, lambda d: d.p[..., 0] * np.exp(d.p[..., 2])),
    ],
)
def test_standard_errors_have_the_accuracy_and_the_rules_of_derive(model, grid, function):
    study = lc.sweep(model, grid, estimands={"f": function}, reps=40, seed=3, keep=True)
    kept = study.replicates().query("status in ('converged', 'boundary')")
    with warnings.catch_warnings(action="ignore"):
        derived = [lc.fit(model, study.dataset(0, rep)).derive(function) for rep in kept["rep"]]
    assert_allclose(kept["f"], [each.estimate for each in derived], rtol=1e-9)
    assert_allclose(kept["f_se"], [each.se or np.nan for each in derived], rtol=1e-7)


def test_a_smooth_estimand_takes_few_evaluations():
    sizes = []

    def variance(d):
        sizes.append(np.size(d.shape))
        return d.var()

    lc.sweep(lc.Gamma(), {"shape": 2, "scale": 1, "n": 30}, estimands={"var": variance}, reps=5000, seed=1)
    assert sum(sizes) < 10 * 5000


def test_the_bound_of_an_estimand_whose_truth_is_on_an_edge():
    grid = {"mu": 3, "dispersion": 0, "n": 50}
    study = lc.sweep(lc.NegativeBinomial(), grid, estimands={"var": lambda d: d.var()}, reps=10, seed=1)
    assert study.summary()["cramer_rao"].iloc[-1] == pytest.approx((3 + 2 * 3**2) / 50, rel=1e-5)


def test_a_store_with_less_accurate_standard_errors_extends(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stores" / "estimands", tmp_path / "study")
    estimands, grid = {"zeros": zeros_share, "size": nb_size_of}, NB | {"n": 20}
    study = lc.sweep(lc.NegativeBinomial(), grid, estimands=estimands, reps=100, store=folder)
    assert (study.summary()["reps"] == 100).all()


@pytest.mark.parametrize("reps", [3, 200])
def test_an_estimand_is_infinite_where_it_divides_by_an_edge(reps):
    grid = {"mu": 3, "dispersion": 0.01, "n": 8}
    kept = lc.sweep(lc.NegativeBinomial(), grid, estimands={"size": nb_size_of}, reps=reps, seed=1, keep=True)
    on_edge = kept.replicates().query("dispersion == 0")
    assert len(on_edge)
    assert (on_edge["size"] == np.inf).all()
