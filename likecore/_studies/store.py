"""A study on disk. docs/store.md describes the format, which every later version must be able to read.

There is no lock. A file appears whole or not at all, and whichever writer makes it, it holds the same numbers.
"""

import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypedDict, cast

import numpy as np

from likecore._base.checks import import_extra
from likecore._models.identity import describe, digest
from likecore._studies.scenarios import GridValues, Scenario
from likecore._studies.scheduler import Archive
from likecore._studies.totals import TRIAL, Totals

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_KEY_COLUMNS = "model", "estimand", "quantity", "of"
_SAVE_SECONDS = 1.0, 60.0  # the least and the most between checkpoints, which thin out as a run goes on
_FORMAT, _FORMAT_VERSION = "likecore-study", 1
_MANIFEST = "manifest.json"

Json: TypeAlias = Any  # as the json module reads and writes it


class Manifest(TypedDict):
    format: str
    format_version: int
    title: str
    settings: dict[str, Json]
    scenarios: list[dict[str, Json]]  # each with its id, values and chunk_size


class Store(Archive):
    """For the scenarios at the head of the manifest, of which `reps` replicates are wanted."""

    def __init__(self, folder: Path, manifest: Manifest, reps: float) -> None:
        self.folder, self.manifest, self._reps = folder, manifest, reps
        self._study = digest(manifest["settings"])
        self._scenarios = manifest["scenarios"]
        self._ids = [entry["id"] for entry in self._scenarios]
        self._best: dict[str, Totals] = {}
        self._damaged: list[Path] = []
        self._unsaved: dict[tuple[str, bool], Totals] = {}
        self._began = self._saved = time.monotonic()

    @classmethod
    def for_reading(cls, folder: "str | os.PathLike[str]") -> Self:
        require_pyarrow()
        path = Path(folder).expanduser().absolute()
        if not (path / _MANIFEST).is_file():
            raise FileNotFoundError(f"there is no study in {path}: it has no {_MANIFEST}")
        if (manifest := _read_manifest(path)) is None:
            raise ValueError(f"{path / _MANIFEST} is damaged; running the sweep again repairs it and keeps the work")
        store = cls(path, manifest, float("inf"))
        store._read_totals(resuming=False)
        return store

    @classmethod
    def for_writing(cls, folder: Path, manifest: Manifest, starts: list[Totals], reps: int) -> Self:
        """Changes nothing, so that a refusal leaves the folder as it was."""
        store = cls(folder, manifest, reps)
        latest = store._read_totals(resuming=True)
        firsts: dict[str, int] = {}
        for index, start in enumerate(starts):
            name = store._ids[index]
            first = firsts.setdefault(name, index)
            if first != index and not store._same_trial(starts[first], start):
                raise ValueError(
                    f"a store cannot tell scenarios {first} and {index} apart, since it knows a function by its name; "
                    "give the functions in the grid different names"
                )
            if name in latest and not store._same_trial(latest[name], start):
                raise ValueError(
                    f"the first replicates of scenario {index} differ from those in {folder}, so a model, a function "
                    "or the random stream has changed; use another folder"
                )
        return store

    @contextmanager
    def writing(self) -> Iterator[None]:
        _write_whole(self.folder / _MANIFEST, json.dumps(self.manifest, indent=1, allow_nan=False).encode() + b"\n")
        for path in self._damaged:
            with suppress(FileNotFoundError):  # another writer got there first
                path.replace(path.with_name(f".{path.name}.damaged"))  # which readers of the folder skip
        try:
            yield
        except BaseException:
            with suppress(OSError):  # a full disk may be the cause
                self._save()
            raise
        self._save()

    def finished(self) -> list[tuple[GridValues, Totals]]:
        """The values and totals of each scenario. Those not yet begun have no sums."""
        return [(_from_json(entry["values"]), self._best.get(entry["id"], Totals(0, {}))) for entry in self._scenarios]

    def resume(self, scenario: int, start: Totals) -> Totals:
        stored = self._best.get(self._ids[scenario])
        return start if stored is None else stored.with_bounds_of(start)

    def add_totals(self, scenario: int, totals: Totals) -> None:
        # Only whole chunks can be added to, so the last of those is saved as well as a scenario's end.
        entry = self._scenarios[scenario]
        self._unsaved[entry["id"], totals.reps % entry["chunk_size"] == 0] = totals
        now = time.monotonic()
        if now - self._saved > min(max((now - self._began) / 20, _SAVE_SECONDS[0]), _SAVE_SECONDS[1]):
            self._save()

    def has_block(self, scenario: int, first: int, last: int) -> bool:
        table = _read_table(self._block_path(scenario, first))
        return table is not None and table["rep"][-1].as_py() + 1 >= last

    def add_block(self, scenario: int, first: int, rows: "pd.DataFrame") -> None:
        rows.insert(0, "scenario_id", self._ids[scenario])
        table = require_pyarrow().Table.from_pandas(rows, preserve_index=False, nthreads=1)
        _write_table(self._block_path(scenario, first), table.replace_schema_metadata())

    def blocks(self, scenario: int, reps: int) -> list["pd.DataFrame"]:
        frames, first = [], 0
        while first < reps and (table := _read_table(self._block_path(scenario, first))) is not None:
            frame = table.drop_columns("scenario_id").to_pandas()
            frames.append(frame[frame["rep"] < reps])
            first = int(frame["rep"].iloc[-1]) + 1
        return frames

    def _block_path(self, scenario: int, first: int) -> Path:
        return self.folder / "replicates" / f"{self._ids[scenario]}-{first:015d}.parquet"

    def _save(self) -> None:
        if self._unsaved:
            arrow = require_pyarrow()
            rows = [
                (name, totals.reps, *key, values)
                for (name, _), totals in self._unsaved.items()
                for key, values in totals.sums.items()
            ]
            kinds = {"scenario_id": arrow.string(), "reps": arrow.int64()} | dict.fromkeys(_KEY_COLUMNS, arrow.string())
            schema = arrow.schema(kinds | {"sums": arrow.list_(arrow.float64())})
            table = arrow.table(list(map(list, zip(*rows, strict=True))), schema=schema)
            _write_table(self.folder / "totals" / f"{self._study}-{uuid.uuid4().hex}.parquet", table)
            self._unsaved.clear()
        self._saved = time.monotonic()

    def _read_totals(self, *, resuming: bool) -> dict[str, Totals]:
        """Finds each scenario's most advanced checkpoint that is of use, and returns any one of each."""
        sizes, latest = {entry["id"]: entry["chunk_size"] for entry in self._scenarios}, {}
        for path in sorted(self.folder.glob(f"totals/{self._study}-*.parquet")):
            if (table := _read_table(path)) is None:
                self._damaged.append(path)
                continue
            checkpoints: dict[tuple[str, int], Totals] = {}
            columns = (table[name].to_pylist() for name in ("scenario_id", "reps", *_KEY_COLUMNS, "sums"))
            for name, reps, *key, values in zip(*columns, strict=True):
                checkpoints.setdefault((name, reps), Totals(reps, {})).sums[tuple(key)] = tuple(values)
            for (name, reps), totals in checkpoints.items():
                latest[name] = totals
                usable = name in sizes and (not resuming or reps == self._reps or reps % sizes[name] == 0)
                if usable and self._best.get(name, Totals(0, {})).reps < reps <= self._reps:
                    self._best[name] = totals
        return latest

    def _same_trial(self, stored: Totals, fresh: Totals) -> bool:
        """To a tolerance, since a study may move to a machine that rounds differently."""
        old, new = stored.truths(), fresh.truths()
        if list(old) != list(new) or len(stored.sums[TRIAL]) != len(fresh.sums[TRIAL]):
            return False
        values = [[truth.value for truth in each.values()] for each in (old, new)]
        # A store may hold estimands' standard errors from a single difference, which has as few as four digits.
        tolerance = 1e-3 if self.manifest["settings"]["estimands"] else 1e-5
        same_values = np.allclose(values[0], values[1], rtol=1e-5, atol=0, equal_nan=True)
        return same_values and np.allclose(stored.sums[TRIAL], fresh.sums[TRIAL], rtol=tolerance, atol=0)


