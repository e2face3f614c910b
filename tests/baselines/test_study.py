from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import editclevr
from torch._subclasses import FakeTensorMode

import editclevr_hf as ec
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.recipes import RECIPES as SLOT_RECIPES
from editclevr_hf.baselines.vqa import attention
from editclevr_hf.baselines.vqa.batches import short_first
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer, flops_per_step
from editclevr_hf.baselines.vqa.recipes import RECIPES
from editclevr_hf.data.manifest import dataset_digest
from editclevr_hf.reports import vqa_plots

SHORT = {"variants": ["super_hard"], "depths": [2], "recipe": "small", "steps": 2, "batch_size": 4}
STORED = Path(__file__).parents[2] / "baselines/results/vqa"


@pytest.fixture
def small_inputs(monkeypatch, tiny_vit):
    slots = SLOT_RECIPES["dinosaurv2"]
    monkeypatch.setitem(slots, "small", replace(slots["small"], backbone=tiny_vit))
    monkeypatch.setitem(RECIPES, "small", replace(RECIPES["small"], train_images=4, test_images=2))


def batch_of(image_tokens, width, words=20, rows=2):
    return {
        "text": torch.randn(rows, words, 768),
        "text_real": torch.ones(rows, words, dtype=bool),
        "image": torch.randn(rows, image_tokens, width),
        "image_real": torch.ones(rows, image_tokens, dtype=bool),
        "answers": torch.zeros(rows, dtype=int),
    }


@pytest.mark.slow
def test_the_matrix_runs_resumes_and_is_drawn(textured, small_inputs, tmp_path):
    paths = ec.study(textured, tmp_path, slot_steps=2, **SHORT)
    results = [ec.Result.load(path) for path in paths]
    assert len(results) == 6
    for result in results:
        curve = result["details"]["curve"]
        assert [point["step"] for point in curve] == [1, 2] and curve[0]["cood_cross_entropy"] > 0
        assert curve[-1]["cood_accuracy"] == pytest.approx(result.flat()["clevrtex_cood/accuracy"])
    weights = tmp_path / "super_hard/oracle-2/model.safetensors"
    written = weights.stat().st_mtime_ns
    assert [
        ec.Result.load(p) for p in ec.study(textured, tmp_path, slot_steps=2, **SHORT)
    ] == results
    assert weights.stat().st_mtime_ns == written
    assert editclevr("report", *paths, "-o", tmp_path / "report") == 0
    names = {path.name for path in (tmp_path / "report").iterdir()}
    assert names == {"vqa.md", "id_against_cood.png", "accuracy_against_compute.png"}


@pytest.mark.parametrize("draw", [vqa_plots.id_against_cood, vqa_plots.accuracy_against_compute])
def test_two_budgets_of_one_model_are_told_apart(draw):
    names = "dinov2-4-1x", "dinov2-4-4x", "dinosaurv2-4"
    results = [ec.Result.load(STORED / f"super_hard-{name}.json") for name in names]
    [legend] = draw({"clevrtex_super_hard": results}).legends
    assert [text.get_text().strip() for text in legend.texts] == [
        "dinov2, 4 layers, shorter run",
        "dinov2, 4 layers",
        "dinosaurv2, 4 layers",
    ]


@pytest.mark.parametrize(
    "rebuilt, sections",
    [
        ({"clevrtex_medium_train": "0" * 16}, 1),
        ({"clevrtex_cood_test": "0" * 16}, 2),
        ({"clevrtex_super_hard_train": "0" * 16}, 2),
    ],
)
@pytest.mark.slow
def test_a_report_is_split_by_other_rows_but_not_by_more_splits(rebuilt, sections, tmp_path):
    first, second = (
        ec.Result.load(STORED / f"super_hard-{name}-4.json") for name in ("oracle", "dinosaurv2")
    )
    second["split_digests"] |= rebuilt
    second["dataset_digest"] = dataset_digest(second["split_digests"])
    ec.report([first, second], tmp_path)
    page = (tmp_path / "vqa.md").read_text("utf-8")
    assert page.count("## Dataset") == sections
    assert first["dataset_digest"] in page and second["dataset_digest"] in page


@pytest.mark.parametrize("dense", sorted(STORED.glob("*x.json")), ids=lambda path: path.stem)
def test_the_stored_dense_runs_have_the_flops_that_their_names_say(dense):
    slots = STORED / f"{dense.stem.partition('-')[0]}-dinosaurv2-4.json"
    spent = [ec.Result.load(path)["details"]["curve"][-1]["flops"] for path in (dense, slots)]
    assert spent[0] / spent[1] == pytest.approx(int(dense.stem[-2]), rel=0.02)


@pytest.mark.slow
def test_a_users_encoder_takes_dinov2s_place(textured, small_inputs, tmp_path):
    def strips(images):
        return [np.asarray(image).reshape(5, -1, 3).mean(axis=1) / 255 for image in images]

    [path] = ec.study(
        textured, tmp_path, encoder=strips, representations=["encoder-resized"], **SHORT
    )
    assert ec.Result.load(path)["details"]["encoder"] == {"name": "strips"}


