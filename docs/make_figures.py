"""Regenerates docs/figures by running the tutorial's own code there: python docs/make_figures.py"""

import contextlib
import re
from pathlib import Path

import matplotlib
from PIL import Image

DOCS = Path(__file__).resolve().parent


def main() -> None:
    matplotlib.use("agg")
    matplotlib.rcdefaults()
    folder = DOCS / "figures"
    folder.mkdir(exist_ok=True)
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / "tutorial.md").read_text("utf-8"), re.M | re.S)
    with contextlib.chdir(folder):
        exec(compile("\n".join(blocks), "tutorial.md", "exec"), {"__name__": "__main__"})
    for path in folder.glob("*.png"):  # a palette makes the files a third of the size
        with Image.open(path) as image:
            small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        small.save(path, optimize=True)


if __name__ == "__main__":
    main()
