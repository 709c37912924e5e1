"""Log-likelihoods in plain Python."""

import multiprocessing
import pickle
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import likecore as lc
from tests.support.checks import HANG
from tests.support.own_models import REALS, WAITS, exponential


def untraced(function, **params):
    return lc.family(params=params, trace=False)(function)()


def test_an_ode_gives_the_fit_of_its_solution():
    times = np.linspace(0.2, 4, 12)
    y = 5 * np.exp(-0.7 * times) + np.random.default_rng(1).normal(0, 0.2, 12)
    declared = {"params": {"k": lc.POSITIVE}, "known": ("t",)}

    @lc.family(**declared, trace=False, start={"k": 1})
    def solved(y, k, t):
        path = integrate.odeint(lambda level, _: -k * level, 5, [0, *t], rtol=1e-9)
        return stats.norm.logpdf(y, path[1:, 0], 0.2).sum()

    closed = lc.family(**declared)(lambda y, k, t: lc.Normal(mu=5 * np.exp(-k * t), sigma=0.2).logpdf(y))
    ours, exact = (lc.fit(model(t=times), y) for model in (solved, closed))
    assert_allclose([ours.params["k"], ours.se["k"]], [exact.params["k"], exact.se["k"]], rtol=1e-4)
    assert_allclose(ours.confint()["k"], exact.confint()["k"], rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_standard_errors_in_any_units(unit):
    fit = lc.fit(untraced(lambda x, m, s: -np.log(s) - ((x - m) / s) ** 2 / 2, m=lc.REAL, s=lc.POSITIVE), REALS * unit)
    assert_allclose([fit.se["m"], fit.se["s"]], unit * REALS.std() / np.sqrt([50, 100]), rtol=1e-6)


def test_a_corner_gets_no_standard_error():
    fit = lc.fit(untraced(lambda x, m: -abs(x - m), m=lc.REAL), REALS[:49])
    assert (fit.status, fit.params["m"]) == ("boundary", pytest.approx(np.median(REALS[:49]), abs=1e-5))
    assert np.isnan(fit.se["m"])


@pytest.mark.parametrize("fit", [lc.fit, lambda model, x: lc.fit_many(model, x.reshape(5, 10), threads=2)])
def test_exceptions_propagate(fit):
    with pytest.raises(KeyError, match="mine"):
        fit(untraced(lambda x, m: {}["mine"], m=lc.REAL), REALS)


def test_a_missing_return():
    with pytest.raises(TypeError, match="returned None"):
        lc.fit(untraced(lambda x, m: None, m=lc.REAL), REALS)


def test_the_density_keeps_its_support_and_survives_new_parameters():
    model = exponential(trace=False)()
    by_mean = model.reparameterize(params={"m": lc.POSITIVE}, rate=lambda m: 1 / m)
    assert_allclose(lc.fit(by_mean, WAITS).params["m"], WAITS.mean(), rtol=1e-6)
    for distribution in (model.fix(rate=0.5), by_mean.fix(m=2)):
        assert_allclose(distribution.logpdf([-1, 1, np.nan]), stats.expon.logpdf([-1, 1, np.nan], scale=2))
        with pytest.raises(ValueError, match="trace=False"):
            distribution.mean()


def test_a_mixture_is_refused():
    with pytest.raises(ValueError, match="trace=False"):
        lc.fit(lc.Mixture([exponential(trace=False)()] * 2), WAITS)


def test_two_functions_of_one_name_are_different_families():
    one, other = (untraced(lambda x, mu, k=k: -k * (x - mu) ** 2, mu=lc.REAL) for k in (1, 2))
    maps = {"params": {"m": lc.REAL}, "mu": lambda m: 2 * m}
    assert one != other
    assert one.reparameterize(**maps) == one.reparameterize(**maps) != other.reparameterize(**maps)
    with pytest.raises(ValueError, match="not nested"):
        lc.lr_test(lc.fit(one.fix(mu=0), REALS), lc.fit(other, REALS))


class Solver:
    """A log-density that notes how many threads were inside at once."""

    __name__ = "solver"

    def __init__(self):
        self.inside, self.most = [], 0

    def __call__(self, x, mu):
        self.inside.append(None)
        time.sleep(1e-5)  # lets another thread in
        self.most = max(self.most, len(self.inside))
        self.inside.pop()
        return -((x - mu) ** 2) / 2

    def model(self):
        def draw(rng, size, mu):
            self(0, mu)
            return rng.normal(mu, 1, size)

        return lc.family(params={"mu": lc.REAL}, start=lambda x: {"mu": self(0, 0)}, rvs=draw, trace=False)(self)()


def on_threads(function, arguments):
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(copy_context().run, function, each) for each in arguments]
        return [each.result(HANG) for each in futures]


