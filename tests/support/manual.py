"""Reads the manual's pages and runs their code. The tests check the results, and docs/refresh.py writes them.

A `python` block may be followed directly by a `text` block, which is what it prints, and then by an image, which is the
figure that it draws. likecore's warnings count as printed.
"""

import contextlib
import io
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

import likecore as lc
from tests.support.checks import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?P<output>\n```text\n(?P<shown>.*?)^```\n)?"
    r"(?=\n!\[[^\]]*\]\((?P<image>[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"(-?\d+(?:\.\d*)?(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Step:
    """A block of a page, and what running it gave."""

    block: re.Match[str]
    line: int
    printed: str
    warned: bool
    figure: Figure | None


def must_show_output(page: Path, step: Step) -> bool:
    """The pages that teach show all that they print. The others may leave it out, but not a warning."""
    teaches = page.name in ("README.md", "start.md") or page.parent.name == "guides"
    return step.warned or (teaches and bool(step.printed))


def run(page: Path) -> Iterator[Step]:
    """Runs the blocks in order, in one namespace and an empty folder. A figure lasts until the next block."""
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    wide_terminal = mock.patch.dict(os.environ, COLUMNS="120", LINES="60")  # pandas fits its frames to it
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), wide_terminal:
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start("code"))
            printed, warned = _execute(compile("\n" * line + block["code"], str(page), "exec"), names)
            yield Step(block, line, printed, warned, plt.gcf() if plt.get_fignums() else None)
            plt.close("all")


def _execute(code, names) -> tuple[str, bool]:
    shown = []

    def show(message, category, *_):
        shown.append(message)
        print(f"{category.__name__}: {message}")

    with warnings.catch_warnings(action="error"), contextlib.redirect_stdout(io.StringIO()) as stream:
        warnings.simplefilter("always", lc.FitWarning)
        warnings.simplefilter("always", lc.ApproximationWarning)
        warnings.showwarning = show
        exec(code, names)
    return "".join(line.rstrip() + "\n" for line in stream.getvalue().splitlines()), bool(shown)


def agree(shown: str, printed: str) -> bool:
    """The words must be the same. Padding may differ, and numbers as far as another processor could move them."""
    first, second = NUMBER.split(shown), NUMBER.split(printed)
    if [words.split() for words in first[::2]] != [words.split() for words in second[::2]]:
        return False
    return all(map(_round_alike, first[1::2], second[1::2]))


def _round_alike(first: str, second: str) -> bool:
    """A last digit may round the other way, if it is the third or later. Beyond six digits, a fit promises nothing."""
    a, b = Decimal(first), Decimal(second)
    if first.lstrip("-").isdigit() and second.lstrip("-").isdigit():
        return a == b
    last_digit = Decimal(10) ** min(a.as_tuple().exponent, b.as_tuple().exponent)
    size = max(abs(a), abs(b))
    return abs(a - b) <= max(min(last_digit, size / 100), size / 10**6)
