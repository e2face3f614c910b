"""Encoders may return their slots and masks as real models do."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers.utils import ModelOutput

import editclevr_hf as ec
from editclevr_hf.tasks.objects.submissions import read_submission

LIMITS = {"editclevr": 0, "train": 3}
SLOTS = torch.arange(1.0, 13).view(3, 4)
MASKS = torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(0)).softmax(dim=0)
Output = namedtuple("Output", ["reconstruction", "masks", "slots"])

FORMS = {
    "a dict": lambda s, m: {"features": s + 1, "slots": s, "masks": m, "loss": 0.5},
    "other names": lambda s, m: {"object_features": s, "alpha_masks": m},
    "a ModelOutput": lambda s, m: ModelOutput(loss=torch.ones(()), slots=s, masks=m),
    "an object": lambda s, m: SimpleNamespace(slots=s, masks=m),
    "a named tuple": lambda s, m: Output(None, m, s),
    "a channel axis": lambda s, m: (s, m.unsqueeze(-3)),
    "a last channel axis": lambda s, m: (s, m.unsqueeze(-1)),
    "flat masks": lambda s, m: (s, m.flatten(-2)),
    "flat masks in a dict": lambda s, m: {"slots": s, "masks": m.flatten(-2)},
}


def assert_stored(path):
    rows = list(read_submission(path))
    assert len(rows) == 3
    for row in rows:
        assert np.array_equal(row["vectors_before"], SLOTS)
        assert np.array_equal(row["masks_before"], MASKS)


@pytest.mark.parametrize("per_image", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_submission(tiny_original, tmp_path, form, per_image):
    def encoder(images):
        if per_image:
            return [FORMS[form](SLOTS, MASKS) for _ in images]
        return FORMS[form](torch.stack([SLOTS] * len(images)), torch.stack([MASKS] * len(images)))

    assert_stored(ec.encode(encoder, tiny_original, tmp_path / "s", limits=LIMITS, batch_size=2))


@pytest.mark.parametrize("shape", [(3, 1, 8, 8), (3, 8, 8, 1), (3, 64)])
def test_write_submission_takes_those_shapes(tmp_path, shape):
    arrays = {"vectors_before": SLOTS, "masks_before": MASKS.view(shape)}
    assert_stored(ec.write_submission(tmp_path / "s", [{"pair_id": i, **arrays} for i in "abc"]))


def test_an_oracle_may_name_its_vectors(tiny_original, tmp_path):
    oracle = ec.Oracle(lambda images, masks: {"slots": [SLOTS] * len(images)})
    rows = read_submission(ec.encode(oracle, tiny_original, tmp_path / "s", limits=LIMITS))
    assert np.array_equal(next(rows)["vectors_before"], SLOTS)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({"slots": SLOTS[None], "attn": MASKS[None]}, "returned the keys slots, attn"),
        ((MASKS[None], MASKS[None], SLOTS[None]), "a tuple of 3 items"),
        ((SLOTS[None], torch.ones(1, 3, 197) / 3), "no square grid; drop any class token"),
    ],
)
def test_what_cannot_be_read_is_named(tiny_original, output, cause):
    with pytest.raises(ec.InputError, match=cause):
        ec.run(lambda images: output, tiny_original, batch_size=1)
