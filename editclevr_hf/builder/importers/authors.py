"""Import the EditCLEVR authors' release, keeping its pair ids and pixels."""

import json
import math
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.generate.build import finish
from editclevr_hf.builder.importers.archives import INDEX_FILE, locate, unpacked
from editclevr_hf.data.columns import bounding_box, encode_row
from editclevr_hf.data.edit_columns import describe_edits
from editclevr_hf.data.inputs import class_id
from editclevr_hf.data.manifest import WORK_FOLDER, Imported
from editclevr_hf.data.pair_rows import describe_split
from editclevr_hf.data.schema import ObjectRecord, Row
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, sha256_of
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.scenes.edits import FRAMES, NO_EDIT, EditRecord
from editclevr_hf.specs.spec import EDITCLEVR, built_in

AUTHORS_REPO = "torux/EditCLEVR"
_ROWS_PER_CHUNK = 100
_SPEC = built_in(EDITCLEVR)


def import_release(
    directory: StrPath, source: StrPath = AUTHORS_REPO, *, revision: str | None = None
) -> dict[str, int]:
    """Convert the EditCLEVR authors' release, resumably.

    Args:
        directory: The dataset's folder.
        source: A Hub id, a folder of their tarballs, or the folder that those unpack into.
        revision: A branch, tag or commit of a Hub source.

    Returns:
        The number of rows in each split.
    """
    folder = Folder(directory)
    if not all(split.imported for split in folder.manifest.of(EDITCLEVR).values()):
        raise InputError(f"{directory} holds generated pairs; import into another folder")
    with unpacked(source, folder.path / WORK_FOLDER, revision) as root:
        index = _read_index(root / INDEX_FILE)
        settings = Imported("authors", int(sha256_of(root / INDEX_FILE)[:7], 16))
        row_format = folder.row_format_for(_SPEC)
        requests = [
            SplitRequest(_SPEC, name, len(records), settings, row_format=row_format)
            for name, records in index.items()
        ]
        missing = {request.split: folder.missing(request) for request in requests}
        total = sum(len(gap) for gaps in missing.values() for gap in gaps)
        with progress_bar("Importing", total, "pairs") as bar:
            for request in requests:
                for rows in _chunks_of(missing[request.split]):
                    records = index[request.split][rows.start : rows.stop]
                    _import_chunk(folder, request, root, rows.start, records)
                    bar.update(len(rows))
                folder.publish(request)
    return finish(folder, requests)


def _chunks_of(gaps: list[range]) -> Iterator[range]:
    for gap in gaps:
        for start in gap[::_ROWS_PER_CHUNK]:
            yield range(start, min(start + _ROWS_PER_CHUNK, gap.stop))


def _import_chunk(
    folder: Folder, request: SplitRequest, root: Path, start: int, records: list[Row]
) -> None:
    rows = [_convert(root, request.split, record) for record in records]
    folder.save(request, start, rows, _blender_version(records[0]))
    for row in rows:
        if row["masks_suspect"]:
            logger.warning(f"{row['pair_id']} has a hidden object, so masks_suspect is set.")


def _read_index(path: Path) -> dict[str, list[Row]]:
    def lean(record: Row) -> Row:
        record.pop("spatial_relations", None)  # most of the file, and derivable
        return record

    try:
        index = json.loads(path.read_bytes(), object_hook=lean)
        splits = {name: list(index[name]) for name in _SPEC.splits if index.get(name)}
        ids = Counter(record["pair_id"] for records in splits.values() for record in records)
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{INDEX_FILE} is not the authors' index: {error!r}") from None
    if not ids:
        raise InputError(f"{INDEX_FILE} has none of the splits {', '.join(_SPEC.splits)}")
    [(commonest, count)] = ids.most_common(1)
    if count > 1:
        raise InputError(f"{INDEX_FILE} lists pair {commonest} {count} times")
    for name in sorted(set(index) - set(_SPEC.splits)):
        logger.warning(
            f"{INDEX_FILE} has an entry {name!r} that is no split of the benchmark; it is skipped."
        )
    return splits


