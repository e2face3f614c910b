"""Measure the captions and questions of pairs: what they cover, and what their words give away.

The pairs are planned and not rendered, since the words need no pictures.
"""

import argparse
import time
from collections import Counter
from statistics import fmean
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

import editclevr_hf as ec
from editclevr_hf.data.edit_columns import describe_edits
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import pair_id, plan_pair

SPLITS = {
    "editclevr": ["test_id", "test_hard", "test_cogent", "test_noop"],
    "editclevr_plus": ["multi_edit", "swap", "move", "add_remove", "viewpoint"],
    "editclevr_challenge": ["mixed"],
}
Example = tuple[str, bool, str]  # a text, its label, and its pair's id


def planned_row(spec: ec.Spec, split: str, index: int) -> dict[str, Any]:
    """Return the columns of a pair that its words depend on."""
    pair = plan_pair(spec, split, index)
    row: dict[str, Any] = {"pair_id": pair_id(spec, split, index, 0), "world": spec.world_json}
    for frame, scene in zip(FRAMES, (pair.before, pair.after), strict=True):
        shares = predict_masks(scene).visibility.tolist()
        row[f"camera_{frame}"] = list(scene.studio.camera.position)
        row[f"objects_{frame}"] = [
            spec.vocabulary.class_ids(thing.attributes)
            | {"id": thing.id, "position": list(thing.position), "visibility": share}
            for thing, share in zip(scene.objects, shares, strict=True)
        ]
    return {**row, **describe_edits(spec, split, row, pair.records())}


def auc(examples: list[Example]) -> str:
    """Return how well words and word pairs predict the label, on pairs that were not fitted on."""
    labels = [label for _, label, _ in examples]
    if len(set(labels)) < 2:
        return ""
    counts = CountVectorizer(ngram_range=(1, 2)).fit_transform([text for text, _, _ in examples])
    scores = cross_val_predict(
        LogisticRegression(solver="liblinear"),
        counts,
        labels,
        groups=[name for _, _, name in examples],
        cv=GroupKFold(4),
        method="decision_function",
    )
    return f"{roc_auc_score(labels, scores):.2f}"


def measure(rows: list[dict[str, Any]]) -> list[str]:
    """Return the table's cells for one split."""
    start = time.process_time()
    rows = ec.with_questions(rows)
    milliseconds = 1000 * (time.process_time() - start) / len(rows)
    questions: list[Example] = []
    captions: list[Example] = []
    held_answers: Counter[str] = Counter()
    for row in ec.with_text(rows):
        for question in row["questions"]:
            flips = question["answer_before"] != question["answer_after"]
            questions.append((question["question"], flips, row["pair_id"]))
            if not flips:
                held_answers[question["answer_before"]] += 1
        if row["caption_before"]:
            captions.append((row["caption_before"], False, row["pair_id"]))
            captions.append((row["caption_after"], True, row["pair_id"]))
    return [
        f"{fmean(flips for _, flips, _ in questions):.0%}",
        f"{max(held_answers.values()) / held_answers.total():.2f}",
        auc(questions),
        f"{milliseconds:.0f}",
        f"{len(captions) / 2 / len(rows):.1%}",
        auc(captions),
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pairs", type=int, default=500, help="of each split")
pairs = parser.parse_args().pairs
print("| Split | Flips | Best constant | Flip AUC | ms a pair | With captions | Frame AUC |")
print("|---|--:|--:|--:|--:|--:|--:|")
for benchmark, splits in SPLITS.items():
    spec = ec.Spec.load(benchmark)
    for split in splits:
        cells = measure([planned_row(spec, split, index) for index in range(pairs)])
        print(f"| `{split}` | {' | '.join(cells)} |", flush=True)
