"""Pairs each benchmark with its baseline, and prints the table of ratios."""

from dataclasses import dataclass, field

import pytest

import likecore as lc
from likecore.display import table


@dataclass
class Row:
    target: float
    unit: str
    seconds: dict[str, float] = field(default_factory=dict)


ROWS: dict[str, Row] = {}


@pytest.fixture
def measure(benchmark):
    """Times `call`, which does `count` units of work, as one side of a row of the table."""

    def run(row, side, call, *, count, target, unit="sample"):
        benchmark.group = row
        result = benchmark(call)
        if benchmark.stats is not None:
            # Noise only ever adds time, so the fastest round is the steadiest figure.
            ROWS.setdefault(row, Row(target, unit)).seconds[side] = benchmark.stats.stats.min / count
        return result

    return run


def duration(seconds):
    scale, unit = next(
        pair for pair in ((1e3, "ms"), (1e6, "us"), (1e9, "ns")) if seconds * pair[0] >= 1 or pair[0] == 1e9
    )
    return f"{seconds * scale:.3g} {unit}"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    lines = [["work", "per", "baseline", "likecore", "ratio", "target", ""]]
    for name, row in ROWS.items():
        if len(row.seconds) == 2:
            baseline, ours = row.seconds["baseline"], row.seconds["likecore"]
            ratio = baseline / ours
            shown = f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
            verdict = "met" if ratio >= row.target else "MISSED"
            lines.append([name, row.unit, duration(baseline), duration(ours), shown, f"{row.target:,g}x", verdict])
    terminalreporter.section(f"ratios, with {lc.simd()} kernels")
    terminalreporter.write_line(table(lines))
