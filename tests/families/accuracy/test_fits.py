"""Fits against tabulated roots of the score, on ordinary and hostile samples, and the classical tables."""

import json
import math
from pathlib import Path

import pytest

import likecore as lc
from tests.families.registry import BUILT_IN, beta_binomial, gamma, negative_binomial, weibull
from tests.support import exact
from tests.support.checks import close, vector

TABLE = json.loads((Path(__file__).parent / "cases/fits.json").read_text())


def ten_digits(expected):
    return pytest.approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("optimizer", ["auto", "nelder-mead"])
@pytest.mark.parametrize("case", TABLE, ids=lambda case: case["name"])
def test_tabulated_fits(case, optimizer):
    model, data = getattr(lc, case["family"])(**case["fixed"]), case["data"]
    fit = lc.fit(model, lc.FrequencyTable(**data) if "counts" in data else data["values"], optimizer=optimizer)
    assert fit.status == case["status"]
    if "params" not in case:
        assert all(map(math.isnan, [*fit.params.values(), fit.loglik]))
        return
    assert fit.loglik == close(case["loglik"], 1e-10)
    for name, value in case["params"].items():
        assert fit.params[name] == pytest.approx(value, rel=1e-15, abs=1e-6 * case.get("se", {}).get(name, 0))
    for name, value in case.get("se", {}).items():
        assert fit.se[name] == pytest.approx(value, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("model", "data", "estimates", "errors", "loglik"),
    [
        (lc.Poisson(), lc.datasets.horse_kicks, [0.61], [0.05522680509], -206.1067215),
        (lc.Poisson(), lc.datasets.munition_accidents, [0.4654777405], [0.02683010483], -617.0247938),
        (lc.Binomial(12), lc.datasets.geissler_boys, [0.519215045], [0.001844421665], -12534.17215),
        (lc.Normal(sigma=1), lc.datasets.bottles, [5.3], [0.5773502692], -3.5468156),
    ],
)
def test_classical_closed_forms(model, data, estimates, errors, loglik):
    fit = lc.fit(model, data())
    assert [*fit.params.values(), *fit.se.values(), fit.loglik] == ten_digits([*estimates, *errors, loglik])


def test_geissler_beta_binomial():
    fit = lc.fit(lc.BetaBinomial(12), lc.datasets.geissler_boys())
    assert vector(fit.params) == pytest.approx([0.5192187994, 0.01499675505], abs=2e-9)
    assert vector(fit.se) == pytest.approx([0.001990746286, 0.001805889095], rel=1e-6)
    assert (fit.loglik, fit.nobs) == ten_digits((-12492.87136, 6115))


def test_munition_negative_binomial_with_the_top_class_read_as_5():
    table = lc.datasets.munition_accidents()
    fit, size = lc.fit(lc.NegativeBinomial(), lc.FrequencyTable(table.values, table.counts)), 0.8651158199
    assert vector(fit.params) == pytest.approx([301 / 647, 1 / size], rel=3e-7)
    assert vector(fit.se) == pytest.approx([0.03325241207, 0.1862514173 / size**2], rel=1e-6)
    assert fit.loglik == ten_digits(-592.2670972)


def test_wald_intervals_are_unclipped():
    fit = lc.fit(lc.Binomial(20), [2])
    assert fit.confint(method="wald")["p"] == ten_digits((-0.03147838109, 0.2314783811))
    assert fit.confint("p", level=0.99, method="wald")["p"][1] == ten_digits(0.1 + 2.575829304 * 0.06708203932)


def test_classical_cross_tables():
    p = lc.datasets.status_and_politics().to_numpy().ravel()
    rows = [[5, 7, 4, 6, 8, 7, 3, 10], [6, 6, 2, 6, 9, 9, 3, 9]]
    assert lc.Multinomial(50, p).pmf(rows) / [2.332506065e-6, 1.020471403e-5] == ten_digits([1, 1])
    assert lc.datasets.blood_groups().sum(axis=1).tolist() == [500, 400]
    assert lc.datasets.eye_and_hair_colour().sum(axis=0).tolist() == [2829, 2632, 1223, 116]
    assert lc.datasets.eye_and_hair_colour().sum(axis=1).tolist() == [2811, 3132, 857]


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("optimizer", ["newton", "nelder-mead"])
@pytest.mark.parametrize(
    ("model", "log_density", "x"),
    [
        (lc.NegativeBinomial(mu=1e4), negative_binomial.log_density, [6, 0]),
        (lc.NegativeBinomial(mu=1e9), negative_binomial.log_density, [6, 0]),
        (lc.BetaBinomial(40, p=1e-6), beta_binomial.log_density, [30, 0, 12]),
        (lc.Gamma(scale=1), gamma.log_density, [6e8, 2e-9]),
        (lc.Gamma(scale=1), gamma.log_density, [6e18, 2e-19]),
        (lc.Weibull(scale=1), weibull.log_density, [6e18, 2e-19]),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_a_fixed_parameter_far_from_the_data(model, log_density, x, optimizer):
    fit = lc.fit(model, x, optimizer=optimizer)
    assert fit.status == "converged"
    names = BUILT_IN[type(model).__name__].names
    _, score, hessian = exact.derivatives(
        exact.bind(log_density, x, [1] * len(x)), {name: getattr(fit.distribution, name) for name in names}, model.free
    )
    assert abs(score[0]) < 1e-6 * (-hessian[0, 0]) ** 0.5
