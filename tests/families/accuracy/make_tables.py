"""Rewrites the generated parts of docs/reference/accuracy.md, and fails if a bound is exceeded: make accuracy"""

import math
import platform
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

import likecore as lc
from tests.families.accuracy import distribution_errors, fit_errors
from tests.families.accuracy.distribution_errors import Error, SciPy
from tests.families.accuracy.regions import POINTS_PER_DRAW, Region
from tests.families.registry import FIT_REGIONS, REGIONS
from tests.support.checks import ROOT

PAGE = ROOT / "docs/reference/accuracy.md"
DRAWS = 50
SAMPLES = 10


def number(value: float) -> str:
    """Two digits, with a plain exponent."""
    rounded = float(f"{value:.2g}")
    if rounded == 0 or 0.01 <= rounded < 10_000:
        return f"{rounded:g}"
    digits, exponent = f"{rounded:.1e}".split("e")
    return f"{digits.removesuffix('.0')}e{int(exponent)}"


def worst(errors: list[Error]) -> str:
    finite = [error.size for error in errors if math.isfinite(error.size)]
    failed = f"{math.ceil(100 * (len(errors) - len(finite)) / len(errors))}% fail"
    if not finite:
        return failed
    return number(max(finite)) + (f" ({failed})" if len(finite) < len(errors) else "")


def cell(ours: list[Error], scipys: list[Error], bound: float) -> str:
    if not ours:
        return ""
    text = worst(ours) + (" †" if max(ours).size > bound else "")
    if not scipys:
        return text
    return f"{text} / **{worst(scipys)}**" if max(scipys).size < max(ours).size / 2 else f"{text} / {worst(scipys)}"


def inputs(region: Region) -> str:
    ranges = region.ranges | ({} if region.z == Region.z else {"z": region.z})
    values = [f"`{name}` {number(value)}" for name, value in region.at.items()]
    return ", ".join(values + [f"`{name}` {number(low)} to {number(high)}" for name, (low, high) in ranges.items()])


def table(header: Iterable[str], rows: Iterable[list[str]]) -> str:
    names = list(header)
    lines = [f"| {' | '.join(row)} |" for row in [names, *rows]]
    return "\n".join([lines[0], "|---" * len(names) + "|", *lines[1:]])


def excesses(region: Region, errors: dict[str, list[Error]], bounds: dict[str, float]) -> Iterator[str]:
    for quantity, found in errors.items():
        if found and (error := max(found)).size > bounds[quantity]:
            yield f"{region}, {quantity}: {number(error.size)} exceeds {number(bounds[quantity])} for {error.case}"


def distribution_tables(complaints: list[str]) -> str:
    rows: dict[str, list[list[str]]] = {}
    for region in tqdm(REGIONS, "Distributions", disable=None):
        bounds = {quantity: distribution_errors.bound(region, quantity) for quantity in distribution_errors.QUANTITIES}
        ours = distribution_errors.measure(region, region.draws(DRAWS))
        scipys = distribution_errors.measure(region, region.draws(DRAWS), SciPy)
        complaints += excesses(region, ours, bounds)
        cells = [cell(ours[quantity], scipys[quantity], bound) for quantity, bound in bounds.items()]
        rows.setdefault(region.family.name, []).append([region.name, inputs(region), number(region.bound), *cells])
    header = ["Region", "Inputs", "Bound", *map(str.capitalize, distribution_errors.QUANTITIES)]
    return "\n\n".join(f"### {family}\n\n{table(header, own)}" for family, own in rows.items())


def fit_table(complaints: list[str]) -> str:
    rows = []
    for region in tqdm(FIT_REGIONS, "Fits", disable=None):
        ours, scipys = fit_errors.measure(region, SAMPLES, with_scipy=True)
        complaints += excesses(region, ours, fit_errors.BOUNDS)
        cells = [cell(ours[quantity], scipys[quantity], bound) for quantity, bound in fit_errors.BOUNDS.items()]
        rows.append([str(region), inputs(region), *cells])
    header = [f"{quantity.capitalize()} (bound {number(bound)})" for quantity, bound in fit_errors.BOUNDS.items()]
    return table(["Region", "True parameters", *header], rows)


def conditions() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "mpmath"))
    return (
        f"Measured on {model[1] if model else platform.machine()}, {platform.system()}, with the `{lc.simd()}` kernels,"
        f"\nPython {platform.python_version()}, {packages}.\n"
        f"A region has {DRAWS} draws of its parameters with up to {POINTS_PER_DRAW} points each, "
        f"or {SAMPLES} samples to fit."
    )


def main() -> None:
    warnings.simplefilter("ignore")  # SciPy's overflows show in its errors
    complaints: list[str] = []
    parts = {
        "conditions": conditions(),
        "distributions": distribution_tables(complaints),
        "fits": fit_table(complaints),
    }
    page = PAGE.read_text("utf-8")
    for name, text in parts.items():
        start, end = f"<!-- generated: {name} -->", "<!-- end -->"
        before, rest = page.split(start)
        page = f"{before}{start}\n\n{text}\n\n{rest[rest.index(end) :]}"
    PAGE.write_text(page, "utf-8")
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