@pytest.mark.slow
def test_a_study_refuses_another_encoder_of_the_same_name(textured, small_inputs, tmp_path):
    def study(scale):
        def strips(images):
            return [np.asarray(image).reshape(5, -1, 3).mean(axis=1) * scale for image in images]

        options = SHORT | {"encoder": strips, "representations": ["encoder"]}
        return ec.study(textured, tmp_path, **options)

    assert study(0.01) == study(0.01)
    with pytest.raises(ec.InputError, match="another encoder of the same name"):
        study(0.02)


@pytest.mark.slow
def test_the_papers_recipe_trains_for_two_steps(textured, small_inputs, tmp_path, monkeypatch):
    few = {"train_images": 1, "test_images": 1, "text_model": RECIPES["small"].text_model}
    monkeypatch.setitem(RECIPES, "paper", replace(RECIPES["paper"], **few))
    options = SHORT | {"recipe": "paper", "depths": [5], "representations": ["oracle"]}
    assert ec.Result.load(ec.study(textured, tmp_path, **options)[0])["details"]["heads"] == 64


def test_flops_include_attention():
    model = VqaTransformer(768, 384)
    a, b, c = (flops_per_step(model, batch_of(tokens, 384)) for tokens in (10, 20, 30))
    # Only attention grows with the square: 2 products, 2 FLOPs each, 3 passes, 2 layers, 2 rows.
    assert a - 2 * b + c == 2 * 10**2 * 128 * 2 * 2 * 3 * 2 * 2


def test_neither_padding_nor_the_order_of_slots_changes_an_answer():
    model, batch = VqaTransformer(768, 16, heads=4).eval(), batch_of(7, 16)
    batch["text_real"][:, 15:] = False
    other = batch | {"text": batch["text"][:, :15], "text_real": batch["text_real"][:, :15]}
    other["image"] = batch["image"].flip(1)
    assert torch.allclose(model(**batch)["logits"], model(**other)["logits"], atol=1e-5)


@pytest.mark.parametrize("max_weights", [2**25, 1])
def test_narrow_heads_give_torchs_own_outputs_and_gradients(monkeypatch, max_weights):
    monkeypatch.setattr(attention, "_MAX_WEIGHTS", max_weights)
    ours = attention.EncoderLayer(128, 64, 128, 0.0, batch_first=True).double()
    hidden, real = torch.randn(3, 9, 128).double(), torch.arange(9) < torch.tensor([[9], [4], [7]])
    theirs = torch.nn.TransformerEncoderLayer.forward(ours, hidden, src_key_padding_mask=~real)
    found, expected = (
        [out, *torch.autograd.grad((out * hidden).sum(), [*ours.parameters()])]
        for out in (ours(hidden, real), theirs)
    )
    torch.testing.assert_close(found, expected)


def test_the_papers_largest_model_keeps_under_four_gigabytes_for_its_backward_pass():
    kept = {}

    def note(tensor):
        kept[tensor.untyped_storage()._cdata] = tensor
        return tensor

    with FakeTensorMode(), torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        VqaTransformer(768, 384, layers=5)(**batch_of(256, 384, words=60, rows=128))
    # One layer's attention weights alone would be 3.3 GB.
    assert 1e8 < sum(tensor.untyped_storage().nbytes() for tensor in kept.values()) < 4e9


@pytest.mark.slow
def test_the_cpu_recipe_runs_its_cells_and_counts_each_steps_cost(
    textured, tiny_vit, tmp_path, monkeypatch
):
    slots = SLOT_RECIPES["dinosaurv2"]
    monkeypatch.setitem(slots, "cpu", replace(slots["cpu"], backbone=tiny_vit))
    monkeypatch.setitem(RECIPES, "cpu", replace(RECIPES["cpu"], train_images=4, test_images=1))
    options = SHORT | {"recipe": "cpu", "depths": None, "steps": 8, "slot_steps": 2}
    paths = ec.study(
        textured, tmp_path, representations=["question-only", "dinosaurv2", "dinov2"], **options
    )
    costs = [
        [point["flops"] for point in ec.Result.load(path)["details"]["curve"]] for path in paths
    ]
    assert costs[0][-1] < costs[1][-1] < costs[2][-1] and costs[0][0] < costs[0][-1] / 4
    assert (
        CompactVqaTransformer.from_pretrained(
            tmp_path / "super_hard/dinosaurv2-4"
        ).image.in_features
        == 66
    )


@pytest.mark.slow
def test_the_cpu_recipe_is_blind_to_the_scale_of_an_encoder(textured, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "cpu", replace(RECIPES["cpu"], train_images=4, test_images=1))

    def cross_entropy(scale):
        def strips(images):
            return [np.asarray(image).reshape(5, -1, 3).mean(axis=1) * scale for image in images]

        options = SHORT | {"recipe": "cpu", "encoder": strips, "representations": ["encoder"]}
        [path] = ec.study(textured, tmp_path / str(scale), device="cpu", **options)
        return ec.Result.load(path)["details"]["curve"][-1]["id_cross_entropy"]

    assert cross_entropy(2**-12) == pytest.approx(cross_entropy(1), rel=1e-4)


def test_batches_are_of_like_length_and_the_short_come_first():
    lengths, schedule = np.arange(160), Schedule(1000, 8, 1.0)
    batches = np.array([*short_first(lengths, schedule, seed=0)])
    assert np.ptp(batches, axis=1).max() < 10 and batches[:20].max() < 50
    assert set(batches[300:].ravel()) == set(lengths)
    assert np.array_equal([*short_first(lengths, schedule, seed=0, done=900)], batches[900:])
