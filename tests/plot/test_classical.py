"""Surfaces, rugs, Taylor polynomials and the probabilities of all tables."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.figures import drawn

X = np.array([4, 5, 6, 9, 7, 5.5])


@pytest.mark.parametrize("log", [False, True])
def test_a_surface_has_the_normals_two_profiles(log):
    ax = lc.plot.surface(lc.fit(lc.Normal(), X), log=log)
    (mu, _, along_mu), (_, sigma, along_sigma), top = (line.get_data_3d() for line in ax.lines)
    scale = (lambda logs: logs) if log else np.exp
    ratios = X.var() / sigma**2
    assert_allclose(along_mu, scale(-3 * np.log1p((mu - X.mean()) ** 2 / X.var())), atol=1e-9)
    assert_allclose(along_sigma, scale(3 * (np.log(ratios) + 1 - ratios)), atol=1e-9)
    assert_allclose(np.ravel(top), [X.mean(), X.std(), scale(0)])
    ax.figure.canvas.draw()
    with pytest.raises(TypeError, match="three dimensions"):
        lc.plot.surface(lc.fit(lc.Normal(), X), ax=plt.subplots()[1])


def test_a_rug_lies_under_the_whole_curve():
    x = [-6, 0, 1, 2, 40]
    ax = lc.plot.loglik(lc.fit(lc.StudentT(df=1, sigma=1), x), rug=True, label="curve")
    assert [segment[0, 0] for segment in ax.collections[0].get_segments()] == x
    mu, heights = drawn(ax, "curve")
    assert mu[0] < -6 < 40 < mu[-1]
    assert_allclose(heights, stats.cauchy.logpdf(x, mu[:, None]).sum(axis=1))
    with pytest.raises(ValueError, match="needs a location"):
        lc.plot.likelihood(lc.fit(lc.Normal(), X), "sigma", rug=True)


def test_taylor_polynomials_of_a_poisson():
    mu, heights = drawn(lc.plot.taylor(lc.fit(lc.Poisson(), [1, 1, 1]), 3), "order 3")
    assert_allclose(heights, -3 - 1.5 * (mu - 1) ** 2 + (mu - 1) ** 3)


def stems(ax):
    return np.array(ax.collections[0].get_segments())[:, 1, 1]


def test_few_tables_are_named():
    ax = lc.plot.tables(lc.Multinomial(trials=2, p=[0.25, 0.75]))
    assert_allclose(stems(ax), [9 / 16, 6 / 16, 1 / 16])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0, 2", "1, 1", "2, 0"]


def test_many_tables_are_drawn_by_the_highest_of_each_run():
    p = [0.2, 0.3, 0.5]
    counts = [(a, b, 200 - a - b) for a in range(201) for b in range(201 - a)]
    every = np.append(stats.multinomial.pmf(counts, 200, p), np.zeros(5))  # 20,301 tables, in runs of 11
    assert_allclose(stems(lc.plot.tables(lc.Multinomial(trials=200, p=p))), every.reshape(-1, 11).max(axis=1))


def test_millions_of_tables_take_little_memory():
    p, ax = lc.datasets.status_and_politics().to_numpy().ravel(), plt.subplots()[1]
    tracemalloc.start()
    try:
        lc.plot.tables(lc.Multinomial(trials=30, p=p), ax=ax)  # 10,295,472 of them
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10e6
    assert stems(ax).max() == pytest.approx(stats.multinomial.pmf([4, 3, 1, 3, 6, 6, 1, 6], 30, p))
