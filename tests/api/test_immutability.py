"""Models, tables and results cannot be changed, directly or through what they were made from."""

import copy
import pickle

import numpy as np
import pytest

import likecore as lc

OBJECTS = {
    "mu": lambda: lc.Poisson([1, 2]),
    "trials": lambda: lc.Binomial([3, 4]),
    "p": lambda: lc.Multinomial(p=[0.5, 0.5]),
    "counts": lambda: lc.FrequencyTable({0: 1, 1: 2}),
    "cov": lambda: lc.fit(lc.Normal(), [1, 2]),
    "loglik": lambda: lc.fit_many(lc.Poisson(), [[1], [2]]),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_attributes_and_arrays_are_read_only(name):
    for value in (OBJECTS[name](), pickle.loads(pickle.dumps(OBJECTS[name]()))):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(value, name, 1)
        with pytest.raises(AttributeError, match="immutable"):
            delattr(value, name)
        with pytest.raises(ValueError, match="read-only"):
            getattr(value, name)[0] = 1


def test_mappings_and_studies_are_read_only():
    with pytest.raises(TypeError, match="read-only"):
        lc.fit(lc.Poisson(), [1]).params["mu"] = 2
    with pytest.raises(ValueError, match="read-only"):
        lc.fit_many(lc.Poisson(), [[1]]).params["mu"][0] = 2
    with pytest.raises(AttributeError, match="immutable"):
        lc.sweep(lc.Poisson(), {"mu": 1, "n": 2}, reps=1).seed = 2


def test_changing_an_input_later_changes_nothing():
    x = np.array([1.0, 3.0])
    model, trials, table = lc.Poisson(x), lc.Binomial(x), lc.FrequencyTable(x, x)
    fit = lc.fit(lc.Poisson(), x)
    x[:] = 9
    assert [each.tolist() for each in (model.mu, trials.trials, table.values, table.counts)] == [[1, 3]] * 4
    assert fit.params == {"mu": 2}


def test_a_batch_never_describes_data_that_it_did_not_see():
    rows = np.array([[1.0, np.nan], [1.0, -2.0]])
    with pytest.warns(lc.FitWarning):
        fits = lc.fit_many(lc.Poisson(), rows)
    assert "missing value" in fits[0].message
    assert "-2.0 at position 1" in fits[1].message
    rows[:] = 5
    for fit in fits:
        assert "invalid at position 1, but the array that fit_many was given has changed" in fit.message


def test_changing_a_frame_leaves_the_result():
    fits = lc.fit_many(lc.Poisson(), [[1], [2]])
    frame = fits.to_frame()
    frame.loc[0, "mu"] = 9
    assert fits.params["mu"].tolist() == [1, 2]


def test_copying_a_batch_leaves_its_input_writable():
    rows = np.ones((2, 3))
    copy.copy(lc.fit_many(lc.Poisson(), rows))
    assert rows.flags.writeable


def test_results_survive_a_transport_that_misaligns_arrays():
    """As Dask's does, with pickle's out-of-band buffers."""
    fit, buffers = lc.fit(lc.Normal(), np.arange(9.0)), []
    frame = pickle.dumps((fit, fit.likelihood), protocol=5, buffer_callback=buffers.append)
    moved, likelihood = pickle.loads(frame, buffers=[memoryview(b"-" + bytes(each))[1:] for each in buffers])
    assert moved.confint() == fit.confint()
    assert likelihood.loglik(mu=1, sigma=2) == fit.likelihood.loglik(mu=1, sigma=2)
