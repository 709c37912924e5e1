"""Files that are either whole or absent, and that say so when they are damaged."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from likecore._base.checks import import_extra

if TYPE_CHECKING:
    import pyarrow as pa


def require_pyarrow() -> ModuleType:
    import_extra("pyarrow.parquet", "store")
    return import_extra("pyarrow", "store")


def write_whole(path: Path, content: bytes) -> None:
    """Readers of a Parquet folder skip the draft, which a killed process may leave, because it starts with a dot."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_table(path: Path, table: "pa.Table") -> None:
    arrow = require_pyarrow()
    sink = arrow.BufferOutputStream()
    arrow.parquet.write_table(table, sink, write_page_checksum=True)
    write_whole(path, sink.getvalue())


def read_table(path: Path) -> "pa.Table | None":
    """None if the file is absent or damaged. A file that cannot be read at all is an error."""
    arrow = require_pyarrow()
    try:
        content = arrow.py_buffer(path.read_bytes())
    except FileNotFoundError:
        return None
    try:
        return arrow.parquet.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
    except (arrow.ArrowException, OSError, UnicodeDecodeError):
        return None


def set_aside(path: Path) -> None:
    """Hides a damaged file from readers of its folder."""
    with suppress(FileNotFoundError):  # another writer got there first
        path.replace(path.with_name(f".{path.name}.damaged"))
