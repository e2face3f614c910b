"""Building EditCLEVR-Plus, EditCLEVR-Tex, and a user's spec with their edits."""

import datasets
import numpy as np
import pytest
from datasets import load_dataset
from support import EDITCLEVR, require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.pairs import plan_pair

PLUS = ec.Spec.load("editclevr_plus")


def kinds(scene):
    return [thing.attributes for thing in scene.objects]


@pytest.mark.slow
def test_a_users_spec_mixes_every_kind_of_edit(tmp_path):
    edits = ["color", "none", "swap", "move", "add", "remove", "viewpoint"]
    splits = {"train": {"size": 14, "edits": edits}, "test": {"size": 7, "edits": edits}}
    spec = ec.Spec(resolution=(96, 72), objects=(6, 8), splits=splits)
    ec.build(tmp_path, spec=spec, workers=1)
    assert ec.validate(tmp_path) == []
    figures = ec.run(ec.baseline("ground-truth"), tmp_path, probe_c=1e4).suites["test"]
    assert (figures["sgia_all"]["mean"], figures["sgia_all"]["n"], figures["sgia"]["n"]) == (
        1,
        7,
        6,
    )


def test_they_share_a_folder_and_load_by_their_configs(plus_and_tex):
    assert ec.validate(plus_and_tex) == []
    configs = datasets.get_dataset_config_names(str(plus_and_tex))
    assert {*PLUS.splits, "tex_id", "tex_no_edit", "tex_cood", "default"} <= set(configs)
    assert list(load_dataset(str(plus_and_tex), "tex_id")) == ["train", "val", "test"]
    rows = load_dataset(str(plus_and_tex), "add_remove", split="test")
    assert {edits[0]["kind"] for edits in rows["edits"]} == {"add", "remove"}
    card = (plus_and_tex / "README.md").read_text("utf-8")
    assert all(f"data/previews/{split}-" in card for split in (*PLUS.splits, "tex_cood"))
    assert ec.show(plus_and_tex).height > 16 * 240
    still = stored_rows(plus_and_tex, "tex_no_edit")[0]
    assert (
        still["seed_before"] == still["seed_after"]
        and still["camera_before"] != still["camera_after"]
    )


@pytest.mark.parametrize("split", [*PLUS.splits, "tex_cood"])
def test_a_row_gives_its_pair_again_and_the_stream_has_its_columns(plus_and_tex, split):
    spec = open_source(plus_and_tex).spec_of(split)
    for index, row in enumerate(stored_rows(plus_and_tex, split)):
        planned, restored = plan_pair(spec, split, index, noise="shared"), ec.pair_from_row(row)
        assert restored.edits == planned.edits
        assert (
            kinds(restored.after) == kinds(planned.after)
            and restored.after.studio == planned.after.studio
        )
        assert np.array_equal(restored.after.places, planned.after.places)
    assert next(iter(ec.fresh_pairs(split))).keys() == row.keys()


@pytest.mark.slow
def test_plus_alone_gets_its_probes_and_refuses_a_clashing_spec(tmp_path):
    options = {"scale": 0.0005, "workers": 1}
    ec.build(tmp_path / "a", benchmark="editclevr_plus", splits="swap", **options)
    assert "sgia" in ec.run(ec.baseline("pixels"), tmp_path / "a").suites["swap"]
    for changes, cause in [
        ({"splits": {"swap": {"size": 1}}}, "swap is a name both"),
        ({"resolution": [64, 64]}, "another world, resolution"),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            ec.build(tmp_path / "a", spec=EDITCLEVR.changed(**changes), **options)


@pytest.mark.slow
def test_cycles_builds_them_too(tmp_path):
    require_blender()
    options = {"splits": ["add_remove", "viewpoint"], "scale": 0.0001, "samples": 1}
    ec.build(tmp_path, benchmark="editclevr_plus", engine="cycles", **options)
    assert ec.validate(tmp_path) == []
