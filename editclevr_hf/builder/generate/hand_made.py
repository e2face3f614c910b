"""Render pairs that a user has made by hand."""

from collections.abc import Iterable

import datasets
import pyarrow as pa

from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import render_row
from editclevr_hf.data.references import read_truth
from editclevr_hf.data.schema import features_of
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.render.engines import engine_named, open_renderer
from editclevr_hf.scenes.edits import Pair, SetAttribute
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.spec import PAIRS, Spec


def render_pairs(
    pairs: Iterable[Pair],
    spec: Spec | StrPath = PAIRS,
    *,
    suite: str = "test",
    engine: str = "fast",
    samples: int | None = None,
) -> datasets.Dataset:
    """A dataset in memory, with a row for each pair, that `run` and the metric take.

    Args:
        pairs: Each a `Pair` of a scene from `Spec.scene`, and any `SetAttribute` edits.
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
            rows.append(render_row(spec, "", pair, names, settings, renderer))
            read_truth(rows[-1], spec.vocabulary)  # refuses an edit that changes nothing
    features = features_of(spec)
    return datasets.Dataset(
        pa.Table.from_pylist(rows, features.arrow_schema), datasets.DatasetInfo(features=features)
    )


def _require_of_spec(pair: Pair, spec: Spec) -> None:
    if not isinstance(pair, Pair) or not pair.before.objects:
        raise InputError("expected a Pair of a scene with objects")
    if not all(isinstance(edit, SetAttribute) for edit in pair.edits):
        raise InputError("a row can hold edits of attributes only")
    world, own = pair.before.objects[0].world, spec.full_world
    if (world.factors, world.meanings, world.studios) != (own.factors, own.meanings, own.studios):
        raise InputError("its scene is of another spec; pass the one that made it")
