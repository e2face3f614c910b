"""Render pairs that a user has made by hand."""

from collections.abc import Iterable
from dataclasses import replace

import datasets
import pyarrow as pa

from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import render_row
from editclevr_hf.data.references import read_truth
from editclevr_hf.data.schema import features_of
from editclevr_hf.edits.attribute import SetAttribute
from editclevr_hf.edits.none import with_jitter
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.render.engines import DEFAULT_ENGINE, engine_named, open_renderer
from editclevr_hf.scenes.edits import Edit, Pair
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.seeds import digest_of, stream
from editclevr_hf.specs.spec import EDITCLEVR, Spec


def render_pairs(
    pairs: Iterable[Pair],
    spec: Spec | StrPath = EDITCLEVR,
    *,
    suite: str = "test",
    engine: str = DEFAULT_ENGINE,
    samples: int | None = None,
) -> datasets.Dataset:
    """A dataset in memory, with a row for each pair, that `run` and the metric take.

    Args:
        pairs: Each a `Pair` of a scene from `Spec.scene`, and edits of any kinds. If a pair has no
            edit and shares its noise, its camera and lights move a little, as in a build.
        spec: The one that made the scenes, as for `Spec.load`.
        suite: Their name in results. Pairs called "train" or "val" serve the probes.
        engine: "fast" or "cycles".
        samples: Per pixel; by default the engine's own.

    Returns:
        The rows.
    """
    spec = Spec.load(spec).with_standard(False)
    settings = Settings(engine, samples=engine_named(engine).checked_samples(samples))
    pairs = list(pairs)
    for index, pair in enumerate(pairs):
        with error_context(f"pair {index}"):
            _require_of_spec(pair, spec)
            _require_changes(pair)
    with_offsets = spec.stores_offsets or any(map(_has_offsets, pairs))
    renderer, rows = open_renderer(engine, samples), []
    for index, pair in enumerate(pairs):
        with error_context(f"pair {index}"):
            names = {"pair_id": f"{suite}-{_digest(pair, index)}", "suite": suite, "condition": ""}
            rendered = _with_shared_noise(pair, index) if pair.seeds[0] == pair.seeds[1] else pair
            row = render_row(
                spec, "", rendered, names, settings, renderer, with_offsets=with_offsets
            )
            read_truth(row, spec.vocabulary)  # refuses edits that undo or repeat each other
            rows.append(row)
    features = features_of(spec, with_offsets=with_offsets)
    table = pa.Table.from_pylist(rows, features.arrow_schema)
    return datasets.Dataset(table, datasets.DatasetInfo(features=features))


def _has_offsets(pair: Pair) -> bool:
    objects = (*pair.before.objects, *pair.after.objects)
    return any(thing.hue_offset != 0 or thing.size_ratio != 1 for thing in objects)


def _digest(pair: Pair, index: int) -> str:
    objects = (*pair.before.objects, *pair.after.objects)
    parts: list[object] = [index, [(thing.attributes, thing.position) for thing in objects]]
    if not all(isinstance(edit, SetAttribute) for edit in pair.edits):
        parts.append(pair.records())  # types and places do not show every kind of edit
    return digest_of(*parts)[:16]


def _with_shared_noise(pair: Pair, index: int) -> Pair:
    """Prepare a pair with equal seeds as a build would, so that it is never one frame twice."""
    before = replace(pair.before, studio=replace(pair.before.studio, shared_noise=True))
    if pair.studio_after is not None:
        after = replace(pair.studio_after, shared_noise=True)
        return replace(pair, before=before, studio_after=after)
    pair = replace(pair, before=before)
    if pair.edits:
        return pair
    return with_jitter(pair, stream("no-edit jitter", pair.seeds[0], "by hand", index))


def _require_of_spec(pair: Pair, spec: Spec) -> None:
    if not isinstance(pair, Pair) or not pair.before.objects:
        raise InputError("expected a Pair of a scene with objects")
    for edit in pair.edits:
        if not isinstance(edit, Edit):
            raise InputError(f"expected an edit, such as a SetAttribute, not {edit!r:.60}")
    world, own = pair.before.objects[0].world, spec.full_world
    if (world.factors, world.meanings, world.studios) != (own.factors, own.meanings, own.studios):
        raise InputError("its scene is of another spec; pass the one that made it")
    if not 1 <= len(pair.after.objects) <= MAX_OBJECTS:
        raise InputError(f"its edits must leave 1 to {MAX_OBJECTS} objects")


def _require_changes(pair: Pair) -> None:
    idle = pair.first_idle_edit()
    if idle is not None:
        raise InputError(f"{idle} changes nothing")
