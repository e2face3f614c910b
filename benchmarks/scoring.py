"""Time the metric, the intervals, and a whole score of a synthetic slot model on 20,000 pairs.

What scoring costs does not depend on the scenes being distinct, so a few are rendered and repeated.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import against, command, no_arguments, seconds
from PIL import Image
from synthetic_slots import SlotMaker, true_masks

import editclevr_hf as ec
from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import make_row
from editclevr_hf.hub.download import open_source
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.pairs import pair_id
from editclevr_hf.stats.intervals import Totals, resample
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.registry import task_named

EDITCLEVR = ec.Spec.load("editclevr")

RENDERED = 50  # pairs of each split
METRIC_VECTOR_WIDTH = 768
INTERVAL_PAIRS = 3000
MASK_SIZE = (28, 28)

rng = np.random.default_rng(0)


def write_repeated(folder: Folder) -> None:
    """Write all of EditCLEVR's splits at full size, each as its first pairs over and over."""
    settings = Settings("fast", samples=1)
    renderer = ec.open_renderer("fast", samples=1)
    for name, split in EDITCLEVR.splits.items():
        request = SplitRequest(EDITCLEVR, name, split.size, settings)
        rendered = [
            make_row(EDITCLEVR, name, index, settings, renderer) for index in range(RENDERED)
        ]
        for start in range(0, split.size, RENDERED):
            copies = [
                row | {"pair_id": pair_id(EDITCLEVR, name, index, 0)}
                for index, row in enumerate(rendered, start)
            ]
            folder.save(request, start, copies, renderer.description)
        folder.publish(request)


def prediction_for(row: dict[str, Any]) -> dict[str, Any]:
    """Make a prediction for the metric, with random vectors and the true attributes."""
    prediction: dict[str, Any] = {}
    for frame in FRAMES:
        objects = row[f"objects_{frame}"]
        attributes = []
        for thing in objects:
            attributes.append({factor: thing[factor] for factor in EDITCLEVR.factors})
        prediction[f"objects_{frame}"] = attributes
        prediction[f"vectors_{frame}"] = rng.random((len(objects), METRIC_VECTOR_WIDTH), np.float32)
    return prediction


def time_metric(data: Path) -> None:
    """Time the `evaluate` metric on the ID test pairs."""
    metric = ec.load_metric()
    columns = ["pair_id", "objects_before", "objects_after", "edited_object", "edit_factor"]
    rows = list(open_source(data).rows("test_id", columns))
    predictions = [prediction_for(row) for row in rows]
    took = seconds(lambda: metric.compute(predictions=predictions, references=rows), repeats=3)
    against(f"seconds for the metric on {len(rows):,} pairs", took, most=2)


def time_intervals() -> None:
    """Time the confidence intervals of all metrics for one suite."""
    metrics = [*task_named("objects").metrics, *task_named("changes").metrics]
    scores = rng.random((INTERVAL_PAIRS, len(metrics)))
    columns = [Totals.of_scores(metric, scores[:, i]) for i, metric in enumerate(metrics)]
    took = seconds(lambda: [mean.estimate() for mean in resample(columns)], repeats=3)
    against("seconds for intervals", took, most=1)


def slot_model_rows(data: Path) -> Iterator[dict[str, Any]]:
    """Yield, for each pair, noisy slots with soft masks of a low resolution."""
    slot_maker = SlotMaker(rng, width=384, noise=7)
    for pair in Selection(open_source(data), limits=None).chosen.values():
        row: dict[str, Any] = {"pair_id": pair.pair_id}
        for frame in pair.frames:
            row[f"vectors_{frame}"] = slot_maker.vectors(getattr(pair.truth, frame))
            label_map = Image.fromarray(pair.label_map(frame))
            coarse = label_map.resize(MASK_SIZE, Image.Resampling.NEAREST)
            masks = true_masks(np.asarray(coarse))
            noisy = masks + 0.1 * rng.random(masks.shape)
            row[f"masks_{frame}"] = noisy / noisy.sum(axis=0)
        yield row


def time_whole_score(data: Path, scratch: Path) -> None:
    """Time `editclevr score` on a submission for every pair."""
    submission = ec.write_submission(scratch / "slots.submission", slot_model_rows(data), data=data)
    output = scratch / "result.json"
    cost = command("score", submission, "--data", data, "--matching", "strict", "-o", output)
    figures = ec.Result.load(output).suites["atomic_id"]
    against("the model's FG-ARI", figures["fg_ari"]["mean"], least=0.5)
    print(f"the whole score: {cost.seconds:.0f} s in {cost.megabytes:.0f} MB")


no_arguments()
with tempfile.TemporaryDirectory() as temporary:
    dataset = Path(temporary, "editclevr")
    write_repeated(Folder(dataset))
    time_metric(dataset)
    time_intervals()
    time_whole_score(dataset, Path(temporary))
