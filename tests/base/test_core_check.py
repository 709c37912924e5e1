"""A missing or stale core is named as such, before anything else imports from it."""

import pytest

from tests.support.checks import run_python


@pytest.mark.parametrize(
    ("core", "message"),
    [("None", "is not installed"), ("types.SimpleNamespace(INTERFACE=0)", "was built from another version")],
)
def test_the_core_is_checked_first(core, message):
    result = run_python("-c", f"import sys, types; sys.modules['_likecore'] = {core}; import likecore")
    assert f"ImportError: likecore's compiled core {message}" in result.stderr
