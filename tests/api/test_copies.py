"""Every model and result survives pickling and copying, and still works."""

import copy
import pickle

import pytest
from numpy.testing import assert_equal

import likecore as lc
from tests.support.catalogue import MODELS, RESULTS, fitted, use_distribution
from tests.support.checks import run_python
from tests.support.snapshots import snapshot


def copies(value):
    pickled = [pickle.loads(pickle.dumps(value, protocol)) for protocol in (2, pickle.HIGHEST_PROTOCOL)]
    return [*pickled, copy.copy(value), copy.deepcopy(value)]


@pytest.mark.parametrize("name", MODELS)
def test_models_and_their_fits(name):
    (model, x), fit = MODELS[name], fitted(name)
    for each in copies(model):
        assert (each, hash(each)) == (model, hash(model))
        assert_equal(snapshot(lc.fit(each, x)), snapshot(fit))
    for each in copies(fit.distribution):
        assert_equal(use_distribution(each, x), use_distribution(fit.distribution, x))
    for each in copies(fit):
        assert_equal(snapshot(each), snapshot(fit))
        assert each.likelihood.loglik(**fit.params) == fit.likelihood.loglik(**fit.params)


@pytest.mark.parametrize(("make", "use"), RESULTS.values(), ids=RESULTS)
def test_results_before_and_after_use(make, use):
    """Use fills caches, which may hold native objects."""
    result = make()
    fresh = copies(result)
    expected = snapshot(use(result))
    for each in fresh[1:] + copies(result)[1::2]:
        assert_equal(snapshot(use(each)), expected)


def test_a_new_process_reads_them_all(tmp_path):
    fits = [fitted(name) for name in MODELS]
    (tmp_path / "all").write_bytes(pickle.dumps((fits, [make() for make, _ in RESULTS.values()])))
    script = """
import pathlib, pickle, sys
fits, results = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
print([float(fit.likelihood.loglik(**fit.params)) for fit in fits], len(results))
"""
    done = run_python("-c", script, tmp_path / "all")
    expected = [float(fit.likelihood.loglik(**fit.params)) for fit in fits]
    assert done.stdout.strip() == f"{expected} {len(RESULTS)}", done.stderr
