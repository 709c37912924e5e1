"""Independent multinomial rows. The multinomial's accuracy regions and random data stand for them too."""

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.entry import Family
from tests.families.registry import multinomial
from tests.support.exact import mp


def log_density(x, trials, p):
    return mp.fsum(map(multinomial.log_probability, x, p))


class Rows:
    def __init__(self, trials, p):
        self.rows = list(map(stats.multinomial, trials, p))

    def rvs(self, size, random_state):
        return np.stack([row.rvs(size, random_state=random_state) for row in self.rows], axis=1)


FAMILY = Family(
    lc.ProductMultinomial,
    log_density,
    Rows,
    known=["trials"],
    simplexes=["p"],
    typical=[([9, 4], [[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])],
)
