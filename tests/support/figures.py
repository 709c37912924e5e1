"""Reads back what a plot drew."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.contour import ContourSet

matplotlib.use("agg")


def drawn(ax, label):
    """The x and y of the line with this label."""
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata().T


def contours(ax):
    (found,) = (each for each in ax.collections if isinstance(each, ContourSet))
    return found


def outlines(ax):
    """The points on each contour, from the lowest level up."""
    return [np.array(path.vertices) for path in contours(ax).get_paths()]


def rendered_text(ax):
    """Each string as a reader sees it."""
    with matplotlib.rc_context({"svg.fonttype": "none"}), io.StringIO() as file:
        ax.figure.savefig(file, format="svg")
        return [node.text for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]
