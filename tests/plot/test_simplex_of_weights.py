import math

import matplotlib.pyplot as plt
import numpy as np

import likecore as lc
from tests.support.figures import drawn, outlines


def test_a_simplex_does_not_need_the_name_p():
    fit = lc.fit(lc.Mixture([lc.Normal(mu, 1) for mu in (0, 50, 100)]), np.repeat([0.0, 50, 100], [3, 5, 12]))
    weights, cells = lc.plot.simplex(fit), lc.plot.simplex(lc.fit(lc.Multinomial(), [3, 5, 12]))
    np.testing.assert_allclose(drawn(weights, "maximum").ravel(), [0.55, 0.3 * math.sqrt(3)], rtol=1e-6)
    for one, other in zip(outlines(weights), outlines(cells), strict=True):
        np.testing.assert_allclose(np.ptp(one, axis=0), np.ptp(other, axis=0), rtol=1e-3)
    plt.close("all")
