"""Cells that are functions of parameters. The figures for Prague were worked out independently."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.own_models import PRAGUE, abo

ALLELES = {"a": 0.2386151307, "b": 0.1135251536, "o": 0.6478597156}


def test_hardy_weinberg():
    fit = lc.fit(abo(), PRAGUE)
    assert_allclose(list(fit.se.values()), [0.01448247841, 0.01034585541, 0.01622206719], rtol=1e-6)
    assert_allclose(np.diag(fit.likelihood.cramer_rao(**fit.params)) ** 0.5, [0.01447671413, 0.01034175323], rtol=1e-6)
    assert_allclose(fit.expected(), [209.8611056, 183.057721, 79.99235402, 27.08881938], rtol=1e-6)
    assert_allclose([fit.gof().df, fit.gof().pvalue, fit.gof(statistic="g").statistic], [1, 0.7990016838, 0.0653832016])
    for end in fit.confint("o")["o"]:
        assert_allclose(2 * (fit.loglik - lc.fit(abo(o=end), PRAGUE).loglik), stats.chi2.ppf(0.95, 1), rtol=1e-5)


@pytest.mark.parametrize(
    "container", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, lambda r: pd.Series(r[0])]
)
def test_cells_match_by_label(container):
    assert dict(lc.fit(abo(), container([PRAGUE, PRAGUE])).params) == pytest.approx(ALLELES)


def test_named_columns_match_by_label():
    assert dict(lc.fit(abo(), list(PRAGUE), data=pd.DataFrame([PRAGUE])).params) == pytest.approx(ALLELES)


def test_a_batch_matches_by_label():
    for rows in ([PRAGUE] * 2, pd.DataFrame([PRAGUE] * 2)):
        assert_allclose(lc.fit_many(abo(), rows).params["a"], [ALLELES["a"]] * 2, rtol=1e-6)


def test_labels_survive_new_parameters():
    even = abo().reparameterize(params={"q": lc.UNIT}, a=lambda q: q / 2, b=lambda q: q / 2, o=lambda q: 1 - q)
    assert lc.fit(even, PRAGUE).params == lc.fit(even, [209, 184, 81, 26]).params


def test_wrong_labels():
    with pytest.raises(ValueError, match="no cell 'BA'"):
        lc.fit(abo(), {**PRAGUE, "BA": 1})
    with pytest.raises(ValueError, match="no count for 'O', 'AB'"):
        lc.fit(abo(), {"A": 1, "B": 2})


def test_an_absent_allele():
    fit = lc.fit(abo(), {"A": 10, "B": 0, "AB": 0, "O": 5})
    assert (fit.status, fit.params["b"], fit.params["o"]) == ("boundary", 0, pytest.approx(3**-0.5))


def test_sampling():
    rows = abo(a=0.2, b=0.1, o=0.7, trials=100).rvs(2000, rng=1)
    assert stats.chisquare(rows.sum(axis=0), 2000 * np.array([49, 32, 15, 4])).pvalue > 1e-3


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (lambda a: [a, a], "must sum to 1"),
        (lambda a: [np.minimum(a, 50) / 100, 1 - a / 100], "must sum to 1"),
        (lambda a: a, "each cell"),
        (lambda a: [[a, 0], [0, 1 - a]], "flat sequence"),
        (lambda a: [0.5, 0.5], "nothing depends on a"),
    ],
)
def test_bad_cells(cells, message):
    with pytest.raises(ValueError, match=message):
        lc.categorical(params={"a": lc.POSITIVE})(cells)


def test_frequencies_show_the_labels():
    genotypes = lc.categorical(params={"a": lc.UNIT})(
        lambda a: {"AA": a * a, "Aa": 2 * a * (1 - a), "aa": (1 - a) ** 2}
    )
    assert list(lc.fit(genotypes(), [20, 40, 30]).frequencies().index) == ["AA", "Aa", "aa"]


def test_the_bootstrap_tests_a_fit_on_an_edge():
    def cells(a, b, o):
        return [a * a + 2 * a * o, b * b + 2 * b * o, 2 * a * b, o * o]

    groups = lc.categorical(params={("a", "b", "o"): lc.SIMPLEX})(cells)
    assert lc.fit(groups(), [3, 0, 0, 20]).gof(method="bootstrap", n_resamples=99, rng=1).pvalue == 1
    with pytest.raises(TypeError, match="parentheses"):
        lc.sweep(lc.Multinomial(9, [0.25] * 4), {"n": 1}, fit=groups, reps=10)
