"""A store's files. Each appears whole or not at all, and damage to any bit of it is noticed."""

import base64
import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from likecore._base.checks import import_extra

if TYPE_CHECKING:
    import pyarrow as pa

# Parquet's own checksums leave out the footer. Ours is of the whole file, as it is with the blank in its place.
_MARK = b"likecore-sha256:"
_BLANK = b"0" * 64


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


def set_aside(path: Path) -> None:
    """Takes a file out of the study, but does not delete it."""
    with suppress(FileNotFoundError):  # another writer got there first
        path.replace(path.with_name(f".{path.name}.unused"))


def write_table(path: Path, table: "pa.Table") -> None:
    arrow = require_pyarrow()
    sink = arrow.BufferOutputStream()
    blanked = table.replace_schema_metadata({"checksum": _MARK + _BLANK})
    arrow.parquet.write_table(blanked, sink, write_page_checksum=True)
    write_whole(path, _sealed(sink.getvalue().to_pybytes()))


def read_table(path: Path) -> "pa.Table | None":
    """None if the file is absent or damaged. A file that cannot be read at all is an error."""
    arrow = require_pyarrow()
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    if _MARK in content and content != _sealed(content):
        return None
    try:
        file = arrow.parquet.ParquetFile(arrow.py_buffer(content), page_checksum_verification=True)
        table = file.read(use_threads=False)
        return table if _MARK in content or _agrees_with_itself(table, file.metadata) else None
    except (arrow.ArrowException, OSError, ValueError, KeyError):
        return None


def is_format_1(table: "pa.Table") -> bool:
    return b"checksum" not in (table.schema.metadata or {})


def _sealed(content: bytes) -> bytes:
    head, mark, rest = content.rpartition(_MARK)
    tail = rest[len(_BLANK) :]
    return head + mark + hashlib.sha256(head + mark + _BLANK + tail).hexdigest().encode() + tail


def _agrees_with_itself(table: "pa.Table", footer: "pa.parquet.FileMetaData") -> bool:
    """A file of format 1 has no checksum, but its footer repeats the schema, the number of rows and the codec."""
    arrow = require_pyarrow()
    copy = base64.b64decode((footer.metadata or {})[b"ARROW:schema"])
    table.validate(full=True)
    groups = map(footer.row_group, range(footer.num_row_groups))
    codecs = {group.column(index).compression for group in groups for index in range(group.num_columns)}
    same_schema = table.schema == arrow.ipc.read_schema(arrow.py_buffer(copy))
    return bool(same_schema and table.num_rows == footer.num_rows and len(codecs) == 1)
