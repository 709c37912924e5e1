"""The settings of `make docs`.

The pages are plain Markdown, so that they read well on a git host. What only the site needs is added here.
"""

import inspect
import re
import shutil
from pathlib import Path

from docutils import nodes
from sphinx import addnodes

import likecore as lc

project = html_title = "likecore"
release = lc.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
myst_heading_anchors = 4
default_role = "py:obj"
autodoc_default_options = {"members": True, "inherited-members": "str, BaseException"}
autodoc_typehints = "none"  # the docstrings give the types, in words
napoleon_use_param = False  # so those words are not looked up as names

API = Path(__file__).parent / "api"
RANGES = {
    "REAL": "any finite number",
    "POSITIVE": "above 0",
    "NONNEGATIVE": "from 0 up",
    "UNIT": "from 0 to 1",
    "SIMPLEX": "shares that sum to 1",
}
# These would otherwise show the signature of the __new__ that they share.
WRAPPERS = (lc.Truncated, lc.ZeroInflated, lc.Shifted)
USUAL_VARIABLES = {"fit": "Fit", "fits": "Fits", "study": "Study", "model": "Model"}


def public_objects():
    for name in lc.__all__:
        value = getattr(lc, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{each}", getattr(value, each)) for each in value.__all__)
        else:
            yield name, value


def directive(name, value):
    if name in RANGES:
        return f".. data:: {name}\n\n   A parameter's range, for `family` and `categorical`: {RANGES[name]}."
    if value in WRAPPERS:
        parameters = list(inspect.signature(value.__init__).parameters.values())[1:]
        return f".. autoclass:: {name}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"
    return f".. {'autoclass' if inspect.isclass(value) else 'autofunction'}:: {name}"


def write_api_pages(app):
    """One page for each public name."""
    shutil.rmtree(API, ignore_errors=True)
    API.mkdir()
    for name, value in public_objects():
        module, _, last = f"likecore.{name}".rpartition(".")
        stem = f"{name}-class" if inspect.isclass(value) else name  # some file systems cannot tell Fit from fit
        text = f"{name}\n{'=' * len(name)}\n\n.. currentmodule:: {module}\n\n{directive(last, value)}\n"
        (API / f"{stem}.rst").write_text(text, "utf-8")


def toctree(entries, *options):
    return "\n".join(["\n```{toctree}", ":hidden:", *options, "", *entries, "```\n"])


def add_navigation(app, page, source):
    """The sidebar follows the lists of index.md."""
    source[0] = source[0].replace("../CHANGELOG.md)", "changelog.md)")
    if page == "index":
        for section in source[0].split("\n## ")[1:]:
            links = re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", section, re.MULTILINE)
            entries = [f"{title} <{target}>" for title, target in links]
            source[0] += toctree(entries, f":caption: {section.splitlines()[0]}")
    elif page == "reference/api":
        source[0] += "\nThe examples assume `import likecore as lc` and `import numpy as np`.\n"
        source[0] += toctree(["/api/*"], ":glob:")


def link_names(app, doctree):
    """Links code such as `lc.sweep` or `fit.confint()` to its docstring, if it has one."""
    for literal in list(doctree.findall(nodes.literal)):
        match = re.fullmatch(r"([\w.]+)(\(.*\))?", literal.astext())
        if not match or isinstance(literal.parent, addnodes.pending_xref | nodes.reference | nodes.title):
            continue
        if re.fullmatch("[a-z]+", match[1]) and app.env.docname != "reference/api":
            continue  # a bare word, such as fit, is as often an option or a variable
        owner, dot, member = match[1].removeprefix("lc.").partition(".")
        target = f"likecore.{USUAL_VARIABLES.get(owner, owner) if dot else owner}{dot}{member}"
        link = addnodes.pending_xref("", refdomain="py", reftype="obj", reftarget=target)
        literal.parent.replace(literal, link)
        link += literal


def setup(app):
    app.connect("builder-inited", write_api_pages)
    app.connect("source-read", add_navigation)
    app.connect("doctree-read", link_names)
