import numpy as np
import pytest

import likecore as lc


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(lc=lc, np=np)
