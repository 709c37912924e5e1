"""Without an extra, the error names it and says how to install it."""

import pytest

import likecore as lc
from tests.support.checks import run_python

SCRIPT = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name == {package!r}:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
import likecore as lc
fit = lc.fit(lc.Poisson(), [1, 2])
{call}
"""


@pytest.mark.parametrize(
    ("extra", "package", "call"),
    [
        ("plot", "matplotlib", "lc.plot.loglik(fit)"),
        ("formula", "formulaic", "lc.fit(lc.Poisson(), [1, 2], predictors=dict(mu='x'), data=dict(x=[0, 1]))"),
        ("store", "pyarrow", "lc.sweep(lc.Poisson(), dict(mu=1, n=2), reps=2, store=sys.argv[1])"),
        ("xarray", "xarray", "lc.fit_many(lc.Poisson(), [[1]]).to_xarray()"),
        ("store", "pyarrow", "lc.load_study(sys.argv[1])"),
    ],
)
def test_a_missing_extra_names_itself(extra, package, call, tmp_path):
    last = run_python("-c", SCRIPT.format(package=package, call=call), tmp_path).stderr.splitlines()[-1]
    assert last.startswith(f"ImportError: this needs {package}")
    assert f'pip install ".[{extra}]"' in last


def test_asking_for_dask_by_name_says_how_to_get_it():
    with pytest.raises(TypeError, match=r"pip install .\.\[dask\]"):
        lc.fit_many(lc.Poisson(), [[1]], executor="dask")
