"""Rewrites the outputs and figures of the given pages, or of all: python -m docs.refresh [page ...]"""

import io
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from tests.support import manual


def save(figure: Figure, path: Path) -> None:
    figure.savefig(drawn := io.BytesIO(), bbox_inches="tight")
    with Image.open(drawn) as image:  # a palette makes the file a third of the size
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def refresh(page: Path) -> None:
    text, pieces, done = page.read_text("utf-8"), [], 0
    for step in manual.run(page):
        block = step.block
        pieces.append(text[done : block.end("code")] + "```\n")
        if step.printed and (block["output"] or manual.must_show_output(page, step)):
            pieces.append(f"\n```text\n{step.printed}```\n")
        if block["image"] and step.figure:
            save(step.figure, page.parent / block["image"])
        done = block.end()
    page.write_text("".join(pieces) + text[done:], "utf-8")


def main() -> None:
    matplotlib.use("agg")
    matplotlib.rcdefaults()
    matplotlib.rcParams["figure.figsize"] = 6.4, 3.8
    for page in [Path(name).resolve() for name in sys.argv[1:]] or manual.PAGES:
        refresh(page)


if __name__ == "__main__":
    main()
