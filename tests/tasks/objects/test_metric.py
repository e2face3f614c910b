import copy
import json
import math
import pickle
import subprocess
import sys

import datasets
import evaluate
import numpy as np
import pytest
import torch
from datasets import load_dataset
from support import one_hot, python

import editclevr_hf as ec

pytestmark = pytest.mark.floors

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
    assert scores.pop("sgia_all") == scores["sgia"]
    assert {name for name, value in scores.items() if value == 0} == {
        "n_repeated",
        *failed.split(),
    }
    assert "eoa" not in scores


@pytest.mark.parametrize(
    ("change", "eoa", "share"), [([3, 1], 1, 0.75), ([1, 1], 0, 0.5), ([0, 0], 0, 0)]
)
def test_localization_alone(metric, change, eoa, share):
    scores = metric.compute(predictions=[{"change": change}], references=[PAIR])
    assert scores == {"n": 1, "n_repeated": 0, "n_eoa": 1, "eoa": eoa, "cls": share}


def test_drift_is_measured_between_unit_vectors(metric):
    still = PAIR | {"objects_after": [CUBE, BALL], "edited_object": -1, "edit_factor": "none"}
    prediction = {"vectors_before": [[2, 0], [1, 0]], "vectors_after": [[9, 0], [0, 5]]}
    scores = metric.compute(predictions=[prediction], references=[still])
    assert scores == {"n": 1, "n_repeated": 0, "n_ned": 1, "ned": pytest.approx(2**0.5 / 2)}


@pytest.mark.parametrize("form", [None, "numpy", "torch"])
def test_rows_are_their_own_perfect_predictions_in_every_form(metric, rows, form):
    if form and datasets.__version__ < "5":
        pytest.skip("its formats import a class that the newest torchvision has dropped")
    some = rows.with_format(form).select(range(8))
    for batch in (some, some[:], list(some), ec.collate(list(some))):
        scores = metric.compute(predictions=batch, references=batch)
        assert (scores["sgia"], scores["atomic_id/sgia"], scores["n"]) == (1, 1, 8)


def as_floats(batch):
    return batch | {"image_before": [np.asarray(image) / 255 for image in batch["image_before"]]}


@pytest.mark.parametrize(
    "view",
    [
        lambda rows: rows.with_transform(as_floats),
        lambda rows: rows.with_format("pandas"),
        lambda rows: rows.with_format("arrow")[:],
        lambda rows: rows.to_pandas(),
        lambda rows: rows.to_pandas().set_index("pair_id"),
        lambda rows: rows.to_iterable_dataset(),
    ],
)
def test_any_view_of_a_dataset_serves_as_references(metric, rows, view):
    some = rows.select(range(8))
    predictions = list(some.select_columns(["pair_id", "objects_before", "objects_after"]))
    predictions[0]["objects_after"] = predictions[0]["objects_before"]
    scores = metric.compute(predictions=predictions, references=view(some))
    assert (scores["atomic_id/sgia"], scores["n"]) == (7 / 8, 8)


@pytest.mark.parametrize("size", [1, 3, 4, 5])
@pytest.mark.parametrize("with_places", [True, False])
def test_torchs_default_collate_is_undone(metric, rows, size, with_places):
    """With four objects each, a batch of four has the same shape either way round."""
    labels = rows.select_columns(
        ["objects_before", "objects_after", "edited_object", "edit_factor"]
    )
    plain = [row for row in labels if len(row["objects_before"]) == 4][:size]
    for row in [] if with_places else plain:
        for name in ("objects_before", "objects_after"):
            row[name] = [{factor: record[factor] for factor in CUBE} for record in row[name]]
    batch = torch.utils.data.default_collate(plain)
    for predictions in (plain, batch):
        scores = metric.compute(predictions=predictions, references=batch)
        assert (scores["sgia"], scores["n"]) == (1, size)


