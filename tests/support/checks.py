"""Comparisons and helpers that several files share."""

import faulthandler
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[2]
HANG = 120  # seconds; only ever a guard against a hang


def close(expected, tolerance=1e-13):
    """Within the tolerance, relative or absolute."""
    return pytest.approx(expected, rel=tolerance, abs=tolerance)


def refused(text, error=ValueError):
    """`...` stands for anything."""
    return pytest.raises(error, match=".*".join(map(re.escape, text.split("..."))))


def vector(mapping):
    return np.array(list(mapping.values()))


def assert_same_matrix(actual, expected, tolerance):
    """On the scale of a correlation, so that an entry near 0 is judged by its row and column."""
    root = np.sqrt(abs(np.diag(expected)))
    scale = np.outer(root, root)
    scale[scale == 0] = 1
    assert_allclose(actual / scale, expected / scale, rtol=tolerance, atol=tolerance)


def assert_same_fit(actual, expected):
    """Each may be 1e-6 standard errors from the maximum."""
    assert actual.status == expected.status
    for name, value in expected.params.items():
        allowance = 2e-6 * np.nan_to_num(expected.se[name])
        assert actual.params[name] == pytest.approx(value, rel=1e-14, abs=allowance, nan_ok=True)
    assert_allclose(vector(actual.se), vector(expected.se), rtol=1e-5)
    assert actual.loglik == pytest.approx(expected.loglik, rel=1e-11, abs=1e-11, nan_ok=True)
    assert actual.nobs == pytest.approx(expected.nobs, rel=1e-14)


@contextmanager
def guard_against_a_hang():
    """Ends the process, since Python cannot break into the core."""
    faulthandler.dump_traceback_later(HANG, exit=True, file=sys.__stderr__)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=HANG,
    )


def python_calls(action):
    """How many Python functions it calls, on any thread."""
    events = []

    def note(frame, event, argument):
        events.append(event)

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return events.count("call")