def _blender_version(record: Row) -> str:
    return f"Blender {(record.get('generation') or {}).get('blender_version', '')}".strip()


def _convert(root: Path, split: str, record: Row) -> Row:
    row: Row = {
        "pair_id": record["pair_id"],
        **describe_split(_SPEC, split),
        "occlusion": str((record.get("difficulty") or {}).get("occlusion_level", "unknown")),
        "masks_suspect": False,
        "floor": next(iter(_SPEC.full_world.studios)),
        "world": _SPEC.world_json,
        "engine": "authors",
        "samples": -1,
    }
    with error_context(f"pair {record['pair_id']}"):
        try:
            for frame in FRAMES:
                row |= _frame(root, record, frame)
                seen = np.unique(row[f"mask_{frame}"])
                row["masks_suspect"] |= int(np.count_nonzero(seen)) < len(row[f"objects_{frame}"])
            return encode_row(row | describe_edits(_SPEC, split, row, _edits(record, row)))
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"its record lacks {error}") from None
        except (OSError, EOFError, IndexError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"its record or a file cannot be read: {error}") from None


def _edits(record: Row, row: Row) -> list[EditRecord]:
    """Return the edit that a record names, with its values from the converted objects."""
    factors = _SPEC.vocabulary.edit_factors
    factor = factors[class_id(record["edit_factor"], factors)]
    if factor == NO_EDIT:
        return []
    their_ids = [thing.get("id", index) for index, thing in enumerate(_objects(record, "before"))]
    index = their_ids.index(record["edited_object_id"])
    old_value = _SPEC.factors[factor][row["objects_before"][index][factor]]
    new_value = _SPEC.factors[factor][row["objects_after"][index][factor]]
    return [EditRecord(ATTRIBUTE, index, factor, old_value, new_value)]


def _objects(record: Row, frame: str) -> list[Row]:
    return sorted(record[f"objects_{frame}"], key=lambda thing: thing.get("id", 0))


def _frame(root: Path, record: Row, frame: str) -> Row:
    with Image.open(locate(root, record[f"{frame}_image"])) as picture:
        if picture.size != _SPEC.resolution:
            raise InputError(f"the {frame} image is {picture.size}, not {_SPEC.resolution}")
        image = np.asarray(picture.convert("RGB"))
    objects = _objects(record, frame)
    with np.load(locate(root, record[f"instance_masks_{frame}"])) as stored:
        planes = stored["masks"]
        planes = planes[np.argsort(stored["object_ids"])] if "object_ids" in stored else planes
    if planes.shape[1:] != image.shape[:2] or len(planes) > len(objects):
        raise InputError(f"the {frame} masks are {planes.shape}, for {len(objects)} objects")
    labels = np.zeros(image.shape[:2], np.uint8)
    for label, plane in enumerate(planes, start=1):
        labels[plane > 0] = label
    rotations = _rotations(root, record.get(f"{frame}_scene_json"), len(objects))
    described = []
    for index, (thing, rotation) in enumerate(zip(objects, rotations, strict=True)):
        ids = {factor: class_id(thing[factor], names) for factor, names in _SPEC.factors.items()}
        geometry = ObjectRecord(
            position=[float(value) for value in thing.get("3d_position", (0, 0, 0))],
            rotation=rotation,
            bbox=bounding_box(labels == index + 1),
            visibility=float(thing.get("visibility", -1)),
        )
        described.append({**ids, **geometry, "id": index, "standard": 1})
    columns: dict[str, Any] = {"image": image, "mask": labels, "objects": described}
    columns |= {"camera": [], "lights": [], "seed": -1}
    return {f"{name}_{frame}": value for name, value in columns.items()}


def _rotations(root: Path, scene_file: str | None, count: int) -> list[float]:
    """Return each object's turn, or -1 if unknown. They draw degrees and apply them as radians."""
    path = locate(root, scene_file, required=False) if scene_file else None
    if path is None or not path.is_file():
        return [-1.0] * count
    objects = json.loads(path.read_bytes())["objects"]
    return [thing["rotation"] % math.tau if "rotation" in thing else -1.0 for thing in objects]
