"""EditCLEVR-Plus and EditCLEVR-Tex: their plans, their rows, and how they are scored."""

import itertools
import json
import math
from collections import Counter

import datasets
import numpy as np
import pytest
from datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st
from support import CLEVRTEX, EDITCLEVR, FRAMES, one_hot, require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.validate.pair_rules import check_row
from editclevr_hf.edits.add import Add
from editclevr_hf.hub.download import open_source
from editclevr_hf.language.programs import relationships_in
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import plan_pair

PLUS, TEX = ec.Spec.load("editclevr_plus"), ec.Spec.load("editclevr_tex")


def plans(split, count):
    return [plan_pair(PLUS, split, index) for index in range(count)]


def kinds(scene):
    return [thing.attributes for thing in scene.objects]


@given(st.sampled_from(list(PLUS.splits)), st.integers(0, 1999))
def test_both_frames_keep_cogent_a_their_spacing_and_their_visibility(split, index):
    pair = plan_pair(PLUS, split, index)
    for scene in (pair.before, pair.after):
        assert 3 <= len(scene.objects) <= 6 and predict_masks(scene).visibility.min() >= 0.25
        assert all(map(EDITCLEVR.types["train"].world.allows, kinds(scene)))
        for a, b in itertools.combinations(scene.objects, 2):
            assert math.dist((a.x, a.y), (b.x, b.y)) >= a.body.size + b.body.size + 0.25
            assert np.abs(scene.studio.camera.ground_axes @ (a.x - b.x, a.y - b.y)).min() >= 0.4


@pytest.mark.parametrize(
    ("spec", "digest"), [(PLUS, "69bb1cca465ccaba"), (TEX, "88d11579afb4f30d")]
)
def test_seeds_keep_planning_the_same_pairs(spec, digest):
    if spec is TEX:
        require_blender()
    pairs = [plan_pair(spec, split, index) for split in spec.splits for index in range(3)]
    told = [
        [(one.id, one.attributes, round(one.x, 4), round(one.y, 4)) for one in scene.objects]
        + [*(round(value, 4) for value in scene.studio.camera.position), *pair.seeds]
        for pair in pairs
        for scene in (pair.before, pair.after)
    ]
    assert digest_of(json.dumps(told, sort_keys=True))[:16] == digest


def test_several_edits_are_balanced_by_their_number_and_their_spread():
    cells = Counter(
        (len(pair.edits), len({edit.object for edit in pair.edits}) == 1)
        for pair in plans("multi_edit", 32)
    )
    assert cells == dict.fromkeys(itertools.product((2, 3), (False, True)), 8)


def test_a_swap_keeps_the_scenes_values_and_changes_its_types():
    pairs = plans("swap", 16)
    assert Counter(pair.edits[0].factor for pair in pairs) == dict.fromkeys(PLUS.factors, 4)
    for before, after in ((kinds(pair.before), kinds(pair.after)) for pair in pairs):
        assert all(
            Counter(k[f] for k in before) == Counter(k[f] for k in after) for f in PLUS.factors
        )
        assert Counter(map(str, before)) != Counter(map(str, after))


def test_a_move_flips_a_relation_and_an_orbit_keeps_its_circle():
    for pair in plans("move", 12):
        assert relationships_in(pair.before) != relationships_in(pair.after)
        assert (pair.before.places != pair.after.places).any(axis=1).sum() == 1
    turns = []
    for pair in plans("viewpoint", 12):
        old, new = (complex(*s.studio.camera.position[:2]) for s in (pair.before, pair.after))
        assert abs(new / old) == pytest.approx(1) and pair.before.objects == pair.after.objects
        turns.append(np.angle(new / old, deg=True))
    assert 10 <= min(map(abs, turns)) <= max(map(abs, turns)) <= 60 and min(turns) < 0 < max(turns)


def test_neither_its_id_nor_its_place_tells_which_object_comes_or_goes():
    extreme = Counter()
    for pair in plans("add_remove", 120):
        fuller, added = (
            max(pair.before.objects, pair.after.objects, key=len),
            isinstance(pair.edits[0], Add),
        )
        ids, own = [thing.id for thing in fuller], pair.edits[0].object
        extreme.update({"added": added, "first": own == ids[0], "last": own == ids[-1]})
        extreme.update({"least": own == min(ids), "most": own == max(ids)})
        assert max(ids) >= len(ids)
    assert extreme.pop("added") == 60 and all(12 < count < 40 for count in extreme.values())


