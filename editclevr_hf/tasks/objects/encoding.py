"""Run an encoder over a dataset, into a submission."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.inputs import as_array
from editclevr_hf.data.source import Source
from editclevr_hf.errors import error_context
from editclevr_hf.files import StrPath, decode_image, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.prefetch import prefetched
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.results.outputs import make_room
from editclevr_hf.specs.spec import PAIRS
from editclevr_hf.tasks.headers import Header, require_replaceable
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.compacting import compacted
from editclevr_hf.tasks.objects.controls import GroundTruth
from editclevr_hf.tasks.objects.encoders import (
    Encoder,
    Oracle,
    details_of,
    encode_images,
    name_of,
)
from editclevr_hf.tasks.objects.predictions import Prediction, require_upright
from editclevr_hf.tasks.objects.regions import LabelMaps, masks_of
from editclevr_hf.tasks.objects.resuming import Parts
from editclevr_hf.tasks.objects.submissions import checked, write_predictions
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection

_Frame = tuple[LabeledPair, str, Image]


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
        batch_size: Frames in each call of the encoder.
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
    companions: Sequence[Path] = (),
    *,
    seed: int,
) -> None:
    """`companions` belong to the submission that is at `path` now, and are kept with it."""
    require_replaceable(path)
    batch_size = whole_number("batch_size", batch_size, 1)
    seed = whole_number("seed", seed)
    selection = Selection(source, limits)
    digests, cases = source.manifest.digests(PAIRS), selection.chosen
    header = Header(model or name_of(encoder), digests, selection.limits, details_of(encoder), seed)

    def encode_again(ids: Sequence[str]) -> list[Prediction]:
        chosen = {name: selection.known[name] for name in ids}
        found = checked(encode_cases(encoder, source, chosen, batch_size, seed=seed, quiet=True))
        by_id = {prediction.pair_id: copy.deepcopy(prediction) for prediction in found}
        return [by_id[name] for name in ids]

    with exclusive(path):
        parts = Parts(path, header)
        parts.require_same_encoder(encode_again, batch_size)
        done = parts.done
        left = {pair_id: case for pair_id, case in cases.items() if pair_id not in done}
        if done:
            logger.info(
                f"Resuming: {len(cases) - len(left)} of {len(cases)} pairs are in {parts.folder}."
            )
        found = checked(encode_cases(encoder, source, left, batch_size, seed=seed))
        parts.extend(compacted(one, selection.known.get) for one in found)
        # Among the parts, so that a kill leaves no draft for good.
        whole = write_predictions(parts.folder / "whole", header, checked(parts.rows(set(cases))))
        make_room(path, whole, companions)
        whole.replace(path)
        parts.remove()


def encode_cases(
    encoder: Encoder | Oracle,
    source: Source,
    cases: Mapping[str, LabeledPair],
    batch_size: int,
    *,
    seed: int,
    quiet: bool = False,
) -> Iterator[dict[str, Any]]:
    """Rows as `write_submission` takes them."""
    if isinstance(encoder, GroundTruth):
        yield from encoder.rows(cases.values(), source.manifest.scored_with(PAIRS))
        return
    frames, row = _frames(source, cases), dict[str, Any]()
    total = sum(len(case.frames) for case in cases.values())
    label_maps = LabelMaps(math.inf if quiet else total)  # a quiet call repeats a few frames
    with progress_bar("Encoding", total, "frames", shown=not quiet) as bar:
        for batch in prefetched(iter(lambda: list(itertools.islice(frames, batch_size)), [])):
            images = [image for _, _, image in batch]
            found = encode_images(encoder, images, partial(_true_masks, batch))
            bar.update(len(batch))
            for (case, frame, image), objects in zip(batch, found, strict=True):
                with error_context(f"pair {case.pair_id}"):
                    with error_context(f"masks_{frame}"):
                        masks = masks_of(objects, image.size, label_maps)
                    require_upright(getattr(masks, "shape", ()), image.size[::-1], frame)
                row |= {f"vectors_{frame}": objects.vectors, f"masks_{frame}": masks}
                if frame == case.frames[-1]:
                    yield {"pair_id": case.pair_id, **row}
                    row = {}
                else:  # the encoder may write its next batch into the same memory
                    row = {k: v if v is None else as_array(v).copy() for k, v in row.items()}


def _frames(source: Source, cases: Mapping[str, LabeledPair]) -> Iterator[_Frame]:
    for split, group in itertools.groupby(cases.values(), key=lambda case: case.split):
        wanted = {case.pair_id: case for case in group}
        names = next(iter(wanted.values())).frames
        for row in source.rows_with_ids(split, wanted, ["pair_id", *(f"image_{n}" for n in names)]):
            for name in names:
                yield (
                    wanted[row["pair_id"]],
                    name,
                    decode_image(row[f"image_{name}"]["bytes"]).copy(),
                )


def _true_masks(batch: Iterable[_Frame]) -> list[NDArray[np.bool_]]:
    return [
        case.labels(frame) == np.arange(1, case.count(frame) + 1, dtype=np.uint8)[:, None, None]
        for case, frame, _ in batch
    ]
