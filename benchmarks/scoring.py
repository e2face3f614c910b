"""The metric, the intervals, and a whole score of a synthetic slot model, on 20,000 pairs.

What scoring costs does not depend on the scenes being distinct, so a few are rendered and repeated.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import against, command, first_release, no_arguments, seconds
from PIL import Image

import editclevr_hf as ec
from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import make_row
from editclevr_hf.hub.download import open_source
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.pairs import pair_id
from editclevr_hf.stats.intervals import estimate_means
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.pairs.summary import METRICS

EDITCLEVR = ec.Spec.load("editclevr")

RENDERED = 50  # of each split


def write_repeated(folder: Folder) -> None:
    settings, renderer = Settings("fast", samples=1), ec.open_renderer("fast", 1)
    for name, split in EDITCLEVR.splits.items():
        order = SplitRequest(EDITCLEVR, name, split.size, settings)
        made = [make_row(EDITCLEVR, name, index, settings, renderer) for index in range(RENDERED)]
        for start in range(0, split.size, RENDERED):
            rows = [
                row | {"pair_id": pair_id(EDITCLEVR, name, i, 0)}
                for i, row in enumerate(made, start)
            ]
            folder.save(order, start, rows, renderer.description)
        folder.publish(order)


no_arguments()
scratch = tempfile.TemporaryDirectory()
data, rng = Path(scratch.name, "editclevr"), np.random.default_rng(0)
write_repeated(Folder(data))
source, metric = open_source(data), ec.load_metric()

columns = ["pair_id", "objects_before", "objects_after", "edited_object", "edit_factor"]
rows = list(source.rows("test_id", columns))
predictions = [
    {f"vectors_{f}": rng.random((len(row["objects_after"]), 768), "f4") for f in FRAMES}
    | {
        f"objects_{f}": [{k: one[k] for k in EDITCLEVR.factors} for one in row[f"objects_{f}"]]
        for f in FRAMES
    }
    for row in rows
]
took = seconds(lambda: metric.compute(predictions=predictions, references=rows), 3)
against(f"seconds for the metric on {len(rows):,} pairs", took, most=2)
table = rng.random((3000, len(METRICS)))
against("seconds for intervals", seconds(lambda: estimate_means(table, METRICS), 3), most=1)


def slot_model() -> Iterator[dict[str, Any]]:
    """Seven noisy slots of width 384, with soft 28 x 28 masks."""
    codes = [rng.normal(size=(len(names), 384)) for names in EDITCLEVR.factors.values()]
    for case in Selection(source, None).chosen.values():
        row: dict[str, Any] = {"pair_id": case.pair_id}
        for frame in case.frames:
            labels, slots = getattr(case.truth, frame), rng.normal(0, 7, (7, 384))
            slots[1 : len(labels) + 1] += sum(code[labels[:, i]] for i, code in enumerate(codes))
            coarse = Image.fromarray(case.labels(frame)).resize((28, 28), Image.Resampling.NEAREST)
            true = np.asarray(coarse) == np.arange(7)[:, None, None]
            masks = 0.1 * rng.random((7, 28, 28)) + true
            row |= {f"vectors_{frame}": slots, f"masks_{frame}": masks / masks.sum(axis=0)}
        yield row


with scratch:
    path = ec.write_submission(Path(scratch.name, "slots.submission"), slot_model(), data=data)
    new, old = (Path(scratch.name, f"{name}.json") for name in ("new", "old"))
    took, peak = command("score", path, "--data", data, "-o", new)
    with first_release() as release:
        old_took, old_peak = command("score", path, "--data", data, "-o", old, source=release)
    figures, old_figures = (ec.Result.load(one).suites["atomic_id"] for one in (new, old))
    against("the model's FG-ARI", figures["fg_ari"]["mean"], least=0.5)
    change = max(abs(figures[name]["mean"] - one["mean"]) for name, one in old_figures.items())
    against("the largest change of an ID figure since the first release", change, most=0.001)
    print(f"the whole score: {took:.0f} s in {peak:.0f} MB")
    print(f"in the first release: {old_took:.0f} s in {old_peak:.0f} MB")
    against("time over the first release's", took / old_took, most=0.5)
    against("memory over the first release's", peak / old_peak, most=1)
