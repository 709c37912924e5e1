"""Matches labels to levels, and refuses text that was not meant as the labels that it would give."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from likecore._base.types import Indices, Label

_MOST_CODES = 10  # more different numbers than this are measurements, unless they are declared a factor
_MOST_AMOUNTS = 30  # the same for amounts with a unit, such as doses, if each has many rows
_MANY_ROWS = 5
_MOST_UNITS = 3  # more endings than this are parts of codes, as in 1A to 12H
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DRESSED_NUMBER = re.compile(r"[-+(−$€£ ]*\d[\d,.' ]*[%)$€£ ]*")  # noqa: RUF001
_PLACEHOLDER = re.compile(r"\W*(n\W?a|n\W?d|nan|null|missing|unknown|not available)?\W*", re.IGNORECASE)
_CLASS = re.compile(r"\d+ ?(\+|- ?\d+)")  # such as 3+ and 1-4
_PADDED_CODE = re.compile(r"0\d+")
# Such as 1.2 kg, 24 kg/m2 and USD 3.50, but not site 3.
_AMOUNT = re.compile(r"[-+<>~$€£ ]*[.,]?\d[\d,.]* ?((?:[^\W\d]|[°%])\D*[23]?)|([^\W\d]+\W{1,2})\d[\d,]*\.\d+")


def positions_among(labels: Iterable[Label], levels: Sequence[Label]) -> Indices:
    """By equality, so that 1 finds True. It is -1 where there is none, and in a last entry, for the code -1."""
    places = {level: place for place, level in enumerate(levels)}
    return np.array([*(places.get(each, -1) for each in labels), -1], dtype=np.intp)


def require_distinct(labels: Iterable[Label], name: str) -> None:
    """A spreadsheet's column, or a long file that pandas reads in pieces, may hold one code as a number and as text."""
    seen: dict[str, Label] = {}
    for label in labels:
        if not isinstance(label, str | bytes | Real) or label != label:
            continue
        text = _trimmed(int(label) if isinstance(label, float) and label.is_integer() else label)
        if (other := seen.setdefault(text, label)) != label:
            fault = "by spaces; strip them"
            if isinstance(label, Real) or isinstance(other, Real):
                fault = "in that one is text; convert the column to one type"
            raise ValueError(f"{name} has the labels {other!r} and {label!r}, which differ only {fault}, or rename one")


def require_no_blank(labels: Iterable[Label], name: str, cure: str = "give it a name") -> None:
    """Arrow and the csv module read an empty cell as empty text, where pandas has a missing value."""
    for label in labels:
        if isinstance(label, str | bytes) and not _trimmed(label):
            raise ValueError(
                f"{name} has the blank label {label!r}; replace it by a missing value, or if it is a real category "
                f"{cure}"
            )


def require_no_numbers(rows: Mapping[Label, int], name: str, is_categorical: bool) -> None:
    """A column of numbers is read as text if one entry is no number. As a factor it would fit without complaint.

    `rows` counts those of each label. A categorical dtype may be a declaration or only storage. Many numbers as text
    are refused in either; a few, or numbers that are held as numbers, take more proof.
    """
    texts = {_trimmed(label): count for label, count in rows.items() if isinstance(label, str | bytes | Real)}
    declaration = f"write C({name if name.isidentifier() else f'`{name}`'})"
    if _are_amounts(texts):
        cause = f" with a unit, such as {next(filter(_AMOUNT.fullmatch, texts))!r}"
    elif _are_numbers(texts, is_categorical, all(isinstance(label, Real) for label in rows)):
        cause = next((f", but for {text!r}" for text in texts if not _NUMBER.fullmatch(text)), "")
    else:
        require_no_blank((label for label, count in rows.items() if count), f"column {name!r}", declaration)
        return
    raise ValueError(
        f"column {name!r} holds numbers as {'categories' if is_categorical else 'text'}{cause}; convert it to numbers, "
        f"with a missing value where there is none, or {declaration} if it is a factor"
    )


def _are_numbers(texts: Mapping[str, int], is_categorical: bool, is_numeric: bool) -> bool:
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    odd = [text for text in texts if not _NUMBER.fullmatch(text)]
    dressed = [text for text in odd if _DRESSED_NUMBER.fullmatch(text)]
    words = [text for text in odd if not (_DRESSED_NUMBER.fullmatch(text) or _PLACEHOLDER.fullmatch(text))]
    count = len(numbers) + len(dressed)
    if not odd:
        may_be_codes = is_categorical and is_numeric
        if may_be_codes and (all(float(each).is_integer() for each in numbers) or _recur(list(texts.values()))):
            return False
        return count > _MOST_CODES and not any(map(_PADDED_CODE.fullmatch, numbers))
    if all(map(_CLASS.fullmatch, odd)):
        return count > _MOST_CODES
    if count > max(len(words), _MOST_CODES):
        return True
    if is_categorical:
        return count > 0 and not words and any(map(_PLACEHOLDER.fullmatch, odd))
    return count > 0 and count >= 3 * len(words)


def _are_amounts(rows: Mapping[str, int]) -> bool:
    units = {text: found[1] or found[2] for text in rows if (found := _AMOUNT.fullmatch(text))}
    counts = [count for text, count in rows.items() if text in units or _NUMBER.fullmatch(text)]
    if not 0 < len({each.lower() for each in units.values()}) <= _MOST_UNITS or 2 * len(counts) <= len(rows):
        return False
    return not _recur(counts) if len(counts) > _MOST_CODES else counts.count(1) >= _MANY_ROWS


def _recur(counts: list[int]) -> bool:
    """Amounts that were chosen, as doses are, are few and recur. Among those that were measured, some are rare."""
    return len(counts) <= _MOST_AMOUNTS and min(counts) >= _MANY_ROWS


def _trimmed(label: Label) -> str:
    text = label.decode(errors="surrogateescape") if isinstance(label, bytes) else str(label)
    return " ".join(text.replace("\u200b", "").replace("\ufeff", "").split())  # those two are spaces of no width