def next_manifest(folder: Path, title: str, settings: dict[str, Json], scenarios: list[Scenario]) -> Manifest:
    """Lists these scenarios, and then the folder's others. Refuses a folder that holds another study."""
    old = _read_manifest(folder)
    _require_same_study(folder, old, settings)
    entries: list[dict[str, Json]] = [
        {"id": digest([settings, source.key]), "values": _to_json(values), "chunk_size": source.chunk_size}
        for values, source in ((each.values, each.source) for each in scenarios)
    ]
    present = {entry["id"] for entry in entries}
    entries += [entry for entry in (old["scenarios"] if old else ()) if entry["id"] not in present]
    return Manifest(format=_FORMAT, format_version=_FORMAT_VERSION, title=title, settings=settings, scenarios=entries)


def stored_seed(folder: Path) -> int | None:
    manifest = _read_manifest(folder)
    return None if manifest is None else int(manifest["settings"]["seed"])


def _read_manifest(folder: Path) -> Manifest | None:
    """None if it is absent or damaged."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"a store is a folder, but {folder} is a file")
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise ValueError(f"{folder / _MANIFEST} is not the manifest of a likecore study; use another folder")
    if (version := manifest.get("format_version")) != _FORMAT_VERSION:
        raise ValueError(
            f"{folder} has format version {version}, but this likecore reads {_FORMAT_VERSION}; upgrade it"
        )
    return cast(Manifest, manifest) if {"title", "settings", "scenarios"} <= manifest.keys() else None


def _require_same_study(folder: Path, old: Manifest | None, settings: dict[str, Json]) -> None:
    if old is not None:
        for name in [*settings, *old["settings"]]:
            stored, value = old["settings"].get(name), settings.get(name)
            if json.dumps(stored) != json.dumps(value):
                raise ValueError(
                    f"{folder} holds a study with another {name}: {stored}, not {value}; use another folder"
                )
    elif folder.exists():
        checkpoints = list(folder.glob("totals/*.parquet"))
        if any(not path.name.startswith(digest(settings)) for path in checkpoints):
            raise ValueError(f"{folder} holds a study with another seed or other settings; use another folder")
        if not checkpoints and (folder / _MANIFEST).exists() and not _could_be_ours(folder / _MANIFEST):
            raise ValueError(f"{folder / _MANIFEST} is not the manifest of a likecore study; use another folder")


def _could_be_ours(path: Path) -> bool:
    """Whether it starts as a manifest does, for as far as it goes."""
    start = json.dumps({"format": _FORMAT}, indent=1).removesuffix("\n}").encode()
    return start.startswith(path.read_bytes()[: len(start)])


def _to_json(value: object) -> Json:
    """Unlike `describe`, it keeps 2.0 from 2, so that a column keeps its dtype."""
    if isinstance(value, dict):
        return {name: _to_json(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return [_to_json(each) for each in value]
    return float(value) if isinstance(value, float | np.floating) and np.isfinite(value) else describe(value)


def _from_json(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _from_json(each) for name, each in value.items()}
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    return float(value) if value in ("inf", "-inf", "nan") else value


def require_pyarrow() -> ModuleType:
    import_extra("pyarrow.parquet", "store")
    return import_extra("pyarrow", "store")


def _write_whole(path: Path, content: bytes) -> None:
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


def _write_table(path: Path, table: "pa.Table") -> None:
    arrow = require_pyarrow()
    sink = arrow.BufferOutputStream()
    arrow.parquet.write_table(table, sink, write_page_checksum=True)
    _write_whole(path, sink.getvalue())


def _read_table(path: Path) -> "pa.Table | None":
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
