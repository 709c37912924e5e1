"""A store's manifest.json, which says what study the folder holds."""

import json
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, cast

import numpy as np

from likecore._models.identity import describe, digest
from likecore._studies.files import write_whole
from likecore._studies.scenarios import Scenario

FORMAT, FORMAT_VERSION = "likecore-study", 1
MANIFEST = "manifest.json"

Json: TypeAlias = Any  # as the json module reads and writes it


class Manifest(TypedDict):
    format: str
    format_version: int
    title: str
    settings: dict[str, Json]
    scenarios: list[dict[str, Json]]  # each with its id, values and chunk_size


def next_manifest(folder: Path, title: str, settings: dict[str, Json], scenarios: list[Scenario]) -> Manifest:
    """Lists these scenarios, and then the folder's others. Refuses a folder that holds another study."""
    old = read_manifest(folder)
    _require_same_study(folder, old, settings)
    entries: list[dict[str, Json]] = [
        {"id": digest([settings, source.key]), "values": _to_json(values), "chunk_size": source.chunk_size}
        for values, source in ((each.values, each.source) for each in scenarios)
    ]
    present = {entry["id"] for entry in entries}
    entries += [entry for entry in (old["scenarios"] if old else ()) if entry["id"] not in present]
    return Manifest(format=FORMAT, format_version=FORMAT_VERSION, title=title, settings=settings, scenarios=entries)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1, allow_nan=False).encode() + b"\n")


def stored_seed(folder: Path) -> int | None:
    manifest = read_manifest(folder)
    return None if manifest is None else int(manifest["settings"]["seed"])


def read_manifest(folder: Path) -> Manifest | None:
    """None if it is absent or damaged."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"a store is a folder, but {folder} is a file")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ValueError(f"{folder / MANIFEST} is not the manifest of a likecore study; use another folder")
    if (version := manifest.get("format_version")) != FORMAT_VERSION:
        raise ValueError(f"{folder} has format version {version}, but this likecore reads {FORMAT_VERSION}; upgrade it")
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
        if not checkpoints and (folder / MANIFEST).exists() and not _could_be_ours(folder / MANIFEST):
            raise ValueError(f"{folder / MANIFEST} is not the manifest of a likecore study; use another folder")


def _could_be_ours(path: Path) -> bool:
    """Whether it starts as a manifest does, for as far as it goes."""
    start = json.dumps({"format": FORMAT}, indent=1).removesuffix("\n}").encode()
    return start.startswith(path.read_bytes()[: len(start)])


def _to_json(value: object) -> Json:
    """Unlike `describe`, it keeps 2.0 from 2, so that a column keeps its dtype."""
    if isinstance(value, dict):
        return {name: _to_json(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return [_to_json(each) for each in value]
    return float(value) if isinstance(value, float | np.floating) and np.isfinite(value) else describe(value)


def from_json(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: from_json(each) for name, each in value.items()}
    if isinstance(value, list):
        return tuple(map(from_json, value))
    return float(value) if value in ("inf", "-inf", "nan") else value
