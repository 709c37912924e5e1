"""The manual's code runs, and gives the outputs and figures that the pages show."""

import inspect
import re

import pytest

import likecore as lc
from tests.support import manual
from tests.support.checks import ROOT

WITH_CODE = [page for page in manual.PAGES if "```python" in page.read_text("utf-8")]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def test_the_manual_has_examples():
    assert ROOT / "README.md" in WITH_CODE


@pytest.mark.parametrize("page", WITH_CODE, ids=name_of)
def test_a_page_shows_what_its_code_gives(page):
    blocks = 0
    for step in manual.run(page):
        blocks += 1
        where = f"{name_of(page)}, line {step.line}. If the code is right, run: python -m docs.refresh {name_of(page)}"
        shown = step.block["shown"]
        assert step.printed or "print(" not in step.block["code"], where
        if shown is not None or manual.must_show_output(page, step):
            assert manual.agree(shown or "", step.printed), f"{where}\nShown:\n{shown}\nPrinted:\n{step.printed}"
        assert step.figure or not step.block["image"], where
    assert blocks == page.read_text("utf-8").count("```python")


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("mu  0.610  -0.0", "mu 0.609 0.0", True),
        ("0.61", "0.6099999999999", True),
        ("p = 1.23e-12", "p = 1.24e-12", True),
        ("[1.  2.5]", "[0.9999 2.5   ]", True),
        ("0.610", "0.612", False),
        ("0.95", "0.94", False),
        ("0.5", "-0.5", False),
        ("1.23e-12", "1.23e-13", False),
        ("n = 1000", "n = 1001", False),
        ("converged 1.5", "boundary 1.5", False),
        ("1.5", "nan", False),
        ("1.5", "1.5 2.5", False),
    ],
)
def test_outputs_agree_to_their_printed_digits(shown, printed, expected):
    assert manual.agree(shown, printed) == expected


def test_the_reference_lists_exactly_the_public_names():
    public = []
    for name in lc.__all__:
        value = getattr(lc, name)
        public += [f"{name}.{each}" for each in value.__all__] if inspect.ismodule(value) else [name]
    rows = re.findall(r"^\|.+?\|(.+)\|$", (ROOT / "docs" / "reference" / "api.md").read_text("utf-8"), re.M)
    listed = re.findall(r"`(.+?)`", "".join(rows))
    assert sorted(listed) == sorted(public)
