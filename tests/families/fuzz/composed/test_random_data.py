"""Regressions, censoring, wrappers, mixtures and users' families, on random data, against an oracle in SciPy.

Every fit gets the cheap checks. A share is challenged by SciPy's climbs, and has a profile interval checked.
"""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pytest

import likecore as lc
from tests.families.fuzz.composed.kinds import KINDS
from tests.families.fuzz.composed.verdicts import fault_in
from tests.support.checks import guard_against_a_hang

SHARE = 0.02  # of --fuzz-sets
LEAST_SETS = 12
SHOWN = 2  # of each kind of fault, shortest first


def run_block(name, seed, size, index):
    rng = np.random.default_rng([seed, size, index, *name.encode()])
    block = KINDS[name].draw(rng, size)
    with guard_against_a_hang():
        fits = block.fit(partial(lc.fit_many, threads=1))
        faults = [fault_in(block[k], fits[k], k == 0, rng) for k in range(size)]
    found = [(fault[0], f"{(name, seed, size, index)}[{k}]: {fault[1]}") for k, fault in enumerate(faults) if fault]
    return Counter(fits.status.tolist()), found


@pytest.mark.parametrize("name", KINDS)
def test_random_data(name, map_blocks, pytestconfig):
    sets = max(round(SHARE * pytestconfig.getoption("fuzz_sets")), LEAST_SETS)
    size = 4 if sets < 1000 else 20
    counts, faults = Counter(), defaultdict(list)
    run = partial(run_block, name, pytestconfig.getoption("fuzz_seed"), size)
    for statuses, found in map_blocks(run, range(-(-sets // size))):
        counts += statuses
        for problem, evidence in found:
            faults[problem].append(evidence)
    print(f"\n{name}:", ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())), end=" ")
    report = [
        f"{len(alike):,} like this: {problem}: {evidence}"
        for problem, alike in faults.items()
        for evidence in sorted(alike, key=len)[:SHOWN]
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
