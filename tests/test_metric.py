import copy
import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from datasets import load_dataset
from support import one_hot

import editclevr_hf as ec

THEIR_NAMES = {"DeltaSGIA": "delta_sgia", "SceneGraphExact": "scene_graph_exact"} | {
    name: name.lower() for name in ("SGIA", "TFA", "NFP", "UOP", "EOA", "CLS", "NED")
}
CUBE = {"color": "gray", "material": "rubber", "size": "small", "shape": "cube"}
BALL = {"color": "red", "material": "metal", "size": "large", "shape": "sphere"}
BLUE_CUBE, SMALL_BALL = CUBE | {"color": "blue"}, BALL | {"size": "small"}
PAIR = {
    "pair_id": "p1",
    "objects_before": [CUBE, BALL],
    "objects_after": [BLUE_CUBE, BALL],
    "edited_object": 0,
    "edit_factor": "color",
}


@pytest.fixture(scope="module")
def metric():
    return ec.load_metric()


@pytest.fixture(scope="module")
def rows(built):
    return load_dataset(str(built), "atomic_id", split="test")


def test_all_cases_of_the_authors_evaluator_agree(metric, authors_samples):
    cases = (authors_samples / "scorer/row_cases.jsonl").read_text().splitlines()
    assert len(cases) == 200
    for case in map(json.loads, cases):
        reference, prediction = (
            {f"objects_{frame}": case[f"{frame}_{kind}"] for frame in ("before", "after")}
            for kind in ("gt", "pred")
        )
        reference |= {
            "edited_object": case["edited_object_index"],
            "edit_factor": case["edit_factor"],
        }
        metric.add(
            prediction=prediction | {"change": case["change_magnitudes"]}, reference=reference
        )
        scores = {name: x for name, x in metric.compute().items() if name in THEIR_NAMES.values()}
        expected = {THEIR_NAMES[k]: x for k, x in case["expected"].items() if k != "UOP_rate"}
        assert scores == pytest.approx(expected, abs=1e-6), case


@pytest.mark.parametrize(
    ("before", "after", "failed"),
    [
        ([CUBE, BALL], [BLUE_CUBE, BALL], ""),
        ([CUBE, SMALL_BALL], [BLUE_CUBE, SMALL_BALL], "sgia scene_graph_exact"),
        ([CUBE, SMALL_BALL], [BLUE_CUBE, BALL], "sgia delta_sgia uop"),
        ([CUBE | {"size": "large"}, BALL], [BLUE_CUBE, BALL], "sgia delta_sgia nfp"),
        ([BLUE_CUBE, BALL], [BLUE_CUBE, BALL], "sgia delta_sgia"),
        ([CUBE, BALL], [CUBE, BALL], "sgia delta_sgia tfa scene_graph_exact"),
    ],
)
def test_each_mistake_fails_its_own_metrics(metric, before, after, failed):
    prediction = {"objects_before": before, "objects_after": after}
    scores = metric.compute(predictions=[prediction], references=[PAIR])
    assert {name for name, value in scores.items() if value == 0} == set(failed.split())
    assert "eoa" not in scores


@pytest.mark.parametrize(
    ("change", "eoa", "share"), [([3, 1], 1, 0.75), ([1, 1], 0, 0.5), ([0, 0], 0, 0)]
)
def test_localization_alone(metric, change, eoa, share):
    scores = metric.compute(predictions=[{"change": change}], references=[PAIR])
    assert scores == {"n": 1, "n_eoa": 1, "eoa": eoa, "cls": share}


def test_drift_is_measured_between_unit_vectors(metric):
    still = PAIR | {"objects_after": [CUBE, BALL], "edited_object": -1, "edit_factor": "none"}
    prediction = {"vectors_before": [[2, 0], [1, 0]], "vectors_after": [[9, 0], [0, 5]]}
    scores = metric.compute(predictions=[prediction], references=[still])
    assert scores == {"n": 1, "n_ned": 1, "ned": pytest.approx(2**0.5 / 2)}


