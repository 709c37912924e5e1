"""Tables of joint probabilities."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc


def test_status_and_politics_are_independent():
    frame = lc.datasets.status_and_politics()
    table = lc.ProbabilityTable(frame)
    assert_allclose(table.marginal("rows"), [0.4, 0.6])
    assert_allclose(table.marginal("columns"), [0.3, 0.3, 0.1, 0.3])
    assert_allclose(table.conditional(given="rows"), [[0.3, 0.3, 0.1, 0.3]] * 2)
    assert_allclose(table.conditional(given="columns"), [[0.4] * 4, [0.6] * 4])
    assert_allclose(table.independent(), frame)
    assert table.to_frame().equals(frame)
    assert repr(table).splitlines()[-1].split() == ["total", "0.3", "0.3", "0.1", "0.3", "1"]
    assert pickle.loads(pickle.dumps(table)) == table


def test_single_precision_is_allowed_its_rounding():
    assert_allclose(lc.ProbabilityTable(np.float32([[0.1, 0.2], [0.3, 0.4]])).joint().sum(), 1)


@pytest.mark.parametrize(
    ("p", "cause"),
    [
        ([[3, 1], [2, 2]], "ContingencyTable"),
        ([[0.5, 0.5], [0.2, 0.8]], "sum to 2"),
        ([[0.5, np.nan], [0.2, 0.3]], "from 0 to 1"),
        ([0.5, 0.5], "two axes"),
    ],
)
def test_refusals_give_the_cause(p, cause):
    with pytest.raises(ValueError, match=cause):
        lc.ProbabilityTable(p)
