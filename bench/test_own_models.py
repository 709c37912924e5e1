"""A Weibull written with `lc.family`, against the same log-density under JAX."""

import os
import time
from functools import partial

import numpy as np
import pytest
from workloads import samples

import likecore as lc

both_sides = pytest.mark.parametrize("side", ["baseline", "likecore"])
COUNT, NEWTON_STEPS, FIRST_RESULT_BUDGET = 5_000, 5, 0.05


def weibull(x, shape, scale, xp=np):
    z = xp.log(x / scale)
    return xp.log(shape / x) + shape * z - xp.exp(shape * z)


def declare():
    return lc.family(params={"shape": lc.POSITIVE, "scale": lc.POSITIVE})(weibull)


@pytest.fixture(scope="module")
def rows():
    return samples("Weibull", COUNT)


@pytest.fixture(scope="module")
def jax_fits(rows):
    """A compiled call that gives each row's log-likelihood after Newton's steps in log parameters."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NPROC", "1")  # XLA sizes its thread pools by this
        patch.setenv("XLA_FLAGS", os.environ.get("XLA_FLAGS", "") + " --xla_cpu_multi_thread_eigen=false")
        jax = pytest.importorskip("jax")
        jax.config.update("jax_enable_x64", True)
        data = jax.device_put(rows, jax.devices("cpu")[0])
    jnp = jax.numpy

    def loglik(logs, x):
        return weibull(x, *jnp.exp(logs), xp=jnp).sum()

    def newton(x):
        shape = np.pi / np.sqrt(6) / jnp.log(x).std()  # from the moments of log x
        logs = jnp.array([jnp.log(shape), jnp.log(x).mean() + np.euler_gamma / shape])
        for _ in range(NEWTON_STEPS):
            logs -= jnp.linalg.solve(jax.hessian(loglik)(logs, x), jax.grad(loglik)(logs, x))
        return loglik(logs, x)

    compiled = jax.jit(jax.vmap(newton)).lower(data).compile()
    return lambda: np.asarray(compiled(data))


@both_sides
def test_fit_many(measure, rows, jax_fits, side):
    timed = partial(measure, "fit_many, Weibull by lc.family", side, count=COUNT, target=5)
    if side == "baseline":
        timed(jax_fits)
    else:
        fits, theirs = timed(partial(lc.fit_many, declare()(), rows, threads=1)), jax_fits()
        assert (fits.loglik >= theirs - 1e-12 * abs(theirs)).all()


@both_sides
def test_first_result(measure, rows, side):
    timed = partial(measure, "lc.family to its first fit, against a budget", side, count=1, target=1, unit="model")
    if side == "baseline":  # the target is a time, not a ratio
        timed(partial(time.sleep, FIRST_RESULT_BUDGET), rounds=1)
    else:
        assert timed(lambda: lc.fit(declare()(), rows[0])).status == "converged"
