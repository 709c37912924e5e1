"""What the figures of a study's summary share: the choice of rows, short labels, series and panels."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from likecore._base.checks import import_extra, suggestion
from likecore._base.types import Doubles, Label
from likecore._inference.intervals import critical_value
from likecore._studies.study import Study
from likecore.plot.canvas import Axes, Panels, Style, axes, panels, plain

if TYPE_CHECKING:
    import pandas as pd

Target: TypeAlias = "Axes | Sequence[Axes] | Panels | None"
Where: TypeAlias = Mapping[str, Label] | None

_MOST_SERIES = 30
_MOST_PANELS = 36
_MOST_INSIDE = 5  # entries of a legend that lies among the lines
_COLOURS = 10
_LINES, _MARKERS = ("-", "--", ":", "-."), "os^Dv<>"
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(e[-+]?\d+)?")
_NAMES = "model", "estimand"  # whose values speak for themselves


class Series(NamedTuple):
    """One line or set of points, which looks the same in every panel."""

    label: str
    measure: str
    places: "pd.Index"  # of its rows
    style: Style

    def style_with(self, **changes: str) -> Style:
        return self.style | changes

    def among(self, rows: "pd.DataFrame") -> "pd.DataFrame":
        return rows[rows.index.isin(self.places)]


class Chart:
    """The rows of a summary that have any of the `measures`. `labels` has the same rows' keys as short text."""

    def __init__(self, study: Study, measures: Sequence[str], where: Where, undefined: str, level: float) -> None:
        import pandas as pd

        rows = require_study(study).summary(undefined=undefined)  # type: ignore[arg-type]
        columns = list(rows.columns)
        self.factors, self.keys = columns[1 : columns.index("model")], columns[1 : columns.index("truth")]
        self.measures, self._critical, self._level = list(measures), critical_value(level), study.level
        words = {name.partition("_")[0] for name in measures}
        self.title = words.pop() if len(words) == 1 < len(measures) else ", ".join(measures)
        for name in measures or [""]:
            require_among(name, columns[columns.index("truth") :], "measure")
        for name, value in (where or {}).items():
            require_among(name, self.keys, "factor")
            rows = _matching(rows, name, value)
        self.rows = rows[rows[self.measures].notna().any(axis=1)]
        if self.rows.empty:
            raise ValueError(f"{' and '.join(measures)} is NaN in every one of these scenarios")
        self.labels = pd.DataFrame({name: short_texts(self.rows[name]) for name in self.keys}, index=self.rows.index)

    def varying(self, names: Iterable[str | None], but: Iterable[str | None] = ()) -> list[str]:
        return [name for name in names if name and name not in but and self.labels[name].nunique() > 1]

    def telling(self, but: Iterable[str | None]) -> list[str]:
        """The other factors that tell scenarios apart. One that only changes in step with earlier ones does not."""
        known = [name for name in but if name and name in self.factors]
        found: list[str] = []
        for name in self.varying(self.factors, but=known):
            before = [*known, *found]
            if not before or len(self.labels.drop_duplicates([*before, name])) > len(
                self.labels.drop_duplicates(before)
            ):
                found.append(name)
        return found

    def is_numeric(self, name: str) -> bool:
        return self.rows[name].dtype.kind in "iuf" and bool(np.isfinite(self.rows[name]).all())

    def levels(self, name: str) -> list[str]:
        """Numbers rise, and anything else is in the grid's order."""
        order = self.rows.sort_values(name, kind="stable").index if self.is_numeric(name) else self.rows.index
        return list(dict.fromkeys(self.labels.loc[order, name]))

    def caption(self, name: str, text: str) -> str:
        return text if name in _NAMES else f"{name} = {text}"

    def errors(self, rows: "pd.DataFrame", measure: str) -> Doubles | None:
        """Half the length of each Monte Carlo interval."""
        return self._critical * rows[f"{measure}_mcse"].to_numpy(float) if f"{measure}_mcse" in rows else None

    def ideals(self) -> list[float]:
        size = 1 - self._level
        starts = {"bias_eliminated": self._level, "bias": 0, "relative": 0, "efficiency": 1}
        starts |= {"coverage": self._level, "miss": size / 2, "rejection": size}
        measures = [name for name in self.measures if not name.endswith("_mcse")]
        found = (next((each for start, each in starts.items() if name.startswith(start)), None) for name in measures)
        return sorted({each for each in found if each is not None})

    def series(self, by: list[str]) -> list[Series]:
        """One for each measure and combination of these keys. The last thing that varies has the colours."""
        groups = [((), self.labels)] if not by else list(self.labels.groupby(by, sort=False))
        found = [
            (
                [name.removeprefix(f"{self.title}_")] * (len(self.measures) > 1)
                + list(map(self.caption, by, map(str, texts))),
                name,
                own.index,
            )
            for name in self.measures
            for texts, own in groups
            if self.rows.loc[own.index, name].notna().any()
        ]
        if len(found) > _MOST_SERIES:
            raise ValueError(
                f"that makes {len(found):,} lines, and the limit is {_MOST_SERIES}; "
                "choose some with where=, or make panels with row= and col="
            )
        styles = _styles([words for words, _, _ in found])
        return [Series(plain(", ".join(each[0])), *each[1:], style) for each, style in zip(found, styles, strict=True)]

    def draw(
        self,
        panel: Callable[[Axes, "pd.DataFrame"], None],
        row: str | None,
        col: str | None,
        given: Target,
        size: tuple[float, float] = (3.2, 2.6),
        is_crowded: bool = False,
    ) -> "Axes | Panels":
        """Calls `panel` with the rows of each. New panels have that `size`, in inches, and share their scales.

        A panel that `is_crowded` has no room for a legend.
        """
        if row is None and col is None:
            ax = axes(given)  # type: ignore[arg-type]
            if given is None:
                ax.figure.set_size_inches(np.maximum(ax.figure.get_size_inches(), size))  # type: ignore[union-attr]
            panel(ax, self.rows)
            _add_legend([ax], given is None, is_crowded)
            return ax
        parts = list(self._parts(row, col))
        shape = (len(self.levels(row)) if row else 1, len(self.levels(col)) if col else 1)
        grid = _shared_panels(shape, size) if given is None else panels(given, shape).reshape(shape)  # type: ignore[arg-type]
        for ax, (title, rows) in zip(grid.flat, parts, strict=True):
            panel(ax, rows)
            ax.set_title(plain(title), fontsize="medium")
            if given is None:
                ax.label_outer()
        _add_legend(list(grid.flat), given is None, is_crowded)
        return grid

    def _parts(self, row: str | None, col: str | None) -> Iterator[tuple[str, "pd.DataFrame"]]:
        names = [name for name in (row, col) if name is not None]
        for name in names:
            require_among(name, self.keys, "factor")
        if row == col:
            raise ValueError(f"row and col are both {row!r}; give it once")
        if (count := int(np.prod([len(self.levels(name)) for name in names]))) > _MOST_PANELS:
            raise ValueError(f"that makes {count:,} panels, and the limit is {_MOST_PANELS}; choose some with where=")
        for texts in product(*map(self.levels, names)):
            yield ", ".join(map(self.caption, names, texts)), self.rows[(self.labels[names] == list(texts)).all(axis=1)]


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise TypeError(f"study must be the result of lc.sweep or lc.load_study, not a {type(study).__name__}")
    return study


