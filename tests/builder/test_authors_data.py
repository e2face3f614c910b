"""Importing the authors' release and feature caches, and agreeing with their scorer."""

import io
import json
import tarfile

import numpy as np
import pytest
from datasets import load_dataset
from PIL import Image
from support import EDITCLEVR, FRAMES, editclevr, perfect_submission_rows, stored_rows

import editclevr_hf as ec

OUR_NAMES = {"DeltaSGIA": "delta_sgia", "SceneGraphExact": "scene_graph_exact"} | {
    "SGIA_uncond": "sgia_all",
    "DeltaSGIA_uncond": "delta_sgia_all",
    **{name: name.lower() for name in ("SGIA", "TFA", "NFP", "UOP", "EOA", "CLS", "NED")},
}


def in_their_form(row, root):
    record = {
        "pair_id": f"CLEVR_{row['pair_id']}",
        "edit_factor": EDITCLEVR.vocabulary.edit_factors[row["edit_factor"]],
        "edited_object_id": max(row["edited_object"], 0),
    }
    (root / row["suite"]).mkdir(parents=True, exist_ok=True)
    for frame in FRAMES:
        stem, ids = f"{row['suite']}/{row['pair_id']}-{frame}", np.arange(row["num_objects"])[::-1]
        Image.fromarray(row[f"image_{frame}"]).convert("RGBA").save(
            root / f"{stem}.png", compress_level=0
        )
        np.savez(root / stem, masks=row[f"mask_{frame}"] == ids[:, None, None] + 1, object_ids=ids)
        record[f"{frame}_image"] = f"C:\\data\\{stem}.png".replace("/", "\\")
        record[f"instance_masks_{frame}"] = f"{stem}.npz"
        record[f"objects_{frame}"] = [
            {"id": i, "3d_position": one["position"], **EDITCLEVR.vocabulary.attributes_of(one)}
            for i, one in enumerate(row[f"objects_{frame}"])
        ]
    return record


@pytest.fixture
def release(tiny, tmp_path):
    """Our pairs in their layout, with the Windows paths that their downloader may leave."""
    root = tmp_path / "release"
    index = {
        s: [in_their_form(row, root) for row in stored_rows(tiny, s)] for s in EDITCLEVR.splits
    }
    (root / "splits.json").write_text(json.dumps(index))
    return root


@pytest.fixture(scope="module")
def imported(authors_samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    assert editclevr("import", authors_samples / "release", folder) == 0
    return folder


@pytest.mark.slow
def test_imported_pairs_get_captions_and_questions(release, tmp_path):
    folder = tmp_path / "new"
    ec.import_release(folder, release)
    for row in ec.with_questions(ec.with_text(load_dataset(str(folder), split="test_id"))):
        assert row["caption_before"] != row["caption_after"] and row["questions"]
    assert ec.contrast("blind", folder).flat()["atomic_id/group_score"] == 0
    assert ec.ask("chance", folder, "pair_vqa").flat()["atomic_id/flip_accuracy"] == 0


@pytest.mark.slow
def test_ids_pixels_and_masks_are_kept(release, tiny, tmp_path):
    assert ec.import_release(tmp_path / "new", release)["train"] == 20
    assert ec.validate(tmp_path / "new") == []
    for split in ("test_noop", "test_cogent"):
        for old, new in zip(
            stored_rows(tiny, split), stored_rows(tmp_path / "new", split), strict=True
        ):
            assert new["pair_id"] == f"CLEVR_{old['pair_id']}"
            for column in ("image_after", "mask_before", "edited_object", "ood_core", "new_value"):
                assert np.array_equal(old[column], new[column])
    with pytest.raises(ec.InputError, match="holds generated pairs"):
        ec.import_release(tiny, release)


@pytest.mark.slow
def test_what_a_killed_import_unpacked_is_cleared(release, tmp_path):
    (left := tmp_path / "new/.editclevr/release-killed").mkdir(parents=True)
    (left / "splits.json").touch()
    (tmp_path / "packed").mkdir()
    with tarfile.open(tmp_path / "packed/all.tar.gz", "w:gz", compresslevel=0) as archive:
        archive.add(release, ".")
    assert ec.import_release(tmp_path / "new", tmp_path / "packed")["train"] == 20
    assert not list(tmp_path.glob("new/.editclevr/release-*"))


@pytest.mark.slow
def test_a_row_with_an_empty_plane_is_flagged_and_left_out_of_scores(release, tmp_path):
    path = next(release.glob("hard_distractor/*after.npz"))
    stored = dict(np.load(path))
    stored["masks"][0] = False
    np.savez(path, **stored)
    ec.import_release(tmp_path / "new", release)
    result = ec.run(ec.baseline("pixels"), tmp_path / "new")
    assert result["left_out"] == [f"CLEVR_{path.stem.removesuffix('-after')}"]
    assert result["split_sizes"]["test_hard"] == 3


def test_a_path_that_leaves_the_release_is_refused(release, tmp_path):
    index = json.loads((release / "splits.json").read_bytes())
    index["train"][0]["before_image"] = "atomic_id/../../outside.png"
    (release / "splits.json").write_text(json.dumps(index))
    with pytest.raises(ec.InputError, match="leaves the release's folder"):
        ec.import_release(tmp_path / "new", release)


@pytest.mark.parametrize(("name", "kind"), [("../out", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
def test_an_archive_member_that_could_leave_is_refused(tmp_path, name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, ".."
    with tarfile.open(tmp_path / "editclevr_splits.tar.gz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO())
    with pytest.raises(ec.InputError, match="could leave the folder"):
        ec.import_release(tmp_path / "new", tmp_path)


def test_their_real_tarballs_import_and_validate(imported):
    assert ec.validate(imported) == []
    assert sum(len(stored_rows(imported, split)) for split in EDITCLEVR.splits) == 34


@pytest.mark.parametrize("matching", ["strict", "soft"])
def test_the_authors_protocol_gives_their_figures(imported, authors_samples, tmp_path, matching):
    slots, rows = np.load(authors_samples / "scorer/slots.npz"), {}
    for key, array in slots.items():
        name, field = key.split("/")
        if field.startswith("slot_map"):
            field, array = field.replace("slot_map", "masks"), array == np.arange(8)[:, None, None]
        rows.setdefault(name, {"pair_id": name})[field] = array
    path = ec.write_submission(tmp_path / "slots", rows.values())
    result = ec.score(path, imported, protocol="authors", matching=matching)
    expected = json.loads((authors_samples / "scorer/slots_expected.json").read_bytes())
    for split, figures in expected[matching].items():
        for name in set(figures) & set(OUR_NAMES):
            ours = result.suites[EDITCLEVR.suite_of(split)][OUR_NAMES[name]]
            assert ours["mean"] == pytest.approx(figures[name]["mean"], abs=5e-5), (split, name)
            assert ours["n"] == figures[name]["n"], (split, name)


def test_pickled_feature_caches_convert_only_behind_the_flag(tiny, tmp_path, capsys):
    rows, columns = perfect_submission_rows(tiny), {}
    for frame in FRAMES:
        columns[f"{frame}_features"] = np.array([row[f"vectors_{frame}"] for row in rows], object)
    np.savez(tmp_path / "theirs.npz", pair_ids=[row["pair_id"] for row in rows], **columns)
    line = "convert", tmp_path / "theirs.npz", "-o", tmp_path / "ours", "--data", tiny
    assert editclevr(*line) == 1 and "--allow-pickle" in capsys.readouterr().err
    assert editclevr(*line, "--allow-pickle") == 0
    assert ec.score(tmp_path / "ours", tiny).flat()["atomic_id/sgia"] == 1
