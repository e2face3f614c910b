"""Label maps and boxes in place of masks, and the figures that expose loose masks."""

import numpy as np
import pytest
from support import FRAMES, one_hot, stored_rows

import editclevr_hf as ec
from editclevr_hf.tasks.objects.matching import match_frame

LIMITS = {"editclevr": 0, "train": 8, "test_id": 3}


@pytest.fixture(scope="module")
def run(tiny_original):
    """Runs an encoder that makes its output from each frame's true objects and label map."""
    known = {
        row[f"image_{frame}"].tobytes(): (row[f"objects_{frame}"], row[f"mask_{frame}"])
        for split in ("train", "test_id")
        for row in stored_rows(tiny_original, split)
        for frame in FRAMES
    }

    def run_with(output, batch_size=2):
        def encoder(images):
            return [output(one_hot(o), o, mask) for o, mask in (known[x.tobytes()] for x in images)]

        return ec.run(encoder, tiny_original, limits=LIMITS, batch_size=batch_size)

    return run_with


def boxes_of(objects):
    return np.array([thing["bbox"] for thing in objects])


def test_a_label_map_scores_as_its_masks_do(run):
    masks = run(lambda v, _, mask: (v, mask == np.arange(1, len(v) + 1)[:, None, None]))
    assert masks.flat()["atomic_id/mbo"] == masks.flat()["atomic_id/miou"] == 1
    assert run(lambda v, _, mask: (v, mask)).suites == masks.suites
    assert run(lambda v, _, mask: ec.Objects(v, label_map=mask)).suites == masks.suites


def test_a_last_vector_may_lack_pixels_in_some_frames(run):
    result = run(lambda v, _, mask: (np.vstack([v, v[: len(v) % 2]]), mask))
    assert result.flat()["atomic_id/miou"] == 1


def test_boxes_score_alike_in_pixels_and_as_fractions(run):
    pixels = run(lambda v, objects, _: (v, boxes_of(objects)))
    assert pixels.flat()["atomic_id/match_bo"] == 1 and 0.6 < pixels.flat()["atomic_id/mbo"] < 0.95
    size = (320, 240) * 2
    assert run(lambda v, o, _: {"vectors": v, "boxes": boxes_of(o) / size}).suites == pixels.suites


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (lambda v, o, mask: (v, mask.clip(1) - 1), "add 1 to an argmax"),
        (lambda v, o, mask: (v[1:], mask), "for [0-9] vectors"),
        (lambda v, o, mask: ec.Objects(v, boxes=boxes_of(o)[:, ::-1]), "not left, top, right"),
        (lambda v, o, mask: ec.Objects(v, boxes=3 * boxes_of(o)), "outside the frame"),
    ],
)
def test_another_convention_is_refused(run, output, cause):
    with pytest.raises(ec.InputError, match=cause):
        run(output)


def test_mbo_lets_objects_share_a_mask_and_miou_does_not():
    labels, masks = np.array([[1, 1, 1, 2, 0]], np.uint8), np.array([[[1, 1, 1, 1, 0]]], bool)
    match = match_frame(np.ones((1, 2), np.float32), masks, labels, 2)
    assert (match.mbo, match.miou) == ((3 / 4 + 1 / 4) / 2, 3 / 4 / 2)


def test_masks_that_fill_the_frame_are_exposed(run, tmp_path):
    result = run(lambda v, *_: (v, np.ones((len(v), 4, 4), bool)))
    scores = result.flat()
    assert scores["atomic_id/coverage"] == scores["atomic_id/match_bo"] == 1
    assert scores["atomic_id/mbo"] < 0.05 and scores["atomic_id/miou"] < 0.05
    for text in (str(result), *(path.read_text() for path in ec.report(result, tmp_path))):
        assert "far larger than the objects" in text