def require_among(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise ValueError(f"the study has no {kind} {name!r}; {suggestion(name, names)}")


def short_texts(values: Iterable[Label]) -> list[str]:
    """With three digits in each decimal number, or as many more as keep different values apart."""
    full = [_text(each) for each in values]
    for digits in range(3, 18):
        short = {text: _DECIMAL.sub(partial(_rounded, digits), text) for text in set(full)}
        if len(set(short.values())) == len(short):
            return [short[text] for text in full]
    return full


def _rounded(digits: int, found: re.Match[str]) -> str:
    number = float(found[0])
    return f"{number:.0f}" if 10**digits <= number < 1e7 else f"{number:.{digits}g}"


def _text(value: Label) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))})"
    return str(getattr(value, "__name__", value)) if callable(value) else str(value)


def _matching(rows: "pd.DataFrame", name: str, value: Label) -> "pd.DataFrame":
    """A value may be given as it is, or as a figure shows it."""
    texts = short_texts(rows[name])
    matches = np.array([np.array_equal(each, value) for each in rows[name]])
    matches = matches if matches.any() else np.array(texts) == _text(value)
    if not matches.any():
        raise ValueError(f"no row has {name} = {value!r}; there is {', '.join(dict.fromkeys(texts))}")
    return rows.loc[matches]


def _styles(labels: list[list[str]]) -> list[Style]:
    """Markers differ too, for print in grey."""
    shapes, colours = (list(dict.fromkeys(tuple(words[part]) for words in labels)) for part in (np.s_[:-1], np.s_[-1:]))
    if len(shapes) > len(_LINES) or len(colours) > _COLOURS:
        pairs = [divmod(index, _COLOURS) for index in range(len(labels))]
    else:
        pairs = [(shapes.index(tuple(words[:-1])), colours.index(tuple(words[-1:]))) for words in labels]
    return [
        {
            "color": f"C{colour}",
            "linestyle": _LINES[shape],
            "marker": _MARKERS[(shape if len(shapes) > 1 else colour) % len(_MARKERS)],
        }
        for shape, colour in pairs
    ]


def _shared_panels(shape: tuple[int, int], size: tuple[float, float]) -> Panels:
    plt = import_extra("matplotlib.pyplot", "plot")
    inches = size[0] * shape[1] + 0.6, size[1] * shape[0] + 0.8
    return np.asarray(
        plt.subplots(*shape, figsize=inches, sharex=True, sharey=True, squeeze=False, layout="constrained")[1]
    )


def _add_legend(grid: list[Axes], is_ours: bool, is_crowded: bool) -> None:
    """Outside the data, unless it is short. In a user's figure it stays with the axes."""
    entries = {label: handle for ax in grid for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    style: Style = {
        "handles": list(entries.values()),
        "labels": list(entries),
        "fontsize": "small",
        "edgecolor": "none",
    }
    if not entries:
        return
    if is_ours and len(grid) > 1:
        width = grid[0].figure.bbox.width / grid[0].figure.dpi
        columns = max(int(width / (0.7 + 0.07 * max(map(len, entries)))), 1)
        grid[0].figure.legend(loc="outside lower center", ncols=columns, **style)
    elif len(entries) > _MOST_INSIDE or is_crowded:
        grid[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), **style)
    else:
        grid[-1].legend(**style)