def test_a_textured_edit_turns_an_allowed_type_into_a_held_out_one():
    require_blender()
    medium, cood = (CLEVRTEX.types[f"clevrtex_{name}_test"].world for name in ("medium", "cood"))
    for split, index in itertools.product(("tex_id_test", "tex_cood"), range(9)):
        pair = plan_pair(TEX, split, index)
        assert all(map(medium.allows, kinds(pair.before)))
        for thing in pair.after.objects:
            held_out = split == "tex_cood" and thing.id == pair.edits[0].object
            assert (cood if held_out else medium).allows(thing.attributes)


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        ({"edits": "add", "objects": 4}, "need a range of objects"),
        ({"edits": "move", "objects": [1, 3]}, "needs two objects"),
        (
            {"edits": "swap", "only": {"shape": "cube", "size": "small", "material": "metal"}},
            "no swap",
        ),
        ({"edits": "swap", "edits_per_pair": 2}, "without swaps"),
        ({"edits": "viewpiont"}, "Did you mean 'viewpoint'"),
        ({"jitter": True}, "jitter is for"),
    ],
)
def test_edits_that_cannot_be_made_are_refused(split, cause):
    with pytest.raises(ec.InputError, match=cause):
        EDITCLEVR.changed(splits={"train": {"size": 1, **split}})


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


@pytest.fixture(scope="module")
def truth(further):
    return ec.run(ec.baseline("ground-truth"), further, probe_c=1e4)


def test_they_share_a_folder_and_load_by_their_configs(further):
    assert ec.validate(further) == []
    configs = datasets.get_dataset_config_names(str(further))
    assert {*PLUS.splits, "tex_id", "tex_no_edit", "tex_cood", "default"} <= set(configs)
    assert list(load_dataset(str(further), "tex_id")) == ["train", "val", "test"]
    rows = load_dataset(str(further), "add_remove", split="test")
    assert {edits[0]["kind"] for edits in rows["edits"]} == {"add", "remove"}
    card = (further / "README.md").read_text("utf-8")
    assert all(f"data/previews/{split}-" in card for split in (*PLUS.splits, "tex_cood"))
    assert ec.show(further).height > 16 * 240
    still = stored_rows(further, "tex_no_edit")[0]
    assert (
        still["seed_before"] == still["seed_after"]
        and still["camera_before"] != still["camera_after"]
    )


@pytest.mark.parametrize("split", [*PLUS.splits, "tex_cood"])
def test_a_row_gives_its_pair_again_and_the_stream_has_its_columns(further, split):
    spec = open_source(further).spec_of(split)
    for index, row in enumerate(stored_rows(further, split)):
        planned, restored = plan_pair(spec, split, index, noise="shared"), ec.pair_from_row(row)
        assert restored.edits == planned.edits
        assert (
            kinds(restored.after) == kinds(planned.after)
            and restored.after.studio == planned.after.studio
        )
        assert np.array_equal(restored.after.places, planned.after.places)
    assert next(iter(ec.fresh_pairs(split))).keys() == row.keys()


def test_each_suite_is_held_to_its_own_rule(further):
    def broken(split, row):
        settings = open_source(further).manifest.splits[split].settings
        return {rule for rule, _ in check_row(PLUS, split, row, settings)}

    rows = {split: stored_rows(further, split) for split in PLUS.splits}
    for split, other in itertools.permutations(set(PLUS.splits) - {"multi_edit", "swap"}, 2):
        assert {"edits", "object id"} & broken(split, rows[other][0])
    assert "edits" in broken("swap", next(r for r in rows["multi_edit"] if len(r["edits"]) == 2))
    moved, turned = rows["move"][0], rows["viewpoint"][0]
    x, y, z = moved["objects_before"][moved["edited_object"]]["position"]
    moved["objects_after"][moved["edited_object"]]["position"] = [x + 0.01, y, z]
    turned["camera_after"] = [*turned["camera_before"][:2], 9.0]
    assert "move" in broken("move", moved) and "viewpoint" in broken("viewpoint", turned)


def test_the_controls_score_one_and_zero_on_every_suite(further, truth):
    constant = ec.run(ec.baseline("constant"), further)
    for suite in (*PLUS.suites, *TEX.suites, "atomic_id", "no_edit"):
        assert (truth.flat()[f"{suite}/sgia_all"], constant.flat()[f"{suite}/sgia_all"]) == (1, 0)
    unchanged = {suite for suite, figures in constant.suites.items() if "invariance" in figures}
    assert unchanged == {"no_edit", "tex_no_edit", "move", "add_remove", "viewpoint"}
    assert all(constant.flat()[f"{suite}/invariance"] == 1 for suite in unchanged)
    assert "tex_id to tex_cood" in truth["gaps"] and "tex_id_train" in truth["further_probes"]
    by = truth["breakdowns"]
    assert set(by["multi_edit"]["num_edits"]) == {"2", "3"} and by["move"]["distance"]
    assert by["viewpoint"]["angle"] and set(by["add_remove"]["edit_factor"]) == {"add", "remove"}


