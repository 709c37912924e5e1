"""The manual's code runs, and gives the outputs and figures that the pages show. Its links lead somewhere."""

import inspect
import re

import pytest

import likecore as lc
from tests.support import manual
from tests.support.checks import ROOT

WITH_CODE = [page for page in manual.PAGES if "```python" in page.read_text("utf-8")]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    """Each relative link, as a path and an anchor."""
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not target.startswith(("http://", "https://")):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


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


@pytest.mark.parametrize("page", [*manual.PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{name_of(path)} has no heading for #{anchor}"


def test_every_guide_reference_page_and_figure_is_linked():
    linked = {path for page in manual.PAGES for path, _ in links(page) if path != page}
    for folder in ("guides", "reference", "figures"):
        assert set((ROOT / "docs" / folder).iterdir()) <= linked
