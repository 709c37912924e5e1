"""Log-probabilities of many counts."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from workloads import NB_DISPERSION, NB_MU, NB_P, NB_SIZE

import likecore as lc

CELLS = [0.12, 0.12, 0.04, 0.12, 0.18, 0.18, 0.06, 0.18]
PEERS = {
    "Poisson": (lc.Poisson(mu=5), stats.poisson(5), 1_000_000, 12),
    "binomial": (lc.Binomial(trials=50, p=0.3), stats.binom(50, 0.3), 1_000_000, 12),
    "NB": (lc.NegativeBinomial(mu=NB_MU, dispersion=NB_DISPERSION), stats.nbinom(NB_SIZE, NB_P), 1_000_000, 12),
    "multinomial": (lc.Multinomial(trials=50, p=CELLS), stats.multinomial(50, CELLS), 100_000, 20),
}


@pytest.mark.parametrize("side", ["baseline", "likecore"])
@pytest.mark.parametrize("family", PEERS)
def test_logpmf(measure, family, side):
    ours, theirs, rows, target = PEERS[family]
    x = theirs.rvs(rows, random_state=1)
    call = partial((theirs if side == "baseline" else ours).logpmf, x)
    values = measure(f"logpmf, {family}", side, call, count=rows, target=target, unit="row")
    np.testing.assert_allclose(values, theirs.logpmf(x), rtol=1e-12)
