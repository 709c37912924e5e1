"""What the plots of distributions draw, against SciPy and published tables."""

import math

import numpy as np
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close
from tests.support.figures import contours, drawn, outlines, rendered_text


def test_observed_and_expected_frequencies():
    ax = lc.plot.frequencies(lc.Likelihood(lc.Poisson(), lc.datasets.horse_kicks()))
    expected = [108.6701738, 66.28880603, 20.21808584, 4.111010787, 0.626929145, 0.0849943876]
    assert [bar.get_height() for bar in ax.patches] == [109, 65, 22, 3, 1, 0]
    assert drawn(ax, "expected")[1] == close(expected, 1e-8)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "1", "2", "3", "4", "5+"]


def test_pooled_classes_with_labels_that_stay_text():
    labels = ["$0", "$1 to $_", r"\$2"]
    ax = lc.plot.frequencies(lc.fit(lc.Poisson(), lc.datasets.horse_kicks()), min_expected=5, labels=labels)
    assert [bar.get_height() for bar in ax.patches] == [109, 65, 26]
    assert set(labels) <= set(rendered_text(ax))


def test_thousands_of_classes_get_few_ticks():
    ax = lc.plot.frequencies(lc.fit(lc.NegativeBinomial(), [0, 40, 700, 5000]))
    assert drawn(ax, "expected")[1].sum() == close(4, 1e-9)
    assert len(ax.get_xticks()) <= 11


def test_a_pmf_and_its_normal():
    ax = lc.plot.normal_approximation(lc.Binomial(trials=50, p=0.515))
    counts, heights = np.array([(round(bar.get_center()[0]), bar.get_height()) for bar in ax.patches]).T
    assert heights == close(stats.binom.pmf(counts, 50, 0.515))
    assert heights.sum() > 0.998
    x, curve = drawn(ax, "normal")
    assert curve == close(stats.norm.pdf(x, 25.75, math.sqrt(12.48875)))


@pytest.mark.parametrize(("continuity", "label"), [(False, "normal"), (True, "normal at x + ½")])
@pytest.mark.parametrize("mu", [0.01, 4, 1e9])
def test_a_cdf_and_its_normal(mu, continuity, label):
    ax = lc.plot.normal_approximation(lc.Poisson(mu), kind="cdf", continuity=continuity)
    x, steps = drawn(ax, "exact")
    assert steps == close(stats.poisson.cdf(x, mu), 1e-9)
    assert steps[-1] - steps[0] > 0.998
    x, curve = drawn(ax, label)
    assert curve == close(stats.norm.cdf(x + continuity / 2, mu, math.sqrt(mu)), 1e-9)


@pytest.mark.parametrize(("rho", "unit"), [(0, 1), (0.5, 1e-40), (-0.99, 1e40)])
def test_normal_contours_are_the_chi_squared_ellipses(rho, unit):
    ax = lc.plot.density(lc.BivariateNormal(unit, 0, unit, 1.2, rho))
    for level, points in zip([0.5, 0.9, 0.99], outlines(ax), strict=True):
        u, w = points[:, 0] / unit - 1, points[:, 1] / 1.2
        assert_allclose((u**2 - 2 * rho * u * w + w**2) / (1 - rho**2), stats.chi2.ppf(level, 2), rtol=0.03)


def test_a_mixtures_contours_enclose_their_probabilities():
    rng = np.random.default_rng(1)
    draws = np.concatenate([rng.normal([-3, 3], 0.3, (6000, 2)), rng.normal(0, [1, 2], (14_000, 2))])
    parts = [lc.BivariateNormal(-3, 3, 0.3, 0.3, 0), lc.BivariateNormal(0, 0, 1, 2, 0)]
    ax = lc.plot.density(lc.Mixture(parts, weights=[0.3, 0.7]))
    for level, loops in zip([0.5, 0.9, 0.99], contours(ax).allsegs, strict=True):
        inside = sum(Path(loop).contains_points(draws) for loop in loops) % 2
        assert inside.mean() == pytest.approx(level, abs=4 * math.sqrt(level * (1 - level) / len(draws)))


def test_a_fitted_density_is_drawn_over_its_data():
    rows = np.random.default_rng(1).normal(size=(30, 2))
    ax = lc.plot.density(lc.fit(lc.MultivariateNormal(), rows), labels=["cost in $", "$x^$"])
    assert ax.collections[-1].get_offsets().tolist() == rows.tolist()
    assert {"cost in $", "$x^$"} <= set(rendered_text(ax))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lc.plot.normal_approximation(lc.Poisson()), "mu"),
        (lambda: lc.plot.normal_approximation(lc.Poisson(0)), "no spread"),
        (lambda: lc.plot.normal_approximation(lc.Poisson([1, 2])), "one distribution of counts"),
        (lambda: lc.plot.normal_approximation(lc.Gamma(1, 1)), "one distribution of counts"),
        (lambda: lc.plot.normal_approximation(lc.Poisson(1), kind="pdf"), "kind"),
        (lambda: lc.plot.normal_approximation(lc.Poisson(1), continuity=True), "cdf"),
        (lambda: lc.plot.density(lc.Normal([0, 0], 1)), "two variables"),
        (lambda: lc.plot.density(lc.MultivariateNormal(np.zeros(3), np.eye(3))), "two variables"),
        (lambda: lc.plot.density(lc.BivariateNormal(0, 0, 1, 1, 0), labels="xy"), "2 names"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
