"""Run an encoder over a dataset, into a submission."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.inputs import as_array
from editclevr_hf.data.source import Source
from editclevr_hf.errors import error_context
from editclevr_hf.files import StrPath, decode_image, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.prefetch import prefetched
from editclevr_hf.progress import progress_bar
from editclevr_hf.results.journal import Journal
from editclevr_hf.specs.spec import EDITCLEVR
from editclevr_hf.tasks.headers import Header, require_replaceable
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.alignment import MisalignedMasksError, aligned
from editclevr_hf.tasks.objects.compacting import compacted
from editclevr_hf.tasks.objects.controls import GroundTruth
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle, details_of, name_of
from editclevr_hf.tasks.objects.options import TASK_NAME
from editclevr_hf.tasks.objects.predictions import Objects, Prediction, require_upright
from editclevr_hf.tasks.objects.regions import LabelMaps, masks_of
from editclevr_hf.tasks.objects.resuming import Parts
from editclevr_hf.tasks.objects.seeding import Frame, SeededEncoder
from editclevr_hf.tasks.objects.submissions import checked, write_predictions
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection


def encode(
    encoder: Encoder | Oracle,
    data: Data,
    path: StrPath,
    *,
    model: str | None = None,
    limits: Limits | None = None,
    batch_size: int = 16,
    seed: int = 0,
    revision: str | None = None,
) -> Path:
    """Encode the frames that the figures need, and write the submission at `path`.

    Progress is kept in `PATH.parts`, so an interrupted call resumes. A finished submission is
    never reused. If it differs from the new one, it is kept beside it under another name.

    Args:
        encoder: A function or a torch module, or an `Oracle`.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them.
        path: Where the submission goes. Calls that share it take turns.
        model: The name in results; by default the encoder's.
        limits: The number of pairs to take, by split, suite or benchmark.
        batch_size: Frames in each call of the encoder. One that draws random numbers gets one.
        seed: Decides the random numbers that the encoder draws. Both frames of a pair get the same.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The submission's path.
    """
    source = open_source(data, revision)
    write_encoded(encoder, source, Path(path), model, limits, batch_size, seed=seed)
    return Path(path)


def write_encoded(
    encoder: Encoder | Oracle,
    source: Source,
    path: Path,
    model: str | None,
    limits: Limits | None,
    batch_size: int,
    results: Sequence[Path] = (),
    *,
    seed: int,
) -> None:
    """Write a submission. One that is at `path` is set aside, together with its `results`."""
    require_replaceable(path)
    batch_size = whole_number("batch_size", batch_size, 1)
    seed = whole_number("seed", seed)
    selection = Selection(source, limits)
    digests, pairs = source.manifest.digests(EDITCLEVR), selection.chosen
    name = model or name_of(encoder)
    header = Header(name, digests, selection.limits, details_of(encoder), seed, TASK_NAME)

    def encode_again(ids: Sequence[str]) -> list[Prediction]:
        chosen = {pair_id: selection.known[pair_id] for pair_id in ids}
        found = checked(encode_pairs(encoder, source, chosen, batch_size, seed=seed, quiet=True))
        by_id = {prediction.pair_id: copy.deepcopy(prediction) for prediction in found}
        return [by_id[pair_id] for pair_id in ids]

    with exclusive(path):
        journal = Journal(path, header.origin)
        parts = Parts(journal, header)
        parts.require_same_encoder(encode_again, batch_size)
        done = parts.done
        left = {pair_id: pair for pair_id, pair in pairs.items() if pair_id not in done}
        journal.announce(len(pairs) - len(left), len(pairs), "pairs")
        rows = encode_pairs(encoder, source, left, batch_size, seed=seed)
        predictions = aligned(checked(rows), pairs.get)
        try:
            parts.extend(compacted(prediction, selection.known.get) for prediction in predictions)
        except MisalignedMasksError:
            if not done:  # these few rows would only stand in the way of the mended encoder
                journal.remove()
            raise
        stored = checked(parts.rows(set(pairs)))
        journal.finish(lambda draft: write_predictions(draft, header, stored), results)


def encode_pairs(
    encoder: Encoder | Oracle,
    source: Source,
    pairs: Mapping[str, LabeledPair],
    batch_size: int,
    *,
    seed: int,
    quiet: bool = False,
) -> Iterator[dict[str, Any]]:
    """Encode the frames of `pairs`, and yield rows as `write_submission` takes them."""
    if isinstance(encoder, GroundTruth):
        yield from encoder.rows(pairs.values(), source.manifest.scored_with(EDITCLEVR))
        return
    seeded = SeededEncoder(encoder, seed)
    total = sum(len(pair.frames) for pair in pairs.values())
    label_maps = LabelMaps(math.inf if quiet else total)  # a quiet call repeats a few frames
    row: dict[str, Any] = {}  # the before frame's columns, until the after frame is encoded
    with progress_bar("Encoding", total, "frames", shown=not quiet) as bar:
        for batch in prefetched(_batches(_frames(source, pairs), batch_size)):
            found = seeded(batch)
            bar.update(len(batch))
            for frame, objects in zip(batch, found, strict=True):
                columns = _columns(frame, objects, label_maps)
                if frame.name == frame.pair.frames[-1]:
                    yield {"pair_id": frame.pair.pair_id, **row, **columns}
                    row = {}
                else:  # the encoder may write its next batch into the same memory
                    row = {name: as_array(value).copy() for name, value in columns.items()}


def _columns(frame: Frame, objects: Objects, label_maps: LabelMaps) -> dict[str, Any]:
    """Return one frame's part of a row."""
    columns = {f"vectors_{frame.name}": objects.vectors}
    with error_context(f"pair {frame.pair.pair_id}"):
        with error_context(f"masks_{frame.name}"):
            masks = masks_of(objects, frame.image.size, label_maps)
        if masks is not None:
            require_upright(masks.shape, (frame.image.height, frame.image.width), frame.name)
            columns[f"masks_{frame.name}"] = masks
    return columns


def _batches(frames: Iterator[Frame], size: int) -> Iterator[list[Frame]]:
    while batch := list(itertools.islice(frames, size)):
        yield batch


def _frames(source: Source, pairs: Mapping[str, LabeledPair]) -> Iterator[Frame]:
    """Read and decode the frames that the pairs need, split by split."""
    for split, group in itertools.groupby(pairs.values(), key=lambda pair: pair.split):
        wanted = {pair.pair_id: pair for pair in group}
        names = next(iter(wanted.values())).frames  # the same for all pairs of a split
        columns = ["pair_id", *(f"image_{name}" for name in names)]
        for row in source.rows_with_ids(split, wanted, columns):
            for name in names:
                image = decode_image(row[f"image_{name}"]["bytes"])
                image.load()
                yield Frame(wanted[row["pair_id"]], name, image)
