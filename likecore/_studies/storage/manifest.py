"""What a store says of its study. Every later version must read the formats in docs/reference/store.md."""

import json
import re
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, cast

import numpy as np

from likecore._models.identity import describe, digest
from likecore._models.model import Model
from likecore._studies.plan.grids import GridValues
from likecore._studies.plan.scenarios import Scenario
from likecore._studies.storage.files import write_whole

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
_COPY = "manifest-copy.json"
_FORMAT = "likecore-study"

Json: TypeAlias = Any  # as the json module reads and writes it
Settings: TypeAlias = dict[str, Json]


class Entry(TypedDict):
    id: str
    values: dict[str, Json]
    chunk_size: int
    literal: bool  # whether `values` are the scenario's own, and not the names of functions or the like


class Manifest(TypedDict):
    format: str
    format_version: int
    title: str
    settings: Settings  # they never change, since the names of the files come from them
    functions: dict[str, list[str]]  # for each of the user's, the fingerprints that give the stored results
    scenarios: list[Entry]


def new_manifest(title: str, settings: Settings, scenarios: list[Scenario], version: int = FORMAT_VERSION) -> Manifest:
    entries = [
        Entry(
            id=scenario_id(settings, each),
            values=_to_json(each.values),
            chunk_size=each.source.chunk_size,
            literal=all(map(_is_literal, each.values.values())),
        )
        for each in scenarios
    ]
    return Manifest(
        format=_FORMAT, format_version=version, title=title, settings=settings, functions={}, scenarios=entries
    )


def scenario_id(settings: Settings, scenario: Scenario) -> str:
    factors = [describe(scenario.null_factors)] if scenario.null_factors else []
    return digest([settings, scenario.source.key, *factors])


def values_of(entry: Entry) -> GridValues:
    return {name: _from_json(each) for name, each in entry["values"].items()}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = json.dumps({**manifest, "checksum": digest(manifest)}, indent=1, allow_nan=False).encode() + b"\n"
    for name in (_COPY, MANIFEST):
        write_whole(folder / name, content)


def read_manifest(folder: Path) -> Manifest | None:
    """None if both it and its copy are absent or damaged. Refuses a folder that is something else."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"a store is a folder, but {folder} is a file")
    path = folder / MANIFEST
    if manifest := _read(path):
        return manifest
    if path.exists() and not _could_be_ours(path) and not any(folder.glob("totals/*.parquet")):
        raise ValueError(f"{path} is not the manifest of a likecore study; use another folder")
    return _read(folder / _COPY)


def stored_seed(folder: Path) -> int | None:
    """From what is left of a damaged manifest, if need be. The names of the files then confirm it."""
    if manifest := read_manifest(folder):
        return int(manifest["settings"]["seed"])
    remains = b"".join(path.read_bytes() for path in (folder / MANIFEST, folder / _COPY) if path.exists())
    return int(found[1]) if (found := re.search(rb'"seed": "(\d+)"', remains)) else None


def _read(path: Path) -> Manifest | None:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    is_sealed = isinstance(content, dict) and {"checksum", "settings", "scenarios"} <= content.keys()
    if is_sealed and (content.get("format") != _FORMAT or "format_version" not in content):
        return None  # the damage is in its first lines
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is not the manifest of a likecore study; use another folder")
    if (version := content.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path.parent} has format version {version}, but this likecore reads up to {FORMAT_VERSION}; upgrade it"
        )
    if version != 1:
        return cast(Manifest, content) if content.pop("checksum", None) == digest(content) else None
    if not {"title", "settings", "scenarios"} <= content.keys():
        return None
    entries = [{"literal": True, **entry} for entry in content["scenarios"]]
    return cast(Manifest, content | {"functions": {}, "scenarios": entries})


def _could_be_ours(path: Path) -> bool:
    """Whether it starts as a manifest does, for as far as it goes."""
    start = json.dumps({"format": _FORMAT}, indent=1).removesuffix("\n}").encode()
    return start.startswith(path.read_bytes()[: len(start)])


def _to_json(value: object) -> Json:
    """Unlike `describe`, it keeps 2.0 from 2, so that a column keeps its dtype."""
    if isinstance(value, dict):
        return {name: _to_json(each) for name, each in value.items()}
    if isinstance(value, Model):
        return repr(value)
    if isinstance(value, tuple):
        return [_to_json(each) for each in value]
    return float(value) if isinstance(value, float | np.floating) and np.isfinite(value) else describe(value)


def _from_json(value: Json) -> Json:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    return float(value) if value in ("inf", "-inf", "nan") else value


def _is_literal(value: object) -> bool:
    return repr(_from_json(_to_json(value))) == repr(value)
