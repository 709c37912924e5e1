"""Random data sets, from tiny to extreme, get the status that theory gives them and a maximum that stands.

`make fuzz` runs a million for each family, and `make test` a few hundred.
"""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pytest

from tests.families.fuzz.draws import decades
from tests.families.fuzz.trial import examine
from tests.families.registry import RANDOM_DATA
from tests.support.checks import guard_against_a_hang

LEAST_SETS = 100
SETS_PER_CHALLENGE = 4000
SHOWN = 3  # of each kind of fault, shortest first


def plan(name, sets, seed):
    """Each block's seed, sets, sample size and number of challenges."""
    rng = np.random.default_rng([seed, *name.encode()])
    most, done, challenged = np.clip(sets // 200, 10, 500), 0, 0
    longest = 12 if sets < 1000 else 100  # to be challenged, since mpmath is slow
    while done < sets:
        n = int(decades(rng, 0.2, rng.choice([1.3, 2, 3.7], p=[0.6, 0.25, 0.15]))) + bool(RANDOM_DATA[name].predicted)
        size = int(min(most, 1 + 20 * most // n, sets - done))
        # The cases with fewer sets are the harder ones, so they are challenged more often.
        due = 2 < n <= longest and challenged * SETS_PER_CHALLENGE * RANDOM_DATA[name].share ** 0.7 <= done
        yield rng.integers(2**63), size, n, int(due)
        done, challenged = done + size, challenged + due


def run_block(name, block):
    seed, sets, n, challenges = block
    case, rng = RANDOM_DATA[name], np.random.default_rng(seed)
    with guard_against_a_hang():
        with np.errstate(all="ignore"):
            columns = case.draw(rng, sets, n)
        return examine(case, columns, case.fix(rng, columns["x"]), challenges, rng)


@pytest.mark.parametrize("name", RANDOM_DATA)
def test_random_data(name, map_blocks, pytestconfig):
    sets = max(round(pytestconfig.getoption("fuzz_sets") * RANDOM_DATA[name].share), LEAST_SETS)
    counts, faults = Counter(), defaultdict(list)
    for found, wrong in map_blocks(partial(run_block, name), plan(name, sets, pytestconfig.getoption("fuzz_seed"))):
        counts += found
        for fault in wrong:
            faults[fault.kind].append(fault)
    print(
        f"\n{name}, {sets:,} sets:",
        ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())),
        end=" ",
    )
    report = [
        f"{len(alike):,} like this: {fault}"
        for alike in faults.values()
        for fault in sorted(alike, key=lambda fault: fault.sample["x"].size)[:SHOWN]
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