def submission(folder, vectors, splits):
    return [
        {
            "pair_id": row["pair_id"],
            **{f"vectors_{f}": vectors(row[f"objects_{f}"]) for f in FRAMES},
        }
        for split in ("train", *splits)
        for row in stored_rows(folder, split)
    ]


def test_knowing_the_values_and_not_whose_they_are_fails_a_swap(further):
    def bag(objects):
        return np.tile(one_hot(objects).mean(axis=0), (len(objects), 1))

    rows = submission(further, bag, ["swap"])
    scores = ec.Scorer(further, probe_c=1e4).fit(rows).score(rows).flat()
    assert scores["swap/delta_sgia"] == scores["swap/tfa"] == scores["swap/sgia_all"] == 0


def test_the_position_probe_reads_places_and_is_saved(further, truth, tmp_path):
    def placed(objects):
        places = np.array([one["position"][:2] for one in objects])
        return np.hstack([one_hot(objects), 0.02 * places])

    rows = submission(further, placed, ["move"])
    ec.Scorer(further, probe_c=1e6).fit(rows).save(tmp_path / "scorer")
    scores = ec.Scorer.load(tmp_path / "scorer", further).score(rows).flat()
    assert scores["move/position_error"] < 0.01 and scores["move/relation_accuracy"] == 1
    assert truth.flat()["move/position_error"] > 1 and truth.flat()["move/relation_accuracy"] == 0


@pytest.mark.floors
def test_the_metric_follows_objects_that_come_and_go(further):
    rows, metric = load_dataset(str(further), "add_remove", split="test"), ec.load_metric()
    for batch in (rows, ec.collate(list(rows)), rows.to_pandas()):
        assert metric.compute(predictions=batch, references=batch)["add_remove/sgia"] == 1
    row = next(row for row in rows if row["edits"][0]["kind"] == "add")
    vectors = {f"vectors_{frame}": one_hot(row[f"objects_{frame}"]) for frame in FRAMES}
    assert metric.compute(predictions=[vectors], references=[row])["ned"] == 0

    def with_a_misread(wanted):
        after = [dict(one) for one in row["objects_after"]]
        thing = next(one for one in after if (one["id"] == row["edits"][0]["object"]) == wanted)
        thing["material"] = 1 - thing["material"]
        scores = metric.compute(predictions=[row | {"objects_after": after}], references=[row])
        return [scores[name] for name in ("sgia", "delta_sgia", "tfa", "uop", "invariance")]

    assert with_a_misread(True) == [0, 0, 0, 1, 1] and with_a_misread(False) == [0, 0, 1, 0, 0]


def test_an_added_object_must_be_found(further):
    rows = []
    for stored in (*stored_rows(further, "train"), *stored_rows(further, "add_remove")):
        rows.append(row := {"pair_id": stored["pair_id"]})
        known = {one.get("id") for one in stored["objects_before"]}
        for frame in FRAMES:
            seen = [i for i, one in enumerate(stored[f"objects_{frame}"]) if one.get("id") in known]
            row[f"vectors_{frame}"] = one_hot(stored[f"objects_{frame}"])[seen]
            row[f"masks_{frame}"] = stored[f"mask_{frame}"] == np.add(seen, 1)[:, None, None]
    result = ec.Scorer(further, probe_c=1e4).fit(rows).score(rows)
    outcomes = {(row["edit_factor"], row["sgia_all"], row["cause"]) for row in result.rows}
    assert outcomes == {("add", 0, "not found"), ("remove", 1, None)}


def test_limits_take_benchmarks_and_suites_and_reports_show_every_suite(further, truth, tmp_path):
    limits = {"editclevr": 0, "editclevr_plus": 0, "train": 12, "tex_id": 2, "swap": 3}
    sizes = ec.run(ec.baseline("pixels"), further, limits=limits)["split_sizes"]
    assert [sizes[s] for s in ("train", "tex_id_train", "tex_id_test", "swap", "move")] == [
        12,
        12,
        2,
        3,
        0,
    ]
    for path in ec.report(truth, tmp_path)[:2]:
        assert all(suite in path.read_text("utf-8") for suite in (*PLUS.suites, *TEX.suites))


def test_pairs_in_memory_score_as_their_folder_does(further, truth):
    splits = dict(load_dataset(str(further), "tex_id"))
    splits["cood"] = load_dataset(str(further), "tex_cood", split="test")
    result = ec.run(ec.baseline("ground-truth"), splits, probe_c=1e4)
    assert result["gaps"] == {"tex_id to tex_cood": truth["gaps"]["tex_id to tex_cood"]}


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


def test_cycles_builds_them_too(tmp_path):
    require_blender()
    options = {"splits": ["add_remove", "viewpoint"], "scale": 0.0001, "samples": 1}
    ec.build(tmp_path, benchmark="editclevr_plus", engine="cycles", **options)
    assert ec.validate(tmp_path) == []
