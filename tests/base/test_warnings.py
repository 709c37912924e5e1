import pytest

from likecore._base.checks import warn


def test_a_warning_points_past_likecore_at_its_caller():
    inside = {"__name__": "likecore._api.example", "warn": warn}
    exec("def inner(): warn('careful', RuntimeWarning)\ndef outer(): inner()", inside)
    with pytest.warns(RuntimeWarning, match="careful") as caught:
        inside["outer"]()
    assert caught[0].filename == __file__