@pytest.mark.parametrize(
    ("spoiled", "changes"),
    [
        ({"objects_after": [BLUE_CUBE, SMALL_BALL]}, "color of object 0 and the size of object 1"),
        ({"objects_after": [CUBE, BALL]}, "objects_after nothing does"),
        ({"edited_object": 1}, "say that the color of object 1"),
        ({"edit_factor": "shape"}, "say that the shape of object 0"),
        ({"edit_factor": "none"}, "say that nothing changes"),
    ],
)
def test_a_reference_that_contradicts_its_edit_is_refused(metric, spoiled, changes):
    with pytest.raises(ValueError, match=f"pair p1: reference: .*{changes}"):
        metric.add(prediction=PAIR, reference=PAIR | spoiled)


def test_a_pair_that_a_sampler_repeats_counts_once(metric, rows):
    some = list(rows.select(range(5)).remove_columns(["image_before", "image_after"]))
    wrong = some[0] | {"objects_after": some[0]["objects_before"]}
    for rank in range(2):
        for index in torch.utils.data.DistributedSampler(some, 2, rank, shuffle=False):
            metric.add(predictions=some[index] if index else wrong, references=some[index])
    scores = metric.compute()
    assert (scores["n"], scores["n_repeated"], scores["sgia"]) == (5, 1, 0.8)


def test_core_rows_alone_are_not_taken_for_their_suite(metric, built):
    core, whole = (
        load_dataset(str(built), c, split="test") for c in ("cogent_ood_core", "cogent_ood")
    )
    scores = metric.compute(predictions=core, references=core)
    assert scores["cogent_ood/core_only"] == scores["cogent_ood_core/sgia"] == 1
    assert "cogent_ood/sgia" not in scores
    assert metric.compute(predictions=whole, references=whole)["cogent_ood/core_only"] == 0


def test_rows_with_vectors_added_are_not_scored_by_their_true_labels(metric, tiny_original):
    rows = load_dataset(str(tiny_original), "atomic_id", split="test")
    changes = [[1.0] * count for count in rows["num_objects"]]
    with pytest.raises(ValueError, match="would score the true labels"):
        metric.add_batch(predictions=rows.add_column("change", changes), references=rows)
    scores = metric.compute(predictions={"change": changes}, references=rows)
    assert scores["n"] == scores["n_eoa"] == len(rows) and "sgia" not in scores


@pytest.mark.slow
def test_a_pickled_metric_opens_in_another_process(metric, tmp_path):
    metric.add(predictions=PAIR, references=PAIR)
    (tmp_path / "metric").write_bytes(pickle.dumps(metric))
    code = "import pickle; m = pickle.load(open('metric', 'rb')); print(m.name, m.compute()['n'])"
    assert python("-c", code, cwd=tmp_path).split() == ["editclevr_sgia", "1"]
    assert metric.compute()["sgia"] == 1


def test_the_metric_can_be_combined(metric):
    combined = evaluate.combine([metric], force_prefix=True)
    combined.add(prediction=PAIR, reference=PAIR)
    combined.add_batch(predictions=[PAIR], references=[PAIR])
    scores = combined.compute()
    assert scores["editclevr_sgia_sgia"] == scores["editclevr_sgia_n_repeated"] == 1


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
for epoch in range(4):
    if epoch != 1:  # which uses the last one again
        metric = ec.load_metric(num_process=2, process_id=rank, experiment_id="shared")
    for index in range(1 + rank + epoch):
        reference = pair | {"pair_id": f"{rank}-{index}"}
        metric.add(prediction={"change": [1 - rank, rank]}, reference=reference)
    print(json.dumps(metric.compute()))
"""


@pytest.mark.slow
def test_several_processes_share_a_kept_or_fresh_metric_for_several_epochs(metric):
    lines = [[sys.executable, "-c", RANK, str(rank), json.dumps(PAIR)] for rank in range(2)]
    ranks = [subprocess.Popen(line, stdout=subprocess.PIPE, text=True) for line in lines]
    first, second = (
        list(map(json.loads, r.communicate(timeout=300)[0].splitlines())) for r in ranks
    )
    assert [(result["n"], result["eoa"]) for result in first] == [
        (n, n // 2 / n) for n in (3, 5, 7, 9)
    ]
    assert second == [None] * 4


def test_a_process_that_never_comes_is_named():
    lonely = ec.load_metric(num_process=2, process_id=0, experiment_id="lonely", timeout=0.1)
    with pytest.raises(ValueError, match="process 1 did not come"):
        lonely.compute(predictions=[PAIR], references=[PAIR])
