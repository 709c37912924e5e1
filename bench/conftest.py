"""Pairs each benchmark with its baseline, and prints the table of ratios."""

from dataclasses import dataclass, field
from statistics import geometric_mean

import pytest
from threadpoolctl import threadpool_limits

import likecore as lc
from likecore._base.display import table


@dataclass
class Row:
    target: float
    unit: str
    costs: dict[str, float] = field(default_factory=dict)
    in_bytes: bool = False

    @property
    def ratio(self):
        return self.costs["baseline"] / self.costs["likecore"]


ROWS: dict[str, Row] = {}
GROWTH: list[list[str]] = []


def pytest_addoption(parser):
    parser.addoption("--sweep-scale", type=float, default=1, help="shrinks the long sweeps, for a quick trial")


@pytest.fixture
def measure(benchmark):
    """Times `call`, which does `count` units of work, as one side of a row of the table. `rounds` is for long calls."""

    def run(row, side, call, *, count, target, unit="sample", rounds=None):
        benchmark.group = row
        result = benchmark(call) if rounds is None else benchmark.pedantic(call, rounds=rounds)
        if benchmark.stats is not None:
            # Noise only ever adds time, so the fastest round is the steadiest figure.
            ROWS.setdefault(row, Row(target, unit)).costs[side] = benchmark.stats.stats.min / count
        return result

    return run


@pytest.fixture(params=["baseline", "likecore"])
def compare(request, measure):
    """Times each side of a `Comparison` in a test of its own, with BLAS and OpenMP on one thread."""

    def run(row, work, rounds=7):
        side = request.param
        with threadpool_limits(1):
            call = getattr(work, side)
            result = measure(row, side, call, count=work.count, target=work.target, unit=work.unit, rounds=rounds)
            if side == "likecore":
                work.check(result, work.baseline())

    return run


@pytest.fixture(scope="session")
def note_overall():
    """Enters the geometric mean and the worst of those of `rows` that were measured."""

    def note(title, rows, *, target):
        measured = {name: ROWS[name] for name in rows if name in ROWS and len(ROWS[name].costs) == 2}
        if measured:
            name, worst = min(measured.items(), key=lambda item: item[1].ratio)
            means = {side: geometric_mean(row.costs[side] for row in measured.values()) for side in worst.costs}
            ROWS[f"{title}: geometric mean of {len(measured)}"] = Row(target, worst.unit, means)
            ROWS[f"{title}: the worst is {name}"] = worst

    return note


@pytest.fixture
def note_time():
    """Enters the seconds that another program took for a unit, as one side of a row of the table."""

    def note(row, side, seconds, *, target, unit="sample"):
        ROWS.setdefault(row, Row(target, unit)).costs[side] = seconds

    return note


@pytest.fixture
def note_memory():
    """Enters a size in bytes, such as a peak of memory, as one side of a row of the table."""

    def note(row, side, size, *, target, unit="process"):
        ROWS.setdefault(row, Row(target, unit, in_bytes=True)).costs[side] = size

    return note


@pytest.fixture
def note_growth():
    """Enters the seconds per unit, and the peak bytes, at three sizes."""

    def note(work, size, seconds, peaks):
        GROWTH.append([work, f"{size:,}", *map(duration, seconds), *(f"{peak / 1e6:.0f} MB" for peak in peaks)])

    return note


def duration(seconds):
    scale, unit = next(
        pair for pair in ((1e3, "ms"), (1e6, "us"), (1e9, "ns")) if seconds * pair[0] >= 1 or pair[0] == 1e9
    )
    return f"{seconds * scale:.3g} {unit}"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    lines = [["work", "per", "baseline", "likecore", "ratio", "target", ""]]
    for name, row in ROWS.items():
        if len(row.costs) == 2:
            baseline, ours, ratio = row.costs["baseline"], row.costs["likecore"], row.ratio
            shown = f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
            verdict = "met" if ratio >= row.target else "MISSED"
            costs = [f"{each / 1e6:.1f} MB" if row.in_bytes else duration(each) for each in (baseline, ours)]
            lines.append([name, row.unit, *costs, shown, f"{row.target:,g}x", verdict])
    terminalreporter.section(f"ratios, with {lc.simd()} kernels")
    terminalreporter.write_line(table(lines))
    if GROWTH:
        terminalreporter.section("time per unit, and the process's peak memory")
        terminalreporter.write_line(table([["work", "1x is", *["1x", "10x", "100x"] * 2], *GROWTH]))
