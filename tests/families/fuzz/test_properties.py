"""On samples that hypothesis builds, a fit has the status that theory gives it, and cannot be bettered."""

import warnings

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import likecore as lc
from tests.families.fuzz import draws
from tests.families.fuzz.trial import examine
from tests.families.registry import BUILT_IN, RANDOM_DATA

quick = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate, Phase.shrink])
PLAIN = {name: case for name, case in RANDOM_DATA.items() if name in BUILT_IN}
every_family = pytest.mark.parametrize("case", PLAIN.values(), ids=PLAIN)


def samples(values, widths=None):
    lengths = st.integers(1, 12)
    shapes = st.tuples(lengths) if widths is None else st.tuples(lengths, widths)
    return arrays(float, shapes, elements=values, fill=st.nothing()).map(lambda x: {"x": x})


def sizes(span):
    return st.integers(1, 5) | st.floats(0.1, 10) | st.floats(1 / span, span)


def signed(span):
    return st.integers(-3, 3) | sizes(span) | sizes(span).map(lambda size: -size)


counts = st.integers(0, 9) | st.integers(0, 1000) | st.integers(0, 2**53)
litters = counts.flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))
COLUMNS = {  # in place of each of the fuzz's ways to draw
    draws.counts: samples(counts),
    draws.successes: st.lists(litters, min_size=1, max_size=12).map(
        lambda rows: dict(zip(("x", "trials"), np.array(rows, float).T, strict=True))
    ),
    draws.reals: samples(signed(1e100)),
    draws.moderate_reals: samples(signed(1e60)),
    draws.positives: samples(sizes(1e100)),
    draws.waits: samples(st.just(0) | sizes(1e100)),
    draws.proportions: samples(st.floats(0.01, 0.99) | st.floats(1e-100, 1, exclude_max=True)),
    draws.cells: samples(st.integers(0, 3) | st.integers(0, 2**50), st.integers(2, 5)),
    draws.pairs: samples(signed(1e60), st.just(2)),
    draws.vectors: samples(signed(1e60), st.integers(1, 3)),
}


def columns_of(case):
    """A way to draw that one entry keeps to itself has no strategy here, so hypothesis picks its seed and size."""

    @np.errstate(all="ignore")
    def drawn(seed, n):
        return {name: block[0] for name, block in case.draw(np.random.default_rng(seed), 1, n).items()}

    return COLUMNS.get(case.draw, st.builds(drawn, st.integers(0, 2**32), st.integers(1, 12)))


def assert_no_faults(case, columns, challenges):
    block = {name: values[None] for name, values in columns.items()}
    _, faults = examine(case, block, {}, challenges, np.random.default_rng(1))
    assert not faults, faults[0]


@every_family
@settings(quick, max_examples=30)
@given(data=st.data())
def test_the_status_is_that_of_theory(case, data):
    assert_no_faults(case, data.draw(columns_of(case)), challenges=0)


@every_family
@settings(quick, max_examples=4)
@given(data=st.data())
def test_no_higher_likelihood_is_found(case, data):
    assert_no_faults(case, data.draw(columns_of(case)), challenges=1)


@every_family
@settings(quick, max_examples=20)
@given(st.lists(st.floats() | counts, max_size=8))
def test_any_numbers_give_estimates_or_a_warning(case, numbers):
    model = case.model(trials=2**53) if case.draw is draws.successes else case.model()
    x = np.array([numbers], float)
    if BUILT_IN[case.name].width:
        x = np.stack([x, x[:, ::-1]], axis=-1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = lc.fit_many(model, x)[0]
    assert fit.message
    assert (fit.status in ("converged", "boundary")) == (not caught)
    assert np.isfinite(fit.loglik) == (not caught or fit.reason == "ran_off")
