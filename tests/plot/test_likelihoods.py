"""What the plots of a likelihood draw, against closed forms and published intervals."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likecore as lc
from tests.support.checks import close
from tests.support.figures import drawn, outlines, rendered_text

THUMBTACK = lc.Likelihood(lc.Binomial(trials=10), [3])
BOTTLES = lc.fit(lc.Normal(), [4.6, 6.3, 5.0])
VARIANCE = 1.58 / 3
CUT = 3.841458821 / 2


def thumbtack_drop(p):
    return stats.binom.logpmf(3, 10, p) - stats.binom.logpmf(3, 10, 0.3)


@pytest.mark.parametrize("source", [THUMBTACK, THUMBTACK.fit])
@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize(("plot", "scale"), [(lc.plot.likelihood, np.exp), (lc.plot.loglik, np.float64)])
def test_a_curve_its_maximum_and_its_interval(plot, scale, relative, source):
    ax = plot(source, relative=relative, label="curve")
    top = 0 if relative else math.log(0.266827932)
    p, heights = drawn(ax, "curve")
    assert_allclose(heights, scale(top + thumbtack_drop(p)), atol=1e-8)
    assert drawn(ax, "maximum").ravel() == close([0.3, scale(top)], 1e-8)
    assert drawn(ax, "95% interval").ravel() == close([0.08455865498, 0.6065390309, *[scale(top - CUT)] * 2], 1e-8)
    assert (thumbtack_drop(p[[0, -1]]) < -2 * CUT).all()
    assert (thumbtack_drop(p[[0, -1]]) > -4 * CUT).all()
    assert ax.get_xlabel() == "p"


def test_a_likelihood_that_underflows_is_drawn_in_named_units():
    ax = lc.plot.likelihood(lc.fit(lc.Binomial(trials=12), lc.datasets.geissler_boys()))
    assert ax.get_ylabel() == "likelihood / 1e-5444"
    assert math.log(ax.lines[0].get_ydata().max()) - 5444 * math.log(10) == pytest.approx(-12534.17215, abs=1e-5)


def test_a_profile_and_its_slice():
    ax = lc.plot.profile(BOTTLES, "mu", with_slice=True)
    mu, heights = drawn(ax, "profile")
    assert heights == close(-1.5 * np.log1p((mu - 5.3) ** 2 / VARIANCE), 1e-9)
    assert drawn(ax, "slice")[1] == close(-1.5 * (mu - 5.3) ** 2 / VARIANCE, 1e-9)
    assert drawn(ax, "95% interval")[0] == close([4.130177395, 6.469822605], 1e-8)
    assert ax.get_ylim()[0] > 1.1 * heights.min()


def test_a_maximum_on_an_edge():
    ax = lc.plot.profile(lc.fit(lc.Poisson(), [0, 0, 0]))
    mu, heights = drawn(ax, "profile")
    assert mu[0] == 0
    assert heights == close(-3 * mu)
    assert drawn(ax, "95% interval")[0] == close([0, CUT / 3], 1e-8)


def test_an_open_end_is_an_arrow():
    ax = lc.plot.profile(lc.fit(lc.NegativeBinomial(), [0, 0, 0]), "dispersion")
    dispersion, heights = drawn(ax, "profile")
    assert np.isfinite(dispersion).all()
    assert (heights == 0).all()
    assert [line.get_xdata()[0] for line in ax.lines if line.get_marker() == ">"] == [dispersion[-1]]


def test_a_far_end_gets_a_log_axis_that_shows_it():
    ax = lc.plot.profile(lc.fit(lc.NegativeBinomial(), [0, 0, 0, 9]), "mu")
    mu, heights = drawn(ax, "profile")
    assert ax.get_xscale() == "log"
    assert max(heights[0], heights[-1]) < -CUT
    assert (heights > -0.5).sum() > 20
    assert mu[heights.argmax()] == close(9 / 4, 1e-8)


@pytest.mark.parametrize("unit", [1e-300, 1e-30, 1e30, 1e300])
def test_any_units_fill_the_picture(unit):
    ax = lc.plot.quadratic(lc.fit(lc.Normal(), np.array([4.6, 6.3, 5.0]) * unit), "mu")
    ax.figure.canvas.draw()
    x, heights = drawn(ax, "exact")
    mu = x * (float(ax.get_xlabel().partition(" / ")[2] or 1) / unit)
    assert heights == close(-1.5 * np.log1p((mu - 5.3) ** 2 / VARIANCE), 1e-8)
    assert drawn(ax, "quadratic")[1] == close(-1.5 * (mu - 5.3) ** 2 / VARIANCE, 1e-8)
    assert np.ptp(x) > 0.8 * np.ptp(ax.get_xlim())


def test_a_likelihood_with_no_maximum_needs_a_grid():
    with pytest.warns(lc.FitWarning):
        fit = lc.fit(lc.Normal(mu=1), [1, 1])
    with pytest.raises(ValueError, match="no maximum"):
        lc.plot.loglik(fit)
    (line,) = lc.plot.loglik(fit, grid=[2, 0.5, 1]).lines
    assert line.get_ydata() == close(2 * stats.norm.logpdf(0, scale=[0.5, 1, 2]))


def test_the_quadratic_about_the_maximum_and_elsewhere():
    p, heights = drawn(lc.plot.quadratic(THUMBTACK), "quadratic")
    assert heights == close(-47.61904762 * (p - 0.3) ** 2 / 2, 1e-8)
    p, heights = drawn(lc.plot.quadratic(THUMBTACK, about=0.2), "quadratic")
    assert heights == close(-0.281675576 + 6.25 * (p - 0.2) - 85.9375 * (p - 0.2) ** 2 / 2, 1e-8)


def test_score_linearity():
    points = drawn(lc.plot.score_linearity(THUMBTACK, grid=[0.2, 0.3]), "score")
    assert_allclose(points.T, [[-0.6900655593, -0.9057110466], [0, 0]], atol=1e-6)
    t, heights = drawn(lc.plot.score_linearity(BOTTLES, "mu"), "score")
    assert_allclose(heights, t / (1 + t**2 / 3), atol=1e-6)
    assert_allclose(t[[0, -1]], [-2, 2], atol=0.03)


def test_contours_are_where_the_relative_likelihood_is_one_less_the_level():
    x = np.random.default_rng(1).normal(4, 1, 1000)
    ax = lc.plot.contour(lc.fit(lc.Normal(), x), levels=[0.95, 0.5])
    for level, points in zip([0.5, 0.95], outlines(ax), strict=True):
        logs = stats.norm.logpdf(x[:, None], *points.T).sum(axis=0) - stats.norm.logpdf(x, x.mean(), x.std()).sum()
        assert_allclose(logs, math.log(1 - level), atol=0.005)
        assert points[0] == close(points[-1])  # closed, so all in the picture
    assert drawn(ax, "maximum").ravel() == close([x.mean(), x.std()], 1e-9)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mu", "sigma")


def test_contours_profile_out_a_third_parameter():
    counts = np.array([209, 184, 81, 26])
    (points,) = outlines(lc.plot.contour(lc.fit(lc.Multinomial(), counts), ["p[2]", "p[0]"], levels=0.9))
    shares, merged = np.column_stack([points, 1 - points.sum(axis=1)]), np.array([81, 209, 210])
    assert_allclose(np.log(shares / (merged / 500)) @ merged, math.log(0.1), atol=0.005)


@pytest.mark.parametrize("counts", [[3, 5, 12], [3, 5, 0], [0, 5, 0], [30_000, 50_000, 7]])
def test_the_simplex(counts):
    def shares(x, y):
        third = y / math.sqrt(0.75)
        return np.column_stack([1 - x - third / 2, x - third / 2, third]).clip(0, 1)

    ax = lc.plot.simplex(lc.fit(lc.Multinomial(), counts))
    best = np.array(counts) / sum(counts)
    assert shares(*drawn(ax, "maximum"))[0] == close(best)
    for level, points in zip([0.5, 0.9, 0.99], outlines(ax), strict=True):
        logs = np.log(shares(*points.T)[:, best > 0] / best[best > 0]) @ np.array(counts)[best > 0]
        assert len(logs) > 10
        assert_allclose(logs, math.log(1 - level), atol=0.02)


def test_given_axes_are_used_and_labels_stay_text():
    from matplotlib.figure import Figure

    ax = Figure().subplots()
    assert lc.plot.loglik(THUMBTACK, label=r"$\nosuch$", ax=ax) is ax
    ax.legend()
    assert r"$\nosuch$" in rendered_text(ax)
    assert "$5 or $_" in rendered_text(lc.plot.simplex(lc.fit(lc.Multinomial(), [1, 2, 3]), labels=["$5 or $_", 1, 2]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lc.plot.loglik(lc.Poisson()), TypeError, "Fit or Likelihood"),
        (lambda: lc.plot.loglik(THUMBTACK, ax=[1, 2]), TypeError, "one matplotlib Axes"),
        (lambda: lc.plot.loglik(BOTTLES), ValueError, "name one free parameter.*mu, sigma"),
        (lambda: lc.plot.loglik(BOTTLES, "sd"), ValueError, "no free parameter 'sd'"),
        (lambda: lc.plot.loglik(THUMBTACK, grid=[0.5, 2]), ValueError, "grid of p"),
        (lambda: lc.plot.loglik(THUMBTACK, grid=0.5), ValueError, "at least two"),
        (lambda: lc.plot.loglik(THUMBTACK, level=95), ValueError, "level"),
        (lambda: lc.plot.quadratic(BOTTLES, "mu", about=5), ValueError, "other free parameters"),
        (lambda: lc.plot.score_linearity(lc.fit(lc.Poisson(), [0])), ValueError, "no standard error"),
        (lambda: lc.plot.contour(THUMBTACK), ValueError, "two free parameters"),
        (lambda: lc.plot.contour(BOTTLES, ["mu", "mu"]), ValueError, "different names"),
        (lambda: lc.plot.contour(BOTTLES, levels=[95]), ValueError, "levels"),
        (lambda: lc.plot.simplex(BOTTLES), ValueError, "three cells"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_penalised_curve_says_so():
    fit = lc.fit(lc.Normal(), [4, 5, 6, 9], penalty="cox-reid")
    assert lc.plot.profile(fit, "sigma").get_ylabel() == "relative profile penalised log-likelihood"
