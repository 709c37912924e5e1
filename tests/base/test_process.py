"""The process around a call: its threads, its exit, and Ctrl-C."""

import textwrap
import threading

import joblib
import numpy as np
import pytest

import likecore as lc
from likecore._base.parallel import run_in_order, thread_count
from tests.support.checks import run_python


def output_of(script):
    done = run_python("-c", textwrap.dedent(script))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_a_batch_in_a_thread_that_outlives_the_main_one():
    script = """
        import threading
        import numpy as np
        import likecore as lc

        def work():
            threading.main_thread().join()
            print(set(lc.fit_many(lc.Poisson(), np.full((20_000, 50), 3)).params["mu"].tolist()))

        threading.Thread(target=work).start()
    """
    assert output_of(script) == "{3.0}"


def test_a_chunk_that_never_hears_ctrl_c_does_not_block_the_exit():
    script = """
        import signal, threading
        from likecore._base.parallel import run_in_order

        def chunk(stop):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            threading.Event().wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            run_in_order([chunk], 1, print)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(script) == "stopped"


@pytest.mark.parametrize(
    "work",
    [
        "lc.fit(lc.Mixture([lc.Normal()] * 40), rng.normal(size=200_000))",
        "lc.fit(lc.NegativeBinomial(), rng.poisson(3, 2000), predictors={'mu': rng.normal(size=(2000, 1000))})",
        "lc.fit(lc.Multinomial(), np.ones(2000)).confint(method='score')",
    ],
    ids=["mixture", "regression", "interval"],
)
def test_ctrl_c_ends_the_threads_of_work_that_would_take_minutes(work):
    script = f"""
        import signal, threading, time
        import numpy as np
        import likecore as lc

        def workers():
            return [thread for thread in threading.enumerate() if thread.name == "likecore"]

        def press():
            while time.process_time() < start + 0.5 or not workers():
                time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng, start = np.random.default_rng(1), time.process_time()
        threading.Thread(target=press, daemon=True).start()
        try:
            {work}
        except KeyboardInterrupt:
            while workers():
                time.sleep(0.01)
            print("stopped")
    """
    assert output_of(script) == "stopped"


def test_the_default_count_of_threads_is_what_the_quota_allows(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    assert [thread_count(None), thread_count(5)] == [3, 5]


def test_no_thread_is_left_behind():
    before = set(threading.enumerate())
    lc.fit_many(lc.Poisson(), np.ones((20_000, 50)), threads=3)
    with pytest.raises(ZeroDivisionError):
        run_in_order([lambda stop: 1 / 0] * 20, 3, print)
    assert set(threading.enumerate()) <= before
