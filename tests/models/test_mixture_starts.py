"""Mixtures whose highest maximum is easy to miss, against EM or SciPy's optimiser from the true values."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc
from tests.support.checks import close

NORMALS = lc.Mixture([lc.Normal()] * 2)
POISSONS = lc.Mixture([lc.Poisson()] * 2)


def em_from(labels, x):
    shares = np.eye(labels.max() + 1)[labels].T
    for _ in range(100):
        parts = [stats.multivariate_normal(w @ x / w.sum(), np.cov(x.T, aweights=w, ddof=0)) for w in shares]
        joint = np.array([w.mean() * part.pdf(x) for w, part in zip(shares, parts, strict=True)])
        shares = joint / joint.sum(axis=0)
    return np.log(joint.sum(axis=0)).sum()


def height_from(start, loglik):
    return -optimize.minimize(lambda point: -loglik(*point), start).fun


def parallel_clusters(sizes, width, seed):
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    x = rng.normal(size=(len(labels), width)) * [1, *[30] * (width - 1)]
    x[:, 0] += 8 * labels
    return labels, x @ stats.ortho_group.rvs(width, random_state=rng)


def test_two_parallel_clusters_along_a_diagonal():
    rng, labels = np.random.default_rng(32), np.arange(60) % 2
    along, across = 12 * rng.normal(size=60), 0.4 * rng.normal(size=60) + 3 * labels
    x = np.round(np.column_stack([along - across, along + across]) / np.sqrt(2), 2)
    assert lc.fit(lc.Mixture([lc.BivariateNormal()] * 2), x).loglik == close(em_from(labels, x), 1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("sizes", "width"), [([40] * 3, 2), ([30] * 4, 2), ([100, 25], 3), ([70] * 3, 5), ([90] * 2, 8)]
)
def test_parallel_clusters_are_found_in_any_orientation_and_units(sizes, width, seed):
    labels, x = parallel_clusters(sizes, width, seed)
    units = 1e3 ** np.arange(width)
    fit = lc.fit(lc.Mixture([lc.MultivariateNormal()] * len(sizes)), x * units)
    assert fit.loglik + len(x) * np.log(units).sum() == close(em_from(labels, x), 1e-8)


def test_no_component_is_spent_on_extra_zeros():
    x = np.repeat(range(14), [28, 3, 20, 17, 8, 6, 6, 2, 1, 1, 2, 0, 0, 1])

    def loglik(low, high, zero, weight):
        counts = special.expit([weight, -weight]) @ stats.poisson.pmf(x, np.exp([[low], [high]]))
        return np.log(special.expit(zero) * (x == 0) + special.expit(-zero) * counts).sum()

    assert lc.fit(lc.ZeroInflated(POISSONS), x).loglik == close(height_from([1, 2, -1, 2], loglik), 1e-9)


def test_a_component_may_be_mostly_censored():
    rng = np.random.default_rng([38, 5])
    n = rng.integers(30, 120)
    upper = rng.random(n) < rng.uniform(0.3, 0.7)
    x = rng.normal(rng.uniform(2.5, 5) * upper, rng.uniform(0.6, 1.4, 2)[1 * upper]).round(3)
    end = np.quantile(x, rng.uniform(0.55, 0.9))

    def loglik(mu0, mu1, log_sigma0, log_sigma1, weight):
        parts = stats.norm([[mu0], [mu1]], np.exp([[log_sigma0], [log_sigma1]]))
        return np.log(special.expit([weight, -weight]) @ np.where(x <= end, parts.pdf(x), parts.sf(end))).sum()

    fit = lc.fit(NORMALS, lc.Censored.right(np.minimum(x, end), x <= end))
    assert fit.loglik == close(height_from([0, 4, 0, 0, 0], loglik), 1e-9)


def test_a_component_that_takes_the_open_class_is_a_limit():
    counts = np.array([40, 30, 10, 2, 0, 0, 30])
    with pytest.warns(lc.FitWarning, match=r"mu\[1\] runs off to inf"):
        fit = lc.fit(POISSONS, lc.FrequencyTable(range(7), counts, open_ended=True))

    def loglik(log_mu, weight):
        mu, weight = np.exp(log_mu), special.expit(weight)
        cells = weight * stats.poisson.pmf(range(6), mu)
        return counts @ np.log([*cells, 1 - cells.sum()])

    assert fit.loglik == close(height_from([0, 1], loglik), 1e-8)
    assert fit.params["mu"][1] == np.inf


def test_a_climb_that_never_ends_is_not_called_a_spike():
    rng = np.random.default_rng([11, 9])  # a component drifts below the cut, towards an exponential tail
    n = rng.integers(30, 120)
    upper = rng.random(n) < rng.uniform(0.3, 0.7)
    x = rng.normal(rng.uniform(2.5, 5) * upper, rng.uniform(0.6, 1.4, 2)[1 * upper]).round(3)
    low = rng.uniform(-1, 0.5)
    with pytest.warns(lc.FitWarning, match="still rising"):
        assert lc.fit(lc.Truncated(NORMALS, low=low), x[x > low]).status == "not_converged"


def test_a_bounded_likelihood_may_give_the_least_value_a_component():
    x = [9.752, 36.636, 6.7962, 12.947, 0.13362, 2.4171, 7.9454, 4.8602, 5.5516, 8.2647, 4.9119]

    def loglik(low, high, weight):
        return np.log(special.expit([weight, -weight]) @ stats.expon.pdf(x, scale=np.exp([[low], [high]]))).sum()

    assert lc.fit(lc.Mixture([lc.Exponential()] * 2), x).loglik == close(height_from([-2, 2, -3], loglik), 1e-9)


def three_normals(seed):
    rng = np.random.default_rng([seed, 3])
    labels = rng.choice(3, int(30 * 5 ** rng.random()), p=rng.dirichlet([5] * 3))
    return rng.normal(labels * rng.uniform(1, 4.5), rng.uniform(0.5, 1.5, 3)[labels]).round(rng.choice([2, 3, 6]))


def normal_em_from(mu, sigma, x):
    mu, sigma, weights = np.array(mu), np.array(sigma), np.array(sigma) / np.sum(sigma)
    for _ in range(500):
        joint = weights / sigma * np.exp(-(((x[:, None] - mu) / sigma) ** 2) / 2) / np.sqrt(2 * np.pi)
        shares = joint / joint.sum(axis=1, keepdims=True)
        weights, mu = shares.mean(axis=0), x @ shares / shares.sum(axis=0)
        sigma = np.sqrt((shares * (x[:, None] - mu) ** 2).sum(axis=0) / shares.sum(axis=0))
    return np.log(joint.sum(axis=1)).sum()


# Near the highest regular maximum of EM from 1,500 random starts.
@pytest.mark.parametrize(
    ("seed", "mu", "sigma"),
    [
        (94, [2.02, -1.49, -0.78], [1.05, 0.24, 0.12]),
        (130, [7.46, -2.1, 4.19], [0.38, 0.21, 2.3]),
        (163, [3.02, 0.81, 4.02], [0.15, 1.62, 0.38]),
        (240, [0.71, 2.47, 0.55], [2.03, 0.18, 0.24]),
        (465, [1.71, -0.61, -1.99], [1.03, 0.17, 0.48]),
        (482, [-0.7, 1.21, 1.79], [0.3, 1.52, 0.32]),
    ],
)
def test_small_components_are_found_together(seed, mu, sigma):
    x = three_normals(seed)
    assert lc.fit(lc.Mixture([lc.Normal()] * 3), x).loglik == close(normal_em_from(mu, sigma, x), 1e-7)


def evenly_spread(count, mu, sigma):
    return stats.norm.ppf((np.arange(count) + 0.5) / count, mu, sigma)


BULK = np.r_[evenly_spread(50, 0, 1), evenly_spread(50, 2.5, 1)]


@pytest.mark.parametrize(("count", "centre", "sigma"), [(15, 0.5, 0.03), (8, 0.5, 1e-4), (7, 9, 0.05)])
def test_a_narrow_component_beyond_chance_is_kept(count, centre, sigma):
    x = np.r_[BULK, evenly_spread(count, centre, sigma)]
    assert lc.fit(NORMALS, x).loglik == close(normal_em_from([1, centre], [1.6, sigma], x), 1e-7)


def test_a_narrow_component_that_chance_seldom_gives_is_kept():
    x = np.r_[evenly_spread(192, 0, 1), evenly_spread(8, 2, 1 / 30)]
    assert lc.fit(NORMALS, x).loglik == close(normal_em_from([0, 2], [1, 1 / 30], x), 1e-7)


def test_a_few_crowded_values_are_no_component_unless_their_spread_is_known():
    x = np.r_[BULK, evenly_spread(8, 0.5, 0.02)]
    fit, crowded = lc.fit(NORMALS, x), normal_em_from([1, 0.5], [1.6, 0.02], x)
    assert crowded > fit.loglik == close(normal_em_from([0, 2.5], [1, 1], x), 1e-5)
    known = lc.fit(lc.Mixture([lc.Normal(sigma=0.02), lc.Normal()]), x)
    assert known.params["mu"][0] == pytest.approx(0.5, abs=0.01)
    assert fit.loglik < known.loglik <= crowded


def plain_sample(seed):
    rng = np.random.default_rng([seed, *b"n2"])
    n, count = int(25 * 10 ** rng.random()), rng.integers(1, 3)
    labels = rng.choice(count, n, p=rng.dirichlet([5] * count))
    return rng.normal(labels * rng.uniform(1, 4.5), rng.uniform(0.5, 1.5, count)[labels]).round(rng.choice([2, 3, 6]))


# Near the highest regular maximum of EM from a component at each window of the sample.
@pytest.mark.parametrize(
    ("seed", "mu", "sigma", "weight"),
    [
        (14, [-0.179, 0.047], [0.301, 1.029], 0.12),
        (527, [-3.267, 0.027], [0.132, 1.311], 0.01),
        (710, [1.286, -0.023], [0.156, 1.395], 0.04),
        (1081, [-2.775, 0.105], [0.217, 1.13], 0.01),
    ],
)
def test_chance_clusters_do_not_hide_a_wider_component(seed, mu, sigma, weight):
    x = plain_sample(seed)

    def loglik(mu0, mu1, log_sigma0, log_sigma1, odds):
        densities = stats.norm.pdf(x, [[mu0], [mu1]], np.exp([[log_sigma0], [log_sigma1]]))
        return np.log(special.expit([odds, -odds]) @ densities).sum()

    height = height_from([*mu, *np.log(sigma), special.logit(weight)], loglik)
    assert lc.fit_many(NORMALS, [x, -x]).loglik == close([height, height], 1e-8)


def count_sample(seed, components):
    rng = np.random.default_rng([seed, *f"p{components}".encode()])
    n, count = int(25 * 10 ** rng.random()), rng.integers(1, components + 2)
    mu = 10 ** rng.uniform(-0.5, rng.choice([1.2, 2, 3]), count)
    means = mu[rng.choice(count, n, p=rng.dirichlet([1] * count))]
    if rng.random() < 0.5:
        means = means * rng.gamma(shape := rng.uniform(1, 20), 1 / shape, n)
    return rng.poisson(means)


def poisson_height(x, mu, weight):
    def loglik(low, high, odds):
        logs = stats.poisson.logpmf(x, np.exp([[low], [high]])) + special.log_expit([[odds], [-odds]])
        return np.logaddexp(*logs).sum()

    return height_from([*np.log(mu), special.logit(weight)], loglik)


@pytest.mark.parametrize(("seed", "mu"), [(564, [1.23, 4.78]), (759, [3.04, 9.85]), (1436, [42.9, 60.9])])
def test_a_count_may_have_a_component_of_about_one_row(seed, mu):
    x = count_sample(seed, 2)
    assert lc.fit(POISSONS, x).loglik == close(poisson_height(x, mu, 0.99), 1e-9)


@pytest.mark.parametrize(("seed", "mu", "weight"), [(322, [9.4, 897], 0.89), (519, [40.7, 367], 0.77)])
def test_a_sharp_boundary_between_components_is_put_in_the_best_place(seed, mu, weight):
    x = count_sample(seed, 2)
    assert lc.fit(POISSONS, x).loglik == close(poisson_height(x, mu, weight), 1e-9)


def test_many_redundant_starts_do_not_displace_a_smaller_mixture():
    x = count_sample(48, 4)
    fit = lc.fit(lc.Mixture([lc.Poisson()] * 4), x)
    assert (fit.status, fit.loglik) == ("boundary", close(poisson_height(x, [0.38, 2.76], 0.1), 1e-9))
