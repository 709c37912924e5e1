"""Summaries, and how results show in a terminal and a notebook."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likecore as lc

MARKUP = "<b>&$x$</b>"


def cells(result):
    """Parsing also shows that the HTML is well formed."""
    root = ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>"))
    assert root.find(".//b") is None
    return [[cell.text or "" for cell in row] for row in root.iter("tr")]


@pytest.mark.parametrize(("method", "name"), [("profile", "profile-likelihood"), ("score", "score"), ("wald", "Wald")])
def test_a_summary_has_the_fits_numbers_and_names_its_method(method, name):
    fit = lc.fit(lc.BetaBinomial(trials=12), lc.datasets.geissler_boys())
    summary = fit.summary(level=0.9, method=method)
    ends = fit.confint(level=0.9, method=method)
    assert summary.to_frame().T.to_dict("list") == {key: [fit.params[key], fit.se[key], *ends[key]] for key in ends}
    for text in (str(summary), summary._repr_html_()):
        for part in ("6,115 observations", "converged", "trials = 12", f"90% {name} intervals", f"AIC {fit.aic:.3f}"):
            assert part in text


@pytest.mark.parametrize(
    ("x", "sigma", "expected"),
    [
        (6, 1, ["6.00", "1.00", "4.04", "7.96"]),
        (1e9, 0.01, ["1000000000.0000", "0.0100", "999999999.9804", "1000000000.0196"]),
        (6e-12, 1e-12, ["6.00e-12", "1.00e-12", "4.04e-12", "7.96e-12"]),
        (6e12, 1e11, ["6.000e+12", "1.00e+11", "5.804e+12", "6.196e+12"]),
    ],
)
def test_digits_follow_the_standard_error(x, sigma, expected):
    assert cells(lc.fit(lc.Normal(sigma=sigma), [x]).summary())[1] == ["mu", *expected]


def test_a_boundary_fit_has_an_interval_but_no_standard_error():
    summary = lc.fit(lc.Poisson(), [0, 0]).summary()
    assert cells(summary)[1] == ["mu", "0", "-", "0", f"{stats.chi2.ppf(0.95, 1) / 4:.3f}"]
    assert "boundary (the maximum is on the edge mu = 0)" in repr(summary)


def test_a_fit_without_estimates_says_why():
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(lc.Normal(), [2, 2])
    summary = fit.summary()
    assert f"no_mle ({fit.message})" in repr(summary)
    assert summary.to_frame().isna().to_numpy().tolist() == [[True] * 4] * 2
    assert cells(summary) == cells(fit) == []


def test_fixed_values_are_listed():
    assert "Fixed: mu = 2.0" in repr(lc.fit(lc.Poisson(mu=2), [1]).summary())
    summary = lc.fit(lc.Mixture([lc.Poisson(mu=0), lc.Poisson()]), [0, 0, 0, 4, 5, 7]).summary()
    assert "Fixed: mu[0] = 0.0" in repr(summary)
    assert list(summary.to_frame().index) == ["mu[1]", "weights[0]", "weights[1]"]


def test_a_batch_summary_counts_statuses_and_skips_missing_estimates():
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), [[0], [1], [2], [3], [4], [-1]])
    summary = fits.summary()
    assert "4 converged, 1 boundary, 1 invalid_data" in repr(summary)
    np.testing.assert_allclose(summary.to_frame().loc["mu"], [5, 0, 0.1, 1, 2, 3, 3.9, 4])
    assert cells(fits)[-1][0] == "..."
    assert cells(fits[5].summary()) == []
    with pytest.warns(lc.FitWarning):
        assert cells(lc.fit_many(lc.Normal(), [[1, 1]]).summary())[1] == ["mu", "0", *"-" * 7]


def test_users_text_stays_text():
    fits = lc.fit_many(lc.Poisson(), {MARKUP: [1], "two\nlines": [2]})
    assert cells(fits)[1][0] == MARKUP
    assert len(repr(fits).splitlines()) == 5
    fit = lc.fit(lc.Binomial(trials=MARKUP), "y", data=pd.DataFrame({"y": [1, 2], MARKUP: [3, 4]}))
    for result in (fit, fit.summary(), fit.derive(lambda d: d.p)):
        assert cells(result)[1][1].startswith("0.42")
        assert "&lt;b&gt;&amp;" in result._repr_html_()


def test_a_long_study_shows_both_ends():
    study = lc.sweep(lc.Poisson(), {"mu": np.arange(1, 71), "n": 3}, reps=10, seed=1)
    table = cells(study)
    assert [table[row][0] for row in (0, 31)] == ["mu", "..."]
    assert table[-1][table[0].index("bias")] == f"{study.summary()['bias'].iloc[-1]:.4g}"
    assert [line.split() for line in repr(study).splitlines()[3:-2]] == table


def test_a_summary_is_immutable():
    summary = pickle.loads(pickle.dumps(lc.fit(lc.Poisson(), [2]).summary()))
    frame = summary.to_frame()
    frame.loc["mu", "estimate"] = 9
    assert summary.to_frame().loc["mu", "estimate"] == 2
    with pytest.raises(AttributeError, match="immutable"):
        summary.level = 1
