"""Render pairs that a user has made by hand."""

from collections.abc import Iterable
from dataclasses import replace

import datasets
import pyarrow as pa

from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import render_row
from editclevr_hf.data.references import read_truth
from editclevr_hf.data.schema import features_of
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.render.engines import DEFAULT_ENGINE, engine_named, open_renderer
from editclevr_hf.scenes.edits import Pair, SetAttribute
from editclevr_hf.scenes.seeds import digest_of, stream
from editclevr_hf.specs.pairs import with_jitter
from editclevr_hf.specs.spec import PAIRS, Spec


def render_pairs(
    pairs: Iterable[Pair],
    spec: Spec | StrPath = PAIRS,
    *,
    suite: str = "test",
    engine: str = DEFAULT_ENGINE,
    samples: int | None = None,
) -> datasets.Dataset:
    """A dataset in memory, with a row for each pair, that `run` and the metric take.

    Args:
        pairs: Each a `Pair` of a scene from `Spec.scene`, and any `SetAttribute` edits. If a pair
            has no edit and shares its noise, its camera and lights move a little, as in a build.
        spec: The one that made the scenes, as for `Spec.load`.
        suite: Their name in results. Pairs called "train" or "val" serve the probes.
        engine: "fast" or "cycles".
        samples: Per pixel; by default the engine's own.

    Returns:
        The rows.
    """
    spec = Spec.load(spec).with_columns(first_release=False)
    settings = Settings(engine, samples=engine_named(engine).checked_samples(samples))
    renderer, rows = open_renderer(engine, samples), []
    for index, pair in enumerate(pairs):
        with error_context(f"pair {index}"):
            _require_of_spec(pair, spec)
            kinds = [
                (o.attributes, o.position) for s in (pair.before, pair.after) for o in s.objects
            ]
            names = {
                "pair_id": f"{suite}-{digest_of(index, kinds)[:16]}",
                "suite": suite,
                "condition": "",
            }
            rendered = _with_shared_noise(pair, index) if pair.seeds[0] == pair.seeds[1] else pair
            rows.append(render_row(spec, "", rendered, names, settings, renderer))
            read_truth(rows[-1], spec.vocabulary)  # refuses an edit that changes nothing
    features = features_of(spec)
    return datasets.Dataset(
        pa.Table.from_pylist(rows, features.arrow_schema), datasets.DatasetInfo(features=features)
    )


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
    if not all(isinstance(edit, SetAttribute) for edit in pair.edits):
        raise InputError("a row can hold edits of attributes only")
    world, own = pair.before.objects[0].world, spec.full_world
    if (world.factors, world.meanings, world.studios) != (own.factors, own.meanings, own.studios):
        raise InputError("its scene is of another spec; pass the one that made it")
