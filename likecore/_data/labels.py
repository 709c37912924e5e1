"""Matches labels to levels, and refuses text that was not meant as the labels that it would give."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from likecore._base.types import Indices, Label

_MOST_CODES = 10  # more different numbers than this are measurements, unless they are declared a factor
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DRESSED_NUMBER = re.compile(r"[-+(−$€£ ]*\d[\d,.' ]*[%)$€£ ]*")  # noqa: RUF001
_PLACEHOLDER = re.compile(r"\W*(n\W?a|n\W?d|nan|null|missing|unknown|not available)?\W*", re.IGNORECASE)
_CLASS = re.compile(r"\d+ ?(\+|- ?\d+)")  # such as 3+ and 1-4
_PADDED_CODE = re.compile(r"0\d+")


def positions_among(labels: Iterable[Label], levels: Sequence[Label]) -> Indices:
    """By equality, so that 1 finds True. It is -1 where there is none, and in a last entry, for the code -1."""
    places = {level: place for place, level in enumerate(levels)}
    return np.array([*(places.get(each, -1) for each in labels), -1], dtype=np.intp)


def require_distinct(labels: Iterable[Label], name: str) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str) and (other := seen.setdefault(_trimmed(label), label)) != label:
            raise ValueError(
                f"{name} has the labels {other!r} and {label!r}, which differ only by spaces; strip them, or rename one"
            )


def require_no_numbers(labels: Iterable[Label], name: str) -> None:
    """A column of numbers is read as text if one entry is no number. As a factor it would fit without complaint."""
    texts = [_trimmed(label) for label in labels if isinstance(label, str)]
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    odd = [text for text in texts if not _NUMBER.fullmatch(text)]
    dressed = [text for text in odd if _DRESSED_NUMBER.fullmatch(text)]
    words = [text for text in odd if not (_DRESSED_NUMBER.fullmatch(text) or _PLACEHOLDER.fullmatch(text))]
    count = len(numbers) + len(dressed)
    if not odd:
        is_numbers = count > _MOST_CODES and not any(map(_PADDED_CODE.fullmatch, numbers))
    elif all(map(_CLASS.fullmatch, odd)):
        is_numbers = count > _MOST_CODES
    else:
        is_numbers = count > 0 and (count >= 3 * len(words) or count > max(len(words), _MOST_CODES))
    if is_numbers:
        cause = f", but for {odd[0]!r}" if odd else ""
        raise ValueError(
            f"column {name!r} holds numbers as text{cause}; convert it to numbers, with a missing value where there "
            f"is none, or write C({name if name.isidentifier() else f'`{name}`'}) if it is a factor"
        )


def _trimmed(label: str) -> str:
    return " ".join(label.replace("\u200b", "").replace("\ufeff", "").split())  # those two are spaces of no width