def sweep_of(estimator):
    return lc.sweep(lc.Normal(sigma=1), {"mu": [0, 1, 2], "n": 9}, fit=estimator, reps=9, seed=1, progress=False)


LONG_ROWS = np.random.default_rng(1).normal(size=(4, 20_000))
USES = {
    "batch": lambda model: lc.fit_many(model, LONG_ROWS).confint(),
    "threads": lambda model: lc.fit_many(model, LONG_ROWS, threads=2),
    "estimator": lambda model: sweep_of(lambda x: lc.fit_many(model, x).params),
    "own threads": lambda model: on_threads(lambda row: (lc.fit(model, row), model.fix(mu=0).logpdf(row)), LONG_ROWS),
    "sweep": lambda model: lc.sweep(lc.Normal(sigma=1), {"mu": [0, 1, 2], "n": 9}, fit=model, reps=9, progress=False),
    "bootstrap": lambda model: lc.fit(model, LONG_ROWS[0]).confint(method="bootstrap", level=0.5, n_resamples=9),
    "test": lambda model: lc.lr_test(
        lc.fit(model.fix(mu=0), LONG_ROWS[0]), lc.fit(model, LONG_ROWS[0]), method="bootstrap", n_resamples=9
    ),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_one_thread_at_a_time_by_default(use, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    solver = Solver()
    use(solver.model())
    assert solver.most == 1


def test_a_family_that_is_declared_afresh_on_each_thread_takes_turns():
    solver = Solver()
    fits = on_threads(lambda row: lc.fit(untraced(lambda x, mu: solver(x, mu), mu=lc.REAL), row), LONG_ROWS)
    assert_allclose([each.params["mu"] for each in fits], LONG_ROWS.mean(axis=1), atol=1e-7)
    assert solver.most == 1


def test_the_families_of_one_sweep_may_share_a_solver(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    solver = Solver()
    one, other = untraced(lambda x, mu: solver(x, mu), mu=lc.REAL), untraced(lambda x, mu: solver(-x, -mu), mu=lc.REAL)
    sweep_of(lambda x: {"mu": lc.fit_many(one, x).params["mu"] + lc.fit_many(other, x).params["mu"]})
    assert solver.most == 1


def test_families_on_the_users_own_threads_may_share_a_solver():
    solver = Solver()
    one, other = untraced(lambda x, mu: solver(x, mu), mu=lc.REAL), untraced(lambda x, mu: solver(-x, -mu), mu=lc.REAL)
    on_threads(lambda model: lc.fit(model, LONG_ROWS[0]), [one, other] * 2)
    assert solver.most == 1


@pytest.mark.parametrize("inner_use", ["estimator", "own threads", "itself"])
def test_a_log_density_may_itself_use_likecore(inner_use):
    calls = []

    def outer(x, mu):
        calls.append(mu)
        if len(calls) == 1:
            USES["estimator"](model) if inner_use == "itself" else USES[inner_use](Solver().model())
        return -((x - mu) ** 2) / 2

    model = untraced(outer, mu=lc.REAL)
    means = sweep_of(lambda x: {"mu": x.mean(axis=1)}).summary()["mean"]
    assert_allclose(sweep_of(lambda x: lc.fit_many(model, x).params).summary()["mean"], means, atol=1e-6)


def with_inner_work(work):
    pending = [work]

    def outer(x, mu):
        if pending:
            pending.pop()()
        return -((x - mu) ** 2) / 2

    return lc.fit(untraced(outer, mu=lc.REAL), [1, 3]).params["mu"]


def test_a_log_density_may_give_likecore_a_pool_of_threads():
    solver = Solver()
    with ThreadPoolExecutor(2) as pool:
        assert with_inner_work(lambda: lc.fit_many(solver.model(), LONG_ROWS, executor=pool)) == pytest.approx(2)
    assert solver.most == 1


@pytest.mark.parametrize("library", ["futures", "joblib"])
def test_a_call_that_waits_for_a_thread_that_waits_for_it_is_an_error(library, monkeypatch):
    monkeypatch.setattr("likecore._base.turns._PATIENCE", 0.01)

    def work():
        if library == "joblib":
            return joblib.Parallel(2, prefer="threads")([joblib.delayed(lc.fit)(unit_normal(), [1, 3])])
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lc.fit, unit_normal(), [1, 3]).result()

    with warnings.catch_warnings(action="ignore"), pytest.raises(RuntimeError, match=r"take turns.*copy_context"):
        with_inner_work(work)


def test_an_interrupted_call_gives_up_its_turn():
    interrupts = [KeyboardInterrupt]

    def once(x, mu):
        if interrupts:
            raise interrupts.pop()
        return -((x - mu) ** 2) / 2

    model = untraced(once, mu=lc.REAL)
    with pytest.raises(KeyboardInterrupt):
        lc.fit(model, [1, 3])
    assert_allclose(on_threads(lambda x: lc.fit(model, x).params["mu"], [[1, 3]]), 2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_call_that_hangs_is_reported_and_stops_no_forked_process(monkeypatch):
    monkeypatch.setattr("likecore._base.turns._PATIENCE", 0.01)
    entered, busy = threading.Event(), threading.Lock()
    busy.acquire()

    def hanging(x, mu):
        if not entered.is_set():
            entered.set()
            with busy:
                pass
        return -((x - mu) ** 2) / 2

    model = untraced(hanging, mu=lc.REAL)
    thread = threading.Thread(target=lc.fit, args=(model, [1, 3]))
    child = multiprocessing.get_context("fork").Process(target=lc.fit, args=(model, [1, 3]), daemon=True)
    thread.start()
    entered.wait(HANG)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match=r"take turns.*Ctrl-C"):
        lc.fit(unit_normal(), [1, 3])
    child.start()
    child.join(HANG)
    assert (child.exitcode, thread.is_alive()) == (0, True)
    busy.release()
    thread.join()


@lc.family(params={"mu": lc.REAL}, start={"mu": 0}, trace=False)
def unit_normal(x, mu):
    return -((x - mu) ** 2) / 2


@lc.family(params={"mu": lc.REAL}, start={"mu": 0}, trace=False)
def knows_its_family(x, mu):
    assert knows_its_family.specification.opaque
    return -((x - mu) ** 2) / 2


@pytest.mark.parametrize(
    "model",
    [
        unit_normal(),
        knows_its_family(),
        untraced(lambda x, mu: -((x - mu) ** 2) / 2, mu=lc.REAL),
        untraced(lambda x, m: -((x - m) ** 2) / 2, m=lc.REAL).reparameterize(params={"mu": lc.REAL}, m=lambda mu: mu),
    ],
)
def test_results_pickle(model):
    fit, fits = pickle.loads(pickle.dumps((lc.fit(model, [1, 2, 4, 5]), lc.fit_many(model, [[1, 2, 4, 5]]))))
    assert fit.model == model
    for each in (fit, fits[0]):
        assert_allclose(each.confint()["mu"], stats.norm.interval(0.95, 3, 0.5), rtol=1e-5)
