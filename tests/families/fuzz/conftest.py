from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pytest


@pytest.fixture(scope="module")
def map_blocks(pytestconfig):
    if (workers := pytestconfig.getoption("fuzz_workers")) == 1:
        yield map
    else:
        with ProcessPoolExecutor(workers or None, get_context("spawn")) as pool:
            yield partial(pool.map, chunksize=8)