@pytest.mark.parametrize("form", [None, "numpy", "torch"])
def test_rows_are_their_own_perfect_predictions_in_every_form(metric, rows, form):
    some = rows.with_format(form).select(range(8))
    for batch in (some, some[:], list(some), ec.collate(list(some))):
        scores = metric.compute(predictions=batch, references=batch)
        assert (scores["sgia"], scores["atomic_id/sgia"], scores["n"]) == (1, 1, 8)


def test_a_dataloader_batch_takes_padded_vectors(metric, rows):
    batch = next(iter(torch.utils.data.DataLoader(rows, batch_size=8, collate_fn=ec.collate)))
    assert batch["image_before"].shape == (8, 3, 240, 320)
    assert batch["mask_after"].shape == (8, 240, 320)
    predictions = {
        f"vectors_{frame}": torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(one_hot(objects)) for objects in rows[:8][f"objects_{frame}"]], True
        ).bfloat16()
        for frame in ("before", "after")
    }
    scores = metric.compute(predictions=predictions, references=batch)
    assert scores["eoa"] == scores["cls"] == 1


def test_letter_case_and_spaces_do_not_matter(metric):
    shouted = copy.deepcopy(PAIR) | {"edit_factor": " Color"}
    shouted["objects_after"][0]["color"] = " BLUE "
    assert metric.compute(predictions=[shouted], references=[shouted])["sgia"] == 1


ONES = np.ones((2, 3))


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (PAIR | {"objects_after": [CUBE]}, "objects_after: it has 1 objects"),
        (PAIR | {"objects_after": [CUBE] * 3}, "objects_after: it has 3 objects"),
        (PAIR | {"objects_after": [CUBE, BALL | {"color": "pink"}]}, "color of object 1.*pink"),
        (PAIR | {"objects_after": [CUBE, BALL | {"size": 2}]}, "size of object 1.*label 2"),
        (PAIR | {"objects_after": [CUBE, BALL | {"size": 0.9}]}, "size of object 1.*whole"),
        (PAIR | {"objects_after": [CUBE, BALL | {"size": math.nan}]}, "size of object 1"),
        (PAIR | {"pair_id": "p2"}, "is for p2"),
        ({"objects_before": [CUBE, BALL]}, "objects_after: it is missing"),
        ({"vectors_before": ONES, "vectors_after": ONES * np.nan}, "vectors_after.*NaN"),
        ({"vectors_before": ONES * 0, "vectors_after": ONES}, "vectors_before.*zero vector"),
        ({"vectors_before": ONES, "vectors_after": ONES[:, :2]}, "3 wide"),
        ({"change": [1, -1]}, "change.*negative"),
        ({"change": [1, math.inf]}, "change.*infinity"),
        ({"colour": 1}, "has none of"),
    ],
)
def test_bad_input_is_named_and_earlier_batches_are_kept(metric, prediction, message):
    metric.add(prediction=PAIR, reference=PAIR)
    with pytest.raises(ValueError, match=f"pair p1: .*{message}"):
        metric.add_batch(predictions=[PAIR, prediction], references=[PAIR, PAIR])
    assert metric.compute()["n"] == 1


RANK = """
import json, sys
import editclevr_hf as ec
rank, pair = int(sys.argv[1]), json.loads(sys.argv[2])
metric = ec.load_metric(num_process=2, process_id=rank, experiment_id="shared")
for epoch in range(2):
    for _ in range(1 + rank + epoch):
        metric.add(prediction={"change": [1 - rank, rank]}, reference=pair)
    print(json.dumps(metric.compute()))
"""


def test_several_processes_share_one_metric_for_several_epochs(metric):
    lines = [[sys.executable, "-c", RANK, str(rank), json.dumps(PAIR)] for rank in range(2)]
    ranks = [subprocess.Popen(line, stdout=subprocess.PIPE, text=True) for line in lines]
    first, second = (
        list(map(json.loads, r.communicate(timeout=300)[0].splitlines())) for r in ranks
    )
    assert [(scores["n"], scores["eoa"]) for scores in first] == [(3, 1 / 3), (5, 2 / 5)]
    assert second == [None, None]
