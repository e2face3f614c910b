"""Run an encoder over a dataset, into a submission."""

import itertools
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.builder.source import Source, open_source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, decode_image
from editclevr_hf.metrics.inputs import as_array
from editclevr_hf.progress import progress_bar, say
from editclevr_hf.scoring.controls import GroundTruth
from editclevr_hf.scoring.encoders import Encoder, Oracle, details_of, encode_images, name_of
from editclevr_hf.scoring.headers import Header, read_header, require_replaceable
from editclevr_hf.scoring.objects import Prediction
from editclevr_hf.scoring.selection import Case, Limits, checked_limits, load_cases, select
from editclevr_hf.scoring.submissions import (
    checked,
    read_pair_ids,
    read_submission,
    write_predictions,
)

_SECONDS_PER_PART = 30
_Frame = tuple[Case, str, Image]


def encode(
    encoder: Encoder | Oracle,
    data: StrPath,
    path: StrPath,
    *,
    model: str | None = None,
    limits: Limits | None = None,
    batch_size: int = 16,
    revision: str | None = None,
) -> Path:
    """Encode the frames that the figures need, and write the submission at `path`.

    Progress is kept in `PATH.parts`, so an interrupted call resumes. A finished submission is
    never reused, since the encoder's weights may have changed: it is replaced at the end.
    """
    source, path = open_source(data, revision), Path(path)
    require_replaceable(path)
    digests = {name: split.digest for name, split in source.manifest.of("editclevr").items()}
    header = Header(model or name_of(encoder), digests, checked_limits(limits), details_of(encoder))
    cases = select(load_cases(source), header.limits)
    folder = path.with_name(f"{path.name}.parts")
    parts = sorted(folder.glob("part-*.parquet"))
    if any(replace(read_header(part), limits=header.limits) != header for part in parts):
        raise InputError(
            f"{folder} holds the unfinished work of another model or dataset. "
            "Finish or delete that, or choose another path"
        )
    done = {pair_id for part in parts for pair_id in read_pair_ids(part)}
    left = {pair_id: case for pair_id, case in cases.items() if pair_id not in done}
    if done:
        say(f"Resuming: {len(cases) - len(left)} of {len(cases)} pairs are in {folder}.")

    predictions = checked(encode_cases(encoder, source, left, batch_size))
    for first in predictions:
        part = folder / f"part-{len(parts):06}.parquet"
        parts.append(write_predictions(part, header, _for_a_while(first, predictions)))
    rows = (row for part in parts for row in read_submission(part, only=set(cases)))
    write_predictions(path, header, checked(rows))
    if parts:
        shutil.rmtree(folder)
    return path


def _for_a_while(first: Prediction, rest: Iterator[Prediction]) -> Iterator[Prediction]:
    deadline = time.monotonic() + _SECONDS_PER_PART
    for prediction in itertools.chain([first], rest):
        yield prediction
        if time.monotonic() > deadline:
            return


def encode_cases(
    encoder: Encoder | Oracle, source: Source, cases: Mapping[str, Case], batch_size: int
) -> Iterator[dict[str, Any]]:
    """Rows as `write_submission` takes them."""
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, not {batch_size}")
    if isinstance(encoder, GroundTruth):
        yield from map(encoder, cases.values())
        return
    frames, row = _frames(source, cases), dict[str, Any]()
    total = sum(len(case.frames) for case in cases.values())
    with ThreadPoolExecutor(1) as loader, progress_bar("Encoding", total, "frames") as bar:
        # The next batch is read and decoded while the model works on this one.
        upcoming = loader.submit(_take, frames, batch_size)
        while batch := upcoming.result():
            upcoming = loader.submit(_take, frames, batch_size)
            images = [image for _, _, image in batch]
            found = encode_images(encoder, images, partial(_true_masks, batch))
            bar.update(len(batch))
            for (case, frame, _), objects in zip(batch, found, strict=True):
                row |= {f"vectors_{frame}": objects.vectors, f"masks_{frame}": objects.masks}
                if frame == case.frames[-1]:
                    yield {"pair_id": case.pair_id, **row}
                    row = {}
                else:  # the encoder may write its next batch into the same memory
                    row = {k: v if v is None else as_array(v).copy() for k, v in row.items()}


def _take(frames: Iterator[_Frame], count: int) -> list[_Frame]:
    return list(itertools.islice(frames, count))


def _frames(source: Source, cases: Mapping[str, Case]) -> Iterator[_Frame]:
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
        case.labels(frame)
        == np.arange(1, len(case.truth.before) + 1, dtype=np.uint8)[:, None, None]
        for case, frame, _ in batch
    ]
