"""By default a pair's frames share their noise, and so differ at the edit alone."""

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
def fresh_noise(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh")
    assert editclevr("build", folder, "--scale", 0.002, "--noise", "fresh", "--workers", 1) == 0
    return folder


def unchanged_share(row):
    before, after = (np.asarray(row[f"image_{frame}"]) for frame in ("before", "after"))
    return (before == after).all(axis=2)


@pytest.mark.slow
def test_an_edit_leaves_most_pixels_and_a_bystanders_grain_as_they_were(tiny_original, fresh_noise):
    on_bystanders = []
    shared_rows, fresh_rows = stored_rows(tiny_original, "train"), stored_rows(fresh_noise, "train")
    for shared, fresh in zip(shared_rows, fresh_rows, strict=True):
        assert shared["objects_after"] == fresh["objects_after"]
        assert unchanged_share(shared).mean() > 0.6 > unchanged_share(fresh).mean()
        others = (shared["mask_after"] > 0) & (shared["mask_after"] != shared["edited_object"] + 1)
        on_bystanders.append(unchanged_share(shared)[others].mean())
    assert min(on_bystanders) > 0.4  # also where a size or shape edit covers other pixels


@pytest.mark.slow
def test_cycles_shares_its_noise_too(tmp_path):
    require_blender()
    ec.build(tmp_path, scale=0.0005, splits=["test_hard"], engine="cycles", workers=1)
    assert unchanged_share(stored_rows(tmp_path, "test_hard")[0]).mean() > 0.6


@pytest.mark.parametrize("noise", ["shared", "fresh"])
def test_the_noise_is_recorded_and_shared_noise_implies_jitter(tiny_original, fresh_noise, noise):
    folder = tiny_original if noise == "shared" else fresh_noise
    assert ec.validate(folder) == []
    for row in stored_rows(folder, "test_noop"):
        assert (row["camera_before"] != row["camera_after"]) == (noise == "shared")
    assert ec.run(ec.baseline("constant"), folder)["noise"] == noise


def test_a_users_no_edit_pairs_are_never_one_frame_twice(tmp_path):
    spec = ec.Spec(resolution=(64, 64), splits={"still": {"size": 1, "edits": ["none"]}})
    ec.build(tmp_path, spec=spec, workers=1)
    ball = {"color": "red", "material": "metal", "size": "large", "shape": "sphere", "x": 0, "y": 0}
    by_hand = ec.render_pairs([ec.Pair(spec.scene([ball]))], spec)[0]
    streamed = next(iter(ec.fresh_pairs(spec=spec)))
    for row in (stored_rows(tmp_path, "still")[0], by_hand, streamed):
        assert row["seed_before"] == row["seed_after"]
        assert row["camera_before"] != row["camera_after"] and not unchanged_share(row).all()


def test_a_row_holds_enough_to_render_it_again(tiny_original):
    row = stored_rows(tiny_original, "test_hard")[1]
    pair = ec.pair_from_row(row)
    frame = ec.open_renderer(row["engine"], row["samples"]).render(pair.after, pair.seeds[1])
    assert np.array_equal(frame.image, row["image_after"])


@pytest.mark.parametrize("options", [{}, {"like_paper": True}])
def test_the_stream_and_the_builder_have_the_same_defaults(tiny_original, options):
    assert unchanged_share(next(iter(ec.fresh_pairs(**options)))).mean() > 0.6
    builder = ec.EditCLEVRBuilder(config_name="no_edit", scale=0.002, **options)
    builder.download_and_prepare()
    assert list(builder.as_dataset("test")["checksum"]) == checksums(tiny_original, "test_noop")


def test_the_papers_noise_is_not_fresh():
    with pytest.raises(ec.InputError, match="drop like-paper or fresh"):
        ec.fresh_pairs(like_paper=True, noise="fresh")


@pytest.mark.parametrize(
    ("benchmark", "split", "rows"),
    [
        ("editclevr", "train", 8),
        *(("editclevr_plus", split, 2) for split in ec.Spec.load("editclevr_plus").splits),
        pytest.param("editclevr_tex", "tex_id_train", 3, marks=pytest.mark.slow),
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
