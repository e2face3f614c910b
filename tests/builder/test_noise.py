"""`--noise shared` and `--like-paper`: a pair's frames differ at the edit alone."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from support import checksums, editclevr, require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.specs.pairs import plan_pair


@pytest.fixture(scope="module")
def like_paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("like-paper")
    assert editclevr("build", folder, "--engine", "fast", "--scale", 0.002, "--like-paper") == 0
    return folder


def unchanged_share(row):
    before, after = (np.asarray(row[f"image_{frame}"]) for frame in ("before", "after"))
    return (before == after).all(axis=2)


def test_an_edit_leaves_most_pixels_and_a_bystanders_grain_as_they_were(like_paper, tiny_original):
    on_bystanders = []
    for shared, fresh in zip(
        *(stored_rows(f, "train") for f in (like_paper, tiny_original)), strict=True
    ):
        assert shared["objects_after"] == fresh["objects_after"]
        assert unchanged_share(shared).mean() > 0.6 > unchanged_share(fresh).mean()
        others = (shared["mask_after"] > 0) & (shared["mask_after"] != shared["edited_object"] + 1)
        on_bystanders.append(unchanged_share(shared)[others].mean())
    assert min(on_bystanders) > 0.4  # also where a size or shape edit covers other pixels


def test_cycles_shares_its_noise_too(tmp_path):
    require_blender()
    ec.build(tmp_path, scale=0.0005, splits=["test_hard"], noise="shared", workers=1)
    assert unchanged_share(stored_rows(tmp_path, "test_hard")[0]).mean() > 0.6


def test_it_is_sound_recorded_and_never_mixed_with_fresh_noise(like_paper, tiny_original):
    assert ec.validate(like_paper) == []
    assert all(
        r["camera_before"] != r["camera_after"] for r in stored_rows(like_paper, "test_noop")
    )
    assert ec.run(ec.baseline("constant"), like_paper)["noise"] == "shared"
    manifests = (
        json.loads((f / "editclevr.json").read_bytes()) for f in (like_paper, tiny_original)
    )
    assert [manifest["format_version"] for manifest in manifests] == [2, 1]
    with pytest.raises(ec.InputError, match="shared noise"):
        ec.build(like_paper, engine="fast", scale=0.003)


def test_a_row_holds_enough_to_render_it_again(like_paper):
    row = stored_rows(like_paper, "test_hard")[1]
    pair = ec.pair_from_row(row)
    frame = ec.open_renderer(row["engine"], row["samples"]).render(pair.after, pair.seeds[1])
    assert np.array_equal(frame.image, row["image_after"])


def test_the_stream_and_the_builder_take_the_same_options(like_paper):
    assert unchanged_share(next(iter(ec.fresh_pairs(noise="shared")))).mean() > 0.6
    builder = ec.EditCLEVRBuilder(
        config_name="no_edit", engine="fast", scale=0.002, like_paper=True
    )
    builder.download_and_prepare()
    assert list(builder.as_dataset("test")["checksum"]) == checksums(like_paper, "test_noop")
    with pytest.raises(ec.InputError, match="drop like-paper or fresh"):
        ec.fresh_pairs(like_paper=True, noise="fresh")


@pytest.mark.parametrize(
    ("benchmark", "split", "rows"),
    [
        ("editclevr", "train", 8),
        *(("editclevr_plus", split, 2) for split in ec.Spec.load("editclevr_plus").splits),
        ("editclevr_tex", "tex_id_train", 3),
    ],
)
def test_a_pair_that_shares_its_paths_is_exactly_two_full_renders(benchmark, split, rows):
    if benchmark == "editclevr_tex":
        require_blender()
    spec, renderer = ec.Spec.load(benchmark), ec.open_renderer("fast", 3)
    for index in range(rows):
        pair = plan_pair(spec, split, index, noise="shared")
        frames = renderer.render_pair(pair, ["depth"])
        for frame, scene, seed in zip(frames, (pair.before, pair.after), pair.seeds, strict=True):
            whole = renderer.render(scene, seed, ["depth"])
            assert np.array_equal(frame.image, whole.image)
            assert np.array_equal(frame.labels, whole.labels)
            assert np.array_equal(frame.passes["depth"], whole.passes["depth"])


def test_both_of_the_fast_engines_loops_draw_the_same_picture():
    scene = plan_pair(ec.Spec.load("editclevr"), "val", 0).before
    shared = replace(scene, studio=replace(scene.studio, shared_noise=True))
    first, second = (ec.open_renderer("fast").render(one, 0) for one in (scene, shared))
    floor = first.labels == 0  # objects get other grain
    assert (first.image == second.image)[floor].mean() > 0.999


@given(arrays(np.uint8, (3, 5, 3)) | arrays(np.uint8, (5, 1)) | arrays(np.uint16, (2, 7)))
def test_pillow_reads_our_png_files(pixels):
    decode_image(encode_png(pixels[::-1])).verify()
    assert np.array_equal(decode_image(encode_png(pixels[::-1])), pixels[::-1])
