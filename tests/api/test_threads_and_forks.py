"""Calls from several threads at once, and after a fork, give what they give alone."""

import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_equal

import likecore as lc
from tests.support.catalogue import MODELS, RESULTS, fit_counts, fitted, regress, use_distribution
from tests.support.checks import HANG
from tests.support.snapshots import snapshot

THREADS = 3
needs_fork = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def at_once(work):
    """`work(index)` on each thread, switching as often as Python can."""
    barrier, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def run(index):
        barrier.wait(HANG)
        return work(index)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def in_a_fork(work, patience=HANG):
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writer.send(work()))
    child.start()
    writer.close()
    try:
        assert reader.poll(patience), "the child hangs"
        return reader.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize(("model", "x"), MODELS.values(), ids=MODELS)
def test_threads_share_a_model(model, x):
    """Each has its own data, so that shared scratch memory would show."""

    def work(index):
        rows = np.array([x] * 6)
        fits = lc.fit_many(model, rows, freq_weights=np.arange(1, 7)[:, None] + index, threads=1)
        return snapshot((fits, use_distribution(fits[0].distribution, rows)))

    assert_equal(at_once(work), [work(index) for index in range(THREADS)])


@pytest.mark.parametrize(("make", "use"), RESULTS.values(), ids=RESULTS)
def test_threads_share_a_result_and_make_their_own(make, use):
    shared, expected = make(), snapshot(use(make()))
    assert_equal(at_once(lambda index: snapshot(use(shared if index else make()))), [expected] * THREADS)


def test_threads_share_a_likelihood():
    likelihood = fit_counts().likelihood

    def work(index):
        return [likelihood.loglik(mu=np.linspace(1, 5, 200), dispersion=index + step).tolist() for step in range(30)]

    assert at_once(work) == [work(index) for index in range(THREADS)]


def test_threads_share_a_generator_without_repeating_draws():
    rng = np.random.default_rng(1)
    draws = at_once(lambda _: [lc.Normal(0, 1).rvs(5000, rng=rng) for _ in range(20)])
    assert np.unique(draws).size == np.size(draws)


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: None, lambda _: [regress() for _ in range(4)]),
        (lambda: fitted("Normal").derive(lambda d: d.mu + d.sigma), lambda derived: derived.confint()),
    ],
    ids=["formula", "derive"],
)
def test_threads_leave_warnings_as_they_were(make, use):
    """`warnings.catch_warnings` is not safe in threads: one can restore what another had set for a moment."""
    subject = make()
    use(subject)  # imports may add filters
    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        at_once(lambda _: use(subject))
        assert warnings.filters == filters
        warnings.warn("still heard", stacklevel=1)
    assert [str(each.message) for each in caught] == ["still heard"]


@needs_fork
def test_a_fork_after_threads_were_used():
    rows = np.random.default_rng(1).weibull(2, (10_000, 50))
    inherited = [(make(), use) for make, use in RESULTS.values()]

    def work():
        study = lc.sweep(lc.Poisson(), {"mu": [1, 2], "n": 9}, reps=5000, seed=1, threads=2)
        fits = lc.fit_many(lc.Weibull(), rows, threads=2)
        return snapshot([study, fits.loglik.sum(), *(use(result) for result, use in inherited)])

    expected = work()
    assert_equal(in_a_fork(work), expected)


@needs_fork
def test_forks_draw_different_values_without_a_seed():
    def draw():
        return lc.Normal(0, 1).rvs()

    assert len({draw(), in_a_fork(draw), in_a_fork(draw), draw()}) == 4


@needs_fork
def test_a_fork_while_another_thread_is_fitting():
    """A lock that the thread holds would stay locked in the child for ever."""
    parent, inside, forked = multiprocessing.current_process(), threading.Event(), threading.Event()

    @lc.family(params={"mu": lc.REAL}, start={"mu": 0}, trace=False)
    def paused(x, mu):
        if threading.current_thread() is not threading.main_thread() and multiprocessing.current_process() is parent:
            inside.set()
            forked.wait(HANG)
        return -((x - mu) ** 2)

    busy = lc.Likelihood(paused(), [1, 3])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: busy.fit)
        assert inside.wait(HANG)
        try:
            assert in_a_fork(lambda: lc.Likelihood(lc.Poisson(), [1, 3]).fit.params, patience=HANG / 6) == {"mu": 2}
        finally:
            forked.set()
